"""Going on from a branch's records, so that a later fix is held to the same scope and proofs.

A record is carried on only if all of these hold:

1. This user's key signed it, or one that the base trusts.
2. It has not merged: no copy of the default branch holds it, or a record that it supersedes.
3. It is this branch's own, and not one that came along from another.
4. Its work is still part of the change.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.evidence.keys import Keyring, public_key, signing_key
from boulder.evidence.statements import ProofNote, RunRecord, Waiver
from boulder.evidence.store import record_path, trust_at
from boulder.profiles.models import Profile
from boulder.repo.git import Git
from boulder.repo.history import is_ancestor, tree_ids
from boulder.repo.tree import Tree
from boulder.runs.history import History
from boulder.runs.plan import recorded_plan, to_toml
from boulder.runs.position import is_deleted, reopened_position
from boulder.runs.repo import Repo
from boulder.runs.run import Base, EarlierRecord, FinishedStep, Proof, Run, Runbook
from boulder.schema import is_name

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordedWork:
    """The work of a record that is carried on."""

    earlier: EarlierRecord
    base: str  # the commit that it stands on now
    local: Run | None  # its run, if that ran in this work tree


@dataclass(frozen=True)
class _Unmerged:
    id: str
    tree: str
    record: RunRecord
    is_committed: bool


def recorded_run(repo: Repo, snapshot: Callable[[], Tree]) -> Run | None:
    """Return the run of the branch's recorded work, on its present base. It stays closed."""
    return resumed_run(repo, recorded_work(repo, snapshot))


def reopen(repo: Repo) -> Run | None:
    """Open the run of the branch's recorded work again, if there is any."""
    with repo.state.lock():
        run = recorded_run(repo, repo.snapshot)
        history = repo.history
        if history is None or run is None or run.earlier is None or run.base.commit is None:
            return None
        if run.is_rebuilt and (plan := recorded_plan(run.earlier.record)):
            repo.state.write(run.plan_path, to_toml(plan))
        base = repo.tree_at(run.base.commit)
        run = run.replace(
            stage="plan",
            base=run.base.replace(tree=base.id),
            position=reopened_position(run.base.commit, history),
            earlier=run.earlier.replace(is_only_source=False),
        )
        repo.runs.open(run, base)
        return run


def carried_waivers(repo: Repo, run: Run | None) -> list[Waiver]:
    """Return the run's waivers, and those that this branch has recorded and not yet merged."""
    waivers = list(run.waivers) if run else []
    history = repo.history
    if history is None:
        return waivers
    for found in _unmerged(repo, history):
        # A committed record's change is part of this one, even if another branch made it.
        if found.is_committed or _is_own(found, _local_run(repo, found), history):
            waivers += [waiver for waiver in found.record.waivers if waiver not in waivers]
    return waivers


def recorded_work(repo: Repo, snapshot: Callable[[], Tree]) -> RecordedWork | None:
    """Return the branch's newest recorded work. Work that had a run comes before any other."""
    history = repo.history
    if history is None:
        return None
    unmerged = _unmerged(repo, history)
    for found in sorted(_last_of_each(unmerged), key=lambda found: found.record.run is None):
        local = _local_run(repo, found)
        if (local and local.is_open) or not _is_own(found, local, history):
            _log.debug("record %s is another branch's", found.id[:12])
            continue
        if base := _base_under(repo, found, local, history, snapshot()):
            _log.debug("record %s is carried on, from %s", found.id[:12], base)
            others = _other_files(found.record, unmerged)
            earlier = EarlierRecord(id=found.id, record=found.record, other_files=others)
            return RecordedWork(earlier, base, local)
    return None


def _unmerged(repo: Repo, history: History) -> list[_Unmerged]:
    """Return the work tree's trusted records of runs that have not merged, newest first."""
    git, ids = history.git, repo.records.ids()
    if not ids or history.head is None:
        return []
    base = history.nearest_branch_point or history.head
    merged = set(history.records_at(base))
    if merged.issuperset(ids):
        return []
    for tip in set(history.default_tips.values()) - {base}:
        merged.update(history.records_at(tip))
    keys, committed = authors_keys(git, base), history.records_at(history.head)
    records = repo.records.some([each for each in ids if each not in merged], keys)
    found = []
    for record in records:
        content = record.predicate
        if record.status != "trusted" or not isinstance(content, RunRecord):
            continue
        if content.supersedes in merged:
            merged.add(record.id)
        else:
            found.append(_Unmerged(record.id, record.tree, content, record.id in committed))
    return found[::-1]


def authors_keys(git: Git, base: str) -> Keyring:
    """Return this user's key and the base's. A change could add to the work tree's list."""
    try:
        keys = dict(trust_at(git, base).keys)
    except BoulderError as error:
        if error.id != "config.invalid":
            raise
        keys = {}  # the change may be what mends the list
    if own := signing_key(create=False):
        keys[""] = public_key(own)
    return keys


def _last_of_each(unmerged: list[_Unmerged]) -> list[_Unmerged]:
    """Return the last record of each piece of work, unless that gave it up."""
    superseded = {found.record.supersedes for found in unmerged}
    last: dict[str, _Unmerged] = {}
    for found in unmerged:
        if found.id not in superseded:
            last.setdefault(found.record.run or found.id, found)
    return [found for found in last.values() if found.record.outcome == "verified"]


