"""Whether a finished command counts as a pass. Green means that it ran.

1. A failed test fails the check, whatever the exit code.
2. A command that could not be found has not run. Any other exit code but 0 fails.
3. Where a runner reported, or owed a report, a test passed and no runner stopped early.
4. Any other command passes, unless its program says that it did nothing.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from boulder.checks.outcomes import Status
from boulder.checks.runners.base import Report, read_source
from boulder.checks.scripts import MAKEFILES, make_rules
from boulder.checks.shell import Invocation, programs_of

_NOT_FOUND = re.compile(
    r"(?m)^(?:\S*python[\d.]*: (?:No module named|can't open file)|\S*sh: \d+: cannot open"
    r"|npm (?:error|ERR!) Missing script|make.{0,9}: \*\*\* No rule to make target"
    r"|ERROR: (?:file or directory )?not found|Could not find '|nox > Sessions not found)"
)
_NO_PROGRAM = re.compile(r"(?m)sh: .{0,12}?([A-Za-z][\w.+-]{0,40}): (?:command )?not found$")
_NO_MODULE = re.compile(r"(?m)^(?:.*/)?([^/\n]+)/bin/python[\d.]*: No module named (\w+)$")
_NOTHING_COLLECTED = 5  # pytest's and unittest's exit code
_BROKEN_PIPE = 141
# Programs that exit with 0 and say that they did nothing.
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
_CHECKING_GOAL = re.compile(r"test|check|lint|verify|spec|\bci\b")
# With these, this file alone does not say what make will do.
_UNSURE = re.compile(r"(?m)^\s*-?include\b|^\.PHONY\s*:.*\$|MAKEFLAGS.*(?:-B|always-make)")
_HARMLESS_OPTION = re.compile(r"-[sk]+|-j\d*|--(?:silent|quiet|keep-going|no-print-directory)")


def judge(
    exit_code: int, log: str, report: Report, command: str = "", masked: str | None = None
) -> tuple[Status, str | None]:
    """Return a check's status and its reason. A `masked` make target is one that cannot run."""
    if failed := sum(case.status == "failed" for case in report.cases):
        return "failed", f"{failed} of {len(report.cases)} tests failed"
    if reason := _why_it_could_not_start(exit_code, log, report):
        return "not-run", reason
    if exit_code and not (exit_code == _NOTHING_COLLECTED and report.runners):
        return "failed", _ending(exit_code)
    if reason := _why_tests_prove_nothing(report) or _why_idle(command, log, bool(report.cases)):
        return "not-run", reason
    if masked:
        return "not-run", _nothing_to_make(masked)
    if exit_code:
        return "failed", _ending(exit_code)
    return "passed", None


def _ending(code: int) -> str:
    if code < 0:
        return f"signal {-code}"
    if code == _BROKEN_PIPE:
        return f"exit code {code}: a pipe's reader stopped before its writer did"
    return f"exit code {code}"


def _why_it_could_not_start(exit_code: int, log: str, report: Report) -> str | None:
    if exit_code in (126, 127):
        if missing := _NO_PROGRAM.search(log):
            return f"{missing[1]} was not found"
        return "a program cannot be run"
    if exit_code and not report.cases and (missing := _NO_MODULE.search(log)):
        return f"{missing[2]} is not installed in {missing[1]}/; install it there"
    if exit_code and not report.cases and _NOT_FOUND.search(log):
        return "what it names was not found"
    return None


def _why_tests_prove_nothing(report: Report) -> str | None:
    if report.problem:
        return report.problem
    if report.runners and not report.cases:
        return "no test ran"
    if report.stopped_early:
        return f"{report.stopped_early} stopped before all its tests had run"
    if report.cases and not any(case.status == "passed" for case in report.cases):
        return "every test was skipped"
    return None


def _why_idle(command: str, log: str, ran_tests: bool) -> str | None:
    signs = _IDLE if ran_tests else _IDLE | _IDLE_UNLESS_TESTED
    for sign, reason in signs.items():
        if re.search(sign, log, re.M):
            return reason
    return _why_make_was_idle(command, log, ran_tests)


def _why_make_was_idle(command: str, log: str, ran_tests: bool) -> str | None:
    """Return why make did nothing. A build that is up to date may lead up to something else."""
    programs = [program for program in programs_of(command) if program.name != "cd"]
    is_only_make = all(program.name in ("make", "gmake") for program in programs)
    arguments = [argument for program in programs for argument in program.arguments]
    if is_only_make and any(map(_MAKE_DRY_RUN.fullmatch, arguments)):
        return "make was told not to run its commands"
    said_nothing_else = not re.sub(r"(?m)^g?make: .*", "", log).strip()
    for match in _MAKE_IDLE.finditer(log):
        goal = match[1] or match[2]
        if (_CHECKING_GOAL.search(goal) and not ran_tests) or (is_only_make and said_nothing_else):
            return _nothing_to_make(goal)
    return None


def _nothing_to_make(goal: str) -> str:
    return f"make had nothing to do for {goal}; if that is a command, list it in .PHONY"


def masked_target(programs: Sequence[Invocation], folder: Path) -> str | None:
    """Return a target that a folder of its name keeps from running, as `test/` does `test:`.

    Make says nothing of that under `-s`, or when the target is a prerequisite.
    """
    makefile = next((folder / name for name in MAKEFILES if (folder / name).is_file()), None)
    for program in programs:
        if program.name == "cd" or makefile is None:
            return None
        options = [word for word in program.arguments if word.startswith("-")]
        if program.name in ("make", "gmake") and all(map(_HARMLESS_OPTION.fullmatch, options)):
            goals = [word for word in program.arguments if re.fullmatch(r"[^-\d=][^=]*", word)]
            text = read_source(makefile).replace("\r\n", "\n")
            for target in _always_satisfied(text, goals):
                if _CHECKING_GOAL.search(target) and (folder / target).is_dir():
                    return target
    return None


def _always_satisfied(makefile: str, goals: list[str]) -> list[str]:
    """Return the targets under these goals that have a recipe, need nothing and are not phony."""
    if _UNSURE.search(makefile.replace("\\\n", " ")):
        return []
    rules = {name: rule for name, rule in make_rules(makefile).items() if not rule.is_double_colon}
    needs = {name: rule.prerequisites for name, rule in rules.items()}
    reached = list(goals) or [target for target in rules if not target.startswith(".")][:1]
    for target in reached:
        reached += [need for need in needs.get(target, []) if need not in reached]
    files = {name for name, rule in rules.items() if rule.has_recipe and not rule.prerequisites}
    files -= set(needs.get(".PHONY", []))
    return [target for target in reached if target in files]
