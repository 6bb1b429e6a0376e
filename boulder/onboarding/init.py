"""init: set a repo up. A file of the user's own changes only by having something added."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TypeVar

from boulder.checks.detection import Detection, detect
from boulder.checks.detection.folders import Layout
from boulder.config.legacy import LEGACY_FILE
from boulder.config.project import CONFIG_FILE, Check, configs_below, unread_configs_note
from boulder.errors import named, wrong_usage
from boulder.hosts import HOSTS
from boulder.hosts.base import Host
from boulder.onboarding import agents, faces, github, scaffold
from boulder.onboarding.inspection import LikelyCheck, LikelyCheckBelow, likely_checks
from boulder.repo import limits
from boulder.repo.files import read_file
from boulder.runs.edit_rules import refresh_rules
from boulder.runs.project import Repo
from boulder.runs.scope import remember_written
from boulder.schema import Model

T = TypeVar("T")

WORKFLOWS = {"github": github.FILE}


@dataclass(frozen=True)
class Request:
    """`task_names` are the names that Boulder takes in a tasks.py."""

    task_names: Collection[str]
    wire: bool = False
    bare: bool = False
    agent: str | None = None
    ci: str | None = None


class Initialized(Model):
    written: list[str]
    checks: list[LikelyCheckBelow | LikelyCheck]
    lines_to_add: dict[str, str]
    notes: list[str]


def initialize(repo: Repo, request: Request) -> Initialized:
    host = _choice("--agent", request.agent, HOSTS)
    found = _checks_to_write(repo)
    workflow = _choice("--ci", request.ci, WORKFLOWS) and github.workflow(repo, found.checks)
    setup = _Setup(repo, request.wire, notes=list(found.notes))
    with repo.state.lock():
        _write_config(setup, found.checks)
        if not request.bare:
            setup.connect(faces.invoke_face(repo.root, request.task_names))
            setup.connect(faces.nox_face(repo.root))
        setup.append(".gitignore", scaffold.missing_ignores(repo.root, found.checks))
        if host:
            setup.create(host.skill_file, scaffold.template("SKILL.md"))
            setup.hook(host)
        if workflow:
            setup.create(github.FILE, workflow.text)
            setup.notes += workflow.notes
    return Initialized(
        written=setup.written,
        checks=likely_checks(found.checks),
        lines_to_add=setup.lines_to_add,
        notes=setup.notes,
    )


def _checks_to_write(repo: Repo) -> Detection:
    if repo.config.checks:
        return Detection(repo.config.checks, [])
    layout = Layout(repo.root)
    found = detect(layout, split=True)
    notes = list(found.notes)
    if unread := configs_below(repo.root, layout.files):
        notes.append(unread_configs_note(unread))
    if not found.checks:
        notes.append("No check was detected. Add one under [checks] in the config.")
    return Detection(found.checks, notes)


def _write_config(setup: "_Setup", checks: dict[str, Check]) -> None:
    config = setup.repo.config
    if config.file is None:
        setup.create(CONFIG_FILE, scaffold.config(checks, config.legacy_protected))
        return
    if checks and not config.checks:
        setup.offer(config.file, scaffold.check_tables(checks, config.file))
    if config.legacy_protected:
        fix = f"Before you delete it, add them to `protected` in {config.file}."
        setup.notes.append(f"Only {LEGACY_FILE} protects {named(config.legacy_protected)}. {fix}")


def _choice(flag: str, typed: str | None, choices: dict[str, T]) -> T | None:
    if typed is None:
        return None
    if typed.lower() not in choices:
        raise wrong_usage(f"{flag} takes {' or '.join(choices)}.")
    return choices[typed.lower()]


@dataclass
class _Setup:
    repo: Repo
    wire: bool
    written: list[str] = field(default_factory=list)
    lines_to_add: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def create(self, path: str, text: str) -> None:
        present = read_file(self.repo.root / path, limits.CONFIG, path)
        if present is None:
            self._write(path, text.encode())
        elif present != text.encode():
            self.notes.append(f"{path} was kept as it is. For a new one, delete it first.")

    def connect(self, face: faces.Face) -> None:
        self.notes += face.notes
        if face.state == "absent":
            self.create(face.file, face.lines)
        elif face.state == "unwired":
            self.offer(face.file, f"\n{face.lines}")

    def hook(self, host: Host) -> None:
        hooking = agents.hooking(self.repo.root, host)
        if hooking.lines:
            self.lines_to_add[host.settings_file] = hooking.lines
        if hooking.content:
            self._write(host.settings_file, hooking.content)
            self.notes.append(f"The hooks run once you trust them. {host.how_to_trust}")
            refresh_rules(self.repo.root, create=True)

    def offer(self, path: str, text: str) -> None:
        if self.wire:
            self.append(path, text)
        else:
            self.lines_to_add[path] = text.lstrip("\n")

    def append(self, path: str, text: str) -> None:
        if not text:
            return
        present = read_file(self.repo.root / path, limits.CONFIG, path) or b""
        if b"\0" in present or (self.repo.root / path).is_symlink():
            self.lines_to_add[path] = text
            return
        self._write(path, _appended(present, text))

    def _write(self, path: str, data: bytes) -> None:
        remember_written(self.repo, path, data)
        self.repo.state.write(path, data)
        self.written.append(path)


def _appended(present: bytes, text: str) -> bytes:
    """After a blank line, and with the file's own line ends."""
    if not present:
        return text.encode()
    if not present.endswith(b"\n"):
        text = f"\n{text}"
    text = f"\n{text}"
    if b"\r\n" in present:
        text = text.replace("\n", "\r\n")
    return present + text.encode()
