"""The `status` command, and the `next:` line that every verb ends with.

A command is named as next only once whatever would make it refuse has been looked at.
"""

import logging
import os
import re
import shlex
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from boulder.commands.command import Call, command
from boulder.commands.report import Report, strong, verdict
from boulder.errors import BoulderError
from boulder.evidence.records import headline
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
from boulder.runs.conversation import PacketOptions
from boulder.runs.plan import Plan, plan_of
from boulder.runs.recorded import recorded_run
from boulder.runs.repo import START, Repo
from boulder.runs.required import Required
from boulder.runs.results import UNVERIFIED, passing_result
from boulder.runs.run import Awaited, Run
from boulder.runs.scope import breach_in, changed_work, protected_from

_log = logging.getLogger(__name__)
_MOST_FILES_NAMED = 10
_PLAIN_PATH = re.compile(r"[\w./][\w./@+-]*")
_UNREADABLE_TREE = ("tree.unmerged", "tree.dirty_submodule")


class Advice(NamedTuple):
    """The command to run next, and what stands in the way if that is not the usual verb."""

    command: str
    why: str | None = None


_SETTLE_THE_PLAN = Advice("boulder plan", "Edit the plan to settle what blocks it.")


@command("status", safe=True)
def status(call: Call) -> Report:
    """Show the open run, its stage, and whether its evidence is fresh."""
    repo, now = call.repo, _Status(call.repo)
    run, (evidence, detail) = now.open_run, now.evidence
    profile, parked, recorded = repo.profile(run), repo.runs.parked(), None
    with suppress(BoulderError):  # the advice names what is wrong with the tree
        recorded = None if run else now.run
    report = Report(
        {
            "run": run and run.id,
            "stage": run and run.stage,
            "task": run and run.task,
            "profile": profile.id,
            "evidence": evidence,
            "detail": detail,
            "recorded": recorded and _run_json(recorded),
            "parked": [_run_json(each) for each in parked],
        }
    )
    report.field("run", run.id if run else "none")
    if run:
        report.field("task", headline(run.task)).field("stage", strong(run.stage))
    if recorded:
        report.field("recorded here", headline(recorded.task))
    report.field("profile", profile.id).field("evidence", verdict(evidence))
    if detail and evidence != "missing":
        report.block(detail)
    lines = [f"{each.branch or 'a detached HEAD'}: {headline(each.task)}" for each in parked]
    return with_advice(report.items("parked", lines), _advice(now))


def _run_json(run: Run) -> dict[str, Any]:
    return {"run": run.id, "branch": run.branch, "task": run.task}


def next_step(repo: Repo, tree: Tree | None = None) -> Advice:
    """Return what to do next. A caller that has the present tree saves a scan by giving it."""
    return _advice(_Status(repo, tree))


def with_next_step(report: Report, repo: Repo, tree: Tree | None = None) -> Report:
    """End a verb's report with what to do next."""
    return with_advice(report, next_step(repo, tree))


def with_advice(report: Report, advice: Advice) -> Report:
    if advice.why:
        report.gap().line(advice.why)
    report.data["beforeNext"] = advice.why
    return report.next(advice.command)


class _Status:
    """The present tree, its run and its evidence. Each is found when first needed."""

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
        """Return the open run, else that of the branch's recorded work."""
        return self.open_run or recorded_run(self.repo, lambda: self.tree)

    @cached_property
    def evidence(self) -> tuple[str, str | None]:
        """Return fresh, stale, failed, missing or invalid, and why it is not fresh."""
        try:
            passing_result(self.repo, self.tree, Required(self.repo, self.run))
        except BoulderError as error:
            if error.id in _UNREADABLE_TREE:
                return "stale", error.message
            if error.id in UNVERIFIED:
                return error.id.removeprefix("evidence."), error.message
            raise
        return "fresh", None

    @property
    def is_fresh(self) -> bool:
        return self.evidence[0] == "fresh"


def _advice(now: _Status) -> Advice:
    try:
        advice = _in_run(now, now.open_run) if now.open_run else _without_run(now)
    except BoulderError as error:
        advice = Advice(_command_to_mend(now, error), error.message)
    _log.debug("next: %s", advice.command)
    return advice


def _command_to_mend(now: _Status, error: BoulderError) -> str:
    if error.id in _UNREADABLE_TREE:
        return "git status"
    if error.id == "plan.invalid" and now.open_run:
        return f"${{EDITOR:-vi}} {_quoted(now.repo, now.open_run.plan_path)}"
    return "boulder doctor"


def _in_run(now: _Status, run: Run) -> Advice:
    repo = now.repo
    if repo.base_moved(run) or repo.runs.stored_base(run) is None:
        return Advice("boulder intake --rebase")
    if run.awaited:
        return _for_adapter(repo, run, run.awaited)
    plan = plan_of(repo, run)
    if run.stage == "intake":
        return Advice("boulder plan")
    work = changed_work(repo, run, now.tree)
    if advice := _for_conversation(now, run, plan):
        return advice
    if run.profile.purpose == "ops" and (advice := _for_ops(repo, run, plan, work)):
        return advice
    if run.stage != "plan" or (work and now.is_fresh):
        return _toward_record(now, run, plan, work)
    if critic.is_blocked(repo, run, plan):
        return _SETTLE_THE_PLAN
    if run.has_begun(work) and (advice := _for_scope(repo, run, plan, work)):
        return advice
    return Advice("boulder execute")


