"""Did a check load another version than an edited pin asks for?"""

from collections.abc import Iterator

from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

STALE_INSTALL = Kind("tree.stale_install", "Old install tested", blocks=True, rank=41)


def find(exam: Examination) -> Iterator[Finding]:
    return (each for each in exam.stale.raised if each.concern.id == STALE_INSTALL.id)
