"""What `init --agent` does to a host's settings file."""

import os
from dataclasses import dataclass
from pathlib import Path

from boulder.errors import BoulderError
from boulder.hosts import settings
from boulder.hosts.base import Host
from boulder.repo import limits
from boulder.repo.workspace import State


@dataclass(frozen=True)
class Hooking:
    """The file's new `content`, or else the `lines` that its owner should add."""

    content: bytes | None = None
    lines: str | None = None


def hooking(root: Path, host: Host) -> Hooking:
    events = settings.missing_entries(host, settings.read_settings(root, host))
    if not events:
        return Hooking()
    present = _replaceable(root, host.settings_file)
    if present is not None and (content := settings.merged(host, present, events)):
        return Hooking(content=content)
    return Hooking(lines=settings.entries_text(host, events))


def _replaceable(root: Path, path: str) -> bytes | None:
    """None if it cannot be written, or is a link: that may lead to settings that repos share."""
    try:
        present = State(root).read(path, limits.CONFIG)
    except (BoulderError, OSError):
        return None
    file = root / path
    if file.parent.is_file():
        return None
    if any(each.exists() and not os.access(each, os.W_OK) for each in (file, file.parent)):
        return None
    return present or b""
