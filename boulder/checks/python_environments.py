"""Finding the Python environment that a project was installed into, without running anything."""

import base64
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

import platformdirs

from boulder.repo.files import peek
from boulder.repo.limits import MIB

CONDA_FILES = ("environment.yml", "environment.yaml")
_USUAL_NAMES = (".venv", "venv", "env", ".env", ".pixi/envs/default")
_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "Pipfile", "manage.py")


def find_environment(root: Path, cwd: str | None = None) -> Path | None:
    """Return the active virtual environment, or else that of the nearest folder which has one.

    One that is active for another project of the repo gives way to the folder's own.
    """
    start = root / (cwd or "")
    folders = [each for each in (start, *start.parents) if each.is_relative_to(root)]
    active = Path(os.environ["VIRTUAL_ENV"]) if os.environ.get("VIRTUAL_ENV") else None
    for folder in folders:
        if active and (active.is_relative_to(folder) or not active.is_relative_to(root)):
            return active
        if found := environment_in(folder) or managed_environment(folder):
            return found
    return active or _of_conda(folders) or _of_the_only_project_in(start)


def environment_in(folder: Path) -> Path | None:
    """Return the environment with a usual name, or else the only one of any name."""
    for name in _USUAL_NAMES:
        if _is_environment(folder / name):
            return folder / name
    others = [each for each in _subfolders(folder) if _is_environment(each)]
    if len(others) == 1:
        return others[0]
    return None


def managed_environment(project: Path) -> Path | None:
    """Return the environment that Poetry, Pipenv or virtualenvwrapper keeps outside the repo."""
    if os.path.exists(project / "poetry.lock") and (found := _of_poetry(project)):
        return found
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    for home in filter(None, [os.environ.get("WORKON_HOME"), f"{data}/virtualenvs"]):
        for each in _subfolders(Path(os.path.expanduser(home))):
            if os.fsdecode(peek(each, ".project", MIB)).strip() == str(project):
                return each
    return None


def installed_version(environment: Path, package: str) -> str | None:
    for info in environment.glob(f"lib/*/site-packages/{package}-*.dist-info"):
        return info.stem.partition("-")[2]
    return None


def is_made_by_uv(environment: Path) -> bool:
    return b"\nuv = " in peek(environment, "pyvenv.cfg", MIB)


def _of_poetry(project: Path) -> Path | None:
    """Poetry names it after a hash of the project's path. With several, only Poetry knows."""
    path_hash = base64.urlsafe_b64encode(hashlib.sha256(bytes(project)).digest())[:8].decode()
    cache = Path(os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry"))
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    found = list(home.glob(f"*-{path_hash}-py*"))
    if len(found) == 1:
        return found[0]
    return None


def _of_conda(folders: list[Path]) -> Path | None:
    """Return the active conda environment, or else the one that an environment.yml names."""
    if os.environ.get("CONDA_PREFIX") and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        return Path(os.environ["CONDA_PREFIX"])
    declared = b"\n".join(peek(folder, name, MIB) for folder in folders for name in CONDA_FILES)
    names = re.findall(r"""(?m)^\ufeff?name: *["']?([\w.-]+)""", os.fsdecode(declared))
    known = os.fsdecode(peek(Path.home(), ".conda/environments.txt", MIB)).splitlines()
    found = (Path(path) for name in names for path in known if path.endswith(f"/envs/{name}"))
    return next(filter(_is_environment, found), None)


def _of_the_only_project_in(folder: Path) -> Path | None:
    """Serve a command such as `cd backend && pytest`, in a folder that is no Python project."""
    if _is_project(folder):
        return None
    projects = list(filter(_is_project, _subfolders(folder)))
    if len(projects) == 1 and projects[0].name not in ("doc", "docs"):
        return environment_in(projects[0])
    return None


def _is_project(folder: Path) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in _MANIFESTS)


def _is_environment(folder: Path) -> bool:
    if not os.path.isdir(f"{folder}/bin"):
        return False
    marks = ("pyvenv.cfg", "conda-meta", "bin/activate")
    return folder.name == ".venv" or any(os.path.exists(f"{folder}/{mark}") for mark in marks)


def _subfolders(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(Path(entry.path) for entry in entries if entry.is_dir())
    return []
