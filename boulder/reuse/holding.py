"""Holding a check to its `inputs`: what each path that it used means for reuse.

| The path is | So |
|---|---|
| an input | its content counts, through the inputs' digest |
| another file of the tree | the check is never reused |
| a folder of the tree, or not in the tree | that must stay so, on any tree that the pass covers |
| ignored, or outside the root | it is part of the environment |
| a folder above the root that imports search | only the names that an import could find count |
| a tool's cache, or only written by the check | it does not count |
"""

import os
import re
import stat
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from boulder.evidence.inputs import ABSENT, FOLDER, Contents, holds_all_of
from boulder.repo.patterns import Patterns
from boulder.repo.state import LOCAL_FOLDERS, RECORDS
from boulder.reuse.environment import (
    BYTES,
    IDENTITY,
    MODULES,
    NAMES,
    PORT,
    SHAPE,
    changed_since,
    is_cache,
)
from boulder.reuse.uses import Use, Uses

_BYTECODE = re.compile(r"__pycache__/([^/.]+)\.[^/]+\.pyc$")
# Python asks for this of each package that it finds in a folder on its path.
_PACKAGE_LOOKUP = re.compile(r"(.*)/[^/]+/__init__\.abi3\.so")
_GITS_CONTENT = re.compile(r"/(?:(?:worktrees|modules)/.+/)?(?:index|objects/.+)")
_PACKAGES = re.compile(r"/(?:node_modules|site-packages)/")
_BOULDERS_OWN = tuple(f"{folder}/" for folder in (*LOCAL_FOLDERS, RECORDS))
_SMALL_FILE = 256 * 1024


@dataclass(frozen=True)
class Surroundings:
    """`filtered` are files whose blob does not tell their bytes. The last two are folders."""

    root: Path
    contents: Contents
    filtered: Collection[str] = ()
    git_folder: str | None = None
    caches: tuple[str, ...] = ()
    temporary: tuple[str, ...] = ()


@dataclass
class Reliance:
    """What a pass rests on, besides its inputs.

    `strays` are other files of the tree, and `around` is as in `HeldInputs`. `outputs` are probes
    too. `unsteady` are paths that something else changed while the check ran.
    """

    strays: set[str] = field(default_factory=set)
    around: dict[str, str] = field(default_factory=dict)
    probes: set[str] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)
    unsteady: set[str] = field(default_factory=set)


def reliance_of(
    setting: Surroundings, patterns: Sequence[str], uses: Uses, started_ns: int
) -> Reliance:
    sorter = _Sorter(setting, patterns, uses, started_ns)
    for path, use in uses.paths.items():
        sorter.add(path, use)
    found = sorter.found
    found.probes.update(f"{PORT}{port}" for port in uses.closed_ports)
    found.around = {
        q: a for q, a in sorted(found.around.items()) if not _is_implied(q, a, found.around)
    }
    return found


def _is_implied(question: str, answer: str, around: Collection[str]) -> bool:
    """The listing of a folder already says which of its names are folders, or absent."""
    return answer in (ABSENT, FOLDER) and f"{os.path.dirname(question)}/" in around


def _searched_above(root: Path, paths: Collection[str]) -> set[str]:
    """Return the folders above the root that Python or esbuild lists to resolve imports."""
    above = set(map(str, root.parents))
    if any(path.endswith("/bin/esbuild") for path in paths):
        return above
    return above & {found[1] or "/" for found in map(_PACKAGE_LOOKUP.fullmatch, paths) if found}


