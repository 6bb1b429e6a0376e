"""Does a new or edited test check nothing?"""

from collections.abc import Iterator

from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.tells.hollow import hollow_tests

HOLLOW = Kind("tests.hollow", "Test checks nothing", blocks=False, rank=20)


def find(exam: Examination) -> Iterator[Finding]:
    return map(Finding, hollow_tests(exam.change))
