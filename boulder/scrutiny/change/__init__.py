"""A change: a base, a tree, each changed file with its side, and what became of each test."""

from __future__ import annotations

import glob
import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Literal, NamedTuple

from boulder.config.project import Check
from boulder.languages import in_any_language, is_code, is_test_data, language_of
from boulder.languages.nodes import first_line, last_line
from boulder.languages.source import Source, Test, can_parse, parse
from boulder.repo.git import Git
from boulder.repo.patterns import Patterns
from boulder.scrutiny.change.additions import only_adds_snapshots, shared_names_added
from boulder.scrutiny.change.launchers import find_launchers
from boulder.scrutiny.change.mixed import (
    Doctests,
    InlineTests,
    Part,
    Splitter,
    keeps_examples,
    manifest_splitter,
    may_hold_inline_tests,
    python_examples,
)
from boulder.scrutiny.change.renames import Renames
from boulder.scrutiny.change.sides import (
    Side,
    Sides,
    SidesByUse,
    configures_linter,
    is_boulders_own,
)
from boulder.scrutiny.change.uses import Uses
from boulder.scrutiny.diff import Diff, Version

_log = logging.getLogger(__name__)
_DECLARES_A_TEST = r"^\s*(#\[(\w+::)*(rs)?test\b|(it|test|describe)[.(])"
# Rust has tests anywhere, and Mocha takes any name in its folder.
_MAY_DECLARE_TESTS = ("*.rs", "*test*.*[jt]s*", "*spec*.*[jt]s*", "*e2e/*.*[jt]s*")
_MAY_BE_NAMED_AS_TESTS = (":(icase)*test*", ":(icase)*spec*", "*IT.*", "*.cy.*", "*.bats")
# How far to follow a file outside a check's inputs through the files that use it.
_MOST_STEPS = 4
_BORROWED = re.compile(r"(^|/)(_?vendor(ed)?|third[-_]party|node_modules|dist|\.yarn)/|\.min\.js$")
_GENERATED = re.compile(rb"(?i)@generated|generated.*do not edit")
_ONLY_TYPES = (".pyi", ".d.ts", ".d.mts", ".d.cts")
_SNAPSHOTS = (".snap", ".snapshot", ".ambr")
# These take effect by being there.
_LOADED_UNASKED = re.compile(r"(^|/)(__mocks__/|__init__\.py$|\.[^/]*$)|\.pth$")
_ASKS_FOR_DOCTESTS = "--x?doctest|-m x?doctest|import x?doctest|from doctest|doctest_?plus|[Ss]ybil"
_MAY_ASK_FOR_DOCTESTS = ("*.py", "*.toml", "*.ini", "*.cfg", "*.sh", "*akefile")
_COMMENT_OR_BRACKETS = re.compile(rb"\s*(?:(?:#|//|/\*|\*|--).*|[\s(){}\[\];,]*)")
_STEERS_THE_RUN = re.compile(in_any_language(lambda language: language.steers_the_run).encode())


def read_change(
    git: Git, base: str, tree: str, checks: Mapping[str, Check], more_tests: Sequence[str]
) -> Change:
    """Read the change from `base` to `tree`, whose content `git` must hold, new files too."""
    diff = Diff(git, base, tree)
    paths = [path for path in diff.entries if not is_boulders_own(path)]
    folders = {check.cwd for check in checks.values() if check.cwd}
    guess = Sides(more_tests, folders)
    if any(guess.of(path) is Side.CODE for path in paths):
        guess = Sides(more_tests, folders, _launchers(diff, checks.values()))
    sides = SidesByUse(guess, Uses(diff, paths))
    sides.prepare(paths)

    with_lines = [path for path in paths if language_of(path) and not is_test_data(path)]
    added = diff.added_lines([path for path in with_lines if sides.of(path) is not Side.NEITHER])
    commands = "\n".join(check.command for check in checks.values())
    files = [ChangedFile(path, diff, sides, commands, added.get(path, set())) for path in paths]
    files = [file for file in files if file.touches_tests or file.touches_code]
    _log.debug("changed since the base: %s", {file.path: file.side.value for file in files})
    return Change(diff, sides, files)


