"""The `init` command. A file of the user's own changes only by having something added."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import tomlkit

from boulder.agents import HOSTS, Host, HostSettings
from boulder.checks.detection import detect
from boulder.checks.detection.folders import Layout
from boulder.checks.scripts import declared_names
from boulder.commands import template
from boulder.commands.command import COMMANDS, Call, command
from boulder.commands.github import WORKFLOW_FILE, github_workflow
from boulder.commands.report import Report, faint
from boulder.config import LEGACY_FILE
from boulder.config.project import (
    CONFIG_FILE,
    HOW_TO_ADD_A_CHECK,
    PYPROJECT,
    Check,
    configs_below,
    unread_configs_note,
)
from boulder.errors import BoulderError, named, wrong_usage
from boulder.repo import limits
from boulder.repo.files import peek, read_file
from boulder.repo.git import Git, environments_among, reader
from boulder.repo.patterns import TOOL_CACHES, literal_pattern
from boulder.runs.edit_rules import refresh_rules
from boulder.runs.repo import Repo
from boulder.runs.scope import remember_written

_EXAMPLE = '# [checks.tests]\n# run = "make test"\n'
_LINE_LENGTH = 80
# What each tool leaves behind, by a word in a check's command. `/` is the check's own folder.
_CACHES = {
    r"python3?|pytest|[nt]ox": ("__pycache__/",),
    "pytest": (".pytest_cache/",),
    "mypy": (".mypy_cache/",),
    "ruff": (".ruff_cache/",),
    "nox": (".nox/", "*.egg-info/"),
    "tox": (".tox/", "*.egg-info/"),
    "npm|npx|pnpm|yarn|bun": ("node_modules/",),
    "cargo": ("/target/",),
    "mvnw?": ("/**/target/",),
    "gradlew?": (".gradle/", "/**/build/"),
}
_NEW_FILE = '"""{docstring}"""\n\nimport boulder\n\nboulder.{call}\n'
# `from ... import`, since another package on PyPI is also called boulder.
_GUARDED_LINES = """\
try:
    from boulder import {function}
except ImportError:  # the rest of this file works without Boulder
    pass
else:
    {call}
