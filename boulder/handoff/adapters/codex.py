"""`codex exec`, with the user's login and provider and nothing else of their setup."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from boulder.errors import BoulderError
from boulder.handoff.adapters import codex_settings
from boulder.handoff.adapters.codex_settings import CodexSettings, codex_home
from boulder.handoff.adapters.command import CommandAdapter, digest
from boulder.handoff.adapters.masking import masked
from boulder.handoff.adapters.sandbox import Output, Sandbox
from boulder.repo import limits
from boulder.repo.files import write_file
from boulder.repo.listing import peek

_OPTIONS = (
    "--skip-git-repo-check --ephemeral --ignore-rules --sandbox read-only --color never --json"
)
_WITH_EFFORT = re.compile(r"((?:gpt-|o\d|codex-).*)-(minimal|low|medium|high|xhigh)")
_REPLY = "reply.txt"
_LOGIN_COPY = ".codex/auth.json"
_LAZYCODEX_PLUGIN = "plugins/cache/sisyphuslabs/omo/*/.codex-plugin/plugin.json"


class CodexAdapter(CommandAdapter):
    built_in = True
    _lent = b""

    def missing(self) -> str | None:
        if reason := super().missing():
            return reason
        try:
            settings = CodexSettings.load()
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
    def _codex(self) -> CodexSettings:
        """Read once, so that the provider in use is the one that was approved."""
        try:
            return CodexSettings.load()
        except (BoulderError, OSError):
            return CodexSettings({}, "unknown", {}, False)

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
        return [*super()._readable(), codex_settings.SYSTEM]

    def _settings(self, model: str | None) -> str:
        system = codex_settings.SYSTEM
        managed = [peek(system, path.name, limits.CONFIG.size) for path in sorted(system.glob("*"))]
        return digest(json.dumps([self._codex.config(), managed], sort_keys=True, default=str))

    def _note(self) -> str:
        url = self._codex.base_url
        return f" (provider {masked(url, self._codex.secrets())})" if url else ""

    def _secrets(self) -> list[str]:
        stored = re.findall(r':\s*"([^"]{8,})"', _saved_login().decode(errors="replace"))
        return [*super()._secrets(), *self._codex.secrets(), *stored]

    def _complaint(self, output: Output) -> str:
        for line in reversed(output.stdout.splitlines()):
            with suppress(ValueError, RecursionError):
                match json.loads(line):
                    case {"type": "turn.failed", "error": {"message": str(message)}}:
                        return message
        return output.stderr

    def _furnish(self, sandbox: Sandbox, model: str | None) -> None:
        import tomlkit

        folder = sandbox.home / ".codex"
        folder.mkdir()
        sandbox.env["CODEX_HOME"] = str(folder)
        (folder / "config.toml").write_bytes(tomlkit.dumps(self._codex.config()).encode())
        if self._codex.provider.get("requires_openai_auth") and (login := _saved_login()):
            write_file(sandbox.home / _LOGIN_COPY, login, mode=0o600)
            self._lent = login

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
        if self._lent and login != self._lent and _saved_login() == self._lent:
            with suppress(ValueError, RecursionError, OSError):
                if isinstance(json.loads(login), dict):
                    write_file(_login(), login, mode=0o600)
                    self._lent = login


class LazyCodexAdapter(CodexAdapter):
    """The plugin's workflows need the repo, so this too is plain Codex, with the lane's model."""

    def missing(self) -> str | None:
        if not any(codex_home().glob(_LAZYCODEX_PLUGIN)):
            return (
                'The LazyCodex plugin is not installed in Codex. Install it, or use "codex-exec".'
            )
        return super().missing()


def _login() -> Path:
    return Path(os.path.realpath(codex_home() / "auth.json"))


def _saved_login() -> bytes:
    return peek(_login().parent, _login().name, limits.CONFIG.size)
