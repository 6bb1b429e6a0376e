"""The commit that a change is held against, and the policy that follows from it."""

from dataclasses import replace

from boulder.config.policy import Policy
from boulder.config.project import config_at
from boulder.errors import BoulderError
from boulder.repo.git import require_repository
from boulder.repo.history import merge_base, require_commit, require_default_branch
from boulder.runs.project import Repo
from boulder.runs.run import Run


def base_of(repo: Repo, run: Run | None, ref: str | None = None) -> str | None:
    """Where HEAD left `ref`, else the default branch. On that branch, the run's base, else HEAD."""
    if ref is not None:
        return merge_base(require_repository(repo.root, "--base"), ref)
    history = repo.history
    if history is None:
        return None
    if history.branch_points:
        return history.branch_points[0]
    return (run and run.base.commit) or history.head


def base_to_compare(repo: Repo, run: Run | None, ref: str | None) -> str | None:
    """Return the base, refusing to fall back on HEAD where the clone merely lacks the real one."""
    base, history = base_of(repo, run, ref), repo.history
    if ref is not None or base is None or history is None or history.branch_points:
        return base
    require_default_branch(history.git)
    if base != history.head:
        require_commit(history.git, base)
    return base


def policy_at(repo: Repo, base: str | None) -> Policy:
    if repo.git is None or base is None:
        return Policy(repo.config, repo.config)
    try:
        return Policy(config_at(repo.git, base, "the base"), repo.config)
    except BoulderError as error:
        if error.id != "config.invalid":
            raise
    # The change may be what mends a broken config, but it cannot grant itself a server by that.
    offline = {name: check.replace(network=False) for name, check in repo.config.checks.items()}
    return Policy(replace(repo.config, checks=offline), repo.config)