def _launchers(diff: Diff, checks: Collection[Check]) -> set[str]:
    """Return the base's launchers and new files that are one. Old code cannot become one."""
    found = find_launchers(checks, partial(diff.read, "base"))
    if created := {entry.path for entry in diff.entries.values() if entry.before is None}:
        found |= created & find_launchers(checks, partial(diff.read, "new"))
    return found


class Change:
    """The changed files that are on either side, and questions about the base and the tree."""

    def __init__(self, diff: Diff, sides: SidesByUse, files: list[ChangedFile]) -> None:
        self.files = files
        self.sides = sides.guess
        self.read = diff.read
        self.grep_base, self.list_base = diff.grep_base, diff.list_base
        self.users_of = sides.users_of
        self._diff = diff
        self._test_files: dict[Version, list[str]] = {}
        for file in files:
            file.change = self

    @cached_property
    def renames(self) -> Renames:
        return Renames(self._diff, self.files, self.product_files)

    @cached_property
    def tests(self) -> list[TestEdit]:
        """The tests that the change adds, edits, moves or removes."""
        return _compare_tests([file for file in self.files if file.touches_tests], self.renames)

    @cached_property
    def written_files(self) -> list[ChangedFile]:
        """The source of either side, but for what is vendored, generated or a test's data."""
        return [file for file in self.files if _is_written_here(file)]

    @property
    def product_files(self) -> list[ChangedFile]:
        return [file for file in self.written_files if file.is_product]

    def bearing_on(self, inputs: Patterns) -> list[ChangedFile]:
        """Return the changed files within a check's inputs, and those that files within use."""
        reached = {file.path: {file.path} for file in self.files}
        for _ in range(_MOST_STEPS):
            outside = [paths for paths in reached.values() if not any(p in inputs for p in paths)]
            users = self.users_of(set().union(*outside))
            for paths in outside:
                paths.update(*[users[path] for path in paths])
        return [file for file in self.files if any(path in inputs for path in reached[file.path])]

    def old_code_beside(self, path: str, pattern: str) -> list[str]:
        """Return the base's code files in the folder of `path` that match a regular expression."""
        within = posixpath.join(glob.escape(posixpath.dirname(path)), "*")
        found = self._diff.grep_base(pattern, [f":(glob){within}"])
        return [each for each in found if is_code(each) and self.sides.of(each) is Side.CODE]

    def test_files(self, side: Version) -> list[str]:
        """Return the files that hold runnable tests, changed or not."""
        if side not in self._test_files:
            found = self._base_test_files - {file.path for file in self.files}
            found |= {file.path for file in self.files if self._holds_tests(file, side)}
            self._test_files[side] = sorted(found)
        return self._test_files[side]

    @cached_property
    def _base_test_files(self) -> set[str]:
        listed = self._diff.list_base([*_MAY_BE_NAMED_AS_TESTS, *_MAY_DECLARE_TESTS])
        found = set(filter(self.sides.is_named_as_tests, listed))
        if possible := set(filter(self._may_declare_tests, listed)) - found:
            declaring = self._diff.grep_base(_DECLARES_A_TEST, _MAY_DECLARE_TESTS)
            found |= possible.intersection(declaring)
        return found

    def _holds_tests(self, file: ChangedFile, version: Version) -> bool:
        if file.side is not Side.TESTS and not file.is_mixed and not file.path.endswith(".rs"):
            return False
        source = file.old_source if version == "base" else file.new_source
        if file.touches_tests and source and source.tests:
            return True
        if self.sides.is_named_as_tests(file.path):
            return self.read(version, file.path) is not None
        if not self._may_declare_tests(file.path):
            return False
        data = self.read(version, file.path) or b""
        return re.search(_DECLARES_A_TEST.encode(), data, re.MULTILINE) is not None

    def _may_declare_tests(self, path: str) -> bool:
        if not any(fnmatchcase(path, pattern) for pattern in _MAY_DECLARE_TESTS):
            return False
        if is_test_data(path) or not is_code(path):
            return False
        return path.endswith(".rs") or self.sides.of(path) is Side.TESTS


