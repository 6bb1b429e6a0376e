"""pipeline: the way that a repo's work takes on this machine."""

from boulder.handoff.routes import route_of
from boulder.profiles.models import OUTWARD_LANES, Profile
from boulder.runs.project import Repo
from boulder.runs.run import friction_level
from boulder.schema import Model

_LANES_OF = {
    "intake": ("intake",),
    "plan": ("plan", "critic"),
    "execute": ("handoff", "execute"),
    "verify": ("verify",),
    "record": ("compound", "record"),
}
_FRICTION = {
    "low": "the critic only advises",
    "medium": "protected scope and open questions stop execute",
    "high": "any note stops execute, and a proof is required",
}


class LaneRoute(Model):
    lane: str
    preferred: str
    model_preference: str | None
    mode: str
    fallback: str | None
    route: str


class VerbLanes(Model):
    verb: str
    lanes: list[LaneRoute]


class Pipeline(Model):
    active_profile: Profile
    friction: str
    friction_means: str
    stages: list[VerbLanes]
    executors: list[LaneRoute]


def pipeline(repo: Repo, friction: str | None) -> Pipeline:
    level, profile = friction_level(friction), repo.profile(None)
    routes = {
        name: LaneRoute(
            lane=name,
            preferred=lane.adapter,
            model_preference=lane.model_preference,
            mode=lane.mode,
            fallback=profile.fallback_for(name),
            route=route_of(repo, profile, name).description,
        )
        for name, lane in profile.lanes.by_name.items()
    }
    return Pipeline(
        active_profile=profile,
        friction=level,
        friction_means=_FRICTION[level],
        stages=[
            VerbLanes(verb=v, lanes=[routes[n] for n in names]) for v, names in _LANES_OF.items()
        ],
        executors=[routes[name] for name in OUTWARD_LANES],
    )
