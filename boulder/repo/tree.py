"""The tree id: what committing everything now would give, without records and tool caches.

It is read from the files through a scratch index and a scratch object folder, so the user's index
can neither mislead it nor be changed by it. Hooks import this module, so it imports little.
"""

import hashlib
import logging
import os
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from boulder.errors import BoulderError, named
from boulder.repo import kept_index
from boulder.repo.git import Git, is_special, reader, untracked_files
from boulder.repo.index import (
    RECORD_FILE,
    ScratchIndex,
    joined,
    path_of,
    paths_of,
    paths_with_mode,
    write_with,
)
from boulder.repo.temporary import temporary_folder
from boulder.repo.workspace import RECORDS, is_git_root

__all__ = ["RECORD_FILE", "SUBMODULE", "Outputs", "Scanner", "Tree", "scanning", "snapshot"]

SUBMODULE = "160000"
_LOOK_SECONDS = 0.2
# Reading this much again in each command costs less than keeping the index anew.
_SMALL_SHARE, _FEW_BYTES = 1 / 200, 4 * 2**20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tree:
    """`manifest` is what `git ls-tree -r -z` prints for it."""

    id: str
    manifest: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.manifest).hexdigest()

    @cached_property
    def paths(self) -> list[str]:
        return paths_of(self.manifest)

    def blob(self, path: str) -> str | None:
        end = self.manifest.find(b"\t" + os.fsencode(path) + b"\0")
        return None if end < 0 else self.manifest[max(0, end - 80) : end].split()[-1].decode()

    def differences(self, other: "Tree") -> list[str]:
        """Paths that were added, removed or changed."""
        if self.manifest == other.manifest:
            return []
        entries = set(self.manifest.split(b"\0")) ^ set(other.manifest.split(b"\0"))
        return sorted({path_of(entry) for entry in entries})


@dataclass(frozen=True)
class Outputs:
    """What verifying writes: `reports` are paths, and `ignored` patterns for untracked files."""

    reports: Collection[str] = ()
    ignored: Collection[str] = ()


@dataclass(frozen=True)
class _Changes:
    """How the disk differs from the scratch index, by the files' times."""

    written: list[str]
    removed: list[str]
    new: list[str]


