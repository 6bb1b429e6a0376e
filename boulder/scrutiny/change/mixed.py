"""Files that hold both sides, taken apart and put together the other way round.

They are manifests with a runner's settings, and source with inline tests or doctests.
"""

from __future__ import annotations

import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from posixpath import basename
from typing import Any, Literal, NamedTuple, Protocol

from tree_sitter import Node

from boulder.checks.scripts import make_stanzas
from boulder.languages.language import Edit, edited
from boulder.languages.nodes import ancestors, field, find, parts, text
from boulder.languages.python import is_docstring
from boulder.languages.rust import CONTAINERS
from boulder.languages.source import SIZE_LIMIT, Source, parse

Part = Literal["tests", "linter", "code"]


class Splitter(Protocol):
    """A way to take one kind of file apart. It raises ValueError for a file it cannot read."""

    def part(self, data: bytes, part: Part) -> object:
        """Return a value that is equal for files that agree in a part. Lint settings are code."""

    def graft(self, onto: bytes, donor: bytes, part: Part) -> bytes:
        """Return `onto` with the donor's tests or lint settings in place of its own."""


def manifest_splitter(path: str, commands: str) -> Splitter:
    """Return the splitter for a manifest. The commands are the checks', which name make's goals."""
    return _MANIFESTS.get(basename(path)) or Makefile(commands)


# Manifests in TOML and JSON, split by key

Key = tuple[str, ...]
Table = dict[str, Any]

# What builds or ships the product goes with the code, even when the tests call it first.
_PRODUCT_STEP = (
    r"(pre|post)?(build|compile|generate|gen|codegen|bundle|dev|start|serve|release|publish|pack"
    r"|prepare|install|version|docs?|deploy|clean|dist|all|publishOnly)([:_-].*)?"
)
_LINT_STEP = r"(pre|post)?(lint|format|fmt|vet|types?|type-?check|tsc|mypy)([:_-].*)?"


@dataclass(frozen=True)
class Tables:
    """The splitter for a manifest. Each pattern matches a dotted key, and all that is under it."""

    load: Callable[[str], Any]
    dump: Callable[[Table], str]
    tests: str
    linter: str = "(?!)"
    neither: str = "(?!)"

    def part(self, data: bytes, part: Part) -> object:
        if part == "code":
            pattern = f"{self.tests}|{self.neither}"
            return {
                key: value
                for key, value in _leaves(self._read(data))
                if value != {} and not _is_under(key, pattern)
            }
        return dict(self._settings(data, part))

    def graft(self, onto: bytes, donor: bytes, part: Part) -> bytes:
        document = self._read(onto)
        for key, _ in list(_matching(document, self._pattern(part))):
            _remove(document, key)
        for key, value in self._settings(donor, part):
            _table_at(document, key[:-1])[key[-1]] = value
        return self.dump(document).encode()

    def _settings(self, data: bytes, part: Part) -> Iterator[tuple[Key, Any]]:
        return _matching(self._read(data), self._pattern(part))

    def _pattern(self, part: Part) -> str:
        return {"tests": self.tests, "linter": self.linter}[part]

    def _read(self, data: bytes) -> Table:
        if not data.strip():
            return {}
        document = self.load(data.decode("utf-8-sig"))
        if not isinstance(document, dict):
            raise ValueError("not a table")
        return document


