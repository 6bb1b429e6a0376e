"""JavaScript's runners: Jest, Vitest, Mocha and `node --test`, and how Boulder gets into Node."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from boulder.checks.runners.base import (
    Execution,
    Lines,
    Runner,
    code_lines,
    read_source,
    restoring,
)
from boulder.checks.shell import Invocation
from boulder.languages import language_of
from boulder.languages.nodes import STRINGS, text

if TYPE_CHECKING:
    from tree_sitter import Node

_COMPILED = "it is compiled before it runs, and Boulder measures that only in Jest and Vitest"
_NODE_FILTERS = r"""--test-only|--test-(?:name-pattern|skip-pattern|shard)[= ](?:"[^"]*"|\S+)"""
_SUFFIXES = ("js", "cjs", "mjs", "ts", "mts")
_CONFIG = r"[.-](.*[.-])?(config|conf|setup|workspace|projects)\..+"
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


class JavaScriptRunner(Runner):
    """A runner whose probe is attached when Node is seen to start it.

    Its `trigger` has the Node `flag` that starts it, or a pattern for its main `script`, or one
    for a module that it will `require`, perhaps only `from` certain files.
    """

    languages = ("JavaScript", "TypeScript")
    probe: ClassVar[str]
    trigger: ClassVar[Mapping[str, str]]

    def __init__(self, execution: Execution) -> None:
        super().__init__(execution)
        self._titles_in = cache(lambda file: Titles(read_source(file)))

    def prepare(self) -> None:
        probes = self.execution.probe_options.setdefault("node_probes", [])
        probes.append({"probe": self.probe, **self.trigger})
        _enter_node(self.execution)

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        return list(map(self._titles_in(source).as_written, titles))

    def lines(self, files: Sequence[str]) -> Mapping[str, Lines | str]:
        return _v8_lines(self.execution, files)


class Jest(JavaScriptRunner):
    name = "jest"
    probe = "in_jest.cjs"
    trigger = {"require": "^jest-config$", "from": "/@jest/core/|@jest-core-"}
    config_files = tuple(f"jest.config.{suffix}" for suffix in ("json", *_SUFFIXES))
    config_pattern = f"jest{_CONFIG}"
    says_passed = r"^Tests:.* [1-9]\d* passed"

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        return ["npx", "jest", target, *_title_filter("-t", titles)]

    def lines(self, files: Sequence[str]) -> Mapping[str, Lines | str]:
        return _lcov_lines(self.execution, self.name, files, "jest wrote no coverage; see the log")


class Vitest(JavaScriptRunner):
    name = "vitest"
    probe = "in_vitest.cjs"
    trigger = {"script": r"/vitest/vitest\.mjs$"}
    config_files = tuple(f"{tool}.config.{end}" for tool in ("vitest", "vite") for end in _SUFFIXES)
    config_pattern = f"vitest{_CONFIG}"
    says_passed = r"^ +Tests .*\b[1-9]\d* passed"

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        return ["npx", "vitest", "run", target, *_title_filter("-t", titles)]

    def lines(self, files: Sequence[str]) -> Mapping[str, Lines | str]:
        remedy = "vitest has no coverage provider; add @vitest/coverage-v8 to the project"
        return _lcov_lines(self.execution, self.name, files, remedy)


class Mocha(JavaScriptRunner):
    name = "mocha"
    probe = "in_mocha.cjs"
    trigger = {"require": r"(^|/)mocha(\.c?js)?$"}
    config_files = (".mocharc.json", ".mocharc.yml", ".mocharc.js", ".mocharc.cjs")
    config_pattern = rf"mocha{_CONFIG}|\.mocharc(\..+)?|mocha\.opts"
    unsafe_variables = ("MOCHA_OPTIONS",)
    says_passed = r"^ +[1-9]\d* passing"

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        return ["npx", "mocha", target, *_title_filter("--grep", titles)]


class NodeTest(JavaScriptRunner):
    name = "node"
    probe = "in_node_test.cjs"
    trigger = {"flag": "--test"}
    config_pattern = r"node\.config\.json"
    unsafe_variables = ("NODE_TEST_CONTEXT",)
    unsafe_options = dict.fromkeys(
        ("NODE_OPTIONS", "NPM_CONFIG_NODE_OPTIONS", "npm_config_node_options"), _NODE_FILTERS
    )
    says_passed = r"^[#ℹ] pass [1-9]"

    def is_started_by(self, program: Invocation) -> bool:
        return program.name == "node" and "--test" in program.arguments

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        return ["node", "--test", *_title_filter("--test-name-pattern", titles[-1:]), target]


