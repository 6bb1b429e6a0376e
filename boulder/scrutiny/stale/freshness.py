"""Whether a product was built from a source as it is now.

File times give the first answer. A checkout alone changes them, so where they say no, three
witnesses may still say yes: an earlier `verify`, git's reflog, and TypeScript's build info.
"""

import hashlib
import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.git import Git, is_tracked
from boulder.repo.workspace import RESULTS, State
from boulder.schema import Model, dump_json
from boulder.scrutiny.change.diff import differences
from boulder.scrutiny.products import Build

_MEMORY = f"{RESULTS}/builds.json"
_KEPT = 5000
_SECOND = 10**9
_LONGEST_CHECKOUT = 60
# These refuse to overwrite an edit, so a file that one of them rewrote was as committed.
_CHECKOUTS = ("checkout", "rebase", "pull", "merge")
_EMITS_NO_SCRIPT = re.compile(rb'"(?:affectedFilesPendingEmit|emitDeclarationOnly":true|errors")')
_log = logging.getLogger(__name__)


class SeenFresh(Model):
    """The blob that a source had, for each state of its products that was seen to be fresh."""

    version: Literal[1] = 1
    blobs: dict[str, str] = {}


class _Move(NamedTuple):
    commit: str
    second: int
    action: str


class Freshness:
    """Judges the builds of the changed sources. A deleted source has None for its blob."""

    def __init__(self, state: State, git: Git, tree: str, blobs: Mapping[str, str | None]) -> None:
        self._state, self._git, self._blobs = state, git, blobs
        self._root = state.root
        self._learned: dict[str, str] = {}
        # Many sources share one folder of products, and one history.
        self._stats = cache(self._stats_of)
        self._differing = cache(lambda commit: {e.path for e in differences(git, commit, tree)})

    def is_fresh(self, build: Build) -> bool:
        built = self._built_at(build)
        if built is None:
            return True
        if (remembered := self._remembered.get(_key(build, built))) is not None:
            is_fresh = remembered == self._blob(build)
        else:
            is_fresh = built >= self._edited_at(build.source)
            is_fresh = is_fresh or self._was_only_checked_out(build.source, built)
        if is_fresh or self._is_in_build_info(build):
            self.note_fresh(build)
            return True
        return False

    def _built_at(self, build: Build) -> int | None:
        """Return the newest time among the files, since a build rewrites only what it must."""
        return max((found.st_mtime_ns for found in self._stats(build.files)), default=None)

    def stamps(self, build: Build) -> list[tuple[int, int]]:
        """Return what changes when a file is written, even from a cache that keeps old times."""
        return [(found.st_ino, found.st_mtime_ns) for found in self._stats(build.files)]

    def look_again(self) -> None:
        """Forget the files' times, since a check may have built them."""
        self._stats.cache_clear()

    def note_fresh(self, build: Build) -> None:
        if (built := self._built_at(build)) is not None:
            self._learned[_key(build, built)] = self._blob(build)

    def save(self) -> None:
        if self._learned and not self._learned.items() <= self._remembered.items():
            newest = list((self._remembered | self._learned).items())[-_KEPT:]
            document = dump_json(SeenFresh(blobs=dict(newest)).to_json(), compact=True)
            with suppress(OSError):  # it is only a cache
                self._state.write(_MEMORY, document.encode())

    def _blob(self, build: Build) -> str:
        return self._blobs[build.source] or ""

    def _stats_of(self, files: tuple[str, ...]) -> list[os.stat_result]:
        paths = (self._root / file for file in files)
        return [path.stat() for path in paths if path.is_file()]

    def _edited_at(self, source: str) -> int:
        """Return the file's time, or that of the folder from which it was deleted."""
        path = self._root / source
        return next(each for each in (path, *path.parents) if each.exists()).stat().st_mtime_ns

    @cached_property
    def _remembered(self) -> dict[str, str]:
        try:
            data = self._state.read(_MEMORY, limits.LOCAL_STATE)
            # A change could commit a memory of its own making.
            if data and not is_tracked(self._root, _MEMORY):
                return read_json(SeenFresh, data, "evidence.invalid", _MEMORY).blobs
        except BoulderError:
            _log.debug("%s is damaged, so only file times count", _MEMORY)
        return {}

    def _was_only_checked_out(self, source: str, built: int) -> bool:
        """Whether HEAD had these bytes at the build, and checkouts took them away and back."""
        since = list(takewhile(lambda move: move.second >= built // _SECOND, self._moves))
        edited = self._edited_at(source) // _SECOND
        if not any(0 <= move.second - edited <= _LONGEST_CHECKOUT for move in since):
            return False
        if len(since) == len(self._moves):
            return False
        if source in self._differing(self._moves[len(since)].commit):
            return False
        for move in reversed(since):
            if source in self._differing(move.commit):
                return move.action.startswith(_CHECKOUTS)
            if move.action.startswith("reset"):  # a stash, which may have hidden what was built
                return False
        return False

    @cached_property
    def _moves(self) -> list[_Move]:
        """The last moves of HEAD, newest first."""
        log = self._git.run("log", "-g", "-100", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
        found = re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\} (.*)", os.fsdecode(log))
        return [_Move(commit, int(second), action) for commit, second, action in found]

    def _is_in_build_info(self, build: Build) -> bool:
        """Whether an incremental `tsc`, which rewrites nothing for a new time, has these bytes."""
        source = self._root / build.source
        if not source.name.endswith(("ts", "tsx")) or not source.is_file():
            return False
        digest = hashlib.sha256(source.read_bytes()).hexdigest().encode()
        product = Path(build.products[0])
        folders = (self._root / folder for folder in (product, *product.parents))
        infos = (path.read_bytes() for each in folders for path in each.glob("*.tsbuildinfo"))
        return any(
            digest in info and b'"outDir"' in info and not _EMITS_NO_SCRIPT.search(info)
            for info in infos
        )


def _key(build: Build, built: int) -> str:
    return hashlib.sha256(ascii((build.source, build.products, built)).encode()).hexdigest()[:32]
