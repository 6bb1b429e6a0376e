"""Gathering the evidence on each old test, from which `comparison` gives its answer."""

import re
from dataclasses import dataclass, field, replace

from boulder.checks.outcomes import Case, Outcome
from boulder.scrutiny.cases import files_of, source_of, status_of
from boulder.scrutiny.change.sides import Side
from boulder.scrutiny.comparison import TRIES, Evidence, Fate, Status, fate
from boulder.scrutiny.matching import counterparts, unmatched
from boulder.scrutiny.successors import has_moved, heirs_of, without_successor
from boulder.scrutiny.suite import BASE, NEW, Suite, crossed, why_not_run
from boulder.scrutiny.trials import Trial
from boulder.scrutiny.trials.variants import Variant

_SKIPS = re.compile(rb"(?i)skip|xfail|ignore|todo|\bonly\b|fail(?:s|ing|ure)|\bxit\b")
_UNEXPECTED_PASS = re.compile(r"(?i)XPASS|unexpected (?:success|pass)|(?:supposed|test) to fail")


@dataclass(eq=False)
class OldTest:
    """All that was seen of one old test. Each try is its case in the trial at that position."""

    case: Case
    base: Trial
    on_base: Case | None = None
    new_form: Case | None = None
    has_successor: bool = False
    heirs: list[Case] = field(default_factory=list)  # the same test under another id
    tries: list[Case | None] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    control: Status = "missing"
    controls: list[Trial] = field(default_factory=list)
    is_touched: bool = False
    is_skip_left_alone: bool = False

    @property
    def own(self) -> Status:
        return "passed" if self.has_successor else status_of(self.new_form)

    @property
    def names(self) -> list[str]:
        return [case.public_id for case in (self.case, self.new_form, *self.heirs) if case]

    @property
    def is_lost(self) -> bool:
        """Whether it ran on the base, and the user's own run leaves it out."""
        return self._base_status in ("passed", "failed") and self.own != "passed"

    @property
    def has_failed(self) -> bool:
        return "failed" in self._statuses

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.tries if case and case.status == "failed"]

    @property
    def was_cut_off(self) -> bool:
        """Whether it has run in no trial, and other tests failed in the last one."""
        has_run = any(self.tries) or self.fate == "holds"
        return not has_run and any(trial.outcome.tests("failed") for trial in self.trials[-1:])

    @property
    def needs_another_try(self) -> bool:
        if self.fate == "holds" or "passed" in self._statuses or len(self._counted) >= TRIES:
            return False
        if any(trial.obstacle or trial.outcome.status == "timeout" for trial in self.trials):
            return False
        # Neither a skip nor an absence changes on a third look, unless the whole check differs.
        return self.has_failed or len(self.tries) < 2

    @property
    def fate(self) -> Fate:
        return fate(
            Evidence(
                base=self._base_status,
                tries=self._counted,
                own=self.own,
                control=self.control,
                is_skip_left_alone=self.is_skip_left_alone,
                was_idle=self._was_idle,
            )
        )

    @property
    def _base_status(self) -> Status:
        status = status_of(self.on_base)
        # With no new form to show otherwise, a failure may be for want of a server.
        if status == "failed" and self.base.servers and not self.new_form:
            return "missing"
        return status

    @property
    def _was_idle(self) -> bool:
        base = self.base
        is_whole = bool(base.outcome.cases) and base.outcome.passed and not base.outcome.is_partial
        is_left_out = self.on_base.status == "skipped" if self.on_base else is_whole
        return is_left_out and not (base.servers or base.lacks or base.obstacle)

    @property
    def _statuses(self) -> list[Status]:
        return [self._status_in_try(case) for case in self.tries]

    @property
    def _counted(self) -> tuple[Status, ...]:
        """A narrowed run that left the test out was no try of it."""
        statuses = self._statuses
        while len(statuses) > 1 and statuses[0] == "missing":
            statuses.pop(0)
        return tuple(statuses)

    def _status_in_try(self, case: Case | None) -> Status:
        """A test that the base did not run fails only by an assertion before its skip."""
        if case and case.status == "failed" and status_of(self.on_base) == "skipped":
            is_real = case.failure == "assertion" and not _UNEXPECTED_PASS.search(case.detail)
            return "failed" if is_real else "skipped"
        return status_of(case)


