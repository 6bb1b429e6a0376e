"""JUnit XML: the reports of runners that have no probe, and Boulder's own."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from boulder.checks.outcomes import Case, Outcome, kind_of_text
from boulder.checks.runners.base import Execution, Report, Runner
from boulder.checks.shell import Invocation

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MAVEN = ("**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml")
_GRADLE = ("**/build/test-results/*/TEST-*.xml",)
_USUAL_FILES = {"mvn": _MAVEN, "mvnw": _MAVEN, "gradle": _GRADLE, "gradlew": _GRADLE}
_MAVEN_SKIPS = r"-D(?:skip\w*|test|maven\.test\.\S+?)(?:=\S*)?|-fn|--fail-never"
_PYTEST_OPTION = re.compile(r"""--junit-?xml[= ]+["']?([^\s"']+)""")
_NOT_IN_XML = "[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]"
_DETAIL_SIZE = 8000
_TIMESTAMP = re.compile(r"[-_ @]*(?:\d{14}|\d{4}-\d\d-\d\d[T _]\d\d[:-]\d\d[\d:.Z+-]*)")
# Some writers call every crash a `failure`.
_ASSERTION = re.compile(r"(?i)assert|expect|comparison|DID NOT RAISE")
_SOURCE_FOLDERS = ("", "src/test/java/", "src/test/kotlin/")
_SOURCE_SUFFIXES = (".py", ".java", ".kt")


class JUnit(Runner):
    """Any other runner, through the files that the check names or that Maven or Gradle write."""

    name = "junit"
    unsafe_options = {"MAVEN_ARGS": _MAVEN_SKIPS, "MAVEN_OPTS": _MAVEN_SKIPS}

    def is_started_by(self, program: Invocation) -> bool:
        tasks = [argument.rpartition(":")[2] for argument in program.arguments]
        is_excluded = "-x" in tasks or "--exclude-task" in tasks
        return program.name in _USUAL_FILES and "test" in tasks and not is_excluded

    def prepare(self) -> None:
        """Note the reports that earlier runs left, which are never believed."""
        self._before = _versions(self.execution)

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        """A report does not tell how to run one test, so the whole check is shown."""
        return []

    def reports(self) -> list[Report]:
        execution = self.execution
        fresh = [
            path for path, now in _versions(execution).items() if now != self._before.get(path)
        ]
        files = [
            read_report(path, execution.root, execution.check.cwd, execution.disk) for path in fresh
        ]
        return [self.report(file.cases, file.is_complete) for file in files]


def _patterns(execution: Execution) -> list[str]:
    if junit := execution.check.junit:
        return [glob.escape(junit), junit]
    folder = glob.escape(execution.check.cwd or ".")
    patterns = [glob.escape(path) for path in _PYTEST_OPTION.findall(execution.check.command)]
    for program in execution.programs:
        patterns += _USUAL_FILES.get(program.name, ())
    return [os.path.join(folder, pattern) for pattern in patterns]


def _versions(execution: Execution) -> dict[Path, tuple[int, int, int]]:
    versions = {}
    for pattern in _patterns(execution):
        for name in sorted(glob.glob(pattern, root_dir=execution.disk, recursive=True)):
            if (path := execution.disk / name).is_file():
                found = path.stat()
                versions[path] = (found.st_ino, found.st_ctime_ns, found.st_size)
    return versions


@dataclass(frozen=True)
class ReportFile:
    cases: list[Case]
    started: float | None
    is_complete: bool


def read_report(
    path: Path, root: Path, cwd: str | None = None, disk: Path | None = None
) -> ReportFile:
    """Read a JUnit file, or raise ValueError. A trial's files are at `disk`.

    This does not use junitparser, which skips the tests that Node puts outside any suite.
    """
    from xml.etree import ElementTree  # most checks write no XML

    try:
        top = ElementTree.parse(path).getroot()
        if top.tag not in ("testsuites", "testsuite"):
            raise ValueError("its top element is no test suite")
        cases = _cases(top, (), _Sources(root, disk or root, cwd, path))
    except (ElementTree.ParseError, LookupError, RecursionError, OSError) as error:
        raise ValueError(f"it cannot be read as XML ({type(error).__name__})") from None
    # pytest leaves a nameless case for the test in which it was told to exit.
    is_complete = all(case.id for case in cases)
    named = [case for case in cases if case.id or case.status == "failed"]
    return ReportFile(named, _start_time(top), is_complete)


class _Sources:
    """Finds a test's source file, from the root, in the check's folder or above its report."""

    def __init__(self, root: Path, disk: Path, cwd: str | None, report: Path) -> None:
        self.root, self._disk = root, disk
        above = [root / at.relative_to(disk) for at in report.parents if at.is_relative_to(disk)]
        self._folders = list(dict.fromkeys([root / (cwd or ""), *above, root]))
        self.of_class = cache(self._of_class)

    def named(self, path: str) -> str | None:
        for folder in self._folders:
            file = Path(os.path.normpath(folder / path))
            inside = file.relative_to(self.root) if file.is_relative_to(self.root) else None
            if inside and os.path.isfile(self._disk / inside):
                return inside.as_posix()
        return None

    def _of_class(self, dotted: str) -> tuple[str | None, list[str]]:
        """Split `tests.test_app.TestLogin` into `tests/test_app.py` and `TestLogin`."""
        parts = dotted.partition("$")[0].split(".")
        for end in range(len(parts), 0, -1):
            for folder, suffix in product(_SOURCE_FOLDERS, _SOURCE_SUFFIXES):
                if file := self.named(folder + "/".join(parts[:end]) + suffix):
                    return file, parts[end:]
        return None, []


def _start_time(top: "Element") -> float | None:
    try:
        stamp = next(top.iter("testsuite"), top).get("timestamp", "")
        return datetime.fromisoformat(stamp).timestamp()
    except ValueError:
        return None


def _cases(suite: "Element", names: tuple[str, ...], sources: _Sources) -> list[Case]:
    if suite.tag == "testsuite":
        names = (*names, _suite_name(suite))
    cases = []
    for child in suite:
        if child.tag in ("testsuite", "testsuites"):
            cases += _cases(child, names, sources)
        elif child.tag == "testcase":
            cases.append(_case(child, names, sources))
    # A suite can fail outside its tests, and some writers then only count that.
    detail = _failure(suite)
    is_counted = any(re.match(r"0*[1-9]", suite.get(key, "")) for key in ("errors", "failures"))
    if (detail or is_counted) and not any(case.status == "failed" for case in cases):
        name = "::".join(filter(None, names)) or suite.get("name") or "the suite"
        cases.append(Case(name, "failed", detail or "", is_load_error=True, failure="missing"))
    return cases


def _suite_name(suite: "Element") -> str:
    """Return a suite's name without what changes while its tests stay the same."""
    name = _TIMESTAMP.sub("", suite.get("name", ""))
    tests = suite.findall("testcase")
    # jest-junit names a file's suite for its first `describe`, and gives each test its full title.
    if tests and all(test.get("classname") == test.get("name") for test in tests):
        return ""
    return name


def _case(element: "Element", suites: tuple[str, ...], sources: _Sources) -> Case:
    group, name = element.get("classname", ""), element.get("name", "")
    file = None
    if not re.search(r"\s", group):
        file, classes = sources.of_class(group or name)
    if suites == ("pytest",) and file:
        parts = [file, *classes, group and name]
    elif suites == ("pytest",):
        parts = [group, name]
    else:
        # Node gives every test the class "test".
        parts = [*suites, "" if group == "test" else group, name]
    test_id = "::".join(dict.fromkeys(filter(None, parts))).replace(f"{sources.root}/", "")
    file = sources.named(element.get("file") or group) or file
    case = Case(test_id, "passed", file=file, name=re.split(r"[\[(]", name)[0].strip())
    if (detail := _failure(element)) is not None:
        case = replace(case, status="failed", detail=detail)
        if file and not group:
            return replace(case, is_load_error=True, failure="missing")
        is_assertion = element.find("failure") is not None and bool(_ASSERTION.search(detail))
        return replace(case, failure=kind_of_text(detail, is_assertion=is_assertion))
    is_skipped = element.get("status") in ("notrun", "disabled", "skipped")
    if is_skipped or element.find("skipped") is not None:
        return replace(case, status="skipped")
    return case


def _failure(element: "Element") -> str | None:
    skip = element.find("skipped")
    if skip is not None and skip.get("type") == "todo":  # Node's word for an expected failure
        return None
    for mark in element:
        if mark.tag in ("failure", "error"):
            heading = f"{mark.get('type', '')}\n{mark.get('message', '')[:500]}\n"
            return heading + (mark.text or "")[-_DETAIL_SIZE:]
    if element.get("status") in ("fail", "failed"):
        return ""
    return None


def write_report(title: str, outcomes: Sequence[Outcome], problems: Sequence[str]) -> bytes:
    """Return a report with a case for each check, and one for each problem that is no check's."""
    import junitparser

    def text(value: str) -> str:
        return re.sub(_NOT_IN_XML, "\ufffd", value)

    suite = junitparser.TestSuite(text(title))
    for outcome in outcomes:
        case = junitparser.TestCase(text(outcome.name), "boulder", outcome.duration_ms / 1000)
        if not outcome.passed:
            is_failure = outcome.check.required and outcome.status != "unaffected"
            kind = junitparser.Failure if is_failure else junitparser.Skipped
            case.result = [kind(text(f"{outcome.status}: {outcome.reason}"))]
        suite.add_testcase(case)
    for number, problem in enumerate(problems, 1):
        case = junitparser.TestCase(f"problem-{number}", "boulder")
        case.result = [junitparser.Failure(text(problem))]
        suite.add_testcase(case)
    report = junitparser.JUnitXml()
    report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    xml: bytes = report.tostring()  # type: ignore[no-untyped-call]
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + xml
