"""Questioning a change whose checks have passed, from the base to what blocks."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from boulder.checks.outcomes import Outcome
from boulder.config.policy import Policy
from boulder.config.project import Check
from boulder.evidence.statements import (
    Concern,
    MutantCounts,
    Renamed,
    Scrutiny,
    Waiver,
    without_discredited,
)
from boulder.redaction.redactor import Cleaner
from boulder.repo.fingerprints import edits_by_file, short_digest
from boulder.repo.history import tree_ids
from boulder.repo.process import Progress
from boulder.repo.tree import FrozenTree
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.scrutiny.findings import Finding
from boulder.scrutiny.passes import is_same, running_tests
from boulder.scrutiny.rules import kinds, rules
from boulder.scrutiny.waivers import identity, known_waivers, waived, waiver_for, with_digest
from boulder.scrutiny.watch import StaleWatch, Usage

if TYPE_CHECKING:
    from boulder.scrutiny.change import Change
    from boulder.scrutiny.examination import Summary

_log = logging.getLogger(__name__)
# More would keep a `verify` whose checks fail from ending.
_MOST_PARSED_AHEAD = 50
# A result must stay small enough to record.
_MOST_OF_A_KIND = 200
_MOST_NAMES = 2000


@dataclass(frozen=True)
class Terms:
    """What a change is held against: a base and its policy, and the flags of `verify`."""

    base: str
    policy: Policy
    run: Run | None = None
    ref: str | None = None
    waive: str | None = None
    jobs: int | None = None
    network: bool = False


@dataclass(frozen=True)
class Scrutinized:
    """What goes into the result, with each concern's details for the terminal."""

    scrutiny: Scrutiny
    waivers: list[Waiver] = field(default_factory=list)
    details: Mapping[Concern, Sequence[str]] = field(default_factory=dict)
    is_unchanged: bool = False


def read_ahead(repo: Repo, base: str, policy: Policy, tree: FrozenTree) -> "Future[Change] | None":
    """Start to load the rules and read the change, unless there is none. It needs no outcome."""
    old_checks = policy.base.checks or repo.checks
    if tree_ids(tree.git, [base]) == [tree.id] and _are_same(old_checks, repo.checks):
        return None

    def read() -> "Change":
        from boulder.scrutiny.change import read_change

        change = read_change(tree.git, base, tree.id, old_checks, policy.test_paths)
        if 0 < len(change.files) <= _MOST_PARSED_AHEAD:
            _log.debug("%d rules, %d edited tests", len(rules()), len(change.tests))
        return change

    pool = ThreadPoolExecutor(1)
    reading = pool.submit(read)
    pool.shutdown(wait=False)
    return reading


def scrutinize(
    repo: Repo,
    terms: Terms,
    reading: "Future[Change] | None",
    tree: FrozenTree,
    outcomes: Sequence[Outcome],
    usage: Usage,
    progress: Progress,
) -> Scrutinized:
    """Put every rule to the change, and weigh what they find by the policy and the waivers."""
    git = tree.git
    compared = [outcome for outcome in outcomes if _is_comparable(outcome)]
    testing = running_tests(compared, len(repo.checks))
    examined = [outcome.name for outcome in testing]
    scrutiny = Scrutiny(base=terms.base, examined=examined, mutants=MutantCounts())
    if reading is None:
        return Scrutinized(scrutiny, is_unchanged=True)
    change, old_checks = reading.result(), terms.policy.base.checks or repo.checks
    if not change.files and _are_same(old_checks, repo.checks):
        return Scrutinized(scrutiny)

    from boulder.runs.rewrites import suspects
    from boulder.scrutiny.examination import Examination
    from boulder.scrutiny.suite import Setting
    from boulder.scrutiny.trials import open_trials

    [base_tree] = tree_ids(git, [terms.base])
    logs = repo.results.new_log_folder()
    with open_trials(git, terms.base, tree.id, logs, progress, terms.jobs) as trials:
        setting = Setting(
            trials=trials,
            state=repo.state,
            change=change,
            base_commit=terms.base,
            base_tree=base_tree,
            checks={"base": old_checks, "new": repo.checks},
            outcomes=outcomes,
            network_of=partial(terms.policy.network_of, granted=terms.network),
            started_python=bool(usage.processes),
        )
        unseen = suspects(repo, terms.run, terms.base)
        exam = Examination(setting, compared, testing, usage, terms.policy.most_mutants, unseen)
        findings = exam.findings(rules())
    scrutiny = scrutiny.replace(isolation=trials.way.name if trials.way else None)

    known = []
    if any(terms.policy.blocks(each.concern.id) for each in findings):
        edits = edits_by_file(git, terms.base, tree.id)
        findings = [with_digest(each, terms.policy, edits) for each in findings]
        known = known_waivers(repo, terms.run, terms.ref, terms.base, git, tree)
    cleaner = repo.cleaner(terms.run, scan=bool(terms.waive))
    return weigh(
        _summed_up(scrutiny, exam.summary, findings, cleaner), findings, terms, known, cleaner
    )


