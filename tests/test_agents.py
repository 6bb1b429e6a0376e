"""Boulder's entries in a host's file: what `init` writes, and what `doctor` makes of it."""

import json
import os

import pytest

from boulder.agents import HOSTS, HostSettings
from tests.support.repo import FIXTURES

EVENTS = ["start", "tool", "stop"]
CLAUDE = HOSTS["claude"]
OWN = {"hooks": [{"type": "command", "command": "say 끝 // done"}]}


def issues(repo):
    found = repo.json("doctor", "--dry-run")["issues"]
    return {issue["id"] for issue in found if issue["id"].startswith("hooks.")}


@pytest.mark.parametrize("host", HOSTS)
def test_the_entries_never_change_since_that_would_end_their_trust(host):
    golden = (FIXTURES / f"hooks-v1/{host}.json").read_text()
    assert HostSettings(HOSTS[host], b"").with_entries(EVENTS) == golden


def test_an_entry_does_no_harm_where_the_command_is_missing(folder):
    entry = HOSTS["gemini"].command("tool")
    done = folder.run("/bin/sh", "-c", entry, env={"PATH": "/nowhere"})
    assert (done.code, done.out, done.err) == (0, "", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_entries_keep_their_places_and_the_file_its_layout(encoding):
    before = {"z": 1, "hooks": {"Stop": [OWN], "Other": []}, "a": [None]}
    text = json.dumps(before, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    merged = HostSettings(CLAUDE, text.encode(encoding)).with_entries(EVENTS)
    after = json.loads(merged)
    assert (list(after), after["hooks"]["Stop"][0], after["a"]) == (list(before), OWN, [None])
    assert merged.startswith('{\r\n\t"z"')
    assert HostSettings(CLAUDE, merged.encode()).missing == []


@pytest.mark.parametrize(
    "text",
    ["// mine\n{}", '{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"a":1,"a":2}'],
)
def test_a_file_that_could_lose_something_is_not_merged(text):
    assert HostSettings(CLAUDE, b"{}").with_entries(EVENTS)
    assert HostSettings(CLAUDE, text.encode()).with_entries(EVENTS) is None


def test_init_shows_the_lines_for_such_a_file_and_knows_them_once_added(project):
    def init():
        return project.json("init", "--bare", "--wire", "--agent", "gemini")

    file = project.write(".gemini/settings.json", "// boulder-hook gemini stop\n{}")
    lines = init()["linesToAdd"][".gemini/settings.json"]
    assert (file.read_text()[-2:], len(json.loads(lines)["hooks"])) == ("{}", 3)
    file.write_text(f"// mine\n{lines}")
    assert (init()["linesToAdd"], init()["written"]) == ({}, [])


def test_a_link_or_a_file_in_the_folders_place_is_left_alone(project, tmp_path):
    shared = tmp_path / "shared.json"
    shared.write_text("{}")
    (project.root / ".gemini").mkdir()
    (project.root / ".gemini/settings.json").symlink_to(shared)
    project.write(".codex", "")
    for host in ("gemini", "codex"):
        done = project.json("init", "--bare", "--agent", host)
        assert list(done["linesToAdd"]) == [HOSTS[host].settings_file]
    assert shared.read_text() == "{}"


def test_a_second_init_changes_nothing_and_its_files_break_no_scope(project):
    project.boulder("intake", "Change calc").ok()
    project.boulder("plan", "--allow", "calc.py").ok()
    assert ".codex/hooks.json" in project.json("init", "--agent", "codex")["written"]
    before = project.files()
    project.boulder("init", "--agent", "codex").ok()
    assert project.files() == before
    project.append("calc.py", "# more\n")
    project.boulder("execute", "--local").ok()


def test_doctor(project, monkeypatch):
    assert issues(project) == set()
    file = project.write(CLAUDE.settings_file, HostSettings(CLAUDE, b"").with_entries(["stop"]))
    assert issues(project) == {"hooks.incomplete"}
    project.boulder("init", "--bare", "--agent", "claude").ok()
    assert issues(project) == {"hooks.sandbox_result"}
    states = project.json("doctor", "--dry-run")["hooks"]
    assert [state["host"] for state in states if state["installed"]] == ["claude"]

    file.write_text(json.dumps(json.loads(file.read_text()) | {"disableAllHooks": True}))
    project.write(".venv/bin/boulder-hook", "").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.root}/.venv/bin:{os.environ['PATH']}")
    assert {"hooks.disabled", "hooks.program_in_work_tree"} < issues(project)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    assert "hooks.program_missing" in issues(project)


def test_a_released_file_gains_an_entry_for_claudes_other_shells(project):
    golden = json.loads((FIXTURES / "hooks-v1/claude.json").read_bytes())
    file = project.write(CLAUDE.settings_file, json.dumps(golden))
    assert issues(project) == {"hooks.incomplete", "hooks.sandbox_result"}
    project.boulder("init", "--bare", "--agent", "claude").ok()
    assert issues(project) == {"hooks.sandbox_result"}
    after = json.loads(file.read_text())
    assert after["hooks"]["PreToolUse"].pop()["matcher"] == "Monitor|PowerShell"
    assert after == golden
    for matcher in ("*", "", ".*", "Bash|PowerShell|Monitor"):
        golden["hooks"]["PreToolUse"][0]["matcher"] = matcher
        assert HostSettings(CLAUDE, json.dumps(golden).encode()).missing_entries() == []


def test_the_host_in_use_is_named_but_a_profile_stays_as_it_was(project, monkeypatch):
    resolved = project.json("profile", "resolve")
    project.write(CLAUDE.settings_file, HostSettings(CLAUDE, b"").with_entries(EVENTS))
    assert "local, by claude" in project.boulder("pipeline").out
    monkeypatch.setenv("GEMINI_CLI", "1")
    assert "local, by gemini" in project.boulder("pipeline").out
    assert project.json("profile", "resolve") == resolved
