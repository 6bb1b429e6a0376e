"""What git says about a base and a tree: the paths that differ, their content, the added lines."""

import hashlib
import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from boulder.errors import BoulderError
from boulder.repo.git import Git

Version = Literal["base", "new"]

_BATCH = 500
_SUBMODULE = "160000"
_HEADINGS = re.compile(rb"(?m)^(?:index (\w+)\.\.(\w+)|@@ -\S+ \+(\d+)(?:,(\d+))? @@)")


class Entry(NamedTuple):
    """A changed path with its blob ids, which are None where there is no file, or a submodule."""

    path: str
    before: str | None
    after: str | None


class Diff:
    """The difference from a base to a tree. It reads each file once, when it is first asked for."""

    def __init__(self, git: Git, base: str, tree: str) -> None:
        self.git, self.base, self.tree = git, base, tree
        self.entries: dict[str, Entry] = {}
        self._objects: dict[str, bytes | None] = {}
        options = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev")
        fields = git.paths("diff-tree", *options, base, tree) if base != tree else []
        for heading, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, _ = heading[1:].split()
            self.entries[path] = Entry(path, _blob(old_mode, old), _blob(new_mode, new))

    def read(self, version: Version, path: str) -> bytes | None:
        """Return a file's content, changed or not, or None if that version has no such file."""
        entry, name = self.entries.get(path), f"{self.base}:{path}"
        if entry:
            blob = entry.before if version == "base" else entry.after
            if blob is None:
                return None
            name = blob
        if name not in self._objects:
            (self._objects[name],) = self.git.objects([name])
        if entry and self._objects[name] is None:
            message = f"git does not have the object {name}. Fetch it, and try again."
            raise BoulderError("git.failed", message)
        return self._objects[name]

    def added_lines(self, paths: Sequence[str]) -> dict[str, set[int]]:
        """Return the lines that each changed file gains. A renamed one is held to its old text."""
        options = ("-r", "--patch", "--unified=0", "--full-index", "--find-renames", "--text")
        plain = ("--no-ext-diff", "--no-textconv", "--ignore-cr-at-eol", "--inter-hunk-context=0")
        command = ("diff-tree", *options, *plain, self.base, self.tree, "--")
        added = {}
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            by_blobs = _hunks(self.git.run(*command, *(f":(literal){path}" for path in batch)))
            by_result = {after: lines for (_, after), lines in by_blobs.items()}
            for path, before, after in (self.entries[path] for path in batch):
                if before is None:
                    added[path] = by_result.get(after or "", set())
                else:
                    added[path] = by_blobs.get((before, after or ""), set())
        return added

    def grep_base(self, pattern: str, among: Sequence[str]) -> list[str]:
        """Return the base's files, among git's pathspecs, that match an extended regex."""
        options = ("--text", "--no-color", "--no-recurse-submodules", "-l", "-z", "-E")
        found = self.git.ask("grep", *options, "-e", pattern, self.base, "--", *among) or ""
        return [each.removeprefix(f"{self.base}:") for each in found.split("\0")[:-1]]

    def list_base(self, among: Sequence[str]) -> list[str]:
        """Return the base's files among git's pathspecs."""
        # ls-tree takes no wildcards, but a difference from the empty tree does.
        empty = hashlib.new("sha1" if len(self.base) == 40 else "sha256", b"tree 0\0").hexdigest()
        return self.git.paths(
            "diff-tree", "-r", "-z", "--name-only", empty, self.base, "--", *among
        )


def _hunks(patch: bytes) -> dict[tuple[str, str], set[int]]:
    """Return the added lines by blob ids, which unlike names need no unquoting."""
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
