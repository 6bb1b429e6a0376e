"""handoff review and send. This is the only module that can run an adapter with a packet."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Literal

from boulder.errors import BoulderError
from boulder.evidence.dsse import sign
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.statements import SendRecord, statement
from boulder.handoff import approval
from boulder.handoff.adapters import Channel
from boulder.handoff.outbox import Attempt, Outbox, check_adapter_name
from boulder.handoff.outgoing import Outgoing, load_outgoing
from boulder.repo.progress import Progress
from boulder.runs.project import Repo
from boulder.schema import timestamp


@dataclass(frozen=True)
class Reviewed:
    outgoing: Outgoing
    code: str
    expires_at: str


@dataclass(frozen=True)
class Sent:
    outgoing: Outgoing
    delivery: Literal["sent", "exported", "dry-run"]
    record: str | None = None
    confinement: str | None = None
    reply: str | None = None
    export: str | None = None
    unsigned: str | None = None


def review(
    repo: Repo, adapter: str | None, packet: str | None, confirm: Callable[[Outgoing], None]
) -> Reviewed:
    """`confirm` asks the person at the terminal, and raises unless they agree."""
    if adapter is not None:
        check_adapter_name(adapter)
    outgoing = load_outgoing(repo, adapter, packet)
    if repo.user.confirms_at_terminal:
        confirm(outgoing)
    receipt, code = approval.issue(outgoing.subject)
    Outbox(repo.workspace).state.write(f"{outgoing.path}.reviewed", receipt.to_bytes())
    return Reviewed(outgoing, code, receipt.expires_at)


def approved(
    repo: Repo, adapter: str | None, packet: str | None, *, approve: bool, code: str | None
) -> tuple[Outgoing, approval.Receipt]:
    """Every check that comes before a send, in the documented order. Changes nothing."""
    if adapter is not None:
        check_adapter_name(adapter)
    if not approve:
        message = "External adapter execution is blocked by default."
        raise BoulderError("external.handoff.blocked", message)
    outgoing = load_outgoing(repo, adapter, packet)
    if outgoing.refusal:
        raise BoulderError("external.handoff.not_allowed", outgoing.refusal)
    receipt = approval.check(outgoing.subject, outgoing.receipt, code)
    _require_usable_adapter(outgoing)
    return outgoing, receipt


def send(repo: Repo, outgoing: Outgoing, receipt: approval.Receipt, progress: Progress) -> Sent:
    """Spend the approval, record the packet, and only then let it go, at most once."""
    outbox = Outbox(repo.workspace)
    with _opened(repo, outgoing) as channel:
        signed = sign(statement(repo.snapshot(), _record_of(outgoing, channel)), signing_key())
        attempt = _attempt(outgoing, signed.id)
        approval.spend(receipt)
        outbox.note(attempt)
        sent = Sent(outgoing, "sent", repo.records.add(signed))
        if not signed.signatures:
            sent = replace(sent, unsigned=why_no_key())
        if channel is None:
            return replace(sent, delivery="exported", export=_export(outbox, attempt, outgoing))
        progress.started(f"waiting for {outgoing.name}")
        reply = _deliver(outbox, attempt, outgoing, channel)
        return replace(sent, confinement=channel.confinement, reply=reply)


def _require_usable_adapter(outgoing: Outgoing) -> None:
    if outgoing.exports:
        return
    missing: str | None = (
        f"Define [adapters.{outgoing.name}] in your config.toml, then review again."
    )
    if outgoing.adapter:
        missing = outgoing.adapter.missing()
    if missing:
        message = f'Adapter "{outgoing.name}" cannot be used. {missing}'
        raise BoulderError("adapter.unavailable", message)


def _opened(repo: Repo, outgoing: Outgoing) -> AbstractContextManager[Channel | None]:
    if outgoing.exports or outgoing.adapter is None:
        return nullcontext()
    return outgoing.adapter.open(repo.root, outgoing.lane.model_preference)


def _attempt(outgoing: Outgoing, send_id: str) -> Attempt:
    return Attempt(
        id=send_id,
        time=timestamp(),
        run=outgoing.run_id,
        adapter=outgoing.name,
        lane=outgoing.lane_name,
    )


def _export(outbox: Outbox, attempt: Attempt, outgoing: Outgoing) -> str:
    export = outbox.keep("exports", attempt.id, outgoing.subject.packet)
    outbox.note(attempt.replace(outcome="exported"))
    return export


def _deliver(outbox: Outbox, attempt: Attempt, outgoing: Outgoing, channel: Channel) -> str:
    """The path of the reply."""
    try:
        answer = channel.send(outgoing.subject.packet)
    except BoulderError as error:
        outbox.note(attempt.replace(outcome=f"failed ({error.id})"))
        raise
    data = answer.encode(errors="replace")
    if channel.saw_end:
        outbox.note_ended(data)
    reply = outbox.keep("replies", attempt.id, data)
    outbox.note(attempt.replace(outcome="sent"))
    return reply


def _record_of(outgoing: Outgoing, channel: Channel | None) -> SendRecord:
    exported = SendRecord(
        run=outgoing.run_id,
        sent_at=timestamp(),
        adapter=outgoing.name,
        lane=outgoing.lane_name,
        delivery="exported",
        destination="exported for pasting",
        model=None,
        confinement=None,
        packet_sha256=outgoing.subject.packet_sha256,
        packet_size=len(outgoing.subject.packet),
        packet=outgoing.subject.packet.decode(),
    )
    if channel is None or outgoing.adapter is None:
        return exported
    preference = outgoing.lane.model_preference
    return exported.replace(
        delivery="sent",
        destination=outgoing.adapter.public_destination(preference),
        model=outgoing.adapter.config.model or preference,
        confinement=channel.confinement,
    )
