"""What every kind of duty answers. A plain check of the project is the simplest kind."""

from dataclasses import dataclass
from typing import Protocol

from boulder.checks.outcomes import Outcome
from boulder.config.project import Check
from boulder.repo.git import Git
from boulder.repo.process import Progress
from boulder.repo.tree import Tree
from boulder.runs.project import Repo


@dataclass(frozen=True)
class Occasion:
    """One `verify` of one tree. `git` can read that tree."""

    repo: Repo
    git: Git
    tree: Tree
    progress: Progress


class Duty(Protocol):
    """One thing that must pass. A kind overrides only what is particular to it."""

    @property
    def check(self) -> Check:
        """Its definition, which results hold the digest of."""

    @property
    def is_undone(self) -> bool:
        """Whether an earlier pass has lapsed, though the tree is the same."""
        return False

    def settle(self, name: str, occasion: Occasion) -> Outcome | None:
        """The outcome, if Boulder can tell it without running the command."""
        return None

    def judge(self, outcome: Outcome, occasion: Occasion) -> Outcome:
        """What the command's outcome is worth."""
        return outcome


@dataclass(frozen=True)
class CheckDuty(Duty):
    definition: Check

    @property
    def check(self) -> Check:
        return self.definition
