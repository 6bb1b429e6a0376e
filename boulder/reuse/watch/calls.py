"""What each system call of a check means for the journal."""

import os
import stat
import sys

from boulder.reuse.watch import journal as kinds
from boulder.reuse.watch.journal import Journal
from boulder.reuse.watch.kernel import Use, memory
from boulder.reuse.watch.servers import Servers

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
        """The kernel finds a script's interpreter by itself, with no call to see."""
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
