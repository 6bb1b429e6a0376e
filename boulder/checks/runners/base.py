"""What Boulder needs of a test runner. Most only differ in their probe and in a few names."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from boulder.checks.environment import SNAPSHOT_VARIABLES
from boulder.checks.outcomes import Ask, Case, FailureKind, kind_of_text, most_telling
from boulder.checks.shell import Invocation, programs_of
from boulder.config.project import Check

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


class Scratch:
    """Runners add to it before the check starts, and read from it afterwards."""

    def __init__(
        self, folder: Path, root: Path, check: Check, ask: Ask, env: Mapping[str, str]
    ) -> None:
        self.folder, self.root = folder.resolve(), root.resolve()
        self.disk = self.root  # where Boulder finds the files that the check sees at the root
        self.check, self.ask = check, ask
        self.programs = programs_of(check.command)
        self.env = dict(env)
        self.settings: dict[str, Any] = {
            "root": str(self.root),
            "files": [str(self.root / file) for file in ask.files],
            "measure": [str(self.root / file) for file in ask.measure],
            "tests": ask.tests_by_scope,
            "is_narrowed": bool(ask.files or ask.tests),
            "keep_going": ask.keep_going,
            "stop_at_first_failure": ask.stop_at_first_failure,
            "snapshot_variables": f"^(?:{SNAPSHOT_VARIABLES})$",
            "busy": "_" + self.folder.name.upper().replace("-", "_"),
        }
        self.probes = self.folder / "probes"
        shutil.copytree(_PROBES, self.probes, ignore=shutil.ignore_patterns("__pycache__"))
        self.probes.chmod(0o700)  # Boulder may be installed read-only
        for name in ("reports", "lines", "running"):
            (self.folder / name).mkdir()

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """A list such as PYTHONPATH gains the value at its front. Any other variable is set."""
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

    def add_stand_in(self, program: str, subcommands: Sequence[str], probe: str) -> None:
        """Run the probe in place of the program, when it is given one of these words."""
        code = f"import sys; sys.path[:0] = [{str(self.folder)!a}]; import probes.{probe} as p"
        start = shlex.join([sys.executable, "-IS", "-c", f"{code}; sys.exit(p.main())"])
        words = "|".join(subcommands)
        body = f'for word; do case $word in {words}) exec {start} "$@";; esac; done'
        self.add_shims(program, [program], body)

    def publish_settings(self) -> None:
        (self.folder / "ask.json").write_text(json.dumps(self.settings))
        # As links, since a task runner may keep a variable from what it starts.
        for name in _LOADS:
            if folder := self.env.pop(name, None):
                (self.folder / name).symlink_to(folder)

    def answers(self, kind: str, source: str) -> list[list[dict[str, Any]]]:
        """The entries of each file that one probe wrote, oldest first."""
        files = [_entries(path) for path in sorted((self.folder / kind).glob(f"{source}@*"))]
        return [entries for entries in files if entries]

    def from_root(self, path: str | None) -> str | None:
        """None for a path outside the repo."""
        if not path:
            return None
        for candidate in (os.path.normpath(path), os.path.realpath(path)):
            if Path(candidate).is_relative_to(self.root):
                return Path(candidate).relative_to(self.root).as_posix()
        return None


def restoring(name: str, ours: str) -> str:
    """Shell lines that put Boulder's part back in a list of values that the check overwrote."""
    ours = shlex.quote(ours)
    restore = f'export {name}={ours}"${{{name}:+{_SEPARATORS[name]}${name}}}"'
    return f'case "${name}" in {ours}*) ;; *) {restore};; esac'


def _entries(path: Path) -> list[dict[str, Any]]:
    entries = []
    for line in path.read_bytes().splitlines():
        try:
            entries.append(json.loads(line))
        except ValueError:  # torn by a crash
            break
    return entries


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


_STRING_OR_COMMENT = re.compile(
    r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|//[^\n]*|/\*.*?\*/""", re.S
)
_NOTHING_TO_RUN = re.compile(r"(?:[\s(){}\[\];,]|else\b|try\b|finally\b)*")


def source_of(path: Path | None) -> str:
    if path is None or not path.is_file():
        return ""
    return path.read_bytes().decode("utf-8-sig", errors="replace")


def code_lines(source: str) -> dict[int, str]:
    """By number, the lines with more than comments and brackets."""

    def emptied(match: re.Match[str]) -> str:
        string = "" if match[0].startswith("/") else '""'
        return string + "\n" * match[0].count("\n")

    lines = enumerate(_STRING_OR_COMMENT.sub(emptied, source).split("\n"), 1)
    return {number: line for number, line in lines if not _NOTHING_TO_RUN.fullmatch(line)}