"""
_TASKS_DOCSTRING = "Boulder's commands as invoke tasks: see `invoke --list`."
_NOX_DOCSTRING = "`nox -s verify` runs Boulder's checks and writes the evidence."
_TASKS_PACKAGE = "tasks/__init__.py"


@command("init", safe=True)
def init(
    call: Call,
    *,
    wire: Annotated[bool, "Append the missing lines to files of your own."] = False,
    bare: Annotated[bool, "Write no tasks.py or noxfile.py."] = False,
    agent: Annotated[str | None, "NAME", "Skill and hooks: codex, claude or gemini."] = None,
    ci: Annotated[str | None, "NAME", "Write a workflow for github."] = None,
) -> Report:
    """Write the config with the detected checks, a tasks.py and a noxfile.py."""
    repo = call.repo
    agent, ci = _choice("--agent", agent, HOSTS), _choice("--ci", ci, ["github"])
    setup = _Setup(repo, wire=wire, dry_run=call.dry_run)
    checks = setup.find_checks()
    # The workflow can be refused, so it is made before anything is written.
    workflow, workflow_notes = github_workflow(repo, checks) if ci else ("", [])
    with nullcontext() if call.dry_run else repo.state.lock():
        setup.write_config(checks)
        if not bare:
            setup.connect(tasks_wiring(repo.root))
            setup.connect(noxfile_wiring(repo.root))
        if ignores := _missing_ignores(repo.root, checks, setup.leftovers):
            setup.append(".gitignore", ignores)
        if agent:
            setup.create(HOSTS[agent].skill_file, template("SKILL.md"))
            setup.add_hooks(HOSTS[agent])
        if workflow:
            setup.create(WORKFLOW_FILE, workflow)
            setup.notes += workflow_notes
    return setup.report(checks)


def _choice(flag: str, typed: str | None, choices: Collection[str]) -> str | None:
    if typed is not None and typed.lower() not in choices:
        raise wrong_usage(f"{flag} takes {' or '.join(choices)}.")
    return typed and typed.lower()


class _Setup:
    """Writes the files, and keeps account of what it wrote and what it left to the user."""

    def __init__(self, repo: Repo, *, wire: bool, dry_run: bool) -> None:
        self.repo = repo
        self.wire = wire
        self.dry_run = dry_run
        self.previews: dict[str, str] = {}  # what a dry run would write or append to each file
        self.leftovers: list[str] = []
        self.written: list[str] = []
        self.lines_to_add: dict[str, str] = {}
        self.notes: list[str] = []

    def find_checks(self) -> dict[str, Check]:
        if self.repo.config.checks:
            return self.repo.config.checks
        layout = Layout(self.repo.root)
        found = detect(layout, for_init=True)
        self.leftovers = found.leftovers
        self.notes += found.notes
        if unread := configs_below(self.repo.root, layout.files):
            self.notes.append(unread_configs_note(unread))
        if not found.checks:
            self.notes.append(f"No check was detected. {HOW_TO_ADD_A_CHECK}")
        return found.checks

    def write_config(self, checks: Mapping[str, Check]) -> None:
        config = self.repo.config
        if config.file is None:
            protected = tomlkit.dumps({"protected": _readable(config.legacy_protected)})
            top = template("config.toml").replace("protected = []\n", protected)
            tables = _check_tables(checks, CONFIG_FILE) if checks else _EXAMPLE
            self.create(CONFIG_FILE, f"{top}\n{tables}")
            return
        if checks and not config.checks:
            self.offer(config.file, _check_tables(checks, config.file))
        if config.legacy_protected:
            what = f"Only {LEGACY_FILE} protects {named(config.legacy_protected)}."
            fix = f"Before you delete it, add them to `protected` in {config.file}."
            self.notes.append(f"{what} {fix}")

    def connect(self, wiring: "Wiring") -> None:
        self.notes += wiring.notes
        if wiring.state == "absent":
            self.create(wiring.file, wiring.lines)
        elif wiring.state == "unwired":
            self.offer(wiring.file, f"\n{wiring.lines}")

    def add_hooks(self, host: Host) -> None:
        settings = HostSettings.read(self.repo.root, host)
        entries = settings.missing_entries()
        if not entries:
            return
        if self._may_replace(host.settings_file) and (text := settings.with_entries(entries)):
            self._write(host.settings_file, text)
            self.notes.append(f"The hooks run once you trust them. {host.how_to_trust}")
            if not self.dry_run:
                refresh_rules(self.repo.root, create=True)
        else:
            lines = HostSettings(host, b"").with_entries(entries)
            self.lines_to_add[host.settings_file] = lines or ""

    def create(self, path: str, text: str) -> None:
        present = read_file(self.repo.root / path, limits.CONFIG, path)
        if present is None:
            self._write(path, text)
        elif present != text.encode():
            self.notes.append(f"{path} was kept as it is. For a new one, delete it first.")

    def offer(self, path: str, text: str) -> None:
        if self.wire:
            self.append(path, text)
        else:
            self.lines_to_add[path] = text.lstrip("\n")

    def append(self, path: str, text: str) -> None:
        """Add text after a blank line, and with the file's own line ends."""
        present = read_file(self.repo.root / path, limits.CONFIG, path) or b""
        if b"\0" in present or (self.repo.root / path).is_symlink():
            self.lines_to_add[path] = text
            return
        if present:
            text = f"\n{text}" if present.endswith(b"\n") else f"\n\n{text}"
        if b"\r\n" in present:
            text = text.replace("\n", "\r\n")
        self._write(path, text, after=present)

    def report(self, checks: Mapping[str, Check]) -> Report:
        data: dict[str, Any] = {"written": self.written, "checks": checks_as_json(checks)}
        data |= {"linesToAdd": self.lines_to_add, "notes": self.notes}
        if self.dry_run:
            data |= {"dryRun": True, "command": "init", "files": self.previews}
        report = Report(data).items("written", self.written)
        for file, text in self.previews.items():
            report.line(faint(f"--- {file} would get")).block(text.replace("\r", "").lstrip()).gap()
        if not self.written:
            report.line("Dry run: nothing was written." if self.dry_run else "Nothing was changed.")
        add_checks_table(report, "checks", checks)
        for file, lines in self.lines_to_add.items():
            how = "Add this, or pass --wire:"
            if file.endswith(".json"):
                how = "Add these entries, each at the end of its list:"
            report.gap().line(f"{file} is yours, so it was left alone. {how}")
            report.gap().block(lines, indent="    ").gap()
        report.notes(self.notes)
        return report if self.dry_run else report.next("boulder verify")

    def _may_replace(self, path: str) -> bool:
        try:
            self.repo.state.read(path, limits.CONFIG)  # refuses a link, which repos may share
        except (BoulderError, OSError):
            return False
        file = self.repo.root / path
        if file.parent.is_file():
            return False
        return all(os.access(each, os.W_OK) for each in (file, file.parent) if each.exists())

    def _write(self, path: str, text: str, after: bytes = b"") -> None:
        if self.dry_run:
            self.previews[path] = text
            return
        data = after + text.encode()
        remember_written(self.repo, path, data)
        self.repo.state.write(path, data)
        self.written.append(path)


