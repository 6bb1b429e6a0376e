"""Each command as an invoke task. `boulder` does without, as importing invoke takes 0.1 s."""

import os
import re
import sys
from typing import Any

from invoke.collection import Collection
from invoke.context import Context
from invoke.exceptions import Exit
from invoke.parser.argument import Argument
from invoke.tasks import Task

from boulder.commands.argv import command_help
from boulder.commands.command import COMMANDS, HELP_FLAGS, Command, Option
from boulder.commands.output import guarded, refuse, show
from boulder.errors import wrong_usage

# invoke puts these first on sys.path, where a file that an executor has just written would be
# imported in place of a module that Boulder loads late.
_TASK_FOLDERS: set[str] = set()


def wire(module: dict[str, Any]) -> None:
    """Offer the commands in a user's tasks.py, without hiding or replacing any of its own."""
    _TASK_FOLDERS.add(os.path.dirname(module.get("__file__", "")))
    if (own := _own_collection(module)) is not None:
        _add_to(own)
        return
    earlier = module.get("__getattr__")

    # invoke asks the module for `ns` once it has loaded it, so tasks defined later count too.
    def find(name: str) -> Any:
        if name == "ns":
            tasks = [value for value in module.values() if isinstance(value, Task)]
            return _add_to(_own_collection(module) or Collection(*tasks))
        if earlier:
            return earlier(name)
        raise AttributeError(name)

    module["__getattr__"] = find


def _own_collection(module: dict[str, Any]) -> Collection | None:
    found = (module.get(name) for name in ("ns", "namespace"))
    return next((each for each in found if isinstance(each, Collection)), None)


def _add_to(root: Collection) -> Collection:
    """Add each task under its own name, or as `boulder-NAME` where the user has taken that."""
    for words, task in TASKS.items():
        names = (words.replace(" ", "."), f"boulder-{words.replace(' ', '.')}")
        task.wired_as = next((name for name in names if _add_as(root, name, task)), None)
    return root


def _add_as(root: Collection, dotted: str, task: "CommandTask") -> bool:
    group, _, name = dotted.rpartition(".")
    if group in root.tasks:
        return False
    if group and group not in root.collections:
        root.add_collection(Collection(group))
    parent = root.collections[group] if group else root
    if name not in parent.tasks and name not in parent.collections:
        parent.add_task(task, name)
    return parent.tasks.get(name) is task


_NEEDLESS = "\0"  # to invoke's parser, a positional argument is missing while it is None


class CommandTask(Task[Any]):
    def __init__(self, command: Command) -> None:
        def body(context: Context) -> None:
            """invoke reads a task's help from its body, and `__call__` does the work."""

        body.__doc__ = command.description
        body.__name__ = command.function
        super().__init__(body, name=command.words.split()[-1], auto_shortflags=False)
        self.command = command
        self.wired_as: str | None = None

    # invoke compares names and code, and would run only one of `profile.list evidence.list`.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[Argument]:
        command = self.command
        arguments = {option.key: _Argument(option, command.words) for option in command.options}
        first = arguments[command.options[0].key]
        first.positional = command.options[0].required or bool(command.instead)
        first.instead = [arguments[key] for key in command.instead]
        return list(arguments.values())

    def __call__(self, *args: Any, **given: Any) -> Any:
        context, *positional = args
        assert isinstance(context, Context)
        given |= {o.key: value for o, value in zip(self.command.options, positional, strict=False)}
        given = {key: value for key, value in given.items() if value != _NEEDLESS}
        given["dry_run"] = given.get("dry_run") or bool(context.config.run.dry)
        # invoke turns this off, which would compile each lazy import on every call.
        sys.dont_write_bytecode = bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))
        self.times_called += 1
        search_path = sys.path
        sys.path = [folder for folder in search_path if folder not in _TASK_FOLDERS]
        try:
            code = self.command.run(given, spell=_as_invoke)
        finally:
            sys.path = search_path
        if code:
            raise Exit(code=code)  # invoke ignores what a task returns, and would go on


TASKS = {words: CommandTask(command) for words, command in COMMANDS.items()}


def _as_invoke(line: str) -> str:
    """Respell each `boulder` command of a shell line that this repo's tasks.py offers."""

    def respelled(found: re.Match[str]) -> str:
        name = found["words"] and TASKS[found["words"]].wired_as
        return f"invoke {name}" if name else found[0]

    quoted = r"'[^']*'|\"[^\"]*\""
    return re.sub(
        rf"{quoted}|(?<!\S)boulder (?P<words>{'|'.join(COMMANDS)})(?!\S)", respelled, line
    )


class _Argument(Argument):
    """An argument that takes no flag for its value, or `intake --help` would open a run."""

    def __init__(self, option: Option, words: str) -> None:
        kind = {"switch": bool, "one": str, "many": list}[option.kind]
        default = False if kind is bool else None
        name = option.flag[2:]
        alias = None if name == option.key else option.key  # an alias of itself would recurse
        super().__init__(name, (), kind, default, option.help, attr_name=alias)
        self.instead: list[_Argument] = []
        self._words, self._usage = words, option.usage

    @property
    def value(self) -> Any:
        is_needless = not self.got_value and any(other.got_value for other in self.instead)
        return _NEEDLESS if is_needless else super().value

    @value.setter
    def value(self, arg: str) -> None:
        # This runs while invoke parses, so no task of a chain has started yet.
        is_flag = arg == "--dry" or (self.positional and re.fullmatch(r"--?[a-zA-Z][\w-]*", arg))
        if arg in HELP_FLAGS:
            raise Exit(code=guarded(lambda: show(command_help(COMMANDS[self._words]))))
        if is_flag:
            what = f"{self._words} needs {self._usage}, not a flag. Put flags after it."
            raise Exit(code=refuse(wrong_usage(what)))
        self.set_value(arg)
