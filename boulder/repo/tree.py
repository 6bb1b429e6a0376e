"""The tree: what committing everything now would give, without records and tool caches.

It is read from the files through a scratch index and a temporary object folder, so the user's index
can neither mislead it nor be changed by it. Hooks import this module, so it imports little.
"""

import hashlib
import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from boulder.errors import BoulderError, named
from boulder.repo.git import Git, is_special, reader, untracked_files
from boulder.repo.index import (
    RECORD_FILE,
    KeptIndex,
    ScratchIndex,
    joined,
    path_of,
    paths_of,
    paths_with_mode,
    set_entries,
    write_tree,
)
from boulder.repo.temporary import temporary_folder
from boulder.repo.workspace import RECORDS, is_git_root

SUBMODULE = "160000"

_LINK = "120000"
# What it stores stands for the very bytes on disk.
_FAITHFUL_FILTERS = {"lfs"}
_MOST_ARGUMENTS = 500
_LOOK_SECONDS = 0.2
# Reading this much again in each command costs less than keeping the index anew.
_SMALL_SHARE, _FEW_BYTES = 1 / 200, 4 * 2**20

_log = logging.getLogger(__name__)


class Tree:
    """The exact files, by id. The manifest is what `git ls-tree -r -z` prints for them."""

    def __init__(self, id: str, manifest: bytes) -> None:
        self.id = id
        self.manifest = manifest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and (self.id, self.manifest) == (other.id, other.manifest)

    def __hash__(self) -> int:
        return hash(self.id)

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
        """Return the paths that were added, removed or changed."""
        if self.manifest == other.manifest:
            return []
        entries = set(self.manifest.split(b"\0")) ^ set(other.manifest.split(b"\0"))
        return sorted({path_of(entry) for entry in entries})


class Outputs(NamedTuple):
    """What verifying writes, which is no part of the tree: paths, and patterns for new files."""

    reports: Collection[str] = ()
    ignored: Collection[str] = ()


def snapshot(root: Path, outputs: Outputs | None = None, *, keep_times: bool = False) -> Tree:
    """Return the tree of the files as they are now."""
    with scanning(root, outputs, keep_times=keep_times) as scanner:
        return scanner.snapshot()


@contextmanager
def scanning(
    root: Path,
    outputs: Outputs | None = None,
    *,
    keep_content: bool = False,
    keep_times: bool = False,
) -> Iterator["Scanner"]:
    """Yield a scanner, and remove all that it wrote afterwards.

    keep_content: store the bytes of new files too, so that git can diff them.
    keep_times: keep the index in the user's own folder, so that later commands read less.
    """
    with reader(root) as git, temporary_folder("tree") as folder, ThreadPoolExecutor(2) as pool:
        index = ScratchIndex(git, folder)
        scanner = Scanner(index, pool, keep_content=keep_content, keep_times=keep_times)
        scanner.outputs = outputs or Outputs()
        yield scanner


class _Changes(NamedTuple):
    """How the disk differs from the scratch index, by the files' times."""

    written: list[str]
    removed: list[str]
    new: list[str]


