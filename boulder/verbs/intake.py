"""intake: open a run, pin where it starts, and say what the task concerns."""

from collections.abc import Sequence
from dataclasses import dataclass

from boulder.errors import BoulderError
from boulder.profiles.models import Profile
from boulder.profiles.resolver import resolve
from boulder.repo.tree import Tree, scanning
from boulder.runs.lessons import Lesson, lessons_on
from boulder.runs.place import here
from boulder.runs.project import Project, no_run
from boulder.runs.run import Base, Friction, Run, new_run_id
from boulder.runs.scope import is_boulders_own
from boulder.verbs.ranking import rank
from boulder.verbs.record import Notes, abandon


@dataclass(frozen=True)
class Request:
    task: str
    inputs: Sequence[str] = ()
    criteria: Sequence[str] = ()
    profile: str | None = None
    friction: Friction = "medium"
    abandon: bool = False


@dataclass(frozen=True)
class Intake:
    """`edited` are the files that already differ from the base."""

    run: Run
    edited: list[str]
    lessons: list[Lesson]
    abandoned: str | None = None


def intake(project: Project, request: Request) -> Intake:
    profile = resolve(project.root, request.profile, request.task)
    with project.state.lock():
        previous = _previous_run(project, request.abandon)
        head = project.git.commit("HEAD") if project.git else None
        tree, base = _trees(project, head)
        run = _new_run(project, request, profile, Base(commit=head, tree=base.id), tree)
        if previous:
            abandon(project, Notes())
        project.runs.open(run, base)
    abandoned = previous.id if previous else None
    return Intake(run, tree.differences(base), lessons_on(project, run.files), abandoned)


def rebase(project: Project) -> Intake:
    """Pin the open run to the commit that its own work now stands on."""
    with project.state.lock():
        run = project.runs.current()
        if run is None:
            raise no_run()
        commit = project.base_now(run)
        tree, base = _trees(project, commit)
        if commit is None:
            base = project.runs.stored_base(run) or base
        if commit != run.base.commit:
            run = run.replace(protected=project.config.protected)
        run = run.replace(base=Base(commit=commit, tree=base.id))
        project.runs.open(run, base)
    return Intake(run, tree.differences(base), lessons_on(project, run.files))


def _new_run(project: Project, request: Request, profile: Profile, base: Base, tree: Tree) -> Run:
    history = project.history
    return Run(
        id=new_run_id(),
        task=request.task,
        criteria=list(request.criteria),
        friction=request.friction,
        profile=profile,
        base=base,
        protected=project.config.protected,
        files=_likely_files(project, request, tree),
        inputs=list(request.inputs),
        place=here(history) if history else None,
    )


def _likely_files(project: Project, request: Request, tree: Tree) -> list[str]:
    candidates = [p for p in tree.paths if p not in request.inputs and not is_boulders_own(p)]
    return rank(project.root, request.task, candidates, project.git, project.protected())


def _previous_run(project: Project, abandoning: bool) -> Run | None:
    try:
        run = project.runs.current()
    except BoulderError as error:
        if not abandoning or error.id != "run.invalid":
            raise
        project.runs.forget_unreadable()
        run = project.runs.current()
    if run and not abandoning:
        fix = "Finish it (see `boulder status`), or pass --abandon."
        raise BoulderError("run.open", f"Run {run.id} is still open. {fix}")
    return run


def _trees(project: Project, commit: str | None) -> tuple[Tree, Tree]:
    """The present tree and the base. With no commit to start from, they are the same."""
    with scanning(project.root, project.outputs) as scanner:
        tree = scanner.snapshot()
        return tree, scanner.of_commit(commit) if commit else tree
