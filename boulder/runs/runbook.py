"""An ops run's commands, which are shown, then run one by one, resumed and rolled back."""

import hashlib
import re
from typing import NamedTuple

from boulder.checks.outcomes import Outcome
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.redaction.spans import marker_in
from boulder.repo.process import Progress
from boulder.runs.plan import INVALID, Plan, Step
from boulder.runs.repo import Repo
from boulder.runs.run import FinishedStep, Run, Runbook

# What a record leaves of an absolute path. A teammate's plan may come from a record.
_SHORTENED_PATH = re.compile(r"(?<![\w./])\.\.\./[\w.@+-]+")


class Undo(NamedTuple):
    """A step to roll back. One that failed or was killed is perhaps not applied."""

    number: int
    step: Step
    perhaps_not_applied: bool = False


class RunbookDriver:
    """Shows or runs a run's steps or their rollbacks, and stores how far it has got."""

    def __init__(self, repo: Repo, run: Run, steps: list[Step], progress: Progress) -> None:
        self._repo, self._run = repo, run
        self._executor = Executor(repo.root, repo.state.folder(f"{run.folder}/logs"), progress)
        self.steps = steps
        self.book = repo.runs.update(run, lambda now: now).runbook
        self.to_undo: list[Undo] = []
        self.ran: list[Outcome] = []
        for number, finished in enumerate(self.book.finished, 1):
            if number > len(steps) or steps[number - 1].run != finished.run:
                message = f"Step {number} has run as `{finished.run}`. Put that back in the plan."
                raise BoulderError(INVALID, message)

    def run_steps(self, *, yes: bool) -> str:
        """Show the steps, or run those that are left. Return shown, failed or finished."""
        left = list(enumerate(self.steps, 1))[len(self.book.applied) :]
        for number, step in left:
            _refuse_redacted(f"Step {number}", step.run)
            _refuse_redacted(f"The rollback of step {number}", step.rollback)
        self._save(rolling_back=False)
        if not left:
            return "finished"
        digest = _digest(self.steps)
        if not (yes and _may_go_on(self.book, self.steps)):
            self._save(shown=digest)
            return "shown"
        self._save(shown=digest, approved=digest)
        for number, step in left:
            self.book = self.book.replace(finished=self.book.applied, unfinished=step.run)
            outcome = self._attempt(f"step-{number}", step.run)
            if not outcome.passed:
                self._save()
                return "failed"
            done = FinishedStep(run=step.run or "", duration_ms=outcome.duration_ms)
            self._save(started=None, unfinished=None, finished=[*self.book.finished, done])
        return "finished"

    def roll_back(self, *, yes: bool, skip_failed: bool) -> str:
        """Show the rollbacks, or run them, last step first. Return shown, failed or rolled-back."""
        to_undo = self.to_undo = _to_undo(self.book, self.steps, skip_failed=skip_failed)
        if not to_undo:
            raise BoulderError("execute.nothing_to_undo", "This run has no step to roll back.")
        for undo in to_undo:
            _refuse_redacted(f"The rollback of step {undo.number}", undo.step.rollback)
        may_run = yes and _may_undo(self.book, self.steps, to_undo)
        self._save(rolling_back=True, shown=_undo_digest(to_undo))
        if not may_run:
            return "shown"
        if skip_failed:
            self._save(unfinished=None)
        for count, (number, step, _) in enumerate(to_undo, 1):
            name = f"rollback-{number}"
            if not (step.rollback or "").strip():
                why = 'the step has no rollback; give it one, or "true" if it needs none'
                self.ran.append(Outcome(name, Check(run=step.run), "not-run", why))
                return "failed"
            if not self._attempt(name, step.rollback).passed:
                self._save(approved="")  # the step is half undone, so it must be shown again
                return "failed"
            finished, left = self.book.finished[: number - 1], _undo_digest(to_undo[count:])
            self._save(started=None, unfinished=None, finished=finished, shown=left)
        return "rolled-back"

    def _attempt(self, name: str, command: str | None) -> Outcome:
        self.book = self.book.replace(started=name)
        # If Boulder is killed now, nobody knows how far the command got. A person must look again.
        self._repo.runs.set(self._run, runbook=self.book.replace(shown="", approved=""))
        self.ran.append(self._executor.run(name, Check(run=command)))
        return self.ran[-1]

    def _save(self, **changes: object) -> None:
        self.book = self.book.replace(**changes)
        self._repo.runs.set(self._run, runbook=self.book, stage="execute")


