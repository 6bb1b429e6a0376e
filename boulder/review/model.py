"""The one model behind the reviewer's page, the job's summary and each commit of the audit page."""

from typing import Literal

from boulder.evidence.statements import Concern, Counts, Widening
from boulder.schema import Model

Verdict = Literal[
    "verified",
    "unconfirmed",
    "refused",
    "unscrutinized",
    "blocked",
    "failed",
    "stale",
    "missing",
    "abandoned",
]


class Alert(Model):
    """Something that the gate found, and that the rest of the review does not show."""

    id: str
    message: str
    blocking: bool = False
    accepted: bool = False


class CheckRow(Model):
    """`earlier` means that the pass was seen before, on the same inputs."""

    name: str
    status: str
    required: bool = True
    command: str = ""
    reason: str | None = None
    tests: Counts | None = None
    duration_ms: int = 0
    earlier: bool = False


class Rewrite(Model):
    """The lines that a change took out of a test, and those that it put in."""

    before: list[str]
    after: list[str]


class Excuse(Model):
    """A waiver: its reason, what it accepts, and how each of those tests was rewritten."""

    reason: str
    concerns: list[Concern]
    rewrites: dict[str, Rewrite] = {}


class LinesRun(Model):
    """Changed lines, as the tests of `checks` ran them. Shards cannot be added up."""

    checks: list[str]
    changed: int
    run: int


class RecordedTask(Model):
    """A piece of recorded work. `planned` and `allowed` are its first and its last scope."""

    task: str | None
    planned: list[str] = []
    allowed: list[str] = []
    widenings: list[Widening] = []
    proofs: list[str] = []
    edited_proofs: list[str] = []
    failed_attempts: int = 0
    failures: list[str] = []
    decisions: list[str] = []
    lessons: list[str] = []


class Departure(Model):
    """A packet that left. A run's record may name one whose own record is not at hand."""

    id: str
    adapter: str
    outcome: str
    destination: str | None = None
    size: int | None = None


class SourceRecord(Model):
    """A record that the review was read from. `signer` is None unless its key is trusted."""

    id: str
    signer: str | None


class Review(Model):
    """`why` says what keeps a pass unconfirmed. `base` is what scrutiny compared the change with.

    `concerns` leaves out the waived ones, which are under their waiver.
    """

    verdict: Verdict
    why: str | None = None
    alerts: list[Alert] = []
    checks: list[CheckRow] = []
    problems: list[str] = []
    concerns: list[Concern] = []
    waivers: list[Excuse] = []
    protected: list[str] = []
    unexercised: list[str] = []
    unknown: list[str] = []
    base: str | None = None
    proved: list[str] = []
    not_loaded: list[str] = []
    added: list[str] = []
    removed: list[str] = []
    lines: list[LinesRun] = []
    work: list[RecordedTask] = []
    changed: list[str] = []
    outside_scope: list[str] = []
    sends: list[Departure] = []
    records: list[SourceRecord] = []
    seen_by_ci: bool = False
