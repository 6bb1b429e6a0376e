"""The few lines of a failure that tell a person what a test expected, and what it got."""

import re
from difflib import unified_diff

_MOST_LINES = 8
_MOST_OF_A_DIFFERENCE = 12
_WIDTH = 200
_MARKED = re.compile(r"[>E] {2,}")
_FRAME = re.compile(
    r"\s+at \S|stack backtrace:|\s+\d+: \S*::|\w*Error( \[\w+])?:$|note: run with `RUST_BACKTRACE"
)
# How JavaScript's runners, doctest, Go's examples and Rust's `assert_eq!` introduce each value.
_LABEL = re.compile(r"(?i)(?:E {2,}|\s*)(expected|want|right|got|received|left):(?: |$)")
_EXPECTED = ("expected", "want", "right")
_DIFFERS = re.compile(r"(?:E {2,})?[-+](?: |$)")


def expected_and_got(failure: str) -> list[str]:
    """Return the start of a failure. If the values are too long for that, how they differ."""
    lines = [line.rstrip() for line in failure.splitlines() if line.strip()]
    # pytest marks the lines that matter. Other runners start with them.
    telling = [line for line in lines if _MARKED.match(line)]
    telling = telling or [line for line in lines if not _FRAME.match(line)]
    is_long = len(telling) > _MOST_LINES or any(len(line) > _WIDTH for line in telling)
    difference = _of_two_values(telling) or (_of_a_diff(telling) if is_long else [])
    return [line[:_WIDTH] for line in difference or telling[:_MOST_LINES]]


def _of_two_values(lines: list[str]) -> list[str]:
    labels = [(at, found) for at, line in enumerate(lines) if (found := _LABEL.match(line))]
    starts = {(found[1].lower() in _EXPECTED): (at, found) for at, found in reversed(labels)}
    if len(starts) < 2:
        return []
    first, second = sorted(at for at, _ in starts.values())
    is_one_line = second == first + 1
    if is_one_line and max(len(lines[first]), len(lines[second])) <= _WIDTH:
        return []
    ends = {first: second, second: second + 1 if is_one_line else len(lines)}
    expected, got = (
        [lines[at][label.end() :], *lines[at + 1 : ends[at]]]
        for at, label in (starts[True], starts[False])
    )
    changed = [line for line in unified_diff(expected, got, n=1) if not line.startswith("@@")][2:]
    shown = _from_where_they_differ([f"{line[0]} {line[1:]}" for line in changed])
    return [*lines[: min(first, 3)], "- expected, + got:", *_cut(shown)] if shown else []


def _of_a_diff(lines: list[str]) -> list[str]:
    """Leave out the lines of a runner's own diff that are not next to a difference."""
    changed = {at for at, line in enumerate(lines) if _DIFFERS.match(line)}
    near = {at + step for at in changed for step in (-1, 0, 1)}
    opening = next((at for at, line in enumerate(lines) if "Error" in line), 0)
    kept = [line for at, line in enumerate(lines) if at in near or at <= min(opening, 3)]
    return _cut(_from_where_they_differ(kept), 3) if changed else []


def _from_where_they_differ(lines: list[str]) -> list[str]:
    """Drop what long lines of a diff have in common at their start."""
    long = [line for line in lines if len(line) > _WIDTH and line[0] in "-+"]
    columns = zip(*(line[1:] for line in long), strict=False)
    common = next((at for at, column in enumerate(columns) if len(set(column)) > 1), 0)
    start = common - _WIDTH // 5
    return [
        f"{line[0]} ...{line[start:]}" if line in long and start > 0 else line for line in lines
    ]


def _cut(lines: list[str], more: int = 0) -> list[str]:
    most = _MOST_OF_A_DIFFERENCE + more
    return (
        lines if len(lines) <= most + 1 else [*lines[:most], f"and {len(lines) - most} more lines"]
    )
