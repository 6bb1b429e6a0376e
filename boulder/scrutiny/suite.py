"""One check under scrutiny: its part of the change, and its trials on each variant."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from boulder.checks.outcomes import Ask, Case, Outcome
from boulder.config.project import Check
from boulder.languages import language_of
from boulder.repo.patterns import Patterns
from boulder.repo.workspace import State
from boulder.scrutiny import memory
from boulder.scrutiny.answers import Answer
from boulder.scrutiny.change.reading import Change, ChangedFile, TestEdit, Version
from boulder.scrutiny.comparison import Status
from boulder.scrutiny.kinds import cases_of, is_same
from boulder.scrutiny.matching import counterparts, unmatched
from boulder.scrutiny.trials import Limits, Trial, Trials, Variant
from boulder.scrutiny.trials.running import Once

Rule = Callable[["Suite"], Answer]

NEW = Variant("in a trial")
BASE = Variant("on the base", is_all_but=True)
_COMPILED = (".go", ".rs", ".java", ".kt", ".scala", ".c", ".cc", ".cpp", ".swift", ".cs")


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

    @property
    def is_shard(self) -> bool:
        ran = [outcome for outcome in self.outcomes if outcome.status != "unaffected"]
        return len(ran) < len(self.checks["new"])


def crossed(change: Change, code: Version) -> Variant:
    """Return one version's code, with the other's whole test side."""
    changed = [file for file in change.files if file.touches_tests]
    whole = frozenset(file.path for file in changed if not file.is_mixed)
    mixed = {file.path: file.mixed(code=code) for file in changed if file.is_mixed}
    if code == "new":
        return Variant("with the old tests", whole, mixed)
    return Variant("on the old code", whole, mixed, is_all_but=True)


class Suite:
    """The outcome is what the check did in the user's own run."""

    def __init__(self, setting: Setting, outcome: Outcome) -> None:
        self.setting = setting
        self.change = setting.change
        self.outcome = outcome
        self.name = outcome.name
        self._once = Once()
        self._controls: dict[tuple[str, ...], Trial] = {}
        self._control_lock = threading.RLock()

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

    def speaks(self, path: str) -> bool:
        """Return whether the file is in a language of this check's tests, as far as is known."""
        return None in self._languages or _family(path) in self._languages

    def cases(self, outcome: Outcome) -> list[Case]:
        return cases_of(outcome, per_test=self.is_per_test)

    def answer(self, rule: Rule) -> Answer:
        """Return what a rule finds. It runs once, so another rule can wait for it."""
        return self._once(rule, lambda: rule(self))

    def run(
        self,
        variant: Variant,
        tests: Version,
        files: Sequence[str] | None = None,
        *,
        measure: Sequence[str] = (),
    ) -> Trial:
        """Run the check as the version of the tests defines it. With no files, all of them run."""
        if variant != NEW:
            return self._run(variant, tests, files, measure)
        with self._control_lock:
            self._controls[tuple(files or ())] = trial = self._run(NEW, tests, files, measure)
            return trial

    def base(self) -> Trial:
        """Return the whole check on the base, remembered or run once."""
        return self._once("base", lambda: self._recalled_base() or self._run_base())

    def control(self, cases: Sequence[Case]) -> list[Status]:
        """Return how these tests of the new tree do in a trial: by their files, or else whole."""
        with self._control_lock:
            for is_whole in (False, True):
                found = self._in_controls(cases)
                pending = [case for case, at in zip(cases, found, strict=True) if at != "passed"]
                files = None if is_whole else files_of(pending)
                if not pending or () in self._controls:
                    return found
                if tuple(files or ()) not in self._controls:
                    self.run(NEW, "new", files)
            return self._in_controls(cases)

    def pass_by_themselves(self, cases: Sequence[Case], files: Sequence[str]) -> bool:
        """Return whether these tests of the new tree pass in a trial of only these files."""
        with self._control_lock:
            trial = self._controls.get(tuple(files)) or self.run(NEW, "new", files)
        found = counterparts(cases, self.cases(trial.outcome))
        return all(status_of(there) == "passed" for there in found)

    @property
    def controls(self) -> list[Trial]:
        """The trials of the unchanged tree so far."""
        with self._control_lock:
            return list(self._controls.values())

    def cannot_tell(self, what: str) -> Answer:
        return Answer(unknown=[f"{self.name}: {what}"])

    def _in_controls(self, cases: Sequence[Case]) -> list[Status]:
        # With the rest of the user's run, so that tests whose names vary pair up too.
        everything = [*cases, *unmatched(self.cases(self.outcome), cases)]
        runs = [
            counterparts(everything, self.cases(trial.outcome), is_same_source=True)
            for trial in self._controls.values()
        ]
        seen = [[status_of(run[at]) for run in runs] for at in range(len(cases))]
        return ["passed" if "passed" in each else (each or ["missing"])[-1] for each in seen]

    def _run(
        self, variant: Variant, tests: Version, files: Sequence[str] | None, measure: Sequence[str]
    ) -> Trial:
        ask = Ask(files=files or (), measure=measure, keep_going=True)
        compiles = any(file.path.endswith(_COMPILED) for file in self.files)
        limits = Limits.after(self.outcome, builds=compiles or bool(self.outcome.check.needs))
        network = self.setting.network_of(self.name)
        checks = self._checks(tests)
        return self.setting.trials.run(variant, checks, self.outcome, ask, limits, network)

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

    def _recalled_base(self) -> Trial | None:
        check = self._checks("base")[self.name]
        outcome = memory.recall(self.setting.state, self.setting.base_tree, self.name, check)
        return Trial(outcome) if outcome else None

    def _run_base(self) -> Trial:
        trial = self.run(BASE, "base")
        # A skip may be the trial's doing, and must not be taken for the user's own later.
        if not trial.outcome.tests("skipped") or not (trial.servers or trial.lacks):
            memory.remember(self.setting.state, self.setting.base_tree, [trial.outcome])
        return trial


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
