"""The audit as one page that loads nothing. Its policy allows its own style and script, by hash."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from boulder.console.page import Page, page_of
from boulder.console.spans import Line, visible
from boulder.evidence.records import headline
from boulder.gate.audit import Audit
from boulder.gate.commits import Commit
from boulder.repo.workspace import Workspace
from boulder.review.history import other_records
from boulder.review.model import Review
from boulder.schema import timestamp
from boulder.text import counted, duration, moment, tally

_EARLIER_PAGE = re.compile(
    rb"(?s)(?:\xef\xbb\xbf)?\s*<!doctype html>.*default-src 'none'.*<title>Audit of "
)
_MEANINGS = {
    "verified": "A trusted record says that the required checks passed on this commit's files.",
    "verified-before-merge": (
        "The same change passed on an earlier base. The merged files were not tested together."
    ),
    "covered": "A step inside a change that was verified as a whole. It was not tested alone.",
    "no-record": "No trusted record accounts for this commit.",
}


@dataclass(frozen=True)
class _Entry:
    commit: Commit
    review: Review | None
    page: Page | None

    @property
    def to_look_at(self) -> int:
        """A change's findings count once, at its last commit."""
        if self.page is None or self.commit.status == "covered":
            return 0
        return self.page.to_look_at


def write_page(
    workspace: Workspace, typed: str, audit: Audit, reviews: Mapping[str, Review]
) -> None:
    page = audit_page(audit, reviews).encode(errors="replace")
    workspace.write_report(typed, page, lambda start: _EARLIER_PAGE.match(start) is not None)


def audit_page(audit: Audit, reviews: Mapping[str, Review]) -> str:
    pages = {key: page_of(review) for key, review in reviews.items()}
    style, script = _resource("page.css"), _resource("filter.js")
    return (
        _environment()
        .from_string(_resource("page.html"))
        .render(
            audit=audit,
            entries=[_Entry(c, reviews.get(c.id), pages.get(c.id)) for c in audit.commits],
            others=[
                (record, reviews[record.id], pages[record.id]) for record in other_records(audit)
            ],
            statuses=Counter(commit.status for commit in audit.commits),
            meanings=_MEANINGS,
            now=timestamp(),
            style=Markup(style),
            script=Markup(script),
        )
    )


def _environment() -> Environment:
    pages = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {each.__name__: each for each in (counted, duration, headline, moment, tally)}
    pages.filters |= {"lines": _lines, "spans": _spans, "hashed": _hashed}
    return pages


def _resource(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _lines(text: str) -> str:
    return "\n".join(map(visible, text.split("\n")))


def _spans(line: Line) -> Markup:
    forms = {"text": "{}", "code": "<code>{}</code>"}
    return Markup("".join(forms[span.kind].format(escape(span.text)) for span in line))


def _hashed(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
