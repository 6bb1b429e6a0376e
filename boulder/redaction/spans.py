"""What the redactor finds, and the markers that take its place."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

# Rules see this in place of each character of a marker, and so never take one for a secret.
MASK = "\0"

MARKER = re.compile(r"\[REDACTED:[a-z]{1,16}(?:-[a-z]{1,16}){0,3}\]")


class Span(NamedTuple):
    """A part of a text, and the kind of secret that it holds."""

    start: int
    end: int
    kind: str


class Regex:
    """A pattern that is compiled on first use, and tried only on text that holds a hint.

    Most texts are short and plain, so most patterns are never compiled at all.
    """

    def __init__(self, pattern: str, hints: str = "", *, unicode: bool = False) -> None:
        self._pattern = pattern
        self._hints = hints.split()
        self._flags = re.UNICODE if unicode else re.ASCII

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self._pattern, self._flags)

    def matches(self, text: str) -> Iterable[re.Match[str]]:
        return self.compiled.finditer(text) if self._is_hinted(text) else ()

    def fits(self, text: str) -> bool:
        return self.compiled.fullmatch(text) is not None

    def occurs(self, text: str) -> bool:
        return self._is_hinted(text) and self.compiled.search(text) is not None

    def _is_hinted(self, text: str) -> bool:
        return not self._hints or any(map(text.lower().__contains__, self._hints))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def before(text: str, position: int, length: int) -> str:
    """Return up to this many characters before a position."""
    return text[max(0, position - length) : position]


def masked(text: str) -> str:
    """Return the text with its markers blanked out."""
    return MARKER.sub(lambda found: MASK * len(found[0]), text)


def replace(text: str, spans: list[Span]) -> tuple[str, list[str]]:
    """Put in a marker for each span. Overlapping ones share one, which the first names."""
    pieces: list[str] = []
    kinds: list[str] = []
    position = 0
    for start, end, kind in sorted(spans, key=lambda span: span.start):
        if start >= position:
            pieces += text[position:start], marker(kind)
            kinds.append(kind)
        position = max(position, end)
    return "".join(pieces) + text[position:], kinds


def marker(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def marker_in(command: str) -> str | None:
    """Return a command's first marker, also one that is escaped for a shell or for Markdown."""
    found = MARKER.search(command.replace("\\", ""))
    return found[0] if found else None
