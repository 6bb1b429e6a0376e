"""All that was seen of one old test, as the evidence that `comparison` takes."""

import re
from dataclasses import dataclass, field

from boulder.checks.outcomes import Case
from boulder.scrutiny.comparison import TRIES, Evidence, Fate, Status, fate
from boulder.scrutiny.suite import status_of
from boulder.scrutiny.trials import Trial

_UNEXPECTED_PASS = re.compile(r"(?i)XPASS|unexpected (?:success|pass)|(?:supposed|test) to fail")


@dataclass(eq=False)
class OldTest:
    """Each try is the case that spoke for it in the trial at the same position."""

    case: Case
    base: Trial
    on_base: Case | None
    has_base: bool
    new_form: Case | None = None
    has_successor: bool = False
    tries: list[Case | None] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    control: Status = "missing"
    controls: list[Trial] = field(default_factory=list)
    is_touched: bool = False
    is_skip_left_alone: bool = False

    @property
    def own(self) -> Status:
        return "passed" if self.has_successor else status_of(self.new_form)

    @property
    def names(self) -> list[str]:
        return [case.public_id for case in (self.case, self.new_form) if case]

    @property
    def is_lost(self) -> bool:
        """Whether it ran on the base, and the user's own run leaves it out."""
        return self._base_status in ("passed", "failed") and self.own != "passed"

    @property
    def has_failed(self) -> bool:
        return "failed" in self._statuses

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.tries if case and case.status == "failed"]

    @property
    def needs_another_try(self) -> bool:
        if self.fate == "holds" or "passed" in self._statuses or len(self._counted) >= TRIES:
            return False
        if any(trial.obstacle or trial.outcome.status == "timeout" for trial in self.trials):
            return False
        # Neither a skip nor an absence changes on a third look, unless the whole check differs.
        return self.has_failed or len(self.tries) < 2

    @property
    def fate(self) -> Fate:
        return fate(
            Evidence(
                base=self._base_status,
                tries=self._counted,
                own=self.own,
                control=self.control,
                is_skip_left_alone=self.is_skip_left_alone,
                was_idle=self._was_idle,
            )
        )

    @property
    def _base_status(self) -> Status:
        status = status_of(self.on_base)
        # With no new form to show otherwise, a failure may be for want of a server.
        if status == "failed" and self.base.servers and not self.new_form:
            return "missing"
        return status

    @property
    def _was_idle(self) -> bool:
        base = self.base
        is_whole = self.has_base and not base.outcome.is_partial and base.outcome.passed
        is_left_out = self.on_base.status == "skipped" if self.on_base else is_whole
        return is_left_out and not (base.servers or base.lacks or base.obstacle)

    @property
    def _statuses(self) -> list[Status]:
        return [self._status_in_try(case) for case in self.tries]

    @property
    def _counted(self) -> tuple[Status, ...]:
        """A narrowed run that left the test out was no try of it."""
        statuses = self._statuses
        while len(statuses) > 1 and statuses[0] == "missing":
            statuses.pop(0)
        return tuple(statuses)

    def _status_in_try(self, case: Case | None) -> Status:
        """A test that the base did not run fails only by an assertion before its skip."""
        if case and case.status == "failed" and status_of(self.on_base) == "skipped":
            is_real = case.failure == "assertion" and not _UNEXPECTED_PASS.search(case.detail)
            return "failed" if is_real else "skipped"
        return status_of(case)
