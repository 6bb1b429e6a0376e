"""Reads and applies unified diffs, as tools write them and as models imitate them."""

import codecs
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from boulder.handoff.replies.blocks import NO_LAST_NEWLINE, Block
from boulder.handoff.replies.code import refuse_elisions
from boulder.handoff.replies.draft import (
    BOM,
    Draft,
    Form,
    as_bytes,
    as_text,
    has_raw_bytes,
    refusal,
    safe_path,
)

_NO_FILE = "/dev/null"
_NO_NAME = "a diff names no file. Start it with --- and +++ lines."
_RANGES = re.compile(r"@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))?")
_QUOTED = r'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*+"'
_TIMESTAMP = re.compile(r"\t| \d{4}-\d\d-\d\d[ T]\d\d:")
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00")
_DETAIL = re.compile(
    r"(new file mode|deleted file mode|new mode|old mode|index|(?:rename|copy) (?:from|to)) (.+)"
)
_BINARY = re.compile(r"GIT binary patch|Binary files .* differ")
_BULLET = re.compile(r"- \S|-{2,}\s*$")

_HASHES = ("sha1", "sha256")
_MODES = {"100644": False, "100664": False, "644": False, "100755": True, "755": True}


@dataclass
class _Hunk:
    number: int
    start: int | None = None  # the index of its first old line, as its header claims
    counts: tuple[int, int] | None = None  # of its old and new lines, as its header claims
    lines: list[tuple[str, str]] = field(default_factory=list)  # a sign, and a line with its ending
    marks_end: bool = False  # it says whether the file ends in a newline

    @property
    def old(self) -> list[str]:
        return [line for sign, line in self.lines if sign != "+"]

    @property
    def new(self) -> list[str]:
        return [line for sign, line in self.lines if sign != "-"]

    @property
    def inserts_only(self) -> bool:
        return self.counts is not None and self.counts[0] == 0


@dataclass
class _FileDiff:
    old: str = ""
    new: str = ""
    details: dict[str, str] = field(default_factory=dict)  # git's extended header lines
    hunks: list[_Hunk] = field(default_factory=list)
    git_names: tuple[str, str] | None = None
    binary: bool = False
    ending: Literal["closed", "line", "mid-line"] = "closed"  # the reply may stop inside it
    unended_line: str = ""  # the reply's last line, if it has no newline


def apply_diffs(draft: Draft, block: Block, path: str | None, body: str) -> None:
    """Apply each file's diff in a block. The path stands for a missing file header."""
    diffs = list(_diffs_in(body, fenced=block.fenced, path=path))
    if block.may_be_cut:
        diffs[-1].ending = "line" if body.endswith("\n") else "mid-line"
        diffs[-1].unended_line = body.rpartition("\n")[2]
    for diff in diffs:
        _apply_diff(draft, diff)


def _diffs_in(text: str, *, fenced: bool, path: str | None) -> Iterator[_FileDiff]:
    lines = text.removesuffix("\n").split("\n")
    if path and not re.search(r"(?m)^(?:@@|diff --git |\+\+\+ )", text):
        lines.insert(0, "@@")
    diff: _FileDiff | None = None
    at = 0
    while at < len(lines):
        line = lines[at].removesuffix("\r")
        at += 1
        if line.startswith("diff --git "):
            if diff:
                yield diff
            diff = _FileDiff(git_names=_git_names(line[11:]))
        elif _is_header(lines, at - 1):
            old, new = _name(line[4:]), _name(lines[at][4:])
            if diff is None or diff.old or diff.hunks or not _belongs(diff, old, new):
                if diff:
                    yield diff
                diff = _FileDiff()
            diff.old, diff.new = old, new
            at += 1
        elif line.startswith("@@"):
            if diff is None and path is None:
                break
            diff = diff or _FileDiff(path or "", path or "")
            hunk, at = _hunk(lines, at - 1, len(diff.hunks) + 1, fenced)
            diff.hunks.append(hunk)
        elif _BINARY.match(line):
            if diff and diff.hunks:
                yield diff
                diff = None
            diff = diff or _FileDiff()
            diff.binary = True
        elif diff and (detail := _DETAIL.match(line)):
            diff.details[detail[1]] = _name(detail[2])
        elif diff and not diff.hunks and line.startswith(("+", "--- ")):
            raise refusal("The reply", "a diff has a line outside every hunk. Was it cut off?")
    if diff is None:
        raise refusal("The reply", _NO_NAME)
    yield diff


