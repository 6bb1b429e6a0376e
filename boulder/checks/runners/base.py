"""What Boulder needs of a test runner. Most only differ in their probe and in a few names."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from boulder.checks.commands import Invocation, programs_of
from boulder.checks.failure_kinds import kind_of_text, most_telling
from boulder.checks.outcomes import Case, FailureKind
from boulder.checks.scratch import Scratch

Lines = tuple[frozenset[int], frozenset[int]]
"""The executable lines of a file that ran, and those that did not."""


@dataclass(frozen=True)
class RunnerReport:
    """One run of one runner. It is not complete if tests that it chose were never started.

    `problem` is any other reason that its probe saw for which the run cannot count as a pass.
    """

    runner: str
    cases: list[Case]
    is_complete: bool = True
    problem: str | None = None


@dataclass(frozen=True)
class NamedTest:
    """A test as its probe names it. `file` is from the folder in which the runner ran."""

    file: str | None
    scope: str
    titles: list[str]


class Runner(Protocol):
    name: str
    languages: tuple[str, ...] = ()
    # Its own word that a test passed. Only read when it ran out of its probe's reach.
    says_passed: str = r"(?!)"

    def is_started_by(self, program: Invocation) -> bool:
        """Whether this program of the check's command is the runner, and so owes a report."""
        return program.name == self.name

    def prepare(self, scratch: Scratch) -> None:
        """Arrange to hear from the runner, however deep in the check it is started."""

    def rerun(self, test: NamedTest) -> list[str]:
        """The command for that one test."""

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        """The titles as the test's source file has them, with no data filled in."""
        return titles

    def lines(self, scratch: Scratch, files: Sequence[str]) -> Mapping[str, Lines | str]:
        """For each of these files in the runner's languages, its lines or why they are unknown."""
        return dict.fromkeys(files, f"{self.name} gives no line coverage")

    def reports(self, scratch: Scratch) -> list[RunnerReport]:
        """Raises ValueError for a report that cannot be read."""
        return [
            _read_report(self, scratch, entries)
            for entries in scratch.answers("reports", self.name)
        ]


def _read_report(runner: Runner, scratch: Scratch, entries: list[dict[str, Any]]) -> RunnerReport:
    from_root = cache(scratch.from_root)
    folder = from_root(entries[0]["folder"]) or "."
    lead_in = _lead_in(runner, scratch, folder)

    @cache
    def from_folder(file: str | None) -> str | None:
        return file and os.path.relpath(scratch.root / file, scratch.root / folder)

    def case(entry: dict[str, Any]) -> Case:
        file, titles = from_root(entry["file"]), entry["titles"]
        scope = entry.get("package") or from_root(entry.get("crate")) or file
        scope = scope or os.path.basename(entry["file"] or runner.name)
        plain = runner.without_parameters(titles, scratch.disk / file if file else None)
        return Case(
            id="::".join([scope, *titles]),
            status=entry["status"],
            detail=entry.get("detail", ""),
            file=file,
            name=entry.get("name") or "".join(plain[-1:]),
            is_load_error=entry.get("is_load_error", False),
            plain_id="::".join([scope, *plain]),
            rerun=lead_in + shlex.join(runner.rerun(NamedTest(from_folder(file), scope, titles))),
            failure=_failure_of(entry),
        )

    cases = [case(entry) for entry in entries if "status" in entry]
    cases = [_with_failure_of_subtests(each, cases) for each in cases]
    ending = entries[-1]
    return RunnerReport(runner.name, cases, ending.get("is_complete", False), ending.get("problem"))


def _failure_of(entry: dict[str, Any]) -> FailureKind | None:
    """Return None for a test that did not fail, or failed only through its subtests."""
    if entry["status"] != "failed" or entry.get("is_by_subtests"):
        return None
    if entry.get("is_load_error"):
        return "missing"
    is_assertion = entry.get("is_assertion", False)
    return entry.get("failure") or kind_of_text(entry["detail"], is_assertion=is_assertion)


def _with_failure_of_subtests(case: Case, cases: list[Case]) -> Case:
    if case.status != "failed" or case.failure:
        return case
    subtests = [each for each in cases if each.id.startswith((f"{case.id}/", f"{case.id}::"))]
    return replace(case, failure=most_telling(each.failure for each in subtests))


def _lead_in(runner: Runner, scratch: Scratch, folder: str) -> str:
    """What goes before the runner's command: its folder, and the check's launcher."""
    words = []
    for program in programs_of(scratch.ask.as_written or scratch.check.command):
        if runner.is_started_by(program):
            words += _environment_words(program.launcher)
            break
    typed = "".join(_quoted(word) + " " for word in words)
    if folder == ".":
        return typed
    return f"cd {shlex.quote(folder)} && {typed}"


def _environment_words(launcher: Sequence[str]) -> list[str]:
    """The variables, and `uv run` or its like, which choose where the runner comes from."""
    variables = [word for word in launcher if re.match(r"\w+=", word)]
    for manager in ("uv", "poetry", "pdm", "pipenv", "hatch", "pixi"):
        if manager in launcher:
            return [*variables, manager, "run"]
    return variables


def _quoted(word: str) -> str:
    name, equals, value = word.partition("=")
    return name + equals + (value and shlex.quote(value))