class _Sorter:
    def __init__(
        self, setting: Surroundings, patterns: Sequence[str], uses: Uses, started_ns: int
    ) -> None:
        self.found = Reliance()
        self._setting, self._contents = setting, setting.contents
        self._uses, self._started_ns = uses.paths, started_ns
        self._prefix = f"{setting.root}/"
        self._inputs = setting.contents.matching(patterns)
        self._on_the_way = {folder for path in self._inputs for folder in _folders_above(path)}
        spec = Patterns(patterns)
        self._is_whole = cache(lambda folder: holds_all_of(spec, patterns, folder))
        written = [path for path, use in uses.paths.items() if use.was_written]
        self._written_in = set(map(os.path.dirname, written))
        self._temporary = {path for path in written if self._is_temporary(path)}
        sources = (_BYTECODE.sub(r"\1.py", path) for path in uses.paths if path.endswith(".pyc"))
        self._imported = set(sources)
        self._searched = _searched_above(setting.root, uses.paths)

    def add(self, path: str, use: Use) -> None:
        inside, folder = self._from_root(path), os.path.dirname(path)
        entry = None if inside is None else self._entry_for(inside)
        if use.was_only_named and self._is_listed(folder) and folder not in self._searched:
            return  # the listing counts, and says as much
        if entry is not None:
            self._add_file_of_tree(entry, path, use)
        elif self._is_gits_content(path, use):
            self.found.strays.add(".git")
        elif use.was_listed and path in self._searched:
            self.found.probes.add(f"{MODULES}{path}")
        elif self._counts(path, inside):
            self._add_environment(path, use, is_inside=inside is not None)
            if inside is not None:
                self._add_surroundings(inside, use)

    def _add_file_of_tree(self, entry: str, path: str, use: Use) -> None:
        if entry not in self._inputs:
            if not self._is_passed_by(entry, path, use):
                self.found.strays.add(entry)
                return
            self._ask(entry)
        if not use.was_changed and changed_since(path, self._started_ns) and os.path.isfile(path):
            self.found.unsteady.add(path)  # though it may have been changed back since
        if path != f"{self._prefix}{entry}":  # in a submodule, which has ignored files of its own
            if not is_cache(path.removeprefix(self._prefix)):
                self._add_environment(path, use, is_inside=True)
        elif entry in self._setting.filtered:
            self.found.probes.add(f"{BYTES}{path}")
        else:  # git sees neither line endings nor all of the mode
            self.found.probes.add(f"{SHAPE}{path}")

    def _is_passed_by(self, entry: str, path: str, use: Use) -> bool:
        """A runner that walks a folder for tests looks at names in it, such as `__init__.py`."""
        if use.was_read or use.was_listed or use.was_changed or path in self._imported:
            return False
        folder = os.path.dirname(path)
        is_on_pytests_walk = f"{folder}/pyvenv.cfg" in self._uses
        is_walked = is_on_pytests_walk or os.path.dirname(entry) in self._on_the_way
        return is_walked and self._is_listed(folder)

    def _is_listed(self, folder: str) -> bool:
        return folder in self._uses and self._uses[folder].was_listed

    def _add_surroundings(self, inside: str, use: Use) -> None:
        if use.was_listed and self._contents.is_folder(inside) and not self._is_whole(inside):
            self._ask(f"{inside}/")
        if not inside or (use.was_written and not use.was_read):
            return
        # Nothing below a name that the tree lacks can be in it.
        outermost = inside
        while not self._contents.is_folder(os.path.dirname(outermost)):
            outermost = os.path.dirname(outermost)
        if outermost != ".git" and not self._is_whole(os.path.dirname(outermost)):
            self._ask(outermost)

    def _ask(self, question: str) -> None:
        """The folders above it too, since one could become a link."""
        for path in (question, *filter(None, _folders_above(question))):
            self.found.around.setdefault(path, self._contents.answer(path))

    def _add_environment(self, path: str, use: Use, *, is_inside: bool) -> None:
        try:
            now = os.lstat(path)
        except OSError:
            now = None
        is_file = now is not None and stat.S_ISREG(now.st_mode)
        probe = f"{IDENTITY}{path}"
        # By its bytes, so that a build which writes the same again does not count as a change.
        if (
            now
            and is_file
            and is_inside
            and now.st_size < _SMALL_FILE
            and not _PACKAGES.search(path)
        ):
            probe = f"{BYTES}{path}"
        if use.is_output and is_file:
            self.found.outputs.add(probe)
        if use.was_listed:
            self.found.probes.add(f"{NAMES}{path}")
        if use.was_read or not use.was_written:
            self.found.probes.add(probe)
        if not use.was_changed and self._was_changed_meanwhile(path, use, now):
            self.found.unsteady.add(path)

    def _was_changed_meanwhile(self, path: str, use: Use, now: os.stat_result | None) -> bool:
        if now is None or not use.existed:
            return use.existed != (now is not None)
        if stat.S_ISDIR(now.st_mode) and (not use.was_listed or path in self._written_in):
            return False
        return changed_since(path, self._started_ns)

    def _counts(self, path: str, inside: str | None) -> bool:
        if any(each in self._temporary for each in (path, *_folders_above(path))):
            return False
        if f"{path}/".startswith(self._setting.caches):
            return False
        if inside is None:
            return not is_cache(path)
        return not is_cache(f"/{inside}") and not f"{inside}/".startswith(_BOULDERS_OWN)

    def _is_temporary(self, path: str) -> bool:
        """The check made it, and it is gone again, or a folder among the temporary files."""
        if self._uses[path].existed:
            return False
        if not os.path.lexists(path):
            return True
        is_outside = not path.startswith(self._prefix)
        return is_outside and os.path.isdir(path) and path.startswith(self._setting.temporary)

    def _is_gits_content(self, path: str, use: Use) -> bool:
        """Through git's index and objects, a check can see any file of the tree."""
        folder = self._setting.git_folder
        if not (folder and use.was_read and path.startswith(folder)):
            return False
        return _GITS_CONTENT.fullmatch(path, len(folder)) is not None

    def _from_root(self, path: str) -> str | None:
        if f"{path}/".startswith(self._prefix):
            return path[len(self._prefix) :]
        return None

    def _entry_for(self, inside: str) -> str | None:
        """The file of the tree at this path, or the submodule that holds it."""
        entries = self._contents.entries
        return next((path for path in (inside, *_folders_above(inside)) if path in entries), None)


def _folders_above(path: str) -> Iterator[str]:
    """The nearest first, and "" last."""
    while path:
        path = path.rpartition("/")[0]
        yield path
