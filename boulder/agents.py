"""The hosts that Boulder's hooks run inside, and Boulder's entries in their settings files.

To add a host, write its class and list it in `HOSTS`. The `tool` hook loads this module before
each action of an agent, so what only `init` and `doctor` need is imported where it is used.
"""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.files import read_file
from boulder.version import VERSION

PROGRAM = "boulder-hook"

Json = dict[str, Any]

_MORE_TOOLS = "more-tools"
_SECONDS = {"start": 60, "tool": 30, "stop": 120}
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*+|(?s:/\*.*?(?:\*/|\Z))')
_PATCH_HEADER = re.compile(r"\*\*\* (?:(Add File|Update File|Delete File|Move to): (.+)|End .+)")
_CODEX_OFFLINE = (
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "features.plugins=false",
)


class Action(NamedTuple):
    """What a tool is about to do: write these files, or run this shell script."""

    paths: Sequence[str] = ()
    script: str = ""


class Host(Protocol):
    """A program that runs an agent. The defaults are what Codex and Claude Code share."""

    name: str
    title: str
    settings_file: str
    skill_file: str
    variables: Sequence[str]  # it sets these for the commands that it runs
    tools: str  # the matcher of the `tool` hook
    more_tools: Sequence[str] = ()  # an entry is never rewritten, so these get a second one
    how_to_trust: str
    events: Mapping[str, str] = {"start": "SessionStart", "tool": "PreToolUse", "stop": "Stop"}

    def action(self, tool: str, given: Json) -> Action:
        """Read one call of a tool."""

    def is_own(self, payload: Json) -> bool:
        """Return whether this host made the call, and not a program that reads its settings."""
        return True

    def answer(self, event: str, text: str) -> Json:
        """Return the JSON that briefs the agent, denies its tool, or sends it back to work."""
        if event == "stop":
            return {"decision": "block", "reason": text}
        if event == "start":
            output = {"additionalContext": text}
        else:
            output = {"permissionDecision": "deny", "permissionDecisionReason": text}
        return {"hookSpecificOutput": {"hookEventName": self.events[event], **output}}

    def command(self, event: str) -> str:
        # PYTHONPATH could name the repo. And to Gemini, a missing command's exit code means no.
        return f"PYTHONPATH= {PROGRAM} {self.name} {event} 2>/dev/null || true"

    def handler(self, event: str) -> Json:
        return {"type": "command", "command": self.command(event), "timeout": _SECONDS[event]}

    def off_switch(self, settings: Json) -> str | None:
        """Return the setting that turns the hooks off, if these settings have one."""
        return None

    def trusts_hooks(self, root: Path) -> bool | None:
        """Ask the host whether the person has let it run the hooks. None if it cannot say."""
        return None


