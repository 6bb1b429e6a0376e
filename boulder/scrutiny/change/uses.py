"""Finding the files that import or name a given file, on the base and after the change."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Flag, auto
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from boulder.languages import CODE_SUFFIXES, is_code, language_of, syntax_of
from boulder.languages.source import SIZE_LIMIT
from boulder.repo.documents import lenient_text
from boulder.scrutiny.change.mixed import code_and_inline_tests
from boulder.scrutiny.diff import Diff, Version

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "Cargo.toml", "go.mod")

# Besides source, settings and templates can name a file for whoever loads them.
_READERS = (*CODE_SUFFIXES, ".json", ".yaml", ".yml", ".toml", ".ini", ".html", ".xml", ".j2")
_BATCH = 200
_ENDS_A_PATH = "[\"'`?]"
_ENDS_A_FOLDER = "([\"'`]|/[\"'`*{$%]|/?$)"

_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:#(?![\[!]|include)|//(?!go:embed)|/?\*).*")
_QUOTED = re.compile(r"""(?<=["'])[^"'\n]{1,300}(?=["'])""")
_BACKTICKED = re.compile(r"(?<=`)[^`\n]{1,300}(?=`)")
_EMBEDDED = re.compile(r"(?m)^//go:embed (.*)")
_BARE_WORD = re.compile(r"""[^\s"'`=:,;<>|&()\[\]]+""")
_UNQUOTED_LANGUAGES = ("Shell", "YAML", "INI")
_IN_A_TEMPORARY_FOLDER = re.compile(
    r"""(?i)(?:\bte?mp(?:_?(?:path|dir))? */|join\((?:t\.)?te?mp(?:_?dir)?(?:\(\))?,)"""
    r""" *["'][^"'\n]*["']"""
)
_LISTS_A_FOLDER = re.compile(r"(?i)glob|walk|(list|iter|scan|read_?|include_)dir|go:embed")
_PLACEHOLDER = re.compile(r"\$?\{[^}]*}|%[sdv]|\$\w+|\*+|<rootDir>")
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod")


class Clue(Flag):
    """One way in which a text points at a file."""

    NONE = 0
    IMPORT = auto()
    NAME = auto()
    FOLDER = auto()
    STEM = auto()
    SUFFIX = auto()
    """A pattern such as `*.md`, or a name that is put together as `f"{name}.md"` is."""
    SUFFIX_NEARBY = auto()
    """The same, in a file of the same folder or of one above it."""


class Use(NamedTuple):
    """One file's mention of another."""

    by: Mentions
    clues: Clue
    is_old: bool
    is_in_inline_test: bool


class Uses:
    """The uses of files. It asks git for the files that have the right words, and reads those."""

    def __init__(self, diff: Diff, changed: Sequence[str]) -> None:
        self.diff = diff
        self._changed = changed
        self._found: dict[str, list[Use]] = {}
        self._texts: dict[tuple[Version, str], list[Use]] = {}

    def of(self, path: str) -> list[Use]:
        self.search([path])
        return self._found[path]

    def search(self, paths: Iterable[str]) -> None:
        """Find the uses of many files at once."""
        wanted = [path for path in dict.fromkeys(paths) if path not in self._found]
        for start in range(0, len(wanted), _BATCH):
            self._search(wanted[start : start + _BATCH])

    def is_new(self, path: str) -> bool:
        return path in self.diff.entries and self.diff.entries[path].before is None

    def content(self, path: str) -> bytes | None:
        """Return a file as the base has it, or else as the change made it."""
        return self.diff.read("new" if self.is_new(path) else "base", path)

    def _search(self, paths: list[str]) -> None:
        folders = self._data_folders([path for path in paths if not is_code(path)])
        words = {word for path in paths for word in _words_for(path, folders.get(path, []))}
        among = {pattern for path in paths for pattern in _where_to_look(path)}
        old = self.diff.grep_base("|".join(sorted(words)), sorted(among))
        new = [path for path in self._changed if path.endswith(_READERS)]
        texts = [*self._read("base", old), *self._read("new", new)]
        for path in paths:
            self._found[path] = [
                use._replace(clues=clues)
                for use in texts
                if use.by.path != path and (clues := use.by.clues_to(path, folders.get(path, [])))
            ]

    def _read(self, version: Version, paths: list[str]) -> Iterator[Use]:
        """Yield each file's code and its inline tests, as uses that have no clues yet."""
        for path in paths:
            data = self.diff.read(version, path)
            if data is None or len(data) > SIZE_LIMIT:
                continue
            if (version, path) not in self._texts:
                code, tests = code_and_inline_tests(path, data)
                texts = [Use(Mentions(path, code), Clue.NONE, version == "base", False)]
                if tests:
                    texts.append(Use(Mentions(path, tests), Clue.NONE, version == "base", True))
                self._texts[version, path] = texts
            yield from self._texts[version, path]

    def _data_folders(self, paths: list[str]) -> dict[str, list[str]]:
        """Return the folders around each file, up to the first that holds source or a manifest.

        A string that names a package says nothing of the files in it.
        """
        folders = {path: list(_folders_around(path)) for path in paths}
        listed = [f":(literal){folder}/" for folder in set().union(*folders.values())]
        if not listed:
            return folders
        inside = self.diff.git.paths("ls-tree", "-z", "--name-only", self.diff.base, "--", *listed)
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


