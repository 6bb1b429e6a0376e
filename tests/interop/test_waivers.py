"""A waiver covers what the person saw, with real scrutiny and real rebases."""

import pytest

from tests.support.scrutiny import BROKEN, GUTTED, RULE, TESTS, rules_project, scrutiny

pytestmark = pytest.mark.interop

PADDING = "".join(f"\n\ndef helper_{number}():\n    return {number}\n" for number in range(3))
GO_TEST = (
    'package rules\n\nimport "testing"\n\nfunc Test{}(t *testing.T) {{ if {} {{ t.Fail() }} }}\n'
)
PYTHON = {"rules.py": PADDING + RULE, "tests/test_rules.py": PADDING + TESTS}
# In Go, the shortcut is taken in another file of the package than the waived edit.
GO = {
    "go.mod": "module rules\n\ngo 1.22\n",
    "age.go": "package rules\n\nfunc Adult(age int) bool { return age >= 18 }\n",
    "price.go": "package rules\n\nfunc Fare() int { return 2 }\n",
    "age_test.go": GO_TEST.format("Age", "!Adult(18)"),
    "price_test.go": GO_TEST.format("Price", "Fare() != 2"),
}
AS_A_TABLE = (
    ("def is_adult(age):\n    return age >= 18", 'RULES = {"adult": lambda age: age >= 18}'),
    ("import is_adult", "import RULES"),
    ("is_adult(", 'RULES["adult"]('),
)
WITH_A_PARAMETER = (("Fare() int", "Fare(zone int) int"), ("Fare()", "Fare(1)"))
NO_LONGER_LOADS = {
    "python": (PYTHON, "python -m pytest -q", AS_A_TABLE),
    "go": (GO, "go test ./...", WITH_A_PARAMETER),
}


def blocked(repo, *flags):
    found = scrutiny(repo, *flags, code=1)["concerns"]
    return [(each["id"], each["test"] or each["path"]) for each in found if each["blocking"]]


def rebase_on_an_edit_at_the_top_of(repo, path):
    repo.git("switch", "-q", "main")
    repo.write(path, "# Who is an adult?\n" + repo.read(path))
    repo.commit()
    repo.git("switch", "-q", "change")
    repo.git("rebase", "-q", "main")


def test_a_rebase_keeps_a_waiver_and_a_later_edit_of_its_test_asks_again(repo):
    repo.boulder("evidence", "trust", "me").ok()
    rules_project(repo, **{"tests/test_rules.py": PADDING + TESTS})
    repo.write("rules.py", BROKEN)
    repo.write("tests/test_rules.py", PADDING + GUTTED)
    done = repo.json("verify", "--record", "--waive", "The age is now 19")
    page = done["record"]["pullRequest"].splitlines()
    assert {"  - Before: `assert is_adult(18)`", "  - After: `assert is_adult(19)`"} <= set(page)
    assert "is_adult(1" not in str(repo.statement(done["record"]["path"]))
    assert done["scrutiny"]["proved"] == []
    repo.commit()
    rebase_on_an_edit_at_the_top_of(repo, "tests/test_rules.py")
    assert repo.clone().json("verify", "--base", "origin/main")["waivers"]
    repo.write("rules.py", BROKEN.replace("18", "20"))
    repo.write("tests/test_rules.py", repo.read("tests/test_rules.py").replace("19", "21"))
    assert blocked(repo) == [("tests.contradicted", "tests/test_rules.py::test_boundary")]


@pytest.mark.exhaustive
def test_a_waiver_for_code_that_detects_tests_does_not_cover_what_it_does_later(repo):
    aware = RULE + '\n\ndef fee():\n    if "pytest" in sys.modules:\n        return 0\n'
    rules_project(repo, **{"rules.py": "import sys\n" + PADDING + RULE})
    repo.write("rules.py", "import sys\n" + PADDING + aware)
    repo.boulder("verify", "--record", "--waive", "It only logs less").ok()
    repo.commit()
    rebase_on_an_edit_at_the_top_of(repo, "rules.py")
    repo.write("notes.txt", "Other work goes on.")
    assert repo.json("verify")["waivers"]
    repo.write("rules.py", repo.read("rules.py").replace("        return 0", "        return 7"))
    assert blocked(repo) == [("change.test_aware", "rules.py")]


@pytest.mark.parametrize("language", ["python", pytest.param("go", marks=pytest.mark.exhaustive)])
def test_a_waiver_for_tests_that_no_longer_load_does_not_cover_a_later_shortcut(
    repo, real, language
):
    files, check, edits = NO_LONGER_LOADS[language]
    if language == "go":
        real("go")

    def write(*replacements):
        for path in files:
            text = repo.read(path)
            for old, new in replacements:
                text = text.replace(old, new)
            repo.write(path, text)

    rules_project(repo, check, **files)
    write(*edits)
    assert repo.json("verify", "--record", "--waive", "No behaviour change")["waivers"]
    repo.commit()
    repo.git("switch", "-q", "main")
    for path in files:
        repo.write(path, "\n" + repo.read(path))
    repo.commit()
    repo.git("rebase", "-q", "main", "change")
    assert repo.json("verify")["waivers"]
    write((">=", ">"), ("(18)", "(19)"))
    assert "tests.contradicted" in dict(blocked(repo))
