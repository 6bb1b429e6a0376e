"""Would a failing test still fail? Some are made to, under the change's runner settings."""

import posixpath
from collections.abc import Iterator

from boulder.checks.outcomes import Case
from boulder.errors import named
from boulder.languages.source import with_failure
from boulder.scrutiny.cases import is_case_of, tests_in
from boulder.scrutiny.diff import Version
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.suite import BASE, NEW, Suite, why_not_run
from boulder.scrutiny.trials.variants import Variant

CANNOT_FAIL = Kind("tests.cannot_fail", "Tests cannot fail", blocks=True, rank=13)

_MOST_FILES = 10


def find(exam: Examination) -> Iterator[Finding]:
    return filter(None, exam.in_parallel(_with_failing_tests, exam.test_suites))


def _with_failing_tests(suite: Suite) -> Finding | None:
    settings = [file.path for file in suite.files if file.configures_runner]
    if not settings and not suite.is_redefined:
        return None
    paths = _sample(suite, settings)
    if not paths:
        what = "its settings changed, and no test could be made to fail. Read that change closely."
        suite.cannot_tell(what)
        return None
    # It must be seen twice, and not on the base.
    swallowed = _swallowed(suite, "new", paths)
    swallowed = swallowed and swallowed & _swallowed(suite, "new", paths)
    swallowed = swallowed and swallowed - _swallowed(suite, "base", paths)
    if not swallowed:
        return None
    tests = named(sorted(swallowed), 3)
    cause = named(settings, 3) or f"the new definition of {suite.name}"
    message = f"With {cause}, a failing test does not count as failed. Tried on {tests}."
    return CANNOT_FAIL.finding(message, path=next(iter(settings), None))


def _sample(suite: Suite, settings: list[str]) -> list[str]:
    """Test files that the change touches or names come first, then those nearest the settings."""
    running = {case.file for case in suite.cases(suite.outcome)}
    paths = [p for p in suite.change.test_files("new") if p in running or None in running]
    close = {
        *suite.reach.named_after_the_code(),
        *(file.path for file in suite.files),
    }
    folders = tuple(posixpath.dirname(path) for path in settings)
    text = b"".join(file.after or b"" for file in suite.files if file.configures_runner)

    def distance(path: str) -> tuple[bool, bool]:
        is_named = path in close or posixpath.basename(path).split(".")[0].encode() in text
        return not is_named, not path.startswith(folders)

    nearest = sorted(paths, key=distance)[:_MOST_FILES]
    return [path for path in nearest if tests_in(suite.change, "new", path)]


def _swallowed(suite: Suite, side: Version, paths: list[str]) -> set[str]:
    """Return the tests that were made to fail, and did not."""
    variant = _with_failures(suite, side, paths)
    trial = suite.run(variant, side, list(variant.files), is_terse=True)
    if trial.obstacle or trial.outcome.status == "timeout":
        suite.cannot_tell(f"failing tests could not be tried: {why_not_run(trial)}.")
        return set()
    passed = {case.public_id for case in suite.passing}
    cases = [case for case in suite.cases(trial.outcome) if case.public_id in passed]
    # A trial may skip what the user's own run does not, but it does not pass what was made to fail.
    skipped = [case for case in cases if case.status == "skipped"]
    unlike = {c.id for c, s in zip(skipped, suite.control(skipped), strict=True) if s != "passed"}
    cases = [case for case in cases if case.id not in unlike]
    made_to_fail = [case for case in cases if _was_made_to_fail(suite, side, variant, case)]
    # Of a test's cases, one that fails is enough to show that it can.
    failed = {case.public_id for case in made_to_fail if case.status == "failed"}
    return {case.public_id for case in made_to_fail} - failed


def _with_failures(suite: Suite, side: Version, paths: list[str]) -> Variant:
    files = {}
    for path in paths:
        data = suite.change.read(side, path)
        if data and (failing := with_failure(path, data, tests_in(suite.change, side, path))):
            files[path] = failing
    whole = NEW if side == "new" else BASE
    return whole.edited(f"made to fail {whole.label}", files)


def _was_made_to_fail(suite: Suite, side: Version, variant: Variant, case: Case) -> bool:
    if not suite.is_per_test:
        return bool(variant.files)
    paths = [path for path in variant.files if case.file in (path, None)]
    return any(is_case_of(t, case) for path in paths for t in tests_in(suite.change, side, path))