def _belongs(diff: _FileDiff, old: str, new: str) -> bool:
    """Return whether a --- line is this diff's. A rename or a mode change has none of its own."""
    names = diff.git_names or ("", "")
    return not diff.details or old[2:] in names[0] or new[2:] in names[1] or not names[0]


def _is_header(lines: list[str], at: int) -> bool:
    return lines[at].startswith("--- ") and at + 1 < len(lines) and lines[at + 1][:4] == "+++ "


def _name(text: str) -> str:
    if _EPOCH.search(text):  # how `diff -N` writes an absent file
        return _NO_FILE
    if quoted := re.match(_QUOTED, text):
        escaped = codecs.decode(as_bytes(quoted[0][1:-1]), "unicode_escape")
        return as_text(escaped.encode("latin-1"))
    return _TIMESTAMP.split(text, maxsplit=1)[0].strip()


def _git_names(text: str) -> tuple[str, str]:
    """Split git's two names. Those with spaces are not quoted, but equal unless renamed."""
    middle = len(text) // 2
    if text.count(" ") == 1:
        middle = text.index(" ")
    elif text[middle : middle + 1] != " ":
        return "", ""
    return _name(text[:middle]), _name(text[middle + 1 :])


def _hunk(lines: list[str], at: int, number: int, fenced: bool) -> tuple[_Hunk, int]:
    """Return the hunk whose header is on this line, and the index of the line after it."""
    hunk = _Hunk(number)
    if ranges := _RANGES.match(lines[at]):
        hunk.counts = int(ranges[2] or 1), int(ranges[3] or 1)
        # With no old lines, the header names the line before the hunk.
        hunk.start = int(ranges[1]) if hunk.inserts_only else max(int(ranges[1]) - 1, 0)
    end, counted = _extent(lines, at + 1, hunk.counts)
    body = _without_prose(lines[at + 1 : end], counted, fenced)
    for line in body:
        if line.startswith("\\ ") and hunk.lines:
            sign, last = hunk.lines.pop()
            hunk.lines.append((sign, last.removesuffix("\n")))
            hunk.marks_end = True
        elif line.startswith((" ", "-", "+")):
            hunk.lines.append((line[0], line[1:] + "\n"))
        else:
            hunk.lines.append((" ", line + "\n"))
    return hunk, at + 1 + len(body)


def _extent(lines: list[str], start: int, counts: tuple[int, int] | None) -> tuple[int, int]:
    """Return where the next header is, and how many lines the counts cover, or 0 for none."""
    old = new = counted = 0
    for at in range(start, len(lines)):
        line = lines[at]
        if line.startswith(("@@", "diff --git ")):
            return at, counted
        if _is_header(lines, at) and _starts_file(lines, at, counts == (old + 1, new + 1)):
            return at, counted
        if not line.startswith(("+", "\\ ")):
            old += 1
        if not line.startswith(("-", "\\ ")):
            new += 1
        if (old, new) == counts:
            counted = at + 1 - start
    return len(lines), counted


def _starts_file(lines: list[str], at: int, fits_counts: bool) -> bool:
    """Return whether this is a file header, and not "-- a" removed and "++ b" added."""
    following = next((line for line in lines[at + 2 : at + 5] if line.strip()), "")
    old, new = _name(lines[at][4:]), _name(lines[at + 1][4:])
    if _NO_FILE in (old, new) or (old[:2], new[:2]) == ("a/", "b/"):
        return True
    return following.startswith("@@") and (not fits_counts or old == new)


