"""The mutants of a change's own lines, and what they say of its new and edited tests."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from boulder.checks.outcomes import Case
from boulder.languages.language import TestNodes
from boulder.languages.nodes import text
from boulder.languages.source import Source
from boulder.scrutiny.assertions import Assertions, asks_little
from boulder.scrutiny.cases import is_written_in
from boulder.scrutiny.change import TestEdit
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.mutants.batch import Batch, takes_mutants, try_batch
from boulder.scrutiny.mutants.choice import Candidate, Function, in_changed_lines, spread
from boulder.scrutiny.mutants.edited_tests import edited_old_tests
from boulder.scrutiny.mutants.judging import Run, misses, notices, notices_recovery
from boulder.scrutiny.suite import Suite

_EXPECTS_AN_ERROR = re.compile(r"[Rr]aises|[Tt]hrow|rejects|\bcatch\b|\bexcept\b")


@dataclass
class NewTest:
    """A new or edited test with all its cases, and the mutants that it noticed and missed."""

    cases: list[Case]
    edit: TestEdit
    source: Source
    assertions: list[Node]
    noticed: list[Candidate] = field(default_factory=list)
    recovered: list[Candidate] = field(default_factory=list)
    missed: dict[Candidate, Run] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.cases[0].public_id

    @property
    def nodes(self) -> TestNodes:
        return self.source.test_nodes[self.edit.test]

    @property
    def asks_little(self) -> bool:
        """Whether it plainly compares no value."""
        return all(map(asks_little, self.assertions))

    def judge(self, batch: Batch) -> None:
        """Note what it made of a batch's mutants."""
        ids, is_expected = {case.public_id for case in self.cases}, expects_error(self.nodes)
        for candidate, runs in batch.runs.items():
            kind = candidate.mutant.kind
            # It may have met a None or an error from a function that is not watched.
            counts = candidate.mutant.is_of_whole_function or not self.asks_little
            for run in (run for run in runs if run.case.public_id in ids):
                if counts and notices(kind, run, expects_error=is_expected):
                    self.noticed.append(candidate)
                elif notices_recovery(run):
                    self.recovered.append(candidate)
                elif batch.is_complete and misses(kind, run, expects_error=is_expected):
                    self.missed[candidate] = run


@dataclass(frozen=True)
class FirstBatch:
    """The mutants of the changed lines on one suite's nearest tests. With no files, all ran."""

    suite: Suite
    candidates: Sequence[Candidate]
    files: Sequence[str] | None
    batch: Batch
    tests: Sequence[NewTest]


def changed_functions(exam: Examination) -> list[Function]:
    return in_changed_lines(exam.change)


def first_batches(exam: Examination) -> list[FirstBatch]:
    """Try the chosen mutants in each suite that can run them."""
    if not exam.most_mutants:
        return []
    is_shared = any(suite.once(edited_old_tests) for suite in exam.test_suites)
    most = exam.most_mutants - (exam.most_mutants // 3 if is_shared else 0)
    chosen = spread(exam.once(changed_functions), most)

    def try_in(suite: Suite) -> FirstBatch:
        paths = {file.path for file in suite.files if suite.speaks(file.path)}
        candidates = [each for each in chosen if each.path in paths]
        tests = list(_new_tests(suite))
        if not candidates:
            return FirstBatch(suite, [], None, Batch(), tests)
        files = suite.reach.nearest() or None
        batch = try_batch(suite, candidates, files, judged=[c for t in tests for c in t.cases])
        if (why := batch.fault or batch.gap) and takes_mutants(suite):
            suite.cannot_tell(f"the strength of the tests is not known in full: {why}.")
        for test in tests:
            test.judge(batch)
        return FirstBatch(suite, candidates, files, batch, tests)

    return exam.in_parallel(try_in, exam.test_suites)


def spare_mutants(exam: Examination) -> int:
    """Return how many mutants the changed lines leave for other code."""
    taken = {each for first in exam.once(first_batches) for each in first.candidates}
    return exam.most_mutants - len(taken)


def expects_error(nodes: TestNodes) -> bool:
    return _EXPECTS_AN_ERROR.search(text(nodes.node)) is not None


def _new_tests(suite: Suite) -> Iterator[NewTest]:
    sources = {file.path: file.new_source for file in suite.files}
    for edit in suite.edits:
        if (source := sources[edit.path]) and edit.kind in ("new", "edited"):
            cases = [
                case for case in suite.passing if is_written_in(source, edit.path, edit.test, case)
            ]
            if cases:
                assertions = Assertions(edit.path, source, suite.change.sides)
                yield NewTest(cases, edit, source, assertions.of(source.test_nodes[edit.test]))
