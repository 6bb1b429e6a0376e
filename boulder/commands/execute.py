"""The `execute` verb: brief whoever does the work, and hold their change against the plan."""

from typing import Annotated

from boulder.checks.outcomes import last_lines
from boulder.commands.command import Call, command, count_in
from boulder.commands.plan import handoff_json, note_handoffs, with_handoff, with_plan
from boulder.commands.report import Report, faint
from boulder.commands.runbook import drive_runbook
from boulder.commands.status import Advice, with_advice, with_next_step
from boulder.errors import EXIT_FAILED, EXIT_WAITING, named, wrong_usage
from boulder.evidence.statements import Round
from boulder.handoff import applying
from boulder.handoff.adapters.workspace import WorkspaceAdapter
from boulder.handoff.outbox import Outbox
from boulder.handoff.replies.edits import NoChangeError, edits_in, questions_beside_edits
from boulder.handoff.replies.plans import questions_in
from boulder.handoff.routes import local_executor, take_route
from boulder.runs import critic
from boulder.runs.plan import Plan, add_questions, plan_of
from boulder.runs.repo import Repo, no_run
from boulder.runs.run import Run
from boulder.runs.scope import changed_work, check_scope
from boulder.runs.task import own_input
from boulder.text import counted, duration

_USUAL_ROUNDS = 3
_MOST_ROUNDS = 999
_WAYS_ON = "Mend the plan and run `boulder execute` again, or go on by hand."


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
    rounds: Annotated[str | None, "N", "The most rounds that a local executor gets: 3."] = None,
) -> Report:
    """Run the local executor, or print the brief; or hold the change against the plan."""
    if [from_ is not None, undo, yes or rollback].count(True) > 1:
        raise wrong_usage("--from, --undo and the ops flags do different things. Give one.")
    if skip_failed and not rollback:
        raise wrong_usage("--skip-failed goes with --rollback.")
    if rounds is not None and (from_ is not None or undo or yes or rollback or local):
        raise wrong_usage("--rounds is for a local executor, and goes with no other flag.")
    most_rounds = count_in("--rounds", rounds, _MOST_ROUNDS) or _USUAL_ROUNDS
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
        report = drive_runbook(
            repo, run, plan, call.live, yes=yes, rollback=rollback, skip_failed=skip_failed
        )
    elif yes or rollback:
        raise wrong_usage(
            '--yes and --rollback are for an ops run whose steps have "run" commands.'
        )
    elif not local and (executor := _executor_to_run(repo, run, is_asked_for=rounds is not None)):
        return _run_executor(call, run, plan, executor, most_rounds)
    elif run.has_begun(changed := changed_work(repo, run, repo.snapshot())):
        _adopt(repo, run, plan, changed)
        report = _adopted_report(run, changed, applied=[])
    else:
        report = _brief(repo, run, plan, local=local)
    return with_next_step(report, repo)


def _executor_to_run(repo: Repo, run: Run, *, is_asked_for: bool) -> WorkspaceAdapter | None:
    """Return the profile's local executor, unless it has done its work since the last `plan`."""
    executor = local_executor(repo, run.profile)
    if is_asked_for and executor is None:
        what = "--rounds needs an execute lane that is local-only"
        raise wrong_usage(f"{what}, and names an adapter with `workspace = true`.")
    is_done = run.stage != "plan" and run.rounds and run.rounds[-1].outcome == "passed"
    return None if is_done and not is_asked_for else executor


def _run_executor(
    call: Call, run: Run, plan: Plan, executor: WorkspaceAdapter, most: int
) -> Report:
    """Let the executor work in rounds, and adopt the one that passes."""
    from boulder.rounds import Rounds  # it loads the trials, which no other `execute` needs

    repo = call.repo
    task = with_plan(Report({}).line("task:").block(run.task), run, plan)
    task.items("likely files", plan.files)
    with repo.state.lock("executor", seconds=0):
        work = Rounds(repo, run, plan, executor, call.scanner, call.live)
        work.run(task.text(), most)
    data: dict[str, object] = {"run": run.id, "log": work.log}
    data["rounds"] = [each.to_json() for each in work.rounds]
    report = Report(data).field("run", run.id).field("executor", executor.name)
    report.table([_round_row(each) for each in work.rounds])
    if work.rounds[-1].outcome == "passed":
        # The user's own edits meanwhile are not held against a round that has been applied.
        changed = changed_work(repo, run, repo.snapshot())
        applied = [edit.path for edit in work.edits]
        _adopt(repo, run, plan, applied)
        data |= {"status": "adopted", "changed": changed, "applied": applied, "patch": None}
        report.items("applied (`boulder execute --undo` takes this back)", applied)
        return with_next_step(report, repo)

    report.exit_code = EXIT_FAILED
    data |= {"status": "failed", "changed": [], "applied": [], "patch": work.patch}
    data["reason"] = work.why_it_ended
    if work.findings:
        report.gap().block(work.findings, "")
    if said := last_lines(repo.root / work.log):
        report.gap().line(faint(f"--- {executor.name}: the end of {repo.shown(work.log)}"))
        report.block("\n".join(said))
    report.gap().line(f"{work.why_it_ended} Nothing was applied.")
    if work.patch:
        report.field("last attempt", repo.shown(work.patch), faint(" (for `git apply`)"))
    return with_advice(report, Advice("boulder execute --local", _WAYS_ON))


def _round_row(each: Round) -> list[str]:
    found = list(each.concerns)
    if each.failures:
        found.append(counted(len(each.failures), "failure"))
    if each.outside:
        found.append(f"strayed to {named(each.outside, 3)}")
    return [f"round {each.number}", each.outcome, duration(each.duration_ms), ", ".join(found)]


def _brief(repo: Repo, run: Run, plan: Plan, *, local: bool) -> Report:
    """Tell whoever does the work what to do, since nothing has changed yet."""
    handoff = take_route(repo, run, "execute", local=local)
    run = repo.runs.update(run, lambda now: now.with_turn(None).replace(stage="plan"))
    run = note_handoffs(repo, run, [handoff])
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
        try:
            edits = edits_in(reply, applying.guarded_reader(repo, run))
        except NoChangeError:
            if questions := questions_in(reply):
                return _ask(repo, run, questions)
            raise
        applying.check_edits(repo, edits, force=force)
        applied = [edit.path for edit in edits]
        changed = sorted({*changed_work(repo, run, repo.snapshot()), *applied})
        _adopt(repo, run, plan, changed)
        diff = applying.apply_reply(repo, run, edits)
        if questions := questions_beside_edits(reply):
            add_questions(repo, run, questions)
    report = _adopted_report(run, changed, applied, diff)
    report.data["questions"] = questions
    return report.items("it also asks (answer with `boulder plan --answer TEXT`)", questions)


def _ask(repo: Repo, run: Run, questions: list[str]) -> Report:
    """Put a reply's questions in the plan, where they wait for their answers."""
    add_questions(repo, run, questions)
    waiting = run.conversation.replace(turn="execute")
    repo.runs.set(run, stage="plan", awaited=None, inputs=run.inputs, conversation=waiting)
    data = {"run": run.id, "status": "question", "applied": [], "questions": questions}
    report = Report(data, EXIT_WAITING).field("run", run.id)
    return report.items("the reply changes nothing, and asks", questions)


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
