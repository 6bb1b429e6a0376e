"""verify: run the checks on the present tree, question the change, and sign what was found."""

import logging
import os
import re
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from boulder.checks.outcomes import Outcome, failures_of
from boulder.checks.reuse.executor import ReusingExecutor, forecast, unaffected
from boulder.checks.reuse.passes import cancel_passes
from boulder.checks.run import VERIFYING, Executor, drop_stale_bytecode
from boulder.checks.runners.junit import write_report
from boulder.commands.command import Call, command, count_in
from boulder.commands.outcomes import outcome_json, with_outcomes
from boulder.commands.output import is_terminal
from boulder.commands.report import Report, Styled, diff_line, faint, verdict
from boulder.commands.status import Advice, with_advice, with_next_step
from boulder.config.project import MOST_JOBS, Check, configs_below, unread_configs_note
from boulder.errors import EXIT_FAILED, BoulderError, named, wrong_usage
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.records import headline
from boulder.evidence.statements import Concern, Result, Scrutiny
from boulder.evidence.verdict import verdict_of
from boulder.isolation import asked_for
from boulder.languages import is_code
from boulder.redaction.redactor import Cleaner
from boulder.repo.git import is_tracked, visible_files
from boulder.repo.history import tree_ids
from boulder.repo.patterns import literal_pattern
from boulder.repo.process import Progress
from boulder.repo.tree import FrozenTree, Scanner, Tree
from boulder.runs.base import (
    base_of,
    base_to_compare,
    covering_records,
    policy_at,
    start_of_unshared_work,
)
from boulder.runs.conversation import UNSEEN_REWRITE
from boulder.runs.plan import plan_of
from boulder.runs.recorded import recorded_run
from boulder.runs.repo import Repo
from boulder.runs.required import Required
from boulder.runs.results import result_of, store_result
from boulder.runs.run import Run
from boulder.runs.scope import changed_work, check_scope
from boulder.scrutiny.findings import ON_TEST_STRENGTH
from boulder.scrutiny.passes import remember, running_tests
from boulder.scrutiny.scrutinize import Scrutinized, Terms, read_ahead, scrutinize, used_stale_files
from boulder.scrutiny.watch import StaleWatch
from boulder.text import counted

_log = logging.getLogger(__name__)
_JUNIT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<testsuites?\b")
_MOST_CONCERNS = 20
# The details of the others hold what a test got, which stays out of the JSON.
_WITH_A_DIFF = (*ON_TEST_STRENGTH, "tests.weakened", UNSEEN_REWRITE)
_WAY_ON = 'If all of that is meant, a person accepts it with `boulder verify --waive "REASON"`.'


@command("verify", safe=True, scans=True)
def verify(
    call: Call,
    *,
    only: Annotated[Sequence[str], "NAME", "Run this check, and those that it needs."] = (),
    jobs: Annotated[str | None, "N", "How many checks run at once."] = None,
    base: Annotated[str | None, "REF", "Scrutinize the change since it left this ref."] = None,
    waive: Annotated[str | None, "REASON", "Accept the present concerns, and record why."] = None,
    junit: Annotated[str | None, "FILE", "Also write JUnit XML."] = None,
    record: Annotated[bool, "Record the result, if it passes."] = False,
    no_scrutiny: Annotated[bool, "A quick look: only run the checks."] = False,
    fresh: Annotated[bool, "Run every check, and reuse no earlier pass."] = False,
    affected: Annotated[bool, "For CI: leave out checks that a recorded pass covers."] = False,
    network: Annotated[bool, "Let trials reach the servers that this change names."] = False,
) -> Report:
    """Run the checks, question the change, and write a signed result for the present tree."""
    at_once = count_in("--jobs", jobs, MOST_JOBS)
    flags = _Flags(only, at_once, base, waive, junit, record, no_scrutiny, fresh, affected, network)
    if call.dry_run:
        return _preview(call.repo, flags)
    verifying = _Verification(call.repo, call.scanner, flags, call.live)
    with call.scanner.frozen() as tree:
        verifying.hold_to_scope(tree)
        verifying.reach_unpushed_commits(tree)
        outcomes = verifying.run_checks(tree)
    found = verifying.question_the_change(tree, outcomes)
    result = verifying.judge(tree, outcomes, found)
    path, is_signed = verifying.sign(tree, outcomes, result)
    return verifying.report(tree, outcomes, found, result, path, is_signed)


