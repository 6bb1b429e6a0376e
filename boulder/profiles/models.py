"""The resolved profile, which every command works from, and the profiles that ship with Boulder."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from boulder.config import Mode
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


def _local(worker: Literal["boulder", "codex"], evidence: str) -> Lane:
    return Lane(owner=worker, adapter=worker, mode="local-only", evidence_required=[evidence])


def _suggested(adapter: str, model: str, evidence: str) -> Lane:
    return Lane(
        owner="external-adapter",
        adapter=adapter,
        model_preference=model,
        mode="detect-and-suggest",
        evidence_required=[evidence],
    )


_PROGRAMMING_LANES = Lanes(
    intake=_local("boulder", "repo-context"),
    plan=_suggested("gajae-code", "kimi-k2.7", "planning-packet"),
    critic=_local("codex", "critic-notes"),
    handoff=_local("boulder", "execution-packet"),
    execute=_suggested("lazycodex", "gpt-5.5-medium", "execution-result"),
    verify=_local("boulder", "verification-report"),
    compound=_local("boulder", "compound-ledger"),
    record=_local("boulder", "decision-log"),
)
_LOCAL_LANES = _PROGRAMMING_LANES.replace(
    intake=_local("boulder", "context-summary"),
    plan=_local("codex", "plan-summary"),
    handoff=_local("boulder", "handoff-packet"),
    execute=_local("codex", "work-result"),
)


def _profile(purpose: Purpose, lanes: Lanes) -> Profile:
    return Profile(id=f"{purpose}-default", purpose=purpose, lanes=lanes)


DEFAULT = _profile("programming", _PROGRAMMING_LANES)
_RESEARCH = _profile("research", _LOCAL_LANES)
_OPS = _profile("ops", _LOCAL_LANES)
BUILT_IN = {profile.id: profile for profile in (DEFAULT, _RESEARCH, _OPS)}

_LOCAL_PLANNER = _PROGRAMMING_LANES.plan.replace(
    adapter="boulder-native", model_preference=None, mode="local-only"
)
_LIKE = {
    "programming-heavy": DEFAULT,
    "boulder-native-preview": DEFAULT.replace(lanes=DEFAULT.lanes.replace(plan=_LOCAL_PLANNER)),
    "research-corpus": _RESEARCH,
    "docs-reviewer": _RESEARCH,
    "release-safe": _OPS,
    "issue-triage": _OPS,
}
# The TypeScript tool's later built-ins. Their names were free here, so a user's profile wins.
FROM_TYPESCRIPT = {name: like.replace(id=name) for name, like in _LIKE.items()}
LEGACY_ID = "legacy-boulder-yaml"
