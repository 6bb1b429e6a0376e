"""What scrutiny found, as a result holds it: names and line numbers, never source text."""

from collections.abc import Iterable

from boulder.schema import OpenModel

# A test that was rewritten to match the code fails on the base too, and that is no credit.
_DISCREDITING = ("tests.contradicted", "tests.weakened", "tests.not_compared")


class Concern(OpenModel):
    """One question about a change. A waived one no longer blocks.

    The test is named without its parameters. The digest identifies what a person is shown: the
    test in its new form and the way in which its old form fails, or else the edits in question.
    """

    id: str
    message: str
    path: str | None = None
    line: int | None = None
    blocking: bool = False
    test: str | None = None
    waived: bool = False
    digest: str | None = None


class Waiver(OpenModel):
    """A person's acceptance of some concerns.

    An earlier release's concerns have no digest. The first wrote none at all, and its waivers
    accept only that their `tests` were weakened.
    """

    reason: str
    tests: list[str]
    concerns: list[Concern] = []

    @property
    def has_digests(self) -> bool:
        return bool(self.concerns) and all(concern.digest for concern in self.concerns)


class LineCounts(OpenModel):
    changed: int
    run: int


class Scrutiny(OpenModel):
    """What comparing a change with the commit `base` found, in the checks that were `examined`.

    `proved` tests fail on the base's code; `not_loaded` ones could not even start there.
    Only an earlier release wrote `unsound`.
    """

    base: str
    concerns: list[Concern] = []
    proved: list[str] = []
    not_loaded: list[str] = []
    added: list[str] = []
    removed: list[str] = []
    lines: LineCounts | None = None
    unexercised: list[str] = []
    unknown: list[str] = []
    examined: list[str] = []
    unsound: list[str] = []
    isolation: str | None = None

    @property
    def blockers(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.blocking]

    @property
    def unsound_checks(self) -> list[Concern]:
        """The checks that an earlier release could not compare, as the concern that says so now."""
        said = "{} could not be compared with the base. Verify again, to see why."
        return [Concern(id="tests.not_compared", message=said.format(c)) for c in self.unsound]


def without_discredited(proved: Iterable[str], concerns: Iterable[Concern]) -> list[str]:
    """Drop each test that is in question, waived or not, or whose file or package is."""
    doubted = {concern.test for concern in concerns if concern.id in _DISCREDITING and concern.test}
    groups = tuple(f"{name}::" for name in doubted)
    return [test for test in proved if test not in doubted and not test.startswith(groups)]
