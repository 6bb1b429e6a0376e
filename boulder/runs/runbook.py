"""The ops purpose: commands that are shown, then run one by one, resumed and rolled back."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from boulder.checks.outcomes import Outcome
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.redaction.spans import marker_in
from boulder.repo.process import Progress
from boulder.runs.plan import INVALID, Plan, Step
from boulder.runs.project import Repo
from boulder.runs.run import FinishedStep, Run, Runbook

# What a record leaves of an absolute path. A teammate's plan may come from a record.
_SHORTENED_PATH = re.compile(r"(?<![\w./])\.\.\./[\w.@+-]+")


@dataclass(frozen=True)
class Undo:
    """A step to roll back. One that failed or was killed is perhaps not applied."""

    number: int
    step: Step
    perhaps_not_applied: bool = False


@dataclass(frozen=True)
class RunbookState:
    """What one call has run, or has only shown while it waits for --yes."""

    steps: list[Step]
    book: Runbook
    to_undo: list[Undo] = field(default_factory=list)
    shown: bool = False
    ran: list[Outcome] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return not all(outcome.passed for outcome in self.ran)


def run_steps(repo: Repo, run: Run, plan: Plan, progress: Progress, *, yes: bool) -> RunbookState:
    """Show the steps, or run those that are left."""
    # A lock of its own, so that a step may itself call Boulder.
    with repo.state.lock("runbook", seconds=0):
        driver, steps = _Driver(repo, run, plan.runbook, progress), plan.runbook
        for number, step in enumerate(steps, 1):
            if number > len(driver.book.applied):
                _refuse_redacted(f"Step {number}", step.run)
                _refuse_redacted(f"The rollback of step {number}", step.rollback)
        book = driver.save(rolling_back=False)
        if len(book.applied) == len(steps):
            return RunbookState(steps, book)
        if not (yes and _may_go_on(book, steps)):
            return RunbookState(steps, driver.save(shown=_digest(steps)), shown=True)
        driver.save(shown=_digest(steps), approved=_digest(steps))
        ran = list(driver.go_on())
        return RunbookState(steps, driver.book, ran=ran)


def roll_back(
    repo: Repo, run: Run, plan: Plan, progress: Progress, *, yes: bool, skip_failed: bool
) -> RunbookState:
    """Show the rollbacks, or run them from the last step to the first."""
    with repo.state.lock("runbook", seconds=0):
        driver, steps = _Driver(repo, run, plan.runbook, progress), plan.runbook
        to_undo = _to_undo(driver.book, steps, skip_failed=skip_failed)
        if not to_undo:
            raise BoulderError("execute.nothing_to_undo", "This run has no step to roll back.")
        for undo in to_undo:
            _refuse_redacted(f"The rollback of step {undo.number}", undo.step.rollback)
        may_run = yes and _may_undo(driver.book, steps, to_undo)
        book = driver.save(rolling_back=True, shown=_undo_digest(to_undo))
        if not may_run:
            return RunbookState(steps, book, to_undo, shown=True)
        if skip_failed:
            driver.save(unfinished=None)
        ran = list(driver.roll_back(to_undo))
        return RunbookState(steps, driver.book, to_undo, ran=ran)


def next_command(book: Runbook, plan: Plan) -> str:
    """Return the command that goes on in the present direction."""
    steps = plan.runbook
    if not book.rolling_back:
        return "boulder execute" + (" --yes" if _may_go_on(book, steps) else "")
    if not book.finished and book.unfinished is None:
        return "boulder record --abandon"
    for flags, skip_failed in [("--yes", False), ("--skip-failed --yes", True)]:
        if not skip_failed and _is_failed_step_gone(book, steps):
            continue
        if book.shown == _undo_digest(_to_undo(book, steps, skip_failed=skip_failed)):
            return f"boulder execute --rollback {flags}"
    return "boulder execute --rollback"


def step_outcomes(run: Run, plan: Plan) -> list[Outcome]:
    """Each step as a check, which has passed if the step has finished."""
    outcomes = []
    for number, step in enumerate(plan.runbook, 1):
        name, check = f"step-{number}", Check(run=step.run)
        done = [f for f in run.runbook.applied[number - 1 : number] if f.run == step.run]
        if done:
            outcomes.append(Outcome(name, check, "passed", duration_ms=done[0].duration_ms))
        else:
            outcomes.append(
                Outcome(name, check, "not-run", "`boulder execute` has not finished it")
            )
    return outcomes


def _may_go_on(book: Runbook, steps: list[Step]) -> bool:
    return _digest(steps) in (book.shown, book.approved)


def _may_undo(book: Runbook, steps: list[Step], to_undo: list[Undo]) -> bool:
    """The rollbacks were shown with the steps, which counts until a shorter list is shown."""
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
    """Return it, if there is one. It is found by its command, since the plan may be edited."""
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


class _Driver:
    def __init__(self, repo: Repo, run: Run, steps: list[Step], progress: Progress) -> None:
        self._repo, self._run, self._steps = repo, run, steps
        self._executor = Executor(repo.root, repo.state.folder(f"{run.folder}/logs"), progress)
        self.book = repo.runs.update(run, lambda now: now).runbook
        for position, finished in enumerate(self.book.finished):
            if position >= len(steps) or steps[position].run != finished.run:
                message = (
                    f"Step {position + 1} has run as `{finished.run}`. Put that back in the plan."
                )
                raise BoulderError(INVALID, message)

    def save(self, **changes: object) -> Runbook:
        self.book = self.book.replace(**changes)
        self._repo.runs.set(self._run, runbook=self.book, stage="execute")
        return self.book

    def go_on(self) -> Iterator[Outcome]:
        for step in self._steps[len(self.book.applied) :]:
            self.book = self.book.replace(finished=self.book.applied, unfinished=step.run)
            outcome = self._attempt(f"step-{len(self.book.finished) + 1}", step.run)
            if outcome.passed:
                done = FinishedStep(run=step.run or "", duration_ms=outcome.duration_ms)
                self.save(started=None, unfinished=None, finished=[*self.book.finished, done])
            yield outcome
            if not outcome.passed:
                self.save()
                return

    def roll_back(self, to_undo: list[Undo]) -> Iterator[Outcome]:
        for position, undo in enumerate(to_undo):
            name = f"rollback-{undo.number}"
            if not (undo.step.rollback or "").strip():
                why = 'the step has no rollback; give it one, or "true" if it needs none'
                yield Outcome(name, Check(run=undo.step.run), "not-run", why)
                return
            outcome = self._attempt(name, undo.step.rollback)
            if outcome.passed:
                finished = self.book.finished[: undo.number - 1]
                left = _undo_digest(to_undo[position + 1 :])
                self.save(started=None, unfinished=None, finished=finished, shown=left)
            yield outcome
            if not outcome.passed:
                # The step is half undone, so it does not run again unseen.
                self.save(approved="")
                return

    def _attempt(self, name: str, command: str | None) -> Outcome:
        self.book = self.book.replace(started=name)
        # If Boulder is killed now, nobody knows how far the command got. A person must look again.
        unapproved = self.book.replace(shown="", approved="")
        self._repo.runs.set(self._run, runbook=unapproved)
        return self._executor.run(name, Check(run=command))


def _digest(steps: list[Step]) -> str:
    return hashlib.sha256(repr([(step.run, step.rollback) for step in steps]).encode()).hexdigest()


def _undo_digest(to_undo: list[Undo]) -> str:
    commands = [(undo.number, undo.step.rollback) for undo in to_undo]
    return hashlib.sha256(repr(commands).encode()).hexdigest()
