"""The main path of scrutiny, with real pytest. The slower cases are in tests/interop/."""

import pytest

from tests.support.scrutiny import BROKEN, GUTTED, RULE, TESTS, concerns, rules_project, scrutiny


@pytest.fixture
def rules(repo):
    return rules_project(repo)


def test_a_rewritten_assertion_is_refused_until_a_person_waives_it(rules):
    assert concerns(scrutiny(rules)) == []
    rules.write("rules.py", BROKEN)
    rules.write("tests/test_rules.py", GUTTED)
    shown = rules.boulder("verify").ok(1).out
    for part in ("tests.contradicted", "tests/test_rules.py:4", "is_adult(18)", "result: FAILED"):
        assert part in shown
    done = rules.json("verify", "--waive", "The law changed")
    [concern] = done["scrutiny"]["concerns"][:1]
    assert (concern["test"], concern["waived"]) == ("tests/test_rules.py::test_boundary", True)
    assert "is_adult(18)" not in str(rules.statement(done["evidence"]))


def test_a_fix_with_its_test_is_proved(rules):
    rules.write("rules.py", RULE.replace("return", "return age < 150 and"))
    rules.append("tests/test_rules.py", "\n\ndef test_typo():\n    assert not is_adult(180)\n")
    found = scrutiny(rules)
    assert (found["concerns"], found["unknown"]) == ([], [])
    assert found["proved"] == found["added"] == ["tests/test_rules.py::test_typo"]
    assert found["lines"] == {"changed": 1, "run": 1}


def test_a_result_without_scrutiny_cannot_be_recorded(rules):
    rules.write("tests/test_rules.py", TESTS.replace("test_child", "test_minor"))
    assert "scrutiny: not run" in rules.boulder("verify", "--no-scrutiny").ok().out
    assert rules.boulder("record").code == 1
    assert concerns(scrutiny(rules)) == []
    rules.boulder("record").ok()
