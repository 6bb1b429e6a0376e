"""How the outcomes of checks and of a runbook's steps are shown."""

from collections.abc import Sequence
from typing import Any

from boulder.checks.outcomes import Outcome, last_lines
from boulder.commands.report import Part, Report, faint, verdict
from boulder.repo.workspace import Workspace
from boulder.runs.results import counts_of
from boulder.text import duration, moment, tally


def outcome_json(workspace: Workspace, outcome: Outcome) -> dict[str, Any]:
    counts = counts_of(outcome)
    return {
        "name": outcome.name,
        "required": outcome.check.required,
        "status": outcome.status,
        "durationMs": outcome.duration_ms,
        "tests": counts and counts.to_json(),
        "reason": outcome.reason,
        "log": outcome.log and workspace.from_root(str(outcome.log)),
    }


def with_outcomes(report: Report, workspace: Workspace, outcomes: Sequence[Outcome]) -> Report:
    """Add the logs of what failed, and then the table, which so stays on the screen."""
    for outcome in outcomes:
        if not outcome.passed and outcome.log and (lines := last_lines(outcome.log)):
            log = workspace.shown(str(outcome.log))
            report.line(faint(f"--- {outcome.name}: the end of {log}"))
            report.block("\n".join(lines)).gap()
    return report.table([_row(outcome) for outcome in outcomes])


def _row(outcome: Outcome) -> list[Part]:
    remarks = [outcome.reason or tally(counts_of(outcome))]
    if outcome.status == "planned":
        remarks = [outcome.check.command, f"({outcome.reason})" if outcome.reason else ""]
    elif outcome.reused:
        remarks.append(f"(tree {outcome.reused.tree[:12]}, {moment(outcome.reused.time)})")
    if not outcome.check.required:
        remarks.append("(optional)")
    took = "reused" if outcome.reused and outcome.passed else duration(outcome.duration_ms)
    return [verdict(outcome.status), outcome.name, took, " ".join(filter(None, remarks))]
