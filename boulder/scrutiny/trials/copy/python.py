"""Making every Python that a check starts import the copy. `python_hook.py` does it from inside."""

import hashlib
import os
import re
import site
import sys
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path

from boulder.repo.files import peek
from boulder.repo.limits import CONFIG

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
# As code with no file, or the project's own coverage would count it.
_LOADER = """\
del __file__
HERE, SETTINGS = {folder!a}, {settings!a}
exec(compile({source!a}, "<boulder>", "exec"))
"""
_NAME = re.compile(r"""(?m)(?:^|[(,])[ \t]*name[ \t]*=[ \t]*["']?([A-Za-z0-9][\w.-]*)""")
_MINOR_VERSIONS = range(7, sys.version_info.minor + 8)


class PythonHook:
    """It has three ways in, as a command may shut any one: PYTHONPATH, a stand-in environment,
    and the user's package folder, which a Python outside any environment reads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # A name of its own, since a check's tests may run Boulder, which then makes copies too.
        self._name = f"_boulder_{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"

    @property
    def startup(self) -> str:
        """One line, for a `.pth` file that has set `sites`."""
        place = ascii(str(self.folder))
        load = f"sys.path.append({place}); import {self._name} as hook; sys.path.pop()"
        return f"{load}; hook.add_sites(sites); hook.start()"

    def write(self, root: Path, copy: Path, manifests: Iterable[str], shared: list[Path]) -> None:
        """`shared` are the folders of the work tree that hold other people's code."""
        settings = {
            "work_tree": str(root),
            "copy": str(copy),
            "shared": [str(folder) for folder in shared],
            "modules": _modules(root, copy, manifests),
            "user_base": site._getuserbase(),  # type: ignore[attr-defined]
        }
        source = resources.files(__package__).joinpath("python_hook.py").read_text()
        packages = self.folder / "user/lib/python/site-packages"
        packages.mkdir(parents=True)
        loader = _LOADER.format(folder=str(self.folder), settings=settings, source=source)
        (self.folder / f"{self._name}.py").write_text(loader)
        chaining = f"import {self._name} as hook; hook.start(); hook.run_next_sitecustomize()\n"
        (self.folder / "sitecustomize.py").write_text(chaining)
        (packages / "_boulder.pth").write_text(f"import sys; sites = None; {self.startup}\n")
        for minor in _MINOR_VERSIONS:
            (self.folder / f"user/lib/python3.{minor}").symlink_to("python")

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        paths = filter(None, [str(self.folder), env.get("PYTHONPATH")])
        return {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUSERBASE": str(self.folder / "user")}


def _modules(root: Path, copy: Path, manifests: Iterable[str]) -> dict[str, list[list[str]]]:
    """For each top-level module of the repo's projects: its folder, and the project's names.

    A module that only the work tree has counts too: the copy must then fail to import it.
    """
    projects: dict[str, str] = {}
    for path in manifests:
        both = b"\n".join(peek(side, path, CONFIG.size) for side in (copy, root))
        project = os.path.dirname(path)
        projects[project] = f"{projects.get(project, '')}\n{os.fsdecode(both)}"
    modules: dict[str, list[list[str]]] = {}
    for side in (copy, root):
        for project, text in projects.items():
            names = sorted(set(_NAME.findall(text)))
            for folder in _source_folders(side, project, text):
                for module in _importable(side / folder):
                    modules.setdefault(module, []).append([folder, *names])
    return modules


def _source_folders(side: Path, project: str, manifests: str) -> list[str]:
    """The usual two, then any that a manifest names: each build tool has its own key for that."""
    mentioned = _importable(side / project) & set(re.findall(r"\w+", manifests))
    return [os.path.join(project, name) for name in ("src", "", *sorted(mentioned - {"src"}))]


def _importable(folder: Path) -> set[str]:
    if not folder.is_dir():
        return set()
    names = (name.removesuffix(".py") for name in os.listdir(folder))
    return {name for name in names if name.isidentifier()}
