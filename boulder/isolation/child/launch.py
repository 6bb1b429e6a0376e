"""Runs a command under the rules in a JSON file. `boulder.isolation.rules` says what they mean.

Three processes take part. The first stays in the process group that Boulder ends. The keeper
leaves that group, so that it lives to end each descendant, even one that called setsid. The last
gives up its rights and becomes the command.
"""

import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from . import landlock
from .connections import Connections
from .kernel import call, exit_code, fork, guarded, read, wait_for

OUT_OF_MEMORY = "boulder: stopped, for using far more memory than the unchanged check"

_CHILD_SUBREAPER = 36
_NOT_FOUND = 127
_POLL_SECONDS, _WEIGH_SECONDS = 0.005, 0.25

Rules = dict[str, Any]


def main(rules_file: str, *command: str) -> int:
    rules = json.loads(read(rules_file))
    return guarded(lambda: _launch(rules, command))


def _launch(rules: Rules, command: tuple[str, ...]) -> int:
    # As this process got them: Python may have added LC_CTYPE since.
    pairs = (item.partition("=") for item in read("/proc/self/environ").split("\0"))
    variables = {name: value for name, _, value in pairs if name}
    if rules["enter"]:
        _enter(rules["enter"], rules["cwd"])
    lifeline, held = os.pipe()

    def keep() -> int:
        os.close(held)
        return _keep(lifeline, rules, command, variables)

    def let_go(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.close(held)

    keeper = fork(keep)
    signal.signal(signal.SIGTERM, let_go)
    return wait_for(keeper)


def _enter(pid: int, cwd: str) -> None:
    """Join an overlay's namespaces. The user's comes first, as it gives the right to the rest."""
    kinds = ("user", "ipc", "net", "pid", "mnt")
    theirs = [f"/proc/{pid}/ns/{kind}" for kind in kinds if not _shares(pid, kind)]
    for namespace in [os.open(path, os.O_RDONLY) for path in theirs]:
        call("setns", namespace, 0)
    os.chdir(cwd)


def _shares(pid: int, kind: str) -> bool:
    return os.readlink(f"/proc/{pid}/ns/{kind}") == os.readlink(f"/proc/self/ns/{kind}")


def _keep(lifeline: int, rules: Rules, command: tuple[str, ...], variables: dict[str, str]) -> int:
    """Run the command until it ends or the lifeline closes, then end all that it left."""
    os.setsid()
    call("prctl", _CHILD_SUBREAPER, 1, 0, 0, 0)
    guards = _connection_guards(rules)
    child = fork(lambda: _become(command, variables, rules))
    watched, weighed = [lifeline, *(guard.fileno() for guard in guards)], time.monotonic()
    try:
        # A rule on /proc/self lasts only while the kernel keeps that folder in its cache.
        os.open(f"/proc/{child}", os.O_RDONLY)
        while lifeline not in (ready := select.select(watched, [], [], _POLL_SECONDS)[0]):
            if ready:
                guards[0].answer()
            ended, status = os.waitpid(-1, os.WNOHANG)
            if ended == child:
                return exit_code(status)
            if rules["memory"] and time.monotonic() > weighed + _WEIGH_SECONDS:
                weighed = time.monotonic()
                if max(_descendants().values(), default=0) > rules["memory"]:
                    print(f"\n{OUT_OF_MEMORY}", file=sys.stderr, flush=True)
                    return 128 + signal.SIGKILL
        return 128 + signal.SIGTERM
    finally:
        _end_descendants()


def _connection_guards(rules: Rules) -> list[Connections]:
    if rules["servers"] is None:
        return []
    no_truncate = rules["write"] is not None and not landlock.guards_truncate()
    try:
        folders = rules["write"] or ["/"]
        return [Connections(rules["servers"], folders, rules["log"], no_truncate=no_truncate)]
    except OSError:
        # Such filters do not nest. With a network of its own, the command needs none.
        if not rules["is_offline"]:
            raise
        return []


def _end_descendants() -> None:
    # Each orphan becomes the keeper's child, so this reaches every generation in turn.
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            for pid in _descendants():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.waitpid(-1, 0)


def _descendants() -> dict[int, int]:
    """Return the bytes of memory that each process below this one holds."""
    children: dict[int, dict[int, int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            fields = read(f"/proc/{name}/stat").rpartition(")")[2].split()
            size = int(fields[21]) * os.sysconf("SC_PAGESIZE")
            children.setdefault(int(fields[1]), {})[int(name)] = size
    found: dict[int, int] = {}
    pending = [os.getpid()]
    while pending:
        generation = children.pop(pending.pop(), {})
        found |= generation
        pending += generation
    return found


def _become(command: tuple[str, ...], variables: dict[str, str], rules: Rules) -> int:
    # In a group of its own, a command that signals its group cannot end the keeper.
    os.setpgid(0, 0)
    if rules["read"] is not None:
        landlock.allow_only(rules["read"], rules["write"])
    elif rules["write"] is not None:
        landlock.allow_all_but(rules["unreadable"], rules["write"])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, variables)
    except FileNotFoundError:
        print(f"sh: {os.path.basename(command[0])}: not found", file=sys.stderr, flush=True)
        return _NOT_FOUND
