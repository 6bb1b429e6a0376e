"""Runs made without the verbs, and short ways to do a piece of work."""

from boulder.profiles.resolver import resolve
from boulder.repo.tree import Tree
from boulder.runs.position import new_position
from boulder.runs.repo import Repo
from boulder.runs.run import Base, Run, new_run_id


def a_run(root, profile="programming-default", **fields):
    run = Run(
        id=new_run_id(),
        task="A task",
        criteria=[],
        friction="medium",
        profile=resolve(root, profile),
        base=Base(commit=None, tree="0"),
        protected=[],
        files=[],
    )
    return run.replace(**fields)


def project_of(repo):
    return Repo.at(repo.root)


def open_run(repo, task):
    """What `intake` leaves, without reading the tree."""
    project = project_of(repo)
    history = project.history
    base = Base(commit=history.head, tree="0")
    project.runs.open(
        a_run(repo.root, task=task, base=base, position=new_position(history)), Tree("0", b"")
    )


def runs_in(repo):
    """The open run's task, and the branch of each parked one."""
    runs = project_of(repo).runs
    current = runs.current()
    return current and current.task, {run.task: run.branch for run in runs.parked()}


def sealed(repo, *flags):
    """Verify and record, and return the record with its id."""
    repo.boulder("verify").ok()
    done = repo.json("record", *flags)
    return repo.statement(done["path"])["predicate"] | {"id": done["id"]}
