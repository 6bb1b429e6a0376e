"""boulder.yaml, as the earlier TypeScript tool wrote it and as people have edited it since."""

import re
from difflib import get_close_matches
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from boulder.errors import BoulderError
from boulder.repo.documents import decode
from boulder.repo.patterns import checked_pattern
from boulder.schema import Name, TypedModel, fold

LEGACY_FILE = "boulder.yaml"
Mode = Literal["local-only", "detect-and-suggest", "packet-only", "approval-gated-send"]

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TEXT_KEYS = ("name", "description", "command", "preferred")
# One letter makes another word of a shorter key: `model` is no misspelt `mode`.
_SHORTEST_TYPO = 6


def _boolean(value: object) -> object:
    if isinstance(value, str):
        return _BOOLEANS.get(value.lower(), value)
    return value


def _adapter_name(value: object) -> object:
    """That tool took any text, such as the repository `Yeachan-Heo/gajae-code`."""
    if not isinstance(value, str):
        return value
    last = value.strip().rstrip("/").removesuffix(".git").rpartition("/")[2]
    return re.sub(r"[^A-Za-z0-9._-]+", "-", last).strip("._-")[:100] or None


AdapterName = Annotated[Name | None, BeforeValidator(_adapter_name)]


class _Section(TypedModel):
    @model_validator(mode="before")
    @classmethod
    def _without_other_keys(cls, data: object) -> object:
        """That tool had more keys. A near miss for an absent one stays, to be named as a typo."""
        if not isinstance(data, dict):
            return data
        ours = {fold(name) for name in cls.model_fields}
        absent = [key for key in ours - set(map(fold, data)) if len(key) >= _SHORTEST_TYPO]
        return {
            key: value
            for key, value in data.items()
            if fold(key) in ours or get_close_matches(fold(key), absent, cutoff=0.87)
        }


class LegacyLane(_Section):
    preferred: AdapterName = None
    mode: Mode | None = None


class ExecutorFallback(_Section):
    planning: AdapterName = None
    execution: AdapterName = None


class Executors(_Section):
    planning: LegacyLane = Field(default_factory=LegacyLane.model_construct)
    execution: LegacyLane = Field(default_factory=LegacyLane.model_construct)
    fallback: ExecutorFallback = Field(default_factory=ExecutorFallback.model_construct)


class LegacyCheck(_Section):
    name: str
    command: str | None = None
    required: Annotated[bool, BeforeValidator(_boolean)] = False


class Manifest(_Section):
    name: str | None = None
    executors: Executors = Field(default_factory=Executors.model_construct)
    verification: list[LegacyCheck] = []
    protected_paths: list[Annotated[str, AfterValidator(checked_pattern)]] = []
    # Nothing here is in force, so nothing here can be wrong.
    providers: object = None

    @property
    def forbids_providers(self) -> bool:
        if not isinstance(self.providers, dict):
            return False
        settings = {fold(key): _boolean(value) for key, value in self.providers.items()}
        return settings.get("externalallowed") is False


def parse_manifest(data: bytes) -> Manifest:
    from boulder.config import loose_yaml  # most repos never pay for loading PyYAML

    text = decode(data, "config.invalid", LEGACY_FILE)
    try:
        document = loose_yaml.load(text, LEGACY_FILE, _TEXT_KEYS)
    except BoulderError as error:
        if error.id != "config.invalid":
            raise
        # The fault may lie in a section that Boulder does not use.
        lines = [_if_used(key, line) for key, line in loose_yaml.sections(text)]
        document = loose_yaml.load("\n".join(lines), LEGACY_FILE, _TEXT_KEYS)
    return Manifest.parse(document or {}, "config.invalid", LEGACY_FILE)


def _if_used(section: str | None, line: str) -> str:
    """Other lines become blank, so that an error's line number stays true."""
    if section == "providers" and not re.match(r"\S| +externalAllowed:", line):
        return ""
    ours = [fold(name) for name in Manifest.model_fields]
    if section is None or get_close_matches(fold(section), ours, cutoff=0.87):
        return line
    return ""
