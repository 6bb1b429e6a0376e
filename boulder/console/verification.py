"""How `verify` looks."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from boulder.checks.outcomes import Outcome, last_lines
from boulder.commands.record import sealed_json, with_record
from boulder.commands.report import Part, Report, faint, verdict
from boulder.commands.status import with_advice
from boulder.console.scrutiny import with_findings
from boulder.errors import EXIT_FAILED
from boulder.evidence.statements import Reuse
from boulder.repo.workspace import Workspace
from boulder.runs.results import counts_of
from boulder.text import duration, moment, tally

if TYPE_CHECKING:
    from boulder.verbs.verify import Verification


def verify_report(workspace: Workspace, done: "Verification", page: str = "") -> Report:
    """`page` is the reviewer's, if the result was recorded."""
    report = Report(_verification_json(workspace, done, page))
    with_outcomes(report, workspace, done.outcomes, _reused(done))
    with_findings(report, done.findings)
    report.items("problems", _other_problems(done))
    report.notes(done.notes).field("result", verdict(done.word))
    if done.evidence:
        report.field("tree", done.evidence.tree).field(
            "evidence", workspace.shown(done.evidence.path)
        )
    if done.sealed:
        with_record(report, workspace, done.sealed, page)
    if done.has_failed:
        report.exit_code = EXIT_FAILED
    return with_advice(report, done.advice)


def _verification_json(workspace: Workspace, done: "Verification", page: str) -> dict[str, Any]:
    stored = done.evidence
    scrutiny = stored.result.scrutiny if stored else None
    return {
        "result": done.word,
        "verdict": stored and stored.verdict.kind,
        "tree": stored and stored.tree,
        "evidence": stored and stored.path,
        "signed": bool(stored and stored.signed),
        "checks": [_check_json(workspace, o, _reused(done).get(o.name)) for o in done.outcomes],
        "absent": stored.result.absent if stored else [],
        "caveats": stored.result.caveats if stored else [],
        "problems": stored.result.problems if stored else [],
        "scrutiny": scrutiny and scrutiny.to_json(),
        "scrutinyNotRun": (done.findings or None) if isinstance(done.findings, str) else None,
        "waivers": [waiver.to_json() for waiver in stored.result.waivers] if stored else [],
        "notes": done.notes,
        "record": done.sealed and sealed_json(done.sealed, page),
    }


def _reused(done: "Verification") -> dict[str, Reuse]:
    return {outcome.name: outcome.reused for outcome in done.outcomes if outcome.reused}


def _check_json(workspace: Workspace, outcome: Outcome, reused: Reuse | None) -> dict[str, Any]:
    return {**outcome_json(workspace, outcome), "reused": reused and reused.to_json()}


def _other_problems(done: "Verification") -> list[str]:
    """Those that are not shown as concerns."""
    if done.evidence is None:
        return []
    result = done.evidence.result
    shown = [concern.message for concern in result.scrutiny.blockers] if result.scrutiny else []
    return [problem for problem in result.problems if problem not in shown]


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


def with_outcomes(
    report: Report,
    workspace: Workspace,
    outcomes: Sequence[Outcome],
    reused: Mapping[str, Reuse] | None = None,
) -> Report:
    """The logs of what failed come first, so that the table is what stays on the screen."""
    for outcome in outcomes:
        if not outcome.passed and outcome.log and (lines := last_lines(outcome.log)):
            report.line(
                faint(f"--- {outcome.name}: the end of {workspace.shown(str(outcome.log))}")
            )
            report.block("\n".join(lines)).gap()
    return report.table([_row(o, (reused or {}).get(o.name)) for o in outcomes])


def _row(outcome: Outcome, reused: Reuse | None) -> list[Part]:
    remarks = [outcome.reason or tally(counts_of(outcome))]
    if outcome.status == "planned":
        remarks = [outcome.check.command, f"({outcome.reason})" if outcome.reason else ""]
    elif reused:
        remarks.append(f"(tree {reused.tree[:12]}, {moment(reused.time)})")
    if not outcome.check.required:
        remarks.append("(optional)")
    took = "reused" if reused and outcome.passed else duration(outcome.duration_ms)
    return [verdict(outcome.status), outcome.name, took, " ".join(filter(None, remarks))]
