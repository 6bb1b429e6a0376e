"""Random git operations, beside a model of which branch each task belongs to."""

import random
import time
from dataclasses import dataclass
from itertools import count

import pytest

from tests.support.runs import runs_in

SEEDS = [0, pytest.param(1, marks=pytest.mark.exhaustive)]
STEPS = 60


@dataclass(eq=False)
class Branch:
    """A branch that is deleted and made again under its name is another one."""

    name: str


@dataclass
class Task:
    text: str
    branch: Branch
    has_commit: bool = False
    is_open: bool = True


class Day:
    """Each edit is a new file, so that nothing conflicts and uncommitted work comes along."""

    def __init__(self, repo, seed):
        self.repo, self.random, self.numbers = repo, random.Random(seed), count()
        self.main = self.here = Branch("main")
        self.branches, self.tasks, self.named = [self.main], [], []

    def own_tasks(self):
        return [task for task in self.tasks if task.branch is self.here]

    def open_task(self):
        return next((task for task in self.own_tasks() if task.is_open), None)

    def unused_name(self):
        taken = {branch.name for branch in self.branches}
        return self.random.choice([n for n in ["a", "b", "fix/c", "d"] if n not in taken] or [None])

    def others(self):
        return [branch for branch in self.branches if branch not in (self.here, self.main)]

    def intake(self):
        if self.open_task() is None:
            self.tasks.append(Task(f"Task {next(self.numbers)}", self.here))
            self.repo.boulder("intake", self.tasks[-1].text).ok()
        self.edit()

    def edit(self):
        self.repo.write(f"file{next(self.numbers)}.txt", "text\n")

    def commit(self):
        self.edit()
        self.repo.commit(f"Commit {next(self.numbers)}")
        for task in self.own_tasks():
            task.has_commit = True

    def amend(self):
        if (task := self.open_task()) and task.has_commit and self.here is not self.main:
            self.repo.git("commit", "-q", "--amend", "--allow-empty", "-m", str(next(self.numbers)))

    def new_branch(self):
        if name := self.unused_name():
            start = self.random.choice(["HEAD", "main"])
            is_at_head = len(set(self.repo.git("rev-parse", "HEAD", start).split())) == 1
            self.repo.git("switch", "-qc", name, start)
            self.branches.append(Branch(name))
            for task in self.own_tasks():
                if is_at_head and not task.has_commit:
                    task.branch = self.branches[-1]
            self.here = self.branches[-1]

    def switch(self):
        self.here = self.random.choice(self.branches)
        self.repo.git("switch", "-q", self.here.name)

    def look_around(self):
        self.repo.git("switch", "-q", "--detach", self.random.choice(self.branches).name)
        assert runs_in(self.repo)[0] == (self.open_task() and self.open_task().text)
        self.repo.git("switch", "-q", self.here.name)

    def rename(self):
        if (name := self.unused_name()) and len(self.branches) > 1:
            branch = self.random.choice(self.branches[1:])
            self.repo.git("branch", "-m", branch.name, name)
            branch.name = name

    def rebase(self):
        if self.here is not self.main and self.repo.run("git", "rebase", "-q", "main").code:
            self.repo.run("git", "rebase", "--abort")

    def squash_and_delete(self):
        worked = [
            b for b in self.others() if all(t.has_commit for t in self.tasks if t.branch is b)
        ]
        if worked and self.here is self.main:
            branch = self.random.choice(worked)
            self.repo.git("merge", "-q", "--squash", branch.name)
            self.commit()
            self.repo.git("branch", "-qD", branch.name)
            self.branches.remove(branch)

    def record(self):
        task = self.open_task()
        if task:
            self.repo.boulder("intake", "--rebase").ok()
        sealed = self.repo.json("verify", "--record")["record"]
        named = self.repo.statement(sealed["path"])["predicate"]["task"]
        assert named in [None, *(task.text for task in self.own_tasks())]
        if task:
            assert named == task.text
            task.is_open = False
        self.named.append(named)

    def check_runs(self):
        current, parked = runs_in(self.repo)
        assert current == (self.open_task() and self.open_task().text)
        for task in self.tasks:
            if task.is_open and task.branch in self.branches and task.branch is not self.here:
                assert parked[task.text] == task.branch.name


WEIGHTS = {
    Day.intake: 4,
    Day.commit: 5,
    Day.new_branch: 3,
    Day.switch: 5,
    Day.record: 3,
    Day.check_runs: 2,
    Day.squash_and_delete: 3,
    Day.amend: 1,
    Day.look_around: 1,
    Day.rename: 1,
    Day.rebase: 2,
}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_record_names_another_branchs_task(project, seed, monkeypatch):
    day = Day(project, seed)
    steps = day.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS)
    for minute, step in enumerate(steps, 1):
        # A reflog has whole seconds, and a person takes longer than that over each step.
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60 * minute} +0000")
        print(step.__name__, "on", day.here.name)
        step(day)
    day.check_runs()
    assert any(day.named)
