"""Tests that a trial lays in another place than their own, to follow a rename. No I/O here."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from boulder.checks.outcomes import Case, Outcome, RunOptions


class Move(NamedTuple):
    """A file's own path and its path in the trial. So too each part of an id that differs.

    A partial move takes only the tests whose ids have such a part.
    """

    origin: str
    path: str
    ids: tuple[tuple[str, str], ...] = ()
    is_partial: bool = False

    def reversed(self) -> "Move":
        ids = tuple((new, old) for old, new in self.ids)
        return self._replace(origin=self.path, path=self.origin, ids=ids)

    def takes(self, case: Case) -> bool:
        return case.file == self.origin and (not self.is_partial or bool(self._parts_of(case.id)))

    def id_of(self, test: str) -> str:
        """Return an id as the trial has it. Of two parts that start alike, the longer counts."""
        found = self._parts_of(test)
        if test.startswith(self.origin):
            test = self.path + test.removeprefix(self.origin)
        for old, new in found:
            if not any(other != old and other.startswith(old) for other, _ in found):
                test = test.replace(old, new, 1)
        return test

    def _parts_of(self, test: str) -> list[tuple[str, str]]:
        return [pair for pair in self.ids if re.search(rf"{re.escape(pair[0])}(?!\B\w)", test)]


def as_asked(ask: RunOptions, moves: Sequence[Move]) -> RunOptions:
    """Return the options in the trial's terms. A test's id is asked for in any form it may have."""
    if not moves:
        return ask
    left = {move.origin for move in moves if not move.is_partial}
    files = [file for file in ask.files if file not in left]
    files += [move.path for move in moves if move.origin in ask.files]
    tests = [*ask.tests, *(move.id_of(test) for move in moves for test in ask.tests)]
    return replace(ask, files=list(dict.fromkeys(files)), tests=list(dict.fromkeys(tests)))


def as_known(outcome: Outcome, moves: Sequence[Move]) -> Outcome:
    """Return a trial's outcome with each test under its own file and id."""
    back = [move.reversed() for move in sorted(moves, key=lambda move: not move.is_partial)]

    def known(case: Case) -> Case:
        move = next((move for move in back if move.takes(case)), None)
        if move is None:
            return case
        # The id of a package that does not load has no test after it.
        test, plain, name = (
            move.id_of(f"{each}::")[:-2] for each in (case.id, case.public_id, f"::{case.name}")
        )
        return replace(case, id=test, plain_id=plain, name=name[2:], file=move.path)

    return replace(outcome, cases=list(map(known, outcome.cases))) if outcome.cases else outcome
