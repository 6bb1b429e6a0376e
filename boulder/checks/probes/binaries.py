"""Tries mutants on compiled tests: one build, and then a process for each run of a test.

The check's own command does the build. It is told to start each test binary through `keep`, which
notes how. So the binaries have the check's flags, and run with its folder, words and variables.
"""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import Any, NamedTuple

from .channel import FOLDER, ReportWriter
from .mutants import TIMEOUT, Test, read_log, try_mutants

_CODE = f"import sys; sys.path[:0] = [{FOLDER!a}]; import probes.binaries as b; b.keep()"
# As languages/switches.py marks each piece of a switch, with what it replaced in hex.
_PIECE = re.compile(rb"(?s) /\*<(\d+)\*/.*? /\*([0-9a-f]*)>\*/")
# A build that fails loses the switch nearest to each error, and those within so many bytes more.
_REACHES = (0, 0, 0, 500, math.inf)
_MORE_MEMORY, _GROWTH, _MOST_OUTPUT = 512 * 2**20, 4, 2**20
# The limit is of CPU time, which a busy machine does not stretch. This is for a test that waits.
_SECONDS_TO_WAIT = 5
_QUIETLY: dict[str, Any] = {
    "stdin": subprocess.DEVNULL,
    "stdout": subprocess.PIPE,
    "stderr": subprocess.STDOUT,
}


class Program(NamedTuple):
    """A test binary, as its runner would have started it."""

    argv: list[str]
    cwd: str
    env: dict[str, str]

    def with_words(self, *words: str) -> Program:
        return self._replace(argv=[self.argv[0], *words])

    def output(self) -> str:
        return output_of(self.argv, cwd=self.cwd, env=self.env)[1]


class Build(NamedTuple):
    """What a compiler made. Each error is a file, a line and a column."""

    has_passed: bool
    output: str
    errors: Sequence[tuple[str, int, int]]


def output_of(argv: list[str], **more: Any) -> tuple[bool, str]:
    """Return whether a program passed, and all that it said."""
    ended = subprocess.run(argv, check=False, **_QUIETLY, **more)
    return ended.returncode == 0, ended.stdout.decode(errors="replace")


def keep() -> None:
    """Note how a test binary was to start. A doc test does run, for rustdoc to judge it."""
    folder, argv = Path(mkdtemp(f"-{time.time_ns()}", dir=sys.argv[1])), sys.argv[2:]
    is_doc = "rustdoctest" in argv[0]
    if is_doc or argv[0].endswith(".test"):  # it is about to be removed
        argv[0] = shutil.copy(argv[0], str(folder))
    del os.environ["BOULDER_MUTANT_LOG"]
    (folder / "start.json").write_text(json.dumps([argv, os.getcwd(), dict(os.environ)]))
    if is_doc:
        os.execv(argv[0], argv)


def script(name: str, line: str) -> str:
    """Write a shell script, and return its path."""
    path = Path(FOLDER, name)
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{line}\n"))
    path.chmod(0o700)
    return str(path)


def built(report: ReportWriter, build: Callable[[str], Build]) -> list[Program]:
    """Build, without the switches that do not compile. The builder is given `keep` as a script."""
    log = os.environ["BOULDER_MUTANT_LOG"] = os.path.join(FOLDER, f"build-{os.getpid()}.log")
    dropped: set[int] = set()
    for reach in (*_REACHES, None):
        folder = mkdtemp(dir=FOLDER)
        start = shlex.join([sys.executable, "-IS", "-c", _CODE, folder])
        has_passed, output, errors = build(script(f"keep-{os.getpid()}", f'exec {start} "$@"'))
        print(output, flush=True)
        if has_passed or reach is None or not (gone := _drop_switches(errors, reach)):
            break
        dropped |= gone
    if not has_passed:
        report.load_error(None, output)
    # No test can speak for these, nor for what the build itself ran, as it does a macro.
    unclear = sorted(dropped.union(read_log(log)["reached"]))
    report.case(None, [], "passed", mutant=0, reached=unclear, altered=[])
    starts = sorted(Path(folder).glob("*/start.json"), key=lambda path: path.parent.name[-19:])
    return [Program(*json.loads(path.read_text())) for path in starts]


def _drop_switches(errors: Sequence[tuple[str, int, int]], reach: float) -> set[int]:
    """Take the switches nearest to these errors out of their files, and return their numbers."""
    dropped = set()
    for path in {Path(file) for file, _, _ in errors if os.path.isfile(file)}:
        data, numbers = path.read_bytes(), set()
        pieces, lines = list(_PIECE.finditer(data)), data.split(b"\n")
        for line, column in ((line, column) for file, line, column in errors if Path(file) == path):
            at = sum(len(each) + 1 for each in lines[: line - 1]) + column
            distances = [(max(each.start() - at, at - each.end(), 0), each[1]) for each in pieces]
            numbers |= {n for distance, n in distances if distance <= min(distances)[0] + reach}
        for piece in reversed(pieces):
            if piece[1] in numbers:
                data = (
                    data[: piece.start()] + bytes.fromhex(piece[2].decode()) + data[piece.end() :]
                )
        if numbers:
            path.write_bytes(data)
        dropped |= set(map(int, numbers))
    return dropped


def try_in_processes(
    report: ReportWriter, tests: list[Test], ending: Callable[[Test, int, str], str]
) -> None:
    """Try the mutants. A test's handle is its program, whose code and output give its ending."""
    peaks = [0]  # of memory, with no mutant

    @contextmanager
    def session(variables: dict[str, str]) -> Iterator[Callable[[Test, float | None], str]]:
        def run_test(test: Test, seconds: float | None) -> str:
            argv, cwd, env = test.handle
            with TemporaryFile() as output:
                streams = {**_QUIETLY, "stdout": output}
                child = subprocess.Popen(
                    argv, cwd=cwd, env=env | variables, start_new_session=True, **streams
                )
                has_ended = _wait(child, seconds, peaks)
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
                output.seek(0)
                said = output.read(_MOST_OUTPUT).decode(errors="replace")
            code = child.wait()
            return ending(test, code, said) if has_ended else TIMEOUT

        yield run_test

    report.end(is_complete=try_mutants(report, tests, session))


def _wait(child: subprocess.Popen[bytes], seconds: float | None, peaks: list[int]) -> bool:
    """Return whether it ended within its limits. An rlimit would stop Go's race detector."""
    started = time.monotonic()
    while True:
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.02)
            return True
        used, memory = _usage(child.pid)
        if seconds is None:
            peaks[0] = max(peaks[0], memory)
            continue
        is_late = used > seconds or time.monotonic() - started > seconds + _SECONDS_TO_WAIT
        if is_late or memory > _MORE_MEMORY + _GROWTH * peaks[0]:
            return False


def _usage(pid: int) -> tuple[float, int]:
    """Return a process's seconds of CPU and bytes of memory, where /proc tells them."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return 0, 0
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE")
