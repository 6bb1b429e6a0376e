"""What became of a check, and of the tests in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from boulder.config.project import Check

Status = Literal["passed", "failed", "timeout", "not-run", "planned"]


@dataclass(frozen=True)
class Case:
    """One test. `skipped` includes expected failures; `detail` is a failure's own text."""

    id: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True)
class Outcome:
    """`cases` is None when the check gave no JUnit report."""

    name: str
    check: Check
    status: Status
    reason: str | None = None
    duration_ms: int = 0
    cases: list[Case] | None = None
    log: Path | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def tests(self, status: str) -> list[str]:
        return [case.id for case in self.cases or [] if case.status == status]
