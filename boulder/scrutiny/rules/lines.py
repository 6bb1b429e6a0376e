"""Which changed lines did the tests run?"""

from collections.abc import Iterable, Sequence
from itertools import groupby

from boulder.checks.outcomes import Coverage
from boulder.errors import named
from boulder.evidence.statements import Concern, LineCounts
from boulder.scrutiny.answers import Answer, Raised
from boulder.scrutiny.change.reading import ChangedFile
from boulder.scrutiny.reach import Reach
from boulder.scrutiny.rules.marks import marked, needs_marks
from boulder.scrutiny.suite import NEW, Suite, files_of, why_not_run
from boulder.scrutiny.trials import Trial


def measured(files: Iterable[ChangedFile]) -> list[ChangedFile]:
    return [file for file in files if file.code_lines and file.is_product]


def coverage(suite: Suite) -> Answer:
    """The nearest tests go first. The others run only if those leave a changed line out."""
    changed = [file for file in measured(suite.files) if suite.speaks(file.path)]
    spoken_for = Answer(spoken_for=[file.path for file in changed])
    if not changed or not suite.is_per_test:
        return spoken_for
    nearest = Reach(suite, suite.cases(suite.outcome)).nearest()
    answer = _measure(suite, changed, nearest or None)
    if not nearest or (answer.coverage and not _missed(changed, answer.coverage)):
        return answer.add(spoken_for)
    rest = sorted(set(files_of(suite.cases(suite.outcome)) or []) - set(nearest))
    if rest:
        # Tests that fail by themselves may need the others to have run first.
        more = _measure(suite, changed, rest if answer.coverage else None)
        if more.coverage:
            more.coverage += answer.coverage
        answer = more
    return answer.add(spoken_for)


def unexercised(
    files: Sequence[ChangedFile], found: Sequence[Coverage], spoken_for: Sequence[str]
) -> list[str]:
    """Return the changed code files in which no check ran a line, as far as that is known."""
    return [
        file.path
        for file in measured(files)
        if file.path not in spoken_for
        or (_is_reported(file, found) and not any(each.ran.get(file.path) for each in found))
    ]


def line_counts(files: Sequence[ChangedFile], found: Sequence[Coverage]) -> LineCounts | None:
    changed = [file for file in measured(files) if _is_reported(file, found)]
    if not changed:
        return None
    run = sum(len(_ran(file, found)) for file in changed)
    return LineCounts(changed=run + sum(map(len, _missed(changed, found).values())), run=run)


def unmeasured(files: Sequence[ChangedFile], found: Sequence[Coverage]) -> list[str]:
    """Why some changed files have no figures, once every check has had its turn."""
    paths = [file.path for file in measured(files) if not _is_reported(file, found)]
    if not paths:
        return []
    reasons = [each.unknown for each in found if each.unknown]
    return reasons or [f"No check's runner measures the changed lines of {named(paths, 3)}."]


def untested(files: Sequence[ChangedFile], found: Sequence[Coverage]) -> list[Raised]:
    raised = []
    for path, lines in _missed(measured(files), found).items():
        where = "line" if len(lines) == 1 else "lines"
        message = f"No test ran {where} {named(ranges(lines), 8)} of {path}."
        concern = Concern(id="change.untested", message=message, path=path, line=min(lines))
        raised.append(Raised(concern))
    return raised


def ranges(lines: Iterable[int]) -> list[str]:
    spans = []
    for _, run in groupby(enumerate(sorted(lines)), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return spans


def _measure(suite: Suite, changed: list[ChangedFile], files: list[str] | None) -> Answer:
    answer = Answer()
    if paths := [file.path for file in changed if not needs_marks(file)]:
        trial = suite.run(NEW, "new", files, measure=paths)
        answer.add(_measured_by(suite, trial, trial.outcome.coverage))
    if rust := list(filter(needs_marks, changed)):
        marks = marked(rust, suite.setting.trials)
        trial = suite.run(marks.variant, "new", files)
        answer.add(_measured_by(suite, trial, marks.coverage()))
    return answer


def _measured_by(suite: Suite, trial: Trial, found: Coverage | None) -> Answer:
    """The exit code does not count: a part of the tests cannot reach a floor on coverage."""
    outcome = trial.outcome
    if trial.obstacle:
        return _not_measured(suite, trial.obstacle)
    if found is None or not outcome.cases or outcome.tests("failed") or outcome.is_partial:
        return _not_measured(suite, f"it did not pass in a trial ({why_not_run(trial)})")
    return Answer(coverage=[found])


def _not_measured(suite: Suite, why: str) -> Answer:
    return suite.cannot_tell(f"changed lines were not measured: {why}.").add(
        Answer(misses_lines=True)
    )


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
