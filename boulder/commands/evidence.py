"""The `evidence` commands: records and keys, freshness, the gate, the page and the audit.

The gate's modules are imported where they are used, since a pre-commit hook runs `evidence fresh`.
"""

import os
import shlex
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

from boulder.commands.command import Call, command
from boulder.commands.report import Report, faint, verdict
from boulder.errors import EXIT_FAILED, BoulderError, wrong_usage
from boulder.evidence.keys import (
    TRUSTED_KEYS,
    Keyring,
    PublicKey,
    Trust,
    as_pem,
    parse_public_key,
    parse_trust,
    public_key,
    required_key,
    with_key,
    with_key_retired,
)
from boulder.evidence.records import Record, headline, sign
from boulder.evidence.statements import Result, RunRecord, SendRecord
from boulder.evidence.store import results_in
from boulder.repo import limits
from boulder.repo.documents import decode
from boulder.repo.git import require_repository
from boulder.repo.tree import Outputs, snapshot
from boulder.runs.repo import Repo
from boulder.runs.results import result_for, staged_result
from boulder.schema import timestamp
from boulder.text import duration, moment, tally

if TYPE_CHECKING:
    from boulder.gate.audit import Audit
    from boulder.gate.classification import Commit
    from boulder.gate.rules import Gate


@command("evidence list", safe=True)
def list_records(call: Call) -> Report:
    """List the records, and whether each is trusted."""
    records = _read_records(call.repo, call.repo.records.all)
    report = Report([_record_json(record) for record in records])
    if not records:
        return report.line("No records yet. `boulder verify --record` makes one.")
    report.table(
        [[r.id[:12], moment(r.time), verdict(r.status), r.kind, r.summary] for r in records]
    )
    if any(record.status == "unknown-key" for record in records):
        report.notes(["`boulder evidence trust NAME` makes your key known."])
    return report


@command("evidence show", safe=True)
def show(call: Call, id: Annotated[str, "ID", "A record's id, or its start."]) -> Report:
    """Show one record in plain words."""
    start = id.rpartition("/")[2].removesuffix(".json").lower()
    matches = [each for each in call.repo.records.ids() if start and each.startswith(start)]
    if len(matches) != 1:
        what = "Several records have" if matches else "No record has"
        raise BoulderError("evidence.not_found", f"{what} that id. See `boulder evidence list`.")
    [record] = _read_records(call.repo, lambda keys: [call.repo.records.read(matches[0], keys)])
    content = record.predicate
    data = _record_json(record) | {"predicate": content and content.to_json()}
    report = Report(data, EXIT_FAILED if record.status == "invalid" else 0)
    signer = f", signed by {record.signer}" if record.signer else ""
    report.field("record", record.id).field("status", verdict(record.status), signer)
    if content is None:
        return report.line(record.summary)
    report.field("time", moment(record.time)).field("tree", record.tree)
    match content:
        case RunRecord():
            return _with_run(report, content)
        case Result():
            return _with_result(report, content)
        case SendRecord():
            report.field(content.delivery, record.summary).field("destination", content.destination)
            report.field("sha256", content.packet_sha256)
            return report.line("packet:").block(content.packet)


def _read_records(repo: Repo, read: Callable[[Keyring], list[Record]]) -> list[Record]:
    from boulder.gate.audit import with_retirements

    trust = repo.records.trust()
    return with_retirements(repo.git, trust, read(trust.all_keys))


def _record_json(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "status": record.status,
        "kind": record.kind,
        "tree": record.tree or None,
        "time": record.time or None,
        "signer": record.signer,
        "summary": record.summary,
    }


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
    rows = [
        [verdict(f.status), name, duration(f.duration_ms), tally(f.tests), f.command]
        for name, f in facts.items()
    ]
    report.field("result", verdict(result.result)).table(rows)
    for waiver in result.waivers:
        report.items(f"waived ({waiver.reason})", waiver.tests)
    if result.scrutiny:
        concerns = result.scrutiny.concerns
        report.field("scrutinized against", result.scrutiny.base[:12])
        report.items("concerns", [f"{c.id}: {c.message} {c.place}".rstrip() for c in concerns])
        report.items("proved", result.scrutiny.proved, most=50)
    report.items("not checked out", result.absent, most=50).items("caveats", result.caveats)
    return report.items("problems", result.problems)


@command("evidence key")
def print_key(call: Call) -> Report:
    """Print your public key as PEM."""
    key = public_key(required_key())
    return Report({"keyid": key.id, "publicKey": as_pem(key)}).block(as_pem(key), indent="")


