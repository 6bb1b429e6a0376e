"""All that must pass before a change is recorded: the project's checks, and the run's own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from boulder.checks.outcomes import Outcome
from boulder.checks.reuse.executor import ReusingExecutor
from boulder.checks.run import Executor, drop_stale_bytecode, with_needs
from boulder.config.project import Check
from boulder.errors import BoulderError, did_you_mean, wrong_usage
from boulder.runs.plan import plan_of
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.runs.runbook import step_outcomes
from boulder.verbs.duties.base import CheckDuty, Duty, Occasion
from boulder.verbs.duties.deliverable import DeliverableDuty
from boulder.verbs.duties.proof import ProofDuty
from boulder.verbs.duties.step import StepDuty


@dataclass(frozen=True)
class Duties:
    by_name: Mapping[str, Duty]

    @property
    def checks(self) -> dict[str, Check]:
        return {name: duty.check for name, duty in self.by_name.items()}

    @property
    def undone(self) -> list[str]:
        return [name for name, duty in self.by_name.items() if duty.is_undone]

    def chosen(self, only: Sequence[str]) -> "Duties":
        """The named duties and those that they need. With no name, all."""
        if not self.by_name:
            message = "No check is configured or detected. Add one under [checks] in boulder.toml."
            raise BoulderError("verify.no_checks", message)
        if not only:
            return self
        for name in only:
            if name not in self.by_name:
                hint = did_you_mean(name, list(self.by_name)) or f" Use {', '.join(self.by_name)}."
                raise wrong_usage(f'--only: no check is named "{name}".{hint}')
        return Duties({name: self.by_name[name] for name in with_needs(self.checks, list(only))})

    def perform(
        self,
        occasion: Occasion,
        executor: Executor | ReusingExecutor,
        jobs: int,
        left_out: Mapping[str, Outcome],
    ) -> list[Outcome]:
        drop_stale_bytecode(occasion.repo.root, occasion.tree.paths)
        done = dict(left_out)
        for name, duty in self.by_name.items():
            if settled := duty.settle(name, occasion):
                done[name] = settled
        commands = {name: check for name, check in self.checks.items() if name not in done}
        for outcome in executor.run_all(commands, jobs):
            done[outcome.name] = self.by_name[outcome.name].judge(outcome, occasion)
        return [done[name] for name in self.by_name]


def duties_of(repo: Repo, run: Run | None) -> Duties:
    by_name: dict[str, Duty] = {name: CheckDuty(check) for name, check in repo.checks.items()}
    if run is None:
        return Duties(by_name)
    for name, duty in _of_run(repo, run):
        by_name[_unused(name, by_name)] = duty
    return Duties(by_name)


def _of_run(repo: Repo, run: Run) -> Iterator[tuple[str, Duty]]:
    for number, proof in enumerate(run.proofs, 1):
        yield f"proof-{number}", ProofDuty(proof, run.base.commit)
    if run.profile.purpose == "research":
        yield "deliverable", DeliverableDuty(repo, run, plan_of(repo, run).deliverable or "")
    if run.profile.purpose == "ops":
        for step in step_outcomes(run, plan_of(repo, run)):
            yield step.name, StepDuty(step)


def _unused(name: str, taken: Mapping[str, Duty]) -> str:
    while name in taken:
        name = f"run-{name}"
    return name
