"""The one verdict on a result. No I/O here.

`verify`, `record`, `evidence fresh`, the stop hook, the reviewer's page and the gate all ask here.
The first rule that fits decides. tests/evidence/test_verdict.py holds each of them.

1. `failed`: a check did not pass, or the result has a problem that is no concern.
2. `blocked`: a concern blocked it when it was verified.
3. `unscrutinized`: scrutiny was skipped.
4. `passed`: there is nothing to compare.
5. `unscrutinized`: it was not compared with this change's base.
6. `blocked`: it has a concern that the policy blocks now, and that nobody waived.
7. `passed`.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Literal, NamedTuple

from boulder.config.policy import Policy
from boulder.errors import named
from boulder.evidence.inputs import Contents
from boulder.evidence.records import Record
from boulder.evidence.statements import Concern, HeldInputs, Result, Scrutiny
from boulder.repo.git import COMMIT_ID, Git
from boulder.repo.history import tree_at, tree_ids


class Verdict(NamedTuple):
    """What a result is worth. `why` ends a sentence that starts with a check or a tree."""

    kind: Literal["passed", "unscrutinized", "blocked", "failed"]
    why: str = ""
    blockers: Sequence[Concern] = ()

    @property
    def is_pass(self) -> bool:
        return self.kind == "passed"

    @property
    def is_failure(self) -> bool:
        return self.kind in ("failed", "blocked")


def verdict_of(result: Result, policy: Policy, bases: Collection[str] | None) -> Verdict:
    """Judge a result, given the commits that count as its base, or None with nothing to compare."""
    scrutiny = result.scrutiny
    if result.result == "FAILED":
        return _failure(result)
    if result.scrutiny_skipped:
        return Verdict("unscrutinized", "passed only with --no-scrutiny, which counts for nothing")
    if bases is None:
        return Verdict("passed")
    if scrutiny is None:
        return Verdict("unscrutinized", "was not scrutinized")
    if scrutiny.base not in bases:
        why = f"was scrutinized against {scrutiny.base[:12]}, which is not this change's base"
        return Verdict("unscrutinized", why)
    if blockers := _blocked_now(scrutiny, policy):
        kinds = named(list(dict.fromkeys(concern.id for concern in blockers)))
        return Verdict("blocked", f"has concerns that the policy now blocks ({kinds})", blockers)
    return Verdict("passed")


def _failure(result: Result) -> Verdict:
    why = f"FAILED ({named([*result.failed_tests, *result.problems], 3)})"
    blockers = result.scrutiny.blockers if result.scrutiny else []
    asked = {concern.message for concern in blockers}
    if blockers and not result.failed_tests and asked >= set(result.problems):
        return Verdict("blocked", why, blockers)
    return Verdict("failed", why)


def _blocked_now(scrutiny: Scrutiny, policy: Policy) -> list[Concern]:
    # The base's policy may have become stricter, or an earlier release may have let them pass.
    concerns = [*scrutiny.concerns, *scrutiny.unsound_checks]
    return [concern for concern in concerns if policy.blocks(concern.id) and not concern.waived]


class ComparedBase:
    """A change's base, to be compared with the commits that results were scrutinized against.

    A base may have been amended since, or have moved in files that a check does not depend on.
    """

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self._contents_at = cache(lambda commit: Contents(tree_at(git, commit)))

    def equivalents(self, records: Iterable[Record], held: HeldInputs | None) -> frozenset[str]:
        """Return those of these records' bases that a check could not tell from this one."""
        used = {r.result.scrutiny.base for r in records if r.result and r.result.scrutiny}
        return frozenset(commit for commit in used if self._is_like_commit(commit, held))

    def is_like(self, contents: Contents, held: HeldInputs) -> bool:
        """Return whether a check held to these inputs could not tell that tree from the base."""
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