def _enter_node(execution: Execution) -> None:
    # Coverage tools and compilers all leave a folder of this name alone.
    """Have every Node in the check load the probes."""
    folder = execution.folder / "node_modules"
    if folder.exists():
        return
    folder.mkdir()
    for probe in execution.probes.glob("*.cjs"):
        probe.rename(folder / probe.name)
    measured = [
        file
        for file in execution.options.measure
        if language_of(file) in JavaScriptRunner.languages
    ]
    execution.probe_options["measure_js"] = [str(execution.root / file) for file in measured]
    execution.probe_options["titles"] = {
        str(execution.root / file): [list(map(_pattern_of, test.split("::"))) for test in tests]
        for file, tests in execution.options.tests_by_scope.items()
    }
    start = json.dumps(str(folder / "node_start.cjs"), ensure_ascii=False)
    execution.add_variables({"NODE_OPTIONS": f"--require {start}"})
    execution.add_shims("node", ["node"], restoring("NODE_OPTIONS", execution.env["NODE_OPTIONS"]))


def _title_filter(flag: str, titles: Sequence[str]) -> list[str]:
    if not titles:
        return []
    return [flag, re.sub(r"[.*+?^${}()|[\]\\/]", r"\\\g<0>", " ".join(titles)) + "$"]


def _lcov_lines(
    execution: Execution, runner: str, files: Sequence[str], remedy: str
) -> dict[str, Lines | str]:
    """Read the lcov files that the runner's own coverage wrote, whose paths are from `/`."""
    reports = sorted((execution.folder / "lines").glob(f"lcov-{runner}@*/lcov.info"))
    if not reports:
        return dict.fromkeys(files, remedy)
    hits: dict[str | None, dict[int, int]] = {}
    for report in reports:
        for record in read_source(report).split("end_of_record"):
            if named := re.search(r"(?m)^SF:/?(.*)", record):
                counts = hits.setdefault(execution.from_root("/" + named[1]), defaultdict(int))
                for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", record):
                    counts[int(line)] += int(count)
    found: dict[str, Lines | str] = {}
    for file in files:
        if file in hits:
            # Older Vitests count comments and brackets too.
            code = frozenset(
                hits[file].keys() & code_lines(read_source(execution.root / file)).keys()
            )
            ran = frozenset(line for line in code if hits[file][line])
            found[file] = ran, code - ran
        else:
            found[file] = f"it is outside the folders that {runner} measures"
    return found


def _v8_lines(execution: Execution, files: Sequence[str]) -> dict[str, Lines | str]:
    """Read the lines that Node itself saw run."""
    answers = [entries[0] for entries in execution.answers("lines", "v8")]
    found: dict[str, Lines | str] = {}
    for file in files:
        path = execution.root / file
        traced = {line for answer in answers for line in answer["ran"].get(str(path), [])}
        # A compiler may also have written it somewhere else, where the tests ran it.
        may_be_compiled = not traced and path.suffix not in (".js", ".cjs", ".mjs")
        if may_be_compiled or any(str(path) in answer["compiled"] for answer in answers):
            found[file] = _COMPILED
        else:
            code = frozenset(code_lines(read_source(path)))
            found[file] = code & traced, code - traced
    return found


class Titles:
    """The titles of a file's tests as its source has them, before `each` or a loop adds data."""

    def __init__(self, source: str) -> None:
        self._written: set[str] = set()
        for pattern in _TITLES:
            for match in pattern.finditer(source):
                self._written.add(_unescaped(match["text"]) + (_MORE if match["more"] else ""))
        templates = {title: _PLACEHOLDER.split(title) for title in sorted(self._written)}
        fillable = [(title, parts) for title, parts in templates.items() if len(parts) > 1]
        self._templates = sorted(fillable, key=lambda each: -len("".join(each[1])))

    def as_written(self, title: str) -> str:
        if title in self._written:
            return title
        return next((each for each, parts in self._templates if _fits(title, parts)), GENERATED)


def computed_name(title: "Node") -> str | None:
    """Return what the cases of a test are called, if its title is not just a string."""
    if title.type in STRINGS:
        return None
    start = re.match(rf"{_STRING}\s*\+", text(title))
    return _unescaped(start["text"]) + _MORE if start else GENERATED


def _unescaped(title: str) -> str:
    return re.sub(r"\\(['\"`\\])", r"\1", title)


def _pattern_of(title: str) -> str:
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
