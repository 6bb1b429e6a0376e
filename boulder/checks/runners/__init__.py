"""The test runners that Boulder knows. To add one, write its file and list it here."""

import json
import logging
import re
import shlex
from dataclasses import dataclass, replace
from typing import Any

from boulder.checks.outcomes import Ask, Case, Coverage, Outcome
from boulder.checks.runners.base import Lines, Runner, RunnerReport, Scratch, source_of
from boulder.checks.runners.cargo import CargoTest
from boulder.checks.runners.go import GoTest
from boulder.checks.runners.javascript import Jest, Mocha, NodeTest, Vitest
from boulder.checks.runners.junit import JUnit
from boulder.checks.runners.python import Pytest, Unittest, set_fallback_aside
from boulder.checks.scripts import programs_of_test_scripts
from boulder.errors import named
from boulder.languages import language_of


def new_runners() -> list[Runner]:
    """A set for one run of one check."""
    return [
        Pytest(),
        Unittest(),
        Jest(),
        Vitest(),
        Mocha(),
        NodeTest(),
        GoTest(),
        CargoTest(),
        JUnit(),
    ]


def rerun_command(outcome: Outcome, case: Case) -> str:
    """What a person types, at the root, to see that test again. It may hold its parameters.

    The variables are the outcome's, since the case may be from a copy, which sets many more.
    """
    command = _without_variables(outcome, case)
    if not outcome.check.env:
        return command
    variables = (f"{name}={shlex.quote(value)}" for name, value in outcome.check.env.items())
    return f"(export {' '.join(variables)}; {command})"


def _without_variables(outcome: Outcome, case: Case) -> str:
    if case.rerun:
        return case.rerun
    if outcome.check.cwd:
        return f"cd {shlex.quote(outcome.check.cwd)} && {outcome.check.command}"
    return outcome.check.command


_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Heard:
    """`cases` is None if no runner reported. `missing` says why an owed report is not there."""

    cases: list[Case] | None = None
    runners: tuple[str, ...] = ()
    stopped_early: str | None = None
    missing: str | None = None


class Reports:
    """Made before the check starts."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._runners = new_runners()
        self.nox_report = scratch.folder / "nox.json"
        for runner in self._runners:
            runner.prepare(scratch)
        scratch.publish_settings()

    def collect(self) -> None:
        set_fallback_aside(self._scratch.folder)

    def hear(self, log: str) -> Heard:
        try:
            reports = [each for runner in self._runners for each in runner.reports(self._scratch)]
        except ValueError as error:
            return Heard(missing=f"its JUnit report is broken: {error}")
        _log.debug("reports: %s", [(each.runner, len(each.cases)) for each in reports])
        missing = self._missing(reports, log)
        if not reports:
            return Heard(missing=missing)
        reports = [_as_asked(report, self._scratch.ask) for report in reports]
        counted = _each_test_once(reports)
        return Heard(
            cases=[case for report in counted for case in report.cases],
            runners=tuple(dict.fromkeys(report.runner for report in counted)),
            stopped_early=next((each.runner for each in reports if not each.is_complete), None),
            missing=missing,
        )

    def coverage(self, heard: Heard) -> Coverage | None:
        files = self._scratch.ask.measure
        if not files:
            return None
        answers: dict[str, list[Lines | str]] = {file: [] for file in files}
        for runner in self._runners:
            spoken = [file for file in files if language_of(file) in runner.languages]
            if spoken and runner.name in heard.runners:
                for file, answer in runner.lines(self._scratch, spoken).items():
                    answers[file].append(answer)
        return _merged(answers)

    def nox_sessions(self) -> list[dict[str, Any]] | None:
        if self._scratch.check.nox is None:
            return None
        try:
            return list(json.loads(self.nox_report.read_bytes())["sessions"])
        except (OSError, ValueError, KeyError):
            return []

    def _missing(self, reports: list[RunnerReport], log: str) -> str | None:
        if problem := next((report.problem for report in reports if report.problem), None):
            return problem
        reported = {report.runner for report in reports}
        if JUnit.name in reported:
            return None
        if self._scratch.check.junit:
            return f"it did not write {self._scratch.check.junit}"
        programs = self._scratch.programs
        manifest = source_of(self._scratch.root / (self._scratch.check.cwd or "") / "package.json")
        programs = [*programs, *programs_of_test_scripts(programs, manifest)]
        for runner in self._runners:
            is_silent = runner.name not in reported and not re.search(runner.says_passed, log, re.M)
            for program in programs:
                if is_silent and runner.is_started_by(program):
                    return f"{program.name} gave no sign that a test ran"
        return None


def _as_asked(report: RunnerReport, ask: Ask) -> RunnerReport:
    """Leave out what a runner calls skipped only because Boulder narrowed or stopped its run."""
    has_stopped = ask.stop_at_first_failure and any(c.status == "failed" for c in report.cases)
    asked = tuple(f"{test}::" for test in ask.tests) or ""

    def counts(case: Case) -> bool:
        is_asked = f"{case.public_id}::".startswith(asked)
        return case.status != "skipped" or (is_asked and not has_stopped)

    cases = list(filter(counts, report.cases))
    return replace(report, cases=cases, is_complete=report.is_complete or has_stopped)


def _each_test_once(reports: list[RunnerReport]) -> list[RunnerReport]:
    """JUnit files mostly repeat what a probe saw. They count when they know more, or worse."""
    files = [report for report in reports if report.runner == JUnit.name]
    probed = [report for report in reports if report.runner != JUnit.name]

    def has_failure(group: list[RunnerReport]) -> bool:
        return any(case.status == "failed" for report in group for case in report.cases)

    def size(group: list[RunnerReport]) -> int:
        return sum(len(report.cases) for report in group)

    if not files or has_failure(probed):
        return probed
    # pytest's and Node's files hold more than tests, such as fixtures that only were set up.
    repeats_probe = any(report.runner in ("pytest", "node") for report in probed)
    if probed and not has_failure(files) and (repeats_probe or size(probed) >= size(files)):
        return probed
    return files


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
