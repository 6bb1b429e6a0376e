"""Wraps `cargo test`: runs it, passes its output on, and reports each test in it."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from .binaries import Build, Program, built, output_of, script, try_in_processes
from .channel import OPTIONS, ReportWriter, is_nested
from .mutants import Test

_OPTIONS_WITH_VALUE = (
    *("--color", "--config", "-C", "-Z", "-p", "--package", "--exclude", "-F", "--features"),
    *("--test", "--bin", "-j", "--jobs", "--profile", "--target", "--target-dir"),
    *("--manifest-path", "--test-threads", "--skip"),
)
_QUIET = ("-q", "--quiet", "--format=terse")
_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*m|\(B)")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ")
_RESULT = re.compile(r"(ok|FAILED|ignored)(?:, .*| <.*>)?$")
_DOC_TEST = re.compile(r"(.+?) - (?:(.+) )?\(line \d+\)")
_LISTED = re.compile(r"\d+ tests?, \d+ benchmarks?")
_NO_HARNESS = re.compile(rb"\bharness\s*=\s*false")
_PANIC = re.compile(r"panicked at (?:'.*', )?(.+?\.rs):(\d+)")
_TEST_MARK = re.compile(rb"#\[[\w:(]*test\b")
_ASSERTS = re.compile(rb"assert\w*!|panic!|unwrap_err|expect_err")
_STATUS = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_DOC_TEST_RAN = re.compile(r"\(line \d+\)(?: - should panic)? \.\.\. ok")
_WANTS_NO_ERROR = re.compile(r"assertion failed: [^!].*\.is_(?:ok|some)\(\)\n|::unwrap\(\)` on a")


def main() -> int:
    words = sys.argv[1:]
    position = _subcommand_position(words)
    if words[position : position + 1] not in (["test"], ["t"]) or is_nested():
        os.execvp("cargo", ["cargo", *words])
    if OPTIONS["mutants"]:
        return Mutants(words[: position + 1], _with_json(words[position + 1 :])).try_all()
    prints_json = "--message-format=json" in "=".join(words)
    ours = _as_asked(_with_json(words[position + 1 :]))
    # Quiet output has dots in place of names.
    argv = ["cargo", *(word for word in words[: position + 1] + ours if word not in _QUIET)]
    reader = OutputReader(ReportWriter("cargo"), prints_json)
    env = {**os.environ, "CARGO_TERM_QUIET": "false"}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env) as child:
        for line in child.stdout or ():
            reader.read(line.decode(errors="replace"))
    reader.end(child.returncode, ran_all="--no-fail-fast" in argv)
    return child.returncode


def _with_json(words: list[str]) -> list[str]:
    """Ask for cargo's JSON, which alone tells the source of each test binary."""
    for at, word in enumerate(words):
        if word.startswith("--message-format"):
            end = at + 1 if "=" in word else at + 2
            if "json" not in "".join(words[at:end]):
                return ["--message-format=json", *words[:at], *words[end:]]
            return words
    return ["--message-format=json", *words]


def _as_asked(words: list[str]) -> list[str]:
    """Apply the options. Cargo stops only after a whole binary, and matches parts of names."""
    if OPTIONS["keep_going"] or OPTIONS["stop_at_first_failure"]:
        words = [word for word in words if word != "--no-fail-fast"]
    if OPTIONS["keep_going"] and not OPTIONS["stop_at_first_failure"]:
        words = ["--no-fail-fast", *words]
    asked = [
        test for scope, tests in OPTIONS["tests"].items() if scope.endswith(".rs") for test in tests
    ]
    names = [test.removesuffix("(doc)").removesuffix("::") for test in asked]
    if names and all(names) and not _may_filter(words):
        words = [*words, *([] if "--" in words else ["--"]), *names]
    return words


def _may_filter(words: list[str]) -> bool:
    """Return whether the check chooses tests by name itself. More names would widen its choice."""
    pairs = pairwise(["", *words])
    return "--exact" in words or any(
        not word.startswith("-") and before not in _OPTIONS_WITH_VALUE for before, word in pairs
    )


def _subcommand_position(words: list[str]) -> int:
    position = 0
    while position < len(words) and words[position].startswith(("-", "+")):
        position += 2 if words[position] in _OPTIONS_WITH_VALUE else 1
    return position


