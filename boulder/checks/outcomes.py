"""What is asked of a check, and what became of it and of the tests in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from boulder.config.project import Check

Status = Literal["passed", "failed", "timeout", "not-run", "planned", "unaffected"]
FailureKind = Literal["assertion", "missing", "error"]

# pytest's and JUnit's brackets, unittest's `(x=1)`, and the path of a Go subtest.
_PARAMETERS = re.compile(r" ?[\[(].*|((?:^|::)(?:Test|Fuzz|Example)\w*)/(?!.*\.\w+::).*", re.S)


def public_id(test_id: str) -> str:
    """A test's id without its parameters, as far as the id alone tells."""
    return _PARAMETERS.sub(r"\1", test_id, count=1)


@dataclass(frozen=True)
class Case:
    """One test. `skipped` includes expected failures; `detail` is a failure's own text.

    `file` is its source file from the root, where the runner tells. `name` is its function or its
    title as the source has it, and `public_id` its id without parameters, which may be data.
    A file or package that did not load or compile is one failed case with `is_load_error`.

    A failed case has a `failure`: `assertion` if its own assertion failed, `missing` if it failed
    only for want of a name or a file, as a load error does, and `error` for any other crash.
    """

    id: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    file: str | None = None
    name: str = ""
    is_load_error: bool = False
    plain_id: str = field(default="", compare=False)
    rerun: str = field(default="", compare=False)
    failure: FailureKind | None = field(default=None, compare=False)

    @property
    def public_id(self) -> str:
        return self.plain_id or public_id(self.id)


@dataclass(frozen=True)
class Ask:
    """More than a plain run. A runner that cannot select runs more tests than were asked for.

    `files` are test files from the root, and `tests` are public ids that narrow them further.
    `measure` are source files whose lines are wanted. `wrapper` goes before the argv.
    `keep_going` marks a trial: it undoes the check's own stop at the first failure, its choice of
    tests by what changed or last failed, and its updating of snapshots.
    `stop_at_first_failure` overrules that, and leaves the later tests out of the outcome.
    `as_written` is the user's own command, where the one that runs was fitted to a copy.
    """

    files: Sequence[str] = ()
    tests: Sequence[str] = ()
    stop_at_first_failure: bool = False
    measure: Sequence[str] = ()
    keep_going: bool = False
    wrapper: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    as_written: str | None = None

    @property
    def tests_by_scope(self) -> dict[str, list[str]]:
        """Split each id after its file or package. An empty rest stands for all tests there."""
        found: dict[str, list[str]] = {}
        for test in self.tests:
            scope, _, rest = test.partition("::")
            found.setdefault(scope, []).append(rest)
        return found


@dataclass(frozen=True)
class Coverage:
    """For each measured file that the runner could speak of, the lines that ran and that did not.

    `unknown` says why a file is not among them, and the remedy.
    """

    ran: Mapping[str, frozenset[int]] = field(default_factory=dict)
    missed: Mapping[str, frozenset[int]] = field(default_factory=dict)
    unknown: str | None = None


@dataclass(frozen=True)
class Outcome:
    """`cases` is None when the check gave no per-test results. `runners` are those that did.

    With `is_partial`, a runner stopped early, so a test may exist that is not among the cases.
    """

    name: str
    check: Check
    status: Status
    reason: str | None = None
    duration_ms: int = 0
    cases: list[Case] | None = None
    log: Path | None = None
    runners: tuple[str, ...] = ()
    coverage: Coverage | None = None
    is_partial: bool = False
    peak_memory: int = 0

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def tests(self, status: str) -> list[str]:
        return [case.id for case in self.cases or [] if case.status == status]
