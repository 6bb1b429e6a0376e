"""What scrutiny found, as a result holds it: names and line numbers, never source text."""

from boulder.schema import OpenModel


class Concern(OpenModel):
    """One question about a change. A waived one no longer blocks.

    The test is named without its parameters. The digest identifies what a person is shown: the
    test in its new form, and the way in which its old form fails.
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
    """One with no `concerns` accepts only that its `tests` were weakened."""

    reason: str
    tests: list[str]
    concerns: list[Concern] = []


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
