"""What `execute` does in an ops run: show the runbook's commands, run them or roll them back."""

import shlex

from boulder.commands.outcomes import outcome_json, with_outcomes
from boulder.commands.report import Report, faint, strong, verdict
from boulder.errors import EXIT_FAILED, EXIT_WAITING
from boulder.repo.process import Progress
from boulder.runs.plan import Plan
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.runs.runbook import RunbookDriver


def drive_runbook(
    repo: Repo,
    run: Run,
    plan: Plan,
    progress: Progress,
    *,
    yes: bool,
    rollback: bool,
    skip_failed: bool,
) -> Report:
    # A lock of its own, so that a step may itself call Boulder.
    with repo.state.lock("runbook", seconds=0):
        driver = RunbookDriver(repo, run, plan, progress)
        if rollback:
            status = driver.roll_back(yes=yes, skip_failed=skip_failed)
        else:
            status = driver.run_steps(yes=yes)
    steps, finished = driver.steps, len(driver.run.finished_steps)
    data = {
        "run": run.id,
        "status": status,
        "parameters": driver.values,
        "steps": [step.to_json() | {"finished": n < finished} for n, step in enumerate(steps)],
        "rollbacks": [
            {"step": number, "rollback": step.rollback, "perhapsNotApplied": perhaps_not_applied}
            for number, step, perhaps_not_applied in driver.to_undo
        ],
        "ran": [outcome_json(repo, outcome) for outcome in driver.ran],
    }
    report = Report(data, {"shown": EXIT_WAITING, "failed": EXIT_FAILED}.get(status, 0))
    report.field("run", run.id)
    if status == "shown":
        return _with_commands(report, driver)
    with_outcomes(report, repo, driver.ran)
    report.field("finished", f"{finished} of {len(steps)} steps")
    if status == "failed" and not rollback:
        if driver.ran[-1].name.startswith("check-"):
            report.line("Next time the check runs first, and the step again only if it fails.")
        report.line("To undo the steps instead: boulder execute --rollback")
    return report


def _with_commands(report: Report, driver: RunbookDriver) -> Report:
    """Add the commands that `--yes` would run, and the values that they would get."""
    book, run = driver.book, driver.run
    report.items("with", [f"{name}={shlex.quote(value)}" for name, value in driver.values.items()])
    if book.rolling_back:
        mark = "perhaps not applied; --skip-failed leaves it out"
        for number, step, perhaps_not_applied in driver.to_undo:
            report.line(f"{number}. {step.text} ", mark if perhaps_not_applied else "done")
            _add_commands(report, {"rollback": step.rollback})
    else:
        for number, step in enumerate(driver.steps, 1):
            is_done = number <= len(run.finished_steps)
            report.line(f"{number}. {step.text} ", verdict("done" if is_done else "todo"))
            _add_commands(report, {**step.commands, "rollback": step.rollback})
        if run.has_new_values and (book.finished or book.unfinished):
            what = "A value has changed, so the steps start over."
            report.notes([f"{what} To undo what the old one did first: boulder execute --rollback"])
    if book.started:
        report.notes([f"{book.started} failed or was cut off. See how far it got first."])
    return report.gap().line("Nothing has run. Read these.")


def _add_commands(report: Report, commands: dict[str, str | None]) -> None:
    for key, line in commands.items():
        report.line(f"     {key}: ", strong(line) if line else faint("none"))
