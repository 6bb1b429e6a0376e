"""All that a check depends on besides the tree, as keyed digests.

A fact is one thing to know of the machine: a letter for its kind, then an absolute path or a port.
"""

import hashlib
import os
import re
import resource
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from boulder.checks.reuse.journal import listeners
from boulder.repo.workspace import LOCAL_FOLDERS, RECORDS

# Which file it is and when it changed; its bytes; its size and mode; a folder's names; all below.
IDENTITY, BYTES, SHAPE, NAMES, EVERYTHING = "i", "b", "s", "n", "e"
# Those of a folder's names that an import could find; whether a server listens on a port.
MODULES, PORT = "m", "p"

# What differs between two terminals or two agent sessions. docs/monorepos.md lists them.
VOLATILE = (
    *("_", "PWD", "OLDPWD", "SHLVL", "PS1", "PS2", "PROMPT_COMMAND"),
    *("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "COLORTERM", "COLORFGBG"),
    *("TTY", "GPG_TTY", "WINDOW", "WINDOWID", "STY", "TMUX", "TMUX_PANE", "ZELLIJ*"),
    *("ITERM_*", "KITTY_*", "WEZTERM_*", "ALACRITTY_*", "GHOSTTY_*", "KONSOLE_*", "WT_SESSION"),
    *("GNOME_TERMINAL_*", "VSCODE_*", "STARSHIP_*", "ATUIN_*", "DIRENV_*", "WSL_INTEROP"),
    *("SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY"),
    *("XDG_SESSION_ID", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "SECURITYSESSIONID"),
    *("CODEX_THREAD_ID", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT", "CURSOR_TRACE_ID"),
    *("BOULDER_LOG", "BOULDER_TRACEBACK"),
)
_VOLATILE = re.compile("|".join(VOLATILE).replace("*", ".*"))

# Tools' own caches and logs. Each changes with every run, and is checked against its source.
_CACHE = re.compile(
    r"/(?:__pycache__|\.(?:pytest|mypy|ruff|import_linter)_cache|\.coverage(?:\.[^/]+)?|\.DS_Store"
    r"|\.eslintcache|node_modules/\.(?:cache|vite|vite-temp)|node-compile-cache|jest_[0-9a-z]{1,7}"
    r"|_logs|_cacache|_update-notifier-last-checked|go-build|go/telemetry"
    r"|\.global-cache[^/]*|\.package-cache[^/]*|\.rustc_info\.json|boulder-check-[^/]+)(?:/|$)"
    r"|/pytest-of-[^/]+(?:/pytest-[^/]+(?:/\.lock)?)?$"
)
_IMPORTABLE = re.compile(
    r".*\.(?:pyc?|so|[cm]?[jt]sx?|dist-info|egg-info)|(?:package|[jt]sconfig)\.json|node_modules"
)
_LIMITS = ("AS", "CPU", "DATA", "FSIZE", "NOFILE", "STACK")
_BOULDERS_OWN = (".boulder", "evidence", *LOCAL_FOLDERS, RECORDS)


def is_cache(path: str) -> bool:
    return _CACHE.search(path) is not None


def process_settings() -> tuple[object, ...]:
    """Return what a check inherits besides variables. Call it before any check's thread starts."""
    umask = os.umask(0o077)
    os.umask(umask)
    limits = [resource.getrlimit(getattr(resource, f"RLIMIT_{name}")) for name in _LIMITS]
    return umask, os.getuid(), os.getgid(), sorted(os.getgroups()), limits


def folders_up_from(root: Path, cwd: str | None) -> list[Path]:
    folder = root / (cwd or "")
    return [each for each in (folder, *folder.parents) if each.is_relative_to(root)]


def usual_facts(root: Path, cwd: str | None) -> Iterator[str]:
    """Yield the facts that count whether or not the check was seen to use them."""
    for folder in folders_up_from(root, cwd):
        for file in {folder / ".env", folder / ".env.local", *folder.glob(".env.*")}:
            yield f"{BYTES}{file}"
        for packages in (folder / "node_modules", *folder.glob(".venv/lib/*/site-packages")):
            yield f"{NAMES}{packages}"


class Digests:
    """Makes digests with a key, so that none can be guessed at, and keeps them until `forget`."""

    def __init__(self, key: bytes, root: Path) -> None:
        self._key = key
        self._own = {f"{root}/{path}" for path in _BOULDERS_OWN}
        self._known: dict[str, str] = {}

    def of_text(self, text: str) -> str:
        return hashlib.blake2b(os.fsencode(text), key=self._key, digest_size=12).hexdigest()

    def of_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return the name of each steady variable, by the digest of its name and value."""
        steady = [name for name in variables if not _VOLATILE.fullmatch(name)]
        return {self.of_text(f"{name}={variables[name]}"): name for name in steady}

    def of_facts(self, facts: Iterable[str]) -> dict[str, str]:
        return {fact: self.of_fact(fact) for fact in facts}

    def of_fact(self, fact: str) -> str:
        known = self._known
        if fact not in known:
            known[fact] = self.of_text(self._answer(fact[0], fact[1:]))
        return known[fact]

    def forget(self) -> None:
        self._known = {}

    def _answer(self, kind: str, path: str) -> str:
        try:
            if kind == NAMES:
                return "/".join(self._names(path))
            if kind == MODULES:
                return "/".join(name for name in self._names(path) if _is_importable(path, name))
            if kind == PORT:
                return str(bool(listeners(os.getpid(), int(path))))
            found = os.stat(path) if kind == BYTES else os.lstat(path)
            if stat.S_ISLNK(found.st_mode):
                return f"link {os.readlink(path)}"
            if kind == EVERYTHING and stat.S_ISDIR(found.st_mode):
                below = {name: self._answer(kind, f"{path}/{name}") for name in self._names(path)}
                return self.of_text(repr(below))
            return _describe(kind, path, found)
        except OSError as error:
            return f"error {error.errno}"

    def _names(self, folder: str) -> list[str]:
        names = [name for name in os.listdir(folder) if f"{folder}/{name}" not in self._own]
        last = os.path.basename(folder)
        return sorted(name for name in names if not is_cache(f"/{last}/{name}"))


def _is_importable(folder: str, name: str) -> bool:
    return bool(_IMPORTABLE.fullmatch(name)) or os.path.exists(f"{folder}/{name}/__init__.py")


def _describe(kind: str, path: str, found: os.stat_result) -> str:
    if not stat.S_ISREG(found.st_mode):
        return f"{found.st_mode}"
    if kind == SHAPE:
        return f"{found.st_mode} {found.st_size}"
    if kind == BYTES:
        with open(path, "rb") as file:
            return f"{found.st_mode} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    # No program can set a file's ctime back.
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def changed_since(path: str, moment_ns: int) -> bool:
    try:
        return os.lstat(path).st_ctime_ns >= moment_ns
    except OSError:
        return False
