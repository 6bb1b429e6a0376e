"""evidence check: gather the base's terms and the change's evidence, and have them judged."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from boulder.config.project import Config
from boulder.errors import BoulderError, named
from boulder.evidence.inputs import Contents
from boulder.evidence.keys import TRUSTED_KEYS, Keyring
from boulder.evidence.records import Record
from boulder.evidence.statements import HeldInputs
from boulder.evidence.store import committed_records, record_path, results_in, trust_at
from boulder.evidence.verdict import ComparedBase
from boulder.gate.callees import changed_callees
from boulder.gate.policy import judge
from boulder.gate.signing import downloaded
from boulder.gate.submission import Finding, Objection, Submission, required_of
from boulder.repo import limits
from boulder.repo.files import peek
from boulder.repo.fingerprints import file_digests, fingerprint
from boulder.repo.git import Git, is_tracked, require_repository
from boulder.repo.tree import Outputs, Scanner, scanning
from boulder.runs.covering import Terms, covering_records_among, terms_of
from boulder.runs.project import Repo


@dataclass(frozen=True)
class Gate:
    """`basis` has the record behind each check's pass. With no base, there is no `submission`."""

    findings: list[Finding]
    submission: Submission | None = None
    fork: str | None = None
    basis: dict[str, Record] = field(default_factory=dict)
    objections: list[Objection] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(finding.severity != "fail" for finding in self.findings)

    @property
    def tree(self) -> str | None:
        if self.submission is None:
            return None
        return self.submission.tree

    @property
    def required(self) -> list[str]:
        if self.submission is None:
            return []
        return list(self.submission.required)

    @property
    def unaffected(self) -> list[str]:
        """The checks whose pass is from another tree."""
        return [name for name, record in self.basis.items() if record.tree != self.tree]


def check(
    repo: Repo,
    ref: str,
    results: str | None,
    *,
    accept_policy_change: bool,
    accept_waivers: bool = False,
    local: bool = False,
) -> Gate:
    """`local` is for the author's preview: it takes what is here as recorded and committed."""
    git = require_repository(repo.root, "The gate")
    try:
        terms = terms_of(git, ref, repo.config)
    except BoulderError as error:
        if error.id != "git.base_missing":
            raise
        return Gate([Finding(id="gate.base_missing", message=error.message)])
    outputs = _outputs(repo, terms.policy.base, results)
    needs_edits = bool(terms.policy.base.require_run or terms.policy.change.require_run)
    with scanning(repo.root, outputs, keep_content=needs_edits) as scanner:
        inquest = _Inquest(repo, git, scanner, terms)
        submission = inquest.submission(results, accepted=accept_policy_change, local=local)
        submission = replace(submission, waivers_accepted=accept_waivers)
        seen = [
            *inquest.lost_records(),
            *changed_callees(git, terms.fork, submission),
            *inquest.added_keys(submission),
        ]
        if not local:
            seen += inquest.uncommitted(submission)
    judgment = judge(submission, seen)
    return Gate(judgment.findings, submission, terms.fork, judgment.basis, judgment.objections)


def with_local_results(submission: Submission, repo: Repo, keys: Keyring) -> Submission:
    """If the last `verify` here failed, that outranks every signature, as a pipeline's would."""
    found = repo.results.for_tree(submission.tree, keys)
    failed = [last for last in found[-1:] if last.result and last.result.result == "FAILED"]
    return replace(submission, records=[*submission.records, *found], pipeline=failed)


def _outputs(repo: Repo, base: Config, results: str | None) -> Outputs:
    """A change cannot take a committed file out of the tree by calling it a report."""
    own = repo.outputs
    reports = [r for r in own.reports if r in base.reports or not is_tracked(repo.root, r)]
    return Outputs(reports, [*own.ignored, *downloaded(repo, results)])


