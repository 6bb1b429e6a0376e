"""Do the new tests need the change? They are run on the base's code, and on mutants of the new."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from boulder.checks.outcomes import Case
from boulder.errors import named
from boulder.scrutiny.cases import is_case_of, line_of, status_of
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.matching import counterparts
from boulder.scrutiny.mutants.changed_lines import first_batches
from boulder.scrutiny.old_tests import compared_tests
from boulder.scrutiny.rules.untested import measured, near_coverage
from boulder.scrutiny.suite import Suite, crossed, why_not_run
from boulder.scrutiny.trials import Trial
from boulder.scrutiny.trials.moves import as_known

UNPROVEN = Kind("tests.unproven", "Tests do not need the change", blocks=False, rank=21)

# An assertion that only asks whether a name is there.
_ASKS_FOR_A_NAME = re.compile(
    r"""toBeDefined|to be defined|hasattr\(|callable\(|toHaveProperty|to have property"""
    r"""|["']function["']|to be (?:type of |a )?function|\[Function Function]"""
)


@dataclass
class OnOldCode:
    """What a suite's new and edited tests did on the base's code.

    A suite may hold a proof that cannot be named, as when it gives only an exit code.
    """

    proved: list[Case] = field(default_factory=list)
    failures: list[Case] = field(default_factory=list)
    not_loaded: list[Case] = field(default_factory=list)
    passed: list[Case] = field(default_factory=list)
    may_have_proof: bool = False


def find(exam: Examination) -> Iterator[Finding]:
    suites, summary = exam.test_suites, exam.summary
    results = exam.in_parallel(lambda suite: suite.once(on_the_old_code), suites)
    compared = [test for suite in suites for some in suite.once(compared_tests) for test in some]
    in_question = {name for test in compared if test.fate != "holds" for name in test.names}
    proved = {case.public_id: case for result in results for case in result.proved}
    not_loaded = {case.public_id: case for result in results for case in result.not_loaded}
    passed = [case for result in results for case in result.passed]
    strong = [*proved, *_proved_by_mutants(exam, {case.public_id for case in passed})]
    summary.proved += [test for test in strong if test not in in_question]
    summary.not_loaded += [test for test in not_loaded if test not in {*strong, *in_question}]
    # A test whose id only follows a rename has neither come nor gone.
    renamed = [test for test in compared if test.heirs and exam.change.renames]
    followed = [case for test in renamed for case in (test.case, *test.heirs)]
    for suite in suites:
        before, now = suite.base().outcome.cases, suite.outcome.cases
        if before is not None and now is not None:
            summary.added += _only_in(now, before + followed)
            summary.removed += _only_in(before, now + followed)
    # Any check may hold the change's proof.
    has_proof = proved or not_loaded or any(result.may_have_proof for result in results)
    if passed and not has_proof and measured(exam.change.files):
        tests = named(list(dict.fromkeys(case.public_id for case in passed)), 3)
        message = f"The new and edited tests pass without the change to the code too: {tests}."
        yield UNPROVEN.finding(message, path=passed[0].file, line=line_of(exam.change, passed[0]))


def _proved_by_mutants(exam: Examination, pass_on_the_base: set[str]) -> Iterator[str]:
    """A test that passes on the base too must notice a mutant of a changed line itself."""
    for test in (test for first in exam.once(first_batches) for test in first.tests):
        noticed = test.noticed or ([] if test.missed else test.recovered)
        if any(each.is_on_changed_line or test.id not in pass_on_the_base for each in noticed):
            yield test.id


def _only_in(cases: list[Case], others: list[Case]) -> list[str]:
    known = {case.public_id for case in others}
    return [c.public_id for c in cases if c.public_id not in known and not c.is_load_error]


def on_the_old_code(suite: Suite) -> OnOldCode:
    # Tests that were only removed cannot prove anything.
    adds_to_tests = any(file.touches_tests and file.after for file in suite.files)
    if not suite.changes_code or not adds_to_tests or suite.reach.files_to_run() == []:
        return OnOldCode()
    return _try_on_the_old_code(suite, suite.reach.written_tests() or suite.reach.nearest())


def _try_on_the_old_code(suite: Suite, files: list[str] | None) -> OnOldCode:
    trial = suite.run(crossed(suite.change.files, code="base"), "new", files)
    if trial.obstacle or trial.outcome.status == "timeout":
        suite.cannot_tell(f"the new tests did not run on the base's code: {why_not_run(trial)}.")
        return OnOldCode(may_have_proof=True)
    if not suite.is_per_test:
        written = [edit for edit in suite.edits if edit.kind in ("new", "edited")]
        cases = [Case(e.test.name, "passed", file=e.path, name=e.test.name) for e in written]
        return OnOldCode(passed=cases, may_have_proof=not trial.outcome.passed)
    result = _by_test(suite, trial)
    if result.proved:
        suite.once(near_coverage)  # its trial is a control too
        if files and not suite.pass_by_themselves(result.proved, files):
            return _try_on_the_old_code(suite, None)
        controls = zip(result.proved, suite.control(result.proved), strict=True)
        result.proved = [case for case, status in controls if status == "passed"]
    return result


def _by_test(suite: Suite, trial: Trial) -> OnOldCode:
    result = OnOldCode(may_have_proof=not trial.outcome.passed)
    on_base = counterparts(_under_old_ids(suite), suite.cases(suite.base().outcome))
    on_old_code = counterparts(suite.passing, suite.cases(trial.outcome))
    for case, before, there in zip(suite.passing, on_base, on_old_code, strict=True):
        is_written = _is_written(suite, case, before)
        result.may_have_proof |= status_of(before) == "failed"
        if there and there.status == "failed" and not _lacks_something(there, trial):
            # A test that fails only with the new test side was edited through its data or a helper.
            if is_written or _passed_as_it_is(suite, case):
                result.proved.append(case)
                result.failures.append(there)
        elif is_written and (status_of(there) == "failed" or trial.outcome.cases is None):
            result.not_loaded.append(case)
        elif is_written and status_of(there) == "passed":
            result.passed.append(case)
    return result


def _under_old_ids(suite: Suite) -> list[Case]:
    """Return the passing tests as the base knows them, since a rename can alter an id."""
    moves = crossed(suite.change.files, code="new").moves if suite.change.renames else ()
    return as_known(replace(suite.outcome, cases=suite.passing), moves).cases or []


def _passed_as_it_is(suite: Suite, case: Case) -> bool:
    """Return whether it passed on the base, and has not been made to follow a rename since."""
    follows = suite.change.renames and _edits_of(suite, case)
    return not follows and status_of(suite.on_base([case])[0]) == "passed"


def _lacks_something(failure: Case, trial: Trial) -> bool:
    """Return whether it may have failed only for want of a name, a file or a build."""
    if failure.is_load_error or failure.failure == "missing" or trial.lacks:
        return True
    first_lines = [line for line in failure.detail.splitlines() if line.startswith(("E ", "> "))]
    return any(map(_ASKS_FOR_A_NAME.search, first_lines or failure.detail.splitlines()[:8]))


def _edits_of(suite: Suite, case: Case) -> set[str]:
    own = (edit for edit in suite.edits if case.file in (edit.path, None))
    return {edit.kind for edit in own if is_case_of(edit.test, case)}


def _is_written(suite: Suite, case: Case, before: Case | None) -> bool:
    """Return whether it is new or edited. A test with only another name or place is neither."""
    kinds = _edits_of(suite, case)
    if kinds & {"new", "edited"}:
        return True
    is_in_changed_file = case.file is None or any(file.path == case.file for file in suite.files)
    return "moved" not in kinds and before is None and is_in_changed_file
