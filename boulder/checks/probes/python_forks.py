"""Runs the collected Python tests in a fork for each mutant, which is far quicker than a start."""

from __future__ import annotations

import builtins
import os
import resource
import select
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .channel import ReportWriter
from .mutants import TIMEOUT, Test, read_log, try_mutants

_MORE_MEMORY = 512 * 2**20
# The limit is of CPU time, which a busy machine does not stretch. This is for a test that waits.
_SECONDS_TO_WAIT = 5


def try_in_forks(
    runner: str, tests: list[Test], run: Callable[[Any], str], tear_down: Callable[[], Any]
) -> None:
    """Try the mutants. `run` takes a test's handle, and returns how it ended."""
    report, switches = ReportWriter(runner), vars(builtins)["__boulder__"]
    report.case(None, [], "passed", mutant=0, **read_log(switches.log))  # what imports reached
    position = {id(test): at for at, test in enumerate(tests)}

    def serve(orders: int, answers: int, variables: dict[str, str]) -> None:
        os.setpgid(0, 0)
        os.environ.update(variables)
        if variables["BOULDER_MUTANT"] != "0":
            _limit_memory()
        switch_on, read, write, set_timer = switches.start, os.read, os.write, signal.setitimer
        while order := read(orders, 100).split():
            switch_on(variables)
            set_timer(signal.ITIMER_PROF, float(order[1]))
            write(answers, run(tests[int(order[0])].handle).encode())
        tear_down()

    @contextmanager
    def session(variables: dict[str, str]) -> Iterator[Callable[[Test, float | None], str]]:
        with _fork(lambda orders, answers: serve(orders, answers, variables)) as (orders, answers):

            def run_test(test: Test, seconds: float | None) -> str:
                os.write(orders, f"{position[id(test)]} {seconds or 0}".encode())
                return _answer(answers, seconds and seconds + _SECONDS_TO_WAIT) or TIMEOUT

            yield run_test

    report.end(is_complete=try_mutants(report, tests, session))


def fail_if_meant_to() -> None:
    """End a test in failure if it has swallowed the error of the control that must fail."""
    if vars(builtins)["__boulder__"].has_failed_on_purpose():
        raise RuntimeError("Boulder made the code fail on purpose")


@contextmanager
def _fork(serve: Callable[[int, int], None]) -> Iterator[tuple[int, int]]:
    """Yield the pipes to and from a child. All that it starts ends with it."""
    (their_orders, orders), (answers, their_answers) = os.pipe(), os.pipe()
    sys.stdout.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about threads, whose loss the control shows
        child = os.fork()
    if child == 0:
        try:
            os.close(orders)
            serve(their_orders, their_answers)
            os.write(their_answers, b"ended")
        finally:
            os._exit(0)
    os.close(their_orders)
    os.close(their_answers)
    try:
        yield orders, answers
    finally:
        os.close(orders)
        _answer(answers, _SECONDS_TO_WAIT)
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(answers)


def _answer(pipe: int, seconds: float | None) -> str:
    """Return "" if the child has died or is late."""
    return os.read(pipe, 100).decode() if select.select([pipe], [], [], seconds)[0] else ""


def _limit_memory() -> None:
    """Have a greedy mutant fail by itself, before the whole trial is stopped for it."""
    with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        most = int(sizes.read().split()[5]) * resource.getpagesize() + _MORE_MEMORY
        resource.setrlimit(
            resource.RLIMIT_DATA, (most, resource.getrlimit(resource.RLIMIT_DATA)[1])
        )
