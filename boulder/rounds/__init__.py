"""A local executor's rounds: it edits an overlay, and Boulder verifies that, until one passes.

1. The executor never writes to the work tree. Boulder does, once, and only for a round that passed.
2. A round passes if the executor ended well, kept to the scope, and `verify` passes on its edits.
3. Each round starts from the edits in scope so far. Any others are taken back.
"""

import time
from collections.abc import Sequence

from boulder.errors import BoulderError, named
from boulder.evidence.statements import Round
from boulder.handoff import applying
from boulder.handoff.adapters.workspace import WorkspaceAdapter
from boulder.handoff.replies.draft import Edit
from boulder.repo.process import Progress
from boulder.repo.tree import Scanner
from boulder.rounds.brief import brief, findings_text
from boulder.rounds.edits import Attempt, Edits
from boulder.rounds.secrets import secret_paths
from boulder.rounds.turn import Turn, take_turn
from boulder.rounds.verifying import Verified, Verifier
from boulder.runs.plan import Plan
from boulder.runs.repo import Repo
from boulder.runs.required import Required
from boulder.runs.run import Run
from boulder.runs.scope import changed_work, check_scope
from boulder.text import counted

_MOST_PATHS = 200


class Rounds:
    """The rounds of one `execute`. All that could be refused is refused before the first.

    Afterwards, the log and the patch are those of the last round, as paths from the root.
    """

    def __init__(
        self,
        repo: Repo,
        run: Run,
        plan: Plan,
        executor: WorkspaceAdapter,
        scanner: Scanner,
        progress: Progress,
    ) -> None:
        self.rounds: list[Round] = []
        self.log = self.findings = self.why_it_ended = ""
        self.patch: str | None = None
        self._repo, self._run, self._executor, self._progress = repo, run, executor, progress
        self._preference = run.profile.lanes.execute.model_preference
        self._argv = executor.command(self._preference)
        self._checks = Required(repo, run).chosen()
        scanner.outputs = repo.outputs
        self._start = scanner.snapshot()
        check_scope(repo, run, plan, changed_work(repo, run, self._start))
        self._edits = Edits(repo, run, plan, scanner, self._start)
        self._verifier = Verifier(repo, run, scanner.git, self._start, self._checks, progress)
        self._attempt = Attempt()
        self._verified: Verified | None = None

    @property
    def edits(self) -> Sequence[Edit]:
        return self._attempt.edits

    def run(self, task: str, most: int) -> None:
        """Give the executor up to so many rounds, and apply the one that passes."""
        for number in range(1, most + 1):
            self._play(brief(task, self._checks, self.findings, number, most))
            if self.rounds[-1].outcome != "refused":
                return
        self.why_it_ended = f"It did not pass in {counted(most, 'round')}."

    def _play(self, brief: str) -> None:
        repo, started = self._repo, time.monotonic()
        hidden = secret_paths(repo, self._run, self._start)
        this = Round(
            number=len(self._run.rounds) + 1,
            executor=self._executor.name,
            model=self._executor.named_model(self._preference),
        )
        self._progress.started(label := f"round {this.number}: {this.executor}")
        try:
            with take_turn(repo, self._executor, hidden, self.edits) as turn:
                self._note(this)
                turn.run(self._argv, brief)
                earlier, self._attempt = self._attempt, self._edits.after(turn, self._attempt)
        finally:
            self._progress.finished(label)
        self._keep(this.number, brief, turn)

        has_changed = self.edits != earlier.edits
        if has_changed:
            self._verified = None
        if self._verified is None and self.edits and not turn.failure:
            self._verified = self._verifier.verify(self.edits, hidden)
        self.findings = findings_text(self._verified, self._attempt.strays)
        outcome = self._settle(turn, has_changed=has_changed)
        done = this.replace(
            outcome=outcome,
            duration_ms=round(1000 * (time.monotonic() - started)),
            changed=[edit.path for edit in self.edits][:_MOST_PATHS],
            outside=list(self._attempt.strays)[:_MOST_PATHS],
            failures=self._verified.failures if self._verified else [],
            concerns=self._verified.concern_ids if self._verified else [],
        )
        self.rounds.append(done)
        self._note(done)

    def _settle(self, turn: Turn, *, has_changed: bool) -> str:
        """Return the round's outcome, and apply its edits if it passed."""
        if turn.failure:
            outcome, self.why_it_ended = turn.failure
            return outcome
        if self._attempt.strays:
            return "refused"
        if self._verified and self._verified.passed:
            return self._apply()
        if has_changed and self.edits:
            return "refused"
        self.why_it_ended = "The executor changed nothing in its last round."
        return "unchanged"

    def _apply(self) -> str:
        repo = self._repo
        with repo.state.lock():
            present = repo.open_run()
            if present is None or present.id != self._run.id:
                what = f"Run {self._run.id} was closed or parked meanwhile, so nothing was applied."
                raise BoulderError("run.missing", f"{what} The attempt is in {self.patch}.")
            if theirs := self._edits.edited_meanwhile(self.edits):
                self.why_it_ended = f"It passed, but {named(theirs)} was edited meanwhile."
                return "conflict"
            applying.apply(repo, self._run, self.edits)
            repo.state.remove(self._patch_path)
        self.patch = None
        return "passed"

    def _keep(self, number: int, brief: str, turn: Turn) -> None:
        """Store what the executor was told, said and did. These hold source, and stay local."""
        state, stem = self._repo.state, f"{self._run.folder}/rounds/{number}"
        self.log = f"{stem}.log"
        state.write(f"{stem}.brief", brief.encode(errors="replace"))
        state.write(self.log, turn.said)
        if patch := self._edits.patch(self._attempt):
            self.patch = self._patch_path
            state.write(self.patch, patch)

    @property
    def _patch_path(self) -> str:
        return f"{self._run.folder}/attempt.patch"

    def _note(self, this: Round) -> None:
        """Store a round as it starts and again as it ends, so that a kill leaves a trace of it."""
        rounds = [*self._run.rounds[: this.number - 1], this]
        self._run = self._run.replace(rounds=rounds)
        self._repo.runs.note(self._run, lambda now: now.replace(rounds=rounds))
