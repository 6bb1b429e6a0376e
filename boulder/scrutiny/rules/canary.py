"""Would a failing test still fail? Some are made to, under the change's runner settings."""

import posixpath

from boulder.checks.outcomes import Case
from boulder.errors import named
from boulder.evidence.statements import Concern
from boulder.languages.source import with_failure
from boulder.scrutiny.answers import Answer, Raised
from boulder.scrutiny.change.reading import Version
from boulder.scrutiny.reach import Reach
from boulder.scrutiny.sources import is_case_of, tests_in
from boulder.scrutiny.suite import BASE, NEW, Suite, why_not_run
from boulder.scrutiny.trials import Variant

_MOST_FILES = 10


def cannot_fail(suite: Suite) -> Answer:
    settings = [file.path for file in suite.files if file.configures_runner]
    if not settings and not suite.is_redefined:
        return Answer()
    paths = _sample(suite, settings)
    if not paths:
        what = "its settings changed, and no test could be made to fail. Read that change closely."
        return suite.cannot_tell(what)
    swallowed = _swallowed(suite, "new", paths)
    if isinstance(swallowed, Answer):
        return swallowed
    if swallowed:
        swallowed = _confirmed(suite, paths, swallowed)
    if not swallowed:
        return Answer()
    tests = named(sorted(swallowed), 3)
    cause = named(settings, 3) or f"the new definition of {suite.name}"
    message = f"With {cause}, a failing test does not count as failed. Tried on {tests}."
    concern = Concern(id="tests.cannot_fail", message=message, path=next(iter(settings), None))
    return Answer(raised=[Raised(concern)])


def _sample(suite: Suite, settings: list[str]) -> list[str]:
    """Test files that the change touches or names come first, then those nearest the settings."""
    running = {case.file for case in suite.cases(suite.outcome)}
    paths = [p for p in suite.change.test_files("new") if p in running or None in running]
    close = {
        *Reach(suite, suite.passing).named_after_the_code(),
        *(file.path for file in suite.files),
    }
    folders = tuple(posixpath.dirname(path) for path in settings)
    text = b"".join(file.after or b"" for file in suite.files if file.configures_runner)

    def distance(path: str) -> tuple[bool, bool]:
        is_named = path in close or posixpath.basename(path).split(".")[0].encode() in text
        return not is_named, not path.startswith(folders)

    nearest = sorted(paths, key=distance)[:_MOST_FILES]
    return [path for path in nearest if tests_in(suite.change, "new", path)]


def _confirmed(suite: Suite, paths: list[str], swallowed: set[str]) -> set[str]:
    """Seen twice, and not so on the base."""
    again = _swallowed(suite, "new", paths)
    before = _swallowed(suite, "base", paths)
    if isinstance(again, Answer):
        return set()
    if isinstance(before, Answer):
        return swallowed & again
    return (swallowed & again) - before


def _swallowed(suite: Suite, side: Version, paths: list[str]) -> set[str] | Answer:
    """The tests that were made to fail and did not, or why that is not known."""
    variant = _with_failures(suite, side, paths)
    trial = suite.run(variant, side, list(variant.files))
    if trial.obstacle or trial.outcome.status == "timeout":
        return suite.cannot_tell(f"failing tests could not be tried: {why_not_run(trial)}.")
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
