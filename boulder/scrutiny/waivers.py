"""The waivers that a person has already given for this change."""

from boulder.evidence.keys import own_keyring
from boulder.evidence.records import Record
from boulder.evidence.statements import RunRecord, Waiver
from boulder.evidence.store import committed_records, trust_at
from boulder.repo.fingerprints import fingerprint
from boulder.repo.git import Git
from boulder.repo.tree import Tree
from boulder.runs.project import Repo
from boulder.runs.recorded import authors_keys, carried_waivers
from boulder.scrutiny.inquiry import Inquiry


def known_waivers(repo: Repo, inquiry: Inquiry, base: str, git: Git, tree: Tree) -> list[Waiver]:
    """Return the waivers that may cover a concern of this change.

    CI believes only a record of this very change. Its author may go on working on it.
    """
    has_open_run = inquiry.run is not None and inquiry.run.is_open
    is_author = inquiry.ref is None or has_open_run or _was_recorded_here(repo)
    own = _own_records(repo, git, base, inquiry.ref, is_author)
    change = fingerprint(git, base, tree.id) if own else None
    exact = [record for record in own if record.is_of_change(tree.id, change)]
    carried = carried_waivers(repo, inquiry.run) if is_author else []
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
