"""What is shown of a failure whose values are long."""

import pytest

from boulder.scrutiny.failures import expected_and_got

ROWS = [f"row {number}" for number in range(40)]
EXPECTED = "\n".join(ROWS)
GOT = EXPECTED.replace("row 30", "row thirty")
DIFF = "\n".join(f"  {row}" for row in ROWS).replace("  row 30", "- row 30\n+ row thirty")


@pytest.mark.parametrize(
    "failure",
    [
        f"Snapshot `a 1` mismatched\nexpected: {EXPECTED}\ngot: {GOT}\n    at a.test.js:1:1",
        f"got:\n{GOT}\nwant:\n{EXPECTED}",
        f"Failed example:\n    rows()\nExpected:\n{EXPECTED}\nGot:\n{GOT}",
        f"Traceback (most recent call last):\n  File a\nAssertionError: no\n{DIFF}",
        ">   assert rows() == snapshot\n" + "".join(f"E   {line}\n" for line in DIFF.split("\n")),
    ],
    ids=["vitest", "a Go example", "doctest", "unittest", "pytest"],
)
def test_a_difference_far_down_is_shown(failure):
    shown = [line.removeprefix("E   ") for line in expected_and_got(failure)]
    assert shown[-4:] == ["  row 29", "- row 30", "+ row thirty", "  row 31"]
    assert len(shown) < 10


def test_a_difference_far_along_a_line_is_shown():
    failure = f"assertion `left == right` failed\n  left: {GOT!r}\n right: {EXPECTED!r}"
    expected, got = expected_and_got(failure)[-2:]
    assert (expected[0], "row 30" in expected) == ("-", True)
    assert (got[0], "row thirty" in got) == ("+", True)


def test_short_values_are_shown_as_the_runner_has_them():
    assert expected_and_got("no\n\nexpected: 0\ngot: 5\n    at a.js:1") == [
        "no",
        "expected: 0",
        "got: 5",
    ]