@dataclass(frozen=True)
class _Flags:
    only: Sequence[str]
    jobs: int | None
    base: str | None
    waive: str | None
    junit: str | None
    record: bool
    no_scrutiny: bool
    fresh: bool
    affected: bool
    network: bool

    def __post_init__(self) -> None:
        if self.waive is not None and not self.waive.strip():
            raise wrong_usage("--waive needs a reason, which the record keeps.")
        if self.waive and self.no_scrutiny:
            raise wrong_usage("--waive accepts what scrutiny finds. Leave out --no-scrutiny.")
        if self.record and self.no_scrutiny:
            raise wrong_usage("--record needs a result that counts. Leave out --no-scrutiny.")
        if self.fresh and self.affected:
            raise wrong_usage("--fresh runs every check, and --affected only some. Give one.")

    @property
    def is_shard(self) -> bool:
        """A shard answers for the repo's checks alone, and not for a recorded run's."""
        return bool(self.only or self.affected) and not self.record


class _Verification:
    """The steps of one `verify`. All that could be refused is refused before the first."""

    def __init__(self, repo: Repo, scanner: Scanner, flags: _Flags, progress: Progress) -> None:
        if os.environ.get(VERIFYING) == str(repo.root):
            message = "A check calls `verify` again. Remove that check."
            raise BoulderError("verify.recursive", message)
        signing_key()
        asked_for()
        if flags.junit:
            _reserve_report(repo, flags.junit)
        scanner.outputs = repo.outputs
        self.repo, self.flags, self.progress = repo, flags, progress
        self.run = _run_in_hand(repo, scanner, flags)
        self.required = Required(repo, self.run)
        self.checks = _chosen(self.required, flags)
        find_base = base_of if flags.no_scrutiny else base_to_compare
        self.base = find_base(repo, self.run, flags.base)
        self.policy = policy_at(repo, self.base, flags.base)
        # A run's own commands were typed, and so may hold any vendor's secret.
        self.cleaner = repo.cleaner(
            self.run, scan=self.required.checks.keys() != repo.checks.keys()
        )
        self.title = headline(self.cleaner.clean(self.run.task)) if self.run else "Boulder verify"
        self.notes: list[str] = []
        self._reuse: ReusingExecutor | None = None

    def hold_to_scope(self, tree: Tree) -> None:
        """With --record, refuse a change that leaves its plan before any check has run."""
        repo, run = self.repo, self.run
        if run and self.flags.record:
            check_scope(repo, run, plan_of(repo, run), changed_work(repo, run, tree))

    def reach_unpushed_commits(self, tree: FrozenTree) -> None:
        """Where HEAD is the base and nothing differs from it, take its unpushed commits."""
        repo, flags = self.repo, self.flags
        if flags.base or flags.no_scrutiny or not (start := start_of_unshared_work(repo, self.run)):
            return
        if self.base and tree_ids(tree.git, [self.base]) == [tree.id]:
            self.base, self.policy = start, policy_at(repo, start)
        else:
            what = "Only the edits since HEAD count as the change."
            self.notes.append(f"{what} For unpushed commits too, pass `--base {start[:12]}`.")

    def run_checks(self, tree: FrozenTree) -> list[Outcome]:
        """Get each check's outcome in the cheapest sound way: settled, left out, reused or run."""
        repo, flags = self.repo, self.flags
        done = self.required.settled(tree) | _left_out(repo, self.run, flags, self.checks, tree)
        to_run = {name: check for name, check in self.checks.items() if name not in done}
        drop_stale_bytecode(repo.root, tree.paths)
        base = None if flags.no_scrutiny else self.base
        self._stale = StaleWatch(repo.state, tree.git, base, tree.id)
        self._reading = read_ahead(repo, base, self.policy, tree) if base else None
        is_unread = to_run and self.run and self.run.has_unread_code
        run_all = self._run_isolated if is_unread else self._run_here
        outcomes = run_all(tree, to_run, flags.jobs or repo.config.jobs)
        for outcome in outcomes:
            done[outcome.name] = self._held_to_its_proof(outcome, tree)
            if outcome.check.inputs is None and outcome.status in ("failed", "timeout"):
                cancel_passes(repo.state, outcome.check)  # from when it had inputs
        return [done[name] for name in self.checks]

    def question_the_change(self, tree: FrozenTree, outcomes: list[Outcome]) -> Scrutinized | str:
        """Return what scrutiny finds, or else why it did not run."""
        if tree.problems:
            return "the files changed during the checks"
        repo, flags = self.repo, self.flags
        own = [outcome for outcome in outcomes if outcome.name in repo.checks]
        remember(repo.state, tree.id, running_tests(own, len(repo.checks)))
        usage = self._stale.usage(outcomes)
        if flags.no_scrutiny:
            return "--no-scrutiny was given, so this result counts for nothing"
        if any(o.check.required and o.status not in ("passed", "unaffected") for o in own):
            return "a check did not pass"
        if self.base is None:
            return "there is no commit to compare with"
        terms = Terms(
            self.base, self.policy, self.run, flags.base, flags.waive, flags.jobs, flags.network
        )
        found = scrutinize(repo, terms, self._reading, tree, own, usage, self.progress)
        if found.scrutiny.isolation:
            tree.look_again()  # a trial sees the work tree too
        return found

    def judge(self, tree: FrozenTree, outcomes: list[Outcome], found: Scrutinized | str) -> Result:
        """Return the result: all that will be signed."""
        scrutiny, waivers, problems = None, [], list(tree.problems)
        if isinstance(found, Scrutinized):
            scrutiny, waivers = found.scrutiny, found.waivers
            problems += [concern.message for concern in scrutiny.blockers]
        return result_of(outcomes, self.required.checks, self.cleaner, problems).replace(
            absent=tree.absent,
            caveats=self.cleaner.clean(tree.caveats),
            scrutiny=scrutiny,
            waivers=waivers,
            scrutiny_skipped=self.flags.no_scrutiny,
        )

    def sign(self, tree: FrozenTree, outcomes: list[Outcome], result: Result) -> tuple[str, bool]:
        """Store the result and its reports. Return its path, and whether there was a key."""
        repo = self.repo
        with repo.state.lock():
            repo.results.remember(tree)
            path, is_signed = store_result(repo, tree, result)
            if self._reuse and not tree.problems:
                self._reuse.remember(path)
            if self.run:
                _note_in_run(repo, self.run, tree, outcomes, result)
        if self.flags.junit:
            report = write_report(self.title, outcomes, result.problems)
            repo.write_report(self.flags.junit, report, _is_junit)
        if os.environ.get("GITHUB_STEP_SUMMARY"):
            from boulder.gate.page import result_text
            from boulder.gate.summary import add_to_job_summary

            add_to_job_summary(result_text(result, self.title))
        return path, is_signed

    def report(
        self,
        tree: FrozenTree,
        outcomes: list[Outcome],
        found: Scrutinized | str,
        result: Result,
        path: str,
        is_signed: bool,
    ) -> Report:
        """Show the result, and seal it if that was asked for."""
        repo = self.repo
        judged = verdict_of(result, self.policy, [self.base] if self.base else None)
        _log.debug("tree %s: %s", tree.id, judged.kind)
        notes = self.notes + _notes_on_setup(repo, tree.paths)
        notes += [outcome.note for outcome in outcomes if outcome.note] + tree.notes
        if not is_signed:
            notes.append(f"The result is unsigned: {why_no_key()}.")
        if self.flags.record and judged.is_failure:
            notes.append("It did not pass, so nothing was recorded.")
        document = _document(repo, outcomes, notes) | {
            "result": result.result,
            "verdict": judged.kind,
            "tree": tree.id,
            "evidence": path,
            "signed": is_signed,
            "absent": result.absent,
            "caveats": result.caveats,
            "problems": result.problems,
            "scrutiny": None if isinstance(found, str) else _scrutiny_json(found, self.cleaner),
            "scrutinyNotRun": _why_not_compared(found),
            "waivers": [waiver.to_json() for waiver in result.waivers],
        }
        report = with_outcomes(Report(document), repo, outcomes)
        _add_scrutiny(report, found)
        concerns = [each.message for each in result.scrutiny.blockers] if result.scrutiny else []
        report.items("problems", [each for each in result.problems if each not in concerns])
        report.notes(notes).field("result", verdict(result.result))
        report.field("tree", tree.id).field("evidence", repo.shown(path))
        if judged.is_failure:
            report.exit_code = EXIT_FAILED
        elif self.flags.record:
            document["record"] = _add_record(report, repo, self.flags.base)
        return with_next_step(report, repo, tree)

    def _run_here(self, tree: FrozenTree, checks: dict[str, Check], jobs: int) -> list[Outcome]:
        repo, flags = self.repo, self.flags
        with self._stale.watching() as variables:
            executor = Executor(repo.root, repo.results.new_log_folder(), self.progress, variables)
            if _any_has_inputs(self.checks):
                is_stale = partial(used_stale_files, self._stale)
                self._reuse = ReusingExecutor(
                    executor, repo.state, tree, self.checks, fresh=flags.fresh, is_stale=is_stale
                )
            return (self._reuse or executor).run_all(checks, jobs)

    def _run_isolated(self, tree: FrozenTree, checks: dict[str, Check], jobs: int) -> list[Outcome]:
        from boulder.scrutiny.unread import run_isolated

        network = self.policy.network_of_all(self.repo.checks, self.flags.network)
        return run_isolated(self.repo, tree, checks, network, jobs, self._stale, self.progress)

    def _held_to_its_proof(self, outcome: Outcome, tree: FrozenTree) -> Outcome:
        if self.run is None or outcome.name not in self.required.proofs:
            return outcome
        # It loads the parsers and the trials, which a verify with no proof should not wait for.
        from boulder.scrutiny.proofs import Prover, held_to

        prover = Prover(self.repo, self.run.base.commit, tree.git, tree, self.progress)
        return held_to(self.required.proofs[outcome.name], outcome, prover)


