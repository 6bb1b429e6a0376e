"""Making tests fail on purpose, to see whether their runner would say so."""

from collections.abc import Sequence

from boulder.languages.source import Test, parse


def with_failure(path: str, data: bytes, tests: Sequence[Test]) -> bytes | None:
    """The file with a failing assertion put first in each of these tests.

    None unless every one of them got it, so that a test which then passes really cannot fail.
    """
    source = parse(path, data)
    if source is None or not tests:
        return None
    edits = []
    for test in set(tests):
        found = source.test_nodes.get(test)
        if found is None or found.body is None or found.node.has_error:
            return None
        edits += source.dialect.failure(found, found.body)
    for start, end, replacement in sorted(edits, reverse=True):
        data = data[:start] + replacement + data[end:]
    return data
