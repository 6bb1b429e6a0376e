"""Lists the modules that a Python in a check has loaded. node_loads.cjs is its twin."""

from __future__ import annotations

import atexit
import os
import sys

# Taken now, since tests replace them and fake the file system.
from os import O_APPEND, O_CREAT, O_WRONLY, close, fsencode, write
from os import open as open_descriptor


class Loads:
    """A finder that finds nothing. It writes as imports go by, since a server ends by a signal."""

    def __init__(self, folder: str) -> None:
        self._path = f"{folder}/{os.getpid()}-{os.urandom(4).hex()}"
        self._last = ""
        # A `.pth` file loads its modules into every process, used or not.
        self._listed = set(sys.modules)
        self._write([os.path.abspath("".join(getattr(sys, "argv", [])[:1]))])

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        last, self._last = self._last, name
        self._add([last])

    def end(self) -> None:
        self._add(list(sys.modules))

    def _add(self, names: list[str]) -> None:
        files = {
            name: _file_of(sys.modules.get(name)) for name in names if name not in self._listed
        }
        loaded = {name: file for name, file in files.items() if file}
        if loaded and self._write(list(loaded.values())):
            self._listed.update(loaded)

    def _write(self, files: list[str]) -> bool:
        try:
            descriptor = open_descriptor(self._path, O_WRONLY | O_CREAT | O_APPEND, 0o600)
            write(descriptor, fsencode("".join(f"{file}\0" for file in files)))
            close(descriptor)
        except OSError:  # a daemon may outlive its check
            return False
        return True


def start(folder: str) -> None:
    loads = Loads(folder)
    sys.meta_path.insert(0, loads)
    atexit.register(loads.end)


def _file_of(module: object) -> str | None:
    """Return its file without asking the module, which would wake one that loads lazily."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return file if isinstance(file, str) else None
