"""How the `handoff` commands look, and the question that a review may ask at the terminal."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence

from boulder.commands.report import Report, faint, strong, verdict
from boulder.errors import BoulderError
from boulder.handoff.outbox import Send
from boulder.handoff.packet import INVALID, FileFacts, laid_out
from boulder.handoff.preparing import Prepared
from boulder.handoff.send import Outgoing, Reviewed, Sent
from boulder.repo.documents import load_json
from boulder.repo.workspace import Workspace
from boulder.runs.project import START
from boulder.text import counted, moment


def packet_report(workspace: Workspace, prepared: Prepared, *, dry_run: bool) -> Report:
    packet = prepared.packet
    report = Report(packet.to_json(), json_text=packet.to_bytes().decode())
    if dry_run:
        report.field("packet", "not written: this is a dry run")
    else:
        report.field("packet", workspace.shown(prepared.path))
    report.field("adapter", packet.destination.adapter).field("lane", packet.lane or "")
    report.items("described, without content", packet.context_summary.detected_files, most=20)
    _with_outlines(report, packet.context_summary.files or [])
    report.items("cut from the task", prepared.cut, most=20)
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(prepared.redacted).items())
    report.field("redacted", kinds or "nothing").line("Nothing was sent.").gap()
    # Not `next()`: the JSON is the packet, whose schema is closed.
    return report.line(
        "next: ", strong(f"boulder handoff review --adapter {packet.destination.adapter}")
    )


def review_report(workspace: Workspace, reviewed: Reviewed) -> Report:
    outgoing = reviewed.outgoing
    data = {
        "packet": outgoing.packet.to_json(),
        "path": outgoing.path,
        "destination": outgoing.destination,
        "scanners": outgoing.engines,
        "refusal": outgoing.refusal,
        "notes": outgoing.notes,
        "approvalCode": reviewed.code,
        "expiresAt": reviewed.expires_at,
    }
    report = _with_outgoing(Report(data), outgoing)
    report.field("approval-code", reviewed.code).field("expires", moment(reviewed.expires_at))
    if outgoing.refusal:
        report.notes([f"A send will be refused. {outgoing.refusal}"])
    packet = shlex.quote(workspace.shown(outgoing.path))
    approval = f"--approve-external --approval-code {reviewed.code}"
    return report.next(f"boulder handoff send --packet {packet} {approval}")


def confirm_at_terminal(outgoing: Outgoing) -> None:
    """On the controlling terminal, so that an answer cannot be piped in."""
    word = os.urandom(3).hex()
    question = _with_outgoing(Report(None), outgoing).text() + f"To approve, type {word}: "
    try:
        with open("/dev/tty", "r+b", buffering=0) as terminal:
            unwritten = question.encode()
            while unwritten:
                unwritten = unwritten[terminal.write(unwritten) :]
            answer = terminal.readline(100)
    except OSError:
        message = 'Your config.toml has approval = "terminal". A person must review at a terminal.'
        raise BoulderError("handoff.terminal_required", message) from None
    if answer.strip() != word.encode():
        raise BoulderError("handoff.review_required", "The packet was not approved.")


def send_report(workspace: Workspace, sent: Sent) -> Report:
    outgoing = sent.outgoing
    data = {
        "delivery": sent.delivery,
        "adapter": outgoing.name,
        "confinement": sent.confinement,
        "reply": sent.reply,
        "export": sent.export,
        "record": sent.record,
    }
    report = Report(data).field("delivery", verdict(sent.delivery)).field("adapter", outgoing.name)
    if sent.record is None:
        report.line("The packet and its approval are valid. The adapter was not tried.")
        return report.line("Nothing was sent, and the approval is unspent.")
    if sent.confinement:
        report.field("confinement", sent.confinement)
    report.field("record", workspace.shown(sent.record))
    if sent.unsigned:
        report.notes([f"The record is unsigned: {sent.unsigned}."])
    if sent.export:
        report.line(
            f"Sanitized packet is ready in {workspace.shown(sent.export)}; nothing was sent."
        )
        report.line("Paste it into your model, and save the reply in a file.")
    reply = "REPLY"
    if sent.reply:
        reply = shlex.quote(workspace.shown(sent.reply))
        report.field("reply", reply, faint(" (untrusted; nothing was applied)"))
    return report.next(_command_that_reads(reply, outgoing))


def _command_that_reads(reply: str, outgoing: Outgoing) -> str:
    command = f"boulder plan --from {reply}"
    if outgoing.lane_name == "execute":
        command = f"boulder execute --from {reply}"
    if outgoing.run is None:
        return f"{START} && {command}"
    return command


def log_report(sends: Sequence[Send]) -> Report:
    report = Report([send.to_json() for send in sends])
    if not sends:
        return report.line("Nothing has been sent.")
    return with_sends(report, sends)


def with_sends(report: Report, sends: Sequence[Send]) -> Report:
    rows = [
        [
            moment(s.time),
            s.id[:12],
            s.adapter,
            f"{s.size} B",
            s.digest[:12],
            s.outcome,
            s.destination,
        ]
        for s in sends
    ]
    return report.table(
        rows, ["time", "record", "adapter", "size", "sha256", "outcome", "destination"]
    )


def _with_outlines(report: Report, files: Sequence[FileFacts]) -> None:
    shown = sum(len(file.outline or []) for file in files)
    if left_out := sum(file.left_out or 0 for file in files):
        report.field("outlined", f"{shown} of {shown + left_out} definitions; --budget gives more")
    elif shown:
        report.field("outlined", counted(shown, "definition"))


def _with_outgoing(report: Report, outgoing: Outgoing) -> Report:
    # An older packet is laid out anew, which changes nothing but the spaces between its values.
    report.block(laid_out(load_json(outgoing.subject.packet, INVALID, outgoing.path)), "").gap()
    report.field("packet", f"{outgoing.path}, {len(outgoing.subject.packet)} bytes")
    report.field("destination", strong(outgoing.destination))
    return report.field("secret-rules", ", ".join(outgoing.engines)).notes(outgoing.notes)
