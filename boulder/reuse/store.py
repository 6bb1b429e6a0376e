"""Earlier passes, kept among the local results and sealed with a key derived from the user's.

Whatever does not open, because it is damaged, someone else's or another version's, is a miss.
"""

import hmac
import json
import logging
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.state import RESULTS, State

FOLDER = f"{RESULTS}/reuse"
_HEADER = b"boulder reuse 1\n"
_NONCE = 12
_PASSES_KEPT = 8

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pass:
    """`result` names the signed result that has it. The environment is there only as digests.

    `terms` is the digest of what else must be the same: Boulder, the root, the timeout, the
    process's settings and the inputs of the checks that it needs.
    """

    result: str
    terms: str
    variables: list[str]
    probes: dict[str, str]
    outputs: dict[str, str]
    cases: list[dict[str, Any]] | None
    runners: list[str]


@dataclass(frozen=True)
class LastRun:
    """For saying why a check would run. `obstacle` is why that run cannot be reused."""

    inputs: dict[str, str]
    obstacle: str | None


def derived_key(key: Ed25519PrivateKey, purpose: str) -> bytes:
    return hmac.digest(key.private_bytes_raw(), f"boulder reuse {purpose}".encode(), "sha256")


class Store:
    """Holds one pass for each definition and content of its inputs."""

    def __init__(self, state: State, key: Ed25519PrivateKey) -> None:
        self._state = state
        self._cipher = ChaCha20Poly1305(derived_key(key, "seal"))

    def find(self, check: Check, name: str, inputs: str) -> Pass | None:
        fields = self._read(_pass_file(check, name, inputs))
        return Pass(**fields) if fields else None

    def keep(self, check: Check, name: str, inputs: str, passed: Pass) -> None:
        self._write(_pass_file(check, name, inputs), vars(passed))
        own = [file for file in _files(self._state, check) if file.endswith(f"{_tag(name)}.pass")]
        own.sort(key=lambda file: os.lstat(self._state.root / FOLDER / file).st_mtime_ns)
        for file in own[:-_PASSES_KEPT]:
            self._state.remove(f"{FOLDER}/{file}")

    def last_run(self, name: str) -> LastRun | None:
        fields = self._read(f"{_tag(name)}.last")
        return LastRun(**fields) if fields else None

    def note_run(self, name: str, run: LastRun) -> None:
        self._write(f"{_tag(name)}.last", vars(run))

    def hindrance(self, check: Check) -> str | None:
        """Why the watch got in this check's way, if it ever did."""
        return (self._read(f"{check.digest[:16]}.unwatched") or {}).get("reason")

    def note_hindrance(self, check: Check, reason: str | None) -> None:
        if reason != self.hindrance(check):
            self._write(f"{check.digest[:16]}.unwatched", {"reason": reason})

    def _read(self, file: str) -> dict[str, Any] | None:
        try:
            data = self._state.read(f"{FOLDER}/{file}", limits.LOCAL_STATE) or b""
            sealed = data[len(_HEADER) :]
            about = data[: len(_HEADER)] + file.encode()
            packed = self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], about)
        except (BoulderError, OSError, ValueError, InvalidTag):
            _log.debug("%s is not there, or does not open", file)
            return None
        return dict(json.loads(zlib.decompress(packed)))

    def _write(self, file: str, fields: dict[str, Any]) -> None:
        nonce, packed = os.urandom(_NONCE), zlib.compress(json.dumps(fields).encode(), 1)
        sealed = self._cipher.encrypt(nonce, packed, _HEADER + file.encode())
        with suppress(BoulderError, OSError):  # what is not kept is only run again
            self._state.write(f"{FOLDER}/{file}", _HEADER + nonce + sealed)


def cancel(state: State, check: Check, inputs: str | None) -> None:
    """Drop the passes of this definition on these inputs, or on any. It takes no key."""
    for file in _files(state, check):
        if file.endswith(".pass") and (inputs is None or file.split("-")[1] == inputs[:32]):
            with suppress(FileNotFoundError, IsADirectoryError):
                os.unlink(state.root / FOLDER / file)


def _files(state: State, check: Check) -> list[str]:
    start = f"{check.digest[:16]}-"
    try:
        return [file for file in state.names(FOLDER) if file.startswith(start)]
    except BoulderError:  # a link, through which nothing is read either
        return []


def _pass_file(check: Check, name: str, inputs: str) -> str:
    return f"{check.digest[:16]}-{inputs[:32]}-{_tag(name)}.pass"


def _tag(name: str) -> str:
    return f"{zlib.crc32(name.encode()):08x}"
