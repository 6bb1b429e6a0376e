"""Boulder's entries in a host's settings file.

Codex trusts an entry by its text and its position. So an entry is only ever appended, one that is
there is never rewritten, and the text of a new one stays the same from version to version.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from boulder.errors import BoulderError
from boulder.hosts import HOSTS
from boulder.hosts.base import PROGRAM, Host, Json
from boulder.repo import limits
from boulder.repo.documents import lenient_text, load_json
from boulder.repo.files import read_file

MORE_TOOLS = "more-tools"
_SECONDS = {"start": 60, "tool": 30, "stop": 120}
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*+|(?s:/\*.*?(?:\*/|\Z))')


def command(host: Host, event: str) -> str:
    """PYTHONPATH could name the repo. And to Gemini, a missing command's exit code means no."""
    return f"PYTHONPATH= {PROGRAM} {host.name} {event} 2>/dev/null || true"


def read_settings(root: Path, host: Host) -> bytes:
    """Empty where there is nothing that can be read."""
    with suppress(BoulderError, OSError):
        return read_file(root / host.settings_file, limits.CONFIG) or b""
    return b""


def missing_events(host: Host, data: bytes) -> list[str]:
    """By the text, so that a file with comments counts, and so does an entry that was adjusted."""
    text = _without_comments(data)
    return [event for event in host.events if not _calls(text, host, event)]


def missing_entries(host: Host, data: bytes) -> list[str]:
    """The missing events, and `MORE_TOOLS` if one of those does not reach the hook."""
    events = missing_events(host, data)
    return [*events, MORE_TOOLS] if unwatched_tools(host, data) else events


def unwatched_tools(host: Host, data: bytes) -> list[str]:
    """Those of the host's `more_tools` that no entry of Boulder's matches."""
    matchers = []
    with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
        groups = json.loads(_without_comments(data))["hooks"][host.events["tool"]]
        matchers = [g.get("matcher") or "*" for g in groups if _calls(json.dumps(g), host, "tool")]
    return [tool for tool in host.more_tools if not any(_matches(m, tool) for m in matchers)]


def switch_off(host: Host, data: bytes) -> str | None:
    with suppress(ValueError, RecursionError):
        if isinstance(settings := json.loads(_without_comments(data)), dict):
            return host.switch_off(settings)
    return None


def entries_text(host: Host, events: list[str]) -> str:
    return _text(_with_entries({}, host, events), like="")


def merged(host: Host, data: bytes, events: list[str]) -> bytes | None:
    """The file with these events' entries. None if writing it again could lose something."""
    before = lenient_text(data)
    try:
        settings = {}
        if before.strip():
            settings = load_json(data, "input.invalid", host.settings_file)
        if not _has_known_shape(settings):
            return None
        return _text(_with_entries(settings, host, events), like=before).encode()
    except (BoulderError, ValueError):
        return None


def host_in_use(root: Path) -> Host | None:
    """The one that runs this command, else the only one that this repo has hooks for."""
    found = [host for host in HOSTS.values() if any(map(os.environ.get, host.marks))]
    if not found:
        found = [h for h in HOSTS.values() if not missing_events(h, read_settings(root, h))]
    if len(found) != 1:
        return None
    return found[0]


def _calls(text: str, host: Host, event: str) -> bool:
    return re.search(rf"""{PROGRAM}\\?["']? +{host.name} +{event}\b""", text) is not None


def _matches(matcher: object, tool: str) -> bool:
    with suppress(re.error):
        return matcher == "*" or re.fullmatch(str(matcher), tool) is not None
    return False


def _without_comments(data: bytes) -> str:
    return _COMMENT.sub(r"\1", lenient_text(data))


def _has_known_shape(settings: Any) -> bool:
    if not isinstance(settings, dict):
        return False
    hooks = settings.get("hooks", {})
    return isinstance(hooks, dict) and all(isinstance(groups, list) for groups in hooks.values())


def _with_entries(settings: Json, host: Host, events: list[str]) -> Json:
    hooks = dict(settings.get("hooks", {}))
    matchers = {"tool": host.tools, MORE_TOOLS: "|".join(host.more_tools)}
    for entry in events:
        event = "tool" if entry in matchers else entry
        group: Json = {"hooks": [host.handler(event, command(host, event), _SECONDS[event])]}
        if entry in matchers:
            group = {"matcher": matchers[entry], **group}
        hooks[host.events[event]] = [*hooks.get(host.events[event], []), group]
    return settings | {"hooks": hooks}


def _text(settings: Json, like: str) -> str:
    """With the indentation and the line ends of `like`."""
    indent = next(iter(re.findall(r"\n([ \t]+)\S", like)), "  ")
    text = json.dumps(settings, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"
    if "\r\n" in like:
        return text.replace("\n", "\r\n")
    return text
