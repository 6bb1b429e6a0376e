"""Watching a check, and what each path that it used means for reuse.

| The path is | So |
|---|---|
| an input | its content counts, through the inputs' digest |
| another file of the tree | the check is never reused |
| a folder of the tree, or not in the tree | that must stay so, on any tree that the pass covers |
| ignored, or outside the root | it is a fact of the machine, which must stay as it is |
| a folder above the root that imports search | only the names that an import could find count |
| a tool's cache, or only written by the check | it does not count |
"""

import os
import re
import stat
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from boulder.checks.outcomes import Outcome, RunOptions
from boulder.checks.reuse import journal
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
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.evidence.inputs import ABSENT, FOLDER, Contents, holds_all_of
from boulder.repo.git import reader
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import LOCAL_FOLDERS, RECORDS

CAN_TRACE = sys.platform == "linux"

_CHANGING = {journal.WROTE, journal.APPENDED, journal.TOUCHED, journal.MADE}
# Isolated, so that nothing of the project or of its variables reaches the tracer.
_START = "import sys; sys.path.append({!r}); from boulder.checks.reuse.tracer import main; main()"
_BYTECODE = re.compile(r"__pycache__/([^/.]+)\.[^/]+\.pyc$")
# Python asks for this of each package that it finds in a folder on its path.
_PACKAGE_LOOKUP = re.compile(r"(.*)/[^/]+/__init__\.abi3\.so")
_GITS_CONTENT = re.compile(r"/(?:(?:worktrees|modules)/.+/)?(?:index|objects/.+)")
_PACKAGES = re.compile(r"/(?:node_modules|site-packages)/")
_BOULDERS_OWN = tuple(f"{folder}/" for folder in (*LOCAL_FOLDERS, RECORDS))
_CACHE_VARIABLES = ("GOCACHE", "PYTHONPYCACHEPREFIX", "NODE_COMPILE_CACHE")
_SMALL_FILE = 256 * 1024
_NOT_ITS_BUSINESS = (".boulder/", "evidence/")
_INTERPRETERS = ("python", "python3", "node")
_PACKAGE_PATHS = ("PYTHONPATH", "NODE_PATH")


@dataclass
class Use:
    """How a check used one path, and whether that was there when it first came to it."""

    existed: bool
    kinds: set[str] = field(default_factory=set)

    @property
    def was_only_named(self) -> bool:
        return self.kinds == {journal.NAMED}

    @property
    def was_read(self) -> bool:
        return journal.READ in self.kinds

    @property
    def was_listed(self) -> bool:
        return journal.LISTED in self.kinds

    @property
    def was_changed(self) -> bool:
        return not self.kinds.isdisjoint(_CHANGING)

    @property
    def was_written(self) -> bool:
        return not self.kinds.isdisjoint(_CHANGING - {journal.TOUCHED})

    @property
    def is_output(self) -> bool:
        """Return whether the check wrote the file. A log that it only adds to is no output."""
        return journal.WROTE in self.kinds


@dataclass
class Trace:
    """What a check used, by absolute path.

    What the tracer `missed`, and how it `hindered` the check, each complete a sentence after "it".
    """

    paths: dict[str, Use] = field(default_factory=dict)
    closed_ports: set[int] = field(default_factory=set)
    began: bool = False
    could_not_start: bool = False
    missed: str | None = None
    hindered: str | None = None

    @property
    def gap(self) -> str | None:
        """Return why the trace may be incomplete, or None."""
        if reason := self.hindered or self.missed:
            return f"it {reason}"
        if not (self.began and self.paths):
            return "this system does not let Boulder watch it"
        return None


@dataclass(frozen=True)
class WorkTree:
    """The tree as it lies on the disk. A `filtered` file's blob does not tell its bytes."""

    root: Path
    contents: Contents
    filtered: Collection[str]
    git_folder: str | None


