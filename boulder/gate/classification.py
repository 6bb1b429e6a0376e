"""The audit's decision on each commit. Git is asked only through `Lookup`.

The rules. tests/gate/test_classification.py holds each of them, under its number.

1. Only trusted records count. A commit that the others would account for is marked `untrusted`.
2. A commit is `verified` when results for its very tree pass every required check. Shards add
   up, and the newest result of each check counts. So does an earlier pass on the same inputs.
3. It is `verified-before-merge` when it brought a record of the same change on another base.
4. It is `covered` when it is an inner commit of such a change. A record covers nothing that
   came after it, so a revert does not account for what it reverts.
5. Its task is that of the smallest recorded change that it is part of. A squash also has those
   of the other runs whose files it touches, but not of a record that another supersedes.
6. A result is judged by the rules of its own day. A pass with `--no-scrutiny` counts only if it is
   from a release in which scrutiny was optional.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from boulder.evidence.records import Record, without_superseded
from boulder.evidence.statements import Result
from boulder.repo.fingerprints import Fingerprint

# Work that was uncommitted when it was recorded may have become several commits.
_EXTRA_COMMITS = 8


@dataclass(frozen=True)
class Commit:
    """A commit of the first-parent history, and what the audit has found of it."""

    id: str
    time: datetime
    subject: str
    brought: dict[str, str] = field(default_factory=dict)  # the blob of each record that it wrote
    keys: str | None = None  # the blob of the trusted keys, if it wrote them
    has_strays: bool = False  # it wrote some other file into the records' folder
    status: Literal["verified", "verified-before-merge", "covered", "no-record"] = "no-record"
    basis: tuple[Record, ...] = ()  # the records that vouch for it
    work: tuple[Record, ...] = ()  # the records of the runs that made it
    untrusted: bool = False

    @property
    def records(self) -> list[str]:
        return list(dict.fromkeys(record.id for record in (*self.work, *self.basis)))

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(r.work.task for r in self.work if r.work and r.work.task))

    @property
    def task(self) -> str | None:
        return next(iter(self.tasks), None)


class Lookup(Protocol):
    """What the rules ask of git. A commit is named by its index in the history."""

    def fingerprints(self, stretches: Sequence[range]) -> Iterable[Fingerprint | None]:
        """Return the fingerprint of what each stretch of commits changes."""

    def touched(self, commits: Sequence[int]) -> Iterable[set[str]]:
        """Return the paths that each commit changes."""

    def earlier_passes(
        self, commit: int, records: Sequence[Record]
    ) -> tuple[Mapping[str, str], Mapping[str, Record]]:
        """Return the definition of each required check, and the passes on the same inputs."""


class _Work(NamedTuple):
    """A record, and the commits that make up its change."""

    record: Record
    commits: range


def classify(
    history: Sequence[Commit], trees: Mapping[int, str], records: Sequence[Record], lookup: Lookup
) -> list[Commit]:
    """Return the history with a status for each commit that `trees` has the tree of."""
    counting = [record for record in records if _counted_in_its_day(record.result)]
    trusted = [record for record in counting if record.status == "trusted"]
    strangers = [record for record in counting if record.status == "unknown-key"]
    judged = _judged(history, trees, trusted, lookup)
    if not strangers:
        return judged
    believed = [*trusted, *(replace(record, status="trusted") for record in strangers)]
    return [
        replace(commit, untrusted=commit.status == "no-record" and other.status != "no-record")
        for commit, other in zip(judged, _judged(history, trees, believed, lookup), strict=True)
    ]


def _counted_in_its_day(result: Result | None) -> bool:
    return result is not None and (result.version == 1 or not result.is_quick_look)


def _judged(
    history: Sequence[Commit], trees: Mapping[int, str], records: list[Record], lookup: Lookup
) -> list[Commit]:
    commits = _verified(history, trees, records, lookup)
    runs = {record.id: record for record in records if record.work}
    brought = {index: [runs[i] for i in commits[index].brought if i in runs] for index in trees}
    in_place = list(_work_in_place(commits, trees))
    moved = list(_moved_work(commits, brought, in_place, lookup))
    for work in sorted([*in_place, *moved], key=lambda work: len(work.commits)):
        _account_for(commits, work)
    _add_squashed_runs(commits, brought, lookup)
    return commits


def _verified(
    history: Sequence[Commit], trees: Mapping[int, str], records: list[Record], lookup: Lookup
) -> list[Commit]:
    by_tree = defaultdict(list)
    for record in records:
        by_tree[record.tree].append(record)
    commits = list(history)
    for index, tree in trees.items():
        basis = _vouching(by_tree[tree], {}, {})
        if not basis:
            basis = _vouching(by_tree[tree], *lookup.earlier_passes(index, records))
        if basis:
            commits[index] = replace(commits[index], status="verified", basis=tuple(basis))
    return commits


def _vouching(
    records: list[Record], configured: Mapping[str, str], earlier: Mapping[str, Record]
) -> list[Record]:
    """Return one tree's passing records and the earlier passes, if they cover every check."""
    results = sorted(((r.result, r) for r in records if r.result), key=lambda p: p[0].finished_at)
    latest: dict[str, str | None] = {}
    for result, _ in results:
        latest |= {entry.name: result.passes.get(entry.name) for entry in result.ran}
    borrowed = {n: record for n, record in earlier.items() if n in configured and n not in latest}
    latest |= {name: configured[name] for name in borrowed}
    passing = [(result, record) for result, record in results if result.passes]
    demands = [result.required_checks for result, _ in passing]
    if borrowed:
        demands = [dict(configured)]
    if not any(demand.items() <= latest.items() for demand in demands):
        return []
    return [*(record for _, record in passing), *borrowed.values()]


