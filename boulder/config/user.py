"""The user's config.toml: the only place where an adapter's command or URL may be given."""

import ipaddress
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from boulder.config import HandoffPolicy, Seconds, Variable, Word
from boulder.repo import limits
from boulder.repo.documents import read_toml
from boulder.repo.files import read_file
from boulder.repo.workspace import config_dir
from boulder.schema import Name, TypedModel

# Any other query may hold a key, and URLs are shown and recorded.
_HARMLESS_QUERY = re.compile(r"(?:api-version=[\w.-]{1,30})?", re.ASCII)


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("should be an http or https URL")
    if "@" in parts.netloc or parts.fragment or not _HARMLESS_QUERY.fullmatch(parts.query):
        what = "should hold no password or query, other than api-version"
        raise ValueError(f'{what}; name the key with "api-key-env"')
    return url


class AdapterConfig(TypedModel):
    """An OpenAI-compatible endpoint (`url`), or a program (`command`).

    A program reads a packet. With `workspace` it edits the repo instead, and reaches only `ports`.
    """

    url: Annotated[str, AfterValidator(_endpoint)] | None = None
    model: Word | None = None
    api_key_env: Variable | None = Field(default=None, alias="api-key-env")
    max_tokens: Annotated[int, Field(gt=0)] | None = Field(default=None, alias="max-tokens")
    command: Annotated[list[Word], Field(min_length=1)] | None = None
    env: list[Variable] = []
    read: list[Word] = []
    timeout: Seconds = 600
    workspace: bool = False
    ports: list[Annotated[int, Field(ge=1, le=65535)]] = []

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.url and self.command:
            raise ValueError('give "url" or "command", not both')
        if self.url and (self.env or self.read):
            raise ValueError('"env" and "read" go with "command", not with "url"')
        if (self.api_key_env or self.max_tokens) and not self.url:
            raise ValueError('"api-key-env" and "max-tokens" go with "url"')
        if self.workspace and not self.command:
            raise ValueError('"workspace" goes with "command"')
        if self.ports and not self.workspace:
            raise ValueError('"ports" goes with "workspace = true"')
        return self


class UserHandoffPolicy(HandoffPolicy):
    approval: Literal["code", "terminal"] = "code"


class UserConfig(TypedModel):
    version: Literal[1] = 1
    approval: Literal["code", "terminal"] = "code"
    handoff: UserHandoffPolicy = Field(default_factory=UserHandoffPolicy)
    adapters: dict[Name, AdapterConfig] = {}

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if len({name.lower() for name in self.adapters}) < len(self.adapters):
            raise ValueError("two adapters' names differ only in letter case")
        return self

    @property
    def confirms_at_terminal(self) -> bool:
        return "terminal" in (self.approval, self.handoff.approval)


def load_user_config() -> UserConfig:
    path = config_dir() / "config.toml"
    data = read_file(path, limits.CONFIG, str(path)) or b""
    return read_toml(UserConfig, data, "config.invalid", str(path))


def is_this_machine(host: str) -> bool:
    """Whether the name alone says so. Such a host needs no TLS, and must get no proxy."""
    host = host.rstrip(".")
    if host == "localhost" or host.endswith(".localhost") or re.fullmatch(r"127(\.\d+){1,2}", host):
        return True
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified
