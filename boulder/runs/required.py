"""All that must pass before a change is recorded: the repo's checks, and the run's own."""

from collections.abc import Sequence
from dataclasses import replace

from boulder.checks.outcomes import Outcome
from boulder.checks.run import with_needs
from boulder.config.project import HOW_TO_ADD_A_CHECK, Check
from boulder.errors import BoulderError, did_you_mean, wrong_usage
from boulder.repo.tree import Tree
from boulder.runs.plan import plan_of
from boulder.runs.repo import Repo
from boulder.runs.research import Deliverable
from boulder.runs.run import Proof, Run
from boulder.runs.runbook import step_outcomes


class Required:
    """The checks by name. A run adds its proofs, and its deliverable or its runbook's steps.

    Boulder settles those last two itself, with no command. Their checks only give them an identity.
    """

    def __init__(self, repo: Repo, run: Run | None) -> None:
        self.checks = dict(repo.checks)
        self.proofs: dict[str, Proof] = {}
        self._repo = repo
        self._steps: dict[str, Outcome] = {}
        self._deliverables: dict[str, Deliverable] = {}
        if run is None:
            return
        for number, proof in enumerate(run.proofs, 1):
            self.proofs[self._add(f"proof-{number}", Check(run=proof.command))] = proof
        if run.profile.purpose == "research":
            plan = plan_of(repo, run)
            deliverable = Deliverable(repo, run, plan.deliverable or "", plan.research_questions)
            self._deliverables[self._add("deliverable", deliverable.check)] = deliverable
        if run.profile.purpose == "ops":
            for step in step_outcomes(run, plan_of(repo, run)):
                self._steps[self._add(step.name, step.check)] = step

    @property
    def undone(self) -> list[str]:
        """Those whose earlier pass has lapsed though the tree is the same, as after a rollback."""
        old = [n for n, each in self._deliverables.items() if each.is_old(self._repo.snapshot())]
        return old + [name for name, step in self._steps.items() if not step.passed]

    def chosen(self, only: Sequence[str] = ()) -> dict[str, Check]:
        """Return the named checks and those that they need. With no name, return all."""
        if not self.checks:
            said = ["No check is configured or detected.", *self._repo.detection.notes]
            raise BoulderError("verify.no_checks", " ".join([*said, HOW_TO_ADD_A_CHECK]))
        for name in only:
            if name not in self.checks:
                hint = did_you_mean(name, list(self.checks)) or f" Use {', '.join(self.checks)}."
                raise wrong_usage(f'--only: no check is named "{name}".{hint}')
        return with_needs(self.checks, list(only)) if only else self.checks

    def settled(self, tree: Tree) -> dict[str, Outcome]:
        """Return the outcomes that Boulder can tell without running a command."""
        outcomes = {name: replace(step, name=name) for name, step in self._steps.items()}
        for name, deliverable in self._deliverables.items():
            fault = deliverable.fault(tree)
            outcomes[name] = Outcome(
                name, self.checks[name], "failed" if fault else "passed", fault
            )
        return outcomes

    def _add(self, name: str, check: Check) -> str:
        while name in self.checks:
            name = f"run-{name}"
        self.checks[name] = check
        return name