def _without_run(now: _Status) -> Advice:
    repo = now.repo
    if path := _untracked_abandoned_record(repo):
        return Advice(f"git add {_quoted(repo, path)}")
    if now.evidence[0] == "failed":
        return Advice("boulder verify")
    if record_id := _record_of(repo, now.tree):
        is_done = _is_committed(repo, record_id, now.tree)
        return Advice(START if is_done else "git add -A && git commit")
    if now.run:
        work = changed_work(repo, now.run, now.tree)
        return _toward_record(now, now.run, plan_of(repo, now.run), work)
    if not repo.checks:
        return Advice(START)
    if now.is_fresh:
        return Advice("boulder record")
    if repo.results.for_tree(now.tree.id, {}):
        return Advice("boulder verify")
    base = base_of(repo, None)
    return Advice("boulder verify" if base and not _has_tree(repo, base, now.tree) else START)


def _toward_record(now: _Status, run: Run, plan: Plan, work: list[str]) -> Advice:
    if now.is_fresh:
        return _for_scope(now.repo, run, plan, work) or Advice("boulder record")
    if not Required(now.repo, run).checks:
        return Advice("boulder doctor", "No check is configured or detected, so none can pass.")
    return Advice("boulder verify")


def _for_conversation(now: _Status, run: Run, plan: Plan) -> Advice | None:
    """Advise the answer that a model waits for, its next packet, or a look at its rewrites."""
    turn, is_planning = run.conversation.turn, run.stage == "plan"
    is_asked = plan.questions and (is_planning or (turn == "execute" and not now.is_fresh))
    if is_asked and (turn or critic.is_blocked(now.repo, run, plan)):
        return Advice('boulder plan --answer "TEXT"', f"To answer: {plan.questions[0]}")
    if turn is None or not (now.evidence[0] == "failed" or (is_planning and not now.is_fresh)):
        return None
    if turn == "person":
        return Advice('boulder verify --waive "REASON"') if now.evidence[0] == "failed" else None
    if run.profile.lane(turn).mode == "local-only":
        return None
    flags = run.conversation.options.get(turn, PacketOptions()).flags(now.repo.shown)
    return Advice(shlex.join(["boulder", "handoff", "packet", "--lane", turn, *flags]))


def _for_adapter(repo: Repo, run: Run, awaited: Awaited) -> Advice:
    """Advise adopting the adapter's reply, or else reviewing the packet for it."""
    for sent in reversed(Outbox(repo).attempts()):
        reply = f"{HANDOFFS}/replies/{sent.id[:12]}.txt"
        is_answer = (sent.run, sent.lane) == (run.id, awaited.lane) and sent.time >= awaited.since
        if is_answer and os.path.isfile(repo.root / reply):
            verb = "execute" if awaited.lane == "execute" else "plan"
            return Advice(f"boulder {verb} --from {_quoted(repo, reply)}")
    return Advice(f"boulder handoff review --adapter {shlex.quote(awaited.adapter)}")


def _for_ops(repo: Repo, run: Run, plan: Plan, work: list[str]) -> Advice | None:
    """Advise on the runbook, unless it has finished or the work is a change to files."""
    if not plan.runbook:
        return None if work else Advice("boulder plan", 'No step has a "run" command yet.')
    if not run.runbook.rolling_back:
        if all(step.passed for step in runbook.step_outcomes(run, plan)):
            return None
        if critic.is_blocked(repo, run, plan):
            return _SETTLE_THE_PLAN
    return Advice(runbook.next_command(run, plan))


def _for_scope(repo: Repo, run: Run, plan: Plan, work: list[str]) -> Advice | None:
    """Advise on the files that the change may not touch, if there are any."""
    breach = breach_in(work, run, plan, protected_from(repo, run))
    if breach.error is None:
        return None
    if breach.protected:
        return Advice("git status" if repo.git else "boulder status", breach.error.message)
    flags = [f"--allow {_as_glob(repo, path)}" for path in breach.outside[:_MOST_FILES_NAMED]]
    return Advice(f"boulder plan {' '.join(flags)}", breach.error.message)


def _quoted(repo: Repo, path: str) -> str:
    """Return a path as it is typed in a shell, in the user's folder."""
    return shlex.quote(repo.shown(path))


def _as_glob(repo: Repo, path: str) -> str:
    if _PLAIN_PATH.fullmatch(path):
        return _quoted(repo, path)
    return shlex.quote(literal_pattern(path))


def _untracked_abandoned_record(repo: Repo) -> str | None:
    """Return the path of the last run's record, if that run was given up and git lacks it."""
    run = repo.runs.last()
    if repo.git is None or run is None or run.stage != "abandoned" or not run.sealed_as:
        return None
    path = record_path(run.sealed_as)
    if not os.path.isfile(repo.root / path) or is_tracked(repo.root, path):
        return None
    return path


def _record_of(repo: Repo, tree: Tree) -> str | None:
    """Return the id of this tree's newest record. None from before the base's commit is read."""
    ids, history = set(repo.records.ids()), repo.history
    base = base_of(repo, None) if ids else None
    if history and base and (before := history.git.commit(f"{base}^")):
        ids.difference_update(history.records_at(before))
    for record in reversed(repo.records.some(ids, {})):
        if record.tree == tree.id and record.result and isinstance(record.predicate, RunRecord):
            return record.id
    return None


def _is_committed(repo: Repo, record_id: str, tree: Tree) -> bool:
    """Tell whether HEAD has this record and this tree. Outside git there is nothing to commit."""
    history = repo.history
    if history is None:
        return True
    if history.head is None or record_id not in history.records_at(history.head):
        return False
    return _has_tree(repo, history.head, tree)


def _has_tree(repo: Repo, commit: str, tree: Tree) -> bool:
    return repo.git is not None and tree_ids(repo.git, [commit]) == [tree.id]
