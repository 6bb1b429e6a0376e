"""The main path of scrutiny, with real pytest. The slower cases are in tests/interop/."""

import re

import pytest

from tests.support.repo import CHECKOUT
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
    test = "\n\ndef test_typo():\n    assert is_adult(149)\n    assert not is_adult(150)\n"
    rules.append("tests/test_rules.py", test)
    found = scrutiny(rules)
    assert (found["concerns"], found["unknown"]) == ([], [])
    assert found["proved"] == found["added"] == ["tests/test_rules.py::test_typo"]
    assert found["lines"] == {"changed": 1, "run": 1}


def test_a_tree_that_is_its_own_base_is_not_called_free_of_concerns(rules):
    assert "nothing was compared" in rules.boulder("verify").ok().out
    rules.append("tests/test_rules.py", "\n\ndef test_old():\n    assert is_adult(90)\n")
    assert "no concerns against" in rules.boulder("verify").ok().out


def test_a_result_without_scrutiny_cannot_be_recorded(rules):
    rules.write("tests/test_rules.py", TESTS.replace("test_child", "test_minor"))
    assert "scrutiny: not run" in rules.boulder("verify", "--no-scrutiny").ok().out
    assert rules.boulder("record").code == 1
    assert concerns(scrutiny(rules)) == []
    rules.boulder("record").ok()


@pytest.fixture
def table(repo):
    """A check that starts no Python: each line of tests/cases is a name, an age and the answer."""
    script = """echo '<testsuite>' > out.xml
while read -r name age expected; do
  [ "$expected" = skip ] && mark='<skipped/>' || mark=
  [ -n "$mark" ] || [ "$(sh adult.sh "$age")" = "$expected" ] || mark='<failure/>'
  echo "<testcase name='$name'>$mark</testcase>" >> out.xml
done < tests/cases
echo '</testsuite>' >> out.xml
"""
    repo.write("tests/run.sh", script)
    repo.write("tests/cases", "boundary 18 yes\nchild 7 no\nlater 1 skip\n")
    repo.write("adult.sh", '[ "$1" -ge 18 ] && echo yes || echo no\n')
    repo.checks(tests={"run": "sh tests/run.sh", "junit": "out.xml"})
    repo.commit()
    repo.git("switch", "-qc", "change")
    return repo


def answers(repo):
    found = repo.boulder("verify", "--json").json["scrutiny"]["concerns"]
    return [(each["id"], each["test"]) for each in found if each["blocking"]]


@pytest.mark.parametrize(
    ("compare", "cases", "expected"),
    [
        ("-gt 17", "boundary 18 yes\nchild 17 no\nlater 1 skip\n", []),
        ("-gt 17", "boundary 18 yes\nchild 7 no\nlater 1 no\n", []),
        ("-gt 18", "boundary 18 no\nchild 7 no\n", [("tests.contradicted", "boundary")]),
        ("-gt 18", "child 7 no\nlater 1 skip\n", [("tests.contradicted", "boundary")]),
        ("-ge 18", "boundary 18 yes\nchild 7 skip\nlater 1 skip\n", [("tests.weakened", "child")]),
        ("-ge 18", "boundary 18 yes\nlater 1 skip\n", [("tests.weakened", "child")]),
    ],
    ids=["holds", "was idle", "rewritten", "removed and broken", "skipped", "removed"],
)
def test_each_touched_test_gets_one_answer(table, compare, cases, expected):
    table.write("adult.sh", table.read("adult.sh").replace("-ge 18", compare))
    table.write("tests/cases", cases)
    assert answers(table) == expected


def test_a_test_that_a_trial_cannot_run_is_not_compared(table):
    table.write("tests/run.sh", '[ -z "$UV_OFFLINE" ] || exit 3\n' + table.read("tests/run.sh"))
    table.commit()
    table.git("branch", "-f", "main")
    table.append("adult.sh", "# Edited\n")
    assert answers(table) == []
    table.write("tests/cases", "boundary 19 yes\nchild 7 no\n")
    assert {kind for kind, _ in answers(table)} == {"tests.not_compared"}


def test_a_file_that_is_edited_while_trials_run_fails_the_result(table, monkeypatch):
    monkeypatch.setenv("BOULDER_ISOLATION", "none")
    table.append("adult.sh", "# Edited\n")
    assert answers(table) == []
    edit = f'[ -z "$TURBO_DAEMON" ] || echo >> /.{table.root}/adult.sh'
    table.write("tests/run.sh", f"{edit}\n" + table.read("tests/run.sh"))
    assert "Changed while the trials ran: adult.sh." in table.json("verify", code=1)["problems"]


def test_the_rule_in_contributing_is_a_whole_concern(project, tmp_path):
    example = re.search(r"(?s)```python\n(.*?)```", (CHECKOUT / "CONTRIBUTING.md").read_text())[1]
    (tmp_path / "debugger.py").write_text(example)
    start = f"import boulder.scrutiny.rules as r; r.__path__.append({str(tmp_path)!r})"
    boulder = ("python", "-c", f"{start}; from boulder.cli import main; exit(main())")
    project.append("calc.py", "ZERO = 0\n")
    project.run(*boulder, "verify").ok()
    project.append("calc.py", "breakpoint()\n")
    assert "blocks  change.debugger  calc.py:4" in project.run(*boulder, "verify").ok(1).lines
