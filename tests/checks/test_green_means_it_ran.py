"""A check is `passed` only if it really ran, on the tree that the result names."""

import os
from xml.etree import ElementTree

import pytest

from tests.support.repo import finish, is_running, wait_for

PASSING = "def test_it():\n    assert True\n"
NOXFILE = "import nox\n@nox.session({})\ndef tests(session):\n    {}\n"


def statuses(done):
    return {check["name"]: check["status"] for check in done["checks"]}


def test_a_session_whose_python_is_missing_has_not_run(project):
    project.checks(tests={"nox": "tests"})
    project.write("noxfile.py", NOXFILE.format("python=False", "session.run('true')"))
    project.commit()
    assert statuses(project.json("verify")) == {"tests": "passed"}
    project.write("noxfile.py", NOXFILE.format("python='3.99'", "session.run('true')"))
    assert statuses(project.json("verify", code=1)) == {"tests": "not-run"}
    project.boulder("record").refused("evidence.failed")


@pytest.mark.parametrize(
    ("check", "body"),
    [
        ({"nox": "tests"}, "session.skip('not today')"),
        ({"run": "nox -s tests"}, "session.skip('not today')"),
        ({"run": "nox -s tests --install-only"}, "session.run('false')"),
        ({"nox": "absent"}, "pass"),
    ],
)
def test_a_skipped_or_install_only_session_has_not_run(project, check, body):
    project.checks(tests=check)
    project.write("noxfile.py", NOXFILE.format("python=False", body))
    assert statuses(project.json("verify", code=1)) == {"tests": "not-run"}


def test_a_session_that_skips_its_installs_is_pointed_out(project):
    project.checks(fresh="nox -s tests", reused="nox -R -s tests")
    [note] = project.json("verify", "--dry-run")["notes"]
    assert note.startswith('"reused" skips')


def test_inherited_settings_cannot_turn_a_failure_green(project, monkeypatch):
    project.checks(tests="pytest -q", session={"nox": "tests"})
    project.write("noxfile.py", NOXFILE.format("python=False", "session.run('false')"))
    project.write("test_it.py", PASSING.replace("True", "False"))
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only")
    monkeypatch.setenv("NOXPYTHON", "3.99")
    assert statuses(project.json("verify", code=1)) == {"tests": "failed", "session": "failed"}


def test_commands_that_test_nothing(project):
    project.write("test_it.py", PASSING)
    project.write("skipped/test_skip.py", "import pytest\n@pytest.mark.skip\n" + PASSING)
    project.write("old.xml", '<testsuite><testcase name="a"/></testsuite>')
    idle = {
        "collects": "pytest --collect-only -q test_it.py",
        "deselects": "pytest -q -k nothing || true",
        "skips": "pytest -q skipped",
        "sets_up": "pytest -q --setup-only test_it.py",
        "version": "pytest --version",
        "unittest": "python -m unittest discover -p 'none*.py' || true",
        "shell": "no-such-tool --check",
        "argv": {"run": ["no-such-tool"]},
        "old_report": {"run": "true", "junit": "old.xml"},
    }
    project.checks(real="pytest -q test_it.py", **idle)
    done = project.json("verify", "--jobs", "2", code=1)
    assert statuses(done) == {"real": "passed"} | dict.fromkeys(idle, "not-run")
    assert {check["reason"] for check in done["checks"] if check["name"] == "shell"} == {
        "no-such-tool was not found"
    }
    assert done["checks"][0]["tests"] == {"passed": 1, "failed": 0, "skipped": 0}


def test_a_hidden_exit_code_does_not_hide_a_failed_test(project):
    project.write("test_it.py", PASSING.replace("True", "1 == 2"))
    project.checks(tests="pytest -q | cat")
    done = project.boulder("verify").ok(1)
    assert "assert 1 == 2" in done.out
    assert "evidence/results/logs/" in done.out


