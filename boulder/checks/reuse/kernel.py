"""The system calls that name a path, and the kernel's means of stopping a process at each."""

import ctypes
import os
import struct

# Each call's number on x86_64 and on aarch64. Then what it does, and which arguments hold the
# folder that a path starts from, the path, and the flags.
_TABLE = (
    ("open", 2, None, ("open", None, 0, 1)),
    ("openat", 257, 56, ("open", 0, 1, 2)),
    ("openat2", 437, 437, ("open-how", 0, 1, 2)),
    ("creat", 85, None, ("write", None, 0, None)),
    ("truncate", 76, 45, ("write", None, 0, None)),
    ("stat", 4, None, ("look", None, 0, None)),
    ("lstat", 6, None, ("look-at-link", None, 0, None)),
    ("newfstatat", 262, 79, ("look", 0, 1, 3)),
    ("statx", 332, 291, ("look", 0, 1, 2)),
    ("statfs", 137, 43, ("look", None, 0, None)),
    ("access", 21, None, ("look", None, 0, None)),
    ("faccessat", 269, 48, ("look", 0, 1, None)),
    ("faccessat2", 439, 439, ("look", 0, 1, 3)),
    ("readlink", 89, None, ("look-at-link", None, 0, None)),
    ("readlinkat", 267, 78, ("look-at-link", 0, 1, None)),
    ("getxattr", 191, 8, ("look", None, 0, None)),
    ("lgetxattr", 192, 9, ("look-at-link", None, 0, None)),
    ("listxattr", 194, 11, ("look", None, 0, None)),
    ("inotify_add_watch", 254, 27, ("look", None, 1, None)),
    ("chdir", 80, 49, ("look", None, 0, None)),
    ("chmod", 90, None, ("touch", None, 0, None)),
    ("fchmodat", 268, 53, ("touch", 0, 1, None)),
    ("fchmodat2", 452, 452, ("touch", 0, 1, 3)),
    ("chown", 92, None, ("touch", None, 0, None)),
    ("fchownat", 260, 54, ("touch", 0, 1, 4)),
    ("utimensat", 280, 88, ("touch", 0, 1, 3)),
    ("execve", 59, 221, ("run", None, 0, None)),
    ("execveat", 322, 281, ("run", 0, 1, None)),
    ("getdents", 78, None, ("list", 0, None, None)),
    ("getdents64", 217, 61, ("list", 0, None, None)),
    ("mkdir", 83, None, ("make", None, 0, None)),
    ("mkdirat", 258, 34, ("make", 0, 1, None)),
    ("mknodat", 259, 33, ("replace", 0, 1, None)),
    ("rmdir", 84, None, ("replace", None, 0, None)),
    ("unlink", 87, None, ("replace", None, 0, None)),
    ("unlinkat", 263, 35, ("replace", 0, 1, None)),
    ("symlink", 88, None, ("replace", None, 1, None)),
    ("symlinkat", 266, 36, ("replace", 1, 2, None)),
    ("link", 86, None, ("link", None, 0, None), ("replace", None, 1, None)),
    ("linkat", 265, 37, ("link", 0, 1, None), ("replace", 2, 3, None)),
    ("rename", 82, None, ("move", None, 0, None), ("replace", None, 1, None)),
    ("renameat", 264, 38, ("move", 0, 1, None), ("replace", 2, 3, None)),
    ("renameat2", 316, 276, ("move", 0, 1, None), ("replace", 2, 3, None)),
    ("bind", 49, 200),
    ("connect", 42, 203),
    ("io_uring_setup", 425, 425),
    ("open_by_handle_at", 304, 265),
    ("mount", 165, 40),
    ("move_mount", 429, 429),
    ("chroot", 161, 51),
    ("pivot_root", 155, 41),
    ("setns", 308, 268),
    ("ptrace", 101, 117),
)
# The table's column, the kernel's name for the architecture, and the number of `clone`.
_MACHINES = {"x86_64": (0, 0xC000003E, 56), "aarch64": (1, 0xC00000B7, 220)}

PathUse = tuple[str, int | None, int | None, int | None]

