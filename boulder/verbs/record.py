"""record: seal what was asked, planned, sent, changed and verified, and close the run."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from boulder.errors import BoulderError
from boulder.evidence.dsse import sign
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.run_record import Change, RunRecord
from boulder.evidence.standing import distrust
from boulder.evidence.statements import statement
from boulder.repo.fingerprints import file_digests, fingerprint
from boulder.repo.git import Git
from boulder.repo.history import branch_points
from boulder.repo.tree import Scanner, Tree, scanning
from boulder.runs.base import base_of, policy_at
from boulder.runs.carried import recorded_work
from boulder.runs.plan_file import plan_of
from boulder.runs.project import Project, no_run
from boulder.runs.resuming import run_of
from boulder.runs.run import Run
from boulder.runs.scope import changed_work, check_scope
from boulder.verbs import applying
from boulder.verbs.describing import Notes, Work, describe
from boulder.verbs.duties import duties_of
from boulder.verbs.freshness import passing_result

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


def record(project: Project, notes: Notes) -> Sealed:
    """Refuses unless the present tree has a complete, passing result."""
    with (
        project.state.lock(),
        scanning(project.root, project.outputs, keep_content=True) as scanner,
    ):
        work, base = _work_at_hand(project, scanner)
        verified = passing_result(project, work.tree, duties_of(project, work.run))
        _hold_to_plan(project, work)
        content = describe(project, work, notes, verified.result)
        content = _with_changes(project, scanner.git, content, base, work.tree)
        content = _with_file_digests(project, scanner.git, content, base, work)
        # Signing now would vouch for a file that anything could have written.
        sealed = _seal(project, work, content, may_sign=verified.status == "trusted")
        return _with_warnings(project, scanner, sealed)


def abandon(project: Project, notes: Notes) -> Sealed:
    """Record a run that was given up. What it sent and learned still counts."""
    with project.state.lock():
        run = project.runs.current()
        if run is None:
            raise no_run()
        tree = base = project.base_tree(run)
        with suppress(BoulderError):  # a half-done merge must not trap a run
            tree = project.snapshot()
        # Giving up more work on a run does not take back what was verified before.
        work = Work(run, None, tree, tree.differences(base))
        return _seal(project, work, describe(project, work, notes, None), may_sign=True)


def _work_at_hand(project: Project, scanner: Scanner) -> tuple[Work, str | None]:
    """The open run's, else the branch's recorded work, else the bare change. And its base."""
    if run := project.open_run():
        applying.recover(project, run)
        tree = scanner.snapshot()
        changed = tree.differences(project.base_tree(run))
        return Work(run, run.earlier, tree, changed), run.base.commit
    tree = scanner.snapshot()
    recorded = recorded_work(project, lambda: tree)
    base = recorded.base if recorded else base_of(project, None)
    changed = tree.differences(scanner.of_commit(base)) if base else tree.paths
    earlier = recorded.earlier if recorded else None
    return Work(run_of(project, recorded), earlier, tree, changed), base


def _hold_to_plan(project: Project, work: Work) -> None:
    run = work.run
    if run is None:
        return
    plan, changed = plan_of(project, run), changed_work(project, run, work.tree)
    check_scope(project, run, plan, changed)
    if run.profile.purpose == "ops" and not plan.runbook and not changed:
        what = "This ops run has no step and no change, so nothing of it was verified."
        fix = 'Give a step a "run" command, or give it up: boulder record --abandon'
        raise BoulderError("evidence.missing", f"{what} {fix}")


def _with_changes(
    project: Project, git: Git, content: RunRecord, base: str | None, tree: Tree
) -> RunRecord:
    """The change's fingerprints, by which the audit knows it after a rebase or a squash."""
    if project.git is None or project.git.commit("HEAD") is None:
        return content
    points = [point for point in branch_points(project.git) if point != base]
    from_points = (_change(git, point, tree) for point in points)
    return content.replace(
        change=_change(git, base, tree) if base else None,
        branch_changes=[change for change in from_points if change],
    )


def _with_file_digests(
    project: Project, git: Git, content: RunRecord, base: str | None, work: Work
) -> RunRecord:
    """Add what lets the gate tell the run's own edit of a file from a later one."""
    paths = policy_at(project, base).needing_a_run(work.changed) if work.run else []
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


def _seal(project: Project, work: Work, content: RunRecord, *, may_sign: bool) -> Sealed:
    key = signing_key()
    signed = sign(statement(work.tree, content), key if may_sign else None)
    path = project.records.add(signed)
    _log.debug("record %s: run %s, supersedes %s", signed.id, content.run, content.supersedes)
    if work.run:
        _close(project, work.run, content, signed.id)
    unsigned = None
    if key is None:
        unsigned = why_no_key()
    elif not may_sign:
        unsigned = "your key did not sign its result; run `boulder verify --record`"
    return Sealed(signed.id, path, work.tree.id, content, unsigned)


def _close(project: Project, run: Run, content: RunRecord, record_id: str) -> None:
    """A run that was only resumed keeps the base that it had, which its place goes by."""
    if run.earlier and run.earlier.is_only_source:
        return
    stored = project.runs.find(run.id) or run
    stage = "recorded" if content.result else "abandoned"
    project.runs.close(stored.replace(stage=stage, sealed_as=record_id, earlier=None))


def _with_warnings(project: Project, scanner: Scanner, sealed: Sealed) -> Sealed:
    if project.git:
        sealed = replace(sealed, strays=scanner.strays())
    if sealed.unsigned is None:
        sealed = replace(sealed, untrusted=distrust(project.state, project.git))
    return sealed
