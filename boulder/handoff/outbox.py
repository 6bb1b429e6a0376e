"""The files under .boulder/handoffs: packets, receipts, replies, and how each send ended."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from boulder.errors import BoulderError
from boulder.evidence.statements import RunRecord, SendRecord
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.workspace import HANDOFFS, State, Workspace
from boulder.schema import NAME_RULE, Model, is_name

if TYPE_CHECKING:
    from boulder.evidence.records import Record

MAY_HAVE_BEEN_SENT = "may have been sent"
_LINKED = "handoff.packet_path_invalid"
_ATTEMPTS = f"{HANDOFFS}/log"


class Attempt(Model):
    """How a send ended. It is written before and after, so a crash leaves the first outcome."""

    version: Literal[1] = 1
    id: str
    time: str
    run: str | None
    adapter: str
    lane: str
    outcome: str = MAY_HAVE_BEEN_SENT


class Send(Model):
    """A send as the log shows it. Its status says whether its record's signature is trusted."""

    id: str
    time: str
    adapter: str
    lane: str
    run: str | None
    destination: str
    size: int
    digest: str
    outcome: str
    status: str
    packet: str


class Outbox:
    """The folder of packets, in which no link is followed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._state = State(workspace.root, _LINKED)

    def path_for(self, adapter: str) -> str:
        path = f"{HANDOFFS}/{check_adapter_name(adapter)}.json"
        self._state.path(path)  # refuses a link, on a dry run too
        return path

    def find(self, adapter: str | None, typed: str | None) -> str:
        """Return the path of the packet that was named, else of the one written last."""
        if typed is not None:
            path = self._workspace.from_root(typed) or ""
            if not path.startswith(f"{HANDOFFS}/"):
                raise BoulderError(_LINKED, f"A packet must be in {HANDOFFS}. Name one there.")
            return path
        if adapter is not None:
            return self.path_for(adapter)
        paths = [f"{HANDOFFS}/{n}" for n in self._state.names(HANDOFFS) if n.endswith(".json")]
        if not paths:
            raise _missing("There is no packet.")
        return max(paths, key=lambda path: os.lstat(self._state.root / path).st_mtime_ns)

    def read(self, path: str) -> tuple[bytes, bytes | None]:
        """Return the packet and its receipt."""
        receipt = self._state.read(f"{path}.reviewed", limits.CONFIG)
        packet = self._state.read(path, limits.PACKET)
        if packet is None:
            raise _missing(f"There is no packet at {path}.")
        return packet, receipt

    def write(self, path: str, packet: bytes, task_files: Sequence[str]) -> None:
        self._state.write(f"{path}.sources", os.fsencode("\0".join(task_files)))
        self._state.write(path, packet)

    def write_receipt(self, path: str, receipt: bytes) -> None:
        self._state.write(f"{path}.reviewed", receipt)

    def task_files(self, path: str) -> list[str]:
        """Return the files that the packet's task was read from."""
        listed = self._state.read(f"{path}.sources", limits.CONFIG)
        return os.fsdecode(listed).split("\0") if listed else []

    def keep(self, kind: Literal["replies", "exports"], send_id: str, data: bytes) -> str:
        """Save a reply or an export, and return its path."""
        path = f"{HANDOFFS}/{kind}/{send_id[:12]}.txt"
        self._state.write(path, data)
        return path

    def note_ended(self, reply: bytes) -> None:
        """Remember that its adapter saw this reply end, which its own last line does not show."""
        if not reply.endswith(b"\n"):
            self._state.write(_ended_mark(reply), b"")

    def read_reply(self, typed: str) -> bytes:
        """Return the reply in a file, with a last newline if it was seen to end."""
        reply = self._workspace.read(typed, limits.REPLY)
        has_ended = os.path.isfile(self._state.root / _ended_mark(reply))
        return reply + b"\n" if has_ended else reply

    def note(self, attempt: Attempt) -> None:
        self._state.write(f"{_ATTEMPTS}/{attempt.id}.json", attempt.to_bytes())

    def attempts(self) -> list[Attempt]:
        paths = [f"{_ATTEMPTS}/{n}" for n in self._state.names(_ATTEMPTS) if n.endswith(".json")]
        return sorted(map(self._attempt, paths), key=lambda attempt: attempt.time)

    def _attempt(self, path: str) -> Attempt:
        data = self._state.read(path, limits.CONFIG) or b""
        return read_json(Attempt, data, "state.invalid", path)


def sends_in(records: Sequence["Record"], attempts: Iterable[Attempt] = ()) -> list[Send]:
    """Return every recorded send, with its outcome from its run's record or from disk."""
    runs = [record.predicate for record in records if isinstance(record.predicate, RunRecord)]
    outcomes = {send.id: send.outcome for run in runs for send in run.sends}
    outcomes |= {attempt.id: attempt.outcome for attempt in attempts}
    sends = [
        Send(
            id=record.id,
            time=sent.sent_at,
            adapter=sent.adapter,
            lane=sent.lane,
            run=sent.run,
            destination=sent.destination,
            size=sent.packet_size,
            digest=sent.packet_sha256,
            outcome=outcomes.get(
                record.id, "exported" if sent.delivery == "exported" else MAY_HAVE_BEEN_SENT
            ),
            status=record.status,
            packet=sent.packet,
        )
        for record in records
        if isinstance(sent := record.predicate, SendRecord)
    ]
    return sorted(sends, key=lambda send: send.time)


def check_adapter_name(name: str) -> str:
    if not is_name(name):
        raise BoulderError("handoff.adapter_invalid", f"That is no adapter name: {NAME_RULE}.")
    return name


def _ended_mark(reply: bytes) -> str:
    return f"{HANDOFFS}/ended/{hashlib.sha256(reply).hexdigest()}"


def _missing(what: str) -> BoulderError:
    return BoulderError("handoff.packet_missing", f"{what} Run `boulder handoff packet` first.")
