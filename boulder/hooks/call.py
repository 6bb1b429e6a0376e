"""One call of a hook, and the project that it concerns."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from boulder.hosts.base import Action, Host, Json
from boulder.repo.workspace import Workspace, has_config, is_git_root, is_linked_work_tree
from boulder.runs.edit_rules import EditRules, saved_rules


class HookCall(NamedTuple):
    host: Host
    payload: Json

    @property
    def cwd(self) -> Path:
        """Where the agent stands. In a linked work tree, the hook may be started elsewhere."""
        return Path(self.payload["cwd"]).absolute()

    @property
    def session(self) -> str:
        return f"{self.host.name} {self.payload.get('session_id')}"

    @property
    def action(self) -> Action:
        return self.host.action(self.payload["tool_name"], self.payload["tool_input"])


def root_above(path: Path) -> Path | None:
    """The root of the project that holds `path`. None where Boulder is not in use."""
    return next(roots_above(path), None)


def roots_above(path: Path) -> Iterator[Path]:
    """Each project that holds `path`, the nearest first. A submodule is a part of its parent."""
    root = repo_of(path)
    if has_config(root):
        yield root
    if is_git_root(root) and not is_linked_work_tree(root):
        yield from next(map(roots_above, filter(is_git_root, root.parents)), ())


def repo_of(path: Path) -> Path:
    """The root of the nearest repo. The path need not exist."""
    return Workspace.at(next(filter(os.path.isdir, [path, *path.parents]))).root


def fence_of(root: Path) -> EditRules:
    if fence := saved_rules(root):
        return fence
    from boulder.runs.edit_rules import new_rules

    run_nothing_from(root)
    return new_rules(root)


def run_nothing_from(root: Path) -> None:
    """Call it before git is: no `git` of the repo's own making, and none of git's filters."""
    from boulder.repo import git

    def is_safe(folder: str) -> bool:
        return os.path.isabs(folder) and not Path(os.path.realpath(folder)).is_relative_to(root)

    os.environ["PATH"] = os.pathsep.join(filter(is_safe, os.get_exec_path())) or os.defpath
    git.start_no_programs()
