"""The files under .boulder/handoffs: packets, receipts, replies, and how each send ended."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from typing import Literal

from boulder.errors import BoulderError
from boulder.evidence.records import Record
from boulder.evidence.statements import RunRecord, SendRecord
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.workspace import HANDOFFS, State, Workspace
from boulder.runs.project import Repo
from boulder.schema import NAME_RULE, Model, is_name

MAY_HAVE_BEEN_SENT = "may have been sent"
_LINKED = "handoff.packet_path_invalid"
_ATTEMPTS = f"{HANDOFFS}/log"


class Attempt(Model):
    """Written before a send and again after it, so a crash leaves the first outcome."""

    version: Literal[1] = 1
    id: str
    time: str
    run: str | None
    adapter: str
    lane: str
    outcome: str = MAY_HAVE_BEEN_SENT


def check_adapter_name(name: str) -> str:
    if not is_name(name):
        raise BoulderError("handoff.adapter_invalid", f"That is no adapter name: {NAME_RULE}.")
    return name


class Outbox:
    def __init__(self, workspace: Workspace) -> None:
        self._where = workspace
        self.state = State(workspace.root, _LINKED)

    def path_for(self, adapter: str) -> str:
        path = f"{HANDOFFS}/{check_adapter_name(adapter)}.json"
        self.state.path(path)  # refuses a link, on a dry run too
        return path

    def find(self, adapter: str | None, typed: str | None) -> str:
        """The packet that was named, else the one written last."""
        if typed is not None:
            path = self._where.from_root(typed) or ""
            if not path.startswith(f"{HANDOFFS}/"):
                raise BoulderError(_LINKED, f"A packet must be in {HANDOFFS}. Name one there.")
            return path
        if adapter is not None:
            return self.path_for(adapter)
        paths = [f"{HANDOFFS}/{n}" for n in self.state.names(HANDOFFS) if n.endswith(".json")]
        if not paths:
            raise _missing("There is no packet.")
        return max(paths, key=lambda path: os.lstat(self.state.root / path).st_mtime_ns)

    def read(self, path: str) -> tuple[bytes, bytes | None]:
        """The packet and its receipt."""
        receipt = self.state.read(f"{path}.reviewed", limits.CONFIG)
        packet = self.state.read(path, limits.PACKET)
        if packet is None:
            raise _missing(f"There is no packet at {path}.")
        return packet, receipt

    def write(self, path: str, packet: bytes, task_files: Sequence[str]) -> None:
        self.state.write(f"{path}.sources", os.fsencode("\0".join(task_files)))
        self.state.write(path, packet)

    def task_files(self, path: str) -> list[str]:
        """The files that the packet's task was read from."""
        listed = self.state.read(f"{path}.sources", limits.CONFIG)
        if not listed:
            return []
        return os.fsdecode(listed).split("\0")

    def keep(self, kind: Literal["replies", "exports"], send_id: str, data: bytes) -> str:
        path = f"{HANDOFFS}/{kind}/{send_id[:12]}.txt"
        self.state.write(path, data)
        return path

    def note_ended(self, reply: bytes) -> None:
        """Remember that its adapter saw this reply end, which its own last line does not show."""
        if not reply.endswith(b"\n"):
            self.state.write(_ended_mark(reply), b"")

    def read_reply(self, typed: str) -> bytes:
        """Return the reply in a file, with a last newline if it was seen to end."""
        reply = self._where.read(typed, limits.REPLY)
        has_ended = os.path.isfile(self.state.root / _ended_mark(reply))
        return reply + b"\n" if has_ended else reply

    def note(self, attempt: Attempt) -> None:
        self.state.write(f"{_ATTEMPTS}/{attempt.id}.json", attempt.to_bytes())

    def attempts(self) -> list[Attempt]:
        paths = [f"{_ATTEMPTS}/{n}" for n in self.state.names(_ATTEMPTS) if n.endswith(".json")]
        return sorted(map(self._attempt, paths), key=lambda attempt: attempt.time)

    def _attempt(self, path: str) -> Attempt:
        data = self.state.read(path, limits.CONFIG) or b""
        return read_json(Attempt, data, "state.invalid", path)


def _ended_mark(reply: bytes) -> str:
    return f"{HANDOFFS}/ended/{hashlib.sha256(reply).hexdigest()}"


def _missing(what: str) -> BoulderError:
    return BoulderError("handoff.packet_missing", f"{what} Run `boulder handoff packet` first.")


class Send(Model):
    """`status` is the standing of its record's signature."""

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


def sends_in(records: Sequence[Record], attempts: Iterable[Attempt] = ()) -> list[Send]:
    """A send is recorded before it leaves. Its outcome is in its run's record, or on disk."""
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


def send_log(repo: Repo) -> list[Send]:
    records = repo.records.all(repo.records.keyring())
    return sends_in(records, Outbox(repo.workspace).attempts())
