"""What each language says about names: those that a file defines, imports and writes."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.language import Edit

Name = tuple[str, ...]
"""A module's parts, and then a definition's. One that starts with "" is from the repo's root."""

ALL = "*"


class Files(NamedTuple):
    """One version of a repo, and the paths in which it differs from the other."""

    read: Callable[[str], bytes | None]
    changed: Sequence[str]


class Import(NamedTuple):
    """One name that a statement binds. It is `ALL` for a wildcard, and empty if there is none."""

    local: str
    target: Name
    statement: Node
    is_module: bool = False
    is_type: bool = False


class Field(NamedTuple):
    """A definition that `Language.members` leaves out. Its owner is by default what holds it."""

    name: str
    node: Node
    owner: str | None = None


class Names(ABC):
    """The names in one file, in one version of the repo."""

    separator = "."
    folder_file: str  # a file whose module is its folder
    manifest = ""  # the file that gives the project its name
    is_scoped_by_folder = False  # a file sees its folder's names, and can import no single one
    embeds_types = False  # a field can have the name of its type
    takes_a_name = "(?!)"  # the calls whose first string is a reference, such as a mock's target

    def __init__(self, path: str, files: Files) -> None:
        self.path, self.files = path, files
        self.is_example = False

    @property
    @abstractmethod
    def module(self) -> Name: ...

    @abstractmethod
    def imports(self, root: Node) -> Iterator[Import]: ...

    @abstractmethod
    def written(self, statement: Node, imports: Sequence[Import]) -> str:
        """Return one line that can take the statement's place, and binds just these names."""

    @abstractmethod
    def fields(self, root: Node) -> Iterator[Field]: ...

    def passed_on(self, root: Node) -> Iterator[Import]:
        """Yield the names that others can get from this module, though it does not define them."""
        yield from ()

    def labels_a_member(self, name: Node) -> bool:
        """Return whether a bare name is a member's, where the grammar has it as any other."""
        return False

    def start_of(self, words: Sequence[str], place: Node) -> tuple[Name, int] | None:
        """Return what the first words of a path mean with no import, and how many those are."""
        return None

    def spelled(self, name: Name) -> str | None:
        """Return a name as it can be written with no import."""
        return None

    def in_string(self, string: str) -> Name | None:
        return None

    def as_string(self, name: Name, like: str) -> str:
        return ".".join(name)

    def in_test_id(self, name: Name) -> str:
        """Return the part of a test's id that tells of the module or definition it is in."""
        return ""

    def test_name(self, name: str, renamed: Mapping[str, str]) -> str:
        """Return what a test must be called, where the tools hold that to a definition's name."""
        return name

    def opened(self, root: Node) -> Iterator[Edit]:
        """Yield the edits that let the project's other files use what this one keeps private."""
        yield from ()

    def declared_name(self, root: Node) -> str:
        """Return the name that a file gives its package."""
        return ""

    @classmethod
    def project_name(cls, manifest: bytes) -> Name:
        return ()

    @classmethod
    def examples(cls, data: bytes) -> Iterator[tuple[int, int]]:
        """Yield the span of each line of code in the docs' examples."""
        yield from ()

    def nearest_manifest(self, path: str) -> tuple[str, bytes]:
        """Return the folder of the project that a path is in, and the project's manifest."""
        while path:
            path = posixpath.dirname(path)
            if (data := self.files.read(posixpath.join(path, self.manifest))) is not None:
                return path, data
        return "", b""


def parts_of(path: str) -> Name:
    return tuple(part for part in posixpath.normpath(path).split("/") if part != ".")
