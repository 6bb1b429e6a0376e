"""A profile file's bytes to a profile. Anything unknown or doubtful is refused."""

from collections.abc import Callable
from typing import Literal

from boulder.config.legacy import Mode
from boulder.errors import BoulderError
from boulder.profiles.models import (
    ExternalPolicy,
    Fallback,
    Lane,
    Lanes,
    ModelName,
    Profile,
    Purpose,
)
from boulder.repo.documents import load_json, read_toml
from boulder.schema import Name, TypedModel, fold

_INVALID = "profile.invalid"
_REPLACED_ON_LOADING = ("id", "source", "drift", "suggestion")


class LaneChanges(TypedModel):
    owner: Literal["boulder", "codex", "external-adapter"] | None = None
    adapter: Name | None = None
    model_preference: ModelName | Literal[""] | None = None
    mode: Mode | None = None
    evidence_required: list[Name] | None = None

    def applied_to(self, lane: Lane) -> Lane:
        changes = self.model_dump(exclude_none=True)
        if self.adapter and not self.owner:
            worker = self.adapter.lower()
            changes["owner"] = worker if worker in ("boulder", "codex") else "external-adapter"
        if self.model_preference == "":  # TOML has no null
            changes["model_preference"] = None
        return lane.replace(**changes)


class LanesChanges(TypedModel):
    intake: LaneChanges = LaneChanges()
    plan: LaneChanges = LaneChanges()
    critic: LaneChanges = LaneChanges()
    handoff: LaneChanges = LaneChanges()
    execute: LaneChanges = LaneChanges()
    verify: LaneChanges = LaneChanges()
    compound: LaneChanges = LaneChanges()
    record: LaneChanges = LaneChanges()


class HandwrittenProfile(TypedModel):
    """NAME.toml: another profile, and what differs from it."""

    version: Literal[1] = 1
    extends: Name
    purpose: Purpose | None = None
    lanes: LanesChanges = LanesChanges()
    fallback: Fallback = Fallback()
    external_policy: ExternalPolicy = ExternalPolicy()


def parse_json(data: bytes, name: str, source: str) -> Profile:
    document = load_json(data, _INVALID, source)
    if isinstance(document, dict):
        if "schemaversion" not in map(fold, document):
            raise BoulderError(_INVALID, f'{source}: "schemaVersion" is missing. Add it.')
        kept = {k: v for k, v in document.items() if fold(k) not in _REPLACED_ON_LOADING}
        document = {**kept, "id": name, "source": "project-current"}
    return Profile.parse(document, _INVALID, source)


def parse_toml(data: bytes, name: str, source: str, find: Callable[[str], Profile]) -> Profile:
    """`find` gives the profile that this one extends."""
    written = read_toml(HandwrittenProfile, data, _INVALID, source)
    try:
        base = find(written.extends)
    except BoulderError as error:
        raise BoulderError(_INVALID, f'{source}: "extends": {error.message}') from None
    lanes = {key: changes.applied_to(base.lane(key)).to_json() for key, changes in written.lanes}
    return base.replace(
        id=name,
        source="project-current",
        purpose=written.purpose or base.purpose,
        lanes=Lanes.parse(lanes, _INVALID, source),
        fallback=base.fallback.replace(**written.fallback.model_dump(exclude_unset=True)),
    )
