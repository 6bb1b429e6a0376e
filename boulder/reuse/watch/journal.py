"""What the tracer writes down: each use of a path, once, with its links resolved.

A line is a letter for its kind, `+` or `-` for whether the path was there, its text and a NUL.
"""

import os
import stat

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
