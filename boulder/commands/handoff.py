"""The `handoff` commands."""

from collections.abc import Sequence
from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report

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
    include: Annotated[Sequence[str], "PATH", "Describe this file or folder: no content."] = (),
    outline: Annotated[bool, "Add the names of definitions and of their parameters."] = False,
    budget: Annotated[
        str | None, "BYTES", "The most that outlines take. By default, 16000."
    ] = None,
    cut: Annotated[bool, "Cut pasted source out of the task, and say where it is."] = False,
) -> Report:
    """Write a sanitized packet for an outside adapter. Nothing is sent."""
    from boulder.console.handoff import packet_report
    from boulder.handoff.preparing import PacketRequest, prepare

    request = PacketRequest(adapter, lane, task, from_, include, outline, budget, cut)
    prepared = prepare(call.repo, request, dry_run=call.dry_run)
    return packet_report(call.workspace, prepared, dry_run=call.dry_run)


@command("handoff review")
def review(call: Call, *, adapter: Adapter = None, packet: Packet = None) -> Report:
    """Show a packet and where it would go, and give a code that approves one send."""
    from boulder.console.handoff import confirm_at_terminal, review_report
    from boulder.handoff import send as step

    return review_report(
        call.workspace, step.review(call.repo, adapter, packet, confirm_at_terminal)
    )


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
    from boulder.console.handoff import send_report
    from boulder.handoff import send as step

    outgoing, receipt = step.approved(
        call.repo, adapter, packet, approve=approve_external, code=approval_code
    )
    if call.dry_run:
        return send_report(call.workspace, step.Sent(outgoing, "dry-run"))
    with call.progress() as progress:
        return send_report(call.workspace, step.send(call.repo, outgoing, receipt, progress))


@command("handoff log", safe=True)
def log(call: Call) -> Report:
    """List every send: its time, destination, size, digest and outcome."""
    from boulder.console.handoff import log_report
    from boulder.handoff.outbox import send_log

    return log_report(send_log(call.repo))
