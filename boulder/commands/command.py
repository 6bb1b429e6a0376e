"""What a command is, how the commands are found, and how one is run.

A command is a function under `@command` in any module of this package. The table of commands is
read from the modules' source, so help, completion and `invoke --list` import none of them, and
running a command imports only its own.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from boulder.commands.output import LiveProgress, guarded, show
from boulder.commands.report import Report
from boulder.errors import wrong_usage

if TYPE_CHECKING:
    from boulder.repo.tree import Scanner
    from boulder.repo.workspace import Workspace
    from boulder.runs.repo import Repo

HELP_FLAGS = ("--help", "-h")
_VERBS = ("intake", "plan", "execute", "verify", "record")
# Help lists these first, and any other command after them.
_ORDER = (
    *_VERBS,
    *("status", "init", "doctor", "quickstart", "pipeline", "inspect", "export"),
    *("profile", "handoff", "evidence", "lessons", "workflow"),
)
# A command up to the end of its docstring, or an option's alias. Parsing whole modules is slow.
_DECLARATION = re.compile(r'^@command\(.*?""".*?"""|^\w+ = Annotated\[.*?\]$', re.M | re.S)

Body = TypeVar("Body", bound=Callable[..., Report])


def command(
    words: str, *, safe: bool = False, scans: bool = False, instead: Sequence[str] = ()
) -> Callable[[Body], Body]:
    """Mark a function as the command `boulder WORDS`. Its docstring is the command's help.

    It takes a `Call`, and then options written as `Annotated[type, "VALUE", "Help."]`, or as an
    alias of that from the same module. Those before `*` are positional. All text is literal.

    safe: it runs in a dry run too, because it only reads or heeds `call.dry_run`.
    scans: git starts on `call.scanner` while Python imports the command's module.
    instead: the options that make the positional one needless.
    """
    return lambda body: body


class Call:
    """What every command is given besides its own options."""

    def __init__(self, cwd: str, *, json: bool, dry_run: bool) -> None:
        self.cwd = cwd
        self.json = json
        self.dry_run = dry_run
        self.cleanup = ExitStack()
        self.live = LiveProgress(may_spin=not json)

    @cached_property
    def workspace(self) -> "Workspace":
        from boulder.repo.workspace import Workspace

        return Workspace.at(self.cwd)

    @cached_property
    def repo(self) -> "Repo":
        from boulder.runs.repo import Repo

        return Repo(self.workspace.root, self.workspace.cwd)

    @cached_property
    def scanner(self) -> "Scanner":
        from boulder.repo.tree import scanning

        scanner = scanning(self.workspace.root, keep_content=True, keep_times=True)
        return self.cleanup.enter_context(scanner)


class Option(NamedTuple):
    """A flag or a positional argument."""

    key: str  # the parameter's name
    kind: Literal["switch", "one", "many"]
    value: str  # what the help calls its value
    help: str
    positional: bool = False
    required: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.key.rstrip("_").replace("_", "-")

    @property
    def usage(self) -> str:
        return self.value if self.positional else f"{self.flag} {self.value}".strip()


CWD = Option("cwd", "one", "DIR", "Start from this folder.")
DRY_RUN = Option("dry_run", "switch", "", "Write, run and send nothing.")
COMMON = (CWD, Option("json", "switch", "", "Print one JSON document."), DRY_RUN)


class Command(NamedTuple):
    """A command as its source declares it."""

    words: str
    module: str
    function: str
    description: str
    options: list[Option]
    safe: bool = False
    scans: bool = False
    instead: Sequence[str] = ()

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    def run(self, given: Mapping[str, Any], spell: Callable[[str], str] = str) -> int:
        """Run the command, print its report or its error, and return the exit code."""

        def show_report() -> int:
            report = self._report(dict(given)).respell_next(spell)
            return show(report, as_json=bool(given.get("json")))

        return guarded(show_report)

    def _report(self, given: dict[str, Any]) -> Report:
        from boulder.repo.temporary import sweep

        call = Call(
            given.pop("cwd", None) or ".",
            json=given.pop("json", False),
            dry_run=given.pop("dry_run", False),
        )
        for option in self.options:
            _require_utf8(option, given.get(option.key) or "")
        if call.dry_run and not self.safe:
            return skipped(self.words)
        with call.live.showing(), call.cleanup:
            sweep()
            if self.scans and not call.dry_run:
                call.scanner.start()
            report: Report = getattr(import_module(self.module), self.function)(call, **given)
        if self.words in _VERBS and not call.dry_run:
            from boulder.runs.edit_rules import refresh_rules

            refresh_rules(call.workspace.root)
        return report


def skipped(words: str) -> Report:
    """Return the report of a command that a dry run left out."""
    report = Report({"dryRun": True, "command": words})
    return report.line(f"Dry run: `boulder {words}` wrote, ran and sent nothing.")


def count_in(flag: str, typed: object, most: int) -> int | None:
    """Return the number that a flag was given, if it was given one."""
    if typed is None:
        return None
    digits = str(typed).strip()
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not 1 <= int(digits) <= most:
        raise wrong_usage(f"{flag} takes a number from 1 to {most}.")
    return int(digits)


def _require_utf8(option: Option, value: Any) -> None:
    text = "".join(value) if option.kind == "many" else str(value)
    # Python turns bytes that are not UTF-8 into surrogates, which no file can hold.
    if re.search("[\ud800-\udfff]", text):
        raise wrong_usage(f"{option.usage} is not UTF-8. Type it again.")


def _find_commands() -> dict[str, Command]:
    def position(found: Command) -> int:
        name = found.words.split()[0]
        return _ORDER.index(name) if name in _ORDER else len(_ORDER)

    paths = sorted(Path(__file__).parent.glob("*.py"))
    commands = [found for path in paths for found in _commands_in(path)]
    return {found.words: found for found in sorted(commands, key=position)}


def _commands_in(path: Path) -> Iterator[Command]:
    declarations = _DECLARATION.findall(path.read_text(encoding="utf-8"))
    aliases: dict[str, ast.expr] = {}
    for node in ast.parse("\n".join(declarations), path).body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]):
                aliases[name] = node.value
            case ast.FunctionDef(decorator_list=[ast.Call(args=[words], keywords=keywords)]):
                yield Command(
                    words=ast.literal_eval(words),
                    module=f"{__package__}.{path.stem}",
                    function=node.name,
                    description=ast.get_docstring(node) or "",
                    options=[*_options(node.args, aliases), *COMMON],
                    **{str(each.arg): ast.literal_eval(each.value) for each in keywords},
                )


def _options(parameters: ast.arguments, aliases: dict[str, ast.expr]) -> Iterator[Option]:
    positional = parameters.args[1:]
    required = positional[: len(positional) - len(parameters.defaults)]
    for parameter in [*positional, *parameters.kwonlyargs]:
        annotation = parameter.annotation
        if isinstance(annotation, ast.Name):
            annotation = aliases[annotation.id]
        assert isinstance(annotation, ast.Subscript)
        assert isinstance(annotation.slice, ast.Tuple)
        type_, *texts = annotation.slice.elts
        *value, help_ = map(ast.literal_eval, texts)
        yield Option(
            parameter.arg,
            _kind(type_),
            "".join(value),
            help_,
            positional=parameter in positional,
            required=parameter in required,
        )


def _kind(type_: ast.expr) -> Literal["switch", "one", "many"]:
    match type_:
        case ast.Name(id="bool"):
            return "switch"
        case ast.Subscript(value=ast.Name(id="Sequence")):
            return "many"
    return "one"


COMMANDS = _find_commands()
