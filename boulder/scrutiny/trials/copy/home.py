"""A confined copy's own HOME, with links to the real toolchains, their settings and caches."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from boulder.scrutiny.trials.ignored import Ignored
from boulder.scrutiny.trials.offline import pnpm_variables

# For each base folder: its variable, its usual place, and what is linked in it.
_LINKED = (
    (
        "HOME",
        "",
        ".rustup .nvm .volta .fnm .bun .yarn .pyenv .asdf .rbenv .gem .sdkman .m2 .pip"
        " .npm/_cacache .npm/_npx .local/bin .local/lib Library/Caches Library/pnpm"
        " .gitconfig .npmrc .yarnrc .yarnrc.yml .tool-versions .python-version .pgpass .my.cnf",
    ),
    ("XDG_CONFIG_HOME", ".config", "git go pip uv pypoetry pnpm mise"),
    ("XDG_DATA_HOME", ".local/share", "uv mise pipx fnm"),
    ("XDG_CACHE_HOME", ".cache", "go-build node pnpm ms-playwright puppeteer huggingface"),
)
_MAY_START_UV = re.compile(r"\b(?:uvx?|nox|tox|make|just|sh|bash)\b")
_PLAIN_UV_RUN = re.compile(r"uv run (?!.*--with)[^;&|]*")
_UV_SCRATCH = ("builds-", "environments-", "interpreter-")


def variables(own: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Make the HOME if it is not there yet, and return the variables that lead to it."""
    real_home = Path(env.get("HOME") or Path.home())
    for name, usual, entries in _LINKED:
        (own / usual).mkdir(parents=True, exist_ok=True)
        for entry in entries.split():
            _link(own / usual / entry, Path(env.get(name) or real_home / usual, entry))
    found = {name: str(own / usual) for name, usual, _ in _LINKED if name in ("HOME", *env)}
    found["PIP_CACHE_DIR"] = str(own / ".cache/pip")
    # By their real paths, since what was built from a dependency is kept by its path.
    for name, usual in (("CARGO_HOME", ".cargo"), ("GOPATH", "go")):
        if name not in env and (real_home / usual).is_dir():
            found[name] = str(real_home / usual)
    return found


def uv_cache(own: Path, env: Mapping[str, str], command: str) -> dict[str, str]:
    """Return the variables for a private cache. uv writes locks all over its own."""
    caches = Path(env.get("XDG_CACHE_HOME") or Path(env.get("HOME") or Path.home(), ".cache"))
    only_runs = "UV_NO_SYNC" in env and _PLAIN_UV_RUN.fullmatch(command)
    if _MAY_START_UV.search(command) and not only_runs:
        for bucket in Path(env.get("UV_CACHE_DIR") or caches / "uv").glob("*-v[0-9]*"):
            if not bucket.name.startswith(_UV_SCRATCH):
                _link_files(own / bucket.name, bucket)
    return {"UV_CACHE_DIR": str(own), "UV_LINK_MODE": "copy"}


def pnpm_store(own: Path, root: Path, ignored: Ignored) -> dict[str, str]:
    """Return the variables for a private store. pnpm notes each project in its own."""
    stores = pnpm_variables(root, ignored)
    for store in map(Path, set(stores.values())):
        for version in store.glob("v*"):
            _link(own / version.name / "files", version / "files")
            _link_files(own / version.name / "index", version / "index")
    return dict.fromkeys(stores, str(own))


def _link(link: Path, target: Path) -> None:
    if target.exists() and not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)


def _link_files(own: Path, real: Path) -> None:
    """Make the same folders once, with a link for each file that is not a lock or a marker."""
    if own.exists():
        return
    for parent, folders, files in os.walk(real):
        inner = own / os.path.relpath(parent, real)
        inner.mkdir(parents=True, exist_ok=True)
        links = [name for name in folders if os.path.islink(f"{parent}/{name}")]
        for name in (*links, *files):
            if real.name.startswith("archive-") or not name.endswith((".lock", ".git")):
                (inner / name).symlink_to(f"{parent}/{name}")
