"""A record as it was found, and how far it can be believed. No I/O here."""

import base64
import hashlib
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from boulder.errors import BoulderError
from boulder.evidence.keys import Keyring, PublicKey, public_key
from boulder.evidence.statements import Predicate, Result, RunRecord, SendRecord, read_statement
from boulder.repo.documents import load_json
from boulder.repo.fingerprints import Fingerprint
from boulder.schema import OpenModel

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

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
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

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


def sign(payload: bytes, key: "Ed25519PrivateKey | None") -> Signed:
    """With no key, the bare statement."""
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
    """DSSE allows both base64 alphabets."""
    standard = text.replace("-", "+").replace("_", "/")
    return base64.b64decode(standard + "=" * (-len(text) % 4), validate=True)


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
