"""Wraps `go test`: runs it with `-json`, reports each test, and prints what it would."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from .binaries import Build, Program, built, output_of, try_in_processes
from .channel import FOLDER, OPTIONS, ReportWriter, is_nested, write_lines
from .mutants import Test

_SWITCHES = {
    *("a", "n", "x", "v", "c", "i", "h", "help", "race", "msan", "asan", "cover", "work", "json"),
    *("trimpath", "linkshared", "modcacherw", "buildvcs", "short", "failfast", "benchmem"),
    *("fullpath", "artifacts"),
}
_UPDATES_SNAPSHOTS = re.compile(r"(?i)update(?:[-_]?(?:snap|golden)\w*)?")
_RUNS_NO_TEST = {"c", "n", "list", "h", "help"}
_BLOCK = re.compile(r"(?m)^(.+)/([^/]+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$")
_STATUS = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_ONLY_VERBOSE = re.compile(r"=== [A-Z]+ |PASS$")
_CRASH = re.compile(r"(?m)^(?:panic|fatal error): ")
_OWN_WORDS = re.compile(r"(?m)^\s*(?!--- FAIL)\S")
_TEST_MAIN = re.compile(rb"(?ms)^func\s+TestMain\((\w*)[^)]*\)(.*?)(?=^func\b|\Z)")
_LOOKS_OUTSIDE = re.compile(rb'"os/exec"|\.\.[/"]')
_DID_NOT_BUILD = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_BUILD_ERROR = re.compile(r"(?m)^(\S.*?\.go):(\d+):(\d+): ")
_NOT_FOR_MUTANTS = {
    *("json", "v", "count", "vet", "bench", "fuzz", "shuffle"),
    *("cover", "covermode", "coverpkg", "coverprofile"),
}
_WANTS_NO_ERROR = re.compile(
    r"\b\w*[eE]rr\w* != nil(?: &&[^|]*)? \{|\.(?:NoErr|NilErr|Nil\(t, err)"
)


class GoCommand:
    """The parts of `go [-C DIR] test [flags] [packages] [flags and the test binary's words]`."""

    def __init__(self, words: list[str]) -> None:
        self.before: list[list[str]] = []
        self.packages: list[str] = []
        self.subcommand = ""
        while words and words[0] not in ("-args", "--args", "--"):
            if words[0].startswith("-") and self.packages:
                break
            words = words[self._take(words) :]
        self.after = words

    def value(self, name: str) -> str | None:
        """Return the value of a flag, any text for a switch, or None if it is not given."""
        words = [*(word for flag in self.before for word in flag), *self.after, ""]
        for word, following in pairwise(words):
            if _flag_name(word) == name:
                return word.partition("=")[2] or following
        return None

    def rewritten(self, packages: list[str], added: list[str], dropped: set[str]) -> list[str]:
        before = [word for flag in self.before if _flag_name(flag[0]) != "C" for word in flag]
        kept, words = [], iter([*before, *packages, *self.after])
        for word in words:
            if _flag_name(word) not in dropped:
                kept.append(word)
            elif _takes_next(word):
                next(words, None)
        return ["go", "test", *added, *kept]

    def _take(self, words: list[str]) -> int:
        if words[0].startswith("-"):
            self.before.append(words[:2] if _takes_next(words[0]) else words[:1])
            return len(self.before[-1])
        if self.subcommand:
            self.packages.append(words[0])
        self.subcommand = self.subcommand or words[0]
        return 1


class OutputReader:
    """Turns Go's JSON events into a report, and prints them in the check's own style.

    That style is `json`, `v` or `plain`.
    """

    def __init__(self, report: ReportWriter, folders: dict[str, str], style: str) -> None:
        self._report, self._folders, self._style = report, folders, style
        self._output: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._results: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._running: dict[str, set[str]] = defaultdict(set)
        self._is_complete = True
        self._with_verdict: set[str] = set()  # the packages in which `m.Run()` came to an end
        self._problem: str | None = None

    def read(self, line: str) -> None:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):  # before Go 1.24, a failed build is plain text
            print(line, end="", flush=True)
            if broken := _DID_NOT_BUILD.match(line):
                self._end_package(broken[1], "failed", line)
            return
        self._note(event)
        print(line if self._style == "json" else self._as_text(event), end="", flush=True)

    def end(self) -> None:
        self._report.end(self._is_complete and not self._results, problem=self._problem)

    def _note(self, event: dict[str, Any]) -> None:
        package = event.get("Package") or event.get("ImportPath", "")
        test, action = event.get("Test", ""), event.get("Action", "")
        if event.get("Output", "").endswith("PASS\n") and not test:
            self._with_verdict.add(package)
        if "Output" in event and not _ONLY_VERBOSE.match(event["Output"]):
            self._output[package, test].append(event["Output"])
        elif action == "run":
            self._running[package].add(test)
        elif action in _STATUS and test:
            self._running[package].discard(test)
            self._results[package].append((test, _STATUS[action]))
        elif action in _STATUS:
            detail = self._text(event.get("FailedBuild", ""), "") + self._text(package, "")
            self._end_package(package, _STATUS[action], detail)

    def _as_text(self, event: dict[str, Any]) -> str:
        output, test = str(event.get("Output", "")), event.get("Test", "")
        if self._style == "v" or test.startswith("Benchmark"):
            return output
        if test and event["Action"] == "fail":
            return self._text(event["Package"], test)
        if test or _ONLY_VERBOSE.match(output):
            return ""
        return output

    def _text(self, package: str, test: str) -> str:
        return "".join(self._output.get((package, test), []))

    def _end_package(self, package: str, status: str, detail: str) -> None:
        results = self._results.pop(package, [])
        # A test that crashed, and any benchmark, has no result but its package's.
        unfinished = self._running.pop(package, set())
        for test in sorted(unfinished):
            results.append((test, status))
            if status == "failed" and self._style == "plain":
                print(self._text(package, test), end="")
        files = _test_files(self._folders.get(package))
        if status == "passed" and not results and package not in self._with_verdict:
            results = self._left_out_by_main(package, files)
        only_skipped = _with_only_skipped_subtests(results)
        failed_parents = {test.rpartition("/")[0] for test, result in results if result == "failed"}
        panics = [test for test, _ in results if _CRASH.search(self._text(package, test))]
        for test, result in results:
            text = self._text(package, test) if result == "failed" else ""
            self._is_complete &= not _CRASH.search(text)
            self._report.case(
                files.get(test.split("/")[0]),
                [test],
                "skipped" if result == "passed" and test in only_skipped else result,
                text,
                package=package,
                is_assertion=test not in unfinished and not _is_within(test, panics),
                is_by_subtests=test in failed_parents and not _OWN_WORDS.search(text),
            )
        if status == "failed" and all(result != "failed" for _, result in results):
            candidates = sorted(set(files.values()), key=lambda f: (Path(f).name not in detail, f))
            self._report.load_error(next(iter(candidates), None), detail, package=package)

    def _left_out_by_main(self, package: str, files: dict[str, str]) -> list[tuple[str, str]]:
        """Return the tests that a TestMain skipped. One that always leaves early is a fault."""
        if "TestMain" not in files:
            return []
        tests = [test for test in files if test.startswith("Test") and test != "TestMain"]
        if tests and _never_runs_tests(Path(files["TestMain"]).read_bytes()):
            self._problem = f"TestMain never calls m.Run(), so no test of {package} ran"
        return [(test, "skipped") for test in tests]


def main() -> int:
    words = [
        word for word in sys.argv[1:] if not (OPTIONS["keep_going"] and _updates_snapshots(word))
    ]
    command = GoCommand(words)
    if command.subcommand != "test" or is_nested():
        os.execvp("go", ["go", *sys.argv[1:]])
    if any(command.value(flag) is not None for flag in _RUNS_NO_TEST):
        ReportWriter("go").end(is_complete=True)
        os.execvp("go", ["go", *sys.argv[1:]])
    os.chdir(command.value("C") or ".")
    report = ReportWriter("go")
    folders = _folders(command, command.packages or ["."])
    packages = command.packages
    if OPTIONS["is_narrowed"] and folders and not any(word.endswith(".go") for word in packages):
        packages = [name for name, folder in folders.items() if _is_wanted(name, folder)]
        if not packages:
            report.end(is_complete=True)
            return 0
    if OPTIONS["presumed"] and (passed_over := _presume_unreached(command, folders, report)):
        packages = [name for name in folders if name not in passed_over]
        if not packages:
            report.end(is_complete=True)
            return 0
    if OPTIONS["mutants"]:
        return _try_mutants(command, packages, folders, report)
    return _run(command, packages, OutputReader(report, folders, _style(command)))


def _run(command: GoCommand, packages: list[str], reader: OutputReader) -> int:
    added, dropped = ["-json", "-count=1"], {"json"}
    if OPTIONS["keep_going"] or OPTIONS["stop_at_first_failure"]:
        dropped.add("failfast")
    if OPTIONS["stop_at_first_failure"]:
        added.append("-failfast")
    # A `-run` of the check's own comes later, and so overrules this one.
    names = [name for package in packages for name in OPTIONS["tests"].get(package, ())]
    if names and all(names):
        added.append(f"-run=^({'|'.join(names)})$")
    measured = _measured_packages(command)
    profile = command.value("coverprofile") or os.path.join(FOLDER, f"go-{os.getpid()}.cover")
    if measured:
        added += [f"-coverprofile={profile}", f"-coverpkg={','.join(measured)}"]
        dropped |= {"coverprofile", "coverpkg"}
    argv = command.rewritten(packages, added, dropped)
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as child:
        for line in child.stdout or ():
            reader.read(line.decode(errors="replace"))
    reader.end()
    if measured and os.path.exists(profile):
        _record_lines(profile, measured)
    return child.returncode


def _try_mutants(
    command: GoCommand, packages: list[str], folders: dict[str, str], report: ReportWriter
) -> int:
    def build(keeper: str) -> Build:
        added = ["-count=1", "-vet=off", f'-exec="{keeper}"']
        has_passed, output = output_of(command.rewritten(packages, added, _NOT_FOR_MUTANTS))
        errors = [(file, int(line), int(at)) for file, line, at in _BUILD_ERROR.findall(output)]
        return Build(has_passed, output, errors)

    programs = {os.path.realpath(program.cwd): program for program in built(report, build)}
    found = [(name, programs[folder]) for name, folder in folders.items() if folder in programs]
    tests = [test for name, program in found for test in _tests_of(name, program, command)]
    try_in_processes(report, tests, _ending)
    return 0


def _tests_of(package: str, program: Program, command: GoCommand) -> Iterator[Test]:
    """Yield the tests of a package that both the check and Boulder ask for."""
    chosen = re.sub(r"/[^|]*", "", command.value("run") or "") or "."
    listed = program.with_words(f"-test.list={chosen}", *program.argv[1:]).output().split()
    for name, file in _test_files(os.path.realpath(program.cwd)).items():
        is_asked = file in (OPTIONS["files"] or [file])
        if is_asked and name in listed and not name.startswith("Benchmark"):
            words = [word for word in program.argv[1:] if not word.startswith("-test.run=")]
            alone = program.with_words("-test.v", f"-test.run=^{name}$", *words)
            yield Test(file, [name], alone, {"package": package})


def _ending(test: Test, code: int, output: str) -> str:
    """A test that only met an error where it wanted none has crashed, in Go's way."""
    if code == 0:
        return "passed" if f"--- PASS: {test.titles[0]} " in output else "skipped"
    if code != 1 or "--- FAIL" not in output or "race detected during" in output:
        return "error"
    places = set(re.findall(r"(?m)^\s+(\S+_test\.go):(\d+): ", output))
    asked = [_lines_up_to(Path(test.handle.cwd, file), int(line)) for file, line in places]
    return "error" if any(map(_WANTS_NO_ERROR.search, asked)) else "assertion"


