"""Asking Codex which hooks it trusts. Only the person grants that, so nothing here writes."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from boulder.hosts.base import PROGRAM, Trust
from boulder.repo.process import supervise
from boulder.version import VERSION

_SECONDS = 20
_QUESTION = 2
_OFFLINE = (
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "features.plugins=false",
)


def hook_trust(root: Path) -> Trust:
    program = shutil.which("codex")
    if program is None or Path(os.path.realpath(program)).is_relative_to(root):
        return "unknown"
    try:
        [listing] = _ask(program, root)["result"]["data"]
        ours = [hook for hook in listing["hooks"] if PROGRAM in (hook.get("command") or "")]
        # An untrusted folder lists none.
        if ours and all(map(_would_run, ours)):
            return "trusted"
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return "unknown"  # another version, or a sandbox that it cannot start in
    return "untrusted"


def _would_run(hook: Any) -> bool:
    return hook["trustStatus"] in ("trusted", "managed") and hook.get("enabled", True)


def _ask(program: str, root: Path) -> Any:
    client = {"clientInfo": {"name": "boulder", "version": VERSION}}
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": _QUESTION, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    ]
    reading, writing = os.pipe()  # it stays open, since Codex leaves at the end of its input
    with (
        open(reading, "rb") as stdin,
        open(writing, "wb", buffering=0) as requests,
        tempfile.NamedTemporaryFile(prefix="boulder-codex-") as said,
        open(os.devnull, "wb") as nowhere,
    ):
        requests.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
        supervise(
            [program, *(f"--config={setting}" for setting in _OFFLINE), "app-server"],
            cwd=Path("/"),
            env=os.environ,
            stdin=stdin,
            stdout=said,
            stderr=nowhere,
            timeout=_SECONDS,
            should_stop=lambda: _answer(Path(said.name)) is not None,
        )
        return _answer(Path(said.name))


def _answer(said: Path) -> Any:
    whole_lines = said.read_bytes().split(b"\n")[:-1]
    return next((m for m in map(json.loads, whole_lines) if m.get("id") == _QUESTION), None)
