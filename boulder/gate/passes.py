"""Which results count for a check, and why none does: rules 2 to 5 of policy.py."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

from boulder.evidence.records import Record
from boulder.evidence.statements import CheckEntry, Result
from boulder.evidence.verdict import Verdict
from boulder.gate.submission import Objection, Submission


@dataclass(frozen=True)
class CheckRun:
    """One check, as one result has it."""

    record: Record
    result: Result
    entry: CheckEntry
    verdict: Verdict


Passes = Mapping[str, list[CheckRun]]


def passes_of(submission: Submission, name: str) -> list[CheckRun]:
    """The passes of a check that no failure outranks, the foremost first."""
    in_pipeline, signed = _counting(submission, name)
    if name in submission.stand_ins and not in_pipeline and not signed:
        return _attempts(submission, [submission.stand_ins[name]], name)
    passes = _unbeaten(submission, _foremost(submission, name))
    if passes and in_pipeline:
        # These decide nothing, but one of them may be the one that was scrutinized.
        passes += _unbeaten(submission, signed)
    return passes


def missing_passes(submission: Submission, passes: Passes) -> Iterator[Objection]:
    altered = [
        record for record in (*submission.own, *submission.pipeline) if record.status == "invalid"
    ]
    for record in altered:
        yield Objection("gate.record_altered", record.problem or "")
    unpassed = [name for name in submission.required if name not in passes]
    if any(
        _for_this_tree(submission, records)
        for records in (submission.pipeline, _trusted(submission))
    ):
        yield from (_why_not_passed(submission, name) for name in unpassed)
    elif unpassed and not altered:
        yield _why_no_result(submission)


def _trusted(submission: Submission) -> list[Record]:
    return [record for record in submission.records if record.status == "trusted"]


def _for_this_tree(submission: Submission, records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.result and record.tree == submission.tree]


def _attempts_here(submission: Submission, name: str) -> tuple[list[CheckRun], list[CheckRun]]:
    """This pipeline's, and those under a trusted signature."""
    return (
        _attempts(submission, _for_this_tree(submission, submission.pipeline), name),
        _attempts(submission, _for_this_tree(submission, _trusted(submission)), name),
    )


def _counting(submission: Submission, name: str) -> list[list[CheckRun]]:
    return [
        [attempt for attempt in attempts if not attempt.result.is_quick_look]
        for attempts in _attempts_here(submission, name)
    ]


def _foremost(submission: Submission, name: str) -> list[CheckRun]:
    """Quick looks come last. If only they are left, rule 6 objects and says what to do."""
    return next(filter(None, [*_counting(submission, name), *_attempts_here(submission, name)]), [])


def _attempts(submission: Submission, records: Iterable[Record], name: str) -> list[CheckRun]:
    """Newest first."""
    attempts = [
        CheckRun(record, record.result, entry, submission.verdict_for(name, record.result))
        for record in records
        if record.result
        for entry in record.result.configuration
        if entry.name == name and entry.annotations.status != "unaffected"
    ]
    return sorted(attempts, key=lambda attempt: attempt.result.finished_at, reverse=True)


def _as_required(submission: Submission, attempts: list[CheckRun]) -> list[CheckRun]:
    return [a for a in attempts if a.entry.definition == submission.required[a.entry.name].digest]


def _unbeaten(submission: Submission, attempts: list[CheckRun]) -> list[CheckRun]:
    """Those since the last failure."""

    def is_pass(attempt: CheckRun) -> bool:
        if attempt.entry.name in attempt.result.passes:
            return True
        return submission.accepted and _is_only_questioned(attempt)

    return list(takewhile(is_pass, _as_required(submission, attempts)))


def _is_only_questioned(attempt: CheckRun) -> bool:
    return attempt.entry.annotations.status == "passed" and attempt.verdict.kind == "blocked"


def _why_not_passed(submission: Submission, name: str) -> Objection:
    attempts = _foremost(submission, name)
    if not attempts:
        fix = "Run it, or add its shard to --results."
        return Objection("gate.check_missing", f'No result covers "{name}".', fix)
    if as_required := _as_required(submission, attempts):
        return _failure(as_required[0])
    ran, required = attempts[0].entry.annotations.command, submission.required[name].command
    what = f'"{name}" ran as `{ran}`, but the base requires `{required}`.'
    if ran == required:
        what = f'"{name}" ran with another `cwd`, `env` or `junit` than the base requires.'
    return Objection("gate.definition_differs", what)


def _failure(attempt: CheckRun) -> Objection:
    status = attempt.entry.annotations.status
    why = f"its status is {status}"
    if status == "passed":
        why = f"its result {attempt.verdict.why}"
    what = f'"{attempt.entry.name}" did not pass for this tree: {why}.'
    return Objection("gate.failed", what, acceptable=_is_only_questioned(attempt))


def _why_no_result(submission: Submission) -> Objection:
    if untrusted := _for_this_tree(submission, submission.records):
        return _why_untrusted(submission, untrusted[-1])
    if others := [
        record.tree for record in (*submission.own, *submission.pipeline) if record.result
    ]:
        what = f"The evidence is for tree {others[-1][:12]}, not {submission.tree[:12]}."
        return Objection("gate.stale", what, "Verify again.")
    fix = "Run `boulder verify --record` and commit it."
    return Objection("gate.no_result", "There is no result for this change.", fix)


def _why_untrusted(submission: Submission, record: Record) -> Objection:
    but = f"Record {record.id[:12]} is for this tree, but"
    if record.signed is None or record.status == "unsigned":
        fix = "Sign it, or pass this pipeline's --results."
        return Objection("gate.unsigned", f"{but} it is unsigned.", fix)
    if any(map(record.signed.is_by, submission.keys_retired)):
        fix = "Verify and record with a trusted key."
        return Objection("gate.untrusted_key", f"{but} the base has retired its key.", fix)
    if any(map(record.signed.is_by, submission.keys_added)):
        what = f"{but} only the change itself trusts its key."
        return Objection("gate.self_trusted_key", what, "Merge the key first.")
    fix = "See `boulder evidence trust`."
    return Objection("gate.untrusted_key", f"{but} the base does not trust its key.", fix)
