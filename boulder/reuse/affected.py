"""`verify --affected`: leaving out the checks that the gate will accept from another tree."""

from collections.abc import Mapping

from boulder.checks.executor import with_needs
from boulder.checks.outcomes import Outcome
from boulder.config.project import Check
from boulder.repo.tree import Tree
from boulder.runs.project import Repo
from boulder.runs.standins import stand_ins


def unaffected(repo: Repo, checks: Mapping[str, Check], ref: str, tree: Tree) -> dict[str, Outcome]:
    """What a running check needs is run too, since it may build what that one reads."""
    covered = stand_ins(repo, ref, tree)
    running = with_needs(checks, [name for name in checks if name not in covered])
    return {
        name: Outcome(name, check, "unaffected", f"record {covered[name].id[:12]} covers it")
        for name, check in checks.items()
        if name not in running
    }
