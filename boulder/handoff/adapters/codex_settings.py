"""The part of a Codex setup that a confined Codex gets: provider, model and login.

Boulder writes these as the confined Codex's user config, which outranks the administrator's
defaults. So it must first read every layer as Codex would, or it would drop a company's gateway.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.documents import load_toml
from boulder.repo.files import read_file

SYSTEM = Path("/etc/codex")
_DEVICE_PROFILES = Path("/Library/Managed Preferences")
_KEPT = (
    "model",
    "model_reasoning_effort",
    "model_context_window",
    "model_verbosity",
    "service_tier",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
# Given as settings, since Codex exits on an unknown name after --disable but ignores one here.
_FEATURES_OFF = (
    "apps browser_use computer_use daemon_auto_start enable_request_compression goals hooks "
    "image_generation memories multi_agent plugins shell_snapshot shell_tool "
    "unbounded_connection_retries unified_exec view_image"
)
_FIXED: dict[str, Any] = {
    "approval_policy": "never",
    "check_for_update_on_startup": False,
    "cli_auth_credentials_store": "file",
    "web_search": "disabled",
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "otel": {"exporter": "none", "metrics_exporter": "none", "trace_exporter": "none"},
    "skills": {"bundled": {"enabled": False}},
    "features": dict.fromkeys(_FEATURES_OFF.split(), False),
}
_NO_RETRY = {"request_max_retries": 0, "stream_max_retries": 0, "supports_websockets": False}
# Codex lets nobody change its own providers, so OpenAI's is declared again under another id.
_OWN_ID = "boulder"
_OPENAI = {"name": "OpenAI", "wire_api": "responses", "requires_openai_auth": True}
_RESERVED = ("ollama", "lmstudio", "amazon-bedrock")


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


@dataclass(frozen=True)
class CodexSettings:
    kept: dict[str, Any]
    provider_id: str
    provider: dict[str, Any]
    login_in_keyring: bool

    @classmethod
    def load(cls) -> Self:
        _refuse_device_profile()
        defaults = _merged(_layer(SYSTEM / "config.toml"), _layer(codex_home() / "config.toml"))
        enforced = _merged(
            _layer(SYSTEM / "managed_config.toml"), _layer(SYSTEM / "requirements.toml")
        )
        config = _merged(defaults, enforced)
        profile = _table(_table(config, "profiles"), str(config.get("profile")))
        config = _merged(config | profile, enforced)
        provider_id = str(config.get("model_provider", "openai"))
        provider = _table(_table(config, "model_providers"), provider_id)
        kept = {key: config[key] for key in _KEPT if key in config}
        if provider_id == "openai":
            provider_id, provider = _OWN_ID, dict(_OPENAI)
            if url := config.get("openai_base_url"):
                provider["base_url"] = url
            if url and "model_provider" in enforced:
                kept["openai_base_url"] = url  # Codex will use its own provider, not Boulder's
        in_keyring = config.get("cli_auth_credentials_store") in ("keyring", "auto")
        return cls(kept, provider_id, provider, in_keyring)

    @property
    def base_url(self) -> str | None:
        url = self.provider.get("base_url") or self.kept.get("chatgpt_base_url")
        return str(url) if url else None

    @property
    def key_variable(self) -> str | None:
        return str(self.provider["env_key"]) if "env_key" in self.provider else None

    @property
    def uses_login(self) -> bool:
        return bool(self.provider.get("requires_openai_auth")) and not self.key_variable

    def variables(self) -> list[str]:
        names = [self.key_variable, "CODEX_API_KEY" if self.uses_login else None]
        names += _table(self.provider, "env_http_headers").values()
        return [str(name) for name in names if name]

    def secrets(self) -> list[str]:
        tables = (_table(self.provider, name) for name in ("http_headers", "query_params"))
        values = [value for table in tables for value in table.values()]
        return [
            str(value) for value in (*values, self.provider.get("experimental_bearer_token", ""))
        ]

    def config(self) -> dict[str, Any]:
        """The whole config.toml of the confined Codex."""
        providers = {}
        if self.provider and self.provider_id in _RESERVED:
            providers[self.provider_id] = self.provider
        elif self.provider:
            providers[self.provider_id] = self.provider | _NO_RETRY
        return (
            self.kept | _FIXED | {"model_provider": self.provider_id, "model_providers": providers}
        )


def _refuse_device_profile() -> None:
    for profile in _DEVICE_PROFILES.glob("**/com.openai.codex.plist"):
        what = f"{profile} manages Codex, and Boulder cannot tell which provider it sets."
        raise BoulderError("adapter.unavailable", f"{what} Use another adapter.")


def _layer(path: Path) -> dict[str, Any]:
    data = read_file(path, limits.CONFIG, str(path)) or b""
    return load_toml(data, "adapter.unavailable", str(path))


def _merged(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    merged = lower | upper
    for key, value in upper.items():
        if isinstance(value, dict):
            merged[key] = _merged(_table(lower, key), value)
    return merged


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}
