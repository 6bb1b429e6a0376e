"""Watching which files the checks load and open, in the user's own run.

The rules about stale builds and installs judge what is seen here.
"""

from __future__ import annotations

import os
import re
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from boulder.checks.outcomes import Outcome
from boulder.repo.files import peek, stamps_of
from boulder.repo.git import Git
from boulder.repo.limits import CONFIG, LOCAL_STATE
from boulder.repo.temporary import temporary_folder
from boulder.repo.workspace import State
from boulder.scrutiny.diff import Diff
from boulder.scrutiny.products import SCRIPTS, Build, Freshness, builds_of

NODE_PIN_FILES = (
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
)

_IN_OPEN, _IN_OVERFLOW, _IN_ONESHOT = 0x20, 0x4000, 0x80000000
_EVENT = struct.Struct("iIII")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")


class StaleWatch:
    """A watch on one run of the checks. It is made before they start, to note the old builds."""

    def __init__(self, state: State, git: Git, base: str | None, tree: str) -> None:
        self.root = state.root
        self.started = time.time_ns()
        self.diff = Diff(git, base or tree, tree)
        self.freshness = Freshness(state, self.diff)
        self._old = {
            build: self.freshness.stamps(build)
            for build in builds_of(git, self.diff.entries)
            if (build.is_certain or self.diff.entries[build.source].after)
            and not self.freshness.is_fresh(build)
        }
        # Many builds share one folder of files.
        self.real_paths = cache(lambda files: {os.path.realpath(self.root / f) for f in files})
        self._processes: list[set[str]] = []
        self._opened: set[str] | None = None

    @contextmanager
    def watching(
        self, disk: Path | None = None, shared: Path | None = None
    ) -> Iterator[dict[str, str]]:
        """Yield the variables that make Python and Node list what they load.

        Isolated checks have the root's files at `disk`, and can write to the shared folder.
        """
        disk = disk or self.root
        files = {file for build in self._old for file in self.real_paths(build.files)}
        there = {_moved(file, self.root, disk): file for file in files}
        before = stamps_of(there)
        # Listing slows Node, so it is asked only when the answer can matter.
        asks_node = any(file.endswith(SCRIPTS) for file in files) or any(
            os.path.basename(path) in NODE_PIN_FILES for path in self.diff.entries
        )
        # Reuse takes a folder with this name for Boulder's own.
        with temporary_folder("check", shared) as folder, _inotify(there) as opened:
            yield {"python-loads": str(folder), "node-loads": str(folder) if asks_node else ""}
            self._processes, seen = _loaded(folder), opened()
        self._opened = seen and {there[file] for file in seen}
        if disk != self.root:
            self._processes = [{_moved(f, disk, self.root) for f in p} for p in self._processes]
            # What they built is thrown away, so it is neither old nor to be remembered as fresh.
            built = {there[file] for file, _ in stamps_of(there).items() ^ before.items()}
            self._old = {
                build: old
                for build, old in self._old.items()
                if built.isdisjoint(self.real_paths(build.files))
            }

    def usage(self, outcomes: Sequence[Outcome]) -> Usage:
        """Return what the checks used, and remember the products that they built."""
        still_old = self._not_rebuilt()
        for build in self._old.keys() - set(still_old):
            self.freshness.note_fresh(build)
        self.freshness.save()
        return Usage(self, outcomes, still_old, self._processes, self._opened)

    def usage_of_reused(self, read: Collection[str]) -> Usage:
        """Return what an earlier pass used, given the files that it read."""
        files = set(map(os.path.realpath, read))
        return Usage(self, [], self._not_rebuilt(), [files], files)

    def _not_rebuilt(self) -> list[Build]:
        self.freshness.look_again()
        return [build for build, old in self._old.items() if self.freshness.stamps(build) == old]


@dataclass
class Usage:
    """The files that the checks used, by real path, and the old builds that they left as they were.

    Each of the processes is what one Python or Node loaded. The opened files are those of the old
    builds that any program opened, or None where this system cannot tell.
    """

    watch: StaleWatch
    outcomes: Sequence[Outcome]
    old_builds: list[Build]
    processes: list[set[str]]
    opened: set[str] | None

    @cached_property
    def sites(self) -> list[Site]:
        """The folders of installed Python packages that the checks loaded from."""
        return _sites(self.watch.root, self.processes)


