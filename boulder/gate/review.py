"""What a reviewer should know about a change, read from its evidence. No I/O here.

A `Review` is the JSON of `evidence summary`, and what every page is written from. Its rules,
which tests/gate/test_review.py holds:

1. The verdict is `verified` only if the gate passes.
2. A pass that lacks nothing but a trusted word is `unconfirmed`.
3. Each check is shown from the result that the gate went by, else from the foremost one for this
   tree. Results for other trees show nothing, but for earlier passes on the same inputs.
4. Each finding of the gate is shown once: as the verdict, as a fact of its own, or as an alert.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, TypeVar

from boulder.checks.outcomes import public_id
from boulder.evidence.records import Record, without_superseded
from boulder.evidence.statements import (
    CheckEntry,
    Concern,
    Counts,
    MutantCounts,
    Renamed,
    Result,
    Round,
    RunRecord,
    Waiver,
    Widening,
    without_discredited,
)
from boulder.gate.rules import Gate, Submission
from boulder.handoff.outbox import Send
from boulder.repo.patterns import ProtectedFromChange
from boulder.runs.scope import is_boulders_own, outside_scope
from boulder.schema import Model

ReviewVerdict = Literal[
    "verified",
    "unconfirmed",
    "refused",
    "unscrutinized",
    "blocked",
    "failed",
    "stale",
    "missing",
    "abandoned",
]

_T = TypeVar("_T")
_UNCONFIRMED = {
    "gate.unsigned": "The result is not signed.",
    "gate.untrusted_key": "The base branch does not trust the key that signed the result.",
    "gate.self_trusted_key": "Only this change trusts the key that signed the result.",
    "gate.no_policy": "The base branch does not say which checks are required.",
}
_IN_THE_VERDICT = ("gate.no_result", "gate.stale", "gate.check_missing")
# The review has these as facts of its own. Their alert only says whether they block.
_OWN_FACTS = ("gate.protected_path", "gate.waived")
# Records of the first release name tests with their parameters, which are literals of the source.
_PARAMETERS = re.compile(r"(::\w+)\[.*?\](?![\w\]-])")


class Alert(Model):
    """A finding of the gate that the rest of the review does not show."""

    id: str
    message: str
    blocking: bool = False
    accepted: bool = False


class CheckRow(Model):
    name: str
    status: str
    required: bool = True
    command: str = ""
    reason: str | None = None
    tests: Counts | None = None
    duration_ms: int = 0
    earlier: bool = False  # the pass was seen before, on the same inputs


class Rewrite(Model):
    """The lines that a change took out of a test, and those that it put in."""

    before: list[str]
    after: list[str]


class ShownWaiver(Model):
    """A waiver's reason, what it accepts, and how each of those tests was rewritten."""

    reason: str
    concerns: list[Concern]
    rewrites: dict[str, Rewrite] = {}
    diffs: dict[str, list[str]] = {}  # of each unseen rewrite, by its concern's place


class LinesRun(Model):
    """The changed lines that the tests of some checks ran. Shards cannot be added up."""

    checks: list[str]
    changed: int
    run: int


class RecordedStep(Model):
    text: str
    run: str
    check: str


class RecordedTask(Model):
    """A piece of recorded work, with its first scope (`planned`) and its last (`allowed`)."""

    task: str | None
    planned: list[str] = []
    allowed: list[str] = []
    widenings: list[Widening] = []
    steps: list[RecordedStep] = []  # of a runbook
    proofs: list[str] = []
    edited_proofs: list[str] = []
    failed_attempts: int = 0
    failures: list[str] = []
    rounds: list[Round] = []
    decisions: list[str] = []
    lessons: list[str] = []


class SentPacket(Model):
    """A packet that left. Its destination and size are known only from its own record."""

    id: str
    adapter: str
    outcome: str
    destination: str | None = None
    size: int | None = None


class SourceRecord(Model):
    """A record that the review was read from. It has a signer only if its key is trusted."""

    id: str
    signer: str | None


class Review(Model):
    verdict: ReviewVerdict
    why: str | None = None  # what keeps a pass unconfirmed
    alerts: list[Alert] = []
    checks: list[CheckRow] = []
    problems: list[str] = []
    concerns: list[Concern] = []  # the waived ones are under their waiver
    quoted: dict[str, str] = {}  # the line at a concern's place, read from the tree
    waivers: list[ShownWaiver] = []
    protected: list[str] = []
    unexercised: list[str] = []
    unknown: list[str] = []
    base: str | None = None  # what scrutiny compared the change with
    proved: list[str] = []
    not_loaded: list[str] = []
    added: list[str] = []
    removed: list[str] = []
    renames: list[Renamed] = []
    lines: list[LinesRun] = []
    mutants: MutantCounts = MutantCounts()
    work: list[RecordedTask] = []
    changed: list[str] = []
    outside_scope: list[str] = []
    sends: list[SentPacket] = []
    records: list[SourceRecord] = []
    seen_by_ci: bool = False


