"""The wrapper of a watched check: it starts a tracer beside itself, then becomes the check.

So the check keeps its process id, its signals and its exit code. The tracer stays for as long as
any process that the check started, since their calls would fail without it. It sees each path
through Linux's ptrace and seccomp, and imports little, since it starts before every such check.
"""

import os
import signal
import stat
import sys

from boulder.checks.reuse import journal as kinds
from boulder.checks.reuse.journal import Journal, Servers
from boulder.checks.reuse.kernel import (
    ALL_CHILDREN,
    EVENT_SECCOMP,
    EVENT_STOP,
    Kernel,
    PathUse,
    memory,
)

_CURRENT_FOLDER = -100
_NO_FOLLOW = 0x100
_LONGEST_PATH = 4096
_MOST_INTERPRETERS = 4
_POLLING_RING = 2
# What a use notes, and whether it follows a final link.
_PLAIN_USES = {
    "look": ((kinds.LOOKED,), True),
    "look-at-link": ((kinds.LOOKED,), False),
    "touch": ((kinds.TOUCHED,), True),
    "list": ((kinds.LISTED,), True),
    "write": ((kinds.WROTE,), True),
    "replace": ((kinds.WROTE,), False),
    "make": ((kinds.MADE,), False),
    "link": ((kinds.READ, kinds.TOUCHED), False),
    "move": ((kinds.READ, kinds.WROTE), False),
}
_CANNOT_RUN = 127


def main() -> None:
    """Run the command in the arguments, and write a journal to the path that comes before it."""
    journal, argv = Journal(sys.argv[1]), sys.argv[2:]
    variables = _variables()
    try:
        kernel = Kernel()
        _start_tracer(kernel, journal)
        kernel.stop_at_paths()
        journal.note(kinds.BEGAN)
    except (OSError, ValueError):
        pass  # the check runs all the same, and the journal stays empty
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, variables)
    except OSError:
        journal.note(kinds.UNSTARTED)
        os._exit(_CANNOT_RUN)


def _variables() -> dict[bytes, bytes]:
    """Return the variables as this process got them. Python may have added LC_CTYPE since."""
    try:
        with open("/proc/self/environ", "rb") as file:
            pairs = (item.partition(b"=") for item in file.read().split(b"\0"))
    except OSError:
        return dict(os.environb)
    return {name: value for name, _, value in pairs if name}


def _start_tracer(kernel: Kernel, journal: Journal) -> None:
    """Start the tracer as a grandchild, so that the check has no child that it does not know of."""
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
    """Note the check's calls until no process is left, which raises ChildProcessError."""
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


def _note_call(kernel: Kernel, journal: Journal, calls: "Calls", pid: int) -> None:
    try:
        calls.note(pid, *kernel.call_of(pid))
    except Exception:  # whatever goes wrong here, the check must go on
        if _is_stopped(kernel, pid):
            journal.note(kinds.MISSED, "runs a program that cannot be looked into")


def _is_stopped(kernel: Kernel, pid: int) -> bool:
    """Return whether the process still waits. One that was killed never made its call."""
    try:
        kernel.call_of(pid)
    except ProcessLookupError:
        return False
    except OSError:
        return True
    return True


class Calls:
    """Notes in the journal what each system call of the check's living processes means."""

    def __init__(self, journal: Journal, pids: set[int]) -> None:
        self._journal = journal
        self._servers = Servers(journal, pids)
        self._last_path: dict[int, str] = {}

    def note(self, pid: int, name: str, uses: list[PathUse], arguments: list[int]) -> None:
        for use in uses:
            self._note_use(pid, use, arguments)
        if not uses:
            self._note_other(pid, name, arguments)

    def _note_use(self, pid: int, use: PathUse, arguments: list[int]) -> None:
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
            self._journal.use(kinds.NAMED, pid, path)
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
            self._journal.use(kinds.LOOKED, pid, path, follow=follow)
            return
        if access != os.O_WRONLY and not flags & os.O_TRUNC:
            self._journal.use(kinds.READ, pid, path, follow=follow)
        if flags & os.O_APPEND:
            self._journal.use(kinds.APPENDED, pid, path, follow=follow)
        elif access != os.O_RDONLY or flags & os.O_CREAT:
            self._journal.use(kinds.WROTE, pid, path, follow=follow)

    def _note_run(self, pid: int, path: str) -> None:
        """Note a program and its interpreters, which the kernel finds with no call to see."""
        for _ in range(_MOST_INTERPRETERS):
            real, mode = self._journal.use(kinds.READ, pid, path)
            if not stat.S_ISREG(mode):
                return
            if os.geteuid() != 0 and _is_privileged(real, mode):
                self._journal.note(
                    kinds.HINDERED, f"runs {os.path.basename(real)}, with privileges"
                )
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
            self._journal.note(kinds.HINDERED, "traces processes itself")
        elif name == "foreign":
            self._journal.note(kinds.MISSED, "runs a program for another architecture")
        elif name != "io_uring_setup" or not _is_nodes_event_ring(pid, arguments[1]):
            self._journal.note(kinds.MISSED, f"reaches files through {name}")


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
    """Return whether pytest only asks if a name on its walk is a folder, as it does of each."""
    return before in (f"{path}/conda-meta/history", f"{path}/pyvenv.cfg")


def _is_privileged(path: str, mode: int) -> bool:
    """Return whether a program has privileges, like sudo. It loses them while it is traced."""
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
    """Return whether this is the ring that Node makes for epoll, which reaches no file."""
    flags = int.from_bytes(memory(pid, parameters + 8, 4), sys.byteorder)
    program = os.path.basename(os.readlink(f"/proc/{pid}/exe"))
    return program in ("node", "nodejs") and not flags & _POLLING_RING
