"""The audit as one page that loads nothing. Its policy allows its own style and script, by hash."""

import base64
import hashlib
import re
from collections import Counter
from importlib import resources
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from boulder.evidence.records import headline
from boulder.gate.audit import Audit, readable_config
from boulder.gate.classification import Commit
from boulder.gate.markup import to_html, visible
from boulder.gate.page import Page, page_of
from boulder.gate.review import Review, review_records
from boulder.repo.git import Git
from boulder.repo.patterns import ProtectedFromChange
from boulder.schema import timestamp
from boulder.text import counted, duration, moment

_PAGE_START = re.compile(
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


class _Entry(NamedTuple):
    commit: Commit
    review: Review | None = None
    page: Page | None = None

    @property
    def to_look_at(self) -> int:
        # A change's findings count once, at its last commit.
        if self.page is None or self.commit.status == "covered":
            return 0
        return self.page.to_look_at


def audit_html(git: Git, audit: Audit, name: str) -> str:
    """Return the page, with a review of each commit and of each record that accounts for none."""
    protected = ProtectedFromChange(readable_config(git, audit.head).protected)
    sends = {send.id: send for send in audit.sends}
    entries, others = [], []
    for commit in audit.commits:
        if commit.records:
            review = review_records("verified", commit.basis, commit.work, sends, protected)
            entries.append(_Entry(commit, review, page_of(review)))
        else:
            entries.append(_Entry(commit))
    used = {record_id for commit in audit.commits for record_id in commit.records}
    for record in audit.records:
        if record.id not in used and record.kind != "send":
            review = review_records("unconfirmed", [record], [record], sends, protected)
            others.append((record, review, page_of(review)))
    template = _environment().from_string(_resource("page.html"))
    return template.render(
        name=name,
        audit=audit,
        entries=entries,
        others=others,
        statuses=Counter(commit.status for commit in audit.commits),
        meanings=_MEANINGS,
        now=timestamp(),
        style=Markup(_resource("page.css")),
        script=Markup(_resource("filter.js")),
    )


def is_audit_page(start: bytes) -> bool:
    return _PAGE_START.match(start) is not None


def _environment() -> Environment:
    pages = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {each.__name__: each for each in (counted, duration, headline, moment)}
    pages.filters |= {
        "lines": lambda text: "\n".join(map(visible, text.split("\n"))),
        "html": lambda line: Markup(to_html(line)),
        "hashed": lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
    }
    return pages


def _resource(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")
