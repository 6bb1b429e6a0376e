"""An administrator's settings for Codex, in a folder that stands for /etc/codex."""

import tomllib

import pytest

from boulder.handoff.adapters import codex as codex_settings

GATEWAY = 'model_provider = "{0}"\n[model_providers.{0}]\nbase_url = "https://{0}.invalid/v1"\n'


@pytest.fixture
def layers(tmp_path, monkeypatch, install):
    install("codex", 'cat "$CODEX_HOME/config.toml" >reply.txt')
    for name in ("system", "user"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(codex_settings, "SYSTEM", tmp_path / "system")
    monkeypatch.setattr(codex_settings, "_DEVICE_PROFILES", tmp_path / "user")
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "user"))
    return tmp_path


def test_a_gateway_that_only_the_system_sets_is_used(layers, define, send):
    (layers / "system/config.toml").write_text(GATEWAY.format("company"))
    (layers / "user/config.toml").write_text('[model_providers.company]\nname = "Mine"')
    seen = tomllib.loads(send(define("codex-exec")))
    provider = seen["model_providers"][seen["model_provider"]]
    assert (provider["base_url"], provider["name"]) == ("https://company.invalid/v1", "Mine")


def test_review_names_the_provider_of_the_highest_layer(layers, define):
    (layers / "system/config.toml").write_text('openai_base_url = "https://proxy.invalid/v1"')
    assert "proxy.invalid" in define("codex-exec").destination(None)
    for file, name in [
        ("user/config.toml", "mine"),
        ("system/managed_config.toml", "managed"),
        ("system/requirements.toml", "required"),
    ]:
        (layers / file).write_text(GATEWAY.format(name))
        assert f"{name}.invalid" in define("codex-exec").destination(None)


@pytest.mark.parametrize("file", ["system/config.toml", "user/com.openai.codex.plist"])
def test_a_layer_that_cannot_be_read_stops_the_send(layers, define, file):
    assert define("codex-exec").missing() is None
    (layers / file).write_text("<not toml")
    assert file in define("codex-exec").missing()