def _preview(repo: Repo, flags: _Flags) -> Report:
    """Show what would run. It writes and runs nothing."""
    run = repo.runs.current()
    if run is None and not flags.is_shard:
        run = recorded_run(repo, repo.snapshot)
    checks = _chosen(Required(repo, run), flags)
    outcomes = [Outcome(name, check, "planned") for name, check in checks.items()]
    if _any_has_inputs(checks):
        tree = repo.snapshot()
        left_out = _left_out(repo, run, flags, checks, tree)
        planned = forecast(repo.state, tree, checks, fresh=flags.fresh)
        outcomes = [left_out.get(outcome.name, outcome) for outcome in planned]
    notes = _notes_on_setup(repo, visible_files(repo.root))
    report = with_outcomes(Report(_document(repo, outcomes, notes)), repo, outcomes)
    report.notes(notes).field("result", verdict("PLANNED"))
    return with_advice(report, Advice("boulder verify"))


def _run_in_hand(repo: Repo, scanner: Scanner, flags: _Flags) -> Run | None:
    """Return the open run, with no reply half applied, or else the branch's recorded one."""
    if run := repo.open_run():
        from boulder.handoff.applying import recover

        scanner.wait_out_the_head_start()
        recover(repo, run)
        return run
    return None if flags.is_shard else recorded_run(repo, scanner.snapshot)


