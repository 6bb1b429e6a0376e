"""From results and runs to a review's fields, with nothing said twice. No I/O here."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from boulder.checks.outcomes import public_id
from boulder.evidence.records import Record
from boulder.evidence.statements import (
    CheckEntry,
    Concern,
    Result,
    RunRecord,
    Scrutiny,
    Waiver,
    without_discredited,
)
from boulder.handoff.outbox import Send
from boulder.review.model import CheckRow, Departure, Excuse, LinesRun, RecordedTask, SourceRecord

# Records of the first release name tests with their parameters, which are literals of the source.
_PARAMETERS = re.compile(r"(::\w+)\[.*?\](?![\w\]-])")


def without_parameters(text: str) -> str:
    return _PARAMETERS.sub(r"\1", text)


def check_row(entry: CheckEntry, *, earlier: bool = False) -> CheckRow:
    facts = entry.annotations
    return CheckRow(
        name=entry.name,
        status=facts.status,
        required=facts.required,
        command=without_parameters(facts.command),
        reason=facts.reason and without_parameters(facts.reason),
        tests=facts.tests,
        duration_ms=facts.duration_ms,
        earlier=earlier or facts.reused is not None,
    )


def findings_in(results: Sequence[Result], carried: Sequence[Waiver] = ()) -> dict[str, Any]:
    """What these results found, the foremost first. `carried` waivers count where none looked."""
    looks = [result.scrutiny for result in results if result.scrutiny]
    concerns = _once((each for look in looks for each in look.concerns), _identity)
    waivers = [waiver for result in results for waiver in result.waivers]
    if not looks:
        waivers += carried
    proved = _once(each for look in looks for each in look.proved)
    asked = {each.message for look in looks for each in look.concerns}
    problems = [each for result in results for each in result.problems if each not in asked]
    return {
        "problems": _once(map(without_parameters, problems)),
        "concerns": sorted((c for c in concerns if not c.waived), key=lambda c: not c.blocking),
        "waivers": _excuses(waivers, concerns),
        "base": next((look.base for look in looks), None),
        # A file that one shard left alone may be another's.
        "unexercised": [
            path
            for path in _once(path for look in looks for path in look.unexercised)
            if all(path in look.unexercised for look in looks if look.examined)
        ],
        "unknown": _once(each for look in looks for each in look.unknown),
        "proved": without_discredited(proved, concerns),
        "not_loaded": _once(each for look in looks for each in look.not_loaded),
        "added": _once(each for look in looks for each in look.added),
        "removed": _once(each for look in looks for each in look.removed),
        "lines": _lines(looks),
    }


def work_in(runs: Iterable[RunRecord]) -> list[RecordedTask]:
    pieces = [_work(run) for run in runs]
    return [piece for piece in pieces if piece != RecordedTask(task=None)]


def departures(sends: Iterable[Send], runs: Iterable[RunRecord]) -> list[Departure]:
    known = [
        Departure(
            id=s.id, adapter=s.adapter, outcome=s.outcome, destination=s.destination, size=s.size
        )
        for s in sends
    ]
    named = [
        Departure(id=note.id, adapter=note.adapter, outcome=note.outcome)
        for run in runs
        for note in run.sends
    ]
    return _once([*known, *named], lambda departure: departure.id)


def sources(records: Iterable[Record]) -> list[SourceRecord]:
    return _once(SourceRecord(id=record.id, signer=record.signer) for record in records)


def runs_in(records: Iterable[Record]) -> list[RunRecord]:
    return [record.predicate for record in records if isinstance(record.predicate, RunRecord)]


def _work(run: RunRecord) -> RecordedTask:
    allowed = _allowed(run)
    return RecordedTask(
        task=run.task,
        planned=run.scope.planned if run.scope else allowed,
        allowed=allowed,
        widenings=run.scope.widenings if run.scope else [],
        proofs=[without_parameters(p.command) for p in run.proofs if p.check and not p.improved],
        edited_proofs=[without_parameters(p.command) for p in run.proofs if p.check and p.improved],
        # The first release kept the failures, but not their number.
        failed_attempts=run.failed_attempts or int(bool(run.failures)),
        failures=_once(without_parameters(failure.summary) for failure in run.failures),
        decisions=run.decisions,
        lessons=run.lessons,
    )


def _allowed(run: RunRecord) -> list[str]:
    match run.plan:
        case {"allow": [*patterns]}:
            return [str(pattern) for pattern in patterns]
    return []


def _excuses(waivers: Sequence[Waiver], present: Sequence[Concern]) -> list[Excuse]:
    """One for each reason. A concern is shown as it is now, where it is still there."""
    now = {_identity(concern): concern for concern in present}
    by_reason: dict[str, list[Concern]] = {}
    for waiver in waivers:
        accepted = waiver.concerns or [_weakened(test) for test in waiver.tests]
        by_reason.setdefault(waiver.reason, []).extend(now.get(_identity(c), c) for c in accepted)
    return [
        Excuse(reason=reason, concerns=_once(concerns, _identity))
        for reason, concerns in by_reason.items()
    ]


def _weakened(test: str) -> Concern:
    name = public_id(test)
    return Concern(id="tests.weakened", message=f"{name} no longer runs or passes.", test=name)


def _lines(looks: Sequence[Scrutiny]) -> list[LinesRun]:
    measured = [
        LinesRun(checks=look.examined, changed=look.lines.changed, run=look.lines.run)
        for look in looks
        if look.lines and look.lines.changed
    ]
    return _once(measured, lambda lines: tuple(lines.checks))


def _identity(concern: Concern) -> Hashable:
    return concern.id, concern.test or (concern.path, concern.line)


def _once(items: Iterable[Any], key: Callable[[Any], Hashable] = lambda item: item) -> list[Any]:
    first: dict[Hashable, Any] = {}
    for item in items:
        first.setdefault(key(item), item)
    return list(first.values())
