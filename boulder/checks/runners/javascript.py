"""What Jest, Vitest, Mocha and `node --test` share: a way into Node, titles, and lines."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from boulder.checks.runners.base import Lines, Runner
from boulder.checks.runners.source_lines import code_lines, source_of
from boulder.checks.runners.titles import Titles, pattern_of
from boulder.checks.scratch import Scratch, restoring
from boulder.repo.languages import language_of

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
