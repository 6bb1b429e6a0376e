"""One call of a hook, and the repo that it concerns."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from boulder.agents import Host, Json
from boulder.repo.limits import MIB, Limit
from boulder.repo.workspace import Workspace, has_config, is_git_root, is_linked_work_tree
from boulder.runs.edit_rules import EditRules, new_rules, saved_rules

INPUT = Limit("a hook's input", 16 * MIB)
# Only a person may run these.
PERSONS_COMMANDS = ("handoff review", "handoff send", "evidence trust", "evidence retire")
PERSONS_FLAGS = {"verify": ("--waive", "--network"), "execute": ("--yes",)}


class HookCall(NamedTuple):
    host: Host
    payload: Json

    @property
    def cwd(self) -> Path:
        """The agent's folder. In a linked work tree, the hook may be started elsewhere."""
        return Path(self.payload["cwd"]).absolute()

    @property
    def session(self) -> str:
        return f"{self.host.name} {self.payload.get('session_id')}"


def roots_above(path: Path) -> Iterator[Path]:
    """Yield each root with a config that holds the path, the nearest first."""
    root = nearest_root(path)
    if has_config(root):
        yield root
    # A submodule is a part of its parent, and a linked work tree is not.
    if is_git_root(root) and not is_linked_work_tree(root):
        yield from next(map(roots_above, filter(is_git_root, root.parents)), ())


def nearest_root(path: Path) -> Path:
    """Return the root of the nearest repo. The path need not exist."""
    return Workspace.at(next(filter(os.path.isdir, [path, *path.parents]))).root


def rules_of(root: Path) -> EditRules:
    if rules := saved_rules(root):
        return rules
    run_nothing_from(root)
    return new_rules(root)


def run_nothing_from(root: Path) -> None:
    """Make git safe to call: take no `git` from inside the repo, and run none of its filters."""
    from boulder.repo import git

    def is_safe(folder: str) -> bool:
        return os.path.isabs(folder) and not Path(os.path.realpath(folder)).is_relative_to(root)

    os.environ["PATH"] = os.pathsep.join(filter(is_safe, os.get_exec_path())) or os.defpath
    git.start_no_programs()
