"""Live progress, for a person at a terminal."""

import threading
from typing import TYPE_CHECKING, Self

from boulder.console.output import is_terminal
from boulder.console.report import escaped
from boulder.repo.progress import Progress

if TYPE_CHECKING:
    import rich.progress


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
