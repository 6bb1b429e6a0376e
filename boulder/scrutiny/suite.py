"""One check under scrutiny: its part of the change, the tests that this reaches, and its trials."""

import posixpath
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, TypeVar

from boulder.checks.outcomes import Case, Outcome, RunOptions
from boulder.config.project import Check
from boulder.languages import language_of
from boulder.languages.source import Test, parse
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import State
from boulder.scrutiny.change import Change, ChangedFile, TestEdit
from boulder.scrutiny.change.sides import Side
from boulder.scrutiny.comparison import Status
from boulder.scrutiny.diff import Version
from boulder.scrutiny.matching import counterparts, unmatched
from boulder.scrutiny.passes import cases_of, is_same, recall, remember
from boulder.scrutiny.trials import Limits, Once, Trial, Trials
from boulder.scrutiny.trials.variants import Variant

T = TypeVar("T")

NEW = Variant("in a trial")
BASE = Variant("on the base", is_all_but=True)
_COMPILED = (".go", ".rs", ".java", ".kt", ".scala", ".c", ".cc", ".cpp", ".swift", ".cs")
_SNAPSHOT = re.compile(r"(.*/|)__snapshots__/(.+)\.snap")
# Fewer tests than this take less time than it may cost to start their runner again.
_WORTH_LEAVING_OUT = 100
_NOT_A_SUBJECT = {"test", "tests", "spec", "init", "index", "mod", "lib", "main"}
# What a test does to state that the tests of other files share with it.
_SETS_SHARED_STATE = re.compile(
    rb"(?m)^\s*(?!(?:self|this|cls)\.)[\w$]+(?:\.[\w$]+)+(?:\[.*\])? *=[^=]"
    rb"|^\s*setattr\(|\.start\(\)"
)
# A skip that is decided as the test runs may depend on the tests before it.
_SKIPS_AS_IT_RUNS = re.compile(
    rb"(?<!mark\.)(?<!@unittest\.)(?<!@)\b(?:skip|xfail)\(|[sS]kipTest|mark\.(?:depend|incremental)"
)


@dataclass(frozen=True)
class Setting:
    """What all suites of one scrutiny share. The checks are as each version defines them."""

    trials: Trials
    state: State
    change: Change
    base_commit: str
    base_tree: str
    checks: Mapping[Version, Mapping[str, Check]]
    outcomes: Sequence[Outcome]
    network_of: Callable[[str], Sequence[str] | bool]
    started_python: bool = True

    @property
    def is_shard(self) -> bool:
        ran = [outcome for outcome in self.outcomes if outcome.status != "unaffected"]
        return len(ran) < len(self.checks["new"])


def crossed(files: Iterable[ChangedFile], code: Version) -> Variant:
    """Return one version's code, with the other's test side of these files, renames applied."""
    changed = [file for file in files if file.touches_tests]
    whole = frozenset(file.path for file in changed if not file.is_mixed)
    mixed = {file.path: file.mixed(code=code) for file in changed if file.is_mixed}
    label = "with the old tests" if code == "new" else "on the old code"
    variant = Variant(label, whole, mixed, is_all_but=code == "base")
    renames = changed[0].change.renames if changed else None
    return renames.applied(variant, changed, code) if renames else variant


