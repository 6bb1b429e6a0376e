"""What a rule of scrutiny declares, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass

from boulder.evidence.statements import Concern

# The advice that mutants give. The page quotes its line, and the stop hook passes it on.
ON_TEST_STRENGTH = ("tests.too_loose", "change.unchecked")


@dataclass(frozen=True)
class Finding:
    """A concern, with details that hold values from the source and so are never signed."""

    concern: Concern
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Kind:
    """A kind of concern: its id, its label on the reviewer's page, and whether it usually blocks.

    Concerns are shown by rank, the lowest first.
    """

    id: str
    label: str
    blocks: bool
    rank: int = 50

    def finding(
        self,
        message: str,
        *,
        path: str | None = None,
        line: int | None = None,
        test: str | None = None,
        digest: str | None = None,
        details: Sequence[str] = (),
    ) -> Finding:
        """Return a finding of this kind. Its message is signed, so it must hold no source text."""
        concern = Concern(id=self.id, message=message, path=path, line=line, test=test)
        return Finding(concern.replace(digest=digest), details)
