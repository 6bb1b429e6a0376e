"""The audit: whether each commit was verified, and what was sent. It reads only git's objects."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from boulder.config.policy import Policy
from boulder.config.project import CONFIG_FILES, Config, config_at
from boulder.errors import BoulderError
from boulder.evidence.inputs import covering_passes
from boulder.evidence.keys import TRUSTED_KEYS, Keyring, PublicKey, Trust, parse_keyring
from boulder.evidence.records import Record
from boulder.evidence.store import committed_records, on_evidence_branch, read_committed, trust_at
from boulder.gate.classification import Commit, classify
from boulder.gate.rules import required_of
from boulder.handoff.outbox import Send, sends_in
from boulder.repo import limits
from boulder.repo.fingerprints import Fingerprint, fingerprints
from boulder.repo.git import Git
from boulder.repo.history import is_shallow, tree_at, tree_ids
from boulder.repo.index import RECORD_FILE
from boulder.repo.workspace import RECORDS

_log = logging.getLogger(__name__)
_LOG = ("log", "-z", "--first-parent", "--reverse")


@dataclass(frozen=True)
class Audit:
    """What the audit found. Commits and records come newest first."""

    head: str
    keys: Keyring
    commits: list[Commit]
    records: list[Record]
    sends: list[Send]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return all(commit.status != "no-record" for commit in self.commits)


def audit_history(git: Git, trust: Trust | None, since: datetime | None, path: str | None) -> Audit:
    """Audit HEAD's first parents, by HEAD's keys unless others are given."""
    head = git.commit("HEAD")
    if head is None:
        raise BoulderError("git.required", "The audit needs a commit, and this repo has none.")
    trust = trust or trust_at(git, head)
    history = _first_parents(git, head)
    records, deleted = _all_records(git, history, trust)
    commits = _classified(git, history, records, since)
    if path is not None:
        pathspec = "." if path == "." else f":(literal){path}"
        touching = _commits_touching(git, head, pathspec)
        commits = [commit for commit in commits if commit.id in touching]
    start = since.isoformat()[:19] if since else ""
    theirs = {record_id for commit in commits for record_id in commit.records}
    shown = [r for r in records if r.id in theirs or (path is None and r.time >= start)]
    return Audit(
        head=head,
        keys=trust.all_keys,
        commits=commits[::-1],
        records=sorted(shown, key=lambda record: record.time, reverse=True),
        # Deleting a send's record does not take it back.
        sends=[send for send in sends_in([*records, *deleted]) if send.time >= start],
        notes=list(_notes(git, trust, records, deleted)),
    )


def readable_config(git: Git, commit: str) -> Config:
    """Return a commit's config, or an empty one if it was broken: the audit goes by records."""
    try:
        return config_at(git, commit, commit[:12])
    except BoulderError as error:
        if error.id != "config.invalid":
            raise
        return Config()


def _all_records(
    git: Git, history: list[Commit], trust: Trust
) -> tuple[list[Record], list[Record]]:
    """Return the records that HEAD and CI's branch have, and those that were deleted."""
    present = on_evidence_branch(git) | committed_records(git, history[-1].id)
    # The oldest wins, since a record may have been emptied before it was deleted.
    ever = {i: blob for commit in reversed(history) for i, blob in commit.brought.items()}
    blobs = ever | present
    found = list(read_committed(git, blobs, trust.all_keys))
    if trust.retired:
        # What CI signed came with no commit, so it dates from the first commit that has its tree.
        first_with = {tree: index for index, tree in reversed(_trees(git, history).items())}
        by_ci = {
            r.id: first_with[r.tree] for r in found if r.tree in first_with and r.id not in ever
        }
        found = in_time(found, trust, by_ci | arrivals(history, blobs), _key_ends(git, history))
    return [r for r in found if r.id in present], [r for r in found if r.id not in present]


