"""A review in a reviewer's words. Markdown and the audit page both show this, and nothing empty."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from boulder.console.attention import Point, points_of
from boulder.console.spans import Line, code, codes, joined, line, message, sentence, typed
from boulder.evidence.statements import Widening
from boulder.review.model import CheckRow, Departure, LinesRun, RecordedTask, Review, Verdict
from boulder.text import counted, tally

_MOST_NAMES = 6
_MOST_ROWS = 10
# A task's first paragraph says what it is. What follows may be a pasted log, or source.
_END_OF_PARAGRAPH = re.compile(r"\n\s*\n|\n(?: {4}|\t)|```|~~~")
_VERDICTS: dict[Verdict, tuple[str, str]] = {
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


class Row(NamedTuple):
    label: str
    text: Line


@dataclass(frozen=True)
class Page:
    points: list[Point]
    rows: list[Row]
    provenance: Line

    @property
    def to_look_at(self) -> int:
        return sum(point.stands_for for point in self.points)


def page_of(review: Review) -> Page:
    rows = [
        *(row for work in review.work[-_MOST_ROWS:] for row in _plan_rows(work)),
        *_change_rows(review),
        *_test_rows(review),
        *(row for work in review.work[-_MOST_ROWS:] for row in _history_rows(work)),
        *_cut([Row("Left this repo", _departure(each)) for each in review.sends]),
    ]
    return Page(points_of(review), rows, _provenance(review))


def heading(review: Review, page: Page) -> str:
    words = _VERDICTS[review.verdict][0]
    if review.verdict == "verified" and page.points:
        return f"{words}, with {counted(page.to_look_at, 'thing')} to look at"
    return words


def lead(review: Review) -> Line:
    if review.verdict == "verified" and any(row.earlier for row in review.checks):
        return line("The required checks passed on these files, or earlier on the same inputs.")
    return message(f"{_VERDICTS[review.verdict][1]} {review.why or ''}")


def task_line(task: str) -> Line:
    opening = _END_OF_PARAGRAPH.split(task.strip(), maxsplit=1)[0]
    return line(typed(re.sub(r"^#+ ", "", opening) or "(pasted text)"))


def _plan_rows(work: RecordedTask) -> Iterator[Row]:
    if work.task:
        yield Row("Task", task_line(work.task))
    if work.planned:
        yield Row("Planned scope", codes(work.planned, _MOST_NAMES))
    yield from _cut([Row("Scope widened", _widening(each)) for each in work.widenings])


def _widening(widening: Widening) -> Line:
    text = line("to ", codes(widening.added or widening.allow, _MOST_NAMES))
    if not widening.allow:
        text = line("to every file")
    if widening.files and widening.files != widening.added:
        return line(text, ", which let in ", codes(widening.files, _MOST_NAMES))
    return text


def _change_rows(review: Review) -> Iterator[Row]:
    if review.changed:
        yield Row("Changed", codes(review.changed, _MOST_NAMES))
    if passed := [_passed(row) for row in review.checks if row.status == "passed"]:
        text = joined(passed[:_MOST_ROWS], ", ")
        if len(passed) > _MOST_ROWS:
            text = line(text, f" and {len(passed) - _MOST_ROWS} more")
        yield Row("Checks passed", text)


def _passed(row: CheckRow) -> Line:
    remarks = [tally(row.tests), "earlier" if row.earlier else ""]
    if remark := ", ".join(filter(None, remarks)):
        return line(code(row.name), f" ({remark})")
    return line(code(row.name))


def _test_rows(review: Review) -> Iterator[Row]:
    proofs = [command for work in review.work for command in work.proofs]
    edited = [command for work in review.work for command in work.edited_proofs]
    # A command that failed only for want of a name has proved nothing.
    proved = review.proved or ([] if review.not_loaded else proofs)
    if proved:
        yield Row("Proved", _proved(proved))
    if proofs and proved != proofs:
        yield Row("Seen to fail before the work", codes(proofs, _MOST_NAMES))
    if edited:
        yield Row("Edited after it was seen to fail", codes(edited, _MOST_NAMES))
    if review.not_loaded:
        yield Row("Could not load on the old code", codes(review.not_loaded, _MOST_NAMES))
    if review.added:
        yield Row("Tests added", _added(review))
    if review.removed:
        yield Row("Tests removed", codes(review.removed, 2 * _MOST_NAMES))
    if review.lines:
        shown = [_lines_run(each, alone=len(review.lines) == 1) for each in review.lines]
        yield Row("Changed lines run by tests", joined(shown[:_MOST_ROWS], "; "))
    if review.unexercised:
        yield Row("Changed, and run by no check", codes(review.unexercised, 2 * _MOST_NAMES))
    ran_tests = any(row.tests and not row.earlier for row in review.checks)
    if ran_tests and review.base is None and review.verdict in ("verified", "unconfirmed"):
        yield Row("Not examined", line("whether the old tests still pass on the new code"))


def _proved(tests: list[str]) -> Line:
    if len(tests) == 1:
        return line(code(tests[0]), " fails without this change, and passes with it")
    what = f"{len(tests)} tests fail without this change, and pass with it: "
    return line(what, codes(tests, _MOST_NAMES))


def _added(review: Review) -> Line:
    """Those that are named as proved are not named again."""
    named = set(review.proved[:_MOST_NAMES])
    others = [test for test in review.added if test not in named]
    if others == review.added:
        return codes(others, _MOST_NAMES)
    proved = f"{len(review.added) - len(others)}, proved above"
    if not others:
        return line(proved)
    return line(f"{proved}, and ", codes(others, _MOST_NAMES))


def _lines_run(lines: LinesRun, *, alone: bool) -> Line:
    if alone:
        return line(f"{lines.run} of {lines.changed}")
    return line(f"{lines.run} of {lines.changed} in ", codes(lines.checks, 3))


def _history_rows(work: RecordedTask) -> Iterator[Row]:
    if work.failed_attempts:
        text = line(str(work.failed_attempts))
        if work.failures:
            text = line(text, " (", joined(map(message, work.failures[:3]), "; "), _rest(work), ")")
        yield Row("Failed attempts", text)
    yield from _cut([Row("Decision", line(typed(each))) for each in work.decisions])
    yield from _cut([Row("Lesson", line(typed(each))) for each in work.lessons])


def _rest(work: RecordedTask) -> str:
    if len(work.failures) > 3:
        return f"; and {len(work.failures) - 3} more"
    return ""


def _departure(sent: Departure) -> Line:
    text = line("a packet for ", code(sent.adapter))
    if sent.size is not None:
        text = line(f"{sent.size:,} bytes for ", code(sent.adapter))
    if sent.destination and sent.outcome != "exported":
        text = line(text, " at ", code(sent.destination))
    return line(text, " (", typed(sent.outcome), ")")


def _cut(rows: list[Row]) -> list[Row]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], Row(rows[0].label, line(f"{len(rows) - _MOST_ROWS} more"))]


def _provenance(review: Review) -> Line:
    parts = []
    if review.seen_by_ci:
        parts.append(line("Checked in CI"))
    if review.base:
        parts.append(line("Compared with ", code(review.base[:12])))
    for record in review.records[-_MOST_NAMES:]:
        signed = line("not signed by a trusted key")
        if record.signer is not None:
            signed = line("signed by ", typed(record.signer))
        parts.append(line("Boulder record ", code(record.id[:12]), ", ", signed))
    return joined(map(sentence, parts), " ")
