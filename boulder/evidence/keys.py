"""The signing key, public keys, and the list of those that a team trusts or once did."""

import base64
import errno
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import AfterValidator, BeforeValidator

from boulder.errors import BoulderError, did_you_mean
from boulder.repo import limits
from boulder.repo.documents import decode, read_toml
from boulder.repo.files import read_file
from boulder.repo.git import create_secret, keep_out_of_git
from boulder.repo.workspace import state_dir
from boulder.schema import TypedModel, fold

KEY_VARIABLE = "BOULDER_SIGNING_KEY"
REVIEW_SECRET = "review-secret"
_KEY_FILE = "signing-key.pem"
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)
_SSH_HEADER = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"


@dataclass(frozen=True)
class PublicKey:
    raw: bytes

    @property
    def ssh(self) -> str:
        return f"ssh-ed25519 {base64.b64encode(_SSH_HEADER + self.raw).decode()}"

    @property
    def id(self) -> str:
        """Return the fingerprint that `ssh-keygen -l` shows."""
        digest = hashlib.sha256(_SSH_HEADER + self.raw).digest()
        return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


Keyring = dict[str, PublicKey]


def public_key(key: Ed25519PrivateKey) -> PublicKey:
    return PublicKey(key.public_key().public_bytes_raw())


def signing_key(*, create: bool = True) -> Ed25519PrivateKey | None:
    """Return the variable's key, else the user's. None is made in CI, or in a read-only home."""
    # GitHub gives a fork's job the variable, but empty.
    if pem := os.environ.get(KEY_VARIABLE, "").strip():
        return _private_key(os.fsencode(pem).replace(b"\\n", b"\n"), KEY_VARIABLE)
    path = state_dir() / _KEY_FILE
    if not os.path.lexists(path):
        if not create or in_ci():
            return None
        pem_bytes = Ed25519PrivateKey.generate().private_bytes(
            formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption()
        )
        try:
            create_secret(path, pem_bytes)
        except OSError as error:
            if error.errno in (*_READ_ONLY, errno.ENOTDIR, errno.ENOENT):
                return None
            raise
    keep_out_of_git(path)
    try:
        return _private_key(read_file(path, limits.CONFIG) or b"", str(path))
    except OSError as error:
        message = f"Cannot read the signing key {path}: {error.strerror}."
        raise BoulderError("evidence.key_invalid", message) from None


def secret_files() -> list[Path]:
    """Return the real paths of the user's signing key and review secret."""
    return [Path(os.path.realpath(state_dir() / name)) for name in (_KEY_FILE, REVIEW_SECRET)]


def own_keyring() -> Keyring:
    key = signing_key(create=False)
    if key is None:
        return {}
    return {"you": public_key(key)}


def required_key() -> Ed25519PrivateKey:
    if key := signing_key():
        return key
    raise BoulderError("evidence.key_missing", f"There is no signing key: {why_no_key()}.")


def why_no_key() -> str:
    cause = "none is made in CI" if in_ci() else "your Boulder folder is read-only"
    return f"{KEY_VARIABLE} is not set, and {cause}"


def parse_public_key(text: str) -> PublicKey:
    """Read a key from PEM or an OpenSSH line, or raise ValueError."""
    data = text.strip().encode(errors="replace")
    try:
        is_pem = data.startswith(b"-----")
        key = formats.load_pem_public_key(data) if is_pem else formats.load_ssh_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise ValueError("should be an Ed25519 public key, as PEM or as an OpenSSH line")
    return PublicKey(key.public_bytes_raw())


