"""The ways out: adapters, their confinement, and sends that never ended."""

from collections.abc import Iterator

from boulder.handoff.adapters import BUILT_IN, available_confinement, find_adapter, probe_gjc
from boulder.handoff.outbox import MAY_HAVE_BEEN_SENT, Outbox
from boulder.onboarding.examinations.visit import AdapterState, Issue, Visit, info, warn
from boulder.profiles.models import OUTWARD_LANES, Lane, Profile


def adapters(visit: Visit) -> Iterator[Issue]:
    user, lanes = visit.repo.user, _outward_lanes(visit.profile)
    wanted = [lane.adapter for lane in lanes.values()]
    for name in dict.fromkeys([*wanted, *user.adapters, *BUILT_IN]):
        missing = _why_missing(visit, name)
        preferring = [each for each, lane in lanes.items() if lane.adapter == name]
        visit.adapters.append(AdapterState(id=name, available=not missing, preferred_by=preferring))
        if not missing:
            continue
        if name in user.adapters or any(_must_send(lanes[each]) for each in preferring):
            yield warn("adapter.unavailable", f'"{name}" cannot be used. {missing}')
        elif preferring:
            yield info("adapter.unavailable", f'"{name}" is optional, and absent. {missing}')


def unfinished_sends(visit: Visit) -> Iterator[Issue]:
    for attempt in Outbox(visit.repo.workspace).attempts():
        if attempt.outcome == MAY_HAVE_BEEN_SENT:
            what = f"A packet for {attempt.adapter} {MAY_HAVE_BEEN_SENT}: the send never ended."
            fix = f"See `boulder evidence show {attempt.id[:12]}`."
            yield warn("handoff.unfinished", f"{what} {fix}")


def confinement(visit: Visit) -> Iterator[Issue]:
    """It matters only once some adapter is in use."""
    if not visit.may_run:
        return
    visit.confinement = available_confinement(visit.repo.root)
    if visit.confinement is not None:
        return
    is_in_use = any(each.available and each.id != "paste" for each in visit.adapters)
    report = warn if is_in_use else info
    fix = "Install bubblewrap, or use an adapter with a URL."
    yield report("adapter.unconfined", f"No command can be confined here. {fix}")


def probes(visit: Visit) -> Iterator[Issue]:
    if not (visit.probe and visit.may_run):
        return
    for command, passed in probe_gjc(visit.repo.root):
        if passed:
            yield info("adapter.probe", f"`{command}` passed.")
        else:
            message = f"`{command}` failed, or gjc is not installed. Run it yourself."
            yield warn("adapter.probe", message)


def _outward_lanes(profile: Profile | None) -> dict[str, Lane]:
    if profile is None:
        return {}
    lanes = {str(name): profile.lane(name) for name in OUTWARD_LANES}
    return {name: lane for name, lane in lanes.items() if lane.mode != "local-only"}


def _must_send(lane: Lane) -> bool:
    return lane.mode != "detect-and-suggest"


def _why_missing(visit: Visit, name: str) -> str | None:
    adapter = find_adapter(name, visit.repo.user)
    if adapter is None:
        return f"Define [adapters.{name}] in your config.toml."
    return adapter.missing()
