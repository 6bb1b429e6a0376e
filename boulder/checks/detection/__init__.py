"""Finding a repo's projects, and the checks that their own people run. No code of theirs runs."""

import logging
import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from boulder.checks.detection import cargo, go, jvm, make, node, python
from boulder.checks.detection.folders import Ecosystem, Folder, Layout
from boulder.config.project import Check
from boulder.errors import named

# In order of precedence: the first to propose a name in a folder keeps it.
_ECOSYSTEMS: tuple[Ecosystem, ...] = (python, node, cargo, go, make, jvm)
_UNKNOWN_MANIFESTS = (
    *("Gemfile", "composer.json", "mix.exs", "Package.swift", "pubspec.yaml", "build.sbt"),
    *("deno.json", "deno.jsonc", "build.zig", "stack.yaml", "MODULE.bazel", "Pipfile"),
)
_MOST_SIBLINGS = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detection:
    """The checks that were found, with notes on what was seen and left out."""

    checks: dict[str, Check]
    notes: list[str]


@dataclass
class _Project:
    """One folder, with all of its ecosystems."""

    checks: dict[str, Check] = field(default_factory=dict)
    fan_outs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    covered: bool = False


def detect(layout: Layout, *, split: bool = False) -> Detection:
    """Return the checks of all the repo's projects.

    With `split`, a root script that only calls the projects below gives way to their checks.
    Without it the script stays, and so does the digest that earlier results have for it.
    """
    projects, unlikely = _survey(layout)
    _settle_fan_outs(projects, split=split)
    checks = _with_one_required(_named_apart(projects))
    _log.debug("detected %s", list(checks))
    return Detection(checks, _notes(layout, projects, unlikely))


def _survey(layout: Layout) -> tuple[dict[Folder, _Project], list[Folder]]:
    """Return the projects, and the folders that only look like one."""
    projects: dict[Folder, _Project] = defaultdict(_Project)
    unlikely = []
    for ecosystem in _ECOSYSTEMS:
        for folder in ecosystem.projects(layout):
            if folder.is_unlikely_project and not ecosystem.is_member(folder):
                unlikely.append(folder)
            else:
                _add(projects[folder], folder, ecosystem)
    return dict(sorted(projects.items(), key=lambda item: item[0].path)), unlikely


def _add(project: _Project, folder: Folder, ecosystem: Ecosystem) -> None:
    offer = ecosystem.propose(folder)
    project.covered |= offer.covered
    project.notes += offer.notes
    located: dict[str, object] = {}
    if offer.checks and not folder.is_root:
        located = {"cwd": folder.path, "inputs": ecosystem.inputs(folder)}
    for name, check in offer.checks.items():
        if _is_spare(ecosystem, name, project.checks):
            continue
        if name in offer.fan_outs:
            project.fan_outs.append(name)
        unique = f"{ecosystem.NAME}-{name}" if name in project.checks else name
        project.checks[unique] = check.replace(**located)


def _is_spare(ecosystem: Ecosystem, name: str, found: dict[str, Check]) -> bool:
    """Return whether a check repeats one that was found, as a Makefile's targets mostly do."""
    if ecosystem is make:
        return any(make.does_the_job_of(name, other) for other in found)
    if ecosystem is jvm:
        return any(check.command.startswith("make test") for check in found.values())
    return False


def _settle_fan_outs(projects: dict[Folder, _Project], *, split: bool) -> None:
    """Keep either the script that calls the projects below or their own checks, never both."""
    for folder, project in projects.items():
        for name, check in list(project.checks.items()):
            called = _checks_called(projects, folder, name, check)
            if called and (split or not folder.is_root):
                del project.checks[name]
                project.covered = True
                project.notes.append(f"Left out `{check.command}`: each project has its own check.")
                continue
            for inner, same in called:
                inner.checks.pop(same, None)
                inner.covered = True


def _checks_called(
    projects: dict[Folder, _Project], folder: Folder, name: str, check: Check
) -> list[tuple[_Project, str]]:
    """Return the checks below that this one calls, if that is all that it does."""
    if name in projects[folder].fan_outs:
        members = [projects[member] for member in node.members(folder)]
        return [(m, same) for m in members for same in m.checks if m.checks[same].run == check.run]
    if check.run != f"make {name}" or name == make.CATCH_ALL:
        return []
    called = []
    for entered in make.folders_entered(folder, name):
        if entered not in projects or entered == folder:
            return []
        inner = projects[entered]
        alike = [same for same in inner.checks if make.does_the_job_of(name, same)]
        if not alike:
            return []
        called.append((inner, alike[0]))
    return called


def _named_apart(projects: dict[Folder, _Project]) -> dict[str, Check]:
    """Return all the checks by name. Those below the root start with their folder's."""
    uses = Counter(posixpath.basename(folder.path) for folder in projects)
    checks: dict[str, Check] = {}
    for folder, project in projects.items():
        label = posixpath.basename(folder.path)
        if uses[label] > 1:
            label = folder.path
        for own_name, check in project.checks.items():
            name = own_name
            if not folder.is_root:
                name = re.sub(r"[^\w.-]+", "-", f"{label}-{own_name}")[-90:].lstrip("-")
            while name in checks:
                name += "_"
            checks[name] = check
    return checks


def _with_one_required(checks: dict[str, Check]) -> dict[str, Check]:
    if any(check.required for check in checks.values()):
        return checks
    return {name: check.replace(required=True) for name, check in checks.items()}


def _notes(layout: Layout, projects: dict[Folder, _Project], unlikely: list[Folder]) -> list[str]:
    notes = [note for project in projects.values() for note in project.notes]
    checked = {above for f, project in projects.items() if project.checks for above in f.upwards}
    others = [f for f, project in projects.items() if f not in checked and not project.covered]
    if idle := [folder.path for folder in others if not folder.is_root]:
        notes.append(f"Left out {named(idle)}: no tests or check scripts were found there.")
    unknown = [
        folder.file(name)
        for name in _UNKNOWN_MANIFESTS
        for folder in layout.folders_with(name)
        if not folder.is_unlikely_project and not projects.get(folder, _Project()).checks
    ]
    if unknown:
        notes.append(f"Left out {named(unknown)}: Boulder does not know how to test that kind.")
    if paths := _by_parent({folder.path for folder in unlikely}):
        notes.append(f"Left out {named(paths)}: examples, test data or other people's code.")
    return notes


def _by_parent(paths: set[str]) -> list[str]:
    """Return the paths, with many that are side by side as one `examples/*`."""
    siblings = Counter(map(posixpath.dirname, paths))
    crowded = {parent for parent, count in siblings.items() if parent and count > _MOST_SIBLINGS}
    single = [path for path in paths if posixpath.dirname(path) not in crowded]
    return sorted([*single, *(f"{parent}/*" for parent in crowded)])
