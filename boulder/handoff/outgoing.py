"""A packet read back from disk: whether it is still safe, and where it would go."""

import logging
from dataclasses import dataclass
from typing import Any

from boulder.errors import BoulderError
from boulder.handoff import approval
from boulder.handoff.adapters import Adapter, find_adapter
from boulder.handoff.outbox import Outbox
from boulder.handoff.packet import INVALID, Packet, parse_packet
from boulder.handoff.preparing import lane_for, sanitizer, sources_of
from boulder.profiles.models import Lane
from boulder.runs.project import Repo
from boulder.runs.run import Run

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
