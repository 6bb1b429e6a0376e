"""Review receipts, and approvals that can be spent once.

A receipt vouches for one packet, destination and root until it expires. The code comes from the
same facts under another label, so reading a receipt does not give it away.
"""

import hashlib
import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from cryptography.hazmat.primitives import constant_time, hashes, hmac
from pydantic import StringConstraints

from boulder.errors import BoulderError
from boulder.schema import Model, dump_json, timestamp
from boulder.workspace import home, limits
from boulder.workspace.documents import load_json
from boulder.workspace.files import create_private, read_file

LIFETIME = timedelta(hours=1)
_REQUIRED = "handoff.review_required"
_SECRET_SIZE = 32

Hex = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class Receipt(Model):
    version: Literal[1] = 1
    packet_sha256: Hex
    destination_sha256: Hex
    nonce: Hex
    expires_at: str
    signature: str = ""


@dataclass(frozen=True)
class Subject:
    """What a reviewer is shown, and so what the approval is for."""

    packet: bytes
    destination: dict[str, Any]
    root: Path

    @property
    def packet_sha256(self) -> str:
        return hashlib.sha256(self.packet).hexdigest()

    @property
    def destination_sha256(self) -> str:
        return hashlib.sha256(dump_json(self.destination).encode()).hexdigest()


def issue(subject: Subject) -> tuple[Receipt, str]:
    """A receipt to store, and the code to show."""
    if not _secret_path().exists():
        _create(_secret_path(), os.urandom(_SECRET_SIZE))
    # `send` would find a read-only home only after a person had read the whole packet.
    probe = home.state_dir() / "spent" / f"probe-{os.urandom(8).hex()}"
    _create(probe, b"")
    probe.unlink()
    receipt = Receipt(
        packet_sha256=subject.packet_sha256,
        destination_sha256=subject.destination_sha256,
        nonce=os.urandom(32).hex(),
        expires_at=timestamp(datetime.now(UTC) + LIFETIME),
    )
    signed = receipt.replace(signature=_mac("receipt", receipt, subject.root))
    return signed, _mac("code", receipt, subject.root)


def check(subject: Subject, stored: bytes | None, code: str | None) -> Receipt:
    """The receipt, if the code approves exactly this subject now."""
    if stored is None:
        raise _required("The packet has not been reviewed.")
    try:
        receipt = Receipt.parse(load_json(stored, _REQUIRED, ""), _REQUIRED, "")
    except BoulderError:
        raise _required("The review receipt is not one that this version wrote.") from None
    if not _same(receipt.signature, _mac("receipt", receipt, subject.root)):
        raise _required("The review receipt is forged, or from another user or folder.")
    if receipt.packet_sha256 != subject.packet_sha256:
        raise _required("The packet has changed since its review.")
    if receipt.destination_sha256 != subject.destination_sha256:
        raise _required("The adapter or its lane has changed since the review.")
    if not _same((code or "").strip().lower(), _mac("code", receipt, subject.root)):
        raise _required("--approval-code is missing, or is not the latest review's code.")
    if timestamp() >= receipt.expires_at:
        raise _required("The approval has expired.")
    if _spent_path(receipt).exists():
        raise _required("The approval has been spent.")
    return receipt


def spend(receipt: Receipt) -> None:
    """Of several callers at once, all but one are refused."""
    if not _create(_spent_path(receipt), b""):
        raise _required("The approval has been spent.")


def _mac(label: str, receipt: Receipt, root: Path) -> str:
    secret = read_file(_secret_path(), limits.CONFIG)
    if secret is None:
        raise _required("There is no review secret, so you have reviewed nothing.")
    if len(secret) < _SECRET_SIZE:
        raise _required(f"The review secret is damaged. Delete {_secret_path()}.")
    mac = hmac.HMAC(secret, hashes.SHA256())
    facts = [label, str(root), receipt.replace(signature="").to_json()]
    mac.update(dump_json(facts, compact=True).encode())
    return mac.finalize().hex()


def _same(given: str, expected: str) -> bool:
    return constant_time.bytes_eq(given.encode(errors="replace"), expected.encode())


def _create(path: Path, data: bytes) -> bool:
    try:
        return create_private(path, data)
    except OSError as error:
        message = (
            f"Approvals are kept in {home.state_dir()}, which cannot be written: {error.strerror}. "
            "A person must review and send from outside any sandbox."
        )
        raise BoulderError("handoff.home_unwritable", message) from None


def _secret_path() -> Path:
    return home.state_dir() / "review-secret"


def _spent_path(receipt: Receipt) -> Path:
    return home.state_dir() / "spent" / receipt.nonce


def _required(reason: str) -> BoulderError:
    return BoulderError(_REQUIRED, f"{reason} Run `boulder handoff review` for a new code.")
