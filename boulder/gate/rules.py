"""The gate's decision. It takes values and returns findings, with no I/O.

The rules of trust. tests/gate/test_rules.py holds each of them, under its number.

1.  The required checks and the trusted keys are the base's, as its tip has them, so a branch
    that is behind meets the newer ones. A base that requires nothing fails every change.
2.  A record counts only under a valid signature by a trusted key, and an altered one fails the
    change. This pipeline's own results need no signature.
3.  Each required check needs a pass with the base's definition, on this very tree. Shards add
    up. A failed result vouches for none of its checks.
4.  What this pipeline saw outranks what anyone signed. After that, the newest result counts.
5.  With no result for this tree, a trusted pass on the same inputs counts. A result's own word
    that a check is unaffected counts for nothing.
6.  A pass is one by the same verdict that `verify` gives, so it was scrutinized against this
    base. One with `--no-scrutiny` counts for nothing.
7.  Each waiver is shown, and needs a maintainer unless the policy takes the author's word. One
    that only an untrusted key has signed counts for nothing.
8.  Policy is the base's, or the change's where that is stricter. Loosening it is a finding.
9.  No protected path may change, and one under `require-run` may only in recorded runs.
10. A pass with files of the tree missing from the disk is a finding.
11. A maintainer can accept what is a matter of judgment, but never a failed check, missing or
    altered evidence, or a key that the base does not trust.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from boulder.config.policy import Policy, blocks, is_narrower, shared_network
from boulder.config.project import Check, Config, concern_defaults
from boulder.errors import named
from boulder.evidence.keys import PublicKey
from boulder.evidence.records import Record, without_superseded
from boulder.evidence.statements import CheckEntry, Result, RunRecord, Waiver
from boulder.evidence.verdict import Verdict, verdict_of
from boulder.repo.fingerprints import Fingerprint
from boulder.repo.patterns import unchangeable, with_contents

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Submission:
    """A change, with all the evidence and policy that the gate judges it by."""

    tree: str
    policy: Policy
    at_fork: Config  # the base's config, as the change found it
    proposed: Config
    fork: str | None = None
    changed: Sequence[str] = ()
    records: Sequence[Record] = ()  # those in the change's tree
    inherited: frozenset[str] = frozenset()  # the ids of those that the base already had
    pipeline: Sequence[Record] = ()  # what this pipeline's own jobs saw
    unrecorded: Result | None = None  # this machine's last result for the tree; no evidence
    earlier_passes: Mapping[str, Record] = field(default_factory=dict)  # on the same inputs
    # For each check, the commits that it cannot tell from the base. None if it cannot tell the
    # change itself from the base, so that there is nothing to compare.
    bases: Mapping[str, frozenset[str] | None] = field(default_factory=dict)
    # These two are known only if a changed path needs a run.
    file_digests: Mapping[str, set[str]] = field(default_factory=dict)
    fingerprint: Fingerprint | None = None
    keys_added: Sequence[PublicKey] = ()
    keys_retired: Sequence[PublicKey] = ()
    accept_policy_change: bool = False
    accept_waivers: bool = False

    @property
    def checks(self) -> dict[str, Check]:
        return self.proposed.checks if self.accept_policy_change else self.policy.base.checks

    @property
    def required(self) -> dict[str, Check]:
        return required_of(self.checks)

    @property
    def own(self) -> list[Record]:
        """Return the records that the change brings."""
        return [record for record in self.records if record.id not in self.inherited]

    @property
    def trusted(self) -> list[Record]:
        return [record for record in self.records if record.status == "trusted"]

    def for_this_tree(self, records: Iterable[Record]) -> list[Record]:
        return [record for record in records if record.result and record.tree == self.tree]

    def has_nothing_to_compare(self, name: str) -> bool:
        return name in self.bases and self.bases[name] is None

    def verdict_for(self, name: str, result: Result) -> Verdict:
        """Judge a result as evidence for one check."""
        return verdict_of(result, self.policy, self.bases[name] if name in self.required else None)


@dataclass(frozen=True)
class Finding:
    """What a rule has found. A maintainer can let an acceptable one through."""

    rule: str
    what: str
    remedy: str = ""
    fails: bool = True
    acceptable: bool = False
    accepted_as: str | None = None

    @property
    def id(self) -> str:
        return self.accepted_as or self.rule

    @property
    def severity(self) -> str:
        if self.accepted_as:
            return "info"
        return "fail" if self.fails else "warn"

    @property
    def blocks(self) -> bool:
        return self.severity == "fail"

    @property
    def message(self) -> str:
        if self.accepted_as:
            return f"{self.what} ({self.rule})"
        text = f"{self.what} {self.remedy}".rstrip()
        if self.fails and self.acceptable:
            flag = "--accept-waivers" if self.rule == "gate.waived" else "--accept-policy-change"
            return f"{text} If that is meant, a maintainer passes {flag}."
        return text


@dataclass(frozen=True)
class Gate:
    """The gate's decision on a change. Where the base is missing, there is no submission."""

    findings: list[Finding]
    submission: Submission | None = None
    basis: dict[str, Record] = field(default_factory=dict)  # the record behind each check's pass

    @property
    def passed(self) -> bool:
        return not any(finding.blocks for finding in self.findings)


