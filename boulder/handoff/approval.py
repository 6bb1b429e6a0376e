"""Review receipts, and approvals that can be spent once.

An approval holds only if all of these do:

1. the receipt was signed with this user's review secret, for this root;
2. it names these very bytes and this very destination;
3. the code is this receipt's. It comes from the same facts under another label, so reading a
   receipt does not give it away;
4. it has not expired, and has not been spent.
"""

import hashlib
import hmac
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import StringConstraints

from boulder.errors import BoulderError
from boulder.evidence.keys import REVIEW_SECRET
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.files import create_private, read_file
from boulder.repo.git import create_secret
from boulder.repo.workspace import state_dir
from boulder.schema import Model, dump_json, timestamp

LIFETIME = timedelta(hours=1)
_REQUIRED = "handoff.review_required"
_SPENT = "The approval has been spent."
_SECRET_SIZE = 32
_log = logging.getLogger(__name__)

Hex = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class Receipt(Model):
    """What a review stores beside its packet."""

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
    """Return a receipt to store, and the code to show."""
    with _writing_home():
        create_secret(_secret_path(), os.urandom(_SECRET_SIZE))
        _require_spendable()
    receipt = Receipt(
        packet_sha256=subject.packet_sha256,
        destination_sha256=subject.destination_sha256,
        nonce=os.urandom(32).hex(),
        expires_at=timestamp(datetime.now(UTC) + LIFETIME),
    )
    secret = _secret()
    signed = receipt.replace(signature=_mac(secret, "receipt", receipt, subject.root))
    return signed, _mac(secret, "code", receipt, subject.root)


def check(subject: Subject, stored: bytes | None, code: str | None) -> Receipt:
    """Return the receipt, if the code approves exactly this subject now."""
    receipt = _parsed(stored)
    if reason := why_not(subject, receipt, code or "", _secret(), timestamp()):
        raise _required(reason)
    if _spent_path(receipt).exists():
        raise _required(_SPENT)
    _log.debug("the approval holds until %s", receipt.expires_at)
    return receipt


def why_not(subject: Subject, receipt: Receipt, code: str, secret: bytes, now: str) -> str | None:
    """Return the first rule that stands against the approval, or None."""
    if not _same(receipt.signature, _mac(secret, "receipt", receipt, subject.root)):
        return "The review receipt is forged, or from another user or folder."
    if receipt.packet_sha256 != subject.packet_sha256:
        return "The packet has changed since its review."
    if receipt.destination_sha256 != subject.destination_sha256:
        return "The adapter or its lane has changed since the review."
    if not _same(code.strip().lower(), _mac(secret, "code", receipt, subject.root)):
        return "--approval-code is missing, or is not the latest review's code."
    if now >= receipt.expires_at:
        return "The approval has expired."
    return None


def spend(receipt: Receipt) -> None:
    """Use the approval up. Of several callers at once, all but one are refused."""
    with _writing_home():
        is_first = create_private(_spent_path(receipt), b"")
    if not is_first:
        raise _required(_SPENT)


def _parsed(stored: bytes | None) -> Receipt:
    if stored is None:
        raise _required("The packet has not been reviewed.")
    try:
        return read_json(Receipt, stored, _REQUIRED, "")
    except BoulderError:
        raise _required("The review receipt is not one that this version wrote.") from None


def _require_spendable() -> None:
    """Find a read-only home now, and not after a person has read the packet."""
    test_file = state_dir() / "spent" / f"test-{os.urandom(8).hex()}"
    create_private(test_file, b"")
    test_file.unlink()


def _secret() -> bytes:
    secret = read_file(_secret_path(), limits.CONFIG)
    if secret is None:
        raise _required("There is no review secret, so you have reviewed nothing.")
    if len(secret) < _SECRET_SIZE:
        raise _required(f"The review secret is damaged. Delete {_secret_path()}.")
    return secret


def _mac(secret: bytes, label: str, receipt: Receipt, root: Path) -> str:
    facts = [label, str(root), receipt.replace(signature="").to_json()]
    return hmac.digest(secret, dump_json(facts, compact=True).encode(), "sha256").hex()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


@contextmanager
def _writing_home() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = (
            f"Approvals are kept in {state_dir()}, which cannot be written: {error.strerror}. "
            "A person must review and send from outside any sandbox."
        )
        raise BoulderError("handoff.home_unwritable", message) from None


def _secret_path() -> Path:
    return state_dir() / REVIEW_SECRET


def _spent_path(receipt: Receipt) -> Path:
    return state_dir() / "spent" / receipt.nonce


def _required(reason: str) -> BoulderError:
    return BoulderError(_REQUIRED, f"{reason} Run `boulder handoff review` for a new code.")