@dataclass(frozen=True)
class Package:
    """An installed package, by its folder of metadata: `NAME-VERSION.dist-info`."""

    metadata: Path

    @property
    def version(self) -> str:
        return self.metadata.stem.split("-")[1]

    def read(self, file: str) -> str:
        return os.fsdecode(peek(self.metadata, file, LOCAL_STATE.size))


@dataclass
class Site:
    """One `site-packages`. Its users are the repo's files that were loaded along with its own."""

    folder: Path
    loaded: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)

    @cached_property
    def packages(self) -> dict[str, Package]:
        found = self.folder.glob("*-[0-9]*.*-info")
        return {_normalized(path.name.partition("-")[0]): Package(path) for path in found}

    def loaded_of(self, package: Package) -> set[str]:
        """Return the package's loaded files. One that the system installed lists only its tops."""
        if record := package.read("RECORD"):
            return self.loaded & {line.partition(",")[0] for line in record.splitlines()}
        tops = package.read("top_level.txt").split()
        return {file for file in self.loaded if re.split(r"[/.]", file)[0] in tops}

    def copies_of(self, root: Path, source: str) -> set[str]:
        """Return the loaded files that were installed from the project that has this source."""
        folders = [root / folder for folder in Path(source).parents]
        manifests = (peek(folder, name, CONFIG.size) for folder in folders for name in _MANIFESTS)
        names = set(map(_normalized, _NAME.findall(os.fsdecode(b"\n".join(manifests)))))
        origins = re.compile("|".join(f'"{re.escape(each.as_uri())}"' for each in folders))
        return {
            file
            for name, package in self.packages.items()
            if name in names or origins.search(package.read("direct_url.json"))
            for file in self.loaded_of(package)
        }


def _sites(root: Path, processes: list[set[str]]) -> list[Site]:
    @cache
    def site_above(folder: str) -> str | None:
        if folder == os.path.dirname(folder) or "/node_modules/" in folder:
            return None
        return folder if _holds_packages(folder) else site_above(os.path.dirname(folder))

    sites: dict[str, Site] = {}
    for files in processes:
        by_site = defaultdict(set)
        for file in files:
            folder = site_above(os.path.dirname(file))
            if file.startswith(start := f"{folder or root}/"):
                by_site[folder].add(file.removeprefix(start))
        for folder in filter(None, by_site):
            site = sites.setdefault(folder, Site(Path(folder)))
            site.loaded |= by_site[folder]
            site.users |= by_site.get(None, set())
    return list(sites.values())


def _holds_packages(folder: str) -> bool:
    is_named_so = folder.endswith(("/site-packages", "/dist-packages"))
    return is_named_so or any(Path(folder).glob("*-*.dist-info"))


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _moved(file: str, old: Path, new: Path) -> str:
    return f"{new}{file.removeprefix(str(old))}" if file.startswith(f"{old}/") else file


def _loaded(folder: Path) -> list[set[str]]:
    """Return the files that each process has listed in this folder."""
    real_folder = cache(os.path.realpath)
    processes = []
    for listed in {path.read_bytes() for path in folder.iterdir()}:
        paths = map(os.path.split, os.fsdecode(listed).split("\0")[:-1])
        processes.append({os.path.join(real_folder(above), name) for above, name in paths})
    return processes


@contextmanager
def _inotify(files: Collection[str]) -> Iterator[Callable[[], set[str] | None]]:
    """Yield a function that says which of the files were opened, or None if that is unknown."""
    if not files or sys.platform != "linux":
        yield lambda: None
        return
    import ctypes  # slow to load, and seldom needed

    libc = ctypes.CDLL(None)
    descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)

    def opened() -> set[str] | None:
        if -1 in watches.values():  # the user may have run out of watches
            return None
        events = list(_events(descriptor))
        if any(mask & _IN_OVERFLOW for _, mask in events):
            return None
        fired = {watch for watch, mask in events if mask & _IN_OPEN}
        return {file for file, watch in watches.items() if watch in fired}

    try:
        watches = {
            file: libc.inotify_add_watch(descriptor, os.fsencode(file), _IN_OPEN | _IN_ONESHOT)
            for file in files
        }
        yield opened
    finally:
        if descriptor >= 0:
            os.close(descriptor)


def _events(descriptor: int) -> Iterator[tuple[int, int]]:
    with suppress(BlockingIOError):
        while True:
            # The event of a watch on a file carries no name, so all have one size.
            for watch, mask, _, _ in _EVENT.iter_unpack(os.read(descriptor, 4096 * _EVENT.size)):
                yield watch, mask
