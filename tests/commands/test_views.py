"""doctor, quickstart, pipeline, inspect and export."""

import os
import shutil


def issues(report):
    return {issue["id"]: issue["severity"] for issue in report["issues"]}


def install_gjc(home, monkeypatch, script):
    (home / "bin").mkdir()
    (home / "bin/gjc").write_text(f"#!/bin/sh\n{script}\n")
    (home / "bin/gjc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")


def test_only_export_writes(project, home):
    before = project.files()
    for view in ("doctor", "quickstart", "pipeline", "inspect", "status", "lessons"):
        project.boulder(view).ok()
    assert project.files() == before
    assert not (home / "boulder").exists()
    path = project.json("export")["path"]
    assert "grep -q 'a + b' calc.py" in project.read(path)
    project.write(path, "my notes")
    project.boulder("export").refused("export.exists")
    project.boulder("export", "--force").ok()
    assert "gajae-code" in project.read(path)


def test_a_suggested_adapter_may_be_absent_but_a_checks_tool_may_not(project):
    report = project.json("doctor")
    assert (report["status"], issues(report)["adapter.unavailable"]) == ("pass", "info")
    assert report["adapters"][0] == {
        "id": "gajae-code",
        "available": False,
        "preferredBy": ["plan"],
    }
    project.write(".boulder/current-profile", "team")
    team = 'extends = "programming-default"\n[lanes.plan]\nmode = "approval-gated-send"\n'
    project.write(".boulder/profiles/team.toml", team)
    assert project.json("doctor")["status"] == "warn"
    project.checks(tests="CI=1 no-such-tool --fast")
    report = project.json("doctor", code=1)
    assert (report["status"], issues(report)["check.tool_missing"]) == ("fail", "fail")


def test_doctor_reports_every_broken_file_at_once(project, user_config, monkeypatch):
    project.write("boulder.toml", "jobs = ")
    project.write(".boulder/profiles/team.json", "{}")
    user_config("[adapters.x]\nurl = 1")
    monkeypatch.setenv("BOULDER_SIGNING_KEY", "no key")
    found = [issue["id"] for issue in project.json("doctor", code=1)["issues"]]
    assert found[:4] == [
        "profile.invalid",
        "config.invalid",
        "evidence.key_invalid",
        "config.invalid",
    ]


def test_the_probe_runs_gjcs_smoke_commands_in_an_empty_folder(project, home, monkeypatch):
    install_gjc(home, monkeypatch, 'test "$1" = setup && test ! -e calc.py')
    assert "adapter.probe" not in issues(project.json("doctor"))
    probes = [i for i in project.json("doctor", "--probe")["issues"] if i["id"] == "adapter.probe"]
    assert [probe["severity"] for probe in probes] == ["warn", "info"]
    assert "gjc setup hermes --root . --smoke" in probes[1]["message"]


def test_the_pipeline_shows_the_route_on_this_machine(project, home, monkeypatch):
    pipeline = project.json("pipeline", "--friction", "high")
    assert pipeline["friction"] == "high"
    assert [stage["verb"] for stage in pipeline["stages"]] == pipeline["activeProfile"]["surface"]
    assert sum(len(stage["lanes"]) for stage in pipeline["stages"]) == 8
    expected = {
        "lane": "plan",
        "preferred": "gajae-code",
        "mode": "detect-and-suggest",
        "fallback": "codex",
    }
    assert pipeline["executors"][0].items() >= expected.items()
    assert "not installed" in pipeline["executors"][0]["route"]
    install_gjc(home, monkeypatch, "exit 1")
    assert "is offered" in project.json("pipeline")["executors"][0]["route"]
    offered = project.boulder("plan", "--task", "Fix calc").ok()
    assert "boulder handoff review --adapter gajae-code" in offered.out
    assert offered.lines[-1] == "next: boulder execute"


def test_quickstart_and_inspect(repo):
    repo.write("app.py", "")
    repo.write("deploy/.ENV.prod", "")
    start = repo.json("quickstart")
    assert (start["status"], start["steps"][0]) == ("needs-init", "boulder init")
    found = repo.json("inspect")
    assert found["detected"] == ["Python"]
    assert "deploy/.ENV.prod" in found["risks"][-1]
    repo.boulder("init").ok()
    assert repo.json("quickstart")["status"] == "ready"


def test_doctor_names_the_oldest_git(project, home, monkeypatch):
    real = shutil.which("git")
    (home / "git").write_text(
        f'#!/bin/sh\ntest "$1" = --version || exec {real} "$@"\necho "git version $CLAIMED"\n'
    )
    (home / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    monkeypatch.setenv("CLAIMED", "2.34.0")
    project.boulder("doctor").ok()
    monkeypatch.setenv("CLAIMED", "2.9.5 (Apple Git-1)")
    assert "This is git 2.9. Boulder needs git 2.34" in project.boulder("doctor").ok(1).out


def test_doctor_looks_in_a_checks_own_folder(project):
    project.write("api/run", "#!/bin/sh\n").chmod(0o755)
    project.checks(api={"run": "./run | cat", "cwd": "api"})
    assert project.json("doctor")["status"] == "pass"
    project.checks(api={"run": "./run", "cwd": "apo"}, other="echo later")
    found = issues(project.json("doctor", code=1))
    assert {"check.folder_missing", "check.tool_missing", "check.only_prints"} <= found.keys()


def test_quickstart_points_out_a_key_that_the_repo_does_not_trust(project, home, monkeypatch):
    project.boulder("evidence", "trust", "first").ok()
    project.commit()
    assert project.json("quickstart")["checks"][-1]["status"] == "pass"
    monkeypatch.setenv("BOULDER_HOME", str(home / "teammate"))
    keys = project.json("quickstart")["checks"][-1]
    assert keys["status"] == "todo"
    assert "does not trust your key" in keys["evidence"]
