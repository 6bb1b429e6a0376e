"""What the tracer writes down: each use of a path, once, with its links resolved.

A line is a letter for its kind, `+` or `-` for whether the path was there, its text and a NUL.
"""

import errno
import os
import signal
import stat
import sys

from boulder.checks.reuse.kernel import ALL_CHILDREN, EVENT_SECCOMP, EVENT_STOP, Kernel, Use, memory

# NAMED is less than LOOKED: all that was learnt is whether it is a file or a folder.
NAMED, LOOKED, READ, LISTED = "n", "l", "r", "d"
WROTE, APPENDED, TOUCHED, MADE = "w", "a", "t", "m"
# The watch began; it missed something; it may have changed what the check did; there was no check.
BEGAN, MISSED, HINDERED, UNSTARTED = "B", "M", "H", "U"
# The check tried a port of this machine on which no server listened.
CLOSED_PORT = "P"

_MOST_LINKS = 40
_NOT_FILES = ("/proc/", "/sys/", "/dev/")


class Journal:
    """Each line is written at once, so that the file is whole whenever the check ends."""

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
        """Note the use of an absolute path. Gives the real path, and its mode or 0."""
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
        """None if a folder on the way is missing. The root of the file system is ""."""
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


_CURRENT_FOLDER = -100
_NO_FOLLOW = 0x100
_LONGEST_PATH = 4096
_MOST_INTERPRETERS = 4
_POLLING_RING = 2
# What a use notes, and whether it follows a final link.
_PLAIN_USES = {
    "look": ((LOOKED,), True),
    "look-at-link": ((LOOKED,), False),
    "touch": ((TOUCHED,), True),
    "list": ((LISTED,), True),
    "write": ((WROTE,), True),
    "replace": ((WROTE,), False),
    "make": ((MADE,), False),
    "link": ((READ, TOUCHED), False),
    "move": ((READ, WROTE), False),
}


class Calls:
    """`pids` are the check's living processes."""

    def __init__(self, journal: Journal, pids: set[int]) -> None:
        self._journal = journal
        self._servers = Servers(journal, pids)
        self._last_path: dict[int, str] = {}

    def note(self, pid: int, name: str, uses: list[Use], arguments: list[int]) -> None:
        for use in uses:
            self._note_use(pid, use, arguments)
        if not uses:
            self._note_other(pid, name, arguments)

    def _note_use(self, pid: int, use: Use, arguments: list[int]) -> None:
        what, folder_at, path_at, flags_at = use
        name = "."
        if path_at is not None:
            text = memory(pid, arguments[path_at], _LONGEST_PATH)
            name = os.fsdecode(text.partition(b"\0")[0])
        if not name:  # a file that is open already
            return
        folder = _CURRENT_FOLDER if folder_at is None else _as_int(arguments[folder_at])
        path = _absolute(pid, folder, name)
        if path is None:
            return
        flags = 0 if flags_at is None else arguments[flags_at]
        before, self._last_path[pid] = self._last_path.get(pid, ""), path
        if what == "look" and _is_pytests_question(before, path):
            self._journal.use(NAMED, pid, path)
        elif what == "open-how":
            self._note_open(pid, path, int.from_bytes(memory(pid, flags, 8), sys.byteorder))
        elif what == "open":
            self._note_open(pid, path, flags)
        elif what == "run":
            self._note_run(pid, path)
        else:
            noted, follows = _PLAIN_USES[what]
            for kind in noted:
                self._journal.use(kind, pid, path, follow=follows and not flags & _NO_FOLLOW)

    def _note_open(self, pid: int, path: str, flags: int) -> None:
        follow, access = not flags & os.O_NOFOLLOW, flags & os.O_ACCMODE
        if flags & os.O_DIRECTORY:
            self._journal.use(LOOKED, pid, path, follow=follow)
            return
        if access != os.O_WRONLY and not flags & os.O_TRUNC:
            self._journal.use(READ, pid, path, follow=follow)
        if flags & os.O_APPEND:
            self._journal.use(APPENDED, pid, path, follow=follow)
        elif access != os.O_RDONLY or flags & os.O_CREAT:
            self._journal.use(WROTE, pid, path, follow=follow)

    def _note_run(self, pid: int, path: str) -> None:
        """The kernel finds a script's interpreter by itself, with no call to see."""
        for _ in range(_MOST_INTERPRETERS):
            real, mode = self._journal.use(READ, pid, path)
            if not stat.S_ISREG(mode):
                return
            if os.geteuid() != 0 and _is_privileged(real, mode):
                self._journal.note(HINDERED, f"runs {os.path.basename(real)}, with privileges")
                return
            interpreter = _interpreter_of(real)
            if not interpreter:
                return
            path = _absolute(pid, _CURRENT_FOLDER, interpreter) or ""

    def _note_other(self, pid: int, name: str, arguments: list[int]) -> None:
        if name == "bind":
            self._servers.note_own(pid, memory(pid, arguments[1], min(arguments[2], 128)))
        elif name == "connect":
            self._servers.note_call(pid, memory(pid, arguments[1], min(arguments[2], 128)))
        elif name in ("ptrace", "clone"):
            self._journal.note(HINDERED, "traces processes itself")
        elif name == "foreign":
            self._journal.note(MISSED, "runs a program for another architecture")
        elif name != "io_uring_setup" or not _is_nodes_event_ring(pid, arguments[1]):
            self._journal.note(MISSED, f"reaches files through {name}")