@dataclass(frozen=True)
class _CheckRun:
    """One check, as one result has it."""

    record: Record
    result: Result
    entry: CheckEntry
    verdict: Verdict

    @property
    def fails_only_on_concerns(self) -> bool:
        return self.entry.annotations.status == "passed" and self.verdict.kind == "blocked"


_Passes = Mapping[str, list[_CheckRun]]


def judge(submission: Submission, seen: Iterable[Finding] = ()) -> Gate:
    """Apply the rules, and add the findings that were `seen` while the change was read."""
    passes = {name: runs for name in submission.required if (runs := _passes(submission, name))}
    found = [
        *_changed_checks(submission),
        *_looser_policy(submission),
        *_protected_paths(submission),
        *_paths_without_a_run(submission),
        *_findings_on_evidence(submission, passes),
        *seen,
    ]
    findings = [_with_acceptance(submission, finding) for finding in dict.fromkeys(found)]
    for finding in findings:
        _log.debug("%s: %s", finding.id, finding.severity)
    return Gate(findings, submission, {name: runs[0].record for name, runs in passes.items()})


def required_of(checks: Mapping[str, Check]) -> dict[str, Check]:
    return {name: check for name, check in checks.items() if check.required}


def _findings_on_evidence(submission: Submission, passes: _Passes) -> Iterator[Finding]:
    if not submission.required:
        fix = "Commit a boulder.toml with a required check; for the first one, pass"
        fix += " --accept-policy-change."
        yield Finding("gate.no_policy", "The base requires no check.", fix)
        return
    yield from _missing_passes(submission, passes)
    yield from _blocking_concerns(passes)
    yield from _unscrutinized(passes)
    yield from _waivers(submission, passes)
    yield from _partial_trees(submission, passes)


def _with_acceptance(submission: Submission, finding: Finding) -> Finding:
    if not (finding.fails and finding.acceptable):
        return finding
    if submission.accept_policy_change:
        return replace(finding, accepted_as="gate.policy_change_accepted")
    if submission.accept_waivers and finding.rule == "gate.waived":
        return replace(finding, accepted_as="gate.waiver_accepted")
    return finding


# Rules 2 to 5: which results count for a check, and why none does.


def _passes(submission: Submission, name: str) -> list[_CheckRun]:
    """Return the passes of a check that no failure outranks, the foremost first."""
    in_pipeline, signed = map(_without_quick_looks, _runs_on_this_tree(submission, name))
    if name in submission.earlier_passes and not in_pipeline and not signed:
        return _runs(submission, [submission.earlier_passes[name]], name)
    passes = _since_last_failure(submission, _foremost_runs(submission, name))
    if passes and in_pipeline:
        # These decide nothing, but one of them may be the one that was scrutinized.
        passes += _since_last_failure(submission, signed)
    return passes


def _foremost_runs(submission: Submission, name: str) -> list[_CheckRun]:
    """Return the runs that decide. Those with --no-scrutiny come last, for rule 6 to refuse."""
    in_pipeline, signed = _runs_on_this_tree(submission, name)
    return (
        _without_quick_looks(in_pipeline) or _without_quick_looks(signed) or in_pipeline or signed
    )


