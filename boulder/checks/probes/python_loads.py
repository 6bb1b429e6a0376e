"""Lists the modules that a Python in a check has loaded. node_loads.cjs is its twin."""

from __future__ import annotations

import atexit
import os
import sys

# Taken now, since tests replace them and fake the file system.
from os import close, getpid, urandom, write
from os import open as open_descriptor


def start(folder: str) -> None:
    # A `.pth` file loads its modules into every process, used or not.
    at_start = set(sys.modules)
    script = os.path.abspath("".join(getattr(sys, "argv", [])[:1]))
    atexit.register(_write, folder, script, at_start)


def _write(folder: str, script: str, at_start: set[str]) -> None:
    modules = [module for name, module in sys.modules.copy().items() if name not in at_start]
    files = [script, *filter(None, map(_file_of, modules))]
    flags = os.O_WRONLY | os.O_CREAT
    try:
        descriptor = open_descriptor(f"{folder}/{getpid()}-{urandom(4).hex()}", flags, 0o600)
        write(descriptor, os.fsencode("".join(f"{file}\0" for file in files)))
        close(descriptor)
    except OSError:  # a daemon may outlive its check
        pass


def _file_of(module: object) -> str | None:
    """Return its file without asking the module, which would wake one that loads lazily."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return file if isinstance(file, str) else None
