"""From a command line to one task's arguments, for the `boulder` command and the nox session.

invoke's parser will not do: it has no two-word commands or optional positionals, and it takes a
stray word for a second task.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from boulder.console.output import guarded, show
from boulder.console.report import Report
from boulder.errors import BoulderError, did_you_mean
from boulder.tasks import COMMANDS
from boulder.tasks.command import HELP_FLAGS, Command
from boulder.tasks.help import command_help, overview
from boulder.tasks.options import COMMON, Option
from boulder.version import VERSION

_GROUPS = list(dict.fromkeys(words.split()[0] for words in COMMANDS if " " in words))


def run_argv(argv: Sequence[str]) -> int:
    return guarded(lambda: _run(argv))


def _run(argv: Sequence[str]) -> int:
    flags = argv[: argv.index("--")] if "--" in argv else argv
    words, rest = _command_words(argv)
    wants_help = any(flag in HELP_FLAGS for flag in flags) or words[:1] == ["help"]
    name = " ".join(words[1:] if words[:1] == ["help"] else words)
    if name in COMMANDS:
        task = COMMANDS[name]
        return show(command_help(task)) if wants_help else task.perform(_arguments(task, rest))
    if not name and "--version" in flags:
        return show(
            Report({"version": VERSION}).line(f"boulder {VERSION}"), as_json="--json" in flags
        )
    if name in ("", *_GROUPS) and (wants_help or not argv):
        return show(overview(name))
    if name in _GROUPS:
        choices = [each.split()[1] for each in COMMANDS if each.startswith(f"{name} ")]
        raise _usage(f"{name} needs one of: {', '.join(choices)}.")
    hint = did_you_mean(name, [*COMMANDS, *_GROUPS]) or " See `boulder --help`."
    raise _usage(f"{_quoted(name)} is no command.{hint}" if name else f"Name a command.{hint}")


def _command_words(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words that name the command, and all else. Flags may stand before and between them."""
    words: list[str] = []
    rest: list[str] = []
    tokens = iter(argv)
    for token in tokens:
        if token.startswith("-"):
            rest += [token, *(islice(tokens, 1) if token == COMMON[0].flag else [])]
            if token == "--":
                break
        else:
            words += token.split(".") if token.partition(".")[0] in _GROUPS else [token]
            if words[-1] not in ("help", *_GROUPS):
                break
    return words, [*rest, *tokens]


def _arguments(task: Command, argv: list[str]) -> dict[str, Any]:
    known = {option.flag: option for option in task.options} | {"--dry": COMMON[2]}
    given: dict[str, Any] = {}
    texts: list[str] = []
    tokens = iter(argv)
    for token in tokens:
        flag, equals, attached = token.partition("=")
        if token == "--":
            texts += tokens
        elif flag in known:
            _take(
                known[flag], iter([attached]) if equals else _values(tokens, known), equals, given
            )
        elif re.fullmatch(r"-\S+", flag):
            hint = did_you_mean(flag, list(known)) if flag.startswith("--") else ""
            hint = hint or f" See `boulder {task.words} --help`."
            raise _usage(f"{task.words} has no flag {_quoted(flag)}.{hint}")
        else:
            texts.append(token)
    free = [option for option in task.options if option.positional and option.key not in given]
    if len(texts) > len(free):
        takes = f"one {free[0].value}" if free else "no more words"
        raise _usage(f"{task.words} takes {takes}. Put quotes around text that has spaces.")
    given |= {option.key: text for option, text in zip(free, texts, strict=False)}
    for option in task.options:
        if option.required and option.key not in given:
            raise _usage(f"{task.words} needs {option.usage}.")
    return given


def _values(tokens: Iterator[str], known: dict[str, Option]) -> Iterator[str]:
    """The next word, unless it is a flag: `--waive --dry-run` must not verify for real."""
    if (token := next(tokens, "--")) != "--" and token not in known:
        yield token


def _take(option: Option, values: Iterator[str], equals: str, given: dict[str, Any]) -> None:
    if option.kind == "switch":
        if equals:
            raise _usage(f"{option.flag} takes no value.")
        given[option.key] = True
    elif (value := next(values, None)) is None:
        raise _usage(f"{option.flag} needs its {option.value}.")
    elif option.kind == "many":
        given.setdefault(option.key, []).append(value)
    elif given.setdefault(option.key, value) != value:
        raise _usage(f"{option.flag} is given twice. Keep one.")


def _quoted(word: str) -> str:
    """A stray word may be a secret, so only one that looks like a name is repeated."""
    return (
        f'"{word}"'
        if re.fullmatch(r"[a-z .-]{1,30}|-[A-Za-z]", word)
        else "like that"
        if word[0] == "-"
        else "That"
    )


def _usage(message: str) -> BoulderError:
    return BoulderError("usage.invalid", message)
