"""The commands that only a person may run, through whichever face."""

import os
import re
from collections.abc import Sequence
from itertools import chain, pairwise

_COMMANDS = ("handoff review", "handoff send", "evidence trust", "evidence retire")
_FLAGS = {"verify": ("--waive", "--network"), "execute": ("--yes",)}
_TELLTALES = ("handoff", "evidence", *chain(*_FLAGS.values()), "*** Begin Patch")
_BOULDER = re.compile(r"(?:-\w*m)?boulder(?:\.__main__)?")
_INVOKE = re.compile(r"(?:-\w*m)?(?:invoke|inv)")
_NOX = re.compile(r"(?:-\w*m)?nox")
# They run a command that is among their arguments.
_LAUNCHER = re.compile(
    r"python[\d.]*|py|uvx?|poetry|pipx|pipenv|pdm|hatch|rye|pixi|(?:micro)?mamba|conda|mise|direnv"
    r"|env|sudo|doas|time|timeout|nice|nohup|exec|command|builtin|xargs|stdbuf|setsid|unbuffer"
    r"|script|watch|flock|coverage|\$\{?PYTHON\}?"
)


def may_matter(script: str) -> bool:
    """Most commands are let through on this alone, without being parsed."""
    bare = re.sub(r"""\\\n|["'\\]""", "", script)
    return any(word in bare for word in _TELLTALES)


def launched(words: Sequence[str]) -> list[Sequence[str]]:
    """The command itself, and for a launcher each command that it might start."""
    if _LAUNCHER.fullmatch(os.path.basename(words[0])):
        return [words[start:] for start in range(min(len(words), 50))]
    return [words]


def persons_command(words: Sequence[str]) -> str | None:
    """Which of them this simple command is, if any."""
    return next(filter(None, map(_through_a_face, launched(words))), None)


def _through_a_face(words: Sequence[str]) -> str | None:
    program, arguments = os.path.basename(words[0]), words[1:]
    if _BOULDER.fullmatch(program):
        return _of_boulder(arguments)
    if _INVOKE.fullmatch(program):
        return _of_invoke(arguments)
    if _NOX.fullmatch(program):  # its session is `verify`, under any name
        return _flagged("verify", arguments)
    return None


def _of_boulder(arguments: Sequence[str]) -> str | None:
    if "--" in arguments:
        arguments = arguments[: arguments.index("--")]
    if "--help" in arguments or "-h" in arguments:
        return None
    plain = [w for before, w in pairwise(["", *arguments]) if before != "--cwd" and w[:1] != "-"]
    words = ".".join(plain[:2]).split(".")
    if (name := " ".join(words[:2])) in _COMMANDS:
        return f"boulder {name}"
    return _flagged(words[0], arguments)


def _of_invoke(arguments: Sequence[str]) -> str | None:
    """It takes a chain of tasks, and Boulder's may lie in a collection of the user's."""
    if arguments and ("--help" in (arguments[0], arguments[-1])):
        return None
    for position, word in enumerate(arguments):
        parts = word.split(".")
        if "." in word and (name := " ".join(parts[-2:])) in _COMMANDS:
            return f"boulder {name}"
        if found := _flagged(parts[-1], arguments[position + 1 :]):
            return found
    return None


def _flagged(verb: str, arguments: Sequence[str]) -> str | None:
    given = {word.partition("=")[0] for word in arguments}
    return next((f"boulder {verb} {flag}" for flag in _FLAGS.get(verb, ()) if flag in given), None)
