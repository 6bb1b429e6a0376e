"""Paths in text: those under the root become relative, and those under a home folder go."""

import re
from collections.abc import Iterator

from boulder.redaction.spans import Rule, Span, before
from boulder.repo.languages import is_code

# Not the middle of a relative path, a URL or a glob. A flag or a shell's `>` may touch it.
START = r"(?:(?<![\w./\\~*}\])>-])|(?<=file://)|(?<=\\n)|(?<= -[ILvC])|(?<=[ \d&>]>))"
NAME = r"""[^\s\0/\\"'`<>|:;,()\[\]{}$*?]"""
# A folder's name may have a second word: `Client Files`, `old\ notes`, or `my work\` on Windows.
_SECOND_WORD = rf"(?: [A-Z]{NAME}{{0,30}}+|\\ {NAME}{{1,30}}+| {NAME}{{1,30}}+(?=\\[^nrt\"]))"
REST = rf"(?:{_SECOND_WORD}?[/\\]{{1,2}}{NAME}*+)*+"
_HOMES = (
    rf"(?:/var|/usr|/export|/mnt/[a-z]|/[a-z]|/System/Volumes/Data)?/(?:home|Users)/{NAME}++"
    r"|/?[A-Za-z]:[/\\]{1,2}(?i:users|documents and settings)[/\\]{1,2}"
    rf"{NAME}++(?: {NAME}{{1,30}}+(?=[/\\]))?"
    r"|(?:/root|~[a-z][\w.-]{0,31}+)(?=/[\w.])"
)
# In small letters, "delete" and "put" are what people do to files.
_ROUTE = Rule(
    r"(?:\b(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)|\b(?:get|post|put|patch|delete|fetch)\("
    r"|\b(?i:routes?|endpoints?|href|url)|라우트|엔드포인트)[ =:(\"'`]*$"
)
_IMPORT = Rule(
    r"(?i)(?:(?:\bimport\b|\bexport\b|\})[^\n]*\bfrom|\b(?:import|require|module|package|resolve"
    r"|mock|include|use))[ (:]{1,3}[\"'`]$"
)
# A particle attached to a path that ends in ASCII belongs to the sentence.
_TRAILING = Rule(r"(?<=[!-.0-~])[가-힣]{1,6}[.!]*$|[.!]{1,9}$")
_INSTALLED = Rule(r"[/\\]{1,2}(?:site-packages|dist-packages|node_modules)[/\\]")
_FILE_NAME = Rule(r"[/\\]{1,2}[^/\\]++$")


class Paths:
    def __init__(self, root: str, home: str) -> None:
        self._root = root.rstrip("/")
        self._under_root = Rule(
            rf"(?:file://)?{START}{re.escape(self._root)}(?:/++|(?!\.?[\w@+-]))"
        )
        home = home.rstrip("/")
        homes = _HOMES
        if home.count("/") > 1:
            homes += rf"|{re.escape(home)}(?![\w-])"
        self._hints = ("home/", "users", "Users", "USERS", "/root/", "~", "Settings", home or "~")
        self._under_home = Rule(f"{START}(?:{homes})({REST})")

    def made_relative(self, text: str) -> str:
        def relative(found: re.Match[str]) -> str:
            if is_route(text, found.start()):
                return found[0]
            following = text[found.end() : found.end() + 1]
            if found[0].endswith("/") and following.strip("\"'`) \t\r\n"):
                return ""
            return "."

        if not self._root or self._root not in text:
            return text
        return self._under_root.regex.sub(relative, text)

    def homes(self, text: str) -> Iterator[Span]:
        if not any(map(text.__contains__, self._hints)):
            return
        for found in self._under_home.matches(text):
            if not is_route(text, found.start()):
                end = end_of(found)
                end -= len(public_tail(text[found.start(1) : end]))
                yield Span(found.start(), end, "home-path")


def end_of(path: re.Match[str]) -> int:
    """Without what belongs to the sentence around the path."""
    trailing = _TRAILING.regex.search(path[0][-16:])
    if trailing is None:
        return path.end()
    return path.end() - len(trailing[0])


def public_tail(path: str) -> str:
    """What a traceback needs of a path: the part inside a package, or a source file's name."""
    if installed := _INSTALLED.regex.search(path):
        return path[installed.start() :]
    name = _FILE_NAME.regex.search(path)
    if name and is_code(name[0]):
        return name[0]
    return ""


def is_route(text: str, start: int) -> bool:
    return _ROUTE.occurs(before(text, start, 16))


def is_imported(text: str, start: int) -> bool:
    """Whether a module's name starts here, as in `import x from '...'` or an error about one."""
    return text[start - 1 : start] in "\"'`" and _IMPORT.occurs(before(text, start, 120))
