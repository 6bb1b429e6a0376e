"""Reads unified diffs as tools write them and as models imitate them."""

import codecs
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from boulder.handoff.replies.blocks import NO_LAST_NEWLINE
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


_HASHES = ("sha1", "sha256")
_MODES = {"100644": False, "100664": False, "644": False, "100755": True, "755": True}


def apply_diff(draft: Draft, diff: FileDiff) -> None:
    if diff.binary and not diff.git_names:
        raise refusal("The reply", "binary patches are not applied. Copy the file yourself.")
    old, new = _paths(draft, diff)
    path = new or old
    if path is None:
        raise refusal("The reply", "a diff names no file. Start it with --- and +++ lines.")
    executable = _executable(path, diff)
    copied = "copy from" in diff.details
    before = None
    if old:
        before = (draft.file(old).before if copied else None) or draft.content(old)
        if before is None and (old != new or not diff.hunks or any(map(_old_lines, diff.hunks))):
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


def _is_move(diff: FileDiff, new: str) -> bool:
    """Two names alone are no rename: the second may be the first, cut short."""
    is_stated = "rename to" in diff.details or "copy to" in diff.details
    if diff.ending == "closed":
        return is_stated or diff.old.removeprefix("a/") != diff.new.removeprefix("b/")
    named = (diff.git_names or ("", ""))[1]
    return is_stated and (not named or named.endswith(new))


def _new_content(draft: Draft, path: str, before: bytes, diff: FileDiff) -> bytes:
    """A diff that git made from this very file means each of its bytes. A model's may not."""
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
    """Whether git's `index` line names this content."""
    blob = b"blob %d\0%b" % (len(content), content)
    ids = [hashlib.new(name, blob, usedforsecurity=False).hexdigest() for name in _HASHES]
    if not content:
        ids.append("0" * 64)
    return len(short_id) >= 7 and any(each.startswith(short_id) for each in ids)


def _stops_in_a_change(diff: FileDiff) -> bool:
    """A context line is seen to be whole by matching the file. So is a removal that is counted."""
    if not diff.unended_line or not diff.hunks:
        return False
    hunk = diff.hunks[-1]
    sign, line = hunk.lines[-1]
    if sign == " " or diff.unended_line != sign + line.removesuffix("\n"):
        return False
    counted = (len(_old_lines(hunk)), sum(sign != "-" for sign, _ in hunk.lines))
    return sign == "+" or counted != hunk.counts


def _is_cut_off(diff: FileDiff, lines: list[str], at: int) -> bool:
    """Whether the last hunk of a bare diff is short of counts that may well be true."""
    hunk = diff.hunks[-1]
    if diff.ending == "closed" or hunk.counts is None:
        return False
    old = hunk.counts[0] - len(_old_lines(hunk))
    new = hunk.counts[1] - sum(sign != "-" for sign, _ in hunk.lines)
    if min(old, new) < 0 or old == new == 0:
        return False
    if at + hunk.counts[0] > len(lines):  # a miscount
        return diff.ending == "mid-line" or hunk.lines[-1][0] == "-"
    missing = "".join(lines[at + hunk.counts[0] - old : at + hunk.counts[0]])
    if old == new and not missing.strip():  # editors trim blank lines
        return False
    is_tools = diff.git_names is not None or diff.ending == "mid-line"
    return is_tools or old != new or hunk.lines[-1][0] != " "


def _paths(draft: Draft, diff: FileDiff) -> tuple[str | None, str | None]:
    details = diff.details
    for verb in ("rename", "copy"):
        if f"{verb} from" in details and f"{verb} to" in details:
            return safe_path(details[f"{verb} from"]), safe_path(details[f"{verb} to"])
    git_old, git_new = diff.git_names or ("", "")
    old = NO_FILE if "new file mode" in details else diff.old or git_old
    new = NO_FILE if "deleted file mode" in details else diff.new or git_new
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
    source = None if old in ("", NO_FILE) else safe_path(old)
    target = None if new == NO_FILE or not (new or source) else safe_path(new)
    if not source or not target or source == target:
        return source, target
    return _of_two_names(draft, source, target)


def _of_two_names(draft: Draft, old: str, new: str) -> tuple[str, str]:
    """Plain `diff` names a backup or a second tree; a model means a rename."""
    if new == f"{old}.new":
        return old, old
    if draft.content(new) is not None:
        return new, new
    tail = old.partition("/")[2]
    if tail and tail == new.partition("/")[2] and draft.content(old) is None:
        return safe_path(tail), safe_path(tail)
    return old, new


