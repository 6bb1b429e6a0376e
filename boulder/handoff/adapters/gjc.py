"""The built-in adapter for gajae-code's `gjc`, with its tools off."""

import os
from pathlib import Path

from boulder.errors import BoulderError
from boulder.handoff.adapters.command import CommandAdapter, digest
from boulder.handoff.adapters.confinement import (
    ProgramMissing,
    Sandbox,
    confined,
    hidden_folders,
    locate,
)
from boulder.repo import limits
from boulder.repo.files import read_file

_OPTIONS = ("-p", "--no-session", "--no-tools", "--no-mcp", "--no-lsp", "--no-rules", "--no-title")
_INSTRUCTION = "Do what the attached packet asks, and reply in the format that it gives."
_MODELS = {"kimi-k2.7": "kimi-code/kimi-k2.7-code"}
_QUIET = {"GJC_NOTIFICATIONS": "0"}
_SETTINGS_FILES = ("agent/config.yml", "agent/models.yml", "agent/.env", ".env")
_SMOKE_COMMANDS = (
    "gjc mcp-serve coordinator --check --json",
    "gjc setup hermes --root . --smoke",
)
_SMOKE_SECONDS = 20


class GjcAdapter(CommandAdapter):
    built_in = True

    def _command(self) -> list[str]:
        return ["gjc"]

    def _arguments(self, model: str | None) -> list[str]:
        chosen = ["--model", _MODELS.get(model, model)] if model else []
        return [*_OPTIONS, *chosen, "@packet.json", _INSTRUCTION]

    def _writable(self) -> list[Path]:
        # The whole folder: its login is in a database, which a copy could not refresh.
        return [_state_folder()]

    def _settings_digest(self) -> str:
        paths = (_state_folder() / name for name in _SETTINGS_FILES)
        return digest(repr([read_file(path, limits.CONFIG, str(path)) for path in paths]))

    def _set_up_home(self, sandbox: Sandbox) -> None:
        sandbox.env.update(_QUIET)
        if _state_folder().is_dir():
            (sandbox.home / ".gjc").symlink_to(os.path.realpath(_state_folder()))

    def _deliver(self, sandbox: Sandbox, argv: list[str], packet: bytes) -> str:
        # gjc does not read stdin reliably.
        (sandbox.cwd / "packet.json").write_bytes(packet)
        return self._run(sandbox, argv).stdout.decode(errors="replace")


def smoke_test_gjc(root: Path) -> list[tuple[str, bool]]:
    """Return each of gjc's smoke commands, and whether it passed."""
    return [(command, _passes(root, command.split())) for command in _SMOKE_COMMANDS]


def _passes(root: Path, argv: list[str]) -> bool:
    try:
        program = locate(argv, avoid=hidden_folders(root))
        with confined(root, program, variables=_QUIET) as sandbox:
            return sandbox.run([str(program.path), *argv[1:]], _SMOKE_SECONDS).ended.code == 0
    except (ProgramMissing, BoulderError, OSError):
        return False


def _state_folder() -> Path:
    return Path.home() / ".gjc"
