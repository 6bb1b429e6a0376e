"""The files that one file's text names: by its imports, and by the paths in its strings."""

import posixpath
import re
from collections.abc import Collection, Iterator
from enum import Flag, auto
from fnmatch import fnmatchcase
from functools import cached_property

from boulder.languages import is_code, language_of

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

_PYTHON_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:.*\\\n)*.*)")
_JAVASCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")
_GO_IMPORT = re.compile(r'(?m)^\s*(?:import +)?(?:[\w.]+ +)?"([^"\n]+)"\s*(?://.*)?$')
_RUST_MODULE = re.compile(r"\bmod +(\w+) *;")
_JAVASCRIPT = ("JavaScript", "TypeScript", "Vue", "Svelte")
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


class Mentions:
    """The imports and strings of one text, outside its comments."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self._folder = posixpath.dirname(path)
        self._language = language_of(path)
        code = _COMMENT_LINE.sub("", data.decode("utf-8-sig", errors="replace"))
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
        return [tuple(module.split("/")) for module in self._modules()]

    def _names_folder(self, folder: str) -> bool:
        parts = folder.split("/")
        return any(_ends_with(parts, given) for given in self._paths.get(parts[-1], ()))

    def _imports(self, path: str) -> bool:
        if _family(language_of(path)) != _family(self._language):
            return False
        own = ["", *module_of(path).split("/")]
        if self._language == "Go":
            if self.path.endswith("_test.go") and posixpath.dirname(path) == self._folder:
                return True
            # The first part of an import is the module's name, not a folder's.
            return any(len(module) > 1 and module[-1] == own[-1] for module in self.modules)
        return any(_ends_with(own, module) for module in self.modules)

    def _modules(self) -> Iterator[str]:
        if self._language == "Python":
            for package, names in _PYTHON_IMPORT.findall(self._text):
                for name in re.findall(r"(?:^|[(,])[\s\\]*([\w.*]+)", re.sub("#.*", "", names)):
                    yield from self._python_modules(package, name)
        elif self._language in _JAVASCRIPT:
            for name in _JAVASCRIPT_IMPORT.findall(self._text):
                if name.startswith("."):
                    yield self._rooted(re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", name, count=1))
                else:
                    yield re.sub(r"^[@~#]/?|(/index)?\.[cm]?[jt]sx?$", "", name)
        elif self._language == "Go":
            yield from _GO_IMPORT.findall(self._text)
        elif self._language == "Rust":
            for name in _RUST_MODULE.findall(self._text):
                yield from (self._rooted(name), self._rooted(f"{stem_of(self.path)}/{name}"))

    def _python_modules(self, package: str, name: str) -> Iterator[str]:
        """Yield the module and each package above it, since Python runs those too."""
        dots = len(package) - len(package.lstrip("."))
        names = [each for each in f"{package}.{name}".split(".") if each]
        for end in range(1, len(names) + 1):
            module = "/".join(names[:end])
            yield self._rooted("../" * (dots - 1) + module) if dots else module

    def _rooted(self, relative: str) -> str:
        return "/" + posixpath.normpath(posixpath.join(self._folder, relative))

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
        if self._language == "Go" or self._language in _JAVASCRIPT:
            strings.update(_BACKTICKED.findall(self._text))
        if self._language in _UNQUOTED_LANGUAGES:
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


def _family(language: str | None) -> str | None:
    return "JavaScript" if language in _JAVASCRIPT else language