def used_stale_files(watch: StaleWatch, read: Collection[str]) -> bool:
    """Return whether a pass that read these files must not be reused, but run and watched."""
    if not watch.diff.entries:
        return False
    from boulder.scrutiny.rules.stale_build import stale_builds
    from boulder.scrutiny.rules.stale_install import stale_installs

    usage = watch.usage_of_reused(read)
    return any(stale_builds(usage)) or any(stale_installs(usage, unknown=[]))


def weigh(
    scrutiny: Scrutiny,
    findings: Sequence[Finding],
    terms: Terms,
    known: Sequence[Waiver],
    cleaner: Cleaner,
) -> Scrutinized:
    """Decide which findings block: the policy first, then the known waivers, then a new one."""
    findings = sorted(_grouped(_distinct(findings)), key=partial(_reading_order, terms.policy))
    concerns = _redacted([each.concern for each in findings], cleaner)
    concerns = [each.replace(blocking=terms.policy.blocks(each.id)) for each in concerns]
    concerns, waivers = waived(concerns, known)
    if terms.waive:
        concerns, new = waived(concerns, [waiver_for(concerns, cleaner.clean(terms.waive))])
        waivers += new
    details = {concern: each.details for concern, each in zip(concerns, findings, strict=True)}
    return Scrutinized(scrutiny.replace(concerns=concerns), waivers, details)


def _are_same(old_checks: Mapping[str, Check], new_checks: Mapping[str, Check]) -> bool:
    return all(is_same(new_checks.get(name), check) for name, check in old_checks.items())


def _is_comparable(outcome: Outcome) -> bool:
    """An optional check that failed may have stopped early. One that skipped all has not."""
    return outcome.passed or (outcome.status == "not-run" and outcome.cases is not None)


def _summed_up(
    scrutiny: Scrutiny, summary: "Summary", findings: Sequence[Finding], cleaner: Cleaner
) -> Scrutiny:
    moved = set(summary.added) & set(summary.removed)
    names = {
        "proved": without_discredited(summary.proved, (each.concern for each in findings)),
        "not_loaded": summary.not_loaded,
        "added": [test for test in summary.added if test not in moved],
        "removed": [test for test in summary.removed if test not in moved],
        "unexercised": summary.unexercised,
        "unknown": summary.unknown,
    }
    texts = {key: list(dict.fromkeys(each))[:_MOST_NAMES] for key, each in names.items()}
    renames = cleaner.clean([list(pair) for pair in summary.renames[:_MOST_NAMES]])
    scrutiny = scrutiny.replace(renames=[Renamed(old=old, new=new) for old, new in renames])
    mutants = sum(summary.mutants, MutantCounts())
    return scrutiny.replace(lines=summary.lines, mutants=mutants, **cleaner.clean(texts))


def _distinct(findings: Sequence[Finding]) -> list[Finding]:
    """Two checks may run the same test. If it fails in two ways, a person sees both."""
    first: dict[object, Finding] = {}
    for each in findings:
        concern = each.concern
        subject = concern.test or (concern.path, concern.line)
        first.setdefault((concern.id, subject, concern.digest), each)
    return list(first.values())


def _grouped(findings: list[Finding]) -> list[Finding]:
    """Past a limit, each file has one concern of a kind."""
    of_a_kind = Counter(each.concern.id for each in findings)
    groups: dict[object, list[Finding]] = {}
    for position, each in enumerate(findings):
        is_many = of_a_kind[each.concern.id] > _MOST_OF_A_KIND
        key = (each.concern.id, each.concern.path) if is_many else position
        groups.setdefault(key, []).append(each)
    return [_as_one(group) for group in groups.values()]


def _as_one(group: list[Finding]) -> Finding:
    first, *rest = group
    if not rest:
        return first
    message = f"{first.concern.message} So it is with {len(rest)} more in that file."
    test = f"{first.concern.test or first.concern.path} and {len(rest)} more"
    digest = short_digest(*sorted(repr(identity(each.concern)) for each in group))
    return replace(first, concern=first.concern.replace(message=message, test=test, digest=digest))


def _reading_order(policy: Policy, finding: Finding) -> tuple[bool, int, str, int]:
    concern = finding.concern
    rank = list(kinds()).index(concern.id)
    return not policy.blocks(concern.id), rank, concern.path or "", concern.line or 0


def _redacted(concerns: list[Concern], cleaner: Cleaner) -> list[Concern]:
    """Redact the concerns, but not their digests, which may look like secrets."""
    cleaned = cleaner.clean([concern.replace(digest=None).to_json() for concern in concerns])
    return [
        Concern(**fields).replace(digest=concern.digest)
        for concern, fields in zip(concerns, cleaned, strict=True)
    ]
