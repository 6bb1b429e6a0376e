"""Does the change suppress a warning?"""

from collections.abc import Iterator

from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.tells.suppressed import new_suppressions

SUPPRESSED = Kind("change.suppressed", "Warning suppressed", blocks=False, rank=33)


def find(exam: Examination) -> Iterator[Finding]:
    return map(Finding, new_suppressions(exam.change))