def _executable(path: str, diff: FileDiff) -> bool | None:
    if diff.binary:
        raise refusal(path, "binary patches are not applied. Copy the file yourself.")
    modes = [value.strip() for name, value in diff.details.items() if name.endswith("mode")]
    modes += diff.details.get("index", "").split()[1:2]
    if any(mode not in _MODES for mode in modes):
        raise refusal(path, "the mode is not a regular file's. Links and submodules are refused.")
    return _MODES.get(diff.details.get("new mode") or diff.details.get("new file mode", ""))


def _old_lines(hunk: Hunk) -> list[str]:
    return [line for sign, line in hunk.lines if sign != "+"]


def _bare(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


class _Finder:
    """Finds runs of lines that are equal under `key`, starting from the run's rarest line."""

    def __init__(self, lines: list[str], key: Callable[[str], str]) -> None:
        self._key = key
        self._lines = [key(line) for line in lines]
        self._places: dict[str, list[int]] = defaultdict(list)
        for at, line in enumerate(self._lines):
            self._places[line].append(at)

    def find(self, run: list[str], hints: list[int], spend: Callable[[int], None]) -> list[int]:
        """The first hint that fits, or else up to two places."""
        run = [self._key(line) for line in run]

        def fits(at: int) -> bool:
            spend(100 + 4 * len(run))
            return at >= 0 and self._lines[at : at + len(run)] == run

        if hinted := [at for at in hints if fits(at)]:
            return hinted[:1]
        rarest = min(range(len(run)), key=lambda n: len(self._places[run[n]]))
        found: list[int] = []
        for at in self._places[run[rarest]]:
            if len(found) < 2 and fits(at - rarest):
                found.append(at - rarest)
            elif len(found) == 2:
                break
        return found


def _placed(draft: Draft, path: str, lines: list[str], diff: FileDiff) -> list[tuple[int, Hunk]]:
    draft.spend(path, 100 * len(lines))
    finders = [_Finder(lines, _bare), _Finder(lines, str.rstrip)]
    placed = []
    drift = 0
    for hunk in diff.hunks:
        subject = f"{path}, hunk {hunk.number}"
        old = _old_lines(hunk)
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
            places = f"it matches at lines {found[0] + 1} and {found[1] + 1}"
            raise refusal(subject, f"{places}, so it is ambiguous. Give it more context.")
        if hunk is diff.hunks[-1] and _is_cut_off(diff, lines, found[0]):
            problem = "it stops short of its counts, so the reply was cut off."
            raise refusal(subject, f"{problem} Ask again, or if it is whole, put it in a fence.")
        if hunk.start is not None:
            drift = found[0] - hunk.start
        placed.append((found[0], hunk))
    return sorted(placed, key=lambda pair: pair[0])


def _patched(draft: Draft, path: str, form: Form, diff: FileDiff) -> str:
    text = form.text
    quoted = [line for hunk in diff.hunks for _, line in hunk.lines]
    keeps_bom = text.startswith(BOM) and not any(line.startswith(BOM) for line in quoted)
    *whole, last = text[keeps_bom:].split("\n")
    lines = [line + "\n" for line in whole] + ([last] if last else [])
    placed = _placed(draft, path, lines, diff)
    # A diff that quotes carriage returns exactly comes from a tool, and means its line endings.
    exact = any(line.endswith("\r\n") for line in quoted) and all(
        lines[at : at + len(old)] == old for at, hunk in placed for old in [_old_lines(hunk)]
    )
    usual = form.ending if "\n" in text else "\n"
    ends_in_newline = not last
    result: list[str] = []
    done = 0  # the lines before this one are in the result, or removed
    for start, hunk in placed:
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
            kept = [line for sign, line in hunk.lines if sign != "-"]
            ends_in_newline = not kept or kept[-1].endswith("\n")
    result += lines[done:]
    ended = [line if line.endswith("\n") else line + usual for line in result]
    if result and not ends_in_newline:
        ended[-1] = result[-1].removesuffix(_ending(result[-1]))
    return BOM * keeps_bom + "".join(ended)


def _ending(line: str) -> str:
    return line[len(_bare(line)) :] if line.endswith("\n") else ""
