"""What the work tree holds besides its tree, sorted by kind."""

import logging
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from boulder.languages import is_code
from boulder.repo.git import Git
from boulder.repo.limits import MIB
from boulder.repo.patterns import TOOL_CACHES, Patterns
from boulder.repo.workspace import LOCAL_FOLDERS, is_git_root
from boulder.scrutiny.products import ignored_entries, is_output

log = logging.getLogger(__name__)

MOST_FILES = 5000
MOST_BYTES = 128 * MIB

_CACHES = (
    *(pattern for pattern in TOOL_CACHES if pattern != "*.egg-info/"),
    *(f"/{folder}/" for folder in LOCAL_FOLDERS),
    *(".cache/", ".turbo/", ".nx/", ".gradle/", ".parcel-cache/", ".vite/", ".pnpm-store/"),
    *("coverage/", ".git", ".idea/", "*.pyc", "*.tsbuildinfo", "*.log", "*.swp"),
)
_OUTPUT_FOLDERS = {"dist", "build", "_build", "out", "target", "site", ".next", ".output"}
_OFTEN_LINKED = ("node_modules", ".venv")
_VENDORED = {"vendor", ".yarn", "bower_components", "__pypackages__", ".pnp.cjs", ".pnp.loader.mjs"}


@dataclass
class Ignored:
    """Paths from the root. A copy gets the files, and links to toolchains and what is too big.

    The outputs are folders that a build has made.
    """

    files: list[str] = field(default_factory=list)
    too_big: list[str] = field(default_factory=list)
    venvs: list[str] = field(default_factory=list)
    node_modules: list[str] = field(default_factory=list)
    toolchains: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    @property
    def sources(self) -> list[str]:
        built = tuple(f"{folder}/" for folder in self.outputs)
        own = (path for path in self.files if _VENDORED.isdisjoint(path.split("/")))
        return [path for path in own if is_code(path) and not path.startswith(built)]


def survey(git: Git) -> Ignored:
    return _Survey(git.root).of(_entries(git))


def _entries(git: Git) -> list[str]:
    """Ignored files, and folders that hold nothing else, those of submodules too."""
    entries = ignored_entries(git)
    # A pattern that ends in a slash misses a link, which is then part of the tree.
    linked = git.paths("ls-files", "-z", "--", *(f":(glob)**/{name}" for name in _OFTEN_LINKED))
    entries += [path for path in linked if PurePosixPath(path).name in _OFTEN_LINKED]
    for path in _submodules(git):
        entries += [f"{path}/{entry}" for entry in _entries(Git(git.root / path))]
    return entries


def _submodules(git: Git) -> list[str]:
    if not (git.root / ".gitmodules").exists():
        return []
    staged = git.paths("ls-files", "-z", "--stage")
    paths = [entry.partition("\t")[2] for entry in staged if entry.startswith("160000 ")]
    return [path for path in paths if is_git_root(git.root / path)]


class _Survey:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._caches = Patterns(_CACHES)
        self._found = Ignored()
        self._files_left = MOST_FILES
        self._bytes_left = MOST_BYTES

    def of(self, entries: list[str]) -> Ignored:
        """Source files first and folders last, so that bulk never crowds out what is needed."""
        for entry in sorted(entries, key=lambda entry: (entry.endswith("/"), not is_code(entry))):
            self._take(entry.removesuffix("/"))
        log.debug("copies get %d ignored files", len(self._found.files))
        return self._found

    def _take(self, entry: str) -> None:
        """Whole or not at all: half of a folder would fail in stranger ways than none of it."""
        paths, size = [], 0
        for path, found in self._plain_files(entry):
            paths.append(path)
            size += found.st_size
            if len(paths) > self._files_left or size > self._bytes_left:
                self._found.too_big.append(entry)
                return
        self._files_left -= len(paths)
        self._bytes_left -= size
        self._found.files += paths

    def _plain_files(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        full = self._root / path
        try:
            found = full.lstat()
            if full.is_dir() and self._is_set_apart(path):
                return
            if stat.S_ISDIR(found.st_mode):
                for name in sorted(os.listdir(full)):
                    yield from self._plain_files(f"{path}/{name}")
            elif path not in self._caches and (stat.S_ISREG(found.st_mode) or full.is_symlink()):
                yield path, found
        except (FileNotFoundError, PermissionError):
            log.debug("the ignored %s is gone or cannot be read", path)

    def _is_set_apart(self, path: str) -> bool:
        """Notes a folder that is not to be copied file by file."""
        full = self._root / path
        if full.name == "node_modules":
            self._found.node_modules.append(path)
        elif (full / "pyvenv.cfg").is_file():
            self._found.venvs.append(path)
        elif (full / "conda-meta").is_dir():
            self._found.toolchains.append(path)
        elif f"{path}/" in self._caches or is_git_root(full) or (full / "CACHEDIR.TAG").exists():
            log.debug("%s is a cache or another repo, so copies go without it", path)
        else:
            if full.name in _OUTPUT_FOLDERS or is_output(self._root, path):
                self._found.outputs.append(path)
            return False
        return True
