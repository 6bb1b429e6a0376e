"""One parsed file."""

import hashlib
import importlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

from boulder.languages import go, java, javascript, python, rust
from boulder.languages.dialect import Dialect, TestNodes
from boulder.languages.nodes import (
    COMMENTS,
    ancestors,
    find,
    first_line,
    last_line,
    lines,
    parts,
    text,
)
from boulder.repo.limits import MAX_DEPTH, MIB

SIZE_LIMIT = MIB

# TypeScript is read by JavaScript's dialect, with a grammar of its own.
_DIALECTS: dict[str, Dialect] = {
    "python": python,
    "javascript": javascript,
    "go": go,
    "rust": rust,
    "java": java,
}
_GRAMMARS = {
    suffix: (language, f"tree_sitter_{wheel}", entry)
    for suffixes, language, wheel, entry in (
        (".py .pyi", "python", "python", "language"),
        (".js .jsx .mjs .cjs", "javascript", "javascript", "language"),
        (".ts .mts .cts", "javascript", "typescript", "language_typescript"),
        (".tsx", "javascript", "typescript", "language_tsx"),
        (".go", "go", "go", "language"),
        (".rs", "rust", "rust", "language"),
        (".java", "java", "java", "language"),
    )
    for suffix in suffixes.split()
}
# What a formatter may add or take away.
_LAYOUT = frozenset({",", ";", "(", ")", '"', "'", "\n", "line_continuation", "string_end"})
_WRAPPERS = frozenset({"parenthesized_expression", "formal_parameters"})
_WHOLE_TOKENS = frozenset({"string_content", "interpreted_string_literal", "format_specifier"})


@dataclass(frozen=True)
class Definition:
    """Its range takes in decorators, attributes and `export`. It holds names and nothing else.

    `kind` is function, method, class, interface, struct, enum, trait, impl, type, module, macro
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
    """`digest` covers its tokens, decorators and tables of cases, but not its name or layout.

    A test whose name is computed is named by that expression.
    """

    __test__ = False

    name: str
    parents: tuple[str, ...]
    line: int
    end_line: int
    digest: str


class Source:
    """In a file that `is_broken`, the parser has guessed, and may have read a string as code."""

    def __init__(self, language: str, data: bytes, root: Node) -> None:
        self.language = language
        self.dialect = _DIALECTS[language]
        self.data = data
        self.root = root
        self.is_broken = root.has_error
        self._tables: dict[Node, dict[str, Node]] = {}

    @cached_property
    def definitions(self) -> list[Definition]:
        return list(self._definitions(self.root, ()))

    @cached_property
    def test_nodes(self) -> dict[Test, TestNodes]:
        return {self._test(found): found for found in self.dialect.find_tests(self.root)}

    @property
    def tests(self) -> list[Test]:
        return list(self.test_nodes)

    @cached_property
    def inline_tests(self) -> list[tuple[Node, Node]]:
        return list(self.dialect.inline_tests(self.root))

    def executable_lines(self, among: set[int]) -> set[int]:
        """Those with more than comments, brackets, docstrings, imports and types."""
        found = set()
        stack = list(self.root.children)
        while stack:
            node = stack.pop()
            if (
                node.type in COMMENTS
                or among.isdisjoint(lines(node))
                or self.dialect.is_inert(node)
            ):
                continue
            stack += node.children
            is_word = node.is_named or (node.type.isalpha() and node.type != "else")
            if node.child_count == 0 and is_word:
                found.add(first_line(node))
        return found & among

    def tables_of(self, test: TestNodes) -> list[Node]:
        """The collections that a test names, declared in the scopes around it."""
        in_scope: dict[str, Node] = {}
        for scope in ancestors(test.node):
            in_scope = self._tables_in(scope) | in_scope
        if not in_scope:
            return []
        used = [name for node in (*test.marks, test.node) for name in find(node, {"identifier"})]
        return [in_scope[name] for name in dict.fromkeys(map(text, used)) if name in in_scope]

    def _tables_in(self, scope: Node) -> dict[str, Node]:
        if scope not in self._tables:
            named = ((self.dialect.table_name(child), child) for child in parts(scope))
            self._tables[scope] = {name: child for name, child in named if name}
        return self._tables[scope]

    def _definitions(self, container: Node, parents: tuple[str, ...]) -> Iterator[Definition]:
        for member in self.dialect.members(container):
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
        line = first_line(found.node)
        if self.language in ("python", "rust"):
            line = first_line(own[0])
        fingerprint = digest([*own, *self.tables_of(found)], without=found.title)
        return Test(found.name, found.parents, line, last_line(found.node), fingerprint)


def can_parse(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _GRAMMARS


def parse(path: str, data: bytes) -> Source | None:
    """None for another language, or past `SIZE_LIMIT`."""
    if not can_parse(path) or len(data) > SIZE_LIMIT:
        return None
    language, wheel, entry = _GRAMMARS[PurePosixPath(path).suffix.lower()]
    return Source(language, data, Parser(_grammar(wheel, entry)).parse(data).root_node)


def digest(nodes: Iterable[Node], without: Node | None = None) -> str:
    """The same for code that differs only in comments, docstrings and layout."""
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
        is_prose = (kind in COMMENTS and node is not top) or python.is_docstring(node)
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


@cache
def _grammar(wheel: str, entry: str) -> Language:
    return Language(getattr(importlib.import_module(wheel), entry)())
