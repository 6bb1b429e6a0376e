"""verify: run the checks on the present tree, question the change, and sign what was found."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from boulder.checks.outcomes import Outcome, failures_of
from boulder.checks.run import VERIFYING
from boulder.checks.runners.junit import write_report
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
from boulder.repo.progress import Progress
from boulder.repo.tree import Scanner, Tree
from boulder.runs.base import base_of
from boulder.runs.project import Repo
from boulder.runs.recorded import recorded_run
from boulder.runs.results import Provenance, result_of, store_result
from boulder.runs.run import Run
from boulder.runs.scope import changed_work
from boulder.scrutiny.engine import scrutinize
from boulder.scrutiny.findings import Findings
from boulder.scrutiny.inquiry import Inquiry, open_inquiry
from boulder.scrutiny.stale import StaleWatch
from boulder.verbs.advice import Advice, next_step
from boulder.verbs.duties import Duties, duties_of
from boulder.verbs.duties.base import Occasion
from boulder.verbs.performing import Manner, Performed, foresee, perform
from boulder.verbs.watching import Watch, watched_tree

if TYPE_CHECKING:
    from boulder.verbs.record import Sealed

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
    findings: Findings = field(default_factory=Findings)
    sealed: "Sealed | None" = None
    advice: Advice = field(default_factory=lambda: Advice("boulder verify"))
    provenance: Mapping[str, Provenance] = field(default_factory=dict)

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


def preview(repo: Repo, request: Request) -> Verification:
    """What would run. Writes and runs nothing."""
    run = repo.runs.current() or _recorded_run(repo, request, repo.snapshot)
    checks = _chosen(repo, run, request).checks
    planned = foresee(repo, checks, _manner(repo, run, request))
    notes = _notes_on_setup(repo, visible_files(repo.root))
    return Verification(planned.outcomes, notes, provenance=planned.provenance)


def verify(repo: Repo, scanner: Scanner, request: Request, progress: Progress) -> Verification:
    """Run the checks, question the change, and sign the result. The scanner must keep content."""
    run = _get_ready(repo, scanner, request)
    duties = _chosen(repo, run, request)
    inquiry = open_inquiry(
        repo,
        run,
        request.base,
        skipped=request.no_scrutiny,
        waive=request.waive,
        jobs=request.jobs,
        network=request.network,
    )
    with watched_tree(scanner) as watch:
        occasion = Occasion(repo, scanner.git, watch.tree, progress)
        base = None if inquiry.skipped else inquiry.base
        stale = StaleWatch(repo.state, scanner.git, base, watch.tree.id)
        with stale.watching() as variables:
            manner = replace(_manner(repo, run, request), env=variables, doubts=stale.doubts)
            performed = perform(duties, occasion, watch.disk, manner)
    findings = Findings(not_run="the files changed during the checks")
    if not watch.problems:
        outcomes = performed.outcomes
        findings = scrutinize(
            repo, inquiry, scanner.git, watch.tree, outcomes, progress, stale.answer(outcomes)
        )
    if findings.scrutiny and findings.scrutiny.isolation:
        watch.look_again(scanner)  # a trial sees the work tree too
    done = _conclude(repo, inquiry, request, watch, performed, findings)
    done = _record_if_asked(repo, request, done)
    return replace(done, advice=next_step(repo, watch.tree))


def _get_ready(repo: Repo, scanner: Scanner, request: Request) -> Run | None:
    """All that could be refused is refused before the checks, not after them."""
    if os.environ.get(VERIFYING) == str(repo.root):
        raise BoulderError("verify.recursive", "A check calls `verify` again. Remove that check.")
    signing_key()
    asked_for()
    if request.junit:
        _reserve_report(repo, request.junit)
    scanner.outputs = repo.outputs
    run = repo.open_run()
    if run:
        scanner.wait_out_the_head_start()
        applying.recover(repo, run)
    return run or _recorded_run(repo, request, scanner.snapshot)


def _recorded_run(repo: Repo, request: Request, snapshot: Callable[[], Tree]) -> Run | None:
    if (request.only or request.affected) and not request.record:
        return None  # a shard answers for the project's checks alone
    return recorded_run(repo, snapshot)


def _chosen(repo: Repo, run: Run | None, request: Request) -> Duties:
    duties = duties_of(repo, run)
    chosen = duties.chosen(request.only)
    if request.record and (rest := [name for name in duties.checks if name not in chosen.checks]):
        raise wrong_usage(f"--record needs every check, and --only leaves out {named(rest)}.")
    return chosen


def _manner(repo: Repo, run: Run | None, request: Request) -> Manner:
    since = None
    if request.affected:
        since = request.base or base_of(repo, run) or "HEAD"
    return Manner(request.jobs or repo.config.jobs, request.fresh, since)


def _reserve_report(repo: Repo, typed: str) -> None:
    """Keep it out of the tree, or writing the report would make its own result stale."""
    path = repo.workspace.from_root(typed)
    if path and (is_code(path) or (repo.root / path).is_dir() or is_tracked(repo.root, path)):
        raise wrong_usage(f"--junit: {typed} is source, a folder or tracked. Name another file.")
    repo.workspace.check_report(typed, _is_junit)
    if path:
        repo.results.add_output(literal_pattern(path))


def _is_junit(start: bytes) -> bool:
    return _JUNIT_START.match(start) is not None


def _conclude(
    repo: Repo,
    inquiry: Inquiry,
    request: Request,
    watch: Watch,
    performed: Performed,
    findings: Findings,
) -> Verification:
    run = inquiry.run
    outcomes, defined = performed.outcomes, duties_of(repo, run).checks
    # A run's own commands were typed, and so may hold any vendor's secret.
    cleaner = Cleaner(repo.root, scan=defined.keys() != repo.checks.keys())
    problems = [*watch.problems, *findings.problems]
    result = result_of(outcomes, defined, cleaner, problems, performed.provenance).replace(
        absent=watch.disk.absent,
        caveats=cleaner.clean(watch.disk.caveats),
        scrutiny=findings.scrutiny,
        waivers=findings.waivers,
        scrutiny_skipped=request.no_scrutiny,
    )
    verdict = verdict_of(result, inquiry.policy, [inquiry.base] if inquiry.base else None)
    _log.debug("tree %s: %s", watch.tree.id, verdict.kind)
    with repo.state.lock():
        repo.results.remember(watch.tree)
        path, signed = store_result(repo, watch.tree, result)
        if not watch.problems:
            performed.remember(path)
        if run:
            _note_in_run(repo, run, watch.tree, outcomes, result)
    title = "Boulder verify"
    if run:
        title = headline(cleaner.clean(run.task))
    if request.junit:
        report = write_report(title, outcomes, result.problems)
        repo.workspace.write_report(request.junit, report, _is_junit)
    notes = [*_notes_on_setup(repo, watch.tree.paths), *performed.notes, *watch.notes]
    if not signed:
        notes.append(f"The result is unsigned: {why_no_key()}.")
    evidence = Evidence(result, verdict, watch.tree.id, path, signed, len(outcomes) == len(defined))
    return Verification(outcomes, notes, evidence, title, findings, provenance=performed.provenance)


def _record_if_asked(repo: Repo, request: Request, done: Verification) -> Verification:
    if not request.record or done.has_failed:
        return done
    from boulder.verbs import record

    return replace(done, sealed=record.record(repo, record.Notes()))


def _notes_on_setup(repo: Repo, paths: list[str]) -> list[str]:
    notes = []
    if unread := configs_below(repo.root, paths):
        notes.append(unread_configs_note(unread))
    if repo.checks and not repo.config.checks:
        notes.append("These checks were detected, not configured. `boulder init` writes them down.")
        notes += repo.detection.notes
    for name, check in repo.checks.items():
        if re.search(r"\bnox\b.* (?:-R|--no-install)(?!\S)", check.command):
            notes.append(
                f'"{name}" skips nox\'s installs, so it may test an older, installed copy.'
            )
    if os.environ.get("PYTEST_ADDOPTS"):
        notes.append("PYTEST_ADDOPTS is not passed on. Put pytest's options in the check itself.")
    return notes


def _note_in_run(repo: Repo, run: Run, tree: Tree, outcomes: list[Outcome], result: Result) -> None:
    found = [failure for outcome in outcomes for failure in failures_of(outcome, repo.root)]
    if found:
        # A failure also concerns the files that were being changed.
        changed = changed_work(repo, run, tree)[:20]
        found = [failure.replace(files=sorted({*failure.files, *changed})) for failure in found]
    failed = result.result == "FAILED"
    repo.runs.note(run, lambda now: now.after_verify(failed, found, result.waivers))
