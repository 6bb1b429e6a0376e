"""Cargo judges by file times alone, so no two sides may ever share a build folder.

The copy has its own, which starts with other people's crates as the work tree has built them.
"""

import logging
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from boulder.config.project import Check
from boulder.repo.files import peek
from boulder.repo.limits import MIB

log = logging.getLogger(__name__)

MOST_BYTES = 2048 * MIB
_LOCK = "Cargo.lock"
_MAY_START_CARGO = re.compile(r"\b(?:cargo|make|just)\b")
_LOCKED_PACKAGE = re.compile(r'(?m)^name = "(.+)"\r?\nversion = .+\n(source = )?')
_NAMED_TARGET = re.compile(
    r"""(CARGO_TARGET_DIR=|--target-dir[= \0]+)["']?(?:[/~$]|\.\.)[^\s;\0]*"""
)
_UNIT_HASH = re.compile(r"-([0-9a-f]{16})\b")


def prepare(
    root: Path, copy: Path, builds: Path, check: Check, env: Mapping[str, str]
) -> dict[str, str]:
    """Return the variables that keep the build in `builds`, whatever the user's settings say."""
    workspace = _workspace(copy, check.cwd or "")
    target = builds / workspace / "target"
    if _MAY_START_CARGO.search(check.command) and not target.exists():
        built = root / workspace / env.get("CARGO_TARGET_DIR", "target")
        locks = [peek(side, str(workspace / _LOCK), 16 * MIB) for side in (root, copy)]
        _seed(target / "debug", built / "debug", _foreign_crates(b"\n".join(locks)))
    if (copy / workspace / "Cargo.toml").exists():
        target.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(copy / workspace / "target"):  # scripts run what is built there
            (copy / workspace / "target").symlink_to(target)
    return {"CARGO_TARGET_DIR": str(target), "CARGO_BUILD_BUILD_DIR": str(target)}


def with_own_target(run: str | list[str], target: str) -> str | list[str]:
    """A command may name a build folder too. The work tree would then take the variant's build."""
    if isinstance(run, list):
        return _NAMED_TARGET.sub(lambda found: found[1] + target, "\0".join(run)).split("\0")
    return _NAMED_TARGET.sub(lambda found: found[1] + shlex.quote(target), run)


def _workspace(copy: Path, cwd: str) -> Path:
    """The lock file lies at the top of a workspace."""
    folders = [Path(cwd), *Path(cwd).parents]
    return next((at for at in folders if (copy / at / _LOCK).exists()), Path(cwd))


def _foreign_crates(lock: bytes) -> set[str]:
    """Those that come from a registry or a git commit, which no variant can change."""
    packages = _LOCKED_PACKAGE.findall(os.fsdecode(lock))
    return {name for name, _ in packages} - {name for name, source in packages if not source}


def _seed(target: Path, built: Path, crates: set[str]) -> None:
    """Copies, not links: Cargo writes some of these files in place."""
    units = [unit.name.rpartition("-") for unit in built.glob(".fingerprint/*")]
    files = list(_files_of(built, {unit for name, _, unit in units if name in crates}))
    if sum(file.stat().st_size for file in files) > MOST_BYTES:
        log.debug("the crates in %s are too big to copy, so they are built again", built)
        return
    for file in files:
        twin = target / file.relative_to(built)
        twin.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, twin)


def _files_of(built: Path, hashes: set[str]) -> Iterator[Path]:
    for folder in (".fingerprint", "build", "deps"):
        for entry in built.glob(f"{folder}/*"):
            if not hashes.isdisjoint(_UNIT_HASH.findall(entry.name)):
                yield from filter(Path.is_file, [entry, *entry.rglob("*")])
