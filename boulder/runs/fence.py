"""What an agent may edit, as a plain file. A hook runs before each edit, and cannot load models.

The file holds a checksum of everything that it was worked out from, git's HEAD included. So it is
never believed after a switch of branch or a hand edit, whether or not Boulder saw that happen.
"""

import json
import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.files import read_file, write_file
from boulder.repo.patterns import TOOL_CACHES, Patterns, ProtectedFromChange, Translations
from boulder.repo.state import RESULTS, RUNS, State
from boulder.version import VERSION

HOOK_STATE = f"{RUNS}/.hooks"
FENCE_FILE = f"{HOOK_STATE}/fence.json"

_FORMAT = 1
_SOURCES = (
    *("boulder.toml", "pyproject.toml", "boulder.yaml"),
    *(f"{RUNS}/open.json", f"{RUNS}/current", f"{RESULTS}/outputs.txt"),
)
_OF_THIS_WORK_TREE = ("HEAD", "logs/HEAD", "reftable/tables.list")
_SHARED_REFS = (
    *("packed-refs", "reftable/tables.list", "refs/heads/main", "refs/heads/master"),
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
)


class Fence(NamedTuple):
    """`protected` has each setting that counts. `excused` files are in scope beside `allow`.

    `reports` and `ignored` are what verifying writes, which is no part of the tree.
    `translations` spare the hook the import of pathspec, which would be a sixth of its time.
    """

    protected: list[list[str]]
    plan_path: str | None
    allow: list[str]
    excused: list[str]
    reports: list[str]
    ignored: list[str]
    translations: Translations

    def protected_paths(self) -> ProtectedFromChange:
        return ProtectedFromChange(*self.protected, known=self.translations)

    def allowed_paths(self) -> Patterns:
        return Patterns(self.allow, known=self.translations)

    def cache_paths(self) -> Patterns:
        return Patterns(TOOL_CACHES, known=self.translations)

    def translate(self) -> None:
        """Fill `translations`. A pattern that has none fails where it is used."""
        with suppress(ValueError, re.error):
            self.cache_paths()
            self.protected_paths()
            self.allowed_paths()


def kept_fence(root: Path) -> Fence | None:
    """None if there is none, or if anything that it came from has changed."""
    with suppress(BoulderError, OSError, ValueError, LookupError, TypeError, RecursionError):
        kept = json.loads(State(root).read(FENCE_FILE, limits.RECORD) or b"")
        is_ours = (kept["version"], kept["boulder"]) == (_FORMAT, VERSION)
        if is_ours and kept["sources"] == checksums(root, kept["runFiles"]):
            return Fence(**kept["fence"])
    return None


def keep_fence(root: Path, fence: Fence, run_files: list[str], sources: list[int]) -> None:
    kept = {"version": _FORMAT, "boulder": VERSION, "runFiles": run_files, "sources": sources}
    with suppress(BoulderError, OSError):  # it only saves time
        write_hook_state(root, FENCE_FILE, kept | {"fence": fence._asdict()})


def write_hook_state(root: Path, path: str, document: object) -> None:
    """Without the work tree's lock, which a hook must not wait for."""
    state = State(root)
    state.folder(HOOK_STATE)
    write_file(state.path(path), json.dumps(document).encode())


def checksums(root: Path, run_files: Iterable[str]) -> list[int]:
    files = [*(root / path for path in (*_SOURCES, *run_files)), *_git_files(root)]
    return [zlib.crc32(_content(file)) for file in files]


def _git_files(root: Path) -> list[Path]:
    """Those that say where HEAD and the default branch are. Asking git would cost a process."""
    own = root / ".git"
    if own.is_file():
        own = root / _line(own).removeprefix("gitdir: ")
    shared = own / _line(own / "commondir")
    refs = list(_SHARED_REFS)
    if (head := _line(own / "HEAD")).startswith("ref: "):
        refs.append(head.removeprefix("ref: "))
    return [*(own / name for name in _OF_THIS_WORK_TREE), *(shared / name for name in refs)]


def _line(file: Path) -> str:
    return os.fsdecode(_content(file)).strip()


def _content(file: Path) -> bytes:
    return read_file(file, limits.LOCAL_STATE) or b""
