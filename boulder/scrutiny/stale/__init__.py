"""Whether the checks tested this tree, and not an old build or an old install of it."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from boulder.checks.outcomes import Outcome
from boulder.repo.git import Git
from boulder.repo.workspace import State
from boulder.scrutiny.answers import Answer
from boulder.scrutiny.change.diff import differences
from boulder.scrutiny.products import SCRIPTS
from boulder.scrutiny.stale.builds import StaleBuilds
from boulder.scrutiny.stale.installs import StaleInstalls
from boulder.scrutiny.stale.sites import sites_of
from boulder.scrutiny.stale.uses import Uses, observing


class StaleWatch:
    """Made before the checks run, which they do inside `watching`. No base means no change."""

    def __init__(self, state: State, git: Git, base: str | None, tree: str) -> None:
        changed = differences(git, base, tree) if base else []
        self._root = state.root
        self._builds = StaleBuilds(state, git, tree, {each.path: each.after for each in changed})
        self._installs = StaleInstalls(state.root, git, changed)
        self._uses = Uses()

    @contextmanager
    def watching(self) -> Iterator[dict[str, str]]:
        """Yield the variables that the checks must get."""
        files = self._builds.watched
        node = self._installs.concerns_node or any(file.endswith(SCRIPTS) for file in files)
        with observing(files, node=node) as (variables, self._uses):
            yield variables

    def answer(self, outcomes: Sequence[Outcome]) -> Answer:
        """Return the concerns, and remember which products are fresh."""
        answer = self._answer(self._uses, outcomes)
        self._builds.remember()
        return answer

    def doubts(self, read: Collection[str]) -> bool:
        """Return whether a pass that read these files must not be reused, but run and watched."""
        files = set(map(os.path.realpath, read))
        return bool(self._answer(Uses([files], files), []).raised)

    def _answer(self, uses: Uses, outcomes: Sequence[Outcome]) -> Answer:
        sites = sites_of(self._root, uses)
        answer = self._builds.used(uses, sites, outcomes)
        answer.raised += self._installs.used(uses, sites)
        return answer
