"""The languages that Boulder reads, and what a file is, going by its path alone.

To add a language, write a file with a subclass of `Language`, and list it in `LANGUAGES`. Hooks
import this package, so tree-sitter is loaded only when a file is parsed.
"""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from posixpath import basename

from boulder.languages.go import Go
from boulder.languages.java import Java
from boulder.languages.javascript import JavaScript
from boulder.languages.language import Language
from boulder.languages.python import Python
from boulder.languages.rust import Rust

LANGUAGES: tuple[Language, ...] = (Python(), JavaScript(), Go(), Rust(), Java())


def in_any_language(pattern_of: Callable[[Language], str], *others: str) -> str:
    """Return a regular expression that matches what any language's pattern matches."""
    patterns = filter(None, [*map(pattern_of, LANGUAGES), *others])
    return "|".join(f"(?:{pattern})" for pattern in patterns)


_CODE = {
    **{name: suffixes for each in LANGUAGES for name, suffixes in each.suffixes.items()},
    "Kotlin": "kt kts",
    "Scala": "scala",
    "Swift": "swift",
    "C": "c h",
    "C++": "cc cpp cxx hpp",
    "C#": "cs",
    "Ruby": "rb",
    "PHP": "php",
    "Elixir": "ex exs",
    "Dart": "dart",
    "Lua": "lua",
    "Shell": "sh bash zsh",
    "SQL": "sql",
    "Terraform": "tf",
}
_OTHER = {
    "Markdown": "md mdx markdown",
    "reStructuredText": "rst",
    "Text": "txt",
    "JSON": "json",
    "TOML": "toml",
    "YAML": "yaml yml",
    "INI": "ini cfg",
    "XML": "xml",
    "HTML": "html",
    "CSS": "css scss",
}
_BY_SUFFIX = {
    f".{suffix}": language
    for language, suffixes in (_CODE | _OTHER).items()
    for suffix in suffixes.split()
}
CODE_SUFFIXES = tuple(suffix for suffix, language in _BY_SUFFIX.items() if language in _CODE)

_TEST_NAME = in_any_language(
    lambda language: language.test_files,
    r".*_(test|spec)\.(rb|exs|dart)|(.*_test|test_.*)\.(c|cc|cpp|sh)|.*\.bats",
)
_TEST_NAME_IN_FOLDER = r"test.*\.py|(Test.*|.*(Tests?|IT|Spec))\.(java|kt|scala|cs|php)"
_HELPER_NAME = r"test[-_]?(utils?|helpers?)\.([cm]?[jt]sx?|py|rs)"
_TEST_FOLDER = (
    r"(^|/)(tests?|__tests__|__mocks__|test[-_]?(utils?|helpers?|support)"
    r"|(unit|integration|e2e|functional)[-_]?tests?)/"
)
_DATA_FOLDER = (
    r"(^|/)(test[-_]?(data|fixtures)|__(\w*snapshots|fixtures)__|tap-snapshots)/"
    r"|(^|/)(tests?|__tests__)/(.*/)?(fixtures?|data)/|(^|/)src/snapshots/.*\.snap$"
)
_SNAPSHOT = r"\.(snap|snap\.new|snapshot|golden|ambr|(golden|approved)\.\w+)$"
# Products have such names too: `werkzeug/test.py`, `LoadTest.java`, `api/spec/`.
_PERHAPS_A_TEST = r"(^|/)((tests?|spec|__tests__)(/|$)|test[_.-])|([_.-](test|spec)|Tests?)\.\w+$"
_PROSE = (
    r"(?i).*\.(md|mdx|markdown|rst|adoc|asciidoc|pdf|png|jpe?g|gif|svg|webp|avif|ico|bmp|tiff?)"
    r"|(.*/)?(readme|licen[cs]e|copying|notice|authors|changes|changelog|history|news"
    r"|contributors|contributing|maintainers|codeowners|conduct)(-\w+)?(\.txt)?"
    r"|(.*/)?docs?/(.*/)?(?!requirements|constraints|cmakelists)[^/]*\.txt"
)


def language_of(path: str) -> str | None:
    """Return the name of a file's language or format, such as "TypeScript" or "YAML"."""
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())


def syntax_of(path: str) -> Language | None:
    """Return the file's language, if it is one that Boulder reads."""
    name = language_of(path)
    return next((language for language in LANGUAGES if name in language.suffixes), None)


def is_code(path: str) -> bool:
    return language_of(path) in _CODE


def is_prose(path: str) -> bool:
    """Return whether a file is documentation or an image."""
    return re.fullmatch(_PROSE, path) is not None


def is_test(path: str) -> bool:
    """Return whether a file or folder looks like one of the tests'. In doubt, it does."""
    return is_surely_test(path) or re.search(_PERHAPS_A_TEST, path) is not None


def is_surely_test(path: str) -> bool:
    """Return whether a path is named as only tests, their helpers and their data are."""
    is_named_so = re.fullmatch(f"{_TEST_NAME}|{_HELPER_NAME}", basename(path))
    return bool(is_named_so) or is_in_test_folder(path) or is_test_data(path)


def is_named_as_tests(path: str, *, is_among_tests: bool = False) -> bool:
    """Return whether a runner would look for tests in a file. Among tests, more names will do."""
    names = f"{_TEST_NAME}|{_TEST_NAME_IN_FOLDER}" if is_among_tests else _TEST_NAME
    return re.fullmatch(names, basename(path)) is not None and not is_test_data(path)


def is_in_test_folder(path: str) -> bool:
    if re.search(_DATA_FOLDER, path):
        return True
    return re.search(_TEST_FOLDER, path) is not None and "/src/main/" not in f"/{path}"


def is_test_data(path: str) -> bool:
    return re.search(_DATA_FOLDER, path) is not None or is_snapshot(path)


def is_snapshot(path: str) -> bool:
    """Return whether a file holds the output that a test expects."""
    return re.search(_SNAPSHOT, path) is not None
