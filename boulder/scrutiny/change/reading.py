"""A change as scrutiny sees it: its files by side, and its tests by what became of them."""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from boulder.config.project import Check
from boulder.scrutiny.change.changed_file import ChangedFile, Version
from boulder.scrutiny.change.diff import Blobs, Entry, added_lines, differences, files_at
from boulder.scrutiny.change.edits import Placed, TestEdit, compare_tests
from boulder.scrutiny.change.expectations import read_only_by_tests
from boulder.scrutiny.change.launchers import find_launchers
from boulder.scrutiny.change.sides import Side, Sides, is_test_data
from boulder.syntax import Source, can_parse
from boulder.workspace.git import Git
from boulder.workspace.languages import language_of
from boulder.workspace.patterns import Patterns

__all__ = ["Change", "ChangedFile", "TestEdit", "Version", "read_change"]

_log = logging.getLogger(__name__)
_DECLARES_A_TEST = re.compile(rb"(?m)^\s*(?:#\[(?:\w+::)*(?:rs)?test\b|(?:it|test|describe)[.(])")
_BATCH = 500


class Change:
    """`files` leaves out those of neither side."""

    def __init__(
        self, git: Git, trees: Mapping[Version, str], sides: Sides, files: list[ChangedFile]
    ) -> None:
        self.files = files
        self.sides = sides
        self._git = git
        self._trees = trees
        self._test_files: dict[Version, list[str]] = {}

    @cached_property
    def tests(self) -> list[TestEdit]:
        files = [file for file in self.files if file.touches_tests]
        before = [test for file in files for test in _placed(file.path, file.old_source)]
        after = [test for file in files for test in _placed(file.path, file.new_source)]
        return compare_tests(before, after)

    def bearing_on(self, inputs: Patterns) -> list[ChangedFile]:
        """Return the changed files that can bear on a check with these inputs."""
        return [file for file in self.files if file.path in inputs]

    def read(self, side: Version, path: str) -> bytes | None:
        return self.read_all(side, [path])[0]

    def read_all(self, side: Version, paths: Sequence[str]) -> list[bytes | None]:
        return files_at(self._git, self._trees[side], paths)

    def test_files(self, side: Version) -> list[str]:
        """The files that hold runnable tests, changed or not."""
        if side not in self._test_files:
            paths = self._git.paths("ls-tree", "-r", "-z", "--name-only", self._trees[side])
            named = set(filter(self.sides.is_named_as_tests, paths))
            unsure = [path for path in paths if path not in named and self._may_hold_tests(path)]
            self._test_files[side] = sorted([*named, *self._declaring_tests(side, unsure)])
        return self._test_files[side]

    def _may_hold_tests(self, path: str) -> bool:
        """Rust has tests anywhere, and Mocha takes any name in its folder."""
        if path.endswith(".rs"):
            return not is_test_data(path)
        if not path.endswith(("js", "jsx", "ts", "tsx")) or is_test_data(path):
            return False
        return path in self._mixed_paths or self.sides.of(path) is Side.TESTS

    @cached_property
    def _mixed_paths(self) -> set[str]:
        return {file.path for file in self.files if file.is_mixed}

    def _declaring_tests(self, side: Version, paths: list[str]) -> list[str]:
        found = []
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            contents = zip(batch, self.read_all(side, batch), strict=True)
            found += [path for path, data in contents if _DECLARES_A_TEST.search(data or b"")]
        return found


def read_change(
    git: Git, base: str, tree: str, checks: Mapping[str, Check], more_tests: Sequence[str]
) -> Change:
    """`git` must hold the content of `tree`, new files too. Prose costs one diff and no more."""
    trees: dict[Version, str] = {"base": base, "new": tree}
    folders = {check.cwd for check in checks.values() if check.cwd}
    sides = Sides(more_tests, folders)
    entries = [e for e in differences(git, base, tree) if sides.of(e.path) is not Side.NEITHER]
    if any(sides.of(entry.path) is Side.CODE for entry in entries):
        golden = read_only_by_tests(git, base, sides, (entry.path for entry in entries))
        sides = Sides(more_tests, folders, _launchers(git, trees, checks, entries), golden)
    blobs = Blobs(git)
    blobs.load(
        b for path, *ids in entries if can_parse(path) and not is_test_data(path) for b in ids
    )
    added = added_lines(git, base, tree, [entry for entry in entries if _has_lines(entry.path)])
    commands = "\n".join(check.command for check in checks.values())
    files = [ChangedFile(e, blobs, sides, commands, added.get(e.path, set())) for e in entries]
    files = [file for file in files if file.touches_tests or file.touches_code]
    _log.debug("changed since the base: %s", {file.path: file.side.value for file in files})
    return Change(git, trees, sides, files)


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


def _placed(path: str, source: Source | None) -> list[Placed]:
    if source is None:
        return []
    return [(path, test) for test in source.tests]
