"""Observing which files the checks load and open, in the user's own run."""

import ctypes
import os
import struct
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_IN_OPEN, _IN_OVERFLOW, _IN_ONESHOT = 0x20, 0x4000, 0x80000000
_EVENT = struct.Struct("iIII")


@dataclass
class Uses:
    """The files that the checks used, by real path.

    Each of the processes is what one Python or Node loaded. The opened files are those of the
    watched ones that any program opened, or None where this system cannot tell.
    """

    processes: list[set[str]] = field(default_factory=list)
    opened: set[str] | None = None

    @property
    def loaded(self) -> set[str]:
        return set[str]().union(*self.processes)


@contextmanager
def observing(files: Collection[str], *, node: bool) -> Iterator[tuple[dict[str, str], Uses]]:
    """Yield the variables that the checks need, and the uses, which are filled in at the end."""
    uses = Uses()
    # Reuse takes a folder with this name for Boulder's own.
    scratch = tempfile.TemporaryDirectory(prefix="boulder-check-", ignore_cleanup_errors=True)
    with scratch as folder, _watching(files, uses):
        # Listening slows Node, so it is asked only when there is something to hear.
        yield {"python-loads": folder, "node-loads": folder if node else ""}, uses
        lists = {path.read_bytes() for path in Path(folder).iterdir()}
    real_folder = cache(os.path.realpath)
    for listed in lists:
        paths = map(os.path.split, os.fsdecode(listed).split("\0")[:-1])
        uses.processes.append({os.path.join(real_folder(above), name) for above, name in paths})


@contextmanager
def _watching(files: Collection[str], uses: Uses) -> Iterator[None]:
    """Note which files are opened, through Linux's inotify."""
    libc = ctypes.CDLL(None)
    if not files or not hasattr(libc, "inotify_init1"):
        yield
        return
    descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    try:
        watches = {
            file: libc.inotify_add_watch(descriptor, os.fsencode(file), _IN_OPEN | _IN_ONESHOT)
            for file in files
        }
        yield
        if -1 not in watches.values():  # the user may have run out of watches
            events = list(_events(descriptor))
            fired = {watch for watch, mask in events if mask & _IN_OPEN}
            if not any(mask & _IN_OVERFLOW for _, mask in events):
                uses.opened = {file for file, watch in watches.items() if watch in fired}
    finally:
        if descriptor >= 0:
            os.close(descriptor)


def _events(descriptor: int) -> Iterator[tuple[int, int]]:
    with suppress(BlockingIOError):
        while True:
            # The event of a watch on a file carries no name, so all have one size.
            for watch, mask, _, _ in _EVENT.iter_unpack(os.read(descriptor, 4096 * _EVENT.size)):
                yield watch, mask
