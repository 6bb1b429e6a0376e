"""Filling a copy: the tree from git, then the ignored files, environments and packages."""

from __future__ import annotations

import logging
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from boulder.repo.git import Git
from boulder.repo.limits import CONFIG
from boulder.repo.patterns import TOOL_CACHES
from boulder.repo.workspace import is_git_root
from boulder.scrutiny.products import package_json
from boulder.scrutiny.trials.copy.python import make_proxy_venv
from boulder.scrutiny.trials.copy.relocation import Relocation
from boulder.scrutiny.trials.ignored import Ignored
from boulder.scrutiny.trials.variants import Content, is_reachable, put, remove

log = logging.getLogger(__name__)

# Files that configure or launch a check, and so may hold the work tree's path.
NOTABLE = re.compile(
    r"package\.json|setup\.py|go\.mod|go\.work|(?:GNUm|M|m)akefile"
    r"|Pipfile|[Jj]ustfile|\.env[^/\0]*|[^/\0]*\.(?:toml|cfg|ini|mk|sh|config\.[cm]?[jt]s)"
)


@dataclass(frozen=True)
class Extras:
    """What a checkout gets from the work tree, once the variant's files are laid over it."""

    ignored: Ignored
    checkout: Checkout
    laid: Mapping[str, Content]
    moved: Relocation

    def add(self, venvs: dict[str, Path], startup: str) -> None:
        """The venvs are the real environments, by the path in the copy that stands for each."""
        self._redirect_links()
        for path in self._vacant(self.ignored.files):
            self._copy(path)
        self._redirect_settings()
        self._link_neighbours()
        for path in self._vacant(venvs):
            make_proxy_venv(venvs[path], self.moved.copy / path, startup)
        for path in self._vacant(self.ignored.node_modules):
            link_node_modules(path, self.moved, self._packages)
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
            if path not in (*self.ignored.venvs, *self.ignored.node_modules):  # they get proxies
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
        """What lies beside the repo is found beside the copy, as `../common` is."""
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


_LINK = "120000"
_GITLINK = "160000"
_QUICKLY = ("-c", "index.sparse=false", "-c", "core.fsync=none", "-c", "checkout.workers=0")
_READ_TREE = (*_QUICKLY, "read-tree", "--reset", "--no-recurse-submodules")


@dataclass
class Checkout:
    """What was written: the links, and the files that may name the work tree."""

    links: list[str] = field(default_factory=list)
    notable: list[str] = field(default_factory=list)


class Origin:
    """The user's repo, as far as copies borrow from it. Nothing here writes to it."""

    def __init__(self, git: Git, notable: re.Pattern[str]) -> None:
        """Checkouts list the files whose whole name `notable` matches."""
        self.git = git
        self._notable = notable
        self._entries: dict[str, str] = {}

    def check_out(self, tree: str, folder: Path) -> Checkout:
        """Write a tree. In a folder that has been used, only what differs is written."""
        is_used = folder.exists()
        self._make_repo(folder, tree)
        git = self._working_in(folder)
        git.run(*_READ_TREE, "-u", tree)
        if is_used:
            git.run(*_QUICKLY, "clean", "-qffdx")
        if tree not in self._entries:
            # With a NUL before each entry, the patterns need no loop over the files.
            self._entries[tree] = "\0" + os.fsdecode(git.run("ls-files", "-z", "--stage"))
        return self._listed(self._entries[tree], folder)

    def _working_in(self, folder: Path) -> Git:
        """The user's settings and filters, with the copy's files, index and new objects."""
        own = {
            "GIT_DIR": self.git.own_path("HEAD").parent,
            "GIT_WORK_TREE": folder,
            "GIT_INDEX_FILE": folder / ".git/index",
            "GIT_OBJECT_DIRECTORY": folder / ".git/objects",
        }
        return Git(folder, {**self.git.env, **{name: str(path) for name, path in own.items()}})

    def _listed(self, entries: str, folder: Path) -> Checkout:
        checkout = Checkout(
            links=re.findall(f"\0{_LINK} [^\t]+\t([^\0]+)", entries),
            notable=re.findall(f"\t((?:[^\0]*/)?(?:{self._notable.pattern}))(?=\0)", entries),
        )
        for commit, path in re.findall(f"\0{_GITLINK} (\\w+) 0\t([^\0]+)", entries):
            if is_git_root(self.git.root / path):
                self._add_submodule(checkout, path, commit, folder)
        return checkout

    def _add_submodule(self, checkout: Checkout, path: str, commit: str, folder: Path) -> None:
        inner = Origin(Git(self.git.root / path), self._notable)
        remove(folder / path)
        held = inner.check_out(commit, folder / path)
        checkout.links += [f"{path}/{name}" for name in held.links]
        checkout.notable += [f"{path}/{name}" for name in held.notable]

    def _make_repo(self, folder: Path, tree: str) -> None:
        """With the user's history, branches and tags, for builds that ask git for a version."""
        objects = Path(self.git.env.get("GIT_OBJECT_DIRECTORY") or self.git.own_path("objects"))
        shallow = self.git.own_path("shallow")
        head = self._head or "ref: refs/heads/main"
        config = "[core]\nrepositoryformatversion = 1\n[gc]\nauto = 0\n"
        if len(self._head or tree) == 64:
            config += "[extensions]\nobjectformat = sha256\n"
        files = {
            "HEAD": f"{head}\n".encode(),
            "config": config.encode(),
            "packed-refs": self._refs,
            "objects/info/alternates": bytes(objects) + b"\n",
            "info/exclude": "\n".join(TOOL_CACHES).encode(),
        }
        if shallow.exists():
            files["shallow"] = shallow.read_bytes()
        if (folder / ".git").is_symlink():
            remove(folder / ".git")
        remove(folder / ".git/refs")
        (folder / ".git/refs").mkdir(parents=True)
        for name, content in files.items():
            put(folder, f".git/{name}", content)

    @cached_property
    def _head(self) -> str | None:
        return self.git.commit("HEAD")

    @cached_property
    def _refs(self) -> bytes:
        kinds = ("refs/heads", "refs/tags", "refs/remotes")
        return self.git.run("for-each-ref", "--format=%(objectname) %(refname)", *kinds)


