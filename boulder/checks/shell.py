"""Giving a command to the shell so that no failure in it is lost."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from boulder.checks.commands import words_of
from boulder.repo.process import capture

_SH = "/bin/sh"
# As near to a plain sh as bash comes.
_BASH_AS_SH = ("--posix", "-O", "xpg_echo", "-o", "pipefail")
_TRY_PIPEFAIL = "(set -o pipefail) 2>/dev/null && set -o pipefail; "
_CONDITIONS = {"[", "[[", "test", "command", "which", "if", "elif", "while", "until"}
_OPENERS = {"then", "do", "else", "in", "{"}


def argv_of(command: str | Sequence[str]) -> list[str]:
    """A string goes through the shell, which stops at its first failure. A list is already argv."""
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
    """Whether the command has a pipe, and no shell here can tell that its left side failed."""
    if not isinstance(command, str) or not _has_pipe(command) or _bash():
        return False
    return capture([_SH, "-c", "set -o pipefail"], cwd=Path("/"), env={}).returncode != 0


def _bash() -> str | None:
    return shutil.which("bash") or shutil.which("bash", path=os.defpath)


def _has_pipe(command: str) -> bool:
    return "|" in command.replace("||", "")


def _with_every_line_checked(command: str) -> str:
    """`sh -e` goes on after `a && b` fails at `a`, and after `! a` fails. This ends it there."""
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
