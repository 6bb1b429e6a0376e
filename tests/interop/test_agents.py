"""The hooks inside the real agents, each with no network but a scripted model."""

import json
import os
from pathlib import Path

import pytest

from tests.interop.codex_network import ORIGIN, run_offline
from tests.interop.test_codex import KEY, PROVIDER
from tests.support.repo import ADDS

SENT_BACK = "no passing result covers them"
COMMANDS = {
    "codex": ["codex", "exec", "-m", "gpt-5.5", "--sandbox", "workspace-write", "Add sub"],
    "claude": ["claude", "-p", "Add sub", "--permission-mode=default", "--allowedTools=Write,Bash"],
    "gemini": ["gemini", "-m", "gemini-2.5-pro", "--approval-mode=yolo", "-p", "Add sub"],
}
SUB = "def sub(a, b):\n    return a - b\n"


@pytest.fixture
def agents(outside_env, tools, home, monkeypatch):
    """The copies that `nox -s interop` installed, each with settings that know only loopback."""
    folder = tools / "node_modules"
    programs = {
        "codex": Path(outside_env["BOULDER_TEST_CODEX"]),
        # Its launcher needs an install script, which the session does not run.
        "claude": next(folder.glob("@anthropic-ai/claude-code-*/claude")),
        "gemini": folder / ".bin/gemini",
    }
    for name in ("bin", ".codex", ".gemini", "tmp"):
        (home / name).mkdir()
    for name, program in programs.items():
        (home / "bin" / name).symlink_to(program.resolve())
    # The tests' HOME lies in /tmp, which Codex would otherwise leave writable.
    sandbox = "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
    (home / ".codex/config.toml").write_text(f"allow_login_shell = false\n{PROVIDER}{sandbox}")
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    gemini |= {"privacy": {"usageStatisticsEnabled": False}, "tools": {"useRipgrep": False}}
    (home / ".gemini/settings.json").write_text(json.dumps(gemini))
    variables = {
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "SHELL": "/bin/bash",
        "TMPDIR": f"{home}/tmp",
        **dict.fromkeys(["STAND_IN_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"], KEY),
        **dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], ORIGIN),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def shop(repo, agents):
    repo.write("calc.py", ADDS)
    repo.write(
        "test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
    )
    repo.write("boulder.toml", '[checks.tests]\nrun = "python -m pytest -q"\n')
    return repo


def begin(repo, host):
    repo.boulder("init", "--bare", "--agent", host).ok()
    repo.commit("Start")
    repo.boulder("intake", "Add sub").ok()
    repo.boulder("plan", "--allow", "sub.py").ok()


def trust_codex(repo, home):
    """What a person grants in Codex's terminal, written to this test's own HOME."""
    config = home / ".codex/config.toml"
    with config.open("a") as file:
        file.write(f'[projects."{repo.root}"]\ntrust_level = "trusted"\n')
    ask = "import json, sys, pathlib; from boulder.agents import list_codex_hooks"
    ask += "; print(json.dumps(list_codex_hooks('codex', pathlib.Path.cwd())))"
    answer = json.loads(run_offline(["python", "-c", ask], repo.root, [""]).stdout)
    with config.open("a") as file:
        for hook in answer["result"]["data"][0]["hooks"]:
            file.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def converse(repo, host, answers):
    """What the model was shown before each of its turns."""
    outcome = run_offline(COMMANDS[host], repo.root, answers, host)
    assert outcome.code == 0, outcome.stdout + outcome.stderr
    return [json.dumps(request) for request in outcome.requests if request.get("tools")]


def doctor(repo):
    found = json.loads(run_offline(["boulder", "doctor", "--json"], repo.root, [""]).stdout)
    return found["hooks"][0], {issue["id"]: issue["message"] for issue in found["issues"]}


