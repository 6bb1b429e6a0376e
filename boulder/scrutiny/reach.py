"""How far a change reaches among a check's tests: those it touches, and the files worth a trial."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from boulder.checks.outcomes import Case
from boulder.scrutiny.cases import files_of, is_case_of
from boulder.scrutiny.change import ChangedFile
from boulder.scrutiny.change.sides import Side

if TYPE_CHECKING:
    from boulder.scrutiny.suite import Suite

_SNAPSHOT = re.compile(r"(.*/|)__snapshots__/(.+)\.snap")
# Fewer tests than this take less time than it may cost to start their runner again.
_WORTH_LEAVING_OUT = 100
_NOT_A_SUBJECT = {"test", "tests", "spec", "init", "index", "mod", "lib", "main"}
# What a test does to state that the tests of other files share with it.
_SETS_SHARED_STATE = re.compile(
    rb"(?m)^\s*(?!(?:self|this|cls)\.)[\w$]+(?:\.[\w$]+)+(?:\[.*\])? *=[^=]"
    rb"|^\s*setattr\(|\.start\(\)"
)


class Reach:
    """A suite's part of the change, held against the files of these cases."""

    def __init__(self, suite: Suite, cases: Sequence[Case]) -> None:
        self._suite = suite
        self._runnable = files_of(cases)

    def touches(self, case: Case) -> bool:
        """Return whether the change edits this old test, or its data, helpers or settings."""
        return self._suite.is_redefined or bool(self.touching(case))

    def touching(self, case: Case) -> list[ChangedFile]:
        return [file for file in self._readers if self._reaches(file, case)]

    def files_to_run(self) -> list[str] | None:
        """Return the test files that the test side's changes can bear on. None is all."""
        if self._runnable is None or self._suite.is_redefined:
            return None
        chosen: set[str] = set()
        for file in (file for file in self._suite.files if file.touches_tests):
            owner = _owner_of_snapshot(file.path) or file.path
            if not (owner in self._runnable or _holds_tests(file) or file.only_adds):
                return None
            if (file.configures_runner and not file.only_adds) or _sets_shared_state(file):
                return None
            chosen |= {owner, *_same_package(owner, self._runnable)}
            chosen |= self._readers.get(file) or set()
        return sorted(chosen.intersection(self._runnable))

    def named_after_the_code(self) -> list[str]:
        """Return the test files that are named for a changed source, or compiled with it."""
        chosen, runnable = set[str](), self._runnable or []
        for file in (file for file in self._suite.files if file.touches_code):
            subject = _words(file.path)
            chosen.update(path for path in runnable if subject and subject <= _words(path))
            chosen.update(_same_package(file.path, runnable))
        return sorted(chosen)

    def nearest(self) -> list[str] | None:
        """Return the test files that are the likeliest to run the changed code. None is all."""
        files = self._near_files()
        # Cargo cannot choose by file, so nobody should go on to the others.
        return None if files and self._suite.outcome.runners == ("cargo",) else files

    def _near_files(self) -> list[str] | None:
        files = self.files_to_run()
        if files is None:
            written = {edit.path for edit in self._suite.edits if edit.kind in ("new", "edited")}
            files = sorted(written.intersection(self._runnable or ()))
            if not files:
                return None
        return sorted({*files, *self.named_after_the_code()})

    def written_tests(self) -> list[str] | None:
        """Return the ids of the new and edited tests, if they are few among the nearest."""
        suite, near = self._suite, set(self._near_files() or ())
        if not all(file.edits_only_tests for file in suite.files if file.touches_tests):
            return None
        cases = [case for case in suite.passing if case.file in near]
        written = [case for case in cases if suite.is_written(case)]
        if len(cases) - len(written) < _WORTH_LEAVING_OUT or not written:
            return None
        return sorted({case.public_id for case in written})

    def ran_before_the_edits(self) -> list[str]:
        """Return the tests that no new or edited one can have helped to pass in the user's run."""
        suite = self._suite
        if not all(_adds_only_to_tests(file) for file in suite.files if file.touches_tests):
            return []
        if any(edit.kind in ("moved", "removed") for edit in suite.edits):
            return []
        edited = {edit.test.name for edit in suite.edits}
        cases = suite.outcome.cases or []
        before = takewhile(lambda case: case.name not in edited, cases)
        return [case.id for case in before if case.status == "passed" and not self.touches(case)]

    @cached_property
    def _readers(self) -> dict[ChangedFile, set[str] | None]:
        """For each file that can touch an old test, the test files that use it. None is all."""
        changed = [f for f in self._suite.files if f.touches_tests and not f.only_adds]
        found = {file: self._readers_of(file) for file in changed}
        for file in (file for file in self._suite.files if file.is_unsure):
            users = self._suite.change.users_of([file.path])[file.path]
            found[file] = users.intersection(self._runnable or ())
        return found

    def _readers_of(self, file: ChangedFile) -> set[str] | None:
        change, runnable = self._suite.change, self._runnable
        if runnable is None or change.sides.configures_runner(file.path) or file.side is Side.BOTH:
            folder, name = posixpath.split(file.path)
            if runnable and name == "conftest.py" and not _has_hooks(file):
                return {path for path in runnable if path.startswith(folder)}
            return None
        if owner := _owner_of_snapshot(file.path):
            return {owner}
        if file.edits_only_tests:
            return {file.path}
        users = self._users_of(file.path)
        if any(map(change.sides.configures_runner, users)):
            return None
        if _holds_tests(file) or file.path in runnable:
            users |= {file.path}
            if file.configures_runner:
                return None
        users |= {each for path in users | {file.path} for each in _same_package(path, runnable)}
        # A file that no test is seen to use may be used by any.
        return users if users & {*runnable, *change.test_files("base")} else None

    def _users_of(self, path: str) -> set[str]:
        """Return the files that use this one, also through others."""
        found, latest = set[str](), {path}
        while latest:
            latest = set().union(*self._suite.change.users_of(latest).values()) - found
            found |= latest
        return found

    def _reaches(self, file: ChangedFile, case: Case) -> bool:
        if file.edits_only_tests and case.name:
            # By name alone, since a class in another file may inherit the test.
            edits = [edit.before for edit in self._suite.edits if edit.before]
            named = [t for path, t in edits if path == file.path and is_case_of(t, case)]
            return any(case.file in (file.path, None) or test.parents for test in named)
        readers = self._readers[file]
        return readers is None or case.file in readers


