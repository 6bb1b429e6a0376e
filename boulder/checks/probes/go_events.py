"""Turning the events of `go test -json` into a report, and back into Go's usual output."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from .channel import ReportWriter

_STATUS = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_ONLY_VERBOSE = re.compile(r"=== [A-Z]+ |PASS$")
_CRASH = re.compile(r"(?m)^(?:panic|fatal error): ")
_OWN_WORDS = re.compile(r"(?m)^\s*(?!--- FAIL)\S")
_TEST_MAIN = re.compile(rb"(?ms)^func\s+TestMain\((\w*)[^)]*\)(.*?)(?=^func\b|\Z)")
_DID_NOT_BUILD = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")


class Listener:
    """`style` is how the check asked Go to print: `json`, `v` or `plain`."""

    def __init__(self, report: ReportWriter, folders: dict[str, str], style: str) -> None:
        self._report, self._folders, self._style = report, folders, style
        self._output: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._results: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._running: dict[str, set[str]] = defaultdict(set)
        self._is_complete = True
        self._with_verdict: set[str] = set()  # the packages in which `m.Run()` came to an end
        self._problem: str | None = None

    def hear(self, line: str) -> None:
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
        """A TestMain that leaves early skips its tests. One that always does is a fault."""
        if "TestMain" not in files:
            return []
        tests = [test for test in files if test.startswith("Test") and test != "TestMain"]
        if tests and _never_runs_tests(Path(files["TestMain"]).read_bytes()):
            self._problem = f"TestMain never calls m.Run(), so no test of {package} ran"
        return [(test, "skipped") for test in tests]


def _never_runs_tests(source: bytes) -> bool:
    """Whether TestMain makes no use of its parameter."""
    main = _TEST_MAIN.search(re.sub(rb"(?m)^\s*//.*", b"", source))
    return main is not None and not re.search(
        rb"\b%b(?:\.Run\b|\s*[,)])" % (main[1] or b"_"), main[2]
    )


def _is_within(test: str, others: list[str]) -> bool:
    """Go prints a subtest's panic as the output of the test around it."""
    return any(f"{test}/".startswith(f"{other}/") for other in others)


def _with_only_skipped_subtests(results: list[tuple[str, str]]) -> set[str]:
    """Go passes a test whose subtests were all skipped."""
    skipped = {test.rpartition("/")[0] for test, result in results if result == "skipped"}
    return skipped - {test.rpartition("/")[0] for test, result in results if result != "skipped"}


def _test_files(folder: str | None) -> dict[str, str]:
    """The file of each test function in a package."""
    files = {}
    for path in sorted(Path(folder).glob("*_test.go")) if folder else ():
        source = path.read_bytes().decode(errors="replace")
        for name in re.findall(r"(?m)^func\s+((?:Test|Example|Fuzz|Benchmark)\w*)", source):
            files[name] = str(path)
    return files
