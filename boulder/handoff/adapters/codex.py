"""`codex exec`, with the user's login and provider and nothing else of their setup."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from boulder.errors import BoulderError
from boulder.handoff.adapters.codex_settings import CodexSettings, codex_home
from boulder.handoff.adapters.command import CommandAdapter, digest
from boulder.handoff.adapters.masking import masked
from boulder.handoff.adapters.sandbox import Output, Sandbox
from boulder.workspace import limits
from boulder.workspace.files import write_file
from boulder.workspace.listing import peek

_OPTIONS = (
    "--skip-git-repo-check --ephemeral --ignore-rules --sandbox read-only --color never --json"
)
_WITH_EFFORT = re.compile(r"((?:gpt-|o\d|codex-).*)-(minimal|low|medium|high|xhigh)")
_REPLY = "reply.txt"
# An administrator's rules for Codex still apply.
_MANAGED = Path("/etc/codex")
_LAZYCODEX_PLUGIN = "plugins/cache/sisyphuslabs/omo/*/.codex-plugin/plugin.json"


class CodexAdapter(CommandAdapter):
    built_in = True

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
        return [*super()._readable(), _MANAGED]

    def _writable(self) -> list[Path]:
        return [_login()] if self._codex.provider.get("requires_openai_auth") else []

    def _settings(self, model: str | None) -> str:
        managed = [peek(_MANAGED, p.name, limits.CONFIG.size) for p in sorted(_MANAGED.glob("*"))]
        return digest(json.dumps([self._codex.config(), managed], sort_keys=True, default=str))

    def _note(self) -> str:
        url = self._codex.base_url
        return f" (provider {masked(url, self._secrets())})" if url else ""

    def _secrets(self) -> list[str]:
        login = peek(_login().parent, _login().name, limits.CONFIG.size).decode(errors="replace")
        stored = re.findall(r':\s*"([^"]{8,})"', login)
        return [*self._secret_variables(), *self._codex.secrets(), *stored]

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
        # A link and not a copy: a refresh spends the old token, and must survive a crash.
        if self._writable() and _login().is_file():
            (folder / "auth.json").symlink_to(_login())

    def _deliver(self, sandbox: Sandbox, argv: list[str], packet: bytes) -> str:
        try:
            self._run(sandbox, argv, packet)
        finally:
            self._keep_replaced_login(sandbox)
        reply = sandbox.left_behind(sandbox.cwd / _REPLY, limits.REPLY.size + 1)
        limits.REPLY.check(reply, f'The reply of adapter "{self.name}"')
        return reply.decode(errors="replace")

    def _keep_replaced_login(self, sandbox: Sandbox) -> None:
        """For a Codex that renames a new file over the link, instead of writing through it."""
        login = sandbox.left_behind(sandbox.home / ".codex/auth.json", limits.CONFIG.size)
        with suppress(ValueError, RecursionError):
            if self._writable() and _login().is_file() and isinstance(json.loads(login), dict):
                write_file(_login(), login)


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
