"""record: seal what was asked, planned, sent, changed and verified, and close the run."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from boulder.errors import BoulderError
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.records import sign
from boulder.evidence.statements import Change, RunRecord, statement
from boulder.evidence.store import distrust
from boulder.gate.describe import Notes, Work, describe
from boulder.handoff import applying
from boulder.repo.fingerprints import file_digests, fingerprint
from boulder.repo.git import Git
from boulder.repo.history import branch_points
from boulder.repo.tree import Scanner, Tree, scanning
from boulder.runs.base import base_of, policy_at
from boulder.runs.plan import plan_of
from boulder.runs.project import Repo, no_run
from boulder.runs.recorded import recorded_work, run_of
from boulder.runs.results import passing_result
from boulder.runs.run import Run
from boulder.runs.scope import changed_work, check_scope
from boulder.verbs.duties import duties_of

__all__ = ["Notes", "Sealed", "abandon", "record"]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sealed:
    """`unsigned` says why there is no signature, and `untrusted` why the repo will not accept it.

    Committing `strays` would change the tree.
    """

    id: str
    path: str
    tree: str
    record: RunRecord
    unsigned: str | None
    strays: Sequence[str] = ()
    untrusted: str | None = None


def record(repo: Repo, notes: Notes) -> Sealed:
    """Refuses unless the present tree has a complete, passing result."""
    with (
        repo.state.lock(),
        scanning(repo.root, repo.outputs, keep_content=True) as scanner,
    ):
        work, base = _work_at_hand(repo, scanner)
        verified = passing_result(repo, work.tree, duties_of(repo, work.run))
        _hold_to_plan(repo, work)
        content = describe(repo, work, notes, verified.result)
        content = _with_changes(repo, scanner.git, content, base, work.tree)
        content = _with_file_digests(repo, scanner.git, content, base, work)
        # Signing now would vouch for a file that anything could have written.
        sealed = _seal(repo, work, content, may_sign=verified.status == "trusted")
        return _with_warnings(repo, scanner, sealed)


def abandon(repo: Repo, notes: Notes) -> Sealed:
    """Record a run that was given up. What it sent and learned still counts."""
    with repo.state.lock():
        run = repo.runs.current()
        if run is None:
            raise no_run()
        tree = base = repo.base_tree(run)
        with suppress(BoulderError):  # a half-done merge must not trap a run
            tree = repo.snapshot()
        # Giving up more work on a run does not take back what was verified before.
        work = Work(run, None, tree, tree.differences(base))
        return _seal(repo, work, describe(repo, work, notes, None), may_sign=True)


def _work_at_hand(repo: Repo, scanner: Scanner) -> tuple[Work, str | None]:
    """The open run's, else the branch's recorded work, else the bare change. And its base."""
    if run := repo.open_run():
        applying.recover(repo, run)
        tree = scanner.snapshot()
        changed = tree.differences(repo.base_tree(run))
        return Work(run, run.earlier, tree, changed), run.base.commit
    tree = scanner.snapshot()
    recorded = recorded_work(repo, lambda: tree)
    base = recorded.base if recorded else base_of(repo, None)
    changed = tree.differences(scanner.of_commit(base)) if base else tree.paths
    earlier = recorded.earlier if recorded else None
    return Work(run_of(repo, recorded), earlier, tree, changed), base


def _hold_to_plan(repo: Repo, work: Work) -> None:
    run = work.run
    if run is None:
        return
    plan, changed = plan_of(repo, run), changed_work(repo, run, work.tree)
    check_scope(repo, run, plan, changed)
    if run.profile.purpose == "ops" and not plan.runbook and not changed:
        what = "This ops run has no step and no change, so nothing of it was verified."
        fix = 'Give a step a "run" command, or give it up: boulder record --abandon'
        raise BoulderError("evidence.missing", f"{what} {fix}")


def _with_changes(
    repo: Repo, git: Git, content: RunRecord, base: str | None, tree: Tree
) -> RunRecord:
    """The change's fingerprints, by which the audit knows it after a rebase or a squash."""
    if repo.git is None or repo.git.commit("HEAD") is None:
        return content
    points = [point for point in branch_points(repo.git) if point != base]
    from_points = (_change(git, point, tree) for point in points)
    return content.replace(
        change=_change(git, base, tree) if base else None,
        branch_changes=[change for change in from_points if change],
    )


def _with_file_digests(
    repo: Repo, git: Git, content: RunRecord, base: str | None, work: Work
) -> RunRecord:
    """Add what lets the gate tell the run's own edit of a file from a later one."""
    paths = policy_at(repo, base).needing_a_run(work.changed) if work.run else []
    if not paths:
        return content
    found = file_digests(git, [change.base for change in content.changes], work.tree, paths)
    return content.replace(file_digests=sorted(chain(*found.values())))


def _change(git: Git, base: str, tree: Tree) -> Change | None:
    found = fingerprint(git, base, tree.id)
    if found is None:
        return None
    commits = int(git.run("rev-list", "--count", f"{base}..HEAD"))
    return Change(base=base, commits=commits, **found._asdict())


def _seal(repo: Repo, work: Work, content: RunRecord, *, may_sign: bool) -> Sealed:
    key = signing_key()
    signed = sign(statement(work.tree, content), key if may_sign else None)
    path = repo.records.add(signed)
    _log.debug("record %s: run %s, supersedes %s", signed.id, content.run, content.supersedes)
    if work.run:
        _close(repo, work.run, content, signed.id)
    unsigned = None
    if key is None:
        unsigned = why_no_key()
    elif not may_sign:
        unsigned = "your key did not sign its result; run `boulder verify --record`"
    return Sealed(signed.id, path, work.tree.id, content, unsigned)


def _close(repo: Repo, run: Run, content: RunRecord, record_id: str) -> None:
    """A run that was only resumed keeps the base that it had, which its place goes by."""
    if run.earlier and run.earlier.is_only_source:
        return
    stored = repo.runs.find(run.id) or run
    stage = "recorded" if content.result else "abandoned"
    repo.runs.close(stored.replace(stage=stage, sealed_as=record_id, earlier=None))


def _with_warnings(repo: Repo, scanner: Scanner, sealed: Sealed) -> Sealed:
    if repo.git:
        sealed = replace(sealed, strays=scanner.strays())
    if sealed.unsigned is None:
        sealed = replace(sealed, untrusted=distrust(repo.state, repo.git))
    return sealed