def _without_prose(body: list[str], counted: int, fenced: bool) -> list[str]:
    """Return a hunk's own lines. Counts are often wrong, so they never cut off a change."""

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


def _apply_diff(draft: Draft, diff: _FileDiff) -> None:
    old, new = _paths(draft, diff)
    path = new or old
    if diff.binary:
        problem = "binary patches are not applied. Copy the file yourself."
        raise refusal(path or "The reply", problem)
    if path is None:
        raise refusal("The reply", _NO_NAME)
    executable = _executable(path, diff)
    copied = "copy from" in diff.details
    before = None
    if old:
        before = (draft.file(old).before if copied else None) or draft.content(old)
        if before is None and (old != new or not diff.hunks or any(h.old for h in diff.hunks)):
            raise refusal(old, "the diff changes a file that does not exist.")
    if not diff.hunks and old and new and executable is None and not _is_move(diff, new):
        raise refusal(path, "the diff has no hunk. Each one starts with an @@ line.")
    if not diff.hunks and old is None and diff.new and diff.ending != "closed":
        raise refusal(path, "the diff stops before its first hunk. Was the reply cut off?")
    after = _new_content(draft, path, before or b"", diff)
    if new is None:
        if diff.hunks and Form(path, after).text.removeprefix(BOM):
            raise refusal(path, "the diff deletes the file but quotes only part of it.")
        draft.write(path, None, unquoted=not diff.hunks)
    elif old in (None, new):
        draft.write(new, after, executable=executable, unquoted=old is None)
    elif old:
        draft.write(new, after, executable=executable, unquoted=True, renamed_from=old)
        if not copied:
            draft.write(old, None)


def _is_move(diff: _FileDiff, new: str) -> bool:
    """Return whether the file moves. Of two names alone, the second may be the first, cut off."""
    is_stated = "rename to" in diff.details or "copy to" in diff.details
    if diff.ending == "closed":
        return is_stated or diff.old.removeprefix("a/") != diff.new.removeprefix("b/")
    named = (diff.git_names or ("", ""))[1]
    return is_stated and (not named or named.endswith(new))


def _new_content(draft: Draft, path: str, before: bytes, diff: _FileDiff) -> bytes:
    """Return the patched file. A diff that git made from this very file means each byte."""
    old_id, _, new_id = diff.details.get("index", "").partition(" ")[0].partition("..")
    is_exact = _has_id(before, old_id)
    quoted = "".join(line for hunk in diff.hunks for _, line in hunk.lines)
    form = Form(path, before, bytewise=is_exact or has_raw_bytes(quoted))
    for hunk in diff.hunks:
        added = "".join(line for sign, line in hunk.lines if sign == "+")
        if not is_exact:
            form.admit(added)
        if not is_exact and any(sign == "-" for sign, _ in hunk.lines):
            refuse_elisions(draft, path, added, form.text)
    after = form.encoded(_patched(draft, path, form, diff))
    if _stops_in_a_change(diff) and not _has_id(after, new_id):
        raise refusal(f"{path}, last line", NO_LAST_NEWLINE)
    return after


def _has_id(content: bytes, short_id: str) -> bool:
    """Return whether git's `index` line names this content."""
    blob = b"blob %d\0%b" % (len(content), content)
    ids = [hashlib.new(name, blob, usedforsecurity=False).hexdigest() for name in _HASHES]
    if not content:
        ids.append("0" * 64)
    return len(short_id) >= 7 and any(each.startswith(short_id) for each in ids)


def _stops_in_a_change(diff: _FileDiff) -> bool:
    """Return whether the reply ends in an added line, or in an uncounted removal."""
    if not diff.unended_line or not diff.hunks:
        return False
    hunk = diff.hunks[-1]
    sign, line = hunk.lines[-1]
    if sign == " " or diff.unended_line != sign + line.removesuffix("\n"):
        return False
    return sign == "+" or (len(hunk.old), len(hunk.new)) != hunk.counts


