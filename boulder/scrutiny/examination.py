"""Putting each rule of scrutiny to each check that the change bears on."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from boulder.checks.outcomes import Outcome
from boulder.config.project import Check
from boulder.repo.git import Git
from boulder.repo.history import tree_ids
from boulder.repo.progress import Progress
from boulder.repo.tree import Tree
from boulder.runs.project import Repo
from boulder.scrutiny.answers import Answer, Raised
from boulder.scrutiny.change.reading import Change, Version, read_change
from boulder.scrutiny.inquiry import Inquiry
from boulder.scrutiny.kinds import is_linter, is_same, running_tests
from boulder.scrutiny.rules import lines
from boulder.scrutiny.rules.canary import cannot_fail
from boulder.scrutiny.rules.ignored import ignored_sources
from boulder.scrutiny.rules.new_tests import counted_tests, new_tests, unproven
from boulder.scrutiny.rules.old_tests import old_tests, tests_no_longer_reported
from boulder.scrutiny.rules.settings import looser_settings
from boulder.scrutiny.suite import Rule, Setting, Suite
from boulder.scrutiny.tells import tells
from boulder.scrutiny.trials import open_trials

_ABOUT_TESTS = (lines.coverage, old_tests, new_tests, cannot_fail, ignored_sources, counted_tests)
_THREADS = 16
_log = logging.getLogger(__name__)


def examine(
    repo: Repo,
    inquiry: Inquiry,
    base: str,
    git: Git,
    tree: Tree,
    outcomes: Sequence[Outcome],
    progress: Progress,
) -> Answer:
    checks: dict[Version, Mapping[str, Check]] = {
        "base": inquiry.policy.base.checks or repo.checks,
        "new": repo.checks,
    }
    ran = [outcome for outcome in outcomes if _is_comparable(outcome)]
    testing = running_tests(ran, len(repo.checks))
    change = read_change(git, base, tree.id, checks["base"], inquiry.policy.test_paths)
    answer = Answer(examined=[outcome.name for outcome in testing])
    _log.debug("%d changed files are on the test side or the code side", len(change.files))
    if not change.files and _are_same(checks["base"], checks["new"]):
        return answer
    logs, base_tree = repo.results.new_log_folder(), tree_ids(git, [base])[0]
    network_of = partial(inquiry.policy.network_of, granted=inquiry.network)
    with open_trials(git, base, tree.id, logs, progress, inquiry.jobs) as trials:
        setting = Setting(trials, repo.state, change, base, base_tree, checks, outcomes, network_of)
        answer.add(_ask_all(setting, list(_questions(setting, ran, testing))))
        answer.isolation = trials.way.name if trials.way else None
    return _about_the_whole_change(answer, change, testing)


def _is_comparable(outcome: Outcome) -> bool:
    """An optional check that failed may have stopped early. One that skipped all has not."""
    return outcome.passed or (outcome.status == "not-run" and outcome.cases is not None)


def _are_same(before: Mapping[str, Check], now: Mapping[str, Check]) -> bool:
    return all(is_same(now.get(name), check) for name, check in before.items())


def _questions(
    setting: Setting, ran: list[Outcome], testing: list[Outcome]
) -> Iterator[tuple[Suite, Rule]]:
    for outcome in ran:
        suite = Suite(setting, outcome)
        if not suite.files and not suite.is_redefined:
            continue
        if outcome in testing:
            yield from ((suite, rule) for rule in _ABOUT_TESTS)
        elif suite.changes_runner and (suite.is_redefined or not is_linter(outcome)):
            yield suite, tests_no_longer_reported
        if is_linter(outcome):
            yield suite, looser_settings
    for name, check in setting.checks["base"].items():
        if name not in setting.checks["new"] and not setting.is_shard:
            removed = Outcome(name, check, "not-run", cases=[])
            if not is_linter(Outcome(name, check, "not-run")):
                yield Suite(setting, removed), old_tests


def _ask_all(setting: Setting, questions: list[tuple[Suite, Rule]]) -> Answer:
    answer = Answer()
    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            asked = [pool.submit(suite.answer, rule) for suite, rule in questions]
            read = [Raised(concern) for concern in tells(setting.change)]
            for future in asked:
                answer.add(future.result())
        except BaseException:
            setting.trials.stop()
            raise
    return answer.add(Answer(raised=read))


def _about_the_whole_change(answer: Answer, change: Change, testing: list[Outcome]) -> Answer:
    if any(file.code_lines for file in lines.measured(change.files)):
        answer.raised += unproven(answer)
    answer.proved = [test for test in answer.proved if test not in answer.unproved]
    answer.not_loaded = [test for test in answer.not_loaded if test not in answer.unproved]
    answer.raised += lines.untested(change.files, answer.coverage)
    answer.lines = lines.line_counts(change.files, answer.coverage)
    answer.unexercised = lines.unexercised(change.files, answer.coverage, answer.spoken_for)
    if testing and not answer.misses_lines:
        answer.unknown += lines.unmeasured(change.files, answer.coverage)
    return answer
