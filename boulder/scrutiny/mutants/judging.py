"""What a test's runs under mutants say of it, and of each mutant. No I/O here.

A test is judged by its own assertions:

1. It is strong if an assertion notices a wrong result of the right type, or it expects an error and
   notices another one.
2. It is loose if not, and it passed although a function gave it a wrong result or a wrong error.
3. It is strong after all if it expects an error or nothing, and notices a value in its place.
4. Otherwise it is not judged. A crash, a timeout, a result of another type and code that fails
   outright say nothing of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from boulder.checks.outcomes import Case, Exit
from boulder.languages.mutants import Kind

# What a mutant did to the results of the functions that are watched.
Effect = Literal["same", "unknown", "other value", "recovery", "failure"]
# An unnoticed mutant is `witnessed` where a function returned something else, `harmless` where all
# returned the same, and `unseen` where no test has an input for which it differs. Of two, the first
# holds.
MutantFate = Literal["caught", "unclear", "witnessed", "missed", "harmless", "unseen", "unreached"]

_NO_VALUE = ("none", "error")


@dataclass(frozen=True)
class Run:
    """One test under one mutant. It is plain if the mutant's function gave plain data."""

    case: Case
    ending: Literal["passed", "assertion", "crash"]
    is_altered: bool = True
    effect: Effect = "unknown"
    is_plain: bool = True

    @classmethod
    def of(cls, case: Case, number: int) -> "Run":
        assert case.noted is not None
        ending: Literal["passed", "assertion", "crash"] = "passed"
        if case.status == "failed":
            ending = "assertion" if case.failure == "assertion" else "crash"
        shapes = {each.shape for each in case.noted.expected if each.function == number}
        return cls(
            case,
            ending,
            is_altered=number in case.noted.altered,
            effect=effect_of(case.noted.expected, case.noted.exits),
            is_plain=not shapes or not shapes <= {*_NO_VALUE, "object"},
        )


def effect_of(expected: Sequence[Exit], got: Sequence[Exit]) -> Effect:
    """Compare each function's exits in turn with those of the same test and no mutant."""
    if sorted(each[:2] for each in expected) == sorted(each[:2] for each in got):
        # Go takes a map of cases in any order, so the order alone shows nothing.
        if list(expected) != list(got) and sorted(expected) == sorted(got):
            return "unknown"
        expected, got = sorted(expected), sorted(got)
    waiting = defaultdict(list)
    for each in expected:
        waiting[each.function].append(each)
    effects: set[Effect] = set()
    for new in got:
        old = waiting[new.function].pop(0) if waiting[new.function] else None
        if old and old.shape != new.shape:
            is_recovery = old.shape in _NO_VALUE and new.shape != "error"
            effects.add("recovery" if is_recovery else "failure")
        elif old is None and new.shape == "error":
            effects.add("failure")
        elif old and old.digest != new.digest:
            effects.add("other value")
        elif old:
            effects.add("unknown" if new.shape == "none" or new.digest == "?" else "same")
    order: tuple[Effect, ...] = ("failure", "recovery", "other value", "unknown", "same")
    return next((effect for effect in order if effect in effects), "unknown")


def notices(kind: Kind, run: Run, *, expects_error: bool) -> bool:
    """Return whether the test's own assertion told a wrong result from the right one."""
    if kind == "error":
        return expects_error and run.is_altered and run.ending != "passed"
    is_wrong_value = run.is_altered and run.effect not in ("failure", "recovery")
    return run.ending == "assertion" and is_wrong_value


def notices_recovery(run: Run) -> bool:
    return run.ending == "assertion" and run.is_altered and run.effect == "recovery"


def misses(kind: Kind, run: Run, *, expects_error: bool) -> bool:
    """Return whether the test passed with a result or an error that is known to be wrong."""
    is_given = kind == "result" or (kind == "error" and expects_error)
    return is_given and run.is_altered and run.ending == "passed"


def fate_of_mutant(kind: Kind, runs: Iterable[Run]) -> MutantFate:
    """Return what is known of a mutant that tests reached, and that none of them noticed."""
    runs = list(runs)
    effects = {run.effect for run in runs if run.is_altered}
    if not runs:
        return "unseen" if kind == "boundary" else "unclear"
    if not effects:
        return "unclear"
    if effects & {"failure", "recovery", "other value"}:
        return "witnessed"
    return "harmless" if effects == {"same"} else "missed"
