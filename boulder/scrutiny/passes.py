"""Which checks run tests, and what those did on each tree where they passed."""

import re
from collections.abc import Sequence

from boulder.checks.outcomes import Case, Outcome
from boulder.config.project import Check
from boulder.repo.cache import Cache
from boulder.repo.workspace import State

_LINTER = re.compile(
    r"(?i)(?<![a-z])(?:\w*lint\w*|format|fmt|gofmt|style|types?|typing|typecheck|ruff|flake8|mypy"
    r"|pyright|tsc|vet|staticcheck|clippy|prettier|black|isort|biome|pre-commit)(?![a-z])"
)
_TESTS = re.compile(r"(?i)test|(?<![a-z])(?:r?specs?|e2e|bats|prove|tox|phpunit)(?![a-z])")
_KEPT = ("id", "status", "file", "name", "plain_id", "is_presumed")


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
    """Only the name counts, since `ruff check src tests` names a folder and runs no test."""
    return is_linter(outcome) and not _TESTS.search(outcome.name)


def _label(outcome: Outcome) -> str:
    return f"{outcome.name} {outcome.check.command}"


def remember(state: State, tree: str, outcomes: Sequence[Outcome]) -> None:
    """Keep what the tests of each passing check did, so that this tree need not run as a base."""
    for outcome in (outcome for outcome in outcomes if outcome.passed):
        cases = [[getattr(case, field) for field in _KEPT] for case in outcome.cases or []]
        kept = {"cases": None if outcome.cases is None else cases}
        _cache(state).put_json(_key(tree, outcome.check), kept)


def recall(state: State, tree: str, name: str, check: Check) -> Outcome | None:
    kept = _cache(state).get_json(_key(tree, check))
    if kept is None:
        return None
    cases = kept["cases"] and [Case(**dict(zip(_KEPT, row, strict=False))) for row in kept["cases"]]
    return Outcome(name, check, "passed", cases=cases)


def _cache(state: State) -> Cache:
    return Cache(state, "bases", most=200)


def _key(tree: str, check: Check) -> str:
    return f"{tree[:20]}-{check.digest[:20]}"