@dataclass
class Dependencies:
    """What a pass depends on, besides its inputs.

    Its `undeclared` files are those of the tree that are no inputs, and `around` is as in
    `HeldInputs`. Its `facts` and `outputs` are as digests.py names them.
    """

    undeclared: set[str] = field(default_factory=set)
    reads_git: bool = False
    around: dict[str, str] = field(default_factory=dict)
    facts: set[str] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)
    changed_meanwhile: set[str] = field(default_factory=set)


def run_traced(executor: Executor, name: str, check: Check) -> tuple[Outcome, Trace]:
    """Run a check under the tracer, where there can be one, and return what it used too."""
    with tempfile.NamedTemporaryFile(prefix="boulder-watch-") as file:
        start = _START.format(str(Path(__file__).parents[3]))
        wrapper = [sys.executable, "-I", "-S", "-c", start, file.name]
        outcome = executor.run(name, check, RunOptions(wrapper=wrapper if CAN_TRACE else ()))
        return outcome, read_trace(file.read())


def read_trace(data: bytes) -> Trace:
    trace = Trace()
    for line in os.fsdecode(data).split("\0")[:-1]:
        kind, existed, text = line[0], line[1] == "+", line[2:]
        if kind == journal.BEGAN:
            trace.began = True
        elif kind == journal.UNSTARTED:
            trace.could_not_start = True
        elif kind == journal.CLOSED_PORT:
            trace.closed_ports.add(int(text))
        elif kind == journal.MISSED:
            trace.missed = trace.missed or text
        elif kind == journal.HINDERED:
            trace.hindered = trace.hindered or text
        else:
            trace.paths.setdefault(text, Use(existed)).kinds.add(kind)
    return trace


def dependencies_of(
    trace: Trace,
    tree: WorkTree,
    patterns: Sequence[str],
    variables: Mapping[str, str],
    started_ns: int,
) -> Dependencies:
    """Return what a check with these inputs and variables was seen to depend on."""
    classifier = _Classifier(trace, tree, patterns, variables, started_ns)
    for path, use in trace.paths.items():
        classifier.add(path, use)
    found = classifier.found
    found.facts.update(f"{PORT}{port}" for port in trace.closed_ports)
    # The listing of a folder already says which of its names are folders, or absent.
    found.around = {
        path: answer
        for path, answer in sorted(found.around.items())
        if answer not in (ABSENT, FOLDER) or f"{os.path.dirname(path)}/" not in found.around
    }
    return found


