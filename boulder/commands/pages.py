"""The pages that commands write beside their own output. Each is loaded only when it is wanted."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boulder.evidence.statements import Result, RunRecord
    from boulder.gate.audit import Audit
    from boulder.gate.rules import Gate
    from boulder.runs.project import Repo

_JOB_SUMMARY = "GITHUB_STEP_SUMMARY"


def for_pull_request(repo: "Repo", recorded: "RunRecord", base: str | None) -> str:
    from boulder.gate.page import review_text
    from boulder.review.change import review_just_recorded

    return review_text(review_just_recorded(repo, recorded, base))


def sum_up_result(result: "Result", title: str) -> None:
    if os.environ.get(_JOB_SUMMARY):
        from boulder.gate.page import result_text

        _append(result_text(result, title))


def sum_up_gate(repo: "Repo", gate: "Gate") -> None:
    if os.environ.get(_JOB_SUMMARY):
        from boulder.gate.page import review_text
        from boulder.gate.summary import review_gate

        _append(review_text(review_gate(repo, gate)))


def write_audit(repo: "Repo", path: str, audit: "Audit") -> None:
    from boulder.console.audit_page import write_page
    from boulder.review.history import reviews_in

    write_page(repo.workspace, path, audit, reviews_in(repo, audit))


def _append(text: str) -> None:
    with open(os.environ[_JOB_SUMMARY], "a", encoding="utf-8") as summary:
        summary.write(f"{text}\n\n")
