"""What every command is, and the one boundary where errors become output."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from boulder.commands.options import COMMON, Option, options_of
from boulder.console.output import guarded, show
from boulder.console.report import Report
from boulder.errors import wrong_usage
from boulder.repo.temporary import sweep

if TYPE_CHECKING:
    from boulder.console.terminal import LiveProgress
    from boulder.repo.root import Workspace
    from boulder.runs.project import Repo

HELP_FLAGS = ("--help", "-h")
_VERBS = ("intake", "plan", "execute", "verify", "record")
Body = Callable[..., Report]


@dataclass(frozen=True)
class Call:
    """What every command is given besides its own options."""

    cwd: str
    json: bool
    dry_run: bool

    @cached_property
    def workspace(self) -> "Workspace":
        from boulder.repo.root import Workspace

        return Workspace.at(self.cwd)

    @cached_property
    def repo(self) -> "Repo":
        from boulder.runs.project import Repo

        return Repo(self.workspace)

    def progress(self) -> "LiveProgress":
        from boulder.console.terminal import LiveProgress

        return LiveProgress(quiet=self.json)


class Command:
    """`instead` names the options that make the positional one needless."""

    def __init__(self, body: Body, words: str, *, safe: bool, instead: Sequence[str]) -> None:
        self.body = body
        self.words = words
        self.instead = instead
        self._safe = safe

    @cached_property
    def options(self) -> list[Option]:
        return [*options_of(self.body), *COMMON]

    def perform(self, given: Mapping[str, Any], spell: Callable[[str], str] = str) -> int:
        """Do the command, print its result or its error, and return the exit code."""

        def show_report() -> int:
            report = self._report(dict(given)).respell_next(spell)
            return show(report, as_json=bool(given.get("json")))

        return guarded(show_report)

    def _report(self, given: dict[str, Any]) -> Report:
        call = Call(
            given.pop("cwd", None) or ".", given.pop("json", False), given.pop("dry_run", False)
        )
        for option in self.options:
            value = given.get(option.key) or ""
            # Python turns bytes that are not UTF-8 into surrogates, which no file can hold.
            if re.search(
                "[\ud800-\udfff]", "".join(value) if option.kind == "many" else str(value)
            ):
                raise wrong_usage(f"{option.usage} is not UTF-8. Type it again.")
        if call.dry_run and not self._safe:
            return skipped(self.words)
        sweep()
        report: Report = self.body(call, **given)
        if self.words in _VERBS and not call.dry_run:
            from boulder.runs.fencing import mend_fence

            mend_fence(call.workspace.root)
        return report


COMMANDS: dict[str, Command] = {}


def command(
    words: str, *, safe: bool = False, instead: Sequence[str] = ()
) -> Callable[[Body], Command]:
    """A dry run skips the command, unless it is `safe`: it only reads, or heeds `call.dry_run`."""

    def register(body: Body) -> Command:
        COMMANDS[words] = Command(body, words, safe=safe, instead=instead)
        return COMMANDS[words]

    return register


def skipped(words: str) -> Report:
    report = Report({"dryRun": True, "command": words})
    return report.line(f"Dry run: `boulder {words}` wrote, ran and sent nothing.")
