"""Lets a command connect only to the servers that it has started, and to those that it was given.

The kernel asks this process about each `listen` and `connect`, by seccomp's user notification.
Landlock's ports would not do: they either stop a test's own server, or admit the old ones.
"""

import ctypes
import errno
import os
import socket
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .kernel import NO_NEW_PRIVILEGES, call, is_within, read

NAME_SERVER = "a name server"

# The kernel's name for the architecture, then seccomp, connect, listen and truncate.
_MACHINES = {"x86_64": (0xC000003E, 317, 42, 50, 76), "aarch64": (0xC00000B7, 277, 203, 201, 45)}
_IO_URING_SETUP = 425
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
_SET_FILTER, _NEW_LISTENER, _CONTINUE = 1, 8, 1
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_QUESTION, _REPLY = struct.Struct("=QI4xi12x6Q"), struct.Struct("=QqiI")
_LISTENING, _DNS = "0A", 53
_CLOCK_TICK = 0.01
_ANY_ADDRESS = ("0.0.0.0", "::")


class Connections:
    """The filter holds for this process and for all that it starts from now on.

    Allowed servers are `ADDRESS:PORT` or a socket's path. Sockets in the own folders are the
    command's. Each server that is refused gets a line in the log.
    """

    def __init__(
        self, allowed: Sequence[str], own_folders: Sequence[str], log: str, *, no_truncate: bool
    ) -> None:
        if os.uname().machine not in _MACHINES:
            raise OSError(errno.ENOSYS, "this processor is not known", "seccomp")
        architecture, seccomp, connect, self._listen, truncate = _MACHINES[os.uname().machine]
        self._allowed = set(allowed)
        self._own_folders = own_folders
        self._own_sockets: set[str] = set()
        self._refused: set[str] = set()
        self._log = log
        self._started = time.time() - _CLOCK_TICK
        # A ring could connect with no system call. Programs do without one.
        fates = {connect: _ASK, self._listen: _ASK, _IO_URING_SETUP: _FAIL | errno.ENOSYS}
        if no_truncate:
            fates[truncate] = _FAIL | errno.EACCES
        self._listener = _install(seccomp, architecture, fates)

    def fileno(self) -> int:
        return self._listener

    def answer(self) -> None:
        """Answer the next question. The process that asked may be gone by now."""
        question = ctypes.create_string_buffer(_QUESTION.size)
        with suppress(OSError):
            call("ioctl", self._listener, _RECEIVE, question)
            ticket, pid, number, descriptor, address, size, *_ = _QUESTION.unpack(question.raw)
            reply = _REPLY.pack(ticket, 0, -errno.ECONNREFUSED, 0)
            if self._admits(
                pid, number, f"/proc/{pid}/fd/{descriptor & 0xFFFFFFFF}", address, size
            ):
                reply = _REPLY.pack(ticket, 0, 0, _CONTINUE)
            call("ioctl", self._listener, _SEND, reply)

    def _admits(self, pid: int, number: int, handle: str, address: int, size: int) -> bool:
        try:
            if number == self._listen:
                self._own_sockets.add(str(os.stat(handle).st_ino))
                return True
            server = self._foreign_server(pid, handle, _memory(pid, address, size & 0xFF))
        except (OSError, ValueError, OverflowError):
            return number == self._listen
        if server is not None:
            self._note(server)
        return server is None

    def _foreign_server(self, pid: int, handle: str, address: bytes) -> str | None:
        family = int.from_bytes(address[:2], sys.byteorder)
        if family == socket.AF_UNIX:
            server, is_own = self._unix_server(pid, address[2:])
        elif family in (socket.AF_INET, socket.AF_INET6):
            port = int.from_bytes(address[2:4], "big")
            host = _host(address[4:8] if family == socket.AF_INET else address[8:24])
            if not os.getxattr(handle, "system.sockprotoname").startswith((b"TCP", b"MPTCP")):
                # Names are looked up only where there is a server to find.
                return NAME_SERVER if port == _DNS and not self._allowed else None
            server = f"{host}:{port}"
            is_own = server in self._allowed or self._listens_at(pid, host, port)
            if is_own:
                self._allowed.add(server)  # the kernel's tables are slow to read
        else:
            return None
        return None if is_own or server in self._allowed else server

    def _unix_server(self, pid: int, name: bytes) -> tuple[str, bool]:
        if name.startswith(b"\0"):
            server = os.fsdecode(name.replace(b"\0", b"@"))
            rows = (line.split(None, 7) for line in read(f"/proc/{pid}/net/unix").splitlines())
            return server, any(row[7:] == [server] and row[6] in self._own_sockets for row in rows)
        typed = os.fsdecode(name.partition(b"\0")[0]).replace("/proc/self/", f"/proc/{pid}/")
        path = os.path.realpath(os.path.join(f"/proc/{pid}/cwd", typed))
        if not os.path.exists(path):
            return path, True
        is_own = any(is_within(path, folder) for folder in self._own_folders)
        # An older socket is dead in an overlay, unless its folder could only be bound.
        is_new = os.stat(path).st_ctime > self._started
        return path, is_own and is_new and not os.statvfs(path).f_flag & os.ST_RDONLY

    def _listens_at(self, pid: int, host: str, port: int) -> bool:
        bound = {at: inode for at, on, inode in listeners(f"/proc/{pid}") if on == port}
        if host in bound:
            return bound[host] in self._own_sockets
        wide = [inode for at, inode in bound.items() if at in _ANY_ADDRESS or host in _ANY_ADDRESS]
        return bool(wide) and self._own_sockets.issuperset(wide) and _is_this_machine(host)

    def _note(self, server: str) -> None:
        if server not in self._refused:
            self._refused.add(server)
            with suppress(OSError), open(self._log, "ab") as log:
                log.write(os.fsencode(server) + b"\n")


def listeners(process: str = "/proc/self") -> Iterator[tuple[str, int, str]]:
    """Yield the address, port and inode of each TCP server in a process's network."""
    for table in (f"{process}/net/tcp", f"{process}/net/tcp6"):
        for row in map(str.split, read(table).splitlines() if os.path.exists(table) else []):
            if row[3] == _LISTENING:
                address, port = row[1].split(":")
                words = [int(address[at : at + 8], 16) for at in range(0, len(address), 8)]
                yield _host(struct.pack(f"={len(words)}I", *words)), int(port, 16), row[9]


def _host(packed: bytes) -> str:
    if packed.startswith(bytes(10) + b"\xff\xff"):
        packed = packed[12:]
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)


def _is_this_machine(host: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as s:
        s.bind((host, 0))
        return True
    return False


def _memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


def _install(seccomp: int, architecture: int, fates: dict[int, int]) -> int:
    """Classic BPF: an operation, how far to jump if it holds and if not, and an operand."""
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), (_RETURN, 0, 0, _ALLOW)]
    steps.append((_LOAD, 0, 0, 0))
    for number, fate in fates.items():
        steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, fate)]
    steps.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    return call("syscall", seccomp, _SET_FILTER, _NEW_LISTENER, program)