def checks_as_json(checks: Mapping[str, Check]) -> list[dict[str, Any]]:
    listed = []
    for name, check in checks.items():
        entry: dict[str, Any] = {"name": name, "command": check.command, "required": check.required}
        if check.cwd or check.inputs:
            entry |= {"cwd": check.cwd, "inputs": check.inputs}
        if check.needs:
            entry["needs"] = check.needs
        listed.append(entry)
    return listed


def add_checks_table(report: Report, title: str, checks: Mapping[str, Check]) -> None:
    rows = []
    for name, check in checks.items():
        remarks = [f"in {check.cwd}"] if check.cwd else []
        if check.needs:
            remarks.append(f"after {named(check.needs, 3)}")
        if not check.required:
            remarks.append("(optional)")
        rows.append([name, check.command, " ".join(remarks)])
    if rows:
        report.line(f"{title}:").table(rows)


def _check_tables(checks: Mapping[str, Check], file: str) -> str:
    tables = {}
    for name, check in checks.items():
        given = check.model_dump(exclude_defaults=True, by_alias=True)
        tables[name] = {key: _readable(value) for key, value in given.items()}
    if file == PYPROJECT:
        return tomlkit.dumps({"tool": {"boulder": {"checks": tables}}})
    return tomlkit.dumps({"checks": tables})


def _readable(value: object) -> object:
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    if isinstance(value, list) and len(str(value)) > _LINE_LENGTH:
        lines = tomlkit.array()
        lines.extend(value)
        return lines.multiline(True)
    return value


class Wiring(NamedTuple):
    """Whether a tasks.py or a noxfile.py offers Boulder, found without running it."""

    file: str
    state: Literal["absent", "unwired", "wired", "taken"]  # taken by the application's own module
    lines: str = ""  # a whole new file, or what to append to the user's
    notes: Sequence[str] = ()


def tasks_wiring(root: Path) -> Wiring:
    if taken := _applications_own_tasks(root):
        note = f"{taken} is the application's, and a tasks.py would get in its way. Use `boulder`."
        return Wiring(taken, "taken", notes=[note])
    file = _TASKS_PACKAGE if (root / _TASKS_PACKAGE).is_file() else "tasks.py"
    source, ours = _source(root / file), {words.split()[0] for words in COMMANDS}
    notes = [
        f'{file} has its own "{name}" task, which stays. Boulder\'s is "boulder-{name}".'
        for name in declared_names(source or "", "task")
        if name in ours
    ]
    return _wiring(file, source, _TASKS_DOCSTRING, "add_tasks(globals())", notes)


