"""What a file of tests refers to: its imports, paths such as `a.b.c`, and its mocks' targets."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.names.base import ALL, Import, Name, Names
from boulder.languages.nodes import CALLS, FUNCTIONS, STRINGS, ancestors, field, holds, parts, text
from boulder.scrutiny.change.renames.tokens import Token, tokens_of

_BEFORE_A_MEMBER = (".", "?.", "::")
_MEMBERS = ("property_identifier", "field_identifier", "property_identifier_pattern")


class Path(NamedTuple):
    """Names that are joined by dots. A mock's last is a string, as in `patch.object(a, "b")`."""

    tokens: Sequence[Token]
    at: int

    @property
    def words(self) -> Name:
        return tuple(token.text for token in self.tokens)


class Reading(NamedTuple):
    """One meaning of a path: its first `length` words are `start`, by this import or by none."""

    start: Name
    length: int
    by: Import | None


class References:
    """The references in a file, or in its examples. Only those within `spans` are a test's.

    Tests that are inside the code see its names with no import.
    """

    def __init__(self, names: Names, root: Node, spans: Sequence[range] | None = None) -> None:
        self.names, self.root = names, root
        self.is_inside_code = spans is not None
        self._spans = [range(root.end_byte)] if spans is None else spans
        every = list(names.imports(root))
        self.imports = [each for each in every if self.is_a_tests(each.statement.start_byte)]
        self.inherited = [each for each in every if each not in self.imports]
        self.tokens = [token for token in tokens_of(root) if self.is_a_tests(token.start)]
        statements = {each.statement for each in self.imports}
        self._imported = {token.start for each in statements for token in tokens_of(each)}

    def is_a_tests(self, position: int) -> bool:
        return any(position in span for span in self._spans)

    @cached_property
    def paths(self) -> list[Path]:
        found, tokens = [], self.tokens
        for at, token in self.outside_imports():
            if token.is_name and not self.is_member(at):
                end = at + 1
                while self._text_at(end) == self.names.separator and self._is_name_at(end + 1):
                    end += 2
                target = tokens[end + 2 : end + 3] if self._text_at(end) == "," else []
                quoted = [t for t in target if self.is_quoted_name(t) and text(t.node) == t.text]
                found.append(Path([*tokens[at:end:2], *quoted], at))
        return found

    @cached_property
    def strings(self) -> list[tuple[Node, Name]]:
        """The strings that name a module or a definition in full, each with that name."""
        quoted = {t.node: None for _, t in self.outside_imports() if self.is_quoted_name(t)}
        whole = [node for node in quoted if node.parent and len(_contents(node.parent)) == 1]
        first = [node for node in whole if node.parent and not node.parent.prev_named_sibling]
        return [(node, name) for node in first if (name := self.names.in_string(text(node)))]

    def outside_imports(self) -> Iterator[tuple[int, Token]]:
        return (each for each in enumerate(self.tokens) if each[1].start not in self._imported)

    def readings(self, path: Path) -> list[Reading]:
        """Return what a path's start means. Each wildcard gives one guess."""
        head = path.tokens[0]
        for imports in (self._seen_from(head), self.imports):
            if bound := [each for each in imports if each.local == head.text]:
                before = [each for each in bound if each.statement.start_byte < head.start]
                nearest = (before or bound[:1])[-1]
                return [Reading(nearest.target, 1, nearest)]
            if path.tokens[1:] and (start := self.names.start_of(path.words, head.node)):
                return [Reading(*start, None)]
            if wildcards := [
                Reading(each.target, 0, each) for each in imports if each.local == ALL
            ]:
                return wildcards
        return [Reading(self.names.module, 0, None)] if self.is_inside_code else []

    def is_member(self, at: int) -> bool:
        token = self.tokens[at]
        if token.is_text:
            return self.is_quoted_name(token)
        is_after_dot = at > 0 and self._text_at(at - 1) in _BEFORE_A_MEMBER
        is_labelled = token.node.type.endswith(_MEMBERS) or self.names.labels_a_member(token.node)
        return is_after_dot or is_labelled

    def is_called(self, at: int) -> bool:
        return self._text_at(at + 1) == "("

    def is_in_a_mock(self, token: Token) -> bool:
        return any(map(self._takes_a_name, ancestors(token.node)))

    def is_quoted_name(self, token: Token) -> bool:
        """Return whether a token is in a mock's target. Any other string may be expected."""
        string = token.node.parent if token.is_text else None
        arguments = string and string.parent
        if arguments is None or not self._takes_a_name(arguments.parent):
            return False
        return [each for each in parts(arguments)[:2] if each.type in STRINGS][:1] == [string]

    def _takes_a_name(self, call: Node | None) -> bool:
        if call is None or call.type not in CALLS:
            return False
        return re.fullmatch(self.names.takes_a_name, text(field(call, "function"))) is not None

    def _seen_from(self, token: Token) -> list[Import]:
        return [each for each, scope in self._scopes if holds(scope, token.node)]

    @cached_property
    def _scopes(self) -> list[tuple[Import, Node]]:
        def scope_of(node: Node) -> Node:
            around = (a for a in ancestors(node) if a.type in FUNCTIONS or a.type == "mod_item")
            return next(around, self.root)

        return [(each, scope_of(each.statement)) for each in self.imports]

    def _text_at(self, at: int) -> str:
        return self.tokens[at].text if at < len(self.tokens) else ""

    def _is_name_at(self, at: int) -> bool:
        return at < len(self.tokens) and self.tokens[at].is_name


def _contents(string: Node) -> list[Node]:
    return [part for part in parts(string) if part.type not in ("string_start", "string_end")]
