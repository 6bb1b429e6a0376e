"""Stand-ins for the user's Python environments.

A stand-in is an empty environment that imports from the real one, with its scripts. So a check
finds every package and its bytecode, while what it installs or removes stays in the copy.
"""

import base64
import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import platformdirs

from boulder.checks.environment import environment
from boulder.repo.process import capture

log = logging.getLogger(__name__)

_LARGEST_SCRIPT = 64 * 1024
_ABSOLUTE_PATH = re.compile(r"""(?<![\w.~/}-])/[^\s:;"'&|<>()]+""")


def venvs_named(texts: Iterable[str]) -> set[Path]:
    """The environments that commands or variables lead into, by their own or a program's path."""
    words = {word for text in texts for word in (*_ABSOLUTE_PATH.findall(text), *text.split(":"))}
    paths = [Path(word) for word in words if word.startswith("/")]
    near = {folder for path in paths for folder in (path, path.parent, path.parent.parent)}
    return {folder for folder in near if os.path.isfile(folder / "pyvenv.cfg")}


def make_stand_in(real: Path, stand_in: Path, startup: str) -> None:
    """`startup` is a line of Python that runs first, with `sites` as the real package folders."""
    (stand_in / "bin").mkdir(parents=True)
    shutil.copyfile(real / "pyvenv.cfg", stand_in / "pyvenv.cfg")
    (stand_in / ".gitignore").write_text("*\n")
    for site in real.glob("lib/*/site-packages"):
        own = stand_in / site.relative_to(real)
        own.mkdir(parents=True)
        (own / "_boulder.pth").write_text(f"import sys; sites = [{str(site)!a}]; {startup}\n")
    if (real / "lib64").is_symlink():
        (stand_in / "lib64").symlink_to("lib")
    for name in ("share", "etc"):  # packages look for their data here
        if (real / name).is_dir():
            shutil.copytree(real / name, stand_in / name, copy_function=os.symlink)
    spellings = {bytes(real), bytes(real.resolve())}
    own_path = re.compile(b"|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))
    for program in real.glob("bin/*"):
        _add_program(program, stand_in, own_path)


def _add_program(program: Path, stand_in: Path, own_path: re.Pattern[bytes]) -> None:
    """A script names its interpreter, so it is rewritten. Anything else is linked."""
    twin = stand_in / "bin" / program.name
    if not program.is_file():
        return
    if program.stat().st_size <= _LARGEST_SCRIPT and b"\0" not in (script := program.read_bytes()):
        twin.write_bytes(own_path.sub(lambda _: bytes(stand_in), script))
        shutil.copymode(program, twin)
    else:
        twin.symlink_to(program.resolve())


def poetry_venvs(root: Path, projects: Iterable[str]) -> dict[str, Path]:
    """Poetry keeps a project's environment in its cache, under a hash of the project's path."""
    env = environment(root)
    found = {project: _poetry_venv(root / project, env) for project in projects}
    return {project: venv for project, venv in found.items() if venv}


def _poetry_venv(project: Path, env: Mapping[str, str]) -> Path | None:
    if (project / ".venv").exists() or not (project / "poetry.lock").exists():
        return None
    path_hash = base64.urlsafe_b64encode(hashlib.sha256(bytes(project)).digest())[:8].decode()
    cache = Path(env.get("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry"))
    folder = Path(env.get("POETRY_VIRTUALENVS_PATH") or cache / "virtualenvs")
    candidates = list(folder.glob(f"*-{path_hash}-py*/pyvenv.cfg"))
    if len(candidates) == 1:
        return candidates[0].parent
    poetry = shutil.which("poetry", path=env["PATH"])
    if poetry is None:
        return None
    log.debug("asking Poetry for the environment of %s", project)
    answer = capture([poetry, "env", "info", "--path"], cwd=project, env=env).stdout
    venv = Path(os.fsdecode(answer.strip()))
    if venv.is_absolute() and (venv / "pyvenv.cfg").is_file():
        return venv
    return None
