"""The views of a repo's set-up: `quickstart`, `pipeline`, `inspect` and `export`."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.init import add_checks_table, checks_as_json, noxfile_wiring, tasks_wiring
from boulder.commands.profile import with_drift
from boulder.commands.report import Report, faint, strong, verdict
from boulder.errors import BoulderError, named
from boulder.evidence.store import distrust
from boulder.handoff.routes import route_of
from boulder.languages import is_code, is_test, language_of
from boulder.profiles.models import OUTWARD_LANES, VERBS
from boulder.redaction.redactor import Cleaner
from boulder.repo.git import visible_files
from boulder.runs.repo import START, Repo
from boulder.runs.run import friction_level

_EXPORT = "docs/BOULDER_EXPORT.md"
_LANES_OF = {
    "intake": ("intake",),
    "plan": ("plan", "critic"),
    "execute": ("handoff", "execute"),
    "verify": ("verify",),
    "record": ("compound", "record"),
}
_FRICTION = {
    "low": "the critic only advises",
    "medium": "protected scope and open questions stop execute",
    "high": "any note stops execute, and a proof is required",
}


@command("quickstart", safe=True)
def quickstart(call: Call) -> Report:
    """Say where this repo stands, and what to type next."""
    repo = call.repo
    profile, config_file = repo.profile(None), repo.config.file or repo.config.checks_from
    checks = [
        _readiness("config", config_file, todo="no boulder.toml"),
        _readiness("active-profile", f"{profile.id} ({profile.source})", todo=""),
        _readiness("checks", ", ".join(repo.checks), todo="none configured or detected"),
        _readiness("invoke-and-nox", _wired_files(repo), todo="optional: boulder init --wire"),
        _trusted_keys(repo),
    ]
    status, steps = "ready", [START, *(f"boulder {verb}" for verb in VERBS[1:])]
    if repo.runs.current():
        steps = ["boulder status"]
    if config_file is None:
        status, steps = "needs-init", ["boulder init", *steps]
    data = {"status": status, "activeProfile": profile.to_json(), "checks": checks, "steps": steps}
    rows = [[verdict(check["status"]), check["id"], check["evidence"]] for check in checks]
    return Report(data).field("status", verdict(status)).table(rows).gap().items("next", steps)


def _readiness(id: str, seen: str | None, *, todo: str) -> dict[str, str]:
    return {"id": id, "status": "pass" if seen else "todo", "evidence": seen or todo}


def _wired_files(repo: Repo) -> str | None:
    """Return the files that offer Boulder, or None while one of them still could."""
    wirings = [tasks_wiring(repo.root), noxfile_wiring(repo.root)]
    if any(wiring.state in ("absent", "unwired") for wiring in wirings):
        return None
    return ", ".join(wiring.file for wiring in wirings if wiring.state == "wired")


def _trusted_keys(repo: Repo) -> dict[str, str]:
    names = ", ".join(repo.records.keyring())
    if reason := distrust(repo.state, repo.git):
        return _readiness("trusted-keys", None, todo=reason)
    return _readiness("trusted-keys", names, todo="boulder evidence trust NAME")


@command("pipeline", safe=True)
def pipeline(
    call: Call, *, friction: Annotated[str | None, "LEVEL", "low, medium or high."] = None
) -> Report:
    """Show the five verbs, the eight lanes, and the route of each on this machine."""
    level, profile = friction_level(friction), call.repo.profile(None)
    lanes = {
        name: {
            "lane": name,
            "preferred": lane.adapter,
            "modelPreference": lane.model_preference,
            "mode": lane.mode,
            "fallback": profile.fallback_for(name),
            "route": route_of(call.repo, profile, name).description,
        }
        for name, lane in profile.lanes.by_name.items()
    }
    stages, rows = [], []
    for verb, names in _LANES_OF.items():
        stages.append({"verb": verb, "lanes": [lanes[name] for name in names]})
        for name in names:
            title = strong(verb if name == names[0] else "")
            rows.append([title, name, lanes[name]["mode"], lanes[name]["route"]])
    data = {
        "activeProfile": profile.to_json(),
        "friction": level,
        "frictionMeans": _FRICTION[level],
        "stages": stages,
        "executors": [lanes[name] for name in OUTWARD_LANES],
    }
    report = Report(data).field("active-profile", profile.id)
    report.field("friction", level, faint(f" ({_FRICTION[level]})")).gap()
    return with_drift(report.table(rows, ["verb", "lane", "mode", "route"]), profile)


@command("inspect", safe=True)
def inspect(call: Call) -> Report:
    """Show the repo's languages, likely checks, protected paths and risks."""
    repo = call.repo
    files, profile = visible_files(repo.root), repo.profile(None)
    counts = Counter(language_of(path) for path in files if is_code(path))
    languages = [language for language, _ in counts.most_common() if language]
    protected, risks = repo.protected().patterns, list(_risks(repo, files))
    data = {
        "name": repo.name,
        "activeProfile": profile.to_json(),
        "detected": languages,
        "likelyVerification": checks_as_json(repo.checks),
        "protectedPaths": protected,
        "risks": risks,
    }
    report = Report(data).field("name", repo.name).field("active-profile", profile.id)
    report.field("languages", ", ".join(languages) or "none")
    add_checks_table(report, "likely checks", repo.checks)
    return report.field("protected", " ".join(protected)).items("risks", risks)


def _risks(repo: Repo, files: list[str]) -> Iterator[str]:
    if not any(check.required for check in repo.checks.values()):
        yield "No check is required, so nothing has to pass."
    if any(map(is_code, files)) and not any(map(is_test, files)):
        yield "There is code, but no test file."
    if repo.git is None:
        yield "This is no git repo, so the gate and the audit cannot work."
    if not repo.config.checks:
        yield from repo.detection.notes
    protected = repo.protected()
    if exposed := [path for path in files if path in protected]:
        yield f"Protected files that git tracks or would commit: {named(exposed, 5)}."


@command("export")
def export(call: Call, *, force: Annotated[bool, "Replace the file."] = False) -> Report:
    """Write the profile, routes, checks and policy to docs/BOULDER_EXPORT.md."""
    page = _export_page(call.repo).encode(errors="replace")
    path = call.repo.state.path(_EXPORT)
    if path.exists() and not force and path.read_bytes() != page:
        raise BoulderError("export.exists", f"{_EXPORT} exists. To replace it, pass --force.")
    call.repo.state.write(_EXPORT, page)
    return Report({"path": _EXPORT}).field("written", call.workspace.shown(_EXPORT))


def _export_page(repo: Repo) -> str:
    """Return the team's set-up as Markdown to commit. It holds nothing of this machine."""
    profile, allowed = repo.profile(None), repo.config.allowed_adapters
    routes = [
        [name, lane.adapter, lane.model_preference, lane.mode, profile.fallback_for(name)]
        for name, lane in profile.lanes.by_name.items()
    ]
    checks = []
    for name, check in repo.checks.items():
        enter = f"cd {shlex.quote(check.cwd)} && " if check.cwd else ""
        checks.append([name, enter + check.command, "yes" if check.required else "no"])
    policy = [
        *([key, str(value).lower()] for key, value in profile.external_policy.to_json().items()),
        ["allowed adapters", "any" if allowed is None else ", ".join(allowed) or "none"],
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


def _table(header: list[str], rows: Iterable[Sequence[str | None]]) -> str:
    def cell(text: str | None) -> str:
        one_line = " ".join((text or "").split()).replace("|", "\\|").replace("`", "'")
        return one_line and f"`{one_line}`"

    lines = [header, ["---"] * len(header), *([cell(text) for text in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
