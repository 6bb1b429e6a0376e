"""Did a check load another version of a package than the change asks for?"""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boulder.errors import named
from boulder.scrutiny.diff import Diff
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.products import package_json
from boulder.scrutiny.watch import NODE_PIN_FILES, Site, Usage

if TYPE_CHECKING:
    from boulder.scrutiny.requirements import Pin

STALE_INSTALL = Kind("tree.stale_install", "Old install tested", blocks=True, rank=41)

_INSTALLS = {
    "package.json": "your package manager's `install`",
    "package-lock.json": "`npm ci`",
    "npm-shrinkwrap.json": "`npm ci`",
    "pnpm-lock.yaml": "`pnpm install`",
    "yarn.lock": "`yarn install`",
    "pyproject.toml": "the project's install",
    "pylock.toml": "the project's install",
    "uv.lock": "`uv sync`",
    "poetry.lock": "`poetry install`",
    "pdm.lock": "`pdm sync`",
    "Pipfile.lock": "`pipenv sync`",
}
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
    edited: dict[str, list[Pin]]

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
    pins: list[Pin]

    @property
    def fits(self) -> bool:
        return any(pin.admits(self.version) for pin in self.pins)

    def __str__(self) -> str:
        wanted = " or ".join(dict.fromkeys(pin.wanted for pin in self.pins))
        return f"{self.name} {self.version} (not {wanted})"


def find(exam: Examination) -> Iterator[Finding]:
    return stale_installs(exam.usage, exam.summary.unknown)


def stale_installs(usage: Usage, unknown: list[str]) -> Iterator[Finding]:
    """Yield a finding for each edited file whose new pins a loaded package does not fit."""
    diff = usage.watch.diff
    for path in filter(_holds_pins, diff.entries):
        if (edited := _edited_pins(path, diff)) is None:
            unknown.append(f"{path} cannot be parsed, so what is installed was not held to it.")
            continue
        file = _PinFile(path, edited)
        if file.name in NODE_PIN_FILES:
            stale = [each for each in _loaded_by_node(file, usage) if not each.fits]
        else:
            loaded = list(_loaded_by_python(file, usage))
            # A matrix tries other versions on purpose. It is enough that one run had the pin.
            tested = {each.name for each in loaded if each.fits}
            stale = [each for each in loaded if each.name not in tested]
        if stale:
            yield _finding(file, stale)


def _holds_pins(path: str) -> bool:
    is_known = posixpath.basename(path) in _INSTALLS or _REQUIREMENTS.search(path)
    return bool(is_known) and not _FOR_ELSEWHERE.search(path)


def _edited_pins(path: str, diff: Diff) -> dict[str, list[Pin]] | None:
    from boulder.scrutiny.requirements import pins_in  # most changes never need it

    before = pins_in(path, diff.read("base", path) or b"") or set()
    content = diff.read("new", path)
    after = pins_in(path, content) if content else set()
    if after is None:
        return None
    is_lock = _LOCK.search(path) is not None
    old, new = ({(pin.name, pin.wanted) for pin in pins} for pins in (before, after))
    names = {name for name, _ in old ^ new}
    edited = defaultdict(list)
    # A lock may hold several versions of a package, and any of them will do.
    for pin in sorted(after if is_lock else after - before, key=lambda pin: pin.wanted):
        if pin.name in names:
            edited[pin.name].append(pin)
    return edited


def _loaded_by_python(file: _PinFile, usage: Usage) -> Iterator[_Loaded]:
    for site in (site for site in usage.sites if _serves(site, file, usage.watch.root)):
        for name in file.edited.keys() & site.packages:
            package = site.packages[name]
            pins = [pin for pin in file.edited[name] if pin.applies_to(_python_of(site))]
            if pins and site.loaded_of(package) and not _is_new(package.metadata, usage):
                yield _Loaded(name, package.version, pins)


def _serves(site: Site, file: _PinFile, root: Path) -> bool:
    """Return whether this is the environment of the file's project, and not a tool's."""
    folder = root / file.folder
    if site.folder.is_relative_to(folder):
        inner = site.folder.relative_to(folder)
        if any((folder / each / file.name).is_file() for each in inner.parents[:-1]):
            return False
        if {".nox", ".tox"}.isdisjoint(inner.parts):
            return True
    users = site.users - _TASK_FILES
    return any(path.startswith(file.folder) and path.endswith(".py") for path in users)


def _python_of(site: Site) -> dict[str, str]:
    """Return the variables of markers in which the site's Python may differ from Boulder's."""
    found = re.search(r"/(?:python|pypy)(3\.\d+)t?/", str(site.folder))
    return {"python_version": found[1], "python_full_version": f"{found[1]}.99"} if found else {}


def _loaded_by_node(file: _PinFile, usage: Usage) -> Iterator[_Loaded]:
    loaded = set[str]().union(*usage.processes)
    for folder, name in sorted(
        {each.groups() for each in map(_NODE_PACKAGE.match, loaded) if each}
    ):
        if name in file.edited and _installs(file, name, Path(folder), usage.watch.root):
            version = package_json(Path(folder), "").get("version")
            if isinstance(version, str) and not _is_new(Path(folder), usage):
                yield _Loaded(name, version, file.edited[name])


def _installs(file: _PinFile, name: str, package: Path, root: Path) -> bool:
    """Return whether the package in this folder is the one that the file has a say in."""
    folder = root / file.folder
    if file.name == "package.json":
        if name in _overridden(root):
            return False
        found = (each / "node_modules" / name for each in (folder, *folder.parents))
        return next((each.resolve() for each in found if each.is_dir()), None) == package
    if package.is_relative_to((folder / "node_modules").resolve()):
        return True
    owners = (each for each in package.parents if (each / file.name).is_file())
    return next((each for each in owners if "node_modules" not in each.parts), None) == folder


def _overridden(root: Path) -> set[str]:
    manifest = package_json(root, "")
    owners = [each for each in (manifest, manifest.get("pnpm")) if isinstance(each, dict)]
    tables = [owner.get(key) for owner in owners for key in ("overrides", "resolutions")]
    return {name for table in tables if isinstance(table, dict) for name in table}


def _is_new(package: Path, usage: Usage) -> bool:
    """Return whether a check installed the package itself, and so chose its version."""
    return package.stat().st_ctime_ns > usage.watch.started


def _finding(file: _PinFile, stale: list[_Loaded]) -> Finding:
    ran = sorted(set(map(str, stale)))
    install = _INSTALLS.get(file.name, f"`pip install -r {file.path}`")
    message = (
        f"The checks ran with other versions than {file.path} now asks for:"
        f" {named(ran, _NAMED)}. Run {install}, and verify again."
    )
    digest = hashlib.sha256(ascii(ran).encode()).hexdigest()
    return STALE_INSTALL.finding(message, path=file.path, digest=digest)
