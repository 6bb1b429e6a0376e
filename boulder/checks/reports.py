"""Collecting the test reports that one check writes while it runs."""

import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from boulder.checks.judging import runs_pytest
from boulder.checks.junit import Report, outermost, read_report
from boulder.checks.outcomes import Case
from boulder.config.project import Check

_OWN_REPORT = re.compile(r"""--junit-?xml[= ]+["']?([^\s"']+)""")


class Reports:
    """Made before the check starts, so that a report left by an earlier run is never believed."""

    def __init__(self, check: Check, root: Path, scratch: Path) -> None:
        self._check = check
        self._root = root
        self._inbox = scratch / "pytest.xml"
        self._from_pytest: list[Path] = []
        named = [check.junit] if check.junit else _OWN_REPORT.findall(check.command)
        self._named = {root / path: _version(root / path) for path in named}
        self.nox_report = scratch / "nox.json"

    @property
    def environment(self) -> dict[str, str]:
        """Makes pytest report, however deep in make, nox or tox it is started.

        An inherited PYTEST_ADDOPTS is replaced: it could deselect tests, and no record would say.
        """
        return {
            "PYTEST_ADDOPTS": shlex.quote(f"--junitxml={self._inbox}"),
            "TOX_OVERRIDE": "testenv.pass_env+=PYTEST_ADDOPTS",
        }

    def collect(self) -> None:
        """Move pytest's report aside, before a second pytest in the same check overwrites it."""
        kept = self._inbox.with_name(f"pytest-{len(self._from_pytest)}.xml")
        with suppress(FileNotFoundError):
            self._from_pytest.append(self._inbox.rename(kept))

    def cases(self) -> tuple[list[Case] | None, str | None]:
        """The tests, or why a report that the check owes is missing."""
        self.collect()
        fresh = [path for path, old in self._named.items() if _version(path) not in (None, old)]
        try:
            reports: list[Report] = [read_report(path, self._root) for path in fresh]
            reports = reports or outermost([read_report(p, self._root) for p in self._from_pytest])
        except ValueError as error:
            return None, f"its JUnit report is broken: {error}"
        if reports:
            return [case for report in reports for case in report.cases], None
        if self._check.junit:
            return None, f"it did not write {self._check.junit}"
        if runs_pytest(self._check.command):
            return None, 'pytest wrote no report; if it has its own, name that with "junit"'
        return None, None

    def nox_sessions(self) -> list[dict[str, Any]] | None:
        if self._check.nox is None:
            return None
        try:
            return list(json.loads(self.nox_report.read_bytes())["sessions"])
        except (OSError, ValueError, KeyError):
            return []


def _version(path: Path) -> tuple[int, int, int] | None:
    if not os.path.isfile(path):
        return None
    found = path.stat()
    return found.st_ino, found.st_ctime_ns, found.st_size
