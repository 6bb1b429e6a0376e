"""Gathering the review of the work tree, by asking the gate."""

import logging
import os

from boulder.errors import BoulderError
from boulder.evidence.statements import RunRecord
from boulder.gate.check import check_change, check_without_base
from boulder.gate.describe import describe
from boulder.gate.page import review_text
from boulder.gate.review import Review, review_of, review_results
from boulder.gate.rules import Finding, Gate
from boulder.handoff.outbox import Outbox, sends_in
from boulder.repo.history import branch_points
from boulder.runs.base import base_of, tip_of
from boulder.runs.plan import written_plan
from boulder.runs.recorded import recorded_work
from boulder.runs.repo import Repo
from boulder.runs.scope import implied_files, outside_scope, work_among

_log = logging.getLogger(__name__)


def review_work_tree(repo: Repo, ref: str | None) -> Review:
    """Review the change as the gate would judge it, were this machine's results recorded."""
    base = _base_to_ask(repo, ref)
    gate = check_without_base(repo) if base is None else check_change(repo, base, preview=True)
    return review_gate(repo, gate, _open_run(repo, gate))


def pull_request_page(repo: Repo, recorded: RunRecord, ref: str | None) -> str:
    """Return the page for work that has just been recorded."""
    if recorded.outcome == "abandoned":
        return review_text(review_results("abandoned", [], [recorded]))
    try:
        return review_text(review_work_tree(repo, ref))
    except BoulderError as error:
        # The record is written by now, so a base that cannot be read must not fail the command.
        _log.debug("the gate could not be asked: %s", error.id)
        gate = check_without_base(repo, Finding(error.id, error.message))
        return review_text(review_gate(repo, gate))


def review_gate(repo: Repo, gate: Gate, open_run: RunRecord | None = None) -> Review:
    """Review what the gate has judged, with each packet's outcome and the lines in question."""
    own = gate.submission.own if gate.submission else []
    review = review_of(gate, sends_in(own, Outbox(repo).attempts()), open_run)
    if not (review.waivers or review.concerns) or not gate.submission or not gate.submission.fork:
        return review
    from boulder.gate.rewrites import with_source  # it loads the parsers

    return with_source(repo, review, gate.submission.fork)


def add_to_job_summary(text: str) -> None:
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(f"{text}\n\n")


def _base_to_ask(repo: Repo, ref: str | None) -> str | None:
    """Return the default branch's tip where it can be, since policy and keys are the tip's."""
    run = repo.runs.current()
    git, base = repo.git, base_of(repo, run, ref)
    if ref is not None or git is None or base is None:
        return ref
    if not branch_points(git):
        recorded = run is None and recorded_work(repo, repo.snapshot)
        return recorded.base if recorded else base
    return tip_of(git, base, None)


def _open_run(repo: Repo, gate: Gate) -> RunRecord | None:
    """Describe the open run as `record` would, with only the files that its scope allows."""
    run = repo.runs.current()
    if run is None or gate.submission is None:
        return None
    changed = list(gate.submission.changed)
    content = describe(repo, run, repo.snapshot(), changed, earlier=run.earlier)
    outside = set()
    if plan := written_plan(repo, run):
        outside = set(outside_scope(work_among(changed, run), plan.allow, implied_files(run, plan)))
    held = [path for path in changed if path not in outside]
    return content.replace(outcome="verified", changed_files=held, changed_file_count=len(held))
