"""An ops run's commands, which are shown, then run one by one, resumed and rolled back."""

import hashlib
import re
from typing import NamedTuple

from boulder.checks.outcomes import Outcome
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.errors import BoulderError, named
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
    """Shows or runs a run's steps or their rollbacks, and stores how far it has got.

    All steps run with one set of values. They start over with new ones, and roll back with the old.
    """

    def __init__(self, repo: Repo, run: Run, plan: Plan, progress: Progress) -> None:
        if unset := unset_parameters(run, plan):
            what = f"There is no value for {named(unset)}, so nothing was run."
            raise BoulderError("plan.blocked", f"{what} Give it: {command_to_set(unset)}")
        self._repo, self._plan = repo, plan
        self._executor = Executor(repo.root, repo.state.folder(f"{run.folder}/logs"), progress)
        self.run = repo.runs.update(run, lambda now: now)
        self.steps = plan.runbook
        self.to_undo: list[Undo] = []
        self.ran: list[Outcome] = []
        for number, finished in enumerate(self.book.finished, 1):
            if number > len(self.steps) or not _is_step(finished, self.steps[number - 1]):
                check = f"the check `{finished.check}`" if finished.check else "no check"
                what = f"Step {number} has run as `{finished.run}`, with {check}."
                raise BoulderError(INVALID, f"{what} Put that back in the plan.")

    @property
    def book(self) -> Runbook:
        return self.run.runbook

    @property
    def values(self) -> dict[str, str]:
        return _values(self.run, self._plan)

    def run_steps(self, *, yes: bool) -> str:
        """Show the steps, or run those that are left. Return shown, failed or finished."""
        left = list(enumerate(self.steps, 1))[len(self.run.finished_steps) :]
        for number, step in left:
            for key, command in step.commands.items():
                _refuse_redacted(command_name(key, number), command)
        self._save(rolling_back=False)
        if not left:
            return "finished"
        digest = _digest(self.run, self._plan)
        if not (yes and _may_go_on(self.run, self._plan)):
            self._save(shown=digest)
            return "shown"
        if self.run.has_new_values:
            self._save(finished=[], unfinished=None, started=None)
        self._save(shown=digest, approved=digest, values=self.values)
        for number, step in left:
            if not self._do(number, step):
                self._save()
                return "failed"
        return "finished"

    def roll_back(self, *, yes: bool, skip_failed: bool) -> str:
        """Show the rollbacks, or run them, last step first. Return shown, failed or rolled-back."""
        to_undo = self.to_undo = _to_undo(self.book, self.steps, skip_failed=skip_failed)
        if not to_undo:
            raise BoulderError("execute.nothing_to_undo", "This run has no step to roll back.")
        for undo in to_undo:
            _refuse_redacted(command_name("rollback", undo.number), undo.step.rollback)
        self._change(rolling_back=True)
        may_run = yes and _may_undo(self.run, self._plan, to_undo)
        self._save(shown=_undo_digest(to_undo))
        if not may_run:
            return "shown"
        if skip_failed:
            self._save(unfinished=None)
        for count, (number, step, _) in enumerate(to_undo, 1):
            name = f"rollback-{number}"
            if "rollback" not in step.commands:
                why = 'the step has no rollback; give it one, or "true" if it needs none'
                self.ran.append(Outcome(name, Check(run=step.run), "not-run", why))
                return "failed"
            if not self._passes(name, step.rollback):
                self._save(approved="")  # the step is half undone, so it must be shown again
                return "failed"
            finished, left = self.book.finished[: number - 1], _undo_digest(to_undo[count:])
            self._save(started=None, unfinished=None, finished=finished, shown=left)
        return "rolled-back"

    def _do(self, number: int, step: Step) -> bool:
        """Run a step and its check. If only the check failed last time, it is tried alone first."""
        check, count = f"check-{number}", len(self.ran)
        has_run = (self.book.started, self.book.unfinished) == (check, step.run)
        self._change(finished=self.book.applied, unfinished=step.run)
        if not (has_run and step.check and self._passes(check, step.check)):
            if not self._passes(f"step-{number}", step.run):
                return False
            if step.check and not self._passes(check, step.check):
                return False
        took = sum(outcome.duration_ms for outcome in self.ran[count:])
        done = FinishedStep(run=step.run or "", duration_ms=took, check=step.check)
        self._save(started=None, unfinished=None, finished=[*self.book.finished, done])
        return True

    def _passes(self, name: str, command: str | None) -> bool:
        self._change(started=name)
        # If Boulder is killed now, nobody knows how far the command got. A person must look again.
        self._repo.runs.set(self.run, runbook=self.book.replace(shown="", approved=""))
        self.ran.append(self._executor.run(name, Check(run=command, env=self.values)))
        return self.ran[-1].passed

    def _change(self, **changes: object) -> None:
        self.run = self.run.replace(runbook=self.book.replace(**changes))

    def _save(self, **changes: object) -> None:
        self._change(**changes)
        self._repo.runs.set(self.run, runbook=self.book, stage="execute")