class Scanner:
    """Takes the work tree's id, and again more quickly. `git` can read the trees it has made.

    `outputs` may be set until the first snapshot. `touched` has the files that the last one found
    written or removed, and `hidden` those that a sparse checkout leaves out.
    """

    def __init__(
        self, index: ScratchIndex, pool: Executor, *, keep_content: bool, keep_times: bool
    ) -> None:
        self.index = index
        self.git = index.git
        self.outputs = Outputs()
        self.touched: list[str] = []
        self.hidden: list[str] = []
        self._pool = pool
        self._keep_content = keep_content
        self._keep_times = keep_times and is_git_root(index.git.root)
        self._last: Tree | None = None
        self._head_start: Future[Tree] | None = None
        self._left_out: tuple[Collection[str], Collection[str]] = ((), ())
        self._added: list[str] = []
        self._submodules: list[str] = []

    def start(self) -> None:
        """Begin the first snapshot now, in the background."""
        self._head_start = self._pool.submit(self._look, Outputs())

    def wait_out_the_head_start(self) -> None:
        """Before changing a file: the next snapshot then looks again."""
        begun, self._head_start = self._head_start, None
        if begun:
            begun.result()

    def snapshot(self) -> Tree:
        begun, self._head_start = self._head_start, None
        if begun:
            tree = begun.result()
            if not (self.outputs.reports or self.outputs.ignored):
                return tree
        return self._look(self.outputs)

    @contextmanager
    def watching(self) -> Iterator[set[str]]:
        """Collects the files that are seen to differ from the last snapshot, however briefly."""
        seen: set[str] = set()
        over = threading.Event()

        def differing() -> set[str]:
            return set(self.git.paths("ls-files", "-z", "--modified"))

        def watch() -> None:
            pause = _LOOK_SECONDS
            while not over.wait(pause):
                started = time.monotonic()
                found = differing()
                pause = max(_LOOK_SECONDS, 20 * (time.monotonic() - started))  # 5% of a core
                # A second look, since a tool that rewrites the same bytes first empties the file.
                if found and not over.wait(_LOOK_SECONDS):
                    seen.update(found & differing())

        self._pool.submit(watch)
        try:
            yield seen
        finally:
            over.set()

    def strays(self) -> list[str]:
        """Caches and reports that the last snapshot left out, but that git does not ignore."""
        others = ("ls-files", "-z", "--others", "--exclude-standard", f"--exclude=/{RECORDS}/")
        return self.git.paths(*others)

    def of_commit(self, commit: str) -> Tree:
        """A commit's tree, with the same things left out."""
        index = self.git.env["GIT_INDEX_FILE"] + "-commit"
        git = Git(self.git.root, {**self.git.env, "GIT_INDEX_FILE": index})
        entries = git.paths("ls-tree", "-r", "-z", commit)
        kept = [entry for entry in entries if _belongs(entry.partition("\t")[2], self.outputs)]
        write_with(git, "update-index", "-z", "--index-info", stdin=joined(kept))
        try:
            return _tree_of(git)
        finally:
            Path(index).unlink(missing_ok=True)

    def _look(self, outputs: Outputs) -> Tree:
        changes = self._seed(outputs) if self._last is None else None
        is_reduced = self._leave_out(outputs)
        if changes is None or is_reduced:
            self.index.drop_doubtful_times()
            changes = self._changes(outputs)
        self.touched = [*changes.written, *changes.removed]
        new = self._take_in(changes, outputs)
        if self._last is None or is_reduced or self.touched or new:
            self._last = _tree_of(self.git)
        return self._last

    def _seed(self, outputs: Outputs) -> _Changes:
        """Start from the real index's entries, with the times that an earlier command kept."""
        self._submodules = paths_with_mode(self.index.listing, SUBMODULE)
        self.hidden = self._hidden_files()
        changes = self._seed_from_kept(outputs) or self._seed_anew(outputs)
        self.index.update(self.hidden, "--skip-worktree")
        return replace(changes, removed=sorted({*changes.removed} - {*self.hidden}))

    def _seed_from_kept(self, outputs: Outputs) -> _Changes | None:
        kept = kept_index.load(self.git.root)
        if kept is None:
            return None
        self.index.start_from(kept)
        changes = self._changes(outputs)
        if kept.conversions != self.index.conversions(changes.new):
            return None
        _log.debug("the kept times spare all but %d files", len(changes.written))
        if self._keep_times and self._is_worth_keeping(kept, changes):
            return self._read_and_keep(changes.written, outputs)
        return changes

    def _seed_anew(self, outputs: Outputs) -> _Changes:
        self.index.start_from(None)
        return self._read_and_keep(paths_of(self.index.listing), outputs)

    def _read_and_keep(self, paths: list[str], outputs: Outputs) -> _Changes:
        self.index.refresh(paths)
        changes = self._changes(outputs)
        if self._keep_times:
            self.index.keep(self.index.conversions(changes.new))
        return changes

    def _is_worth_keeping(self, kept: kept_index.KeptIndex, changes: _Changes) -> bool:
        if kept.listing != self.index.listing:
            return True
        if len(changes.written) > _SMALL_SHARE * kept.listing.count(b"\0"):
            return True
        files = filter(os.path.isfile, (self.git.root / path for path in changes.written))
        return sum(map(os.path.getsize, files)) > _FEW_BYTES

    def _hidden_files(self) -> list[str]:
        if not self.index.is_set("core.sparsecheckout", default=False):
            return []
        flagged = self.index.real.paths("ls-files", "-z", "-t")
        skipped = (line[2:] for line in flagged if line[0] == "S")
        missing = (path for path in skipped if not os.path.lexists(self.git.root / path))
        return [path for path in missing if not RECORD_FILE.fullmatch(path)]

    def _leave_out(self, outputs: Outputs) -> bool:
        """Whether the index may have lost entries, since there are new outputs."""
        wanted = (tuple(outputs.reports), tuple(outputs.ignored))
        if wanted == self._left_out:
            return False
        self.index.update([*outputs.reports, *self._added], "--force-remove")
        self._left_out, self._added = wanted, []
        return True

    def _changes(self, outputs: Outputs) -> _Changes:
        new = self._pool.submit(self._new_files, outputs)
        fields = self.git.paths("diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
        fates = dict(zip(fields[1::2], fields[::2], strict=True))
        written = [path for path, fate in fates.items() if fate != "D"]
        return _Changes(written, [path for path in fates if fates[path] == "D"], new.result())

    def _take_in(self, changes: _Changes, outputs: Outputs) -> list[str]:
        """Bring the index up to date. Gives the new files."""
        new = changes.new
        if special := [path for path in changes.written if is_special(self.git.root, path)]:
            what = f"git tracks {named(special)}, which is a device or a pipe here."
            fix = "If a sandbox hides it, allow reading it, or run Boulder outside."
            raise BoulderError("input.unreadable", f"{what} {fix}")
        if changes.removed:
            self.index.update(changes.removed, "--force-remove")
            new = self._new_files(outputs)  # a file may have become a folder
        self._submodules += [path[:-1] for path in new if path.endswith("/")]
        self._submodules += [path for path in changes.written if is_git_root(self.git.root / path)]
        self._refuse_dirty_submodules()
        new = [path.removesuffix("/") for path in new]
        with self.index.reading([*changes.written, *new]):
            self.index.update(changes.written, "--remove")
            content = [] if self._keep_content else ["--info-only"]
            self.index.update(new, "--add", "--replace", *content)
        self._added += new
        return new

    def _new_files(self, outputs: Outputs) -> list[str]:
        globs = [f"/{report}" for report in outputs.reports if set(report) & set("*?[")]
        found = untracked_files(self.git, [*outputs.ignored, *globs])
        return [p for p in found if _belongs(p, outputs)]

    def _refuse_dirty_submodules(self) -> None:
        """A tree holds only a submodule's commit, so edits inside one would go unrecorded."""
        for path in sorted(set(self._submodules)):
            if is_git_root(self.git.root / path):
                with scanning(self.git.root / path) as inner:
                    head = inner.git.commit("HEAD")
                    is_clean = head and inner.snapshot().id == inner.of_commit(head).id
                if not is_clean:
                    message = f"The submodule or nested repo {path} has uncommitted changes."
                    raise BoulderError("tree.dirty_submodule", f"{message} Commit them there.")


@contextmanager
def scanning(
    root: Path,
    outputs: Outputs | None = None,
    *,
    keep_content: bool = False,
    keep_times: bool = False,
) -> Iterator[Scanner]:
    """`keep_content` stores new files' bytes in the scratch folder, so that git can diff them.

    `keep_times` lets it write to the user's own folder, so that later commands read less.
    """
    with (
        reader(root) as git,
        temporary_folder("tree") as scratch,
        ThreadPoolExecutor(2) as pool,
    ):
        index = ScratchIndex(git, scratch)
        scanner = Scanner(index, pool, keep_content=keep_content, keep_times=keep_times)
        scanner.outputs = outputs or Outputs()
        yield scanner


def snapshot(root: Path, outputs: Outputs | None = None, *, keep_times: bool = False) -> Tree:
    with scanning(root, outputs, keep_times=keep_times) as scanner:
        return scanner.snapshot()


def _belongs(path: str, outputs: Outputs) -> bool:
    return path not in outputs.reports and not RECORD_FILE.fullmatch(path)


def _tree_of(git: Git) -> Tree:
    tree = write_with(git, "write-tree", "--missing-ok").decode().strip()
    return Tree(tree, git.run("ls-tree", "-r", "-z", tree))
