"""The tree id: what committing everything now would give, without records and tool caches.

It is read from the files' bytes through a scratch index and a scratch object folder, so the
user's index can neither mislead it nor be changed by it.
"""

import hashlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from boulder.errors import BoulderError, named
from boulder.workspace.git import Git, reader
from boulder.workspace.listing import untracked_files
from boulder.workspace.root import is_git_root
from boulder.workspace.state import RECORDS

RECORD_FILE = re.compile(rf"{RECORDS}/[0-9a-f]{{64}}\.json")
_GITLINK = "160000"
_LOOK_SECONDS = 0.2


@dataclass(frozen=True)
class Tree:
    """`manifest` is what `git ls-tree -r -z` prints for it."""

    id: str
    manifest: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.manifest).hexdigest()

    @property
    def paths(self) -> list[str]:
        return [_path(entry) for entry in self.manifest.split(b"\0")[:-1]]

    def blob(self, path: str) -> str | None:
        end = self.manifest.find(b"\t" + os.fsencode(path) + b"\0")
        return None if end < 0 else self.manifest[max(0, end - 80) : end].split()[-1].decode()

    def differences(self, other: "Tree") -> list[str]:
        """Paths that were added, removed or changed."""
        if self.manifest == other.manifest:
            return []
        entries = set(self.manifest.split(b"\0")) ^ set(other.manifest.split(b"\0"))
        return sorted({_path(entry) for entry in entries})


@dataclass(frozen=True)
class Outputs:
    """What verifying writes: `reports` are paths, and `ignored` patterns for untracked files."""

    reports: Collection[str] = ()
    ignored: Collection[str] = ()


class Scanner:
    """Takes the work tree's id, and again more quickly. `git` can read the trees it has made.

    It starts reading the tracked files at once, in the background. `outputs` may be set until
    the first snapshot. `touched` has the files that the last one found written or removed.
    """

    def __init__(self, real: Git, scratch: Path, pool: Executor, keep_content: bool) -> None:
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(bytes(real.own_path("objects")) + b"\n")
        own = {"GIT_INDEX_FILE": scratch / "index", "GIT_OBJECT_DIRECTORY": scratch / "objects"}
        self.git = Git(real.root, {**real.env, **{name: str(path) for name, path in own.items()}})
        self.outputs = Outputs()
        self.touched: list[str] = []
        self._pool = pool
        self._keep_content = keep_content
        self._last: Tree | None = None
        self._submodules: list[str] = []
        self._seeded = pool.submit(self._seed, real)

    def snapshot(self) -> Tree:
        self._seeded.result()
        if self._last is None and self.outputs.reports:
            self._write("update-index", "--force-remove", "--", *self.outputs.reports)
        listing = self._pool.submit(self._new_files)
        self.touched = self.git.paths(
            "diff-files", "-z", "--name-only", "--ignore-submodules=dirty"
        )
        new = listing.result()
        if self.touched:
            # Refreshing compares bytes without storing them, which leaves `add` the real edits.
            self._write("update-index", "-q", "--refresh")
            self._write("add", "--update", "--sparse")
            new = self._new_files()  # a file may have become a folder
        self._submodules += [path[:-1] for path in new if path.endswith("/")]
        self._refuse_dirty_submodules()
        if new:
            content = [] if self._keep_content else ["--info-only"]
            paths = _joined(path.removesuffix("/") for path in new)
            self._write(
                "update-index", "--add", "--replace", *content, "-z", "--stdin", stdin=paths
            )
        if self._last is None or self.touched or new:
            self._last = self._tree(self.git)
        return self._last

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
        kept = [entry for entry in entries if self._belongs(entry.partition("\t")[2])]
        git.run(*_SCRATCH, "update-index", "-z", "--index-info", stdin=_joined(kept))
        try:
            return self._tree(git)
        finally:
            Path(index).unlink(missing_ok=True)

    def _seed(self, real: Git) -> None:
        """Copy the real index's names and modes, but none of its flags or cached times."""
        # With a NUL before each entry, the patterns need no loop over the files.
        entries = "\0" + os.fsdecode(real.run("ls-files", "-z", "--stage"))
        if unmerged := sorted(set(re.findall("\0[^\t]+ [123]\t([^\0]+)", entries))):
            message = f"Unmerged: {named(unmerged)}. Resolve them and run `git add`."
            raise BoulderError("tree.unmerged", message)
        self._submodules += re.findall(f"\0{_GITLINK} [^\t]+\t([^\0]+)", entries)
        if f"\t{RECORDS}/" in entries:
            entries = re.sub(f"\0[^\t]+\t{RECORD_FILE.pattern}(?=\0)", "", entries)
        self._write("update-index", "-z", "--index-info", stdin=os.fsencode(entries[1:]))
        if real.ask("config", "--bool", "core.sparseCheckout") == "true":
            hidden = [line[2:] for line in real.paths("ls-files", "-z", "-t") if line[0] == "S"]
            absent = [p for p in hidden if self._belongs(p) and not os.path.lexists(real.root / p)]
            self._write("update-index", "--skip-worktree", "-z", "--stdin", stdin=_joined(absent))
        self._write("update-index", "-q", "--refresh")

    def _new_files(self) -> list[str]:
        return list(filter(self._belongs, untracked_files(self.git, self.outputs.ignored)))

    def _refuse_dirty_submodules(self) -> None:
        """A tree holds only a submodule's commit, so edits inside one would go unrecorded."""
        for path in self._submodules:
            if is_git_root(self.git.root / path):
                with scanning(self.git.root / path) as inner:
                    head = inner.git.commit("HEAD")
                    is_clean = head and inner.snapshot().id == inner.of_commit(head).id
                if not is_clean:
                    message = f"The submodule or nested repo {path} has uncommitted changes."
                    raise BoulderError("tree.dirty_submodule", f"{message} Commit them there.")

    def _belongs(self, path: str) -> bool:
        return path not in self.outputs.reports and not RECORD_FILE.fullmatch(path)

    def _write(self, *args: str, stdin: bytes = b"") -> bytes:
        return self.git.run(*_SCRATCH, *args, stdin=stdin)

    def _tree(self, git: Git) -> Tree:
        tree = git.run(*_SCRATCH, "write-tree", "--missing-ok").decode().strip()
        return Tree(tree, git.run("ls-tree", "-r", "-z", tree))


_SCRATCH = (
    *("-c", "core.sparseCheckout=false"),
    *("-c", "index.sparse=false"),
    *("-c", "core.looseCompression=0"),
    *("-c", "core.fsync=none"),
)


@contextmanager
def scanning(
    root: Path, outputs: Outputs | None = None, *, keep_content: bool = False
) -> Iterator[Scanner]:
    """`keep_content` stores new files' bytes in the scratch folder, so that git can diff them."""
    with (
        reader(root) as git,
        tempfile.TemporaryDirectory(prefix="boulder-tree-") as scratch,
        ThreadPoolExecutor(1) as pool,
    ):
        scanner = Scanner(git, Path(scratch), pool, keep_content)
        scanner.outputs = outputs or Outputs()
        yield scanner


def snapshot(root: Path, outputs: Outputs | None = None) -> Tree:
    with scanning(root, outputs) as scanner:
        return scanner.snapshot()


def _joined(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


def _path(entry: bytes) -> str:
    return os.fsdecode(entry.partition(b"\t")[2])
