"""evidence audit: was each commit verified, and what was sent? It reads only git's objects."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from boulder.errors import BoulderError, wrong_usage
from boulder.evidence.keys import Keyring, Trust, parse_trust
from boulder.evidence.records import Record
from boulder.evidence.statements import RunRecord
from boulder.evidence.store import committed_records, on_evidence_branch, read_committed, trust_at
from boulder.gate.classification import classify
from boulder.gate.commits import Commit, first_parents, trees_of
from boulder.gate.lookup import GitLookup
from boulder.gate.retirement import judged_for_audit
from boulder.gate.signing import read_public_key
from boulder.handoff.outbox import Send, sends_in
from boulder.repo import limits
from boulder.repo.documents import decode
from boulder.repo.git import Git, require_repository
from boulder.repo.history import is_shallow
from boulder.runs.project import Repo

_log = logging.getLogger(__name__)
_THE_BEGINNING = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Audit:
    """Commits and records come newest first."""

    name: str
    head: str
    keys: Keyring
    commits: list[Commit]
    records: list[Record]
    sends: list[Send]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return all(commit.status != "no-record" for commit in self.commits)


@dataclass(frozen=True)
class _Evidence:
    """`deleted` records were committed once. Deleting a send's record does not take it back."""

    records: list[Record]
    deleted: list[Record]


def audit(repo: Repo, since: str | None, path: str | None, keys_file: str | None) -> Audit:
    git = require_repository(repo.root, "The audit")
    start = _moment(since)
    head = _head(git)
    trust = _trust(repo, git, head, keys_file)
    history = first_parents(git, head)
    evidence = _evidence(git, history, trust)
    commits = _judged_since(git, history, evidence.records, start)
    if path is not None:
        commits = _touching(repo, git, head, commits, path)
    return Audit(
        name=repo.name,
        head=head,
        keys=trust.all_keys,
        commits=commits[::-1],
        records=_records_to_show(evidence.records, commits, start, only_theirs=path is not None),
        sends=_sends_since(evidence, start),
        notes=list(_notes(git, trust, evidence)),
    )


def _moment(typed: str | None) -> datetime:
    if not typed:
        return _THE_BEGINNING
    try:
        moment = datetime.fromisoformat(typed)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise wrong_usage("--since takes a date such as 2026-01-31.") from None


def _head(git: Git) -> str:
    if head := git.commit("HEAD"):
        return head
    raise BoulderError("git.required", "The audit needs a commit, and this repo has none.")


def _trust(repo: Repo, git: Git, head: str, file: str | None) -> Trust:
    if file is None:
        return trust_at(git, head)
    data = repo.workspace.read(file, limits.CONFIG)
    if decode(data, "config.invalid", file).lstrip().startswith(("-----", "ssh-")):
        return Trust({file.rpartition("/")[2]: read_public_key(data, file)})
    return parse_trust(data, file)


def _evidence(git: Git, history: list[Commit], trust: Trust) -> _Evidence:
    present = on_evidence_branch(git) | committed_records(git, history[-1].id)
    # The oldest wins, since a record may have been emptied before it was deleted.
    blobs = {
        i: blob for commit in reversed(history) for i, blob in commit.brought.items()
    } | present
    found = list(read_committed(git, blobs, trust.all_keys))
    found = judged_for_audit(git, history, trust, found, blobs)
    return _Evidence(
        [r for r in found if r.id in present], [r for r in found if r.id not in present]
    )


def _judged_since(
    git: Git, history: list[Commit], records: list[Record], start: datetime
) -> list[Commit]:
    """Oldest first, and none from before the first record."""
    first = next((index for index, c in enumerate(history) if c.time >= start), None)
    if first is None:
        return []
    is_adopted = any(commit.brought for commit in history[:first])
    if not is_adopted:
        first = 0
    trees = trees_of(git, history, first)
    judged = classify(history, trees, records, GitLookup(git, history, records))
    if not is_adopted:
        first = _first_with_a_record(judged, trees, records)
    commits = [commit for commit in judged[first:] if commit.time >= start]
    for commit in commits:
        _log.debug("%s: %s", commit.id, commit.status)
    return commits


def _first_with_a_record(
    commits: list[Commit], trees: dict[int, str], records: list[Record]
) -> int:
    known = {record.tree for record in records if record.result}
    for index, commit in enumerate(commits):
        if commit.brought or commit.records or trees[index] in known:
            return index
    return len(commits)


def _touching(repo: Repo, git: Git, head: str, commits: list[Commit], typed: str) -> list[Commit]:
    path = repo.workspace.from_root(typed)
    if path is None:
        raise wrong_usage("--path must lie inside the repo.")
    pathspec = "." if path == "." else f":(literal){path}"
    touching = set(git.run("rev-list", "--first-parent", head, "--", pathspec).decode().split())
    return [commit for commit in commits if commit.id in touching]


def _is_since(time: str, start: datetime) -> bool:
    return start == _THE_BEGINNING or time >= start.isoformat()[:19]


def _records_to_show(
    records: list[Record], commits: list[Commit], start: datetime, *, only_theirs: bool
) -> list[Record]:
    theirs = {record_id for commit in commits for record_id in commit.records}
    shown = [r for r in records if r.id in theirs or (_is_since(r.time, start) and not only_theirs)]
    return sorted(shown, key=lambda record: record.time, reverse=True)


def _sends_since(evidence: _Evidence, start: datetime) -> list[Send]:
    sends = sends_in([*evidence.records, *evidence.deleted])
    return [send for send in sends if _is_since(send.time, start)]


def _notes(git: Git, trust: Trust, evidence: _Evidence) -> Iterator[str]:
    for record in evidence.deleted:
        yield f"Record {record.id[:12]} was committed and later deleted."
    yield from (record.problem for record in evidence.records if record.problem)
    yield from _sends_left_out(evidence.records, evidence.deleted)
    if is_shallow(git):
        yield "This clone is shallow, so older commits are not audited."
    if evidence.records and not trust.all_keys:
        yield "No key is trusted, so no record counts. See `boulder evidence trust`."


def _sends_left_out(records: Sequence[Record], deleted: Sequence[Record]) -> Iterator[str]:
    known = {record.id for record in (*records, *deleted)}
    runs = [record.predicate for record in records if isinstance(record.predicate, RunRecord)]
    # A record that supersedes another repeats its sends.
    missing = {send.id: (run, send) for run in runs for send in run.sends if send.id not in known}
    for run, send in missing.values():
        what = f"Run {run.run} had a packet for {send.adapter} ({send.outcome})"
        yield f"{what}, but its record {send.id[:12]} was never committed."
