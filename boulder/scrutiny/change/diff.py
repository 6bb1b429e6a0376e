"""What git says about two trees: the paths that differ, their content, and the added lines."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boulder.errors import BoulderError
from boulder.repo.git import Git

_BATCH = 500
_SUBMODULE = "160000"
_HEADINGS = re.compile(rb"(?m)^(?:index (\w+)\.\.(\w+)|@@ -\S+ \+(\d+)(?:,(\d+))? @@)")


class Entry(NamedTuple):
    """`before` and `after` are blob ids: None where there is no file, or a submodule."""

    path: str
    before: str | None
    after: str | None


class Blobs:
    """Reads each blob once, and only when it is asked for."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._read: dict[str, bytes] = {}

    def load(self, ids: Iterable[str | None]) -> None:
        wanted = [blob for blob in dict.fromkeys(ids) if blob and blob not in self._read]
        if not wanted:
            return
        for blob, data in zip(wanted, self._git.objects(wanted), strict=True):
            if data is None:
                message = f"git does not have the object {blob}. Fetch it, and try again."
                raise BoulderError("git.failed", message)
            self._read[blob] = data

    def get(self, blob: str | None) -> bytes | None:
        if blob is None:
            return None
        self.load([blob])
        return self._read[blob]


def differences(git: Git, base: str, tree: str) -> list[Entry]:
    fields = git.paths("diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", base, tree)
    entries = []
    for heading, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = heading[1:].split()
        entries.append(Entry(path, _blob(old_mode, old), _blob(new_mode, new)))
    return entries


def added_lines(git: Git, base: str, tree: str, entries: Sequence[Entry]) -> dict[str, set[int]]:
    """By path. A renamed file adds only the lines that it did not have under its old name."""
    options = ("-r", "--patch", "--unified=0", "--full-index", "--find-renames", "--text")
    plain = ("--no-ext-diff", "--no-textconv", "--ignore-cr-at-eol", "--inter-hunk-context=0")
    added = {}
    for start in range(0, len(entries), _BATCH):
        batch = entries[start : start + _BATCH]
        paths = [f":(literal){entry.path}" for entry in batch]
        by_blobs = _hunks(git.run("diff-tree", *options, *plain, base, tree, "--", *paths))
        by_result = {after: lines for (_, after), lines in by_blobs.items()}
        for path, before, after in batch:
            if before is None:
                added[path] = by_result.get(after or "", set())
            else:
                added[path] = by_blobs.get((before, after or ""), set())
    return added


def files_at(git: Git, tree: str, paths: Sequence[str]) -> list[bytes | None]:
    """None for a path that is absent. Names go to git a line each, so none may hold a break."""
    found: dict[str, bytes | None] = {}
    plain = [path for path in paths if "\n" not in path]
    for start in range(0, len(plain), _BATCH):
        batch = plain[start : start + _BATCH]
        found.update(zip(batch, git.objects(f"{tree}:{path}" for path in batch), strict=True))
    return [found.get(path) for path in paths]


def grep(git: Git, tree: str, pattern: str, paths: Sequence[str]) -> list[str]:
    """Return the files among git's `paths` that match an extended regular expression."""
    options = ("--text", "--no-color", "--no-recurse-submodules", "-l", "-z", "-E")
    found = git.ask("grep", *options, "-e", pattern, tree, "--", *paths) or ""
    return [each.removeprefix(f"{tree}:") for each in found.split("\0")[:-1]]


def files_matching(git: Git, tree: str, paths: Sequence[str]) -> list[str]:
    """Return the files among git's `paths`, which may have wildcards, as ls-tree's may not."""
    empty = git.run("hash-object", "-t", "tree", "--stdin").decode().strip()
    return git.paths("diff-tree", "-r", "-z", "--name-only", empty, tree, "--", *paths)


def _hunks(patch: bytes) -> dict[tuple[str, str], set[int]]:
    """Keyed by blob ids, which unlike names need no unquoting."""
    found: dict[tuple[str, str], set[int]] = {}
    lines: set[int] = set()
    for before, after, start, count in _HEADINGS.findall(patch):
        if after:
            lines = found.setdefault((os.fsdecode(before), os.fsdecode(after)), set())
        else:
            lines.update(range(int(start), int(start) + int(count or 1)))
    return found


def _blob(mode: str, object_id: str) -> str | None:
    if mode == _SUBMODULE or not int(mode):
        return None
    return object_id
