"""A record as it was found, and how far it can be believed. No I/O here."""

from dataclasses import dataclass
from typing import Literal

from boulder.errors import BoulderError
from boulder.evidence.dsse import Keyring, Signed, unwrap
from boulder.evidence.result import Result
from boulder.evidence.run_record import RunRecord
from boulder.evidence.statements import Predicate, SendRecord, read_statement
from boulder.repo.fingerprints import Fingerprint

Standing = Literal["trusted", "unknown-key", "unsigned", "invalid"]

_KINDS: dict[type, str] = {Result: "result", RunRecord: "run", SendRecord: "send"}


@dataclass(frozen=True)
class Record:
    """`signer` is the trusted key's name, and `problem` says why it is invalid."""

    id: str
    status: Standing
    tree: str = ""
    predicate: Predicate | None = None
    signed: Signed | None = None
    signer: str | None = None
    problem: str | None = None

    @property
    def result(self) -> Result | None:
        """The result that it vouches for. An abandoned run vouches for none."""
        match self.predicate:
            case Result() as result:
                return result
            case RunRecord(outcome="verified") as run:
                return run.result
        return None

    def is_of_change(self, tree: str, change: Fingerprint | None) -> bool:
        """Whether it was made for this tree, or for the same change on another base."""
        recorded = self.predicate.changes if isinstance(self.predicate, RunRecord) else []
        is_moved = change is not None and any(change.matches(c.digest, c.place) for c in recorded)
        return self.tree == tree or is_moved

    @property
    def kind(self) -> str:
        return _KINDS.get(type(self.predicate), "unknown")

    @property
    def time(self) -> str:
        match self.predicate:
            case Result(finished_at=time) | RunRecord(recorded_at=time) | SendRecord(sent_at=time):
                return time
        return ""

    @property
    def summary(self) -> str:
        match self.predicate:
            case Result(result=result, configuration=checks):
                return f"{result}: {', '.join(check.name for check in checks)}"
            case RunRecord(outcome=outcome, task=task):
                return f"{outcome}: {headline(task or 'a change with no run')}"
            case SendRecord(delivery=delivery, adapter=adapter, packet_size=size):
                return f"{size} bytes {'for' if delivery == 'exported' else 'to'} {adapter}"
        return self.problem or "a statement of a type that this version does not know"


def without_superseded(records: list[Record]) -> list[Record]:
    """Those that no other of them has sealed again."""
    earlier = {r.predicate.supersedes for r in records if isinstance(r.predicate, RunRecord)}
    return [record for record in records if record.id not in earlier]


def headline(text: str) -> str:
    """Cut between words: half a secret would no longer be known for one."""
    line = text.strip().partition("\n")[0].lstrip("# ")
    return line if len(line) <= 100 else f"{line[:98].rpartition(' ')[0]}..."


def examine(data: bytes, name: str | None, keys: Keyring) -> Record:
    """`name` is the start of the payload's SHA-256, where the file's name gives it."""
    source = f"Record {name[:12]}" if name else "The result"
    try:
        signed = unwrap(data, source)
        if not signed.id.startswith(name or ""):
            raise BoulderError(
                "evidence.invalid", f"{source} does not match its name: it was altered."
            )
        # The key id is only a hint, so it sets the order and nothing more.
        hints = {hint for hint, _ in signed.signatures}
        likely_first = sorted(keys, key=lambda owner: keys[owner].id not in hints)
        signer = next((owner for owner in likely_first if signed.is_by(keys[owner])), None)
        if signer is None and any(key.id in hints for key in keys.values()):
            raise BoulderError("evidence.invalid", f"{source} has a bad signature: it was altered.")
        tree, predicate = read_statement(signed.payload, source)
    except BoulderError as error:
        return Record(name or "", "invalid", problem=error.message)
    unverified: Standing = "unknown-key" if signed.signatures else "unsigned"
    status: Standing = unverified if signer is None else "trusted"
    return Record(signed.id, status, tree, predicate, signed, signer)
