"""The copy way: one scratch copy, which is written, run and restored for each trial."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from boulder.checks.environment import environment
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.evidence.keys import secret_files
from boulder.isolation.rules import Rules
from boulder.isolation.ways import copy_rights
from boulder.repo.git import Git
from boulder.repo.temporary import temporary_folder
from boulder.scrutiny.trials.copy import tools
from boulder.scrutiny.trials.copy.contents import NOTABLE, PNPM_VARIABLES, Checkout, Extras, Origin
from boulder.scrutiny.trials.copy.python import (
    MANIFESTS,
    PythonHook,
    make_proxy_venv,
    managed_venvs,
    venvs_named,
)
from boulder.scrutiny.trials.copy.relocation import Relocation
from boulder.scrutiny.trials.ignored import Ignored
from boulder.scrutiny.trials.variants import Content, Place, lay, python_leftovers, remove

_SESSION_TOOLS = re.compile(r"\b(?:nox|tox)\b")


@dataclass(frozen=True)
class Copy:
    """A confined trial cannot read the work tree's changed files, so it never runs them unseen."""

    git: Git
    tree: str
    shared: Path
    ignored: Ignored
    changed: Sequence[str]
    is_confined: bool

    @cached_property
    def folder(self) -> Path:
        """Builds read the folder's name, as Cargo and Compose do."""
        return self.shared / "copy" / (self.git.root.name or "root")

    @cached_property
    def names_uv(self) -> bool:
        return bool(self.git.ask("grep", "-lIwE", "uvx?", self.tree))

    @contextmanager
    def place(
        self, files: Mapping[str, Content], check: Check, servers: Sequence[str] | None
    ) -> Iterator[Place]:
        checkout = self._restore()
        lay(self.folder, files)
        # Not in the shared folder: a socket's path must be short.
        with temporary_folder("tmp", self.shared.parent) as temporary:
            if os.geteuid() == 0:  # Postgres and its like run as another user
                temporary.chmod(0o1777)
            with temporary_folder("own", self.shared) as own:
                redirection = _Redirection(self, own, temporary)
                redirection.fill(checkout, files)
                yield Place(
                    self.folder, self.folder, self._rules(temporary, servers), redirection.fit
                )

    @cached_property
    def _origin(self) -> Origin:
        return Origin(self.git, NOTABLE)

    def _restore(self) -> Checkout:
        try:
            return self._origin.check_out(self.tree, self.folder)
        except (OSError, BoulderError):  # the last trial may have left anything
            remove(self.folder.parent)
            return self._origin.check_out(self.tree, self.folder)

    def _rules(self, temporary: Path, servers: Sequence[str] | None) -> Rules:
        if not self.is_confined:
            return Rules()
        root = self.git.root
        unreadable = [root / path for path in self.changed if (root / path).is_file()]
        write = copy_rights(root, [self.shared, temporary])
        return Rules(write=write, unreadable=[*unreadable, *secret_files()], servers=servers)


class _Redirection:
    """Turns all that leads to the work tree, in files, commands and variables, to the copy."""

    def __init__(self, copy: Copy, own: Path, temporary: Path) -> None:
        self._copy, self._own, self._temporary = copy, own, temporary
        self._root = copy.git.root
        self._python = PythonHook(own / "python")
        self._proxies: dict[Path, Path] = {}
        self._has_go = False

    def fill(self, checkout: Checkout, files: Mapping[str, Content]) -> None:
        root, folder, ignored = self._root, self._copy.folder, self._copy.ignored
        extras = Extras(ignored, checkout, files, Relocation(root, folder, {}))
        projects = tuple(map(posixpath.dirname, extras.named("pyproject.toml", "Pipfile")))
        venvs = {path: root / path for path in ignored.venvs}
        venvs |= {posixpath.join(at, ".venv"): v for at, v in managed_venvs(root, projects).items()}
        self._has_go = bool(extras.named("go.mod"))
        extras.add(venvs, self._python.startup)
        lay(folder, dict.fromkeys(python_leftovers(folder, files)))
        shared = [root / path for path in (*ignored.venvs, *ignored.toolchains)]
        self._python.write(root, folder, extras.named(*MANIFESTS), shared)

    def fit(self, check: Check) -> Check:
        root, folder = self._root, self._copy.folder
        inherited = {**environment(root, check.cwd), **check.env}
        moved = self._relocation([check.command, *inherited.values()])
        env = {name: moved.text(value) for name, value in inherited.items()}
        changed = {name: value for name, value in env.items() if value != inherited[name]}
        changed |= {name: env[name] for name in ("PATH", *check.env)}
        changed |= self._python.variables(env) | PNPM_VARIABLES | self._installer_variables(check)
        changed |= tools.cargo_target(root, folder, self._copy.shared / "cargo", check, inherited)
        if self._copy.is_confined:
            shared, told = self._copy.shared, inherited | self._installer_variables(check)
            changed |= tools.own_home(self._own / "home", inherited)
            changed |= tools.uv_cache(
                shared / "uv", told, check.command, lambda: self._copy.names_uv
            )
            changed |= tools.go_cache(shared / "go", inherited, has_go=self._has_go)
            changed |= tools.pnpm_store(shared / "pnpm", root, self._copy.ignored)
        changed |= {"PWD": str(folder / (check.cwd or "")), "TMPDIR": str(self._temporary)}
        run = check.run and _relocated(check.run, moved)
        run = run and tools.with_own_target(run, changed["CARGO_TARGET_DIR"])
        return check.model_copy(update={"run": run, "env": changed})

    def _relocation(self, texts: list[str]) -> Relocation:
        """With a proxy for each environment outside the work tree that the texts name."""
        for venv in sorted(venvs_named(texts) - self._proxies.keys()):
            if not venv.is_relative_to(self._root) and not self._root.is_relative_to(venv):
                proxy = self._own / f"venv-{len(self._proxies)}"
                make_proxy_venv(venv, proxy, self._python.startup)
                self._proxies[venv] = proxy
        return Relocation(self._root, self._copy.folder, self._proxies)

    def _installer_variables(self, check: Check) -> dict[str, str]:
        """Keep these tools from making the copy's environments in the user's folders."""
        variables = {
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "PIPENV_VENV_IN_PROJECT": "1",
            "HATCH_DATA_DIR": str(self._own / "hatch"),
            "TURBO_CACHE_DIR": str(self._own / "turbo"),
            "TOX_WORK_DIR": str(self._copy.folder / (check.cwd or "") / ".tox"),
        }
        if self._copy.ignored.venvs and not _SESSION_TOOLS.search(check.command):
            variables["UV_NO_SYNC"] = "1"  # uv would take the proxy for empty, and fill it
        return variables


def _relocated(run: str | list[str], moved: Relocation) -> str | list[str]:
    if isinstance(run, list):
        return [moved.text(word) for word in run]
    return moved.text(run)
