"""Giving a checkout what the work tree has besides its tree: environments, packages, files."""

import logging
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from boulder.repo.limits import CONFIG
from boulder.scrutiny.products import package_json
from boulder.scrutiny.trials.copy import node
from boulder.scrutiny.trials.copy.checkout import Checkout
from boulder.scrutiny.trials.copy.relocation import Relocation
from boulder.scrutiny.trials.copy.venvs import make_stand_in
from boulder.scrutiny.trials.ignored import Ignored
from boulder.scrutiny.trials.variants import Content, is_reachable, put

log = logging.getLogger(__name__)

# Files that configure or launch a check, and so may hold the work tree's path.
NOTABLE = re.compile(
    r"package\.json|setup\.py|go\.mod|go\.work|(?:GNUm|M|m)akefile"
    r"|[Jj]ustfile|\.env[^/\0]*|[^/\0]*\.(?:toml|cfg|ini|mk|sh|config\.[cm]?[jt]s)"
)


@dataclass(frozen=True)
class Furnishing:
    """One checkout, with the variant's files laid over it."""

    ignored: Ignored
    checkout: Checkout
    laid: Mapping[str, Content]
    moved: Relocation

    def furnish(self, venvs: dict[str, Path], startup: str) -> None:
        """The venvs are the real environments, by the path in the copy that stands for each."""
        self._redirect_links()
        for path in self._vacant(self.ignored.files):
            self._copy(path)
        self._redirect_settings()
        self._link_neighbours()
        for path in self._vacant(venvs):
            make_stand_in(venvs[path], self.moved.copy / path, startup)
        for path in self._vacant(self.ignored.node_modules):
            node.link_node_modules(path, self.moved, self._packages)
        for path in self._vacant([*self.ignored.toolchains, *self.ignored.too_big]):
            if not any(each.startswith(f"{path}/") for each in self.laid):
                (self.moved.copy / path).parent.mkdir(parents=True, exist_ok=True)
                (self.moved.copy / path).symlink_to(self.moved.root / path)

    def named(self, *names: str) -> list[str]:
        return [path for path in self._notable if posixpath.basename(path) in names]

    @cached_property
    def _notable(self) -> list[str]:
        laid = [path for path in self.laid if NOTABLE.fullmatch(posixpath.basename(path))]
        return list(dict.fromkeys([*self.checkout.notable, *laid]))

    @cached_property
    def _packages(self) -> dict[str, str]:
        """The repo's JavaScript packages: each one's folder, by its name."""
        folders = map(posixpath.dirname, self.named("package.json"))
        return {str(package_json(self.moved.copy, at).get("name", at)): at for at in folders}

    def _vacant(self, paths: Iterable[str]) -> list[str]:
        """The variant's own files come first, and so do its removals."""
        copy, removed = self.moved.copy, tuple(f"{path}/" for path in self.laid)
        free = (path for path in paths if not f"{path}/".startswith(removed))
        return [p for p in free if not os.path.lexists(copy / p) and is_reachable(copy, p)]

    def _redirect_links(self) -> None:
        for path in {*self.checkout.links, *self.laid}:
            link = self.moved.copy / path
            if not link.is_symlink() or not is_reachable(self.moved.copy, path):
                continue
            target = self.moved.link(path, os.readlink(link))
            link.unlink()
            if path not in (*self.ignored.venvs, *self.ignored.node_modules):  # they get stand-ins
                link.symlink_to(target)

    def _redirect_settings(self) -> None:
        if len(self.moved.root.parts) < 3:
            return  # in a file, "/app" is more likely a route or an image's folder
        for path in [*self._notable, *self.ignored.files]:
            file = self.moved.copy / path
            if not file.is_file() or file.is_symlink() or file.stat().st_size > CONFIG.size:
                continue
            old = file.read_bytes()
            if self.moved.may_concern(old) and b"\0" not in old:
                log.debug("%s names the work tree, so the copy's names the copy", path)
                put(self.moved.copy, path, self.moved.data(old))

    def _link_neighbours(self) -> None:
        """What lies beside the repo is found beside the copy, as `../shared` is."""
        root, copy = self.moved.root, self.moved.copy
        if os.access(root.parent, os.R_OK):
            for name in set(os.listdir(root.parent)) - set(os.listdir(copy.parent)):
                (copy.parent / name).symlink_to(root.parent / name)

    def _copy(self, path: str) -> None:
        real, twin = self.moved.root / path, self.moved.copy / path
        twin.parent.mkdir(parents=True, exist_ok=True)
        if real.is_symlink():
            twin.symlink_to(self.moved.link(path, os.readlink(real)))
        elif os.access(real, os.R_OK):
            # With its old time, so that make generates it again from the variant's sources.
            shutil.copy2(real, twin)
