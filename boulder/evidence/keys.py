"""The signing key, and public keys in the forms that people pass around."""

import errno
import os

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from boulder.errors import BoulderError
from boulder.evidence.dsse import Keyring, PublicKey, public_key
from boulder.repo import home, limits
from boulder.repo.files import read_file
from boulder.repo.private import create_secret, keep_out_of_git

KEY_VARIABLE = "BOULDER_SIGNING_KEY"
_KEY_FILE = "signing-key.pem"
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


def signing_key(*, create: bool = True) -> Ed25519PrivateKey | None:
    """The variable's key, else the user's. None in CI or under a read-only home, if none exists."""
    # GitHub gives a fork's job the variable, but empty.
    if pem := os.environ.get(KEY_VARIABLE, "").strip():
        return _private_key(os.fsencode(pem).replace(b"\\n", b"\n"), KEY_VARIABLE)
    path = home.state_dir() / _KEY_FILE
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
    """From PEM or an OpenSSH line. Raises ValueError."""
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
