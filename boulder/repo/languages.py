"""What a file is, going by its name."""

import re
from pathlib import PurePosixPath

_CODE = {
    "Python": "py pyi",
    "JavaScript": "js jsx mjs cjs",
    "TypeScript": "ts tsx mts cts",
    "Go": "go",
    "Rust": "rs",
    "Java": "java",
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
    "Vue": "vue",
    "Svelte": "svelte",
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
_TEST = re.compile(
    r"(?:^|/)(?:tests?|spec|__tests__)(?:/|$)|(?:^|/)test[_.-]|[_.-](?:test|spec)\.\w+$|Tests?\.\w+$"
)


def language_of(path: str) -> str | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())


def is_code(path: str) -> bool:
    return language_of(path) in _CODE


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None
