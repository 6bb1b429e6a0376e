"""The tree's own files, in a git repo that borrows its objects from the user's."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from boulder.repo.git import Git
from boulder.repo.patterns import TOOL_CACHES
from boulder.repo.workspace import is_git_root
from boulder.scrutiny.trials.variants import put, remove

_LINK = "120000"
_GITLINK = "160000"
_QUICKLY = ("-c", "index.sparse=false", "-c", "core.fsync=none", "-c", "checkout.workers=0")
_READ_TREE = (*_QUICKLY, "read-tree", "--reset", "--no-recurse-submodules")


@dataclass
class Checkout:
    """What was written: the links, and the files that may name the work tree."""

    links: list[str] = field(default_factory=list)
    notable: list[str] = field(default_factory=list)


class Origin:
    """The user's repo, as far as copies borrow from it. Nothing here writes to it."""

    def __init__(self, git: Git, notable: re.Pattern[str]) -> None:
        """Checkouts list the files whose whole name `notable` matches."""
        self.git = git
        self._notable = notable

    def check_out(self, tree: str, folder: Path) -> Checkout:
        """Write a tree. In a folder that has been used, only what differs is written."""
        is_used = folder.exists()
        self._make_repo(folder, tree)
        git = self._working_in(folder)
        git.run(*_READ_TREE, "-u", tree)
        if is_used:
            git.run(*_QUICKLY, "clean", "-qffdx")
        return self._listed(git, folder)

    def _working_in(self, folder: Path) -> Git:
        """The user's settings and filters, with the copy's files, index and new objects."""
        own = {
            "GIT_DIR": self._folders[0],
            "GIT_WORK_TREE": folder,
            "GIT_INDEX_FILE": folder / ".git/index",
            "GIT_OBJECT_DIRECTORY": folder / ".git/objects",
        }
        return Git(folder, {**self.git.env, **{name: str(path) for name, path in own.items()}})

    def _listed(self, git: Git, folder: Path) -> Checkout:
        # With a NUL before each entry, the patterns need no loop over the files.
        entries = "\0" + os.fsdecode(git.run("ls-files", "-z", "--stage"))
        checkout = Checkout(
            links=re.findall(f"\0{_LINK} [^\t]+\t([^\0]+)", entries),
            notable=re.findall(f"\t((?:[^\0]*/)?(?:{self._notable.pattern}))(?=\0)", entries),
        )
        for commit, path in re.findall(f"\0{_GITLINK} (\\w+) 0\t([^\0]+)", entries):
            if is_git_root(self.git.root / path):
                self._add_submodule(checkout, path, commit, folder)
        return checkout

    def _add_submodule(self, checkout: Checkout, path: str, commit: str, folder: Path) -> None:
        inner = Origin(Git(self.git.root / path), self._notable)
        remove(folder / path)
        held = inner.check_out(commit, folder / path)
        checkout.links += [f"{path}/{name}" for name in held.links]
        checkout.notable += [f"{path}/{name}" for name in held.notable]

    def _make_repo(self, folder: Path, tree: str) -> None:
        """With the user's history, branches and tags, for builds that ask git for a version."""
        _, objects, shallow = self._folders
        head = self._head or "ref: refs/heads/main"
        config = "[core]\nrepositoryformatversion = 1\n[gc]\nauto = 0\n"
        if len(self._head or tree) == 64:
            config += "[extensions]\nobjectformat = sha256\n"
        files = {
            "HEAD": f"{head}\n".encode(),
            "config": config.encode(),
            "packed-refs": self._refs,
            "objects/info/alternates": bytes(objects) + b"\n",
            "info/exclude": "\n".join(TOOL_CACHES).encode(),
        }
        if shallow.exists():
            files["shallow"] = shallow.read_bytes()
        if (folder / ".git").is_symlink():
            remove(folder / ".git")
        remove(folder / ".git/refs")
        (folder / ".git/refs").mkdir(parents=True)
        for name, content in files.items():
            put(folder, f".git/{name}", content)

    @cached_property
    def _folders(self) -> list[Path]:
        asked = ("--absolute-git-dir", "--git-path", "objects", "--git-path", "shallow")
        answers = os.fsdecode(self.git.run("rev-parse", *asked)).splitlines()
        return [self.git.root / answer for answer in answers]

    @cached_property
    def _head(self) -> str | None:
        return self.git.commit("HEAD")

    @cached_property
    def _refs(self) -> bytes:
        kinds = ("refs/heads", "refs/tags", "refs/remotes")
        return self.git.run("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
