"""Did an edited test use to notice a bug that now no test does?"""

from collections.abc import Iterator, Sequence

from boulder.checks.outcomes import Case
from boulder.languages.language import TestNodes
from boulder.languages.source import parse
from boulder.repo.fingerprints import short_digest
from boulder.scrutiny.cases import is_case_of, line_of, source_of
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding
from boulder.scrutiny.mutants.batch import (
    Batch,
    counted,
    fate_in_all,
    takes_mutants,
    try_batch,
    try_on_the_rest,
    try_reached,
)
from boulder.scrutiny.mutants.changed_lines import expects_error, spare_mutants
from boulder.scrutiny.mutants.choice import Candidate, near_tests
from boulder.scrutiny.mutants.edited_tests import edited_old_tests
from boulder.scrutiny.mutants.judging import notices, notices_recovery
from boulder.scrutiny.old_tests import compared_tests
from boulder.scrutiny.rules.old_tests import WEAKENED
from boulder.scrutiny.suite import Suite, crossed


def find(exam: Examination) -> Iterator[Finding]:
    suites = [s for s in exam.test_suites if takes_mutants(s) and s.once(edited_old_tests)]
    if not suites or not exam.most_mutants:
        return
    spare = spare_mutants(exam)
    most = (spare - spare // 4) // len(suites)  # the rest is for tests that may be too loose
    for findings in exam.in_parallel(lambda suite: list(_find_in(exam, suite, most)), suites):
        yield from findings


def _find_in(exam: Examination, suite: Suite, most: int) -> Iterator[Finding]:
    compared = [test for some in suite.once(compared_tests) for test in some]
    answered = {test.case.public_id for test in compared if test.fate != "holds"}
    cases = [case for case in suite.once(edited_old_tests) if case.public_id not in answered]
    noticed = _noticed_before(suite, cases, most) if cases else {}
    if not noticed:
        return
    files = suite.reach.nearest() or None
    batches = [try_batch(suite, list(noticed), files)]
    batches.append(try_on_the_rest(suite, _lost(noticed, batches), files))
    for other in (each for each in exam.test_suites if each is not suite and takes_mutants(each)):
        if lost := [each for each in _lost(noticed, batches) if other.speaks(each.path)]:
            batches.append(try_batch(other, lost, None))
    for why in {batch.fault or batch.gap for batch in batches} - {None}:
        suite.cannot_tell(f"edited tests may notice less than they did: {why}.")
    exam.summary.mutants.append(counted(noticed, batches, of=len(noticed)))
    by_test = {noticed[each].public_id: each for each in reversed(_lost(noticed, batches))}
    for each in by_test.values():
        yield _finding(suite, noticed[each], each)


def _noticed_before(suite: Suite, cases: Sequence[Case], most: int) -> dict[Candidate, Case]:
    """Return mutants of today's code that these tests notice as they were, each with its test."""
    nodes = {case.public_id: _old_nodes(suite, case) for case in cases}
    texts = {(c.file or "", n.node.text or b"") for c in cases if (n := nodes[c.public_id])}
    old = crossed(suite.change.files, code="new")
    batch = try_reached(suite, near_tests(suite.change, texts), most, cases, old)
    if why := batch.fault or batch.gap:
        suite.cannot_tell(f"edited tests may notice less than they did: {why}.")
    found = {}
    for candidate, runs in batch.runs.items():
        for run in runs:
            test = nodes.get(run.case.public_id)
            is_expected = test is not None and expects_error(test)
            kind = candidate.mutant.kind
            if notices(kind, run, expects_error=is_expected) or notices_recovery(run):
                found[candidate] = run.case
    return found


def _old_nodes(suite: Suite, case: Case) -> TestNodes | None:
    """Return the test as the base has it: in its own file, or in the one that it inherits from."""
    own = source_of(suite.change, "base", case)
    edited = [e.before for e in suite.edits if e.before and is_case_of(e.before[1], case)]
    for path, test in [(case.file, own)] if own and case.file else edited:
        if source := parse(path, suite.change.read("base", path) or b""):
            return source.test_nodes[test]
    return None


def _lost(noticed: dict[Candidate, Case], batches: Sequence[Batch]) -> list[Candidate]:
    return [each for each in noticed if fate_in_all(each, batches) not in ("caught", "unclear")]


def _finding(suite: Suite, case: Case, lost: Candidate) -> Finding:
    message = (
        f"{case.public_id} used to notice when {lost.in_words()} ({lost.path}:{lost.line}), and"
        " now no test does. Is that meant?"
    )
    written = [edit.test.digest for edit in suite.edits if edit.kind in ("new", "edited")]
    own = [edit.test.digest for edit in suite.edits if edit.test.name == case.name]
    helpers = [repr(f.after) for f in suite.files if f.touches_tests and not f.edits_only_tests]
    return WEAKENED.finding(
        message,
        path=case.file,
        line=line_of(suite.change, case),
        test=case.public_id,
        digest=short_digest(*(own or helpers), *([] if set(own) & set(written) else written)),
        details=[f"{lost.path}:{lost.line}", *lost.before_and_after()],
    )
