"""The resolved profile: the JSON contract that every command works from."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from boulder.config.legacy import Mode
from boulder.schema import Model, Name, TypedModel

Purpose = Literal["programming", "research", "ops", "review", "release"]
Source = Literal["cli", "project-current", "legacy-manifest", "built-in"]
OutwardLane = Literal["plan", "critic", "execute"]
OUTWARD_LANES: tuple[OutwardLane, ...] = get_args(OutwardLane)
VERBS = ["intake", "plan", "execute", "verify", "record"]

# No spaces, no leading dash and no "//": it reaches an adapter's argv, and is never a URL.
ModelName = Annotated[
    str, StringConstraints(pattern=r"^[A-Za-z0-9](/?[A-Za-z0-9._:@+-])*$", max_length=200)
]


def _the_five_verbs(surface: list[str]) -> list[str]:
    if [verb.lower() for verb in surface] != VERBS:
        raise ValueError(f"should be {', '.join(VERBS)}")
    return VERBS


class Lane(TypedModel):
    owner: Literal["boulder", "codex", "external-adapter"]
    adapter: Name
    model_preference: ModelName | None = None
    mode: Mode
    evidence_required: list[Name]


class Lanes(TypedModel):
    intake: Lane
    plan: Lane
    critic: Lane
    handoff: Lane
    execute: Lane
    verify: Lane
    compound: Lane
    record: Lane

    @model_validator(mode="after")
    def _boulders_own_lanes_stay_local(self) -> Self:
        for name, lane in self.by_name.items():
            if name not in OUTWARD_LANES and lane.mode != "local-only":
                raise ValueError(f'the mode of "{name}" should be local-only')
        return self

    @property
    def by_name(self) -> dict[str, Lane]:
        return dict(self)


class ExternalPolicy(TypedModel):
    """Each field has one legal value, so no file can loosen it."""

    default: Literal["blocked"] = "blocked"
    require_explicit_approval: Literal[True] = True
    raw_workspace_content: Literal["forbidden"] = "forbidden"
    sanitized_packet: Literal["allowed-after-approval"] = "allowed-after-approval"


class Fallback(TypedModel):
    """Who works in the repo when a lane's adapter does not. A fallback never sends."""

    plan: Name = "codex"
    execute: Name = "codex"
    critic: Name = "codex"
    compound: Name = "boulder"


class Drift(Model):
    id: str
    severity: Literal["info", "warn"]
    message: str


class Suggestion(Model):
    profile_id: str | None = None
    applied: bool = False
    task: str | None = None


class Profile(TypedModel):
    schema_version: Literal["boulder.profile.resolved.v1"] = "boulder.profile.resolved.v1"
    source: Source = "built-in"
    id: Name
    purpose: Purpose
    surface: Annotated[list[str], AfterValidator(_the_five_verbs)] = Field(default=VERBS)
    lanes: Lanes
    external_policy: ExternalPolicy = ExternalPolicy()
    fallback: Fallback = Fallback()
    drift: list[Drift] = []
    suggestion: Suggestion = Suggestion()

    def lane(self, name: str) -> Lane:
        return self.lanes.by_name[name]

    def fallback_for(self, lane: str) -> str | None:
        return dict(self.fallback).get(lane)