class Mentions:
    """The imports and strings of one text, outside its comments."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self._folder = posixpath.dirname(path)
        self._syntax = syntax_of(path)
        code = _COMMENT_LINE.sub("", lenient_text(data))
        self._text = _IN_A_TEMPORARY_FOLDER.sub("", code)

    def clues_to(self, path: str, folders: Collection[str]) -> Clue:
        """Return how the text points at a file, which a name for any of `folders` takes in."""
        found = Clue.IMPORT if self._imports(path) else Clue.NONE
        *above, name = path.split("/")
        if any(_ends_with(above, given) for *given, _ in self._paths.get(name, ())):
            found |= Clue.NAME
        if is_code(path):
            return found
        if any(_ends_with(above, given) for *given, _ in self._paths.get(stem_of(path), ())):
            found |= Clue.STEM
        for *given, last in self._paths.get("*", ()):
            if fnmatchcase(name, last):
                found |= self._pattern_clue(above, given, last, folders)
        # "/docs" is more often a route than a folder.
        is_doc = "docs" in above or "doc" in above
        if any(map(self._names_folder, folders)) and (
            not is_doc or Clue.SUFFIX in found or _LISTS_A_FOLDER.search(self._text)
        ):
            found |= Clue.FOLDER
        return found

    def has_word(self, word: str) -> bool:
        """Return whether an import or a path has a part of this name."""
        return word in self._words

    @cached_property
    def modules(self) -> list[tuple[str, ...]]:
        """What it imports, as parts of a path. One that starts with "" is from the repo's root."""
        found = self._syntax.imported_modules(self.path, self._text) if self._syntax else ()
        return [tuple(module.split("/")) for module in found]

    def _names_folder(self, folder: str) -> bool:
        parts = folder.split("/")
        return any(_ends_with(parts, given) for given in self._paths.get(parts[-1], ()))

    def _imports(self, path: str) -> bool:
        if self._syntax is None or syntax_of(path) is not self._syntax:
            return False
        own = ["", *module_of(path).split("/")]
        if self._syntax.name == "go":
            if self.path.endswith("_test.go") and posixpath.dirname(path) == self._folder:
                return True
            # The first part of an import is the module's name, not a folder's.
            return any(len(module) > 1 and module[-1] == own[-1] for module in self.modules)
        return any(_ends_with(own, module) for module in self.modules)

    def _pattern_clue(
        self, above: list[str], given: list[str], pattern: str, folders: Collection[str]
    ) -> Clue:
        if given:
            if any(_ends_with(folder.split("/"), given) for folder in folders):
                return Clue.FOLDER
            if "." in pattern and _ends_with(above, given):
                return Clue.FOLDER
            return Clue.NONE
        stem, dot, suffix = pattern.rpartition(".")
        if not dot or "*" in suffix:
            return Clue.NONE
        if re.search(r"\w\w", stem):
            return Clue.FOLDER
        if "/".join([*above, ""]).startswith(posixpath.join(self._folder, "")):
            return Clue.SUFFIX | Clue.SUFFIX_NEARBY
        return Clue.SUFFIX

    @cached_property
    def _paths(self) -> dict[str, list[list[str]]]:
        """Each string as the parts of a path, by its last part, or by "*" for a pattern."""
        paths: dict[str, list[list[str]]] = {}
        for string in self._strings:
            parts = _parts(string)
            if parts and not string.endswith(parts[-1]):  # the name may only look like a pattern
                paths.setdefault(posixpath.basename(string), []).append(parts)
            if parts:
                paths.setdefault("*" if "*" in parts[-1] else parts[-1], []).append(parts)
            if len(parts) == 1 and parts[0].startswith("."):
                paths.setdefault("*", []).append([f"*{parts[0]}"])
        return paths

    @cached_property
    def _strings(self) -> set[str]:
        strings = set(_QUOTED.findall(self._text))
        if self._syntax and self._syntax.name in ("go", "javascript"):
            strings.update(_BACKTICKED.findall(self._text))
        if language_of(self.path) in _UNQUOTED_LANGUAGES:
            strings.update(_BARE_WORD.findall(self._text))
        for names in _EMBEDDED.findall(self._text):
            strings.update(_BARE_WORD.findall(names))
        return strings

    @cached_property
    def _words(self) -> set[str]:
        in_strings = {part for string in self._strings for part in string.split("/")}
        return in_strings.union(*self.modules)


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def module_of(path: str) -> str:
    """Return the path by which a source file is imported."""
    if path.endswith(".go") or stem_of(path) in _STANDS_FOR_ITS_FOLDER:
        return posixpath.dirname(path) or "."
    return posixpath.splitext(path)[0]


def _parts(string: str) -> list[str]:
    """Return a path's last parts, back to one that is computed or that leads up a folder."""
    *above, last = _PLACEHOLDER.sub("*", string.partition("?")[0]).rstrip("/").split("/")
    while above and above[-1] == "*" and "*" in last:
        above.pop()
    parts = [last]
    for part in reversed(above):
        if part in ("", ".", "..", "@", "~") or "*" in part or "}" in part:
            break
        parts.insert(0, part)
    return parts if last else []


def _ends_with(parts: Collection[str], ending: Collection[str]) -> bool:
    return not ending or list(parts)[-len(ending) :] == list(ending)
