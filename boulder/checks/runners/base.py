"""What a test runner declares, and the folder through which its probe and Boulder talk."""

import json
import os
import re
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from boulder.checks.outcomes import (
    Case,
    Exit,
    FailureKind,
    Noted,
    RunOptions,
    kind_of_text,
    strongest_kind,
)
from boulder.checks.shell import ENVIRONMENT_MANAGERS, Invocation, programs_of
from boulder.config.project import Check
from boulder.repo.documents import lenient_text

_PROBES = Path(__file__).parents[1] / "probes"
# Each is given as a variable, and names a folder in which processes list the files they load.
_LOADS = ("python-loads", "node-loads")
_SEPARATORS = {"PATH": os.pathsep, "PYTHONPATH": os.pathsep, "NODE_OPTIONS": " "}
# A shim leaves PATH before it starts the real program, so version managers' shims cannot loop.
_SHIM = """\
#!/bin/sh
shims={folder}
PATH=:$PATH:
while :; do
  case $PATH in *":$shims:"*) PATH=${{PATH%%":$shims:"*}}:${{PATH#*":$shims:"}};; *) break;; esac
done
PATH=${{PATH#:}}; PATH=${{PATH%:}}
{body}
exec {program} "$@"
"""
# These rewrite a snapshot instead of failing on it.
SNAPSHOT_VARIABLES = (
    "UPDATE_(?:SNAPS|SNAPSHOTS?|EXPECT|GOLDENS?|GOLDENFILES)|SNAPSHOT_UPDATE|EXPECTTEST_ACCEPT"
    "|CHAI_JEST_SNAPSHOT_UPDATE_ALL|INSTA_UPDATE|INSTA_FORCE_PASS|TRYBUILD"
)
# The executable lines of a file that ran, and those that did not.
Lines = tuple[frozenset[int], frozenset[int]]
_STRING_OR_COMMENT = re.compile(
    r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|//[^\n]*|/\*.*?\*/""", re.S
)
_NOTHING_TO_RUN = re.compile(r"(?:[\s(){}\[\];,]|else\b|try\b|finally\b)*")


class Execution:
    """One run of one check: its variables, and a folder that it shares with its probes.

    Runners add to it before the check starts, and read from it afterwards.
    """

    def __init__(
        self,
        folder: Path,
        root: Path,
        disk: Path | None,
        check: Check,
        options: RunOptions,
        env: Mapping[str, str],
    ) -> None:
        self.folder, self.root = folder.resolve(), root.resolve()
        self.disk = disk or self.root  # where Boulder finds what the check sees at the root
        self.cwd = self.disk / (check.cwd or "")
        self.check, self.options = check, options
        self.command = check.run
        self.programs = programs_of(check.command)
        self.env = dict(env)
        self.probe_options: dict[str, Any] = {
            "root": str(self.root),
            "files": [str(self.root / file) for file in options.files],
            "measure": [str(self.root / file) for file in options.measure],
            "tests": options.tests_by_scope,
            "presumed": dict.fromkeys(options.presumed, True),
            "changed": [str(self.root / file) for file in options.changed],
            "is_terse": options.is_terse,
            "mutants": options.mutants and options.mutants._asdict(),
            "is_narrowed": bool(options.files or options.tests),
            "keep_going": options.keep_going,
            "stop_at_first_failure": options.stop_at_first_failure,
            "snapshot_variables": f"^(?:{SNAPSHOT_VARIABLES})$",
            "busy": "_" + self.folder.name.upper().replace("-", "_"),
        }
        self.probes = self.folder / "probes"
        shutil.copytree(_PROBES, self.probes, ignore=shutil.ignore_patterns("__pycache__"))
        self.probes.chmod(0o700)  # Boulder may be installed read-only
        for name in ("reports", "lines", "running", *(["mutants"] if options.mutants else ())):
            (self.folder / name).mkdir()

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """Set these variables. A list such as PYTHONPATH gains the value at its front."""
        for name, value in variables.items():
            if name not in _SEPARATORS or (name == "PATH" and value.endswith(self.env["PATH"])):
                self.env[name] = value
            elif value:
                self.env[name] = _SEPARATORS[name].join(filter(None, [value, self.env.get(name)]))

    def add_shims(self, group: str, programs: Sequence[str], body: str) -> None:
        """Run the shell lines `body` whenever the check starts one of these programs by name."""
        folder = self.folder / f"{group}-shims"
        present = [name for name in programs if shutil.which(name, path=self.env["PATH"])]
        if not present:
            return
        folder.mkdir()
        for name in present:
            text = _SHIM.format(folder=shlex.quote(str(folder)), body=body, program=name)
            (folder / name).write_bytes(os.fsencode(text))
            (folder / name).chmod(0o700)
        self.add_variables({"PATH": str(folder)})

    def wrap_program(self, program: str, subcommands: Sequence[str], probe: str) -> None:
        """Run the probe in place of the program, when it is given one of these words."""
        code = f"import sys; sys.path[:0] = [{str(self.folder)!a}]; import probes.{probe} as p"
        start = shlex.join([sys.executable, "-IS", "-c", f"{code}; sys.exit(p.main())"])
        words = "|".join(subcommands)
        body = f'for word; do case $word in {words}) exec {start} "$@";; esac; done'
        self.add_shims(program, [program], body)

    def write_probe_options(self) -> None:
        (self.folder / "options.json").write_text(json.dumps(self.probe_options))
        # As links, since a task runner may keep a variable from what it starts.
        for name in _LOADS:
            if folder := self.env.pop(name, None):
                (self.folder / name).symlink_to(folder)

    def answers(self, kind: str, source: str) -> list[list[dict[str, Any]]]:
        """Return the entries of each file that one probe wrote, oldest first."""
        files = [_entries(path) for path in sorted((self.folder / kind).glob(f"{source}@*"))]
        return [entries for entries in files if entries]

    def from_root(self, path: str | None) -> str | None:
        """Return a path from the root, or None if it is outside the repo."""
        if not path:
            return None
        for candidate in (os.path.normpath(path), os.path.realpath(path)):
            if Path(candidate).is_relative_to(self.root):
                return Path(candidate).relative_to(self.root).as_posix()
        return None