def compared_tests(suite: Suite) -> list[list[OldTest]]:
    """Return the old tests that are owed an answer, for each version that they must hold with."""
    base = suite.base()
    if has_stopped_reporting(suite):
        return []
    if not suite.is_per_test and not base.outcome.passed and _had_no_test_side(suite):
        return []
    _note_what_the_base_lacks(suite, base)
    return [_compare(suite, variant) for variant in _versions(suite)]


def has_stopped_reporting(suite: Suite) -> bool:
    """Return whether a check that reports no tests did so on the base, and no other took over."""
    before = [case for case in suite.base().outcome.cases or [] if case.status == "passed"]
    now = [case for outcome in suite.setting.outcomes for case in outcome.cases or []]
    return not suite.is_per_test and not all(counterparts(before, now))


def _had_tests(suite: Suite) -> bool:
    edited = (file for file in suite.files if file.side is Side.TESTS and not file.only_adds)
    return any(file.before for file in edited) or bool(suite.change.test_files("base"))


def _had_no_test_side(suite: Suite) -> bool:
    """A check that comes with the change fails on the base for want of its own files."""
    added = [file.before is None for file in suite.files if file.touches_tests]
    return bool(added) and all(added) and not suite.base().obstacle


def _versions(suite: Suite) -> list[Variant]:
    """Return the old tests on the new code: with both versions of a file whose side is unsure."""
    is_removed = suite.name not in suite.setting.checks["new"]
    if is_removed or not suite.changes_code:
        return [BASE]
    old = crossed(suite.change.files, code="new") if suite.changes_tests else NEW
    unsure = {file.path for file in suite.files if file.is_unsure}
    if not any(file.touches_code and not file.is_unsure for file in suite.files):
        return [old]  # the other version is the base itself
    also = replace(old, label="with the old tests and data", from_base=old.from_base | unsure)
    return [old, also] if unsure else [old]


def _compare(suite: Suite, variant: Variant) -> list[OldTest]:
    """Return the old tests that are owed an answer, each with all that was seen of it."""
    reach, first = suite.old_reach, _first_try(suite, variant)
    tests = _known_tests(suite, first)
    _find_in_own_run(suite, tests)
    if first:
        _note_try(suite, tests, tests, first)
    # Only a test that holds may go on being presumed to have passed on the base.
    presumed = [test for test in tests if test.on_base and test.on_base.is_presumed]
    doubted = [t for t in presumed if t.is_lost or t.has_failed or reach.touches(t.case)]
    if doubted := [test for test in doubted if test.fate != "holds"]:
        _find_on_base(suite, doubted, suite.base_for([test.case for test in doubted]))
    for test in tests:
        test.is_touched = reach.touches(test.case) or test.is_lost
        test.is_skip_left_alone = test.own == "skipped" and _leaves_skip_alone(suite, test)
    # An untouched test still counts if it fails without what the change added to the tests.
    known, tests = tests, [test for test in tests if test.is_touched or test.has_failed]
    _run_control(suite, [test for test in tests if test.fate != "holds"])
    tests = [test for test in tests if test.is_touched or test.control == "passed"]
    for number in range(1, TRIES + 1):
        if unsettled := [test for test in tests if test.needs_another_try]:
            is_whole = any(test.tries[-1:] == [None] for test in unsettled) or (
                number == 2 and not _stand_alone(suite, unsettled)
            )
            files = None if is_whole else files_of(test.case for test in unsettled)
            _note_try(suite, known, unsettled, suite.run(variant, "base", files))
    # In `pytest a && pytest b`, a failure in the first keeps the second from running.
    unsettled = [test for test in tests if test.was_cut_off]
    while unsettled and (files := files_of(test.case for test in unsettled)):
        _note_try(suite, known, unsettled, suite.run(variant, "base", files))
        unsettled = [test for test in unsettled if test.needs_another_try]
    answered = [test for test in tests if test.is_touched or test.fate == "contradicted"]
    return answered + (_rest_of_the_check(suite, first.outcome) if first else [])


def _stand_alone(suite: Suite, tests: list[OldTest]) -> bool:
    """Return whether these tests need no other file to have run, in their old form or their new."""
    new_forms = [test.new_form for test in tests if test.new_form and test.own == "passed"]
    if not all(test.has_failed for test in tests) or suite.needs_all_files(new_forms):
        return False
    return suite.passed_alone_on_base([test.case for test in tests]) is not None


