"""The only writes to stdout and stderr: a report or one error line, progress, and the debug log."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn, TextIO

from boulder.commands.report import Report
from boulder.errors import EXIT_INTERRUPTED, BoulderError, named
from boulder.repo.process import Progress
from boulder.text import escaped

if TYPE_CHECKING:
    import rich.progress

# Agents and CI jobs end a command that says nothing for long.
QUIET_SECONDS = 10.0
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def show(report: Report, *, as_json: bool = False) -> int:
    if as_json or report.is_document:
        from boulder.schema import dump_json

        text = report.json_text or dump_json(report.data) + "\n"
        _write(sys.stdout, text.replace("##[", "##\\u005b"))
    else:
        _write(sys.stdout, report.text(colour=is_terminal() and not os.environ.get("NO_COLOR")))
    return report.exit_code


def refuse(error: BoulderError) -> int:
    with suppress(OSError):
        _write(sys.stderr, escaped(str(error)) + "\n")
    return error.exit_code


def guarded(action: Callable[[], int]) -> int:
    """Run the action and return its exit code. Any error becomes one line on stderr."""
    earlier = {number: signal.getsignal(number) for number in _ENDING_SIGNALS}
    taken = [number for number, handler in earlier.items() if handler is signal.SIG_DFL]
    with suppress(ValueError):  # only the main thread may set them
        for number in taken:
            signal.signal(number, _interrupt)
    try:
        with debug_log():
            return action()
    except BoulderError as error:
        return refuse(error)
    except KeyboardInterrupt:
        refuse(BoulderError("interrupted", "Stopped. `boulder status` shows where things stand."))
        return EXIT_INTERRUPTED
    except OSError as error:
        where = f" at {error.filename2 or error.filename}" if error.filename else ""
        reason = error.strerror or type(error).__name__
        return refuse(BoulderError("io.failed", f"{reason}{where}. Mend that, and try again."))
    except Exception as error:
        if isinstance(error, UnicodeEncodeError) and error.encoding != "utf-8":
            what = f"This locale's encoding, {error.encoding}, cannot spell a command or a path."
            return refuse(BoulderError("io.failed", f"{what} Set PYTHONUTF8=1, and try again."))
        if os.environ.get("BOULDER_TRACEBACK"):
            raise
        # Its own message could hold a secret or a line of source.
        what = f"Boulder has a bug ({type(error).__name__}). BOULDER_TRACEBACK=1 shows where."
        return refuse(BoulderError("internal.error", what))
    finally:
        with suppress(ValueError):
            for number in taken:
                signal.signal(number, signal.SIG_DFL)


def is_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt


def _write(stream: TextIO | None, text: str) -> None:
    """Write UTF-8 in any locale. A reader that has gone away changes no exit code."""
    if stream is None:
        return
    try:
        stream.flush()
        if hasattr(stream, "buffer"):
            stream.buffer.write(text.encode())
        else:
            stream.write(text)
        stream.flush()
    except OSError as error:
        # Or Python would try again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        subject = record.name.removeprefix("boulder.")
        return escaped(f"debug {record.relativeCreated:6.0f} ms {subject}: {record.getMessage()}")


@contextmanager
def debug_log() -> Iterator[None]:
    """Under BOULDER_LOG=debug, show each git call, process and decision on stderr."""
    # Only Boulder's own logger, since a library's could repeat a header or an address.
    logger = logging.getLogger("boulder")
    # nox has a handler on the root logger, and shows every level that reaches it.
    logger.propagate = False
    is_on = any(isinstance(each.formatter, _OneLine) for each in logger.handlers)
    if is_on or os.environ.get("BOULDER_LOG", "").strip().lower() != "debug":
        yield
        return
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_OneLine())
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


class LiveProgress(Progress):
    """Shows that a command is alive: by spinners on a terminal, and else by lines on stderr."""

    def __init__(self, *, may_spin: bool) -> None:
        self._may_spin = may_spin and is_terminal()
        self._lock = threading.Lock()
        self._running: list[str] = []
        self._spinners: rich.progress.Progress | None = None

    def started(self, name: str) -> None:
        with self._lock:
            self._running.append(name)
            if self._may_spin:
                self._spinners = self._spinners or _started_spinners()
                self._spinners.add_task(escaped(name), total=None, name=name)

    def finished(self, name: str) -> None:
        with self._lock:
            self._running.remove(name)
            if self._spinners:
                row = next(each for each in self._spinners.tasks if each.fields["name"] == name)
                self._spinners.remove_task(row.id)

    @contextmanager
    def showing(self) -> Iterator[None]:
        """Show progress until the block ends. The spinners leave nothing on the screen."""
        has_ended = threading.Event()
        reporter = threading.Thread(target=self._report_until, args=[has_ended], daemon=True)
        reporter.start()
        try:
            yield
        finally:
            has_ended.set()
            reporter.join()
            if self._spinners:
                self._spinners.stop()

    def _report_until(self, has_ended: threading.Event) -> None:
        start, pause = time.monotonic(), QUIET_SECONDS
        while not has_ended.wait(pause):
            pause = 2 * QUIET_SECONDS
            with self._lock:
                names = list(dict.fromkeys(self._running))
            # With no work running, a person at a terminal may be typing an answer.
            if os.isatty(2) and (self._spinners or not names):
                continue
            line = f"boulder: still running after {time.monotonic() - start:.0f} s"
            with suppress(OSError):
                _write(sys.stderr, escaped(f"{line}: {named(names, 3)}" if names else line) + "\n")


def _started_spinners() -> "rich.progress.Progress":
    from rich import progress

    name = progress.TextColumn("{task.description}", markup=False)
    columns = progress.SpinnerColumn(), name, progress.TimeElapsedColumn()
    display = progress.Progress(
        *columns, transient=True, redirect_stdout=False, redirect_stderr=False
    )
    display.start()
    return display