def _classified(
    git: Git, history: list[Commit], records: list[Record], since: datetime | None
) -> list[Commit]:
    """Return the commits since that moment, the oldest first, and none before the first record."""
    recent = [index for index, c in enumerate(history) if since is None or c.time >= since]
    if not recent:
        return []
    is_adopted = any(commit.brought for commit in history[: recent[0]])
    trees = _trees(git, history, recent[0] if is_adopted else 0)
    judged = classify(history, trees, records, _GitLookup(git, history, records))
    if not is_adopted:
        known = {record.tree for record in records if record.result}
        recorded = (i for i, c in enumerate(judged) if c.brought or c.records or trees[i] in known)
        first = next(recorded, len(judged))
        recent = [index for index in recent if index >= first]
    for index in recent:
        _log.debug("%s: %s", judged[index].id, judged[index].status)
    return [judged[index] for index in recent]


def _notes(git: Git, trust: Trust, records: list[Record], deleted: list[Record]) -> Iterator[str]:
    for record in deleted:
        yield f"Record {record.id[:12]} was committed and later deleted."
    yield from (record.problem for record in records if record.problem)
    known = {record.id for record in (*records, *deleted)}
    runs = [record.work for record in records if record.work]
    # A record that supersedes another repeats its sends.
    missing = {send.id: (run, send) for run in runs for send in run.sends if send.id not in known}
    for run, send in missing.values():
        what = f"Run {run.run} had a packet for {send.adapter} ({send.outcome})"
        yield f"{what}, but its record {send.id[:12]} was never committed."
    if is_shallow(git):
        yield "This clone is shallow, so older commits are not audited."
    if records and not trust.all_keys:
        yield "No key is trusted, so no record counts. See `boulder evidence trust`."


# A retired key counts for what had merged. History says what that was, since dates can be set.


def with_retirements(git: Git | None, trust: Trust, records: list[Record]) -> list[Record]:
    """Distrust those of the work tree's records that came after their key was retired."""
    head = git and trust.retired and git.commit("HEAD")
    if git is None or not head:
        return in_time(records, trust, {}, {})
    history = _first_parents(git, head)
    arrived = arrivals(history, committed_records(git, head))
    return in_time(records, trust, arrived, _key_ends(git, history))


def in_time(
    records: list[Record], trust: Trust, arrived: Mapping[str, int], last: Mapping[PublicKey, int]
) -> list[Record]:
    """Distrust each record of a retired key that arrived after that key's last commit."""
    retired = trust.retired_keys

    def is_late(record: Record) -> bool:
        if record.signer not in retired:
            return False
        key = retired[record.signer]
        return record.id not in arrived or key not in last or arrived[record.id] > last[key]

    return [replace(r, status="unknown-key", signer=None) if is_late(r) else r for r in records]


def arrivals(history: Sequence[Commit], blobs: Mapping[str, str]) -> dict[str, int]:
    """Return when each record first came as it is now, with all its present signatures."""
    arrived: dict[str, int] = {}
    for index, commit in enumerate(history):
        for record_id, blob in commit.brought.items():
            if blobs.get(record_id) == blob:
                arrived.setdefault(record_id, index)
    return arrived


def _key_ends(git: Git, history: Sequence[Commit]) -> dict[PublicKey, int]:
    """Return the last commit that each key could merge: the one that took it off the list."""
    versions = {index: commit.keys for index, commit in enumerate(history) if commit.keys}
    until = [*list(versions)[1:], len(history)]
    last: dict[PublicKey, int] = {}
    for data, end in zip(git.objects(versions.values(), limits.CONFIG), until, strict=False):
        with suppress(BoulderError):  # a file that was broken then trusted nobody
            last |= dict.fromkeys(parse_keyring(data).values(), end)
    return last


# Git is asked about many commits at a time.


def _first_parents(git: Git, head: str) -> list[Commit]:
    """Return the history, the oldest first, with the records and keys that each commit wrote."""
    written = _files_written(git, head)
    commits = []
    for line in git.paths(*_LOG, "--format=%H %ct %s", head, "--"):
        commit, seconds, subject = line.split(" ", 2)
        files = written.get(commit, {})
        keys = files.pop(TRUSTED_KEYS, None)
        records = {path: blob for path, blob in files.items() if RECORD_FILE.fullmatch(path)}
        brought = {path[-69:-5]: blob for path, blob in records.items() if blob.strip("0")}
        time = datetime.fromtimestamp(int(seconds), UTC)
        commits.append(Commit(commit, time, subject, brought, keys, has_strays=files != records))
    return commits