def _runs_on_this_tree(submission: Submission, name: str) -> list[list[_CheckRun]]:
    """Return this pipeline's runs of a check, and those under a trusted signature."""
    sources = submission.pipeline, submission.trusted
    return [_runs(submission, submission.for_this_tree(records), name) for records in sources]


def _runs(submission: Submission, records: Iterable[Record], name: str) -> list[_CheckRun]:
    """Return the runs of a check in these records, the newest first."""
    runs = [
        _CheckRun(record, record.result, entry, submission.verdict_for(name, record.result))
        for record in records
        if record.result
        for entry in record.result.ran
        if entry.name == name
    ]
    return sorted(runs, key=lambda run: run.result.finished_at, reverse=True)


def _without_quick_looks(runs: list[_CheckRun]) -> list[_CheckRun]:
    return [run for run in runs if not run.result.is_quick_look]


def _as_required(submission: Submission, runs: list[_CheckRun]) -> list[_CheckRun]:
    required = submission.required
    return [run for run in runs if run.entry.definition == required[run.entry.name].digest]


def _since_last_failure(submission: Submission, runs: list[_CheckRun]) -> list[_CheckRun]:
    def is_pass(run: _CheckRun) -> bool:
        if run.entry.name in run.result.passes:
            return True
        return submission.accept_policy_change and run.fails_only_on_concerns

    return list(takewhile(is_pass, _as_required(submission, runs)))


def _missing_passes(submission: Submission, passes: _Passes) -> Iterator[Finding]:
    altered = [r for r in (*submission.own, *submission.pipeline) if r.status == "invalid"]
    for record in altered:
        yield Finding("gate.record_altered", record.problem or "")
    unpassed = [name for name in submission.required if name not in passes]
    if submission.for_this_tree([*submission.pipeline, *submission.trusted]):
        yield from (_why_not_passed(submission, name) for name in unpassed)
    elif unpassed and not altered:
        yield _why_no_result(submission)


def _why_not_passed(submission: Submission, name: str) -> Finding:
    runs = _foremost_runs(submission, name)
    if not runs:
        fix = "Run it, or add its shard to --results."
        return Finding("gate.check_missing", f'No result covers "{name}".', fix)
    if as_required := _as_required(submission, runs):
        run = as_required[0]
        status = run.entry.annotations.status
        why = f"its result {run.verdict.why}" if status == "passed" else f"its status is {status}"
        what = f'"{name}" did not pass for this tree: {why}.'
        return Finding("gate.failed", what, acceptable=run.fails_only_on_concerns)
    ran, required = runs[0].entry.annotations.command, submission.required[name].command
    what = f'"{name}" ran as `{ran}`, but the base requires `{required}`.'
    if ran == required:
        what = f'"{name}" ran with another `cwd`, `env` or `junit` than the base requires.'
    return Finding("gate.definition_differs", what)


def _why_no_result(submission: Submission) -> Finding:
    if untrusted := submission.for_this_tree(submission.records):
        return _why_untrusted(submission, untrusted[-1])
    rule, what = "gate.no_result", "There is no result for this change."
    fix = "Run `boulder verify --record`, and commit the record."
    if trees := [r.tree for r in (*submission.own, *submission.pipeline) if r.result]:
        rule = "gate.stale"
        what = f"The evidence is for tree {trees[-1][:12]}, not {submission.tree[:12]}."
    if submission.unrecorded:
        last = verdict_of(submission.unrecorded, submission.policy, None)
        what = f"Nothing is recorded for this tree, whose last verify {last.why or 'passed'}."
        if last.is_failure:
            fix = f"Mend that first. {fix}"
    return Finding(rule, what, fix)


def _why_untrusted(submission: Submission, record: Record) -> Finding:
    but = f"Record {record.id[:12]} is for this tree, but"
    if record.signed is None or record.status == "unsigned":
        fix = "Sign it, or pass this pipeline's --results."
        return Finding("gate.unsigned", f"{but} it is unsigned.", fix)
    if any(map(record.signed.is_by, submission.keys_retired)):
        fix = "Verify and record with a trusted key."
        return Finding("gate.untrusted_key", f"{but} the base has retired its key.", fix)
    if any(map(record.signed.is_by, submission.keys_added)):
        what = f"{but} only the change itself trusts its key."
        return Finding("gate.self_trusted_key", what, "Merge the key first.")
    fix = "See `boulder evidence trust`."
    return Finding("gate.untrusted_key", f"{but} the base does not trust its key.", fix)


