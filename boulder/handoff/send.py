"""A packet on its way out. Only `send` gives an adapter a packet."""

import logging
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Literal

from boulder.errors import BoulderError
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.records import sign
from boulder.evidence.statements import SendRecord, statement
from boulder.handoff import approval
from boulder.handoff.adapters import Channel, find_adapter, unavailable
from boulder.handoff.outbox import Attempt, Outbox
from boulder.handoff.packet import INVALID, Packet, differences, parse_packet
from boulder.handoff.preparing import lane_for
from boulder.handoff.sanitizer import Sanitizer
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.process import Progress
from boulder.repo.workspace import HANDOFFS
from boulder.runs.repo import Repo
from boulder.schema import timestamp

_log = logging.getLogger(__name__)


class Outgoing:
    """A packet from disk that is still safe to leave, and where it would go."""

    def __init__(self, repo: Repo, adapter: str | None, typed_path: str | None) -> None:
        self.repo, self.run, self.outbox = repo, repo.runs.current(), Outbox(repo)
        self.path = self.outbox.find(adapter, typed_path)
        self.data, self._receipt = self.outbox.read(self.path)
        self.packet = parse_packet(self.data, self.path, repo.protected(self.run))
        self.name = self.packet.destination.adapter
        if adapter not in (None, self.name):
            message = f'{self.path} is for another adapter than "{adapter}". Make it again.'
            raise BoulderError(INVALID, message)
        sanitizer = Sanitizer(repo, self.run, self.outbox.task_files(self.path))
        self.engines = sanitizer.check(self.packet, self.path)

        self._profile = repo.profile(self.run)
        self.lane_name = lane_for(self._profile, self.packet.lane, self.name)
        self._lane = self._profile.lane(self.lane_name)
        self.model = self._lane.model_preference
        self._adapter = find_adapter(self.name, repo.user)
        self.exports = self._exports()
        _log.debug("%s goes by the %s lane; exported: %s", self.path, self.lane_name, self.exports)

        self.adapter = None if self.exports else self._adapter
        self.destination = self._destination()
        approved = {
            "adapter": self.adapter.definition(self.model) if self.adapter else None,
            "exports": self.exports,
            "terminal": repo.user.confirms_at_terminal,
        }
        self.subject = approval.Subject(self.data, approved, repo.root)

    def refusal(self) -> str | None:
        """Return why the lane or an allow list forbids this send, or None."""
        if self._adapter and self._adapter.config.workspace:
            what = f'"{self.name}" sees the workspace, so it takes no packet.'
            return f"{what} Name it in an execute lane that is local-only."
        if self._lane.mode == "local-only":
            lane = f'The {self.lane_name} lane of "{self._profile.id}"'
            return f"{lane} is local-only, so nothing of it is sent. Use another profile."
        lists = {
            "project's": self.repo.config.allowed_adapters,
            "user's": self.repo.user.handoff.allow,
        }
        for whose, allowed in lists.items():
            if allowed is not None and self.name.lower() not in map(str.lower, allowed):
                what = f'The {whose} [handoff] allow list leaves out "{self.name}".'
                return f"{what} Use an adapter on it."
        return None

    def check_approval(self, code: str | None) -> approval.Receipt:
        """Return the receipt if the packet may leave now, and change nothing."""
        if refusal := self.refusal():
            raise BoulderError("external.handoff.not_allowed", refusal)
        receipt = approval.check(self.subject, self._receipt, code)
        if self.adapter:
            self.adapter.require_installed()
        elif not self.exports:
            fix = f"Define [adapters.{self.name}] in your config.toml, then review again."
            raise unavailable(self.name, fix)
        return receipt

    def remember(self, event: Literal["sent", "reviewed"]) -> None:
        self.repo.state.write(self._last(event), self.data)

    def differences(self) -> tuple[str, list[str]] | None:
        """Compare the packet with the last that was sent, or else reviewed, and say which.

        A send comes first, or one more review would hide what the receiver has not yet had.
        """
        for event in ("sent", "reviewed"):
            with suppress(BoulderError):  # the whole packet is shown in any case
                data = self.repo.state.read(self._last(event), limits.PACKET) or b""
                last = read_json(Packet, data, INVALID, "")
                return event, differences(last, self.packet)
        return None

    def _last(self, event: str) -> str:
        return f"{self.run.folder if self.run else HANDOFFS}/last-{event}"

    def _exports(self) -> bool:
        adapter, mode = self._adapter, self._lane.mode
        if mode == "packet-only" or (adapter and adapter.exports):
            return True
        is_absent_built_in = bool(adapter and adapter.built_in and adapter.missing())
        return mode == "detect-and-suggest" and is_absent_built_in

    def _destination(self) -> str:
        if self.adapter:
            return self.adapter.destination(self.model)
        if self.exports:
            return "a local file, for you to paste"
        return "none: the adapter is not defined"


@dataclass
class Sent:
    """What a send left behind: its record, and the reply or the text to paste."""

    delivery: str
    record: str | None = None
    why_unsigned: str | None = None
    confinement: str | None = None
    reply: str | None = None
    export: str | None = None


def send(outgoing: Outgoing, code: str | None, progress: Progress) -> Sent:
    """Spend the approval, record the packet, and only then let it go, at most once."""
    receipt = outgoing.check_approval(code)
    repo, outbox = outgoing.repo, outgoing.outbox
    with _open_channel(outgoing) as channel:
        record = _record_of(outgoing, channel)
        signed = sign(statement(repo.snapshot(), record), signing_key())
        attempt = Attempt(
            id=signed.id, time=timestamp(), run=record.run, adapter=record.adapter, lane=record.lane
        )
        approval.spend(receipt)
        outbox.note(attempt)
        outgoing.remember("sent")
        sent = Sent(record.delivery, repo.records.add(signed), confinement=record.confinement)
        if not signed.signatures:
            sent.why_unsigned = why_no_key()
        if channel is None:
            sent.export = outbox.keep("exports", attempt.id, outgoing.data)
        else:
            progress.started(f"waiting for {outgoing.name}")
            try:
                reply = channel.send(outgoing.data).encode(errors="replace")
            except BoulderError as error:
                outbox.note(attempt.replace(outcome=f"failed ({error.id})"))
                raise
            if channel.saw_end:
                outbox.note_ended(reply)
            sent.reply = outbox.keep("replies", attempt.id, reply)
        outbox.note(attempt.replace(outcome=sent.delivery))
        return sent


def _open_channel(outgoing: Outgoing) -> AbstractContextManager[Channel | None]:
    if outgoing.adapter is None:
        return nullcontext()
    return outgoing.adapter.open(outgoing.repo.root, outgoing.model)


def _record_of(outgoing: Outgoing, channel: Channel | None) -> SendRecord:
    exported = SendRecord(
        run=outgoing.run.id if outgoing.run else None,
        sent_at=timestamp(),
        adapter=outgoing.name,
        lane=outgoing.lane_name,
        delivery="exported",
        destination="exported for pasting",
        model=None,
        confinement=None,
        packet_sha256=outgoing.subject.packet_sha256,
        packet_size=len(outgoing.data),
        packet=outgoing.data.decode(),
    )
    if channel is None or outgoing.adapter is None:
        return exported
    return exported.replace(
        delivery="sent",
        destination=outgoing.adapter.public_destination(outgoing.model),
        model=outgoing.adapter.model(outgoing.model),
        confinement=channel.confinement,
    )