@command("evidence trust")
def trust_key(
    call: Call,
    name: Annotated[str, "NAME", "Whose key it is."],
    *,
    key: Annotated[str | None, "FILE", "A public key. By default, yours."] = None,
) -> Report:
    """Add a public key to those that the gate and the audit accept."""
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise wrong_usage("A key's name is one line of up to 100 characters.")
    if key is None:
        public = public_key(required_key())
    else:
        public = _public_key(call.workspace.read(key, limits.CONFIG), key)
    state = call.repo.state
    with state.lock():
        if changed := with_key(state.read(TRUSTED_KEYS, limits.CONFIG), name, public):
            state.write(TRUSTED_KEYS, changed)
    report = Report(
        {"name": name, "keyid": public.id, "path": TRUSTED_KEYS, "added": bool(changed)}
    )
    report.field("trusted" if changed else "already trusted", f"{name} ({public.id})")
    report.line("The gate accepts it once this is on the base branch.")
    return report.next(f"git add {shlex.quote(call.workspace.shown(TRUSTED_KEYS))}")


@command("evidence retire")
def retire_key(call: Call, name: Annotated[str, "NAME", "Whose key it is."]) -> Report:
    """End a key's trust from now on, and keep it for what has merged."""
    state = call.repo.state
    with state.lock():
        key, changed = with_key_retired(state.read(TRUSTED_KEYS, limits.CONFIG), name)
        if changed:
            state.write(TRUSTED_KEYS, changed)
    report = Report({"name": name, "keyid": key.id, "path": TRUSTED_KEYS, "retired": bool(changed)})
    report.field("retired" if changed else "already retired", f"{name} ({key.id})")
    report.line(
        "The gate refuses it once this is on the base branch. What has merged still counts."
    )
    return report.next(f"git add {shlex.quote(call.workspace.shown(TRUSTED_KEYS))}")


def _public_key(data: bytes, file: str) -> PublicKey:
    try:
        return parse_public_key(decode(data, "evidence.key_invalid", file))
    except ValueError as error:
        raise BoulderError("evidence.key_invalid", f"{file} {error}.") from None


@command("evidence sign")
def sign_results(call: Call, folder: Annotated[str, "DIR", "A CI job's results."]) -> Report:
    """Sign a CI job's results for this tree. Runs none of the repo's code."""
    from boulder.gate.check import downloaded

    repo, key = call.repo, required_key()
    outputs = Outputs(repo.outputs.reports, [*repo.outputs.ignored, *downloaded(repo, folder)])
    tree = snapshot(repo.root, outputs).id
    found = results_in(call.workspace.locate(folder), {})
    for record in found:
        if record.status == "invalid":
            raise BoulderError("evidence.invalid", f"{record.problem} Nothing was signed.")
    results = [record for record in found if record.result]
    if not results:
        raise BoulderError("evidence.missing", f"{folder} holds no result. Check the path.")
    payloads = {r.signed.payload for r in results if r.signed and r.tree == tree}
    if not payloads:
        message = f"The results in {folder} are for another tree than {tree[:12]}. Verify again."
        raise BoulderError("evidence.stale", message)
    paths = sorted(repo.records.add(sign(payload, key)) for payload in payloads)
    return Report({"tree": tree, "records": paths}).field("tree", tree).items("signed", paths)


@command("evidence fresh", safe=True)
def fresh(
    call: Call, *, staged: Annotated[bool, "Ask about exactly what is staged."] = False
) -> Report:
    """Exit with 0 only if a complete pass exists for the present tree. Runs no check."""
    record = staged_result(call.repo) if staged else result_for(call.repo, call.repo.snapshot())
    signed = record.status == "trusted"
    report = Report({"fresh": True, "tree": record.tree, "staged": staged, "signed": signed})
    report.field("tree", record.tree).field("evidence", verdict("fresh"))
    if not signed:
        report.notes(["Your key did not sign this result, so it counts for nothing at the gate."])
    return report


@command("evidence check", safe=True)
def check(
    call: Call,
    *,
    base: Annotated[str | None, "REF", "Where the policy comes from. Required."] = None,
    results: Annotated[str | None, "DIR", "This pipeline's own results."] = None,
    accept_policy_change: Annotated[bool, "A maintainer lets what is meant through."] = False,
    accept_waivers: Annotated[bool, "A maintainer agrees to the waivers, and no more."] = False,
) -> Report:
    """The merge gate: did the checks that the base requires pass for this tree?"""
    from boulder.gate.check import check_change

    if not base:
        raise wrong_usage("The gate needs --base REF, such as origin/main.")
    gate = check_change(
        call.repo,
        base,
        results,
        accept_policy_change=accept_policy_change,
        accept_waivers=accept_waivers,
    )
    if os.environ.get("GITHUB_STEP_SUMMARY") and not call.dry_run:
        from boulder.gate.page import review_text
        from boulder.gate.summary import add_to_job_summary, review_gate

        add_to_job_summary(review_text(review_gate(call.repo, gate)))
    return _gate_report(gate)


