"""Finding, in the source, the test that a runner reported."""

from functools import lru_cache

from boulder.checks.outcomes import Case
from boulder.languages.source import Test, parse
from boulder.scrutiny.change.reading import Change, Version


def tests_in(change: Change, side: Version, path: str) -> list[Test]:
    data = change.read(side, path)
    if data is None:
        return []
    return _parsed_tests(path, data)


def source_of(change: Change, side: Version, case: Case) -> Test | None:
    if case.file is None:
        return None
    named = [test for test in tests_in(change, side, case.file) if is_case_of(test, case)]
    return max(named, key=lambda test: sum(p in case.id for p in test.parents), default=None)


def line_of(change: Change, case: Case) -> int | None:
    """Where the test is now, or else where it was."""
    test = source_of(change, "new", case) or source_of(change, "base", case)
    return test.line if test else None


def is_case_of(test: Test, case: Case) -> bool:
    return test.name == case.name


@lru_cache(maxsize=256)
def _parsed_tests(path: str, data: bytes) -> list[Test]:
    source = parse(path, data)
    if source is None:
        return []
    return list(source.tests)
