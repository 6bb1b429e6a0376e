"""The text of the config and of the .gitignore lines that `init` writes."""

import fnmatch
import posixpath
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path

import tomlkit

from boulder.config.project import CONFIG_FILE, PYPROJECT, Check
from boulder.repo.git import Git, reader
from boulder.repo.patterns import TOOL_CACHES, literal_pattern

_EXAMPLE = '# [checks.tests]\n# run = "make test"\n'
_LINE_LENGTH = 80
# What each tool leaves behind, by a word in a check's command. `/` is the check's own folder.
_CACHES = {
    "pytest": (".pytest_cache/",),
    "mypy": (".mypy_cache/",),
    "ruff": (".ruff_cache/",),
    "nox": (".nox/", "*.egg-info/"),
    "tox": (".tox/", "*.egg-info/"),
    "npm|pnpm|yarn|bun": ("node_modules/",),
    "cargo": ("/target/",),
    "mvnw?": ("/**/target/",),
    "gradlew?": (".gradle/", "/**/build/"),
}


def template(name: str) -> str:
    return resources.files("boulder.onboarding").joinpath("templates", name).read_text("utf-8")


def config(checks: Mapping[str, Check], protected: list[str]) -> str:
    top = template(CONFIG_FILE).replace("protected = []\n", protected_line(protected))
    return f"{top}\n{check_tables(checks, CONFIG_FILE) or _EXAMPLE}"


def protected_line(patterns: list[str]) -> str:
    return tomlkit.dumps({"protected": _readable(patterns)})


def check_tables(checks: Mapping[str, Check], file: str) -> str:
    if not checks:
        return ""
    tables: dict[str, object] = {"checks": {name: _table(c) for name, c in checks.items()}}
    if file == PYPROJECT:
        tables = {"tool": {"boulder": tables}}
    return tomlkit.dumps(tables)


def missing_ignores(root: Path, checks: Mapping[str, Check]) -> str:
    """Lines for the caches that are here, or that the checks will leave, and git would commit."""
    with reader(root) as git:
        # Loading tasks.py or noxfile.py leaves the first.
        wanted = ["__pycache__/", *_left_by(checks), *_present_caches(git), *_reports(checks)]
        missing = [pattern for pattern in dict.fromkeys(wanted) if not _is_ignored(git, pattern)]
    if not missing:
        return ""
    return "".join(f"{line}\n" for line in ["# Left by tools", *missing])


def _table(check: Check) -> dict[str, object]:
    given = check.model_dump(exclude_defaults=True, by_alias=True)
    return {key: _readable(value) for key, value in given.items()}


def _readable(value: object) -> object:
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    if isinstance(value, list) and len(str(value)) > _LINE_LENGTH:
        lines = tomlkit.array()
        lines.extend(value)
        return lines.multiline(True)
    return value


def _left_by(checks: Mapping[str, Check]) -> list[str]:
    patterns = []
    for check in checks.values():
        home = literal_pattern(check.cwd or "").rstrip("/")
        for tool, caches in _CACHES.items():
            if re.search(rf"\b(?:{tool})\b", check.command):
                patterns += [home * cache.startswith("/") + cache for cache in caches]
    return patterns


def _present_caches(git: Git) -> list[str]:
    new = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    names = {name for path in new for name in path.split("/")}
    return [cache for cache in TOOL_CACHES if fnmatch.filter(names, cache.rstrip("/"))]


def _reports(checks: Mapping[str, Check]) -> list[str]:
    """Maven's and Gradle's lie in their build folders."""
    paths = [check.junit for check in checks.values() if check.junit]
    return [f"/{path}" for path in paths if not re.search(r"\*\*/(?:target|build)/", path)]


def _is_ignored(git: Git, pattern: str) -> bool:
    example = pattern.lstrip("/").replace("**/", "").replace("*", "x").replace("\\", "")
    if pattern.endswith("/"):
        example += "x"
    parent = git.root / posixpath.dirname(example)
    if parent.resolve() != parent:  # git looks at nothing beyond a link
        return True
    # The user's global ignore file does not travel with the repo.
    ask = ("-c", "core.excludesFile=/dev/null", "check-ignore", "--no-index", "--")
    return git.ask(*ask, f"./{example}") is not None
