"""What each examination is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Literal

from boulder.profiles.models import Profile
from boulder.runs.project import Repo
from boulder.schema import Model


class Issue(Model):
    id: str
    severity: Literal["info", "warn", "fail"]
    message: str


class AdapterState(Model):
    """A profile's preference, apart from whether this machine has it."""

    id: str
    available: bool
    preferred_by: list[str]


class HookState(Model):
    """`trusted` is None where the host cannot be asked."""

    host: str
    installed: bool
    trusted: bool | None


@dataclass
class Visit:
    """`may_run` is false in a dry run. Examinations fill in the fields that follow it."""

    repo: Repo
    task: str | None
    probe: bool
    may_run: bool
    profile: Profile | None = None
    adapters: list[AdapterState] = field(default_factory=list)
    key_id: str | None = None
    isolation: str | None = None
    confinement: str | None = None
    hooks: list[HookState] = field(default_factory=list)


def info(id: str, message: str) -> Issue:
    return Issue(id=id, severity="info", message=message)


def warn(id: str, message: str) -> Issue:
    return Issue(id=id, severity="warn", message=message)


def fail(id: str, message: str) -> Issue:
    return Issue(id=id, severity="fail", message=message)
