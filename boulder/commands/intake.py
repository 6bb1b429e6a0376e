"""The `intake` verb: open a run, and find the files that its task concerns."""

from collections.abc import Sequence
from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.record import seal_abandoned
from boulder.commands.report import Report
from boulder.commands.status import with_next_step
from boulder.errors import BoulderError, wrong_usage
from boulder.evidence.records import headline
from boulder.profiles.resolver import resolve
from boulder.repo.tree import Tree, scanning
from boulder.runs.lessons import lessons_for
from boulder.runs.position import new_position
from boulder.runs.ranking import rank
from boulder.runs.repo import START, Repo, no_run
from boulder.runs.run import Base, Friction, Run, friction_level, new_run_id
from boulder.runs.scope import is_boulders_own
from boulder.runs.task import read_task


@command("intake", instead=("from_", "rebase"))
def intake(
    call: Call,
    text: Annotated[str | None, "TEXT", "The task. - reads it from stdin."] = None,
    *,
    from_: Annotated[str | None, "FILE", "Read the task from a file."] = None,
    accept: Annotated[Sequence[str], "CRITERION", "How to tell that the work is done."] = (),
    profile: Annotated[str | None, "ID", "Use this profile for the run."] = None,
    friction: Annotated[str | None, "LEVEL", "low, medium (the default) or high."] = None,
    abandon: Annotated[bool, "Give up the open run first."] = False,
    rebase: Annotated[bool, "Pin the open run anew, after a pull or a rebase."] = False,
) -> Report:
    """Open a run, and find the files that the task concerns."""
    repo = call.repo
    if rebase:
        if text or from_ or accept or profile or friction or abandon:
            raise wrong_usage("--rebase keeps the open run's task and settings. Give it alone.")
        return _report(repo, *_rebase(repo))
    task, inputs = read_task(repo, text, from_)
    if task is None:
        raise wrong_usage(f"intake needs a task: {START}")
    level = friction_level(friction)
    return _report(repo, *start_run(repo, task, inputs, accept, profile, level, abandon=abandon))


def start_run(
    repo: Repo,
    task: str,
    inputs: list[str],
    criteria: Sequence[str] = (),
    profile_id: str | None = None,
    friction: Friction = "medium",
    *,
    abandon: bool = False,
) -> tuple[Run, list[str], Run | None]:
    """Open a run at HEAD. Return it, the files that are already edited, and the run given up."""
    profile = resolve(repo.root, profile_id, task)
    with repo.state.lock():
        previous = _run_to_give_up(repo) if abandon else repo.runs.current()
        if previous and not abandon:
            fix = "Finish it (see `boulder status`), or pass --abandon."
            raise BoulderError("run.open", f"Run {previous.id} is still open. {fix}")
        history = repo.history
        head = history.head if history else None
        tree, base = _tree_and_base(repo, head)
        paths = [path for path in tree.paths if path not in inputs and not is_boulders_own(path)]
        run = Run(
            id=new_run_id(),
            task=task,
            criteria=list(criteria),
            friction=friction,
            profile=profile,
            base=Base(commit=head, tree=base.id),
            protected=repo.config.protected,
            files=rank(repo.root, task, paths, repo.git, repo.protected()),
            inputs=inputs,
            position=new_position(history) if history else None,
        )
        if previous:
            seal_abandoned(repo)
        repo.runs.open(run, base)
    return run, tree.differences(base), previous


def _rebase(repo: Repo) -> tuple[Run, list[str]]:
    """Give the open run the commit that its own work now stands on as its base."""
    with repo.state.lock():
        run = repo.runs.current()
        if run is None:
            raise no_run()
        commit = repo.base_now(run)
        tree, base = _tree_and_base(repo, commit)
        if commit is None:
            base = repo.runs.stored_base(run) or base
        if commit != run.base.commit:
            run = run.replace(protected=repo.config.protected)
        run = run.replace(base=Base(commit=commit, tree=base.id))
        repo.runs.open(run, base)
    return run, tree.differences(base)


def _run_to_give_up(repo: Repo) -> Run | None:
    """Return the open run, after forgetting any that cannot be read."""
    try:
        return repo.runs.current()
    except BoulderError as error:
        if error.id != "run.invalid":
            raise
    repo.runs.forget_unreadable()
    return repo.runs.current()


def _tree_and_base(repo: Repo, commit: str | None) -> tuple[Tree, Tree]:
    """Return the present tree and the commit's. With no commit, the present tree is the base."""
    with scanning(repo.root, repo.outputs) as scanner:
        tree = scanner.snapshot()
        return tree, scanner.of_commit(commit) if commit else tree


def _report(repo: Repo, run: Run, edited: list[str], abandoned: Run | None = None) -> Report:
    lessons, suggested = lessons_for(repo, run), run.profile.suggestion.profile_id
    notes = [drift.message for drift in run.profile.drift if drift.severity == "warn"]
    report = Report(
        {
            "run": run.id,
            "profile": run.profile.id,
            "suggestedProfile": suggested,
            "files": run.files,
            "lessons": [lesson.to_json() for lesson in lessons],
            "edited": edited,
            "abandoned": abandoned and abandoned.id,
            "notes": notes,
        }
    )
    if abandoned:
        report.field("abandoned", abandoned.id)
    report.field("run", run.id).field("task", headline(run.task)).field("profile", run.profile.id)
    if suggested not in (None, run.profile.id):
        report.field("suggested-profile", f"{suggested} (not applied; see intake --profile)")
    report.items("likely files", run.files)
    report.items("already edited, and so part of the change", edited, most=20)
    report.items("from earlier runs", [lesson.line for lesson in lessons], most=10)
    return with_next_step(report.notes(notes), repo)
