"""The `execute` verb: brief whoever does the work, and hold their change against the plan."""

from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.outcomes import outcome_json, with_outcomes
from boulder.commands.plan import handoff_json, note_handoffs, with_handoff, with_plan
from boulder.commands.report import Report, faint, strong, verdict
from boulder.commands.status import with_next_step
from boulder.errors import EXIT_FAILED, EXIT_WAITING, wrong_usage
from boulder.handoff import applying
from boulder.handoff.outbox import Outbox
from boulder.handoff.replies.edits import edits_in
from boulder.handoff.routes import take_route
from boulder.runs import critic
from boulder.runs.plan import Plan, Step, plan_of
from boulder.runs.repo import Repo, no_run
from boulder.runs.run import Run
from boulder.runs.runbook import RunbookDriver
from boulder.runs.scope import changed_work, check_scope
from boulder.runs.task import own_input


@command("execute")
def execute(
    call: Call,
    *,
    from_: Annotated[str | None, "FILE", "Apply a reply: a diff, files or definitions."] = None,
    force: Annotated[bool, "Replace whole files, or undo over later edits."] = False,
    undo: Annotated[bool, "Take back the last reply that was applied."] = False,
    yes: Annotated[bool, "Ops: run the commands that were shown."] = False,
    rollback: Annotated[bool, "Ops: show how to undo the steps. With --yes, undo them."] = False,
    skip_failed: Annotated[bool, "Ops: leave the failed step out of the rollback."] = False,
    local: Annotated[bool, "Take the lane's fallback, and prepare no packet."] = False,
) -> Report:
    """Print the brief; or adopt the change, and hold it against the plan."""
    if [from_ is not None, undo, yes or rollback].count(True) > 1:
        raise wrong_usage("--from, --undo and the ops flags do different things. Give one.")
    if skip_failed and not rollback:
        raise wrong_usage("--skip-failed goes with --rollback.")
    repo = call.repo
    # A reply can be taken back even after the base has moved.
    run = repo.runs.current() if undo else repo.open_run()
    if run is None:
        raise no_run()
    applying.recover(repo, run)
    if undo:
        return with_next_step(_undo(repo, run, force=force), repo)

    plan = plan_of(repo, run)
    if not rollback:
        critic.refuse_if_blocked(repo, run, plan)
    if from_ is not None:
        report = _apply_reply(repo, run, plan, from_, force=force)
    elif run.profile.purpose == "ops" and plan.runbook:
        # A lock of its own, so that a step may itself call Boulder.
        with call.progress() as progress, repo.state.lock("runbook", seconds=0):
            driver = RunbookDriver(repo, run, plan.runbook, progress)
            if rollback:
                status = driver.roll_back(yes=yes, skip_failed=skip_failed)
            else:
                status = driver.run_steps(yes=yes)
        report = _runbook_report(repo, run, driver, status)
    elif yes or rollback:
        raise wrong_usage(
            '--yes and --rollback are for an ops run whose steps have "run" commands.'
        )
    elif run.has_begun(changed := changed_work(repo, run, repo.snapshot())):
        _adopt(repo, run, plan, changed)
        report = _adopted_report(run, changed, applied=[])
    else:
        report = _brief(repo, run, plan, local=local)
    return with_next_step(report, repo)


def _brief(repo: Repo, run: Run, plan: Plan, *, local: bool) -> Report:
    """Tell whoever does the work what to do, since nothing has changed yet."""
    handoff = take_route(repo, run, "execute", local=local)
    run = note_handoffs(repo, repo.runs.set(run, stage="plan"), [handoff])
    data = {
        "run": run.id,
        "status": "brief",
        "changed": [],
        "applied": [],
        "task": run.task,
        "plan": plan.to_json(),
        "handoffs": [handoff_json(handoff)],
    }
    report = Report(data, EXIT_WAITING if handoff.waits else 0)
    report.field("run", run.id).line("task:").block(run.task).items("likely files", plan.files)
    with_handoff(with_plan(report, run, plan), repo, handoff, "execute")
    if handoff.waits or run.profile.purpose == "ops":
        return report
    return report.gap().line("Nothing has changed yet. Make the change.")


