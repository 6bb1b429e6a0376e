"""Whether a finished command counts as a pass. Green means that it ran. No I/O here."""

import re
import shlex
from dataclasses import dataclass
from typing import Any

from boulder.checks.outcomes import Case, Status

Verdict = tuple[Status, str | None]

_NOT_FOUND = re.compile(
    r"(?m)^(?:\S*python[\d.]*: (?:No module named|can't open file)|\S*sh: \d+: cannot open"
    r"|npm (?:error|ERR!) Missing script|make.{0,9}: \*\*\* No rule to make target"
    r"|ERROR: (?:file or directory )?not found|Could not find '|nox > Sessions not found)"
)
_NO_PROGRAM = re.compile(r"(?m)sh: .{0,12}?([A-Za-z][\w.+-]{0,40}): (?:command )?not found$")
_NOX_DID_NOT_RUN = re.compile(
    r"(?m)^nox > (?:Session \S+ skipped|Skipping .{1,200} run, as --install-only|No sessions sel)"
)
# Runners that exit 0 when no test ran: what they print then, and what they print for a real test.
_RAN_NOTHING = (
    (r"^=* ?(?:no tests ran|\d+ deselected|\d+\S* tests? collected).{0,40} in \d", r"\d+ passed"),
    (r"^Ran 0 tests in", r"^Ran [1-9]"),
    (r"^Ran (\d+) tests? in .{1,20}\n\nOK \(skipped=\1\)", r"^OK$"),
    (r"^ {0,9}Tests:? {1,9}\d+ (?:skipped|todo)", r"[1-9]\d* passed"),
    (r"^[#ℹ] pass 0$", r"^[#ℹ] pass [1-9]"),
    (r"^test result: ok\. 0 passed", r"^test result: \w+\. [1-9]"),
    (r"\[no test(?: file)?s(?: to run)?\]$", r"^ok .{0,300}[s).]$"),
    (r"^No tests? (?:files )?found", r"[1-9]\d* passed"),
    (r"^ {2}0 passing", r"^ {2}[1-9]\d* passing"),
)
_BEFORE_A_PROGRAM = {"", "-m", "run", "exec", "env", "&&", "||", ";", "|", "(", "--frozen"}


@dataclass(frozen=True)
class Observed:
    """`missing_report` says why a report that the check owed is not there."""

    exit_code: int
    log: str
    cases: list[Case] | None = None
    missing_report: str | None = None
    nox_sessions: list[dict[str, Any]] | None = None


def judge(seen: Observed) -> Verdict:
    failed = sum(case.status == "failed" for case in seen.cases or [])
    if failed:
        return "failed", f"{failed} of {len(seen.cases or [])} tests failed"
    if seen.exit_code in (126, 127):
        missing = _NO_PROGRAM.search(seen.log)
        return "not-run", f"{missing[1]} was not found" if missing else "a program cannot be run"
    if seen.exit_code and not seen.cases and _NOT_FOUND.search(seen.log):
        return "not-run", "what it names was not found"
    # pytest exits with 5 when it collects nothing.
    if seen.exit_code and not (seen.exit_code == 5 and not seen.cases and _ran_nothing(seen)):
        ending = "signal" if seen.exit_code < 0 else "exit code"
        return "failed", f"{ending} {abs(seen.exit_code)}"
    reason = _why_it_proves_nothing(seen)
    return ("not-run", reason) if reason else ("passed", None)


def _why_it_proves_nothing(seen: Observed) -> str | None:
    if seen.nox_sessions == []:
        return "nox ran no session"
    for session in seen.nox_sessions or []:
        if session.get("result") != "success":
            return f"nox skipped the session: {session.get('reason') or 'no reason given'}"
    if _NOX_DID_NOT_RUN.search(seen.log):
        return "nox skipped a session or its commands"
    if _ran_nothing(seen):
        return "no test ran"
    if seen.cases and not any(case.status == "passed" for case in seen.cases):
        return "every test was skipped"
    return seen.missing_report


def _ran_nothing(seen: Observed) -> bool:
    # The log decides even beside a report: pytest's --setup-only reports tests that never ran.
    return seen.cases == [] or any(
        re.search(nothing, seen.log, re.M) and not re.search(something, seen.log, re.M)
        for nothing, something in (_RAN_NOTHING[:1] if seen.cases else _RAN_NOTHING)
    )


def words_of(command: str) -> list[str]:
    try:
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        return list(lexer)
    except ValueError:
        return command.split()


def runs_pytest(command: str) -> bool:
    """Whether the command itself starts pytest, and so owes a report."""
    words = words_of(command)
    return any(
        word.rpartition("/")[2] in ("pytest", "py.test")
        and (before in _BEFORE_A_PROGRAM or re.match(r"\w+=", before))
        for before, word in zip(["", *words], words, strict=False)
    )
