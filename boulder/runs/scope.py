"""Holding a change against the plan's scope and the protected paths.

1. No change touches a protected path, whatever the plan allows.
2. Every other changed file is in the plan's `allow`, unless that is empty.
3. A proof's tests are in scope, and so is a research deliverable that is not code.
4. Boulder's own files, a run's inputs and the branch's other work are no part of the change.
"""

import hashlib
import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from boulder.agents import HOSTS
from boulder.errors import BoulderError, named
from boulder.evidence.statements import ScopeNote, Widening
from boulder.languages import is_code
from boulder.repo import limits
from boulder.repo.files import peek
from boulder.repo.patterns import ProtectedFromChange, Scope
from boulder.repo.tree import Tree
from boulder.repo.workspace import RUNS
from boulder.runs.base import base_of, policy_at
from boulder.runs.plan import Plan
from boulder.runs.repo import Repo
from boulder.runs.run import Run

_log = logging.getLogger(__name__)
_OWN = re.compile(
    r"boulder\.(?:toml|yaml)\Z|\.boulder(?:/|\Z)|evidence/(?:records|results)(?:/|\Z)"
    r"|\.(?:agents|claude)/skills/boulder/|\.github/workflows/boulder\.yml\Z"
    r"|docs/BOULDER_EXPORT\.md\Z",
    re.IGNORECASE,
)
_WRITTEN_BY_INIT = f"{RUNS}/written-by-init"
_HOOK_SETTINGS = {host.settings_file for host in HOSTS.values()}
_EVERYTHING = "**"


@dataclass(frozen=True)
class Breach:
    """The changed files that a run may not touch."""

    protected: list[str]
    outside: list[str]

    @property
    def error(self) -> BoulderError | None:
        if self.protected:
            what = f"The change touches protected paths: {named(self.protected)}."
            return BoulderError("execute.protected_path", f"{what} Take them out of it.")
        if self.outside:
            what = f"Outside the plan: {named(self.outside)}."
            fix = "Take them out of the change, or widen the scope: boulder plan --allow GLOB"
            return BoulderError("execute.out_of_scope", f"{what} {fix}")
        return None


def is_boulders_own(path: str) -> bool:
    return _OWN.match(path) is not None


def implied_files(run: Run, plan: Plan) -> set[str]:
    """Return the files that are in scope though `allow` does not name them."""
    implied = {path for proof in run.proofs for path in proof.files}
    # A planner names the deliverable, so that may add a document to the scope, but never code.
    if run.profile.purpose == "research" and plan.deliverable and not is_code(plan.deliverable):
        implied.add(plan.deliverable)
    return implied


def outside_scope(
    paths: Sequence[str], allow: Sequence[str], implied: Collection[str]
) -> list[str]:
    if not allow:
        return []
    allowed = Scope(allow)
    return [path for path in paths if path not in allowed and path not in implied]


def breach_in(paths: Sequence[str], run: Run, plan: Plan, protected: ProtectedFromChange) -> Breach:
    touched = [path for path in paths if path in protected]
    return Breach(touched, outside_scope(paths, plan.allow, implied_files(run, plan)))


def work_among(paths: Sequence[str], run: Run) -> list[str]:
    """Return the paths that count as the run's work."""
    excused = {*run.inputs, *(run.earlier.other_files if run.earlier else [])}
    return [path for path in paths if not is_boulders_own(path) and path not in excused]


def scope_note(scopes: Sequence[list[str]], work: Sequence[str]) -> ScopeNote | None:
    """Return the scope as it was first planned, with each change that widened it."""
    if not scopes:
        return None
    widenings = []
    for before, after in pairwise(scopes):
        still_outside = outside_scope(work, after, ())
        files = [path for path in outside_scope(work, before, ()) if path not in still_outside]
        added = _added(before, after)
        if added or files:
            widenings.append(Widening(added=added, allow=after, files=files))
    return ScopeNote(planned=scopes[0], widenings=widenings)


def _added(before: list[str], after: list[str]) -> list[str]:
    if not before:
        return []
    if not after:
        return [_EVERYTHING]
    new = [pattern for pattern in after if pattern not in before and not pattern.startswith("!")]
    lifted = [p[1:] for p in before if p.startswith("!") and p not in after]
    return [*new, *lifted]


def protected_from(repo: Repo, run: Run) -> ProtectedFromChange:
    """Return the paths that the base, the run's start or the present config protects."""
    policy = policy_at(repo, base_of(repo, run))
    return ProtectedFromChange(policy.base.protected, run.protected, policy.change.protected)


def changed_work(repo: Repo, run: Run, tree: Tree) -> list[str]:
    """Return the files that differ from the run's base, and are its own doing."""
    written = repo.state.read(_WRITTEN_BY_INIT, limits.CONFIG) or b""

    def is_as_init_left_it(path: str) -> bool:
        is_candidate = "/" not in path or path in _HOOK_SETTINGS
        return is_candidate and _stamp(path, peek(repo.root, path, limits.MIB)) in written

    work = work_among(tree.differences(repo.base_tree(run)), run)
    return [path for path in work if not is_as_init_left_it(path)]


def check_scope(repo: Repo, run: Run, plan: Plan, paths: Sequence[str]) -> None:
    """Refuse a change that leaves the scope, and name the files. Nothing is reverted."""
    breach = breach_in(paths, run, plan, protected_from(repo, run))
    _log.debug("%d protected, %d out of scope", len(breach.protected), len(breach.outside))
    if breach.error is None:
        return
    if run.is_open:
        raise breach.error
    why = f"This branch goes on from its record of run {run.id}; other work needs its own intake."
    raise BoulderError(breach.error.id, f"{why} {breach.error.message}")


def remember_written(repo: Repo, path: str, data: bytes) -> None:
    """Note a file that `init` wrote, which counts as Boulder's own until it is edited."""
    known = repo.state.read(_WRITTEN_BY_INIT, limits.CONFIG) or b""
    repo.state.write(_WRITTEN_BY_INIT, known + _stamp(path, data))


def _stamp(path: str, data: bytes) -> bytes:
    return hashlib.sha256(repr((path, data)).encode()).hexdigest().encode() + b"\n"
