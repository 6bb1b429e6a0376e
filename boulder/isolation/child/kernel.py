"""Calls into the C library, and child processes."""

import ctypes
import os
import sys
from collections.abc import Callable

CANNOT_START = 126
NO_NEW_PRIVILEGES = 38

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    """Call a function that sets errno. Text is passed as a C string."""
    result: int = getattr(_libc, function)(*map(_as_argument, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), function)
    return result


def _as_argument(value: object) -> object:
    if isinstance(value, int):
        return ctypes.c_long(value)
    if isinstance(value, str):
        return os.fsencode(value)
    return value


def fork(work: Callable[[], int]) -> int:
    """Start a child that exits with what the work returns, and return its id."""
    if pid := os.fork():
        return pid
    code = CANNOT_START
    try:
        code = guarded(work)
    finally:
        os._exit(code)


def guarded(work: Callable[[], int]) -> int:
    """Do the work, and turn a refusal by the system into a line and an exit code."""
    try:
        return work()
    except OSError as error:
        print(f"cannot isolate: {error.filename}: {error.strerror}", file=sys.stderr, flush=True)
        return CANNOT_START


def wait_for(child: int) -> int:
    return exit_code(os.waitpid(child, 0)[1])


def exit_code(status: int) -> int:
    """Return the code that a shell would give."""
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def is_within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")