def review_of(gate: Gate, sends: Sequence[Send], open_run: RunRecord | None = None) -> Review:
    """Return the review of a change that the gate has judged."""
    submission = gate.submission
    if submission is None:
        alerts = [Alert(id=f.id, message=f.message, blocking=True) for f in gate.findings]
        return Review(verdict="missing", alerts=alerts)
    chosen = _record_of_each_check(gate, submission)
    recorded = _recorded_work(submission)
    runs = [record.work for record in recorded if record.work]
    if open_run:
        runs = [*(run for run in runs if run.run != open_run.run), open_run]
    changed = list(submission.changed) or _files_of(runs)
    results = _results_about_this_change(submission, chosen)
    review = review_results(_verdict(gate, submission, chosen), results, runs, sends).replace(
        why=_why_unconfirmed(gate),
        checks=list(_check_rows(submission, chosen)),
        protected=[path for path in changed if path in submission.policy.protected],
        work=_tasks(run for run in runs if run.outcome == "verified"),
        changed=changed,
        outside_scope=_outside_every_scope(changed, runs),
        records=_sources(record for record in recorded if record.result),
        seen_by_ci=bool(gate.basis) and all(r in submission.pipeline for r in gate.basis.values()),
    )
    return review.replace(alerts=list(_alerts(gate, review)))


def review_records(
    verdict: ReviewVerdict,
    basis: Sequence[Record],
    work: Sequence[Record],
    sends: Mapping[str, Send],
    protected: ProtectedFromChange,
) -> Review:
    """Return the review of a merged commit, from the results that vouch for it and its runs."""
    runs = [record.work for record in work if record.work]
    # CI signs a commit once it has merged, when there is no change left to question.
    results = [record.result for record in work[:1] if record.result]
    rows: dict[str, CheckRow] = {}
    for record in sorted(basis, key=lambda record: record.time, reverse=True):
        if record.result is None:
            continue
        is_earlier = record.tree != basis[0].tree  # the basis ends with its earlier passes
        for entry in record.result.ran:
            rows.setdefault(entry.name, check_row(entry, earlier=is_earlier))
        if not is_earlier:
            results.append(record.result)
    changed = _files_of(runs)
    sent = [sends[note.id] for run in runs for note in run.sends if note.id in sends]
    review = review_results(verdict, results, runs, sent).replace(
        checks=list(rows.values()),
        protected=[path for path in changed if path in protected],
        changed=changed,
        records=_sources([*work, *basis]),
    )
    if review.base is None and any(result.scrutiny_skipped for result in results):
        skipped = Alert(id="gate.not_scrutinized", message="It was run with `--no-scrutiny`.")
        return review.replace(alerts=[skipped])
    return review


def review_results(
    verdict: ReviewVerdict,
    results: Sequence[Result],
    runs: Sequence[RunRecord] = (),
    sends: Sequence[Send] = (),
) -> Review:
    """Merge what these results and runs say, with nothing twice. The foremost result is first."""
    looks = [result.scrutiny for result in results if result.scrutiny]
    concerns = once((each for look in looks for each in look.concerns), _identity)
    waivers = [waiver for result in results for waiver in result.waivers]
    if not looks:
        waivers += [waiver for run in runs for waiver in run.waivers]
    asked = {concern.message for look in looks for concern in look.concerns}
    problems = [each for result in results for each in result.problems if each not in asked]
    lines = [
        LinesRun(checks=look.examined, changed=look.lines.changed, run=look.lines.run)
        for look in looks
        if look.lines and look.lines.changed
    ]
    shards = once((look for look in looks if look.mutants), lambda look: tuple(look.examined))
    return Review(
        verdict=verdict,
        problems=once(map(_without_parameters, problems)),
        concerns=sorted((c for c in concerns if not c.waived), key=lambda c: not c.blocking),
        waivers=_waivers_by_reason(waivers, concerns),
        base=next((look.base for look in looks), None),
        # A file that one shard left alone may be another's.
        unexercised=[
            path
            for path in once(path for look in looks for path in look.unexercised)
            if all(path in look.unexercised for look in looks if look.examined)
        ],
        unknown=once(each for look in looks for each in look.unknown),
        proved=without_discredited(once(t for look in looks for t in look.proved), concerns),
        not_loaded=once(test for look in looks for test in look.not_loaded),
        added=once(test for look in looks for test in look.added),
        renames=once((each for look in looks for each in look.renames), lambda each: each.old),
        removed=once(test for look in looks for test in look.removed),
        lines=once(lines, lambda each: tuple(each.checks)),
        mutants=sum((look.mutants for look in shards if look.mutants), MutantCounts()),
        work=_tasks(runs),
        sends=_packets(sends, runs),
    )


