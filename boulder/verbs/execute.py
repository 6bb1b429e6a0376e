"""execute: brief whoever does the work, then adopt the change and hold it against the plan."""

from dataclasses import dataclass

from boulder.errors import wrong_usage
from boulder.handoff import applying
from boulder.handoff.outbox import Outbox
from boulder.handoff.routes import Handoff, take_route
from boulder.repo.process import Progress
from boulder.runs import critic, runbook
from boulder.runs.plan import Plan, plan_of
from boulder.runs.project import Repo, no_run
from boulder.runs.run import Run
from boulder.runs.scope import changed_work, check_scope
from boulder.runs.task import own_input
from boulder.verbs.plan import note_handoffs


@dataclass(frozen=True)
class Request:
    """`file` is a reply to apply. The last three are for an ops run."""

    file: str | None = None
    force: bool = False
    undo: bool = False
    local: bool = False
    yes: bool = False
    rollback: bool = False
    skip_failed: bool = False

    def __post_init__(self) -> None:
        if sum([self.file is not None, self.undo, self.yes or self.rollback]) > 1:
            raise wrong_usage("--from, --undo and the ops flags do different things. Give one.")
        if self.skip_failed and not self.rollback:
            raise wrong_usage("--skip-failed goes with --rollback.")


@dataclass(frozen=True)
class Brief:
    """Nothing has changed yet."""

    run: Run
    plan: Plan
    handoff: Handoff


@dataclass(frozen=True)
class Adopted:
    """`applied` are the files that a reply has just changed. `diff` shows what it replaced."""

    run: Run
    changed: list[str]
    applied: list[str]
    diff: str = ""


@dataclass(frozen=True)
class Undone:
    restored: list[str]


@dataclass(frozen=True)
class Driven:
    run: Run
    state: runbook.RunbookState


def execute(repo: Repo, request: Request, progress: Progress) -> Brief | Adopted | Undone | Driven:
    if request.undo:
        return _undo(repo, force=request.force)
    run, plan = _begin(repo, may_be_blocked=not request.rollback)
    if request.file is not None:
        return _apply_reply(repo, run, plan, request.file, force=request.force)
    if _has_runbook(run, plan, demanded=request.yes or request.rollback):
        return Driven(run, _drive(repo, run, plan, request, progress))
    changed = changed_work(repo, run, repo.snapshot())
    if not run.has_begun(changed):
        return _brief(repo, run, plan, local=request.local)
    check_scope(repo, run, plan, changed)
    return Adopted(_adopt(repo, run, plan), changed, [])


def _begin(repo: Repo, *, may_be_blocked: bool) -> tuple[Run, Plan]:
    """The open run and its plan, unless the critic stops it."""
    run = repo.open_run()
    if run is None:
        raise no_run()
    applying.recover(repo, run)
    plan = plan_of(repo, run)
    if may_be_blocked:
        notes = critic.review(repo, run, plan)
        critic.refuse_if_blocked(notes, repo.workspace.shown(run.plan_path))
    return run, plan


def _drive(
    repo: Repo, run: Run, plan: Plan, request: Request, progress: Progress
) -> runbook.RunbookState:
    if not request.rollback:
        return runbook.run_steps(repo, run, plan, progress, yes=request.yes)
    return runbook.roll_back(
        repo, run, plan, progress, yes=request.yes, skip_failed=request.skip_failed
    )


def _brief(repo: Repo, run: Run, plan: Plan, *, local: bool) -> Brief:
    handoff = take_route(repo, run, "execute", local=local)
    run = repo.runs.set(run, stage="plan")
    return Brief(note_handoffs(repo, run, [handoff]), plan, handoff)


def _adopt(repo: Repo, run: Run, plan: Plan) -> Run:
    adopted = {"stage": "execute", "awaited": None, "inputs": run.inputs}
    return repo.runs.update(run, lambda now: now.with_scope(plan.allow).replace(**adopted))


def _apply_reply(repo: Repo, run: Run, plan: Plan, file: str, *, force: bool) -> Adopted:
    reply = Outbox(repo.workspace).read_reply(file)
    run = run.replace(inputs=list(dict.fromkeys([*run.inputs, *own_input(repo, file)])))
    with repo.state.lock():
        edits = applying.edits_of(repo, run, reply, force=force)
        applied = [edit.path for edit in edits]
        changed = sorted({*changed_work(repo, run, repo.snapshot()), *applied})
        check_scope(repo, run, plan, changed)
        run = _adopt(repo, run, plan)
        applying.apply(repo, run, edits)
    return Adopted(run, changed, applied, applying.unseen_diff(edits))


def _undo(repo: Repo, *, force: bool) -> Undone:
    run = repo.runs.current()
    if run is None:
        raise no_run()
    with repo.state.lock():
        applying.recover(repo, run)
        restored = applying.undo(repo, run, force=force)
        repo.runs.set(run, stage="plan")
    return Undone(restored)


def _has_runbook(run: Run, plan: Plan, *, demanded: bool) -> bool:
    found = run.profile.purpose == "ops" and bool(plan.runbook)
    if demanded and not found:
        message = '--yes and --rollback are for an ops run whose steps have "run" commands.'
        raise wrong_usage(message)
    return found