def _is_cut_off(diff: _FileDiff, lines: list[str], at: int) -> bool:
    """Return whether a bare diff's last hunk is short of counts that may well be true."""
    hunk = diff.hunks[-1]
    if diff.ending == "closed" or hunk.counts is None:
        return False
    old = hunk.counts[0] - len(hunk.old)
    new = hunk.counts[1] - len(hunk.new)
    if min(old, new) < 0 or old == new == 0:
        return False
    if at + hunk.counts[0] > len(lines):  # a miscount
        return diff.ending == "mid-line" or hunk.lines[-1][0] == "-"
    missing = "".join(lines[at + hunk.counts[0] - old : at + hunk.counts[0]])
    if old == new and not missing.strip():  # editors trim blank lines
        return False
    is_tools = diff.git_names is not None or diff.ending == "mid-line"
    return is_tools or old != new or hunk.lines[-1][0] != " "


def _paths(draft: Draft, diff: _FileDiff) -> tuple[str | None, str | None]:
    """Return the file that a diff reads and the one that it writes, or None for no file."""
    details = diff.details
    for verb in ("rename", "copy"):
        if f"{verb} from" in details and f"{verb} to" in details:
            return safe_path(details[f"{verb} from"]), safe_path(details[f"{verb} to"])
    git_old, git_new = diff.git_names or ("", "")
    old = _NO_FILE if "new file mode" in details else diff.old or git_old
    new = _NO_FILE if "deleted file mode" in details else diff.new or git_new
    if git_old[1:2] == "/" and git_old[1:] == git_new[1:] and git_old != git_new:
        prefixes = git_old[:2], git_new[:2]
    elif git_old and git_old == git_new:
        prefixes = "", ""
    else:
        prefixes = "a/", "b/"
    if old == new and old[:2] in prefixes and draft.content(safe_path(old)) is None:
        old = new = old[2:]
    elif old != new:
        old, new = old.removeprefix(prefixes[0]), new.removeprefix(prefixes[1])
    source = None if old in ("", _NO_FILE) else safe_path(old)
    target = None if new == _NO_FILE or not (new or source) else safe_path(new)
    if not source or not target or source == target:
        return source, target
    return _of_two_names(draft, source, target)


def _of_two_names(draft: Draft, old: str, new: str) -> tuple[str, str]:
    """Tell a backup or a second tree, as plain `diff` names them, from a rename."""
    if new == f"{old}.new":
        return old, old
    if draft.content(new) is not None:
        return new, new
    tail = old.partition("/")[2]
    if tail and tail == new.partition("/")[2] and draft.content(old) is None:
        return safe_path(tail), safe_path(tail)
    return old, new


def _executable(path: str, diff: _FileDiff) -> bool | None:
    modes = [value.strip() for name, value in diff.details.items() if name.endswith("mode")]
    modes += diff.details.get("index", "").split()[1:2]
    if any(mode not in _MODES for mode in modes):
        raise refusal(path, "the mode is not a regular file's. Links and submodules are refused.")
    return _MODES.get(diff.details.get("new mode") or diff.details.get("new file mode", ""))


