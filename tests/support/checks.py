"""Running one check in a plain folder, with no repo and no Boulder process."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from boulder.checks.outcomes import RunOptions
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.repo.process import Progress


@dataclass
class Bench:
    root: Path

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(dedent(text).lstrip("\n"))
        return self

    def run(self, command, extra_env=None, *, check=None, **ask):
        self.root.mkdir(exist_ok=True)
        executor = Executor(self.root, self.root.parent / "logs", Progress(), extra_env or {})
        definition = Check(**{"run": command, "timeout": 120, **(check or {})})
        outcome = executor.run("tests", definition, RunOptions(**ask))
        print(outcome.log.read_text(errors="replace"))
        return outcome


def statuses(outcome):
    return {case.id: case.status for case in outcome.cases}


def verdict(outcome):
    return outcome.status, outcome.reason


def assert_named_for_their_kinds(outcome, count):
    """That many tests failed, and each has the kind of its failure in its name."""
    failed = {case.id: case.failure for case in outcome.cases if case.status == "failed"}
    named = {test: re.findall("assertion|missing|error", test.lower())[-1] for test in failed}
    assert (failed, len(failed)) == (named, count)
    assert not any(case.failure for case in outcome.cases if case.status != "failed")