@dataclass(frozen=True)
class Report:
    """What runners said of their tests. It has no `runners` if none said anything.

    If tests were chosen and never started, `stopped_early` names their runner. Any other reason
    for which the run cannot count as a pass is its `problem`.
    """

    cases: list[Case] = field(default_factory=list)
    runners: tuple[str, ...] = ()
    stopped_early: str | None = None
    problem: str | None = None


class Runner(ABC):
    """A test runner, as one execution of a check sees it. A subclass declares all about it."""

    name: ClassVar[str]
    languages: ClassVar[tuple[str, ...]] = ()
    # Its own word that a test passed. This is only read when it ran out of its probe's reach.
    says_passed: ClassVar[str] = r"(?!)"
    # The files in which it looks for settings, and a pattern for any file that only configures it.
    config_files: ClassVar[tuple[str, ...]] = ()
    config_pattern: ClassVar[str] = r"(?!)"
    # A check inherits none of these variables, nor these options of variables that a build needs.
    unsafe_variables: ClassVar[tuple[str, ...]] = ()
    unsafe_options: ClassVar[Mapping[str, str]] = {}

    def __init__(self, execution: Execution) -> None:
        self.execution = execution

    def is_started_by(self, program: Invocation) -> bool:
        """Return whether this program of the check's command is the runner, and owes a report."""
        return program.name == self.name

    @abstractmethod
    def prepare(self) -> None:
        """Arrange for a report from the runner, however deep in the check it is started."""

    def poll(self) -> None:  # noqa: B027
        """Do what must be done now and then while the check runs."""

    @abstractmethod
    def rerun(self, target: str, titles: list[str]) -> list[str]:
        """Return the command for one test of a package, or of a file in the runner's folder."""

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        """Return the titles as the test's source file has them, with no data filled in."""
        return titles

    def lines(self, files: Sequence[str]) -> Mapping[str, Lines | str]:
        """Return the lines of each of these files, or why they are unknown."""
        return dict.fromkeys(files, f"{self.name} gives no line coverage")

    def reports(self) -> list[Report]:
        """Return a report for each time that it ran. Raise ValueError if one cannot be read."""
        return [self._read(entries) for entries in self.execution.answers("reports", self.name)]

    def report(self, cases: list[Case], is_complete: bool, problem: str | None = None) -> Report:
        return Report(cases, (self.name,), None if is_complete else self.name, problem)

    def _read(self, entries: list[dict[str, Any]]) -> Report:
        root, disk = self.execution.root, self.execution.disk
        from_root = cache(self.execution.from_root)
        folder = from_root(entries[0]["folder"]) or "."
        from_folder = cache(lambda file: os.path.relpath(root / file, root / folder))
        on_disk = cache(lambda file: disk / file if file else None)
        rerun_prefix = self._rerun_prefix(folder)

        def case(entry: dict[str, Any]) -> Case:
            file, titles = from_root(entry["file"]), entry["titles"]
            scope = entry.get("package") or from_root(entry.get("crate")) or file
            scope = scope or os.path.basename(entry["file"] or self.name)
            target = from_folder(file) if scope == file else scope
            plain = self.without_parameters(titles, on_disk(file))
            return Case(
                id="::".join([scope, *titles]),
                status=entry["status"],
                detail=entry.get("detail", ""),
                file=file,
                name=entry.get("name") or "".join(plain[-1:]),
                is_load_error=entry.get("is_load_error", False),
                plain_id="::".join([scope, *plain]),
                rerun=rerun_prefix + shlex.join(entry.get("rerun") or self.rerun(target, titles)),
                failure=_failure_of(entry),
                is_presumed=entry.get("is_presumed", False),
                noted=_noted(entry) if "mutant" in entry else None,
            )

        cases = [case(entry) for entry in entries if "status" in entry]
        cases = [_with_failure_of_subtests(each, cases) for each in cases]
        return self.report(cases, entries[-1].get("is_complete", False), entries[-1].get("problem"))

    def _rerun_prefix(self, folder: str) -> str:
        """Return what goes before the runner's command: its folder, variables and `uv run`."""
        programs = programs_of(self.execution.options.as_written or self.execution.check.command)
        starters = [*filter(self.is_started_by, programs), *programs[-1:]]
        prefix = starters[0].prefix if starters else ()
        words = [_quoted(word) for word in prefix if re.match(r"\w+=", word)]
        words += [f"{manager} run" for manager in ENVIRONMENT_MANAGERS if manager in prefix][:1]
        if folder != ".":
            words.insert(0, f"cd {shlex.quote(folder)} &&")
        return "".join(f"{word} " for word in words)


