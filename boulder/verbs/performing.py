"""Getting each duty's outcome in the cheapest sound way: left out, reused or run."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from boulder.checks.outcomes import Outcome
from boulder.checks.run import Executor
from boulder.config.project import Check
from boulder.repo.disk import Disk
from boulder.runs.project import Repo
from boulder.runs.results import Provenance
from boulder.verbs.duties import Duties
from boulder.verbs.duties.base import Occasion

# `reuse` is imported only where it has work to do, to keep start-up short.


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
    provenance: Mapping[str, Provenance] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    remember: Callable[[str], None] = lambda result: None


def perform(duties: Duties, occasion: Occasion, disk: Disk, manner: Manner) -> Performed:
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
    from boulder.checks.reuse.executor import forecasts, unaffected

    tree, left_out = repo.snapshot(), {}
    if manner.affected_since:
        left_out = unaffected(repo, checks, manner.affected_since, tree)
    expected = forecasts(repo, checks, tree, fresh=manner.fresh)
    planned = {n: Outcome(n, check, "planned", expected[n].reason) for n, check in checks.items()}
    provenance = {n: Provenance(reused=expected[n].reused) for n in checks if n not in left_out}
    return Performed(list((planned | left_out).values()), provenance)


def any_has_inputs(checks: Mapping[str, Check]) -> bool:
    return any(check.inputs is not None for check in checks.values())


def _perform_with_reuse(
    duties: Duties, occasion: Occasion, disk: Disk, manner: Manner
) -> Performed:
    from boulder.checks.reuse.executor import ReusingExecutor

    repo, tree, checks, left_out = occasion.repo, occasion.tree, duties.checks, {}
    if manner.affected_since:
        from boulder.checks.reuse.executor import unaffected

        left_out = unaffected(repo, checks, manner.affected_since, tree)
    executor = ReusingExecutor(repo, tree, disk, checks, occasion.progress, fresh=manner.fresh)
    executor.extra_env, executor.doubts = manner.env, manner.doubts
    outcomes = duties.perform(occasion, executor, manner.jobs, left_out)
    notes = [executor.notes[name] for name in checks if name in executor.notes]
    return Performed(outcomes, executor.provenance, notes, executor.remember)


def _cancel_passes_from_when_it_had_inputs(repo: Repo, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        if outcome.check.inputs is None and outcome.status in ("failed", "timeout"):
            from boulder.checks.reuse.passes import cancel

            cancel(repo.state, outcome.check, None)
