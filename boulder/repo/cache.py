"""The one cache: bytes by key, for what only saves time.

Whatever is wrong with an entry, it reads as absent. That is so if it is damaged, was written by
another release, lies behind a link, or is tracked by git, since a change could commit an entry of
its own making.
"""

import json
import os
import zlib
from contextlib import suppress
from functools import cached_property
from typing import Any

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.files import write_file
from boulder.repo.git import repository
from boulder.repo.workspace import RESULTS, State
from boulder.version import VERSION

_CHECKSUM_SIZE = 4


class Cache:
    """A folder with a file for each key, which keeps the `most` that were last written."""

    def __init__(
        self, state: State, name: str, most: int, *, under: str = RESULTS, sealed: bool = False
    ) -> None:
        self._state = state
        self._under = under
        self._folder = os.path.normpath(f"{under}/{name}")
        self._most = most
        self._sealed = sealed  # by its user, so that git need not be asked who wrote an entry

    def get(self, key: str) -> bytes | None:
        with suppress(BoulderError, OSError):
            data = self._read(key)
            if data is not None and (self._sealed or not self._is_tracked):
                return data
        return None

    def put(self, key: str, data: bytes) -> None:
        """Keep the entry if that is possible. In an agent's sandbox it may not be."""
        with suppress(BoulderError, OSError):
            if self._read(key) == data:
                return
            folder = self._state.folder(self._folder)
            path = self._state.path(f"{self._folder}/{key}")
            write_file(path, _checksum(key, data) + data, mode=0o600)
            entries = sorted(folder.iterdir(), key=lambda entry: entry.lstat().st_mtime_ns)
            for old in entries[: -self._most]:
                old.unlink()

    def get_json(self, key: str) -> Any:
        return json.loads(self.get(key) or "null")

    def put_json(self, key: str, value: object) -> None:
        self.put(key, json.dumps(value, separators=(",", ":")).encode())

    def keys(self) -> list[str]:
        try:
            return self._state.names(self._folder)
        except BoulderError:  # a link, through which nothing is read either
            return []

    def drop(self, key: str) -> None:
        """Remove the entry. Unlike `put` it raises if it cannot, or the entry would still count."""
        with suppress(BoulderError, FileNotFoundError, NotADirectoryError, IsADirectoryError):
            os.unlink(self._state.path(self._folder) / key)

    def _read(self, key: str) -> bytes | None:
        stored = self._state.read(f"{self._folder}/{key}", limits.LOCAL_STATE) or b""
        data = stored[_CHECKSUM_SIZE:]
        return data if stored.startswith(_checksum(key, data)) else None

    @cached_property
    def _is_tracked(self) -> bool:
        """Whether git tracks a file in the folder, or a submodule that holds it."""
        git = repository(self._state.root)
        if git is None:
            return False
        tracked = git.paths("ls-files", "-z", "--", f":(literal,icase){self._under}")
        own = f"{self._folder}/".lower()
        paths = (f"{path}/".lower() for path in tracked)
        return any(path.startswith(own) or own.startswith(path) for path in paths)


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(f"{VERSION} {key}".encode())).to_bytes(_CHECKSUM_SIZE)