def as_pem(key: PublicKey) -> str:
    public = Ed25519PublicKey.from_public_bytes(key.raw)
    return public.public_bytes(
        formats.Encoding.PEM, formats.PublicFormat.SubjectPublicKeyInfo
    ).decode()


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def _private_key(pem: bytes, source: str) -> Ed25519PrivateKey:
    try:
        if b"OPENSSH" in pem:
            key: object = formats.load_ssh_private_key(pem, None)
        else:
            key = formats.load_pem_private_key(pem, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        message = (
            f"{source} is not an unencrypted Ed25519 private key in PEM. Restore or replace it."
        )
        raise BoulderError("evidence.key_invalid", message)
    return key


if TYPE_CHECKING:
    from tomlkit import TOMLDocument

TRUSTED_KEYS = ".boulder/trusted-keys.toml"

_NEW_FILE = "# Whose records the gate and the audit accept.\nversion = 1\n\n[keys]\n"


def _as_list(value: object) -> object:
    if isinstance(value, str):
        return [value]
    return value


_Key = Annotated[str, AfterValidator(lambda text: parse_public_key(text).ssh)]


class _TrustFile(TypedModel):
    version: Literal[1] = 1
    keys: dict[str, _Key] = {}
    retired: dict[str, Annotated[list[_Key], BeforeValidator(_as_list)]] = {}


@dataclass(frozen=True)
class Trust:
    """The keys that are trusted now, and those that each person has retired. None is in both."""

    keys: Keyring = field(default_factory=dict)
    retired: dict[str, list[PublicKey]] = field(default_factory=dict)

    @property
    def retired_keys(self) -> Keyring:
        return {
            f"{name} (retired key {number})": key
            for name, keys in self.retired.items()
            for number, key in enumerate(keys, 1)
        }

    @property
    def all_keys(self) -> Keyring:
        return self.keys | self.retired_keys


def parse_trust(data: bytes | None, source: str = TRUSTED_KEYS) -> Trust:
    listed = read_toml(_TrustFile, data or b"", "config.invalid", source)
    ended = {text for texts in listed.retired.values() for text in texts}
    return Trust(
        {name: parse_public_key(text) for name, text in listed.keys.items() if text not in ended},
        {name: list(map(parse_public_key, texts)) for name, texts in listed.retired.items()},
    )


def parse_keyring(data: bytes | None, source: str = TRUSTED_KEYS) -> Keyring:
    """Return the keys that are trusted now."""
    return parse_trust(data, source).keys


def with_key(data: bytes | None, name: str, key: PublicKey) -> bytes | None:
    """Return the file with one more key and its comments kept, or None if it has that key."""
    trust = parse_trust(data)
    if trust.keys.get(name) == key:
        return None
    if name in trust.keys:
        fix = "Choose a new name, or retire that key first."
        message = f'{TRUSTED_KEYS} has another key named "{name}". {fix}'
        raise BoulderError("evidence.key_exists", message)
    if key in trust.retired_keys.values():
        fix = "Use a new key, or take this one out of [retired] by hand."
        raise BoulderError("evidence.key_exists", f"{TRUSTED_KEYS} has retired that key. {fix}")
    document = _editable(data)
    _table(document, "keys")[name] = key.ssh
    return document.as_string().encode()


def with_key_retired(data: bytes | None, name: str) -> tuple[PublicKey, bytes | None]:
    """Return the key, and the file with it moved to [retired], or None if it is there already."""
    trust = parse_trust(data)
    earlier = trust.retired.get(name, [])
    if name not in trust.keys:
        if earlier:
            return earlier[-1], None
        hint = did_you_mean(name, list(trust.keys)) or f" See {TRUSTED_KEYS}."
        raise BoulderError("evidence.not_found", f"No trusted key has that name.{hint}")
    key = trust.keys[name]
    document = _editable(data)
    for owner in (owner for owner, listed in trust.keys.items() if listed == key):
        del _table(document, "keys")[owner]
    _table(document, "retired")[name] = [each.ssh for each in (*earlier, key)]
    return key, document.as_string().encode()


def _editable(data: bytes | None) -> "TOMLDocument":
    import tomlkit

    if not data:
        return tomlkit.parse(_NEW_FILE)
    return tomlkit.parse(decode(data, "config.invalid", TRUSTED_KEYS))


def _table(document: "TOMLDocument", name: str) -> Any:
    """Return a table, under the spelling that the file has for it."""
    written = next((written for written in document if fold(written) == name), name)
    document.setdefault(written, {})
    return document[written]
