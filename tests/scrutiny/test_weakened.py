"""A test that passed on the base must still run."""

import pytest

PYTHON = "import pytest\n" + "".join(
    f"def test_{n}():\n    pass\n" for n in ("one", "two", "three")
)
NODE = "const test = require('node:test')\n" + "".join(
    f"test('test_{n}', () => {{}})\n" for n in ("one", "two", "three")
)
NODE_TEST = "node --test --test-reporter=junit --test-reporter-destination=junit.xml"
SKIPPED = PYTHON.replace("def test_two", "@pytest.mark.skip\ndef test_two")


@pytest.fixture
def suite(project):
    project.write("test_it.py", PYTHON)
    project.checks(tests="pytest -q")
    project.boulder("evidence", "trust", "me").ok()
    project.commit()
    return project


def weakened(repo, *flags):
    done = repo.json("verify", *flags, code=1)
    [problem] = done["problems"]
    assert done["checks"][0]["status"] == "passed"
    return [name for name in ("one", "two", "three") if f"test_{name}" in problem]


@pytest.mark.interop
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_it.py", SKIPPED),
        (
            "test_it.py",
            PYTHON.replace(
                "def test_two():\n    pass", "@pytest.mark.xfail\ndef test_two():\n    1 / 0"
            ),
        ),
        ("test_it.py", PYTHON.replace("test_two", "helper")),
        ("pytest.ini", "[pytest]\naddopts = -k 'not two'\n"),
    ],
    ids=["skipped", "xfail", "deleted", "deselected"],
)
def test_pytest(suite, path, text):
    suite.boulder("verify").ok()
    suite.write(path, text)
    assert weakened(suite) == ["two"]


@pytest.mark.interop
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("it.test.js", NODE.replace("test('test_two", "test.skip('test_two")),
        ("it.test.js", NODE.replace("test('test_two', () => {})\n", "")),
        ("flags", "--test-name-pattern=one|three"),
    ],
    ids=["skipped", "deleted", "deselected"],
)
def test_junit_from_node(project, needs, path, text):
    needs("node")
    project.write("it.test.js", NODE)
    project.write("flags", "")
    project.checks(tests={"run": f"{NODE_TEST} $(cat flags)", "junit": "junit.xml"})
    project.commit()
    assert project.json("verify", "--base", "main")["checks"][0]["tests"]["passed"] == 3
    project.write(path, text)
    assert weakened(project, "--base", "main") == ["two"]


def test_a_committed_result_for_the_base_is_not_believed(suite):
    result = suite.json("verify")["evidence"]
    suite.git("switch", "-qc", "change")
    suite.git("add", "-f", result)
    suite.write("test_it.py", SKIPPED)
    suite.commit()
    assert weakened(suite.clone(), "--base", "origin/main") == ["two"]


@pytest.mark.interop
def test_a_waiver_is_recorded_and_ci_honours_it_for_that_change_alone(suite):
    suite.git("switch", "-qc", "change")
    suite.write("test_it.py", SKIPPED)
    suite.commit()
    git_before = {path: data for path, data in suite.files().items() if path.startswith(".git/")}
    assert weakened(suite, "--base", "main") == ["two"]
    assert git_before.items() <= suite.files().items()
    sealed = suite.json("verify", "--base", "main", "--waive", "Flaky", "--record")["record"]
    waivers = suite.statement(sealed["path"])["predicate"]["waivers"]
    assert [(w["reason"], w["tests"]) for w in waivers] == [("Flaky", ["test_it.py::test_two"])]
    suite.commit()
    ci = suite.clone()
    assert ci.json("verify", "--base", "origin/main")["waivers"] == waivers
    ci.append("calc.py", "# another change\n")
    assert weakened(ci, "--base", "origin/main") == ["two"]