def _as_int(argument: int) -> int:
    return (argument + 2**31) % 2**32 - 2**31


def _absolute(pid: int, folder: int, name: str) -> str | None:
    if name.startswith("/"):
        return name
    start = "cwd" if folder == _CURRENT_FOLDER else f"fd/{folder}"
    try:
        found = os.readlink(f"/proc/{pid}/{start}")
    except FileNotFoundError:  # the call will fail too
        return None
    return f"{found}/{name}" if found.startswith("/") else None


def _is_pytests_question(before: str, path: str) -> bool:
    """Of each name on its walk, pytest asks whether it is an environment, and then a folder."""
    return before in (f"{path}/conda-meta/history", f"{path}/pyvenv.cfg")


def _is_privileged(path: str, mode: int) -> bool:
    """Such a program, like sudo, gets no privileges while it is traced."""
    try:
        return bool(
            mode & (stat.S_ISUID | stat.S_ISGID) or os.getxattr(path, "security.capability")
        )
    except OSError:
        return False


def _interpreter_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            line = file.readline(256)
    except OSError:
        return ""
    words = line[2:].split()
    return os.fsdecode(words[0]) if line.startswith(b"#!") and words else ""


def _is_nodes_event_ring(pid: int, parameters: int) -> bool:
    """Node always makes one ring, for epoll. It reaches files only through a polling one."""
    flags = int.from_bytes(memory(pid, parameters + 8, 4), sys.byteorder)
    program = os.path.basename(os.readlink(f"/proc/{pid}/exe"))
    return program in ("node", "nodejs") and not flags & _POLLING_RING


_CANNOT_RUN = 127


def main() -> None:
    """The arguments are the journal's path and the command."""
    journal, argv = Journal(sys.argv[1]), sys.argv[2:]
    variables = _variables()
    try:
        kernel = Kernel()
        _start_tracer(kernel, journal)
        kernel.stop_at_paths()
        journal.note(BEGAN)
    except (OSError, ValueError):
        pass  # the check runs all the same, and the journal stays empty
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, variables)
    except OSError:
        journal.note(UNSTARTED)
        os._exit(_CANNOT_RUN)


def _variables() -> dict[bytes, bytes]:
    """As this process got them: Python may have added LC_CTYPE since."""
    try:
        with open("/proc/self/environ", "rb") as file:
            pairs = (item.partition(b"=") for item in file.read().split(b"\0"))
    except OSError:
        return dict(os.environb)
    return {name: value for name, _, value in pairs if name}


def _start_tracer(kernel: Kernel, journal: Journal) -> None:
    """As a grandchild, so that the check has no child that it does not know of."""
    check = os.getpid()
    (from_tracer, to_check), (from_check, to_tracer) = os.pipe(), os.pipe()
    if child := os.fork():
        os.close(to_check)
        os.waitpid(child, 0)
        kernel.allow_tracer(int(os.read(from_tracer, 32)))
        os.write(to_tracer, b"go")
        if not os.read(from_tracer, 32):
            raise OSError("the tracer could not attach")
        return
    try:
        os.close(to_tracer)
        os.setsid()
        os.chdir("/")
        os.closerange(0, 3)
        if os.fork() == 0:
            os.write(to_check, b"%d" % os.getpid())
            os.read(from_check, 32)
            kernel.attach(check)
            os.write(to_check, b"attached")
            _trace(kernel, journal, check)
    finally:
        os._exit(0)


def _trace(kernel: Kernel, journal: Journal, check: int) -> None:
    """Ends, by ChildProcessError, when no process is left."""
    pids = {check}
    calls, is_over = Calls(journal, pids), False
    while True:
        pid, status = os.waitpid(-1, ALL_CHILDREN)
        if not os.WIFSTOPPED(status):
            pids.discard(pid)
            is_over = is_over or pid == check
            continue
        pids.add(pid)
        event, stopped_by = status >> 16, os.WSTOPSIG(status)
        if event == EVENT_SECCOMP and not is_over:
            _note_call(kernel, journal, calls, pid)
        if event == EVENT_STOP and stopped_by != signal.SIGTRAP:
            kernel.leave_stopped(pid)
        elif event:
            kernel.resume(pid)
        else:
            kernel.resume(pid, stopped_by)


def _note_call(kernel: Kernel, journal: Journal, calls: Calls, pid: int) -> None:
    try:
        calls.note(pid, *kernel.call_of(pid))
    except Exception:  # whatever goes wrong here, the check must go on
        if _is_stopped(kernel, pid):
            journal.note(MISSED, "runs a program that cannot be looked into")


def _is_stopped(kernel: Kernel, pid: int) -> bool:
    """One that was killed in the meantime never made its call."""
    try:
        kernel.call_of(pid)
    except ProcessLookupError:
        return False
    except OSError:
        return True
    return True
