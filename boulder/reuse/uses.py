"""Running a check under the watch, and reading what it used."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from boulder.checks.outcomes import Ask, Outcome
from boulder.reuse.watch import journal

_CHANGING = {journal.WROTE, journal.APPENDED, journal.TOUCHED, journal.MADE}
# Isolated, so that nothing of the project or of its variables reaches the tracer.
_START = "import sys; sys.path.append({!r}); from boulder.reuse.watch.tracer import main; main()"


@dataclass
class Use:
    """`existed` is how the check first found the path."""

    existed: bool
    kinds: set[str] = field(default_factory=set)

    @property
    def was_only_named(self) -> bool:
        return self.kinds == {journal.NAMED}

    @property
    def was_read(self) -> bool:
        return journal.READ in self.kinds

    @property
    def was_listed(self) -> bool:
        return journal.LISTED in self.kinds

    @property
    def was_changed(self) -> bool:
        return not self.kinds.isdisjoint(_CHANGING)

    @property
    def was_written(self) -> bool:
        return not self.kinds.isdisjoint(_CHANGING - {journal.TOUCHED})

    @property
    def is_output(self) -> bool:
        """A log that is only added to is none."""
        return journal.WROTE in self.kinds


@dataclass
class Uses:
    """By absolute path. `missed` and `hindered` complete a sentence that starts with "it"."""

    paths: dict[str, Use] = field(default_factory=dict)
    closed_ports: set[int] = field(default_factory=set)
    began: bool = False
    could_not_start: bool = False
    missed: str | None = None
    hindered: str | None = None

    @property
    def gap(self) -> str | None:
        """Why these may not be all."""
        if reason := self.hindered or self.missed:
            return f"it {reason}"
        if not (self.began and self.paths):
            return "this system does not let Boulder watch it"
        return None


def watched(run: Callable[[Ask], Outcome]) -> tuple[Outcome, Uses]:
    with tempfile.NamedTemporaryFile(prefix="boulder-watch-") as file:
        start = _START.format(str(Path(__file__).parents[2]))
        wrapper = [sys.executable, "-I", "-S", "-c", start, file.name]
        outcome = run(Ask(wrapper=wrapper if sys.platform == "linux" else ()))
        return outcome, read_uses(file.read())


def read_uses(data: bytes) -> Uses:
    uses = Uses()
    for line in os.fsdecode(data).split("\0")[:-1]:
        kind, existed, text = line[0], line[1] == "+", line[2:]
        if kind == journal.BEGAN:
            uses.began = True
        elif kind == journal.UNSTARTED:
            uses.could_not_start = True
        elif kind == journal.CLOSED_PORT:
            uses.closed_ports.add(int(text))
        elif kind == journal.MISSED:
            uses.missed = uses.missed or text
        elif kind == journal.HINDERED:
            uses.hindered = uses.hindered or text
        else:
            uses.paths.setdefault(text, Use(existed)).kinds.add(kind)
    return uses
