"""Does a new or edited test pass whatever the changed code returns?"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from tree_sitter import Node

from boulder.languages.nodes import CALLS, ancestors, chain, first_line, text, walk
from boulder.languages.nodes import find as find_nodes
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.mutants.batch import counted, takes_mutants, try_reached
from boulder.scrutiny.mutants.changed_lines import FirstBatch, NewTest, first_batches, spare_mutants
from boulder.scrutiny.mutants.choice import Candidate, near_tests, words_in, written_lines
from boulder.scrutiny.rules.unproven import on_the_old_code

TOO_LOOSE = Kind("tests.too_loose", "Test too loose", blocks=False, rank=19)

# To assign to its name is to replace it, unless that only keeps its result: `total = cart.total()`.
_MOCKS = r"(?i)(?:mock|patch|stub|spy|setattr|replace)[\w.]*\([^)]*\b{0}\b|\b{0} *=(?!=|.*\b{0}\()"


def find(exam: Examination) -> Iterator[Finding]:
    batches = [first for first in exam.once(first_batches) if first.suite.changes_code]
    strong = {test.id for first in batches for test in first.tests if test.noticed}
    for first in batches:
        failures = first.suite.once(on_the_old_code).failures
        sharp = {case.public_id for case in failures if case.failure == "assertion"}
        tests = [t for t in first.tests if t.asks_little or t.id not in sharp]
        tests = [test for test in tests if test.id not in strong]
        tests = _with_what_they_call(exam, first, tests, spare_mutants(exam) // 4 // len(batches))
        yield from filter(None, (_finding(first, test) for test in tests if not test.noticed))


def _with_what_they_call(
    exam: Examination, first: FirstBatch, tests: list[NewTest], most: int
) -> list[NewTest]:
    """Give a wrong result from the functions that it calls to each test that compares no value.

    A changed line may lie so deep that its mutants only crash, or never reach the test.
    """
    unjudged = [
        replace(test, noticed=[], recovered=[], missed={})
        for test in tests
        if test.asks_little and not test.missed and _runs_the_change(exam, first, test)
    ]
    if not unjudged or first.batch.fault or not takes_mutants(first.suite):
        return tests
    texts = [(test.edit.path, test.nodes.node.text or b"") for test in unjudged]
    named = set().union(*(words_in(code) for _, code in texts))
    called = [some for some in near_tests(exam.change, texts) if some[0].function in named]
    whole = [[each for each in some if each.mutant.is_of_whole_function] for some in called]
    batch = try_reached(first.suite, whole, most, [c for test in unjudged for c in test.cases])
    if why := batch.fault or batch.gap:
        first.suite.cannot_tell(f"the strength of the tests is not known in full: {why}.")
    exam.summary.mutants.append(counted(batch.candidates, [batch], of=len(batch.candidates)))
    for test in unjudged:
        test.judge(batch)
    judged = {test.id: test for test in unjudged}
    return [judged.get(test.id, test) for test in tests]


def _runs_the_change(exam: Examination, first: FirstBatch, test: NewTest) -> bool:
    """Lines outside functions get no mutants. A test that was written with them is taken to."""
    reached = [case for cases in first.batch.reached.values() for case in cases]
    if reached:
        return any(case.public_id == test.id for case in reached)
    return any(path for path in written_lines(exam.change) if first.suite.speaks(path))


def _finding(first: FirstBatch, test: NewTest) -> Finding | None:
    assertions = test.assertions
    line = first_line(assertions[0]) if assertions else test.edit.test.line
    if mocked := _mocked(first, test):
        why = f"mocks {mocked.function}, which it seems to test. Call the real function."
    elif not (missed := _missed(test)):
        return None
    elif missed.mutant.kind == "error":
        why = f"passes whichever error {missed.function} raises. Expect the exact error."
    elif test.missed[missed].is_plain:
        why = f"passes when {missed.function} returns a wrong result. Assert the exact value."
    else:
        why = f"passes when {missed.function} does the wrong thing. Assert what it should do."
    details = [text(each).partition("\n")[0] for each in assertions[:1]]
    return TOO_LOOSE.finding(
        f"{test.id} {why}", path=test.edit.path, line=line, test=test.id, details=details
    )


def _missed(test: NewTest) -> Candidate | None:
    """Return a wrong result that was the test's own business.

    A test may only pass through a function. So it must take plain data from that, or else compare
    no value at all.
    """
    calls = find_nodes(test.nodes.node, CALLS)
    unused = [chain(call)[-1] for call in calls if _is_a_statement(call)]
    names = (text(node) for node in walk(test.nodes.node) if node.type.endswith("identifier"))
    named = Counter(names)
    used = named - Counter(unused)
    direct = [
        each
        for each, run in test.missed.items()
        if each.function in (named if each.mutant.kind == "error" else used) and run.is_plain
    ]
    return next(iter(direct or (test.missed if test.asks_little else ())), None)


def _is_a_statement(call: Node) -> bool:
    above = next(each for each in ancestors(call) if not each.type.startswith("await"))
    return above.type == "expression_statement"


def _mocked(first: FirstBatch, test: NewTest) -> Candidate | None:
    """Return a changed function that the test replaces, calls by its name, and never reaches."""
    if not first.batch.is_complete:
        return None
    called = {chain(call)[-1] for call in find_nodes(test.nodes.node, CALLS)}
    own = "\n".join(map(text, (*test.nodes.marks, test.nodes.node)))
    whole_file = text(test.source.root)
    for each in first.candidates:
        is_reached = any(case.public_id == test.id for case in first.batch.reached[each])
        if each.mutant.kind == "result" and each.function in called and not is_reached:
            module = re.escape(basename(each.path).partition(".")[0])
            mocks_module = re.search(rf"[mM]ock(?:Module)?\([^)]*\b{module}\b", whole_file)
            if mocks_module or re.search(_MOCKS.format(re.escape(each.function)), own):
                return each
    return None
