"""verify: run the checks on the present tree, question the change, and sign what was found."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from boulder.checks.outcomes import Outcome, failures_of
from boulder.checks.run import VERIFYING
from boulder.checks.runners.junit import write_report
from boulder.commands.status import Advice, next_step
from boulder.config.policy import Policy
from boulder.config.project import MOST_JOBS, configs_below, unread_configs_note
from boulder.errors import BoulderError, named, wrong_usage
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.records import headline
from boulder.evidence.statements import Result
from boulder.evidence.verdict import Verdict, verdict_of
from boulder.handoff import applying
from boulder.isolation import asked_for
from boulder.languages import is_code
from boulder.redaction.redactor import Cleaner
from boulder.repo.git import is_tracked, visible_files
from boulder.repo.patterns import literal_pattern
from boulder.repo.process import Progress
from boulder.repo.tree import Scanner, Tree
from boulder.runs.base import base_of, base_to_compare, policy_at
from boulder.runs.project import Repo
from boulder.runs.recorded import recorded_run
from boulder.runs.results import result_of, store_result
from boulder.runs.run import Run
from boulder.runs.scope import changed_work
from boulder.scrutiny.passes import remember, running_tests
from boulder.scrutiny.scrutinize import Scrutinized, Terms, scrutinize, used_stale_files
from boulder.scrutiny.watch import StaleWatch
from boulder.verbs.duties import Duties, duties_of
from boulder.verbs.duties.base import Occasion
from boulder.verbs.performing import Manner, Performed, foresee, perform
from boulder.verbs.watching import Watch, watched_tree

if TYPE_CHECKING:
    from boulder.commands.record import Sealed

_log = logging.getLogger(__name__)
_JUNIT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<testsuites?\b")


@dataclass(frozen=True)
class Request:
    only: Sequence[str] = ()
    jobs: int | None = None
    base: str | None = None
    waive: str | None = None
    junit: str | None = None
    no_scrutiny: bool = False
    record: bool = False
    fresh: bool = False
    affected: bool = False
    network: bool = False

    def __post_init__(self) -> None:
        if self.waive is not None and not self.waive.strip():
            raise wrong_usage("--waive needs a reason, which the record keeps.")
        if self.waive and self.no_scrutiny:
            raise wrong_usage("--waive accepts what scrutiny finds. Leave out --no-scrutiny.")
        if self.record and self.no_scrutiny:
            raise wrong_usage("--record needs a result that counts. Leave out --no-scrutiny.")
        if self.fresh and self.affected:
            raise wrong_usage("--fresh runs every check, and --affected only some. Give one.")


@dataclass(frozen=True)
class Evidence:
    """The result as it was stored. `complete` means that every check was asked for."""

    result: Result
    verdict: Verdict
    tree: str
    path: str
    signed: bool
    complete: bool


@dataclass(frozen=True)
class Verification:
    """`evidence` is None in a dry run, and `sealed` without --record."""

    outcomes: list[Outcome]
    notes: list[str]
    evidence: Evidence | None = None
    title: str = ""
    findings: Scrutinized | str = ""
    sealed: "Sealed | None" = None
    advice: Advice = field(default_factory=lambda: Advice("boulder verify"))

    @property
    def word(self) -> str:
        if self.evidence is None:
            return "PLANNED"
        return self.evidence.result.result

    @property
    def has_failed(self) -> bool:
        return self.evidence is not None and self.evidence.verdict.is_failure


def job_count(typed: object) -> int | None:
    if typed is None:
        return None
    if not re.fullmatch(r"[0-9]{1,3}", str(typed)) or not 1 <= int(str(typed)) <= MOST_JOBS:
        raise wrong_usage(f"--jobs takes a number from 1 to {MOST_JOBS}.")
    return int(str(typed))


def preview(project: Repo, request: Request) -> Verification:
    """What would run. Writes and runs nothing."""
    run = project.runs.current() or _recorded_run(project, request, project.snapshot)
    checks = _chosen(project, run, request).checks
    planned = foresee(project, checks, _manner(project, run, request))
    notes = _notes_on_setup(project, visible_files(project.root))
    return Verification(planned.outcomes, notes)


def verify(project: Repo, scanner: Scanner, request: Request, progress: Progress) -> Verification:
    """Run the checks, question the change, and sign the result. The scanner must keep content."""
    run = _get_ready(project, scanner, request)
    duties = _chosen(project, run, request)
    find_base = base_of if request.no_scrutiny else base_to_compare
    base = find_base(project, run, request.base)
    policy = policy_at(project, base, request.base)
    with watched_tree(scanner) as watch:
        occasion = Occasion(project, scanner.git, watch.tree, progress)
        stale = StaleWatch(
            project.state, scanner.git, None if request.no_scrutiny else base, watch.tree.id
        )
        with stale.watching() as variables:
            manner = replace(
                _manner(project, run, request),
                env=variables,
                doubts=partial(used_stale_files, stale),
            )
            performed = perform(duties, occasion, watch.disk, manner)
    own = [outcome for outcome in performed.outcomes if outcome.name in project.checks]
    findings: Scrutinized | str = "the files changed during the checks"
    if not watch.problems:
        remember(project.state, watch.tree.id, running_tests(own, len(project.checks)))
        seen = stale.usage(performed.outcomes)
        if request.no_scrutiny:
            findings = "--no-scrutiny was given, so this result counts for nothing"
        elif any(o.check.required and o.status not in ("passed", "unaffected") for o in own):
            findings = "a check did not pass"
        elif base is None:
            findings = "there is no commit to compare with"
        else:
            terms = Terms(
                base, policy, run, request.base, request.waive, request.jobs, request.network
            )
            findings = scrutinize(project, terms, scanner.git, watch.tree, own, progress, seen)
            if findings.scrutiny.isolation:
                watch.look_again(scanner)  # a trial sees the work tree too
    done = _conclude(project, run, base, policy, request, watch, performed, findings)
    done = _record_if_asked(project, request, done)
    return replace(done, advice=next_step(project, watch.tree))


def _get_ready(project: Repo, scanner: Scanner, request: Request) -> Run | None:
    """All that could be refused is refused before the checks, not after them."""
    if os.environ.get(VERIFYING) == str(project.root):
        raise BoulderError("verify.recursive", "A check calls `verify` again. Remove that check.")
    signing_key()
    asked_for()
    if request.junit:
        _reserve_report(project, request.junit)
    scanner.outputs = project.outputs
    run = project.open_run()
    if run:
        scanner.wait_out_the_head_start()
        applying.recover(project, run)
    return run or _recorded_run(project, request, scanner.snapshot)


def _recorded_run(project: Repo, request: Request, snapshot: Callable[[], Tree]) -> Run | None:
    if (request.only or request.affected) and not request.record:
        return None  # a shard answers for the project's checks alone
    return recorded_run(project, snapshot)


def _chosen(project: Repo, run: Run | None, request: Request) -> Duties:
    duties = duties_of(project, run)
    chosen = duties.chosen(request.only)
    if request.record and (rest := [name for name in duties.checks if name not in chosen.checks]):
        raise wrong_usage(f"--record needs every check, and --only leaves out {named(rest)}.")
    return chosen


def _manner(project: Repo, run: Run | None, request: Request) -> Manner:
    since = None
    if request.affected:
        since = request.base or base_of(project, run) or "HEAD"
    return Manner(request.jobs or project.config.jobs, request.fresh, since)


def _reserve_report(project: Repo, typed: str) -> None:
    """Keep it out of the tree, or writing the report would make its own result stale."""
    path = project.workspace.from_root(typed)
    if path and (is_code(path) or (project.root / path).is_dir() or is_tracked(project.root, path)):
        raise wrong_usage(f"--junit: {typed} is source, a folder or tracked. Name another file.")
    project.workspace.check_report(typed, _is_junit)
    if path:
        project.results.add_output(literal_pattern(path))


def _is_junit(start: bytes) -> bool:
    return _JUNIT_START.match(start) is not None


def _conclude(
    project: Repo,
    run: Run | None,
    base: str | None,
    policy: Policy,
    request: Request,
    watch: Watch,
    performed: Performed,
    findings: Scrutinized | str,
) -> Verification:
    found = None if isinstance(findings, str) else findings
    outcomes, defined = performed.outcomes, duties_of(project, run).checks
    # A run's own commands were typed, and so may hold any vendor's secret.
    cleaner = Cleaner(project.root, scan=defined.keys() != project.checks.keys())
    problems = [*watch.problems, *(c.message for c in (found.scrutiny.blockers if found else []))]
    result = result_of(outcomes, defined, cleaner, problems).replace(
        absent=watch.disk.absent,
        caveats=cleaner.clean(watch.disk.caveats),
        scrutiny=found.scrutiny if found else None,
        waivers=found.waivers if found else [],
        scrutiny_skipped=request.no_scrutiny,
    )
    verdict = verdict_of(result, policy, [base] if base else None)
    _log.debug("tree %s: %s", watch.tree.id, verdict.kind)
    with project.state.lock():
        project.results.remember(watch.tree)
        path, signed = store_result(project, watch.tree, result)
        if not watch.problems:
            performed.remember(path)
        if run:
            _note_in_run(project, run, watch.tree, outcomes, result)
    title = "Boulder verify"
    if run:
        title = headline(cleaner.clean(run.task))
    if request.junit:
        report = write_report(title, outcomes, result.problems)
        project.workspace.write_report(request.junit, report, _is_junit)
    notes = [*_notes_on_setup(project, watch.tree.paths), *performed.notes, *watch.notes]
    if not signed:
        notes.append(f"The result is unsigned: {why_no_key()}.")
    evidence = Evidence(result, verdict, watch.tree.id, path, signed, len(outcomes) == len(defined))
    return Verification(outcomes, notes, evidence, title, findings)


def _record_if_asked(project: Repo, request: Request, done: Verification) -> Verification:
    if not request.record or done.has_failed:
        return done
    from boulder.commands import record

    return replace(done, sealed=record.seal(project))


def _notes_on_setup(project: Repo, paths: list[str]) -> list[str]:
    notes = []
    if unread := configs_below(project.root, paths):
        notes.append(unread_configs_note(unread))
    if project.checks and not project.config.checks:
        notes.append("These checks were detected, not configured. `boulder init` writes them down.")
        notes += project.detection.notes
    for name, check in project.checks.items():
        if re.search(r"\bnox\b.* (?:-R|--no-install)(?!\S)", check.command):
            notes.append(
                f'"{name}" skips nox\'s installs, so it may test an older, installed copy.'
            )
    if os.environ.get("PYTEST_ADDOPTS"):
        notes.append("PYTEST_ADDOPTS is not passed on. Put pytest's options in the check itself.")
    return notes


def _note_in_run(
    project: Repo, run: Run, tree: Tree, outcomes: list[Outcome], result: Result
) -> None:
    found = [failure for outcome in outcomes for failure in failures_of(outcome, project.root)]
    if found:
        # A failure also concerns the files that were being changed.
        changed = changed_work(project, run, tree)[:20]
        found = [failure.replace(files=sorted({*failure.files, *changed})) for failure in found]
    failed = result.result == "FAILED"
    project.runs.note(run, lambda now: now.after_verify(failed, found, result.waivers))
