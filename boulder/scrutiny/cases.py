"""The cases that a runner reports, and the tests in the source that they come from."""

from collections.abc import Iterable

from boulder.checks.outcomes import Case
from boulder.checks.runners.javascript import computed_name
from boulder.languages.source import Source, Test, parse
from boulder.scrutiny.change import Change
from boulder.scrutiny.comparison import Status
from boulder.scrutiny.diff import Version


def status_of(case: Case | None) -> Status:
    return case.status if case else "missing"


def files_of(cases: Iterable[Case]) -> list[str] | None:
    """Return the files to run for these tests, or None if one of them names no file."""
    files = {case.file for case in cases}
    if None in files:
        return None
    return sorted(file for file in files if file)


def tests_in(change: Change, side: Version, path: str) -> list[Test]:
    source = parse(path, change.read(side, path) or b"")
    return source.tests if source else []


def source_of(change: Change, side: Version, case: Case) -> Test | None:
    if case.file is None:
        return None
    named = [test for test in tests_in(change, side, case.file) if is_case_of(test, case)]
    return max(named, key=lambda test: sum(p in case.id for p in test.parents), default=None)


def line_of(change: Change, case: Case) -> int | None:
    """Return where the test is now, or else where it was."""
    test = source_of(change, "new", case) or source_of(change, "base", case)
    return test.line if test else None


def is_case_of(test: Test, case: Case) -> bool:
    return test.name == case.name


def is_written_in(source: Source | None, path: str, test: Test, case: Case) -> bool:
    """Return whether a case is of this test, and not of its namesake in another class or group."""
    if source is None or case.file not in (path, None):
        return False

    def is_named(each: Test) -> bool:
        title = source.test_nodes[each].title
        return is_case_of(each, case) or (title is not None and case.name == computed_name(title))

    def nearness(each: Test) -> int:
        return sum(1 if f"::{parent}::" in case.public_id else -1 for parent in each.parents)

    is_inside = all(parent in case.id for parent in test.parents if parent.isidentifier())
    if not (is_inside and is_named(test)):
        return False
    return nearness(test) == max(map(nearness, filter(is_named, source.tests)))
