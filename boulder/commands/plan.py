"""The `plan` verb: write or adopt the run's plan, see its proofs fail, and have it reviewed."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any

from boulder.commands.command import Call, command
from boulder.commands.intake import start_run
from boulder.commands.report import Report, faint, verdict
from boulder.commands.status import with_next_step
from boulder.commands.workflow import load_workflow
from boulder.errors import EXIT_WAITING, named, wrong_usage
from boulder.evidence.records import headline
from boulder.handoff.outbox import Outbox
from boulder.handoff.replies.plans import plan_in
from boulder.handoff.routes import Handoff, Route, route_of, take_route
from boulder.repo import limits
from boulder.repo.patterns import checked_pattern, literal_pattern
from boulder.runs import critic
from boulder.runs.conversation import Turn
from boulder.runs.lessons import lessons_for
from boulder.runs.plan import (
    INVALID,
    Plan,
    answer_questions,
    draft,
    for_new_research,
    parse_plan,
    plan_of,
    to_toml,
    with_additions,
    write_plan,
    written_plan,
)
from boulder.runs.recorded import reopen
from boulder.runs.repo import Repo, no_run
from boulder.runs.run import Awaited, Critique, Proof, Run
from boulder.runs.task import own_input, read_task
from boulder.schema import timestamp
from boulder.scrutiny.proofs import from_root, see_red
from boulder.text import counted


@command("plan")
def plan(
    call: Call,
    *,
    task: Annotated[str | None, "TEXT", "Do the intake for this task first."] = None,
    allow: Annotated[Sequence[str], "GLOB", "Files that may change."] = (),
    accept: Annotated[Sequence[str], "CRITERION", "How to tell that the work is done."] = (),
    prove: Annotated[Sequence[str], "COMMAND", "Must fail now, and pass at verify."] = (),
    answer: Annotated[Sequence[str], "TEXT", "Answer the next open question."] = (),
    set_: Annotated[Sequence[str], "NAME=VALUE", "Give one of the plan's parameters."] = (),
    from_: Annotated[str | None, "FILE", "Adopt a plan or a critique written elsewhere."] = None,
    workflow: Annotated[str | None, "NAME", "Start from a saved workflow."] = None,
    local: Annotated[bool, "Take the lane's fallback, and prepare no packet."] = False,
) -> Report:
    """Write the run's plan, see its proofs fail, and have the critic review it."""
    repo = call.repo
    allow = [_scope_pattern(repo, glob) for glob in allow]
    prove = [from_root(each, repo) for each in prove]
    proposed, critique = _read_proposal(repo, from_, workflow)
    values = _values_in(set_)
    if answer or values:
        _require_place_for(answer, values, proposed or _present_plan(repo, task))

    run = _run_to_plan(repo, task, proposed, may_reopen=bool(allow or prove))
    if run is None:
        if allow or accept or prove or from_ or workflow:
            raise no_run()
        return _report_without_run(repo, local=local)
    saved = proposed if workflow else None
    if saved and run.profile.purpose == "research":
        proposed = for_new_research(saved, repo, run)
    # The scope is noted before it grows. This also reports a broken plan before a slow proof runs.
    if proposed is None and (written := written_plan(repo, run)):
        repo.runs.update(run, lambda now: now.with_scope(written.allow))
    proofs = [see_red(repo, run, each, call.live) for each in prove]

    with repo.state.lock():
        before, inputs = run, own_input(repo, from_)
        run = repo.runs.update(run, lambda now: _extended(now, allow, accept, proofs, inputs))
        handoffs = []
        has_plan = repo.state.read(run.plan_path, limits.CONFIG) is not None
        if not has_plan and proposed is None and critique is None:
            handoffs.append(take_route(repo, run, "plan", local=local))
            if handoffs[0].waits:
                return _report(repo, note_handoffs(repo, run, handoffs), None, handoffs)

        additions = {"allow": allow, "criteria": accept, "proofs": prove}
        _write_plan(repo, before, run, additions, proposed)
        if answer:
            answer_questions(repo, run, answer)
        current = plan_of(repo, run)
        planned = run.with_scope(current.allow).with_values(values).replace(stage="plan")
        if proposed or local:
            planned = planned.with_turn(None if local else _turn_after(proposed, run))
        if proposed and not proposed.only_asks:
            planned = planned.replace(workflow=workflow)
        if critique is not None:
            planned = planned.replace(critique=Critique(plan_digest=current.digest, notes=critique))
        run = repo.runs.update(run, lambda _: planned)
        if run.critique is None and run.conversation.turn is None:
            handoffs.append(take_route(repo, run, "critic", local=local))
        run = note_handoffs(repo, run, handoffs)
    return _report(repo, run, current, handoffs, saved)