class _Classifier:
    """Sorts the paths of a trace by the table at the top of this file."""

    def __init__(
        self,
        trace: Trace,
        tree: WorkTree,
        patterns: Sequence[str],
        variables: Mapping[str, str],
        started_ns: int,
    ) -> None:
        self.found = Dependencies()
        self._tree, self._contents = tree, tree.contents
        self._uses, self._started_ns = trace.paths, started_ns
        self._prefix = f"{tree.root}/"
        self._inputs = tree.contents.matching(patterns)
        self._on_the_way = {folder for path in self._inputs for folder in _folders_above(path)}
        spec = Patterns(patterns)
        self._is_whole = cache(lambda folder: holds_all_of(spec, patterns, folder))
        self._caches = _real_folders(variables.get(name, "") for name in _CACHE_VARIABLES)
        self._temporary_folders = _real_folders(["/tmp", "/var/tmp", variables.get("TMPDIR", "")])
        written = [path for path, use in trace.paths.items() if use.was_written]
        self._written_in = set(map(os.path.dirname, written))
        self._temporary = {path for path in written if self._is_temporary(path)}
        sources = (_BYTECODE.sub(r"\1.py", path) for path in trace.paths if path.endswith(".pyc"))
        self._imported = set(sources)
        self._searched = _searched_above(tree.root, trace.paths)

    def add(self, path: str, use: Use) -> None:
        inside, folder = self._from_root(path), os.path.dirname(path)
        entry = None if inside is None else self._entry_for(inside)
        if use.was_only_named and self._is_listed(folder) and folder not in self._searched:
            return  # the listing counts, and says as much
        if entry is not None:
            self._add_file_of_tree(entry, path, use)
        elif self._is_gits_content(path, use):
            self.found.reads_git = True
        elif use.was_listed and path in self._searched:
            self.found.facts.add(f"{MODULES}{path}")
        elif self._counts(path, inside):
            self._add_environment(path, use, is_inside=inside is not None)
            if inside is not None:
                self._add_surroundings(inside, use)

    def _add_file_of_tree(self, entry: str, path: str, use: Use) -> None:
        if entry not in self._inputs:
            if not self._is_passed_by(entry, path, use):
                self.found.undeclared.add(entry)
                return
            self._ask(entry)
        if not use.was_changed and changed_since(path, self._started_ns) and os.path.isfile(path):
            self.found.changed_meanwhile.add(path)  # though it may have been changed back since
        if path != f"{self._prefix}{entry}":  # in a submodule, which has ignored files of its own
            if not is_cache(path.removeprefix(self._prefix)):
                self._add_environment(path, use, is_inside=True)
        elif entry in self._tree.filtered:
            self.found.facts.add(f"{BYTES}{path}")
        else:  # git sees neither line endings nor all of the mode
            self.found.facts.add(f"{SHAPE}{path}")

    def _is_passed_by(self, entry: str, path: str, use: Use) -> bool:
        """Return whether a runner only looked at this name on its walk for tests."""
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
        """Note what the tree has at a path, and at the folders above, which could become links."""
        for path in (question, *filter(None, _folders_above(question))):
            self.found.around.setdefault(path, self._contents.answer(path))

    def _add_environment(self, path: str, use: Use, *, is_inside: bool) -> None:
        try:
            now = os.lstat(path)
        except OSError:
            now = None
        is_file = now is not None and stat.S_ISREG(now.st_mode)
        fact = f"{IDENTITY}{path}"
        # By its bytes, so that a build which writes the same again does not count as a change.
        is_small = now is not None and now.st_size < _SMALL_FILE
        if is_file and is_small and is_inside and not _PACKAGES.search(path):
            fact = f"{BYTES}{path}"
        if use.is_output and is_file:
            self.found.outputs.add(fact)
        if use.was_listed:
            self.found.facts.add(f"{NAMES}{path}")
        if use.was_read or not use.was_written:
            self.found.facts.add(fact)
        if not use.was_changed and self._was_changed_meanwhile(path, use, now):
            self.found.changed_meanwhile.add(path)

    def _was_changed_meanwhile(self, path: str, use: Use, now: os.stat_result | None) -> bool:
        if now is None or not use.existed:
            return use.existed != (now is not None)
        if stat.S_ISDIR(now.st_mode) and (not use.was_listed or path in self._written_in):
            return False
        return changed_since(path, self._started_ns)

    def _counts(self, path: str, inside: str | None) -> bool:
        if any(each in self._temporary for each in (path, *_folders_above(path))):
            return False
        if f"{path}/".startswith(self._caches):
            return False
        if inside is None:
            return not is_cache(path)
        return not is_cache(f"/{inside}") and not f"{inside}/".startswith(_BOULDERS_OWN)

    def _is_temporary(self, path: str) -> bool:
        """Return whether the check made it, and it is gone again or is a temporary folder."""
        if self._uses[path].existed:
            return False
        if not os.path.lexists(path):
            return True
        is_outside = not path.startswith(self._prefix)
        return is_outside and os.path.isdir(path) and path.startswith(self._temporary_folders)

    def _is_gits_content(self, path: str, use: Use) -> bool:
        """Return whether it read git's index or objects, which show any file of the tree."""
        folder = self._tree.git_folder
        if not (folder and use.was_read and path.startswith(folder)):
            return False
        return _GITS_CONTENT.fullmatch(path, len(folder)) is not None

    def _from_root(self, path: str) -> str | None:
        if f"{path}/".startswith(self._prefix):
            return path[len(self._prefix) :]
        return None

    def _entry_for(self, inside: str) -> str | None:
        """Return the file of the tree at this path, or the submodule that holds it."""
        entries = self._contents.entries
        return next((path for path in (inside, *_folders_above(inside)) if path in entries), None)


