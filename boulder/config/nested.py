"""Boulder configs below the root. Only the root's counts, and their owners should hear so."""

import re
from collections.abc import Iterable
from pathlib import Path

from boulder.config.project import CONFIG_FILES, PYPROJECT
from boulder.errors import named
from boulder.repo.limits import MIB
from boulder.repo.listing import peek

_ENDINGS = tuple(f"/{name}" for name in CONFIG_FILES)
_TEST_DATA = re.compile(r"(?:^|/)(?:fixtures|__fixtures__|testdata|node_modules)/")
_OWN_TABLE = re.compile(rb"(?m)^\s*\[\s*tool\.boulder[\].]")


def configs_below(root: Path, paths: Iterable[str]) -> list[str]:
    """`paths` are the tree's files, or any part of them that has the config files' names."""
    candidates = [p for p in paths if p.endswith(_ENDINGS) and not _TEST_DATA.search(p)]
    return [path for path in candidates if _is_config(root, path)]


def unread_configs_note(configs: list[str]) -> str:
    fix = "Move its checks to the root's config, each with `cwd`."
    return f"Only the root's config counts, so Boulder does not read {named(configs, 5)}. {fix}"


def _is_config(root: Path, path: str) -> bool:
    if path.endswith(PYPROJECT):
        return _OWN_TABLE.search(peek(root, path, MIB)) is not None
    return (root / path).is_file()