def _adopt(repo: Repo, run: Run, plan: Plan, changed: list[str]) -> None:
    """Take the change as the run's work, or refuse it if it leaves the scope."""
    check_scope(repo, run, plan, changed)
    adopted = {"stage": "execute", "awaited": None, "inputs": run.inputs}
    repo.runs.update(run, lambda now: now.with_scope(plan.allow).replace(**adopted))


def _apply_reply(repo: Repo, run: Run, plan: Plan, file: str, *, force: bool) -> Report:
    """Write all of a reply's edits, or none."""
    reply = Outbox(repo).read_reply(file)
    run = run.replace(inputs=list(dict.fromkeys([*run.inputs, *own_input(repo, file)])))
    with repo.state.lock():
        edits = edits_in(reply, applying.guarded_reader(repo, run))
        applying.check_edits(repo, edits, force=force)
        applied = [edit.path for edit in edits]
        changed = sorted({*changed_work(repo, run, repo.snapshot()), *applied})
        _adopt(repo, run, plan, changed)
        applying.apply(repo, run, edits)
    return _adopted_report(run, changed, applied, applying.unseen_diff(edits))


def _undo(repo: Repo, run: Run, *, force: bool) -> Report:
    with repo.state.lock():
        restored = applying.undo(repo, run, force=force)
        repo.runs.set(run, stage="plan")
    return Report({"status": "undone", "restored": restored}).items("restored", restored)


def _adopted_report(run: Run, changed: list[str], applied: list[str], diff: str = "") -> Report:
    data = {"run": run.id, "status": "adopted", "changed": changed, "applied": applied}
    report = Report(data | {"diff": diff or None}).field("run", run.id)
    if diff:
        report.line("The reply replaced code that no packet shows. Read what changed:")
        report.block(diff.expandtabs(4))
    report.items("applied (`boulder execute --undo` takes this back)", applied)
    return report.items("changed, within the plan", changed, most=50)


def _runbook_report(repo: Repo, run: Run, driver: RunbookDriver, status: str) -> Report:
    book, steps = driver.book, driver.steps
    finished = len(book.applied)
    data = {
        "run": run.id,
        "status": status,
        "steps": [step.to_json() | {"finished": n < finished} for n, step in enumerate(steps)],
        "rollbacks": [
            {
                "step": undo.number,
                "rollback": undo.step.rollback,
                "perhapsNotApplied": undo.perhaps_not_applied,
            }
            for undo in driver.to_undo
        ],
        "ran": [outcome_json(repo, outcome) for outcome in driver.ran],
    }
    report = Report(data, {"shown": EXIT_WAITING, "failed": EXIT_FAILED}.get(status, 0))
    report.field("run", run.id)
    if status == "shown":
        return _with_commands(report, driver)
    with_outcomes(report, repo, driver.ran)
    report.field("finished", f"{finished} of {len(steps)} steps")
    if status == "failed" and not book.rolling_back:
        report.line("To undo the steps instead: boulder execute --rollback")
    return report


def _with_commands(report: Report, driver: RunbookDriver) -> Report:
    """Add the commands that `--yes` would run."""
    book = driver.book
    if book.rolling_back:
        mark = "perhaps not applied; --skip-failed leaves it out"
        for number, step, perhaps_not_applied in driver.to_undo:
            report.line(f"{number}. {step.text} ", mark if perhaps_not_applied else "done")
            _with_rollback(report, step)
    else:
        for number, step in enumerate(driver.steps, 1):
            is_done = number <= len(book.applied)
            report.line(f"{number}. {step.text} ", verdict("done" if is_done else "todo"))
            report.line("     run: ", strong(step.run or ""))
            _with_rollback(report, step)
    if book.started:
        report.notes([f"{book.started} failed or was cut off. See how far it got first."])
    return report.gap().line("Nothing has run. Read these.")


def _with_rollback(report: Report, step: Step) -> None:
    report.line("     rollback: ", strong(step.rollback) if step.rollback else faint("none"))
