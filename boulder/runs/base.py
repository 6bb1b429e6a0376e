"""The commit that a change is held against, its policy, and the earlier passes that it accepts.

The gate and `verify` both ask here, so that one blocks or skips just what the other does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from boulder.config.policy import Policy, as_merged
from boulder.config.project import Check, Config, config_at
from boulder.errors import BoulderError
from boulder.evidence.inputs import Contents, covering_passes
from boulder.evidence.keys import Trust
from boulder.evidence.records import Record
from boulder.evidence.store import on_evidence_branch, read_committed, trust_at
from boulder.evidence.verdict import ComparedBase, verdict_of
from boulder.repo.git import Git, require_repository
from boulder.repo.history import default_tip, merge_base, require_commit, require_default_branch
from boulder.repo.tree import Tree
from boulder.repo.workspace import RECORDS
from boulder.runs.repo import Repo
from boulder.runs.run import Run


def base_of(repo: Repo, run: Run | None, ref: str | None = None) -> str | None:
    """Return where HEAD left `ref` or the default branch. On that one, the run's base or HEAD."""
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


def start_of_unshared_work(repo: Repo, run: Run | None) -> str | None:
    """Where HEAD is the base, return the commit before those neither pushed nor recorded."""
    history = repo.history
    if run or not history or not history.head or not history.branch or history.branch_points:
        return None
    git, head = history.git, history.head
    upstream = git.ask("for-each-ref", "--format=%(upstream)", f"refs/heads/{history.branch}")
    tip = git.commit(upstream) if upstream else None
    pushed = git.ask("merge-base", tip, head) if tip and tip != head else None
    if pushed is None:
        return None
    recorded = git.ask("rev-list", "-1", "--first-parent", f"{pushed}..{head}", "--", RECORDS)
    start = recorded or pushed
    return None if start == head else start


def tip_of(git: Git, base: str, ref: str | None) -> str:
    """Return the newest commit of the branch that the change left at `base`, if that is known."""
    if ref is not None:
        return git.commit(ref) or base
    tip, head = default_tip(git), git.commit("HEAD")
    if tip and head and tip != base and git.ask("merge-base", tip, head) == base:
        return tip
    return base


def policy_at(repo: Repo, base: str | None, ref: str | None = None) -> Policy:
    """Return the policy that the gate will apply, with the checks that `base` itself has."""
    if repo.git is None or base is None:
        return Policy(repo.config, repo.config)
    at_fork = _valid_config(repo.git, base)
    if at_fork is None:
        # The change may be what mends a broken config, but it cannot grant itself a server by that.
        offline = {name: check.replace(network=False) for name, check in repo.config.checks.items()}
        return Policy(replace(repo.config, checks=offline), repo.config)
    at_tip = at_fork
    if (tip := tip_of(repo.git, base, ref)) != base:
        at_tip = _valid_config(repo.git, tip) or at_fork
    # Trials run on the fork's files, so the checks stay the fork's.
    return _policy(at_fork, replace(at_tip, checks=at_fork.checks), repo.config)


def _policy(at_fork: Config, at_tip: Config, proposed: Config) -> Policy:
    """Return the tip's policy, held against the change's config as it will be once merged."""
    return Policy(at_tip, as_merged(at_fork, at_tip, proposed))


def _valid_config(git: Git, commit: str) -> Config | None:
    try:
        return config_at(git, commit, "the base")
    except BoulderError as error:
        if error.id != "config.invalid":
            raise
        return None


@dataclass(frozen=True)
class Terms:
    """The commit where a change left its base, and the policy and keys of that base's tip."""

    fork: str
    at_fork: Config
    policy: Policy
    trust: Trust


def terms_of(git: Git, ref: str, proposed: Config) -> Terms:
    fork = merge_base(git, ref)
    tip = tip_of(git, fork, ref)
    at_tip = at_fork = config_at(git, tip, ref)
    if fork != tip:
        at_fork = config_at(git, fork, ref)
    return Terms(fork, at_fork, _policy(at_fork, at_tip, proposed), trust_at(git, tip))


def covering_records(repo: Repo, ref: str, tree: Tree) -> dict[str, Record]:
    """Return the record whose pass covers it, for each check that need not run on this tree."""
    git = require_repository(repo.root, "--affected")
    terms = terms_of(git, ref, repo.config)
    records = repo.records.all(terms.trust.keys)
    checks = repo.config.checks
    found = covering_records_among(git, terms, checks, records, tree)
    # The gate would refuse the others, so they are run and scrutinized again.
    base, contents = ComparedBase(git, terms.fork), Contents(tree)
    return {
        name: record
        for name, record in found.items()
        if _needs_no_more_scrutiny(record, name, terms.policy, base, contents)
    }


def covering_records_among(
    git: Git, terms: Terms, checks: Mapping[str, Check], records: Sequence[Record], tree: Tree
) -> dict[str, Record]:
    """Return the pass that covers each check, of these records and those that CI has signed."""
    held = terms.policy.held(checks)
    if all(check.inputs is None for check in held.values()):
        return {}
    by_ci = read_committed(git, on_evidence_branch(git), terms.trust.keys)
    counting = [r for r in (*records, *by_ci) if r.result and not r.result.is_quick_look]
    return covering_passes(held, counting, tree)


def _needs_no_more_scrutiny(
    record: Record, name: str, policy: Policy, base: ComparedBase, contents: Contents
) -> bool:
    held = record.inputs_of(name)
    if record.result is None or held is None:
        return False
    if base.is_like(contents, held):
        return True
    return verdict_of(record.result, policy, base.equivalents([record], held)).is_pass
