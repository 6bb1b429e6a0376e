"""make: the usual targets, for whatever no other ecosystem of the folder covers."""

import re

from boulder.checks import scripts
from boulder.checks.detection.folders import (
    Folder,
    Layout,
    Offer,
    input_patterns,
    left_out,
    why_unsafe,
)
from boulder.config.project import Check, only_prints

NAME = "make"
CATCH_ALL = "check"

# Each target, with the word by which other tools' scripts name the same job.
_TARGETS = {"test": "test", "tests": "test", CATCH_ALL: "", "lint": "lint", "typecheck": "type"}
_ENTERS = re.compile(r"(?:\bcd|\s-C|--prefix|--dir) +([\w./-]+)")


def projects(layout: Layout) -> list[Folder]:
    """Return the folders whose Makefile has such a target. That of a manual has none."""
    return [folder for folder in layout.folders_with(*scripts.MAKEFILES) if _targets(folder)]


def is_member(folder: Folder) -> bool:
    return False


def propose(folder: Folder) -> Offer:
    offer = Offer()
    for name, text in _targets(folder).items():
        if reason := why_unsafe(folder, name, text):
            offer.notes.append(left_out(folder, _makefile(folder), name, reason))
        elif any(name in _targets(parent) and _is_recursive(parent) for parent in folder.above):
            offer.covered = True
        else:
            offer.checks[name] = Check(run=f"make {name}")
    return offer


def inputs(folder: Folder) -> list[str] | None:
    included = re.findall(r"(?m)^-?include +((?:\.\./)+)([\w./-]+)", folder.text(_makefile(folder)))
    files = [parent.file(name) for way, name in included if (parent := folder.at(way))]
    return input_patterns([folder], files)


def does_the_job_of(target: str, check: str) -> bool:
    return _TARGETS[target] in check


def folders_entered(folder: Folder, target: str) -> list[Folder]:
    """Return the folder in which each line of the target's recipes works."""
    lines = [line for line in _targets(folder)[target].split("\n") if line.startswith("\t")]
    ways = [_ENTERS.search(line) for line in lines if not only_prints(line.strip("\t@"))]
    return [(way and folder.at(way[1])) or folder for way in ways]


def _is_recursive(folder: Folder) -> bool:
    """Return whether this is the top of a recursive build, which alone sets the others up."""
    return re.search(r"(?m)^(?:SUB_?DIRS|export)\b", folder.text(_makefile(folder))) is not None


def _makefile(folder: Folder) -> str:
    return next(filter(folder.text, scripts.MAKEFILES), "Makefile")


def _targets(folder: Folder) -> scripts.Scripts:
    declared = scripts.make_targets(folder.text(_makefile(folder)))
    return {name: declared[name] for name in _TARGETS if name in declared}