def _gate_report(gate: "Gate") -> Report:
    tree = gate.submission.tree if gate.submission else None
    required = list(gate.submission.required) if gate.submission else []
    unaffected = [name for name, record in gate.basis.items() if record.tree != tree]
    data = {
        "passed": gate.passed,
        "tree": tree,
        "required": required,
        "unaffected": unaffected,
        "findings": [
            {"id": f.id, "severity": f.severity, "message": f.message} for f in gate.findings
        ],
    }
    report = Report(data, 0 if gate.passed else EXIT_FAILED)
    for finding in gate.findings:
        report.line(verdict(finding.severity), f" {finding.id}: {finding.message}")
    if tree:
        report.field("tree", tree).field("required", ", ".join(required) or "nothing")
    if unaffected:
        report.field("passed earlier on the same inputs", ", ".join(unaffected))
    return report.field("gate", verdict("PASSED" if gate.passed else "FAILED"))


@command("evidence summary", safe=True)
def summary(
    call: Call,
    *,
    base: Annotated[str | None, "REF", "Describe the change since it left this ref."] = None,
) -> Report:
    """Print one page of Markdown for the reviewer: the verdict, and what to look at first."""
    from boulder.gate.page import review_text
    from boulder.gate.summary import review_work_tree

    review = review_work_tree(call.repo, base)
    text = review_text(review)
    return Report(review.to_json() | {"markdown": text}).block(text, indent="")


@command("evidence audit", safe=True)
def audit(
    call: Call,
    *,
    since: Annotated[str | None, "DATE", "Leave out what came before, as 2026-01-31."] = None,
    path: Annotated[str | None, "PATH", "Only the commits that touch this path."] = None,
    keys: Annotated[str | None, "FILE", "Trust these keys, not HEAD's."] = None,
    html: Annotated[str | None, "FILE", "Also write one self-contained page."] = None,
) -> Report:
    """Was each commit verified, and what was sent? Works offline."""
    from boulder.gate.audit import audit_history

    git = require_repository(call.repo.root, "The audit")
    start = _parse_date(since) if since else None
    trust = None if keys is None else _trust_in(call.workspace.read(keys, limits.CONFIG), keys)
    if path is not None and (path := call.workspace.from_root(path)) is None:
        raise wrong_usage("--path must lie inside the repo.")
    found = audit_history(git, trust, start, path)
    report = _audit_report(found)
    if html is None or call.dry_run:
        return report
    from boulder.gate.audit_page import audit_html, is_audit_page

    page = audit_html(git, found, call.repo.name)
    call.workspace.write_report(html, page.encode(errors="replace"), is_audit_page)
    return report.field("page", html)


def _parse_date(typed: str) -> datetime:
    try:
        date = datetime.fromisoformat(typed)
        return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise wrong_usage("--since takes a date such as 2026-01-31.") from None


def _trust_in(data: bytes, file: str) -> Trust:
    """Read a list of trusted keys, or one public key."""
    if decode(data, "config.invalid", file).lstrip().startswith(("-----", "ssh-")):
        return Trust({file.rpartition("/")[2]: _public_key(data, file)})
    return parse_trust(data, file)


def _audit_report(found: "Audit") -> Report:
    from boulder.commands.handoff import with_sends

    data = {
        "passed": found.passed,
        "commits": [_commit_json(commit) for commit in found.commits],
        "sends": [send.to_json() for send in found.sends],
        "records": [_record_json(record) for record in found.records],
        "notes": found.notes,
    }
    report = Report(data, 0 if found.passed else EXIT_FAILED)
    report.table([_commit_row(commit) for commit in found.commits])
    with_sends(report.gap(), found.sends).gap().notes(found.notes)
    statuses = Counter(commit.status for commit in found.commits)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    report.field("commits", counts or "none since the first record")
    return report.field("sends", str(len(found.sends)))


def _commit_json(commit: "Commit") -> dict[str, Any]:
    return {
        "commit": commit.id,
        "status": commit.status,
        "time": timestamp(commit.time),
        "subject": commit.subject,
        "records": commit.records,
        "untrusted": commit.untrusted,
        "task": commit.task,
        "tasks": commit.tasks,
    }


def _commit_row(commit: "Commit") -> list[object]:
    remark = ""
    if commit.untrusted:
        remark = "its record's key is not trusted"
    elif commit.task:
        remark = f"task: {headline(commit.task)}"
    day = f"{commit.time:%Y-%m-%d}"
    return [commit.id[:12], day, verdict(commit.status), commit.subject, faint(remark)]
