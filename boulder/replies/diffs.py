"""Reads unified diffs as tools write them and as models imitate them."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from boulder.replies.draft import as_bytes, as_text, refusal

NO_FILE = "/dev/null"
_RANGES = re.compile(r"@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))?")
_QUOTED = r'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*+"'
_TIMESTAMP = re.compile(r"\t| \d{4}-\d\d-\d\d[ T]\d\d:")
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00")
_DETAIL = re.compile(
    r"(new file mode|deleted file mode|new mode|old mode|index|(?:rename|copy) (?:from|to)) (.+)"
)
_BINARY = re.compile(r"GIT binary patch|Binary files .* differ")
_BULLET = re.compile(r"- \S|-{2,}\s*$")


@dataclass
class Hunk:
    number: int
    start: int | None  # the index of its first old line, as its header claims
    inserts_only: bool  # its header says that it has no old lines
    lines: list[tuple[str, str]]  # " ", "-" or "+", and the line with its ending
    marks_end: bool  # it says whether the file ends in a newline
    counts: tuple[int, int] | None  # of its old and new lines, as its header claims


@dataclass
class FileDiff:
    old: str = ""
    new: str = ""
    details: dict[str, str] = field(default_factory=dict)  # git's extended header lines
    hunks: list[Hunk] = field(default_factory=list)
    git_names: tuple[str, str] | None = None
    binary: bool = False
    ending: Literal["closed", "line", "mid-line"] = "closed"  # the reply may stop inside it
    unended_line: str = ""  # the reply's last line, if it has no newline


def diffs_in(text: str, *, fenced: bool, path: str | None) -> Iterator[FileDiff]:
    """`path` stands in for a missing file header."""
    lines = text.removesuffix("\n").split("\n")
    if path and not re.search(r"(?m)^(?:@@|diff --git |\+\+\+ )", text):
        lines.insert(0, "@@")
    diff: FileDiff | None = None
    at = 0
    while at < len(lines):
        line = lines[at].removesuffix("\r")
        at += 1
        if line.startswith("diff --git "):
            if diff:
                yield diff
            diff = FileDiff(git_names=_git_names(line[11:]))
        elif _is_header(lines, at - 1):
            old, new = _name(line[4:]), _name(lines[at][4:])
            if diff is None or diff.old or diff.hunks or not _belongs(diff, old, new):
                if diff:
                    yield diff
                diff = FileDiff()
            diff.old, diff.new = old, new
            at += 1
        elif line.startswith("@@"):
            if diff is None and path is None:
                break
            diff = diff or FileDiff(path or "", path or "")
            hunk, at = _hunk(lines, at - 1, len(diff.hunks) + 1, fenced)
            diff.hunks.append(hunk)
        elif _BINARY.match(line):
            if diff and diff.hunks:
                yield diff
                diff = None
            diff = diff or FileDiff()
            diff.binary = True
        elif diff and (detail := _DETAIL.match(line)):
            diff.details[detail[1]] = _name(detail[2])
        elif diff and not diff.hunks and line.startswith(("+", "--- ")):
            raise refusal("The reply", "a diff has a line outside every hunk. Was it cut off?")
    if diff is None:
        raise refusal("The reply", "a diff names no file. Start it with --- and +++ lines.")
    yield diff


def _belongs(diff: FileDiff, old: str, new: str) -> bool:
    """A rename or a mode change has no --- line, so the next one may be another file's."""
    names = diff.git_names or ("", "")
    return not diff.details or old[2:] in names[0] or new[2:] in names[1] or not names[0]


def _is_header(lines: list[str], at: int) -> bool:
    return lines[at].startswith("--- ") and at + 1 < len(lines) and lines[at + 1][:4] == "+++ "


def _name(text: str) -> str:
    if _EPOCH.search(text):  # how `diff -N` writes an absent file
        return NO_FILE
    if quoted := re.match(_QUOTED, text):
        escaped = codecs.decode(as_bytes(quoted[0][1:-1]), "unicode_escape")
        return as_text(escaped.encode("latin-1"))
    return _TIMESTAMP.split(text, maxsplit=1)[0].strip()


def _git_names(text: str) -> tuple[str, str]:
    """Names with spaces are not quoted, but they are equal unless the file is renamed."""
    middle = len(text) // 2
    if text.count(" ") == 1:
        middle = text.index(" ")
    elif text[middle : middle + 1] != " ":
        return "", ""
    return _name(text[:middle]), _name(text[middle + 1 :])


def _hunk(lines: list[str], at: int, number: int, fenced: bool) -> tuple[Hunk, int]:
    ranges = _RANGES.match(lines[at])
    counts = (int(ranges[2] or 1), int(ranges[3] or 1)) if ranges else None
    end, counted = _extent(lines, at + 1, counts)
    body = _without_prose(lines[at + 1 : end], counted, fenced)
    parsed: list[tuple[str, str]] = []
    marks_end = False
    for line in body:
        if line.startswith("\\ ") and parsed:
            parsed[-1] = (parsed[-1][0], parsed[-1][1].removesuffix("\n"))
            marks_end = True
        elif line.startswith((" ", "-", "+")):
            parsed.append((line[0], line[1:] + "\n"))
        else:
            parsed.append((" ", line + "\n"))
    inserts_only = counts is not None and counts[0] == 0
    start = max(int(ranges[1]) - (not inserts_only), 0) if ranges else None
    # Leave what follows the body to the caller, which may find a header there.
    return Hunk(number, start, inserts_only, parsed, marks_end, counts), at + 1 + len(body)


def _extent(lines: list[str], start: int, counts: tuple[int, int] | None) -> tuple[int, int]:
    """Where the next header is, and how many lines the counts cover (0 if they never add up)."""
    old = new = counted = 0
    for at in range(start, len(lines)):
        line = lines[at]
        if line.startswith(("@@", "diff --git ")):
            return at, counted
        if _is_header(lines, at) and _starts_file(lines, at, counts == (old + 1, new + 1)):
            return at, counted
        if not line.startswith("\\ "):
            old += not line.startswith("+")
            new += not line.startswith("-")
        if (old, new) == counts:
            counted = at + 1 - start
    return len(lines), counted


def _starts_file(lines: list[str], at: int, fits_counts: bool) -> bool:
    """Removing "-- a" and adding "++ b" looks just like a file header."""
    following = next((line for line in lines[at + 2 : at + 5] if line.strip()), "")
    old, new = _name(lines[at][4:]), _name(lines[at + 1][4:])
    if NO_FILE in (old, new) or (old[:2], new[:2]) == ("a/", "b/"):
        return True
    return following.startswith("@@") and (not fits_counts or old == new)


def _without_prose(body: list[str], counted: int, fenced: bool) -> list[str]:
    """The hunk's own lines. Counts are often wrong, so they never cut off a changed line."""

    def is_change(line: str) -> bool:
        return line.startswith(("+", "-")) and (fenced or not _BULLET.match(line))

    end = next((n for n, line in enumerate(body) if line[:1] not in " +-\\\r"), len(body))
    if 0 < counted < len(body) and body[counted].rstrip("\r") in ("", "-- "):
        rest = body[counted + 1 : end]
        if all(not line.strip() or (line[0] == "-" and not is_change(line)) for line in rest):
            end = min(end, counted)
    # A later change means that the odd line was context that lost its space.
    changes = [n for n in range(end, len(body)) if is_change(body[n]) and body[n] != "-- "]
    if changes:
        end = changes[-1] + 1
        while end < len(body) and body[end].startswith((" ", "\\", "-")):
            end += 1
    while end and end != counted and body[end - 1] in ("", "\r"):
        end -= 1
    return body[:end]
