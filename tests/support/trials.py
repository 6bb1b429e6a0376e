"""Running trials in a repo whose work tree differs from its last commit."""

import os
from contextlib import contextmanager

from boulder.checks.outcomes import Outcome, RunOptions
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.repo.process import Progress
from boulder.repo.tree import scanning
from boulder.scrutiny.suite import BASE, NEW
from boulder.scrutiny.trials import Limits, open_trials


class Sides:
    base, change = BASE, NEW

    def __init__(self, trials):
        self.trials = trials

    def run(self, variant, check, limits=None, ask=None, real_run=None, **others):
        checks = {name: as_check(each) for name, each in {"tests": check, **others}.items()}
        real_run = real_run or Outcome("tests", checks["tests"], "passed")
        network = checks["tests"].network
        return self.trials.run(
            variant, checks, real_run, ask or RunOptions(), limits or Limits(), network
        )

    def output(self, variant, check, **more):
        """What a check prints, where it passes."""
        trial = self.run(variant, check, **more)
        assert trial.outcome.status == "passed", said(trial)
        return said(trial)


def as_check(check):
    return Check(**(check if isinstance(check, dict) else {"run": check}))


@contextmanager
def trials_of(repo):
    logs, base = repo.root.parent / "logs", repo.git("rev-parse", "HEAD")
    with (
        scanning(repo.root, keep_content=True) as scanner,
        open_trials(scanner.git, base, scanner.snapshot().id, logs, Progress()) as trials,
    ):
        yield Sides(trials)


def said(trial):
    return trial.outcome.log.read_text() if trial.outcome.log else trial.outcome.reason


def state_of(*folders):
    """Every entry's size and time."""
    state = {}
    for folder in folders:
        for parent, inner, files in os.walk(folder):
            state |= {os.path.join(parent, name): None for name in inner}
            for path in (os.path.join(parent, name) for name in files):
                found = os.lstat(path)
                # Git renews the time of an object that it would otherwise write again.
                state[path] = (found.st_size, "/objects/" in path or found.st_mtime_ns)
    return state


def assert_tests_the_base(repo, check, *guarded, **others):
    """The check demands the base's code. So it must fail in the work tree, and pass in a trial
    of the base, which leaves the work tree and the `guarded` folders as they were."""
    executor = Executor(repo.root, repo.root.parent / "logs", Progress())
    real_run = executor.run("tests", as_check(check))
    assert not real_run.passed
    assert "the change" in real_run.log.read_text()
    before = state_of(repo.root, *guarded)
    with trials_of(repo) as sides:
        sides.output(sides.base, check, real_run=real_run, **others)
    assert state_of(repo.root, *guarded) == before