def check_row(entry: CheckEntry, *, earlier: bool = False) -> CheckRow:
    facts = entry.annotations
    return CheckRow(
        name=entry.name,
        status=facts.status,
        required=facts.required,
        command=_without_parameters(facts.command),
        reason=facts.reason and _without_parameters(facts.reason),
        tests=facts.tests,
        duration_ms=facts.duration_ms,
        earlier=earlier or facts.reused is not None,
    )


# Which of a change's records to show.


def _foremost_first(submission: Submission) -> list[Record]:
    """Return this tree's results: the pipeline's, the trusted, the rest, each newest first."""

    def rank(record: Record) -> tuple[bool, bool, str]:
        finished = record.result.finished_at if record.result else ""
        return record in submission.pipeline, record.status == "trusted", finished

    here = submission.for_this_tree([*submission.pipeline, *submission.records])
    return sorted(here, key=rank, reverse=True)


def _believed(submission: Submission) -> list[Record]:
    ranked = _foremost_first(submission)
    return [r for r in ranked if r.status == "trusted" or r in submission.pipeline]


def _record_of_each_check(gate: Gate, submission: Submission) -> dict[str, Record]:
    chosen = dict(gate.basis)
    # A stranger's word adds nothing to evidence that counts.
    for record in _believed(submission) if gate.basis else _foremost_first(submission):
        for entry in record.result.ran if record.result else []:
            chosen.setdefault(entry.name, record)
    return chosen


def _results_about_this_change(submission: Submission, chosen: dict[str, Record]) -> list[Result]:
    """Return for each check the result that compared it with this change's base, if one did."""
    believed = _believed(submission)
    shown = {}
    for name, record in chosen.items():
        is_merged = submission.has_nothing_to_compare(name) or record not in submission.own
        if record.tree != submission.tree and is_merged:
            continue  # an earlier pass, with the findings of some earlier change
        compared = [r for r in (record, *believed) if _has_compared(submission, r, name)]
        has_failed = record.result and record.result.result == "FAILED"
        best = compared[0] if compared and not has_failed else record
        shown[best.id] = best.result
    return [result for result in shown.values() if result]


def _has_compared(submission: Submission, record: Record, name: str) -> bool:
    result = record.result
    if not result or not result.scrutiny or not result.entry(name):
        return False
    return result.scrutiny.base in (submission.bases.get(name) or ())


def _check_rows(submission: Submission, chosen: dict[str, Record]) -> Iterator[CheckRow]:
    for name in dict.fromkeys([*submission.required, *chosen]):
        record = chosen.get(name)
        if record and record.result and (entry := record.result.entry(name)):
            yield check_row(entry, earlier=record.tree != submission.tree)
        elif chosen:
            yield CheckRow(name=name, status="missing")


def _recorded_work(submission: Submission) -> list[Record]:
    """Return the last record of each run that the change brings, or of this tree once merged."""
    records = submission.own
    if not submission.changed:
        records = [record for record in submission.records if record.tree == submission.tree]
    last = {(r.work.run, r.work.outcome): r for r in without_superseded(records) if r.work}
    return list(last.values())


def _outside_every_scope(changed: list[str], runs: Sequence[RunRecord]) -> list[str]:
    # A record's own files were held to its scope. What changed after it was not.
    done = [run for run in runs if run.run and run.outcome == "verified"]
    if not done or any(run.changed_file_count > len(run.changed_files) for run in done):
        return []
    held = {path for run in done for path in (*run.changed_files, *run.earlier_files)}
    outside = [path for path in changed if path not in held and not is_boulders_own(path)]
    for task in _tasks(done):
        outside = outside_scope(outside, task.allowed, ())
    return outside


# The verdict, and the gate's findings.


def _verdict(gate: Gate, submission: Submission, chosen: dict[str, Record]) -> ReviewVerdict:
    if gate.passed:
        return "verified"
    failing = {finding.rule for finding in gate.findings if finding.blocks}
    results = {name: record.result for name, record in chosen.items() if record.result}
    kinds = {submission.verdict_for(name, result).kind for name, result in results.items()}
    required = submission.required or [n for r in results.values() for n in r.required_checks]
    if "failed" in kinds:
        return "failed"
    if "blocked" in kinds:
        return "blocked"
    if "gate.stale" in failing:
        return "stale"
    if not chosen or not chosen.keys() >= set(required):
        return "missing"
    # A later look against another base does not undo one that the gate went by.
    if "gate.not_scrutinized" in failing or ("unscrutinized" in kinds and not gate.basis):
        return "unscrutinized"
    if _why_unconfirmed(gate) and failing <= _UNCONFIRMED.keys():
        return "unconfirmed"
    return "refused"