def _lines_up_to(file: Path, line: int) -> str:
    """Return a line of a test, with the one before it if that opens its block."""
    lines = file.read_text(errors="replace").split("\n") if file.is_file() else []
    before = [each for each in lines[line - 2 : line - 1] if each.rstrip().endswith("{")]
    return " ".join(before + lines[line - 1 : line])


def _style(command: GoCommand) -> str:
    return next((flag for flag in ("json", "v") if command.value(flag) is not None), "plain")


def _presume_unreached(
    command: GoCommand, folders: dict[str, str], report: ReportWriter
) -> set[str]:
    """Report and return the packages whose tests neither import nor seem to read a changed file.

    Only a run finds subtests, so any other package has to run.
    """
    changed = OPTIONS["changed"]
    is_only_source = all(file.endswith(".go") and "/testdata/" not in file for file in changed)
    if not changed or not is_only_source or any(w.endswith(".go") for w in command.packages):
        return set()
    fields = '{{.ImportPath}}\t{{.Dir}}\t{{join .Deps "\\t"}}'
    rows = _listed(command, ["-deps", "-test", "-f", fields, *(command.packages or ["."])])
    edited = {os.path.dirname(file) for file in changed}
    sources = {name for name, folder, *_ in rows if os.path.realpath(folder) in edited}
    unreached = {name for name, _, *imports in rows if sources.isdisjoint(imports)}
    presumed = defaultdict(list)
    for package, _, test in (each.partition("::") for each in OPTIONS["presumed"]):
        presumed[package].append(test)
    found = set()
    for package in (name for name in folders if f"{name}.test" in unreached):
        files = _test_files(folders[package])
        tests = {test for test in files if test.startswith("Test")} - {"TestMain"}
        texts = (path.read_bytes() for path in Path(folders[package]).glob("*_test.go"))
        is_near = any(file.startswith(f"{folders[package]}/") for file in changed)
        if tests <= set(presumed[package]) and not (
            is_near or any(map(_LOOKS_OUTSIDE.search, texts))
        ):
            found.add(package)
            for test in presumed[package]:
                file = files.get(test.split("/")[0])
                report.case(file, [test], "passed", package=package, is_presumed=True)
    return found


