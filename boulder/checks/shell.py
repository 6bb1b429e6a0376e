"""A check's command: running it so that no failure is lost, and finding its programs."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from boulder.repo.process import capture

_SH = "/bin/sh"
# As near to a plain sh as bash comes.
_BASH_AS_SH = ("--posix", "-O", "xpg_echo", "-o", "pipefail")
_TRY_PIPEFAIL = "(set -o pipefail) 2>/dev/null && set -o pipefail; "
_CONDITIONS = {"[", "[[", "test", "command", "which", "if", "elif", "while", "until"}
_OPENERS = {"then", "do", "else", "in", "{"}
_ASSIGNMENT = re.compile(r"\w+=.*", re.S)
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{"}
# A shell runs these by itself.
SHELL_WORDS = {
    *("cd", "set", "unset", "export", "exec", "exit", "source", "eval", "umask", "ulimit", "trap"),
    *("if", "for", "while", "until", "case", "test", "echo", "printf", "command", "time", "."),
    *("fi", "done", "esac"),
}
ENVIRONMENT_MANAGERS = ("uv", "poetry", "pdm", "pipenv", "hatch", "pixi")
# Each starts the program that follows it.
_PREFIXES = (
    *[(name,) for name in ("env", "exec", "time", "nice", "timeout", "xvfb-run", "cross-env")],
    *[(name,) for name in ("npx", "bunx", "uvx", "c8", "nyc")],
    *[(name, "run") for name in (*ENVIRONMENT_MANAGERS, "coverage")],
    *[(name, "exec") for name in ("npm", "pnpm", "yarn")],
)
_OPTIONS_WITH_VALUE = {
    *("--with", "--extra", "--group", "--python", "--project", "--directory", "--package"),
    *("--env-file", "--source", "--rcfile", "-W", "-X", "-u"),
}


def argv_of(command: str | Sequence[str]) -> list[str]:
    """Return the argv for a command. A string goes to a shell that stops at its first failure."""
    if not isinstance(command, str):
        return list(command)
    script = _with_every_line_checked(command)
    flags = "-ec"
    if "$?" in command and "\n" not in command.strip():  # it reads the exit code itself
        flags = "-c"
    if not _has_pipe(command):
        return [_SH, flags, script]
    if bash := _bash():
        return [bash, *_BASH_AS_SH, flags, script]
    return [_SH, flags, _TRY_PIPEFAIL + script]


def hides_pipe_failure(command: str | Sequence[str] | None) -> bool:
    """Return whether the command has a pipe whose left side no shell here can see fail."""
    if not isinstance(command, str) or not _has_pipe(command) or _bash():
        return False
    return capture([_SH, "-c", "set -o pipefail"], cwd=Path("/"), env={}).returncode != 0


def _bash() -> str | None:
    return shutil.which("bash") or shutil.which("bash", path=os.defpath)


def _has_pipe(command: str) -> bool:
    return "|" in command.replace("||", "")


def _with_every_line_checked(command: str) -> str:
    """Make the script end where `a && b` fails at `a`, or `! a` fails. `sh -e` would go on."""
    lines = command.rstrip().split("\n")
    done: list[str] = []
    statement = ""
    for number, line in enumerate(lines[:-1]):
        if "<<" in line:  # a here-document's lines are not commands
            return "\n".join([*done, *lines[number:]])
        done.append(line)
        statement += line + "\n"
        if _is_whole(statement):
            words = words_of(statement.replace("\\\n", " "))
            if _escapes_errexit(words) and "$?" not in lines[number + 1]:
                done.append('(exit "$?")')
            statement = ""
    return "\n".join([*done, lines[-1]])


def _is_whole(statement: str) -> bool:
    try:
        shlex.split(statement, comments=True)
    except ValueError:  # inside quotes
        return False
    words = words_of(statement)
    return not statement.endswith("\\\n") and (not words or words[-1] not in ("&&", "||", "|"))


def _escapes_errexit(words: list[str]) -> bool:
    if not words or words[0] in _CONDITIONS or words[-1] in _OPENERS or words[-1] in ("(", ";;"):
        return False
    return words[0] == "!" or "&&" in words


@dataclass(frozen=True)
class Invocation:
    """A program that a command starts. In `uv run pytest -q`, its prefix is `uv run`."""

    prefix: tuple[str, ...]
    word: str
    arguments: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.word.rpartition("/")[2]


def programs_of(command: str) -> list[Invocation]:
    """Return the programs that the command itself names, and not those that they start."""
    simple_commands: list[list[str]] = [[]]
    for line in command.replace("\\\n", " ").split("\n"):
        for word in [*words_of(line), ";"]:
            if word and set(word) <= set("&|;()"):
                simple_commands.append([])
            else:
                simple_commands[-1].append(word)
        if "<<" in line:  # what follows is a here-document
            break
    return [program for words in simple_commands if (program := _program(words))]


def words_of(command: str) -> list[str]:
    try:
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        return list(lexer)
    except ValueError:
        return command.split()


def _program(words: list[str]) -> Invocation | None:
    while words and words[0] in _KEYWORDS:
        words = words[1:]
    start = 0
    while start < len(words) and (length := _prefix_length(words[start:])):
        start += length
    if start >= len(words):
        return None
    return Invocation(tuple(words[:start]), words[start], tuple(words[start + 1 :]))


def _prefix_length(words: list[str]) -> int:
    """Return how many of the first words only lead up to a program."""
    first = words[0].rpartition("/")[2]
    if words[0] in _OPTIONS_WITH_VALUE:
        return 2
    if _ASSIGNMENT.fullmatch(words[0]) or re.fullmatch(r"-.*|\d+[smh]?", words[0]):
        return 1
    if _PYTHON.fullmatch(first) and "-m" in words:
        script = _program(words[1 : words.index("-m")])
        return int(script is None)
    named = (first, *words[1:2])
    return next((len(each) for each in _PREFIXES if named[: len(each)] == each), 0)
