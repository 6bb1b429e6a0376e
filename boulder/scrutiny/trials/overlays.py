"""The overlay way: the real work tree at its real path, with the variant's files laid over it."""

import os
import posixpath
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from boulder.checks.environment import environment
from boulder.config.project import Check
from boulder.evidence.keys import secret_files
from boulder.isolation.rules import Rules
from boulder.isolation.ways import overlay
from boulder.scrutiny.products import package_json
from boulder.scrutiny.trials.copy.python import venvs_named
from boulder.scrutiny.trials.ignored import Ignored
from boulder.scrutiny.trials.offline import pnpm_variables, session_environments, uv_variables
from boulder.scrutiny.trials.variants import Content, Place, lay, python_leftovers


@dataclass(frozen=True)
class Overlays:
    """Each trial gets an overlay of its own, so they can run side by side."""

    root: Path
    shared: Path
    ignored: Callable[[], Ignored]
    in_memory: bool

    @contextmanager
    def place(
        self, files: Mapping[str, Content], check: Check, servers: Sequence[str] | None
    ) -> Iterator[Place]:
        with overlay(self.root, self.shared, servers, in_memory=self.in_memory) as held:
            for folder, laid in {self.root: files, **self._installed(files, check)}.items():
                view = held.view(folder)
                lay(view, {**dict.fromkeys(python_leftovers(view, laid)), **laid})
            for secret in secret_files():
                with suppress(OSError):
                    held.view(secret).unlink()
            rules = Rules(enter=held.pid, servers=servers, is_offline=held.is_offline)
            yield Place(self.root, held.view(self.root), rules, partial(self._fit, files))

    def _fit(self, files: Mapping[str, Content], check: Check) -> Check:
        variables = pnpm_variables(self.root, self.ignored()) | uv_variables(
            self.root, files, check
        )
        return check.replace(env=variables | check.env)

    def _installed(
        self, files: Mapping[str, Content], check: Check
    ) -> dict[Path, dict[str, Content]]:
        """Return the same files for each installed copy of the project, which would run instead."""
        found: dict[Path, dict[str, Content]] = {}
        sites = self._site_packages(check) if files else []
        for path, content in files.items():
            parts = path.split("/")
            tails = [(site, "/".join(parts[at:])) for site in sites for at in range(len(parts))]
            for folder, inner in (*tails, *self._in_node_modules(path)):
                if _stands_for(self.root / path, folder, inner):
                    found.setdefault(folder, {})[inner] = content
        return found

    def _site_packages(self, check: Check) -> list[Path]:
        env = environment(self.root, check.cwd) | check.env
        prefixes = {Path(entry).parent for entry in env["PATH"].split(os.pathsep)}
        prefixes |= {Path(sys.base_prefix), *venvs_named([check.command, *env.values()])}
        prefixes |= {self.root / venv for venv in self.ignored().venvs}
        prefixes |= set(session_environments(self.root / (check.cwd or "")))
        sites = (site for prefix in prefixes for site in prefix.glob("lib/python3*/*-packages"))
        return sorted({site.resolve() for site in sites})

    def _in_node_modules(self, path: str) -> Iterator[tuple[Path, str]]:
        """pnpm and Yarn copy a `file:` dependency, where npm links it."""
        for package in map(str, PurePosixPath(path).parents[:-1]):
            if isinstance(name := package_json(self.root, package).get("name"), str):
                for modules in (self.root / each for each in self.ignored().node_modules):
                    for copy in (modules / name, *modules.glob(f".pnpm/*file+*/*/{name}")):
                        if copy.is_dir() and not copy.is_symlink():
                            yield copy.resolve(), posixpath.relpath(path, package)
                return


def _stands_for(source: Path, folder: Path, inner: str) -> bool:
    """A copy has the source's bytes. For a file that the change removed, its folder must do."""
    if not source.is_file():
        return "/" in inner and (folder / inner).parent.is_dir() and not (folder / inner).exists()
    twin, size = folder / inner, source.stat().st_size
    is_alike = (size or "/" in inner) and twin.is_file() and twin.stat().st_size == size
    return bool(is_alike) and twin.read_bytes() == source.read_bytes()
