"""plan: write or adopt the run's plan, see its proofs fail, and have it reviewed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from boulder.errors import wrong_usage
from boulder.handoff.replies.plans import plan_in
from boulder.handoff.routes import Handoff, Route, route_of, take_route
from boulder.profiles.models import Profile
from boulder.repo import limits
from boulder.repo.patterns import checked_pattern, literal_pattern
from boulder.repo.process import Progress
from boulder.runs import critic
from boulder.runs import plan as plan_file
from boulder.runs.plan import Plan
from boulder.runs.project import Repo, no_run
from boulder.runs.recorded import reopen
from boulder.runs.run import Awaited, Critique, Proof, Run
from boulder.runs.saved_plans import load_saved_plan
from boulder.runs.task import own_input, read_task
from boulder.schema import timestamp
from boulder.scrutiny import proofs as pins
from boulder.scrutiny.proofs import see_red
from boulder.verbs import intake


@dataclass(frozen=True)
class Request:
    """`task` does the intake first. `file` and `workflow` name a plan from elsewhere."""

    task: str | None = None
    allow: Sequence[str] = ()
    criteria: Sequence[str] = ()
    prove: Sequence[str] = ()
    file: str | None = None
    workflow: str | None = None
    local: bool = False


@dataclass(frozen=True)
class Proposal:
    """A plan from elsewhere or an outside critic's notes, and the file that it came in."""

    plan: Plan | None = None
    critique: list[str] | None = None
    inputs: Sequence[str] = ()


@dataclass(frozen=True)
class NoRun:
    """There is nothing to plan, so `plan` only says how it would go about it."""

    profile: Profile
    route: Route


@dataclass(frozen=True)
class Planned:
    """`plan` is None while the run waits for an outside planner."""

    run: Run
    plan: Plan | None
    notes: list[critic.Note]
    handoffs: list[Handoff]

    @property
    def waits(self) -> bool:
        return any(handoff.waits for handoff in self.handoffs)


def plan(repo: Repo, request: Request, progress: Progress) -> Planned | NoRun:
    request = _from_the_root(repo, request)
    proposal = _read_proposal(repo, request)
    run = _run_to_plan(repo, request)
    if run is None:
        profile = repo.profile(None)
        return NoRun(profile, route_of(repo, profile, "plan", local=request.local))
    if proposal.plan is None:
        _note_scope(repo, run)
    proofs = [see_red(repo, run, command, progress) for command in request.prove]
    with repo.state.lock():
        given = repo.runs.update(run, lambda now: _with_given(now, request, proposal, proofs))
        handoffs = _ask_planner(repo, given, request, proposal)
        if any(handoff.waits for handoff in handoffs):
            return Planned(note_handoffs(repo, given, handoffs), None, [], handoffs)
        _write(repo, run, given, request, proposal.plan)
        return _review(repo, given, request, proposal, handoffs)


def note_handoffs(repo: Repo, run: Run, handoffs: Sequence[Handoff]) -> Run:
    """Remember the adapter that the run now waits for, if there is one."""
    awaited = None
    if route := next((handoff.route for handoff in handoffs if handoff.waits), None):
        awaited = Awaited(lane=route.lane, adapter=route.adapter, since=timestamp())
    return repo.runs.set(run, awaited=awaited)


def _read_proposal(repo: Repo, request: Request) -> Proposal:
    file, workflow = request.file, request.workflow
    if file is not None and workflow is not None:
        raise wrong_usage("Give --from or --workflow, not both.")
    if workflow is not None:
        return Proposal(load_saved_plan(repo, workflow))
    if file is None:
        return Proposal()
    parts = asdict(plan_in(repo.workspace.read(file, limits.REPLY), file))
    notes, inputs = parts.pop("notes"), own_input(repo, file)
    if notes is not None and not parts["steps"]:
        return Proposal(critique=[*notes, *parts["questions"]], inputs=inputs)
    return Proposal(Plan.parse(parts, plan_file.INVALID, file), inputs=inputs)


def _run_to_plan(repo: Repo, request: Request) -> Run | None:
    """More scope or another proof for work that is recorded opens its run again."""
    task, inputs = read_task(repo, request.task, None)
    if task is not None:
        return intake.intake(repo, intake.Request(task, inputs)).run
    run = repo.open_run()
    if run is None and (request.allow or request.prove):
        run = reopen(repo)
    is_given = (
        request.allow or request.criteria or request.prove or request.file or request.workflow
    )
    if run is None and is_given:
        raise no_run()
    return run


