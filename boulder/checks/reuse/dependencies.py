"""Running a check under the watch, and reading what it used."""

import os
import re
import stat
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from boulder.checks.outcomes import Ask, Outcome
from boulder.checks.reuse import tracer
from boulder.checks.reuse.digests import (
    BYTES,
    EVERYTHING,
    IDENTITY,
    MODULES,
    NAMES,
    PORT,
    SHAPE,
    changed_since,
    folders_up_from,
    is_cache,
)
from boulder.config.project import Check
from boulder.evidence.inputs import ABSENT, FOLDER, Contents, holds_all_of
from boulder.repo.git import reader
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import LOCAL_FOLDERS, RECORDS

_CHANGING = {tracer.WROTE, tracer.APPENDED, tracer.TOUCHED, tracer.MADE}
# Isolated, so that nothing of the project or of its variables reaches the tracer.
_START = "import sys; sys.path.append({!r}); from boulder.checks.reuse.tracer import main; main()"


@dataclass
class Use:
    """`existed` is how the check first found the path."""

    existed: bool
    kinds: set[str] = field(default_factory=set)

    @property
    def was_only_named(self) -> bool:
        return self.kinds == {tracer.NAMED}

    @property
    def was_read(self) -> bool:
        return tracer.READ in self.kinds

    @property
    def was_listed(self) -> bool:
        return tracer.LISTED in self.kinds

    @property
    def was_changed(self) -> bool:
        return not self.kinds.isdisjoint(_CHANGING)

    @property
    def was_written(self) -> bool:
        return not self.kinds.isdisjoint(_CHANGING - {tracer.TOUCHED})

    @property
    def is_output(self) -> bool:
        """A log that is only added to is none."""
        return tracer.WROTE in self.kinds


@dataclass
class Uses:
    """By absolute path. `missed` and `hindered` complete a sentence that starts with "it"."""

    paths: dict[str, Use] = field(default_factory=dict)
    closed_ports: set[int] = field(default_factory=set)
    began: bool = False
    could_not_start: bool = False
    missed: str | None = None
    hindered: str | None = None

    @property
    def gap(self) -> str | None:
        """Why these may not be all."""
        if reason := self.hindered or self.missed:
            return f"it {reason}"
        if not (self.began and self.paths):
            return "this system does not let Boulder watch it"
        return None


def watched(run: Callable[[Ask], Outcome]) -> tuple[Outcome, Uses]:
    with tempfile.NamedTemporaryFile(prefix="boulder-watch-") as file:
        start = _START.format(str(Path(__file__).parents[3]))
        wrapper = [sys.executable, "-I", "-S", "-c", start, file.name]
        outcome = run(Ask(wrapper=wrapper if sys.platform == "linux" else ()))
        return outcome, read_uses(file.read())


def read_uses(data: bytes) -> Uses:
    uses = Uses()
    for line in os.fsdecode(data).split("\0")[:-1]:
        kind, existed, text = line[0], line[1] == "+", line[2:]
        if kind == tracer.BEGAN:
            uses.began = True
        elif kind == tracer.UNSTARTED:
            uses.could_not_start = True
        elif kind == tracer.CLOSED_PORT:
            uses.closed_ports.add(int(text))
        elif kind == tracer.MISSED:
            uses.missed = uses.missed or text
        elif kind == tracer.HINDERED:
            uses.hindered = uses.hindered or text
        else:
            uses.paths.setdefault(text, Use(existed)).kinds.add(kind)
    return uses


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


_NOT_ITS_BUSINESS = (".boulder/", "evidence/")
_INTERPRETERS = ("python", "python3", "node")
_PACKAGE_PATHS = ("PYTHONPATH", "NODE_PATH")


def add_all_it_might_use(
    found: Reliance,
    setting: Surroundings,
    check: Check,
    others: list[str],
    variables: Mapping[str, str],
    started_ns: int,
) -> None:
    """`others` are the other checks' inputs."""
    root = setting.root
    inputs = setting.contents.matching(check.inputs or [])
    for path in inputs:
        kind = BYTES if path in setting.filtered else SHAPE
        found.probes.add(f"{kind}{root / path}")
    folders = {*folders_up_from(root, check.cwd), *((root / path).parent for path in inputs)}
    found.probes.update(f"{NAMES}{folder}" for folder in folders)
    installed = [os.path.normpath(path) for path in _installed(root, check, variables)]
    outside = [p for p in installed if not (root.is_relative_to(p) or Path(p).is_relative_to(root))]
    for path in (*_ignored(setting, check, others), *outside):
        _add_but_for_its_writes(found, path, started_ns)


def _ignored(setting: Surroundings, check: Check, others: list[str]) -> Iterator[str]:
    own, theirs = Patterns(check.inputs or []), Patterns(others)
    with reader(setting.root) as git:
        untracked = git.paths("ls-files", "-z", "--others", "--directory")
    for path in untracked:
        if not path.startswith(_NOT_ITS_BUSINESS) and (path in own or path not in theirs):
            yield from _outside_the_tree(setting, path.removesuffix("/"))


def _outside_the_tree(setting: Surroundings, path: str) -> Iterator[str]:
    if setting.contents.is_folder(path):
        for name in os.listdir(setting.root / path):
            yield from _outside_the_tree(setting, f"{path}/{name}")
    elif path not in setting.contents.entries and path != ".git":
        yield str(setting.root / path)


def _installed(root: Path, check: Check, variables: Mapping[str, str]) -> Iterator[str]:
    """Each program that the command names, and the packages of those that are Python's."""
    search = variables.get("PATH", os.defpath)
    start = root / (check.cwd or "")
    for word in {*re.findall(r"[\w./+-]+", check.command), *_INTERPRETERS}:
        for place in {start / folder / word for folder in search.split(":")}:
            if os.path.isdir(place):
                continue
            yield str(place)
            if os.path.exists(place):
                yield os.path.realpath(place)
                yield from map(str, place.parent.parent.glob("lib/python*/*-packages"))
    for name in _PACKAGE_PATHS:
        yield from (str(start / folder) for folder in variables.get(name, "").split(":") if folder)


def _add_but_for_its_writes(found: Reliance, path: str, started_ns: int) -> None:
    if is_cache("/" + "/".join(path.split("/")[-2:])):
        return
    if not _holds_a_change(path, started_ns):
        found.probes.add(f"{EVERYTHING}{path}")
    elif os.path.isdir(path) and not os.path.islink(path):
        found.probes.add(f"{NAMES}{path}")
        for name in os.listdir(path):
            _add_but_for_its_writes(found, f"{path}/{name}", started_ns)
    else:
        found.outputs.add(f"{BYTES}{path}")


def _holds_a_change(path: str, started_ns: int) -> bool:
    below = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return changed_since(path, started_ns) or any(changed_since(p, started_ns) for p in below)
