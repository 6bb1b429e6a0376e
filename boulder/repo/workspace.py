"""Where the workspace is, and what the paths that a user types mean."""

import fcntl
import os
import re
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from boulder.errors import BoulderError, wrong_usage
from boulder.repo import home
from boulder.repo.files import read_file, write_file
from boulder.repo.limits import Limit

_REPORT_START = 16 * 1024


@dataclass(frozen=True)
class Workspace:
    root: Path
    cwd: Path

    @classmethod
    def at(cls, start: str | os.PathLike[str]) -> Self:
        """The git top level, else the nearest folder with a Boulder config, else `start`."""
        cwd = Path(os.path.realpath(start))
        if not cwd.is_dir():
            raise wrong_usage(f"--cwd: {start} is not a folder.")
        upwards = [cwd, *cwd.parents]
        root = next(filter(is_git_root, upwards), None) or next(filter(has_config, upwards), cwd)
        return cls(root, cwd)

    def locate(self, typed: str) -> Path:
        """The absolute form of a typed path, with links left as they are."""
        return Path(os.path.normpath(self.cwd / os.path.expanduser(typed)))

    def from_root(self, typed: str) -> str | None:
        """A typed path as a path from the root, or None if it lies outside."""
        path = self.locate(typed)
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else None

    def shown(self, from_root: str) -> str:
        """A path as the user would type it from where they stand."""
        return os.path.relpath(self.root / from_root, self.cwd)

    def source_of(self, typed: str) -> str | None:
        """The workspace file that `read` reads, also when the shell has put it on stdin."""
        return self.from_root(os.path.realpath("/dev/stdin") if typed == "-" else typed)

    def read(self, typed: str, limit: Limit) -> bytes:
        """A file that the user named, which may be a pipe, or stdin for `-`."""
        if typed == "-":
            piped = sys.stdin.buffer.read(limit.size + 1) if sys.stdin else b""
            return limit.check(piped, "Standard input")
        try:
            with self.locate(typed).open("rb") as file:
                return limit.check(file.read(limit.size + 1), typed)
        except OSError as error:
            message = f"Cannot read {typed}: {error.strerror}. Check the path."
            raise BoulderError("input.unreadable", message) from None

    def write(self, typed: str, data: bytes, *, replace: bool) -> None:
        """A file that the user named, which may be a link, a pipe or a device."""
        path = self.locate(typed)
        if path.is_file() and not replace:
            raise BoulderError("output.exists", f"{typed} exists. To replace it, pass --force.")
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            write_file(Path(os.path.realpath(path)), data)

    def write_report(self, typed: str, data: bytes, is_earlier: Callable[[bytes], bool]) -> None:
        """Replaces nothing but an earlier report, which `is_earlier` knows by its start."""
        self.check_report(typed, is_earlier)
        self.write(typed, data, replace=True)

    def check_report(self, typed: str, is_earlier: Callable[[bytes], bool]) -> None:
        path = self.locate(typed)
        # /dev/stdout is a file too, when the shell has sent it to one.
        if not path.is_file() or path.is_relative_to("/dev"):
            return
        with path.open("rb") as file:
            start = file.read(_REPORT_START)
        if start and not is_earlier(start):
            message = f"{typed} exists, and is no earlier report of this kind. Name another file."
            raise BoulderError("output.exists", message)


def is_git_root(folder: Path) -> bool:
    # Looked at, not asked of git, since resolving a profile starts no process.
    return os.path.isfile(folder / ".git/HEAD") or os.path.isfile(folder / ".git")


def is_linked_work_tree(folder: Path) -> bool:
    """Its `.git` is a file, as a submodule's is, but names a folder that shares another's."""
    with suppress(OSError):
        if os.path.isfile(folder / ".git"):
            pointer = os.fsdecode((folder / ".git").read_bytes()).strip()
            return (folder / pointer.removeprefix("gitdir: ") / "commondir").is_file()
    return False


def has_config(folder: Path) -> bool:
    if any(os.path.isfile(folder / name) for name in ("boulder.toml", "boulder.yaml")):
        return True
    if os.path.isdir(folder / ".boulder") and folder / ".boulder" != home.config_dir():
        return True
    pyproject = folder / "pyproject.toml"
    if not os.path.isfile(pyproject) or not os.access(pyproject, os.R_OK):
        return False
    with pyproject.open("rb") as file:
        return re.search(rb"\[\s*tool\.boulder[\].]", file.read(2**20)) is not None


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
