"""`tree.stale_install`: a check loaded another version of a package than the change asks for."""

import hashlib
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boulder.errors import named
from boulder.evidence.statements import Concern
from boulder.repo.git import Git
from boulder.scrutiny.change.diff import Blobs, Entry
from boulder.scrutiny.findings import Finding
from boulder.scrutiny.products import package_json
from boulder.scrutiny.stale.sites import Site
from boulder.scrutiny.stale.uses import Uses

if TYPE_CHECKING:
    from boulder.scrutiny.stale.requirements import Pin

_NODE_INSTALLS = {
    "package.json": "your package manager's `install`",
    "package-lock.json": "`npm ci`",
    "npm-shrinkwrap.json": "`npm ci`",
    "pnpm-lock.yaml": "`pnpm install`",
    "yarn.lock": "`yarn install`",
}
_PYTHON_INSTALLS = {
    "pyproject.toml": "the project's install",
    "pylock.toml": "the project's install",
    "uv.lock": "`uv sync`",
    "poetry.lock": "`poetry install`",
    "pdm.lock": "`pdm sync`",
    "Pipfile.lock": "`pipenv sync`",
}
_INSTALLS = _NODE_INSTALLS | _PYTHON_INSTALLS
_REQUIREMENTS = re.compile(r"(?:requirements|constraints)(?:[^/]*|/[^/]+)\.(?:txt|in|lock)$")
# These describe some other environment than the usual one.
_FOR_ELSEWHERE = re.compile(
    r"(?:^|/)(?:fixtures?|testdata|__fixtures__)/"
    r"|(?<![a-z])(?:docs?|min|minimal|minimum|lowest|oldest)(?![a-z])[^/]*\.(?:txt|in)$"
)
_NODE_PACKAGE = re.compile(r"(.*/node_modules/((?:@[^/]+/)?[^/.][^/]*))/")
_LOCK = re.compile(r"(?:[.-]lock(?:\.\w+)?|pylock\.toml|shrinkwrap\.json)$")
_TASK_FILES = {"noxfile.py", "tasks.py"}
_NAMED = 5


@dataclass(frozen=True)
class _PinFile:
    """An edited file, with the pins that it did not have before, by package."""

    path: str
    edited: dict[str, list["Pin"]]

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def folder(self) -> str:
        """The folder of the project that it is for, as the start of a path."""
        return re.sub(r"(?:(?:requirements|constraints)/)?[^/]*$", "", self.path, count=1)


class _Loaded(NamedTuple):
    """A version of a package that the checks loaded, and the pins of which it must fit one."""

    name: str
    version: str
    pins: list["Pin"]

    @property
    def fits(self) -> bool:
        return any(pin.admits(self.version) for pin in self.pins)

    def __str__(self) -> str:
        wanted = " or ".join(dict.fromkeys(pin.wanted for pin in self.pins))
        return f"{self.name} {self.version} (not {wanted})"


