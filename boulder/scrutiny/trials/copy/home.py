"""A confined copy's own HOME, with links to the real toolchains, their settings and caches."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from boulder.scrutiny.trials.ignored import Ignored
from boulder.scrutiny.trials.offline import pnpm_variables

# For each base folder: its variable, its usual place, and what is linked in it.
_LINKED = (
    (
        "HOME",
        "",
        ".cargo .rustup go .nvm .volta .fnm .bun .yarn .pyenv .asdf .rbenv .gem .sdkman .m2 .pip"
        " .npm/_cacache .npm/_npx .local/bin .local/lib Library/Caches Library/pnpm"
        " .gitconfig .npmrc .yarnrc .yarnrc.yml .tool-versions .python-version .pgpass .my.cnf",
    ),
    ("XDG_CONFIG_HOME", ".config", "git go pip uv pypoetry pnpm mise"),
    ("XDG_DATA_HOME", ".local/share", "uv mise pipx fnm"),
    ("XDG_CACHE_HOME", ".cache", "go-build node pnpm ms-playwright puppeteer huggingface"),
)
_UV_SCRATCH = (".tmp", "builds-", "environments-", "interpreter-")


def variables(own: Path, env: Mapping[str, str], root: Path, ignored: Ignored) -> dict[str, str]:
    """Make the HOME if it is not there yet, and return the variables that lead to it."""
    real_home = Path(env.get("HOME") or Path.home())
    real = {name: Path(env.get(name) or real_home / usual) for name, usual, _ in _LINKED}
    found = {name: str(own / usual) for name, usual, _ in _LINKED if name in ("HOME", *env)}
    found |= {"UV_CACHE_DIR": str(own / ".cache/uv"), "UV_LINK_MODE": "copy"}
    stores = pnpm_variables(root, ignored)
    found |= dict.fromkeys(stores, str(own / "pnpm-store"))
    if own.exists():
        return found
    for name, usual, entries in _LINKED:
        (own / usual).mkdir(parents=True, exist_ok=True)
        for entry in entries.split():
            _link(own / usual / entry, real[name] / entry)
    if shutil.which("uv", path=env["PATH"]):
        cache = env.get("UV_CACHE_DIR") or real["XDG_CACHE_HOME"] / "uv"
        _link_uv_cache(own / ".cache/uv", Path(cache))
    for store in set(stores.values()):
        for part in (*Path(store).glob("v*/files"), *Path(store).glob("v*/index")):
            _link(own / "pnpm-store" / part.relative_to(store), part)
    return found


def _link(link: Path, target: Path) -> None:
    if target.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)


def _link_uv_cache(own: Path, real: Path) -> None:
    """uv takes locks all over its cache, so its folders are new and their content is linked."""
    for parent, folders, files in os.walk(real):
        inner = Path(parent).relative_to(real)
        (own / inner).mkdir(parents=True, exist_ok=True)
        is_archive = len(inner.parts) == 1 and inner.name.startswith("archive-")
        whole = [name for name in folders if is_archive or os.path.islink(f"{parent}/{name}")]
        folders[:] = [] if is_archive else [n for n in folders if not n.startswith(_UV_SCRATCH)]
        for name in (*whole, *files):
            if not name.endswith(".lock") and not name.startswith("."):
                (own / inner / name).symlink_to(f"{parent}/{name}")
