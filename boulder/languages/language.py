"""What each language's file provides. Its patterns are strings, so an import compiles none."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

    from boulder.languages.mutants import Mutant, Switches

CANARY = "Boulder made this test fail on purpose"
COMMENT = r"(?:#|//+|/\*+|--)\s*"
DISMISSAL = rf"{COMMENT}(?i:(?:pragma|boulder): *no[ -]mut)"  # keeps mutants off its line

# What code may look at to learn that it is under test, and the words that it may look for.
MODULES, PROGRAM, CALL_STACK = "the loaded modules", "how the program was started", "who called it"
NAMES_A_RUNNER = r".*\b(_?py\.?test|unittest|nose2?|jest|vitest|mocha|nextest)\b.*"
NAMES_A_TEST = (
    rf"{NAMES_A_RUNNER}|[\W_]*(tests?|spec|Test|testing)([\W_]\S*)?|\S*[._](test|spec)\.\w+"
)


class Language(ABC):
    """A language's file names, its syntax, and its patterns for the rules that read a change."""

    name: str
    suffixes: dict[str, str]  # by the name that people know, such as "TypeScript"
    grammars: dict[str, str]  # by suffix, each as "module.function"
    test_files = ""  # the names of the files in which a runner looks for tests
    declares_a_test = ""  # the start of a line that does
    steers_the_run = ""  # code in a test file that reaches past its own tests
    suppressions: dict[str, str] = {}  # what silences "lint", "type" or "coverage"
    signs_of_testing: tuple[Sign, ...] = ()
    has_known_assertions = True  # whether a test with none that Boulder knows checks nothing
    without_mutants: tuple[str, ...] = ()  # kinds of node whose insides get none, as messages

    @abstractmethod
    def members(self, container: Node) -> Iterator[Member]:
        """Yield the definitions directly inside a file, class or module."""

    @abstractmethod
    def find_tests(self, root: Node) -> Iterator[TestNodes]:
        """Yield a file's tests, in order."""

    @abstractmethod
    def failure(self, test: TestNodes, body: Node) -> list[Edit]:
        """Return edits that make the test fail at once, the way that its own assertions would."""

    @abstractmethod
    def is_inert(self, node: Node) -> bool:
        """Return whether nothing in a node is executed or worth a test, as in types and imports."""

    def table_name(self, statement: Node) -> str | None:
        """Return the variable that a statement fills with a collection, such as a test's cases."""
        return None

    def inline_tests(self, root: Node) -> Iterator[tuple[Node, Node]]:
        """Yield the first and last node of each stretch of a source that exists only for tests."""
        yield from ()

    def runner_handles(self, test: Node) -> set[str]:
        """Return the parameters through which a test reaches its runner, such as Go's `t`."""
        return set()

    def imported_names(self, statement: Node) -> Iterator[tuple[str, str]]:
        """Yield each name that an import binds, with what it stands for."""
        yield from ()

    def imported_modules(self, path: str, code: str) -> Iterator[str]:
        """Yield what a file imports, as paths with no suffix. A leading slash means the root."""
        yield from ()

    def asks_if_tested(self, node: Node, root: Node) -> tuple[str, str] | None:
        """Return what a node looks at, and for which word, if it can only be about tests."""
        return None

    def function_name(self, node: Node) -> str | None:
        """Return the name by which tests call a function that can have mutants, or else None."""
        return None

    def mutants(self, function: Node) -> Iterator[Mutant]:
        """Yield a function's mutants. The first is its `result`, whose switch notes its exits."""
        yield from ()

    def switched(self, files: Mapping[str, tuple[Node, bytes, Switches]]) -> dict[str, bytes]:
        """Return these files with their mutants compiled in, and any new files that they need."""
        return {}


class Sign(NamedTuple):
    """A sign of testing: code that fits `place` is searched for a word that fits `word`."""

    what: str
    place: str
    word: str


class Member(NamedTuple):
    """A definition from its first to its last node, with its own members `inside`.

    The owner is the type of a method that is written outside that type, as in Go.
    """

    kind: str
    name: str
    first: Node
    last: Node
    parameters: tuple[str, ...] = ()
    inside: Node | None = None
    owner: str | None = None


class TestNodes(NamedTuple):
    """A test's nodes. Its marks are decorators, attributes and the loops that repeat it."""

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


def edited(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Return the bytes with edits that do not overlap. Those at one spot keep their order."""
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    for start, end, replacement in reversed(ordered):
        data = data[:start] + replacement + data[end:]
    return data


def after_brace(body: Node, statement: str) -> list[Edit]:
    """Put a statement first in a block, on the brace's line, so that no line moves."""
    return [Edit(body.start_byte + 1, body.start_byte + 1, f" {statement}".encode())]


def from_root(importer: str, module: str) -> str:
    """Return a relative import as a path from the repo's root."""
    return "/" + posixpath.normpath(posixpath.join(posixpath.dirname(importer), module))
