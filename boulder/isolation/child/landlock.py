"""Landlock: a process gives up the right to read or write all but some paths."""

import os
import stat
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .kernel import NO_NEW_PRIVILEGES, call, is_within

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_CAPABILITY_VERSION_3 = 0x20080522

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_DEVICE_CONTROL, _UNIX_SOCKETS = 1 << 15, 1 << 16
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
# How many file rights the kernel knows, from each Landlock version on.
_RIGHT_COUNTS = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
# From version 6, these stay within the confined processes.
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# Not all of /proc, which shows every process's command line.
_PROC = ("self", "cpuinfo", "meminfo", "stat", "loadavg", "uptime", "version", "sys/vm")


def allow_only(read: Sequence[str], write: Sequence[str]) -> None:
    """Confine a program that is not trusted: it gets these paths, and no socket outside them."""
    readable = [*read, *(f"/proc/{name}" for name in _PROC)]
    rules = [(path, _READ) for path in readable] + [(path, -1) for path in (*write, *_DEVICES)]
    _restrict(rules, unhandled=0, scopes=_ABSTRACT_SOCKETS | _SIGNALS)
    # Root's capabilities include ways round Landlock.
    call("capset", struct.pack("=Ii", _CAPABILITY_VERSION_3, 0), bytes(24))


def allow_all_but(unreadable: Sequence[str], write: Sequence[str]) -> None:
    """Confine a trial: it reads all but these files, and writes only these paths and its output."""
    streams = ("/proc/self/fd/1", "/proc/self/fd/2")
    rules = [("/", _READ_DIR), *((path, _READ) for path in _around("/", set(unreadable)))]
    rules += [(path, -1) for path in (*write, *streams, *_DEVICES)]
    _restrict(rules, unhandled=_DEVICE_CONTROL | _UNIX_SOCKETS, scopes=_SIGNALS)


def guards_truncate() -> bool:
    return _version() >= 3


def _around(path: str, files: set[str]) -> Iterator[str]:
    """Yield the fewest paths that cover everything but these files. Landlock can only allow."""
    below = {file for file in files if is_within(file, path)}
    if not below:
        yield path
    elif path not in below:
        with suppress(OSError):
            for entry in list(os.scandir(path)):
                if not entry.is_symlink():
                    yield from _around(entry.path, below)


def _version() -> int:
    return call("syscall", _CREATE_RULESET, 0, 0, 1)


def _restrict(rules: Sequence[tuple[str, int]], unhandled: int, scopes: int) -> None:
    version = _version()
    known = (1 << max(count for since, count in _RIGHT_COUNTS.items() if since <= version)) - 1
    handled = known & ~unhandled
    attributes = struct.pack("=QQQ", handled, 0, scopes if version >= 6 else 0)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules:
        with suppress(OSError):  # what is absent, or a pipe, needs no rule
            _allow(ruleset, path, rights & handled)
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, ruleset, 0)


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _ON_FILES
        call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)
