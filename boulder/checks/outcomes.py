"""What became of a check and of its tests, and the options that change how it runs."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from boulder.config.project import Check
from boulder.schema import OpenModel

if TYPE_CHECKING:
    from boulder.evidence.statements import HeldInputs, Reuse

Status = Literal["passed", "failed", "timeout", "not-run", "planned", "unaffected"]
FailureKind = Literal["assertion", "missing", "error"]

# pytest's and JUnit's brackets, unittest's `(x=1)`, and the path of a Go subtest.
_PARAMETERS = re.compile(r" ?[\[(].*|((?:^|::)(?:Test|Fuzz|Example)\w*)/(?!.*\.\w+::).*", re.S)
_MISSING = re.compile(
    "|".join(
        [
            # Files and modules.
            r"\bENOENT\b|[Nn]o such file or directory|kind: NotFound|FileNotFound|NoSuchFile",
            r"Cannot find (?:module|package)|Failed to (?:load url|resolve import)",
            r"\b(?:ModuleNotFound|Import|Load)Error\b|ClassNotFound|NoClassDefFound",
            # Names.
            r"\b(?:Reference|Name)Error\b|NoSuch(?:Method|Field)|undefined method",
            r"is not a (?:function|constructor)|does not provide an export|fixture '.*' not found",
            r"AttributeError: (?:module|type object) ",
            # The target of a mock.
            r"does not exist in the provided object|is not defined on the |non-existent property",
            r"must be a method\. Received undefined|does not have the attribute",
            # An assertion that a name exists.
            r"\.toBeDefined\(\)|expected undefined to be (?:defined|a function|type of)",
            r"""[Ee]xpected.{0,40}:\s+"?function"?\s+(?:Received|got):\s+"?undefined""",
        ]
    )
)
_STRONGEST_FIRST: tuple[FailureKind, ...] = ("assertion", "error", "missing")
_EXCEPTION = re.compile(r"\b[A-Z][A-Za-z]{0,60}(?:Error|Exception)\b")
_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]{1,5}(?=:\d|\", line|\(\d)")
_MOST_FAILURES = 20
_LOG_WINDOW = 256 * 1024
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Exit(NamedTuple):
    """How a watched function ended once. probes/mutants.py describes the fields."""

    function: int
    shape: str
    digest: str


class Noted(NamedTuple):
    """What the switches noted of one test under one mutant, and its exits under none."""

    mutant: int
    reached: Sequence[int]
    altered: Sequence[int]
    exits: Sequence[Exit]
    expected: Sequence[Exit]


class MutantPlan(NamedTuple):
    """The mutants to try in turn, those of them that are results, and the tests to judge."""

    numbers: Sequence[int]
    results: Sequence[int]
    judged: Sequence[str]  # each id without its file or package
    seconds: int


@dataclass(frozen=True)
class Case:
    """One test and its result. An expected failure counts as skipped.

    Its `file` is from the root, where the runner tells. Its `name` is its function or its title as
    the source has it, and `detail` is a failure's own text. A file or package that did not load or
    compile is one failed case with `is_load_error`.

    A failed case has a `failure`: `assertion` if its own assertion failed, `missing` if it failed
    only for want of a name or a file, as a load error does, and `error` for any other crash.
    One that `is_presumed` was found but not run, and only counts as passed; see `RunOptions`.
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
    is_presumed: bool = field(default=False, compare=False)
    noted: Noted | None = field(default=None, compare=False)

    @property
    def public_id(self) -> str:
        return self.plain_id or public_id(self.id)


@dataclass(frozen=True)
class Coverage:
    """The lines that ran and did not run in each measured file.

    If a file could not be measured, `unknown` gives the reason and the remedy.
    """

    ran: Mapping[str, frozenset[int]] = field(default_factory=dict)
    missed: Mapping[str, frozenset[int]] = field(default_factory=dict)
    unknown: str | None = None


@dataclass(frozen=True)
class Outcome:
    """What became of one check.

    Its `cases` are None when it gave no per-test results, and `runners` are those that did.
    With `is_partial`, a runner stopped early, so a test may exist that is not among the cases.
    Reuse fills in the last three: the inputs that the outcome speaks for, the earlier pass that
    took the place of a run, and what the user should know about its reuse.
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
    inputs: "HeldInputs | None" = None
    reused: "Reuse | None" = None
    note: str | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def tests(self, status: str) -> list[str]:
        return [case.id for case in self.cases or [] if case.status == status]


