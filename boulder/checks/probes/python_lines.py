"""Records which lines of the measured files this Python runs."""

from __future__ import annotations

import atexit
import os
import re
import signal
import sys
import warnings
from contextlib import suppress
from typing import Any

from .channel import FOLDER, OPTIONS, is_nested, write_lines

FILES = [file for file in OPTIONS["measure"] if file.endswith(".py")]
_SECONDS_TO_FINISH = 10
_NO_COVERAGE = "this Python cannot load Boulder's coverage; install coverage in its environment"
_LEFT_OUT = "the check's own coverage settings leave it out; add it to their source"


def start() -> None:
    try:
        coverage = _import_coverage()
        ours = _begin(coverage)
    except Exception:
        write_lines("python", unknown=dict.fromkeys(FILES, _NO_COVERAGE))
        return
    _share_with_other_measurements(coverage.Coverage)
    exit_at_once = os._exit

    def finish() -> None:
        _on_termination(signal.SIG_IGN, instead_of=finish_and_die)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            write_lines("python", ran=_lines(ours))

    def finish_and_exit(status: int) -> Any:
        try:
            finish()
        finally:
            exit_at_once(status)

    def finish_and_die(*_: Any) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_SECONDS_TO_FINISH)  # the signal may have come while coverage held its lock
        try:
            finish()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGTERM)

    def go_on_in_child() -> None:
        nonlocal ours
        if coverage.Coverage.current() is not ours:  # the parent's, which this child never saves
            ours = _begin(coverage)
        _on_termination(finish_and_die, instead_of=signal.SIG_DFL)

    # A pool's workers are terminated, as is a server that a test started.
    os.register_at_fork(after_in_child=go_on_in_child)
    if is_nested():
        _on_termination(finish_and_die, instead_of=signal.SIG_DFL)
    atexit.register(finish)
    os._exit = finish_and_exit  # how multiprocessing ends its children


def _begin(coverage: Any) -> Any:
    # Lines of other files are dropped later, so a pattern may match too much.
    patterns = [re.sub(r"[\[\]*?]", "?", file) for file in FILES]
    measurement = coverage.Coverage(data_file=None, config_file=False, include=patterns)
    measurement.set_option("run:disable_warnings", ["no-data-collected", "no-ctracer"])
    measurement.start()
    return measurement


def _on_termination(handler: Any, instead_of: Any) -> None:
    """Leave a handler of the project's own in place."""
    if signal.getsignal(signal.SIGTERM) == instead_of:
        with suppress(ValueError):  # not the main thread
            signal.signal(signal.SIGTERM, handler)


def _import_coverage() -> Any:
    """Import the project's own coverage, or else Boulder's."""
    sys.path.append(os.path.join(FOLDER, "brought"))
    try:
        return __import__("coverage")
    finally:
        sys.path.pop()


def _share_with_other_measurements(kind: Any) -> None:
    """Read the data of pytest-cov or `coverage run` while it holds Python's one tracer."""
    save = kind.save

    def save_and_share(theirs: Any) -> None:
        save(theirs)
        ran = _lines(theirs)
        loaded = {getattr(m, "__dict__", {}).get("__file__") for m in list(sys.modules.values())}
        unseen = [file for file in FILES if file in loaded and file not in ran]
        write_lines("python", ran=ran, unknown=dict.fromkeys(unseen, _LEFT_OUT))

    kind.save = save_and_share


def _lines(measurement: Any) -> dict[str, list[int]]:
    data = measurement.get_data()
    lines = {os.path.realpath(file): data.lines(file) for file in data.measured_files()}
    return {file: sorted(lines[file]) for file in FILES if lines.get(file)}
