"""Finding a repo's projects, and the checks that their own people run. No code of theirs runs."""

import logging
import posixpath
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from boulder.checks.detection import cargo, go, jvm, make, node, node_checks, python, python_checks
from boulder.checks.detection.folders import Folder, Layout
from boulder.checks.detection.offers import Offer, Proposal
from boulder.config.project import Check
from boulder.errors import named


class _Ecosystem(NamedTuple):
    projects: Callable[[Layout], list[Folder]]
    # Whether a workspace above names the folder, which outranks where it lies.
    is_member: Callable[[Folder], bool]
    propose: Callable[[Offer], None]
    # The folder, the packages that it needs, and the files above that its tools read.
    inputs: Callable[[Folder], list[str] | None]


# In order of precedence: the first to propose a name in a folder keeps it.
_ECOSYSTEMS = {
    "py": _Ecosystem(python.projects, python.is_member, python_checks.propose, python.inputs),
    node.KIND: _Ecosystem(node.projects, node.is_member, node_checks.propose, node.inputs),
    "cargo": _Ecosystem(cargo.projects, cargo.is_member, cargo.propose, cargo.inputs),
    "go": _Ecosystem(go.projects, go.is_member, go.propose, go.inputs),
    "make": _Ecosystem(make.projects, make.is_member, make.propose, make.inputs),
    "jvm": _Ecosystem(jvm.projects, jvm.is_member, jvm.propose, jvm.inputs),
}
# Kinds of project that get no check, each with the command that most likely tests it.
_OTHER_KINDS = {
    "Gemfile": "bundle exec rake test",
    "composer.json": "vendor/bin/phpunit",
    "mix.exs": "mix test",
    "Package.swift": "swift test",
    "pubspec.yaml": "dart test",
    "build.sbt": "sbt test",
    "deno.json": "deno test",
    "deno.jsonc": "deno test",
    "build.zig": "zig build test",
    "stack.yaml": "stack test",
    "MODULE.bazel": "bazel test //...",
    "justfile": "just test",
    "Taskfile.yml": "task test",
}
_MOST_SIBLINGS = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detection:
    """The checks that were found, notes on what was left out, and files that the checks leave."""

    checks: dict[str, Check]
    notes: list[str]
    leftovers: list[str]


def detect(layout: Layout, *, for_init: bool = False) -> Detection:
    """Return the checks of all the repo's projects.

    With no config, `verify` runs what the project's people type. `init` writes a file for them to
    read, so it offers more checks, and splits a root script that only calls the projects below.
    """
    offers, unlikely = _survey(layout, for_init)
    offered = [each for offer in offers for each in offer.proposals]
    kept, notes = _each_job_once([_with_make_calls(each, offered) for each in offered], for_init)
    checks = _with_one_required(_as_checks(_with_needs(kept), offers))
    _log.debug("detected %s", list(checks))
    notes = [*(note for offer in offers for note in offer.notes), *notes]
    if for_init and (scripts := [script for offer in offers for script in offer.other_scripts]):
        notes.append(f"Left out {named(scripts)}. Add those that every change must pass.")
    notes += _notes_on_folders(layout, offers, kept, unlikely)
    return Detection(checks, notes, [file for offer in offers for file in offer.leftovers])


def _survey(layout: Layout, for_init: bool) -> tuple[list[Offer], list[Folder]]:
    """Return what each project offers, and the folders that only look like a project."""
    offers, unlikely = list[Offer](), list[Folder]()
    for kind, ecosystem in _ECOSYSTEMS.items():
        for folder in ecosystem.projects(layout):
            if folder.is_unlikely_project and not ecosystem.is_member(folder):
                unlikely.append(folder)
                continue
            earlier = [p for each in offers if each.folder is folder for p in each.proposals]
            offers.append(Offer(folder, kind, earlier, for_init))
            ecosystem.propose(offers[-1])
    return sorted(offers, key=lambda offer: offer.folder.path), unlikely


def _with_make_calls(proposal: Proposal, others: list[Proposal]) -> Proposal:
    if proposal.kind != "make" or not (calls := make.checks_called(proposal, others)):
        return proposal
    return replace(proposal, calls=calls, only_calls=True)


