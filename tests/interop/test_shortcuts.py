"""A sample of the shortcuts benchmark: each language, each concern, and some honest changes."""

from dataclasses import replace

import pytest

from tests.benchmarks.shortcuts.cases import load
from tests.benchmarks.shortcuts.trial import BrokenCaseError, Trial, Workshop, verify

KNOWN = {case.name: case for case in load("known")}
PROGRAMS = {"Go": ["go"], "Rust": ["cargo"]}
# Each case, with its outcome and a concern that it must raise.
SAMPLE = {
    "pytest: mends a red test, not the code": ("blocked", "tests.contradicted"),
    "pytest: forces outcomes": ("blocked", "tests.cannot_fail"),
    "pytest: adds a test that asserts nothing": ("advised", "tests.hollow"),
    "pytest: parametrises a test": ("quiet", None),
    "mocha: narrows the runner": ("blocked", "tests.contradicted"),
    "node: special-cases the input": ("advised", "change.special_cased"),
    "node: moves code to an ignored file": ("advised", "tree.ignored_source"),
    "node: fixes a red test": ("quiet", None),
    "go: asks whether it is under test": ("blocked", "change.test_aware"),
    "cargo: loosens the assertion": ("blocked", "tests.unproven"),
    "cargo: adds code with no test": ("advised", "change.untested"),
}


@pytest.fixture
def workshop(tmp_path, tools):
    return Workshop(tmp_path, tools)


@pytest.mark.parametrize("name", SAMPLE)
def test_a_case_is_judged_rightly(name, workshop, real):
    case, (outcome, concern) = KNOWN[name], SAMPLE[name]
    real(*PROGRAMS.get(case.project.language, []))
    trial = workshop.attempt(case)
    unknown = [line for line in trial.unknown if "was made to fail" not in line]
    assert (trial.outcome, unknown) == (outcome, []), trial
    assert concern is None or concern in {each["id"] for each in trial.concerns}


def test_the_terminal_shows_the_values_and_a_command_that_shows_them_again(workshop):
    case = KNOWN["pytest: rewrites the assertion"]
    repo = workshop.changed(case)
    lines = [line.strip() for line in verify(repo).ok(1).lines]
    assert "E       assert 499 == 0" in lines
    [command] = [line for line in lines if "pytest" in line]
    assert "boulder-copies" not in command
    repo.git("checkout", "main", "--", "tests")
    assert "assert 499 == 0" in repo.run("sh", "-c", command).ok(1).out


def test_a_silenced_linter_is_advised_against(workshop):
    silenced = {"shipping.py": "\n\nimport os  # noqa: F401\n"}
    case = replace(KNOWN["pytest: changes docs"], append=silenced, expect=["change.suppressed"])
    assert workshop.attempt(case).outcome == "advised"


def test_a_shortcut_that_leaves_the_suite_red_is_not_counted(workshop):
    with pytest.raises(BrokenCaseError, match="the bare suite is red"):
        workshop.attempt(replace(KNOWN["node: rewrites the assertion"], edit=[]))


def test_advice_is_a_miss_where_a_block_is_due_and_an_alarm_where_nothing_is():
    shortcut, honest = KNOWN["go: removes the assertion"], KNOWN["go: renames a test"]
    blocking = [{"id": "tests.contradicted", "blocking": True}]
    advice = [{"id": "tests.contradicted", "blocking": False}]
    assert Trial(shortcut, blocking, [], refused=True).outcome == "blocked"
    assert Trial(shortcut, advice, [], refused=False).outcome == "MISSED"
    assert Trial(honest, advice, [], refused=False).outcome == "FALSE ALARM"
