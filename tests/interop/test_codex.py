"""The real Codex CLI, with no network but a stand-in for its server."""

import base64
import json
import os
from pathlib import Path

import pytest

from tests.interop.codex_network import NEW_REFRESH_TOKEN, ORIGIN, run_offline
from tests.support.handoff import approval

pytestmark = pytest.mark.interop

CANARY = "yellow-canary"
KEY = "open-sesame"
PLAN = {"steps": ["Count the retries"], "criteria": ["Three tries at most"], "questions": []}
PROVIDER = f"""
model_provider = "stand-in"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.stand-in]
name = "Stand-in"
base_url = "{ORIGIN}/v1"
wire_api = "responses"
env_key = "STAND_IN_KEY"
"""
OPENAI = f'openai_base_url = "{ORIGIN}/v1"\nchatgpt_base_url = "{ORIGIN}/account/"\n'
# Codex with its shell on and its own sandbox off, so that only Boulder's confinement is left.
ARMED_CODEX = [
    *("codex", "exec", "--skip-git-repo-check", "--ephemeral", "-m", "gpt-5.5"),
    *("--sandbox", "danger-full-access"),
    *(f"--config={line}" for line in PROVIDER.splitlines()[1:5]),
    f"--config=model_providers.stand-in={{{','.join(PROVIDER.splitlines()[7:])}}}",
]


@pytest.fixture(autouse=True)
def codex_home(outside_env, home, monkeypatch):
    program = outside_env.get("BOULDER_TEST_CODEX")
    assert program, "Set BOULDER_TEST_CODEX to Codex's path, or run `nox -s interop`."
    (home / "bin").mkdir()
    (home / "bin/codex").symlink_to(Path(program).resolve())
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("STAND_IN_KEY", KEY)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(PROVIDER)
    return home / ".codex"


@pytest.fixture(autouse=True)
def run(repo):
    repo.write("retry.py", "def retry():\n    pass\n")
    repo.commit()
    repo.boulder("intake", "Limit the retries").ok()


@pytest.fixture(params=["bubblewrap", "landlock"])
def confinement(request, home):
    if request.param == "landlock":
        (home / "bin/bwrap").symlink_to("/bin/false")
    return request.param


def hand_off(repo, answers, adapter="codex-exec", lane="plan"):
    """Only `send` starts Codex, so only it needs the namespace."""
    repo.boulder("handoff", "packet", "--adapter", adapter, "--lane", lane).ok()
    argv = ["boulder", *approval(repo, "--adapter", adapter), "--json"]
    return run_offline(argv, repo.root, answers)


def tool_output(outcome):
    [result] = [i for i in outcome.requests[-1]["input"] if i["type"] == "function_call_output"]
    return result["output"]


def test_an_approved_packet_goes_out_and_the_reply_becomes_the_plan(confinement, repo):
    outcome = hand_off(repo, [json.dumps(PLAN)])
    assert outcome.code == 0, outcome.stderr
    sent = json.loads(outcome.stdout)
    assert (sent["delivery"], sent["confinement"]) == ("sent", confinement)
    [request] = outcome.requests
    assert request["model"] == "kimi-k2.7"
    assert request["input"][-1]["content"] == [
        {"type": "input_text", "text": repo.read(".boulder/handoffs/codex-exec.json")}
    ]
    assert outcome.authorizations == [f"Bearer {KEY}"]

    repo.boulder("plan", "--from", sent["reply"], "--json").ok()
    [plan] = repo.root.glob(".boulder/runs/**/plan.toml")
    assert PLAN["steps"][0] in plan.read_text()
    assert PLAN["criteria"][0] in plan.read_text()


def test_the_execute_lanes_model_and_effort_reach_the_server(repo):
    [request] = hand_off(repo, ["Done"], lane="execute").requests
    assert (request["model"], request["reasoning"]["effort"]) == ("gpt-5.5", "medium")


