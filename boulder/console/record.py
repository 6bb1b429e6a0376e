"""How `record` looks."""

from typing import TYPE_CHECKING, Any

from boulder.commands.report import Report, faint, verdict
from boulder.errors import named
from boulder.repo.workspace import Workspace

if TYPE_CHECKING:
    from boulder.verbs.record import Sealed


def record_report(workspace: Workspace, sealed: "Sealed", page: str) -> Report:
    """`page` is the reviewer's, in Markdown."""
    report = Report(sealed_json(sealed, page)).field("tree", sealed.tree)
    return with_record(report, workspace, sealed, page)


def sealed_json(sealed: "Sealed", page: str) -> dict[str, Any]:
    return {
        "id": sealed.id,
        "path": sealed.path,
        "tree": sealed.tree,
        "outcome": sealed.record.outcome,
        "signed": sealed.unsigned is None,
        "untrusted": sealed.untrusted,
        "supersedes": sealed.record.supersedes,
        "strays": list(sealed.strays),
        "pullRequest": page,
    }


def with_record(report: Report, workspace: Workspace, sealed: "Sealed", page: str) -> Report:
    path = workspace.shown(sealed.path)
    report.field("recorded", verdict(sealed.record.outcome)).field("record", path)
    if sealed.record.supersedes:
        report.field("supersedes", sealed.record.supersedes[:12])
    report.notes([sealed.untrusted] if sealed.untrusted else [])
    report.notes([f"The record is unsigned: {sealed.unsigned}."] if sealed.unsigned else [])
    if sealed.strays:
        what = f"Committing these would change the tree: {named(list(sealed.strays), 3)}."
        report.notes([f"{what} Put them in .gitignore, then verify and record again."])
    if sealed.record.outcome == "abandoned":
        return report
    report.gap().line(faint("For the pull request:")).gap()
    return report.block(page, indent="")
