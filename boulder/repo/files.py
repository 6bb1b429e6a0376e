"""Bounded reads and atomic writes."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from boulder.errors import BoulderError
from boulder.repo.limits import Limit


def read_file(path: Path, limit: Limit, source: str | None = None) -> bytes | None:
    """Return a regular file's bytes, or None when nothing is there. It never waits on a pipe."""
    source = source or path.name
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise BoulderError("input.invalid", f"{source} is not a regular file. Move it away.")
        with open(descriptor, "rb", closefd=False) as file:
            size = min(os.fstat(descriptor).st_size, limit.size)
            return limit.check(file.read(size + 1), source)
    finally:
        os.close(descriptor)


def peek(root: Path, path: str, size: int) -> bytes:
    """Return the first `size` bytes of a regular file: none for a link, or what is unreadable."""
    try:
        descriptor = os.open(f"{root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        found = os.fstat(descriptor)
        return os.read(descriptor, min(size, found.st_size)) if stat.S_ISREG(found.st_mode) else b""
    finally:
        os.close(descriptor)


def stamps_of(paths: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """Return what changes when a file is written, for each of these that exists."""
    stamps: dict[str, tuple[int, ...]] = {}
    for path in paths:
        with suppress(OSError):
            found = os.lstat(path)
            stamps[path] = found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return stamps


def write_file(
    path: Path, data: bytes, *, mode: int | None = None, staging: Path | None = None
) -> None:
    """Replace `path` in one step. Without a `mode`, an existing file keeps its own.

    The draft goes to `staging` when given, so that a kill leaves no stray file beside `path`.
    """
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = _draft(staging or path.parent, data, mode)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(draft, path)
    except OSError as error:
        if error.errno != errno.EXDEV or staging is None:
            raise
        write_file(path, data, mode=mode)
    finally:
        draft.unlink(missing_ok=True)


def create_private(path: Path, data: bytes) -> bool:
    """Create `path` whole, for its owner alone. Of several callers at once, one gets True."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = _draft(path.parent, data, 0o600)
    try:
        os.link(draft, path)
    except FileExistsError:
        return False
    finally:
        draft.unlink()
    return True


def _draft(folder: Path, data: bytes, mode: int | None) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".draft-{os.urandom(8).hex()}"
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(draft, flags, 0o666 if mode is None else 0o600), "wb") as file:
            file.write(data)
            file.flush()
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    return draft
