"""A base whose check passed is remembered, for that tree and that definition alone."""

from boulder.checks.outcomes import Case, Outcome
from boulder.config.project import Check
from boulder.repo.workspace import State
from boulder.scrutiny.passes import recall, remember
from tests.support.repo import FIXTURES

CHECK, TREE = Check(run="pytest"), "a" * 40
TEST = "tests/test_rules.py::test_age"
CASES = [
    Case(f"{TEST}[18]", "passed", file="tests/test_rules.py", name="test_age", plain_id=TEST),
    Case("Suite::later", "skipped"),
]


def test_it_is_stored_as_the_golden_file_and_read_back(project):
    state = State(project.root)
    remember(state, TREE, [Outcome("tests", CHECK, "passed", cases=CASES)])
    [stored] = project.root.glob("evidence/results/bases/*")
    assert stored.read_text() == (FIXTURES / "scrutiny-v1/remembered-base.json").read_text().strip()
    assert recall(state, TREE, "tests", CHECK).cases == CASES
    assert recall(state, "b" * 40, "tests", CHECK) is None
    assert recall(state, TREE, "tests", Check(run="pytest -k one")) is None
    project.git("add", "-f", str(stored))
    assert recall(state, TREE, "tests", CHECK) is None


def test_a_failure_is_not_remembered(project):
    state = State(project.root)
    remember(state, TREE, [Outcome("tests", CHECK, "failed", cases=CASES)])
    assert recall(state, TREE, "tests", CHECK) is None