def _work_in_place(commits: list[Commit], trees: Mapping[int, str]) -> Iterator[_Work]:
    """Yield the changes that merged just as they were recorded."""
    position = {commit.id: index for index, commit in enumerate(commits)}
    spent: set[str] = set()
    for index, commit in enumerate(commits):
        for record in commit.basis:
            if record.work and record.tree == trees[index] and record.id not in spent:
                bases = [position.get(change.base, index) for change in record.changes]
                first = min([index, *(base + 1 for base in bases)])
                yield _Work(record, range(first, index + 1))
        spent.update(commit.brought)


def _moved_work(
    commits: list[Commit], brought: dict[int, list[Record]], in_place: list[_Work], lookup: Lookup
) -> Iterator[_Work]:
    """Yield the changes that merged on another base. Each round tries one length for them all."""
    known = {commit.id for commit in commits}
    placed = {w.record.id for w in in_place if any(c.base in known for c in w.record.changes)}
    sought = [(i, r) for i, records in brought.items() for r in records if r.id not in placed]
    length = 1
    while sought := [(i, record) for i, record in sought if length <= min(i, _longest(record))]:
        stretches = [range(index - length + 1, index + 1) for index, _ in sought]
        settled = set()
        for (index, record), stretch, found in zip(
            sought, stretches, lookup.fingerprints(stretches), strict=True
        ):
            same = [c for c in record.changes if found and found.matches(c.digest, c.place)]
            if same:
                yield _Work(record, stretch)
            # A run's own change may be the end of a longer one, that of its whole branch.
            if any(change.commits + _EXTRA_COMMITS == _longest(record) for change in same):
                settled.add(index)
        sought = [(index, record) for index, record in sought if index not in settled]
        length += 1


def _longest(record: Record) -> int:
    return max((change.commits + _EXTRA_COMMITS for change in record.changes), default=0)


def _account_for(commits: list[Commit], work: _Work) -> None:
    for index in work.commits:
        commit = commits[index]
        if commit.status == "no-record" and index == work.commits[-1]:
            commit = replace(commit, status="verified-before-merge", basis=(work.record,))
        elif commit.status == "no-record":
            commit = replace(commit, status="covered", basis=(work.record,))
        commits[index] = replace(commit, work=commit.work or (work.record,))


def _add_squashed_runs(
    commits: list[Commit], brought: dict[int, list[Record]], lookup: Lookup
) -> None:
    squashes = [i for i, records in brought.items() if commits[i].work and len(records) > 1]
    for index, paths in zip(squashes, lookup.touched(squashes), strict=True):
        own = commits[index].work
        others = [
            record
            for record in brought[index]
            if record not in own and record.work and paths.intersection(record.work.changed_files)
        ]
        commits[index] = replace(commits[index], work=tuple(without_superseded([*own, *others])))
