"""The audit's decision on each commit. Git is asked only through `Lookup`.

The rules. tests/gate/test_classification.py holds each of them, under its number.

1. Only trusted records count. A commit that the others would account for is marked `untrusted`.
2. A commit is `verified` when results for its very tree pass every required check. Shards add
   up, and the newest result of each check counts. A pass on the same inputs may stand in.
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
from dataclasses import dataclass, replace
from typing import Protocol

from boulder.evidence.records import Record, without_superseded
from boulder.evidence.statements import Change, Result, RunRecord
from boulder.gate.commits import Commit
from boulder.repo.fingerprints import Fingerprint

# Work that was uncommitted when it was recorded may have become several commits.
_EXTRA_COMMITS = 8


class Lookup(Protocol):
    """Commits are named by their place in the history."""

    def fingerprints(self, stretches: Sequence[range]) -> Iterable[Fingerprint | None]:
        """Of what each stretch of commits changes."""

    def touched(self, commits: Sequence[int]) -> Iterable[set[str]]:
        """The paths that each commit changes."""

    def stand_ins(
        self, commit: int, records: Sequence[Record]
    ) -> tuple[Mapping[str, str], Mapping[str, Record]]:
        """The definition of each required check, and the passes on the same inputs."""


@dataclass(frozen=True)
class _Work:
    """A record, and the commits that make up its change."""

    record: Record
    commits: range


def classify(
    history: Sequence[Commit], trees: Mapping[int, str], records: Sequence[Record], lookup: Lookup
) -> list[Commit]:
    """The history, judged. `trees` has the tree of each commit from the first that is asked for."""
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
    in_place = list(_work_in_place(commits, trees))
    moved = list(_moved_work(commits, trees, records, in_place, lookup))
    for work in sorted([*in_place, *moved], key=lambda work: len(work.commits)):
        _account_for(commits, work)
    _add_squashed_runs(commits, trees, records, lookup)
    return commits


def _verified(
    history: Sequence[Commit], trees: Mapping[int, str], records: list[Record], lookup: Lookup
) -> list[Commit]:
    by_tree = defaultdict(list)
    for record in records:
        by_tree[record.tree].append(record)
    commits = list(history)
    for index, tree in trees.items():
        basis = _vouching(by_tree[tree])
        if not basis:
            basis = _vouching(by_tree[tree], *lookup.stand_ins(index, records))
        if basis:
            commits[index] = replace(commits[index], status="verified", basis=tuple(basis))
    return commits


def _vouching(
    records: list[Record],
    configured: Mapping[str, str] = {},
    stand_ins: Mapping[str, Record] = {},
) -> list[Record]:
    """Of one tree's records and the stand-ins, those whose passes cover all that is required."""
    results = sorted(((r.result, r) for r in records if r.result), key=lambda p: p[0].finished_at)
    latest: dict[str, str | None] = {}
    for result, _ in results:
        ran = [c.name for c in result.configuration if c.annotations.status != "unaffected"]
        latest |= {name: result.passes.get(name) for name in ran}
    borrowed = {n: record for n, record in stand_ins.items() if n in configured and n not in latest}
    latest |= {name: configured[name] for name in borrowed}
    passing = [(result, record) for result, record in results if result.passes]
    demands = [result.required_checks for result, _ in passing]
    if borrowed:
        demands = [dict(configured)]
    if not any(demand.items() <= latest.items() for demand in demands):
        return []
    return [*(record for _, record in passing), *borrowed.values()]


def _work_in_place(commits: list[Commit], trees: Mapping[int, str]) -> Iterator[_Work]:
    """The changes that merged just as they were recorded."""
    position = {commit.id: index for index, commit in enumerate(commits)}
    spent: set[str] = set()
    for index, commit in enumerate(commits):
        for record in commit.basis:
            if _run_of(record) and record.tree == trees[index] and record.id not in spent:
                bases = [position.get(change.base, index) for change in _changes(record)]
                first = min([index, *(base + 1 for base in bases)])
                yield _Work(record, range(first, index + 1))
        spent.update(commit.brought)


def _moved_work(
    commits: list[Commit],
    trees: Mapping[int, str],
    records: list[Record],
    in_place: list[_Work],
    lookup: Lookup,
) -> Iterator[_Work]:
    """The changes that merged on another base. All commits are tried at once, a length a round."""
    known = {commit.id for commit in commits}
    placed = {w.record.id for w in in_place if any(c.base in known for c in _changes(w.record))}
    sought = [
        (index, record)
        for index, brought in _brought(commits, trees, records).items()
        for record in brought
        if record.id not in placed
    ]
    length = 1
    while sought := [(i, record) for i, record in sought if length <= min(i, _longest(record))]:
        stretches = [range(index - length + 1, index + 1) for index, _ in sought]
        settled = set()
        for (index, record), stretch, found in zip(
            sought, stretches, lookup.fingerprints(stretches), strict=True
        ):
            same = [c for c in _changes(record) if found and found.matches(c.digest, c.place)]
            if same:
                yield _Work(record, stretch)
            # A run's own change may be the end of a longer one, that of its whole branch.
            if any(change.commits + _EXTRA_COMMITS == _longest(record) for change in same):
                settled.add(index)
        sought = [(index, record) for index, record in sought if index not in settled]
        length += 1


def _account_for(commits: list[Commit], work: _Work) -> None:
    for index in work.commits:
        commit = commits[index]
        if commit.status == "no-record" and index == work.commits[-1]:
            commit = replace(commit, status="verified-before-merge", basis=(work.record,))
        elif commit.status == "no-record":
            commit = replace(commit, status="covered", basis=(work.record,))
        commits[index] = replace(commit, work=commit.work or (work.record,))


def _add_squashed_runs(
    commits: list[Commit], trees: Mapping[int, str], records: list[Record], lookup: Lookup
) -> None:
    brought = _brought(commits, trees, records)
    squashes = [i for i, each in brought.items() if commits[i].work and len(each) > 1]
    for index, paths in zip(squashes, lookup.touched(squashes), strict=True):
        own = commits[index].work
        others = [r for r in brought[index] if r not in own and paths.intersection(_files(r))]
        commits[index] = replace(commits[index], work=tuple(without_superseded([*own, *others])))


def _brought(
    commits: list[Commit], trees: Mapping[int, str], records: list[Record]
) -> dict[int, list[Record]]:
    runs = {record.id: record for record in records if _run_of(record)}
    return {index: [runs[i] for i in commits[index].brought if i in runs] for index in trees}


def _run_of(record: Record) -> RunRecord | None:
    if isinstance(record.predicate, RunRecord):
        return record.predicate
    return None


def _changes(record: Record) -> list[Change]:
    run = _run_of(record)
    return run.changes if run else []


def _files(record: Record) -> list[str]:
    run = _run_of(record)
    return run.changed_files if run else []


def _longest(record: Record) -> int:
    return max((change.commits + _EXTRA_COMMITS for change in _changes(record)), default=0)
