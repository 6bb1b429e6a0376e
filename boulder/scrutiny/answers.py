"""What one question of scrutiny finds, before policy and waivers are applied to it."""

from dataclasses import dataclass, field, fields
from typing import Self

from boulder.checks.outcomes import Coverage
from boulder.evidence.statements import Concern, LineCounts


@dataclass(frozen=True)
class Raised:
    """`details` hold values from the source, so they go only to the terminal."""

    concern: Concern
    details: list[str] = field(default_factory=list)


@dataclass
class Answer:
    """What the rules have found so far.

    The examined are checks. Tests that passed unchanged prove nothing, and the unproved can prove
    nothing, since their old form does not hold. The files that are spoken for are in the language
    of a check that they bear on. With `misses_lines`, a check has said why it was not measured.
    """

    raised: list[Raised] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    examined: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    proved: list[str] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    not_loaded: list[str] = field(default_factory=list)
    passed_unchanged: list[Concern] = field(default_factory=list)
    may_have_proof: bool = False
    misses_lines: bool = False
    coverage: list[Coverage] = field(default_factory=list)
    spoken_for: list[str] = field(default_factory=list)
    unexercised: list[str] = field(default_factory=list)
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