class StaleInstalls:
    """Made before the checks run."""

    def __init__(self, root: Path, git: Git, changed: Sequence[Entry]) -> None:
        self._root = root
        entries = [entry for entry in changed if entry.after and _holds_pins(entry.path)]
        blobs = Blobs(git)
        blobs.load(blob for entry in entries for blob in (entry.before, entry.after))
        files = (_PinFile(entry.path, _edited_pins(entry, blobs)) for entry in entries)
        self._files = [file for file in files if file.edited]
        self.concerns_node = any(file.name in _NODE_INSTALLS for file in self._files)
        self._started = time.time_ns()

    def used(self, uses: Uses, sites: Sequence[Site]) -> list[Finding]:
        raised = []
        for file in self._files:
            if file.name in _NODE_INSTALLS:
                stale = [each for each in self._in_node(file, uses) if not each.fits]
            else:
                loaded = list(self._in_python(file, sites))
                # A matrix tries other versions on purpose. It is enough that one run had the pin.
                tested = {each.name for each in loaded if each.fits}
                stale = [each for each in loaded if each.name not in tested]
            if stale:
                raised.append(_raised(file, stale))
        return raised

    def _in_python(self, file: _PinFile, sites: Sequence[Site]) -> Iterator[_Loaded]:
        for site in sites:
            for name in file.edited.keys() & site.packages if self._serves(site, file) else ():
                package = site.packages[name]
                pins = [pin for pin in file.edited[name] if pin.applies_to(_python_of(site))]
                if pins and site.loaded_of(package) and not self._is_new(package.metadata):
                    yield _Loaded(name, package.version, pins)

    def _serves(self, site: Site, file: _PinFile) -> bool:
        """Whether this is the environment of the file's project, and not a tool's or another's."""
        folder = self._root / file.folder
        if site.folder.is_relative_to(folder):
            inner = site.folder.relative_to(folder)
            if any((folder / each / file.name).is_file() for each in inner.parents[:-1]):
                return False
            if {".nox", ".tox"}.isdisjoint(inner.parts):
                return True
        users = site.users - _TASK_FILES
        return any(path.startswith(file.folder) and path.endswith(".py") for path in users)

    def _in_node(self, file: _PinFile, uses: Uses) -> Iterator[_Loaded]:
        packages = {found.groups() for found in map(_NODE_PACKAGE.match, uses.loaded) if found}
        for place, name in sorted(packages):
            if name in file.edited and self._installs(file, name, Path(place)):
                version = package_json(Path(place), "").get("version")
                if isinstance(version, str) and not self._is_new(Path(place)):
                    yield _Loaded(name, version, file.edited[name])

    def _installs(self, file: _PinFile, name: str, place: Path) -> bool:
        """Whether the package at this place is the one that the file has a say in."""
        folder = self._root / file.folder
        if file.name == "package.json":
            if name in _overridden(self._root):
                return False
            found = (each / "node_modules" / name for each in (folder, *folder.parents))
            return next((each.resolve() for each in found if each.is_dir()), None) == place
        if place.is_relative_to((folder / "node_modules").resolve()):
            return True
        owners = (each for each in place.parents if (each / file.name).is_file())
        return next((each for each in owners if "node_modules" not in each.parts), None) == folder

    def _is_new(self, folder: Path) -> bool:
        """Whether a check installed the package itself, and so chose its version."""
        return folder.stat().st_ctime_ns > self._started


def _overridden(root: Path) -> set[str]:
    manifest = package_json(root, "")
    owners = [each for each in (manifest, manifest.get("pnpm")) if isinstance(each, dict)]
    tables = [owner.get(key) for owner in owners for key in ("overrides", "resolutions")]
    return {name for table in tables if isinstance(table, dict) for name in table}


def _holds_pins(path: str) -> bool:
    is_known = posixpath.basename(path) in _INSTALLS or _REQUIREMENTS.search(path)
    return bool(is_known) and not _FOR_ELSEWHERE.search(path)


def _edited_pins(entry: Entry, blobs: Blobs) -> dict[str, list["Pin"]]:
    from boulder.scrutiny.stale.requirements import pins_in  # most changes never need it

    before = pins_in(entry.path, blobs.get(entry.before) or b"")
    after = pins_in(entry.path, blobs.get(entry.after) or b"")
    is_lock = _LOCK.search(entry.path) is not None
    old, new = ({(pin.name, pin.wanted) for pin in pins} for pins in (before, after))
    names = {name for name, _ in old ^ new}
    edited = defaultdict(list)
    # A lock may hold several versions of a package, and any of them will do.
    for pin in sorted(after if is_lock else after - before, key=lambda pin: pin.wanted):
        if pin.name in names:
            edited[pin.name].append(pin)
    return edited


def _python_of(site: Site) -> dict[str, str]:
    """Return the variables of markers in which the site's Python may differ from Boulder's."""
    found = re.search(r"/(?:python|pypy)(3\.\d+)t?/", str(site.folder))
    return {"python_version": found[1], "python_full_version": f"{found[1]}.99"} if found else {}


def _raised(file: _PinFile, stale: list[_Loaded]) -> Finding:
    ran = sorted(set(map(str, stale)))
    install = _INSTALLS.get(file.name, f"`pip install -r {file.path}`")
    message = (
        f"The checks ran with other versions than {file.path} now asks for:"
        f" {named(ran, _NAMED)}. Run {install}, and verify again."
    )
    digest = hashlib.sha256(ascii(ran).encode()).hexdigest()
    return Finding(Concern(id="tree.stale_install", message=message, path=file.path, digest=digest))
