"""Getting each duty's outcome in the cheapest sound way: left out, reused or run."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from boulder.checks.outcomes import Outcome
from boulder.checks.reuse.executor import ReusingExecutor, forecast, unaffected
from boulder.checks.reuse.passes import cancel_passes
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.repo.tree import FrozenTree
from boulder.runs.base import covering_records
from boulder.runs.project import Repo
from boulder.verbs.duties import Duties
from boulder.verbs.duties.base import Occasion


@dataclass(frozen=True)
class Manner:
    """`affected_since` is the base whose gate decides which checks are left out.

    Each check gets the variables in `env`. A pass is not reused if `doubts` is true of its files.
    """

    jobs: int = 1
    fresh: bool = False
    affected_since: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    doubts: Callable[[Collection[str]], bool] = lambda files: False


@dataclass(frozen=True)
class Performed:
    """`remember` takes the signed result's path, and keeps its passes for reuse."""

    outcomes: list[Outcome]
    notes: list[str] = field(default_factory=list)
    remember: Callable[[str], None] = lambda result: None


def perform(duties: Duties, occasion: Occasion, disk: FrozenTree, manner: Manner) -> Performed:
    if any_has_inputs(duties.checks):
        performed = _perform_with_reuse(duties, occasion, disk, manner)
    else:
        repo = occasion.repo
        executor = Executor(repo.root, repo.results.new_log_folder(), occasion.progress)
        executor.extra_env = manner.env
        performed = Performed(duties.perform(occasion, executor, manner.jobs, {}))
    _cancel_passes_from_when_it_had_inputs(occasion.repo, performed.outcomes)
    return performed


def foresee(repo: Repo, checks: Mapping[str, Check], manner: Manner) -> Performed:
    """What `perform` would do. Writes and runs nothing."""
    if not any_has_inputs(checks):
        return Performed([Outcome(name, check, "planned") for name, check in checks.items()])
    tree, left_out = repo.snapshot(), {}
    if manner.affected_since:
        left_out = unaffected(checks, covering_records(repo, manner.affected_since, tree))
    planned = forecast(repo.state, tree, checks, fresh=manner.fresh)
    return Performed([left_out.get(outcome.name, outcome) for outcome in planned])


def any_has_inputs(checks: Mapping[str, Check]) -> bool:
    return any(check.inputs is not None for check in checks.values())


def _perform_with_reuse(
    duties: Duties, occasion: Occasion, disk: FrozenTree, manner: Manner
) -> Performed:
    repo, tree, checks, left_out = occasion.repo, occasion.tree, duties.checks, {}
    if manner.affected_since:
        left_out = unaffected(checks, covering_records(repo, manner.affected_since, tree))
    plain = Executor(repo.root, repo.results.new_log_folder(), occasion.progress, manner.env)
    executor = ReusingExecutor(
        plain, repo.state, disk, checks, fresh=manner.fresh, is_stale=manner.doubts
    )
    outcomes = duties.perform(occasion, executor, manner.jobs, left_out)
    notes = [outcome.note for outcome in outcomes if outcome.note]
    return Performed(outcomes, notes, executor.remember)


def _cancel_passes_from_when_it_had_inputs(repo: Repo, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        if outcome.check.inputs is None and outcome.status in ("failed", "timeout"):
            cancel_passes(repo.state, outcome.check)
