"""Runs a command under Landlock: `python -I -S launcher.py RULES.json COMMAND...`.

It is a script, and uses the standard library alone. Three processes take part. The first stays in
the process group that Boulder ends. The keeper leaves that group, so that it lives to end each
descendant, even one that called setsid. The last gives up its rights and becomes the command.
"""

import ctypes
import json
import os
import select
import signal
import stat
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_CAPABILITY_VERSION_3 = 0x20080522

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
# How many file rights the kernel knows, from each Landlock version on. The 17th is UNIX sockets.
_RIGHT_COUNTS = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
# From version 6: no abstract sockets or signals to the outside.
_SCOPES = 0b11

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# Not all of /proc, which shows every process's command line.
_PROC = ("self", "cpuinfo", "meminfo", "stat", "loadavg", "uptime", "version", "sys/vm")

_libc = ctypes.CDLL(None, use_errno=True)


def main(rules_file: str, *command: str) -> int:
    with open(rules_file, "rb") as file:
        rules = json.load(file)
    lifeline, held = os.pipe()

    def keep() -> int:
        os.close(held)
        return _keep(lifeline, lambda: _become(command, rules["read"], rules["write"]))

    def let_go(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.close(held)

    keeper = _fork(keep)
    signal.signal(signal.SIGTERM, let_go)
    return _exit_code(os.waitpid(keeper, 0)[1])


def _keep(lifeline: int, start: Callable[[], int]) -> int:
    """Run `start` until it ends or the lifeline closes, then end all that it left."""
    os.setsid()
    _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = _fork(start)
    try:
        # A rule on /proc/self lasts only while the kernel keeps that folder in its cache.
        os.open(f"/proc/{child}", os.O_RDONLY)
        while not select.select([lifeline], [], [], 0.01)[0]:
            ended, status = os.waitpid(-1, os.WNOHANG)
            if ended == child:
                return _exit_code(status)
        return 128 + signal.SIGTERM
    finally:
        _end_descendants()


def _end_descendants() -> None:
    # Each orphan becomes the keeper's child, so this reaches every generation in turn.
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            children = [int(name) for name in os.listdir("/proc") if _is_child(name)]
            for child in children:
                os.kill(child, signal.SIGKILL)
            for child in children:
                os.waitpid(child, 0)


def _is_child(name: str) -> bool:
    with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
        return name.isdigit() and int(file.read().rpartition(b")")[2].split()[1]) == os.getpid()
    return False


def _become(command: tuple[str, ...], read: list[str], write: list[str]) -> int:
    # In a group of its own, a command that signals its group cannot end the keeper.
    os.setpgid(0, 0)
    _restrict([*read, *(f"/proc/{name}" for name in _PROC)], [*write, *_DEVICES])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command[0], command)


def _restrict(read: list[str], write: list[str]) -> None:
    version = _call("syscall", _CREATE_RULESET, 0, 0, 1)
    everything = (1 << max(n for since, n in _RIGHT_COUNTS.items() if since <= version)) - 1
    handled = struct.pack("=QQQ", everything, 0, _SCOPES if version >= 6 else 0)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for paths, rights in ((read, _READ), (write, everything)):
        for path in paths:
            with suppress(FileNotFoundError, PermissionError):
                _allow(ruleset, path, rights)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    # Root's capabilities include ways round Landlock.
    _call("capset", struct.pack("=Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _ON_FILES
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)


def _call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _fork(work: Callable[[], int]) -> int:
    if pid := os.fork():
        return pid
    code = 126
    try:
        code = work()
    except OSError as error:
        print(f"cannot start under Landlock: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(code)


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