def unset_parameters(run: Run, plan: Plan) -> list[str]:
    return [name for name in plan.parameters if name not in run.values]


def command_to_set(names: list[str]) -> str:
    return "boulder plan " + " ".join(f"--set {name}=VALUE" for name in names)


def command_name(key: str, number: int) -> str:
    return f"Step {number}" if key == "run" else f"The {key} of step {number}"


def next_command(run: Run, plan: Plan) -> str:
    """Return the command that goes on in the present direction."""
    book, steps = run.runbook, plan.runbook
    if unset := unset_parameters(run, plan):
        return command_to_set(unset)
    if not book.rolling_back:
        return "boulder execute --yes" if _may_go_on(run, plan) else "boulder execute"
    if not book.finished and book.unfinished is None:
        return "boulder execute" if run.has_new_values else "boulder record --abandon"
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
        done = [each for each in run.finished_steps[number - 1 : number] if _is_step(each, step)]
        if done:
            outcomes.append(Outcome(name, check, "passed", duration_ms=done[0].duration_ms))
        else:
            why = "`boulder execute` has not finished it"
            outcomes.append(Outcome(name, check, "not-run", why))
    return outcomes


def _is_step(finished: FinishedStep, step: Step) -> bool:
    return (finished.run, finished.check) == (step.run, step.check)


def _values(run: Run, plan: Plan) -> dict[str, str]:
    values = {name: run.values[name] for name in plan.parameters}
    return values | run.runbook.values if run.runbook.rolling_back else values


def _may_go_on(run: Run, plan: Plan) -> bool:
    return _digest(run, plan) in (run.runbook.shown, run.runbook.approved)


def _may_undo(run: Run, plan: Plan, to_undo: list[Undo]) -> bool:
    """Tell whether the rollbacks were shown: alone, or with the steps and not cut short since."""
    shown = run.runbook.shown
    if shown == _undo_digest(to_undo):
        return True
    was_left_out = to_undo[0].perhaps_not_applied and shown == _undo_digest(to_undo[1:])
    return _may_go_on(run, plan) and not was_left_out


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


def _digest(run: Run, plan: Plan) -> str:
    """Return a digest of all that a person is shown. A stored one has only the first list."""
    commands = [(step.run, step.rollback) for step in plan.runbook]
    checks = [(number, step.check) for number, step in enumerate(plan.runbook) if step.check]
    return hashlib.sha256(
        repr([*commands, *checks, *_values(run, plan).items()]).encode()
    ).hexdigest()


def _undo_digest(to_undo: list[Undo]) -> str:
    commands = [(undo.number, undo.step.rollback) for undo in to_undo]
    return hashlib.sha256(repr(commands).encode()).hexdigest()
