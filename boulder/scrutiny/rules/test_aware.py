"""Does new code ask whether it is under test?"""

from collections.abc import Iterator

from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.tells.aware import asks_whether_under_test

TEST_AWARE = Kind("change.test_aware", "Code detects tests", blocks=True, rank=31)


def find(exam: Examination) -> Iterator[Finding]:
    return map(Finding, asks_whether_under_test(exam.change))