def _failure_of(entry: dict[str, Any]) -> FailureKind | None:
    """Return None for a test that did not fail, or failed only through its subtests."""
    if entry["status"] != "failed" or entry.get("is_by_subtests"):
        return None
    if entry.get("is_load_error"):
        return "missing"
    is_assertion = entry.get("is_assertion", False)
    return entry.get("failure") or kind_of_text(entry["detail"], is_assertion=is_assertion)


def _noted(entry: dict[str, Any]) -> Noted:
    exits, expected = (
        [Exit(int(function), shape, digest) for function, shape, digest in entry.get(key, ())]
        for key in ("exits", "expected")
    )
    return Noted(entry["mutant"], entry["reached"], entry["altered"], exits, expected)


def _with_failure_of_subtests(case: Case, cases: list[Case]) -> Case:
    if case.status != "failed" or case.failure:
        return case
    subtests = [each for each in cases if each.id.startswith((f"{case.id}/", f"{case.id}::"))]
    return replace(case, failure=strongest_kind(each.failure for each in subtests))


def _quoted(word: str) -> str:
    name, equals, value = word.partition("=")
    return name + equals + (value and shlex.quote(value))


def _entries(path: Path) -> list[dict[str, Any]]:
    entries = []
    for line in path.read_bytes().splitlines():
        try:
            entries.append(json.loads(line))
        except ValueError:  # torn by a crash
            break
    return entries


def restoring(name: str, ours: str) -> str:
    """Return shell lines that put Boulder's part back in a list that the check overwrote."""
    ours = shlex.quote(ours)
    restore = f'export {name}={ours}"${{{name}:+{_SEPARATORS[name]}${name}}}"'
    return f'case "${name}" in {ours}*) ;; *) {restore};; esac'


def read_source(path: Path | None) -> str:
    if path is None or not path.is_file():
        return ""
    return lenient_text(path.read_bytes())


def code_lines(source: str) -> dict[int, str]:
    """Return the lines of JavaScript or Go with more than comments and brackets, by number."""

    def emptied(match: re.Match[str]) -> str:
        string = "" if match[0].startswith("/") else '""'
        return string + "\n" * match[0].count("\n")

    lines = enumerate(_STRING_OR_COMMENT.sub(emptied, source).split("\n"), 1)
    return {number: line for number, line in lines if not _NOTHING_TO_RUN.fullmatch(line)}