_CONT, _SEIZE, _LISTEN, _GET_SYSCALL_INFO = 7, 0x4206, 0x4208, 0x420E
# Follow fork, vfork and clone, report exec and seccomp, and kill the check if the tracer dies.
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
EVENT_SECCOMP, EVENT_STOP = 7, 128
ALL_CHILDREN = 0x40000000
_SET_SECCOMP, _SET_NO_NEW_PRIVS, _SET_PTRACER = 22, 38, 0x59616D61
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _TRACE = 0x7FFF0000, 0x7FF00000
_X32, _CLONE_UNTRACED = 0x40000000, 0x800000
_INFO = struct.Struct("=4xI16xQ6Q")


class Kernel:
    """Linux's ptrace and seccomp. It raises OSError where the system does not allow something."""

    def __init__(self) -> None:
        system = os.uname()
        if system.sysname != "Linux" or system.machine not in _MACHINES or struct.calcsize("P") < 8:
            raise OSError("not a Linux that is known")
        if os.readlink("/proc/self") != str(os.getpid()):
            raise OSError("/proc shows other processes")
        column, self._architecture, self._clone = _MACHINES[system.machine]
        self._calls: dict[int, tuple[str, list[PathUse]]] = {self._clone: ("clone", [])}
        for name, on_x86, on_arm, *uses in _TABLE:
            if (number := (on_x86, on_arm)[column]) is not None:
                self._calls[number] = (name, list(uses))
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._libc.ptrace.argtypes = [ctypes.c_long] * 4
        self._libc.prctl.argtypes = [ctypes.c_long] * 5
        self._info = ctypes.create_string_buffer(_INFO.size)
        if tuple(int(part) for part in system.release.split("-")[0].split(".")[:2]) < (5, 3):
            raise OSError("too old to tell a call's arguments")

    def allow_tracer(self, pid: int) -> None:
        """Let that process trace this one. Only Yama needs this, and without Yama it fails."""
        self._libc.prctl(_SET_PTRACER, pid, 0, 0, 0)

    def attach(self, pid: int) -> None:
        _checked(self._libc.ptrace(_SEIZE, pid, 0, _OPTIONS))

    def resume(self, pid: int, signal: int = 0) -> None:
        """Let a process go on. It may be killed at any moment, so a failure means nothing."""
        self._libc.ptrace(_CONT, pid, 0, signal)

    def leave_stopped(self, pid: int) -> None:
        self._libc.ptrace(_LISTEN, pid, 0, 0)

    def call_of(self, pid: int) -> tuple[str, list[PathUse], list[int]]:
        """Return the name, uses and arguments of the call at which a process has stopped."""
        address = ctypes.addressof(self._info)
        _checked(self._libc.ptrace(_GET_SYSCALL_INFO, pid, _INFO.size, address))
        architecture, number, *arguments = _INFO.unpack(self._info.raw)
        if architecture != self._architecture or number not in self._calls:
            return "foreign", [], arguments
        return *self._calls[number], arguments

    def stop_at_paths(self) -> None:
        """Make this process, and all that it starts, stop at the calls of the table."""
        steps = self._filter()
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
        _checked(self._libc.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        _checked(self._libc.prctl(_SET_SECCOMP, 2, ctypes.addressof(program), 0, 0))

    def _filter(self) -> list[tuple[int, int, int, int]]:
        """Return classic BPF: an operation, its jumps if it holds and if not, and an operand."""
        numbers = [number for number in self._calls if number != self._clone]
        steps = [
            (_LOAD, 0, 0, 4),
            (_IF_EQUAL, 1, 0, self._architecture),
            (_RETURN, 0, 0, _TRACE),
            (_LOAD, 0, 0, 0),
            (_IF_AT_LEAST, len(numbers) + 4, 0, _X32),
        ]
        steps += [(_IF_EQUAL, len(numbers) - i + 3, 0, number) for i, number in enumerate(numbers)]
        return [
            *steps,
            (_IF_EQUAL, 0, 2, self._clone),
            (_LOAD, 0, 0, 16),
            (_IF_ANY_BIT, 1, 0, _CLONE_UNTRACED),
            (_RETURN, 0, 0, _ALLOW),
            (_RETURN, 0, 0, _TRACE),
        ]


def memory(pid: int, address: int, size: int) -> bytes:
    """Read a stopped process's memory. An address that is not mapped gives no bytes."""
    descriptor = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, size, address)
    except (OSError, OverflowError):
        return b""
    finally:
        os.close(descriptor)


def _checked(answer: int) -> None:
    if answer < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
