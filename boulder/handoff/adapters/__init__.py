"""The transports: a chat endpoint, a confined command, or text to paste."""

from pathlib import Path

from boulder.config.user import AdapterConfig, UserConfig
from boulder.errors import BoulderError, did_you_mean
from boulder.handoff.adapters.base import Adapter, Channel, Paste

__all__ = ["BUILT_IN", "Adapter", "Channel", "available_confinement", "find_adapter", "probe_gjc"]

BUILT_IN: tuple[str, ...] = ("gajae-code", "lazycodex", "codex-exec", "paste")


def find_adapter(name: str, user: UserConfig) -> Adapter | None:
    """The user's adapter of that name in any letter case, else the built-in one."""
    name = name.lower()
    if name == "paste":
        return Paste()
    config = next((each for key, each in user.adapters.items() if key.lower() == name), None)
    if config and config.url:
        from boulder.handoff.adapters.chat import ChatAdapter

        return ChatAdapter(name, config)
    if config and config.command:
        from boulder.handoff.adapters.command import CommandAdapter

        return CommandAdapter(name, config)
    if name in BUILT_IN:
        return _built_in(name, config or AdapterConfig())
    if config:
        hint = did_you_mean(name, list(BUILT_IN))
        message = f'Your config.toml: [adapters.{name}] needs "url" or "command". Add one.{hint}'
        raise BoulderError("config.invalid", message)
    return None


def available_confinement(root: Path) -> str | None:
    """The first confinement that really hides `root` on this machine."""
    from boulder.handoff.adapters.confinement import Needs, confined

    try:
        with confined(root, Needs()) as sandbox:
            return sandbox.confinement
    except BoulderError:
        return None


def probe_gjc(root: Path) -> list[tuple[str, bool]]:
    """Each of gjc's smoke commands, and whether it passed."""
    from boulder.handoff.adapters.gjc import probe

    return probe(root)


def _built_in(name: str, config: AdapterConfig) -> Adapter:
    if name == "gajae-code":
        from boulder.handoff.adapters.gjc import GjcAdapter

        return GjcAdapter(name, config)
    from boulder.handoff.adapters.codex import CodexAdapter, LazyCodexAdapter

    return (LazyCodexAdapter if name == "lazycodex" else CodexAdapter)(name, config)
