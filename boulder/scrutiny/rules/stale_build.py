"""Did a check use a product from before its source's edit?"""

from collections.abc import Iterator

from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

STALE_BUILD = Kind("tree.stale_build", "Old build tested", blocks=True, rank=40)


def find(exam: Examination) -> Iterator[Finding]:
    exam.summary.unknown += exam.stale.unknown
    return (each for each in exam.stale.raised if each.concern.id == STALE_BUILD.id)
