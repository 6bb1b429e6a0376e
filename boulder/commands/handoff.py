"""The handoff commands: write a packet, review it, send it, and list what left."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report, faint, strong, verdict
from boulder.errors import BoulderError, wrong_usage
from boulder.handoff.outbox import Outbox, Send, check_adapter_name, sends_in
from boulder.handoff.packet import INVALID, laid_out
from boulder.handoff.preparing import Prepared, prepare
from boulder.repo import limits
from boulder.repo.documents import load_json
from boulder.runs.conversation import DEFAULT_BUDGET, PacketOptions
from boulder.runs.repo import START
from boulder.runs.run import Awaited, Run
from boulder.schema import timestamp
from boulder.text import counted, moment

if TYPE_CHECKING:
    from boulder.handoff.send import Outgoing

Adapter = Annotated[str | None, "NAME", "The adapter that the packet is for."]
Packet = Annotated[str | None, "FILE", "A packet in .boulder/handoffs. By default, the newest."]


@command("handoff packet", safe=True)
def packet(
    call: Call,
    *,
    adapter: Adapter = None,
    lane: Annotated[str | None, "LANE", "plan, critic or execute."] = None,
    task: Annotated[str | None, "TEXT", "What to ask. The open run's task goes along."] = None,
    from_: Annotated[str | None, "FILE", "Read the task from a file."] = None,
    note: Annotated[str | None, "TEXT", "What else to tell the model, in this packet."] = None,
    include: Annotated[Sequence[str], "PATH", "Describe this file or folder: no content."] = (),
    outline: Annotated[bool, "Add the names of definitions and of their parameters."] = False,
    budget: Annotated[
        str | None, "BYTES", "The most that outlines take. By default, 16000."
    ] = None,
    cut: Annotated[bool, "Cut pasted source out of the task, and say where it is."] = False,
) -> Report:
    """Write a sanitized packet for an outside adapter. Nothing is sent."""
    if note is not None and not note.strip():
        raise wrong_usage("--note is empty. Say what the model should know.")
    repo, outline_budget = call.repo, _outline_budget(budget, outline=outline)
    prepared = prepare(
        repo,
        adapter=adapter,
        lane=lane,
        task=task,
        task_file=from_,
        note=note,
        include=include,
        outline_budget=outline_budget,
        cut=cut,
        dry_run=call.dry_run,
    )
    packet = prepared.packet
    if not call.dry_run and (run := repo.runs.current()):
        paths = [repo.from_root(path) or path for path in include]
        options = PacketOptions(adapter=adapter, include=paths, budget=outline_budget, cut=cut)
        repo.runs.update(run, lambda now: _after_packet(now, prepared, options))
    adapter, files = packet.destination.adapter, packet.context_summary.files or []
    report = Report(packet.to_json(), json_text=packet.to_bytes().decode())
    if call.dry_run:
        report.field("packet", "not written: this is a dry run")
    else:
        report.field("packet", call.workspace.shown(prepared.path))
    report.field("adapter", adapter).field("lane", packet.lane or "")
    report.field("round", str(packet.round))
    report.items("described, without content", packet.context_summary.detected_files, most=20)
    shown = sum(len(file.outline or []) for file in files)
    if left_out := sum(file.left_out or 0 for file in files):
        report.field("outlined", f"{shown} of {shown + left_out} definitions; --budget gives more")
    elif shown:
        report.field("outlined", counted(shown, "definition"))
    report.items("cut from the task", prepared.cut, most=20)
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(prepared.redacted).items())
    report.field("redacted", kinds or "nothing").line("Nothing was sent.").gap()
    # Not `next()`: the JSON is the packet, whose schema is closed.
    return report.line("next: ", strong(f"boulder handoff review --adapter {adapter}"))


def _after_packet(run: Run, prepared: Prepared, options: PacketOptions) -> Run:
    """Keep the options for the lane's next round. If it was that lane's turn, wait for a reply."""
    lane, adapter = prepared.packet.lane or "", prepared.packet.destination.adapter
    so_far = run.conversation
    if lane == so_far.turn:
        run = run.replace(awaited=Awaited(lane=lane, adapter=adapter, since=timestamp()))
    return run.replace(conversation=so_far.replace(options=so_far.options | {lane: options}))


def _outline_budget(typed: str | None, *, outline: bool) -> int | None:
    """Return the bytes that outlines may take. A typed budget asks for outlines by itself."""
    if typed is None:
        return DEFAULT_BUDGET if outline else None
    digits = re.sub(r"(?<=\d)[,_](?=\d{3})", "", typed.strip())
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not 0 < int(digits) <= limits.PACKET.size:
        raise wrong_usage(f"--budget takes a number of bytes, from 1 to {limits.PACKET.size}.")
    return int(digits)


@command("handoff review")
def review(call: Call, *, adapter: Adapter = None, packet: Packet = None) -> Report:
    """Show a packet and where it would go, and give a code that approves one send."""
    # Imported here, since `handoff packet` needs no adapter and no signing key.
    from boulder.handoff import approval
    from boulder.handoff.send import Outgoing

    if adapter is not None:
        check_adapter_name(adapter)
    outgoing = Outgoing(call.repo, adapter, packet)
    refusal, notes = outgoing.refusal(), []
    if call.repo.config.external_allowed_ignored:
        notes.append(
            "providers.externalAllowed: false in boulder.yaml is not in force. "
            "To limit sends, set [handoff] allow in boulder.toml."
        )
    report = Report({})
    since, changes = outgoing.differences() or (None, None)
    if changes:
        report.items(f"differs from the last approved packet ({since})", changes).gap()
    elif since:
        report.line(f"Nothing differs from the last approved packet ({since}).").gap()
    # An older packet is laid out anew, which changes nothing but the spaces between its values.
    report.block(laid_out(load_json(outgoing.data, INVALID, outgoing.path)), "").gap()
    report.field("packet", f"{outgoing.path}, {len(outgoing.data)} bytes")
    report.field("destination", strong(outgoing.destination))
    report.field("secret-rules", ", ".join(outgoing.engines)).notes(notes)
    if call.repo.user.confirms_at_terminal:
        _confirm_at_terminal(report.text())

    receipt, code = approval.issue(outgoing.subject)
    outgoing.outbox.write_receipt(outgoing.path, receipt.to_bytes())
    outgoing.remember("reviewed")
    report.data = {
        "differences": changes,
        "packet": outgoing.packet.to_json(),
        "path": outgoing.path,
        "destination": outgoing.destination,
        "scanners": outgoing.engines,
        "refusal": refusal,
        "notes": notes,
        "approvalCode": code,
        "expiresAt": receipt.expires_at,
    }
    report.field("approval-code", code).field("expires", moment(receipt.expires_at))
    if refusal:
        report.notes([f"A send will be refused. {refusal}"])
    which = f"--packet {shlex.quote(call.workspace.shown(outgoing.path))}"
    return report.next(f"boulder handoff send {which} --approve-external --approval-code {code}")


def _confirm_at_terminal(shown: str) -> None:
    """Ask for a random word on the controlling terminal, where no answer can be piped in."""
    word = os.urandom(3).hex()
    try:
        with open("/dev/tty", "r+b", buffering=0) as terminal:
            unwritten = f"{shown}To approve, type {word}: ".encode()
            while unwritten:
                unwritten = unwritten[terminal.write(unwritten) :]
            answer = terminal.readline(100)
    except OSError:
        message = 'Your config.toml has approval = "terminal". A person must review at a terminal.'
        raise BoulderError("handoff.terminal_required", message) from None
    if answer.strip() != word.encode():
        raise BoulderError("handoff.review_required", "The packet was not approved.")


@command("handoff send", safe=True)
def send(
    call: Call,
    *,
    adapter: Adapter = None,
    packet: Packet = None,
    approve_external: Annotated[bool, "Allow the packet to leave this machine."] = False,
    approval_code: Annotated[str | None, "CODE", "The code that the review gave."] = None,
) -> Report:
    """Send a reviewed packet, at most once, and save the reply."""
    from boulder.handoff.send import Outgoing, Sent, send

    if adapter is not None:
        check_adapter_name(adapter)
    if not approve_external:
        message = "External adapter execution is blocked by default."
        raise BoulderError("external.handoff.blocked", message)
    outgoing = Outgoing(call.repo, adapter, packet)
    if call.dry_run:
        outgoing.check_approval(approval_code)
        sent = Sent("dry-run")
    else:
        sent = send(outgoing, approval_code, call.live)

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
    shown, reply = call.workspace.shown, "REPLY"
    if sent.confinement:
        report.field("confinement", sent.confinement)
    report.field("record", shown(sent.record))
    if sent.why_unsigned:
        report.notes([f"The record is unsigned: {sent.why_unsigned}."])
    if sent.export:
        report.line(f"Sanitized packet is ready in {shown(sent.export)}; nothing was sent.")
        report.line("Paste it into your model, and save the reply in a file.")
    if sent.reply:
        reply = shlex.quote(shown(sent.reply))
        report.field("reply", reply, faint(" (untrusted; nothing was applied)"))
    return report.next(_command_that_reads(reply, outgoing))


def _command_that_reads(reply: str, outgoing: "Outgoing") -> str:
    verb = "execute" if outgoing.lane_name == "execute" else "plan"
    command = f"boulder {verb} --from {reply}"
    return command if outgoing.run else f"{START} && {command}"


@command("handoff log", safe=True)
def log(call: Call) -> Report:
    """List every send: its time, destination, size, digest and outcome."""
    records = call.repo.records.all(call.repo.records.keyring())
    sends = sends_in(records, Outbox(call.workspace).attempts())
    report = Report([each.to_json() for each in sends])
    return with_sends(report, sends) if sends else report.line("Nothing has been sent.")


def with_sends(report: Report, sends: Sequence[Send]) -> Report:
    """Add a table of sends to a report."""
    header = ["time", "record", "adapter", "size", "sha256", "outcome", "destination"]
    rows = []
    for each in sends:
        packet = [f"{each.size} B", each.digest[:12]]
        outcome = [each.outcome, each.destination]
        rows.append([moment(each.time), each.id[:12], each.adapter, *packet, *outcome])
    return report.table(rows, header)