# Rules 6, 7 and 10: what can be wrong with a pass.


def _blocking_concerns(passes: _Passes) -> Iterator[Finding]:
    """Yield those that a maintainer lets through, and those that only a newer policy blocks."""
    for runs in passes.values():
        for run in _scrutinized(runs)[:1]:
            for concern in run.verdict.blockers:
                what = f"The base's policy blocks {concern.id}: {concern.message}"
                yield Finding("gate.failed", what, acceptable=True)


def _unscrutinized(passes: _Passes) -> Iterator[Finding]:
    for name, runs in passes.items():
        if not _scrutinized(runs):
            what = f'"{name}" {runs[0].verdict.why}.'
            fix = "Run `boulder verify --base` with this base."
            yield Finding("gate.not_scrutinized", what, fix, acceptable=True)


def _scrutinized(runs: list[_CheckRun]) -> list[_CheckRun]:
    return [run for run in runs if run.verdict.kind != "unscrutinized"]


def _waivers(submission: Submission, passes: _Passes) -> Iterator[Finding]:
    runs = _runs_of_this_change(submission, passes)
    records = [run.record for run in runs]
    # Scrutiny repeats each waiver that it used. Without it, any earlier one may still matter.
    if not any(run.result.scrutiny for run in runs):
        records += without_superseded([r for r in submission.own if r.status == "trusted"])
    for record in records:
        for waiver in record.waivers:
            subjects = [concern.test or concern.id for concern in waiver.concerns]
            waived = named(list(dict.fromkeys([*waiver.tests, *subjects])))
            what = f'Waived: {waived}. The reason given: "{waiver.reason}".'
            if record.status != "trusted" and _is_from_untrusted_records(submission, waiver):
                what = f"{what} No key that the base trusts has signed that."
                yield Finding("gate.untrusted_key", what, acceptable=True)
            else:
                fails = submission.policy.waivers_need_a_maintainer
                yield Finding("gate.waived", what, fails=fails, acceptable=True)


def _is_from_untrusted_records(submission: Submission, waiver: Waiver) -> bool:
    """Return whether the pipeline took it from the change's records, none of them trusted."""
    sources = [r for r in submission.own if waiver.reason in (w.reason for w in r.waivers)]
    return bool(sources) and not any(record.status == "trusted" for record in sources)


def _partial_trees(submission: Submission, passes: _Passes) -> Iterator[Finding]:
    for runs in passes.values():
        # A pass is held to its inputs only if all that it used was there.
        if all(run.result.absent and not run.entry.annotations.inputs for run in runs):
            what = f"The checks ran without {named(runs[0].result.absent)} on the disk."
            fix = "Verify in a whole checkout, with its submodules."
            yield Finding("gate.partial_tree", what, fix, acceptable=True)
    for run in _runs_of_this_change(submission, passes):
        yield from (Finding("gate.caveat", caveat, fails=False) for caveat in run.result.caveats)


def _runs_of_this_change(submission: Submission, passes: _Passes) -> list[_CheckRun]:
    """Return each check's newest pass and its newest scrutinized one, unless already merged."""
    return [
        run
        for name, runs in passes.items()
        if not submission.has_nothing_to_compare(name)
        for run in (runs[0], *_scrutinized(runs)[:1])
        if run.record.id not in submission.inherited
    ]


# Rules 8 and 9: what a change may not do unasked. It is held against the fork, since a branch
# that is merely behind has changed nothing.


def _changed_checks(submission: Submission) -> Iterator[Finding]:
    before, after = required_of(submission.at_fork.checks), submission.proposed.checks
    for name, old in before.items():
        if name not in after or not after[name].required:
            how = "makes optional" if name in after else "drops"
            what = f'The change {how} "{name}" (`{old.command}`).'
            yield Finding("gate.check_dropped", what, acceptable=True)
        elif after[name].digest != old.digest:
            what = f'The change redefines "{name}" {_difference(old, after[name])}.'
            yield Finding("gate.check_changed", what, acceptable=True)
    for name, new in required_of(after).items():
        # A new check weakens nothing, so only a maintainer who is accepting changes is told.
        if submission.accept_policy_change and name not in before:
            what = f'The change adds "{name}" (`{new.command}`).'
            yield Finding("gate.check_changed", what, acceptable=True)