class Scanner:
    """Takes the work tree's id, and again more quickly. Its `git` can read the trees it made."""

    def __init__(
        self, index: ScratchIndex, pool: Executor, *, keep_content: bool, keep_times: bool
    ) -> None:
        self.index = index
        self.git = index.git
        self.outputs = Outputs()  # may be set until the first snapshot
        self.hidden: list[str] = []  # what a sparse checkout leaves out
        self._touched: list[str] = []
        self._pool = pool
        self._keep_content = keep_content
        self._keep_times = keep_times and is_git_root(index.git.root)
        self._last: Tree | None = None
        self._head_start: Future[Tree] | None = None
        self._left_out = Outputs()
        self._added: list[str] = []
        self._submodules: list[str] = []

    def start(self) -> None:
        """Begin the first snapshot now, in the background."""
        self._head_start = self._pool.submit(self._scan, Outputs())

    def wait_out_the_head_start(self) -> Tree | None:
        """Wait for what `start` began. Call it before changing a file, so that this is seen."""
        begun, self._head_start = self._head_start, None
        return begun.result() if begun else None

    def snapshot(self, *, with_new_files: bool = True) -> Tree:
        early = self.wait_out_the_head_start()
        if early and not (self.outputs.reports or self.outputs.ignored):
            return early
        return self._scan(self.outputs, with_new_files=with_new_files)

    @contextmanager
    def frozen(self) -> Iterator["FrozenTree"]:
        """Yield the present tree. What happens to its files in the block is then noted on it."""
        tree, over = FrozenTree(self), threading.Event()
        watch = self._pool.submit(self._watch, tree, over)
        try:
            yield tree
        finally:
            over.set()
        try:
            seen = watch.result()
            differing = set(self.snapshot().differences(tree))
        except BoulderError as error:
            tree.problems.append(f"Changed while the checks ran. {error.message}")
        else:
            tree.note_changes(differing, seen, set(self._touched))

    def of_commit(self, commit: str) -> Tree:
        """Return a commit's tree, with the same things left out."""
        index = self.index.file.with_name("index-commit")
        git = self.git.with_index(index)
        entries = git.paths("ls-tree", "-r", "-z", commit)
        set_entries(git, joined(e for e in entries if _belongs(e.partition("\t")[2], self.outputs)))
        try:
            return _tree_of(git)
        finally:
            index.unlink(missing_ok=True)

    def strays(self) -> list[str]:
        """Return the caches and reports that the last snapshot left out, but git would add."""
        others = ("ls-files", "-z", "--others", "--exclude-standard", f"--exclude=/{RECORDS}/")
        return self.git.paths(*others)

    def _scan(self, outputs: Outputs, *, with_new_files: bool = True) -> Tree:
        changes = self._seed(outputs) if self._last is None else None
        is_reduced = self._leave_out(outputs)
        if changes is None or is_reduced:
            self.index.drop_doubtful_times()
            changes = self._changes(outputs) if with_new_files else self._tracked_changes()
        self._touched = [*changes.written, *changes.removed]
        new = self._take_in(changes, outputs)
        if self._last is None or is_reduced or self._touched or new:
            self._last = _tree_of(self.git)
        return self._last

    def _seed(self, outputs: Outputs) -> _Changes:
        """Start from the real index's entries, with the times that an earlier command kept."""
        self._submodules = paths_with_mode(self.index.listing, SUBMODULE)
        self.hidden = self._hidden_files()
        kept = self.index.load_kept()
        self.index.start_from(kept)
        changes = self._changes(outputs) if kept else _Changes([], [], self._new_files(outputs))
        if kept and kept.conversions == self.index.conversions(changes.new):
            _log.debug("the kept times spare all but %d files", len(changes.written))
            if self._keep_times and self._is_worth_keeping(kept, changes):
                changes = self._read_and_keep(changes.written, changes.new)
        else:
            if kept:
                self.index.start_from(None)
            changes = self._read_and_keep(paths_of(self.index.listing), changes.new)
        self.index.update(self.hidden, "--skip-worktree")
        return changes._replace(removed=sorted({*changes.removed} - {*self.hidden}))

    def _read_and_keep(self, paths: list[str], new: list[str]) -> _Changes:
        self.index.refresh(paths)
        changes = self._tracked_changes()._replace(new=new)
        if self._keep_times:
            self.index.keep(self.index.conversions(new))
        return changes

    def _is_worth_keeping(self, kept: KeptIndex, changes: _Changes) -> bool:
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
        """Drop new outputs from the index. Return whether it may have lost entries."""
        wanted = Outputs(tuple(outputs.reports), tuple(outputs.ignored))
        if wanted == self._left_out:
            return False
        self.index.update([*outputs.reports, *self._added], "--force-remove")
        self._left_out, self._added = wanted, []
        return True

    def _changes(self, outputs: Outputs) -> _Changes:
        new = self._pool.submit(self._new_files, outputs)
        return self._tracked_changes()._replace(new=new.result())

    def _tracked_changes(self) -> _Changes:
        fields = self.git.paths("diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
        fates = dict(zip(fields[1::2], fields[::2], strict=True))
        written = [path for path, fate in fates.items() if fate != "D"]
        return _Changes(written, [path for path, fate in fates.items() if fate == "D"], [])

    def _new_files(self, outputs: Outputs) -> list[str]:
        globs = [f"/{report}" for report in outputs.reports if set(report) & set("*?[")]
        found = untracked_files(self.git, [*outputs.ignored, *globs])
        return [path for path in found if _belongs(path, outputs)]

    def _take_in(self, changes: _Changes, outputs: Outputs) -> list[str]:
        """Bring the index up to date, and return the new files."""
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

    def _refuse_dirty_submodules(self) -> None:
        """Refuse edits inside a submodule, since a tree holds only its commit."""
        for path in sorted(set(self._submodules)):
            if is_git_root(self.git.root / path):
                with scanning(self.git.root / path) as inner:
                    head = inner.git.commit("HEAD")
                    is_clean = head and inner.snapshot().id == inner.of_commit(head).id
                if not is_clean:
                    message = f"The submodule or nested repo {path} has uncommitted changes."
                    raise BoulderError("tree.dirty_submodule", f"{message} Commit them there.")

    def _watch(self, tree: Tree, over: threading.Event) -> set[str]:
        """Return the files that were seen to differ from the tree, however briefly."""

        def differing() -> set[str]:
            try:
                return set(self.git.paths("ls-files", "-z", "--modified"))
            except BoulderError:  # the snapshot at the end reports it, if it lasts
                return set()

        seen: set[str] = set()
        last_times, pause = None, _LOOK_SECONDS
        while not over.wait(pause):
            started = time.monotonic()
            paths = takewhile(lambda _: not over.is_set(), tree.paths)
            times = hash(tuple(_times_of(f"{self.git.root}/{path}") for path in paths))
            # A submodule can move to another commit with no change to its folder's times.
            may_differ = times != last_times or self._submodules
            found = differing() if may_differ and not over.is_set() else set()
            last_times = times
            pause = max(_LOOK_SECONDS, 20 * (time.monotonic() - started))  # 5% of a core
            # A second look, since a tool that rewrites the same bytes first empties the file.
            if found and not over.wait(_LOOK_SECONDS):
                seen |= found & differing()
        return seen


def _times_of(path: str) -> int:
    try:
        found = os.lstat(path)
    except OSError:
        return 0
    return hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


def _belongs(path: str, outputs: Outputs) -> bool:
    return path not in outputs.reports and not RECORD_FILE.fullmatch(path)


def _tree_of(git: Git) -> Tree:
    tree = write_tree(git)
    return Tree(tree, git.run("ls-tree", "-r", "-z", tree))


class FrozenTree(Tree):
    """The tree that the checks run on, with each way in which the disk is not that tree.

    absent: what is not checked out. A whole folder ends in a slash.
    filtered: the files of which a git filter stores other bytes than the disk has.
    caveats: those, and the other lasting differences, as sentences for the result.
    problems: changes while the checks or trials ran, which fail the result.
    notes: all that the user should hear besides.
    """

    def __init__(self, scanner: Scanner) -> None:
        tree, root = scanner.snapshot(), scanner.git.root
        super().__init__(tree.id, tree.manifest)
        self._scanner = scanner
        self.git = scanner.git
        self.absent = self._absent_paths()
        self.filtered = self._filtered_files()
        links = paths_with_mode(self.manifest, _LINK)
        outward = [p for p in links if not Path(os.path.realpath(root / p)).is_relative_to(root)]
        kinds = {
            "A git filter stores other bytes than those that were tested": self.filtered,
            "Executable on disk or in git, but not in both (core.fileMode)": self._other_modes(),
            "Links that lead out of the repo, to what no result covers": outward,
        }
        self.caveats = [f"{what}: {named(paths)}." for what, paths in kinds.items() if paths]
        self.problems: list[str] = []
        self.notes = list(self.caveats)
        if self.absent:
            self.notes.insert(0, f"Not checked out, so not tested: {named(self.absent)}.")

    def note_changes(self, differing: set[str], seen: set[str], touched: set[str]) -> None:
        """Note the files that differ after the checks, differed meanwhile, or were only written."""
        new = differing and differing.difference(self.paths)
        if changed := seen | (differing - new):
            self.problems.append(f"Changed while the checks ran: {named(sorted(changed))}.")
        if new:
            what = f"New files, not part of this result: {named(sorted(new))}."
            self.notes.append(f"{what} Ignore them, or verify again.")
        if rewritten := sorted(touched - changed):
            what = "Written while the checks ran, but the same at the end"
            self.notes.append(f"{what}: {named(rewritten)}.")

    def look_again(self) -> None:
        """Note the files of this tree that have changed since the checks ended."""
        try:
            differing = self._scanner.snapshot(with_new_files=False).differences(self)
        except BoulderError as error:
            self.problems.append(f"Changed while the trials ran. {error.message}")
            return
        if changed := [path for path in differing if self.blob(path)]:
            self.problems.append(f"Changed while the trials ran: {named(changed)}.")

    def _absent_paths(self) -> list[str]:
        hidden = self._scanner.hidden
        submodules = paths_with_mode(self.manifest, SUBMODULE)
        absent = {p for p in submodules if p not in hidden and not is_git_root(self.git.root / p)}
        if hidden:
            in_all, in_hidden = _files_by_folder(self.paths), _files_by_folder(hidden)
            for path in hidden:
                absent.add(next((f for f in _folders(path) if in_all[f] == in_hidden[f]), path))
        return sorted(absent)

    def _filtered_files(self) -> list[str]:
        keys = (key.partition(".") for key in self._scanner.index.settings)
        drivers = {rest.rpartition(".")[0] for section, _, rest in keys if section == "filter"}
        drivers -= _FAITHFUL_FILTERS
        if not drivers:
            return []
        said = self.git.run("check-attr", "-z", "--stdin", "filter", stdin=joined(self.paths))
        fields = os.fsdecode(said).split("\0")[:-1]
        paths = [
            path
            for path, driver in zip(fields[::3], fields[2::3], strict=True)
            if driver in drivers and _is_plain_file(self.git.root / path)
        ]
        blobs = []
        for start in range(0, len(paths), _MOST_ARGUMENTS):
            some = paths[start : start + _MOST_ARGUMENTS]
            blobs += self.git.run("hash-object", "--no-filters", "--", *some).decode().split()
        return [path for path, blob in zip(paths, blobs, strict=True) if blob != self.blob(path)]

    def _other_modes(self) -> list[str]:
        if self._scanner.index.is_set("core.filemode", default=True):
            return []
        fields = self.git.paths("-c", "core.fileMode=true", "diff-files", "-z", "--raw")
        modes = ({*info[1:].split()[:2]} for info in fields[::2])
        return [
            path
            for path, both in zip(fields[1::2], modes, strict=True)
            if both == {"100644", "100755"}
        ]


def _files_by_folder(paths: list[str]) -> Counter[str]:
    return Counter(folder for path in paths for folder in _folders(path))


def _folders(path: str) -> list[str]:
    """Return the folders that hold the path, outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) + "/" for count in range(1, len(parts))]


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