def _from_the_root(repo: Repo, request: Request) -> Request:
    """What the user typed where they stand, as it reads from the root."""
    return replace(
        request,
        allow=[_scope_pattern(repo, glob) for glob in request.allow],
        prove=[pins.from_root(command, repo.workspace) for command in request.prove],
    )


def _scope_pattern(repo: Repo, glob: str) -> str:
    body = glob.removeprefix("!")
    sign = glob.removesuffix(body)
    try:
        return checked_pattern(sign + _anchored(repo, body))
    except ValueError as error:
        raise wrong_usage(f"--allow {glob} {error}.") from None


def _anchored(repo: Repo, glob: str) -> str:
    inside = repo.workspace.from_root(glob)
    if inside is None:
        return glob
    if "[" in inside and (repo.root / inside).exists():
        return literal_pattern(inside)
    if repo.workspace.cwd == repo.root and not glob.startswith(("/", "../")):
        return glob
    if inside == ".":
        return "**"
    anchored = inside if "/" in inside else f"/{inside}"
    return f"{anchored}/" if glob.endswith("/") else anchored


def _note_scope(repo: Repo, run: Run) -> None:
    """As it is before any addition. This also reports a broken plan before a slow proof runs."""
    if written := plan_file.written_plan(repo, run):
        repo.runs.update(run, lambda now: now.with_scope(written.allow))


def _with_given(run: Run, request: Request, proposal: Proposal, proofs: list[Proof]) -> Run:
    by_command = {proof.command: proof for proof in [*run.proofs, *proofs]}
    return run.replace(
        allow=_joined(run.allow, request.allow),
        criteria=_joined(run.criteria, request.criteria),
        inputs=_joined(run.inputs, proposal.inputs),
        proofs=list(by_command.values()),
    )


def _ask_planner(repo: Repo, run: Run, request: Request, proposal: Proposal) -> list[Handoff]:
    has_plan = repo.state.read(run.plan_path, limits.CONFIG) is not None
    if has_plan or proposal.plan is not None or proposal.critique is not None:
        return []
    return [take_route(repo, run, "plan", local=request.local)]


def _review(
    repo: Repo, run: Run, request: Request, proposal: Proposal, handoffs: list[Handoff]
) -> Planned:
    written = plan_file.plan_of(repo, run)
    critique = run.critique
    if proposal.critique is not None:
        critique = Critique(plan_digest=written.digest, notes=proposal.critique)
    planned = run.with_scope(written.allow).replace(stage="plan", critique=critique)
    run = repo.runs.update(run, lambda _: planned)
    if critique is None:
        handoffs = [*handoffs, take_route(repo, run, "critic", local=request.local)]
    run = note_handoffs(repo, run, handoffs)
    return Planned(run, written, critic.review(repo, run, written), handoffs)


def _write(repo: Repo, before: Run, run: Run, request: Request, proposed: Plan | None) -> None:
    """`before` is the run without what was just given, whose draft the file may still hold."""
    existing = repo.state.read(run.plan_path, limits.CONFIG)
    additions = {"allow": request.allow, "criteria": request.criteria, "proofs": request.prove}
    if existing is None:
        data = plan_file.to_toml(_adopted(proposed, plan_file.draft(repo, run), run))
    elif proposed:
        repo.state.write(_unused_backup(repo, run), existing)
        ours = plan_file.parse_plan(existing, run.plan_path)
        ours = ours.replace(allow=_joined(ours.allow, request.allow))
        data = plan_file.to_toml(_adopted(proposed, ours, run))
    elif any(additions.values()):
        data = plan_file.with_additions(existing, additions)
        drafts = plan_file.draft(repo, before), plan_file.draft(repo, run)
        data = plan_file.with_draft_renewed(data, *drafts)
    else:
        return
    plan_file.parse_plan(limits.CONFIG.check(data, "The plan"), "The new plan")
    repo.state.write(run.plan_path, data)


def _adopted(proposed: Plan | None, ours: Plan, run: Run) -> Plan:
    """A plan from elsewhere may narrow an open scope, but never widens one that is set."""
    if proposed is None:
        return ours
    return proposed.replace(
        allow=ours.allow or proposed.allow,
        steps=proposed.steps or ours.steps,
        files=proposed.files or ours.files,
        criteria=_joined(run.criteria, proposed.criteria),
        proofs=_joined([proof.command for proof in run.proofs], proposed.proofs),
        research_questions=proposed.research_questions or ours.research_questions,
        deliverable=proposed.deliverable or ours.deliverable,
    )


def _unused_backup(repo: Repo, run: Run) -> str:
    earlier = sum(name.startswith("plan-") for name in repo.state.names(run.folder))
    return f"{run.folder}/plan-{earlier + 1}.toml"


def _joined(first: Sequence[str], second: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
