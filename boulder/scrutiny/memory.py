"""Remembering what a check's tests did on a tree where it passed, so that a base is run once."""

import logging
from collections.abc import Sequence
from typing import Literal

from boulder.checks.outcomes import Case, Outcome
from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.git import is_tracked
from boulder.repo.workspace import RESULTS, State
from boulder.schema import Model, dump_json

_FOLDER = f"{RESULTS}/bases"
_KEPT = 200
_log = logging.getLogger(__name__)


class RememberedCase(Model):
    id: str
    status: Literal["passed", "failed", "skipped"]
    file: str | None = None
    name: str = ""
    plain_id: str = ""


class RememberedPass(Model):
    """`cases` is None for a check that gives no per-test results."""

    version: Literal[1] = 1
    cases: list[RememberedCase] | None


def remember(state: State, tree: str, outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        if not outcome.passed:
            continue
        cases = None if outcome.cases is None else [_kept_of(case) for case in outcome.cases]
        document = dump_json({"version": 1, "cases": cases}, compact=True).encode()
        path = _path(tree, outcome.check)
        if state.read(path, limits.LOCAL_STATE) != document:
            state.write(path, document)
            _forget_oldest(state)


def recall(state: State, tree: str, name: str, check: Check) -> Outcome | None:
    path = _path(tree, check)
    try:
        data = state.read(path, limits.LOCAL_STATE)
        # A change could commit a base of its own making, with no tests in it.
        if data is None or is_tracked(state.root, RESULTS):
            return None
        kept = read_json(RememberedPass, data, "evidence.invalid", path)
    except BoulderError:
        _log.debug("%s: the remembered base is damaged, so it is run again", name)
        return None
    if kept.cases is None:
        return Outcome(name, check, "passed")
    return Outcome(name, check, "passed", cases=[Case(**dict(case)) for case in kept.cases])


def _kept_of(case: Case) -> dict[str, object]:
    """A plain dict, since building a model for each of many thousand tests would be felt."""
    kept = {"id": case.id, "status": case.status, "file": case.file, "name": case.name}
    return {**kept, "plainId": case.plain_id}


def _path(tree: str, check: Check) -> str:
    return f"{_FOLDER}/{tree[:20]}-{check.digest[:20]}.json"


def _forget_oldest(state: State) -> None:
    with state.lock():
        paths = [state.root / _FOLDER / name for name in state.names(_FOLDER)]
        if len(paths) > _KEPT:
            for path in sorted(paths, key=lambda each: each.lstat().st_mtime)[:-_KEPT]:
                path.unlink(missing_ok=True)
