"""JUnit XML: reading what test runners write, and writing Boulder's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from boulder.checks.outcomes import Case, Outcome

_NOT_IN_XML = "[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]"
_DETAIL_SIZE = 8000


@dataclass(frozen=True)
class Report:
    cases: list[Case]
    started: float | None


def read_report(path: Path, root: Path) -> Report:
    """Raises ValueError for anything that is not a JUnit report.

    junitparser is not used here, since it skips the tests that Node puts outside any suite.
    """
    try:
        top = ElementTree.parse(path).getroot()
        if top.tag not in ("testsuites", "testsuite"):
            raise ValueError("its top element is no test suite")
        cases = list(_cases(top, (), root))
    except (ElementTree.ParseError, LookupError, RecursionError, OSError) as error:
        raise ValueError(f"it cannot be read as XML ({type(error).__name__})") from None
    try:
        stamp = next(top.iter("testsuite"), top).get("timestamp", "")
        return Report(cases, datetime.fromisoformat(stamp).timestamp())
    except ValueError:
        return Report(cases, None)


def outermost(reports: Sequence[Report]) -> list[Report]:
    """Of reports in the order they ended, drop those of a pytest that another one's tests ran."""
    return [
        report
        for position, report in enumerate(reports)
        if not any(
            later.started and report.started and later.started < report.started
            for later in reports[position + 1 :]
        )
    ]


def _cases(element: ElementTree.Element, suites: tuple[str, ...], root: Path) -> Iterator[Case]:
    if element.tag == "testsuite":
        suites = (*suites, element.get("name", ""))
    for child in element:
        if child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, suites, root)
        elif child.tag == "testcase":
            yield _case(child, suites, root)


def _case(element: ElementTree.Element, suites: tuple[str, ...], root: Path) -> Case:
    group, name = element.get("classname", ""), element.get("name", "")
    if suites == ("pytest",):
        parts = [_pytest_file(root, group), name] if group else [_pytest_file(root, name)]
    else:
        # Node gives every test the class "test".
        parts = [*suites, "" if group == "test" else group, name]
    test_id = "::".join(dict.fromkeys(filter(None, parts))).replace(f"{root}/", "")
    marks = {child.tag: child for child in element}
    if "skipped" in marks or element.get("status") in ("notrun", "disabled", "skipped"):
        is_error = "error" in marks
        return Case(test_id, "failed" if is_error else "skipped")
    for tag in ("failure", "error"):
        if (mark := marks.get(tag)) is not None:
            detail = f"{mark.get('type', '')}\n{mark.get('message', '')[:500]}\n"
            return Case(test_id, "failed", detail + (mark.text or "")[-_DETAIL_SIZE:])
    return Case(test_id, "passed")


@cache
def _pytest_file(root: Path, dotted: str) -> str:
    """`tests.test_app.TestLogin` as the `tests/test_app.py::TestLogin` that people know."""
    parts = dotted.split(".")
    for end in range(len(parts), 0, -1):
        file = "/".join(parts[:end]) + ".py"
        if len(file) < 250 and (root / file).is_file():
            return "::".join([file, *parts[end:]])
    return dotted


def write_report(title: str, outcomes: Sequence[Outcome], problems: Sequence[str]) -> bytes:
    """One test case for each check, and one for each problem that is no check's."""
    import junitparser

    def text(value: str) -> str:
        return re.sub(_NOT_IN_XML, "\ufffd", value)

    suite = junitparser.TestSuite(text(title))
    for outcome in outcomes:
        case = junitparser.TestCase(text(outcome.name), "boulder", outcome.duration_ms / 1000)
        if not outcome.passed:
            kind = junitparser.Failure if outcome.check.required else junitparser.Skipped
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
