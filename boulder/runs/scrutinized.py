"""Whether a pass was scrutinized against a change's base, or against one just like it."""

from collections.abc import Iterable
from functools import cache

from boulder.evidence.inputs import Contents
from boulder.evidence.records import Record
from boulder.evidence.result import HeldInputs
from boulder.repo.git import Git
from boulder.repo.history import COMMIT_ID, tree_at, tree_ids


class ComparedBase:
    """A base may have been amended, or have moved in files that a check does not depend on."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self._contents_at = cache(lambda commit: Contents(tree_at(git, commit)))

    def likenesses(self, records: Iterable[Record], held: HeldInputs | None) -> frozenset[str]:
        """Of the commits that these were scrutinized against, those that are as good as it."""
        used = {r.result.scrutiny.base for r in records if r.result and r.result.scrutiny}
        return frozenset(commit for commit in used if self._is_like_commit(commit, held))

    def is_like(self, contents: Contents, held: HeldInputs) -> bool:
        """To a check that was held to these inputs."""
        own = self._contents_at(self._commit)
        if contents.digest(held.patterns) != own.digest(held.patterns):
            return False
        return all(contents.answer(path) == own.answer(path) for path in held.around)

    def _is_like_commit(self, commit: str, held: HeldInputs | None) -> bool:
        if commit == self._commit:
            return True
        # Only an id: a name such as "main" would mean whatever it points at today.
        if not COMMIT_ID.fullmatch(commit) or self._git.commit(commit) is None:
            return False
        if held:
            return self.is_like(self._contents_at(commit), held)
        return len(set(tree_ids(self._git, [commit, self._commit]))) == 1