class Codex(Host):
    """Codex CLI, which ignores an answer that has one key it does not know."""

    name = "codex"
    title = "Codex CLI"
    settings_file = ".codex/hooks.json"
    skill_file = ".agents/skills/boulder/SKILL.md"
    variables = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
    tools = "apply_patch|Bash"
    how_to_trust = (
        "Start `codex` here, trust the folder, and review the hooks. "
        "Until then, `codex exec` skips them without a word."
    )

    def action(self, tool: str, given: Json) -> Action:
        command = given.get("command", "")
        if isinstance(command, list):
            command = shlex.join(command)
        if tool == "apply_patch":
            return Action(paths=patched_files(command))
        if tool == "Bash":
            return Action(script=command)
        return Action()

    def trusts_hooks(self, root: Path) -> bool | None:
        import shutil

        program = shutil.which("codex")
        if program is None or Path(os.path.realpath(program)).is_relative_to(root):
            return None
        try:
            [listing] = list_codex_hooks(program, root)["result"]["data"]
            ours = [hook for hook in listing["hooks"] if PROGRAM in (hook.get("command") or "")]
            # An untrusted folder lists none.
            return bool(ours) and all(
                hook["trustStatus"] in ("trusted", "managed") and hook.get("enabled", True)
                for hook in ours
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None  # another version, or a sandbox that it cannot start in


class Claude(Host):
    """Claude Code. An answer never says `allow`, which would skip the person's own prompt."""

    name = "claude"
    title = "Claude Code"
    settings_file = ".claude/settings.json"
    skill_file = ".claude/skills/boulder/SKILL.md"
    variables = ("CLAUDECODE",)
    tools = "Edit|MultiEdit|Write|NotebookEdit|Bash"
    more_tools = ("Monitor", "PowerShell")
    how_to_trust = "Start `claude` here, and trust the folder."

    def action(self, tool: str, given: Json) -> Action:
        if tool in ("Edit", "MultiEdit", "Write"):
            return Action(paths=[given["file_path"]])
        if tool == "NotebookEdit":
            return Action(paths=[given["notebook_path"]])
        if tool == "Bash" or tool in self.more_tools:
            return Action(script=given.get("command") or "")  # a Monitor may have a socket instead
        return Action()

    def is_own(self, payload: Json) -> bool:
        # Cursor runs this file's hooks too, with other input and no limit on a loop.
        return "cursor_version" not in payload

    def off_switch(self, settings: Json) -> str | None:
        return "disableAllHooks" if settings.get("disableAllHooks") is True else None


class Gemini(Host):
    """Gemini CLI, which counts in milliseconds and takes most exit codes for a denial."""

    name = "gemini"
    title = "Gemini CLI"
    settings_file = ".gemini/settings.json"
    skill_file = ".agents/skills/boulder/SKILL.md"
    variables = ("GEMINI_CLI",)
    tools = "write_file|replace|run_shell_command"
    how_to_trust = "Start `gemini` here, and trust the folder."
    events = {"start": "SessionStart", "tool": "BeforeTool", "stop": "AfterAgent"}

    def action(self, tool: str, given: Json) -> Action:
        if tool in ("write_file", "replace"):
            return Action(paths=[given["file_path"]])
        if tool == "run_shell_command":
            return Action(script=given["command"])
        return Action()

    def answer(self, event: str, text: str) -> Json:
        if event == "tool":
            return {"decision": "deny", "reason": text}
        return super().answer(event, text)

    def handler(self, event: str) -> Json:
        milliseconds = 1000 * _SECONDS[event]
        return {"name": f"boulder-{event}", **super().handler(event), "timeout": milliseconds}

    def off_switch(self, settings: Json) -> str | None:
        match settings.get("hooksConfig"):
            case {"enabled": False}:
                return "hooksConfig.enabled"
            case {"disabled": [*names]} if any(f"boulder-{e}" in names for e in self.events):
                return "hooksConfig.disabled"
        return None


HOSTS: dict[str, Host] = {host.name: host for host in (Codex(), Claude(), Gemini())}


def host_in_use(root: Path) -> Host | None:
    """Return the host that runs this command, else the only one that this repo has hooks for."""
    found = [host for host in HOSTS.values() if any(map(os.environ.get, host.variables))]
    if not found:
        found = [host for host in HOSTS.values() if not HostSettings.read(root, host).missing]
    return found[0] if len(found) == 1 else None


class HostSettings:
    """A host's settings file.

    Codex trusts an entry by its text and its position. So an entry is only ever appended, one that
    is there is never rewritten, and the text of a new one stays the same from version to version.
    """

    def __init__(self, host: Host, data: bytes) -> None:
        from boulder.repo.documents import lenient_text

        self.host = host
        self._data = data
        self._text = lenient_text(data)
        self._code = _COMMENT.sub(r"\1", self._text)
        # By the text, so that an entry that was adjusted counts, in a file that is no strict JSON.
        self.missing = [event for event in host.events if not self._calls(self._code, event)]

    @classmethod
    def read(cls, root: Path, host: Host) -> Self:
        """Read the repo's file. One that cannot be read counts as empty."""
        with suppress(BoulderError, OSError):
            return cls(host, read_file(root / host.settings_file, limits.CONFIG) or b"")
        return cls(host, b"")

    def unwatched_tools(self) -> list[str]:
        """Return those of the host's `more_tools` that no entry of Boulder's matches."""
        matchers = []
        with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
            groups = json.loads(self._code)["hooks"][self.host.events["tool"]]
            ours = [group for group in groups if self._calls(json.dumps(group), "tool")]
            matchers = [group.get("matcher") or "*" for group in ours]
        tools = self.host.more_tools
        return [tool for tool in tools if not any(_matches(each, tool) for each in matchers)]

    def off_switch(self) -> str | None:
        with suppress(ValueError, RecursionError):
            if isinstance(settings := json.loads(self._code), dict):
                return self.host.off_switch(settings)
        return None

    def missing_entries(self) -> list[str]:
        return [*self.missing, _MORE_TOOLS] if self.unwatched_tools() else self.missing

    def with_entries(self, entries: list[str]) -> str | None:
        """Return the file's text with these entries added, or None if that could lose something."""
        from boulder.repo.documents import load_json

        try:
            settings = {}
            if self._text.strip():
                settings = load_json(self._data, "input.invalid", self.host.settings_file)
            if not _has_known_shape(settings):
                return None
            hooks = settings.setdefault("hooks", {})
            for event, group in map(self._entry, entries):
                hooks.setdefault(self.host.events[event], []).append(group)
            indent = next(iter(re.findall(r"\n([ \t]+)\S", self._text)), "  ")
            text = json.dumps(settings, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"
            text.encode()  # JSON can spell half a character, which no file can hold
        except (BoulderError, ValueError):
            return None
        return text.replace("\n", "\r\n") if "\r\n" in self._text else text

    def _entry(self, name: str) -> tuple[str, Json]:
        matchers = {"tool": self.host.tools, _MORE_TOOLS: "|".join(self.host.more_tools)}
        if name in matchers:
            return "tool", {"matcher": matchers[name], "hooks": [self.host.handler("tool")]}
        return name, {"hooks": [self.host.handler(name)]}

    def _calls(self, text: str, event: str) -> bool:
        return re.search(rf"""{PROGRAM}\\?["']? +{self.host.name} +{event}\b""", text) is not None


def _matches(matcher: object, tool: str) -> bool:
    with suppress(re.error):
        return matcher == "*" or re.fullmatch(str(matcher), tool) is not None
    return False


def _has_known_shape(settings: Any) -> bool:
    if not isinstance(settings, dict):
        return False
    hooks = settings.get("hooks", {})
    return isinstance(hooks, dict) and all(isinstance(groups, list) for groups in hooks.values())


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch in Codex's format names."""
    paths, is_in_update = [], False
    for line in patch.split("\n"):
        # Codex takes an indented header too, but in an update, where a space starts context.
        is_context = is_in_update and line.startswith(" ")
        if not is_context and (header := _PATCH_HEADER.match(line.strip())):
            is_in_update = header[1] in ("Update File", "Move to")
            if header[2]:
                paths.append(header[2].strip())
    return paths


def list_codex_hooks(program: str, root: Path) -> Any:
    """Ask `codex app-server` for the repo's hooks, and return its answer or None."""
    import tempfile

    from boulder.repo.process import supervise

    def answer() -> Any:
        whole_lines = Path(output.name).read_bytes().split(b"\n")[:-1]
        return next((each for each in map(json.loads, whole_lines) if each.get("id") == 2), None)

    client = {"clientInfo": {"name": "boulder", "version": VERSION}}
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    ]
    reading, writing = os.pipe()  # it stays open, since Codex leaves at the end of its input
    with (
        open(reading, "rb") as stdin,
        open(writing, "wb", buffering=0) as requests,
        tempfile.NamedTemporaryFile(prefix="boulder-codex-") as output,
        open(os.devnull, "wb") as nowhere,
    ):
        requests.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
        supervise(
            [program, *(f"--config={setting}" for setting in _CODEX_OFFLINE), "app-server"],
            cwd=Path("/"),
            env=os.environ,
            stdin=stdin,
            stdout=output,
            stderr=nowhere,
            timeout=20,
            should_stop=lambda: answer() is not None,
        )
        return answer()