class OutputReader:
    def __init__(self, report: ReportWriter, prints_json: bool) -> None:
        self._report, self._prints_json = report, prints_json
        self._crates: dict[str, str] = {}
        self._without_harness: set[str] = set()
        self._is_built = False
        self._build_errors: dict[str, list[str]] = {}
        self._binaries: list[Binary] = []

    def read(self, line: str) -> None:
        shown = line
        plain = _COLOUR.sub("", line).rstrip("\r\n")
        if line.startswith('{"reason":') and not self._is_built:
            rendered = self._read_build(json.loads(line))
            shown = line if self._prints_json else rendered
        elif self._is_built and (binary := self._started_by(plain)):
            self._binaries.append(binary)
        elif self._binaries:
            self._binaries[-1].read(plain)
        print(shown, end="", flush=True)

    def end(self, exit_code: int, ran_all: bool) -> None:
        for crate, errors in self._build_errors.items():
            self._report.load_error(crate, "".join(dict.fromkeys(errors)))
        for binary in self._binaries:
            binary.record(self._report, exit_code)
        is_cut_short = self._build_errors or any(binary.is_running for binary in self._binaries)
        self._report.end(is_complete=not is_cut_short and (ran_all or exit_code == 0))

    def _started_by(self, line: str) -> "Binary | None":
        """Return the binary that this line starts. Other things are said to be `Running` too."""
        if re.match(r"\s+Doc-tests ", line):
            return Binary(None)
        if re.match(r"\s+Running ", line):
            for name in re.findall(r"/([\w-]+)(?![^\s'`)])", line):
                if crate := self._crates.get(name):
                    return Binary(crate, may_lack_harness=crate in self._without_harness)
        return None

    def _read_build(self, message: dict[str, Any]) -> str:
        self._is_built = message["reason"] == "build-finished"
        crate = message.get("target", {}).get("src_path", "")
        if message.get("executable") and message["profile"]["test"]:
            self._crates[os.path.basename(message["executable"])] = crate
            if _NO_HARNESS.search(Path(message["manifest_path"]).read_bytes()):
                self._without_harness.add(crate)
        diagnostic = message.get("message") or {}
        rendered = str(diagnostic.get("rendered") or "")
        if diagnostic.get("level") == "error":
            self._build_errors.setdefault(crate, []).append(rendered)
        return rendered


class Binary:
    """The output of one test binary, or of a crate's doc tests."""

    def __init__(self, crate: str | None, may_lack_harness: bool = False) -> None:
        self.is_running = False
        self._crate = crate
        self._has_harness = not may_lack_harness
        self._results: dict[str, str] = {}
        self._details: dict[str, list[str]] = {}
        self._waiting: str | None = None
        self._section: list[str] | None = None

    def read(self, line: str) -> None:
        if not self.is_running:
            self.is_running = bool(re.fullmatch(r"running \d+ tests?", line))
            self._has_harness |= self.is_running or bool(_LISTED.fullmatch(line))
            self._section = None
        elif line.startswith("test result: "):
            self.is_running = False
        elif line in ("failures:", "successes:"):
            self._section = []
        elif self._section is None:
            self._read_result(line)
        elif heading := re.fullmatch(r"---- (.+) stdout ----", line):
            self._section = self._details.setdefault(heading[1], [])
        else:
            self._section.append(line)

    def record(self, report: ReportWriter, exit_code: int) -> None:
        if self._crate and not self._has_harness and exit_code == 0:  # `harness = false`
            report.case(self._crate, [], "passed")
        for name, status in self._results.items():
            detail = "\n".join(self._details.get(name, [])).strip()
            if doc := _DOC_TEST.fullmatch(name):
                titles = [*filter(None, (doc[2] or "").split("::")), "(doc)"]
                failure = "missing" if "Couldn't compile the test" in detail else None
                about = {"is_assertion": "assertion" in detail, "failure": failure}
                report.case(_found_upwards(doc[1]), titles, status, detail, **about)
            else:
                titles = name.split("::")
                about = {"is_assertion": _is_assertion(detail), "crate": self._crate}
                report.case(_file_of(self._crate, titles[:-1]), titles, status, detail, **about)

    def _read_result(self, line: str) -> None:
        """Note a result. With `--nocapture`, a test's output may come between it and its name."""
        if test := _TEST.search(line):
            self._waiting, line = test[1], line[test.end() :]
        if self._waiting and (result := _RESULT.match(line) or re.search("(ok|FAILED)$", line)):
            self._results[self._waiting] = _STATUS[result[1]]
            if test and result.start() == 0:
                self._waiting = None


