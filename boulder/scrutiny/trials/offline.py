"""Letting a check that installs packages do so with no network, from what its real run used."""

import logging
import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from boulder.checks.environment import environment
from boulder.checks.outcomes import Outcome, excerpt
from boulder.config.project import Check
from boulder.repo.files import peek
from boulder.repo.limits import CONFIG
from boulder.repo.process import supervise
from boulder.scrutiny.trials.ignored import Ignored

_log = logging.getLogger(__name__)

# These keep their downloads in caches, which the real run has just filled.
_USE_THE_CACHE = {
    "UV_OFFLINE": "1",
    "npm_config_offline": "true",
    "npm_config_audit": "false",
    "pnpm_config_offline": "true",
    "YARN_ENABLE_OFFLINE_MODE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "PIP_NO_INDEX": "1",
}
_STARTS_PIP = re.compile(r"\b(?:nox|tox|pip3?)\b")
_SAID_BY_PIP = re.compile(r"pip install|Successfully installed|Installing build dependencies")
# What pip builds with when a project names nothing, and what backends ask for only later.
_USUAL_BUILD_TOOLS = ("setuptools", "wheel", "editables")
_RUNS_IN_UVS_ENVIRONMENT = re.compile(r"uv run (?!.*--(?:isolated|no-editable|python))[^;&|]*")
_DECIDES_AN_INSTALL = re.compile(r"(?:\.(?:toml|lock|cfg|c|cc|cpp|h|pyx|rs)|\bsetup\.py)$")
_FETCH_SECONDS = 600


def offline_variables(
    root: Path, real_run: Outcome, ignored: Ignored, wheels: Path
) -> dict[str, str]:
    """Return a trial's variables. pip has no offline mode, so its wheels are fetched now."""
    check = real_run.check
    env = environment(root, check.cwd) | check.env
    variables = dict(_USE_THE_CACHE)
    said = excerpt(real_run.log) if real_run.log else ""
    if _STARTS_PIP.search(check.command) or _SAID_BY_PIP.search(said):
        wheels.mkdir()
        _fetch_wheels(root / (check.cwd or ""), _made_by(real_run, root, ignored), env, wheels)
        variables["PIP_FIND_LINKS"] = f"{wheels.as_uri()} {env.get('PIP_FIND_LINKS', '')}".strip()
    return variables


def pnpm_variables(root: Path, ignored: Ignored) -> dict[str, str]:
    """pnpm would choose another store, since a trial's folders cannot link to each other."""
    for modules in ignored.node_modules:
        notes = os.fsdecode(peek(root, f"{modules}/.modules.yaml", 64 * CONFIG.size))
        if store := re.search(r'(?m)^ *"?storeDir"?: "?(.+)/v\d+"?,?$', notes):
            return dict.fromkeys(("npm_config_store_dir", "pnpm_config_store_dir"), store[1])
    return {}


def uv_variables(root: Path, files: Mapping[str, object], check: Check) -> dict[str, str]:
    """Keep uv from a needless build of the project, whose tools its cache may no longer have."""
    packages = [path for path in files if path.endswith("__init__.py")]
    moves_a_package = any(files[path] is None or not (root / path).exists() for path in packages)
    installs_alike = not moves_a_package and not any(map(_DECIDES_AN_INSTALL.search, files))
    if installs_alike and _RUNS_IN_UVS_ENVIRONMENT.fullmatch(check.command):
        return {"UV_NO_SYNC": "1"}
    return {}


def session_environments(folder: Path) -> list[Path]:
    """Return the environments that nox and tox have made."""
    return sorted(settings.parent for settings in folder.glob(".[nt]ox/*/pyvenv.cfg"))


def _made_by(real_run: Outcome, root: Path, ignored: Ignored) -> list[Path]:
    """Return the environments that the check makes for itself."""
    made = session_environments(root / (real_run.check.cwd or ""))
    if real_run.log and real_run.log.exists():
        started = real_run.log.stat().st_mtime - real_run.duration_ms / 1000 - 1
        venvs = [root / path for path in ignored.venvs]
        made += [venv for venv in venvs if (venv / "pyvenv.cfg").stat().st_mtime > started]
    return made


def _fetch_wheels(project: Path, venvs: list[Path], env: dict[str, str], wheels: Path) -> None:
    name, build_tools = _build_settings(project)
    with_pip = [venv for venv in venvs if any(venv.glob("lib/*/site-packages/pip"))]
    pythons = [str(venv / "bin/python") for venv in with_pip]
    for python, venv in zip(pythons, with_pip, strict=True):
        pins = [f"{each}=={version}" for each, version in _from_an_index(venv) if each != name]
        if not _pip_wheel(python, ["--no-deps", *pins], env, wheels):
            for pin in pins:
                _pip_wheel(python, ["--no-deps", pin], env, wheels)
    pythons += filter(None, [shutil.which("python3", path=env["PATH"])])
    if build_tools and pythons:
        _pip_wheel(pythons[0], build_tools, env, wheels)


def _build_settings(project: Path) -> tuple[str, list[str]]:
    """Return the project's name, and what building it needs."""
    if not any((project / name).exists() for name in ("pyproject.toml", "setup.py")):
        return "", []
    try:
        table = tomllib.loads(peek(project, "pyproject.toml", CONFIG.size).decode("utf-8-sig"))
        requires = [str(each) for each in table.get("build-system", {}).get("requires", [])]
        name = _plain(table.get("project", {}).get("name", ""))
    except (ValueError, AttributeError, TypeError):  # the check itself has said so
        return "", []
    return name, ["--", *requires, *_USUAL_BUILD_TOOLS]


def _from_an_index(venv: Path) -> Iterator[tuple[str, str]]:
    """Never what came from a path: an index may have a stranger's package of that name."""
    for info in sorted(venv.glob("lib/*/site-packages/*.dist-info")):
        name, _, version = info.stem.partition("-")
        if name != "pip" and not (info / "direct_url.json").exists():
            yield _plain(name), version


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _pip_wheel(python: str, wanted: list[str], env: dict[str, str], wheels: Path) -> bool:
    if wanted == ["--no-deps"]:
        return True
    argv = [python, "-B", "-m", "pip", "wheel", "-q", "--retries=0", "-w", str(wheels), *wanted]
    with (wheels / "log").open("ab") as log:
        ended = supervise(argv, cwd=wheels, env=env, stdout=log, timeout=_FETCH_SECONDS)
    _log.debug("pip fetched %d packages for trials: exit %s", len(wanted) - 1, ended.code)
    return ended.code == 0
