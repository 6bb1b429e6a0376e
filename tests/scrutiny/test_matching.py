"""Finding one run's tests in another run."""

import pytest

from boulder.checks.outcomes import Case
from boulder.scrutiny.matching import counterparts


def case(typed):
    """`ID`, `ID failed`, `ID skipped` or `ID unloaded`."""
    test, _, status = typed.partition(" ")
    file, is_unloaded = test.partition("::")[0], status == "unloaded"
    return Case(test, "failed" if is_unloaded else status or "passed", "", file, "", is_unloaded)


@pytest.mark.parametrize(
    ("old", "run", "expected"),
    [
        (["a.py::t"], ["b.py::t", "a.py::t failed"], ["failed"]),
        (["a.py::t", "a.py::u"], ["a.py::u"], [None, "passed"]),
        (
            ["a.py::t[1f]", "a.py::t[2e]"],
            ["a.py::t[3d]", "a.py::t[4c] failed"],
            ["failed", "passed"],
        ),
        (["a.py::t[1]", "a.py::t[2]"], ["a.py::t[2]"], [None, "passed"]),
        (["a.py::t", "a.py::t"], ["a.py::t"], ["passed", None]),
        (["a.py::t", "a.py::u", "ab.py::t"], ["a.py unloaded"], ["failed", "failed", None]),
        (["a.py::G::t", "a.py::Go::t"], ["a.py::G skipped"], ["skipped", None]),
        (["x/a.py::t", "y/a.py::t"], ["x/conftest.py unloaded"], ["failed", None]),
        (["a.py unloaded"], ["a.py::t skipped", "a.py::u"], ["passed"]),
    ],
)
def test_counterparts(old, run, expected):
    found = counterparts(list(map(case, old)), list(map(case, run)))
    assert [each and each.status for each in found] == expected


def test_names_that_vary_pair_up_only_between_runs_of_the_same_source():
    old, run = [case("a.py::t_1f")], [case("a.py::t_2e failed")]
    assert counterparts(old, run) == [None]
    assert counterparts(old, run, is_same_source=True) == run
