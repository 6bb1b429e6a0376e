"""Temporary folders that do not outlast a kill for long.

A folder is locked for as long as its owner lives, so any later command can remove the others.
"""

import fcntl
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NAME = re.compile(r"boulder-[a-z]+-[0-9a-f]{12}")


@contextmanager
def temporary_folder(kind: str, parent: Path | None = None) -> Iterator[Path]:
    """Make a folder that only this user can read, and remove it afterwards."""
    parent = (parent or Path(tempfile.gettempdir())).resolve()
    while True:
        folder = parent / f"boulder-{kind}-{os.urandom(6).hex()}"
        folder.mkdir(0o700)
        with _locked(folder) as is_ours:
            # Another command may have swept it in the instant before the lock.
            if is_ours is not False:
                try:
                    yield folder
                finally:
                    remove_folder(folder)
                return


def sweep(parent: Path | None = None) -> None:
    """Remove the folders that killed commands left."""
    with suppress(OSError):
        parent = parent or Path(tempfile.gettempdir())
        for name in filter(_NAME.fullmatch, os.listdir(parent)):
            with suppress(OSError), _locked(parent / name) as is_abandoned:
                if is_abandoned:
                    remove_folder(parent / name)


def remove_folder(folder: Path) -> None:
    """Remove a folder, whatever modes were left in it. No link is followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        _make_writable(str(folder))
        shutil.rmtree(folder, ignore_errors=True)


def _make_writable(folder: str) -> None:
    with suppress(OSError):
        if stat.S_ISDIR(os.lstat(folder).st_mode):
            os.chmod(folder, 0o700)
            for name in os.listdir(folder):
                _make_writable(f"{folder}/{name}")


@contextmanager
def _locked(folder: Path) -> Iterator[bool | None]:
    """Yield whether this process now holds the folder, or None on a file system without locks."""
    try:
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        yield False
        return
    try:
        yield _take(lock, folder)
    finally:
        os.close(lock)


def _take(lock: int, folder: Path) -> bool | None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        found = folder.lstat()
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError:
        return None
    is_mine = found.st_uid == os.geteuid()
    return os.path.samestat(found, os.fstat(lock)) and (is_mine or None)
