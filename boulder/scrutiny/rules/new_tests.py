"""Do the new tests need the change? They are run on the base's code."""

import re

from boulder.checks.outcomes import Case
from boulder.errors import named
from boulder.evidence.statements import Concern
from boulder.scrutiny.answers import Answer, Raised
from boulder.scrutiny.matching import counterparts
from boulder.scrutiny.reach import Reach
from boulder.scrutiny.rules.lines import coverage
from boulder.scrutiny.sources import is_case_of, line_of
from boulder.scrutiny.suite import Suite, crossed, status_of, why_not_run
from boulder.scrutiny.trials import Trial

# An assertion that only asks whether a name is there.
_ASKS_FOR_A_NAME = re.compile(
    r"""toBeDefined|to be defined|hasattr\(|callable\(|toHaveProperty|to have property"""
    r"""|["']function["']|to be (?:type of |a )?function|\[Function Function]"""
)


def new_tests(suite: Suite) -> Answer:
    reach = Reach(suite, suite.cases(suite.outcome))
    # Tests that were only removed cannot prove anything.
    adds_to_tests = any(file.touches_tests and file.after for file in suite.files)
    if not suite.changes_code or not adds_to_tests or reach.files_to_run() == []:
        return Answer()
    return _on_the_old_code(suite, reach.nearest())


def _on_the_old_code(suite: Suite, files: list[str] | None) -> Answer:
    trial = suite.run(crossed(suite.change, code="base"), "new", files)
    if trial.obstacle or trial.outcome.status == "timeout":
        what = f"the new tests did not run on the base's code: {why_not_run(trial)}."
        return suite.cannot_tell(what).add(Answer(may_have_proof=True))
    if not suite.is_per_test:
        return _by_exit_code(suite, trial)
    answer, failing = _by_test(suite, trial)
    if failing:
        suite.answer(coverage)  # its trial is a control too
        if files and not suite.pass_by_themselves(failing, files):
            return _on_the_old_code(suite, None)
        controls = zip(failing, suite.control(failing), strict=True)
        answer.proved = [case.public_id for case, status in controls if status == "passed"]
    answer.not_loaded = [test for test in answer.not_loaded if test not in answer.proved]
    return answer


def unproven(answer: Answer) -> list[Raised]:
    """Asked once for the whole change, since any check may hold its proof."""
    if answer.proved or answer.not_loaded or answer.may_have_proof or not answer.passed_unchanged:
        return []
    first = answer.passed_unchanged[0]
    tests = named(list(dict.fromkeys(each.test or "" for each in answer.passed_unchanged)), 3)
    message = f"The new and edited tests pass without the change to the code too: {tests}."
    return [Raised(first.replace(message=message, test=None))]


def counted_tests(suite: Suite) -> Answer:
    """Return the tests that came and went."""
    before = suite.base().outcome.cases
    if before is None or not suite.is_per_test:
        return Answer()
    old = dict.fromkeys(case.public_id for case in before if not case.is_load_error)
    new = dict.fromkeys(case.public_id for case in suite.outcome.cases or [])
    added = [test for test in new if test not in old]
    return Answer(added=added, removed=[test for test in old if test not in new])


def _by_exit_code(suite: Suite, trial: Trial) -> Answer:
    if not trial.outcome.passed:
        return Answer(may_have_proof=True)
    edits = [edit for edit in suite.edits if edit.kind in ("new", "edited")]
    passed = [
        Concern(id="tests.unproven", message="", path=e.path, line=e.test.line, test=e.test.name)
        for e in edits
    ]
    return Answer(passed_unchanged=passed)


def _by_test(suite: Suite, trial: Trial) -> tuple[Answer, list[Case]]:
    """Return what the trial shows, and the tests that it may prove."""
    answer, candidates = Answer(may_have_proof=not trial.outcome.passed), []
    on_base = counterparts(suite.passing, suite.cases(suite.base().outcome))
    on_old_code = counterparts(suite.passing, suite.cases(trial.outcome))
    for case, before, there in zip(suite.passing, on_base, on_old_code, strict=True):
        is_written = _is_written(suite, case, before)
        answer.may_have_proof |= status_of(before) == "failed"
        if there is None or there.status == "failed":
            # A test that fails only with the new test side was edited through its data or a helper.
            if there and not _lacks_something(there, trial):
                candidates += [case] if is_written or status_of(before) == "passed" else []
            elif is_written and (there or trial.outcome.cases is None):
                answer.not_loaded.append(case.public_id)
        elif is_written and there.status == "passed":
            concern = Concern(id="tests.unproven", message="", path=case.file, test=case.public_id)
            answer.passed_unchanged.append(concern.replace(line=line_of(suite.change, case)))
    return answer, candidates


def _lacks_something(failure: Case, trial: Trial) -> bool:
    """Return whether it may have failed only for want of a name, a file or a build."""
    if failure.is_load_error or failure.failure == "missing" or trial.lacks:
        return True
    first_lines = [line for line in failure.detail.splitlines() if line.startswith(("E ", "> "))]
    return any(map(_ASKS_FOR_A_NAME.search, first_lines or failure.detail.splitlines()[:8]))


def _is_written(suite: Suite, case: Case, before: Case | None) -> bool:
    """Return whether it is new or edited. A test with only another name or place is neither."""
    kinds = {
        edit.kind
        for edit in suite.edits
        if case.file in (edit.path, None) and is_case_of(edit.test, case)
    }
    if kinds & {"new", "edited"}:
        return True
    is_in_changed_file = case.file is None or any(file.path == case.file for file in suite.files)
    return "moved" not in kinds and before is None and is_in_changed_file
