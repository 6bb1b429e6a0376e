"""The gate's decision. It takes values and returns findings, with no I/O.

The rules of trust. tests/gate/test_rules.py holds each of them, under its number.

1.  The required checks and the trusted keys are the base's, as its tip has them, so a branch
    that is behind meets the newer ones. A base that requires nothing fails every change.
2.  A record counts only under a valid signature by a trusted key, and an altered one fails the
    change. This pipeline's own results need no signature.
3.  Each required check needs a pass with the base's definition, on this very tree. Shards add
    up. A failed result vouches for none of its checks.
4.  What this pipeline saw outranks what anyone signed. After that, the newest result counts.
5.  With no result for this tree, a trusted pass on the same inputs stands in. A result's own
    word that a check is unaffected counts for nothing.
6.  A pass is one by the same verdict that `verify` gives, so it was scrutinized against this
    base. One with `--no-scrutiny` counts for nothing.
7.  Each waiver is shown, and needs a maintainer unless the policy takes the author's word. One
    that only an untrusted key has signed counts for nothing.
8.  Policy is the base's, or the change's where that is stricter. Loosening it is a finding.
9.  No protected path may change, and one under `require-run` must be as a recorded run left it.
10. A pass with files of the tree missing from the disk is a finding.
11. A maintainer can accept what is a matter of judgment, but never a failed check, missing or
    altered evidence, or a key that the base does not trust.
"""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from boulder.evidence.records import Record
from boulder.gate.changes import check_changes, paths_without_a_run, protected_paths, relaxations
from boulder.gate.doubts import partial_trees, unheeded_concerns, unscrutinized, waivers
from boulder.gate.passes import Passes, missing_passes, passes_of
from boulder.gate.submission import Finding, Objection, Submission

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Judgment:
    """`basis` has, for each check that passed, the record that says so."""

    findings: list[Finding]
    basis: dict[str, Record]
    objections: list[Objection]


def judge(submission: Submission, seen: Iterable[Objection] = ()) -> Judgment:
    """`seen` is what was found while the case was gathered."""
    passes = {name: found for name in submission.required if (found := passes_of(submission, name))}
    raised = [*_to_the_change(submission), *_to_the_evidence(submission, passes), *seen]
    objections = list(dict.fromkeys(raised))
    findings = [_weighed(each, submission) for each in objections]
    for finding in findings:
        _log.debug("%s: %s", finding.id, finding.severity)
    return Judgment(findings, {name: found[0].record for name, found in passes.items()}, objections)


def _to_the_change(submission: Submission) -> Iterator[Objection]:
    yield from check_changes(submission)
    yield from relaxations(submission)
    yield from protected_paths(submission)
    yield from paths_without_a_run(submission)


def _to_the_evidence(submission: Submission, passes: Passes) -> Iterator[Objection]:
    if not submission.required:
        fix = "Commit a boulder.toml with a required check; for the first one, pass"
        yield Objection(
            "gate.no_policy", "The base requires no check.", f"{fix} --accept-policy-change."
        )
        return
    yield from missing_passes(submission, passes)
    yield from unheeded_concerns(passes)
    yield from unscrutinized(passes)
    yield from waivers(submission, passes)
    yield from partial_trees(submission, passes)


def _weighed(objection: Objection, submission: Submission) -> Finding:
    said = f"{objection.what} {objection.remedy}".rstrip()
    if not objection.fails:
        return Finding(id=objection.id, severity="warn", message=said)
    if not objection.acceptable:
        return Finding(id=objection.id, message=said)
    if not submission.accepts(objection):
        flag = "--accept-waivers" if objection.id == "gate.waived" else "--accept-policy-change"
        ask = f"If that is meant, a maintainer passes {flag}."
        return Finding(id=objection.id, message=f"{said} {ask}")
    accepted = "gate.policy_change_accepted" if submission.accepted else "gate.waiver_accepted"
    return Finding(id=accepted, severity="info", message=f"{objection.what} ({objection.id})")
