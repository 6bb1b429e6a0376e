"""How `execute` looks: the brief, an adopted change, and a runbook."""

from boulder.commands.report import Report, faint, strong, verdict
from boulder.console.verbs import handoff_json, with_handoffs, with_plan
from boulder.console.verification import outcome_json, with_outcomes
from boulder.errors import EXIT_FAILED, EXIT_WAITING
from boulder.repo.workspace import Workspace
from boulder.runs.run import Run
from boulder.runs.runbook import RunbookState, Undo
from boulder.verbs.execute import Adopted, Brief, Driven, Undone


def execute_report(workspace: Workspace, done: Brief | Adopted | Undone | Driven) -> Report:
    match done:
        case Brief():
            return _brief_report(workspace, done)
        case Adopted():
            return _adopted_report(done)
        case Undone():
            report = Report({"status": "undone", "restored": done.restored})
            return report.items("restored", done.restored)
        case Driven():
            return _runbook_report(workspace, done.run, done.state)


def _adopted_report(done: Adopted) -> Report:
    run = done.run
    data = {"run": run.id, "status": "adopted", "changed": done.changed, "applied": done.applied}
    report = Report(data | {"diff": done.diff or None}).field("run", run.id)
    if done.diff:
        report.line("The reply replaced code that no packet shows. Read what changed:")
        report.block(done.diff.expandtabs(4))
    report.items("applied (`boulder execute --undo` takes this back)", done.applied)
    return report.items("changed, within the plan", done.changed, most=50)


def _brief_report(workspace: Workspace, done: Brief) -> Report:
    run = done.run
    data = {
        "run": run.id,
        "status": "brief",
        "changed": [],
        "applied": [],
        "task": run.task,
        "plan": done.plan.to_json(),
        "handoffs": [handoff_json(done.handoff)],
    }
    report = Report(data, EXIT_WAITING if done.handoff.waits else 0)
    report.field("run", run.id).line("task:").block(run.task).items("likely files", done.plan.files)
    with_handoffs(with_plan(report, run, done.plan), workspace, [done.handoff], "execute")
    if done.handoff.waits or run.profile.purpose == "ops":
        return report
    return report.gap().line("Nothing has changed yet. Make the change.")


def _runbook_report(workspace: Workspace, run: Run, state: RunbookState) -> Report:
    book, status = state.book, _runbook_status(state)
    finished = len(book.applied)
    data = {
        "run": run.id,
        "status": status,
        "steps": [
            step.to_json() | {"finished": n < finished} for n, step in enumerate(state.steps)
        ],
        "rollbacks": [_undo_json(undo) for undo in state.to_undo],
        "ran": [outcome_json(workspace, outcome) for outcome in state.ran],
    }
    report = Report(data, {"shown": EXIT_WAITING, "failed": EXIT_FAILED}.get(status, 0))
    report.field("run", run.id)
    if state.shown:
        if book.rolling_back:
            _with_rollbacks(report, state)
        else:
            _with_commands(report, state)
        if book.started:
            report.notes([f"{book.started} failed or was cut off. See how far it got first."])
        return report.gap().line("Nothing has run. Read these.")
    with_outcomes(report, workspace, state.ran)
    report.field("finished", f"{finished} of {len(state.steps)} steps")
    if state.failed and not book.rolling_back:
        report.line("To undo the steps instead: boulder execute --rollback")
    return report


def _runbook_status(state: RunbookState) -> str:
    if state.shown:
        return "shown"
    if state.failed:
        return "failed"
    return "rolled-back" if state.book.rolling_back else "finished"


def _undo_json(undo: Undo) -> dict[str, object]:
    return {
        "step": undo.number,
        "rollback": undo.step.rollback,
        "perhapsNotApplied": undo.perhaps_not_applied,
    }


def _with_commands(report: Report, state: RunbookState) -> None:
    for number, step in enumerate(state.steps, 1):
        is_done = number <= len(state.book.applied)
        report.line(f"{number}. {step.text} ", verdict("done" if is_done else "todo"))
        report.line("     run: ", strong(step.run or ""))
        report.line("     rollback: ", strong(step.rollback) if step.rollback else faint("none"))


def _with_rollbacks(report: Report, state: RunbookState) -> None:
    for undo in state.to_undo:
        step = undo.step
        mark = "perhaps not applied; --skip-failed leaves it out"
        report.line(f"{undo.number}. {step.text} ", mark if undo.perhaps_not_applied else "done")
        report.line("     rollback: ", strong(step.rollback) if step.rollback else faint("none"))
