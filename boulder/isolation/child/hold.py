"""Makes an overlay's namespaces, and holds them until its standard input closes.

It prints the id of their first process, which prints a dot once the view is ready. When that
process ends, the kernel ends all others in there and drops every mount.
"""

import fcntl
import json
import os
import signal
import socket
import struct
from contextlib import suppress
from typing import Any

from .kernel import call, fork, guarded, read, wait_for
from .mounts import View

_MOUNTS, _IPC, _USERS, _PIDS, _NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_SET_FLAGS, _UP = 0x8914, 1


def main(settings: str) -> int:
    return guarded(lambda: _hold(json.loads(settings)))


def _hold(settings: dict[str, Any]) -> int:
    _unshare(_MOUNTS | _IPC | _USERS | _PIDS | (_NETWORK if settings["is_offline"] else 0))
    first = fork(lambda: _serve(settings))
    os.write(1, b"%d\n" % first)
    return wait_for(first)


def _serve(settings: dict[str, Any]) -> int:
    if settings["is_offline"]:
        with socket.socket(socket.AF_UNIX) as handle:
            fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    view = View(settings["folder"], settings["writable"], nests=settings["nests"])
    view.enter(settings["shared"], settings["sockets"], in_memory=settings["in_memory"])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # orphans leave no zombies
    os.write(1, b".\n")
    os.read(0, 1)
    return 0


def _unshare(namespaces: int) -> None:
    """Keep the user's ids. Root keeps everyone's, which only a process outside can grant."""
    own = {"uid_map": os.geteuid(), "gid_map": os.getegid()}
    pid = os.getpid()
    unshared, tell = os.pipe()

    def grant_all() -> int:
        os.close(tell)
        os.read(unshared, 1)
        for name in own:
            ranges = map(str.split, read(f"/proc/self/{name}").splitlines())
            with suppress(OSError):
                _write(f"/proc/{pid}/{name}", "".join(f"{at} {at} {n}\n" for at, _, n in ranges))
        return 0

    granter = fork(grant_all) if os.geteuid() == 0 else None
    try:
        call("unshare", namespaces)
    except OSError as error:
        raise OSError(error.errno, "not allowed", "user namespaces") from None
    os.close(tell)
    if granter:
        wait_for(granter)
    if not read("/proc/self/gid_map"):
        _write("/proc/self/setgroups", "deny")
    for name, number in own.items():
        if not read(f"/proc/self/{name}"):
            _write(f"/proc/self/{name}", f"{number} {number} 1")


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())
