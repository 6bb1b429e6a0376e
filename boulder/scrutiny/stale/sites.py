"""The folders of installed Python packages that the checks loaded from."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from boulder.repo.files import peek
from boulder.repo.limits import CONFIG, LOCAL_STATE
from boulder.scrutiny.stale.uses import Uses

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")


@dataclass(frozen=True)
class Package:
    """An installed package, by its folder of metadata: `NAME-VERSION.dist-info`."""

    metadata: Path

    @property
    def version(self) -> str:
        return self.metadata.stem.split("-")[1]

    def read(self, file: str) -> str:
        return os.fsdecode(peek(self.metadata, file, LOCAL_STATE.size))


@dataclass
class Site:
    """One `site-packages`. Its users are the repo's files that were loaded along with its own."""

    folder: Path
    loaded: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)

    @cached_property
    def packages(self) -> dict[str, Package]:
        found = self.folder.glob("*-[0-9]*.*-info")
        return {_normalized(path.name.partition("-")[0]): Package(path) for path in found}

    def loaded_of(self, package: Package) -> set[str]:
        """Return the package's loaded files. One that the system installed lists only its tops."""
        if record := package.read("RECORD"):
            return self.loaded & {line.partition(",")[0] for line in record.splitlines()}
        tops = package.read("top_level.txt").split()
        return {file for file in self.loaded if re.split(r"[/.]", file)[0] in tops}

    def copies_of(self, root: Path, source: str) -> set[str]:
        """Return the loaded files that were installed from the project that has this source."""
        folders = [root / folder for folder in Path(source).parents]
        manifests = (peek(folder, name, CONFIG.size) for folder in folders for name in _MANIFESTS)
        names = set(map(_normalized, _NAME.findall(os.fsdecode(b"\n".join(manifests)))))
        origins = re.compile("|".join(f'"{re.escape(each.as_uri())}"' for each in folders))
        return {
            file
            for name, package in self.packages.items()
            if name in names or origins.search(package.read("direct_url.json"))
            for file in self.loaded_of(package)
        }


def sites_of(root: Path, uses: Uses) -> list[Site]:
    @cache
    def site_above(folder: str) -> str | None:
        if folder == os.path.dirname(folder) or "/node_modules/" in folder:
            return None
        return folder if _holds_packages(folder) else site_above(os.path.dirname(folder))

    sites: dict[str, Site] = {}
    for files in uses.processes:
        by_site = defaultdict(set)
        for file in files:
            folder = site_above(os.path.dirname(file))
            if file.startswith(start := f"{folder or root}/"):
                by_site[folder].add(file.removeprefix(start))
        for folder in filter(None, by_site):
            site = sites.setdefault(folder, Site(Path(folder)))
            site.loaded |= by_site[folder]
            site.users |= by_site.get(None, set())
    return list(sites.values())


def _holds_packages(folder: str) -> bool:
    is_named_so = folder.endswith(("/site-packages", "/dist-packages"))
    return is_named_so or any(Path(folder).glob("*-*.dist-info"))


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
