"""The one verdict on a result. No I/O here.

`verify`, `record`, `evidence fresh`, the stop hook, the reviewer's page and the gate all ask here.
The first rule that fits decides. tests/evidence/test_verdict.py holds each of them.

1. `failed`: a check did not pass, or the result has a problem that is no concern.
2. `blocked`: a concern blocked it when it was verified.
3. `unscrutinized`: scrutiny was skipped.
4. `passed`: there is nothing to compare.
5. `unscrutinized`: it was not compared with this change's base.
6. `blocked`: it has a concern that the policy blocks now, and that nobody waived.
7. `passed`.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from boulder.config.policy import Policy
from boulder.errors import named
from boulder.evidence.result import Result
from boulder.evidence.scrutiny import Concern, Scrutiny


class Verdict(NamedTuple):
    """What a result is worth. `why` ends a sentence that starts with a check or a tree."""

    kind: Literal["passed", "unscrutinized", "blocked", "failed"]
    why: str = ""
    blockers: Sequence[Concern] = ()

    @property
    def is_pass(self) -> bool:
        return self.kind == "passed"

    @property
    def is_failure(self) -> bool:
        return self.kind in ("failed", "blocked")


def verdict_of(result: Result, policy: Policy, bases: Collection[str] | None) -> Verdict:
    """Judge a result. `bases` count as the change's base; None means nothing to compare."""
    scrutiny = result.scrutiny
    if result.result == "FAILED":
        return _failure(result)
    if result.scrutiny_skipped:
        return Verdict("unscrutinized", "passed only with --no-scrutiny, which counts for nothing")
    if bases is None:
        return Verdict("passed")
    if scrutiny is None:
        return Verdict("unscrutinized", "was not scrutinized")
    if scrutiny.base not in bases:
        why = f"was scrutinized against {scrutiny.base[:12]}, which is not this change's base"
        return Verdict("unscrutinized", why)
    if blockers := _blocked_now(scrutiny, policy):
        kinds = named(list(dict.fromkeys(concern.id for concern in blockers)))
        return Verdict("blocked", f"has concerns that the policy now blocks ({kinds})", blockers)
    return Verdict("passed")


def _failure(result: Result) -> Verdict:
    why = f"FAILED ({named([*result.failed_tests, *result.problems], 3)})"
    blockers = result.scrutiny.blockers if result.scrutiny else []
    asked = {concern.message for concern in blockers}
    if blockers and not result.failed_tests and asked >= set(result.problems):
        return Verdict("blocked", why, blockers)
    return Verdict("failed", why)


def _blocked_now(scrutiny: Scrutiny, policy: Policy) -> list[Concern]:
    """The base's policy may have become stricter, or an earlier release may have let them pass."""
    concerns = [*scrutiny.concerns, *scrutiny.unsound_checks]
    return [concern for concern in concerns if policy.blocks(concern.id) and not concern.waived]
