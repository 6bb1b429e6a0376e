"""What to do next. `status` and every verb ask here, so they agree.

A command is named only once whatever would make it refuse has been looked at.
"""

import logging
import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from boulder.errors import BoulderError
from boulder.evidence.statements import RunRecord
from boulder.evidence.store import record_path
from boulder.handoff.outbox import Outbox
from boulder.repo.git import is_tracked
from boulder.repo.history import tree_ids
from boulder.repo.patterns import literal_pattern
from boulder.repo.tree import Tree
from boulder.repo.workspace import HANDOFFS
from boulder.runs import critic, runbook
from boulder.runs.base import base_of
from boulder.runs.plan import Plan, plan_of
from boulder.runs.project import START, Repo
from boulder.runs.recorded import recorded_run
from boulder.runs.results import passing_result
from boulder.runs.run import Awaited, Run
from boulder.runs.scope import breach_in, changed_work, protected_from
from boulder.verbs.duties import duties_of

_log = logging.getLogger(__name__)
_COMMIT = "git add -A && git commit"
_MOST_FILES_NAMED = 10
_PLAIN_PATH = re.compile(r"[\w./][\w./@+-]*")
_EVIDENCE_BY_ERROR = {
    "evidence.missing": "missing",
    "evidence.stale": "stale",
    "evidence.failed": "failed",
    "evidence.invalid": "invalid",
}
_UNREADABLE_TREE = ("tree.unmerged", "tree.dirty_submodule")


@dataclass(frozen=True)
class Advice:
    """`why` says what stands in the way of the usual next verb."""

    command: str
    why: str | None = None


class Situation:
    """The work tree as it is now. Each part is found when first needed."""

    def __init__(self, repo: Repo, tree: Tree | None = None) -> None:
        self.repo = repo
        self.open_run = repo.runs.current()
        if tree:
            self.tree = tree

    @cached_property
    def tree(self) -> Tree:
        return self.repo.snapshot()

    @cached_property
    def run(self) -> Run | None:
        """The open run, else that of the branch's recorded work."""
        return self.open_run or recorded_run(self.repo, lambda: self.tree)

    @cached_property
    def evidence(self) -> tuple[str, str | None]:
        """fresh, stale, failed, missing or invalid; and why it is not fresh."""
        try:
            passing_result(self.repo, self.tree, duties_of(self.repo, self.run))
        except BoulderError as error:
            if error.id in _UNREADABLE_TREE:
                return "stale", error.message
            if error.id not in _EVIDENCE_BY_ERROR:
                raise
            return _EVIDENCE_BY_ERROR[error.id], error.message
        return "fresh", None

    @property
    def is_fresh(self) -> bool:
        return self.evidence[0] == "fresh"


def next_step(repo: Repo, tree: Tree | None = None) -> Advice:
    return advise(Situation(repo, tree))


def advise(now: Situation) -> Advice:
    try:
        advice = _in_run(now, now.open_run) if now.open_run else _without_run(now)
    except BoulderError as error:
        advice = _around(error, now)
    _log.debug("next: %s", advice.command)
    return advice


def _around(error: BoulderError, now: Situation) -> Advice:
    """No verb can go on until a person has mended this."""
    if error.id in _UNREADABLE_TREE:
        return Advice("git status", error.message)
    if error.id == "plan.invalid" and now.open_run:
        file = shlex.quote(now.repo.workspace.shown(now.open_run.plan_path))
        return Advice(f"${{EDITOR:-vi}} {file}", error.message)
    return Advice("boulder doctor", error.message)


def _in_run(now: Situation, run: Run) -> Advice:
    repo = now.repo
    if repo.base_moved(run) or repo.runs.stored_base(run) is None:
        return Advice("boulder intake --rebase")
    if run.awaited:
        return _for_adapter(repo, run, run.awaited)
    plan = plan_of(repo, run)
    if run.stage == "intake":
        return Advice("boulder plan")
    work = changed_work(repo, run, now.tree)
    if run.profile.purpose == "ops" and (advice := _for_ops(repo, run, plan, work)):
        return advice
    if run.stage == "plan" and not (work and now.is_fresh):
        return _before_execute(now, run, plan, work)
    return _toward_record(now, run, plan, work)


def _for_adapter(repo: Repo, run: Run, awaited: Awaited) -> Advice:
    for sent in reversed(Outbox(repo.workspace).attempts()):
        reply = f"{HANDOFFS}/replies/{sent.id[:12]}.txt"
        is_answer = (sent.run, sent.lane) == (run.id, awaited.lane) and sent.time >= awaited.since
        if is_answer and os.path.isfile(repo.root / reply):
            verb = "execute" if awaited.lane == "execute" else "plan"
            return Advice(f"boulder {verb} --from {shlex.quote(repo.workspace.shown(reply))}")
    return Advice(f"boulder handoff review --adapter {shlex.quote(awaited.adapter)}")


