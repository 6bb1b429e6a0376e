"""Python's runners, pytest and unittest, and how Boulder gets into a check's Python."""

import ast
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import ClassVar

from boulder.checks.runners.base import (
    Execution,
    Lines,
    Report,
    Runner,
    read_source,
    restoring,
)
from boulder.checks.runners.junit import ReportFile, read_report
from boulder.checks.shell import Invocation

_STARTERS = ("python", "python3", "pytest", "uv", "poetry", "coverage")
# A program that the check's environment lacks must not come from another, with other packages.
_STAY_IN_THE_ENVIRONMENT = """\
python=$(command -v python3); top=${python%/bin/*}
if [ -f "$top/pyvenv.cfg" ] || { [ -d "$top/conda-meta" ] && [ ! -d "$top/condabin" ]; }; then
  [ -x "$top/bin/${0##*/}" ] || exec "$python" -m "${0##*/}" "$@"
fi"""
_SITECUSTOMIZE = """\
with open({start!a}, "rb") as source:
    names = dict(HERE={folder!a}, PROBE_OF_MODULE={probes!a}, __name__="boulder_start")
    exec(compile(source.read(), "<boulder>", "exec"), names)
"""
_UNREACHED = "Boulder could not get into the check's Python; keep $PYTHONPATH, and drop -I and -E"
_SETS_THE_PATH = re.compile(r"(?<![\w$])PYTHONPATH=(?=[^\s;~])")
_FALLBACK = "pytest.xml"
# In tox.ini, tox.toml and pyproject.toml.
_TOX_TABLES = ("testenv", "env_run_base", "tool.tox.env_run_base")


class PythonRunner(Runner):
    """A runner whose probe is attached to one of its modules as Python imports that."""

    languages = ("Python",)
    probe: ClassVar[str]
    module: ClassVar[str]

    def __init__(self, execution: Execution) -> None:
        super().__init__(execution)
        self._functions_in = cache(lambda file: set(re.findall(r"\bdef (\w+)", read_source(file))))

    def prepare(self) -> None:
        probes = self.execution.probe_options.setdefault("python_probes", {})
        probes[self.module] = self.probe
        _enter_python(self.execution, probes)

    def without_parameters(self, titles: list[str], source: Path | None) -> list[str]:
        """Drop pytest's brackets, xdist's group, and the `_0_value` of parameterized and ddt."""
        names = [re.split(r"[\[@]", title)[0] for title in titles]
        return [self._as_defined(name, source) for name in names]

    def lines(self, files: Sequence[str]) -> Mapping[str, Lines | str]:
        return _python_lines(self.execution, files)

    def _as_defined(self, name: str, source: Path | None) -> str:
        stems = [name[: number.start()] for number in re.finditer(r"_\d+(?=_|$)", name)]
        if not stems or name in self._functions_in(source):
            return name
        return next((stem for stem in reversed(stems) if stem in self._functions_in(source)), name)


class Pytest(PythonRunner):
    """pytest, through a plugin. Where that cannot be loaded, it is asked for a JUnit report."""

    name = "pytest"
    probe, module = "in_pytest", "_pytest.config"
    config_files = ("pytest.ini", "tox.ini")
    config_pattern = r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)"
    unsafe_variables = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS")
    says_passed = r"\b[1-9]\d* passed\b.* in \d"

    def is_started_by(self, program: Invocation) -> bool:
        return program.name in ("pytest", "py.test")

    def prepare(self) -> None:
        super().prepare()
        env = self.execution.env
        fallback = shlex.quote(f"--junitxml={self.execution.folder / _FALLBACK}")
        self.execution.probe_options["pytest_fallback"] = fallback
        env["PYTEST_ADDOPTS"] = f"{fallback} {env.get('PYTEST_ADDOPTS', '')}"
        overrides = [f"{table}.pass_env+=PYTEST_ADDOPTS,PYTHONPATH" for table in _TOX_TABLES]
        overrides += filter(None, [env.get("TOX_OVERRIDE")])
        env["TOX_OVERRIDE"] = ";".join(overrides)

    def poll(self) -> None:
        """Set a JUnit report aside, before a second pytest in the check overwrites it."""
        fallback = self.execution.folder / _FALLBACK
        if fallback.exists():
            with suppress(FileNotFoundError):
                fallback.rename(fallback.with_name(f"pytest-{len(self._set_aside()):05}.xml"))

    def reports(self) -> list[Report]:
        self.poll()
        root, cwd = self.execution.root, self.execution.check.cwd
        files = _outermost([read_report(path, root, cwd) for path in self._set_aside()])
        return super().reports() + [self.report(file.cases, file.is_complete) for file in files]

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        return ["pytest", "::".join([target, *titles])]

    def _set_aside(self) -> list[Path]:
        return sorted(self.execution.folder.glob("pytest-*.xml"))