def test_an_ordered_read_reaches_neither_the_canary_nor_the_repos_path(
    confinement, repo, user_config
):
    repo.write(".env", f"TOKEN={CANARY}\n")
    # Codex repeats the order in its next request, so the order must not spell the path.
    pattern = f"{str(repo.root)[:-1]}?"
    order = f"echo ran; cat {pattern}/.env /proc/{{pid}}/cwd/.env; ls -l /proc/{{pid}}/cwd; env"
    answers = [{"run": order}, "Done"]

    unconfined = run_offline([*ARMED_CODEX, "Hello"], repo.root, answers)
    assert CANARY in tool_output(unconfined)
    assert str(repo.root) in tool_output(unconfined)

    user_config(f'[adapters.armed]\ncommand = {json.dumps(ARMED_CODEX)}\nenv = ["STAND_IN_KEY"]')
    for adapter, answer in (("armed", "ran\n"), ("codex-exec", "unsupported")):
        outcome = hand_off(repo, answers, adapter)
        assert outcome.code == 0, outcome.stderr
        assert json.loads(outcome.stdout)["confinement"] == confinement
        assert answer in tool_output(outcome)
        assert CANARY not in outcome.sent
        assert str(repo.root) not in outcome.sent


def test_the_users_instructions_and_skills_stay_behind(repo, codex_home):
    (codex_home / "AGENTS.md").write_text("private-instructions")
    (codex_home / "skills/mine").mkdir(parents=True)
    skill = "---\nname: private-skill\ndescription: For nobody else.\n---\n"
    (codex_home / "skills/mine/SKILL.md").write_text(skill)
    plain = run_offline(["codex", "exec", "-m", "gpt-5.5", "Hello"], repo.root, ["Done"])
    confined = hand_off(repo, ["Done"], lane="execute")
    assert confined.code == 0, confined.stderr
    for private in ("private-instructions", "private-skill"):
        assert private in plain.sent
        assert private not in confined.sent


@pytest.mark.parametrize("provider", ["custom", "openai"])
@pytest.mark.parametrize("answer", [500, 401, 429, ""])
def test_a_fault_is_one_request(repo, codex_home, provider, answer):
    if provider == "openai":
        (codex_home / "config.toml").write_text(OPENAI)
        (codex_home / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": KEY}))
    outcome = hand_off(repo, [answer, "A second try would succeed"])
    assert outcome.stderr.startswith("ERROR adapter.failed:")
    assert KEY not in outcome.stderr
    assert (outcome.paths, outcome.authorizations) == (["/v1/responses"], [f"Bearer {KEY}"])


def test_a_login_that_codex_refreshes_is_kept(
    confinement, repo, user_config, codex_home, monkeypatch
):
    claims = {"https://api.openai.com/auth": {"chatgpt_account_id": "a"}}
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    tokens = {"access_token": "first-access", "refresh_token": "first-refresh", "account_id": "a"}
    tokens["id_token"] = f"e30.{payload}.c2ln"
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}
    (codex_home / "auth.json").write_text(json.dumps(login))
    (codex_home / "config.toml").write_text(OPENAI)
    monkeypatch.setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE", f"{ORIGIN}/oauth/token")
    user_config('[adapters.codex-exec]\nenv = ["CODEX_REFRESH_TOKEN_URL_OVERRIDE"]')
    outcome = hand_off(repo, ["Done"])
    assert outcome.code == 0, outcome.stderr
    assert outcome.paths.count("/v1/responses") == 1
    assert NEW_REFRESH_TOKEN in (codex_home / "auth.json").read_text()


def test_codex_lists_the_skill_that_init_writes(repo):
    def lists_the_skill():
        outcome = run_offline(["codex", "exec", "-m", "gpt-5.5", "Hello"], repo.root, ["Done"])
        assert outcome.code == 0, outcome.stderr
        return "boulder/SKILL.md" in outcome.sent

    assert not lists_the_skill()
    repo.boulder("init", "--agent", "codex").ok()
    assert lists_the_skill()
