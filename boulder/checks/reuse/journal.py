"""What the tracer writes down: each use of a path, once, and each server outside the watch.

A line is a letter for its kind, `+` or `-` for whether the path was there, its text and a NUL.
"""

import errno
import os
import stat
import sys

# NAMED is less than LOOKED: all that was learnt is whether it is a file or a folder.
NAMED, LOOKED, READ, LISTED = "n", "l", "r", "d"
WROTE, APPENDED, TOUCHED, MADE = "w", "a", "t", "m"
# The watch began; it missed something; it may have changed what the check did; there was no check.
BEGAN, MISSED, HINDERED, UNSTARTED = "B", "M", "H", "U"
# The check tried a port of this machine on which no server listened.
CLOSED_PORT = "P"

_MOST_LINKS = 40
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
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


class Journal:
    """The journal's file. Each line is written at once, so it is whole whenever the check ends."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._written: set[tuple[str, str]] = set()
        self._folders: dict[str, str] = {"": ""}

    def note(self, kind: str, text: str = "", *, existed: bool = True) -> None:
        if (kind, text) in self._written:
            return
        self._written.add((kind, text))
        line = os.fsencode(f"{kind}{'+' if existed else '-'}{text}\0")
        if os.write(self._file, line) != len(line):
            raise SystemExit("the journal is cut short")

    def use(self, kind: str, pid: int, path: str, *, follow: bool = True) -> tuple[str, int]:
        """Note the use of an absolute path, and return the real path and its mode, or 0."""
        found = self._resolve(pid, path, follow, 0)
        if found is None:
            return "", 0
        real, mode = found
        if kind in (WROTE, APPENDED, MADE):
            self._note_path(LOOKED, real.rpartition("/")[0], stat.S_IFDIR)
        if kind == WROTE and (stat.S_ISDIR(mode) or stat.S_ISLNK(mode)):
            self._folders = {"": ""}
        self._note_path(kind, real, mode)
        return found

    def _note_path(self, kind: str, real: str, mode: int) -> None:
        if real.startswith("/dev/shm/") or not f"{real}/".startswith(_NOT_FILES):
            self.note(kind, real or "/", existed=bool(mode))

    def _resolve(self, pid: int, path: str, follow: bool, links: int) -> tuple[str, int] | None:
        """Return the real path and its mode, or None if a folder is missing. The top is ""."""
        parent, _, name = path.rpartition("/")
        folder = self._folder(pid, parent, links)
        if folder is None:
            return None
        if name in ("", "."):
            return folder, stat.S_IFDIR
        if name == "..":
            self._note_path(LOOKED, folder, stat.S_IFDIR)
            return folder.rpartition("/")[0], stat.S_IFDIR
        if folder == "/proc" and name in ("self", "thread-self"):
            name = str(pid)
        real = f"{folder}/{name}"
        try:
            mode = os.lstat(real).st_mode
            if not (follow and stat.S_ISLNK(mode)) or links > _MOST_LINKS:
                return real, mode
            target = os.readlink(real)
        except OSError:
            return real, 0
        self._note_path(READ, real, mode)
        return self._resolve(pid, os.path.join(f"{folder}/", target), True, links + 1)

    def _folder(self, pid: int, path: str, links: int) -> str | None:
        if path in self._folders:
            return self._folders[path]
        found = self._resolve(pid, path, True, links)
        if found is None:
            return None
        real, mode = found
        if not stat.S_ISDIR(mode):
            self._note_path(NAMED, real, mode)
            return None
        if not path.startswith(_NOT_FILES):  # these differ by process
            self._folders[path] = real
        return real


class Servers:
    """Notes work that a check hands to a server, such as Docker. An address is a `sockaddr`."""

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
    """Return whether an address is this machine's. The kernel lets only those be bound."""
    import socket  # most checks connect to nothing

    family = _family(address)
    if family == _INET:
        endpoint: tuple[object, ...] = (socket.inet_ntop(family, address[4:8]), 0)
    elif family == _INET6:
        scope = int.from_bytes(address[24:28], sys.byteorder)
        endpoint = (socket.inet_ntop(family, address[8:24]), 0, 0, scope)
    else:
        return False
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as attempt:
            attempt.bind(endpoint)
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
    """Return a process's open files, of those that stay open for long enough to be read."""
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
