"""Which changed lines did the tests run?"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import mkdtemp

from boulder.checks.outcomes import Coverage
from boulder.errors import named
from boulder.evidence.statements import LineCounts
from boulder.languages.rust import statements_of, with_marks
from boulder.scrutiny.cases import files_of
from boulder.scrutiny.change import ChangedFile
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.suite import NEW, Suite, why_not_run
from boulder.scrutiny.trials import Trial

UNTESTED = Kind("change.untested", "Untested lines", blocks=False, rank=30)


def find(exam: Examination) -> Iterator[Finding]:
    files, suites = measured(exam.change.files), exam.test_suites
    by_suite = exam.in_parallel(lambda suite: suite.once(coverage), suites)
    found = [each for some in by_suite for each in some or []]
    reported = [file for file in files if _is_reported(file, found)]
    missed = _missed(files, found)
    for path, lines in missed.items():
        where = "line" if len(lines) == 1 else "lines"
        message = f"No test ran {where} {named(ranges(lines), 8)} of {path}."
        yield UNTESTED.finding(message, path=path, line=min(lines))
    if reported:
        run = sum(len(_ran(file, found)) for file in reported)
        exam.summary.lines = LineCounts(changed=run + sum(map(len, missed.values())), run=run)
    exam.summary.unexercised += [
        file.path
        for file in files
        if not any(file in suite.files and suite.speaks(file.path) for suite in suites)
        or (file in reported and not any(each.ran.get(file.path) for each in found))
    ]
    # A suite that could not be measured has said why.
    unmeasured = [file.path for file in files if file not in reported]
    if unmeasured and exam.running_tests and None not in by_suite:
        nobody = f"No check's runner measures the changed lines of {named(unmeasured, 3)}."
        exam.summary.unknown += [each.unknown for each in found if each.unknown] or [nobody]


def measured(files: Iterable[ChangedFile]) -> list[ChangedFile]:
    return [file for file in files if file.code_lines and file.is_product]


def near_coverage(suite: Suite) -> tuple[list[Coverage], str | None]:
    """Return what the nearest tests ran, or else why that is not known. It is a control too."""
    if not _changed(suite) or not suite.is_per_test:
        return [], None
    files = suite.reach.written_tests() or suite.reach.nearest()
    return _measure(suite, _changed(suite), files or None)


def coverage(suite: Suite) -> list[Coverage] | None:
    """Measure with the written tests, the nearest files and the rest, until every line has run."""
    found, fault = suite.once(near_coverage)
    changed, nearest = _changed(suite), suite.reach.nearest()
    if suite.reach.written_tests() and (fault or _missed(changed, found)):
        found, fault = _measure(suite, changed, nearest)
    rest = sorted(set(files_of(suite.cases(suite.outcome)) or []) - set(nearest or []))
    if nearest and rest and fault:
        # Tests that fail by themselves may need the others to have run first.
        found, fault = _measure(suite, changed, None)
    elif nearest and rest and _missed(changed, found):
        more, fault = _measure(suite, changed, rest)
        found = found + more
    if fault:
        suite.cannot_tell(f"changed lines were not measured: {fault}.")
        return None
    return found


def _changed(suite: Suite) -> list[ChangedFile]:
    return [file for file in measured(suite.files) if suite.speaks(file.path)]


def ranges(lines: Iterable[int]) -> list[str]:
    spans = []
    for _, run in groupby(enumerate(sorted(lines)), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return spans


def _measure(
    suite: Suite, changed: list[ChangedFile], files: list[str] | None
) -> tuple[list[Coverage], str | None]:
    """Return what these test files ran, or else why that is not known."""
    runs: list[tuple[Trial, Coverage | None]] = []
    if paths := [file.path for file in changed if not _needs_marks(file)]:
        trial = suite.run(NEW, "new", files, measure=paths)
        runs.append((trial, trial.outcome.coverage))
    if rust := list(filter(_needs_marks, changed)):
        runs.append(_run_with_marks(suite, rust, files))
    for trial, found in runs:
        # The exit code does not count: a part of the tests cannot reach a floor on coverage.
        outcome = trial.outcome
        if found is None or not outcome.cases or outcome.tests("failed") or outcome.is_partial:
            return [], trial.obstacle or f"it did not pass in a trial ({why_not_run(trial)})"
    return [found for _, found in runs if found], None


def _needs_marks(file: ChangedFile) -> bool:
    source = file.new_source
    return source is not None and source.language == "rust" and not source.is_broken


def _run_with_marks(
    suite: Suite, changed: list[ChangedFile], files: list[str] | None
) -> tuple[Trial, Coverage]:
    """Measure Rust, whose coverage needs more tools: each changed statement makes a file."""
    folder, sources, marks = Path(mkdtemp(dir=suite.setting.trials.shared)), {}, {}
    for number, file in enumerate(changed):
        assert file.new_source is not None
        statements = statements_of(file.new_source.root, file.code_lines)
        paths = {start: folder / f"{number}-{start}" for start in statements}
        sources[file.path] = with_marks(file.new_source.data, paths)
        marks[file.path] = {paths[start]: lines for start, lines in statements.items()}
    trial = suite.run(NEW.edited("with marks", sources), "new", files)

    def lines(*, has_run: bool) -> dict[str, frozenset[int]]:
        return {
            path: frozenset(n for mark in own if mark.exists() == has_run for n in own[mark])
            for path, own in marks.items()
        }

    return trial, Coverage(ran=lines(has_run=True), missed=lines(has_run=False))


def _is_reported(file: ChangedFile, found: Sequence[Coverage]) -> bool:
    return any(file.path in each.ran or file.path in each.missed for each in found)


def _ran(file: ChangedFile, found: Sequence[Coverage]) -> set[int]:
    return {line for each in found for line in each.ran.get(file.path, ())} & set(file.code_lines)


def _missed(files: Sequence[ChangedFile], found: Sequence[Coverage]) -> dict[str, set[int]]:
    missed = {}
    for file in files:
        lines = {line for each in found for line in each.missed.get(file.path, ())}
        if lines := (lines & set(file.code_lines)) - _ran(file, found):
            missed[file.path] = lines
    return missed
