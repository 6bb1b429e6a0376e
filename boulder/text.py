"""Small phrases, and the escaping, that the terminal and the pages share."""

import re
from collections.abc import Iterable

# C0 and C1 controls but for the tab, line and paragraph separators, bidi overrides, surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub's runner obeys a line of a job's log that starts with `::` or holds `##[`.
_CI_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\[)")


def escaped(text: str) -> str:
    """Return the text as one line that neither a terminal nor a CI runner acts on."""
    text = _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return _CI_COMMAND.sub(r"\g<0>\\", text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.1f} s" if milliseconds else ""


def tally(counts: Iterable[tuple[str, int]] | None) -> str:
    """Return counts of tests as words, such as "3 passed, 1 skipped"."""
    return ", ".join(f"{number} {status}" for status, number in counts or () if number)


def moment(timestamp: str) -> str:
    """Return a stored timestamp to the minute."""
    return timestamp and f"{timestamp[:10]} {timestamp[11:16]} UTC"
