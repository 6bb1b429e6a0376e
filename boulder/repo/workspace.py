"""The root, what the paths that a user types mean, and where Boulder keeps its own files.

Hooks and `profile resolve` need no more than this, so it starts no process and imports no model.
"""

import fcntl
import os
import re
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from boulder.errors import BoulderError, wrong_usage
from boulder.repo import limits
from boulder.repo.files import peek, read_file, write_file
from boulder.repo.limits import Limit

RUNS = ".boulder/runs"
HANDOFFS = ".boulder/handoffs"
RESULTS = "evidence/results"
RECORDS = "evidence/records"
LOCAL_FOLDERS = (RUNS, HANDOFFS, RESULTS)

_LOCK_SECONDS = 60
_RETRY_SECONDS = 0.02
_holders: set[tuple[int, Path]] = set()
_REPORT_START = 16 * 1024
_OWN_TABLE = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?\s*\[\s*tool\.boulder[\].]")


class Workspace:
    """A root, and the folder that the user stands in. A `Repo` is one that knows its config."""

    def __init__(self, root: Path, cwd: Path) -> None:
        self.root = root
        self.cwd = cwd
        self.state = State(root)

    @classmethod
    def at(cls, start: str | os.PathLike[str]) -> Self:
        """Open the git top level, else the nearest folder with a Boulder config, else `start`."""
        cwd = Path(os.path.realpath(start))
        if not cwd.is_dir():
            raise wrong_usage(f"--cwd: {start} is not a folder.")
        upwards = [cwd, *cwd.parents]
        root = next(filter(is_git_root, upwards), None) or next(filter(has_config, upwards), cwd)
        return cls(root, cwd)

    def locate(self, typed: str) -> Path:
        """Return the absolute form of a typed path, with links left as they are."""
        return Path(os.path.normpath(self.cwd / os.path.expanduser(typed)))

    def from_root(self, typed: str) -> str | None:
        """Return a typed path as a path from the root, or None if it lies outside."""
        path = self.locate(typed)
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else None

    def shown(self, from_root: str) -> str:
        """Return a path as the user would type it from where they stand."""
        return os.path.relpath(self.root / from_root, self.cwd)

    def source_of(self, typed: str) -> str | None:
        """Return the path from the root that `read` reads, also if the shell put it on stdin."""
        return self.from_root(os.path.realpath("/dev/stdin") if typed == "-" else typed)

    def read(self, typed: str, limit: Limit) -> bytes:
        """Read a file that the user named, which may be a pipe, or stdin for `-`."""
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
        """Write a file that the user named, which may be a link, a pipe or a device."""
        path = self.locate(typed)
        if path.is_file() and not replace:
            raise BoulderError("output.exists", f"{typed} exists. To replace it, pass --force.")
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            write_file(Path(os.path.realpath(path)), data)

    def write_report(self, typed: str, data: bytes, is_earlier: Callable[[bytes], bool]) -> None:
        """Write over nothing but an earlier report, which `is_earlier` knows by its start."""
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
    own, shared = git_folders(folder)
    return own != shared


def git_folders(root: Path) -> tuple[Path, Path]:
    """Return git's folder for this work tree, and the one that all its work trees share."""
    own = root / ".git"
    if pointer := read_line(own):
        own = Path(os.path.realpath(root / pointer.removeprefix("gitdir: ")))
    if shared := read_line(own / "commondir"):
        return own, Path(os.path.realpath(own / shared))
    return own, own


def read_line(file: Path) -> str:
    """Return the text of one of git's one-line files. It is empty if there is no such file."""
    try:
        return os.fsdecode(read_file(file, limits.CONFIG) or b"").rstrip("\r\n")
    except (BoulderError, OSError):
        return ""


def has_config(folder: Path) -> bool:
    if any(os.path.isfile(folder / name) for name in ("boulder.toml", "boulder.yaml")):
        return True
    if os.path.isdir(folder / ".boulder") and folder / ".boulder" != config_dir():
        return True
    return has_own_table(folder / "pyproject.toml")


def has_own_table(pyproject: Path) -> bool:
    """Whether the file has a [tool.boulder] table. It is searched, and not parsed."""
    real = Path(os.path.realpath(pyproject))
    return _OWN_TABLE.search(peek(real.parent, real.name, limits.MIB)) is not None


def config_dir() -> Path:
    """Return the user's folder for config.toml and the user's profiles."""
    return _users_folder("config")


def state_dir() -> Path:
    """Return the user's folder for the signing key, the review secret and the like."""
    return _users_folder("state")


def _users_folder(kind: Literal["config", "state"]) -> Path:
    if home := os.environ.get("BOULDER_HOME"):
        return Path(home).expanduser().absolute()
    import platformdirs

    find = platformdirs.user_config_path if kind == "config" else platformdirs.user_state_path
    return find("boulder")


@dataclass(frozen=True)
class State:
    """Boulder's files, by their path from the root. A link among them raises `error_id`."""

    root: Path
    error_id: str = "state.path_invalid"

    def path(self, relative: str) -> Path:
        """Return the absolute path, once no part of it has turned out to be a link."""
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
        """Hold the work tree's lock. It is re-entrant, and the kernel frees it after a crash."""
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
    # Not with filelock, which imports asyncio and so adds a tenth to each `verify`.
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
