"""The reviewer's page: a review in plain words, and as Markdown. What is empty is left out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boulder.evidence.statements import Concern, Result, Round, Widening
from boulder.gate.markup import code, code_in, codes, listed, message, sentence, to_markdown, typed
from boulder.gate.review import (
    CheckRow,
    RecordedStep,
    RecordedTask,
    Review,
    ReviewVerdict,
    SentPacket,
    ShownWaiver,
    check_row,
    review_results,
)
from boulder.runs.conversation import UNSEEN_REWRITE
from boulder.scrutiny.findings import ON_TEST_STRENGTH
from boulder.text import counted, duration, tally

# Each kind of thing is cut on its own, so that fifty concerns of one kind never hide a waiver.
_MOST_OF_A_KIND = 4
_MOST_NAMES = 6
_MOST_WAIVED_NAMES = 8
_MOST_ROWS = 10
_MOST_TO_ACCEPT = 20
_MOST_DIFF_LINES = 30
# A task's first paragraph says what it is. What follows may be a pasted log, or source.
_END_OF_PARAGRAPH = re.compile(r"\n\s*\n|\n(?: {4}|\t)|```|~~~")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])")
_VERDICTS: dict[ReviewVerdict, tuple[str, str]] = {
    "verified": ("Verified", "The required checks passed on exactly these files."),
    "unconfirmed": ("Passed, but only by the author's word", ""),
    "refused": ("Not ready to merge", "The checks ran, but the base branch's rules are not met."),
    "unscrutinized": (
        "Not verified: not compared with the base",
        "The checks passed, but the old tests were not tried on the new code. "
        "Run `boulder verify`.",
    ),
    "blocked": (
        "Not verified: the passing tests are in question",
        "The checks passed, but what is below has to be mended, or accepted by a person with "
        '`boulder verify --waive "REASON"`.',
    ),
    "failed": ("Not verified: the checks failed", ""),
    "stale": (
        "Not verified: the files changed after the checks ran",
        "Run `boulder verify --record` again.",
    ),
    "missing": (
        "Not verified: no complete result for these files",
        "Run `boulder verify --record`.",
    ),
    "abandoned": ("Not verified: the work was given up", ""),
}
_ALERTS = {
    "gate.base_missing": "No base",
    "gate.callee_changed": "Check's script changed",
    "gate.check_changed": "Check redefined",
    "gate.check_dropped": "Check dropped",
    "gate.definition_differs": "Another command ran",
    "gate.keys_changed": "New signing key",
    "gate.not_scrutinized": "Not compared with the base",
    "gate.partial_tree": "Files missing",
    "gate.policy_relaxed": "Policy loosened",
    "gate.record_altered": "Evidence altered",
    "gate.record_deleted": "Evidence deleted",
    "gate.run_required": "No recorded task",
    "gate.uncommitted": "Uncommitted work",
    "gate.untrusted_key": "Waiver not trusted",
}
_UNPASSED = {
    "failed": "failed",
    "timeout": "timed out",
    "not-run": "did not run",
    "missing": "has no result",
}


class Item(NamedTuple):
    """One entry of a list on the page. Its text and details are lines, as markup.py has them."""

    label: str
    text: str
    blocking: bool = False
    details: Sequence[str] = ()
    stands_for: int = 1  # more than one where a list was cut


@dataclass(frozen=True)
class Page:
    """What to look at first, the facts of the change, and where they come from."""

    points: list[Item]
    facts: list[Item]
    source: str

    @property
    def to_look_at(self) -> int:
        return sum(point.stands_for for point in self.points)


def page_of(review: Review) -> Page:
    points = sorted(_points(review), key=lambda point: not point.blocking)
    return Page(points, [fact for fact in _facts(review) if fact.text], _source(review))


def review_text(review: Review) -> str:
    """Return the page as Markdown, for a pull request or the gate's job."""
    page = page_of(review)
    heading, lead = _VERDICTS[review.verdict]
    if review.verdict == "verified" and page.points:
        heading += f", with {counted(page.to_look_at, 'thing')} to look at"
    if review.verdict == "verified" and any(row.earlier for row in review.checks):
        lead = "The required checks passed on these files, or earlier on the same inputs."
    return _markdown(heading, to_markdown(message(f"{lead} {review.why or ''}")), page)


