"""Applies one file's diff: which file it means, and where each hunk goes."""

import hashlib
from collections import defaultdict
from collections.abc import Callable

from boulder.replies.answer import NO_LAST_NEWLINE
from boulder.replies.diffs import NO_FILE, FileDiff, Hunk
from boulder.replies.draft import Draft, refusal, safe_path
from boulder.replies.elisions import refuse_elisions
from boulder.replies.form import BOM, Form, has_raw_bytes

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