def note_handoffs(repo: Repo, run: Run, handoffs: Sequence[Handoff]) -> Run:
    """Store the adapter that the run now waits for, if there is one."""
    awaited = None
    if route := next((handoff.route for handoff in handoffs if handoff.waits), None):
        awaited = Awaited(lane=route.lane, adapter=route.adapter, since=timestamp())
    return repo.runs.set(run, awaited=awaited)


def _turn_after(proposed: Plan | None, run: Run) -> Turn | None:
    """Return "plan" if an outside planner has only asked. A critic is asked again anyway."""
    is_critics = run.awaited is not None and run.awaited.lane == "critic"
    is_outside = run.profile.lane("plan").mode != "local-only"
    return "plan" if proposed and proposed.only_asks and is_outside and not is_critics else None


def _values_in(typed: Sequence[str]) -> dict[str, str]:
    values = {}
    for each in typed:
        name, _, value = each.partition("=")
        # An empty one is most often a variable that the caller's shell did not have.
        if not value or "\0" in value or not name.strip().isidentifier():
            raise wrong_usage("--set takes NAME=VALUE, with a value that is not empty.")
        values[name.strip()] = value
    return values


def _present_plan(repo: Repo, task: str | None) -> Plan:
    if task is not None:
        return Plan()
    run = repo.open_run()
    if run is None:
        raise no_run()
    return plan_of(repo, run)


def _require_place_for(answers: Sequence[str], values: Mapping[str, str], plan: Plan) -> None:
    """Refuse an answer with no open question, and a value with no parameter."""
    if not all(map(str.strip, answers)):
        raise wrong_usage("--answer is empty. Say what the answer is.")
    if len(answers) > len(plan.questions):
        what = f"The plan has {counted(len(plan.questions), 'open question')} to answer."
        raise wrong_usage(f"{what} To tell a model more, use `boulder handoff packet --note`.")
    for name in values.keys() - plan.parameters:
        known = f"It has {named(plan.parameters)}." if plan.parameters else "List it in the plan."
        raise wrong_usage(f'--set: {name} is not among the plan\'s "parameters". {known}')


def _scope_pattern(repo: Repo, glob: str) -> str:
    """Return a glob that was typed in any folder as a pattern from the root."""
    body = glob.removeprefix("!")
    sign = glob.removesuffix(body)
    try:
        return checked_pattern(sign + _anchored(repo, body))
    except ValueError as error:
        raise wrong_usage(f"--allow {glob} {error}.") from None


def _anchored(repo: Repo, glob: str) -> str:
    inside = repo.from_root(glob)
    if inside is None:
        return glob
    if "[" in inside and (repo.root / inside).exists():
        return literal_pattern(inside)
    if repo.cwd == repo.root and not glob.startswith(("/", "../")):
        return glob
    if inside == ".":
        return "**"
    anchored = inside if "/" in inside else f"/{inside}"
    return f"{anchored}/" if glob.endswith("/") else anchored


