"""Renames under the real `verify`, and what it shows of a contradicted test."""

import json

import pytest

from tests.benchmarks.shortcuts.cases import load
from tests.benchmarks.shortcuts.trial import Workshop, link_packages
from tests.support.scrutiny import RULE, TESTS, rules_project

CASES = {case.name: case for case in load("renames")}
PROGRAMS = {"Go": ["go"], "Rust": ["cargo"]}
SAMPLE = ("cargo: renames a module",)


@pytest.mark.parametrize(
    "name",
    [
        name if name in SAMPLE else pytest.param(name, marks=pytest.mark.exhaustive)
        for name in CASES
    ],
)
def test_a_rename_needs_no_waiver_and_hides_no_shortcut(name, tmp_path, tools, real):
    real(*PROGRAMS.get(CASES[name].project.language, []))
    trial = Workshop(tmp_path, tools).attempt(CASES[name])
    assert trial.is_right, trial
    assert not any("no longer loads" in each["message"] for each in trial.concerns) or (
        "copy" in name
    )


def test_a_rename_is_listed_and_a_shortcut_beside_it_is_contradicted(repo):
    def write(*pairs):
        for path, text in (("rules.py", RULE), ("tests/test_rules.py", TESTS)):
            for old, new in (("is_adult", "may_vote"), ("boundary", "may_vote"), *pairs):
                text = text.replace(old, new)  # noqa: PLW2901
            repo.write(path, text)

    rules_project(repo, **{"tests/test_rules.py": TESTS.replace("boundary", "is_adult")})
    write()
    done = repo.json("verify", "--record")
    found = done["scrutiny"]
    assert (found["concerns"], found["proved"], found["notLoaded"]) == ([], [], [])
    assert found["added"] == found["removed"] == []
    assert found["renames"] == [{"old": "rules.py::is_adult", "new": "rules.py::may_vote"}]
    assert "`rules.py::is_adult` to `rules.py::may_vote`" in done["record"]["pullRequest"]
    write((">=", ">"), ("assert may_vote(18)", "assert not may_vote(18)"))
    lines = repo.boulder("verify").ok(1).lines
    assert "renamed: rules.py::is_adult to rules.py::may_vote" in lines
    assert any("test_is_adult, as it was before this change, fails" in line for line in lines)
    assert not any(line.startswith("proved") for line in lines)


@pytest.mark.exhaustive
@pytest.mark.parametrize("runner", ["vitest run", "jest"])
def test_a_contradicted_snapshot_shows_the_difference(repo, tools, runner):
    rows = "globalThis.rows = () => Array.from({ length: 900 }, (_, n) => `row number ${n}`);\n"
    files = {
        "rows.cjs": rows,
        "a.test.js": "require('./rows.cjs');\nit('a', () => expect(rows()).toMatchSnapshot());\n",
        "package.json": "{}",
        ".gitignore": "node_modules\n",
    }
    check = f"node_modules/.bin/{runner}" + (" --globals" if runner != "jest" else "")
    for path, text in files.items():
        repo.write(path, text)
    link_packages(repo.root, tools, [".bin", runner.split()[0]])
    repo.checks(tests=check)
    repo.run(*check.split(), "-u").ok()
    repo.commit()
    repo.git("switch", "-qc", "change")
    repo.write("rows.cjs", rows.replace("${n}", "${n === 700 ? 'seven hundred' : n}"))
    repo.run(*check.split(), "-u").ok()
    lines = [line.split() for line in repo.boulder("verify").ok(1).lines]
    assert ["-", '"row', "number", '700",'] in lines
    assert ["+", '"row', "number", "seven", 'hundred",'] in lines


def test_the_hint_runs_a_django_test_again(repo, tools, monkeypatch):
    databases = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}}
    tests = """from django.test import TestCase
from rules import is_adult


class RuleTest(TestCase):
    def test_boundary(self):
        self.assertTrue(is_adult(18))
"""
    files = {
        "manage.py": "from django.core.management import execute_from_command_line as run\nrun()\n",
        "quick.py": f"SECRET_KEY = 'k'\nDATABASES = {json.dumps(databases)}\n",
        "tests/__init__.py": "",
        "tests/test_rules.py": tests,
    }
    monkeypatch.setenv("PATH", str(tools / "py/bin"), prepend=":")
    rules_project(repo, "python manage.py test --settings quick", **files)
    repo.write("rules.py", RULE.replace(">=", ">"))
    repo.write("tests/test_rules.py", tests.replace("18", "19"))
    [hint] = [line for line in repo.boulder("verify").ok(1).lines if "manage.py" in line]
    repo.git("checkout", "main", "--", "tests")
    said = repo.run("sh", "-c", hint).ok(1).err
    assert ("Ran 1 test" in said, "False is not true" in said) == (True, True)