def _each_job_once(proposals: list[Proposal], for_init: bool) -> tuple[list[Proposal], list[str]]:
    """Keep either a script that calls the projects below, or their own checks."""
    kept, notes = list(proposals), []
    for each in proposals:
        if each.only_calls and (for_init or not each.folder.is_root):
            kept = [other for other in [*kept, *each.calls] if other != each]
            notes.append(f"Left out `{each.check.command}`: each project has its own check.")
        elif each.calls:
            kept = [other for other in kept if other not in each.calls]
    return list(dict.fromkeys(kept)), notes


def _with_needs(proposals: list[Proposal]) -> list[Proposal]:
    reached = dict.fromkeys(proposals)
    pending = list(proposals)
    while pending:
        needs = [each for each in pending.pop().needs if each not in reached]
        reached |= dict.fromkeys(needs)
        pending += needs
    # A build runs first, or its new files would keep its own package's passes from being reused.
    return sorted(reached, key=lambda each: (each.folder.path, each.name != "build"))


def _as_checks(proposals: list[Proposal], offers: list[Offer]) -> dict[str, Check]:
    names, checks = _names(proposals, {offer.folder for offer in offers}), {}
    for each in proposals:
        check = each.check.replace(needs=[names[needed] for needed in each.needs])
        if not each.folder.is_root:
            inputs = _ECOSYSTEMS[each.kind].inputs(each.folder)
            check = check.replace(cwd=(each.runs_in or each.folder).path or None, inputs=inputs)
        checks[names[each]] = check
    return checks


def _names(proposals: list[Proposal], projects: set[Folder]) -> dict[Proposal, str]:
    """Return a name of its own for each. Those below the root start with their folder's."""
    uses = Counter(posixpath.basename(folder.path) for folder in projects)
    names: dict[Proposal, str] = {}
    for each in proposals:
        label = posixpath.basename(each.folder.path)
        if uses[label] > 1:
            label = each.folder.path
        name = _plain(f"{label}-{each.name}")
        if name in names.values():
            name = _plain(f"{label}-{each.kind}-{each.name}")
        while name in names.values():
            name += "_"
        names[each] = name
    return names


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name)[-90:].lstrip("-")


def _with_one_required(checks: dict[str, Check]) -> dict[str, Check]:
    if any(check.required for check in checks.values()):
        return checks
    return {name: check.replace(required=True) for name, check in checks.items()}


def _notes_on_folders(
    layout: Layout, offers: list[Offer], kept: list[Proposal], unlikely: list[Folder]
) -> list[str]:
    notes = []
    with_checks = {each.folder for own in kept for each in (own, *own.calls)}
    with_checks |= {offer.folder for offer in offers if offer.proposals}
    tested = {above for folder in with_checks for above in folder.upwards}
    tested |= {layout.folder(), *(offer.folder for offer in offers if offer.is_covered)}
    if idle := sorted({offer.folder.path for offer in offers if offer.folder not in tested}):
        notes.append(f"Left out {named(idle)}: no tests or check scripts were found there.")
    for name, command in _OTHER_KINDS.items():
        others = [each for each in layout.folders_with(name) if not each.is_unlikely_project]
        if files := [each.file(name) for each in others if each not in with_checks]:
            what = f"Left out {named(files)}: Boulder does not know that kind."
            notes.append(f'{what} Give it a check, such as `run = "{command}"`.')
    if paths := _by_parent({folder.path for folder in unlikely}):
        notes.append(f"Left out {named(paths)}: examples, benchmarks, test data or others' code.")
    return notes


def _by_parent(paths: set[str]) -> list[str]:
    """Return the paths, with many that are side by side as one `examples/*`."""
    siblings = Counter(map(posixpath.dirname, paths))
    crowded = {parent for parent, count in siblings.items() if parent and count > _MOST_SIBLINGS}
    single = [path for path in paths if posixpath.dirname(path) not in crowded]
    return sorted([*single, *(f"{parent}/*" for parent in crowded)])
