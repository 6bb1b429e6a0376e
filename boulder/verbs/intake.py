"""intake: open a run, pin where it starts, and say what the task concerns."""

from collections.abc import Sequence
from dataclasses import dataclass

from boulder.errors import BoulderError
from boulder.profiles.models import Profile
from boulder.profiles.resolver import resolve
from boulder.repo.tree import Tree, scanning
from boulder.runs.lessons import Lesson, lessons_on
from boulder.runs.place import here
from boulder.runs.project import Repo, no_run
from boulder.runs.ranking import rank
from boulder.runs.run import Base, Friction, Run, new_run_id
from boulder.runs.scope import is_boulders_own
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


def intake(repo: Repo, request: Request) -> Intake:
    profile = resolve(repo.root, request.profile, request.task)
    with repo.state.lock():
        previous = _previous_run(repo, request.abandon)
        head = repo.git.commit("HEAD") if repo.git else None
        tree, base = _trees(repo, head)
        run = _new_run(repo, request, profile, Base(commit=head, tree=base.id), tree)
        if previous:
            abandon(repo, Notes())
        repo.runs.open(run, base)
    abandoned = previous.id if previous else None
    return Intake(run, tree.differences(base), lessons_on(repo, run.files), abandoned)


def rebase(repo: Repo) -> Intake:
    """Pin the open run to the commit that its own work now stands on."""
    with repo.state.lock():
        run = repo.runs.current()
        if run is None:
            raise no_run()
        commit = repo.base_now(run)
        tree, base = _trees(repo, commit)
        if commit is None:
            base = repo.runs.stored_base(run) or base
        if commit != run.base.commit:
            run = run.replace(protected=repo.config.protected)
        run = run.replace(base=Base(commit=commit, tree=base.id))
        repo.runs.open(run, base)
    return Intake(run, tree.differences(base), lessons_on(repo, run.files))


def _new_run(repo: Repo, request: Request, profile: Profile, base: Base, tree: Tree) -> Run:
    history = repo.history
    return Run(
        id=new_run_id(),
        task=request.task,
        criteria=list(request.criteria),
        friction=request.friction,
        profile=profile,
        base=base,
        protected=repo.config.protected,
        files=_likely_files(repo, request, tree),
        inputs=list(request.inputs),
        place=here(history) if history else None,
    )


def _likely_files(repo: Repo, request: Request, tree: Tree) -> list[str]:
    candidates = [p for p in tree.paths if p not in request.inputs and not is_boulders_own(p)]
    return rank(repo.root, request.task, candidates, repo.git, repo.protected())


def _previous_run(repo: Repo, abandoning: bool) -> Run | None:
    try:
        run = repo.runs.current()
    except BoulderError as error:
        if not abandoning or error.id != "run.invalid":
            raise
        repo.runs.forget_unreadable()
        run = repo.runs.current()
    if run and not abandoning:
        fix = "Finish it (see `boulder status`), or pass --abandon."
        raise BoulderError("run.open", f"Run {run.id} is still open. {fix}")
    return run


def _trees(repo: Repo, commit: str | None) -> tuple[Tree, Tree]:
    """The present tree and the base. With no commit to start from, they are the same."""
    with scanning(repo.root, repo.outputs) as scanner:
        tree = scanner.snapshot()
        return tree, scanner.of_commit(commit) if commit else tree
