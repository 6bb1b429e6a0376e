"""Which files a workspace holds, and a quick way to read many of them."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from boulder.repo.git import Git, reader
from boulder.repo.patterns import TOOL_CACHES
from boulder.repo.root import is_linked_work_tree
from boulder.repo.state import LOCAL_FOLDERS

_NOT_WORK = [
    *(f"--exclude={pattern}" for pattern in TOOL_CACHES),
    *(f"--exclude=/{folder}/" for folder in LOCAL_FOLDERS),
]


def untracked_files(git: Git, ignored: Iterable[str] = ()) -> list[str]:
    """New files that are not ignored, caches or local state. A nested repo ends in a slash."""
    # Cargo's build folder is a cache only beside its manifest.
    cargo = ["/target/"] if (git.root / "Cargo.toml").exists() else []
    more = [f"--exclude={pattern}" for pattern in (*cargo, *ignored)]
    found = git.paths("ls-files", "-z", "--others", "--exclude-standard", *_NOT_WORK, *more)
    return [path for path in found if not _is_beside_the_work(git.root, path)]


def _is_beside_the_work(root: Path, path: str) -> bool:
    """A device, a crate's build folder, or a linked work tree, such as an agent makes."""
    if is_special(root, path):
        return True
    crate, is_built, _ = path.partition("/target/")
    if is_built and os.path.exists(f"{root}/{crate}/Cargo.toml"):
        return True
    return path.endswith("/") and is_linked_work_tree(root / path)


def is_special(root: Path, path: str) -> bool:
    """Whether it is a device, a pipe or a socket. A sandbox mounts these, and git lists them."""
    try:
        kind = stat.S_IFMT(os.lstat(f"{root}/{path}").st_mode)
    except OSError:
        return False
    return kind not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def is_tracked(root: Path, path: str) -> bool:
    with reader(root) as git:
        return bool(git.paths("ls-files", "-z", "--", f":(literal){path}"))


def visible_files(root: Path) -> list[str]:
    """Tracked files, and untracked ones that are not ignored. Some may be deleted or links."""
    with reader(root) as git:
        return sorted({*git.paths("ls-files", "-z"), *untracked_files(git)})


def all_files(root: Path, *pathspecs: str) -> list[str]:
    """Ignored files too, but for tool caches and local state. Takes git pathspecs."""
    with reader(root) as git:
        return git.paths("ls-files", "-z", "--cached", "--others", *_NOT_WORK, "--", *pathspecs)


def containing(paths: list[str], words: Iterable[str]) -> list[str]:
    """Those with any of these lower-case words in any case, found far sooner than by a pattern."""
    text = "\0".join(paths).lower()
    present = [word for word in words if word in text]
    return sorted({path for word in present for path in paths if word in path.lower()})


def peek(root: Path, path: str, size: int) -> bytes:
    """The first `size` bytes of a regular file. Empty for a link, or anything unreadable."""
    try:
        descriptor = os.open(f"{root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        found = os.fstat(descriptor)
        return os.read(descriptor, min(size, found.st_size)) if stat.S_ISREG(found.st_mode) else b""
    finally:
        os.close(descriptor)