def _read_proposal(
    repo: Repo, file: str | None, workflow: str | None
) -> tuple[Plan | None, list[str] | None]:
    """Return the plan that was written elsewhere, or else an outside critic's notes."""
    if file is not None and workflow is not None:
        raise wrong_usage("Give --from or --workflow, not both.")
    if workflow is not None:
        return load_workflow(repo, workflow), None
    if file is None:
        return None, None
    parts = asdict(plan_in(Outbox(repo).read_reply(file), file))
    notes = parts.pop("notes")
    if notes is not None and not parts["steps"]:
        return None, [*notes, *parts["questions"]]
    return Plan.parse(parts, INVALID, file), None


def _run_to_plan(
    repo: Repo, text: str | None, proposed: Plan | None, *, may_reopen: bool
) -> Run | None:
    """Return a new run for the task, else the open one, else the branch's recorded one reopened."""
    task, inputs = read_task(repo, text, None)
    if task is not None:
        profile = None
        if proposed and proposed.purpose != repo.profile(None).purpose:
            profile = proposed.profile
        return start_run(repo, task, inputs, profile_id=profile)[0]
    run = repo.open_run()
    if run is None and may_reopen:
        return reopen(repo)
    return run


def _extended(
    run: Run, allow: Sequence[str], criteria: Sequence[str], proofs: list[Proof], inputs: list[str]
) -> Run:
    by_command = {proof.command: proof for proof in [*run.proofs, *proofs]}
    return run.replace(
        allow=_joined(run.allow, allow),
        criteria=_joined(run.criteria, criteria),
        inputs=_joined(run.inputs, inputs),
        proofs=list(by_command.values()),
    )


def _write_plan(
    repo: Repo,
    before: Run,
    run: Run,
    additions: Mapping[str, Sequence[str]],
    proposed: Plan | None,
) -> None:
    """Write plan.toml, and keep a person's edits. It may still hold the draft for `before`."""
    existing = repo.state.read(run.plan_path, limits.CONFIG)
    if existing is None:
        drafted = draft(repo, run)
        data = to_toml(_adopted(proposed, drafted, run) if proposed else drafted)
    elif proposed and proposed.only_asks:
        asked = {**additions, "questions": proposed.questions}
        data = with_additions(existing, asked, draft(repo, before), draft(repo, run))
    elif proposed:
        backups = sum(name.startswith("plan-") for name in repo.state.names(run.folder))
        repo.state.write(f"{run.folder}/plan-{backups + 1}.toml", existing)
        ours = parse_plan(existing, run.plan_path)
        ours = ours.replace(allow=_joined(ours.allow, additions["allow"]))
        data = to_toml(_adopted(proposed, ours, run))
    elif any(additions.values()):
        data = with_additions(existing, additions, draft(repo, before), draft(repo, run))
    else:
        return
    write_plan(repo, run, data)


def _adopted(proposed: Plan, ours: Plan, run: Run) -> Plan:
    """Return the proposed plan, filled from ours. It never changes a scope that is set."""
    return proposed.replace(
        allow=ours.allow or proposed.allow,
        steps=proposed.steps or ours.steps,
        parameters=proposed.parameters if proposed.steps else ours.parameters,
        answers=ours.answers,
        profile=None,
        files=proposed.files or ours.files,
        criteria=_joined(run.criteria, proposed.criteria),
        proofs=_joined([proof.command for proof in run.proofs], proposed.proofs),
        research_questions=proposed.research_questions or ours.research_questions,
        deliverable=proposed.deliverable or ours.deliverable,
    )


