"""Source with its tests inside: Rust's `#[cfg(test)]` and doctests, and Vitest's in-source ones."""

import re
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import ancestors, field, find, text
from boulder.languages.source import Source, parse
from boulder.scrutiny.change.mixed.base import Part
from boulder.scrutiny.change.mixed.doctests import CONTAINERS, documented

_EXAMPLE = "example"


class _Stretch(NamedTuple):
    container: tuple[str, ...]
    name: str
    start: int
    end: int


class InlineTests:
    def __init__(self, path: str) -> None:
        self._path = path

    def part(self, data: bytes, part: Part) -> object:
        if part == "linter":
            return None
        stretches = _stretches(self._parse(data))
        if part == "tests":
            return [data[stretch.start : stretch.end] for stretch in stretches]
        for stretch in reversed(stretches):
            data = data[: stretch.start] + data[stretch.end :]
        return [line for line in data.splitlines() if line.strip()]

    def graft(self, onto: bytes, donor: bytes, part: Part) -> bytes:
        """Each stretch takes its twin's place, or else goes last in the same module."""
        source = self._parse(onto)
        waiting = _stretches(self._parse(donor))
        edits = []
        for own in _stretches(source):
            twin = next((each for each in waiting if each[:2] == own[:2]), None)
            if twin is None:
                edits.append((own.start, own.end, b""))
            else:
                waiting.remove(twin)
                edits.append((own.start, own.end, donor[twin.start : twin.end]))
        ends = _container_ends(source, taken=edits)
        for stretch in waiting:
            if (end := ends.get(stretch.container)) is None:
                continue
            moved = donor[stretch.start : stretch.end]
            if stretch.name != _EXAMPLE:
                moved = b"\n%b\n" % moved
            edits.append((end, end, moved))
        edits.sort(key=lambda edit: edit[:2])
        for start, end, replacement in reversed(edits):
            onto = onto[:start] + replacement + onto[end:]
        return onto

    def _parse(self, data: bytes) -> Source:
        source = parse(self._path, data)
        if source is None:
            raise ValueError("too large to parse")
        return source


def _stretches(source: Source) -> list[_Stretch]:
    tests = [
        _Stretch(_containers_of(last), _heading(last), first.start_byte, last.end_byte)
        for first, last in source.inline_tests
    ]
    examples = [
        _example(docs.item, example)
        for docs in documented(source)
        for example in docs.examples(source.data)
        if not any(test.start <= example.start() < test.end for test in tests)
    ]
    return sorted([*tests, *examples], key=lambda stretch: stretch.start)


def _example(item: Node, match: re.Match[bytes]) -> _Stretch:
    if match[0].lstrip().startswith(b"//!"):
        # A module's own docs have no item to go with, so such an example only replaces its twin.
        return _Stretch(("//!", *_containers_of(item)), _EXAMPLE, *match.span())
    return _Stretch(_docs_of(item), _EXAMPLE, *match.span())


def _container_ends(
    source: Source, taken: list[tuple[int, int, bytes]]
) -> dict[tuple[str, ...], int]:
    ends: dict[tuple[str, ...], int] = {(): len(source.data)}
    for container in find(source.root, CONTAINERS, skip={"function_item"}):
        body = field(container, "body")
        if body and not any(start <= body.start_byte < end for start, end, _ in taken):
            ends[_containers_of(body)] = body.end_byte - 1
    for docs in documented(source):
        if not any(start <= docs.item.start_byte < end for start, end, _ in taken):
            ends[_docs_of(docs.item)] = docs.end
    return ends


def _docs_of(item: Node) -> tuple[str, ...]:
    """An example belongs to its item's docs as a test does to its module, and goes with it."""
    return (_EXAMPLE, _heading(item), *_containers_of(item))


def _containers_of(node: Node) -> tuple[str, ...]:
    return tuple(_heading(each) for each in ancestors(node) if each.type in CONTAINERS)


def _heading(item: Node) -> str:
    names = (text(field(item, name)) for name in ("name", "trait", "type"))
    return " ".join([item.type, *names])