class _Inquest:
    """Reads what the rules need from the work tree and from git."""

    def __init__(self, repo: Repo, git: Git, scanner: Scanner, terms: Terms) -> None:
        self._repo = repo
        self._git = git
        self._terms = terms
        self._scanner = scanner
        self._tree = scanner.snapshot()
        self._tree_of = cache(scanner.of_commit)
        self._inherited = committed_records(git, terms.fork)
        known = [*terms.trust.keys.values(), *trust_at(git, terms.fork).keys.values()]
        self._new_keys = {n: k for n, k in repo.records.keyring().items() if k not in known}

    def submission(self, results: str | None, *, accepted: bool, local: bool) -> Submission:
        keys = self._keys(accepted=accepted)
        submission = Submission(
            tree=self._tree.id,
            policy=self._terms.policy,
            at_fork=self._terms.at_fork,
            proposed=self._repo.config,
            changed=self._tree.differences(self._tree_of(self._terms.fork)),
            records=self._repo.records.all(keys),
            inherited=frozenset(self._inherited),
            pipeline=results_in(self._repo.workspace.locate(results), keys) if results else [],
            keys_added=list(self._new_keys.values()),
            keys_retired=list(self._terms.trust.retired_keys.values()),
            accepted=accepted,
        )
        stand_ins = covering_records_among(
            self._git, self._terms, submission.checks, submission.records, self._tree
        )
        if local:
            submission = with_local_results(submission, self._repo, keys)
        return self._with_edits(self._with_bases(replace(submission, stand_ins=stand_ins)))

    def _keys(self, *, accepted: bool) -> Keyring:
        trust = self._terms.trust
        if accepted and not trust.all_keys and not required_of(self._terms.policy.base.checks):
            return self._new_keys  # the first adoption: there is no earlier word on whom to trust
        return trust.keys

    def _with_bases(self, submission: Submission) -> Submission:
        base, contents = ComparedBase(self._git, self._terms.fork), Contents(self._tree)
        here = [r for r in (*submission.records, *submission.pipeline) if r.tree == submission.tree]
        bases, untouched = {}, set()
        for name in submission.required:
            records, held = here, None
            if stand_in := submission.stand_ins.get(name):
                records, held = [*here, stand_in], _held_inputs(stand_in, name)
            if not submission.changed or (held and base.is_like(contents, held)):
                untouched.add(name)
            else:
                bases[name] = base.likenesses(records, held)
        return replace(submission, bases=bases, untouched=frozenset(untouched))

    def _with_edits(self, submission: Submission) -> Submission:
        paths = submission.policy.needing_a_run(list(submission.changed))
        if not paths:
            return submission
        git, fork = self._scanner.git, self._terms.fork
        return replace(
            submission,
            file_digests=file_digests(git, [fork], self._tree, paths),
            fingerprint=fingerprint(git, fork, self._tree.id),
        )

    def lost_records(self) -> Iterator[Objection]:
        present = set(self._repo.records.ids())
        contents = self._git.objects(self._inherited.values(), limits.RECORD)
        for record_id, content in zip(self._inherited, contents, strict=True):
            path = record_path(record_id)
            if record_id not in present:
                yield Objection("gate.record_deleted", f"{path} was deleted.", "Restore it.")
            # Split into words, since a checkout may have changed the line endings.
            elif peek(self._git.root, path, limits.RECORD.size).split() != (content or b"").split():
                yield Objection("gate.record_altered", f"{path} was altered.", "Restore it.")

    def added_keys(self, submission: Submission) -> Iterator[Objection]:
        if self._new_keys and TRUSTED_KEYS in submission.changed:
            what = f"The change adds trusted keys: {named(list(self._new_keys))}."
            yield Objection("gate.keys_changed", what, "Merging it trusts them.", fails=False)

    def uncommitted(self, submission: Submission) -> Iterator[Objection]:
        head = self._git.commit("HEAD") or self._terms.fork
        committed = committed_records(self._git, head)
        paths = self._tree.differences(self._tree_of(head))
        paths += [
            record_path(r.id)
            for r in submission.own
            if r.tree == submission.tree and r.id not in committed
        ]
        if paths:
            what = f"This judges the work tree, which differs from HEAD in {named(paths, 5)}."
            yield Objection("gate.uncommitted", what, "Only commits will merge.", fails=False)


def _held_inputs(record: Record, name: str) -> HeldInputs | None:
    if record.result and (entry := record.result.entry(name)):
        return entry.annotations.inputs
    return None
