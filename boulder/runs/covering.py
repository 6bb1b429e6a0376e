"""The terms that a base sets for a change, and the passes from other trees that meet them.

The gate and `verify --affected` both ask here, so that one skips just what the other accepts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from boulder.config.policy import Policy, as_merged
from boulder.config.project import Check, Config, config_at
from boulder.evidence.inputs import Contents, covering_passes
from boulder.evidence.keys import Trust
from boulder.evidence.records import Record
from boulder.evidence.store import on_evidence_branch, read_committed, trust_at
from boulder.evidence.verdict import ComparedBase, verdict_of
from boulder.repo.git import Git, require_repository
from boulder.repo.history import merge_base
from boulder.repo.tree import Tree
from boulder.runs.project import Repo


@dataclass(frozen=True)
class Terms:
    """The commit where a change left its base, and the policy and keys of that base's tip."""

    fork: str
    at_fork: Config
    policy: Policy
    trust: Trust


def terms_of(git: Git, ref: str, proposed: Config) -> Terms:
    fork = merge_base(git, ref)
    tip = git.commit(ref) or fork
    at_tip = at_fork = config_at(git, tip, ref)
    if fork != tip:
        at_fork = config_at(git, fork, ref)
    policy = Policy(at_tip, as_merged(at_fork, at_tip, proposed))
    return Terms(fork, at_fork, policy, trust_at(git, tip))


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
