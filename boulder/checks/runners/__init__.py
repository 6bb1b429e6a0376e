"""The test runners that Boulder knows, and what they say of one check together.

To add a runner, write a subclass of `Runner` and its probe, and list it in `RUNNERS`.
"""

import logging
import re
import shlex
from dataclasses import replace

from boulder.checks.outcomes import Case, Coverage, Outcome, RunOptions
from boulder.checks.runners.base import Execution, Lines, Report, Runner, read_source
from boulder.checks.runners.cargo import CargoTest
from boulder.checks.runners.go import GoTest
from boulder.checks.runners.javascript import Jest, Mocha, NodeTest, Vitest
from boulder.checks.runners.junit import JUnit
from boulder.checks.runners.python import Pytest, Unittest
from boulder.checks.scripts import programs_of_test_scripts
from boulder.errors import named
from boulder.languages import language_of

RUNNERS = (Pytest, Unittest, Jest, Vitest, Mocha, NodeTest, GoTest, CargoTest, JUnit)

_CONFIG_FILE = "(?i)" + "|".join(runner.config_pattern for runner in RUNNERS)
_log = logging.getLogger(__name__)


def prepare_runners(execution: Execution) -> list[Runner]:
    """Return each runner, ready to report on a check that is about to start."""
    runners: list[Runner] = [runner(execution) for runner in RUNNERS]
    for runner in runners:
        runner.prepare()
    execution.write_probe_options()
    return runners


def combined_report(execution: Execution, runners: list[Runner], log: str) -> Report:
    """Return one report of all the tests that ran in a check, each counted once."""
    try:
        reports = [report for runner in runners for report in runner.reports()]
    except ValueError as error:
        return Report(problem=f"its JUnit report is broken: {error}")
    _log.debug("reports: %s", [(report.runners, len(report.cases)) for report in reports])
    reports = [_without_unasked_skips(report, execution.options) for report in reports]
    counted = _each_test_once(reports)
    problem = next((report.problem for report in reports if report.problem), None)
    return Report(
        cases=[case for report in counted for case in report.cases],
        runners=_runners_of(counted),
        stopped_early=next((each.stopped_early for each in reports if each.stopped_early), None),
        problem=problem or _missing_report(execution, runners, _runners_of(reports), log),
    )


def _runners_of(reports: list[Report]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for report in reports for name in report.runners))


def _without_unasked_skips(report: Report, options: RunOptions) -> Report:
    """Leave out what a runner calls skipped only because Boulder narrowed or stopped its run."""
    if options.stop_at_first_failure and _has_failure([report]):
        ran = [case for case in report.cases if case.status != "skipped"]
        return replace(report, cases=ran, stopped_early=None)
    asked = tuple(f"{test}::" for test in options.tests) or ""

    def counts(case: Case) -> bool:
        return case.status != "skipped" or f"{case.public_id}::".startswith(asked)

    return replace(report, cases=list(filter(counts, report.cases)))


def _each_test_once(reports: list[Report]) -> list[Report]:
    """Choose the probes' reports, unless JUnit files know more tests or a failure."""
    files = [report for report in reports if JUnit.name in report.runners]
    probed = [report for report in reports if JUnit.name not in report.runners]
    if not files or _has_failure(probed):
        return probed
    if not probed or _has_failure(files):
        return files
    # pytest's and Node's files hold more than tests, such as fixtures that only were set up.
    if {Pytest.name, NodeTest.name} & set(_runners_of(probed)):
        return probed
    return max(probed, files, key=lambda group: sum(len(report.cases) for report in group))


def _has_failure(reports: list[Report]) -> bool:
    return any(case.status == "failed" for report in reports for case in report.cases)


def _missing_report(
    execution: Execution, runners: list[Runner], reported: tuple[str, ...], log: str
) -> str | None:
    """Return which report the check owed and did not give, or None."""
    check = execution.check
    if JUnit.name in reported:
        return None
    if check.junit:
        return f"it did not write {check.junit}"
    manifest = read_source(execution.root / (check.cwd or "") / "package.json")
    programs = [*execution.programs, *programs_of_test_scripts(execution.programs, manifest)]
    for runner in runners:
        if runner.name not in reported and not re.search(runner.says_passed, log, re.M):
            for program in filter(runner.is_started_by, programs):
                return f"{program.name} gave no sign that a test ran"
    return None


def combined_coverage(
    execution: Execution, runners: list[Runner], report: Report
) -> Coverage | None:
    """Return the lines that ran under any runner, or None if none were to be measured."""
    files = execution.options.measure
    if not files:
        return None
    answers: dict[str, list[Lines | str]] = {file: [] for file in files}
    for runner in runners:
        own = [file for file in files if language_of(file) in runner.languages]
        if own and runner.name in report.runners:
            for file, answer in runner.lines(own).items():
                answers[file].append(answer)
    return _merged(answers)


def _merged(answers: dict[str, list[Lines | str]]) -> Coverage:
    ran, missed = {}, {}
    files_by_reason: dict[str, list[str]] = {}
    for file, said in answers.items():
        known = [answer for answer in said if not isinstance(answer, str)]
        reasons = [answer for answer in said if isinstance(answer, str)]
        if known and not reasons:
            ran[file] = frozenset[int]().union(*(lines for lines, _ in known))
            missed[file] = frozenset[int]().union(*(lines for _, lines in known)) - ran[file]
        else:
            reasons.append("the check ran no test runner that can measure it")
            files_by_reason.setdefault(reasons[0], []).append(file)
    unknown = "; ".join(f"{named(files)}: {reason}" for reason, files in files_by_reason.items())
    return Coverage(ran, missed, unknown or None)


def rerun_command(outcome: Outcome, case: Case) -> str:
    """Return what a person types at the root to see that test again. It may hold parameters.

    The variables are the outcome's, since the case may be from a copy, which sets many more.
    """
    check = outcome.check
    command = case.rerun or check.command
    if check.cwd and not case.rerun:
        command = f"cd {shlex.quote(check.cwd)} && {command}"
    if not check.env:
        return command
    variables = (f"{name}={shlex.quote(value)}" for name, value in check.env.items())
    return f"(export {' '.join(variables)}; {command})"


def config_file_names() -> tuple[str, ...]:
    """Return the names of the files in which the runners look for their settings."""
    return tuple(name for runner in RUNNERS for name in runner.config_files)


def is_config_file(name: str) -> bool:
    """Return whether a file of this name does nothing but configure a runner."""
    return re.fullmatch(_CONFIG_FILE, name) is not None