def _local_run(repo: Repo, found: _Unmerged) -> Run | None:
    return repo.runs.find(found.record.run) if found.record.run else None


def _is_own(found: _Unmerged, local: Run | None, history: History) -> bool:
    """Tell whether the record is this branch's: by its run's position, else by the refs."""
    if local and local.position and not is_deleted(local.position, history):
        return local.position.is_here
    recorded_on = found.record.branch
    if not found.is_committed:
        return local is None and recorded_on == history.branch
    if recorded_on in history.names_of_branch:
        return True
    # Work is often recorded on the default branch, and only then given a branch of its own.
    could_have_moved = recorded_on is None or recorded_on in history.default_names
    if local or history.branch is None or not could_have_moved:
        return False
    return not history.is_on_another_branch(record_path(found.id))


def _base_under(
    repo: Repo, found: _Unmerged, local: Run | None, history: History, tree: Tree
) -> str | None:
    """Return the commit that the work stands on now, or None if it has left the change."""
    git, change = history.git, found.record.change
    point = history.nearest_branch_point
    is_same_tree = tree.id == found.tree
    if point is None and is_same_tree and change and git.commit(change.base):
        return change.base
    if point is None and not is_same_tree and local and local.position and local.position.commits:
        return None  # it was committed to the default branch, and so has merged
    base = point or history.head
    if base is None:
        return None
    present = _own_files(found.record).intersection(tree.differences(repo.tree_at(base)))
    if not present and not is_same_tree:
        return None
    for start in _own_bases(repo, found.record, local):
        is_between = (
            start != base and is_ancestor(git, base, start) and is_ancestor(git, start, "HEAD")
        )
        if is_between and present.issubset(tree.differences(repo.tree_at(start))):
            return start
    return base


def _own_bases(repo: Repo, record: RunRecord, local: Run | None) -> list[str]:
    """Return where a run's commits may begin, on a stacked branch or one with other runs."""
    bases = [repo.base_now(local)] if local else []
    if record.run and record.change:
        bases.append(record.change.base)
    return [base for base in bases if base and repo.git and repo.git.commit(base)]


def _own_files(record: RunRecord) -> set[str]:
    return set(record.changed_files).difference(record.earlier_files)


def _other_files(record: RunRecord, unmerged: list[_Unmerged]) -> list[str]:
    """Return what the branch had changed before the run. A first-release record does not say."""
    files = set(record.earlier_files)
    for other in unmerged:
        is_before = other.record.recorded_at < record.recorded_at
        if is_before and other.record.run not in (None, record.run) and other.record.result:
            files.update(other.record.changed_files)
    return sorted(files - _own_files(record))


def resumed_run(repo: Repo, work: RecordedWork | None) -> Run | None:
    """Return the work's run: the one that is stored here, else one rebuilt from its record."""
    if work is None or repo.git is None or not is_name(work.earlier.record.run or ""):
        return None
    base = Base(commit=work.base, tree=tree_ids(repo.git, [work.base])[0])
    local = work.local
    # The local run has the text as it was typed. It is out of date once a teammate has sealed.
    if local and local.sealed_as in (None, work.earlier.id):
        return local.replace(base=base, earlier=work.earlier, protected=repo.config.protected)
    earlier = work.earlier.replace(is_only_source=True)
    return _rebuilt(repo, earlier.record, base).replace(earlier=earlier)


def _rebuilt(repo: Repo, record: RunRecord, base: Base) -> Run:
    plan = recorded_plan(record)
    steps = plan.runbook if plan else []
    finished = [FinishedStep(run=s.run or "", duration_ms=0, check=s.check) for s in steps]
    scopes = []
    if record.scope:
        scopes = [record.scope.planned, *(each.allow for each in record.scope.widenings)]
    return Run(
        id=record.run or "",
        stage="recorded",
        task=record.task or "",
        criteria=plan.criteria if plan else [],
        friction="medium",
        profile=_profile(repo, record),
        base=base,
        protected=repo.config.protected,
        files=plan.files if plan else [],
        proofs=_runnable_proofs(record),
        workflow=record.workflow,
        runbook=Runbook(finished=finished),
        waivers=record.waivers,
        failed_attempts=record.failed_attempts,
        scopes=scopes,
    )


def _profile(repo: Repo, record: RunRecord) -> Profile:
    with suppress(BoulderError):  # a later release may have written it
        return Profile.parse(record.profile, "run.invalid", "The record's profile")
    return repo.profile(None)


def _runnable_proofs(record: RunRecord) -> list[Proof]:
    """Return the record's proofs, but for any whose command the redactor changed."""
    passed = record.result.passes if record.result else {}
    return [
        Proof(
            command=note.command,
            files={file.path: file.digest for file in note.files if not file.inline},
            inline={file.path: file.digest for file in note.files if file.inline},
        )
        for note in proofs_in(record)
        if note.command.strip() and passed.get(note.check or "") == Check(run=note.command).digest
    ]


def proofs_in(record: RunRecord) -> list[ProofNote]:
    """Return a record's proofs. A first-release record has them only as checks."""
    if record.proofs or record.result is None:
        return record.proofs
    checks = {check.name: check for check in record.result.configuration}
    names = [f"proof-{number}" for number in range(1, len(checks) + 1)]
    return [
        ProofNote(command=checks[name].annotations.command, check=name)
        for name in names
        if name in checks
    ]