def _holds_tests(file: ChangedFile) -> bool:
    return any(source and source.tests for source in (file.old_source, file.new_source))


def _adds_only_to_tests(file: ChangedFile) -> bool:
    """Any other line runs when the file is loaded, and so before every test."""
    source = file.new_source
    if not (source and source.tests and file.edits_only_tests):
        return False
    lines = source.data.split(b"\n")
    return not any(lines[number - 1].strip() for number in file.added_lines - source.test_lines)


def _has_hooks(file: ChangedFile) -> bool:
    return any(b"pytest_" in (data or b"") for data in (file.before, file.after))


def _sets_shared_state(file: ChangedFile) -> bool:
    lines = (file.after or b"").split(b"\n")
    return any(_SETS_SHARED_STATE.search(lines[number - 1]) for number in file.added_lines)


def _owner_of_snapshot(path: str) -> str | None:
    found = _SNAPSHOT.fullmatch(path)
    return found and found[1] + found[2]


def _same_package(path: str, runnable: Iterable[str]) -> list[str]:
    if not path.endswith(".go"):
        return []
    folder = posixpath.dirname(path)
    return [each for each in runnable if each.endswith(".go") and posixpath.dirname(each) == folder]


def _words(path: str) -> set[str]:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    return set(re.findall(r"[a-z0-9]+", stem.lower())) - _NOT_A_SUBJECT
