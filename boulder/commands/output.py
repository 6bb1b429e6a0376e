"""The only writes to stdout and stderr: a report or one error line, progress, and the debug log."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn, Self, TextIO

from boulder.commands.report import Report
from boulder.errors import EXIT_INTERRUPTED, BoulderError
from boulder.repo.process import Progress
from boulder.text import escaped

if TYPE_CHECKING:
    import rich.progress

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
    """A spinner for each piece of running work. It leaves nothing on the screen."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet or not is_terminal()
        self._lock = threading.Lock()
        self._display: rich.progress.Progress | None = None
        self._rows: dict[str, rich.progress.TaskID] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._display.stop()

    def started(self, name: str) -> None:
        if not self._quiet:
            with self._lock:
                self._display = self._display or _started_display()
                self._rows[name] = self._display.add_task(escaped(name), total=None)

    def finished(self, name: str) -> None:
        if self._display:
            self._display.update(self._rows[name], total=1, completed=1)


def _started_display() -> "rich.progress.Progress":
    from rich import progress

    name = progress.TextColumn("{task.description}", markup=False)
    columns = progress.SpinnerColumn(finished_text="·"), name, progress.TimeElapsedColumn()
    display = progress.Progress(
        *columns, transient=True, redirect_stdout=False, redirect_stderr=False
    )
    display.start()
    return display
