"""What a run of edited tests on the base's code must show, with no process."""

import pytest

from boulder.checks.outcomes import Case, Outcome
from boulder.config.project import Check
from boulder.runs.run import Proof
from boulder.scrutiny.proofs import flaw_in
from boulder.scrutiny.trials import Trial

RED = Case("a.py::test_a", "failed")
OTHER_RED = Case("a.py::test_b", "failed")
UNLOADED = Case("a.py", "failed", is_load_error=True)


def flaw(cases, status="failed", doubts=(), tests=("a.py::test_a",), hollow=0):
    proof = Proof(command="x", files={"a.py": "0"}, tests=list(tests), hollow=0)
    outcome = Outcome("proof", Check(run="x"), status, "why", cases=cases)
    return flaw_in(proof, Trial(outcome, list(doubts)), hollow)


def test_what_still_fails_there_is_proved():
    assert flaw([RED]) is None
    assert flaw([OTHER_RED]) is None  # renamed
    assert flaw([Case("a.py::test_a[0]", "passed"), Case("a.py::test_a[1]", "failed")]) is None
    assert flaw([UNLOADED], tests=()) is None
    assert flaw(None, tests=()) is None


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"cases": [], "status": "passed"}, "passes on the base"),
        ({"cases": [], "status": "timeout"}, "could not be tried"),
        ({"cases": [RED], "doubts": ["it imports the work tree"]}, "imports the work tree"),
        ({"cases": [Case(RED.id, "passed"), OTHER_RED]}, "test_a no longer fails"),
        ({"cases": [Case(RED.id, "skipped"), OTHER_RED]}, "test_a no longer fails"),
        ({"cases": [UNLOADED]}, "no longer loads"),
        ({"cases": [RED], "hollow": 1}, "checks nothing"),
    ],
)
def test_anything_else_is_not(given, words):
    assert words in flaw(**given)
