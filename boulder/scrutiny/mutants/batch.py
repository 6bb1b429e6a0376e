"""A batch of mutants: compiled in together, tried in one trial, and believed by its controls."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import get_args

from tree_sitter import Node

from boulder.checks.outcomes import Case, MutantPlan
from boulder.errors import named
from boulder.evidence.statements import MutantCounts
from boulder.languages.language import Language
from boulder.languages.mutants import Mutant
from boulder.languages.source import Source
from boulder.scrutiny.cases import files_of
from boulder.scrutiny.diff import Version
from boulder.scrutiny.mutants.choice import Candidate, Function, spread
from boulder.scrutiny.mutants.judging import MutantFate, Run, fate_of_mutant
from boulder.scrutiny.suite import NEW, Suite, why_not_run
from boulder.scrutiny.trials import Trial
from boulder.scrutiny.trials.variants import Variant

_NONE, _EVERY = 0, -1
_MOST_SURVEYED = 400
_LEAST_SECONDS, _TIMES_THE_SUITE = 15, 2


@dataclass(frozen=True)
class Batch:
    """What the tests made of some mutants. With a `fault`, it says nothing at all.

    With a `gap`, a test that did not get to run may have been the one to notice a mutant.
    """

    candidates: Collection[Candidate] = ()
    runs: Mapping[Candidate, Sequence[Run]] = field(default_factory=dict)
    reached: Mapping[Candidate, Sequence[Case]] = field(default_factory=dict)
    at_import: frozenset[Candidate] = frozenset()
    fault: str | None = None
    gap: str | None = None
    is_complete: bool = False

    def fate(self, candidate: Candidate) -> MutantFate:
        runs = self.runs.get(candidate, ())
        if any(run.ending != "passed" for run in runs):
            return "caught"
        if self.fault or self.gap or candidate in self.at_import:
            return "unclear"
        if not self.reached.get(candidate):
            return "unreached"
        return fate_of_mutant(candidate.mutant.kind, runs)


def try_batch(
    suite: Suite,
    candidates: Sequence[Candidate],
    files: Sequence[str] | None,
    *,
    judged: Sequence[Case] = (),
    old_tests: Variant | None = None,
    only_judged: bool = False,
    only_survey: bool = False,
) -> Batch:
    """Try mutants on these test files, or on all. Each test to be judged meets every mutant.

    An old test that fails by itself is passed over. A survey only learns what the tests reach.
    """
    if not takes_mutants(suite):
        return Batch(candidates, gap=f"{suite.name} takes no mutants")
    numbers = {candidate: number for number, candidate in enumerate(candidates, 1)}
    plan = MutantPlan(
        numbers=[] if only_survey else list(numbers.values()),
        results=[number for each, number in numbers.items() if each.mutant.kind == "result"],
        judged=sorted({i.partition("::")[2] for case in judged for i in (case.id, case.public_id)}),
        seconds=max(_LEAST_SECONDS, _TIMES_THE_SUITE * suite.outcome.duration_ms // 1000),
    )
    sources: dict[str, bytes | None] = {**switched(numbers)}
    for file in suite.files:
        if old_tests and file.path in sources and file.path in old_tests.files:
            sources[file.path] = file.with_tests_of(sources[file.path], old_tests.files[file.path])
    variant = (old_tests or NEW).edited("with mutants", sources)
    version: Version = "base" if old_tests else "new"
    only = sorted({case.public_id for case in judged}) if only_judged else ()
    trial = suite.run(variant, version, files, mutants=plan, tests=only, is_terse=True)
    return replace(_read(trial, numbers, judged, old_tests is not None), candidates=numbers)


def try_reached(
    suite: Suite,
    functions: Sequence[Function],
    most: int,
    judged: Sequence[Case],
    old_tests: Variant | None = None,
) -> Batch:
    """Try some mutants on these tests alone. Of too many, first find those that they reach."""
    ask = partial(try_batch, suite, files=files_of(judged), judged=judged, old_tests=old_tests)
    if most and sum(map(len, functions)) > most:
        survey = ask(spread(functions, _MOST_SURVEYED), only_judged=True, only_survey=True)
        if survey.fault:
            return Batch(fault=survey.fault)
        functions = [[each for each in some if survey.reached.get(each)] for some in functions]
    candidates = spread(functions, most)
    return ask(candidates, only_judged=True) if candidates else Batch()


def takes_mutants(suite: Suite) -> bool:
    """Return whether its runner can switch mutants, and broken code can reach no unnamed server."""
    has_probe = bool(set(suite.outcome.runners) - {"junit"})
    return has_probe and suite.setting.network_of(suite.name) is not True


def try_on_the_rest(
    suite: Suite, candidates: Sequence[Candidate], done: Sequence[str] | None
) -> Batch:
    """Try mutants on the test files that have not met them, since any test may notice one."""
    files = files_of(suite.passing)
    rest = None if files is None else sorted(set(files).difference(done or files))
    if not candidates or done is None or rest == []:
        return Batch()
    batch = try_batch(suite, candidates, rest)
    if why := batch.fault or batch.gap:
        suite.cannot_tell(f"some mutants could not be tried on all the tests: {why}.")
    return batch


def fate_in_all(candidate: Candidate, batches: Iterable[Batch]) -> MutantFate:
    """Return what the batches that held a mutant say of it together."""
    fates = {batch.fate(candidate) for batch in batches if candidate in batch.candidates}
    return next((fate for fate in get_args(MutantFate) if fate in fates), "unreached")


def counted(candidates: Iterable[Candidate], batches: Sequence[Batch], of: int) -> MutantCounts:
    fates = [fate_in_all(each, batches) for each in candidates]
    tried = sum(fate not in ("unclear", "unreached") for fate in fates)
    return MutantCounts(tried=tried, caught=fates.count("caught"), untried=of - tried)


def switched(numbers: Mapping[Candidate, int]) -> dict[str, bytes]:
    """Return the files with these mutants in them, and each function's `result` to watch it."""
    switches: dict[str, dict[int, Mutant]] = defaultdict(dict)
    sources: dict[str, Source] = {}
    watched = {each.mutant.function for each in numbers if each.mutant.kind == "result"}
    spare = len(numbers)
    for candidate, number in numbers.items():
        sources[candidate.path] = source = candidate.source
        switches[candidate.path][number] = candidate.mutant
        if (function := candidate.mutant.function) not in watched:
            watched.add(function)
            spare += 1
            switches[candidate.path][spare] = next(source.syntax.mutants(function))
    by_language: dict[Language, dict[str, tuple[Node, bytes, dict[int, Mutant]]]] = {}
    for path, source in sources.items():
        by_language.setdefault(source.syntax, {})[path] = source.root, source.data, switches[path]
    return {p: d for syntax, some in by_language.items() for p, d in syntax.switched(some).items()}


