"""From the gate's decision to a review. No I/O here.

The rules. tests/review/test_verdict.py holds each of them.

1. The verdict is `verified` only if the gate passes.
2. A pass that lacks nothing but a trusted word is `unconfirmed`.
3. Each check is shown from the result that the gate went by, else from the foremost one for this
   tree. Results for other trees show nothing, but for the passes that stand in.
4. Each objection of the gate is shown once: as the verdict, as a finding, or as an alert.
"""

from collections.abc import Iterator, Sequence

from boulder.evidence.records import Record, without_superseded
from boulder.evidence.statements import Result, RunRecord
from boulder.gate.check import Gate
from boulder.gate.submission import Objection, Submission
from boulder.handoff.outbox import Send
from boulder.review import reading
from boulder.review.model import Alert, CheckRow, Review, Verdict
from boulder.runs.scope import is_boulders_own, outside_scope

_UNCONFIRMED = {
    "gate.unsigned": "The result is not signed.",
    "gate.untrusted_key": "The base branch does not trust the key that signed the result.",
    "gate.self_trusted_key": "Only this change trusts the key that signed the result.",
    "gate.no_policy": "The base branch does not say which checks are required.",
}
_IN_THE_VERDICT = ("gate.no_result", "gate.stale")
# The review has these as facts of its own, so they need an alert only where they decide something.
_IN_THE_FINDINGS = ("gate.protected_path", "gate.waived")


def review_of(gate: Gate, sends: Sequence[Send], unsealed: RunRecord | None = None) -> Review:
    """`unsealed` describes the open run, which no record holds yet."""
    submission = gate.submission
    if submission is None:
        alerts = [Alert(id=f.id, message=f.message, blocking=True) for f in gate.findings]
        return Review(verdict="missing", alerts=alerts)
    chosen = _record_of_each_check(gate, submission)
    speaking = _speaking_of_this_change(submission, chosen)
    recorded = _recorded_work(submission)
    runs = _with_unsealed(reading.runs_in(recorded), unsealed)
    carried = [waiver for run in runs for waiver in run.waivers]
    changed = _changed(submission, runs)
    review = Review(
        verdict=_verdict(gate, submission, chosen),
        why=_why_unconfirmed(gate),
        checks=list(_check_rows(submission, chosen)),
        protected=[path for path in changed if path in submission.policy.protected],
        work=reading.work_in(run for run in runs if run.outcome == "verified"),
        changed=changed,
        outside_scope=_outside_every_scope(changed, runs),
        sends=reading.departures(sends, runs),
        records=reading.sources(record for record in recorded if record.result),
        seen_by_ci=bool(gate.basis) and all(r in submission.pipeline for r in gate.basis.values()),
        **reading.findings_in(_results(speaking), carried),
    )
    return review.replace(alerts=list(_alerts(gate, submission, review)))


def _foremost_first(submission: Submission) -> list[Record]:
    """This tree's results: the pipeline's, the trusted, the rest, and of each the newest first."""

    def rank(record: Record) -> tuple[bool, bool, str]:
        finished = record.result.finished_at if record.result else ""
        return record in submission.pipeline, record.status == "trusted", finished

    here = [
        r
        for r in (*submission.pipeline, *submission.records)
        if r.result and r.tree == submission.tree
    ]
    return sorted(here, key=rank, reverse=True)


def _record_of_each_check(gate: Gate, submission: Submission) -> dict[str, Record]:
    chosen = dict(gate.basis)
    for record in _foremost_first(submission):
        # A stranger's word adds nothing to evidence that counts.
        if gate.basis and record.status != "trusted" and record not in submission.pipeline:
            continue
        for entry in record.result.configuration if record.result else []:
            if entry.annotations.status != "unaffected":
                chosen.setdefault(entry.name, record)
    return chosen


def _speaking_of_this_change(submission: Submission, chosen: dict[str, Record]) -> list[Record]:
    """For each check, the result that compared it with this change's base, if one did."""
    believed = [
        r for r in _foremost_first(submission) if r.status == "trusted" or r in submission.pipeline
    ]
    speaking = {}
    for name, record in chosen.items():
        if record.tree != submission.tree and (
            name in submission.untouched or record not in submission.own
        ):
            continue  # a pass that stands in, with the findings of some earlier change
        looked = [each for each in (record, *believed) if _has_compared(submission, each, name)]
        if not looked or _has_failed(record):
            looked = [record]
        speaking[looked[0].id] = looked[0]
    return list(speaking.values())


