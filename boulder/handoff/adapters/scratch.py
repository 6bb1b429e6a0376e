"""A private folder outside every repo, for one confined command."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from boulder.handoff.adapters.access import is_inside
from boulder.handoff.adapters.base import unconfined
from boulder.workspace.root import is_git_root

_PREFIX = "boulder-adapter-"
# Made once the folder is locked, so that no sweep takes a folder that is still being set up.
_MARK = "locked-while-in-use"


@contextmanager
def scratch_folder(hidden: Sequence[Path]) -> Iterator[Path]:
    with _make(hidden) as name, ExitStack() as stack:
        # Some network file systems cannot lock a folder. It is then never swept.
        with suppress(OSError):
            stack.enter_context(_locked(Path(name), fcntl.LOCK_EX))
            Path(name, _MARK).touch()
        yield Path(name)


def _make(hidden: Sequence[Path]) -> "tempfile.TemporaryDirectory[str]":
    for candidate in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp", "/dev/shm"):
        base = Path(os.path.realpath(candidate))
        # Agents look upwards for a repo, and tell their model what they find.
        in_repo = is_inside(base, hidden) or any(map(is_git_root, (base, *base.parents)))
        if os.path.isabs(candidate) and not in_repo:
            with suppress(OSError):
                _sweep(base)
                return tempfile.TemporaryDirectory("", _PREFIX, base, ignore_cleanup_errors=True)
    raise unconfined("No temporary folder lies outside every repo. Set TMPDIR to one that does.")


def _sweep(base: Path) -> None:
    """A killed Boulder leaves its folder, which holds a packet and perhaps a login."""
    for folder in base.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and (folder / _MARK).exists():
                with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