def _searched_above(root: Path, paths: Collection[str]) -> set[str]:
    """Return the folders above the root that Python or esbuild lists to resolve imports."""
    above = set(map(str, root.parents))
    if any(path.endswith("/bin/esbuild") for path in paths):
        return above
    return above & {found[1] or "/" for found in map(_PACKAGE_LOOKUP.fullmatch, paths) if found}


def _folders_above(path: str) -> Iterator[str]:
    """Yield the folders above a path, the nearest first and "" last."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def _real_folders(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{os.path.realpath(path)}/" for path in paths if os.path.isabs(path))


def add_all_it_might_use(
    found: Dependencies,
    tree: WorkTree,
    check: Check,
    others: list[str],
    variables: Mapping[str, str],
    started_ns: int,
) -> None:
    """Add all that a check might have used unseen. The other checks' inputs are `others`."""
    root = tree.root
    inputs = tree.contents.matching(check.inputs or [])
    for path in inputs:
        kind = BYTES if path in tree.filtered else SHAPE
        found.facts.add(f"{kind}{root / path}")
    folders = {*folders_up_from(root, check.cwd), *((root / path).parent for path in inputs)}
    found.facts.update(f"{NAMES}{folder}" for folder in folders)
    installed = [os.path.normpath(path) for path in _installed(root, check, variables)]
    outside = [p for p in installed if not (root.is_relative_to(p) or Path(p).is_relative_to(root))]
    for path in (*_ignored(tree, check, others), *outside):
        _add_but_for_its_writes(found, path, started_ns)


def _ignored(tree: WorkTree, check: Check, others: list[str]) -> Iterator[str]:
    own, theirs = Patterns(check.inputs or []), Patterns(others)
    with reader(tree.root) as git:
        untracked = git.paths("ls-files", "-z", "--others", "--directory")
    for path in untracked:
        if not path.startswith(_NOT_ITS_BUSINESS) and (path in own or path not in theirs):
            yield from _outside_the_tree(tree, path.removesuffix("/"))


def _outside_the_tree(tree: WorkTree, path: str) -> Iterator[str]:
    if tree.contents.is_folder(path):
        for name in os.listdir(tree.root / path):
            yield from _outside_the_tree(tree, f"{path}/{name}")
    elif path not in tree.contents.entries and path != ".git":
        yield str(tree.root / path)


def _installed(root: Path, check: Check, variables: Mapping[str, str]) -> Iterator[str]:
    """Yield each program that the command names, and the packages of those that are Python's."""
    search = variables.get("PATH", os.defpath)
    start = root / (check.cwd or "")
    for word in {*re.findall(r"[\w./+-]+", check.command), *_INTERPRETERS}:
        for program in {start / folder / word for folder in search.split(":")}:
            if os.path.isdir(program):
                continue
            yield str(program)
            if os.path.exists(program):
                yield os.path.realpath(program)
                yield from map(str, program.parent.parent.glob("lib/python*/*-packages"))
    for name in _PACKAGE_PATHS:
        yield from (str(start / folder) for folder in variables.get(name, "").split(":") if folder)


def _add_but_for_its_writes(found: Dependencies, path: str, started_ns: int) -> None:
    if is_cache("/" + "/".join(path.split("/")[-2:])):
        return
    if not _holds_a_change(path, started_ns):
        found.facts.add(f"{EVERYTHING}{path}")
    elif os.path.isdir(path) and not os.path.islink(path):
        found.facts.add(f"{NAMES}{path}")
        for name in os.listdir(path):
            _add_but_for_its_writes(found, f"{path}/{name}", started_ns)
    else:
        found.outputs.add(f"{BYTES}{path}")


def _holds_a_change(path: str, started_ns: int) -> bool:
    below = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return changed_since(path, started_ns) or any(changed_since(p, started_ns) for p in below)
