"""The environment of a check that says `trust-inputs`, when it could not be watched.

Nobody saw what it used, so all that it might have used counts.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from boulder.config.project import Check
from boulder.repo.git import reader
from boulder.repo.patterns import Patterns
from boulder.reuse.environment import (
    BYTES,
    EVERYTHING,
    NAMES,
    SHAPE,
    changed_since,
    folders_up_from,
    is_cache,
)
from boulder.reuse.holding import Reliance, Surroundings

_NOT_ITS_BUSINESS = (".boulder/", "evidence/")
_INTERPRETERS = ("python", "python3", "node")
_PACKAGE_PATHS = ("PYTHONPATH", "NODE_PATH")


def add_all_it_might_use(
    found: Reliance,
    setting: Surroundings,
    check: Check,
    others: list[str],
    variables: Mapping[str, str],
    started_ns: int,
) -> None:
    """`others` are the other checks' inputs."""
    root = setting.root
    inputs = setting.contents.matching(check.inputs or [])
    for path in inputs:
        kind = BYTES if path in setting.filtered else SHAPE
        found.probes.add(f"{kind}{root / path}")
    folders = {*folders_up_from(root, check.cwd), *((root / path).parent for path in inputs)}
    found.probes.update(f"{NAMES}{folder}" for folder in folders)
    installed = [os.path.normpath(path) for path in _installed(root, check, variables)]
    outside = [p for p in installed if not (root.is_relative_to(p) or Path(p).is_relative_to(root))]
    for path in (*_ignored(setting, check, others), *outside):
        _add_but_for_its_writes(found, path, started_ns)


def _ignored(setting: Surroundings, check: Check, others: list[str]) -> Iterator[str]:
    own, theirs = Patterns(check.inputs or []), Patterns(others)
    with reader(setting.root) as git:
        untracked = git.paths("ls-files", "-z", "--others", "--directory")
    for path in untracked:
        if not path.startswith(_NOT_ITS_BUSINESS) and (path in own or path not in theirs):
            yield from _outside_the_tree(setting, path.removesuffix("/"))


def _outside_the_tree(setting: Surroundings, path: str) -> Iterator[str]:
    if setting.contents.is_folder(path):
        for name in os.listdir(setting.root / path):
            yield from _outside_the_tree(setting, f"{path}/{name}")
    elif path not in setting.contents.entries and path != ".git":
        yield str(setting.root / path)


def _installed(root: Path, check: Check, variables: Mapping[str, str]) -> Iterator[str]:
    """Each program that the command names, and the packages of those that are Python's."""
    search = variables.get("PATH", os.defpath)
    start = root / (check.cwd or "")
    for word in {*re.findall(r"[\w./+-]+", check.command), *_INTERPRETERS}:
        for place in {start / folder / word for folder in search.split(":")}:
            if os.path.isdir(place):
                continue
            yield str(place)
            if os.path.exists(place):
                yield os.path.realpath(place)
                yield from map(str, place.parent.parent.glob("lib/python*/*-packages"))
    for name in _PACKAGE_PATHS:
        yield from (str(start / folder) for folder in variables.get(name, "").split(":") if folder)


def _add_but_for_its_writes(found: Reliance, path: str, started_ns: int) -> None:
    if is_cache("/" + "/".join(path.split("/")[-2:])):
        return
    if not _holds_a_change(path, started_ns):
        found.probes.add(f"{EVERYTHING}{path}")
    elif os.path.isdir(path) and not os.path.islink(path):
        found.probes.add(f"{NAMES}{path}")
        for name in os.listdir(path):
            _add_but_for_its_writes(found, f"{path}/{name}", started_ns)
    else:
        found.outputs.add(f"{BYTES}{path}")


def _holds_a_change(path: str, started_ns: int) -> bool:
    below = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return changed_since(path, started_ns) or any(changed_since(p, started_ns) for p in below)