# pnpm would take the links for a broken install, and make it again.
PNPM_VARIABLES = {f"{tool}_config_verify_deps_before_run": "false" for tool in ("npm", "pnpm")}

_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
# Other hidden entries are caches, or a package manager's notes on what it may overwrite.
_GENERATED_PACKAGES = (".prisma",)
_FROM_SHIM = re.compile(r'(?<=")\$basedir/(\.\./[^"]+)')


def _dependencies(package: Mapping[str, Any]) -> dict[str, str]:
    tables = [package[key] for key in _DEPENDENCY_KEYS if isinstance(package.get(key), dict)]
    return {name: str(wanted) for table in tables for name, wanted in table.items()}


def link_node_modules(path: str, moved: Relocation, own: Mapping[str, str]) -> None:
    """A real folder of links, so that caches land in the copy. `own` has the repo's packages."""
    real, twin = moved.root / path, moved.copy / path
    twin.mkdir(parents=True)
    local = _copied_in(moved.root, posixpath.dirname(path), own)
    for name in _package_names(real):
        target = moved.target(real / name)
        if name in local:
            target = moved.copy / local[name]
        elif name in own and target.is_relative_to(moved.copy) and not target.exists():
            target = moved.copy / own[name]  # the change has moved the package
        (twin / name).parent.mkdir(exist_ok=True)
        (twin / name).symlink_to(target)
    for name in _GENERATED_PACKAGES:
        if (real / name).is_dir():
            shutil.copytree(real / name, twin / name, symlinks=True)
    for program in real.glob(".bin/*"):
        _link_program(program, twin / ".bin" / program.name, moved)


def _package_names(node_modules: Path) -> Iterator[str]:
    for name in os.listdir(node_modules):
        if name.startswith("@") and (node_modules / name).is_dir():
            yield from (f"{name}/{inner}" for inner in os.listdir(node_modules / name))
        elif not name.startswith("."):
            yield name


def _copied_in(root: Path, folder: str, own: Mapping[str, str]) -> dict[str, str]:
    """The repo's packages that an install may have copied in place of linking."""
    local = {}
    for name, wanted in _dependencies(package_json(root, folder)).items():
        protocol, _, place = wanted.partition(":")
        source = posixpath.normpath(posixpath.join(folder, place))
        if protocol == "file" and source in own.values():
            local[name] = source
        elif protocol == "workspace" and name in own:
            local[name] = own[name]
    return local


def _link_program(program: Path, twin: Path, moved: Relocation) -> None:
    """npm links a program, through its package. pnpm writes a script that names it."""
    twin.parent.mkdir(exist_ok=True)
    if program.is_symlink():
        twin.symlink_to(moved.text(os.readlink(program)))
    elif program.is_file():
        script = os.fsdecode(program.read_bytes())
        script = _FROM_SHIM.sub(lambda found: str(moved.target(program.parent / found[1])), script)
        twin.write_bytes(os.fsencode(script))
        shutil.copymode(program, twin)
