"""One check under scrutiny: its part of the change, and its trials."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from boulder.checks.outcomes import Case, Outcome, RunOptions
from boulder.config.project import Check
from boulder.languages import language_of
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import State
from boulder.scrutiny.cases import files_of, is_case_of, status_of
from boulder.scrutiny.change import Change, ChangedFile, TestEdit
from boulder.scrutiny.comparison import Status
from boulder.scrutiny.diff import Version
from boulder.scrutiny.matching import counterparts, unmatched
from boulder.scrutiny.passes import cases_of, is_same, recall, remember
from boulder.scrutiny.reach import Reach
from boulder.scrutiny.trials import Limits, Once, Trial, Trials
from boulder.scrutiny.trials.variants import Variant

T = TypeVar("T")

NEW = Variant("in a trial")
BASE = Variant("on the base", is_all_but=True)
_COMPILED = (".go", ".rs", ".java", ".kt", ".scala", ".c", ".cc", ".cpp", ".swift", ".cs")
_MAY_START_A_RUNNER = re.compile(
    r"test|spec|/|\b(?:\w*sh|make|just|node|npm|npx|pnpm|yarn|mocha|jest|go|cargo)\b"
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

    @cached_property
    def reach(self) -> Reach:
        """The change's reach among the tests of the user's own run."""
        return Reach(self, self.cases(self.outcome))

    @property
    def old_reach(self) -> Reach:
        """The same with the base's tests too, which it must wait for."""
        base = self.base().outcome
        return self._once("reach", lambda: Reach(self, self.cases(base) + self.cases(self.outcome)))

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
        """Return whether a check that reports no tests now may have done so on the base."""
        if self.changes_tests or any(file.is_unsure for file in self.files):
            return True
        if self.setting.started_python or self.outcome.reused or not self.outcome.passed:
            return True
        may_start = _MAY_START_A_RUNNER.search(self.outcome.check.command)
        return bool(may_start or self.change.test_files("base"))

    def _to_presume(self) -> list[str]:
        """Return the tests of which it is enough to know that the base has them."""
        cases = self.outcome.cases or []
        # With no change to the code, the base is also the trial of the old tests.
        to_run = [] if self.changes_code else self.reach.files_to_run()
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
