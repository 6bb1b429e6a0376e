"""What pytest and unittest share: a way into the check's Python, and its lines."""

import ast
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from boulder.checks.runners.base import (
    Lines,
    NamedTest,
    Runner,
    RunnerReport,
    Scratch,
    restoring,
    source_of,
)
from boulder.checks.runners.junit import outermost, read_report
from boulder.checks.shell import Invocation

_STARTERS = ("python", "python3", "pytest", "uv", "poetry", "coverage")
_SITECUSTOMIZE = """\
with open({!a}, "rb") as source:
    exec(compile(source.read(), "<boulder>", "exec"), dict(HERE={!a}, __name__="boulder_start"))
"""
_UNREACHED = "Boulder could not get into the check's Python; keep $PYTHONPATH, and drop -I and -E"


class PythonRunner(Runner):
    languages = ("Python",)

    def __init__(self) -> None:
        self._functions: dict[Path | None, set[str]] = {}

    def prepare(self, scratch: Scratch) -> None:
        _enter_python(scratch)

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        """Drop pytest's brackets, xdist's group, and the `_0_value` of parameterized and ddt."""
        names = [re.split(r"[\[@]", title)[0] for title in titles]
        return [self._as_defined(name, source) for name in names]

    def lines(self, scratch: Scratch, files: Sequence[str]) -> Mapping[str, Lines | str]:
        return _python_lines(scratch, files)

    def _as_defined(self, name: str, source: Path | None) -> str:
        stems = [name[: number.start()] for number in re.finditer(r"_\d+(?=_|$)", name)]
        if not stems:
            return name
        if source not in self._functions:
            self._functions[source] = set(re.findall(r"\bdef (\w+)", source_of(source)))
        return next(
            (stem for stem in (name, *stems[::-1]) if stem in self._functions[source]), name
        )


def _enter_python(scratch: Scratch) -> None:
    folder = scratch.folder / "python"
    if folder.exists():
        return
    folder.mkdir()
    start = scratch.probes / "python_start.py"
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(str(start), str(folder)))
    scratch.add_variables({"PYTHONPATH": str(folder)})
    entries = scratch.env["PYTHONPATH"].split(os.pathsep)
    hooks = takewhile(lambda entry: os.path.isfile(f"{entry}/sitecustomize.py"), entries)
    scratch.add_shims("python", _STARTERS, restoring("PYTHONPATH", os.pathsep.join(hooks)))
    if any(file.endswith(".py") for file in scratch.ask.measure):
        _bring_coverage(scratch.folder)


def _bring_coverage(folder: Path) -> None:
    """Only that package, so that the check sees none of Boulder's other dependencies."""
    (folder / "measured").touch()
    (folder / "brought").mkdir()
    if (spec := find_spec("coverage")) and spec.origin:
        (folder / "brought/coverage").symlink_to(os.path.dirname(spec.origin))


def _python_lines(scratch: Scratch, files: Sequence[str]) -> dict[str, Lines | str]:
    answers = [entries[0] for entries in scratch.answers("lines", "python")]
    found: dict[str, Lines | str] = {}
    for file in files:
        path = str(scratch.root / file)
        traced = {line for answer in answers for line in answer.get("ran", {}).get(path, [])}
        doubts = [doubt for answer in answers if (doubt := answer.get("unknown", {}).get(path))]
        if not answers or not scratch.answers("reports", "*"):
            found[file] = _UNREACHED
        elif doubts and not traced:
            found[file] = doubts[0]
        else:
            found[file] = _executable_lines(path, traced)
    return found


def _executable_lines(path: str, traced: set[int]) -> Lines | str:
    import coverage  # a tenth of a second that no ordinary run should pay

    if path.endswith(".pyi"):
        return frozenset(), frozenset()
    analyst = coverage.Coverage(data_file=None, config_file=False)
    analyst.exclude(r"^\s*if (?:\w+\.)?TYPE_CHECKING:")  # by itself it knows no `t.` before that
    data = analyst.get_data()
    try:
        data.add_lines({path: traced})
        _, statements, _, missing, _ = analyst.analysis2(path)
        spans = _statement_spans(Path(path).read_bytes())
    except (coverage.CoverageException, SyntaxError, ValueError, OSError, RecursionError):
        return "Boulder's Python cannot parse it; install Boulder with the project's Python"
    finally:
        data.close(force=True)

    def spread(starts: set[int]) -> frozenset[int]:
        return frozenset(line for start in starts for line in spans.get(start, [start]))

    return spread(set(statements) - set(missing)), spread(set(missing))


def _statement_spans(source: bytes) -> dict[int, range]:
    """A change to any line of a long statement is a change to that statement."""
    spans = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.If | ast.While):
            spans[node.lineno] = range(node.lineno, (node.test.end_lineno or node.lineno) + 1)
        elif isinstance(node, ast.stmt) and not {"body", "cases"} & set(node._fields):
            spans[node.lineno] = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return spans


_FALLBACK = "pytest.xml"
# In tox.ini, tox.toml and pyproject.toml.
_TOX_TABLES = ("testenv", "env_run_base", "tool.tox.env_run_base")


class Pytest(PythonRunner):
    name = "pytest"
    says_passed = r"\b[1-9]\d* passed\b.* in \d"

    def is_started_by(self, program: Invocation) -> bool:
        return program.name in ("pytest", "py.test")

    def prepare(self, scratch: Scratch) -> None:
        super().prepare(scratch)
        fallback = shlex.quote(f"--junitxml={scratch.folder / _FALLBACK}")
        scratch.settings["pytest_fallback"] = fallback
        scratch.env["PYTEST_ADDOPTS"] = f"{fallback} {scratch.env.get('PYTEST_ADDOPTS', '')}"
        overrides = [f"{table}.pass_env+=PYTEST_ADDOPTS,PYTHONPATH" for table in _TOX_TABLES]
        overrides += filter(None, [scratch.env.get("TOX_OVERRIDE")])
        scratch.env["TOX_OVERRIDE"] = ";".join(overrides)

    def reports(self, scratch: Scratch) -> list[RunnerReport]:
        set_fallback_aside(scratch.folder)
        files = [
            read_report(path, scratch.root, scratch.check.cwd) for path in _kept(scratch.folder)
        ]
        return super().reports(scratch) + [
            RunnerReport(self.name, file.cases, file.is_complete) for file in outermost(files)
        ]

    def rerun(self, test: NamedTest) -> list[str]:
        return ["pytest", "::".join([test.file or test.scope, *test.titles])]


def set_fallback_aside(folder: Path) -> None:
    """Called while the check runs, before a second pytest in it overwrites the first's report."""
    if (folder / _FALLBACK).exists():
        with suppress(FileNotFoundError):
            (folder / _FALLBACK).rename(folder / f"pytest-{len(_kept(folder)):05}.xml")


def _kept(folder: Path) -> list[Path]:
    return sorted(folder.glob("pytest-*.xml"))


class Unittest(PythonRunner):
    name = "unittest"
    says_passed = r"^Ran ([1-9]\d*) tests? in .*\n\nOK(?! \(skipped=\1\))"

    def rerun(self, test: NamedTest) -> list[str]:
        words = ["python", "-m", "unittest", test.file or test.scope]
        if test.titles:
            words += ["-k", "*." + ".".join(test.titles)]
        return words
