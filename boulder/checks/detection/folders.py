"""A repo's folders, the documents in them, and the `inputs` that they make."""

import json
import posixpath
import re
import shutil
import tomllib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from boulder.checks.environment import environment
from boulder.repo.documents import lenient_text
from boulder.repo.files import peek
from boulder.repo.git import visible_files
from boulder.repo.limits import MIB
from boulder.repo.patterns import Patterns, literal_pattern

_FIXTURES = {"testdata", "fixtures", "__fixtures__"}
_TEST_DATA = {"test", "tests", "__tests__", *_FIXTURES}
_EXAMPLES = {
    *("example", "examples", "_examples", "samples", "templates"),
    *("fuzz", "fuzzing", "bench", "benches", "benchmark", "benchmarks"),
}
_NOT_OURS = {"vendor", "_vendor", "third_party", "third-party", "node_modules"}


class Layout:
    """The files that git tracks or would commit."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = visible_files(root)
        self._folders: dict[str, Folder] = {}
        self._projects: dict[tuple[str, ...], list[Folder]] = {}
        self._homes: dict[str, list[str]] = defaultdict(list)
        for path in self.files:
            folder, _, name = path.rpartition("/")
            self._homes[name].append(folder)

    def folder(self, path: str = "") -> "Folder":
        return self._folders.setdefault(path, Folder(self, path))

    def folders_with(self, *names: str) -> list["Folder"]:
        if names not in self._projects:
            paths = sorted({path for name in names for path in self._homes.get(name, ())})
            self._projects[names] = [each for each in map(self.folder, paths) if each.has(*names)]
        return self._projects[names]

    def lists(self, path: str) -> bool:
        at = bisect_left(self.files, path)
        return self.files[at : at + 1] == [path]


@dataclass(frozen=True)
class Folder:
    """A folder of the repo, by its path from the root. The root's is empty."""

    layout: Layout = field(repr=False)
    path: str
    _documents: dict[str, dict[str, Any]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def is_root(self) -> bool:
        return not self.path

    @cached_property
    def files(self) -> list[str]:
        """Return the paths of all the files below it, from it."""
        files = self.layout.files
        if self.is_root:
            return files
        start, end = bisect_left(files, f"{self.path}/"), bisect_left(files, f"{self.path}0")
        return [path[len(self.path) + 1 :] for path in files[start:end]]

    @cached_property
    def names(self) -> list[str]:
        """Return the files that lie in it directly."""
        return [name for name in self.files if "/" not in name]

    @cached_property
    def above(self) -> list["Folder"]:
        """Return the folders above it, the nearest first."""
        if self.is_root:
            return []
        parent = self.layout.folder(posixpath.dirname(self.path))
        return [parent, *parent.above]

    @property
    def upwards(self) -> list["Folder"]:
        return [self, *self.above]

    @property
    def is_test_data(self) -> bool:
        return not _TEST_DATA.isdisjoint(self.path.lower().split("/"))

    @property
    def is_unlikely_project(self) -> bool:
        return self.is_test_data or self.is_sample

    @property
    def is_sample(self) -> bool:
        """Return whether it lies among fixtures, examples, other people's code or hidden files."""
        parts = self.path.lower().split("/")
        is_hidden = any(part.startswith(".") or "{{" in part for part in parts)
        return is_hidden or not (_FIXTURES | _EXAMPLES | _NOT_OURS).isdisjoint(parts)

    def file(self, name: str) -> str:
        return posixpath.join(self.path, name)

    def has(self, *names: str) -> bool:
        return any((self.layout.root / self.file(name)).is_file() for name in names)

    def can_start(self, program: str) -> bool:
        """Return whether a check in this folder would find the program."""
        path = environment(self.layout.root, self.path)["PATH"]
        return shutil.which(program, path=path) is not None

    def commits(self, name: str) -> bool:
        """Return whether a fresh clone would have this file too."""
        return self.layout.lists(self.file(name)) and self.has(name)

    def text(self, name: str, size: int = MIB) -> str:
        data = peek(self.layout.root, self.file(name), size)
        return lenient_text(data).replace("\r\n", "\n")

    def toml(self, name: str) -> dict[str, Any]:
        return self._document(name, tomllib.loads)

    def json(self, name: str) -> dict[str, Any]:
        return self._document(name, json.loads)

    def yaml(self, name: str) -> dict[str, Any]:
        return self._document(name, yaml.safe_load)

    def at(self, relative: str) -> "Folder | None":
        """Return the folder at this path from here, unless it is outside the repo or absent."""
        path = posixpath.normpath(posixpath.join(self.path, relative))
        if path == ".":
            return self.layout.folder()
        found = self.layout.folder(path)
        return found if found.files else None

    def way_to(self, other: "Folder") -> str:
        return posixpath.relpath(f"/{other.path}", f"/{self.path}")

    def lists_member(self, globs: Iterable[str], member: "Folder") -> bool:
        """Return whether a workspace here, with these globs, has that folder as a member."""
        # The made-up name keeps `packages/*` from matching `packages/a/example`.
        lines = []
        for glob in globs:
            sign = "!" if glob.startswith("!") else ""
            lines.append(f"{sign}/{posixpath.normpath(glob.removeprefix('!'))}/.manifest")
        return f"{self.way_to(member)}/.manifest" in _compiled(tuple(lines))

    def _document(self, name: str, parse: Callable[[str], object]) -> dict[str, Any]:
        """Parse a file. One that does not parse is empty, and its own tool will say why."""
        if name not in self._documents:
            try:
                self._documents[name] = table(parse(self.text(name)))
            except (ValueError, RecursionError, yaml.YAMLError):
                self._documents[name] = {}
        return self._documents[name]


def table(document: object, *keys: str) -> dict[str, Any]:
    """Return the table under these keys, or an empty one."""
    if not isinstance(document, dict):
        return {}
    if not keys:
        return document
    return table(document.get(keys[0]), *keys[1:])


def texts(value: object) -> list[str]:
    """Return the strings of a list, or none."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, str)]


def paths_in(value: object) -> list[str]:
    """Return each `path = "..."`, at any depth."""
    if isinstance(value, list):
        return [path for item in value for path in paths_in(item)]
    if isinstance(value, dict):
        return [*texts([value.get("path")]), *paths_in(list(value.values()))]
    return []


def with_dependencies(start: Folder, direct: Callable[[Folder], Iterable[Folder]]) -> list[Folder]:
    reached = [start]
    for folder in reached:
        reached += [each for each in dict.fromkeys(direct(folder)) if each not in reached]
    return reached


def files_above(folders: Iterable[Folder], names: tuple[str, ...]) -> list[str]:
    """Return the files with these names or patterns that a tool finds as it looks upwards."""
    found = []
    for parent in dict.fromkeys(parent for folder in folders for parent in folder.above):
        for name in parent.names:
            if any(fnmatchcase(name, pattern) for pattern in names):
                found.append(parent.file(name))
    return found


def input_patterns(folders: list[Folder], files: Iterable[str]) -> list[str] | None:
    """Return the `inputs` for these folders and files, or None if the root is among them."""
    if any(folder.is_root for folder in folders):
        return None
    tops = [f"{f.path}/" for f in folders if not any(other in f.above for other in folders)]
    outside = sorted({path for path in files if not path.startswith(tuple(tops))})
    return [_pattern(path) for path in [*tops, *outside]]


@cache
def _compiled(lines: tuple[str, ...]) -> Patterns:
    try:
        return Patterns(lines)
    except (ValueError, re.error):
        return Patterns([])


def _pattern(path: str) -> str:
    """Return the pattern for one path. A slash inside a pattern already ties it to the root."""
    if "/" in path.rstrip("/") and path[0] not in "!#":
        return literal_pattern(path).removeprefix("/")
    return literal_pattern(path)
