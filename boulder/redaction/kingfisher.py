"""Kingfisher's vendor rules, from the `scan` extra. Only its offline scanner is ever used."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from boulder.redaction import values
from boulder.redaction.spans import MASK, Regex, Span

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Its rules want a space after a token, not a Korean particle or a full stop.
_IN_THE_WAY = Regex(r"[^\t\n\r -~]|[.,!?)](?![!-~])")
_RUN = Regex(r"[A-Za-z\d]{8,}+|(?:[A-Za-z\d]{4,7}+-){3,}+|://[^\s/@]{1,200}+@")


def may_find_something(texts: Sequence[str]) -> bool:
    """Return whether the rules are worth loading: words and short numbers hold no token."""
    runs = {run for text in texts for run in _RUN.compiled.findall(text)}
    return any(not run.isalpha() or not values.is_wordy(run[:200]) for run in runs)


@cache
def load() -> "Scanner | None":
    try:
        from kingfisher_sdk import Scanner

        return Scanner()
    except (ImportError, OSError, RuntimeError, ValueError):
        return None


def scan(texts: Sequence[str]) -> list[list[Span]] | None:
    """Return the findings in each text, or None if the scanner cannot run."""
    try:
        scanner = load()
        return _scan(scanner, texts) if scanner else None
    except (OSError, RuntimeError, ValueError):
        return None


def _scan(scanner: "Scanner", texts: Sequence[str]) -> list[list[Span]]:
    """Find suspect texts in one pass, then scan each alone, so no neighbour sways its result."""
    # All ASCII, so the scanner's byte offsets are also string offsets.
    plain = [_IN_THE_WAY.compiled.sub(_blank, text) + "\n" for text in texts]
    ends = list(accumulate(map(len, plain)))
    suspects = {bisect_right(ends, span.start) for span in _findings(scanner, "".join(plain))}
    return [_findings(scanner, text) if at in suspects else [] for at, text in enumerate(plain)]


def _blank(found: re.Match[str]) -> str:
    return "*" if found[0] == MASK else " "


def _findings(scanner: "Scanner", text: str) -> list[Span]:
    spans = []
    for finding in scanner.scan(text):
        start, end = finding.location["start_offset"], finding.location["end_offset"]
        word = text[start : min(end, len(text) - 1)]
        is_harmless = (
            values.is_placeholder(word)
            or values.is_code(word[:200])
            or word.lower() in values.ORDINARY
        )
        if finding.visible and not is_harmless:
            spans.append(Span(start, start + len(word), _kind(finding.rule_id)))
    return spans


def _kind(rule_id: str) -> str:
    words = re.findall("[a-z]{1,16}", re.split("[./]", rule_id.lower())[-1])
    return "-".join(words[:4]) or "secret"