def _is_written_here(file: ChangedFile) -> bool:
    if not is_code(file.path) or _BORROWED.search(file.path):
        return False
    if is_test_data(file.path) and not file.touches_code:
        return False
    # The base's text counts first, so that adding the notice excuses nothing.
    return not _GENERATED.search((file.before or file.after or b"")[:500])


class ChangedFile:
    """A changed file. A mixed one holds both sides, and an unsure one counts as code."""

    change: Change

    def __init__(
        self, path: str, diff: Diff, sides: SidesByUse, commands: str, added_lines: set[int]
    ) -> None:
        self.path = path
        self.added_lines = added_lines
        self.side = sides.of(path)
        self.is_unsure = sides.is_unsure(path)
        self._diff, self._sides, self._commands = diff, sides, commands
        if self.side is Side.NEITHER and self._edits_doctests():
            self.side = Side.TESTS

    def __repr__(self) -> str:
        return f"ChangedFile({self.path!r})"

    @property
    def before(self) -> bytes | None:
        return self._diff.read("base", self.path)

    @property
    def after(self) -> bytes | None:
        return self._diff.read("new", self.path)

    @cached_property
    def old_source(self) -> Source | None:
        return self._source("base")

    @cached_property
    def new_source(self) -> Source | None:
        return self._source("new")

    @property
    def is_mixed(self) -> bool:
        return self._splitter is not None

    @cached_property
    def touches_tests(self) -> bool:
        return self.side is Side.TESTS or self._differs_in("tests")

    @cached_property
    def touches_code(self) -> bool:
        if self.is_mixed:
            return self._differs_in("code")
        return self.side in (Side.CODE, Side.BOTH)

    @cached_property
    def is_product(self) -> bool:
        """Whether it is code that the tests are expected to run."""
        if self.side is not Side.CODE or self.path.endswith(_ONLY_TYPES):
            return False
        if self.is_unsure and self._sides.guess.of(self.path) is Side.TESTS:
            return False
        return not self._sides.is_beside_the_product(self.path)

    @cached_property
    def only_adds(self) -> bool:
        """Whether its test side only gains things that no old test can use."""
        return self.edits_only_tests and all(edit.kind == "new" for edit in self._test_edits)

    @cached_property
    def edits_only_tests(self) -> bool:
        """Whether it leaves alone every old test that `Change.tests` does not list."""
        if not self.touches_tests or self.after is None or self.side is Side.BOTH:
            return False
        if self.path.endswith(_SNAPSHOTS):
            return only_adds_snapshots(self.before or b"", self.after)
        if self._sides.guess.configures_runner(self.path) and not self.path.endswith("conftest.py"):
            return False
        if not keeps_examples(self.path, self.before or b"", self.after):
            return False
        if self.before is None and not self.is_mixed and self._is_awaited():
            return False
        if self.new_source is None:
            return self.before is None and not is_code(self.path)
        return isinstance(self._splitter, Doctests) or self._adds_only_unused_names(self.new_source)

    @cached_property
    def configures_runner(self) -> bool:
        """Whether the edit could force outcomes or narrow a run. Any helper's could."""
        if not self.touches_tests or is_test_data(self.path):
            return False
        if isinstance(self._splitter, Doctests):
            return False
        if self.side is Side.BOTH or self._sides.guess.configures_runner(self.path):
            return True
        if not is_code(self.path):
            return False
        holds_tests = any(each and each.tests for each in (self.old_source, self.new_source))
        if not holds_tests and not self.is_mixed:
            return True
        return _STEERS_THE_RUN.search(self.after or b"") is not None

    @property
    def is_settings(self) -> bool:
        """Whether its test side is a runner's settings, which hold no test and expect nothing."""
        is_named_so = self._sides.guess.configures_runner(self.path)
        return self.side is Side.BOTH or (is_named_so and not self.path.endswith("conftest.py"))

    @cached_property
    def configures_linter(self) -> bool:
        if self.is_mixed:
            return self._differs_in("linter")
        return self.side is Side.CODE and configures_linter(self.path)

    @cached_property
    def inline_test_lines(self) -> set[int]:
        if not self.is_mixed or self.new_source is None:
            return set()
        stretches = self.new_source.inline_tests
        return {n for top, end in stretches for n in range(first_line(top), last_line(end) + 1)}

    @cached_property
    def code_lines(self) -> set[int]:
        """The added lines of the code side that could execute."""
        if self.side is not Side.CODE or not is_code(self.path) or self.path.endswith(_ONLY_TYPES):
            return set()
        if self.new_source is not None:
            return self.new_source.executable_lines(self.added_lines) - self.inline_test_lines
        lines = enumerate((self.after or b"").split(b"\n"), 1)
        return self.added_lines & {n for n, s in lines if not _COMMENT_OR_BRACKETS.fullmatch(s)}

    def mixed(self, code: Version) -> bytes | None:
        """Return the file with this version's code and the other's tests, if there is one."""
        own, other = self.before, self.after
        if code == "new":
            own, other = other, own
        if not self.touches_tests:
            return own
        if not self.touches_code:
            return other
        return self.with_tests_of(own, other)

    def with_tests_of(self, own: bytes | None, other: bytes | None) -> bytes | None:
        if own is None or self._splitter is None:
            return own
        return self._splitter.graft(own, other or b"", "tests")

    def with_base_settings(self) -> bytes | None:
        """Return the new file with the base's lint, type and coverage settings."""
        if not self.configures_linter:
            return self.after
        if self._splitter is None or self.after is None:
            return self.before
        return self._splitter.graft(self.after, self.before or b"", "linter")

    @cached_property
    def _splitter(self) -> Splitter | None:
        if self.is_unsure:
            return None
        if self.side is Side.BOTH:
            splitter = manifest_splitter(self.path, self._commands)
        elif self.side is Side.CODE and self._has_inline_tests():
            splitter = InlineTests(self.path)
        elif self.side is Side.CODE and self.path.endswith(".py") and self._edits_doctests():
            splitter = Doctests()
        else:
            return None
        try:
            for data in (self.before, self.after):
                splitter.part(data or b"", "code")
        except (ValueError, RecursionError):
            _log.debug("%s cannot be split, so all of it counts as code", self.path)
            return None
        return splitter

    def _has_inline_tests(self) -> bool:
        if not can_parse(self.path):
            return False
        if not any(may_hold_inline_tests(self.path, d or b"") for d in (self.before, self.after)):
            return False
        sources = filter(None, (self.old_source, self.new_source))
        return any(InlineTests(self.path).part(source.data, "tests") for source in sources)

    def _edits_doctests(self) -> bool:
        """Whether it has other Python examples than before, in a repo that runs such examples."""
        if not self.path.endswith((".py", ".md", ".rst", ".txt")):
            return False
        if python_examples(self.before or b"") == python_examples(self.after or b""):
            return False
        if "doctest" in self._commands:
            return True
        return bool(self._diff.grep_base(_ASKS_FOR_DOCTESTS, _MAY_ASK_FOR_DOCTESTS))

    def _is_awaited(self) -> bool:
        """Whether a runner or an old file would pick up a new file of this name."""
        if _LOADED_UNASKED.search(self.path) and (self.after or not self.path.endswith(".py")):
            return True
        if self._sides.guess.is_named_as_tests(self.path):
            return False
        return bool(self._sides.old_users(self.path))

    def _adds_only_unused_names(self, new: Source) -> bool:
        if _STEERS_THE_RUN.findall(self.before or b"") != _STEERS_THE_RUN.findall(new.data):
            return False
        if self.before is not None and self.old_source is None:
            return False
        listed = {edit.test for edit in self._test_edits}
        listed |= {edit.before[1] for edit in self._test_edits if edit.before}
        names = shared_names_added(self.old_source, new, listed, is_inline=self.is_mixed)
        if not names:
            return names is not None
        within = "*test*.py"
        if self.path.endswith(".go"):
            within = posixpath.join(posixpath.dirname(self.path), "*_test.go")
        users = self._diff.grep_base(rf"\b({'|'.join(names)})\b", [within])
        return not any(
            self._sides.guess.of(user) is Side.TESTS for user in set(users) - {self.path}
        )

    @cached_property
    def _test_edits(self) -> list[TestEdit]:
        return _compare_tests([self])

    def _differs_in(self, part: Part) -> bool:
        if self._splitter is None:
            return False
        old, new = (self._splitter.part(data or b"", part) for data in (self.before, self.after))
        return old != new

    def _source(self, version: Version) -> Source | None:
        if not can_parse(self.path) or (self.side is Side.TESTS and is_test_data(self.path)):
            return None
        data = self._diff.read(version, self.path)
        return None if data is None else parse(self.path, data)