def _listed(command: GoCommand, words: list[str]) -> list[list[str]]:
    """Return the fields of each line that `go list` prints."""
    flags = [f"-{flag}={value}" for flag in ("tags", "mod") if (value := command.value(flag))]
    done = subprocess.run(["go", "list", "-e", *flags, *words], capture_output=True, check=False)
    return [line.split("\t") for line in os.fsdecode(done.stdout).splitlines() if "\t" in line]


def _folders(command: GoCommand, patterns: list[str]) -> dict[str, str]:
    """Return the folder of each package, by its import path."""
    rows = _listed(command, ["-find", "-f", "{{.ImportPath}}\t{{.Dir}}", *patterns])
    return {name: os.path.realpath(folder) for name, folder, *_ in rows if folder}


def _is_wanted(package: str, folder: str) -> bool:
    if OPTIONS["tests"] and package not in OPTIONS["tests"]:
        return False
    return not OPTIONS["files"] or any(
        os.path.dirname(file) == folder or file.startswith(f"{folder}/testdata/")
        for file in OPTIONS["files"]
    )


def _measured_packages(command: GoCommand) -> dict[str, str]:
    folders = sorted({os.path.dirname(file) for file in OPTIONS["measure"] if file.endswith(".go")})
    if not folders:
        return {}
    found = _folders(command, folders)
    return {name: folder for name, folder in found.items() if not name.startswith(("/", "."))}


