"""The work tree's id, taken without git's filters, since a filter may be the repo's own code.

So a filtered file that was read again has another id here than `verify` gave it. It counts as the
file that was verified if it has not been written since.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from boulder.hooks.call import fence_of, run_nothing_from
from boulder.repo import limits
from boulder.repo.git import Git, filter_drivers, reader
from boulder.repo.index import write_with
from boulder.repo.tree import Outputs, Scanner, Tree, scanning
from boulder.repo.workspace import RESULTS, State

_LAST_VERIFIED = f"{RESULTS}/last.manifest"


@dataclass(frozen=True)
class Look:
    scanner: Scanner
    tree: Tree
    filtered: set[str]

    def head_id(self) -> str | None:
        head = self.scanner.git.commit("HEAD")
        return head and self.scanner.of_commit(head).id

    def as_verify_saw_it(self) -> Tree:
        state = State(self.scanner.git.root)
        manifest = self.filtered and state.read(_LAST_VERIFIED, limits.LOCAL_STATE)
        if not manifest:
            return self.tree
        verified_at = state.path(_LAST_VERIFIED).stat().st_mtime_ns
        for path in self.tree.differences(Tree("", manifest)):
            if path not in self.filtered or not _is_older(state.root / path, verified_at):
                return self.tree
        return Tree(self._id_of(manifest), manifest)

    def _id_of(self, manifest: bytes) -> str:
        own = self.scanner.git
        git = Git(own.root, {**own.env, "GIT_INDEX_FILE": f"{own.env['GIT_INDEX_FILE']}-last"})
        write_with(git, "update-index", "-z", "--index-info", stdin=manifest)
        return write_with(git, "write-tree", "--missing-ok").decode().strip()


@contextmanager
def looking_at(root: Path) -> Iterator[Look]:
    run_nothing_from(root)
    fence, filtered = fence_of(root), _filtered_files(root)
    outputs = Outputs(fence.reports, fence.ignored)
    # What was read without its filter must not be kept for `verify` to believe.
    with scanning(root, outputs, keep_times=not filtered) as scanner:
        yield Look(scanner, scanner.snapshot(), filtered)


def _filtered_files(root: Path) -> set[str]:
    with reader(root) as git:
        drivers = filter_drivers(git)
        if not drivers:
            return set()
        paths = git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        said = git.run("check-attr", "-z", "--stdin", "filter", stdin=paths)
    fields = os.fsdecode(said).split("\0")[:-1]
    return {path for path, used in zip(fields[::3], fields[2::3], strict=True) if used in drivers}


def _is_older(path: Path, moment: int) -> bool:
    return os.path.lexists(path) and path.lstat().st_ctime_ns < moment
