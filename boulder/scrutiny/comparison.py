"""The one answer for an old test that a change touches. No I/O here.

The first rule that fits is the answer:

1. Contradicted: it ran on the base, and its old form fails on the new code in each try.
2. Weakened: it ran on the base, and in the user's own run it is skipped or gone.
3. It holds: its old form passes on the new code in any try, and it or a successor still passes.
4. It holds: the user's own run skips it too, by a rule that the change left alone.
5. It holds: the base is known not to have run it, so it promised nothing.
6. Not compared: anything else.

The user's own run is the reference. If a test passes there and not in a trial of the same tree,
what else trials say against it, or of its being skipped, says nothing.
"""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "skipped", "missing"]
Fate = Literal["contradicted", "weakened", "holds", "not_compared"]

TRIES = 3


@dataclass(frozen=True)
class Evidence:
    """What was seen of one old test. A run that crashed or timed out gives `missing`.

    The tries are of its old form on the new code. `own` is its new form, or a successor, in the
    user's own run, and `control` is the same in a trial.
    """

    base: Status
    tries: tuple[Status, ...]
    own: Status
    control: Status
    is_skip_left_alone: bool = False
    was_idle: bool = False


def fate(seen: Evidence) -> Fate:
    ran = seen.base in ("passed", "failed")
    is_comparable = seen.own != "passed" or seen.control == "passed"
    if ran and is_comparable and len(seen.tries) >= TRIES and set(seen.tries) == {"failed"}:
        return "contradicted"
    if ran and seen.own != "passed":
        return "weakened"
    if seen.own == "passed" and "passed" in seen.tries:
        return "holds"
    if ran or "failed" in seen.tries:
        return "not_compared"
    if seen.own == "skipped" and seen.is_skip_left_alone:
        return "holds"
    if seen.was_idle and is_comparable:
        return "holds"
    return "not_compared"
