"""Tests that a trial lays in another place than their own, to follow a rename. No I/O here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from boulder.checks.outcomes import Case, Outcome, RunOptions


class Move(NamedTuple):
    """A file's own path and its path in the trial. So too each part of an id that differs."""

    origin: str
    path: str
    ids: tuple[tuple[str, str], ...] = ()

    def reversed(self) -> "Move":
        return Move(self.path, self.origin, tuple((new, old) for old, new in self.ids))

    def id_of(self, test: str) -> str:
        """Return an id as the trial has it. Of two parts that start alike, the longer counts."""
        found = [(old, new) for old, new in self.ids if old in test]
        if test.startswith(self.origin):
            test = self.path + test.removeprefix(self.origin)
        for old, new in found:
            if not any(other != old and other.startswith(old) for other, _ in found):
                test = test.replace(old, new, 1)
        return test


def as_asked(ask: RunOptions, moves: Sequence[Move]) -> RunOptions:
    """Return the options in the trial's terms. A test's id is asked for in any form it may have."""
    paths = {move.origin: move.path for move in moves}
    tests = [*ask.tests, *(move.id_of(test) for move in moves for test in ask.tests)]
    files = [paths.get(file, file) for file in ask.files]
    return replace(ask, files=files, tests=list(dict.fromkeys(tests))) if moves else ask


def as_known(outcome: Outcome, moves: Sequence[Move]) -> Outcome:
    """Return a trial's outcome with each test under its own file and id."""
    back = {move.path: move.reversed() for move in moves}

    def known(case: Case) -> Case:
        move = back.get(case.file or "")
        if move is None:
            return case
        # The id of a package that does not load has no test after it.
        test, plain, name = (
            move.id_of(f"{each}::")[:-2] for each in (case.id, case.public_id, f"::{case.name}")
        )
        return replace(case, id=test, plain_id=plain, name=name[2:], file=move.path)

    return replace(outcome, cases=list(map(known, outcome.cases))) if outcome.cases else outcome
