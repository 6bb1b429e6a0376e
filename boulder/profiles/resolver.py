"""The one answer to "which profile is active". It starts, opens and writes nothing."""

from pathlib import Path

from boulder.config.legacy import LEGACY_FILE, Executors, LegacyLane, parse_manifest
from boulder.errors import BoulderError
from boulder.profiles.builtins import DEFAULT, LEGACY_ID
from boulder.profiles.models import Drift, Lane, Profile, Suggestion
from boulder.profiles.store import POINTER, ProfileStore
from boulder.profiles.suggestion import suggest
from boulder.repo import limits
from boulder.repo.files import read_file


def resolve(root: Path, profile: str | None = None, task: str | None = None) -> Profile:
    """In order: `profile`, .boulder/current-profile, legacy executors, programming-default."""
    if profile is not None:
        return with_suggestion(_named(root, profile).replace(source="cli", drift=[]), task)
    return with_suggestion(choose(_pointed_to(root), _legacy_in(root)), task)


def choose(pointed: Profile | BoulderError | None, legacy: Profile | None) -> Profile:
    """`pointed` is the pointer's profile, or why it cannot be used."""
    if isinstance(pointed, Profile):
        drift = []
        if legacy and _executors(legacy) != _executors(pointed):
            message = f'Profile "{pointed.id}" is active; the executors in {LEGACY_FILE} differ.'
            drift = [Drift(id="profile.drift.manifest-differs", severity="info", message=message)]
        return pointed.replace(source="project-current", drift=drift)
    drift = []
    if pointed:
        message = f"{POINTER} was passed over: {pointed.message}"
        drift.append(Drift(id="profile.drift.current-missing", severity="warn", message=message))
    if legacy:
        message = "Legacy boulder.yaml executors generated the active workflow profile."
        drift.append(Drift(id="profile.drift.legacy-executors", severity="info", message=message))
    return (legacy or DEFAULT).replace(drift=drift)


def with_suggestion(profile: Profile, task: str | None) -> Profile:
    if task is None:
        return profile
    limits.TASK.check(task.encode(errors="replace"), "The task")
    suggested = suggest(task)
    drift = list(profile.drift)
    if suggested not in (None, profile.id):
        message = f'The task suggests "{suggested}". To switch: boulder profile use {suggested}'
        drift.append(Drift(id="profile.suggestion.not-applied", severity="info", message=message))
    suggestion = Suggestion(profile_id=suggested, applied=suggested == profile.id, task=task)
    return profile.replace(drift=drift, suggestion=suggestion)


def legacy_profile(executors: Executors) -> Profile | None:
    """None when they equal the defaults, which the earlier tool wrote into every file."""

    def lane(default: Lane, executor: LegacyLane) -> Lane:
        adapter, mode = executor.preferred or default.adapter, executor.mode or default.mode
        return default.replace(adapter=adapter, mode=mode, model_preference=None)

    profile = DEFAULT.replace(
        id=LEGACY_ID,
        source="legacy-manifest",
        lanes=DEFAULT.lanes.replace(
            plan=lane(DEFAULT.lanes.plan, executors.planning),
            execute=lane(DEFAULT.lanes.execute, executors.execution),
        ),
        fallback=DEFAULT.fallback.replace(
            plan=executors.fallback.planning or DEFAULT.fallback.plan,
            execute=executors.fallback.execution or DEFAULT.fallback.execute,
        ),
    )
    if _executors(profile) == _executors(DEFAULT):
        return None
    return profile


def _pointed_to(root: Path) -> Profile | BoulderError | None:
    store = ProfileStore(root)
    try:
        name = store.pointer()
        if name is None:
            return None
        return store.find(name)
    except BoulderError as error:
        return error


def _named(root: Path, name: str) -> Profile:
    if name == LEGACY_ID and (legacy := _legacy_in(root)):
        return legacy
    return ProfileStore(root).find(name)


def _legacy_in(root: Path) -> Profile | None:
    data = read_file(root / LEGACY_FILE, limits.CONFIG)
    if data is None:
        return None
    return legacy_profile(parse_manifest(data).executors)


def _executors(profile: Profile) -> list[str]:
    plan, execute, fallback = profile.lanes.plan, profile.lanes.execute, profile.fallback
    values = plan.adapter, plan.mode, execute.adapter, execute.mode, fallback.plan, fallback.execute
    return [value.lower() for value in values]
