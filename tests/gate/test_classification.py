"""The audit's rules, by their numbers in boulder/gate/classification.py."""

from datetime import UTC, datetime

import pytest

from boulder.config.project import Check
from boulder.evidence.statements import Change
from boulder.gate.classification import Commit, classify
from boulder.repo.fingerprints import Fingerprint
from tests.support.evidence import CHECKS, THEIRS, entry, record, result, run

NONE, VERIFIED, MOVED, COVERED = "no-record", "verified", "verified-before-merge", "covered"


class History:
    """Each commit adds one file, named by a letter. A tree is the letters so far."""

    def __init__(self, letters, brought=None, elsewhere=(), earlier_passes=None, trees=None):
        self.letters, self.earlier = letters, earlier_passes or {}
        self.trees = dict(enumerate(trees or [letters[: i + 1] for i in range(len(letters))]))
        brought = brought or {}
        self.records = [*elsewhere, *(each for records in brought.values() for each in records)]
        self.records += [each for passes in self.earlier.values() for each in passes.values()]
        self.commits = [
            Commit(c, datetime.now(UTC), c, {each.id: "blob" for each in brought.get(c, [])})
            for c in letters
        ]
        self.judged = classify(self.commits, self.trees, self.records, self)
        self.statuses = [commit.status for commit in self.judged]
        self.tasks = [commit.task for commit in self.judged]

    def fingerprints(self, stretches):
        assert all(stretch.start > 0 for stretch in stretches)
        return [Fingerprint(self.letters[s.start : s.stop], "here") for s in stretches]

    def touched(self, commits):
        return [{self.letters[commit]} for commit in commits]

    def earlier_passes(self, commit, records):
        required = {name: check.digest for name, check in CHECKS.items()}
        trusted = {each.id for each in records if each.status == "trusted"}
        offered = self.earlier.get(self.letters[commit], {})
        return required, {name: each for name, each in offered.items() if each.id in trusted}


def change(letters, base="gone", commits=None, place="here"):
    commits = len(letters) if commits is None else commits
    return Change(base=base, commits=commits, patch_id="", digest=letters, place=place)


def work(task, tree, changed, key=..., **fields):
    found = run(task, change=changed, **fields)
    return record(found, tree) if key is ... else record(found, tree, key)


def status_of(*results, **fields):
    return History("a", elsewhere=[record(each, "a") for each in results], **fields).statuses[0]


@pytest.mark.parametrize(("tree", "status"), [("abc", VERIFIED), ("elsewhere", MOVED)])
def test_1_only_trusted_records_count_and_the_others_are_told_from_none(tree, status):
    def judged(key):
        history = History("abcd", {"c": [work("T", tree, change("bc", "a"), key)]})
        return history.statuses, [c.id for c in history.judged if c.untrusted], history.tasks

    assert judged(...) == ([NONE, COVERED, status, NONE], [], [None, "T", "T", None])
    assert judged(THEIRS) == ([NONE] * 4, ["b", "c"], [None] * 4)
    assert judged(None) == ([NONE] * 4, [], [None] * 4)


def test_1_a_strangers_record_takes_nothing_from_a_trusted_one():
    ours, theirs = record(result(), "a"), record(result(entry("tests", "failed")), "a", THEIRS)
    [commit] = History("a", elsewhere=[ours, theirs]).judged
    assert (commit.status, commit.untrusted, commit.records) == (VERIFIED, False, [ours.id])
    [commit] = History("a", elsewhere=[ours, record(result(), "a", THEIRS)]).judged
    assert not commit.untrusted


def test_2_one_shard_of_two_does_not_verify_a_commit():
    assert status_of(result("tests"), result("lint")) == VERIFIED
    assert status_of(result("tests")) == status_of(result("lint")) == NONE


def test_2_the_newest_result_of_each_check_counts():
    older, failure, newer = result(), result(entry("tests", "failed")), result()
    assert status_of(older, failure) == status_of(failure, older) == NONE
    assert status_of(failure, newer) == status_of(newer, failure) == VERIFIED


def test_2_an_optional_check_may_pass_or_fail_but_a_required_one_keeps_its_definition():
    optional = entry("more", "failed", Check(run="false", required=False))
    assert status_of(result("tests", "lint", optional)) == VERIFIED
    assert status_of(result(entry("tests", check=Check(run="true")), "lint")) == NONE
    assert status_of(result(optional, required_checks={})) == NONE


def test_2_a_pass_on_the_same_inputs_stands_in():
    earlier = record(result(), "earlier")
    one, both = {"a": {"tests": earlier}}, {"a": dict.fromkeys(CHECKS, earlier)}
    affected = result(entry("tests", "unaffected"), "lint")
    assert status_of(affected, earlier_passes=one) == status_of(earlier_passes=both) == VERIFIED
    assert status_of(affected) == status_of(earlier_passes=one) == NONE
    assert status_of(result(entry("lint", "failed")), earlier_passes=both) == NONE
    assert status_of(earlier_passes={"a": {**both["a"], "optional": earlier}}) == VERIFIED


def test_2_a_strangers_pass_on_the_same_inputs_is_told_from_none():
    theirs = dict.fromkeys(CHECKS, record(result(), "earlier", THEIRS))
    [commit] = History("a", earlier_passes={"a": theirs}).judged
    assert (commit.status, commit.untrusted) == (NONE, True)


def test_2_a_commit_that_drops_a_check_is_verified_by_its_own_result_only():
    fewer = result("lint", required_checks={"lint": CHECKS["lint"].digest})
    own, earlier = record(fewer, "a"), record(result(), "earlier")
    [commit] = History("a", elsewhere=[own], earlier_passes={"a": {"tests": earlier}}).judged
    assert commit.basis == (own,)


