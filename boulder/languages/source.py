"""One parsed file: its definitions, its tests, and the lines that can run."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from boulder.languages import LANGUAGES
from boulder.languages.language import Language, TestNodes, edited
from boulder.languages.nodes import (
    COMMENTS,
    ancestors,
    find,
    first_line,
    last_line,
    lines,
    parts,
    syntax_tree,
    text,
)
from boulder.languages.python import is_docstring
from boulder.repo.limits import MAX_DEPTH, MIB

if TYPE_CHECKING:
    from tree_sitter import Node

SIZE_LIMIT = MIB

_GRAMMARS = {
    f".{suffix}": (language, grammar)
    for language in LANGUAGES
    for suffixes, grammar in language.grammars.items()
    for suffix in suffixes.split()
}
# What a formatter may add or take away.
_LAYOUT = frozenset({",", ";", "(", ")", '"', "'", "\n", "line_continuation", "string_end"})
_WRAPPERS = frozenset({"parenthesized_expression", "formal_parameters"})
_WHOLE_TOKENS = frozenset({"string_content", "interpreted_string_literal", "format_specifier"})


@lru_cache(maxsize=128)
def parse(path: str, data: bytes) -> Source | None:
    """Return the parsed file, or None if it is in another language or past `SIZE_LIMIT`."""
    if not can_parse(path) or len(data) > SIZE_LIMIT:
        return None
    language, grammar = _GRAMMARS[PurePosixPath(path).suffix.lower()]
    return Source(language, data, syntax_tree(grammar, data))


def can_parse(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _GRAMMARS


@dataclass(frozen=True)
class Definition:
    """A definition's names, and its range, which takes in decorators, attributes and `export`.

    Its kind is function, method, class, interface, struct, enum, trait, impl, type, module, macro
    or variable.
    """

    kind: str
    name: str
    parents: tuple[str, ...]
    parameters: tuple[str, ...]
    line: int
    end_line: int
    start_byte: int
    end_byte: int


@dataclass(frozen=True)
class Test:
    """A test in a source file. If its name is computed, it is named by that expression.

    The digest covers its tokens, decorators and tables of cases, but not its name or layout.
    """

    __test__ = False

    name: str
    parents: tuple[str, ...]
    line: int
    end_line: int
    digest: str


class Source:
    """A parsed file. In a broken one the parser has guessed, and may have read a string as code."""

    def __init__(self, syntax: Language, data: bytes, root: Node) -> None:
        self.syntax = syntax
        self.language = syntax.name
        self.data = data
        self.root = root
        self.is_broken = root.has_error
        self._tables: dict[Node, dict[str, Node]] = {}

    @cached_property
    def definitions(self) -> list[Definition]:
        return list(self._definitions(self.root, ()))

    @cached_property
    def test_nodes(self) -> dict[Test, TestNodes]:
        return {self._test(found): found for found in self.syntax.find_tests(self.root)}

    @property
    def tests(self) -> list[Test]:
        return list(self.test_nodes)

    @cached_property
    def test_lines(self) -> set[int]:
        return {number for test in self.tests for number in range(test.line, test.end_line + 1)}

    @cached_property
    def inline_tests(self) -> list[tuple[Node, Node]]:
        return list(self.syntax.inline_tests(self.root))

    @cached_property
    def inline_test_spans(self) -> list[range]:
        return [range(first.start_byte, last.end_byte) for first, last in self.inline_tests]

    def is_in_inline_test(self, byte: int) -> bool:
        return any(byte in span for span in self.inline_test_spans)

    def executable_lines(self, among: set[int]) -> set[int]:
        """Return the lines with more than comments, brackets, docstrings, imports and types."""
        found = set()
        stack = list(self.root.children)
        while stack:
            node = stack.pop()
            if node.type in COMMENTS or among.isdisjoint(lines(node)) or self.syntax.is_inert(node):
                continue
            stack += node.children
            is_word = node.is_named or (node.type.isalpha() and node.type != "else")
            if node.child_count == 0 and is_word:
                found.add(first_line(node))
        return found & among

    def tables_of(self, test: TestNodes) -> list[Node]:
        """Return the collections that a test names, declared in the scopes around it."""
        in_scope: dict[str, Node] = {}
        for scope in ancestors(test.node):
            in_scope = self._tables_in(scope) | in_scope
        if not in_scope:
            return []
        used = [name for node in (*test.marks, test.node) for name in find(node, {"identifier"})]
        return [in_scope[name] for name in dict.fromkeys(map(text, used)) if name in in_scope]

    def _tables_in(self, scope: Node) -> dict[str, Node]:
        if scope not in self._tables:
            named = ((self.syntax.table_name(child), child) for child in parts(scope))
            self._tables[scope] = {name: child for name, child in named if name}
        return self._tables[scope]

    def _definitions(self, container: Node, parents: tuple[str, ...]) -> Iterator[Definition]:
        for member in self.syntax.members(container):
            owners = (*parents, *filter(None, [member.owner]))
            yield Definition(
                member.kind,
                member.name,
                owners,
                member.parameters,
                first_line(member.first),
                last_line(member.last),
                member.first.start_byte,
                member.last.end_byte,
            )
            if member.inside is not None and len(parents) < MAX_DEPTH:
                yield from self._definitions(member.inside, (*owners, member.name))

    def _test(self, found: TestNodes) -> Test:
        own = [*found.marks, found.node]
        is_decorated = own[0].type in ("decorator", "attribute_item")
        line = first_line(own[0] if is_decorated else found.node)
        fingerprint = digest([*own, *self.tables_of(found)], without=found.title)
        return Test(found.name, found.parents, line, last_line(found.node), fingerprint)


def with_failure(path: str, data: bytes, tests: Sequence[Test]) -> bytes | None:
    """Return the file with a failing assertion put first in each of these tests.

    Return None unless every one got it, so that a test which then passes really cannot fail.
    """
    source = parse(path, data)
    if source is None or not tests:
        return None
    edits = []
    for test in set(tests):
        found = source.test_nodes.get(test)
        if found is None or found.body is None or found.node.has_error:
            return None
        edits += source.syntax.failure(found, found.body)
    return edited(data, edits)


def digest(nodes: Iterable[Node], without: Node | None = None) -> str:
    """Return a hash that is the same for code that differs only in comments and layout."""
    tokens = b"\0".join(token for node in nodes for token in _tokens(node, without))
    return hashlib.sha256(tokens.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _tokens(top: Node, without: Node | None) -> Iterator[bytes]:
    stack: list[Node | None] = [top]
    while stack:
        node = stack.pop()
        if node is None:
            yield b")"
            continue
        kind = node.type
        is_prose = (kind in COMMENTS and node is not top) or is_docstring(node)
        if is_prose or kind in _LAYOUT or node == without:
            continue
        if kind == "string_start":
            yield (node.text or b"").rstrip(b"\"'")
        elif node.child_count == 0 or kind in _WHOLE_TOKENS:
            yield node.text or b""
        elif kind in _WRAPPERS:
            stack += reversed(node.children)
        else:
            yield kind.encode()
            stack += [None, *reversed(node.children)]
