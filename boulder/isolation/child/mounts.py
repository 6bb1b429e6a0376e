"""Builds a view of the whole file system in which every write is thrown away.

The kernel will not lay an overlay on a folder that has a mount below it. So such a folder is made
again in memory, and each of its children gets an overlay. A UNIX socket is dead in an overlay.
"""

import glob
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress

from .kernel import call, is_within, read

_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 4096, 16384, 1 << 18
# statvfs reports nosuid, nodev and noexec by the same bits as mount takes them.
_KEPT_FLAGS = 2 | 4 | 8
_DETACH = 2
_PIVOT_ROOT = {"x86_64": 155, "aarch64": 41}
_LARGEST_COPY = 8 * 2**20
_DEVICES = ("null", "zero", "full", "random", "urandom", "fuse", "kvm", "kfd", "dri", "nvidia*")
_STREAMS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}


class View:
    """The folder holds the view's root and its layers, and stays writable inside it.

    The writable paths are folders that belong to other users, or lie below such folders. In a
    user namespace the kernel cannot copy those up by itself.
    """

    def __init__(self, folder: str, writable: Sequence[str], *, nests: bool) -> None:
        self._nests = nests
        self._root = f"{folder}/root"
        self._layers = f"{folder}/layers"
        self._writable = writable
        self._count = 0
        self._mounts = _mount_types()

    def enter(self, shared: str, sockets: Sequence[str], *, in_memory: bool) -> None:
        """Make the view this process's root. The shared folder and the sockets stay real."""
        call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)
        _mount_new("tmpfs", self._root)
        os.mkdir(self._layers)
        if in_memory:
            _mount_new("tmpfs", self._layers)
        self._rebuild("/")
        self._add_kernel_folders()
        self._bind(shared)
        for path in sockets:
            with suppress(OSError):  # its server may have ended
                self._bind(path)
        os.chdir(self._root)
        call("syscall", _PIVOT_ROOT.get(os.uname().machine, -1), ".", ".")
        call("umount2", ".", _DETACH)
        os.chdir("/")

    def _add(self, path: str) -> None:
        found = os.lstat(path)
        if stat.S_ISLNK(found.st_mode):
            os.symlink(os.readlink(path), self._root + path)
        elif stat.S_ISDIR(found.st_mode):
            os.mkdir(self._root + path)
            if any(mount.startswith(f"{path}/") for mount in self._mounts):
                self._rebuild(path)
            else:
                self._overlay(path)
        elif stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_COPY:
            with open(path, "rb") as real, open(self._root + path, "wb") as copy:
                copy.write(real.read())
            _take_after(path, self._root + path)
        elif stat.S_ISREG(found.st_mode) or found.st_rdev == os.stat(os.devnull).st_rdev:
            self._bind(path, read_only=True)

    def _rebuild(self, folder: str) -> None:
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            if path not in ("/proc", "/sys", "/dev") and self._mounts.get(path) != "autofs":
                with suppress(OSError):  # gone by now, or closed to this user anyway
                    self._add(path)
        _take_after(folder, self._root + folder)

    def _overlay(self, folder: str) -> None:
        self._count += 1
        upper, work = (f"{self._layers}/{self._count}{kind}" for kind in ("", "-work"))
        os.mkdir(upper)
        os.mkdir(work)
        for below in self._folders_to_make(folder):
            os.mkdir(upper + below)
        for below in (*reversed(self._folders_to_make(folder)), ""):
            _take_after(folder + below, upper + below)
        lower, upper, work = (re.sub(r"([\\,:])", r"\\\1", each) for each in (folder, upper, work))
        options = f"lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"
        try:
            call("mount", "overlay", self._root + folder, "overlay", 0, options)
        except OSError:
            self._bind(folder, read_only=True)

    def _folders_to_make(self, top: str) -> list[str]:
        """Return the writable folders below this one and those that lead to them, parents first."""
        inside = [path[len(top) :] for path in self._writable if is_within(path, top)]
        ends = ((path, end) for path in inside for end in range(1, len(path) + 1))
        return sorted({path[:end] for path, end in ends if path[end : end + 1] in ("/", "")})

    def _add_kernel_folders(self) -> None:
        _mount_new("proc", f"{self._root}/proc")
        if not self._nests:  # the kernel mounts no new /proc where a part of the old is covered
            _bind(f"{self._root}/proc/sys", f"{self._root}/proc/sys", read_only=True)
        with suppress(OSError):
            os.mkdir(f"{self._root}/sys")
            call("mount", "/sys", f"{self._root}/sys", None, _BIND | _RECURSIVE, None)
            _make_read_only(f"{self._root}/sys")
        _mount_new("devpts", f"{self._root}/dev/pts", "newinstance,ptmxmode=0666")
        os.symlink("pts/ptmx", f"{self._root}/dev/ptmx")
        for name, descriptor in _STREAMS.items():
            os.symlink(f"/proc/self/fd{descriptor}", f"{self._root}/dev/{name}")
        for device in (path for name in _DEVICES for path in glob.glob(f"/dev/{name}")):
            self._bind(device)
        with suppress(OSError):
            self._add("/dev/shm")

    def _bind(self, path: str, *, read_only: bool = False) -> None:
        target = self._root + path
        if os.path.isdir(path):
            os.makedirs(target, exist_ok=True)
        elif not os.path.lexists(target):
            os.close(os.open(target, os.O_CREAT))
        _bind(path, target, read_only=read_only)


def _mount_types() -> dict[str, str]:
    """Return the type of what is mounted on top at each mount point."""
    found = {}
    for line in read("/proc/self/mountinfo").split("\n")[:-1]:
        point = re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), line.split(" ")[4])
        found[point] = line.partition(" - ")[2].split(" ")[0]
    return found


def _mount_new(kind: str, target: str, options: str | None = None) -> None:
    os.makedirs(target, exist_ok=True)
    call("mount", kind, target, kind, _KEPT_FLAGS if kind == "proc" else 0, options)


def _bind(source: str, target: str, *, read_only: bool) -> None:
    call("mount", source, target, None, _BIND, None)
    if read_only:
        try:
            _make_read_only(target)
        except OSError:
            call("umount2", target, _DETACH)
            raise


def _make_read_only(target: str) -> None:
    kept = os.statvfs(target).f_flag & _KEPT_FLAGS
    call("mount", None, target, None, _REMOUNT | _BIND | _READ_ONLY | kept, None)


def _take_after(real: str, made: str) -> None:
    """Give it the real one's times and owner, or else the rights that this user has there."""
    found = os.stat(real)
    mode = stat.S_IMODE(found.st_mode)
    try:
        os.chown(made, found.st_uid, found.st_gid)
    except OSError:
        rights = ((0o400, os.R_OK), (0o200, os.W_OK), (0o100, os.X_OK))
        mode = (mode & ~0o700) | sum(bit for bit, right in rights if os.access(real, right))
    os.chmod(made, mode)
    os.utime(made, ns=(found.st_atime_ns, found.st_mtime_ns))
