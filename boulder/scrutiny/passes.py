"""Which checks run tests, and what those did on each tree where they passed."""

import logging
import re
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

_LINTER = re.compile(
    r"(?i)(?<![a-z])(?:\w*lint\w*|format|fmt|gofmt|style|types?|typing|typecheck|ruff|flake8|mypy"
    r"|pyright|tsc|vet|staticcheck|clippy|prettier|black|isort|biome|pre-commit)(?![a-z])"
)
_TESTS = re.compile(r"(?i)test|(?<![a-z])(?:r?specs?|e2e|bats|prove|tox|phpunit)(?![a-z])")


def is_linter(outcome: Outcome) -> bool:
    return outcome.cases is None and _LINTER.search(_label(outcome)) is not None


def running_tests(outcomes: Sequence[Outcome], defined: int) -> list[Outcome]:
    """Where nothing looks like tests, any check that is no linter may be what tests the code."""
    candidates = [outcome for outcome in outcomes if not _only_lints(outcome)]
    likely = [o for o in candidates if o.cases is not None or _TESTS.search(_label(o))]
    if likely or len(outcomes) < defined:
        return likely
    return candidates


def cases_of(outcome: Outcome, *, per_test: bool) -> list[Case]:
    """A check with no per-test results counts as one test."""
    if per_test:
        return outcome.cases or []
    if outcome.status in ("passed", "failed"):
        return [Case(outcome.name, "passed" if outcome.passed else "failed")]
    return []


def is_same(one: Check | None, other: Check) -> bool:
    return one is not None and one.digest == other.digest


def _only_lints(outcome: Outcome) -> bool:
    """`ruff check src tests` names a folder of tests, and runs none."""
    return is_linter(outcome) and not _TESTS.search(outcome.name)


def _label(outcome: Outcome) -> str:
    return f"{outcome.name} {outcome.check.command}"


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