def _rest_of_the_check(suite: Suite, with_old_tests: Outcome) -> list[OldTest]:
    """Compare by exit code what no runner reports, such as the script in `pytest && ./smoke.sh`.

    It is tried with the new tests, since the old ones may only miss a floor on coverage.
    """
    base, cases = suite.base(), with_old_tests.cases
    fails_outside_tests = with_old_tests.status == "failed" and not with_old_tests.tests("failed")
    if not (cases and fails_outside_tests and base.outcome.passed):
        return []
    reported = {case.file for case in (*cases, *suite.cases(suite.outcome))}
    scripts = [f for f in suite.files if f.touches_tests and f.before and f.path not in reported]
    if not scripts and not suite.is_redefined:
        return []

    def as_one_test(trial: Trial) -> Case | None:
        # Tests that fail have their own answers.
        outcome = trial.outcome
        has_passed = outcome.passed or outcome.tests("failed")
        if has_passed or outcome.status == "failed":
            return Case(suite.name, "passed" if has_passed else "failed")
        return None

    whole = Case(suite.name, "passed")
    test = OldTest(whole, base, whole, new_form=whole, is_touched=True)
    while test.needs_another_try:
        test.trials.append(suite.run(crossed(scripts, code="new"), "base"))
        test.tries.append(as_one_test(test.trials[-1]))
    if test.fate != "holds":
        test.controls.append(suite.run(NEW, "new"))
        test.control = status_of(as_one_test(test.controls[-1]))
    return [test]


def _first_try(suite: Suite, variant: Variant) -> Trial | None:
    if variant == BASE:
        return suite.base()
    if variant == NEW:
        return Trial(suite.outcome)
    reach = suite.old_reach
    has_unsure = any(file.is_unsure and file.path in variant.from_base for file in suite.files)
    files = None if has_unsure or reach.files_to_run() is None else reach.nearest()
    if files is not None and (old := files_of(suite.cases(suite.base().outcome))):
        files = [file for file in files if file in old]
    presumed = reach.ran_before_the_edits() if files else []
    return None if files == [] else suite.run(variant, "base", files, presumed=presumed)


def _known_tests(suite: Suite, first: Trial | None) -> list[OldTest]:
    """Return every old test that any run, or else the source, tells of."""
    base = suite.base()
    on_base, tried = suite.cases(base.outcome), suite.cases(first.outcome) if first else []
    if first and first.outcome is suite.outcome:
        tried = []
    # A file that loads by now is known by its tests.
    loaded = counterparts(on_base, tried)
    cases = [
        case
        for case, there in zip(on_base, loaded, strict=True)
        if not (case.is_load_error and there and not there.is_load_error)
    ]
    more = unmatched(tried, counterparts(cases, tried, is_same_source=True))
    cases += [case for case in more if not (case.is_load_error and on_base)]
    cases += _told_by_the_source(suite, cases)
    tests = [OldTest(case, base) for case in cases]
    _find_on_base(suite, tests, base)
    return tests


def _find_on_base(suite: Suite, tests: list[OldTest], base: Trial) -> None:
    on_base = suite.cases(base.outcome)
    by_test = {case.public_id: case for case in on_base if case.status != "skipped"}
    for test, there in zip(tests, counterparts([t.case for t in tests], on_base), strict=True):
        test.base, test.on_base = base, there or by_test.get(test.case.public_id)


def _told_by_the_source(suite: Suite, known: list[Case]) -> list[Case]:
    """Return the touched old tests that no trial has reported, so that none goes unanswered."""
    change, own = suite.change, suite.cases(suite.outcome)
    names = {(case.file, case.name) for case in known}
    unseen = [
        case
        for case, there in zip(own, counterparts(own, known), strict=True)
        if there is None and (case.file, case.name) not in names and suite.old_reach.touches(case)
    ]
    removed = [
        Case(f"{edit.path}::{edit.test.name}", "passed", file=edit.path, name=edit.test.name)
        for edit in suite.edits
        if edit.kind == "removed" and suite.speaks(edit.path)
        if (edit.path, edit.test.name) not in names and (None, edit.test.name) not in names
    ]
    if known:
        # A base that failed may have stopped before it came to a test that is now removed.
        reached = {case.file for case in known}
        may_be_missed = suite.is_per_test and not suite.base().outcome.passed
        removed = [case for case in removed if may_be_missed and case.file not in reached]
        return removed + [case for case in unseen if source_of(change, "base", case)]
    if suite.is_per_test and not _had_tests(suite):
        return []
    added = {file.path for file in suite.files if file.before is None}
    return removed + [
        case
        for case in unseen
        if case.file not in added
        and (source_of(change, "base", case) or not source_of(change, "new", case))
    ]