def _read(
    trial: Trial, numbers: Mapping[Candidate, int], judged: Sequence[Case], is_of_old_tests: bool
) -> Batch:
    cases = [case for case in trial.outcome.cases or [] if case.noted]
    controls = [case for case in _under(_NONE, cases) if case.name]
    if not controls:
        return Batch(fault=f"no test ran ({why_not_run(trial)})")
    failing = [case for case in _under(_NONE, cases) if case.status == "failed"]
    asked = {case.public_id for case in judged}
    in_the_way = [case for case in failing if _reached(case) or case.public_id in asked]
    if in_the_way and not is_of_old_tests:
        return Batch(fault=_fail_with_no_mutant(in_the_way, trial))
    canaries = list(_under(_EVERY, cases))
    if canaries and all(case.status != "failed" for case in canaries):
        return Batch(fault="no test failed when the code was made to fail")
    unsound = {case.public_id for case in failing}
    cases = [case for case in cases if case.public_id not in unsound]
    at_import = {n for case in _under(_NONE, cases) if not case.name for n in _reached(case)}
    is_complete = not trial.outcome.is_partial and (bool(canaries) or not any(map(_reached, cases)))
    gap = None if is_complete else "time ran out"
    if unloaded := [case for case in trial.outcome.cases or [] if case.is_load_error]:
        failing += unloaded
    if failing and not is_of_old_tests:
        gap = _fail_with_no_mutant(failing, trial)
    return Batch(
        runs={c: [Run.of(case, n) for case in _under(n, cases)] for c, n in numbers.items()},
        reached={c: [case for case in controls if n in _reached(case)] for c, n in numbers.items()},
        at_import=frozenset(c for c, number in numbers.items() if number in at_import),
        gap=gap,
        is_complete=is_complete,
    )


def _under(mutant: int, cases: Iterable[Case]) -> Iterator[Case]:
    return (case for case in cases if case.noted and case.noted.mutant == mutant)


def _reached(case: Case) -> Sequence[int]:
    return case.noted.reached if case.noted else ()


def _fail_with_no_mutant(cases: Sequence[Case], trial: Trial) -> str:
    tests = named(list(dict.fromkeys(case.public_id for case in cases)), 3)
    why = f", for want of {named([*trial.servers], 3)}" if trial.servers else ""
    return f"{tests} failed in the trial with no mutant{why}"
