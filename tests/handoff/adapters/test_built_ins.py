"""Codex and gjc, played by scripts. tests/interop runs the real Codex."""

import json
import os
import tomllib

import pytest

from boulder.errors import BoulderError
from boulder.handoff.adapters.gjc import smoke_test_gjc

CODEX_CONFIG = """
model = "default-model"
model_provider = "company"
developer_instructions = "private"
notify = ["private"]

[model_providers.company]
base_url = "https://me:swordfish@models.invalid/v1"
env_key = "COMPANY_KEY"
request_max_retries = 9

[model_providers.unused]
experimental_bearer_token = "private"

[mcp_servers.private]
command = "private"

[projects."/private/repo"]
trust_level = "trusted"
"""


@pytest.fixture
def codex_home(tmp_path, monkeypatch):
    folder = tmp_path / "codex-home"
    folder.mkdir()
    monkeypatch.setenv("CODEX_HOME", str(folder))
    return folder


def test_gjc_gets_the_packet_as_a_file_and_the_lanes_model(define, send, install, home):
    install("gjc", "printf '%s\\n' \"$@\" $GJC_NOTIFICATIONS; cat packet.json -")
    *options, instruction, notifications, packet = send(
        define("gajae-code"), b"the packet", "kimi-k2.7"
    ).split("\n")
    assert " ".join(options) == (
        "-p --no-session --no-tools --no-mcp --no-lsp --no-rules --no-title "
        "--model kimi-code/kimi-k2.7-code @packet.json"
    )
    assert ("packet" in instruction, notifications, packet) == (True, "0", "the packet")


def test_gjc_can_refresh_its_login(confinement, define, send, install, home):
    (home / ".gjc/agent").mkdir(parents=True)
    (home / ".gjc/agent/agent.db").write_text("old")
    install("gjc", "cd ~/.gjc/agent; cat agent.db; printf new >next; mv next agent.db")
    before = define("gajae-code").definition(None)
    assert send(define("gajae-code")) == "old"
    assert (home / ".gjc/agent/agent.db").read_text() == "new"
    assert define("gajae-code").definition(None) == before
    (home / ".gjc/agent/models.yml").write_text("providers: {}")
    assert define("gajae-code").definition(None) != before


def test_the_gjc_probe_runs_both_smoke_commands_confined(install, folder):
    secret = folder.write("secret", "x")
    assert [passed for _, passed in smoke_test_gjc(folder.root)] == [False, False]
    install("gjc", f'[ "$1" = setup ] && [ -z "$(ls -A)" ] && ! cat {secret}')
    assert smoke_test_gjc(folder.root) == [
        ("gjc mcp-serve coordinator --check --json", False),
        ("gjc setup hermes --root . --smoke", True),
    ]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gpt-5.5-medium", "-m gpt-5.5 -c model_reasoning_effort=medium "),
        ("mistral-medium", "-m mistral-medium "),
        (None, ""),
    ],
)
def test_codex_gets_the_packet_on_stdin_and_the_lanes_model(define, send, install, model, options):
    install("codex", '{ echo "$@"; cat; } >reply.txt')
    reply = send(define("codex-exec"), b"the packet", model)
    assert reply.endswith(f"--json {options}-o reply.txt -\nthe packet")


def test_codex_gets_its_provider_and_no_other_setting(
    define, send, install, codex_home, monkeypatch
):
    (codex_home / "config.toml").write_text(CODEX_CONFIG)
    for name in ("AGENTS.md", "auth.json"):
        (codex_home / name).write_text("private")
    body = f'echo "key = \'$COMPANY_KEY\'"; cat "$CODEX_HOME"/* {codex_home}/AGENTS.md'
    install("codex", f"({body}) >reply.txt; true")
    assert "COMPANY_KEY" in define("codex-exec").missing()
    monkeypatch.setenv("COMPANY_KEY", "passed-on")
    reply = send(define("codex-exec"))
    assert "private" not in reply
    seen = tomllib.loads(reply)
    assert (seen["key"], seen["model"]) == ("passed-on", "default-model")
    assert seen["model_providers"]["company"]["request_max_retries"] == 0


def test_review_shows_and_covers_codexs_provider(define, install, codex_home):
    install("codex", "true")

    def reviewed(config):
        (codex_home / "config.toml").write_text(config)
        adapter = define("codex-exec")
        return json.dumps([adapter.destination(None), adapter.definition(None)])

    first = reviewed(CODEX_CONFIG)
    assert "provider https://***@models.invalid/v1" in first
    assert "swordfish" not in first
    assert reviewed(CODEX_CONFIG.replace("/private/repo", "/other")) == first
    assert reviewed(CODEX_CONFIG.replace("default-model", "other")) != first
    assert "other.invalid" in reviewed('openai_base_url = "https://other.invalid"')


@pytest.mark.parametrize(
    ("config", "expected"),
    [("model = ", "not valid TOML"), ('cli_auth_credentials_store = "keyring"', "keyring")],
)
def test_a_codex_setup_that_cannot_work_is_named(define, install, codex_home, config, expected):
    install("codex", "true")
    assert define("codex-exec").missing() is None
    (codex_home / "config.toml").write_text(config)
    assert expected in define("codex-exec").missing()


def test_a_refreshed_codex_login_is_kept_even_when_the_send_fails(
    define, send, install, codex_home
):
    login = codex_home / "auth.json"
    login.write_text('{"token": "old"}')
    install("codex", "cd $CODEX_HOME; sed s/old/new/ auth.json >next; mv next auth.json; exit 1")
    with pytest.raises(BoulderError, match=r"adapter\.failed"):
        send(define("codex-exec"))
    assert login.read_text() == '{"token": "new"}'
    assert os.stat(login).st_mode & 0o777 == 0o600


def test_a_refreshed_login_is_saved_while_codex_still_runs(define, send, install, codex_home):
    (codex_home / "auth.json").write_text('{"token": "old"}')
    wait = f"until grep -q new {codex_home}/auth.json; do sleep 0.01; done; echo saved >reply.txt"
    install("codex", f"sed -i s/old/new/ $CODEX_HOME/auth.json; {wait}")
    assert send(define("codex-exec", read=[str(codex_home)], timeout=30)) == "saved\n"


def test_a_login_made_during_the_send_is_not_overwritten(define, install, codex_home, folder):
    (codex_home / "auth.json").write_text('{"token": "old"}')
    install("codex", "echo {} >$CODEX_HOME/auth.json; echo done >reply.txt")
    with define("codex-exec").open(folder.root, None) as channel:
        (codex_home / "auth.json").write_text('{"token": "another account"}')
        channel.send(b"{}")
    assert "another account" in (codex_home / "auth.json").read_text()


def test_boulder_follows_no_link_that_codex_leaves(define, send, install, codex_home, folder):
    secret = folder.write("secret.json", '{"from": "the workspace"}')
    (codex_home / "auth.json").write_text("{}")
    install("codex", f"ln -sf {secret} $CODEX_HOME/auth.json; ln -s {secret} reply.txt")
    with pytest.raises(BoulderError, match="empty reply"):
        send(define("codex-exec"))
    assert (codex_home / "auth.json").read_text() == "{}"


def test_lazycodex_is_installed_when_its_plugin_is(define, send, install, codex_home):
    install("codex", "echo done >reply.txt")
    assert "plugin is not installed" in define("lazycodex").missing()
    manifest = codex_home / "plugins/cache/sisyphuslabs/omo/1.0.0/.codex-plugin/plugin.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text("{}")
    assert send(define("lazycodex")) == "done\n"
