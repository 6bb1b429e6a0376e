"""The variables and settings that a check inherits. None may turn its failure into a pass."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from boulder.checks.python_environments import find_environment
from boulder.checks.runners import RUNNERS
from boulder.checks.runners.base import SNAPSHOT_VARIABLES
from boulder.repo.documents import lenient_text
from boulder.repo.files import peek
from boulder.repo.limits import MIB

_NOT_INHERITED = re.compile(
    "|".join(
        [
            # Boulder's own: the key, and the CI job's summary.
            "BOULDER_SIGNING_KEY|GITHUB_STEP_SUMMARY",
            # A git hook points these at its own index.
            "GIT_(?:DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY)",
            # These skip commands, or ignore their failures.
            "NOX.*|TOX_?ENV|TOX_SKIP_ENV|TOX_OVERRIDE|INVOKE_RUN_(?:DRY|WARN)|SKIP",
            "(?:GNU)?MAKEFLAGS|MFLAGS|MAKEFILES|MAKELEVEL|MAKEOVERRIDES|JUST_DRY_RUN|TASK_DRY",
            "SHELLOPTS|BASHOPTS|BASH_ENV|(?i:npm_config_(?:if.present|script.shell|dry.run))",
            # These drop tests or their assertions.
            "PYTHONOPTIMIZE|PYTHONINSPECT",
            *(name for runner in RUNNERS for name in runner.unsafe_variables),
            SNAPSHOT_VARIABLES,
        ]
    )
)
_OPTIONS_NOT_INHERITED = {
    name: options for runner in RUNNERS for name, options in runner.unsafe_options.items()
}
# A task runner's cache would answer for a command that it did not run.
_NO_CACHES = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}


def environment(root: Path, cwd: str | None = None) -> dict[str, str]:
    """Return what a check inherits, with its project's Python environment first on PATH."""
    env = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}
    for name in env.keys() & _OPTIONS_NOT_INHERITED.keys():
        env[name] = _without_filters(name, env[name])
    overruling = _overruling_go(env) | _overruling_npm(env, root / (cwd or ""))
    env |= {name: value for name, value in overruling.items() if not env.get(name)}
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    if found := find_environment(root, cwd):
        is_active = str(found) in (env.get("VIRTUAL_ENV"), env.get("CONDA_PREFIX"))
        if not is_active or str(found / "bin") not in folders:
            folders.insert(0, str(found / "bin"))
        if not is_active:
            env.pop("VIRTUAL_ENV", None)  # another project's, which Poetry would take
    folders.append(os.path.dirname(sys.executable))  # the tools installed with Boulder
    folders += _corepack_shims(root, cwd)
    return {**env, **_NO_CACHES, "PATH": os.pathsep.join(folders)}


def _corepack_shims(root: Path, cwd: str | None) -> list[str]:
    """Return the folder of corepack's `pnpm` and `yarn`, for one who has not enabled them."""
    folders = [Path(cwd or ""), *Path(cwd or "").parents]
    is_declared = any(
        b'"packageManager"' in peek(root, f"{each}/package.json", MIB) for each in folders
    )
    if is_declared and (corepack := shutil.which("corepack")):
        return [str(Path(corepack).resolve().parent.with_name("shims"))]
    return []


def _without_filters(name: str, options: str) -> str:
    """Replace each filter by a space, since an empty variable gives way to the tool's own file."""
    return re.sub(rf"(?<!\S)(?:{_OPTIONS_NOT_INHERITED[name]})(?!\S)", " ", options)


def _overruling_go(env: Mapping[str, str]) -> dict[str, str]:
    """Return the variable that undoes a filter which `go env -w` stored."""
    folder = env.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    if sys.platform == "darwin":
        folder = Path.home() / "Library/Application Support"
    stored = _settings_in(Path(env.get("GOENV") or f"{folder}/go/env"))
    flags = stored.get("GOFLAGS", "")
    kept = _without_filters("GOFLAGS", flags)
    return {} if kept == flags else {"GOFLAGS": kept}


def _overruling_npm(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the variables that undo what the user's .npmrc would skip. The project's own stays."""
    named = env.get("npm_config_userconfig") or env.get("NPM_CONFIG_USERCONFIG")
    stored = _settings_in(Path(named or Path.home() / ".npmrc"))
    safe = {
        "if-present": "false",
        "dry-run": "false",
        "node-options": _without_filters("NODE_OPTIONS", stored.get("node-options", "")),
    }
    if not stored.get("script-shell", "sh").endswith("sh"):
        safe["script-shell"] = "/bin/sh"
    changed = {key for key, value in safe.items() if stored.get(key, value) != value}
    changed -= _settings_in(folder / ".npmrc").keys()
    return {f"npm_config_{key.replace('-', '_')}": safe[key] for key in changed}


def _settings_in(path: Path) -> dict[str, str]:
    try:
        text = lenient_text(path.read_bytes()).replace("\r\n", "\n")
    except OSError:
        return {}
    lines = re.findall(r"""(?m)^[ \t]*([\w-]+)[ \t]*=[ \t]*("?)(.*?)\2[ \t]*$""", text)
    return {key: value for key, _, value in lines}
