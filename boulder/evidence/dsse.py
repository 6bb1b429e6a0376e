"""DSSE envelopes: signing a statement's bytes, and checking who signed them. No I/O here."""

import base64
import hashlib
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

from boulder.errors import BoulderError
from boulder.repo.documents import load_json
from boulder.schema import OpenModel

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

PAYLOAD_TYPE = "application/vnd.in-toto+json"
_SSH_HEADER = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"
_MOST_SIGNATURES = 16


@dataclass(frozen=True)
class PublicKey:
    raw: bytes

    @property
    def ssh(self) -> str:
        return f"ssh-ed25519 {base64.b64encode(_SSH_HEADER + self.raw).decode()}"

    @property
    def id(self) -> str:
        """The fingerprint that `ssh-keygen -l` shows."""
        digest = hashlib.sha256(_SSH_HEADER + self.raw).digest()
        return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


Keyring = dict[str, PublicKey]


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


def public_key(key: "Ed25519PrivateKey") -> PublicKey:
    return PublicKey(key.public_key().public_bytes_raw())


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