def noxfile_wiring(root: Path) -> Wiring:
    source = _source(root / "noxfile.py")
    if "verify" not in declared_names(source or "", "session"):
        return _wiring("noxfile.py", source, _NOX_DOCSTRING, "add_session()", [])
    given = re.findall(r"""add_session\((?:name *= *)?["']([\w.-]+)""", source or "")
    session = given[0] if given else "boulder-verify"
    note = f'noxfile.py has its own "verify" session, which stays. Boulder\'s is "{session}".'
    return _wiring("noxfile.py", source, _NOX_DOCSTRING, f'add_session("{session}")', [note])


def _wiring(file: str, source: str | None, docstring: str, call: str, notes: list[str]) -> Wiring:
    function = call.partition("(")[0]
    if source is None:
        return Wiring(file, "absent", _NEW_FILE.format(docstring=docstring, call=call), notes)
    if "boulder" in source and re.search(rf"(?m)^[^#\n]*\b{function}\(", source):
        return Wiring(file, "wired", "", notes)
    return Wiring(file, "unwired", _GUARDED_LINES.format(function=function, call=call), notes)


def _applications_own_tasks(root: Path) -> str | None:
    """Return what `import tasks` finds, if that is no file of invoke's."""
    is_package = (root / _TASKS_PACKAGE).is_file()
    for path in ("tasks.py", "tasks/", "src/tasks.py", "src/tasks/"):
        files = list((root / path).rglob("*.py")) if path.endswith("/") else [root / path]
        code = "\n".join(_source(file) or "" for file in files)
        is_found_by_invoke = path == "tasks.py" or (path == "tasks/" and is_package)
        if is_found_by_invoke and re.search(r"(?m)^\s*(?:from|import) +(?:invoke|boulder)", code):
            return None
        if not is_found_by_invoke and any(file.is_file() for file in files):
            return path
        if re.search(r"(?m)^(?:def|class|async def) ", code):
            return path
    return None


def _source(file: Path) -> str | None:
    if not os.path.lexists(file):
        return None
    real = file.resolve()
    return peek(real.parent, real.name, limits.MIB).decode("utf-8-sig", errors="replace")


def _missing_ignores(root: Path, checks: Mapping[str, Check], leftovers: list[str]) -> str:
    """Return .gitignore lines for caches, present or to come, that git would commit."""
    with reader(root) as git:
        wanted = [*_left_by(checks), *leftovers, *_present_caches(git), *_reports(checks)]
        missing = [pattern for pattern in dict.fromkeys(wanted) if not _is_ignored(git, pattern)]
    if not missing:
        return ""
    return "".join(f"{line}\n" for line in ["# Left by tools", *missing])


def _left_by(checks: Mapping[str, Check]) -> list[str]:
    patterns = []
    for check in checks.values():
        home = literal_pattern(check.cwd or "").rstrip("/")
        for tool, caches in _CACHES.items():
            if re.search(rf"\b(?:{tool})\b", check.command):
                patterns += [home + cache if cache.startswith("/") else cache for cache in caches]
    return patterns


def _present_caches(git: Git) -> list[str]:
    new = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    names = {name for path in new for name in path.split("/")}
    caches = [cache for cache in TOOL_CACHES if fnmatch.filter(names, cache.rstrip("/"))]
    others = [path for path in environments_among(new) if not path.endswith(".venv/")]
    return [*caches, *map(literal_pattern, others)]


def _reports(checks: Mapping[str, Check]) -> list[str]:
    # Maven's and Gradle's lie in their build folders.
    paths = [check.junit for check in checks.values() if check.junit]
    return [f"/{path}" for path in paths if not re.search(r"\*\*/(?:target|build)/", path)]


def _is_ignored(git: Git, pattern: str) -> bool:
    example = pattern.lstrip("/").replace("**/", "").replace("*", "x").replace("\\", "")
    if pattern.endswith("/"):
        example += "x"
    parent = git.root / posixpath.dirname(example)
    if parent.resolve() != parent:  # git looks at nothing beyond a link
        return True
    # The user's global ignore file does not travel with the repo.
    ask = ("-c", "core.excludesFile=/dev/null", "check-ignore", "--no-index", "--")
    return git.ask(*ask, f"./{example}") is not None
