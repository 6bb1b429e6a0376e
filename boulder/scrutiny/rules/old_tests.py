"""Do the base's tests still hold? These concerns ask, since honest changes raise them too."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from boulder.checks.outcomes import Case, Outcome
from boulder.checks.runners import rerun_command
from boulder.errors import named
from boulder.evidence.statements import Concern
from boulder.isolation.child.connections import NAME_SERVER
from boulder.languages.nodes import first_line, last_line
from boulder.scrutiny.cases import is_case_of, line_of, source_of
from boulder.scrutiny.change import ChangedFile
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.failures import expected_and_got
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.old_tests import OldTest, compared_tests, has_stopped_reporting
from boulder.scrutiny.passes import is_linter
from boulder.scrutiny.suite import Suite, why_not_run

CONTRADICTED = Kind("tests.contradicted", "Behaviour changed", blocks=True, rank=10)
WEAKENED = Kind("tests.weakened", "Test no longer runs", blocks=True, rank=11)
NOT_COMPARED = Kind("tests.not_compared", "Test not compared", blocks=True, rank=12)

_KINDS = {"contradicted": CONTRADICTED, "weakened": WEAKENED, "not_compared": NOT_COMPARED}
_LISTED_APART = 3
# What differs in the same failure on another day or machine, or after a rebase.
_INCIDENTAL = re.compile(
    r"\x1b\[[\d;]*m|(?<![\w.])/[^\s'\"]+|\.\w+:\d+(?::\d+)?|line \d+|0x[0-9a-f]+|[0-9a-f-]{16,}"
    r"|\d{4}-\d\d-\d\d[\dT :.Z+-]*|\d{9,}|\([\d.]+ ?m?s\)|' \(\d+\)"
)
_IN_A_TRIAL = {"failed": "fails", "skipped": "is skipped", "missing": "does not run"}


def find(exam: Examination) -> Iterator[Finding]:
    exam.summary.renames += exam.change.renames.shown
    suites = [*exam.test_suites, *_removed_checks(exam)]
    for suite, versions in zip(suites, exam.in_parallel(_compared, suites), strict=True):
        for tests in versions:
            yield from _findings(suite, tests)
    # A check that seems to run no tests may have run them before its settings changed.
    others = [s for s in exam.suites if s not in suites and s.changes_runner]
    suites += [suite for suite in others if suite.is_redefined or not is_linter(suite.outcome)]
    yield from map(_no_tests_reported, filter(has_stopped_reporting, suites))


def _compared(suite: Suite) -> list[list[OldTest]]:
    return suite.once(compared_tests)


def _removed_checks(exam: Examination) -> list[Suite]:
    setting = exam.setting
    gone = {n: c for n, c in setting.checks["base"].items() if n not in setting.checks["new"]}
    return [
        Suite(setting, Outcome(name, check, "not-run", cases=[]))
        for name, check in gone.items()
        if not setting.is_shard and not is_linter(Outcome(name, check, "not-run"))
    ]


def _findings(suite: Suite, tests: list[OldTest]) -> list[Finding]:
    """Return one concern for a test with all its cases, and one for a file that does not load."""
    order = list(_KINDS)
    groups: dict[str, list[OldTest]] = {}
    answered: dict[str, str] = {}
    for test in sorted((t for t in tests if t.fate in order), key=lambda t: order.index(t.fate)):
        if answered.setdefault(test.case.public_id, test.fate) == test.fate:
            groups.setdefault(_subject(test).public_id, []).append(test)
    raised, by_cause = [], dict[str, list[list[OldTest]]]()
    for group in groups.values():
        if group[0].fate == "not_compared":
            by_cause.setdefault(_cause(suite, group[0]), []).append(group)
        else:
            raised.append(_changed(suite, group))
    for cause, alike in by_cause.items():
        together = [[test for group in alike for test in group]]
        listed = alike if len(alike) <= _LISTED_APART else together
        raised += [_not_compared(suite, group, cause) for group in listed]
    return raised


def _no_tests_reported(suite: Suite) -> Finding:
    count = len(suite.base().outcome.tests("passed"))
    files = [file for file in suite.files if file.touches_tests] or suite.files
    return WEAKENED.finding(
        f"{suite.name} ran {count} tests before this change, and now reports none. Is that meant?",
        path=files[0].path if files else None,
        test=suite.name,
        digest=_digest([suite.outcome.check.digest, *map(_changes_around_tests, files)]),
    )


def _subject(test: OldTest) -> Case:
    """Return the test, or the file or package around it that no longer loads."""
    if test.fate == "contradicted" and test.failures[0].is_load_error:
        return test.failures[0]
    return test.case


def _changed(suite: Suite, group: list[OldTest]) -> Finding:
    test = max(group, key=lambda each: any(case.detail for case in each.failures))
    if test.fate == "weakened":
        return Finding(_concern(suite, group, _subject(test), _why_weakened(test)))
    failure = test.failures[0]
    concern = _concern(suite, group, _subject(test), _why_contradicted(test))
    base = suite.setting.base_commit[:12]
    follow = "follow the renames, " if suite.change.renames else ""
    to_see = f"to see it again, put the tests back as in {base}, {follow}and run:"
    command = rerun_command(suite.outcome, failure)
    return Finding(concern, [*expected_and_got(failure.detail), to_see, f"  {command}"])


def _why_weakened(test: OldTest) -> str:
    subject = test.case.public_id
    if test.case.id != subject:
        subject = f"A case of {subject}"
    before = "passed" if test.on_base and test.on_base.status == "passed" else "ran"
    now = "is skipped or expected to fail"
    if test.own == "missing":
        now = "no longer runs, with no test in its place"
    return f"{subject} {before} before this change, and now {now}. Is that meant?"


def _why_contradicted(test: OldTest) -> str:
    subject = _subject(test)
    # Without its build, the base fails for that reason.
    if test.on_base and test.on_base.status == "failed" and not test.base.lacks:
        return (
            f"{subject.public_id} was already failing, and as it was written then it still fails. "
            "Was the test wrong, and not the code?"
        )
    question = "fails on the new code. Is that change of behaviour meant?"
    if subject.is_load_error:
        question = "no longer loads with the new code. Is what it used meant to go?"
    return f"{subject.public_id}, as it was before this change, {question}"


def _not_compared(suite: Suite, group: list[OldTest], cause: str) -> Finding:
    names = list(dict.fromkeys(test.case.public_id for test in group))
    message = f"{named(names, 3)} could not be compared with the base. {cause}"
    concern = _concern(suite, group, group[0].case, message)
    if len(names) > 1:
        concern = concern.replace(test=f"{names[0]} and {len(names) - 1} more")
    test = group[0]
    trials = test.controls if test.own == "passed" != test.control else test.trials
    logs = [f"see {trial.outcome.log}" for trial in trials[-1:] if trial.outcome.log]
    failure = "".join(case.detail for case in test.failures[:1])
    return Finding(concern, [*expected_and_got(failure), *logs])


def _cause(suite: Suite, test: OldTest) -> str:
    """Return why a test could not be compared, and the remedy."""
    trials = [*test.trials, *test.controls, test.base]
    if obstacle := next((trial.obstacle for trial in trials if trial.obstacle), None):
        return f"No trial could run: {obstacle}."
    differs = test.own == "passed" and test.control != "passed"
    servers = list(dict.fromkeys(server for trial in trials for server in trial.servers))
    if servers and (differs or test.new_form is None or not test.has_failed):
        return _want_of_a_server(suite, servers)
    if differs:
        hint = "Make it pass with no network, and with what git or the check's `needs` provide."
        if (way := suite.setting.trials.way) and way.name == "copy":
            hint = "A copy may write only to itself; `boulder doctor` says how to get the overlay."
        where = f"but {_IN_A_TRIAL[test.control]} in a trial of the same files"
        return f"It passes in your own run, {where}. {hint}"
    if lacks := [path for trial in trials for path in trial.lacks]:
        built = f"{named(sorted(set(lacks)), 3)} was built from other code, so a trial goes without"
        return f'{built}. Make the build a check, and name it in the "needs" of {suite.name}.'
    if test.trials and test.tries[-1] is None:
        why = why_not_run(test.trials[-1])
        return f"Its old form gave no result on the new code ({why}). Waive it if that is meant."
    if test.on_base is None:
        now = "Its old form fails on the new code" if test.has_failed else "It no longer runs"
        return f"{now}, and the base gave no result for it ({why_not_run(test.base)})."
    return "Its old form neither passes nor fails steadily in a trial. Waive it if that is meant."


def _want_of_a_server(suite: Suite, servers: list[str]) -> str:
    known = [server for server in servers if server != NAME_SERVER]
    wanted = named(known, 3) or "a server on another machine"
    listed = ", ".join(f'"{server}"' for server in known[:3] or ["HOST:PORT"])
    fix = f"set network = [{listed}] under [checks.{suite.name}]"
    if suite.outcome.check.network and not suite.setting.network_of(suite.name):
        fix = "let the check's new `network` count"
    return (
        f"A trial may not reach {wanted}. If that server's data can be thrown away, {fix}: merge"
        " that first, or pass `verify --network`. Old and broken code will then write to it."
    )


def _concern(suite: Suite, group: list[OldTest], subject: Case, message: str) -> Concern:
    seen = [
        part
        for test in group
        for part in (*_new_form(suite, test), *_way_of_failing(test), test.own)
    ]
    return Concern(
        id=_KINDS[group[0].fate].id,
        message=message,
        path=subject.file,
        line=line_of(suite.change, subject),
        test=subject.public_id,
        digest=_digest(seen),
    )


def _new_form(suite: Suite, test: OldTest) -> Iterator[object]:
    """Yield the test as the change leaves it, with what the change does to its data and helpers."""
    case = test.case
    if new := source_of(suite.change, "new", case):
        yield case.public_id, new.digest
    else:
        moved = [e for e in suite.edits if e.before and is_case_of(e.before[1], case)]
        moved = [edit for edit in moved if edit.kind != "removed"]
        # Any new test may be what took its place.
        written = [edit for edit in suite.edits if edit.kind in ("new", "edited")]
        written = [edit for edit in written if test.has_successor or edit.path == case.file]
        yield from ((case.public_id, edit.test.digest) for edit in moved or written)
    for file in suite.old_reach.touching(case):
        if not file.edits_only_tests:
            yield _changes_around_tests(file)


def _changes_around_tests(file: ChangedFile) -> object:
    """Return the lines that come and go outside any test. A rebase leaves them as they are."""
    sides = []
    for data, source in ((file.before, file.old_source), (file.after, file.new_source)):
        inside = source.test_lines if source else set()
        lines = list(enumerate((data or b"").split(b"\n"), 1))
        if file.is_mixed and source and source.inline_tests:
            spans = [(first_line(top), last_line(end)) for top, end in source.inline_tests]
            lines = [line for first, last in spans for line in lines[first - 1 : last]]
        sides.append(Counter(line.strip() for n, line in lines if n not in inside and line.strip()))
    return file.path, sorted((sides[0] - sides[1]).items()), sorted((sides[1] - sides[0]).items())


def _way_of_failing(test: OldTest) -> Iterator[object]:
    """Yield the failure's first words, unless they differ from try to try."""
    if test.fate != "contradicted":
        return
    said = {_gist(case.detail) for case in test.failures}
    is_steady = len(said) == 1 and not test.failures[0].is_load_error
    yield test.failures[0].failure, said.pop() if is_steady else ""


def _gist(failure: str) -> str:
    lines = expected_and_got(failure)
    marked = [line for line in lines if line.startswith("E ")]
    return _INCIDENTAL.sub("", "\n".join(marked[:1] or lines[:4]))


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(ascii(sorted(set(map(ascii, parts)))).encode()).hexdigest()[:16]