class Suite:
    """A check under scrutiny, with its outcome in the user's own run."""

    def __init__(self, setting: Setting, outcome: Outcome) -> None:
        self.setting = setting
        self.change = setting.change
        self.outcome = outcome
        self.name = outcome.name
        self.unknown: list[str] = []
        self._once = Once()
        self._controls: dict[tuple[str, ...], Trial] = {}
        self._control_locks: dict[tuple[str, ...], threading.RLock] = {}

    @property
    def is_per_test(self) -> bool:
        return self.outcome.cases is not None

    @property
    def is_redefined(self) -> bool:
        return not is_same(self._checks("base")[self.name], self.outcome.check)

    @cached_property
    def files(self) -> list[ChangedFile]:
        """The changed files that can bear on this check."""
        return self.change.bearing_on(self._inputs)

    @cached_property
    def edits(self) -> list[TestEdit]:
        paths = {file.path for file in self.files}
        return [edit for edit in self.change.tests if edit.path in paths]

    @property
    def changes_tests(self) -> bool:
        return self.is_redefined or any(file.touches_tests for file in self.files)

    @property
    def changes_code(self) -> bool:
        return any(file.touches_code for file in self.files)

    @property
    def changes_runner(self) -> bool:
        return self.is_redefined or any(
            file.configures_runner and not file.only_adds for file in self.files
        )

    @cached_property
    def passing(self) -> list[Case]:
        """The tests that pass in the user's own run."""
        return [case for case in self.cases(self.outcome) if case.status == "passed"]

    def is_written(self, case: Case) -> bool:
        """Return whether the change adds or edits this test of the user's run."""
        written = (edit for edit in self.edits if edit.kind in ("new", "edited"))
        return any(edit.path == case.file and is_case_of(edit.test, case) for edit in written)

    def speaks(self, path: str) -> bool:
        """Return whether the file is in a language of this check's tests, as far as is known."""
        return None in self._languages or _family(path) in self._languages

    def cases(self, outcome: Outcome) -> list[Case]:
        return cases_of(outcome, per_test=self.is_per_test)

    def once(self, work: Callable[["Suite"], T]) -> T:
        """Return what the work finds for this suite. It runs once, so rules can wait for it."""
        return self._once(work, lambda: work(self))

    def run(
        self,
        variant: Variant,
        tests: Version,
        /,
        files: Sequence[str] | None = None,
        **options: Any,
    ) -> Trial:
        """Run the check as the version of the tests defines it. With no files, all of them run.

        In place of files, there may be the public ids of some of the user's tests. The options are
        further fields of `RunOptions`.
        """
        ask = RunOptions(files=files or (), keep_going=True, **options)
        if files and all(each in self._file_of_test for each in files):
            ask = replace(ask, files=sorted({self._file_of_test[t] for t in files}), tests=files)
        if variant != NEW or options.keys() - {"measure"}:
            return self._run(variant, tests, ask)
        key = tuple(files or ())
        with self._control_locks.setdefault(key, threading.RLock()):
            self._controls[key] = trial = self._run(NEW, tests, ask)
            return trial

    def base(self) -> Trial:
        """Return all of the base's tests. Those that pass in the user's own run may be presumed."""
        return self._once("base", self._list_base)

    def whole_base(self) -> Trial:
        """Return the base with every test run."""
        if self._recalled_base and not _presumes(self._recalled_base):
            return self._recalled_base
        return self._once("whole base", self._run_base)

    def base_for(self, cases: Sequence[Case]) -> Trial:
        """Return a trial of the base that really ran these tests: by their files, or else whole."""
        if not _presumes(self.base()):
            return self.base()
        return self.passed_alone_on_base(cases) or self.whole_base()

    def on_base(self, cases: Sequence[Case]) -> list[Case | None]:
        """Return what these tests really did on the base."""
        found = counterparts(cases, self.cases(self.base().outcome))
        if presumed := [case for case in found if case and case.is_presumed]:
            real = iter(counterparts(presumed, self.cases(self.base_for(presumed).outcome)))
            return [next(real) if case and case.is_presumed else case for case in found]
        return found

    def passed_alone_on_base(self, cases: Sequence[Case]) -> Trial | None:
        """Return a trial of only these tests' files on the base, if they all pass in it."""
        if not (files := files_of(cases)):
            return None
        trial = self._once(("base", *files), lambda: self.run(BASE, "base", files))
        found = counterparts(cases, self.cases(trial.outcome))
        return trial if all(status_of(there) == "passed" for there in found) else None

    def control(self, cases: Sequence[Case]) -> list[Status]:
        """Return how these tests of the new tree do in a trial: by their files, or else whole."""
        for is_whole in (False, True):
            found = self._in_controls(cases)
            pending = [case for case, at in zip(cases, found, strict=True) if at != "passed"]
            if not pending or () in self._controls:
                break
            self._control_of(None if is_whole else files_of(pending))
        return self._in_controls(cases)

    def pass_by_themselves(self, cases: Sequence[Case], files: Sequence[str]) -> bool:
        """Return whether these tests of the new tree pass in a trial of only these files."""
        found = counterparts(cases, self.cases(self._control_of(files).outcome))
        return all(status_of(there) == "passed" for there in found)

    def needs_all_files(self, cases: Sequence[Case]) -> bool:
        """Return whether one of these tests of the new tree has passed in no narrowed trial."""
        narrowed = [trial for files, trial in self._controls.copy().items() if files]
        passed = {test for trial in narrowed for test in trial.outcome.tests("passed")}
        return any(case.id not in passed for case in cases)

    @property
    def controls(self) -> list[Trial]:
        """The trials of the unchanged tree so far."""
        return list(self._controls.values())

    def cannot_tell(self, what: str) -> None:
        """Note what could not be examined, with the remedy."""
        self.unknown.append(f"{self.name}: {what}")

    def _control_of(self, files: Sequence[str] | None) -> Trial:
        key = tuple(files or ())
        with self._control_locks.setdefault(key, threading.RLock()):
            return self._controls.get(key) or self.run(NEW, "new", files)

    def _in_controls(self, cases: Sequence[Case]) -> list[Status]:
        # With the rest of the user's run, so that tests whose names vary pair up too.
        everything = [*cases, *unmatched(self.cases(self.outcome), cases)]
        runs = [
            counterparts(everything, self.cases(trial.outcome), is_same_source=True)
            for trial in self.controls
        ]
        seen = [[status_of(run[at]) for run in runs] for at in range(len(cases))]
        return ["passed" if "passed" in each else (each or ["missing"])[-1] for each in seen]

    def _run(self, variant: Variant, tests: Version, ask: RunOptions) -> Trial:
        compiles = any(file.path.endswith(_COMPILED) for file in self.files)
        limits = Limits.after(self.outcome, builds=compiles or bool(self.outcome.check.needs))
        network = self.setting.network_of(self.name)
        checks = self._checks(tests)
        return self.setting.trials.run(variant, checks, self.outcome, ask, limits, network)

    @cached_property
    def _file_of_test(self) -> dict[str, str]:
        return {case.public_id: case.file for case in self.passing if case.file and case.name}

    @cached_property
    def _languages(self) -> set[str | None]:
        return {_family(file or "") for file in {case.file for case in self.cases(self.outcome)}}

    @cached_property
    def _inputs(self) -> Patterns:
        declared = [self._checks(side)[self.name].inputs for side in self.setting.checks]
        if None in declared or declared[0] != declared[1]:
            return Patterns(["*"])
        return Patterns(declared[0] or [])

    def _checks(self, side: Version) -> Mapping[str, Check]:
        """A check that only one version defines is tried on both as that one has it."""
        own = self.setting.checks[side]
        if self.name in own:
            return own
        return self.setting.checks["new" if side == "base" else "base"]

    @cached_property
    def _recalled_base(self) -> Trial | None:
        check = self._checks("base")[self.name]
        outcome = recall(self.setting.state, self.setting.base_tree, self.name, check)
        return Trial(outcome) if outcome else None

    def _list_base(self) -> Trial:
        if self._recalled_base and (self.changes_code or not _presumes(self._recalled_base)):
            return self._recalled_base
        if not self.is_per_test and not self._may_have_had_tests():
            return Trial(self.outcome)
        if not (presumed := self._to_presume()):
            return self.whole_base()
        trial = self._run_base(presumed)
        # A failure may come from what was left out, or keep the check's next command from running.
        has_failed = trial.outcome.status in ("failed", "not-run") and not trial.obstacle
        if has_failed and (_presumes(trial) or not trial.outcome.cases):
            return self.whole_base()
        return trial

    def _may_have_had_tests(self) -> bool:
        """Any Python may hold tests. Other runners need files that are known to hold them."""
        if self.changes_tests or any(file.is_unsure for file in self.files):
            return True
        if self.setting.started_python or self.outcome.reused or not self.outcome.passed:
            return True
        return bool(self.change.test_files("base"))

    def _to_presume(self) -> list[str]:
        """Return the tests of which it is enough to know that the base has them."""
        cases = self.outcome.cases or []
        # With no change to the code, the base is also the trial of the old tests.
        to_run = [] if self.changes_code else Reach(self, cases).files_to_run()
        if to_run is None:
            return []
        doubtful = {case.file for case in cases if case.file and case.status != "passed"}
        doubtful |= {file.path for file in self.files if file.touches_tests and not file.only_adds}
        texts = {path: self.change.read("base", path) or b"" for path in doubtful}
        to_run += [path for path, text in texts.items() if _SKIPS_AS_IT_RUNS.search(text)]
        unsure = {case.id for case in cases if case.status != "passed" or case.file in to_run}
        return [case.id for case in cases if case.id not in unsure]

    def _run_base(self, presumed: Sequence[str] = ()) -> Trial:
        changed = [file.path for file in self.change.files]
        trial = self.run(BASE, "base", presumed=presumed, changed=changed, is_terse=bool(presumed))
        # A skip may be the trial's doing, and must not be taken for the user's own later.
        if not trial.outcome.tests("skipped") or not (trial.servers or trial.lacks):
            remember(self.setting.state, self.setting.base_tree, [trial.outcome])
        return trial


