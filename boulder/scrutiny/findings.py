"""What scrutiny hands back to `verify`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from boulder.evidence.statements import Scrutiny, Waiver


@dataclass(frozen=True)
class Findings:
    """`scrutiny` and `waivers` are cleaned, and go into the result.

    `details` has lines for a concern, by its position. They hold values from the source, so they
    go only to the terminal and the local log. `not_run` says why there was no scrutiny.
    """

    scrutiny: Scrutiny | None = None
    waivers: list[Waiver] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    details: Mapping[int, list[str]] = field(default_factory=dict)
    not_run: str | None = None
