"""Python source whose docstrings hold the examples that doctest runs."""

import re
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import ancestors, field, find, parts, text
from boulder.languages.python import is_docstring
from boulder.languages.source import SIZE_LIMIT, parse
from boulder.scrutiny.change.mixed.base import Part

_DEFINITIONS = ("function_definition", "class_definition")
_EXAMPLE = re.compile(rb"(?m)>>> .*(?:\n[ \t]*(?!\"\"\"|'''|```)\S.*)*")


class _Docstring(NamedTuple):
    """Where a definition's docstring is, or would go."""

    start: int
    end: int


class Doctests:
    def part(self, data: bytes, part: Part) -> object:
        if part == "linter":
            return None
        if part == "tests":
            return _examples_by_owner(data)
        for start, end in sorted(_docstrings(data).values(), reverse=True):
            data = data[:start] + data[end:]
        return [line for line in data.splitlines() if line.strip()]

    def graft(self, onto: bytes, donor: bytes, part: Part) -> bytes:
        """Give each definition its twin's docstring, where their examples differ."""
        twins = {name: donor[start:end] for name, (start, end) in _docstrings(donor).items()}
        for name, (start, end) in reversed(_docstrings(onto).items()):
            docstring = twins.get(name) or b'""""""'
            if examples(docstring) == examples(onto[start:end]):
                continue
            if start == end:
                indent = onto[onto.rfind(b"\n", 0, start) + 1 : start]
                docstring += b"; " if indent.strip() else b"\n" + indent
            onto = onto[:start] + docstring + onto[end:]
        return onto


def examples(data: bytes) -> list[list[bytes]]:
    """Return the words of each stretch of examples in a text."""
    return [example.split() for example in _EXAMPLE.findall(data)]


def only_appends_examples(before: bytes, after: bytes) -> bool:
    """Whether each docstring starts with its old examples. They share their names, in order."""
    if max(len(before), len(after)) > SIZE_LIMIT:
        return False
    new = _examples_by_owner(after)
    old = _examples_by_owner(before)
    return all(new.get(name, [])[: len(kept)] == kept for name, kept in old.items())


def _examples_by_owner(data: bytes) -> dict[tuple[str, ...], list[list[bytes]]]:
    found = {name: examples(data[start:end]) for name, (start, end) in _docstrings(data).items()}
    return {name: each for name, each in found.items() if each}


def _docstrings(data: bytes) -> dict[tuple[str, ...], _Docstring]:
    source = parse("module.py", data)
    if source is None:
        raise ValueError("too large to parse")
    found = {}
    for owner in [source.root, *find(source.root, _DEFINITIONS)]:
        name = _name(owner)
        while name in found:  # a property and its setter share a name
            name = (*name, "")
        for first in parts(field(owner, "body") or owner)[:1]:
            end = first.end_byte if is_docstring(first) else first.start_byte
            found[name] = _Docstring(first.start_byte, end)
    return found


def _name(node: Node) -> tuple[str, ...]:
    owners = (each for each in (node, *ancestors(node)) if each.type in _DEFINITIONS)
    return tuple(text(field(owner, "name")) for owner in owners)