def _chosen(required: Required, flags: _Flags) -> dict[str, Check]:
    chosen = required.chosen(flags.only)
    if flags.record and (rest := [name for name in required.checks if name not in chosen]):
        raise wrong_usage(f"--record needs every check, and --only leaves out {named(rest)}.")
    return chosen


def _any_has_inputs(checks: Mapping[str, Check]) -> bool:
    return any(check.inputs is not None for check in checks.values())


def _left_out(
    repo: Repo, run: Run | None, flags: _Flags, checks: Mapping[str, Check], tree: Tree
) -> dict[str, Outcome]:
    """Return the checks that --affected spares, since the gate will take a recorded pass."""
    if not flags.affected or not _any_has_inputs(checks):
        return {}
    since = flags.base or base_of(repo, run) or "HEAD"
    return unaffected(checks, covering_records(repo, since, tree))


def _reserve_report(repo: Repo, typed: str) -> None:
    """Keep the report out of the tree, or writing it would make its own result stale."""
    path = repo.from_root(typed)
    if path and (is_code(path) or (repo.root / path).is_dir() or is_tracked(repo.root, path)):
        raise wrong_usage(f"--junit: {typed} is source, a folder or tracked. Name another file.")
    repo.check_report(typed, _is_junit)
    if path:
        repo.results.add_output(literal_pattern(path))


def _is_junit(start: bytes) -> bool:
    return _JUNIT_START.match(start) is not None


def _note_in_run(repo: Repo, run: Run, tree: Tree, outcomes: list[Outcome], result: Result) -> None:
    found = [failure for outcome in outcomes for failure in failures_of(outcome, repo.root)]
    if found:
        # A failure also concerns the files that were being changed.
        changed = changed_work(repo, run, tree)[:20]
        found = [failure.replace(files=sorted({*failure.files, *changed})) for failure in found]
    repo.runs.note(run, lambda now: now.after_verify(result, found))


def _notes_on_setup(repo: Repo, paths: list[str]) -> list[str]:
    notes = []
    if unread := configs_below(repo.root, paths):
        notes.append(unread_configs_note(unread))
    if repo.checks and not repo.config.checks:
        notes.append("These checks were detected, not configured. `boulder init` writes them down.")
        notes += repo.detection.notes
    for name, check in repo.checks.items():
        if re.search(r"\bnox\b.* (?:-R|--no-install)(?!\S)", check.command):
            what = f'"{name}" skips nox\'s installs'
            notes.append(f"{what}, so it may test an older, installed copy.")
    if os.environ.get("PYTEST_ADDOPTS"):
        notes.append("PYTEST_ADDOPTS is not passed on. Put pytest's options in the check itself.")
    return notes


