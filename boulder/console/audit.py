"""How the audit looks: as text and as JSON."""

from collections import Counter

from boulder.commands.report import Report, faint, verdict
from boulder.console.evidence import record_json
from boulder.console.handoff import with_sends
from boulder.errors import EXIT_FAILED
from boulder.evidence.records import headline
from boulder.gate.audit import Audit
from boulder.gate.commits import Commit
from boulder.schema import timestamp


def audit_report(audit: Audit, page: str | None) -> Report:
    commits = [
        {
            "commit": c.id,
            "status": c.status,
            "time": timestamp(c.time),
            "subject": c.subject,
            "records": c.records,
            "untrusted": c.untrusted,
            "task": c.task,
            "tasks": c.tasks,
        }
        for c in audit.commits
    ]
    data = {
        "passed": audit.passed,
        "commits": commits,
        "sends": [send.to_json() for send in audit.sends],
        "records": [record_json(record) for record in audit.records],
        "notes": audit.notes,
    }
    report = Report(data, 0 if audit.passed else EXIT_FAILED)
    report.table([_row(commit) for commit in audit.commits])
    with_sends(report.gap(), audit.sends).gap().notes(audit.notes)
    statuses = Counter(commit.status for commit in audit.commits)
    summary = ", ".join(f"{count} {status}" for status, count in statuses.items())
    report.field("commits", summary or "none since the first record")
    report.field("sends", str(len(audit.sends)))
    return report.field("page", page) if page else report


def _row(commit: Commit) -> list[object]:
    remark = ""
    if commit.untrusted:
        remark = "its record's key is not trusted"
    elif commit.task:
        remark = f"task: {headline(commit.task)}"
    day = f"{commit.time:%Y-%m-%d}"
    return [commit.id[:12], day, verdict(commit.status), commit.subject, faint(remark)]
