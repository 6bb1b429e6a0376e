"""Gathering the review of the work tree, by asking the gate."""

import logging
from dataclasses import replace

from boulder.config.policy import Policy
from boulder.errors import BoulderError
from boulder.evidence.statements import RunRecord
from boulder.gate.check import Gate, check, with_local_results
from boulder.gate.describe import Notes, Work, describe
from boulder.gate.policy import judge
from boulder.gate.submission import Objection, Submission
from boulder.handoff.outbox import Outbox, sends_in
from boulder.repo.history import branch_points, default_tip, merge_base
from boulder.review import reading
from boulder.review.model import Review
from boulder.review.verdict import review_of
from boulder.runs.base import base_of
from boulder.runs.plan import written_plan
from boulder.runs.project import Repo
from boulder.runs.recorded import recorded_work
from boulder.runs.scope import implied_files, outside_scope, work_among

_log = logging.getLogger(__name__)


def review_work_tree(repo: Repo, ref: str | None) -> Review:
    """As the gate would judge it, if the results of `verify` on this machine were recorded."""
    terms = _base_to_ask(repo, ref)
    if terms is None:
        gate = _without_a_base(repo)
    else:
        gate = check(repo, terms, None, accept_policy_change=False, local=True)
    return review_gate(repo, gate, _open_work(repo, gate))


def review_just_recorded(repo: Repo, recorded: RunRecord, ref: str | None) -> Review:
    """The record is written by now, so a base that cannot be read must not fail the command."""
    if recorded.outcome == "abandoned":
        sends = reading.departures([], [recorded])
        return Review(verdict="abandoned", work=reading.work_in([recorded]), sends=sends)
    try:
        return review_work_tree(repo, ref)
    except BoulderError as error:
        _log.debug("the gate could not be asked: %s", error.id)
        unasked = Objection(error.id, error.message)
        return review_gate(repo, _without_a_base(repo, unasked))


def review_gate(repo: Repo, gate: Gate, unsealed: RunRecord | None = None) -> Review:
    own = gate.submission.own if gate.submission else []
    review = review_of(gate, sends_in(own, Outbox(repo.workspace).attempts()), unsealed)
    if not review.waivers or gate.fork is None:
        return review
    from boulder.review.rewrites import with_rewrites  # it loads the parsers

    return review.replace(waivers=with_rewrites(repo, review.waivers, gate.fork, review.changed))


def _base_to_ask(repo: Repo, ref: str | None) -> str | None:
    """The default branch's tip where it can be, since policy and keys are the tip's."""
    git, base = repo.git, base_of(repo, repo.runs.current(), ref)
    if ref is not None or git is None or base is None:
        return ref
    if not branch_points(git):
        recorded = recorded_work(repo, repo.snapshot)
        if recorded and repo.runs.current() is None:
            return recorded.base
        return base
    tip = default_tip(git)
    if tip and merge_base(git, tip) == base:
        return tip
    return base


def _without_a_base(repo: Repo, *seen: Objection) -> Gate:
    """With no commit to hold it against, the work tree sets its own terms."""
    config, keys = replace(repo.config, checks=repo.checks), repo.records.keyring()
    submission = Submission(
        tree=repo.snapshot().id,
        policy=Policy(config, config),
        at_fork=config,
        proposed=config,
        records=repo.records.all(keys),
        untouched=frozenset(config.checks),
    )
    submission = with_local_results(submission, repo, keys)
    judgment = judge(submission, seen)
    return Gate(judgment.findings, submission, None, judgment.basis, judgment.objections)


def _open_work(repo: Repo, gate: Gate) -> RunRecord | None:
    """The open run as `record` would describe it, with only the files that its scope allows."""
    run = repo.runs.current()
    if run is None or gate.submission is None:
        return None
    changed = list(gate.submission.changed)
    content = describe(repo, Work(run, run.earlier, repo.snapshot(), changed), Notes(), None)
    outside = set()
    if plan := written_plan(repo, run):
        outside = set(outside_scope(work_among(changed, run), plan.allow, implied_files(run, plan)))
    held = [path for path in changed if path not in outside]
    return content.replace(outcome="verified", changed_files=held, changed_file_count=len(held))
