"""The built-in adapters for `codex exec`, which gets the user's login and provider and no more.

Boulder writes these as the confined Codex's user config, which outranks the administrator's
defaults. So it must first read every layer as Codex would, or it would drop a company's gateway.
"""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from boulder.errors import BoulderError
from boulder.handoff.adapters import masked
from boulder.handoff.adapters.command import CommandAdapter, digest
from boulder.handoff.adapters.confinement import Output, Sandbox
from boulder.repo import limits
from boulder.repo.documents import load_toml
from boulder.repo.files import peek, read_file, write_file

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

_OPTIONS = (
    "--skip-git-repo-check --ephemeral --ignore-rules --sandbox read-only --color never --json"
)
_WITH_EFFORT = re.compile(r"((?:gpt-|o\d|codex-).*)-(minimal|low|medium|high|xhigh)")
_REPLY = "reply.txt"
_LOGIN_COPY = ".codex/auth.json"
_LAZYCODEX_PLUGIN = "plugins/cache/sisyphuslabs/omo/*/.codex-plugin/plugin.json"


@dataclass(frozen=True)
class _Settings:
    """The part of a Codex setup that a confined Codex gets: provider, model and login."""

    kept: dict[str, Any]
    provider_id: str
    provider: dict[str, Any]
    login_in_keyring: bool

    @classmethod
    def load(cls) -> Self:
        _refuse_device_profile()
        defaults = _merged(_layer(SYSTEM / "config.toml"), _layer(_codex_home() / "config.toml"))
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
        values.append(self.provider.get("experimental_bearer_token", ""))
        return list(map(str, values))

    def config(self) -> dict[str, Any]:
        """Return the whole config.toml of the confined Codex."""
        providers = {}
        if self.provider and self.provider_id in _RESERVED:
            providers[self.provider_id] = self.provider
        elif self.provider:
            providers[self.provider_id] = self.provider | _NO_RETRY
        chosen = {"model_provider": self.provider_id, "model_providers": providers}
        return self.kept | _FIXED | chosen


class CodexAdapter(CommandAdapter):
    built_in = True
    _copied_login = b""

    def missing(self) -> str | None:
        if reason := super().missing():
            return reason
        try:
            settings = _Settings.load()
        except BoulderError as error:
            return error.message
        except OSError as error:
            return f"Cannot read {error.filename}: {error.strerror}. Check its permissions."
        if settings.key_variable and not os.environ.get(settings.key_variable):
            return f"Codex's provider needs the variable {settings.key_variable}. Set it."
        if settings.uses_login and settings.login_in_keyring and not self._has_login():
            return (
                "Codex keeps its login in the keyring, which a confined program cannot reach. "
                'Set cli_auth_credentials_store = "file" in its config.toml and run `codex login`.'
            )
        return None

    @cached_property
    def _codex(self) -> _Settings:
        """Read the settings once, so that the provider in use is the one that was approved."""
        try:
            return _Settings.load()
        except (BoulderError, OSError):
            return _Settings({}, "unknown", {}, False)

    def _has_login(self) -> bool:
        return os.path.isfile(_login()) or bool(os.environ.get("CODEX_API_KEY"))

    def _command(self) -> list[str]:
        return ["codex"]

    def _arguments(self, model: str | None) -> list[str]:
        chosen = ["-m", model] if model else []
        if model and (parts := _WITH_EFFORT.fullmatch(model)):
            chosen = ["-m", parts[1], "-c", f"model_reasoning_effort={parts[2]}"]
        return ["exec", *_OPTIONS.split(), *chosen, "-o", _REPLY, "-"]

    def _variable_names(self) -> list[str]:
        return [*self.config.env, *self._codex.variables()]

    def _readable(self) -> list[Path]:
        # An administrator's rules for Codex still apply.
        return [*super()._readable(), SYSTEM]

    def _settings_digest(self) -> str:
        managed = [peek(SYSTEM, path.name, limits.CONFIG.size) for path in sorted(SYSTEM.glob("*"))]
        return digest(json.dumps([self._codex.config(), managed], sort_keys=True, default=str))

    def _provider(self) -> str:
        url = self._codex.base_url
        return f" (provider {masked(url, self._codex.secrets())})" if url else ""

    def _secrets(self) -> list[str]:
        stored = re.findall(r':\s*"([^"]{8,})"', _saved_login().decode(errors="replace"))
        return [*super()._secrets(), *self._codex.secrets(), *stored]

    def _error_text(self, output: Output) -> str:
        for line in reversed(output.stdout.splitlines()):
            with suppress(ValueError, RecursionError):
                match json.loads(line):
                    case {"type": "turn.failed", "error": {"message": str(message)}}:
                        return message
        return output.stderr

    def _set_up_home(self, sandbox: Sandbox) -> None:
        import tomlkit

        folder = sandbox.home / ".codex"
        folder.mkdir()
        sandbox.env["CODEX_HOME"] = str(folder)
        (folder / "config.toml").write_bytes(tomlkit.dumps(self._codex.config()).encode())
        if self._codex.provider.get("requires_openai_auth") and (login := _saved_login()):
            write_file(sandbox.home / _LOGIN_COPY, login, mode=0o600)
            self._copied_login = login

    def _deliver(self, sandbox: Sandbox, argv: list[str], packet: bytes) -> str:
        try:
            self._run(sandbox, argv, packet, meanwhile=lambda: self._keep_login(sandbox))
        finally:
            self._keep_login(sandbox)
        reply = sandbox.left_behind(sandbox.cwd / _REPLY, limits.REPLY.size + 1)
        limits.REPLY.check(reply, f'The reply of adapter "{self.name}"')
        return reply.decode(errors="replace")

    def _keep_login(self, sandbox: Sandbox) -> None:
        """Save a refreshed login at once, since the refresh has spent the old one.

        A link would not do: Codex renames a new file into the folder of the link's target.
        """
        login = sandbox.left_behind(sandbox.home / _LOGIN_COPY, limits.CONFIG.size)
        # A saved login that has changed meanwhile is the user's own doing, and stays.
        if (
            self._copied_login
            and login != self._copied_login
            and _saved_login() == self._copied_login
        ):
            with suppress(ValueError, RecursionError, OSError):
                if isinstance(json.loads(login), dict):
                    write_file(_login(), login, mode=0o600)
                    self._copied_login = login


class LazyCodexAdapter(CodexAdapter):
    """Plain Codex with the lane's model, since the plugin's workflows need the repo."""

    def missing(self) -> str | None:
        if not any(_codex_home().glob(_LAZYCODEX_PLUGIN)):
            fix = 'Install it, or use "codex-exec".'
            return f"The LazyCodex plugin is not installed in Codex. {fix}"
        return super().missing()


def _codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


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


def _login() -> Path:
    return Path(os.path.realpath(_codex_home() / "auth.json"))


def _saved_login() -> bytes:
    return peek(_login().parent, _login().name, limits.CONFIG.size)