class Mutants:
    """Builds the tests with the mutants in them, and tries those."""

    def __init__(self, start: list[str], words: list[str]) -> None:
        self._report = ReportWriter("cargo")
        self._start, self._words = start, [word for word in words if word not in _QUIET]
        os.environ.update(CARGO_TERM_QUIET="false", CARGO_TERM_COLOR="never")
        self._crates: dict[str, str] = {}
        self._ran_doc_tests = self._allows_lints = False
        self._unchanged_codes: dict[str, int] = {}
        # Each doc test costs a build. Its name starts with its file, so this leaves out the others.
        files = [] if _may_filter(words) else OPTIONS["files"]
        self._filters = sorted(set(map(os.path.basename, files)))

    def try_all(self) -> int:
        programs = built(self._report, self._build)
        if self._ran_doc_tests and all(each.argv[0] in self._crates for each in programs):
            self._report.load_error(None, "Doc tests take mutants from cargo 1.89 on.")
        tests = [test for program in programs for test in self._tests_of(program)]
        try_in_processes(self._report, tests, self._ending)
        return 0

    def _build(self, keeper: str) -> Build:
        runner = [
            "--config",
            f"target.'cfg(all())'.runner={json.dumps([keeper], ensure_ascii=False)}",
        ]
        filters = [*([] if "--" in self._words else ["--"]), *self._filters]
        argv = ["cargo", *self._start, *runner, *self._words, *filters]
        has_passed, said = output_of(argv)
        lines = said.split("\n")
        messages = [json.loads(line) for line in lines if line.startswith('{"reason":')]
        for each in messages:
            if each.get("executable"):
                self._crates[each["executable"]] = each["target"]["src_path"]
        errors = [m["message"] for m in messages if m.get("message", {}).get("level") == "error"]
        codes = [error["code"]["code"] for error in errors if error["code"]]
        if any(map(str.islower, codes)) and not self._allows_lints:
            # With RUSTFLAGS, every dependency would be built again.
            os.environ["RUSTC_WRAPPER"] = script("allow-lints", 'exec "$@" --cap-lints=allow')
            os.environ["RUSTDOCFLAGS"] = f"{os.getenv('RUSTDOCFLAGS', '')} --cap-lints=allow"
            self._allows_lints = True
            return self._build(keeper)
        output = [error["rendered"] for error in errors] + [
            line for line in lines if line[:1] != "{"
        ]
        self._ran_doc_tests = _DOC_TEST_RAN.search(said) is not None
        places = [
            (_found_upwards(span["file_name"]), span["line_start"], span["column_start"])
            for error in errors
            for span in error["spans"]
            if span["is_primary"]
        ]
        return Build(has_passed, "\n".join(output), places)

    def _tests_of(self, program: Program) -> Iterator[Test]:
        """Yield a binary's tests. A doc test, or a binary with no harness, is one test."""
        crate = self._crates.get(program.argv[0])
        words = [word for word in program.argv[1:] if word not in self._filters]
        listed = program.with_words(*words, "--list").output() if crate else ""
        if not (crate and _LISTED.search(listed)):
            yield Test(crate, ["(whole)" if crate else "(doc)"], program.with_words(*words))
            return
        flags = [word for word in words if word in ("--ignored", "--include-ignored")]
        for name in re.findall(r"(?m)^(\S+): test$", listed):
            file = _file_of(crate, name.split("::")[:-1])
            if file in (OPTIONS["files"] or [file]):
                alone = program.with_words("--exact", name, *flags)
                yield Test(file, name.split("::"), alone, {"crate": crate})

    def _ending(self, test: Test, code: int, output: str) -> str:
        """A doc test may be meant to panic. Cargo has seen it pass, so its first code is right."""
        if test.titles == ["(doc)"]:
            is_same = self._unchanged_codes.setdefault(test.handle.argv[0], code) == code
            return "passed" if is_same else "error"
        if code == 0:
            return "skipped" if " 0 passed" in output and test.about else "passed"
        is_assertion = "test result: FAILED" in output and _is_assertion(output)
        return "assertion" if is_assertion and not _WANTS_NO_ERROR.search(output) else "error"


def _file_of(crate: str | None, modules: list[str]) -> str | None:
    """Follow `mod` to files as far as they exist. The rest are inline."""
    if crate is None:
        return None
    file, folder = Path(crate), Path(crate).parent
    for module in modules:
        folder /= module
        candidates = [folder.with_suffix(".rs"), folder / "mod.rs"]
        file = next((each for each in candidates if each.is_file()), file)
    return str(file)


def _is_assertion(detail: str) -> bool:
    """Return whether one of the test's own lines asked for the panic that failed it."""
    place = _PANIC.search(detail)
    if not place or not os.path.isfile(file := _found_upwards(place[1])):
        return "did not panic as expected" in detail or "assertion" in detail
    lines = Path(file).read_bytes().split(b"\n")[: int(place[2])]
    is_test_code = "tests" in Path(place[1]).parts or _TEST_MARK.search(b"".join(lines))
    # A macro's panic is at the line that uses it.
    asserts = _ASSERTS.search(lines[-1]) or re.search(r"(?m)^assertion ", detail)
    return bool(is_test_code and asserts) or "expected substring" in detail


def _found_upwards(path: str) -> str:
    """Return the full path of one in cargo's output, which is from the workspace's root."""
    candidates = [folder / path for folder in (Path.cwd(), *Path.cwd().parents)]
    return str(next((each for each in candidates if each.is_file()), candidates[0]))
