"""Secrets in the user's own folder, which may lie in a git checkout."""

import logging
import os
from pathlib import Path

from boulder.errors import BoulderError
from boulder.repo.files import create_private
from boulder.repo.git import Git
from boulder.repo.patterns import literal_pattern
from boulder.repo.root import is_git_root

_log = logging.getLogger(__name__)


def create_secret(path: Path, data: bytes) -> bool:
    """Like `create_private`, once it is sure that git would not add the file."""
    keep_out_of_git(path)
    return create_private(path, data)


def keep_out_of_git(path: Path) -> None:
    """Has the checkout that holds `path`, if any, ignore it. No tracked file changes."""
    real = Path(os.path.realpath(path.parent), path.name)
    root = next(filter(is_git_root, real.parents), None)
    if root is None or ".git" in real.relative_to(root).parts:
        return
    git, inside = Git(root), real.relative_to(root)
    if _is_ignored(git, inside):
        return
    _log.debug("excluding %s from the checkout at %s", inside, root)
    # A draft is the secret too, if a kill leaves one behind.
    drafts = literal_pattern(inside.with_name(".draft-").as_posix()) + "*"
    is_written = _exclude(git, [literal_pattern(inside.as_posix()), drafts])
    if is_written and not _is_ignored(git, inside):
        fix = "Set BOULDER_HOME to another folder, or have .gitignore name the file."
        raise BoulderError("state.invalid", f"git would add the secret {real} to {root}. {fix}")


def _is_ignored(git: Git, path: Path) -> bool:
    return git.ask("check-ignore", "--no-index", "-q", "--", f"./{path}") is not None


def _exclude(git: Git, patterns: list[str]) -> bool:
    """False where the checkout is read-only, so that nothing can be added to it either."""
    file = git.own_path("info/exclude")
    if not os.access(file.parent.parent, os.W_OK):
        return False
    lines = os.fsencode("".join(f"\n{line}" for line in ["# Boulder's secrets", *patterns]))
    file.parent.mkdir(exist_ok=True)
    if not file.exists() or lines not in file.read_bytes():
        with file.open("ab") as excluded:
            excluded.write(lines + b"\n")
    return True