def _joined(first: Sequence[str], second: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


def _report_without_run(repo: Repo, *, local: bool) -> Report:
    profile = repo.profile(None)
    route = route_of(repo, profile, "plan", local=local)
    report = Report({"run": None, "profile": profile.id, "route": asdict(route)})
    _add_route(report.field("profile", profile.id), repo, route)
    return with_next_step(report.line("No run is open."), repo)


def _report(
    repo: Repo, run: Run, plan: Plan | None, handoffs: list[Handoff], workflow: Plan | None = None
) -> Report:
    """Show the plan and the critic's notes. There is no plan while an outside planner works."""
    notes = critic.review(repo, run, plan) if plan else []
    lessons = lessons_for(repo, run, workflow)
    data = {
        "run": run.id,
        "profile": run.profile.id,
        "path": plan and run.plan_path,
        "plan": plan and plan.to_json(),
        "proofs": [proof.to_json() for proof in run.proofs],
        "unpinned": [proof.command for proof in run.proofs if not proof.pinned],
        "notes": [note.to_json() for note in notes],
        "lessons": [lesson.to_json() for lesson in lessons],
        "handoffs": [handoff_json(handoff) for handoff in handoffs],
    }
    report = Report(data, EXIT_WAITING if run.awaited else 0).field("run", run.id)
    if run.earlier:
        report.field("reopened", headline(run.task))
    if plan:
        with_plan(report.field("plan", repo.shown(run.plan_path)), run, plan)
    report.items("from earlier runs", [lesson.line for lesson in lessons], most=10)
    if workflow and workflow.purpose not in (None, run.profile.purpose):
        what = f"This workflow is for {workflow.purpose}, and the run's profile is not"
        report.notes([f"{what}. Start again with `boulder intake --abandon --profile ID TEXT`."])
    if notes:
        rows = [[verdict("blocks" if note.blocks else "advice"), note.message] for note in notes]
        report.line("critic:").table(rows)
    for handoff in handoffs:
        with_handoff(report, repo, handoff, "plan")
    return with_next_step(report, repo)


def with_plan(report: Report, run: Run, plan: Plan) -> Report:
    """Add the plan's steps, scope, criteria and proofs to a report."""
    steps = [f"{number}. {step.text or step.run}" for number, step in enumerate(plan.steps, 1)]
    proven = [proof.command for proof in run.proofs]
    report.items("research questions", plan.research_questions).items("steps", steps)
    if plan.deliverable:
        report.field("deliverable", plan.deliverable)
    report.items("parameters", [f"{n}={run.values.get(n, '(not set)')}" for n in plan.parameters])
    report.items("answered", [f"{each.question} -> {each.answer}" for each in plan.answers])
    report.items("may change", plan.allow).items("criteria", plan.criteria)
    report.items("proofs, seen to fail", [_proof_line(proof) for proof in run.proofs])
    return report.items("suggested proofs, not run", [p for p in plan.proofs if p not in proven])


def _proof_line(proof: Proof) -> str:
    if proof.pinned:
        return f"{proof.command}  (pinned: {named(proof.pinned, 3)})"
    return f"{proof.command}  (pinned none: no test file was found, so an edit to one goes unseen)"


def _add_route(report: Report, repo: Repo, route: Route) -> None:
    """Say who does a lane's work, unless no profile was chosen and no adapter takes part."""
    if route.kind != "local" or repo.profile(repo.runs.current()).source != "built-in":
        report.field(f"{route.lane} lane", route.description)


def with_handoff(report: Report, repo: Repo, handoff: Handoff, verb: str) -> Report:
    """Add a lane's route to a report, with its packet and what to do with that."""
    route = handoff.route
    if route.lane == verb or route.kind != "local":
        _add_route(report, repo, route)
    if handoff.problem:
        report.notes([f"No packet was made for {route.adapter}: {handoff.problem}"])
    if not handoff.packet:
        return report
    report.field("packet", repo.shown(handoff.packet), faint(" (nothing was sent)"))
    if not handoff.waits:
        review = f"boulder handoff review --adapter {shlex.quote(route.adapter)}"
        return report.line(f"To ask {route.adapter}: {review}, then boulder handoff send")
    outline = f"boulder handoff packet --lane {route.lane} --outline"
    report.line(f"To add the names of classes and functions: {outline}")
    return report.line(f"To work locally instead: boulder {verb} --local")


def handoff_json(handoff: Handoff) -> dict[str, Any]:
    return asdict(handoff.route) | {"packet": handoff.packet, "problem": handoff.problem}