def _files_written(git: Git, head: str) -> dict[str, dict[str, str]]:
    """Return each commit's new blobs of records and keys. A deleted file's is all zeros."""
    options = ("--root", "-m", "--raw", "--no-abbrev", "--no-renames", "--format=%H")
    written: dict[str, dict[str, str]] = {}
    fields = iter(git.paths(*_LOG, *options, head, "--", RECORDS, TRUSTED_KEYS))
    for text in fields:
        if text.lstrip().startswith(":"):
            written[next(reversed(written))][next(fields)] = text.split()[3]
        else:
            written[text.strip()] = {}
    return written


def _trees(git: Git, history: Sequence[Commit], first: int = 0) -> dict[int, str]:
    has_strays = any(commit.has_strays for commit in history)
    ids = tree_ids(git, [commit.id for commit in history[first:]], has_strays=has_strays)
    return dict(enumerate(ids, first))


def _commits_touching(git: Git, head: str, *pathspecs: str) -> set[str]:
    return set(git.run("rev-list", "--first-parent", head, "--", *pathspecs).decode().split())


class _GitLookup:
    """Answers the questions of `classification.Lookup`."""

    def __init__(self, git: Git, history: Sequence[Commit], records: Sequence[Record]) -> None:
        self._git = git
        self._ids = [commit.id for commit in history]
        self._fingerprints: dict[range, Fingerprint | None] = {}
        self._configs: dict[int, Config] = {}
        entries = [entry for r in records if r.result for entry in r.result.configuration]
        self._has_inputs = any(entry.annotations.inputs for entry in entries)

    def fingerprints(self, stretches: Sequence[range]) -> list[Fingerprint | None]:
        new = [each for each in dict.fromkeys(stretches) if each not in self._fingerprints]
        pairs = [(self._ids[each.start - 1], self._ids[each[-1]]) for each in new]
        self._fingerprints.update(zip(new, fingerprints(self._git, pairs), strict=True))
        return [self._fingerprints[each] for each in stretches]

    def touched(self, commits: Sequence[int]) -> list[set[str]]:
        if not commits:
            return []
        # Each line is a commit and its parent. The first commit has none.
        lines = (" ".join(reversed(self._ids[max(i - 1, 0) : i + 1])) + "\n" for i in commits)
        options = ("-r", "-z", "--root", "--always", "--raw", "--no-renames", "--stdin")
        output = self._git.run("diff-tree", *options, stdin="".join(lines).encode())
        touched: list[set[str]] = []
        fields = iter(os.fsdecode(output).split("\0")[:-1])
        for text in fields:
            if text.startswith(":"):
                touched[-1].add(next(fields))
            else:
                touched.append(set())
        return touched

    def earlier_passes(
        self, commit: int, records: Sequence[Record]
    ) -> tuple[Mapping[str, str], Mapping[str, Record]]:
        if not self._has_inputs:
            return {}, {}
        # As in the gate, a commit cannot excuse itself by dropping a check or narrowing one.
        policy = Policy(self._config(max(commit - 1, 0)), self._config(commit))
        required = required_of(policy.base.checks) | required_of(policy.change.checks)
        checks = policy.held(policy.change.checks)
        if all(check.inputs is None for check in checks.values()):
            return {}, {}
        tree = tree_at(self._git, self._ids[commit])
        definitions = {name: check.digest for name, check in required.items()}
        return definitions, covering_passes(checks, records, tree)

    @cached_property
    def _config_changes(self) -> set[str]:
        return _commits_touching(self._git, self._ids[-1], *CONFIG_FILES)

    def _config(self, commit: int) -> Config:
        while commit and self._ids[commit] not in self._config_changes:
            commit -= 1
        if commit not in self._configs:
            self._configs[commit] = readable_config(self._git, self._ids[commit])
        return self._configs[commit]
