"""What a copy's tools may write to: a HOME and caches of its own, which link to the real ones."""

import logging
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from boulder.config.project import Check
from boulder.repo.files import peek
from boulder.repo.limits import MIB
from boulder.scrutiny.trials.ignored import Ignored
from boulder.scrutiny.trials.offline import pnpm_variables

log = logging.getLogger(__name__)

MOST_BYTES = 2048 * MIB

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
    ("XDG_CACHE_HOME", ".cache", "node pnpm ms-playwright puppeteer huggingface"),
)
_MAY_START_UV = re.compile(r"\b(?:uvx?|nox|tox)\b")
_RUNS_A_SCRIPT = re.compile(r"\b(?:make|just|sh|bash)\b")
_PLAIN_UV_RUN = re.compile(r"uv run (?!.*--with)[^;&|]*")
_UV_SCRATCH = ("builds-", "environments-", "interpreter-")
# Go renews an entry's time when it uses it, but only once an hour.
_GO_RECENT_SECONDS = 3 * 3600
_LOCK = "Cargo.lock"
_MAY_START_CARGO = re.compile(r"\b(?:cargo|make|just)\b")
_LOCKED_PACKAGE = re.compile(r'(?m)^name = "(.+)"\r?\nversion = .+\n(source = )?')
_NAMED_TARGET = re.compile(
    r"""(CARGO_TARGET_DIR=|--target-dir[= \0]+)["']?(?:[/~$]|\.\.)[^\s;\0]*"""
)
_UNIT_HASH = re.compile(r"-([0-9a-f]{16})\b")


def own_home(own: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Make the HOME if it is not there yet, and return the variables that lead to it."""
    real_home = _home(env)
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


def uv_cache(
    own: Path, env: Mapping[str, str], command: str, repo_names_uv: Callable[[], bool]
) -> dict[str, str]:
    """Return the variables for a private cache. uv writes locks all over its own.

    It takes a link for each cached file, so it is filled only if uv may install something.
    """
    only_runs = "UV_NO_SYNC" in env and _PLAIN_UV_RUN.fullmatch(command)
    may_start = _MAY_START_UV.search(command) or (
        _RUNS_A_SCRIPT.search(command) and repo_names_uv()
    )
    if may_start and not only_runs:
        for bucket in Path(env.get("UV_CACHE_DIR") or _caches(env) / "uv").glob("*-v[0-9]*"):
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


def go_cache(own: Path, env: Mapping[str, str], *, has_go: bool) -> dict[str, str]:
    """Return the variable for a private cache, which starts with what Go has lately used.

    Go cannot do with a cache that is read-only. It writes an action's entry in place, so that is
    copied, and never an output, so that is linked.
    """
    if has_go and not own.exists():
        caches = _caches(env)
        if sys.platform == "darwin":
            caches = _home(env) / "Library/Caches"
        for entry in _lately_used(Path(env.get("GOCACHE") or caches / "go-build")):
            twin = own / entry.parent.name / entry.name
            twin.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # another Go may be trimming the cache
                (shutil.copyfile if entry.name.endswith("-a") else os.symlink)(entry, twin)
    return {"GOCACHE": str(own)}


def _lately_used(cache: Path) -> list[Path]:
    times = {}
    for entry in cache.glob("??/*-[ad]"):
        with suppress(FileNotFoundError):
            times[entry] = entry.stat().st_mtime
    since = max(times.values(), default=0) - _GO_RECENT_SECONDS
    return [entry for entry, time in times.items() if time > since]


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def _caches(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CACHE_HOME") or _home(env) / ".cache")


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


def cargo_target(
    root: Path, copy: Path, builds: Path, check: Check, env: Mapping[str, str]
) -> dict[str, str]:
    """Return the variables that keep the build in `builds`, whatever the user's settings say.

    Cargo goes by file times alone, so a copy must never share the work tree's build folder. Its
    own starts with other people's crates, as the work tree has built them.
    """
    workspace = _workspace(copy, check.cwd or "")
    target = builds / workspace / "target"
    if _MAY_START_CARGO.search(check.command) and not target.exists():
        built = root / workspace / env.get("CARGO_TARGET_DIR", "target")
        locks = [peek(side, str(workspace / _LOCK), 16 * MIB) for side in (root, copy)]
        _seed(target / "debug", built / "debug", _foreign_crates(b"\n".join(locks)))
    if (copy / workspace / "Cargo.toml").exists():
        target.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(copy / workspace / "target"):  # scripts run what is built there
            (copy / workspace / "target").symlink_to(target)
    return {"CARGO_TARGET_DIR": str(target), "CARGO_BUILD_BUILD_DIR": str(target)}


def with_own_target(run: str | list[str], target: str) -> str | list[str]:
    """A command may name a build folder too. The work tree would then take the variant's build."""
    if isinstance(run, list):
        return _NAMED_TARGET.sub(lambda found: found[1] + target, "\0".join(run)).split("\0")
    return _NAMED_TARGET.sub(lambda found: found[1] + shlex.quote(target), run)


def _workspace(copy: Path, cwd: str) -> Path:
    """The lock file lies at the top of a workspace."""
    folders = [Path(cwd), *Path(cwd).parents]
    return next((at for at in folders if (copy / at / _LOCK).exists()), Path(cwd))


def _foreign_crates(lock: bytes) -> set[str]:
    """Those that come from a registry or a git commit, which no variant can change."""
    packages = _LOCKED_PACKAGE.findall(os.fsdecode(lock))
    return {name for name, _ in packages} - {name for name, source in packages if not source}


def _seed(target: Path, built: Path, crates: set[str]) -> None:
    """Copies, not links: Cargo writes some of these files in place."""
    units = [unit.name.rpartition("-") for unit in built.glob(".fingerprint/*")]
    files = list(_files_of(built, {unit for name, _, unit in units if name in crates}))
    if sum(file.stat().st_size for file in files) > MOST_BYTES:
        log.debug("the crates in %s are too big to copy, so they are built again", built)
        return
    for file in files:
        twin = target / file.relative_to(built)
        twin.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, twin)


def _files_of(built: Path, hashes: set[str]) -> Iterator[Path]:
    for folder in (".fingerprint", "build", "deps"):
        for entry in built.glob(f"{folder}/*"):
            if not hashes.isdisjoint(_UNIT_HASH.findall(entry.name)):
                yield from filter(Path.is_file, [entry, *entry.rglob("*")])
