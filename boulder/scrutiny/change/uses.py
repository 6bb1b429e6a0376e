"""Finding the files that import or name a given file, on the base and after the change."""

import glob
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from boulder.languages import CODE_SUFFIXES, is_code
from boulder.languages.source import SIZE_LIMIT, parse
from boulder.repo.git import Git
from boulder.scrutiny.change.diff import Blobs, Entry, files_at, grep
from boulder.scrutiny.change.mentions import Clue, Mentions, module_of, stem_of
from boulder.scrutiny.change.sides import PROJECT_FILES

# Besides source, settings and templates can name a file for whoever loads them.
_READERS = (*CODE_SUFFIXES, ".json", ".yaml", ".yml", ".toml", ".ini", ".html", ".xml", ".j2")
_BATCH = 200
_ENDS_A_PATH = "[\"'`?]"
_ENDS_A_FOLDER = "([\"'`]|/[\"'`*{$%]|/?$)"
_RUST_DOCS = re.compile(rb"doc *= *include_str!\(.*")


class Use(NamedTuple):
    """One file's mention of another."""

    by: Mentions
    clues: Clue
    is_old: bool
    is_in_inline_test: bool


class _Text(NamedTuple):
    mentions: Mentions
    is_old: bool
    is_inline_test: bool


class Uses:
    """Asks git for the files that have the right words, and reads only those."""

    def __init__(self, git: Git, base: str, entries: Sequence[Entry], blobs: Blobs) -> None:
        self._git = git
        self._base = base
        self._changed = {entry.path: entry for entry in entries}
        self._blobs = blobs
        self._found: dict[str, list[Use]] = {}
        self._on_base: dict[str, bytes | None] = {}
        self._texts: dict[tuple[str, bool], list[_Text]] = {}

    def of(self, path: str) -> list[Use]:
        self.search([path])
        return self._found[path]

    def search(self, paths: Iterable[str]) -> None:
        """Find the uses of many files at once."""
        wanted = [path for path in dict.fromkeys(paths) if path not in self._found]
        for start in range(0, len(wanted), _BATCH):
            self._search(wanted[start : start + _BATCH])

    def is_new(self, path: str) -> bool:
        return path in self._changed and self._changed[path].before is None

    def content(self, path: str) -> bytes | None:
        """Return a file as the base has it, or else as the change made it."""
        if entry := self._changed.get(path):
            return self._blobs.get(entry.before or entry.after)
        self.load([path])
        return self._on_base[path]

    def load(self, paths: Iterable[str]) -> None:
        """Read many of the base's files at once."""
        wanted = [path for path in paths if path not in self._on_base]
        self._on_base.update(zip(wanted, files_at(self._git, self._base, wanted), strict=True))

    def old_files_with(self, pattern: str, paths: Sequence[str]) -> list[str]:
        """Return the base's files, among git's `paths`, that match a regular expression."""
        return grep(self._git, self._base, pattern, paths)

    def _search(self, paths: list[str]) -> None:
        folders = self._data_folders([path for path in paths if not is_code(path)])
        words = {word for path in paths for word in _words_for(path, folders.get(path, []))}
        places = {place for path in paths for place in _where_to_look(path)}
        old = self.old_files_with("|".join(sorted(words)), sorted(places))
        self.load(old)
        new = [e for e in self._changed.values() if e.after and e.path.endswith(_READERS)]
        self._blobs.load(entry.after for entry in new)
        texts = [text for path in old for text in self._read(path, self._on_base[path], True)]
        texts += [text for e in new for text in self._read(e.path, self._blobs.get(e.after), False)]
        for path in paths:
            self._found[path] = [
                Use(mentions, clues, is_old, is_inline_test)
                for mentions, is_old, is_inline_test in texts
                if mentions.path != path
                and (clues := mentions.clues_to(path, folders.get(path, [])))
            ]

    def _read(self, path: str, data: bytes | None, is_old: bool) -> list[_Text]:
        if data is None or len(data) > SIZE_LIMIT:
            return []
        if (path, is_old) not in self._texts:
            code, tests = _split(path, data)
            self._texts[path, is_old] = [_Text(Mentions(path, code), is_old, False)]
            if tests:
                self._texts[path, is_old].append(_Text(Mentions(path, tests), is_old, True))
        return self._texts[path, is_old]

    def _data_folders(self, paths: list[str]) -> dict[str, list[str]]:
        """Return the folders around each file, up to the first that holds source or a manifest.

        A string that names a package says nothing of the files in it.
        """
        folders = {path: list(_folders_around(path)) for path in paths}
        listed = [f":(literal){folder}/" for folder in set().union(*folders.values())]
        if not listed:
            return folders
        inside = self._git.paths("ls-tree", "-z", "--name-only", self._base, "--", *listed)
        inside += self._changed
        packages = {posixpath.dirname(path) for path in inside if _makes_a_package(path)}
        return {path: list(takewhile(lambda f: f not in packages, folders[path])) for path in paths}


def _where_to_look(path: str) -> list[str]:
    """Return git's patterns for the files that could use this one. Rust's `mod` is never far."""
    if path.endswith(".rs"):
        nearest = [*_folders_around(path), ""][:3]
        return [f":(glob){posixpath.join(glob.escape(folder), '*.rs')}" for folder in nearest]
    return [f"*{suffix}" for suffix in _READERS]


def _words_for(path: str, folders: list[str]) -> Iterator[str]:
    """Yield regular expressions, one of which any text that points at the file must match."""
    yield _escaped(posixpath.basename(path))
    if is_code(path):
        module = _escaped(posixpath.basename(module_of(path)))
        yield f"mod +{module} *;" if path.endswith(".rs") else rf"\b{module}\b"
        return
    yield "go:embed"
    yield _escaped(stem_of(path)) + _ENDS_A_PATH
    if suffix := posixpath.splitext(path)[1]:
        yield f"{_escaped(suffix)}({_ENDS_A_PATH}| |$)"
    for folder in folders:
        yield _escaped(posixpath.basename(folder)) + _ENDS_A_FOLDER


def _escaped(word: str) -> str:
    return re.sub(r"[.^$*+?()\[{|\\]", r"\\\g<0>", word).replace("\n", ".")


def _folders_around(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _makes_a_package(path: str) -> bool:
    if posixpath.basename(path) in PROJECT_FILES:
        return True
    return is_code(path) and not path.endswith(("__init__.py", ".sql"))


def _split(path: str, data: bytes) -> tuple[bytes, bytes]:
    """Return a source's code and its inline tests. Cargo runs the docs that Rust includes."""
    may_have_tests = path.endswith(".rs") or b"import.meta.vitest" in data
    source = parse(path, data) if may_have_tests else None
    tests = []
    for first, last in reversed(source.inline_tests if source else []):
        tests.append(data[first.start_byte : last.end_byte])
        data = data[: first.start_byte] + data[last.end_byte :]
    return _RUST_DOCS.sub(b"", data), b"\n".join([*tests, *_RUST_DOCS.findall(data)])
