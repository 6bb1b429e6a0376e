"""Path patterns in gitignore syntax: protected paths, scope and tool caches."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, cached_property

from boulder.repo.workspace import LOCAL_FOLDERS

# For each pattern, its regular expression (None for a comment) and whether a match includes.
Translations = dict[str, tuple[str | None, bool]]

_KEYS = (
    "secrets/",
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"),
)
_STATE = tuple(f"**/{folder}/" for folder in LOCAL_FOLDERS)
_NOT_WRITTEN_HERE = ("/vendor/", "/node_modules/", "/dist/")
# Files of settings that hold passwords and tokens.
CREDENTIALS = (
    *(".env*", "*.env", "*.env.local", ".dev.vars", "*.tfvars", "**/.aws/credentials"),
    *(".npmrc", ".pypirc", ".netrc", "_netrc", ".pgpass", ".git-credentials", ".htpasswd"),
)
SECRET_FILES = (*CREDENTIALS, *_KEYS)
ALWAYS_PROTECTED = (*SECRET_FILES, ".git", *_STATE, *_NOT_WRITTEN_HERE)

_TEMPLATE_WORDS = ("example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema")
ENV_TEMPLATES = tuple(f"!.env*[._-]{word}" for word in _TEMPLATE_WORDS)
_NEVER_CHANGED = (".git", *_STATE)
_UNCHANGED_BY_DEFAULT = (
    ".env*",
    *ENV_TEMPLATES,
    ".env*/",
    *_KEYS,
    *_NOT_WRITTEN_HERE,
)

# Left out of the tree while they are untracked, so that running a check does not change it.
TOOL_CACHES = (
    *("__pycache__/", "*.egg-info/", ".eggs/", ".venv/", ".nox/", ".tox/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".import_linter_cache/"),
    *(".coverage", ".coverage.*", "htmlcov/", ".ipynb_checkpoints/", ".DS_Store"),
    *("node_modules/", ".nyc_output/", ".eslintcache"),
)

_LEADING_SLASH = re.compile(r"\A\.?/")
# In pathspec's regular expressions, `*` is `[^/]*`, and `**` is `(?:.+/)?` or `(?:/.+)?`.
_BETWEEN_STARS = re.compile(r"\[\^/]\*((?:\[\^/]|[^/])*?)(?=\[\^/]\*)")
_BETWEEN_DOUBLE_STARS = re.compile(r"\(\?:(/?\.\+)(/?)\)\?(.+?)(?=\(\?:/\.\+\)\?)")


class Patterns:
    """Matches paths from the root. Composed and decomposed Korean names are the same name.

    Translations are read from `known` and added to it. If it has all, pathspec is not imported.
    """

    def __init__(
        self,
        patterns: Iterable[str],
        *,
        ignore_case: bool = False,
        known: Translations | None = None,
    ) -> None:
        self._ignore_case = ignore_case
        if known is None:
            known = {}
        lines = [self._normal(as_gitignore(pattern)) for pattern in patterns]
        known |= {line: _translated(line) for line in lines if line not in known}
        rules = [known[line] for line in lines]
        self._rules = [(re.compile(regex), includes) for regex, includes in rules if regex]

    def __contains__(self, path: str) -> bool:
        """Whether the last pattern that matches includes the path."""
        # A line break would hide the rest of a name from the patterns' regular expressions.
        name = _LEADING_SLASH.sub("", self._normal(path).replace("\n", "?"))
        for regex, includes in reversed(self._rules):
            if regex.search(name):
                return includes
        return False

    def _normal(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        return text.lower() if self._ignore_case else text


class Scope(Patterns):
    """The files that a plan's `allow` lets change."""

    def __init__(self, allow: Iterable[str], *, known: Translations | None = None) -> None:
        super().__init__(with_contents(allow), known=known)


class Protected:
    """What no packet may name: the built-in list, which `!` cannot lift, and a project's own."""

    def __init__(self, extra: Iterable[str] = ()) -> None:
        self._extra = tuple(extra)
        self.patterns = [*ALWAYS_PROTECTED, *self._extra]

    @cached_property
    def _lists(self) -> list[Patterns]:
        groups = (ALWAYS_PROTECTED, with_contents(self._extra))
        return [Patterns(group, ignore_case=True) for group in groups]

    def __contains__(self, path: str) -> bool:
        """Whether the path is protected. Give a folder with a final slash."""
        return any(path in patterns for patterns in self._lists)


class ProtectedFromChange:
    """What a change may not touch, under each of several `protected` settings at once.

    In a setting, `!` lifts a default, but never from `.git` or Boulder's state.
    """

    def __init__(self, *settings: Iterable[str], known: Translations | None = None) -> None:
        groups = {_NEVER_CHANGED, *(unchangeable(setting) for setting in settings or [()])}
        self._lists = [Patterns(group, ignore_case=True, known=known) for group in groups]

    def __contains__(self, path: str) -> bool:
        """Whether the path is protected. Give a folder with a final slash."""
        return any(path in patterns for patterns in self._lists)


def unchangeable(setting: Iterable[str]) -> tuple[str, ...]:
    """Return the patterns that one `protected` setting keeps from a change, with the defaults."""
    return (*_UNCHANGED_BY_DEFAULT, *with_contents(setting))


def with_contents(patterns: Iterable[str]) -> list[str]:
    """Make `infra/*` cover all in the folders that it matches, as it does for git."""
    return [re.sub(r"/\*$", "/**", as_gitignore(pattern)) for pattern in patterns]


def is_protected(path: str, protected: Protected | ProtectedFromChange) -> bool:
    """Whether the path is protected, as a file or as a folder."""
    normal = "/".join(part for part in path.split("/") if part not in ("", "."))
    return normal in protected or f"{normal}/" in protected


def checked_pattern(pattern: str) -> str:
    """Return the pattern, or raise ValueError if it could never match what its author meant."""
    if not pattern.strip() or ".." in re.split(r"[/\\]", pattern):
        raise ValueError("should be a gitignore pattern inside the root")
    try:
        Patterns([pattern])
    except (ValueError, re.error):
        raise ValueError("is not a valid gitignore pattern") from None
    return pattern


def literal_pattern(path: str) -> str:
    """Return the pattern that matches this one path from the root."""
    return "/" + re.sub(r"([*?\[\]\\ ])", r"\\\1", path)


def as_gitignore(pattern: str) -> str:
    """Respell `./src` and `src\\app`, which would silently match nothing."""
    pattern = pattern.strip()
    if "/" not in pattern:
        pattern = re.sub(r"(?<=[\w.*])\\(?=[\w.*]|$)", "/", pattern)
    return "**" if pattern in (".", "./") else re.sub(r"^(!?)\./", r"\1/", pattern)


@cache
def _translated(pattern: str) -> tuple[str | None, bool]:
    from pathspec import lookup_pattern

    translate = lookup_pattern("gitignore").pattern_to_regex  # type: ignore[attr-defined]
    regex, includes = translate(pattern)
    if regex is None:
        return None, False
    return _without_backtracking(regex), includes


def _without_backtracking(regex: str) -> str:
    """Keep each wildcard from multiplying the time that a failing match takes.

    What lies between two wildcards of a kind may as well match at its first chance, and stay
    there. `fnmatch` does the same.
    """
    regex = _BETWEEN_STARS.sub(r"(?>[^/]*?\1)", regex)
    return _BETWEEN_DOUBLE_STARS.sub(r"(?>(?:\1?\2)??\3(?=/))", regex)
