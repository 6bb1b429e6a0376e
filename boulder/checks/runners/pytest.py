"""pytest, heard through a plugin. Where that cannot be loaded, it is asked for a JUnit report."""

import shlex
from contextlib import suppress
from pathlib import Path

from boulder.checks.commands import Invocation
from boulder.checks.junit import outermost, read_report
from boulder.checks.runners.base import NamedTest, RunnerReport
from boulder.checks.runners.python import PythonRunner
from boulder.checks.scratch import Scratch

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
