"""The one module that starts processes, and tells a person what is running."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

_log = logging.getLogger(__name__)
_LOOK_SECONDS, _LOOKS_PER_POLL = 0.005, 4
_GRACE_SECONDS = 1.0
_STARTING = threading.Lock()
# Reads a process group, then waits on the pipe. If Boulder is killed, the pipe closes.
_WATCHDOG = ("/bin/sh", "-c", 'read group && { read done || kill -s KILL -- "-$group"; }')


class Progress:
    """Hears of work as it starts and ends. This one says nothing."""

    def started(self, name: str) -> None: ...

    def finished(self, name: str) -> None: ...


class Ended(NamedTuple):
    """How a process ended. It has no code if its timeout or the caller stopped it.

    The peak is the most bytes of memory that it, or any one of its children, held.
    """

    code: int | None
    timed_out: bool = False
    peak_memory: int = 0


def capture(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run a trusted, short-lived program such as git, and keep its output."""
    with start_piped(argv, cwd=cwd, env=env) as child:
        try:
            out, err = child.communicate(stdin)
        except BaseException:
            child.kill()
            raise
    return subprocess.CompletedProcess(argv, child.returncode, out, err)


def start_piped(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Start a trusted program with a pipe for each stream. The caller ends it."""
    _log_start(argv)
    pipe = subprocess.PIPE
    return _start(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe)


def supervise(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdout: IO[bytes],
    stderr: IO[bytes] | None = None,
    stdin: IO[bytes] | None = None,
    timeout: float | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Ended:
    """Run someone else's program, with its streams on files and no terminal.

    Its whole process group ends with it, however it or Boulder ends. `should_stop` is polled
    while it runs. Raises OSError if it cannot be started.
    """
    _log_start(argv)
    deadline = None if timeout is None else time.monotonic() + timeout
    with _watchdog() as watch:
        child = _start(
            argv,
            cwd=cwd,
            env=env,
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr or subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            watch(child.pid)
            while True:
                if ended := _wait_briefly(child):
                    return ended
                if should_stop():
                    return Ended(None)
                if deadline is not None and time.monotonic() > deadline:
                    return Ended(None, timed_out=True)
        finally:
            _end_group(child)


def _wait_briefly(child: subprocess.Popen[bytes]) -> Ended | None:
    for _ in range(_LOOKS_PER_POLL):
        pid, status, usage = os.wait4(child.pid, os.WNOHANG)
        if pid:
            child.returncode = os.waitstatus_to_exitcode(status)
            unit = 1 if sys.platform == "darwin" else 1024
            return Ended(child.returncode, peak_memory=usage.ru_maxrss * unit)
        time.sleep(_LOOK_SECONDS)
    return None


def _start(argv: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
    # Until a child has started it holds the files that other threads are writing, and a shell
    # passes over such a program for the next on PATH: a check would lose its probe.
    with _STARTING:
        return subprocess.Popen(argv, **options)


def _log_start(argv: Sequence[str]) -> None:
    # Arguments and variables may hold secrets.
    _log.debug("starting %s with %d arguments", os.path.basename(argv[0]), len(argv) - 1)


@contextmanager
def held(argv: Sequence[str]) -> Iterator[IO[bytes]]:
    """Run a program that ends when its input closes, as it does however Boulder ends.

    Yields what it prints.
    """
    _log_start(argv)
    pipe = subprocess.PIPE
    options = {"stdin": pipe, "stdout": pipe, "stderr": subprocess.STDOUT}
    with _start(argv, cwd="/", env={}, start_new_session=True, **options) as child:
        assert child.stdout is not None
        yield child.stdout


@contextmanager
def _watchdog() -> Iterator[Callable[[int], None]]:
    quiet = subprocess.DEVNULL
    with _start(
        _WATCHDOG, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, start_new_session=True
    ) as watchdog:
        assert watchdog.stdin is not None
        pipe = watchdog.stdin.fileno()

        def watch(group: int) -> None:
            os.write(pipe, b"%d\n" % group)

        try:
            yield watch
        finally:
            watchdog.kill()


def _end_group(child: subprocess.Popen[bytes]) -> None:
    try:
        if child.poll() is None:
            _signal_group(child, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_SECONDS)
    finally:
        _signal_group(child, signal.SIGKILL)
        child.wait()


def _signal_group(child: subprocess.Popen[bytes], number: int) -> None:
    # macOS answers "permission denied" for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)
