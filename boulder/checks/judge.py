"""Whether a finished command counts as a pass. Green means that it ran. No I/O here.

1. A failed test fails the check, whatever the exit code.
2. A command that could not be found has not run. Any other exit code but 0 fails.
3. Where a runner reported, or owed a report, a test passed and no runner stopped early.
4. Any other command passes, unless its program says that it did nothing.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from boulder.checks.outcomes import Status
from boulder.checks.runners import Heard
from boulder.checks.scripts import CHECKING_GOAL
from boulder.checks.shell import programs_of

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


_IDLE = {
    r"^nox > (?:Session \S+ skipped|Skipping .{1,200} run, as --install-only|No sessions sel)": (
        "nox skipped a session or its commands"
    ),
    r"^ ?Cached: +[1-9]\d* cached, \d+ total": "turbo answered from its cache",
    r"Nx read the output from the cache instead of running": "nx answered from its cache",
    r"^ok\s+\S+\s+\(cached\)": "go test answered from its cache",
    # From a pytest that only its JUnit file speaks for: that lists tests that were only set up.
    r"\A(?![\s\S]*\d passed)[\s\S]*^=* ?no tests ran in \d": "no test ran",
}
# These say it of one part. Tests that ran elsewhere in the check outweigh them.
_IDLE_UNLESS_TESTED = {
    r"No tasks were executed as part of this run": "turbo ran no task",
    r"^ *NX +No tasks were run": "nx ran no task",
    r"^No projects matched the filters|^None of the selected packages has a": "pnpm ran no script",
    r"^No tests were found!!!": "ctest found no test",
    r"^0 examples, 0 failures": "rspec found no test",
    r"^No tests executed!": "phpunit found no test",
}
_MAKE_IDLE = re.compile(
    r"(?m)^g?make: (?:Nothing to be done for [`'‘](.+)['’]|[`'‘](.+)['’] is up to date)\.$"
)
_MAKE_DRY_RUN = re.compile(r"-[sBkr]*[nqt][sBkr]*|--(?:dry-run|just-print|recon|question|touch)")


def why_idle(command: str, log: str, *, ran_tests: bool) -> str | None:
    signs = dict(_IDLE)
    if not ran_tests:
        signs |= _IDLE_UNLESS_TESTED
    for sign, reason in signs.items():
        if re.search(sign, log, re.M):
            return reason
    return _why_make_was_idle(command, log, ran_tests)


def nothing_to_make(goal: str) -> str:
    return f"make had nothing to do for {goal}; if that is a command, list it in .PHONY"


def _why_make_was_idle(command: str, log: str, ran_tests: bool) -> str | None:
    """A build that is up to date is no fault when it only leads up to something else."""
    programs = [program for program in programs_of(command) if program.name != "cd"]
    is_only_make = all(program.name in ("make", "gmake") for program in programs)
    arguments = [argument for program in programs for argument in program.arguments]
    if is_only_make and any(map(_MAKE_DRY_RUN.fullmatch, arguments)):
        return "make was told not to run its commands"
    said_nothing_else = not re.sub(r"(?m)^g?make: .*", "", log).strip()
    for match in _MAKE_IDLE.finditer(log):
        goal = match[1] or match[2]
        if (CHECKING_GOAL.search(goal) and not ran_tests) or (is_only_make and said_nothing_else):
            return nothing_to_make(goal)
    return None
