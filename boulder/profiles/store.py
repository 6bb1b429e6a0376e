"""Finding, reading and saving profiles. Anything unknown or doubtful in a file is refused."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from boulder.config import Mode
from boulder.errors import BoulderError
from boulder.profiles.models import (
    BUILT_IN,
    FROM_TYPESCRIPT,
    LEGACY_ID,
    ExternalPolicy,
    Fallback,
    Lane,
    Lanes,
    ModelName,
    Profile,
    Purpose,
    Suggestion,
)
from boulder.repo import limits
from boulder.repo.documents import decode, load_json, read_toml
from boulder.repo.files import write_file
from boulder.repo.workspace import State, config_dir
from boulder.schema import NAME_RULE, Name, TypedModel, fold, is_name

POINTER = ".boulder/current-profile"
_LINKED = "profile.path_invalid"
_INVALID = "profile.invalid"
_REPLACED_ON_LOADING = ("id", "source", "drift", "suggestion")


@dataclass(frozen=True)
class _Folder:
    state: State
    path: str

    def files(self, name: str | None = None) -> list[str]:
        """List the profile files. A name matches in any letter case, as on a Mac's disk."""
        return [
            f"{self.path}/{file}"
            for file in self.state.names(self.path)
            if file.lower().endswith((".json", ".toml"))
            and (name is None or file[:-5].lower() == name.lower())
        ]


class ProfileStore:
    """The built-in profiles, then the repo's, then the user's."""

    def __init__(self, root: Path) -> None:
        self._repo = _Folder(State(root, _LINKED), ".boulder/profiles")

    def find(self, name: str, extending: tuple[str, ...] = ()) -> Profile:
        _check_name(name)
        if name.lower() in BUILT_IN:
            return BUILT_IN[name.lower()]
        if name.lower() in FROM_TYPESCRIPT and name.lower() in extending:
            return FROM_TYPESCRIPT[name.lower()]
        if name.lower() in extending or len(extending) > limits.MAX_DEPTH:
            raise BoulderError(_INVALID, f'"{name}" ends up extending itself.')
        for folder in self._folders():
            match folder.files(name):
                case [file]:
                    return self._load(folder, file, (*extending, name.lower()))
                case [first, second, *_]:
                    message = f"{first} and {second} name the same profile. Keep one."
                    raise BoulderError(_INVALID, message)
        if name.lower() in FROM_TYPESCRIPT:
            return FROM_TYPESCRIPT[name.lower()]
        raise BoulderError("profile.not_found", f'Profile "{name}" was not found.')

    def everything(self) -> tuple[list[Profile], list[str]]:
        """Return each profile that can be used, and what is wrong with the other files."""
        profiles, problems = dict(BUILT_IN), []
        for folder in self._folders():
            for file in folder.files():
                try:
                    name = check_new_name(Path(file).stem)
                    profiles.setdefault(name.lower(), self.find(name))
                except BoulderError as error:
                    problems.append(_naming(file, error.message))
        return list(profiles.values()), problems

    def pointer(self) -> str | None:
        """Return the id in .boulder/current-profile, if there is such a file."""
        data = self._repo.state.read(POINTER, limits.CONFIG)
        if data is None:
            return None
        words = re.sub(r"#.*", "", decode(data, _INVALID, POINTER)).split()
        if len(words) != 1:
            raise BoulderError(_INVALID, f"{POINTER} should hold one profile id.")
        return words[0].strip("\"'")

    def use(self, name: str) -> Profile:
        profile = self.find(name)
        self._repo.state.write(POINTER, f"{profile.id}\n".encode())
        return profile

    def save(self, profile: Profile, name: str, *, force: bool, for_user: bool = False) -> str:
        """Store a copy as `name`, and return its path."""
        folder = _user_folder() if for_user else self._repo
        file = f"{folder.path}/{check_new_name(name)}.json"
        existing = folder.files(name)
        for other in existing:
            folder.state.path(other)
        if existing and not force:
            message = f"{existing[0]} exists. Choose another name, or pass --force."
            raise BoulderError("profile.exists", message)
        stored = profile.replace(
            id=name, source="project-current", drift=[], suggestion=Suggestion()
        )
        path = folder.state.path(file)
        if for_user:
            write_file(path, stored.to_bytes())
        else:
            folder.state.write(file, stored.to_bytes())
        for other in existing:
            if not folder.state.path(other).samefile(path):
                folder.state.remove(other)
        return str(path) if for_user else file

    def _folders(self) -> Iterator[_Folder]:
        yield self._repo
        yield _user_folder()

    def _load(self, folder: _Folder, file: str, extending: tuple[str, ...]) -> Profile:

        data, name = folder.state.read(file, limits.CONFIG) or b"", Path(file).stem
        if file.lower().endswith(".json"):
            return parse_json(data, name, file)
        return parse_toml(data, name, file, lambda base: self.find(base, extending))


def check_new_name(name: str) -> str:
    _check_name(name)
    if name.lower() in (*BUILT_IN, LEGACY_ID):
        message = f'"{name}" is reserved for a built-in profile. Choose another name.'
        raise BoulderError("profile.invalid_name", message)
    return name


def _check_name(name: str) -> None:
    if not is_name(name):
        raise BoulderError("profile.invalid_name", f"That is no profile name: {NAME_RULE}.")


def _naming(file: str, message: str) -> str:
    if file in message:
        return message
    return f"{file}: {message}"


def _user_folder() -> _Folder:
    return _Folder(State(config_dir(), _LINKED), "profiles")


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
    """Parse a handwritten profile, and apply it to the one that it extends."""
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