def _document(repo: Repo, outcomes: list[Outcome], notes: list[str]) -> dict[str, Any]:
    """Return the JSON as a dry run has it, with every key."""
    return {
        "result": "PLANNED",
        "verdict": None,
        "tree": None,
        "evidence": None,
        "signed": False,
        "checks": [
            outcome_json(repo, each) | {"reused": each.reused and each.reused.to_json()}
            for each in outcomes
        ],
        "absent": [],
        "caveats": [],
        "problems": [],
        "scrutiny": None,
        "scrutinyNotRun": None,
        "waivers": [],
        "notes": notes,
        "record": None,
    }


def _add_record(report: Report, repo: Repo, base: str | None) -> dict[str, Any]:
    """Seal the result, show the record and its page, and return their JSON."""
    from boulder.commands.record import seal, sealed_json, with_record
    from boulder.gate.summary import pull_request_page

    sealed = seal(repo)
    page = pull_request_page(repo, sealed.record, base)
    with_record(report, repo, sealed, page)
    return sealed_json(sealed, page)


def _scrutiny_json(found: Scrutinized, cleaner: Cleaner) -> dict[str, Any]:
    """Return what was signed, with the lines before and after each mutant or rewrite."""
    document = found.scrutiny.to_json()
    for concern, fields in zip(found.scrutiny.concerns, document["concerns"], strict=True):
        if concern.id in _WITH_A_DIFF and found.details[concern]:
            fields["details"] = cleaner.clean(list(found.details[concern]))
    return document


def _why_not_compared(found: Scrutinized | str) -> str | None:
    if isinstance(found, str):
        return found
    if found.is_unchanged:
        same = f"nothing differs from {found.scrutiny.base[:12]}, so nothing was compared"
        return f"{same}. For committed work, pass `--base REF`"
    return None


def _add_scrutiny(report: Report, found: Scrutinized | str) -> None:
    if isinstance(found, str) or found.is_unchanged:
        report.field("scrutiny", f"not run: {_why_not_compared(found)}")
        return
    concerns = found.scrutiny.concerns
    for concern in concerns[:_MOST_CONCERNS]:
        _add_concern(report, concern, found.details[concern])
    if len(concerns) > _MOST_CONCERNS:
        report.gap().line(faint(f"And {len(concerns) - _MOST_CONCERNS} more, which --json lists."))
    if found.scrutiny.blockers:
        report.gap().line(_WAY_ON)
    if concerns:
        report.gap()
    _add_summary(report, found.scrutiny)
    for waiver in found.waivers:
        count = len(waiver.concerns or waiver.tests)
        report.field("waived", f"{counted(count, 'concern')}: {waiver.reason}")


def _add_concern(report: Report, concern: Concern, details: Sequence[str]) -> None:
    label = "waived" if concern.waived else "advice"
    label = "blocks" if concern.blocking else label
    report.gap().line(verdict(label), f"  {concern.id}  ", faint(concern.place))
    message = concern.message
    if is_terminal():  # a program gets it on one line
        width = max(shutil.get_terminal_size().columns - 2, 40)
        message = textwrap.fill(message, width, break_long_words=False, break_on_hyphens=False)
    report.block(message)
    for line in details:
        report.line("    ", diff_line(line))


def _add_summary(report: Report, scrutiny: Scrutiny) -> None:
    concerns = counted(len(scrutiny.concerns), "concern") if scrutiny.concerns else "no concerns"
    report.field("scrutiny", f"{concerns} against {scrutiny.base[:12]}")
    if scrutiny.renames:
        report.field("renamed", named([f"{r.old} to {r.new}" for r in scrutiny.renames], 3))
    if scrutiny.proved:
        report.field("proved", named(scrutiny.proved, 3))
    if scrutiny.not_loaded:
        report.field("could not load on the base", named(scrutiny.not_loaded, 3))
    if scrutiny.lines:
        report.field("changed lines run", f"{scrutiny.lines.run} of {scrutiny.lines.changed}")
    if scrutiny.mutants and scrutiny.mutants.tried:
        report.field("mutants", scrutiny.mutants.extent)
    for unknown in scrutiny.unknown:
        report.line(Styled("unknown: ", "33"), unknown)
