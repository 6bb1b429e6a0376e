"""Boulder's files in a work tree. None is read or written through a link."""

import fcntl
import os
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from boulder.errors import BoulderError
from boulder.repo.files import read_file, write_file
from boulder.repo.limits import Limit

RUNS = ".boulder/runs"
HANDOFFS = ".boulder/handoffs"
RESULTS = "evidence/results"
RECORDS = "evidence/records"
LOCAL_FOLDERS = (RUNS, HANDOFFS, RESULTS)

_LOCK_SECONDS = 60
_RETRY_SECONDS = 0.02
_holders: set[tuple[int, Path]] = set()


@dataclass(frozen=True)
class State:
    """Files by their path from the root. `error_id` is what a link among them raises."""

    root: Path
    error_id: str = "state.path_invalid"

    def path(self, relative: str) -> Path:
        """The absolute path, once no part of it has turned out to be a link."""
        path = self.root
        for part in relative.split("/"):
            path /= part
            try:
                found = path.lstat()
            except (FileNotFoundError, NotADirectoryError):
                break
            hard_linked = stat.S_ISREG(found.st_mode) and found.st_nlink > 1
            if hard_linked or stat.S_ISLNK(found.st_mode):
                kind = "hard-linked" if hard_linked else "a symlink"
                message = f"{path.relative_to(self.root)} is {kind}. Replace it with a real copy."
                raise BoulderError(self.error_id, message)
        return self.root / relative

    def read(self, relative: str, limit: Limit) -> bytes | None:
        return read_file(self.path(relative), limit, relative)

    def names(self, folder: str) -> list[str]:
        path = self.path(folder)
        return sorted(os.listdir(path)) if path.is_dir() else []

    def write(self, relative: str, data: bytes, mode: int | None = None) -> None:
        path = self.path(relative)
        with self.lock():
            self._keep_out_of_git(relative)
            write_file(path, data, mode=mode, staging=self.root / RUNS)

    def remove(self, relative: str) -> None:
        self.path(relative).unlink(missing_ok=True)

    def folder(self, relative: str) -> Path:
        """Make a folder, for files that other programs write."""
        path = self.path(relative)
        self._keep_out_of_git(f"{relative}/")
        path.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def lock(self, name: str = "state", seconds: float = _LOCK_SECONDS) -> Iterator[None]:
        """One holder per work tree. Re-entrant, and released by the kernel after a crash."""
        self.folder(RUNS)
        with _locked(self.path(f"{RUNS}/{name}.lock"), seconds):
            yield

    def _keep_out_of_git(self, relative: str) -> None:
        for folder in LOCAL_FOLDERS:
            if relative.startswith(f"{folder}/"):
                ignore = self.path(f"{folder}/.gitignore")
                # In place, since a draft would show in `git status`. A cut-off one is redone.
                if not ignore.exists() or ignore.stat().st_size == 0:
                    ignore.parent.mkdir(parents=True, exist_ok=True)
                    ignore.write_bytes(b"*\n")


@contextmanager
def _locked(path: Path, seconds: float) -> Iterator[None]:
    """Not with filelock, which imports asyncio and so adds a tenth to each `verify`."""
    holder = (threading.get_ident(), path)
    if holder in _holders:
        yield
        return
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "rb") as file:
        deadline = time.monotonic() + seconds
        while not _try_to_lock(file.fileno()):
            if time.monotonic() >= deadline:
                message = "Another Boulder command is at work here. Try again when it has finished."
                raise BoulderError("state.busy", message)
            time.sleep(_RETRY_SECONDS)
        _holders.add(holder)
        try:
            yield
        finally:
            _holders.remove(holder)


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
