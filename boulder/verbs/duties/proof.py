"""A proof as a duty: its command passes, with the tests that were seen to fail."""

from dataclasses import dataclass

from boulder.checks.outcomes import Outcome
from boulder.config.project import Check
from boulder.runs.run import Proof
from boulder.verbs.duties.base import Duty, Occasion


@dataclass(frozen=True)
class ProofDuty(Duty):
    proof: Proof
    base: str | None

    @property
    def check(self) -> Check:
        return Check(run=self.proof.command)

    def judge(self, outcome: Outcome, occasion: Occasion) -> Outcome:
        # It loads the parsers and the copies, which a verify with no proof should not wait for.
        from boulder.scrutiny.proofs import Bench, held_to

        bench = Bench(occasion.repo, self.base, occasion.git, occasion.tree, occasion.progress)
        return held_to(self.proof, outcome, bench)
