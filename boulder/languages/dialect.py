"""What each language's file provides."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from tree_sitter import Node

CANARY = "Boulder made this test fail on purpose"


class Member(NamedTuple):
    """A definition from `first` to `last`. `inside` holds its own members.

    `owner` is the type of a method that is written outside that type, as in Go.
    """

    kind: str
    name: str
    first: Node
    last: Node
    parameters: tuple[str, ...] = ()
    inside: Node | None = None
    owner: str | None = None


class TestNodes(NamedTuple):
    """`marks` are its decorators or attributes, and the heads of the loops that repeat it."""

    name: str
    parents: tuple[str, ...]
    node: Node
    title: Node | None
    body: Node | None
    marks: tuple[Node, ...] = ()


class Edit(NamedTuple):
    start: int
    end: int
    replacement: bytes


class Dialect(Protocol):
    def members(self, container: Node) -> Iterator[Member]:
        """The definitions directly inside a file, class or module."""

    def find_tests(self, root: Node) -> Iterator[TestNodes]: ...

    def table_name(self, statement: Node) -> str | None:
        """The variable that a statement fills with a collection, such as a table of cases."""

    def failure(self, test: TestNodes, body: Node) -> list[Edit]:
        """Edits that make the test fail at once, the way that its own assertions would."""

    def inline_tests(self, root: Node) -> Iterator[tuple[Node, Node]]:
        """The first and last node of each stretch that exists only for tests."""

    def is_inert(self, node: Node) -> bool:
        """Whether nothing in this node is ever executed, or is worth a test: types, imports."""


def after_brace(body: Node, statement: str) -> list[Edit]:
    """Puts a statement first in a block, on the brace's line, so that no line moves."""
    return [Edit(body.start_byte + 1, body.start_byte + 1, f" {statement}".encode())]
