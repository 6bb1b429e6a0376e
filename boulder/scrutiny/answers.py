"""What one question of scrutiny finds, before policy and waivers are applied to it."""

from dataclasses import dataclass, field, fields
from typing import Self

from boulder.checks.outcomes import Coverage
from boulder.evidence.scrutiny import Concern, LineCounts


@dataclass(frozen=True)
class Raised:
    """`details` hold values from the source, so they go only to the terminal."""

    concern: Concern
    details: list[str] = field(default_factory=list)


@dataclass
class Answer:
    """`examined` and `unsound` name checks.

    `passed_unchanged` are new or edited tests that prove nothing.
    `misses_lines` means that a check could not be measured, and has said why.
    """

    raised: list[Raised] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    examined: list[str] = field(default_factory=list)
    unsound: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    proved: list[str] = field(default_factory=list)
    not_loaded: list[str] = field(default_factory=list)
    passed_unchanged: list[Concern] = field(default_factory=list)
    may_have_proof: bool = False
    misses_lines: bool = False
    coverage: list[Coverage] = field(default_factory=list)
    lines: LineCounts | None = None
    isolation: str | None = None

    def add(self, other: "Answer") -> Self:
        for each in fields(self):
            own, more = getattr(self, each.name), getattr(other, each.name)
            if isinstance(own, list):
                own.extend(more)
        self.may_have_proof |= other.may_have_proof
        self.misses_lines |= other.misses_lines
        return self
