"""Tries mutants on a runner's tests, in as few runs as can judge them. mutants.cjs is its twin.

All mutants are compiled in, each behind a numbered switch. $BOULDER_MUTANT is the one that is on:
0 for none, and -1 to make every switch fail. The switches add lines to $BOULDER_MUTANT_LOG:

    reached N            the test came to this switch
    altered N            and there the mutant does, or may do, something else than the code
    exit N SHAPE DIGEST  the function whose `result` mutant is N has ended

The shape is `none`, `error`, `object` for what is not plain data, or the name of a type. The digest
is of the value, or `?`. The first two lines are written once for a test, and the last 100 times.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from .channel import FOLDER, OPTIONS, ReportWriter

NONE, EVERY = 0, -1
TIMEOUT = "timeout"
_LEAST_SECONDS, _SLOWDOWN = 0.5, 10


class Test(NamedTuple):
    """A test as a report names it, and what its runner needs to start it."""

    file: str | None
    titles: list[str]
    handle: Any
    about: dict[str, Any] = {}


class Run(NamedTuple):
    """One run of a test: "passed", "skipped", "timeout", or the kind of its failure."""

    ending: str
    seconds: float
    noted: dict[str, Any]

    @property
    def has_failed(self) -> bool:
        return self.ending not in ("passed", "skipped")


if TYPE_CHECKING:
    # Given its variables, a session runs one test at a time, for at most so many seconds.
    RunTest = Callable[[Test, float | None], str]
    Session = Callable[[dict[str, str]], AbstractContextManager[RunTest]]


def read_log(path: str) -> dict[str, Any]:
    """Return what the switches have noted there, and empty it."""
    with open(path, "a+") as log:
        log.seek(0)
        lines = [line.split() for line in log if line.endswith("\n")]
        log.truncate(0)
    noted: dict[str, Any] = {
        kind: sorted({int(line[1]) for line in lines if line[0] == kind})
        for kind in ("reached", "altered")
    }
    noted["exits"] = [line[1:] for line in lines if line[0] == "exit"]
    return noted


def try_mutants(report: ReportWriter, tests: list[Test], session: Session) -> bool:
    """Report the controls and each mutant's runs. Return whether there was time for them all."""
    batch = _Batch(report, tests, session)
    batch.run_control()
    deadline = time.monotonic() + OPTIONS["mutants"]["seconds"]
    for mutant in (EVERY, *OPTIONS["mutants"]["numbers"]):
        if not batch.try_mutant(mutant, deadline):
            return False
    return True


class _Batch:
    def __init__(self, report: ReportWriter, tests: list[Test], session: Session) -> None:
        self._report, self._tests, self._session = report, tests, session
        self._log = os.path.join(FOLDER, "mutants", f"tests-{os.getpid()}.log")
        self._controls: dict[int, Run] = {}
        self._sound: set[tuple[int, ...]] = set()
        self._last_to_notice: list[int] = []
        names = set(OPTIONS["mutants"]["judged"])
        self._unjudged = {name for name in map(self._name, range(len(tests))) if name[1] in names}

    def run_control(self) -> None:
        self._controls = dict(self._run(NONE, range(len(self._tests))))
        for at, run in self._controls.items():
            self._write(at, NONE, run)

    def try_mutant(self, mutant: int, deadline: float) -> bool:
        """Run each test that is still to be judged, and the others until one notices."""
        runs: dict[int, Run] = {}
        failed: set[tuple[Any, str]] = set()

        def is_worth_a_run(at: int) -> bool:
            if (
                at in self._controls
                and time.monotonic() < deadline
                and self._name(at) not in failed
            ):
                return not failed or (mutant != EVERY and self._name(at) in self._unjudged)
            return False

        for at, run in self._run(mutant, filter(is_worth_a_run, self._candidates(mutant))):
            runs[at] = run
            if run.has_failed:
                failed.add(self._name(at))
                self._last_to_notice.insert(0, at)
            if run.ending == "assertion" and mutant in OPTIONS["mutants"]["results"]:
                self._unjudged.discard(self._name(at))
        if failed and mutant != EVERY:
            self._check_without_mutant(tuple(runs))
        for at, run in runs.items():
            self._write(at, mutant, run, expected=self._controls[at].noted["exits"])
        return time.monotonic() < deadline

    def _candidates(self, mutant: int) -> list[int]:
        def is_altered(run: Run) -> bool:
            return bool(run.noted["reached"]) if mutant == EVERY else mutant in run.noted["altered"]

        passed = {at: run for at, run in self._controls.items() if run.ending == "passed"}
        found = [at for at, run in passed.items() if is_altered(run)]
        likely = self._last_to_notice[:1]
        return sorted(
            found, key=lambda at: (self._name(at) not in self._unjudged, at not in likely)
        )

    def _check_without_mutant(self, order: tuple[int, ...]) -> None:
        """Tests that fail in this order with no mutant would seem to notice every one."""
        is_whole_start = order == tuple(range(len(order)))
        if order not in self._sound and not is_whole_start:
            for at, run in self._run(NONE, order):
                if run.has_failed:
                    self._write(at, NONE, run)
            self._sound.update(order[: end + 1] for end in range(len(order)))

    def _run(self, mutant: int, order: Iterable[int]) -> Iterable[tuple[int, Run]]:
        order = iter(order)
        at = next(order, None)
        if at is None:
            return
        variables = {"BOULDER_MUTANT": str(mutant), "BOULDER_MUTANT_LOG": self._log}
        with self._session(variables) as run_test:
            while at is not None:
                read_log(self._log)
                started = time.monotonic()
                ending = run_test(self._tests[at], self._limit(at) if mutant else None)
                yield at, Run(ending, time.monotonic() - started, read_log(self._log))
                at = None if ending == TIMEOUT else next(order, None)

    def _limit(self, at: int) -> float:
        """Any test may have to set up what the slowest one did."""
        slowest = max(run.seconds for run in self._controls.values())
        return _LEAST_SECONDS + _SLOWDOWN * self._controls[at].seconds + 2 * slowest

    def _name(self, at: int) -> tuple[Any, str]:
        test = self._tests[at]
        return (test.file, *test.about.values()), "::".join(test.titles).partition("[")[0]

    def _write(self, at: int, mutant: int, run: Run, **more: Any) -> None:
        test = self._tests[at]
        status, failure = run.ending, None
        if run.has_failed:
            status, failure = "failed", "assertion" if run.ending == "assertion" else "error"
        noted = {"mutant": mutant, **run.noted, **more}
        self._report.case(test.file, test.titles, status, failure=failure, **noted, **test.about)
