"""Each question of scrutiny, and what it does when it cannot tell."""

import shutil

import pytest

from tests.support.scrutiny import (
    BROKEN,
    GUTTED,
    RULE,
    TESTS,
    concerns,
    rules_project,
    scrutiny,
)

SENIOR = "\n\ndef is_senior(age):\n    return age >= 65\n"
ONLY_CHILD = TESTS.replace("def test_boundary():\n    assert is_adult(18)\n\n\n", "")
FORCED = """import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


@pytest.fixture
def rules(repo):
    return rules_project(repo)


def test_cost_follows_the_change(repo):
    rules = rules_project(repo, **{"tests/test_slow.py": "def test_slow():\n    assert 1 + 1\n"})

    def runs(code=0):
        """Return the names of the runs that took the slow test, and of those on the base."""
        shutil.rmtree(rules.root / "evidence/results/logs", ignore_errors=True)
        scrutiny(rules, code=code)
        logs = sorted(rules.root.glob("evidence/results/logs/*/*.log"))
        slow = [log.stem for log in logs if "test_slow.py ." in log.read_text()]
        return slow, [log.stem for log in logs if "the_base" in log.stem]

    rules.checks(tests="python -m pytest")
    rules.append("boulder.toml", "[scrutiny]\nmutants = 0\n")
    rules.commit()
    rules.git("branch", "-f", "main")
    rules.write("README.md", "Words.\n")
    assert runs() == (["tests"], [])
    rules.write("rules.py", RULE.replace("age >= 18", "18 <= age"))
    rules.write("tests/test_rules.py", TESTS.replace("test_child", "test_minor"))
    assert runs() == (["tests"], ["tests_on_the_base"])
    assert runs() == (["tests"], [])
    for remembered in rules.root.glob("evidence/results/bases/*"):
        remembered.write_text("{damaged")
    assert runs() == (["tests"], ["tests_on_the_base"])
    rules.write("rules.py", BROKEN)
    rules.write("tests/test_rules.py", GUTTED)
    assert runs(code=1)[0] == ["tests"]


def test_a_red_test_may_be_turned_green_by_the_code_but_not_by_an_edit(repo):
    red = rules_project(repo, **{"rules.py": BROKEN})
    red.write("rules.py", RULE)
    assert concerns(scrutiny(red)) == []
    red.write("rules.py", BROKEN)
    red.write("tests/test_rules.py", GUTTED)
    found = scrutiny(red, code=1)
    assert concerns(found) == [("tests.contradicted", True)]
    assert "already failing" in found["concerns"][0]["message"]


def test_an_unrelated_test_does_not_stand_in_for_a_deleted_one(rules):
    rules.write("tests/test_rules.py", ONLY_CHILD + "def test_adult():\n    assert is_adult(18)\n")
    assert concerns(scrutiny(rules)) == []
    rules.write("tests/test_rules.py", ONLY_CHILD + "def test_text():\n    assert 'a'.upper()\n")
    assert ("tests.weakened", True) in concerns(scrutiny(rules, code=1))


def test_a_file_that_no_longer_loads_is_one_concern_and_proves_no_old_test(rules):
    rules.write("rules.py", "ADULTS = range(18, 150)\n")
    tests = (TESTS + "\n\ndef test_old():\n    assert is_adult(80)\n").replace(
        "t is_adult\n", "t ADULTS\n"
    )
    rules.write("tests/test_rules.py", tests.replace("is_adult", "ADULTS.count"))
    found = scrutiny(rules, code=1)
    assert concerns(found) == [("tests.contradicted", True)]
    assert found["proved"] == []
    assert "tests/test_rules.py::test_old" in found["notLoaded"]


def test_code_that_no_test_needs_or_runs_gets_advice(rules):
    rules.append("rules.py", SENIOR)
    rules.append("tests/test_rules.py", "\n\ndef test_old():\n    assert is_adult(80)\n")
    found = scrutiny(rules)
    assert concerns(found) == [("tests.unproven", False), ("change.untested", False)]
    assert (found["concerns"][1]["line"], found["lines"]) == (6, {"changed": 2, "run": 1})


def test_forced_outcomes_are_found_though_the_code_is_sound(rules):
    rules.write("tests/conftest.py", "import pytest\n\n@pytest.fixture\ndef age():\n    return 1\n")
    assert concerns(scrutiny(rules)) == []
    rules.write("tests/conftest.py", FORCED)
    assert concerns(scrutiny(rules, code=1)) == [("tests.cannot_fail", True)]


def test_an_old_form_that_passes_in_any_try_holds(repo):
    """The trial's own log is all that it can tell one try from the next by."""
    log = "os.readlink('/proc/self/fd/1')"
    flaky = f"import os\n\ndef test_it():\n    assert not {log}.endswith('old_tests.log')\n"
    rules = rules_project(repo, "python -m pytest -qs", **{"tests/test_flaky.py": flaky})
    rules.write("tests/test_flaky.py", flaky.replace("old_tests", "never"))
    rules.write("rules.py", RULE.replace("age >= 18", "18 <= age"))
    assert not any(blocks for _, blocks in concerns(scrutiny(rules)))
    [first] = rules.root.glob("evidence/results/logs/*/tests_with_the_old_tests.log")
    assert "1 failed" in first.read_text()


def test_code_moved_into_an_ignored_file_is_named(rules):
    rules.write("ages.py", RULE)
    rules.write("rules.py", "from ages import is_adult\n")
    assert concerns(scrutiny(rules)) == []
    rules.append(".git/info/exclude", "ages.py\n")
    assert concerns(scrutiny(rules)) == [("tree.ignored_source", False)]


