"""A copy's `node_modules`: other people's packages are shared, and the repo's are the copy's."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from boulder.scrutiny.products import package_json
from boulder.scrutiny.trials.copy.relocation import Relocation

# pnpm would take the links for a broken install, and make it again.
VARIABLES = {f"{tool}_config_verify_deps_before_run": "false" for tool in ("npm", "pnpm")}

_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
# Other hidden entries are caches, or a package manager's notes on what it may overwrite.
_GENERATED_PACKAGES = (".prisma",)
_FROM_SHIM = re.compile(r'(?<=")\$basedir/(\.\./[^"]+)')


def _dependencies(package: Mapping[str, Any]) -> dict[str, str]:
    tables = [package[key] for key in _DEPENDENCY_KEYS if isinstance(package.get(key), dict)]
    return {name: str(wanted) for table in tables for name, wanted in table.items()}


def link_node_modules(path: str, moved: Relocation, own: Mapping[str, str]) -> None:
    """A real folder of links, so that caches land in the copy. `own` has the repo's packages."""
    real, twin = moved.root / path, moved.copy / path
    twin.mkdir(parents=True)
    local = _copied_in(moved.root, posixpath.dirname(path), own)
    for name in _package_names(real):
        target = moved.target(real / name)
        if name in local:
            target = moved.copy / local[name]
        elif name in own and target.is_relative_to(moved.copy) and not target.exists():
            target = moved.copy / own[name]  # the change has moved the package
        (twin / name).parent.mkdir(exist_ok=True)
        (twin / name).symlink_to(target)
    for name in _GENERATED_PACKAGES:
        if (real / name).is_dir():
            shutil.copytree(real / name, twin / name, symlinks=True)
    for program in real.glob(".bin/*"):
        _link_program(program, twin / ".bin" / program.name, moved)


def _package_names(node_modules: Path) -> Iterator[str]:
    for name in os.listdir(node_modules):
        if name.startswith("@") and (node_modules / name).is_dir():
            yield from (f"{name}/{inner}" for inner in os.listdir(node_modules / name))
        elif not name.startswith("."):
            yield name


def _copied_in(root: Path, folder: str, own: Mapping[str, str]) -> dict[str, str]:
    """The repo's packages that an install may have copied in place of linking."""
    local = {}
    for name, wanted in _dependencies(package_json(root, folder)).items():
        protocol, _, place = wanted.partition(":")
        source = posixpath.normpath(posixpath.join(folder, place))
        if protocol == "file" and source in own.values():
            local[name] = source
        elif protocol == "workspace" and name in own:
            local[name] = own[name]
    return local


def _link_program(program: Path, twin: Path, moved: Relocation) -> None:
    """npm links a program, through its package. pnpm writes a script that names it."""
    twin.parent.mkdir(exist_ok=True)
    if program.is_symlink():
        twin.symlink_to(moved.text(os.readlink(program)))
    elif program.is_file():
        script = os.fsdecode(program.read_bytes())
        script = _FROM_SHIM.sub(lambda found: str(moved.target(program.parent / found[1])), script)
        twin.write_bytes(os.fsencode(script))
        shutil.copymode(program, twin)
