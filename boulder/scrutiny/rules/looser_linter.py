"""Does a linter pass only because the change loosened its settings?"""

from collections.abc import Iterator

from boulder.errors import named
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding
from boulder.scrutiny.passes import is_linter
from boulder.scrutiny.rules.suppressed import SUPPRESSED
from boulder.scrutiny.suite import NEW, Suite


def find(exam: Examination) -> Iterator[Finding]:
    linters = [suite for suite in exam.suites if is_linter(suite.outcome)]
    return filter(None, exam.in_parallel(_with_the_old_settings, linters))


def _with_the_old_settings(suite: Suite) -> Finding | None:
    files = {file.path: file.with_base_settings() for file in suite.files if file.configures_linter}
    if not files and not suite.is_redefined:
        return None
    trial = suite.run(NEW.edited("with the old settings", files), "base")
    if trial.outcome.status != "failed" or suite.control(suite.passing) != ["passed"]:
        return None
    cause = named(list(files), 3) or "its definition"
    return SUPPRESSED.finding(
        f"{suite.name} passes only with the change to {cause}. With the old settings it fails.",
        path=next(iter(files), None),
        details=[f"see {trial.outcome.log}"],
    )
