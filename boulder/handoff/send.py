"""handoff review and send. This is the only module that can run an adapter with a packet."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

from boulder.errors import BoulderError
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.records import sign
from boulder.evidence.statements import SendRecord, statement
from boulder.handoff import approval
from boulder.handoff.adapters import Adapter, Channel, find_adapter
from boulder.handoff.outbox import Attempt, Outbox, check_adapter_name
from boulder.handoff.packet import INVALID, Packet, parse_packet
from boulder.handoff.preparing import lane_for, sanitizer, sources_of
from boulder.profiles.models import Lane
from boulder.repo.progress import Progress
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.schema import timestamp

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outgoing:
    """A packet from disk that has passed validation, and where it would go."""

    path: str
    packet: Packet
    subject: approval.Subject
    receipt: bytes | None
    run: Run | None
    lane_name: str
    lane: Lane
    adapter: Adapter | None
    exports: bool
    destination: str
    engines: list[str]
    refusal: str | None
    notes: list[str]

    @property
    def name(self) -> str:
        return self.packet.destination.adapter

    @property
    def run_id(self) -> str | None:
        if self.run is None:
            return None
        return self.run.id


def load_outgoing(repo: Repo, adapter_name: str | None, typed: str | None) -> Outgoing:
    outbox, run = Outbox(repo.workspace), repo.runs.current()
    path = outbox.find(adapter_name, typed)
    data, receipt = outbox.read(path)
    packet = parse_packet(data, path, repo.protected(run))
    name = packet.destination.adapter
    if adapter_name not in (None, name):
        message = f'{path} is for another adapter than "{adapter_name}". Make it again.'
        raise BoulderError(INVALID, message)
    checker = sanitizer(repo, run, packet, sources_of(repo, run, outbox.task_files(path)))
    checker.check(packet, path)

    profile = repo.profile(run)
    lane_name = lane_for(profile, packet.lane, name)
    lane, adapter = profile.lane(lane_name), find_adapter(name, repo.user)
    exports = _exports(lane, adapter)
    _log.debug("%s goes by the %s lane to %s; exported: %s", path, lane_name, name, exports)
    destination, definition = _destination(lane, adapter, exports=exports)
    facts = {
        "adapter": definition,
        "exports": exports,
        "terminal": repo.user.confirms_at_terminal,
    }
    return Outgoing(
        path=path,
        packet=packet,
        subject=approval.Subject(data, facts, repo.root),
        receipt=receipt,
        run=run,
        lane_name=lane_name,
        lane=lane,
        adapter=adapter,
        exports=exports,
        destination=destination,
        engines=checker.redactor.engines,
        refusal=_refusal(repo, name, lane, f'The {lane_name} lane of "{profile.id}"'),
        notes=_notes(repo),
    )


def _destination(
    lane: Lane, adapter: Adapter | None, *, exports: bool
) -> tuple[str, dict[str, Any] | None]:
    """As a person reads it, and as an approval covers it."""
    if exports:
        return "a local file, for you to paste", None
    if adapter is None:
        return "none: the adapter is not defined", None
    return adapter.destination(lane.model_preference), adapter.definition(lane.model_preference)


def _notes(repo: Repo) -> list[str]:
    if not repo.config.external_allowed_ignored:
        return []
    return [
        "providers.externalAllowed: false in boulder.yaml is not in force. "
        "To limit sends, set [handoff] allow in boulder.toml."
    ]


def _exports(lane: Lane, adapter: Adapter | None) -> bool:
    if lane.mode == "packet-only" or (adapter and adapter.exports):
        return True
    is_absent_built_in = bool(adapter and adapter.built_in and adapter.missing())
    return lane.mode == "detect-and-suggest" and is_absent_built_in


def _refusal(repo: Repo, name: str, lane: Lane, the_lane: str) -> str | None:
    if lane.mode == "local-only":
        return f"{the_lane} is local-only, so nothing of it is sent. Use another profile."
    lists = {"project's": repo.config.allowed_adapters, "user's": repo.user.handoff.allow}
    for whose, allowed in lists.items():
        if allowed is not None and name.lower() not in map(str.lower, allowed):
            return f'The {whose} [handoff] allow list leaves out "{name}". Use an adapter on it.'
    return None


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