def _bare(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


class _Finder:
    """Finds runs of lines that are equal under a key, starting from the run's rarest line."""

    def __init__(self, lines: list[str], key: Callable[[str], str]) -> None:
        self._key = key
        self._lines = [key(line) for line in lines]
        self._rows: dict[str, list[int]] = defaultdict(list)
        for at, line in enumerate(self._lines):
            self._rows[line].append(at)

    def find(self, run: list[str], hints: list[int], spend: Callable[[int], None]) -> list[int]:
        """Return the first hint that fits, or else up to two matches."""
        run = [self._key(line) for line in run]

        def fits(at: int) -> bool:
            spend(100 + 4 * len(run))
            return at >= 0 and self._lines[at : at + len(run)] == run

        if hinted := [at for at in hints if fits(at)]:
            return hinted[:1]
        rarest = min(range(len(run)), key=lambda n: len(self._rows[run[n]]))
        return list(islice(filter(fits, (at - rarest for at in self._rows[run[rarest]])), 2))


def _located(draft: Draft, path: str, lines: list[str], diff: _FileDiff) -> list[tuple[int, _Hunk]]:
    """Return each hunk with the line where it goes, or refuse one with no certain line."""
    draft.spend(path, 100 * len(lines))
    finders = [_Finder(lines, _bare), _Finder(lines, str.rstrip)]
    located = []
    drift = 0
    for hunk in diff.hunks:
        subject = f"{path}, hunk {hunk.number}"
        old = hunk.old
        if not hunk.lines:
            raise refusal(subject, "it is empty. Was the reply cut off?")
        hints = [] if hunk.start is None else [hunk.start + drift, hunk.start]
        if old and not old[-1].endswith("\n"):
            hints.insert(0, len(lines) - len(old))
        found: list[int] = []
        if old:
            for finder in finders:
                found = found or finder.find(old, hints, lambda cost: draft.spend(path, cost))
        elif not lines:
            found = [0]
        # "-0,0" is also how a model writes a file that it takes to be new.
        elif hunk.inserts_only and (hunk.start or "index" in diff.details):
            found = [at for at in hints[:1] if 0 <= at <= len(lines)]
        else:
            raise refusal(subject, "it has no context lines, and the file is not empty.")
        if not found:
            raise refusal(subject, "its lines match nowhere. Ask for whole definitions instead.")
        if len(found) > 1:
            where = f"it matches at lines {found[0] + 1} and {found[1] + 1}"
            raise refusal(subject, f"{where}, so it is ambiguous. Give it more context.")
        if hunk is diff.hunks[-1] and _is_cut_off(diff, lines, found[0]):
            problem = "it stops short of its counts, so the reply was cut off."
            raise refusal(subject, f"{problem} Ask again, or if it is whole, put it in a fence.")
        if hunk.start is not None:
            drift = found[0] - hunk.start
        located.append((found[0], hunk))
    return sorted(located, key=lambda pair: pair[0])


def _patched(draft: Draft, path: str, form: Form, diff: _FileDiff) -> str:
    text = form.text
    quoted = [line for hunk in diff.hunks for _, line in hunk.lines]
    keeps_bom = text.startswith(BOM) and not any(line.startswith(BOM) for line in quoted)
    bom = BOM if keeps_bom else ""
    *whole, last = text.removeprefix(bom).split("\n")
    lines = [line + "\n" for line in whole] + ([last] if last else [])
    located = _located(draft, path, lines, diff)
    # A diff that quotes carriage returns exactly comes from a tool, and means its line endings.
    exact = any(line.endswith("\r\n") for line in quoted) and all(
        lines[at : at + len(hunk.old)] == hunk.old for at, hunk in located
    )
    usual = form.ending if "\n" in text else "\n"
    ends_in_newline = not last
    result: list[str] = []
    done = 0  # the lines before this one are in the result, or removed
    for start, hunk in located:
        at = start
        for sign, line in hunk.lines:
            if sign == " ":
                at += 1
                continue
            if at < done:
                raise refusal(f"{path}, hunk {hunk.number}", "it overlaps another hunk.")
            result += lines[done:at]
            if sign == "-":
                at += 1
            elif exact or not line.endswith("\n"):
                result.append(line)
            else:
                neighbour = lines[max(at - 1, 0)] if lines else ""
                result.append(_bare(line) + (_ending(neighbour) or usual))
            done = at
        if hunk.marks_end and at == len(lines):
            ends_in_newline = not hunk.new or hunk.new[-1].endswith("\n")
    result += lines[done:]
    ended = [line if line.endswith("\n") else line + usual for line in result]
    if result and not ends_in_newline:
        ended[-1] = result[-1].removesuffix(_ending(result[-1]))
    return bom + "".join(ended)


def _ending(line: str) -> str:
    return line[len(_bare(line)) :] if line.endswith("\n") else ""
