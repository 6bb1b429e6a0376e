"""What `--help` prints."""

import inspect
from collections.abc import Callable, Iterable
from typing import Protocol

from boulder.commands.options import Option
from boulder.console.report import Report, strong


class Documented(Protocol):
    words: str
    body: Callable[..., Report]

    @property
    def options(self) -> list[Option]: ...


def overview(group: str, commands: Iterable[Documented]) -> Report:
    report = Report(None).line(
        f"usage: boulder {group and group + ' '}COMMAND [--cwd DIR] [--json] [--dry-run]"
    )
    if not group:
        report.gap().line("Know what left your repo, and that what merged was verified.")
    tasks = [task for task in commands if task.words.startswith(group)]
    report.gap().table([[strong(task.words), _description(task)[0]] for task in tasks])
    return report.gap().line("`boulder COMMAND --help` lists a command's flags.")


def command_help(task: Documented) -> Report:
    positional = [o.usage if o.required else f"[{o.usage}]" for o in task.options if o.positional]
    report = Report(None).line(" ".join(["usage: boulder", task.words, *positional, "[FLAGS]"]))
    report.gap().block("\n".join(_description(task)), indent="").gap()
    repeats = {"many": " Repeatable."}
    return report.table([[strong(o.usage), o.help + repeats.get(o.kind, "")] for o in task.options])


def _description(task: Documented) -> list[str]:
    return inspect.cleandoc(task.body.__doc__ or "").split("\n")
