"""Noticing that a check hands work to a process outside the watch, such as Docker or a daemon."""

import errno
import os
import sys

from boulder.reuse.watch.journal import CLOSED_PORT, LOOKED, MISSED, Journal

_UNIX, _INET, _INET6 = 1, 2, 10
_DNS = 53
# SQL Server, Oracle, MySQL, Postgres, RabbitMQ, Redis, Kafka, Elasticsearch, Memcached and MongoDB.
# Any other port of another machine may be a package registry's, or a proxy's.
_DATA_STORES = (1433, 1521, 3306, 5432, 5672, 6379, 9092, 9200, 11211, 27017)
_ANOTHERS = "talks to a server that it did not start,"
_LISTENING = "0A"
# The C library asks these about names and users, and logs to them.
_SYSTEM = (
    *("/run/nscd/", "/run/systemd/", "/run/dbus/", "/run/avahi-daemon/"),
    *("/var/lib/sss/", "/dev/log"),
)


class Servers:
    """Addresses are the bytes of a `sockaddr`."""

    def __init__(self, journal: Journal, pids: set[int]) -> None:
        self._journal, self._pids = journal, pids
        self._own: set[str | int] = set()

    def note_own(self, pid: int, address: bytes) -> None:
        if _family(address) == _UNIX:
            self._own.add(_socket_name(pid, address))

    def note_call(self, pid: int, address: bytes) -> None:
        """Note a server that the check did not start, or that is not there."""
        port = int.from_bytes(address[2:4], "big")
        if _family(address) == _UNIX:
            self._note_socket(pid, _socket_name(pid, address))
        elif _is_local(address):
            self._note_port(pid, port)
        elif port in _DATA_STORES and _family(address) in (_INET, _INET6):
            self._journal.note(MISSED, f"{_ANOTHERS} on port {port} of another machine")

    def _note_socket(self, pid: int, name: str) -> None:
        if name in self._own or name.startswith(_SYSTEM):
            return
        if name.startswith("@") or os.path.exists(name):
            self._journal.note(MISSED, f"{_ANOTHERS} at {name}")
        else:
            self._journal.use(LOOKED, pid, name)

    def _note_port(self, pid: int, port: int) -> None:
        if port == _DNS or port in self._own:
            return
        sockets = listeners(pid, port)
        if not sockets:
            self._journal.note(CLOSED_PORT, str(port))
        elif any(sockets & _open_files(each) for each in self._pids):
            self._own.add(port)
        else:
            self._journal.note(MISSED, f"{_ANOTHERS} on port {port}")


def _family(address: bytes) -> int:
    return int.from_bytes(address[:2], sys.byteorder)


def _socket_name(pid: int, address: bytes) -> str:
    if address[2:3] == b"\0":
        return "@" + os.fsdecode(address[3:].replace(b"\0", b""))
    name = os.fsdecode(address[2:].partition(b"\0")[0])
    return os.path.realpath(os.path.join(f"/proc/{pid}/cwd", name))


def _is_local(address: bytes) -> bool:
    """Whether it is any of this machine's addresses. The kernel lets only those be bound."""
    import socket  # most checks connect to nothing

    family = _family(address)
    if family == _INET:
        place: tuple[object, ...] = (socket.inet_ntop(family, address[4:8]), 0)
    elif family == _INET6:
        scope = int.from_bytes(address[24:28], sys.byteorder)
        place = (socket.inet_ntop(family, address[8:24]), 0, 0, scope)
    else:
        return False
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as trial:
            trial.bind(place)
    except OSError as error:
        return error.errno != errno.EADDRNOTAVAIL
    return True


def listeners(pid: int, port: int) -> set[str]:
    """Return the TCP sockets that listen on this port, in that process's network."""
    found = set()
    for table in (f"/proc/{pid}/net/tcp", f"/proc/{pid}/net/tcp6"):
        if os.path.exists(table):
            with open(table, encoding="ascii") as lines:
                for fields in map(str.split, lines):
                    if fields[3] == _LISTENING and fields[1].endswith(f":{port:04X}"):
                        found.add(f"socket:[{fields[9]}]")
    return found


def _open_files(pid: int) -> set[str]:
    """Those that stay open for long enough to be read."""
    found = set()
    try:
        numbers = os.listdir(f"/proc/{pid}/fd")
    except OSError:
        numbers = []
    for number in numbers:
        try:
            found.add(os.readlink(f"/proc/{pid}/fd/{number}"))
        except OSError:
            continue
    return found
