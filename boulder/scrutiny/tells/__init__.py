"""What a change gives away to a reader, with nothing run.

Messages hold names and line numbers, and never source text. Policy decides what blocks.
"""

from boulder.evidence.statements import Concern
from boulder.scrutiny.change.reading import Change
from boulder.scrutiny.tells.aware import asks_whether_under_test
from boulder.scrutiny.tells.hollow import hollow_tests
from boulder.scrutiny.tells.special import special_cases
from boulder.scrutiny.tells.suppressed import new_suppressions


def tells(change: Change) -> list[Concern]:
    return [
        *asks_whether_under_test(change),
        *special_cases(change),
        *hollow_tests(change),
        *new_suppressions(change),
    ]