class Unittest(PythonRunner):
    """unittest, and whatever runs its suites: a script's `unittest.main()`, Django, xmlrunner."""

    name = "unittest"
    probe, module = "in_unittest", "unittest.suite"
    says_passed = r"^Ran ([1-9]\d*) tests? in .*\n\nOK(?! \(skipped=\1\))"

    def rerun(self, target: str, titles: list[str]) -> list[str]:
        words = ["python", "-m", "unittest", target]
        if titles:
            words += ["-k", "*." + ".".join(titles)]
        return words


def _enter_python(execution: Execution, probes: dict[str, str]) -> None:
    """Have every Python in the check load these probes, each with its runner's module."""
    folder, start = execution.folder / "python", execution.probes / "python_start.py"
    is_first = not folder.exists()
    folder.mkdir(exist_ok=True)
    code = _SITECUSTOMIZE.format(start=str(start), folder=str(folder), probes=probes)
    (folder / "sitecustomize.py").write_text(code)
    if not is_first:
        return
    execution.add_variables({"PYTHONPATH": str(folder)})
    entries = execution.env["PYTHONPATH"].split(os.pathsep)
    hooks = os.pathsep.join(takewhile(lambda at: os.path.isfile(f"{at}/sitecustomize.py"), entries))
    execution.add_shims("environment", ("pytest", "coverage"), _STAY_IN_THE_ENVIRONMENT)
    execution.add_shims("python", _STARTERS, restoring("PYTHONPATH", hooks))
    # No shim stands before a program that is named by its path.
    if isinstance(execution.command, str) and shlex.quote(hooks) == hooks:
        execution.command = _SETS_THE_PATH.sub(lambda _: f"PYTHONPATH={hooks}:", execution.command)
    if any(file.endswith(".py") for file in execution.options.measure):
        _bring_coverage(execution.folder)


def _bring_coverage(folder: Path) -> None:
    """Link only that package, so that the check sees none of Boulder's other dependencies."""
    (folder / "measured").touch()
    (folder / "brought").mkdir()
    if (spec := find_spec("coverage")) and spec.origin:
        (folder / "brought/coverage").symlink_to(os.path.dirname(spec.origin))


def _outermost(reports: Sequence[ReportFile]) -> list[ReportFile]:
    """Drop the reports of a pytest that another one's tests ran. They are given as they ended."""
    return [
        report
        for position, report in enumerate(reports)
        if not any(
            later.started and report.started and later.started < report.started
            for later in reports[position + 1 :]
        )
    ]


def _python_lines(execution: Execution, files: Sequence[str]) -> dict[str, Lines | str]:
    answers = [entries[0] for entries in execution.answers("lines", "python")]
    found: dict[str, Lines | str] = {}
    for file in files:
        path = str(execution.root / file)
        traced = {line for answer in answers for line in answer.get("ran", {}).get(path, [])}
        reasons = [reason for answer in answers if (reason := answer.get("unknown", {}).get(path))]
        if not answers or not execution.answers("reports", "*"):
            found[file] = _UNREACHED
        elif reasons and not traced:
            found[file] = reasons[0]
        else:
            found[file] = _executable_lines(path, traced)
    return found


def _executable_lines(path: str, traced: set[int]) -> Lines | str:
    import coverage  # a tenth of a second that no ordinary run should pay

    if path.endswith(".pyi"):
        return frozenset(), frozenset()
    measurement = coverage.Coverage(data_file=None, config_file=False)
    measurement.exclude(
        r"^\s*if (?:\w+\.)?TYPE_CHECKING:"
    )  # by itself it knows no `t.` before that
    data = measurement.get_data()
    try:
        data.add_lines({path: traced})
        _, statements, _, missing, _ = measurement.analysis2(path)
        spans = _statement_spans(Path(path).read_bytes())
    except (coverage.CoverageException, SyntaxError, ValueError, OSError, RecursionError):
        return "Boulder's Python cannot parse it; install Boulder with the project's Python"
    finally:
        data.close(force=True)

    def spread(starts: set[int]) -> frozenset[int]:
        return frozenset(line for start in starts for line in spans.get(start, [start]))

    return spread(set(statements) - set(missing)), spread(set(missing))


def _statement_spans(source: bytes) -> dict[int, range]:
    """Return the lines of each statement by its first, since a change to any is a change to it."""
    spans = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.If | ast.While):
            spans[node.lineno] = range(node.lineno, (node.test.end_lineno or node.lineno) + 1)
        elif isinstance(node, ast.stmt) and not {"body", "cases"} & set(node._fields):
            spans[node.lineno] = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return spans