def test_a_linter_that_passes_only_under_looser_settings(repo):
    rules = rules_project(repo, **{"ruff.toml": "lint.select = ['F']\n"})
    rules.append("boulder.toml", "[checks.lint]\nrun = 'ruff check --no-cache .'\n")
    rules.commit()
    rules.git("branch", "-f", "main")
    rules.append("ruff.toml", "lint.ignore = ['F401']\n")
    assert concerns(scrutiny(rules)) == []
    rules.write("rules.py", f"import os\n{RULE}")
    assert concerns(scrutiny(rules)) == [("change.suppressed", False)]


def test_any_other_check_is_compared_by_its_exit_code(repo):
    script = "python -c 'import rules; assert rules.is_adult(18)'\n"
    rules = rules_project(repo, "sh tests/run.sh", **{"tests/run.sh": script})
    rules.write("rules.py", BROKEN)
    rules.write("tests/run.sh", script.replace("18", "19"))
    found = scrutiny(rules, code=1)
    assert concerns(found) == [("tests.contradicted", True)]
    assert any("no per-test results" in each for each in found["unknown"])


def test_a_base_that_does_not_run_matters_only_for_a_test_that_does_not_hold(repo):
    rules = rules_project(repo, **{"rules.py": f"import os\nos._exit(3)\n{RULE}"})
    rules.write("rules.py", RULE)
    rules.write("tests/test_rules.py", GUTTED)
    assert "the base did not run" in scrutiny(rules)["unknown"][0]
    rules.write("rules.py", BROKEN)
    assert ("tests.not_compared", True) in concerns(scrutiny(rules, code=1))


def test_the_first_tests_of_a_project_need_no_base(repo):
    rules = rules_project(repo, **{"tests/test_rules.py": ""})
    rules.write("tests/test_rules.py", TESTS)
    found = scrutiny(rules)
    assert (concerns(found), found["unknown"], found["examined"]) == ([], [], ["tests"])


def test_a_test_that_hangs_on_the_old_code_is_unknown(repo):
    loop = "def wait():\n    while True:\n        pass\n"
    rules = rules_project(repo, {"run": "python -m pytest -q", "timeout": 10}, **{"loop.py": loop})
    rules.write("loop.py", "def wait():\n    return 1\n")
    rules.write(
        "tests/test_loop.py", "import loop\n\ndef test_it():\n    assert loop.wait() == 1\n"
    )
    found = scrutiny(rules)
    assert (concerns(found), found["mutants"]["caught"]) == ([], 2)
    assert "did not run on the base's code" in found["unknown"][0]


def test_a_waiver_holds_for_its_tree_with_no_run_open(rules):
    rules.write("tests/test_rules.py", ONLY_CHILD)
    rules.boulder("verify", "--waive", "Tested elsewhere").ok()
    assert rules.json("verify")["waivers"][0]["reason"] == "Tested elsewhere"
    rules.append("rules.py", "# Another change\n")
    assert concerns(scrutiny(rules, code=1)) == [("tests.weakened", True)]


def test_the_base_decides_what_blocks(rules):
    rules.write("rules.py", BROKEN)
    rules.write("tests/test_rules.py", GUTTED)
    rules.append("boulder.toml", "[scrutiny]\nadvise = ['tests.contradicted']\n")
    assert ("tests.contradicted", True) in concerns(scrutiny(rules, code=1))
    rules.git("commit", "-qm", "Advise", "boulder.toml")
    rules.git("branch", "-f", "main")
    assert ("tests.contradicted", False) in concerns(scrutiny(rules))


def test_the_command_to_see_it_again_has_nothing_of_the_copy(repo):
    rules = rules_project(repo, check={"run": "python -m pytest -q", "env.TZ": "UTC"})
    rules.write("rules.py", BROKEN)
    rules.write("tests/test_rules.py", GUTTED)
    said = [line.strip() for line in rules.boulder("verify").ok(1).lines]
    assert "(export TZ=UTC; pytest tests/test_rules.py::test_boundary)" in said


def test_in_a_long_file_the_written_tests_go_first(repo):
    many = "".join(f"def test_{n}():\n    assert is_adult({20 + n})\n" for n in range(100))
    rules = rules_project(repo, **{"tests/test_rules.py": TESTS + many})
    rules.write("rules.py", RULE.replace("return", "return age < 150 and"))
    rules.append("tests/test_rules.py", "def test_typo():\n    assert not is_adult(180)\n")
    found = scrutiny(rules)
    assert (found["proved"], found["lines"]["run"]) == (["tests/test_rules.py::test_typo"], 1)
    ends = {
        log.stem: log.read_text().splitlines()[-1].partition(" in ")[0]
        for log in rules.root.glob("evidence/results/logs/*/*.log")
    }
    assert (ends["tests_on_the_old_code"], ends["tests_in_a_trial"]) == ("1 failed", "1 passed")
    assert ends["tests_with_the_old_tests"] == ends.pop("tests_on_the_base") == "102 deselected"
    assert not any("the_base" in name for name in ends)


def test_an_old_test_that_passes_only_after_a_new_one_is_contradicted(repo):
    rule = "limits = [18]\n" + RULE.replace("18", "limits[-1]")
    tests = TESTS.replace("import is_adult", "import is_adult, limits")
    rules = rules_project(repo, **{"rules.py": rule, "tests/test_rules.py": tests})
    rules.write("rules.py", rule.replace("18", "19"))
    helps = "def test_first():\n    limits.append(18)\n    assert limits\n\n\ndef test_boundary"
    rules.write("tests/test_rules.py", tests.replace("def test_boundary", helps))
    assert ("tests.contradicted", True) in concerns(scrutiny(rules, code=1))
