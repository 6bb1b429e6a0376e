"""What this machine has: git, the checks' programs, a shell and a signing key."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from boulder.checks.environment import environment
from boulder.checks.shell import hides_pipe_failure, words_of
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.evidence.keys import public_key, signing_key
from boulder.evidence.store import distrust
from boulder.isolation import VARIABLE
from boulder.isolation.ways import HOW_TO_GET_OVERLAY, find_way
from boulder.onboarding.examinations.visit import Issue, Visit, fail, info, warn
from boulder.repo.process import capture

OLDEST_GIT = (2, 34)  # the first with `git add --sparse`

_SHELL_WORDS = {
    *("cd", "set", "unset", "export", "exec", "exit", "source", "eval", "umask", "ulimit", "trap"),
    *("if", "for", "while", "until", "case", "test", "echo", "printf", "command", "time", "."),
}


def git_version(visit: Visit) -> Iterator[Issue]:
    needed = "Boulder needs git {}.{} or later.".format(*OLDEST_GIT)
    if not shutil.which("git"):
        yield fail("git.missing", f"git is not on PATH. {needed}")
    elif visit.may_run:
        said = capture(["git", "--version"], cwd=Path("/"), env=os.environ).stdout
        version = re.search(rb"(\d+)\.(\d+)", said)
        if version and tuple(map(int, version.groups())) < OLDEST_GIT:
            yield fail("git.too_old", f"This is git {version[0].decode()}. {needed}")


def programs(visit: Visit) -> Iterator[Issue]:
    for name, check in visit.repo.checks.items():
        program = _program_of(check)
        if program is None or _is_found(visit.repo.root, check, program):
            continue
        report = fail if check.required else warn
        message = f'Check "{name}" needs {program}, which is not on PATH. Install it.'
        yield report("check.tool_missing", message)


def pipes(visit: Visit) -> Iterator[Issue]:
    for name, check in visit.repo.checks.items():
        if visit.may_run and hides_pipe_failure(check.run):
            what = f'Check "{name}" has a pipe, and this shell sees only its last command fail.'
            yield warn("check.pipe_hides_failure", f"{what} Install bash, or drop the pipe.")


def isolation(visit: Visit) -> Iterator[Issue]:
    if not visit.may_run:
        return
    try:
        visit.isolation = way = find_way(visit.repo.root).name
    except BoulderError as error:
        why = error.message.partition(". `boulder doctor`")[0]
        message = f"No trial can run, so a change to an old test blocks: {why}."
        unconfined = f"On a machine that is thrown away, set {VARIABLE}=none."
        yield warn("isolation.unavailable", f"{message} {HOW_TO_GET_OVERLAY} {unconfined}")
        return
    if way == "copy":
        message = "Trials run in a confined copy, one at a time."
        yield info("isolation.copy", f"{message} {HOW_TO_GET_OVERLAY}")
    elif way == "none":
        message = f"With {VARIABLE}=none, trials run old and broken code with your rights."
        yield warn("isolation.none", message)


def signing(visit: Visit) -> Iterator[Issue]:
    key = signing_key(create=False)
    visit.repo.records.keyring()  # a broken list of keys is an issue of its own
    if key is None:
        fix = "Outside CI, the first `boulder verify` makes one."
        yield info("evidence.key_missing", f"You have no signing key. {fix}")
        return
    visit.key_id = public_key(key).id
    if reason := distrust(visit.repo.state, visit.repo.git):
        yield info("evidence.key_untrusted", reason)


def _program_of(check: Check) -> str | None:
    """None where only the shell can tell."""
    words = check.run or []
    if isinstance(words, str):
        words = words_of(words)
    program = next((word for word in words if not re.match(r"\w+=", word)), "")
    if not re.fullmatch(r"[\w./+-]+", program) or program in _SHELL_WORDS:
        return None
    return program


def _is_found(root: Path, check: Check, program: str) -> bool:
    if "/" in program:
        program = str(root / (check.cwd or "") / program)
    path = (environment(root, check.cwd) | check.env)["PATH"]
    return shutil.which(program, path=path) is not None
