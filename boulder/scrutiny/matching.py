"""Finding one run's tests in another run, though their ids may vary. No I/O here."""

import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from boulder.checks.outcomes import Case

_ENDS_A_GROUP = re.compile(r"[:/]|\Z")


def counterparts(
    cases: Sequence[Case], run: Sequence[Case], *, is_same_source: bool = False
) -> list[Case | None]:
    """Return what speaks for each case in the run: itself, or a file or group around it.

    A parameter may be a fresh uuid, so what is left over is paired by test. Where both runs had
    the same test files, the rest is then paired by file.
    """
    found: list[Case | None] = [None] * len(cases)
    left = [case for case in run if not case.is_load_error]
    keys: list[Callable[[Case], Hashable]] = [lambda case: case.id, lambda case: case.public_id]
    for key in keys:
        left = _pair(cases, found, left, key) if left else left
        left.sort(key=lambda case: case.status != "failed")
    around = [case for case in run if case.is_load_error or case.status == "skipped"]
    unloaded = [case for case in around if case.is_load_error]
    groups = {case.id: case for case in around}
    for position, case in enumerate(cases):
        if found[position] is None and (around or case.is_load_error):
            found[position] = _around(case, run, groups, unloaded)
    if is_same_source:
        _pair(cases, found, left, lambda case: case.file)
    return found


def unmatched(run: Sequence[Case], found: Sequence[Case | None]) -> list[Case]:
    """Return the cases of a run that are nobody's counterpart."""
    taken = set(map(id, found))
    return [case for case in run if id(case) not in taken]


def is_inside(case: Case, unloaded: Case) -> bool:
    """An id starts with its file, package or crate. A conftest.py takes its folder down with it."""
    if case.id == unloaded.id or case.id.startswith(f"{unloaded.id}::"):
        return True
    if unloaded.file is None:
        return True
    folder, name = posixpath.split(unloaded.file)
    if name in ("conftest.py", "__init__.py"):
        return (case.file or "").startswith(folder)
    return case.file == unloaded.file


def _pair(
    cases: Sequence[Case],
    found: list[Case | None],
    left: list[Case],
    key: Callable[[Case], Hashable],
) -> list[Case]:
    waiting: dict[Hashable, deque[Case]] = defaultdict(deque)
    for case in left:
        waiting[key(case)].append(case)
    for position, case in enumerate(cases):
        if found[position] is None and not case.is_load_error and waiting[key(case)]:
            found[position] = waiting[key(case)].popleft()
    return unmatched(left, found)


def _around(
    case: Case, run: Sequence[Case], groups: dict[str, Case], unloaded: list[Case]
) -> Case | None:
    """A file or a group that is skipped whole, or does not load, is reported once."""
    starts = (case.id[: mark.start()] for mark in _ENDS_A_GROUP.finditer(case.id))
    group = next((groups[start] for start in starts if start in groups), None)
    if group and (group.id != case.id or case.is_load_error):
        return group
    if case.is_load_error:
        inside = [each for each in run if is_inside(each, case)]
        return min(inside, key=lambda each: each.status == "skipped", default=None)
    return next((each for each in unloaded if is_inside(case, each)), None)
