"""The rules of scrutiny. Each module here is one, and is found by itself.

A rule declares its concerns as `Kind`s at its top, and has a function `find`, which takes the
`Examination` and yields findings. All rules run at once, each in a thread.
"""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType

from boulder.scrutiny.findings import Kind


def rules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]


@cache
def kinds() -> Mapping[str, Kind]:
    """Return every kind of concern by its id, in the order in which they are shown."""
    found = {each for rule in rules() for each in vars(rule).values() if isinstance(each, Kind)}
    return {kind.id: kind for kind in sorted(found, key=lambda kind: (kind.rank, kind.id))}
