"""export: the team's setup as a page to commit. It holds nothing of this machine."""

import shlex
from collections.abc import Iterable, Sequence

from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.redaction.redactor import Cleaner
from boulder.runs.project import Repo

EXPORT = "docs/BOULDER_EXPORT.md"
_YES_OR_NO = {True: "yes", False: "no"}


def write_export(repo: Repo, *, force: bool) -> str:
    data = _page(repo).encode(errors="replace")
    path = repo.state.path(EXPORT)
    if path.exists() and not force and path.read_bytes() != data:
        raise BoulderError("export.exists", f"{EXPORT} exists. To replace it, pass --force.")
    repo.state.write(EXPORT, data)
    return EXPORT


def _page(repo: Repo) -> str:
    profile, allowed = repo.profile(None), repo.config.allowed_adapters
    routes = [
        [name, lane.adapter, lane.model_preference, lane.mode, profile.fallback_for(name)]
        for name, lane in profile.lanes.by_name.items()
    ]
    checks = [
        [name, _as_typed(check), _YES_OR_NO[check.required]] for name, check in repo.checks.items()
    ]
    policy = [
        *([key, str(value).lower()] for key, value in profile.external_policy.to_json().items()),
        ["allowed adapters", _adapters(allowed)],
        ["protected paths", " ".join(repo.protected().patterns)],
    ]
    sections = [
        "# Boulder in this repository",
        f"Active workflow profile: {profile.id}",
        f"Purpose: {profile.purpose}",
        "## Routes",
        _table(["Lane", "Adapter", "Model", "Mode", "Fallback"], routes),
        "## Checks",
        _table(["Check", "Command", "Required"], Cleaner(repo.root, scan=False).clean(checks)),
        "## Policy",
        _table(["Setting", "Value"], policy),
    ]
    return "\n\n".join(sections) + "\n"


def _as_typed(check: Check) -> str:
    if check.cwd:
        return f"cd {shlex.quote(check.cwd)} && {check.command}"
    return check.command


def _adapters(allowed: list[str] | None) -> str:
    if allowed is None:
        return "any"
    return ", ".join(allowed) or "none"


def _table(header: list[str], rows: Iterable[Sequence[str | None]]) -> str:
    def cell(text: str | None) -> str:
        one_line = " ".join((text or "").split()).replace("|", "\\|").replace("`", "'")
        return one_line and f"`{one_line}`"

    lines = [header, ["---"] * len(header), *([cell(text) for text in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
