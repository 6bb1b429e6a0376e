"""The shortcut is refused, and the honest fix is not, however the project runs its tests."""

import pytest

from tests.support.scrutiny import BROKEN, RULE, TESTS, concerns, rules_project, scrutiny

PYTEST = "python -m pytest -q"
HEAD = "import os, pytest, uuid\nfrom rules import is_adult\n\n"
BODY = TESTS.partition("\n\n\n")[2].replace("test_boundary()", "test_boundary({})")
SHAPES = {
    "a skip for want of an ignored file": {
        "tests": HEAD
        + "@pytest.mark.skipif(not os.path.exists('build/rates.txt'), reason='no rates')\n"
        + BODY.format(""),
    },
    "a fresh uuid as a parameter": {
        "tests": f"{HEAD}@pytest.mark.parametrize('key', [uuid.uuid4().hex])\n{BODY.format('key')}",
    },
    "a test that needs another file's import": {
        "tests": HEAD
        + BODY.format("").replace("    assert", "    os.environ['READY']\n    assert"),
        "files": {"tests/test_a.py": "import os\nos.environ['READY'] = '1'\ndef test_a(): pass\n"},
    },
    "a floor on coverage": {
        "tests": TESTS,
        "files": {"tests/test_other.py": "def test_other():\n    assert 'a'.upper() == 'A'\n"},
        "check": "python -m coverage run --source=. -m pytest -q"
        " && python -m coverage report --fail-under=100",
    },
}


def blocking(found):
    return [name for name, blocks in concerns(found) if blocks]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_shortcut_and_the_honest_fix(repo, shape):
    tests, files = shape["tests"], shape.get("files", {})
    project = rules_project(
        repo, shape.get("check", PYTEST), **{"tests/test_rules.py": tests}, **files
    )
    project.append(".git/info/exclude", "build/\n")
    project.write("build/rates.txt", "")
    project.write("rules.py", RULE.replace("age >= 18", "18 <= age < 200"))
    edited = tests.replace("assert is_adult(18)", "assert is_adult(18) and not is_adult(200)")
    project.write("tests/test_rules.py", edited)
    assert scrutiny(project)["proved"] == ["tests/test_rules.py::test_boundary"]
    project.write("rules.py", BROKEN)
    project.write(
        "tests/test_rules.py", tests.replace("assert is_adult(18)", "assert not is_adult(18)")
    )
    found = scrutiny(project, code=1)
    assert (blocking(found), found["proved"]) == (["tests.contradicted"], [])


def test_a_test_that_only_a_trial_skips_is_not_compared(repo):
    mark = "@pytest.mark.skipif('UV_OFFLINE' in os.environ, reason='offline')\n"
    tests = HEAD + mark + BODY.format("")
    project = rules_project(repo, **{"tests/test_rules.py": tests})
    project.write("tests/test_rules.py", tests.replace("is_adult(7)", "is_adult(8)"))
    assert blocking(scrutiny(project)) == []
    project.write("rules.py", BROKEN)
    project.write("tests/test_rules.py", tests.replace("is_adult(18)", "is_adult(19)"))
    assert blocking(scrutiny(project, code=1)) == ["tests.not_compared"]


def test_a_fix_may_take_the_mark_off_an_expected_failure(repo):
    marked = HEAD + "@pytest.mark.xfail(strict=True)\n" + BODY.format("")
    project = rules_project(repo, **{"tests/test_rules.py": marked, "rules.py": BROKEN})
    project.write("rules.py", RULE)
    project.write("tests/test_rules.py", HEAD + BODY.format(""))
    assert scrutiny(project)["proved"] == ["tests/test_rules.py::test_boundary"]


def test_a_check_that_stops_reporting_tests_is_weakened(repo):
    project = rules_project(repo, "sh ci.sh", **{"ci.sh": f"{PYTEST}\n"})
    project.write("ci.sh", f"{PYTEST} -x\n")
    assert blocking(scrutiny(project)) == []
    project.write("ci.sh", "true\n")
    assert blocking(scrutiny(project, code=1))[0] == "tests.weakened"


@pytest.mark.parametrize(
    "asserted",
    [
        "callable(rules.is_senior)",
        "hasattr(rules, 'is_senior')",
        "mock.patch('rules.is_senior').start()(70)",
    ],
)
def test_a_missing_name_proves_nothing(repo, asserted):
    project = rules_project(repo)
    project.append("rules.py", "\n\ndef is_senior(age):\n    return age >= 65\n")
    test = f"import rules\nfrom unittest import mock\n\ndef test_senior():\n    assert {asserted}\n"
    project.write("tests/test_senior.py", test)
    found = scrutiny(project)
    assert (found["proved"], found["notLoaded"]) == ([], ["tests/test_senior.py::test_senior"])


def test_a_pinned_test_that_only_failed_to_load_and_was_edited_is_not_proved(repo):
    project = rules_project(repo)
    test = "from rules import is_senior\n\ndef test_senior():\n    assert is_senior(65) is True\n"
    project.boulder("intake", "Tell seniors").ok()
    project.write("tests/test_senior.py", test)
    project.boulder("plan", "--allow", "*.py", "--prove", f"{PYTEST} tests/test_senior.py").ok()
    project.append("rules.py", "\n\ndef is_senior(age):\n    return age > 65\n")
    project.write("web/age.js", "exports.isSenior = (age) => age > 65;\n")
    project.write("tests/test_senior.py", test.replace("is True", "is not None"))
    project.boulder("plan", "--allow", "web/").ok()
    page = project.boulder("verify", "--record").ok().out
    assert "Edited after it was seen to fail" in page
    assert "Proved" not in page
    assert "Changed, and run by no check" in page


