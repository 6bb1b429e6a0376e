"""Does a new or edited test pass whatever the changed code returns?"""

import re
from collections.abc import Iterator
from posixpath import basename

from boulder.languages.nodes import CALLS, chain, first_line, text
from boulder.languages.nodes import find as find_nodes
from boulder.scrutiny.assertions import Assertions, asks_little
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.mutants.changed_lines import FirstBatch, NewTest, first_batches
from boulder.scrutiny.mutants.choice import Candidate, words_in
from boulder.scrutiny.rules.unproven import on_the_old_code

TOO_LOOSE = Kind("tests.too_loose", "Test too loose", blocks=False, rank=19)

_MOCKS = r"(?i)(?:mock|patch|stub|spy|setattr|replace)[\w.]*\([^)]*\b{0}\b|\b{0} *=[^=]"


def find(exam: Examination) -> Iterator[Finding]:
    batches = exam.once(first_batches)
    strong = {test.id for first in batches for test in first.tests if test.noticed}
    for first in batches:
        failures = first.suite.once(on_the_old_code).failures
        strong |= {case.public_id for case in failures if case.failure == "assertion"}
    for first in batches:
        for test in first.tests:
            if test.id not in strong and (finding := _finding(exam, first, test)):
                yield finding


def _finding(exam: Examination, first: FirstBatch, test: NewTest) -> Finding | None:
    assertions = Assertions(test.edit.path, test.source, exam.change.sides).of(test.nodes)
    line = first_line(assertions[0]) if assertions else test.edit.test.line
    if mocked := _mocked(first, test):
        why = f"mocks {mocked.function}, which it seems to test. Call the real function."
    elif not (missed := _missed(test, asks_little=all(map(asks_little, assertions)))):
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


def _missed(test: NewTest, *, asks_little: bool) -> Candidate | None:
    """Return a wrong result that was the test's own business.

    A test may only pass through a function. So it must call that for plain data, or else compare
    no value at all.
    """
    named = words_in(test.nodes.node.text)
    direct = [each for each, run in test.missed.items() if each.function in named and run.is_plain]
    return next(iter(direct or (test.missed if asks_little else ())), None)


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