_Kind = Literal["new", "edited", "moved", "removed"]


@dataclass(frozen=True)
class TestEdit:
    """What became of one test. A moved one has another name or file, or follows a rename."""

    __test__ = False

    path: str
    test: Test
    kind: _Kind
    before: tuple[str, Test] | None


class _Found(NamedTuple):
    """A test, with its body and its name in forms that a rename does not alter."""

    path: str
    test: Test
    body: str
    title: str


# Old and new tests are paired by each of these in turn. The first finds those that are untouched.
_PAIRINGS: tuple[tuple[_Kind | None, Callable[[_Found], Hashable]], ...] = (
    (None, lambda f: (f.path, f.test.parents, f.test.name, f.test.digest)),
    ("moved", lambda f: (f.test.name, f.test.digest)),
    ("moved", lambda f: (f.title, f.body)),
    ("edited", lambda f: (f.path, f.test.parents, f.test.name)),
    ("moved", lambda f: f.test.digest),
    ("moved", lambda f: f.body),
    ("edited", lambda f: (f.test.parents, f.title)),
    ("edited", lambda f: (f.path, f.title)),
)


def _compare_tests(files: list[ChangedFile], renames: Renames | None = None) -> list[TestEdit]:
    def tests_in(path: str, source: Source | None) -> Iterator[_Found]:
        for test in source.tests if source else []:
            if source and renames:
                body = renames.plain_test(source, test)
                yield _Found(path, test, body, renames.plain_title(test.name))
            else:
                yield _Found(path, test, test.digest, test.name)

    old = {found: None for file in files for found in tests_in(file.path, file.old_source)}
    new = {found: None for file in files for found in tests_in(file.path, file.new_source)}
    edits = []
    for kind, key in _PAIRINGS:
        waiting = defaultdict(list)
        for found in old:
            waiting[key(found)].append(found)
        for found in list(new):
            if twins := waiting[key(found)]:
                twin = twins.pop(0)
                del old[twin], new[found]
                if kind:
                    edits.append(TestEdit(found.path, found.test, kind, twin[:2]))
    edits += [TestEdit(found.path, found.test, "new", None) for found in new]
    edits += [TestEdit(found.path, found.test, "removed", found[:2]) for found in old]
    return sorted(edits, key=lambda edit: (edit.path, edit.test.line))
