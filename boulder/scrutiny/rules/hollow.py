"""Does a new or edited test have no assertion? Mutants tell whether one is too loose."""

import re
from collections.abc import Iterator
from functools import cache, partial

from boulder.languages.language import TestNodes
from boulder.languages.nodes import text
from boulder.languages.source import Source, Test
from boulder.scrutiny.assertions import Assertions
from boulder.scrutiny.change import Change
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

HOLLOW = Kind("tests.hollow", "Test checks nothing", blocks=False, rank=20)

# The runner or the compiler does the checking.
_CHECKED_BY_MARK = re.compile(r"should_panic|xfail|expectedFailure|filterwarnings|timeout|=>")
_CHECKED_BY_TYPES = re.compile(
    r"@ts-expect-error|\bsatisfies\b|\bvar _ [\w.*\[]|\blet _\w*: |\bcheck=True\b|filter\(.error"
)


def find(exam: Examination) -> Iterator[Finding]:
    for path, test in hollow_tests(exam.change):
        yield HOLLOW.finding(f"{test.name} has no assertion.", path=path, line=test.line)


def hollow_tests(change: Change) -> Iterator[tuple[str, Test]]:
    """Yield each test that the change leaves with no assertion, unless it had none before."""
    files = {file.path: file for file in change.files}
    assertions_of = cache(partial(Assertions, sides=change.sides))

    def is_hollow(path: str, test: Test, source: Source | None) -> bool:
        if source is None or not source.syntax.has_known_assertions or ".test-d." in path:
            return False
        nodes = source.test_nodes[test]
        if nodes.body is None or nodes.node.has_error or _is_checked_elsewhere(nodes):
            return False
        return not assertions_of(path, source).of(nodes)

    for edit in change.tests:
        if edit.kind not in ("new", "edited"):
            continue
        was_hollow = edit.before and is_hollow(*edit.before, files[edit.before[0]].old_source)
        if not was_hollow and is_hollow(edit.path, edit.test, files[edit.path].new_source):
            yield edit.path, edit.test


def _is_checked_elsewhere(test: TestNodes) -> bool:
    if test.node.type == "function_declaration" and not test.name.startswith("Test"):
        return True  # Go's examples and fuzz targets
    marks = [mark for mark in test.marks if mark.type in ("decorator", "attribute_item")]
    is_marked = any(_CHECKED_BY_MARK.search(text(mark)) for mark in marks)
    return is_marked or _CHECKED_BY_TYPES.search(text(test.body)) is not None
