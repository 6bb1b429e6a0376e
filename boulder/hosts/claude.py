"""Claude Code. An answer never says `allow`, which would skip the person's own prompt."""

from boulder.hosts.base import Action, Host, Json

_PATH_KEYS = {
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "Write": "file_path",
    "NotebookEdit": "notebook_path",
}


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    settings_file = ".claude/settings.json"
    skill_file = ".claude/skills/boulder/SKILL.md"
    marks = ("CLAUDECODE",)
    tools = "Edit|MultiEdit|Write|NotebookEdit|Bash"
    more_tools = ("Monitor", "PowerShell")
    how_to_trust = "Start `claude` here, and trust the folder."

    def action(self, tool: str, given: Json) -> Action:
        if tool in _PATH_KEYS:
            return Action(paths=[given[_PATH_KEYS[tool]]])
        if tool == "Bash" or tool in self.more_tools:
            return Action(script=given.get("command") or "")  # a Monitor may have a socket instead
        return Action()

    def is_own(self, payload: Json) -> bool:
        """Cursor runs this file's hooks too, with other input and no limit on a loop."""
        return "cursor_version" not in payload

    def switch_off(self, settings: Json) -> str | None:
        if settings.get("disableAllHooks") is True:
            return "disableAllHooks"
        return None