@dataclass(frozen=True)
class RunOptions:
    """How one run differs from the plain command. A runner that cannot select runs more tests.

    It runs only the test `files`, and of those only the `tests` with these public ids. It finds the
    lines that ran in the files to `measure`. Paths are from the root, and `wrapper` goes before the
    command. A trial sets `keep_going`, which undoes the check's own stop at the first failure, its
    choice of tests by what changed or last failed, and its updating of snapshots. With
    `stop_at_first_failure` it stops all the same, and the later tests are left out of the outcome.
    Where the command was fitted to a copy, `as_written` is the user's own.

    The tests whose full ids are `presumed` need only be found. A runner that finds tests only by
    running them may pass over those that no `changed` file can reach, or else run them all. With
    `is_terse`, nobody will read why a test failed.
    With `mutants`, each case of the outcome is one run of a test, and has what was `noted` of it.
    """

    files: Sequence[str] = ()
    tests: Sequence[str] = ()
    presumed: Sequence[str] = ()
    changed: Sequence[str] = ()
    is_terse: bool = False
    mutants: MutantPlan | None = None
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


def public_id(test_id: str) -> str:
    """Return a test's id without its parameters, which may be data."""
    return _PARAMETERS.sub(r"\1", test_id, count=1)


def kind_of_text(detail: str, *, is_assertion: bool) -> FailureKind:
    """Return the kind of a failure, given its text and whether the runner calls it an assertion."""
    if _MISSING.search(detail):
        return "missing"
    return "assertion" if is_assertion else "error"


def strongest_kind(kinds: Iterable[FailureKind | None]) -> FailureKind:
    """Return the kind of a test that failed in each of these ways."""
    found = set(kinds)
    return next((kind for kind in _STRONGEST_FIRST if kind in found), "error")


class Failure(OpenModel):
    """A failure reduced to names that stay the same between runs: no message and no source."""

    signature: str
    check: str
    test: str | None = None
    exception: str | None = None
    files: list[str] = []

    @property
    def summary(self) -> str:
        test = f" in {self.test}" if self.test else ""
        return f"{self.check} failed{test}" + (f" with {self.exception}" if self.exception else "")


def failures_of(outcome: Outcome, root: Path) -> list[Failure]:
    """Return a failure for each failed test, or one for the whole check if it names none."""
    if outcome.status not in ("failed", "timeout"):
        return []
    failed = [case for case in outcome.cases or [] if case.status == "failed"]
    # A test's parameters are literals from the source.
    details: dict[str | None, str] = {c.public_id: c.detail for c in failed[:_MOST_FAILURES]}
    if not details:
        details[None] = excerpt(outcome.log)[-16_000:] if outcome.log else ""
    return [_failure(outcome, test, detail, root) for test, detail in details.items()]


def _failure(outcome: Outcome, test: str | None, detail: str, root: Path) -> Failure:
    exception = next(reversed(_EXCEPTION.findall(detail)), None)
    if outcome.status == "timeout":
        exception = "a timeout"
    mentioned = [(test or "").partition("::")[0], *_FILE.findall(detail.replace(f"{root}/", ""))]
    paths = {os.path.normpath(path) for path in mentioned}
    files = sorted(p for p in paths if not p.startswith(("/", ".")) and os.path.isfile(root / p))
    identity = repr((outcome.name, test or files, exception))
    signature = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return Failure(
        signature=signature,
        check=outcome.name,
        test=test,
        exception=exception,
        files=files[:_MOST_FAILURES],
    )


def excerpt(log: Path) -> str:
    """Return the whole of a short log, or the start and the end of a long one."""
    try:
        with log.open("rb") as file:
            data = file.read(_LOG_WINDOW)
            file.seek(max(len(data), os.fstat(file.fileno()).st_size - _LOG_WINDOW))
            data += file.read(_LOG_WINDOW)
    except FileNotFoundError:  # a check may clean ignored files away, its own log included
        return ""
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r\n", "\n")


def last_lines(log: Path, count: int = 20) -> list[str]:
    text = excerpt(log).rstrip()
    return [line[:300] for line in text.split("\n")[-count:]] if text else []