def test_cached_bytecode_does_not_stand_in_for_an_edited_file(project):
    project.checks(tests="python -c 'from calc import add; assert add(2, 1) == 3'")
    project.boulder("verify").ok()
    file = project.root / "calc.py"
    times = file.stat()
    file.write_text(file.read_text().replace("+", "-"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    project.run("python", "-c", "from calc import add; assert add(2, 1) == 3").ok()
    project.boulder("verify").ok(1)


def test_no_checks_is_no_pass(repo):
    repo.boulder("verify").refused("verify.no_checks")


def test_optional_checks_warn_and_needs_hold_a_check_back(project):
    project.checks(tests="true", lint={"run": "false", "required": False})
    assert project.json("verify")["result"] == "WARNED"
    project.checks(web={"run": "touch ran", "needs": ["lint"]}, lint="false", other="true")
    done = project.json("verify", "--only", "web", code=1)
    assert statuses(done) == {"web": "not-run", "lint": "failed"}
    assert not (project.root / "ran").exists()


def test_checks_run_at_once(project, tmp_path):
    meet = "touch {0}/{1}; until [ -e {0}/{2} ]; do sleep 0.01; done"
    project.checks(
        **{a: {"run": meet.format(tmp_path, a, b), "timeout": 30} for a, b in ("xy", "yx")}
    )
    assert project.json("verify", "--jobs", "2")["result"] == "PASSED"


def test_a_timeout_ends_the_whole_group(project, tmp_path):
    project.checks(slow={"run": f"sleep 600 & echo $! > {tmp_path}/pid; wait", "timeout": 0.5})
    assert statuses(project.json("verify", code=1)) == {"slow": "timeout"}
    wait_for(lambda: not is_running((tmp_path / "pid").read_text()))


def test_an_edit_during_a_slow_check_fails_by_name(project, tmp_path):
    project.checks(slow=f"touch {tmp_path}/begun; until [ -e {tmp_path}/go ]; do sleep 0.01; done")
    process = project.start("boulder", "verify", "--json")
    wait_for((tmp_path / "begun").exists)
    project.append("calc.py", "# edited\n")
    (tmp_path / "go").touch()
    done = finish(process).ok(1).json
    assert (done["result"], statuses(done)) == ("FAILED", {"slow": "passed"})
    assert "calc.py" in done["problems"][0]


def test_an_edit_that_is_taken_back_fails_too_but_the_same_bytes_do_not(project, tmp_path):
    project.checks(regenerates=f"cp calc.py {tmp_path}/kept; cp {tmp_path}/kept calc.py; sleep 0.5")
    project.boulder("verify").ok()
    project.checks(swaps=f"echo other > calc.py; sleep 5; cp {tmp_path}/kept calc.py")
    assert "calc.py" in project.json("verify", code=1)["problems"][0]


def test_a_new_file_is_named_and_is_not_vouched_for(project):
    project.checks(builds="echo x > built.txt")
    assert "built.txt" in project.boulder("verify").ok().out
    project.boulder("record").refused("evidence.stale", "built.txt")


def test_a_check_that_verifies_again_is_stopped(project):
    project.checks(again="boulder verify")
    assert "verify.recursive" in project.boulder("verify").ok(1).out


def test_a_report_cannot_take_work_out_of_the_tree(project):
    project.write("new/mod.py", "")
    for path in ("new", "new/mod.py", "boulder.toml"):
        project.boulder("verify", "--junit", path).refused("usage.invalid")
    project.boulder("verify", "--junit", "new/report.xml", "--record").ok()


def test_a_dry_run_plans(project):
    assert statuses(project.json("verify", "--dry-run")) == {"adds": "planned"}


def test_junit_and_the_summaries_keep_a_hostile_title_as_text(project, tmp_path, monkeypatch):
    title = "<script>alert(1)</script>"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    (tmp_path / "summary.md").write_text("earlier\n")
    project.checks(good="true", bad={"run": "false", "required": False})
    project.boulder("intake", title).ok()
    project.boulder("verify", "--junit", "out/report.xml").ok()
    [suite] = ElementTree.parse(project.root / "out/report.xml").getroot()
    assert (suite.get("name"), suite.get("tests"), suite.get("skipped")) == (title, "2", "1")
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("earlier\n### WARNED")
    assert "| good | passed |" in summary
    for markdown in (summary, project.json("record", "--lesson", title)["pullRequest"]):
        assert "&lt;script&gt;alert(1)&lt;/script&gt;" in markdown
        assert "<script" not in markdown