def _record_lines(profile: str, measured: dict[str, str]) -> None:
    ran: dict[str, set[int]] = defaultdict(set)
    missed: dict[str, set[int]] = defaultdict(set)
    for package, name, first, last, count in _BLOCK.findall(Path(profile).read_text()):
        lines = ran if int(count) else missed
        lines[os.path.join(measured.get(package, ""), name)].update(
            range(int(first), int(last) + 1)
        )
    write_lines(
        "go",
        folders=list(measured.values()),
        ran={file: sorted(lines) for file, lines in ran.items()},
        missed={file: sorted(lines) for file, lines in missed.items()},
    )


def _flag_name(word: str) -> str | None:
    if not word.startswith("-"):
        return None
    return word.lstrip("-").partition("=")[0].removeprefix("test.")


def _takes_next(flag: str) -> bool:
    return "=" not in flag and _flag_name(flag) not in _SWITCHES and not _updates_snapshots(flag)


def _updates_snapshots(word: str) -> bool:
    return bool(_UPDATES_SNAPSHOTS.fullmatch(_flag_name(word) or ""))


def _never_runs_tests(source: bytes) -> bool:
    """Return whether TestMain makes no use of its parameter."""
    main = _TEST_MAIN.search(re.sub(rb"(?m)^\s*//.*", b"", source))
    return main is not None and not re.search(
        rb"\b%b(?:\.Run\b|\s*[,)])" % (main[1] or b"_"), main[2]
    )


def _is_within(test: str, others: list[str]) -> bool:
    """Return whether a test is one of these or below one, which is where Go prints its panic."""
    return any(f"{test}/".startswith(f"{other}/") for other in others)


def _with_only_skipped_subtests(results: list[tuple[str, str]]) -> set[str]:
    """Return the tests whose subtests were all skipped, which Go calls passed."""
    skipped = {test.rpartition("/")[0] for test, result in results if result == "skipped"}
    return skipped - {test.rpartition("/")[0] for test, result in results if result != "skipped"}


def _test_files(folder: str | None) -> dict[str, str]:
    """Return the file of each test function in a package."""
    files = {}
    for path in sorted(Path(folder).glob("*_test.go")) if folder else ():
        source = path.read_bytes().decode(errors="replace")
        for name in re.findall(r"(?m)^func\s+((?:Test|Example|Fuzz|Benchmark)\w*)", source):
            files[name] = str(path)
    return files
