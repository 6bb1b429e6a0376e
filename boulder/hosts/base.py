"""What every host answers. The defaults are the form that Codex and Claude Code share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

PROGRAM = "boulder-hook"

Json = dict[str, Any]
Trust = Literal["trusted", "untrusted", "unknown"]


class Action(NamedTuple):
    """What a tool is about to do: write these files, or run this shell script."""

    paths: Sequence[str] = ()
    script: str = ""


class Host(Protocol):
    """`events` has the host's name for `start`, `tool` and `stop`, and `tools` is its matcher.

    `marks` are variables that it sets for the commands it runs. Since an entry is never rewritten,
    `more_tools` get one of their own.
    """

    name: str
    title: str
    settings_file: str
    skill_file: str
    marks: Sequence[str]
    tools: str
    more_tools: Sequence[str] = ()
    how_to_trust: str
    events: Mapping[str, str] = {"start": "SessionStart", "tool": "PreToolUse", "stop": "Stop"}

    def action(self, tool: str, given: Json) -> Action:
        """Read one call of a tool."""

    def is_own(self, payload: Json) -> bool:
        """Whether this host made the call, and not another program that reads its settings."""
        return True

    def handler(self, event: str, command: str, seconds: int) -> Json:
        return {"type": "command", "command": command, "timeout": seconds}

    def briefing(self, text: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}

    def denial(self, reason: str) -> Json:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def sending_back(self, reason: str) -> Json:
        return {"decision": "block", "reason": reason}

    def switch_off(self, settings: Json) -> str | None:
        """The setting that turns the hooks off, if these have one."""
        return None

    def trust(self, root: Path) -> Trust:
        """Whether the person has let the host run the hooks. It may start the host to ask."""
        return "unknown"
