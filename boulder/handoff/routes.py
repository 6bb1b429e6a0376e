"""The way that each lane's work takes on this machine."""

from dataclasses import dataclass
from typing import Literal

from boulder.agents import host_in_use
from boulder.errors import BoulderError
from boulder.handoff.adapters import find_adapter
from boulder.handoff.adapters.workspace import WorkspaceAdapter
from boulder.profiles.models import OutwardLane, Profile
from boulder.runs.repo import Repo
from boulder.runs.run import Run


@dataclass(frozen=True)
class Route:
    """Who does a lane's work.

    It is done locally, or locally with a packet on offer, or by the adapter while Boulder waits.
    """

    lane: str
    kind: Literal["local", "offer", "wait"]
    worker: str
    adapter: str
    description: str


@dataclass(frozen=True)
class Handoff:
    """The packet that a lane prepared, or why an offered one could not be made."""

    route: Route
    packet: str | None = None
    problem: str | None = None

    @property
    def waits(self) -> bool:
        return self.route.kind == "wait"


def take_route(repo: Repo, run: Run, lane: OutwardLane, *, local: bool) -> Handoff:
    """Choose who does a lane's work, and prepare a packet if that needs one."""
    route = route_of(repo, run.profile, lane, local=local)
    if route.kind == "local":
        return Handoff(route)
    from boulder.handoff.preparing import prepare  # slow to import, and seldom needed

    try:
        return Handoff(route, prepare(repo, lane=lane).path)
    except BoulderError as error:
        if route.kind == "wait":
            raise
        return Handoff(route, problem=error.message)


def route_of(repo: Repo, profile: Profile, name: str, *, local: bool = False) -> Route:
    """Return who would do a lane's work on this machine."""
    lane = profile.lane(name)
    adapter, fallback = lane.adapter, profile.fallback_for(name) or lane.adapter
    fallback = _agent_name(repo, fallback)
    if name == "execute" and not local and local_executor(repo, profile):
        return Route(name, "local", adapter, adapter, f"local, by {adapter}, which Boulder runs")
    if lane.mode == "local-only":
        worker = fallback if lane.owner == "external-adapter" else _agent_name(repo, adapter)
        return Route(name, "local", worker, adapter, f"local, by {worker}")
    if local:
        return Route(name, "local", fallback, adapter, f"local, by {fallback}")
    if lane.mode != "detect-and-suggest":
        how = "pasted into" if lane.mode == "packet-only" else "sent to"
        return Route(name, "wait", adapter, adapter, f"an approved packet, {how} {adapter}")
    found = find_adapter(adapter, repo.user)
    if found and not found.missing():
        offered = f"local, by {fallback}; {adapter} is offered"
        return Route(name, "offer", fallback, adapter, offered)
    absent = f"local, by {fallback} ({adapter} is not installed)"
    return Route(name, "local", fallback, adapter, absent)


def local_executor(repo: Repo, profile: Profile) -> WorkspaceAdapter | None:
    """Return the adapter that `execute` runs on the workspace, if the profile has one."""
    lane = profile.lanes.execute
    found = find_adapter(lane.adapter, repo.user) if lane.mode == "local-only" else None
    return found if isinstance(found, WorkspaceAdapter) else None


def _agent_name(repo: Repo, worker: str) -> str:
    """Return a worker's real name. Profiles call the repo's agent "codex", whichever it is."""
    if worker == "codex" and (host := host_in_use(repo.root)):
        return host.name
    return worker