@pytest.mark.parametrize("host", COMMANDS)
def test_an_agent_is_held_to_the_plan_and_verifies_before_it_stops(host, shop, home):
    begin(shop, host)
    if host == "codex":
        trust_codex(shop, home)
    turns = converse(
        shop,
        host,
        [
            {"write": f"{shop.root}/other.py", "text": SUB},
            {"write": f"{shop.root}/sub.py", "text": SUB},
            {"run": "touch waived; boulder verify --waive trivial"},
            "Done",
            {"run": "boulder verify; touch ~/written; boulder pipeline"},
            "Done, and verified",
        ],
    )
    first_heard = {
        "Scope: sub.py": 0,
        "boulder plan --allow other.py": 1,
        "is a person's decision, so": 3,
        SENT_BACK: 4,
        "result: PASSED": 5,
        f"local, by {host}": 5,
    }
    for words, turn in first_heard.items():
        assert [words in each for each in turns] == [n >= turn for n in range(6)], words
    assert [(shop.root / name).exists() for name in ("other.py", "waived")] == [False, False]

    is_sandboxed = host == "codex"
    assert (home / "written").exists() != is_sandboxed
    assert shop.json("evidence", "fresh")["signed"] != is_sandboxed
    [result] = shop.root.glob("evidence/results/*.json")
    scrutiny = shop.statement(result)["predicate"]["scrutiny"]
    assert (scrutiny["examined"], scrutiny["unknown"]) == (["tests"], [])
    if is_sandboxed:
        assert "counts for nothing at the gate" in doctor(shop)[1]["hooks.sandbox_result"]


def test_in_codexs_sandbox_copies_work_and_a_key_that_exists_signs(shop, home):
    begin(shop, "codex")
    shop.boulder("evidence", "key").ok()
    shop.write("calc.py", ADDS.replace("+", "*"))
    shop.write("test_calc.py", shop.read("test_calc.py").replace("== 3", "== 2"))
    turns = converse(shop, "codex", [{"run": "boulder verify"}, "It failed"])
    assert "tests.contradicted" in turns[-1]
    [result] = shop.root.glob("evidence/results/*.json")
    assert json.loads(result.read_text())["signatures"]


@pytest.mark.parametrize("host", COMMANDS)
def test_a_model_that_never_verifies_is_let_go(host, shop, home):
    begin(shop, host)
    if host == "codex":
        trust_codex(shop, home)
    turns = converse(shop, host, [{"write": f"{shop.root}/sub.py", "text": SUB}, "Done"])
    assert [SENT_BACK in turn for turn in turns] == [False, False, True, True]


def test_doctor_asks_codex_and_the_users_own_hook_keeps_its_trust(shop, home):
    own = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch own-ran"}]}]}}
    shop.write(".codex/hooks.json", json.dumps(own))
    trust_codex(shop, home)
    begin(shop, "codex")
    state, issues = doctor(shop)
    assert (state["trusted"], "hooks.untrusted" in issues) == (False, True)

    converse(shop, "codex", [{"write": "other.py", "text": SUB}, "Done"])
    assert (shop.root / "own-ran").exists()
    assert (shop.root / "other.py").exists()  # untrusted hooks are skipped without a word

    config = home / ".codex/config.toml"
    config.write_text(config.read_text().partition("[projects.")[0])
    trust_codex(shop, home)
    state, issues = doctor(shop)
    assert (state["trusted"], "hooks.untrusted" in issues) == (True, False)


def test_gemini_goes_on_where_the_command_is_missing(shop, home, tool_folder, monkeypatch):
    begin(shop, "gemini")
    for program in tool_folder.iterdir():
        if program.name != "boulder-hook":
            (home / "bin" / program.name).symlink_to(program)
    monkeypatch.setenv("PATH", f"{home}/bin")
    turns = converse(shop, "gemini", [{"write": f"{shop.root}/other.py", "text": SUB}, "Done"])
    assert (len(turns), shop.read("other.py")) == (2, SUB)
