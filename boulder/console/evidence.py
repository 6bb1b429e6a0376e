"""How records and the gate look."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from boulder.commands.report import Report, verdict
from boulder.errors import EXIT_FAILED
from boulder.evidence.keys import TRUSTED_KEYS, PublicKey
from boulder.evidence.records import Record
from boulder.evidence.statements import Result, RunRecord, SendRecord
from boulder.repo.workspace import Workspace
from boulder.text import duration, moment, tally

if TYPE_CHECKING:
    from boulder.gate.check import Gate


def record_json(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "status": record.status,
        "kind": record.kind,
        "tree": record.tree or None,
        "time": record.time or None,
        "signer": record.signer,
        "summary": record.summary,
    }


def list_report(records: Sequence[Record]) -> Report:
    report = Report([record_json(record) for record in records])
    if not records:
        return report.line("No records yet. `boulder verify --record` makes one.")
    report.table(
        [[r.id[:12], moment(r.time), verdict(r.status), r.kind, r.summary] for r in records]
    )
    has_strangers = any(record.status == "unknown-key" for record in records)
    return report.notes(["`boulder evidence trust NAME` makes your key known."] * has_strangers)


def show_report(record: Record) -> Report:
    content = record.predicate
    data = record_json(record) | {"predicate": content and content.to_json()}
    report = Report(data, EXIT_FAILED if record.status == "invalid" else 0)
    signer = f", signed by {record.signer}" if record.signer else ""
    report.field("record", record.id).field("status", verdict(record.status), signer)
    if content is None:
        return report.line(record.summary)
    report.field("time", moment(record.time)).field("tree", record.tree)
    match content:
        case RunRecord():
            return _with_run(report, content)
        case SendRecord():
            report.field(content.delivery, record.summary).field("destination", content.destination)
            return (
                report.field("sha256", content.packet_sha256).line("packet:").block(content.packet)
            )
        case Result():
            return _with_result(report, content)


def trust_report(workspace: Workspace, name: str, key: PublicKey, is_new: bool) -> Report:
    report = Report({"name": name, "keyid": key.id, "path": TRUSTED_KEYS, "added": is_new})
    report.field("trusted" if is_new else "already trusted", f"{name} ({key.id})")
    report.line("The gate accepts it once this is on the base branch.")
    return report.next(f"git add {shlex.quote(workspace.shown(TRUSTED_KEYS))}")


def retire_report(workspace: Workspace, name: str, key: PublicKey, is_new: bool) -> Report:
    report = Report({"name": name, "keyid": key.id, "path": TRUSTED_KEYS, "retired": is_new})
    report.field("retired" if is_new else "already retired", f"{name} ({key.id})")
    report.line(
        "The gate refuses it once this is on the base branch. What has merged still counts."
    )
    return report.next(f"git add {shlex.quote(workspace.shown(TRUSTED_KEYS))}")


def gate_report(gate: "Gate") -> Report:
    data = {
        "passed": gate.passed,
        "tree": gate.tree,
        "required": list(gate.required),
        "unaffected": gate.unaffected,
        "findings": [finding.to_json() for finding in gate.findings],
    }
    report = Report(data, 0 if gate.passed else EXIT_FAILED)
    for finding in gate.findings:
        report.line(verdict(finding.severity), f" {finding.id}: {finding.message}")
    if gate.tree:
        report.field("tree", gate.tree).field("required", ", ".join(gate.required) or "nothing")
    if gate.unaffected:
        report.field("passed earlier on the same inputs", ", ".join(gate.unaffected))
    return report.field("gate", verdict("PASSED" if gate.passed else "FAILED"))


def _with_run(report: Report, run: RunRecord) -> Report:
    report.field("outcome", verdict(run.outcome)).field("profile", str(run.profile.get("id")))
    if run.supersedes:
        report.field("supersedes", run.supersedes[:12])
    if run.task:
        report.line("task:").block(run.task)
    report.items("changed", run.changed_files, most=50).items("critic", run.critic_notes)
    report.items("sends", [f"{s.id[:12]} {s.adapter} ({s.lane}): {s.outcome}" for s in run.sends])
    report.items("failures on the way", [failure.summary for failure in run.failures])
    report.items("decisions", run.decisions).items("lessons", run.lessons)
    lanes = run.lane_evidence.values()
    if absent := [kind for lane in lanes for kind, state in lane.items() if state == "absent"]:
        report.field("lane evidence absent", ", ".join(absent))
    return _with_result(report, run.result) if run.result else report


def _with_result(report: Report, result: Result) -> Report:
    facts = {check.name: check.annotations for check in result.configuration}
    report.field("result", verdict(result.result)).table(
        [
            [verdict(f.status), name, duration(f.duration_ms), tally(f.tests), f.command]
            for name, f in facts.items()
        ]
    )
    for waiver in result.waivers:
        report.items(f"waived ({waiver.reason})", waiver.tests)
    if result.scrutiny:
        report.field("scrutinized against", result.scrutiny.base[:12])
        report.items("concerns", [f"{c.id}: {c.message}" for c in result.scrutiny.concerns])
        report.items("proved", result.scrutiny.proved, most=50)
    report.items("not checked out", result.absent, most=50).items("caveats", result.caveats)
    return report.items("problems", result.problems)
