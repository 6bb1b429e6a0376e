"""Where profiles are kept: built in, then the project's, then the user's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from boulder.errors import BoulderError
from boulder.profiles.builtins import BUILT_IN, FROM_TYPESCRIPT, LEGACY_ID
from boulder.profiles.models import Profile, Suggestion
from boulder.repo import home, limits
from boulder.repo.documents import decode
from boulder.repo.files import write_file
from boulder.repo.state import State
from boulder.schema import NAME_RULE, is_name

POINTER = ".boulder/current-profile"
_LINKED = "profile.path_invalid"


@dataclass(frozen=True)
class _Shelf:
    state: State
    folder: str

    def files(self, name: str | None = None) -> list[str]:
        """Names match in any letter case, as they do on a Mac's disk."""
        return [
            f"{self.folder}/{file}"
            for file in self.state.names(self.folder)
            if file.lower().endswith((".json", ".toml"))
            and (name is None or file[:-5].lower() == name.lower())
        ]


class ProfileStore:
    def __init__(self, root: Path) -> None:
        self._repo = _Shelf(State(root, _LINKED), ".boulder/profiles")

    def find(self, name: str, extending: tuple[str, ...] = ()) -> Profile:
        _check_name(name)
        if name.lower() in BUILT_IN:
            return BUILT_IN[name.lower()]
        if name.lower() in FROM_TYPESCRIPT and name.lower() in extending:
            return FROM_TYPESCRIPT[name.lower()]
        if name.lower() in extending or len(extending) > limits.MAX_DEPTH:
            raise BoulderError("profile.invalid", f'"{name}" ends up extending itself.')
        for shelf in self._shelves():
            match shelf.files(name):
                case [file]:
                    return self._load(shelf, file, (*extending, name.lower()))
                case [first, second, *_]:
                    message = f"{first} and {second} name the same profile. Keep one."
                    raise BoulderError("profile.invalid", message)
        if name.lower() in FROM_TYPESCRIPT:
            return FROM_TYPESCRIPT[name.lower()]
        raise BoulderError("profile.not_found", f'Profile "{name}" was not found.')

    def everything(self) -> tuple[list[Profile], list[str]]:
        """Each profile that can be used, and what is wrong with the other files."""
        profiles, problems = dict(BUILT_IN), []
        for shelf in self._shelves():
            for file in shelf.files():
                try:
                    name = check_new_name(Path(file).stem)
                    profiles.setdefault(name.lower(), self.find(name))
                except BoulderError as error:
                    problems.append(_naming(file, error.message))
        return list(profiles.values()), problems

    def pointer(self) -> str | None:
        """The id in .boulder/current-profile, if there is such a file."""
        data = self._repo.state.read(POINTER, limits.CONFIG)
        if data is None:
            return None
        words = re.sub(r"#.*", "", decode(data, "profile.invalid", POINTER)).split()
        if len(words) != 1:
            raise BoulderError("profile.invalid", f"{POINTER} should hold one profile id.")
        return words[0].strip("\"'")

    def use(self, name: str) -> Profile:
        profile = self.find(name)
        self._repo.state.write(POINTER, f"{profile.id}\n".encode())
        return profile

    def save(self, profile: Profile, name: str, *, force: bool, for_user: bool = False) -> str:
        """Store a copy as `name`, and return its path."""
        shelf = _user_shelf() if for_user else self._repo
        file = f"{shelf.folder}/{check_new_name(name)}.json"
        existing = shelf.files(name)
        for other in existing:
            shelf.state.path(other)
        if existing and not force:
            message = f"{existing[0]} exists. Choose another name, or pass --force."
            raise BoulderError("profile.exists", message)
        stored = profile.replace(
            id=name, source="project-current", drift=[], suggestion=Suggestion()
        )
        path = shelf.state.path(file)
        if for_user:
            write_file(path, stored.to_bytes())
        else:
            shelf.state.write(file, stored.to_bytes())
        for other in existing:
            if not shelf.state.path(other).samefile(path):
                shelf.state.remove(other)
        return str(path) if for_user else file

    def _shelves(self) -> Iterator[_Shelf]:
        yield self._repo
        yield _user_shelf()

    def _load(self, shelf: _Shelf, file: str, extending: tuple[str, ...]) -> Profile:
        from boulder.profiles.parsing import parse_json, parse_toml

        data, name = shelf.state.read(file, limits.CONFIG) or b"", Path(file).stem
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


def _user_shelf() -> _Shelf:
    return _Shelf(State(home.config_dir(), _LINKED), "profiles")
