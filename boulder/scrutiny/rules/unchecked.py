"""Does a changed line run, with no test to notice when its decision is wrong?"""

from collections.abc import Iterator, Sequence
from functools import partial

from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.mutants.batch import Batch, counted, fate_in_all, try_on_the_rest
from boulder.scrutiny.mutants.changed_lines import FirstBatch, changed_functions, first_batches
from boulder.scrutiny.mutants.choice import Candidate
from boulder.scrutiny.mutants.judging import MutantFate

UNCHECKED = Kind("change.unchecked", "Unchecked lines", blocks=False, rank=29)

_MOST_SHOWN, _MOST_CONFIRMED = 3, 6
# The kinds that are shown, the most telling first, and the test that each one lacks.
_MISSING_TESTS = {
    "boundary": "Add a test right at that boundary.",
    "guard": "Add a test that expects the error.",
    "logic": "Add a test in which only one side holds.",
    "negation": "Assert what differs between its branches.",
    "result": "Assert the exact value.",
    "arithmetic": "Assert the exact value.",
}


def find(exam: Examination) -> Iterator[Finding]:
    firsts = exam.once(first_batches)
    candidates = list(dict.fromkeys(each for first in firsts for each in first.candidates))
    batches = [first.batch for first in firsts]
    suspects = _worth_showing(candidates, batches)[:_MOST_CONFIRMED]
    if all(fate_in_all(each, batches) == "unreached" for each in candidates):
        suspects = candidates  # the tests of this code are not among the nearest
    batches += exam.in_parallel(partial(_on_the_rest, suspects), firsts)
    possible = sum(map(len, exam.once(changed_functions)))
    exam.summary.mutants.append(counted(candidates, batches, of=possible))
    lines: dict[tuple[str, int], Candidate] = {}
    for each in _worth_showing(suspects, batches):
        lines.setdefault((each.path, each.line), each)
    for each in list(lines.values())[:_MOST_SHOWN]:
        missing = _MISSING_TESTS[each.mutant.kind]
        message = f"No test notices when {each.in_words()}. {missing}"
        yield UNCHECKED.finding(
            message, path=each.path, line=each.line, details=each.before_and_after()
        )


def _worth_showing(candidates: Sequence[Candidate], batches: Sequence[Batch]) -> list[Candidate]:
    found = [each for each in candidates if _is_worth_showing(each, fate_in_all(each, batches))]
    return sorted(found, key=lambda each: list(_MISSING_TESTS).index(each.mutant.kind))


def _is_worth_showing(candidate: Candidate, fate: MutantFate) -> bool:
    mutant = candidate.mutant
    if mutant.kind not in _MISSING_TESTS or not candidate.is_on_changed_line:
        return False
    if fate == "witnessed" or mutant.is_often_harmless:
        return fate == "witnessed"
    # Tests in which both sides agree cannot tell `and` from `or`.
    return fate in ("unseen", "missed") or (fate == "harmless" and mutant.kind == "logic")


def _on_the_rest(suspects: Sequence[Candidate], first: FirstBatch) -> Batch:
    own = [each for each in suspects if each in first.candidates]
    return try_on_the_rest(first.suite, own, first.files)
