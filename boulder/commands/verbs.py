"""The verbs up to the change: `intake`, `plan` and `execute`."""

from collections.abc import Sequence
from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report
from boulder.errors import wrong_usage

Criteria = Annotated[Sequence[str], "CRITERION", "How to tell that the work is done."]
Local = Annotated[bool, "Take the lane's fallback, and prepare no packet."]


@command("intake", instead=("from_", "rebase"))
def intake(
    call: Call,
    text: Annotated[str | None, "TEXT", "The task. - reads it from stdin."] = None,
    *,
    from_: Annotated[str | None, "FILE", "Read the task from a file."] = None,
    accept: Criteria = (),
    profile: Annotated[str | None, "ID", "Use this profile for the run."] = None,
    friction: Annotated[str | None, "LEVEL", "low, medium (the default) or high."] = None,
    abandon: Annotated[bool, "Give up the open run first."] = False,
    rebase: Annotated[bool, "Pin the open run anew, after a pull or a rebase."] = False,
) -> Report:
    """Open a run, and find the files that the task concerns."""
    from boulder.console.advice import advised
    from boulder.console.verbs import intake_report
    from boulder.runs.run import friction_level
    from boulder.runs.task import read_task
    from boulder.verbs import intake as verb
    from boulder.verbs.advice import next_step

    if rebase and (text or from_ or accept or profile or friction or abandon):
        raise wrong_usage("--rebase keeps the open run's task and settings. Give it alone.")
    task, inputs = read_task(call.repo, text, from_)
    if rebase:
        taken = verb.rebase(call.repo)
    elif task is None:
        raise wrong_usage('intake needs a task: boulder intake "what to do"')
    else:
        level = friction_level(friction)
        request = verb.Request(task, inputs, accept, profile, level, abandon)
        taken = verb.intake(call.repo, request)
    return advised(intake_report(taken), next_step(call.repo))


@command("plan")
def plan(
    call: Call,
    *,
    task: Annotated[str | None, "TEXT", "Do the intake for this task first."] = None,
    allow: Annotated[Sequence[str], "GLOB", "Files that may change."] = (),
    accept: Criteria = (),
    prove: Annotated[Sequence[str], "COMMAND", "Must fail now, and pass at verify."] = (),
    from_: Annotated[str | None, "FILE", "Adopt a plan or a critique written elsewhere."] = None,
    workflow: Annotated[str | None, "NAME", "Start from a saved workflow."] = None,
    local: Local = False,
) -> Report:
    """Write the run's plan, see its proofs fail, and have the critic review it."""
    from boulder.console.advice import advised
    from boulder.console.verbs import plan_report
    from boulder.verbs import plan as verb
    from boulder.verbs.advice import next_step

    request = verb.Request(task, allow, accept, prove, from_, workflow, local)
    with call.progress() as progress:
        planned = verb.plan(call.repo, request, progress)
    return advised(plan_report(call.workspace, planned), next_step(call.repo))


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
    local: Local = False,
) -> Report:
    """Print the brief; or adopt the change, and hold it against the plan."""
    from boulder.console.advice import advised
    from boulder.console.execution import execute_report
    from boulder.verbs import execute as verb
    from boulder.verbs.advice import next_step

    request = verb.Request(from_, force, undo, local, yes, rollback, skip_failed)
    with call.progress() as progress:
        done = verb.execute(call.repo, request, progress)
    return advised(execute_report(call.workspace, done), next_step(call.repo))
