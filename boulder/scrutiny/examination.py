"""One change under scrutiny: what every rule is given, and what the rules report together."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import TypeVar

from boulder.checks.outcomes import Outcome
from boulder.evidence.statements import LineCounts, MutantCounts
from boulder.runs.rewrites import Suspect
from boulder.scrutiny.change import Change
from boulder.scrutiny.findings import Finding
from boulder.scrutiny.suite import Setting, Suite
from boulder.scrutiny.trials import Once, StoppedError
from boulder.scrutiny.watch import Usage

S = TypeVar("S")
T = TypeVar("T")

_MOST_THREADS = 16


@dataclass
class Summary:
    """What rules report besides concerns. docs/scrutiny.md describes each field."""

    proved: list[str] = field(default_factory=list)
    not_loaded: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    renames: list[tuple[str, str]] = field(default_factory=list)
    unexercised: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    lines: LineCounts | None = None
    mutants: list[MutantCounts] = field(default_factory=list)


@dataclass
class Examination:
    """A change, and a suite for each check that it bears on and that gave a result."""

    setting: Setting
    compared: Sequence[Outcome]
    running_tests: Sequence[Outcome]
    usage: Usage
    most_mutants: int
    replaced_unseen: Sequence[Suspect] = ()
    summary: Summary = field(default_factory=Summary)
    _once: Once = field(default_factory=Once)
    _errors: list[BaseException] = field(default_factory=list)

    @property
    def change(self) -> Change:
        return self.setting.change

    @cached_property
    def suites(self) -> list[Suite]:
        suites = [Suite(self.setting, outcome) for outcome in self.compared]
        return [suite for suite in suites if suite.files or suite.is_redefined]

    @property
    def test_suites(self) -> list[Suite]:
        return [suite for suite in self.suites if suite.outcome in self.running_tests]

    def once(self, work: Callable[["Examination"], T]) -> T:
        """Return what the work finds. It runs once, so rules can wait for it."""
        return self._once(work, lambda: work(self))

    def findings(self, rules: Iterable[ModuleType]) -> list[Finding]:
        """Run every rule, and return what they find."""
        suites = self.suites  # before any thread asks for them
        found = self.in_parallel(lambda rule: list(rule.find(self)), rules)
        self.summary.unknown += [line for suite in suites for line in sorted(suite.unknown)]
        return [finding for some in found for finding in some]

    def in_parallel(self, work: Callable[[S], T], items: Iterable[S]) -> list[T]:
        """Return the work's result for each item. An error or an interrupt stops all trials."""
        with ThreadPoolExecutor(_MOST_THREADS) as pool:
            try:
                return list(pool.map(work, items))
            except StoppedError as stopped:
                # Another rule's error is the cause, and the one to report.
                raise next(iter(self._errors), stopped) from None
            except BaseException as error:
                self._errors.append(error)
                self.setting.trials.stop()
                raise
