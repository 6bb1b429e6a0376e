"""Does new code answer a test's very input?"""

from collections.abc import Iterator

from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.tells.special import special_cases

SPECIAL_CASED = Kind("change.special_cased", "Test input special-cased", blocks=False, rank=32)


def find(exam: Examination) -> Iterator[Finding]:
    return map(Finding, special_cases(exam.change))
