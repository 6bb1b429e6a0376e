"""A change as scrutiny sees it: its files by side, and its tests by what became of them."""

import glob
import logging
import posixpath
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial

from boulder.config.project import Check
from boulder.languages import is_code, language_of
from boulder.repo.git import Git
from boulder.repo.patterns import Patterns
from boulder.scrutiny.change.changed_file import ChangedFile, Version
from boulder.scrutiny.change.diff import (
    Blobs,
    Entry,
    added_lines,
    differences,
    files_at,
    files_matching,
    grep,
)
from boulder.scrutiny.change.edits import TestEdit, compare_tests, placed_tests
from boulder.scrutiny.change.launchers import find_launchers
from boulder.scrutiny.change.placement import Placement
from boulder.scrutiny.change.sides import Side, Sides, is_boulders_own, is_test_data
from boulder.scrutiny.change.uses import Uses

__all__ = ["Change", "ChangedFile", "TestEdit", "Version", "read_change"]

_log = logging.getLogger(__name__)
_DECLARES_A_TEST = r"^\s*(#\[(\w+::)*(rs)?test\b|(it|test|describe)[.(])"
# Rust has tests anywhere, and Mocha takes any name in its folder.
_MAY_DECLARE_TESTS = ("*.rs", "*test*.*[jt]s*", "*spec*.*[jt]s*", "*e2e/*.*[jt]s*")
_MAY_BE_NAMED_AS_TESTS = (":(icase)*test*", ":(icase)*spec*", "*IT.*", "*.cy.*", "*.bats")
# How far to follow a file outside a check's inputs through the files that use it.
_MOST_STEPS = 4


class Change:
    """The changed files, but for those of neither side."""

    def __init__(
        self, git: Git, trees: Mapping[Version, str], placement: Placement, files: list[ChangedFile]
    ) -> None:
        self.files = files
        self.sides = placement.sides
        self._placement = placement
        self._git = git
        self._trees = trees
        self._test_files: dict[Version, list[str]] = {}

    @cached_property
    def tests(self) -> list[TestEdit]:
        files = [file for file in self.files if file.touches_tests]
        before = [test for file in files for test in placed_tests(file.path, file.old_source)]
        after = [test for file in files for test in placed_tests(file.path, file.new_source)]
        return compare_tests(before, after)

    def bearing_on(self, inputs: Patterns) -> list[ChangedFile]:
        """Return the changed files within a check's inputs, and those that files within use."""
        reached = {file.path: {file.path} for file in self.files}
        for _ in range(_MOST_STEPS):
            outside = [paths for paths in reached.values() if not any(p in inputs for p in paths)]
            users = self.users_of(set().union(*outside))
            for paths in outside:
                paths.update(*[users[path] for path in paths])
        return [file for file in self.files if any(path in inputs for path in reached[file.path])]

    def users_of(self, paths: Collection[str]) -> dict[str, set[str]]:
        """Return the files that import or name each of these, on the base or now."""
        return self._placement.users_of(paths)

    def old_code_beside(self, path: str, pattern: str) -> list[str]:
        """Return the base's code files in the folder of `path` that match a regular expression."""
        within = posixpath.join(glob.escape(posixpath.dirname(path)), "*")
        found = self._placement.uses.old_files_with(pattern, [f":(glob){within}"])
        return [each for each in found if is_code(each) and self.sides.of(each) is Side.CODE]

    def read(self, side: Version, path: str) -> bytes | None:
        return self.read_all(side, [path])[0]

    def read_all(self, side: Version, paths: Sequence[str]) -> list[bytes | None]:
        return files_at(self._git, self._trees[side], paths)

    def test_files(self, side: Version) -> list[str]:
        """The files that hold runnable tests, changed or not."""
        if side not in self._test_files:
            tree = self._trees[side]
            named = files_matching(self._git, tree, _MAY_BE_NAMED_AS_TESTS)
            declaring = grep(self._git, tree, _DECLARES_A_TEST, _MAY_DECLARE_TESTS)
            found = {
                *filter(self.sides.is_named_as_tests, named),
                *filter(self._may_hold_tests, declaring),
            }
            for file in self.files:
                source = file.old_source if side == "base" else file.new_source
                if (
                    file.side is not Side.TESTS
                    and not file.is_mixed
                    and not file.path.endswith(".rs")
                ):
                    found.discard(file.path)
                elif file.touches_tests and source and source.tests:
                    found.add(file.path)
            self._test_files[side] = sorted(found)
        return self._test_files[side]

    def _may_hold_tests(self, path: str) -> bool:
        if is_test_data(path) or not is_code(path):
            return False
        return path.endswith(".rs") or self.sides.of(path) is Side.TESTS


def read_change(
    git: Git, base: str, tree: str, checks: Mapping[str, Check], more_tests: Sequence[str]
) -> Change:
    """Read the change from `base` to `tree`, whose content `git` must hold, new files too."""
    trees: dict[Version, str] = {"base": base, "new": tree}
    folders = {check.cwd for check in checks.values() if check.cwd}
    sides = Sides(more_tests, folders)
    entries = [entry for entry in differences(git, base, tree) if not is_boulders_own(entry.path)]
    if any(sides.of(entry.path) is Side.CODE for entry in entries):
        sides = Sides(more_tests, folders, _launchers(git, trees, checks, entries))
    blobs = Blobs(git)
    blobs.load(blob for path, *ids in entries if _has_lines(path) for blob in ids)
    placement = Placement(sides, Uses(git, base, entries, blobs))
    placement.prepare(entry.path for entry in entries)
    with_lines = [
        e for e in entries if _has_lines(e.path) and placement.side_of(e.path) is not Side.NEITHER
    ]
    added = added_lines(git, base, tree, with_lines)
    commands = "\n".join(check.command for check in checks.values())
    files = [ChangedFile(e, blobs, placement, commands, added.get(e.path, set())) for e in entries]
    files = [file for file in files if file.touches_tests or file.touches_code]
    _log.debug("changed since the base: %s", {file.path: file.side.value for file in files})
    return Change(git, trees, placement, files)


def _launchers(
    git: Git, trees: Mapping[Version, str], checks: Mapping[str, Check], entries: list[Entry]
) -> set[str]:
    """A change cannot move existing code to the test side, by naming it as a set-up file."""
    found = find_launchers(checks.values(), partial(files_at, git, trees["base"]))
    if created := {entry.path for entry in entries if entry.before is None}:
        found |= created & find_launchers(checks.values(), partial(files_at, git, trees["new"]))
    return found


def _has_lines(path: str) -> bool:
    return language_of(path) is not None and not is_test_data(path)
