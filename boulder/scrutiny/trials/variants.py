"""A variant is the work tree with some files laid over it. This is how they are laid."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from glob import escape
from pathlib import Path, PurePosixPath
from typing import Protocol

from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.isolation.rules import Rules
from boulder.repo.git import Git
from boulder.repo.index import RECORD_FILE, joined, set_entries, write_with
from boulder.repo.temporary import remove_folder
from boulder.repo.tree import SUBMODULE
from boulder.repo.workspace import is_git_root
from boulder.scrutiny.trials.moves import Move

# What a path is to hold: bytes, a file or link to copy, or nothing.
Content = bytes | Path | None


@dataclass(frozen=True)
class Variant:
    """The new tree, with some paths as the base has them, and then these files (None removes).

    With `is_all_but`, it is every other path that comes from the base. The label is for progress
    and log names, such as "on the base". Tests that it moves are still known by their own ids.
    """

    label: str
    from_base: frozenset[str] = frozenset()
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    is_all_but: bool = False
    moves: tuple[Move, ...] = ()

    def edited(self, label: str, files: Mapping[str, bytes | None]) -> "Variant":
        return replace(self, label=label, files={**self.files, **files})


class BaseFiles:
    """The base's version of each path that differs, written as a checkout would write it."""

    def __init__(self, git: Git, base: str, tree: str, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._files: dict[str, dict[str, Content]] = {}
        self._absent: set[str] = set()
        compare = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none")
        fields, entries = git.paths(*compare, base, tree), []
        for heading, path in zip(fields[::2], fields[1::2], strict=True):
            mode, new_mode, before, after, _ = heading[1:].split()
            if mode == new_mode == SUBMODULE:
                self._add_submodule(git.root, path, (before, after), folder)
            elif int(mode) and mode != SUBMODULE and not RECORD_FILE.fullmatch(path):
                entries.append(f"{mode} {before}\t{path}")
                self._files[path] = {path: folder / "files" / path}
            elif not int(mode):
                self._files[path] = {path: None}
        if entries:
            aside = git.with_index(folder / "index")
            set_entries(aside, joined(entries))
            write_with(aside, "checkout-index", "--all", f"--prefix={folder}/files/")

    @property
    def files(self) -> dict[str, Content]:
        """Every file that differs, with those inside submodules."""
        return {path: each for files in self._files.values() for path, each in files.items()}

    def of(self, variant: Variant) -> dict[str, Content]:
        """Return what must be laid over the work tree."""
        paths = self._files.keys() & variant.from_base
        if variant.is_all_but:
            paths = self._files.keys() - paths
        if absent := sorted(self._absent & paths):
            message = f"the submodule {absent[0]} lacks the base's commit. Run `git fetch` in it"
            raise BoulderError("git.failed", message)
        taken = (self._files[path] for path in sorted(paths))
        return {path: each for files in taken for path, each in files.items()} | dict(variant.files)

    def _add_submodule(self, root: Path, path: str, commits: tuple[str, str], folder: Path) -> None:
        if not is_git_root(root / path):
            return
        git, self._files[path] = Git(root / path), {}
        if git.commit(commits[0]) is None:
            self._absent.add(path)
            return
        inner = BaseFiles(git, *commits, folder / str(len(self._files)))
        self._files[path] = {f"{path}/{name}": each for name, each in inner.files.items()}
        if inner._absent:
            self._absent.add(path)


def lay(folder: Path, files: Mapping[str, Content]) -> None:
    """Write and remove files in a trial's folder. Each gets a fresh time, which builds go by."""
    for path, content in sorted(files.items(), key=lambda each: each[1] is not None):
        if content is None:
            _remove_with_its_folders(folder, path)
        else:
            put(folder, path, content)


def put(folder: Path, path: str, content: bytes | Path) -> None:
    """Replace a file. A link is never written through, since it could lead out of the trial."""
    if obstacle := _first_non_folder(folder, path):
        remove(obstacle)
    target = folder / path
    is_program = not target.is_symlink() and target.is_file() and os.access(target, os.X_OK)
    remove(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        shutil.copy(content, target, follow_symlinks=False)
    else:
        target.write_bytes(content)
        if is_program:
            target.chmod(0o755)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_folder(path)
    else:
        path.unlink(missing_ok=True)


def is_reachable(folder: Path, path: str) -> bool:
    """Return whether only real folders lead to the path, as far as any exist."""
    return _first_non_folder(folder, path) is None


def python_leftovers(folder: Path, paths: Collection[str]) -> Iterator[str]:
    """Yield what would let Python run other versions of these files.

    Bytecode is trusted by a file's size and second, and setuptools packages all of `build/lib`.
    """
    sources = [PurePosixPath(path) for path in paths if path.endswith(".py")]
    patterns = {f"{escape(str(s.parent))}/__pycache__/{escape(s.stem)}.*.pyc" for s in sources}
    patterns |= {f"{escape(str(above))}/build/lib*" for s in sources for above in s.parents}
    for pattern in sorted(patterns):
        for found in folder.glob(pattern):
            if found.suffix == ".pyc" or _is_setuptools_build(found):
                yield found.relative_to(folder).as_posix()


def _is_setuptools_build(path: Path) -> bool:
    return path.is_dir() and any(path.parent.glob("bdist.*"))


def _remove_with_its_folders(folder: Path, path: str) -> None:
    """A folder that holds only bytecode would still import, as a namespace package."""
    if obstacle := _first_non_folder(folder, path):
        if obstacle.is_symlink() and os.path.lexists(folder / path):
            remove(obstacle)
        return
    remove(folder / path)
    for above in PurePosixPath(path).parents[:-1]:
        if not (folder / above).is_dir() or set(os.listdir(folder / above)) - {"__pycache__"}:
            return
        remove(folder / above)


def _first_non_folder(folder: Path, path: str) -> Path | None:
    for above in reversed(PurePosixPath(path).parents[:-1]):
        try:
            if not stat.S_ISDIR((folder / above).lstat().st_mode):
                return folder / above
        except FileNotFoundError:
            return None
    return None


@dataclass(frozen=True)
class Place:
    """A variant that is ready to run. The check sees it at `root`, and Boulder at `disk`."""

    root: Path
    disk: Path
    rules: Rules
    fit: Callable[[Check], Check]


class Places(Protocol):
    def place(
        self, files: Mapping[str, Content], check: Check, servers: Sequence[str] | None
    ) -> AbstractContextManager[Place]:
        """Write the variant, and throw away all that happened to it afterwards.

        With None for the servers, it may reach any.
        """