def result_text(result: Result, title: str) -> str:
    """Return one job's result as Markdown. It may be a shard, so it gives no verdict."""
    table = ["| Check | Status | Tests | Time |", "|---|---|---|---|"]
    for row in map(check_row, result.configuration):
        status = row.status if row.required else f"{row.status} (optional)"
        took = "reused" if row.earlier else duration(row.duration_ms)
        cells = [row.name, status, tally(row.tests) or row.reason or "", took]
        table.append(f"| {' | '.join(to_markdown(typed(cell)) for cell in cells)} |")
    page = page_of(review_results("unconfirmed", [result]))
    return _markdown(f"{result.result}: {to_markdown(typed(title))}", "\n".join(table), page)


def _markdown(heading: str, opening: str, page: Page) -> str:
    blocks = [f"### {heading}", opening]
    if page.points:
        blocks += ["#### Look at first", _markdown_list(page.points)]
    if page.points and page.facts:
        blocks.append("#### The change")
    blocks += [_markdown_list(page.facts), to_markdown(page.source)]
    return "\n\n".join(filter(None, blocks))


def _markdown_list(items: list[Item]) -> str:
    lines = []
    for item in items:
        label = f"{item.label} (blocks)" if item.blocking else item.label
        lines.append(f"- **{label}:** {to_markdown(item.text)}")
        lines += ["  - " + _LIST_MARKER.sub(r"\1\\\2", to_markdown(each)) for each in item.details]
    return "\n".join(lines)


# Look at first: only what a reader can act on. What the tools cannot see is a fact of the change.


def _points(review: Review) -> Iterator[Item]:
    yield from _cut([_unpassed(row) for row in review.checks if row.status in _UNPASSED])
    yield from _cut([Item("Problem", message(each), blocking=True) for each in review.problems])
    waivers = [_as_judged(_waiver(each), "gate.waived", review) for each in review.waivers]
    yield from _cut(waivers, _MOST_TO_ACCEPT)
    if review.protected:
        point = Item("Protected path changed", f"{codes(review.protected, _MOST_TO_ACCEPT)}.")
        yield _as_judged(point, "gate.protected_path", review)
    if review.outside_scope:
        yield Item("Outside the planned scope", f"{codes(review.outside_scope, _MOST_TO_ACCEPT)}.")
    yield from _cut(list(_alerts(review)), _MOST_TO_ACCEPT)
    yield from _concerns(review)


def _unpassed(row: CheckRow) -> Item:
    text = f"{code(row.name)} {_UNPASSED[row.status]}"
    if row.reason:
        text += f": {message(row.reason)}"
    return Item("Check" if row.required else "Optional check", sentence(text), row.required)


def _waiver(waiver: ShownWaiver) -> Item:
    most = _MOST_TO_ACCEPT if waiver.rewrites or waiver.diffs else _MOST_OF_A_KIND
    details = []
    for concern in waiver.concerns[:most]:
        details.append(_concern_line(concern))
        if rewrite := waiver.rewrites.get(concern.test or ""):
            details.append(f"Before: {codes(rewrite.before, _MOST_WAIVED_NAMES) or 'nothing'}")
            details.append(f"After: {codes(rewrite.after, _MOST_WAIVED_NAMES) or 'nothing'}")
        if concern.id == UNSEEN_REWRITE and (diff := waiver.diffs.get(concern.place)):
            details += map(code, diff[:_MOST_DIFF_LINES])
            if len(diff) > _MOST_DIFF_LINES:
                details.append(
                    f"{len(diff) - _MOST_DIFF_LINES} more, which {code('--json')} lists."
                )
    if rest := [concern.test or concern.path or concern.id for concern in waiver.concerns[most:]]:
        details.append(f"Also {codes(rest, _MOST_WAIVED_NAMES)}.")
    return Item("Waived", f"“{typed(waiver.reason)}”", details=details)


def _as_judged(point: Item, rule: str, review: Review) -> Item:
    """Add whether a maintainer has to accept what this rule of the gate found, or has done so."""
    alert = next((alert for alert in review.alerts if alert.id == rule), None)
    if alert and alert.blocking:
        return point._replace(text=f"{point.text} A maintainer has to accept this.", blocking=True)
    if alert and alert.accepted:
        return _accepted(point)
    return point