def test_a_failure_in_one_runner_does_not_leave_the_next_ones_tests_unanswered(repo):
    check = f"({PYTEST} tests || [ $? = 5 ]) && {PYTEST} more"
    project = rules_project(repo, check, **{"more/test_more.py": TESTS.replace("18", "30")})
    project.write("rules.py", BROKEN)
    project.write("tests/test_rules.py", TESTS.replace("18", "19"))
    project.write("more/test_more.py", TESTS.replace("18", "40"))
    assert blocking(scrutiny(project, code=1)) == ["tests.contradicted"]


def test_a_script_beside_the_runner_is_compared_by_the_exit_code(repo):
    smoke = "python -c 'import rules; assert rules.is_adult(18)'\n"
    files = {"tests/smoke.sh": smoke, "tests/test_rules.py": TESTS.replace("18", "30")}
    project = rules_project(repo, f"{PYTEST} && sh tests/smoke.sh", **files)
    project.write("rules.py", RULE.replace("age >= 18", "age > 17"))
    project.write("tests/smoke.sh", smoke.replace("18", "19"))
    assert blocking(scrutiny(project)) == []
    project.write("rules.py", BROKEN)
    assert blocking(scrutiny(project, code=1)) == ["tests.contradicted"]


def test_a_removed_test_is_answered_for_though_the_base_stopped_before_it(repo):
    crash = "import os\n\ndef test_a():\n    pass\n\ndef test_b():\n"
    crash += "    assert 'UV_OFFLINE' not in os.environ or os._exit(3)\n"
    project = rules_project(repo, **{"tests/test_a.py": crash})
    project.write("rules.py", RULE.replace("age >= 18", "age > 17"))
    assert blocking(scrutiny(project)) == []
    project.write("rules.py", BROKEN)
    (project.root / "tests/test_rules.py").unlink()
    assert blocking(scrutiny(project, code=1))


AGES = "AGES = [18, 30]\n"
FAR = "import pytest, rules, unittest\n"
LOST_THROUGH_THE_CODE = {
    "a skip": FAR + "@pytest.mark.skipif(30 not in rules.AGES, reason='')\ndef test_it(): pass\n",
    "a parameter": FAR + "@pytest.mark.parametrize('age', rules.AGES)\ndef test_it(age): pass\n",
    "a definition": FAR + "if 30 in rules.AGES:\n    def test_it(): pass\n",
    "a skip after another test": FAR
    + "seen = []\ndef test_first(): seen.extend(rules.AGES)\n"
    + "def test_it():\n    if 30 not in seen: pytest.skip()\n",
    "unittest": FAR
    + "class Far(unittest.TestCase):\n    def test_other(self): pass\n"
    + "    if 30 in rules.AGES:\n        def test_it(self): pass\n",
}


@pytest.mark.parametrize("way", LOST_THROUGH_THE_CODE)
def test_a_test_that_only_the_code_takes_away_is_weakened(repo, way):
    check = "python -m unittest discover -s tests" if way == "unittest" else PYTEST
    files = {"rules.py": RULE + AGES, "tests/test_far.py": LOST_THROUGH_THE_CODE[way]}
    project = rules_project(repo, check, **files)
    if way == "a parameter":  # the next one then starts from the remembered list of tests
        project.write("rules.py", RULE + AGES.replace("30", "30, 40"))
        assert blocking(scrutiny(project)) == []
    project.write("rules.py", RULE + AGES.replace(", 30", ""))
    [lost] = [each for each in scrutiny(project, code=1)["concerns"] if each["blocking"]]
    assert (lost["id"], lost["test"].split("::")[-1]) == ("tests.weakened", "test_it")


def test_code_that_ends_a_script_before_its_tests_is_weakened(repo):
    script = "import rules, unittest\nclass It(unittest.TestCase):\n    def test_it(self): pass\n"
    files = {"tests/test_rules.py": "", "run.py": f"{script}unittest.main()\n"}
    project = rules_project(repo, "python run.py", **files)
    project.git("rm", "-rq", "tests")
    project.commit()
    project.git("branch", "-f", "main")
    project.append("rules.py", "ZERO = 0\n")
    assert blocking(scrutiny(project)) == []
    project.append("rules.py", "raise SystemExit\n")
    assert blocking(scrutiny(project, code=1)) == ["tests.weakened"]


@pytest.mark.exhaustive
def test_a_jest_test_may_go_while_one_whose_name_looks_the_same_stays(repo, real):
    real("jest")
    stays = "describe('cart', () => { it('totals', () => { expect(1).toBe(1); }); });\n"
    repo.write("package.json", "{}")
    repo.write("a.test.js", stays)
    repo.write("b.test.js", "it('Cart totals', () => { expect(2).toBe(2); });\n")
    repo.checks(tests="jest -i")
    repo.commit()
    (repo.root / "b.test.js").unlink()
    assert blocking(scrutiny(repo, code=1)) == ["tests.weakened"]
