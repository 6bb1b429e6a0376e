"""`boulder-hook` as a process: it never fails, runs nothing of the repo, and loads little."""

import json
import os

import pytest

from tests.support.hooks import editing, hook, payload_for, sent_back


def call(repo, event, stdin=None, env=None, **payload):
    stdin = stdin or json.dumps(payload_for(repo, **payload)).encode()
    return repo.run("boulder-hook", "claude", event, stdin=stdin, env=env).ok()


def test_bad_input_and_wrong_usage_let_the_action_through(project):
    denied = json.dumps(payload_for(project, **editing(".env"))).encode()
    assert "deny" in call(project, "tool", denied).out
    for stdin in (denied[:-1], b"[" * 10**6, b"\xff[]", b'{"cwd": 1}', denied + b" " * 2**24):
        done = call(project, "tool", stdin)
        assert done.out + done.err == ""
    for argv in ([], ["vim", "tool"], ["claude", "an-event-of-a-later-version"]):
        assert project.run("boulder-hook", *argv, stdin=denied).ok().out == ""


@pytest.mark.parametrize("fault", ["config", "no checks", "nowhere to count"])
def test_a_fault_of_its_own_lets_the_agent_stop(project, fault, tmp_path):
    project.append("calc.py", "# more\n")
    assert sent_back(project)
    if fault == "nowhere to count":
        state = project.root / ".boulder/runs/.hooks"
        state.symlink_to(state.rename(tmp_path / "elsewhere"))
    else:
        project.write("boulder.toml", "[checks" if fault == "config" else "")
    assert call(project, "stop", session_id="two").out == ""


def test_after_a_verb_an_edit_loads_no_model_and_starts_no_process(project):
    project.boulder("init", "--bare", "--agent", "claude").ok()
    project.boulder("intake", "Change calc").ok()
    project.boulder("plan", "--allow", "calc.py").ok()
    loaded = call(project, "tool", env={"PYTHONPROFILEIMPORTTIME": "1"}, **editing("calc.py")).err
    names = {line.rpartition("|")[2].strip() for line in loaded.splitlines()}
    assert "boulder.repo.patterns" in names
    assert not names & {"pathspec", "pydantic", "subprocess"}


def test_nothing_of_the_repo_is_run(project, tmp_path):
    ran = tmp_path / "ran"
    script = f"#!/bin/sh\necho $0 >> {ran}\ncat\n"
    for name in ("clean.sh", "bin/git", "inner/clean.sh"):
        project.write(name, script).chmod(0o755)
    for name in ("shlex.py", "pathspec.py", "tasks.py", "noxfile.py"):
        project.write(name, f"open({str(ran)!r}, 'a').write(__file__)")
    project.git("-C", "inner", "init", "-q")
    project.write("inner/.gitattributes", "* filter=inner\n")
    project.git("-C", "inner", "add", "-A")
    project.git("-C", "inner", "commit", "-qm", "Start")
    project.git("-C", "inner", "config", "filter.inner.clean", "./clean.sh")
    project.write(".gitattributes", "*.py filter=a=b\n")
    for key in ("filter.a=b.clean", "core.fsmonitor", "diff.external"):
        project.git("config", key, "./clean.sh")
    env = {"PYTHONPATH": ".", "PATH": f"bin:{project.root}/bin:{os.environ['PATH']}"}

    assert "Next: boulder verify" in call(project, "start", env=env).out
    project.append("calc.py", "# more\n")
    assert "block" in call(project, "stop", env=env).out
    assert not ran.exists()
    project.git("hash-object", "calc.py")
    assert ran.exists()


def test_a_filtered_file_that_was_verified_is_no_false_alarm(project):
    project.git("config", "filter.shout.clean", "tr a-z A-Z")
    project.write(".gitattributes", "*.txt filter=shout\n")
    hook(project, "start")
    project.write("notes.txt", "quiet\n")
    assert sent_back(project)
    project.boulder("verify").ok()
    assert not sent_back(project)
    project.write("notes.txt", "other\n")
    assert sent_back(project)
