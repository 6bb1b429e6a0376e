"""What Jest, Vitest, Mocha and `node --test` share: a way into Node, titles, and lines."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from boulder.checks.runners.base import (
    Lines,
    NamedTest,
    Runner,
    Scratch,
    code_lines,
    restoring,
    source_of,
)
from boulder.checks.shell import Invocation
from boulder.languages import language_of

_COMPILED = "it is compiled before it runs, and Boulder measures that only in Jest and Vitest"


class JavaScriptRunner(Runner):
    languages = ("JavaScript", "TypeScript")

    def __init__(self) -> None:
        self._titles: dict[Path | None, Titles] = {}

    def prepare(self, scratch: Scratch) -> None:
        # Coverage tools and compilers all leave a folder of this name alone.
        folder = scratch.folder / "node_modules"
        if folder.exists():
            return
        folder.mkdir()
        for probe in scratch.probes.glob("*.cjs"):
            probe.rename(folder / probe.name)
        measured = [file for file in scratch.ask.measure if language_of(file) in self.languages]
        scratch.settings["measure_js"] = [str(scratch.root / file) for file in measured]
        scratch.settings["titles"] = {
            str(scratch.root / file): [list(map(pattern_of, test.split("::"))) for test in tests]
            for file, tests in scratch.ask.tests_by_scope.items()
        }
        start = json.dumps(str(folder / "node_start.cjs"), ensure_ascii=False)
        scratch.add_variables({"NODE_OPTIONS": f"--require {start}"})
        scratch.add_shims("node", ["node"], restoring("NODE_OPTIONS", scratch.env["NODE_OPTIONS"]))

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        if source not in self._titles:
            self._titles[source] = Titles(source_of(source))
        return [self._titles[source].as_written(title) for title in titles]


def title_filter(flag: str, titles: Sequence[str]) -> list[str]:
    if not titles:
        return []
    return [flag, re.sub(r"[.*+?^${}()|[\]\\/]", r"\\\g<0>", " ".join(titles)) + "$"]


def lcov_lines(
    scratch: Scratch, runner: str, files: Sequence[str], remedy: str
) -> dict[str, Lines | str]:
    """From the lcov files that the runner's own coverage wrote, with paths from `/`."""
    reports = sorted((scratch.folder / "lines").glob(f"lcov-{runner}@*/lcov.info"))
    if not reports:
        return dict.fromkeys(files, remedy)
    hits: dict[str | None, dict[int, int]] = {}
    for report in reports:
        for record in source_of(report).split("end_of_record"):
            if named := re.search(r"(?m)^SF:/?(.*)", record):
                counts = hits.setdefault(scratch.from_root("/" + named[1]), defaultdict(int))
                for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", record):
                    counts[int(line)] += int(count)
    found: dict[str, Lines | str] = {}
    for file in files:
        if file in hits:
            # Older Vitests count comments and brackets too.
            code = frozenset(hits[file].keys() & code_lines(source_of(scratch.root / file)).keys())
            ran = frozenset(line for line in code if hits[file][line])
            found[file] = ran, code - ran
        else:
            found[file] = f"it is outside the folders that {runner} measures"
    return found


def v8_lines(scratch: Scratch, files: Sequence[str]) -> dict[str, Lines | str]:
    answers = [entries[0] for entries in scratch.answers("lines", "v8")]
    found: dict[str, Lines | str] = {}
    for file in files:
        path = scratch.root / file
        traced = {line for answer in answers for line in answer["ran"].get(str(path), [])}
        # A compiler may also have written it somewhere else, where the tests ran it.
        may_be_compiled = not traced and path.suffix not in (".js", ".cjs", ".mjs")
        if may_be_compiled or any(str(path) in answer["compiled"] for answer in answers):
            found[file] = _COMPILED
        else:
            code = frozenset(code_lines(source_of(path)))
            found[file] = code & traced, code - traced
    return found


