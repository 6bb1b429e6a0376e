"""Test strength, with real pytest. Its traps and the other runners are in tests/interop/."""

import pytest

from tests.support.scrutiny import RULE, TESTS, rules_project, scrutiny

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


MIXIN = """from rules import is_adult


class Boundary:
    def test_edge(self):
        assert is_adult(18) is True
"""
HEIR = "\n\nclass TestRules(Boundary):\n    pass\n"
IN_A_LOOP = """from rules import is_adult


def test_edge():
    for age in (18, 30):
        answer = is_adult(age)
        assert answer
"""
WITH_A_NUMBER = """from rules import is_adult

TOLERANCE = 0.1


def test_edge():
    assert abs(is_adult(18) - 1) < TOLERANCE
"""


@pytest.mark.interop
@pytest.mark.parametrize(
    ("files", "strict", "loose"),
    [
        ({"tests/test_rules.py": MIXIN + HEIR}, "is True", "is not None"),
        (
            {"tests/base.py": MIXIN, "tests/test_rules.py": f"from base import Boundary\n{HEIR}"},
            "is True",
            "is not None",
        ),
        ({"tests/test_rules.py": WITH_A_NUMBER}, "0.1", "100"),
        ({"tests/test_rules.py": IN_A_LOOP}, "    assert", "assert"),
    ],
    ids=["inherited", "inherited from another file", "tolerance", "out of its loop"],
)
def test_a_test_can_be_loosened_by_way_of_a_base_class_a_number_or_an_indent(
    repo, files, strict, loose
):
    rules_project(repo, **files)
    for path, text in files.items():
        repo.write(path, text.replace(strict, loose))
    [weakened] = named(scrutiny(repo, code=1), "tests.weakened")
    assert weakened.endswith("test_edge")


@pytest.mark.interop
def test_a_test_may_be_edited_on_its_way_to_another_check(repo):
    moving = "\n\ndef test_old():\n    assert is_adult(80)\n"
    for folder, tests in {"a": TESTS + moving, "b": TESTS}.items():
        repo.write(f"{folder}/rules.py", RULE)
        repo.write(f"{folder}/test_rules.py", tests)
    repo.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    repo.checks(**{at: {"run": "python -m pytest", "cwd": at, "inputs": [f"{at}/"]} for at in "ab"})
    repo.commit()
    repo.write("a/test_rules.py", TESTS)
    repo.append("b/test_rules.py", moving.replace("80", "90"))
    assert scrutiny(repo)["concerns"] == []


@pytest.mark.interop
def test_keeping_a_result_under_its_functions_name_is_no_mock(rules):
    rules.write("cart.py", "def fee():\n    return 3\n")
    rules.commit()
    rules.git("branch", "-f", "main")
    rules.append("rules.py", FEE)
    of_cart = "\n\ndef test_cart():\n    import cart\n    fee = cart.fee()\n    assert fee == 3\n"
    rules.write("tests/test_fee.py", OF_FEE + of_cart)
    loose = named(scrutiny(rules), "tests.too_loose")
    assert "test_mocked" in loose
    assert "test_cart" not in loose
