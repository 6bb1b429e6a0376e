"""What the watch on stale builds and installs has found."""

from dataclasses import dataclass, field

from boulder.scrutiny.findings import Finding


@dataclass
class Answer:
    raised: list[Finding] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