def _accepted(point: Item) -> Item:
    return point._replace(text=f"{point.text} A maintainer accepted this.", blocking=False)


def _alerts(review: Review) -> Iterator[Item]:
    for alert in review.alerts:
        if alert.message and alert.id != "gate.caveat":
            point = Item(
                _ALERTS.get(alert.id, "Merge rule"), message(alert.message), alert.blocking
            )
            yield _accepted(point) if alert.accepted else point


def _concerns(review: Review) -> Iterator[Item]:
    for kind in dict.fromkeys(concern.id for concern in review.concerns):
        points = [_concern(c, review.quoted.get(c.place)) for c in review.concerns if c.id == kind]
        for point in _cut(points):
            # Only a maintainer can have let a blocking concern through the gate.
            yield _accepted(point) if point.blocking and review.verdict == "verified" else point


def _concern(concern: Concern, quoted: str | None) -> Item:
    if quoted is None or concern.id not in ON_TEST_STRENGTH:
        return Item(_label(concern.id), _concern_line(concern), concern.blocking)
    text = message(concern.message, concern.test or concern.path)
    line = f"{code(concern.place)}: {code(quoted)}"
    return Item(_label(concern.id), text, concern.blocking, [line])


def _label(concern_id: str) -> str:
    from boulder.scrutiny.rules import kinds  # it loads the parsers

    kind = kinds().get(concern_id)  # a record may be from another release
    return kind.label if kind else "Concern"


def _concern_line(concern: Concern) -> str:
    """Return a concern's message, and its file unless the message names it."""
    text, path = message(concern.message, concern.test or concern.path), concern.path
    if path is None or any(name == path or name.startswith(f"{path}::") for name in code_in(text)):
        return text
    return f"{text} See {code(concern.place)}."


def _cut(points: list[Item], most: int = _MOST_OF_A_KIND) -> list[Item]:
    if len(points) <= most + 1:
        return points
    rest = points[most:]
    text = f"{len(rest)} more, which {code('--json')} lists."
    blocking = any(point.blocking for point in rest)
    return [*points[:most], Item(rest[0].label, text, blocking, stands_for=len(rest))]


# The change.


def _facts(review: Review) -> Iterator[Item]:
    tasks = review.work[-_MOST_ROWS:]
    for work in tasks:
        if work.task:
            opening = _END_OF_PARAGRAPH.split(work.task.strip(), maxsplit=1)[0]
            yield Item("Task", typed(re.sub(r"^#+ ", "", opening) or "(pasted text)"))
        yield from (Item("Step", _step(step)) for step in work.steps)
        yield Item("Planned scope", codes(work.planned, _MOST_NAMES))
        yield from _rows("Scope widened", [_widening(each) for each in work.widenings])
    yield Item("Changed", codes(review.changed, _MOST_NAMES))
    renames = [f"{code(each.old)} to {code(each.new)}" for each in review.renames]
    yield from _rows("Renamed", renames)
    passed = [_passed(row) for row in review.checks if row.status == "passed"]
    yield Item("Checks passed", listed(passed[:_MOST_ROWS], ", ", more=len(passed) - _MOST_ROWS))
    yield from _test_facts(review)
    for work in tasks:
        yield from _rows("Executor's round", [_round(each) for each in work.rounds])
        yield Item("Failed attempts", _failed_attempts(work))
        yield from _rows("Decision", [typed(each) for each in work.decisions])
        yield from _rows("Lesson", [typed(each) for each in work.lessons])
    yield from _rows("Left this repo", [_packet(each) for each in review.sends])


def _rows(label: str, lines: list[str]) -> list[Item]:
    return _cut([Item(label, line) for line in lines], _MOST_ROWS)


def _round(each: Round) -> str:
    found = [typed(each.outcome), codes(each.concerns, 3)]
    if each.failures:
        found.append(counted(len(each.failures), "failure"))
    if each.outside:
        found.append(f"strayed to {codes(each.outside, 3)}")
    return f"{each.number}, by {code(each.executor)}: {', '.join(filter(None, found))}"


