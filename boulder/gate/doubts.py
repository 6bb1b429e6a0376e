"""What can be wrong with a pass: rules 6, 7 and 10 of policy.py."""

from collections.abc import Iterator

from boulder.errors import named
from boulder.evidence.records import Record, without_superseded
from boulder.evidence.statements import Waiver
from boulder.gate.passes import CheckRun, Passes
from boulder.gate.submission import Objection, Submission


def unscrutinized(passes: Passes) -> Iterator[Objection]:
    for name, attempts in passes.items():
        if not _scrutinized(attempts):
            what = f'"{name}" {attempts[0].verdict.why}.'
            fix = "Run `boulder verify --base` with this base."
            yield Objection("gate.not_scrutinized", what, fix, acceptable=True)


def _scrutinized(attempts: list[CheckRun]) -> list[CheckRun]:
    return [attempt for attempt in attempts if attempt.verdict.kind != "unscrutinized"]


def unheeded_concerns(passes: Passes) -> Iterator[Objection]:
    """Those that a maintainer lets through, and those that only the base's newer policy blocks."""
    for attempts in passes.values():
        for attempt in _scrutinized(attempts)[:1]:
            for concern in attempt.verdict.blockers:
                what = f"The base's policy blocks {concern.id}: {concern.message}"
                yield Objection("gate.failed", what, acceptable=True)


def waivers(submission: Submission, passes: Passes) -> Iterator[Objection]:
    for record in _with_waivers_in_force(submission, passes):
        for waiver in _waivers_of(record):
            subjects = [concern.test or concern.id for concern in waiver.concerns]
            waived = named(list(dict.fromkeys([*waiver.tests, *subjects])))
            what = f'Waived: {waived}. The reason given: "{waiver.reason}".'
            if record.status != "trusted" and _is_only_a_strangers(submission, waiver):
                what = f"{what} No key that the base trusts has signed that."
                yield Objection("gate.untrusted_key", what, acceptable=True)
            else:
                fails = submission.policy.waivers_need_a_maintainer
                yield Objection("gate.waived", what, fails=fails, acceptable=True)


def _with_waivers_in_force(submission: Submission, passes: Passes) -> list[Record]:
    """Scrutiny repeats each waiver that it used. Without it, any earlier one may still matter."""
    attempts = _of_this_change(submission, passes)
    records = [attempt.record for attempt in attempts]
    if any(attempt.result.scrutiny for attempt in attempts):
        return records
    return records + without_superseded([r for r in submission.own if r.status == "trusted"])


def _waivers_of(record: Record) -> list[Waiver]:
    if record.result is None:
        return []
    return record.result.waivers


def _is_only_a_strangers(submission: Submission, waiver: Waiver) -> bool:
    """The pipeline took it from one of the change's records, and none of those is trusted."""
    sources = [r for r in submission.own if waiver.reason in (w.reason for w in _waivers_of(r))]
    return bool(sources) and not any(record.status == "trusted" for record in sources)


def partial_trees(submission: Submission, passes: Passes) -> Iterator[Objection]:
    for attempts in passes.values():
        # A pass is held to its inputs only if all that it used was there.
        if all(each.result.absent and not each.entry.annotations.inputs for each in attempts):
            what = f"The checks ran without {named(attempts[0].result.absent)} on the disk."
            fix = "Verify in a whole checkout, with its submodules."
            yield Objection("gate.partial_tree", what, fix, acceptable=True)
    for attempt in _of_this_change(submission, passes):
        yield from (Objection("gate.caveat", each, fails=False) for each in attempt.result.caveats)


def _of_this_change(submission: Submission, passes: Passes) -> list[CheckRun]:
    """The newest pass of each check, and its newest that was scrutinized, unless already merged."""
    chosen = []
    for name, attempts in passes.items():
        if name in submission.untouched:
            continue
        chosen += [attempts[0], *_scrutinized(attempts)[:1]]
    return [attempt for attempt in chosen if attempt.record.id not in submission.inherited]
