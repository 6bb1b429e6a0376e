"""Signing a statement in a DSSE envelope, and reading one back as a Record. No I/O here."""

import base64
import hashlib
import json
from dataclasses import dataclass
from typing import Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from boulder.errors import BoulderError
from boulder.evidence.keys import Keyring, PublicKey, public_key
from boulder.evidence.statements import (
    Change,
    HeldInputs,
    Predicate,
    Result,
    RunRecord,
    SendRecord,
    Waiver,
    read_statement,
)
from boulder.repo.documents import load_json
from boulder.repo.fingerprints import Fingerprint
from boulder.schema import OpenModel

PAYLOAD_TYPE = "application/vnd.in-toto+json"
_MOST_SIGNATURES = 16


class _Signature(OpenModel):
    keyid: str | None = None
    sig: str


class _Envelope(OpenModel):
    payload_type: str
    payload: str
    signatures: list[_Signature]


@dataclass(frozen=True)
class Signed:
    """A payload and its signatures, each with a hint of its key. A bare statement has none."""

    payload: bytes
    signatures: tuple[tuple[str, bytes], ...] = ()

    @property
    def id(self) -> str:
        return hashlib.sha256(self.payload).hexdigest()

    def is_by(self, key: PublicKey) -> bool:
        for _, signature in self.signatures:
            try:
                Ed25519PublicKey.from_public_bytes(key.raw).verify(signature, _pae(self.payload))
            except InvalidSignature:
                continue
            return True
        return False

    def to_bytes(self) -> bytes:
        if not self.signatures:
            return self.payload
        envelope = {
            "payloadType": PAYLOAD_TYPE,
            "payload": base64.b64encode(self.payload).decode(),
            "signatures": [
                {"keyid": keyid, "sig": base64.b64encode(signature).decode()}
                for keyid, signature in self.signatures
            ],
        }
        return (json.dumps(envelope, indent=2) + "\n").encode()


def sign(payload: bytes, key: Ed25519PrivateKey | None) -> Signed:
    """Sign a statement, or leave it bare if there is no key."""
    return Signed(payload, ((public_key(key).id, key.sign(_pae(payload))),) if key else ())


def unwrap(data: bytes, source: str) -> Signed:
    document = load_json(data, "evidence.invalid", source)
    if isinstance(document, dict) and "_type" in document:
        return Signed(data.rstrip())  # an editor or a hook may have added a final newline
    envelope = _Envelope.parse(document, "evidence.invalid", source)
    if envelope.payload_type != PAYLOAD_TYPE or len(envelope.signatures) > _MOST_SIGNATURES:
        raise BoulderError("evidence.invalid", f"{source} is not an in-toto envelope.")
    try:
        signatures = tuple((s.keyid or "", _decode(s.sig)) for s in envelope.signatures)
        return Signed(_decode(envelope.payload), signatures)
    except ValueError:
        raise BoulderError("evidence.invalid", f"{source} holds broken base64.") from None


def _pae(payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _decode(text: str) -> bytes:
    # DSSE allows both base64 alphabets.
    standard = text.replace("-", "+").replace("_", "/")
    return base64.b64decode(standard + "=" * (-len(text) % 4), validate=True)


RecordStatus = Literal["trusted", "unknown-key", "unsigned", "invalid"]

_KINDS: dict[type, str] = {Result: "result", RunRecord: "run", SendRecord: "send"}


@dataclass(frozen=True)
class Record:
    """A statement as it was found, and how far it can be believed."""

    id: str
    status: RecordStatus
    tree: str = ""
    predicate: Predicate | None = None
    signed: Signed | None = None
    signer: str | None = None  # the trusted key's name
    problem: str | None = None  # why it is invalid

    @property
    def result(self) -> Result | None:
        """Return the result that it vouches for. An abandoned run vouches for none."""
        match self.predicate:
            case Result() as result:
                return result
            case RunRecord(outcome="verified") as run:
                return run.result
        return None

    @property
    def work(self) -> RunRecord | None:
        return self.predicate if isinstance(self.predicate, RunRecord) else None

    @property
    def changes(self) -> list[Change]:
        return self.work.changes if self.work else []

    @property
    def waivers(self) -> list[Waiver]:
        return self.result.waivers if self.result else []

    def inputs_of(self, check: str) -> HeldInputs | None:
        """Return the inputs that its result held a check to."""
        if self.result and (entry := self.result.entry(check)):
            return entry.annotations.inputs
        return None

    def is_of_change(self, tree: str, change: Fingerprint | None) -> bool:
        """Return whether it was made for this tree, or for the same change on another base."""
        if self.tree == tree:
            return True
        return change is not None and any(change.matches(c.digest, c.place) for c in self.changes)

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
    """Return the records that no other of them has sealed again."""
    earlier = {record.work.supersedes for record in records if record.work}
    return [record for record in records if record.id not in earlier]


def headline(text: str) -> str:
    """Return the first line, cut between words: half a secret would no longer be known for one."""
    line = text.strip().partition("\n")[0].lstrip("# ")
    return line if len(line) <= 100 else f"{line[:98].rpartition(' ')[0]}..."


def examine(data: bytes, name: str | None, keys: Keyring) -> Record:
    """Read a record and check its signature, and its SHA-256 against its file's name, if any."""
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
    unverified: RecordStatus = "unknown-key" if signed.signatures else "unsigned"
    status: RecordStatus = unverified if signer is None else "trusted"
    return Record(signed.id, status, tree, predicate, signed, signer)
