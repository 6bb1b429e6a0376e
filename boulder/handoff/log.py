"""What left: every send record, with the best that is known of how it ended."""

from collections.abc import Iterable, Sequence

from boulder.evidence.records import Record
from boulder.evidence.run_record import RunRecord
from boulder.evidence.statements import SendRecord
from boulder.handoff.outbox import MAY_HAVE_BEEN_SENT, Attempt, Outbox
from boulder.runs.project import Repo
from boulder.schema import Model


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
