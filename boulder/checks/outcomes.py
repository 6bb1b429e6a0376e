"""What is asked of a check, and what became of it and of the tests in it."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from boulder.config.project import Check
from boulder.schema import OpenModel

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
_MOST_TELLING_FIRST: tuple[FailureKind, ...] = ("assertion", "error", "missing")


def kind_of_text(detail: str, *, is_assertion: bool) -> FailureKind:
    """Return the kind of a failure, given its text and whether the runner calls it an assertion."""
    if _MISSING.search(detail):
        return "missing"
    return "assertion" if is_assertion else "error"


def most_telling(kinds: Iterable[FailureKind | None]) -> FailureKind:
    """Return the kind of a test that failed in each of these ways."""
    found = set(kinds)
    return next((kind for kind in _MOST_TELLING_FIRST if kind in found), "error")


_EXCEPTION = re.compile(r"\b[A-Z][A-Za-z]{0,60}(?:Error|Exception)\b")
_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]{1,5}(?=:\d|\", line|\(\d)")
_MOST = 20


class Failure(OpenModel):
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
    """One for each failed test, or one for the whole check when it names none."""
    if outcome.status not in ("failed", "timeout"):
        return []
    failed = [case for case in outcome.cases or [] if case.status == "failed"]
    # A test's parameters are literals from the source.
    details: dict[str | None, str] = {c.public_id: c.detail for c in failed[:_MOST]}
    if not details:
        details[None] = excerpt(outcome.log)[-16_000:] if outcome.log else ""
    return [_failure(outcome, test, detail, root) for test, detail in details.items()]


def _failure(outcome: Outcome, test: str | None, detail: str, root: Path) -> Failure:
    exception = "a timeout" if outcome.status == "timeout" else None
    exception = exception or next(reversed(_EXCEPTION.findall(detail)), None)
    mentioned = [(test or "").partition("::")[0], *_FILE.findall(detail.replace(f"{root}/", ""))]
    paths = {os.path.normpath(path) for path in mentioned}
    files = sorted(p for p in paths if not p.startswith(("/", ".")) and os.path.isfile(root / p))
    identity = repr((outcome.name, test or files, exception))
    signature = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return Failure(
        signature=signature, check=outcome.name, test=test, exception=exception, files=files[:_MOST]
    )


_WINDOW = 256 * 1024
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def excerpt(log: Path) -> str:
    """The whole of a short log; the start and the end of a long one."""
    try:
        with log.open("rb") as file:
            data = file.read(_WINDOW)
            file.seek(max(len(data), os.fstat(file.fileno()).st_size - _WINDOW))
            data += file.read(_WINDOW)
    except FileNotFoundError:  # a check may clean ignored files away, its own log included
        return ""
    return _COLOUR.sub("", data.decode(errors="replace")).replace("\r\n", "\n")


def last_lines(log: Path, count: int = 20) -> list[str]:
    text = excerpt(log).rstrip()
    return [line[:300] for line in text.split("\n")[-count:]] if text else []
