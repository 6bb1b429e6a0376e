"""What a packet says of the checks that failed: names, and none of the tests' data."""

import re
from collections.abc import Sequence

from boulder.checks.failures import Failure
from boulder.checks.outcomes import public_id
from boulder.handoff.packet import FailedCheck
from boulder.repo.languages import language_of

# A title that was filled in from a table does not say which of its parts are data.
_LONG_NUMBER = re.compile(r"(?<![A-Za-z_\d])\d[\d-]{5,}+(?![^:]*::)")


def failed_checks(failures: Sequence[Failure]) -> list[FailedCheck]:
    """A run that an earlier release stored may have a test's parameters in its id."""
    named = (
        FailedCheck(check=f.check, test=f.test and without_data(f.test), exception=f.exception)
        for f in failures
    )
    return list(dict.fromkeys(named))


def without_data(test_id: str) -> str:
    """A JavaScript test's title is as its source has it, where brackets are a part of the name."""
    is_title = language_of(test_id.partition("::")[0]) in ("JavaScript", "TypeScript")
    return _LONG_NUMBER.sub("...", test_id if is_title else public_id(test_id))