def next_command(book: Runbook, steps: list[Step]) -> str:
    """Return the command that goes on in the present direction."""
    if not book.rolling_back:
        return "boulder execute --yes" if _may_go_on(book, steps) else "boulder execute"
    if not book.finished and book.unfinished is None:
        return "boulder record --abandon"
    for flags, skip_failed in [("--yes", False), ("--skip-failed --yes", True)]:
        if not skip_failed and _is_failed_step_gone(book, steps):
            continue
        if book.shown == _undo_digest(_to_undo(book, steps, skip_failed=skip_failed)):
            return f"boulder execute --rollback {flags}"
    return "boulder execute --rollback"


def step_outcomes(run: Run, plan: Plan) -> list[Outcome]:
    """Return each step as a check, which has passed if the step has finished."""
    outcomes = []
    for number, step in enumerate(plan.runbook, 1):
        name, check = f"step-{number}", Check(run=step.run)
        done = [f for f in run.runbook.applied[number - 1 : number] if f.run == step.run]
        if done:
            outcomes.append(Outcome(name, check, "passed", duration_ms=done[0].duration_ms))
        else:
            why = "`boulder execute` has not finished it"
            outcomes.append(Outcome(name, check, "not-run", why))
    return outcomes


def _may_go_on(book: Runbook, steps: list[Step]) -> bool:
    return _digest(steps) in (book.shown, book.approved)


def _may_undo(book: Runbook, steps: list[Step], to_undo: list[Undo]) -> bool:
    """Tell whether the rollbacks were shown: alone, or with the steps and not cut short since."""
    if book.shown == _undo_digest(to_undo):
        return True
    was_left_out = to_undo[0].perhaps_not_applied and book.shown == _undo_digest(to_undo[1:])
    return _may_go_on(book, steps) and not was_left_out


def _to_undo(book: Runbook, steps: list[Step], *, skip_failed: bool) -> list[Undo]:
    finished = [Undo(n, step) for n, step in enumerate(steps[: len(book.finished)], 1)][::-1]
    if skip_failed:
        return finished
    if _is_failed_step_gone(book, steps):
        what = f"The step that failed ran as `{book.unfinished}`."
        raise BoulderError(INVALID, f"{what} Put that back in the plan, or pass --skip-failed.")
    return [*_failed_step(book, steps), *finished]


def _failed_step(book: Runbook, steps: list[Step]) -> list[Undo]:
    """Return the failed step, if any. It is found by its command, as the plan may be edited."""
    for number, step in enumerate(steps, 1):
        if number > len(book.finished) and book.unfinished in (step.run, ""):
            return [Undo(number, step, perhaps_not_applied=True)]
    return []


def _is_failed_step_gone(book: Runbook, steps: list[Step]) -> bool:
    return bool(book.unfinished) and not _failed_step(book, steps)


def _refuse_redacted(subject: str, command: str | None) -> None:
    shortened = _SHORTENED_PATH.search(command or "")
    if marker := marker_in(command or "") or (shortened and shortened[0]):
        what = f"{subject} holds {marker} in place of a redacted value, so nothing was run."
        raise BoulderError(INVALID, f"{what} Put the value or a variable in the run's plan.")


def _digest(steps: list[Step]) -> str:
    return hashlib.sha256(repr([(step.run, step.rollback) for step in steps]).encode()).hexdigest()


def _undo_digest(to_undo: list[Undo]) -> str:
    commands = [(undo.number, undo.step.rollback) for undo in to_undo]
    return hashlib.sha256(repr(commands).encode()).hexdigest()