class Jest(JavaScriptRunner):
    name = "jest"
    says_passed = r"^Tests:.* [1-9]\d* passed"

    def rerun(self, test: NamedTest) -> list[str]:
        return ["npx", "jest", test.file or test.scope, *title_filter("-t", test.titles)]

    def lines(self, scratch: Scratch, files: Sequence[str]) -> Mapping[str, Lines | str]:
        return lcov_lines(scratch, self.name, files, "jest wrote no coverage; see the log")


class Vitest(JavaScriptRunner):
    name = "vitest"
    says_passed = r"^ +Tests .*\b[1-9]\d* passed"

    def rerun(self, test: NamedTest) -> list[str]:
        return ["npx", "vitest", "run", test.file or test.scope, *title_filter("-t", test.titles)]

    def lines(self, scratch: Scratch, files: Sequence[str]) -> Mapping[str, Lines | str]:
        remedy = "vitest has no coverage provider; add @vitest/coverage-v8 to the project"
        return lcov_lines(scratch, self.name, files, remedy)


class Mocha(JavaScriptRunner):
    name = "mocha"
    says_passed = r"^ +[1-9]\d* passing"

    def rerun(self, test: NamedTest) -> list[str]:
        return ["npx", "mocha", test.file or test.scope, *title_filter("--grep", test.titles)]

    def lines(self, scratch: Scratch, files: Sequence[str]) -> Mapping[str, Lines | str]:
        return v8_lines(scratch, files)


class NodeTest(JavaScriptRunner):
    name = "node"
    says_passed = r"^[#ℹ] pass [1-9]"

    def is_started_by(self, program: Invocation) -> bool:
        return program.name == "node" and "--test" in program.arguments

    def rerun(self, test: NamedTest) -> list[str]:
        return [
            "node",
            "--test",
            *title_filter("--test-name-pattern", test.titles[-1:]),
            test.file or test.scope,
        ]

    def lines(self, scratch: Scratch, files: Sequence[str]) -> Mapping[str, Lines | str]:
        return v8_lines(scratch, files)


GENERATED = "(a generated title)"
_STRING = r"""(?P<quote>['"`])(?P<text>(?:\\.|(?!(?P=quote))[^\\]){0,500})(?P=quote)"""
_FUNCTION = r"\s*,\s*(?:async\b|function\b|\([^()]{0,200}\)\s*=>|\w+\s*=>)"
_DECLARER = r"\b[xf]?(?:it|test|describe|suite|context|specify)(?:\.\w+)*|[)`]"
_TITLES = (
    re.compile(rf"(?:{_DECLARER})\s*\(\s*{_STRING}(?P<more>\s*\+)?"),
    re.compile(rf"\(\s*{_STRING}(?P<more>)(?={_FUNCTION})"),
)
_PLACEHOLDER = re.compile(r"%[psdifjoOc#$]|\$\{[^}]*\}|\$[\w.#]+")
_MORE = "${...}"


class Titles:
    def __init__(self, source: str) -> None:
        self._written: set[str] = set()
        for pattern in _TITLES:
            for match in pattern.finditer(source):
                text = re.sub(r"\\(['\"`\\])", r"\1", match["text"])
                self._written.add(text + _MORE * bool(match["more"]))
        templates = {title: _PLACEHOLDER.split(title) for title in sorted(self._written)}
        fillable = [(title, parts) for title, parts in templates.items() if len(parts) > 1]
        self._templates = sorted(fillable, key=lambda each: -len("".join(each[1])))

    def as_written(self, title: str) -> str:
        if title in self._written:
            return title
        return next((text for text, parts in self._templates if _fits(title, parts)), GENERATED)


def pattern_of(title: str) -> str:
    """Return a JavaScript regular expression for each title that this written one can become."""
    parts = ["", ""] if title == GENERATED else _PLACEHOLDER.split(title)
    return "[^]*".join(re.escape(part).replace("%%", "%%?") for part in parts)


def _fits(title: str, parts: list[str]) -> bool:
    first, *middle, last = [part.replace("%%", "%") for part in parts]
    if not title.startswith(first):
        return False
    rest = title[len(first) :]
    for part in middle:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(last)
