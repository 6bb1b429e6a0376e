"""make: the usual targets, for whatever no other ecosystem of the folder covers."""

import re

from boulder.checks import scripts
from boulder.checks.detection.folders import Folder, Layout, input_patterns
from boulder.checks.detection.offers import Offer, Proposal, why_unsafe
from boulder.checks.shell import SHELL_WORDS, programs_of
from boulder.config.project import Check, only_prints
from boulder.errors import named

_CATCH_ALL = "check"
# Each target, with the word by which other tools' scripts name the same job.
_TARGETS = {
    **dict.fromkeys(("test", "tests"), "test"),
    _CATCH_ALL: "",
    "lint": "lint",
    **dict.fromkeys(("typecheck", "type-check", "mypy"), "type"),
}
_FETCHES = re.compile(r"\b(?:go (?:install|get)|go run \S+@|pip3? install|curl|wget|docker)\b")
_ENTERS = re.compile(r"(?:\bcd|\s-C|--prefix|--dir) +([\w./-]+)")


def projects(layout: Layout) -> list[Folder]:
    """Return the folders whose Makefile has such a target. That of a manual has none."""
    return [folder for folder in layout.folders_with(*scripts.MAKEFILES) if _targets(folder)]


def is_member(folder: Folder) -> bool:
    return False


def propose(offer: Offer) -> None:
    folder, file = offer.folder, _makefile(offer.folder)
    for name, text in _targets(folder).items():
        commands = _commands(folder, name)
        same_job = [
            each for each in [*offer.earlier, *offer.proposals] if _TARGETS[name] in each.name
        ]
        if same_job and (name != _CATCH_ALL or offer.earlier):
            _name_if_it_differs(offer, name, commands, same_job)
        elif reason := why_unsafe(folder, name, text) or _why_not_here(folder, name, commands):
            offer.leave_out(name, file, reason)
        elif any(name in _targets(parent) and _is_recursive(parent) for parent in folder.above):
            offer.is_covered = True
        else:
            offer.add(name, Check(run=f"make {name}"))


def _name_if_it_differs(
    offer: Offer, target: str, commands: list[str], same_job: list[Proposal]
) -> None:
    done = [_words(each.check.command) | {"-v"} for each in offer.earlier]
    if more := [each for each in commands if not any(_words(each) <= words for words in done)]:
        what = f"`{same_job[0].check.command}` does that job, where it runs `{named(more, 2)}`"
        offer.leave_out(
            target, _makefile(offer.folder), f'{what}. For that, write `run = "make {target}"`'
        )


def _words(command: str) -> set[str]:
    return {word.removeprefix("./") for word in command.split()}


def _why_not_here(folder: Folder, target: str, commands: list[str]) -> str | None:
    """Return why a linter would keep `verify` from passing on this machine, or None."""
    if _TARGETS[target] not in ("lint", "type"):
        return None
    if any(map(_FETCHES.search, commands)):
        return "it downloads its tools"
    for program in (each for command in commands for each in programs_of(command)):
        word = (*program.prefix, program.word)[0]
        if (
            re.fullmatch(r"[a-z][\w.-]*", word)
            and word not in SHELL_WORDS
            and not folder.can_start(word)
        ):
            return f"{word} is not installed"
    return None


def test_options(folder: Folder, tool: str, options: str) -> list[str]:
    """Return those options of the `test` target's `TOOL test`, if it needs no other program."""
    commands = _commands(folder, "test")
    if not all(command.startswith(f"{tool} ") for command in commands):
        return []
    first = next((each for each in commands if each.startswith(f"{tool} test ")), "")
    return re.findall(rf"(?<!\S)(?:{options})(?!\S)", first)


def inputs(folder: Folder) -> list[str] | None:
    included = re.findall(r"(?m)^-?include +((?:\.\./)+)([\w./-]+)", folder.text(_makefile(folder)))
    files = [parent.file(name) for way, name in included if (parent := folder.at(way))]
    return input_patterns([folder], files)


def checks_called(target: Proposal, others: list[Proposal]) -> list[Proposal]:
    """Return the checks of the projects that a target enters, if that is all that it does."""
    called = []
    for command in _commands(target.folder, target.name):
        way = _ENTERS.search(command)
        entered = way and target.folder.at(way[1])
        alike = [
            each for each in others if each.folder == entered and _TARGETS[target.name] in each.name
        ]
        if not alike or entered == target.folder or target.name == _CATCH_ALL:
            return []
        called.append(alike[0])
    return called


def _commands(folder: Folder, target: str) -> list[str]:
    """Return the lines that a target comes to run, with the Makefile's plain variables put in."""
    makefile = folder.text(_makefile(folder))
    values = dict(re.findall(r"(?m)^(\w+) *[:?]?= *([^$#\n]*?) *$", makefile))
    text = _targets(folder).get(target, "").replace("\\\n", " ")
    text = re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], use[0]), text)
    lines = [
        " ".join(line.split()).lstrip("@+-") for line in text.split("\n") if line.startswith("\t")
    ]
    return [line for line in lines if line and not line.startswith("#") and not only_prints(line)]


def _is_recursive(folder: Folder) -> bool:
    """Return whether this is the top of a recursive build, which alone sets the others up."""
    return re.search(r"(?m)^(?:SUB_?DIRS|export)\b", folder.text(_makefile(folder))) is not None


def _makefile(folder: Folder) -> str:
    return next(filter(folder.text, scripts.MAKEFILES), "Makefile")


def _targets(folder: Folder) -> scripts.Scripts:
    declared = scripts.make_targets(folder.text(_makefile(folder)))
    return {name: declared[name] for name in _TARGETS if name in declared}
