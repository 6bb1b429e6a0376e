"""The command line of `boulder` and of the nox session: parsing, help and completion.

The parsers of invoke and click will not do. Both take a flag for the value of the flag before it,
and repeat a stray word in their errors, though it may be a secret.
"""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from boulder.commands.command import COMMANDS, COMMON, CWD, DRY_RUN, HELP_FLAGS, Command, Option
from boulder.commands.output import guarded, show
from boulder.commands.report import Report, strong
from boulder.errors import BoulderError, did_you_mean, wrong_usage
from boulder.version import VERSION

_GROUPS = list(dict.fromkeys(words.split()[0] for words in COMMANDS if " " in words))
# Commands of the TypeScript tool, and what does their work here.
_KNOWN_ELSEWHERE = {"version": "--version", "validate": "doctor", "onboard": "quickstart"}


def run_argv(argv: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    if argv and argv[0] == "--complete":
        return guarded(lambda: show(_completions(argv[1:])))
    return guarded(lambda: _run(argv))


def _run(argv: Sequence[str]) -> int:
    flags = argv[: argv.index("--")] if "--" in argv else argv
    words, rest = _command_words(argv)
    wants_help = any(flag in HELP_FLAGS for flag in flags) or words[:1] == ["help"]
    name = " ".join(words[1:] if words[:1] == ["help"] else words)
    if name in COMMANDS:
        command = COMMANDS[name]
        return show(command_help(command)) if wants_help else command.run(_arguments(command, rest))
    if not name and "--version" in flags:
        version = Report({"version": VERSION}).line(f"boulder {VERSION}")
        return show(version, as_json="--json" in flags)
    if name in ("", *_GROUPS) and (wants_help or not argv):
        return show(_overview(name))
    if name in _GROUPS:
        choices = [each.split()[1] for each in COMMANDS if each.startswith(f"{name} ")]
        raise wrong_usage(f"{name} needs one of: {', '.join(choices)}.")
    if not name:
        raise wrong_usage("Name a command. See `boulder --help`.")
    if name in _KNOWN_ELSEWHERE:
        raise wrong_usage(f'Unknown command "{name}". Use `boulder {_KNOWN_ELSEWHERE[name]}`.')
    raise _unknown("command", name, [*COMMANDS, *_GROUPS], "--help")


def _command_words(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split the words that name the command from the rest. Flags may stand between them."""
    words: list[str] = []
    rest: list[str] = []
    tokens = iter(argv)
    for token in tokens:
        if token.startswith("-"):
            rest += [token, *(islice(tokens, 1) if token == CWD.flag else [])]
            if token == "--":
                break
        else:
            words += token.split(".") if token.partition(".")[0] in _GROUPS else [token]
            if words[-1] not in ("help", *_GROUPS):
                break
    return words, [*rest, *tokens]


def _arguments(command: Command, argv: list[str]) -> dict[str, Any]:
    known = {option.flag: option for option in command.options} | {"--dry": DRY_RUN}
    given: dict[str, Any] = {}
    texts: list[str] = []
    tokens = iter(argv)
    for token in tokens:
        flag, equals, attached = token.partition("=")
        if token == "--":
            texts += tokens
        elif flag in known:
            value = attached if equals else None
            if not equals and known[flag].value:
                # A flag is no value: `--waive --dry-run` must not verify for real.
                value = None if (word := next(tokens, "--")) in ("--", *known) else word
            _take(known[flag], value, given)
        elif re.fullmatch(r"-\S+", flag):
            raise _unknown("flag", flag, list(known), f"{command.words} --help")
        else:
            texts.append(token)
    free = [option for option in command.options if option.positional and option.key not in given]
    if len(texts) > len(free):
        takes = f"one {free[0].value}" if free else "no more words"
        raise wrong_usage(f"{command.words} takes {takes}. Put quotes around text that has spaces.")
    given |= {option.key: text for option, text in zip(free, texts, strict=False)}
    for option in command.options:
        if option.required and option.key not in given:
            raise wrong_usage(f"{command.words} needs {option.usage}.")
    return given


def _take(option: Option, value: str | None, given: dict[str, Any]) -> None:
    if option.kind == "switch":
        if value is not None:
            raise wrong_usage(f"{option.flag} takes no value.")
        given[option.key] = True
    elif value is None:
        raise wrong_usage(f"{option.flag} needs its {option.value}.")
    elif option.kind == "many":
        given.setdefault(option.key, []).append(value)
    elif given.setdefault(option.key, value) != value:
        raise wrong_usage(f"{option.flag} is given twice. Keep one.")


def _unknown(what: str, word: str, known: list[str], otherwise: str) -> BoulderError:
    # A stray word may be a secret, so only one that looks like a name is repeated.
    shown = f' "{word}"' if re.fullmatch(r"[a-z .-]{1,30}", word) else ""
    hint = did_you_mean(word, known) or f" See `boulder {otherwise}`."
    return wrong_usage(f"Unknown {what}{shown}.{hint}")


def _overview(group: str) -> Report:
    usage = " ".join(["usage: boulder", *group.split(), "COMMAND"])
    report = Report(None).line(f"{usage} [--cwd DIR] [--json] [--dry-run]")
    if not group:
        report.gap().line("Know what left your repo, and that what merged was verified.")
    commands = [each for words, each in COMMANDS.items() if words.startswith(group)]
    report.gap().table([[strong(each.words), each.summary] for each in commands])
    return report.gap().line("`boulder COMMAND --help` lists a command's flags.")


def command_help(command: Command) -> Report:
    """Return what `boulder COMMAND --help` prints."""
    usage = ["usage: boulder", command.words]
    rows = []
    for option in command.options:
        if option.positional:
            usage.append(option.usage if option.required else f"[{option.usage}]")
        text = f"{option.help} Repeatable." if option.kind == "many" else option.help
        rows.append([strong(option.usage), text])
    report = Report(None).line(" ".join([*usage, "[FLAGS]"]))
    return report.gap().block(command.description, indent="").gap().table(rows)


def _completions(argv: Sequence[str]) -> Report:
    """List what the last word may become. An empty list leaves the shell to offer files."""
    *typed, last = argv or [""]
    typed = [word for word in typed if word != "="]  # bash splits `--cwd=x` in three
    name = " ".join(_command_words(typed)[0])
    options = COMMANDS[name].options if name in COMMANDS else COMMON
    if typed and any(option.value and option.flag == typed[-1] for option in options):
        offered = {}
    elif last.startswith("-"):
        offered = {option.flag: option.help for option in options if not option.positional}
        offered["--help"] = "List the flags."
        if not name:
            offered["--version"] = "Print the version."
    elif name in COMMANDS:
        first = options[0]  # a value in lower case lists its choices, as `bash|zsh|fish` does
        offered = dict.fromkeys(first.value.split("|"), first.help) if first.value.islower() else {}
    else:
        offered = {} if name else {group: f"The {group} commands." for group in _GROUPS}
        for words, command in COMMANDS.items():
            group, _, word = words.rpartition(" ")
            if group == name:
                offered[word] = command.summary
    report = Report(None)
    for word, text in offered.items():
        if word.startswith(last):
            report.line(f"{word}:{text}")
    return report
