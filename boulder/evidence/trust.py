"""Whose signatures a team accepts, and whose it once did: .boulder/trusted-keys.toml."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from boulder.errors import BoulderError, did_you_mean
from boulder.evidence.dsse import Keyring, PublicKey
from boulder.evidence.keys import parse_public_key
from boulder.repo.documents import decode, read_toml
from boulder.schema import TypedModel, fold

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
    """A retired key is not among `keys`, under any name. One person may have retired several."""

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
    """The keys that are trusted now."""
    return parse_trust(data, source).keys


def with_key(data: bytes | None, name: str, key: PublicKey) -> bytes | None:
    """The file with one more key and its comments kept. None if it already says so."""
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
    """The key, and the file with it moved to [retired]. No file if it is there already."""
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
    """Under the spelling that the file has for it."""
    written = next((written for written in document if fold(written) == name), name)
    document.setdefault(written, {})
    return document[written]