def test_3_the_change_must_be_the_same_and_in_the_same_place():
    def status(changed):
        return History("ab", {"b": [work("T", "elsewhere", changed)]}).statuses[1]

    assert status(change("b")) == status(change("b", place=None)) == MOVED
    assert {status(change(other)) for other in "ax"} == {NONE}
    assert {status(change("b", place=other)) for other in ("above", "there")} == {NONE}
    assert status(None) == NONE


def test_3_the_commit_itself_must_have_brought_the_record():
    moved = work("T", "elsewhere", change("b"))
    assert History("ab", {"b": [moved]}).judged[1].basis == (moved,)
    assert History("abc", {"c": [moved]}).statuses == [NONE] * 3
    assert History("abc", elsewhere=[moved]).statuses == [NONE] * 3
    abandoned = work("T", "elsewhere", change("b"), outcome="abandoned")
    assert History("ab", {"b": [abandoned]}).statuses == [NONE] * 2


@pytest.mark.parametrize("recorded", [0, 1, 3])
def test_4_uncommitted_work_may_have_become_eight_more_commits(recorded):
    def statuses(extra):
        letters = "abcdefghijklmnop"[: 1 + recorded + extra]
        moved = work("T", "elsewhere", change(letters[1:], commits=recorded))
        return History(letters, {letters[-1]: [moved]}).statuses

    assert statuses(8) == [NONE, *[COVERED] * (recorded + 7), MOVED]
    assert set(statuses(9)) == {NONE}


def test_4_a_change_covers_only_its_own_commits():
    history = History("abcd", {"d": [work("T", "abcd", change("cd", "b"))]})
    assert history.statuses == [NONE, NONE, COVERED, VERIFIED]
    assert history.judged[2].basis == history.judged[3].basis


def test_4_a_rebase_that_kept_the_tree_still_covers_the_inner_commits():
    assert History("abc", {"c": [work("T", "abc", change("bc"))]}).tasks == [None, "T", "T"]
    assert History("abc", {"c": [work("T", "abc", change("x"))]}).tasks == [None, None, "T"]


def test_4_a_rebased_branch_covers_what_it_had_before_its_run():
    moved = work("T", "elsewhere", change("d"), branch_changes=[change("bcd")])
    assert History("abcd", {"d": [moved]}).statuses == [NONE, COVERED, COVERED, MOVED]


def test_4_the_search_ends_with_the_whole_change():
    moved = work("T", "elsewhere", change("d", commits=2), branch_changes=[change("cd", commits=1)])
    assert History("abcd", {"d": [moved]}).statuses == [NONE, NONE, NONE, MOVED]


def test_4_a_revert_does_not_account_for_what_it_reverts():
    brought = {"b": [work("T", "ab", change("b", "a"))]}
    history = History("abcd", brought, trees=["a", "ab", "abc", "ab"])
    assert history.statuses == [NONE, VERIFIED, NONE, VERIFIED]
    assert history.tasks == [None, "T", None, None]


def test_4_nor_does_a_pass_that_stands_in():
    earlier = work("T", "elsewhere", change("x", "a"))
    history = History(
        "abc", elsewhere=[earlier], earlier_passes={"c": dict.fromkeys(CHECKS, earlier)}
    )
    assert (history.statuses, history.tasks) == ([NONE, NONE, VERIFIED], [None] * 3)


@pytest.mark.parametrize("is_rebased", [False, True])
def test_5_each_of_two_runs_on_a_branch_keeps_its_commits(is_rebased):
    trees, bases = (("x", "y"), "yz") if is_rebased else (("abc", "abcde"), "ac")
    first = work("First", trees[0], change("bc", bases[0]))
    whole = [change("bcde", bases[0])]
    second = work("Second", trees[1], change("de", bases[1]), branch_changes=whole)
    tasks = History("abcde", {"c": [first], "e": [second]}).tasks
    assert tasks == [None, "First", "First", "Second", "Second"]


def test_5_a_commit_that_ci_verified_has_the_task_that_it_brought():
    brought, by_ci = work("T", "elsewhere", change("b")), record(result(), "ab")
    commit = History("ab", {"b": [brought]}, [by_ci]).judged[1]
    assert (commit.status, commit.task, commit.records) == (VERIFIED, "T", [brought.id, by_ci.id])


def test_5_a_squash_has_each_runs_task_but_no_superseded_or_stray_one():
    def other(task, file="b"):
        return work(task, "elsewhere", change("x"), changed_files=[file])

    first, amended, stray = other("First"), other("Before the amend"), other("Stray", "z")
    last = work("Last", "elsewhere", change("b"), changed_files=["b"], supersedes=amended.id)
    commit = History("ab", {"b": [first, amended, stray, last]}).judged[1]
    assert (commit.tasks, commit.records) == (["Last", "First"], [last.id, first.id])
    assert History("ab", {"b": [first, last]}).judged[1].tasks == ["Last", "First"]
    assert History("ab", {"b": [first, amended]}).judged[1].tasks == []


def test_6_a_quick_look_counts_only_from_the_day_when_scrutiny_was_optional():
    assert status_of(result(scrutiny_skipped=True)) == NONE
    assert status_of(result(scrutiny_skipped=True, version=1)) == VERIFIED
    assert status_of(result(scrutiny=None, version=1)) == VERIFIED
    assert status_of(result(), result(entry("tests", "failed"), scrutiny_skipped=True)) == NONE