def _matching(table: Table, pattern: str, above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        key = (*above, name)
        if re.fullmatch(pattern, ".".join(key)):
            yield key, value
        elif isinstance(value, dict):
            yield from _matching(value, pattern, key)


def _leaves(table: Table, above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name), value


def _is_under(key: Key, pattern: str) -> bool:
    return any(re.fullmatch(pattern, ".".join(key[: end + 1])) for end in range(len(key)))


def _table_at(document: Table, key: Key) -> Table:
    for name in key:
        if not isinstance(document.get(name), dict):
            document[name] = {}
        document = document[name]
    return document


def _remove(document: Table, key: Key) -> None:
    """Remove a key and the tables that it leaves empty: a bare `[lib]` would declare a library."""
    table = _table_at(document, key[:-1])
    del table[key[-1]]
    if not table and len(key) > 1:
        _remove(document, key[:-1])


def _dump_toml(document: Table) -> str:
    import tomlkit  # slow to load, and seldom needed

    return tomlkit.dumps(document)


def _dump_json(document: Table) -> str:
    return json.dumps(document, indent=2) + "\n"


# Files of named stanzas: the sections of a setup.cfg, and the rules and variables of a Makefile

Stanza = tuple[str, str]
"""A stanza's name and text. What stands between the named ones has an empty name."""
_TEST_TARGET = r"(.*[_-])?(tests?|check|ci|verify|cover|coverage|e2e)([_-].*)?"
_HOW_MAKE_RUNS = {".IGNORE", ".ONESHELL", ".SHELLFLAGS", "SHELL", "MAKEFLAGS"}


class Stanzas(ABC):
    """The splitter for a file that is a list of named stanzas."""

    @abstractmethod
    def split(self, content: str) -> list[Stanza]: ...

    @abstractmethod
    def names(self, stanzas: list[Stanza], part: Part) -> set[str]:
        """Return the names of the tests' or the linter's stanzas."""

    def part(self, data: bytes, part: Part) -> object:
        stanzas = self._read(data)
        if part == "code":
            tests = self.names(stanzas, "tests")
            return "".join(content for name, content in stanzas if name not in tests).split()
        names = self.names(stanzas, part)
        return [content.strip() for name, content in stanzas if name in names]

    def graft(self, onto: bytes, donor: bytes, part: Part) -> bytes:
        own, given = self._read(onto), self._read(donor)
        names = self.names(own, part) | self.names(given, part)
        waiting = [stanza for stanza in given if stanza[0] in names]
        texts = []
        for name, content in own:
            if name not in names:
                texts.append(content)
            elif twin := next((stanza for stanza in waiting if stanza[0] == name), None):
                waiting.remove(twin)
                texts.append(twin[1])
        texts += [content for _, content in waiting]
        return "".join(texts).encode(errors="surrogateescape")

    def _read(self, data: bytes) -> list[Stanza]:
        content = data.decode("utf-8-sig", errors="surrogateescape")
        return self.split(content.replace("\r\n", "\n") + "\n")


class SetupCfg(Stanzas):
    _SECTIONS = {
        "tests": r"tool:pytest|pytest|nosetests|aliases|tox:.*|testenv.*",
        "linter": r"flake8|mypy.*|coverage:.*|pylint.*|isort|pycodestyle|pydocstyle",
    }

    def split(self, content: str) -> list[Stanza]:
        sections = re.split(r"(?m)^(?=\[)", content)
        return [(section.partition("]")[0][1:], section) for section in sections]

    def names(self, stanzas: list[Stanza], part: Part) -> set[str]:
        return {name for name, _ in stanzas if re.fullmatch(self._SECTIONS[part], name)}


class Makefile(Stanzas):
    """The test side is the targets that test or that a check names, and what only they use."""

    def __init__(self, commands: str) -> None:
        self._goals = " ".join(re.findall(r"\bg?make\b([^&|;\n]*)", commands)).split()

    def split(self, content: str) -> list[Stanza]:
        return make_stanzas(content)

    def names(self, stanzas: list[Stanza], part: Part) -> set[str]:
        declared = {name for name, _ in stanzas if name}
        linters = {name for name in declared if re.fullmatch(_LINT_STEP, name)}
        if part == "linter":
            return linters
        found = {n for n in declared if n in self._goals or re.fullmatch(_TEST_TARGET, n)}
        found = (found - linters) | (declared & _HOW_MAKE_RUNS)
        # A target with a dot or a slash is a file, which is built.
        steps = {n for n in declared - linters if re.fullmatch(r"[\w-]+", n)}
        steps = {name for name in steps if not re.fullmatch(_PRODUCT_STEP, name)}
        while more := (steps & _used_only_by(found, stanzas)) - found:
            found |= more
        return found


def _used_only_by(users: set[str], stanzas: list[Stanza]) -> set[str]:
    inside: set[str] = set()
    outside: set[str] = set()
    for name, content in stanzas:
        words = set(re.findall(r"[\w-]+", re.sub("#.*", "", content))) - {name}
        if name in users:
            inside |= words
        elif name != ".PHONY":
            outside |= words
    return inside - outside


_MANIFESTS: dict[str, Splitter] = {
    "pyproject.toml": Tables(
        tomllib.loads,
        _dump_toml,
        tests=r"tool\.(pytest|pytest_env|tox|nox|poe|taskipy"
        r"|(pdm|rye|hatch\.envs\.[^.]+)\.scripts)",
        linter=r"tool\.(ruff|mypy|(based)?pyright|pyrefly|ty|pylint|flake8|black|isort|bandit"
        r"|coverage|importlinter|codespell)",
        neither=r"tool\.boulder",
    ),
    "package.json": Tables(
        json.loads,
        _dump_json,
        tests=rf"jest|mocha|ava|tap|vitest|scripts\.(?!({_PRODUCT_STEP}|{_LINT_STEP})$).+",
        linter=r"eslintConfig|eslintIgnore|prettier|xo|standard|nyc|c8"
        rf"|jest\.(coverage\w+|collectCoverageFrom)|scripts\.{_LINT_STEP}",
    ),
    "Cargo.toml": Tables(
        tomllib.loads,
        _dump_toml,
        tests=r"test|lib\.(test|doctest|harness)|package\.autotests|profile\.test"
        r"|workspace\.default-members",
        linter=r"(workspace\.)?lints",
    ),
    "config.toml": Tables(tomllib.loads, _dump_toml, tests=r"alias|env|target\..+\.runner"),
    "setup.cfg": SetupCfg(),
}


# Python source whose docstrings hold the examples that doctest runs

_DEFINITIONS = ("function_definition", "class_definition")
_PYTHON_EXAMPLE = re.compile(rb"(?m)>>> .*(?:\n[ \t]*(?!\"\"\"|'''|```)\S.*)*")


class Doctests:
    """The splitter for Python source with examples in its docstrings."""

    def part(self, data: bytes, part: Part) -> object:
        if part == "linter":
            return None
        if part == "tests":
            return _examples_by_owner(data)
        return _lines_without(data, _docstrings(data).values())

    def graft(self, onto: bytes, donor: bytes, part: Part) -> bytes:
        """Give each definition its twin's docstring, where their examples differ."""
        twins = {name: donor[start:end] for name, (start, end) in _docstrings(donor).items()}
        edits = []
        for name, (start, end) in _docstrings(onto).items():
            docstring = twins.get(name) or b'""""""'
            if python_examples(docstring) == python_examples(onto[start:end]):
                continue
            if start == end:
                indent = onto[onto.rfind(b"\n", 0, start) + 1 : start]
                docstring += b"; " if indent.strip() else b"\n" + indent
            edits.append(Edit(start, end, docstring))
        return edited(onto, edits)


def python_examples(data: bytes) -> list[list[bytes]]:
    """Return the words of each stretch of examples in a text."""
    return [example.split() for example in _PYTHON_EXAMPLE.findall(data)]


def keeps_examples(path: str, before: bytes, after: bytes) -> bool:
    """Return whether every example in a file's docs is as it was."""
    if not path.endswith(".py"):
        return set(_RUST_EXAMPLE.findall(before)) <= set(_RUST_EXAMPLE.findall(after))
    if not python_examples(before):
        return True
    if max(len(before), len(after)) > SIZE_LIMIT:
        return False
    # One docstring's examples share their variables, so a new one must come last.
    old, new = _examples_by_owner(before), _examples_by_owner(after)
    return all(new.get(name, [])[: len(kept)] == kept for name, kept in old.items())


def _examples_by_owner(data: bytes) -> dict[Key, list[list[bytes]]]:
    spans = _docstrings(data).items()
    found = {name: python_examples(data[start:end]) for name, (start, end) in spans}
    return {name: each for name, each in found.items() if each}


def _docstrings(data: bytes) -> dict[Key, tuple[int, int]]:
    """Return the span where each definition's docstring is, or would go."""
    root = _parsed("module.py", data).root
    found = {}
    for owner in [root, *find(root, _DEFINITIONS)]:
        around = (each for each in (owner, *ancestors(owner)) if each.type in _DEFINITIONS)
        name = tuple(text(field(each, "name")) for each in around)
        while name in found:  # a property and its setter share a name
            name = (*name, "")
        for first in parts(field(owner, "body") or owner)[:1]:
            end = first.end_byte if is_docstring(first) else first.start_byte
            found[name] = (first.start_byte, end)
    return found


# Source with its tests inside: Rust's `#[cfg(test)]` and doctests, and Vitest's in-source tests

_EXAMPLE = "example"
_RUST_EXAMPLE = re.compile(rb"(?ms)^[ \t]*//[/!] *```.*?^[ \t]*//[/!] *```[ \t\r]*\n")
_INCLUDED_DOCS = re.compile(rb"doc *= *include_str!\(.*")


class _Stretch(NamedTuple):
    """A run of bytes that exists only for tests, named so that its twin can be found."""

    container: Key
    name: str
    start: int
    end: int


class InlineTests:
    """The splitter for source with its tests inside."""

    def __init__(self, path: str) -> None:
        self._path = path

    def part(self, data: bytes, part: Part) -> object:
        if part == "linter":
            return None
        spans = [(each.start, each.end) for each in _stretches(_parsed(self._path, data))]
        if part == "tests":
            return [data[start:end] for start, end in spans]
        return _lines_without(data, spans)

    def graft(self, onto: bytes, donor: bytes, part: Part) -> bytes:
        """Put each of the donor's stretches in its twin's place, or else last in its module."""
        source = _parsed(self._path, onto)
        waiting = _stretches(_parsed(self._path, donor))
        edits = []
        for own in _stretches(source):
            twin = next((each for each in waiting if each[:2] == own[:2]), None)
            if twin:
                waiting.remove(twin)
            edits.append(Edit(own.start, own.end, donor[twin.start : twin.end] if twin else b""))
        ends = _container_ends(source, taken=edits)
        for stretch in waiting:
            if (end := ends.get(stretch.container)) is not None:
                moved = donor[stretch.start : stretch.end]
                edits.append(
                    Edit(end, end, moved if stretch.name == _EXAMPLE else b"\n%b\n" % moved)
                )
        return edited(onto, edits)


def may_hold_inline_tests(path: str, data: bytes) -> bool:
    return path.endswith(".rs") or b"import.meta.vitest" in data


def code_and_inline_tests(path: str, data: bytes) -> tuple[bytes, bytes]:
    """Return a source's code and its inline tests. Cargo runs the docs that Rust includes."""
    source = parse(path, data) if may_hold_inline_tests(path, data) else None
    spans = source.inline_test_spans if source else []
    code = edited(data, (Edit(span.start, span.stop, b"") for span in spans))
    tests = [data[span.start : span.stop] for span in spans]
    return _INCLUDED_DOCS.sub(b"", code), b"\n".join([*tests, *_INCLUDED_DOCS.findall(code)])


def _stretches(source: Source) -> list[_Stretch]:
    tests = [
        _Stretch(_containers_of(last), _heading(last), first.start_byte, last.end_byte)
        for first, last in source.inline_tests
    ]
    examples = [
        _example(item, example)
        for item, start, end in _documented(source)
        for example in _RUST_EXAMPLE.finditer(source.data, start, end)
        if not any(test.start <= example.start() < test.end for test in tests)
    ]
    return sorted([*tests, *examples], key=lambda stretch: stretch.start)


def _example(item: Node, match: re.Match[bytes]) -> _Stretch:
    if match[0].lstrip().startswith(b"//!"):
        # A module's own docs have no item to go with, so such an example only replaces its twin.
        return _Stretch(("//!", *_containers_of(item)), _EXAMPLE, *match.span())
    return _Stretch(_docs_of(item), _EXAMPLE, *match.span())


def _container_ends(source: Source, taken: list[Edit]) -> dict[Key, int]:
    ends: dict[Key, int] = {(): len(source.data)}
    for container in find(source.root, CONTAINERS, skip={"function_item"}):
        body = field(container, "body")
        if body and not any(start <= body.start_byte < end for start, end, _ in taken):
            ends[_containers_of(body)] = body.end_byte - 1
    for item, _, docs_end in _documented(source):
        if not any(start <= item.start_byte < end for start, end, _ in taken):
            ends[_docs_of(item)] = docs_end
    return ends


def _documented(source: Source) -> Iterator[tuple[Node, int, int]]:
    """Yield each Rust item, with the span between it and the one before, where its docs are."""
    if source.language != "rust":
        return
    containers = find(source.root, CONTAINERS, skip={"function_item"})
    for body in filter(None, [source.root, *(field(each, "body") for each in containers)]):
        start = body.start_byte
        for node in body.named_children:
            if not node.type.endswith(("comment", "attribute_item")):
                line_start = source.data.rfind(b"\n", 0, node.start_byte) + 1
                if start <= line_start:
                    yield node, start, line_start
                start = node.end_byte


def _docs_of(item: Node) -> Key:
    """Return the container of an item's examples, which go wherever the item goes."""
    return (_EXAMPLE, _heading(item), *_containers_of(item))


def _containers_of(node: Node) -> Key:
    return tuple(_heading(each) for each in ancestors(node) if each.type in CONTAINERS)


def _heading(item: Node) -> str:
    names = (text(field(item, name)) for name in ("name", "trait", "type"))
    return " ".join([item.type, *names])


def _parsed(path: str, data: bytes) -> Source:
    source = parse(path, data)
    if source is None:
        raise ValueError("too large to parse")
    return source


def _lines_without(data: bytes, spans: Iterable[tuple[int, int]]) -> list[bytes]:
    rest = edited(data, (Edit(start, end, b"") for start, end in spans))
    return [line for line in rest.splitlines() if line.strip()]
