"""Any other runner, through the JUnit files that the check names or that Maven or Gradle write."""

import glob
import os
import re
from pathlib import Path

from boulder.checks.commands import Invocation
from boulder.checks.junit import read_report
from boulder.checks.runners.base import NamedTest, Runner, RunnerReport
from boulder.checks.scratch import Scratch

_MAVEN = ("**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml")
_GRADLE = ("**/build/test-results/*/TEST-*.xml",)
_USUAL_FILES = {"mvn": _MAVEN, "mvnw": _MAVEN, "gradle": _GRADLE, "gradlew": _GRADLE}
_PYTEST_OPTION = re.compile(r"""--junit-?xml[= ]+["']?([^\s"']+)""")


class JUnit(Runner):
    name = "junit"

    def __init__(self) -> None:
        self._before: dict[Path, tuple[int, int, int]] = {}

    def is_started_by(self, program: Invocation) -> bool:
        tasks = [argument.rpartition(":")[2] for argument in program.arguments]
        is_excluded = "-x" in tasks or "--exclude-task" in tasks
        return program.name in _USUAL_FILES and "test" in tasks and not is_excluded

    def prepare(self, scratch: Scratch) -> None:
        """A report left by an earlier run is never believed."""
        self._before = _versions(scratch)

    def reports(self, scratch: Scratch) -> list[RunnerReport]:
        fresh = [path for path, now in _versions(scratch).items() if now != self._before.get(path)]
        files = [read_report(path, scratch.root, scratch.check.cwd, scratch.disk) for path in fresh]
        return [RunnerReport(self.name, file.cases, file.is_complete) for file in files]

    def rerun(self, test: NamedTest) -> list[str]:
        """Only the whole check is known to run it."""
        return []


def _patterns(scratch: Scratch) -> list[str]:
    if junit := scratch.check.junit:
        return [glob.escape(junit), junit]
    folder = glob.escape(scratch.check.cwd or ".")
    patterns = [glob.escape(path) for path in _PYTEST_OPTION.findall(scratch.check.command)]
    for program in scratch.programs:
        patterns += _USUAL_FILES.get(program.name, ())
    return [os.path.join(folder, pattern) for pattern in patterns]


def _versions(scratch: Scratch) -> dict[Path, tuple[int, int, int]]:
    versions = {}
    for pattern in _patterns(scratch):
        for name in sorted(glob.glob(pattern, root_dir=scratch.disk, recursive=True)):
            if (path := scratch.disk / name).is_file():
                found = path.stat()
                versions[path] = (found.st_ino, found.st_ctime_ns, found.st_size)
    return versions
