"""Whose signatures a team accepts: .boulder/trusted-keys.toml."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from boulder.errors import BoulderError
from boulder.evidence.dsse import Keyring, PublicKey
from boulder.evidence.keys import parse_public_key
from boulder.schema import TypedModel
from boulder.workspace.documents import decode, load_toml

TRUSTED_KEYS = ".boulder/trusted-keys.toml"

_NEW_FILE = "# Whose records the gate and the audit accept.\nversion = 1\n\n[keys]\n"


class _TrustFile(TypedModel):
    version: Literal[1] = 1
    keys: dict[str, Annotated[str, AfterValidator(lambda text: parse_public_key(text).ssh)]] = {}


def parse_keyring(data: bytes | None, source: str = TRUSTED_KEYS) -> Keyring:
    document = load_toml(data or b"", "config.invalid", source)
    listed = _TrustFile.parse(document, "config.invalid", source).keys
    return {name: parse_public_key(text) for name, text in listed.items()}


def with_key(data: bytes | None, name: str, key: PublicKey) -> bytes | None:
    """The file with one more key and its comments kept. None if it already says so."""
    import tomlkit

    present = parse_keyring(data).get(name)
    if present == key:
        return None
    if present:
        message = f'{TRUSTED_KEYS} has another key named "{name}". Choose a new name.'
        raise BoulderError("evidence.key_exists", message)
    document = tomlkit.parse(decode(data, "config.invalid", TRUSTED_KEYS) if data else _NEW_FILE)
    table = next((written for written in document if written.lower() == "keys"), "keys")
    document.setdefault(table, tomlkit.table())[name] = key.ssh
    return tomlkit.dumps(document).encode()