def _why_unconfirmed(gate: Gate) -> str | None:
    if gate.basis:
        return None
    return next((_UNCONFIRMED[f.rule] for f in gate.findings if f.rule in _UNCONFIRMED), None)


def _alerts(gate: Gate, review: Review) -> Iterator[Alert]:
    shown = set(_IN_THE_VERDICT)
    if review.why:
        shown.update(_UNCONFIRMED)
    if review.verdict == "failed" or any(concern.blocking for concern in review.concerns):
        shown.add("gate.failed")
    for finding in gate.findings:
        if finding.rule in shown or (finding.rule in _OWN_FACTS and not finding.fails):
            continue
        message = finding.what
        if finding.rule in _OWN_FACTS:
            message = ""
        elif finding.blocks:
            message = f"{finding.what} {finding.remedy}".rstrip()
        yield Alert(
            id=finding.rule,
            message=_without_parameters(message),
            blocking=finding.blocks,
            accepted=finding.accepted_as is not None,
        )


# What runs and results say.


def _tasks(runs: Iterable[RunRecord]) -> list[RecordedTask]:
    return [task for task in map(_task, runs) if task != RecordedTask(task=None)]


def _task(run: RunRecord) -> RecordedTask:
    allow = (run.plan or {}).get("allow")
    allowed = [str(pattern) for pattern in allow] if isinstance(allow, list) else []
    passed = [proof for proof in run.proofs if proof.check]
    return RecordedTask(
        task=run.task,
        planned=run.scope.planned if run.scope else allowed,
        allowed=allowed,
        widenings=run.scope.widenings if run.scope else [],
        steps=_runbook(run),
        proofs=[_without_parameters(p.command) for p in passed if not p.improved],
        edited_proofs=[_without_parameters(p.command) for p in passed if p.improved],
        # The first release kept the failures, but not their number.
        failed_attempts=run.failed_attempts or min(len(run.failures), 1),
        failures=once(_without_parameters(failure.summary) for failure in run.failures),
        rounds=run.rounds,
        decisions=run.decisions,
        lessons=run.lessons,
    )


def _runbook(run: RunRecord) -> list[RecordedStep]:
    """Return an ops run's steps. Those of any other are only advice, and none of them ran."""
    steps = (run.plan or {}).get("steps")
    if run.profile.get("purpose") != "ops" or not isinstance(steps, list):
        return []
    return [
        RecordedStep(**{key: str(step.get(key) or "") for key in RecordedStep.model_fields})
        for step in steps
        if isinstance(step, dict)
    ]


def _files_of(runs: Iterable[RunRecord]) -> list[str]:
    return sorted({path for run in runs for path in run.changed_files})


def _packets(sends: Iterable[Send], runs: Iterable[RunRecord]) -> list[SentPacket]:
    known = [
        SentPacket(
            id=s.id, adapter=s.adapter, outcome=s.outcome, destination=s.destination, size=s.size
        )
        for s in sends
    ]
    notes = [note for run in runs for note in run.sends]
    named = [SentPacket(id=note.id, adapter=note.adapter, outcome=note.outcome) for note in notes]
    return once([*known, *named], lambda packet: packet.id)


def _sources(records: Iterable[Record]) -> list[SourceRecord]:
    return once(SourceRecord(id=record.id, signer=record.signer) for record in records)


def _waivers_by_reason(waivers: Sequence[Waiver], present: Sequence[Concern]) -> list[ShownWaiver]:
    """Join the waivers that share a reason. A concern that is still there is shown as it is now."""
    now = {_identity(concern): concern for concern in present}
    by_reason: dict[str, list[Concern]] = {}
    for waiver in waivers:
        accepted = waiver.concerns or [_weakened(public_id(test)) for test in waiver.tests]
        by_reason.setdefault(waiver.reason, []).extend(now.get(_identity(c), c) for c in accepted)
    return [
        ShownWaiver(reason=reason, concerns=once(concerns, _identity))
        for reason, concerns in by_reason.items()
    ]


def _weakened(test: str) -> Concern:
    return Concern(id="tests.weakened", message=f"{test} no longer runs or passes.", test=test)


def _identity(concern: Concern) -> Hashable:
    return concern.id, concern.test or (concern.path, concern.line)


def _without_parameters(text: str) -> str:
    return _PARAMETERS.sub(r"\1", text)


def once(items: Iterable[_T], key: Callable[[_T], Hashable] = lambda item: item) -> list[_T]:
    """Return the first item of each key, in order."""
    first: dict[Hashable, _T] = {}
    for item in items:
        first.setdefault(key(item), item)
    return list(first.values())