def _presumes(trial: Trial) -> bool:
    return any(case.is_presumed for case in trial.outcome.cases or [])


def status_of(case: Case | None) -> Status:
    return case.status if case else "missing"


def files_of(cases: Iterable[Case]) -> list[str] | None:
    """Return the files to run for these tests, or None if one of them names no file."""
    files = {case.file for case in cases}
    if None in files:
        return None
    return sorted(file for file in files if file)


def why_not_run(trial: Trial) -> str:
    """Return why a trial gave no result, with where to read more."""
    if trial.obstacle:
        return trial.obstacle
    log = trial.outcome.log
    see = f", see {log.parent.name}/{log.name}" if log else ""
    return f"{trial.outcome.reason or trial.outcome.status}{see}"


def _family(path: str) -> str | None:
    language = language_of(path)
    return "JavaScript" if language in ("TypeScript", "Vue", "Svelte") else language


class Reach:
    """Which of a check's tests the change touches, and which files are worth running."""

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
    tests = file.new_source.tests if file.new_source else []
    outside = file.added_lines.difference(*(range(t.line, t.end_line + 1) for t in tests))
    lines = (file.after or b"").split(b"\n")
    return bool(tests) and file.edits_only_tests and not any(lines[n - 1].strip() for n in outside)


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


def tests_in(change: Change, side: Version, path: str) -> list[Test]:
    data = change.read(side, path)
    source = None if data is None else parse(path, data)
    return source.tests if source else []


def source_of(change: Change, side: Version, case: Case) -> Test | None:
    if case.file is None:
        return None
    named = [test for test in tests_in(change, side, case.file) if is_case_of(test, case)]
    return max(named, key=lambda test: sum(p in case.id for p in test.parents), default=None)


def line_of(change: Change, case: Case) -> int | None:
    """Where the test is now, or else where it was."""
    test = source_of(change, "new", case) or source_of(change, "base", case)
    return test.line if test else None


def is_case_of(test: Test, case: Case) -> bool:
    return test.name == case.name
