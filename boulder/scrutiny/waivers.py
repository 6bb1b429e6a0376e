"""Waivers: which ones a person has given for this change, and what each covers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from boulder.checks.outcomes import public_id
from boulder.config.policy import Policy
from boulder.evidence.keys import own_keyring
from boulder.evidence.records import Record
from boulder.evidence.statements import Concern, RunRecord, Waiver
from boulder.evidence.store import committed_records, trust_at
from boulder.repo.fingerprints import fingerprint, short_digest
from boulder.repo.git import Git
from boulder.repo.tree import Tree
from boulder.runs.recorded import authors_keys, carried_waivers
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.scrutiny.findings import Finding


def known_waivers(
    repo: Repo, run: Run | None, ref: str | None, base: str, git: Git, tree: Tree
) -> list[Waiver]:
    """Return the waivers that may cover a concern of this change.

    CI believes only a record of this very change. Its author may go on working on it.
    """
    has_open_run = run is not None and run.is_open
    is_author = ref is None or has_open_run or _was_recorded_here(repo)
    own = _own_records(repo, git, base, ref, is_author)
    change = fingerprint(git, base, tree.id) if own else None
    exact = [record for record in own if record.is_of_change(tree.id, change)]
    carried = carried_waivers(repo, run) if is_author else []
    # A branch may hold several runs. They count once one of them is of the change as it is now.
    if exact:
        carried += _used_in(own)
    # A second `verify` must not undo a waiver that no run or record holds yet.
    exact += [r for r in repo.results.for_tree(tree.id, own_keyring()) if r.status == "trusted"]
    # With no digest to say what was seen, a waiver counts only for the change that it was used on.
    return [*(waiver for waiver in carried if waiver.has_digests), *_used_in(exact)]


def _used_in(records: list[Record]) -> list[Waiver]:
    return [waiver for record in records if record.result for waiver in record.result.waivers]


def _was_recorded_here(repo: Repo) -> bool:
    return any(repo.results.for_tree(record.tree, {}) for record in _with_waivers(repo))


def _with_waivers(repo: Repo) -> list[Record]:
    records = repo.records.all({})
    return [r for r in records if isinstance(r.predicate, RunRecord) and r.predicate.waivers]


def _own_records(repo: Repo, git: Git, base: str, ref: str | None, is_author: bool) -> list[Record]:
    """Return the passes that the change brings, signed by a key of the base's or by its author."""
    ids = set(repo.records.ids()).difference(committed_records(git, base))
    if not ids:
        return []
    keys = dict(trust_at(git, git.commit(ref) or base).keys) if ref else {}
    if is_author:
        keys |= authors_keys(git, base)
    return [r for r in repo.records.some(ids, keys) if r.status == "trusted" and r.result]


_Identity = tuple[str, str | None, str | None]


def with_digest(finding: Finding, policy: Policy, edits: Mapping[str, str]) -> Finding:
    """Tie a blocking concern to what a person would see, unless its rule has done so.

    That is the edits to the files that it names. If its own file is unchanged, it is all edits.
    """
    concern = finding.concern
    if concern.digest or not policy.blocks(concern.id):
        return finding
    paths = sorted(edits)
    if concern.path in edits:
        paths = [path for path in paths if path == concern.path or path in concern.message]
    digest = short_digest(*(edits[path] for path in paths))
    return replace(finding, concern=concern.replace(digest=digest))


def waiver_for(concerns: Sequence[Concern], reason: str) -> Waiver:
    blocking = [concern for concern in concerns if concern.blocking]
    tests = list(dict.fromkeys(concern.test for concern in blocking if concern.test))
    return Waiver(reason=reason, tests=tests, concerns=blocking)


def waived(
    concerns: Sequence[Concern], waivers: Sequence[Waiver]
) -> tuple[list[Concern], list[Waiver]]:
    """Return the concerns as the waivers leave them, and each waiver with just what it covered."""
    left, used = list(concerns), []
    for waiver in waivers:
        accepted = set(map(identity, waiver.concerns or _as_released(waiver)))
        covered = {i: concern for i, concern in enumerate(left) if _is_among(concern, accepted)}
        for position, concern in covered.items():
            left[position] = concern.replace(blocking=False, waived=True)
        if covered:
            used.append(waiver_for(list(covered.values()), waiver.reason))
    return left, used


def _is_among(concern: Concern, accepted: set[_Identity]) -> bool:
    """A waiver with no digest is known only for its own change, and gets its digests here."""
    kind, subject, digest = identity(concern)
    return concern.blocking and not accepted.isdisjoint(
        {(kind, subject, digest), (kind, subject, None)}
    )


def identity(concern: Concern) -> _Identity:
    return concern.id, concern.test or concern.path, concern.digest


def _as_released(waiver: Waiver) -> list[Concern]:
    """A waiver that names no concern accepts that its tests, with any parameters, were weakened."""
    names = {name for test in waiver.tests for name in (test, public_id(test))}
    return [Concern(id="tests.weakened", message="", test=name) for name in names]