def _difference(old: Check, new: Check) -> str:
    """Say how two definitions differ. It names only keys, since a value of `env` may be secret."""
    if old.command != new.command:
        return f"from `{old.command}` to `{new.command}`"
    keys = ("run", "nox", "junit", "cwd", "env")
    return "in " + named([f"`{key}`" for key in keys if getattr(old, key) != getattr(new, key)])


def _looser_policy(submission: Submission) -> Iterator[Finding]:
    before, after = submission.at_fork, submission.proposed
    for how in (*_looser_settings(before, after), *_looser_checks(before, after)):
        what = f"The change loosens the policy: it {how}."
        yield Finding("gate.policy_relaxed", what, acceptable=True)


def _looser_settings(before: Config, after: Config) -> Iterator[str]:
    if (before.waivers, after.waivers) == ("maintainer", "author"):
        yield 'sets `waivers = "author"`'
    if is_narrower(with_contents(after.require_run), than=with_contents(before.require_run)):
        yield "takes paths out of `require-run`"
    protected = unchangeable(after.protected)
    if is_narrower(protected, than=unchangeable(before.protected), ignore_case=True):
        yield "takes paths out of `protected`"
    # Both ways are looser: code called a test is never tried, and a test called code never run.
    old, new = before.scrutiny.tests, after.scrutiny.tests
    if is_narrower(old, than=new) or is_narrower(new, than=old):
        yield "changes which paths are `[scrutiny] tests`"
    if after.scrutiny.mutants < before.scrutiny.mutants:
        yield "lowers `[scrutiny] mutants`"
    if before.scrutiny == after.scrutiny:
        return  # listing the concerns is slow
    if freed := [c for c in concern_defaults() if blocks(before, c) and not blocks(after, c)]:
        yield f"lets {named(freed)} only advise, in `[scrutiny]`"


def _looser_checks(before: Config, after: Config) -> Iterator[str]:
    for name, old in required_of(before.checks).items():
        new = after.checks.get(name, old)
        if new.trust_inputs and not old.trust_inputs:
            yield f'sets `trust-inputs` for "{name}"'
        old_inputs = ["**"] if old.inputs is None else old.inputs
        if new.inputs is not None and is_narrower(new.inputs, than=old_inputs):
            yield f'narrows the `inputs` of "{name}"'
    # An optional check and a new one have trials too.
    for name, new in after.checks.items():
        allowed = name in before.checks and before.checks[name].network
        if new.network and shared_network(new.network, allowed) != new.network:
            yield f'widens the `network` of "{name}"'


def _protected_paths(submission: Submission) -> Iterator[Finding]:
    protected = submission.policy.protected
    if touched := [path for path in submission.changed if path in protected]:
        what = f"The change touches protected paths: {named(touched)}."
        yield Finding("gate.protected_path", what, acceptable=True)


def _paths_without_a_run(submission: Submission) -> Iterator[Finding]:
    runs = [
        (record, record.work)
        for record in submission.own
        if record.status == "trusted" and record.result and record.work and record.work.run
    ]
    as_left = {digest for _, run in runs for digest in run.file_digests or []}
    paths = submission.policy.needing_a_run(list(submission.changed))
    bare = [path for path in paths if as_left.isdisjoint(submission.file_digests.get(path, ()))]
    # A record with no digests speaks for its files until anything is edited after the last run.
    if any(record.is_of_change(submission.tree, submission.fingerprint) for record, _ in runs):
        undigested = [run for _, run in runs if run.file_digests is None]
        bare = [path for path in bare if not any(_has_changed(run, path) for run in undigested)]
    if bare:
        what = f"`require-run` covers {named(bare)}, with an edit that no trusted run recorded."
        fix = "Do the work in a run, from `boulder intake` to `boulder record`."
        yield Finding("gate.run_required", what, fix, acceptable=True)


def _has_changed(run: RunRecord, path: str) -> bool:
    # A record names only so many files. Past that, it speaks for all of them.
    return path in run.changed_files or run.changed_file_count > len(run.changed_files)
