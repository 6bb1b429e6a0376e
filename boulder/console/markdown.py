"""The reviewer's page as Markdown, for a pull request and a CI job. Users' text stays text."""

import re
from collections.abc import Iterable

from boulder.commands.report import Report
from boulder.console.attention import Point
from boulder.console.page import Row, heading, lead, page_of
from boulder.console.spans import Line, Span, typed
from boulder.evidence.statements import Result
from boulder.review.model import CheckRow, Review
from boulder.review.reading import check_row, findings_in
from boulder.text import duration, tally

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(r"[&<>\\`*_\[\]|~$#]")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])")
_WORD = re.compile(r"([^\s&<>\\`*|()\[\]\"“”,;]*[^\s&<>\\`*|()\[\]\"“”,;.!?])")
# GitHub acts on these after it has read the Markdown, so no escape stops it. A code span does.
_LIVE = re.compile(r"@|#\d|\bGH-\d|://|www\.|(?:mailto|xmpp):|:[\w+-]+:", re.IGNORECASE)


def summary_report(review: Review) -> Report:
    text = review_text(review)
    return Report(review.to_json() | {"markdown": text}).block(text, indent="")


def review_text(review: Review) -> str:
    page = page_of(review)
    return _blocks(
        f"### {heading(review, page)}",
        inline(lead(review)),
        *_points(page.points),
        *_rows(page.rows, titled=bool(page.points)),
        inline(page.provenance),
    )


def result_text(result: Result, title: str) -> str:
    """One job's result. It may be a shard, so it gives no verdict on the change."""
    checks = [check_row(entry) for entry in result.configuration]
    page = page_of(Review(verdict="unconfirmed", **findings_in([result])))
    return _blocks(
        f"### {result.result}: {inline([typed(title)])}",
        _table(checks),
        *_points(page.points),
        *_rows(page.rows, titled=bool(page.points)),
        inline(page.provenance),
    )


def inline(spans: Line) -> str:
    """One line that Markdown shows as it is."""
    return "".join(map(_span, _merged(piece for span in _merged(spans) for piece in _inert(span))))


def _blocks(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _points(points: list[Point]) -> list[str]:
    if not points:
        return []
    lines = []
    for point in points:
        label = f"{point.label} (blocks)" if point.blocking else point.label
        lines.append(f"- **{label}:** {inline(point.text)}")
        for detail in point.details:
            lines.append("  - " + _LIST_MARKER.sub(r"\1\\\2", inline(detail)))
    return ["#### Look at first", "\n".join(lines)]


def _rows(rows: list[Row], *, titled: bool) -> list[str]:
    listed = "\n".join(f"- **{row.label}:** {inline(row.text)}" for row in rows)
    if rows and titled:
        return ["#### The change", listed]
    return [listed]


def _table(checks: list[CheckRow]) -> str:
    lines = ["| Check | Status | Tests | Time |", "|---|---|---|---|"]
    for row in checks:
        status = row.status if row.required else f"{row.status} (optional)"
        took = "reused" if row.earlier else duration(row.duration_ms)
        cells = [row.name, status, tally(row.tests) or row.reason or "", took]
        lines.append(f"| {' | '.join(inline([typed(cell)]) for cell in cells)} |")
    return "\n".join(lines)


def _inert(span: Span) -> Line:
    """With each mention, reference, link and emoji set as code."""
    if span.kind == "code":
        return [span]
    return [Span(word, "code" if _LIVE.search(word) else "text") for word in _WORD.split(span.text)]


def _merged(spans: Iterable[Span]) -> Line:
    """Two code spans side by side would be read as one with backticks in it."""
    merged: Line = []
    for span in spans:
        if merged and merged[-1].kind == span.kind:
            merged[-1] = Span(merged[-1].text + span.text, span.kind)
        elif span.text:
            merged.append(span)
    return merged


def _span(span: Span) -> str:
    if span.kind == "text":
        return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), span.text)
    longest = max(map(len, re.findall("`+", span.text)), default=0)
    if not longest:
        return f"`{span.text}`"
    fence = "`" * (longest + 1)
    return f"{fence} {span.text} {fence}"