def _step(step: RecordedStep) -> str:
    text = ": ".join(filter(None, [typed(step.text), step.run and code(step.run)]))
    return f"{text} (checked by {code(step.check)})" if step.check else text


def _widening(widening: Widening) -> str:
    scope = codes(widening.added or widening.allow, _MOST_NAMES) if widening.allow else "every file"
    if widening.files and widening.files != widening.added:
        return f"to {scope}, which let in {codes(widening.files, _MOST_NAMES)}"
    return f"to {scope}"


def _passed(row: CheckRow) -> str:
    remarks = ", ".join(filter(None, [tally(row.tests), "earlier" if row.earlier else ""]))
    return f"{code(row.name)} ({remarks})" if remarks else code(row.name)


def _test_facts(review: Review) -> Iterator[Item]:
    proofs = [command for work in review.work for command in work.proofs]
    edited = [command for work in review.work for command in work.edited_proofs]
    # A command that failed only for want of a name has proved nothing.
    proved = review.proved or ([] if review.not_loaded else proofs)
    when = "when this change is missing or wrong"
    if len(proved) == 1:
        yield Item("Proved", f"{code(proved[0])} fails {when}")
    elif proved:
        yield Item("Proved", f"{len(proved)} tests fail {when}: {codes(proved, _MOST_NAMES)}")
    if proved != proofs:
        yield Item("Seen to fail before the work", codes(proofs, _MOST_NAMES))
    yield Item("Edited after it was seen to fail", codes(edited, _MOST_NAMES))
    yield Item("Could not load on the old code", codes(review.not_loaded, _MOST_NAMES))
    yield Item("Tests added", _added(review))
    yield Item("Tests removed", codes(review.removed, 2 * _MOST_NAMES))
    yield Item("Changed lines run by tests", _lines_run(review))
    if review.mutants.tried:
        yield Item("Bugs planted to try the tests", review.mutants.extent)
    yield Item("Changed, and run by no check", codes(review.unexercised, 2 * _MOST_NAMES))
    yield from _rows("Could not be examined", [message(each) for each in review.unknown])
    yield from _rows("Caveat", [message(a.message) for a in review.alerts if a.id == "gate.caveat"])
    ran_tests = any(row.tests and not row.earlier for row in review.checks)
    if ran_tests and review.base is None and review.verdict in ("verified", "unconfirmed"):
        yield Item("Not examined", "whether the old tests still pass on the new code")


def _added(review: Review) -> str:
    """List the new tests, but for those that are already named as proved."""
    others = [test for test in review.added if test not in review.proved[:_MOST_NAMES]]
    if others == review.added:
        return codes(others, _MOST_NAMES)
    proved = f"{len(review.added) - len(others)}, proved above"
    return f"{proved}, and {codes(others, _MOST_NAMES)}" if others else proved


def _lines_run(review: Review) -> str:
    if len(review.lines) == 1:
        return f"{review.lines[0].run} of {review.lines[0].changed}"
    shards = review.lines[:_MOST_ROWS]
    return "; ".join(f"{s.run} of {s.changed} in {codes(s.checks, 3)}" for s in shards)


def _failed_attempts(work: RecordedTask) -> str:
    if not work.failed_attempts:
        return ""
    if not work.failures:
        return str(work.failed_attempts)
    failures = [message(failure) for failure in work.failures[:3]]
    if len(work.failures) > 3:
        failures.append(f"and {len(work.failures) - 3} more")
    return f"{work.failed_attempts} ({'; '.join(failures)})"


def _packet(sent: SentPacket) -> str:
    size = "a packet" if sent.size is None else f"{sent.size:,} bytes"
    text = f"{size} for {code(sent.adapter)}"
    if sent.destination and sent.outcome != "exported":
        text += f" at {code(sent.destination)}"
    return f"{text} ({typed(sent.outcome)})"


def _source(review: Review) -> str:
    parts = ["Checked in CI"] if review.seen_by_ci else []
    if review.base:
        parts.append(f"Compared with {code(review.base[:12])}")
    for record in review.records[-_MOST_NAMES:]:
        signed = "not signed by a trusted key"
        if record.signer is not None:
            signed = f"signed by {typed(record.signer)}"
        parts.append(f"Boulder record {code(record.id[:12])}, {signed}")
    return " ".join(map(sentence, parts))
