"""A retired key counts for what had merged. History says what that was, since dates can be set."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from boulder.errors import BoulderError
from boulder.evidence.keys import PublicKey, Trust, parse_keyring
from boulder.evidence.records import Record
from boulder.evidence.store import committed_records
from boulder.gate.commits import Commit, first_parents, trees_of
from boulder.repo import limits
from boulder.repo.git import Git


def judged_in_history(git: Git | None, trust: Trust, records: list[Record]) -> list[Record]:
    """For records of the work tree, which were read with the retired keys too."""
    head = git and trust.retired and git.commit("HEAD")
    if git is None or not head:
        return in_time(records, trust, {}, {})
    history = first_parents(git, head)
    return in_time(
        records, trust, arrivals(history, committed_records(git, head)), ends(git, history)
    )


def judged_for_audit(
    git: Git, history: Sequence[Commit], trust: Trust, records: list[Record], blobs: dict[str, str]
) -> list[Record]:
    """What CI signed came with no commit, so it dates from the first commit that has its tree."""
    if not trust.retired:
        return records
    first_with = {tree: index for index, tree in reversed(trees_of(git, history).items())}
    in_commits = {record_id for commit in history for record_id in commit.brought}
    by_ci = {
        r.id: first_with[r.tree] for r in records if r.tree in first_with and r.id not in in_commits
    }
    return in_time(records, trust, by_ci | arrivals(history, blobs), ends(git, history))


def in_time(
    records: list[Record], trust: Trust, arrived: Mapping[str, int], last: Mapping[PublicKey, int]
) -> list[Record]:
    """`arrived` and `last` are places in the history: of each record, and of each key's end."""
    retired = trust.retired_keys

    def is_late(record: Record) -> bool:
        if record.signer not in retired:
            return False
        key = retired[record.signer]
        return record.id not in arrived or key not in last or arrived[record.id] > last[key]

    return [replace(r, status="unknown-key", signer=None) if is_late(r) else r for r in records]


def arrivals(history: Sequence[Commit], blobs: Mapping[str, str]) -> dict[str, int]:
    """When each record first came as it is now. A signature added later makes it a later one."""
    arrived: dict[str, int] = {}
    for index, commit in enumerate(history):
        for record_id, blob in commit.brought.items():
            if blobs.get(record_id) == blob:
                arrived.setdefault(record_id, index)
    return arrived


def ends(git: Git, history: Sequence[Commit]) -> dict[PublicKey, int]:
    """The last commit that each key could merge: the one that took it off the list."""
    versions = {index: commit.keys for index, commit in enumerate(history) if commit.keys}
    until = [*list(versions)[1:], len(history)]
    last: dict[PublicKey, int] = {}
    for data, end in zip(git.objects(versions.values(), limits.CONFIG), until, strict=False):
        with suppress(BoulderError):  # a file that was broken then trusted nobody
            last |= dict.fromkeys(parse_keyring(data).values(), end)
    return last