def _for_ops(repo: Repo, run: Run, plan: Plan, work: list[str]) -> Advice | None:
    """None once the steps have all finished, or where the work is a change to files."""
    if not plan.runbook:
        return None if work else Advice("boulder plan", 'No step has a "run" command yet.')
    if run.runbook.rolling_back:
        return Advice(runbook.next_command(run.runbook, plan))
    if all(step.passed for step in runbook.step_outcomes(run, plan)):
        return None
    if critic.is_blocked(repo, run, plan):
        return Advice("boulder plan", "Edit the plan to settle what blocks it.")
    return Advice(runbook.next_command(run.runbook, plan))


def _before_execute(now: Situation, run: Run, plan: Plan, work: list[str]) -> Advice:
    if critic.is_blocked(now.repo, run, plan):
        return Advice("boulder plan", "Edit the plan to settle what blocks it.")
    if not run.has_begun(work):
        return Advice("boulder execute")
    return _about_scope(now.repo, run, plan, work) or Advice("boulder execute")


def _toward_record(now: Situation, run: Run, plan: Plan, work: list[str]) -> Advice:
    if now.is_fresh:
        return _about_scope(now.repo, run, plan, work) or Advice("boulder record")
    if not duties_of(now.repo, run).checks:
        return Advice("boulder doctor", "No check is configured or detected, so none can pass.")
    return Advice("boulder verify")


def _about_scope(repo: Repo, run: Run, plan: Plan, work: list[str]) -> Advice | None:
    breach = breach_in(work, run, plan, protected_from(repo, run))
    if breach.error is None:
        return None
    if breach.protected:
        return Advice("git status" if repo.git else "boulder status", breach.error.message)
    flags = [f"--allow {_as_typed(repo, path)}" for path in breach.outside[:_MOST_FILES_NAMED]]
    return Advice(f"boulder plan {' '.join(flags)}", breach.error.message)


def _as_typed(repo: Repo, path: str) -> str:
    if _PLAIN_PATH.fullmatch(path):
        return shlex.quote(repo.workspace.shown(path))
    return shlex.quote(literal_pattern(path))


def _without_run(now: Situation) -> Advice:
    repo = now.repo
    if waiting := _abandoned_and_not_added(repo):
        return Advice(f"git add {shlex.quote(repo.workspace.shown(waiting))}")
    if now.evidence[0] == "failed":
        return Advice("boulder verify")
    if sealed := _record_of(repo, now.tree):
        return Advice(_COMMIT if _is_uncommitted(repo, sealed, now.tree) else START)
    if now.run:
        work = changed_work(repo, now.run, now.tree)
        return _toward_record(now, now.run, plan_of(repo, now.run), work)
    if now.is_fresh and repo.checks:
        return Advice("boulder record")
    is_begun = bool(repo.results.for_tree(now.tree.id, {})) or _has_changed(repo, now.tree)
    return Advice("boulder verify" if is_begun and repo.checks else START)


def _abandoned_and_not_added(repo: Repo) -> str | None:
    run = repo.runs.last()
    if repo.git is None or run is None or run.stage != "abandoned" or not run.sealed_as:
        return None
    path = record_path(run.sealed_as)
    if not os.path.isfile(repo.root / path) or is_tracked(repo.root, path):
        return None
    return path


def _record_of(repo: Repo, tree: Tree) -> str | None:
    """The newest record of this very tree. Older ones than the base's own commit are not read."""
    ids, history = set(repo.records.ids()), repo.history
    base = base_of(repo, None) if ids else None
    if history and base and (before := history.git.commit(f"{base}^")):
        ids.difference_update(history.records_at(before))
    for record in reversed(repo.records.some(ids, {})):
        if record.tree == tree.id and record.result and isinstance(record.predicate, RunRecord):
            return record.id
    return None


def _is_uncommitted(repo: Repo, record_id: str, tree: Tree) -> bool:
    history = repo.history
    if history is None:
        return False
    if history.head is None or record_id not in history.records_at(history.head):
        return True
    return not _is_at(repo, history.head, tree)


def _has_changed(repo: Repo, tree: Tree) -> bool:
    base = base_of(repo, None)
    return base is not None and not _is_at(repo, base, tree)


def _is_at(repo: Repo, commit: str, tree: Tree) -> bool:
    return repo.git is not None and tree_ids(repo.git, [commit]) == [tree.id]