def _has_compared(submission: Submission, record: Record, name: str) -> bool:
    look = record.result and record.result.scrutiny
    if not record.result or not look or not record.result.entry(name):
        return False
    return look.base in submission.bases.get(name, ())


def _has_failed(record: Record) -> bool:
    return record.result is not None and record.result.result == "FAILED"


def _results(records: Sequence[Record]) -> list[Result]:
    return [record.result for record in records if record.result]


def _check_rows(submission: Submission, chosen: dict[str, Record]) -> Iterator[CheckRow]:
    for name in dict.fromkeys([*submission.required, *chosen]):
        record = chosen.get(name)
        if record and record.result and (entry := record.result.entry(name)):
            yield reading.check_row(entry, earlier=record.tree != submission.tree)
        elif chosen:
            yield CheckRow(name=name, status="missing")


def _recorded_work(submission: Submission) -> list[Record]:
    """The last record of each run that the change brings. Once merged, that of this very tree."""
    records = submission.own
    if not submission.changed:
        records = [record for record in submission.records if record.tree == submission.tree]
    last = {}
    for record in without_superseded(records):
        if isinstance(run := record.predicate, RunRecord):
            last[run.run, run.outcome] = record
    return list(last.values())


def _with_unsealed(runs: list[RunRecord], unsealed: RunRecord | None) -> list[RunRecord]:
    if unsealed is None:
        return runs
    return [*(run for run in runs if run.run != unsealed.run), unsealed]


def _changed(submission: Submission, runs: Sequence[RunRecord]) -> list[str]:
    return list(submission.changed) or sorted({path for run in runs for path in run.changed_files})


def _outside_every_scope(changed: list[str], runs: Sequence[RunRecord]) -> list[str]:
    """A record's files were held to its scope. What changed after it was not."""
    done = [run for run in runs if run.run and run.outcome == "verified"]
    if not done or any(run.changed_file_count > len(run.changed_files) for run in done):
        return []
    held = {path for run in done for path in (*run.changed_files, *run.earlier_files)}
    outside = [path for path in changed if path not in held and not is_boulders_own(path)]
    for work in reading.work_in(done):
        outside = outside_scope(outside, work.allowed, ())
    return outside


def _verdict(gate: Gate, submission: Submission, chosen: dict[str, Record]) -> Verdict:
    if gate.passed:
        return "verified"
    failing = {each.id for each in gate.objections if _stops(each, submission)}
    kinds = {submission.verdict_for(name, r.result).kind for name, r in chosen.items() if r.result}
    if "failed" in kinds:
        return "failed"
    if "blocked" in kinds:
        return "blocked"
    if "gate.stale" in failing:
        return "stale"
    if not chosen or not _is_complete(submission, chosen):
        return "missing"
    # A later look against another base does not undo one that the gate went by.
    if "gate.not_scrutinized" in failing or ("unscrutinized" in kinds and not gate.basis):
        return "unscrutinized"
    if _why_unconfirmed(gate) and failing <= _UNCONFIRMED.keys():
        return "unconfirmed"
    return "refused"


def _is_complete(submission: Submission, chosen: dict[str, Record]) -> bool:
    results = _results(list(chosen.values()))
    required = submission.required or [
        name for result in results for name in result.required_checks
    ]
    return chosen.keys() >= set(required)


def _stops(objection: Objection, submission: Submission) -> bool:
    return objection.fails and not submission.accepts(objection)


def _why_unconfirmed(gate: Gate) -> str | None:
    if gate.basis:
        return None
    return next((_UNCONFIRMED[o.id] for o in gate.objections if o.id in _UNCONFIRMED), None)


def _alerts(gate: Gate, submission: Submission, review: Review) -> Iterator[Alert]:
    for objection in gate.objections:
        if _is_shown_elsewhere(objection, review):
            continue
        blocking = _stops(objection, submission)
        message = objection.what
        if objection.id in _IN_THE_FINDINGS:
            message = ""
        elif blocking:
            message = f"{objection.what} {objection.remedy}".rstrip()
        yield Alert(
            id=objection.id,
            message=reading.without_parameters(message),
            blocking=blocking,
            accepted=objection.fails and not blocking,
        )


def _is_shown_elsewhere(objection: Objection, review: Review) -> bool:
    if objection.id in _IN_THE_VERDICT or (review.why and objection.id in _UNCONFIRMED):
        return True
    if objection.id in _IN_THE_FINDINGS:
        return not objection.fails
    if objection.id == "gate.check_missing":
        return True
    is_blocked = any(concern.blocking for concern in review.concerns)
    return objection.id == "gate.failed" and (review.verdict == "failed" or is_blocked)
