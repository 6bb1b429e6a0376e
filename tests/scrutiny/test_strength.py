"""Test strength, with real pytest. Its traps and the other runners are in tests/interop/."""

import pytest

from tests.support.scrutiny import TESTS, rules_project, scrutiny

FEE = """

def fee(total):
    if total < 0:
        raise ValueError("a total cannot be negative")
    if total >= 50:
        return 0
    return 5
"""
OF_FEE = """
import pytest
import rules


def test_exact():
    assert rules.fee(10) == 5
    assert rules.fee(0) == 5
    assert rules.fee(80) == 0


def test_loose():
    assert rules.fee(10) is not None


def test_exact_error():
    with pytest.raises(ValueError):
        rules.fee(-1)


def test_any_error():
    with pytest.raises(Exception):
        rules.fee(-1)


def test_mocked(monkeypatch):
    monkeypatch.setattr(rules, "fee", lambda total: 5)
    assert rules.fee(10) == 5
"""


@pytest.fixture
def rules(repo):
    return rules_project(repo)


def named(found, concern):
    return [each["test"].partition("::")[2] for each in found["concerns"] if each["id"] == concern]


def test_each_new_test_is_judged_by_its_own_assertions(rules):
    rules.append("rules.py", FEE)
    rules.write("tests/test_fee.py", OF_FEE)
    done = rules.json("verify")
    found = done["scrutiny"]
    assert [test.partition("::")[2] for test in found["proved"]] == [
        "test_exact",
        "test_exact_error",
    ]
    assert named(found, "tests.too_loose") == ["test_loose", "test_any_error", "test_mocked"]
    [unchecked] = [each for each in found["concerns"] if each["id"] == "change.unchecked"]
    assert (unchecked["path"], unchecked["line"]) == ("rules.py", 8)
    assert unchecked["details"] == ["- if total >= 50:", "+ if total > 50:"]
    assert found["unknown"] == []
    assert 0 < found["mutants"]["caught"] < found["mutants"]["tried"]
    assert "total >" not in str(rules.statement(done["evidence"]))


def test_loosening_a_test_blocks_unless_another_still_notices(rules):
    loosened = TESTS.replace("assert is_adult(18)", "assert is_adult(18) is not None")
    rules.write("tests/test_rules.py", loosened)
    rules.write("tests/test_far.py", TESTS.replace("test_", "test_far_"))
    assert scrutiny(rules)["concerns"] == []
    (rules.root / "tests/test_far.py").unlink()
    found = scrutiny(rules, code=1)
    assert named(found, "tests.weakened") == ["test_boundary"]
    assert "`>=` becomes `>`" in found["concerns"][0]["message"]
