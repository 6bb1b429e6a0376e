"""Making every Python that a check starts import the copy. `python_hook.py` does it from inside."""

import hashlib
import logging
import os
import re
import shutil
import site
import sys
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path

from boulder.checks.environment import environment
from boulder.checks.python_environments import managed_environment
from boulder.repo.files import peek
from boulder.repo.limits import CONFIG
from boulder.repo.process import capture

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
    """It has three ways in, as a command may shut any one: PYTHONPATH, a proxy environment,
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
        """Write the hook. The shared folders of the work tree hold other people's code."""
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


log = logging.getLogger(__name__)

_LARGEST_SCRIPT = 64 * 1024
_ABSOLUTE_PATH = re.compile(r"""(?<![\w.~/}-])/[^\s:;"'&|<>()]+""")


def venvs_named(texts: Iterable[str]) -> set[Path]:
    """The environments that commands or variables lead into, by their own or a program's path."""
    words = {word for text in texts for word in (*_ABSOLUTE_PATH.findall(text), *text.split(":"))}
    paths = [Path(word) for word in words if word.startswith("/")]
    near = {folder for path in paths for folder in (path, path.parent, path.parent.parent)}
    return {folder for folder in near if os.path.isfile(folder / "pyvenv.cfg")}


def make_proxy_venv(real: Path, proxy: Path, startup: str) -> None:
    """Make an empty environment that imports from the real one, and has its scripts.

    So what a check installs stays in the copy. The start-up line of Python runs first.
    """
    (proxy / "bin").mkdir(parents=True)
    shutil.copyfile(real / "pyvenv.cfg", proxy / "pyvenv.cfg")
    (proxy / ".gitignore").write_text("*\n")
    for packages in real.glob("lib/*/site-packages"):
        own = proxy / packages.relative_to(real)
        own.mkdir(parents=True)
        (own / "_boulder.pth").write_text(f"import sys; sites = [{str(packages)!a}]; {startup}\n")
    if (real / "lib64").is_symlink():
        (proxy / "lib64").symlink_to("lib")
    for name in ("share", "etc"):  # packages look for their data here
        if (real / name).is_dir():
            shutil.copytree(real / name, proxy / name, copy_function=os.symlink)
    spellings = {bytes(real), bytes(real.resolve())}
    own_path = re.compile(b"|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))
    for program in real.glob("bin/*"):
        _add_program(program, proxy, own_path)


def _add_program(program: Path, proxy: Path, own_path: re.Pattern[bytes]) -> None:
    """A script names its interpreter, so it is rewritten. Anything else is linked."""
    twin = proxy / "bin" / program.name
    if not program.is_file():
        return
    if program.stat().st_size <= _LARGEST_SCRIPT and b"\0" not in (script := program.read_bytes()):
        twin.write_bytes(own_path.sub(lambda _: bytes(proxy), script))
        shutil.copymode(program, twin)
    else:
        twin.symlink_to(program.resolve())


def managed_venvs(root: Path, projects: Iterable[str]) -> dict[str, Path]:
    """Return the environment of each project for which Poetry or Pipenv keeps one elsewhere."""
    without = [project for project in projects if not (root / project / ".venv").exists()]
    found = {each: managed_environment(root / each) or _ask_poetry(root / each) for each in without}
    return {project: venv for project, venv in found.items() if venv}


def _ask_poetry(project: Path) -> Path | None:
    env = environment(project)
    poetry = shutil.which("poetry", path=env["PATH"])
    if poetry is None or not (project / "poetry.lock").exists():
        return None
    log.debug("asking Poetry for the environment of %s", project)
    answer = capture([poetry, "env", "info", "--path"], cwd=project, env=env).stdout
    venv = Path(os.fsdecode(answer.strip()))
    if venv.is_absolute() and (venv / "pyvenv.cfg").is_file():
        return venv
    return None