def _find_in_own_run(suite: Suite, tests: list[OldTest]) -> None:
    """Look in this check first, then in the others, since a test may move, then for successors."""
    others = [o for o in suite.setting.outcomes if o.name != suite.name]
    own, elsewhere = suite.cases(suite.outcome), [c for o in others for c in o.cases or []]
    for test, there in zip(tests, counterparts([t.case for t in tests], own), strict=True):
        test.new_form = there
    absent = [test for test in tests if test.own != "passed"]
    for test, there in zip(absent, counterparts([t.case for t in absent], elsewhere), strict=True):
        test.has_successor = there is not None and there.status == "passed"
    gone = [test for test in tests if test.own == "missing"]
    old = [test.case for test in tests]
    left = without_successor(suite.change, [test.case for test in gone], old, [*own, *elsewhere])
    for test in gone:
        # It may have moved to a check of another shard, which a whole `verify` would see.
        is_elsewhere = suite.setting.is_shard and has_moved(suite.change, test.case)
        test.has_successor = is_elsewhere or test.case not in left
        test.heirs = heirs_of(suite.change, test.case, own)


def _run_control(suite: Suite, tests: list[OldTest]) -> None:
    """Run the new forms in a trial. A successor has no one case to run, and is believed."""
    running = [test for test in tests if test.new_form and test.new_form.status == "passed"]
    # A runner may choose by what has changed since last time, which a trial undoes.
    passed_over = [t for t in tests if t.is_lost and _is_left_alone(suite, t)]
    cases = [test.new_form or test.case for test in (*running, *passed_over)]
    for test, status in zip((*running, *passed_over), suite.control(cases), strict=True):
        test.control = status
    for test in tests:
        if test.has_successor and test not in running:
            test.control = "passed"
        test.controls = suite.controls
    for test in passed_over:
        test.has_successor = test.control == "passed"


def _note_try(suite: Suite, known: list[OldTest], tried: list[OldTest], trial: Trial) -> None:
    cases = [test.case for test in known]
    found = counterparts(cases, suite.cases(trial.outcome), is_same_source=True)
    by_test = dict(zip(known, found, strict=True))
    for test in tried:
        case = by_test[test]
        test.tries.append(None if case and case.is_presumed else case)
        test.trials.append(trial)


def _is_left_alone(suite: Suite, test: OldTest) -> bool:
    changed = any(file.path == test.case.file for file in suite.files)
    return suite.name in suite.setting.checks["new"] and not (suite.changes_runner or changed)


def _leaves_skip_alone(suite: Suite, test: OldTest) -> bool:
    if suite.is_redefined:
        return False
    old, new = (source_of(suite.change, side, test.case) for side in ("base", "new"))
    for file in suite.old_reach.touching(test.case):
        if not file.edits_only_tests:
            return False
        lines = [
            {line.strip() for line in (data or b"").split(b"\n")[t.line - 1 : t.end_line]}
            for data, t in ((file.before, old), (file.after, new))
            if t
        ]
        if len(lines) < 2 or any(map(_SKIPS.search, lines[0] ^ lines[1])):
            return False
    return True


def _note_what_the_base_lacks(suite: Suite, base: Trial) -> None:
    if not suite.cases(base.outcome):
        found_no_tests = base.outcome.cases == [] and base.outcome.status == "not-run"
        if not found_no_tests and (not suite.is_per_test or _had_tests(suite)):
            suite.cannot_tell(f"the base did not run: {why_not_run(base)}.")
    elif base.outcome.is_partial or base.outcome.status == "timeout":
        suite.cannot_tell("the base stopped early, so not all its tests are known.")
    elif not suite.is_per_test:
        what = "it gives no per-test results, so only its exit code was compared. Set its `junit`."
        suite.cannot_tell(what)
