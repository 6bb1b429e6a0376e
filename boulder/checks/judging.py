"""Whether a finished command counts as a pass. Green means that it ran. No I/O here.

1. A failed test fails the check, whatever the exit code.
2. A command that could not be found has not run. Any other exit code but 0 fails.
3. Where a runner reported, or owed a report, a test passed and no runner stopped early.
4. Any other command passes, unless its program says that it did nothing.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from boulder.checks.idling import nothing_to_make, why_idle
from boulder.checks.outcomes import Status
from boulder.checks.reports import Heard

Judgement = tuple[Status, str | None]

_NOT_FOUND = re.compile(
    r"(?m)^(?:\S*python[\d.]*: (?:No module named|can't open file)|\S*sh: \d+: cannot open"
    r"|npm (?:error|ERR!) Missing script|make.{0,9}: \*\*\* No rule to make target"
    r"|ERROR: (?:file or directory )?not found|Could not find '|nox > Sessions not found)"
)
_NO_PROGRAM = re.compile(r"(?m)sh: .{0,12}?([A-Za-z][\w.+-]{0,40}): (?:command )?not found$")
_NOTHING_COLLECTED = 5  # pytest's and unittest's exit code
_BROKEN_PIPE = 141


@dataclass(frozen=True)
class Observed:
    exit_code: int
    log: str
    heard: Heard = field(default_factory=Heard)
    nox_sessions: list[dict[str, Any]] | None = None
    command: str = ""
    masked_target: str | None = None


def judge(seen: Observed) -> Judgement:
    cases = seen.heard.cases
    if failed := sum(case.status == "failed" for case in cases or []):
        return "failed", f"{failed} of {len(cases or [])} tests failed"
    if reason := _why_it_could_not_start(seen):
        return "not-run", reason
    if seen.exit_code and not (seen.exit_code == _NOTHING_COLLECTED and cases is not None):
        return "failed", _ending(seen.exit_code)
    if reason := _why_nox_skipped(seen.nox_sessions) or _why_tests_prove_nothing(seen.heard):
        return "not-run", reason
    if reason := why_idle(seen.command, seen.log, ran_tests=bool(cases)):
        return "not-run", reason
    if seen.masked_target:
        return "not-run", nothing_to_make(seen.masked_target)
    if seen.exit_code:
        return "failed", _ending(seen.exit_code)
    return "passed", None


def _ending(code: int) -> str:
    if code < 0:
        return f"signal {-code}"
    if code == _BROKEN_PIPE:
        return f"exit code {code}: a pipe's reader stopped before its writer did"
    return f"exit code {code}"


def _why_it_could_not_start(seen: Observed) -> str | None:
    if seen.exit_code in (126, 127):
        if missing := _NO_PROGRAM.search(seen.log):
            return f"{missing[1]} was not found"
        return "a program cannot be run"
    if seen.exit_code and not seen.heard.cases and _NOT_FOUND.search(seen.log):
        return "what it names was not found"
    return None


def _why_nox_skipped(sessions: list[dict[str, Any]] | None) -> str | None:
    if sessions == []:
        return "nox ran no session"
    for session in sessions or []:
        if session.get("result") != "success":
            return f"nox skipped the session: {session.get('reason') or 'no reason given'}"
    return None


def _why_tests_prove_nothing(heard: Heard) -> str | None:
    if heard.missing:
        return heard.missing
    if heard.cases == []:
        return "no test ran"
    if heard.stopped_early:
        return f"{heard.stopped_early} stopped before all its tests had run"
    if heard.cases and not any(case.status == "passed" for case in heard.cases):
        return "every test was skipped"
    return None
