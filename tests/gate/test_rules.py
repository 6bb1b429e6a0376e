"""The rules of trust on evidence, by their numbers in boulder/gate/rules.py."""

from dataclasses import replace

import pytest

from boulder.config.project import Check, Config, ScrutinySettings
from boulder.evidence.keys import public_key
from boulder.evidence.records import Record
from boulder.evidence.statements import Concern, Counts, HeldInputs, Scrutiny, Waiver
from boulder.gate.rules import judge
from tests.support.evidence import CHECKS, THEIRS, entry, record, result, run
from tests.support.gate import PLAIN, findings, said, submission

ACCEPTED = "policy_change_accepted info"
COUNTED = entry("tests", tests=Counts(passed=1, failed=0, skipped=0))
ALTERED = Record("x", "invalid", problem="It was altered.")
WAIVER = Waiver(reason="The rule has changed", tests=["test_limit"])


def passed(**fields):
    return record(result(**fields))


def failed():
    return record(result(entry("tests", "failed")))


def scrutinized(base="base", key=..., examined=("tests",), unsound=(), concerns=(), **fields):
    scrutiny = Scrutiny(base=base, examined=[*examined], unsound=[*unsound], concerns=[*concerns])
    problems = [concern.message for concern in concerns if concern.blocking]
    found = result(COUNTED, "lint", scrutiny=scrutiny, **{"problems": problems} | fields)
    return record(found) if key is ... else record(found, key=key)


def concern(**fields):
    return Concern(**{"id": "tests.contradicted", "message": "Is that meant?"} | fields)


def test_1_a_branch_that_is_behind_meets_the_bases_newer_check():
    older, only_tests = Config(checks={"tests": CHECKS["tests"]}), record(result("tests"))
    assert said(only_tests, base=older) == []
    assert said(only_tests, fork=older) == ["check_missing"]
    assert said(fork=older) == []


def test_1_a_base_that_requires_nothing_fails():
    optional = Config(checks={"tests": Check(run="pytest", required=False)})
    assert said(base=Config(), change=PLAIN) == said(base=optional) == ["no_policy"]
    assert said(base=Config(), change=PLAIN, accept_policy_change=True) == [ACCEPTED] * 2
    assert said(base=Config(), accept_policy_change=True) == ["no_policy"]


def test_2_only_a_trusted_signature_counts():
    theirs, key = record(result(), key=THEIRS), [public_key(THEIRS)]
    assert said(passed()) == []
    assert said(record(result(), key=None)) == ["unsigned"]
    assert said(theirs) == said(theirs, keys_retired=key, keys_added=key) == ["untrusted_key"]
    assert said(theirs, keys_added=key) == ["self_trusted_key"]
    assert said(record(result("tests")), record(result("lint"), key=THEIRS)) == ["check_missing"]
    assert said(pipeline=[record(result(), key=None)]) == []


def test_2_an_altered_record_fails_the_change_that_brings_it():
    assert said(passed(), ALTERED) == said(ALTERED) == ["record_altered"]
    assert said(passed(), pipeline=[ALTERED]) == ["record_altered"]
    assert said(passed(), ALTERED, inherited=frozenset("x")) == []


def test_2_the_judgment_keeps_each_objection_for_the_reviewers_page():
    assert judge(submission(passed())).findings == []
    assert [each.id for each in judge(submission(ALTERED)).findings] == ["gate.record_altered"]


def test_3_the_pass_is_for_this_very_tree():
    for tree in ("another", "was another"):
        other = record(result(), tree)
        assert said(other) == said(pipeline=[other]) == ["stale"]
        assert said(other, inherited=frozenset({other.id})) == ["no_result"]
    assert said(record(run(outcome="abandoned"))) == ["no_result"]


def test_3_one_shard_of_two_is_not_enough():
    shards = [record(result(name)) for name in CHECKS]
    assert said(*shards) == said(pipeline=shards) == said(shards[0], pipeline=shards[1:]) == []
    for shard in shards:
        assert said(shard) == said(pipeline=[shard]) == ["check_missing"]


@pytest.mark.parametrize("other", ["true", "false", "exit 0", ":"])
def test_3_the_pass_has_the_bases_definition(other):
    hollow = record(result(entry("tests", check=Check(run=other)), "lint"))
    assert said(hollow) == said(passed(), pipeline=[hollow]) == ["definition_differs"]
    assert said(passed(), record(result(entry("tests", "failed", Check(run=other))))) == []


def test_3_a_failed_result_vouches_for_none_of_its_checks():
    assert said(passed(problems=["The tree changed."])) == ["failed"] * 2
    assert said(record(result(entry("tests", "not-run"), "lint"))) == ["failed"]


def test_4_a_failure_in_this_pipeline_outranks_a_newer_signed_pass():
    failure = failed()
    assert said(passed(), pipeline=[passed()]) == []
    assert said(passed(), pipeline=[failure]) == ["failed"]


def test_4_a_pass_in_this_pipeline_outranks_a_newer_signed_failure():
    in_pipeline = passed()
    assert said(failed(), pipeline=[in_pipeline]) == []


def test_4_the_newest_signed_result_counts_in_whatever_order_they_are_found():
    older, failure, newer = passed(), failed(), passed()
    assert said(older, failure) == said(failure, older) == ["failed"]
    assert said(failure, newer) == said(newer, failure) == []
    assert judge(submission(older, newer)).basis == dict.fromkeys(CHECKS, newer)


def test_5_a_pass_on_the_same_inputs_stands_in_unless_this_tree_has_failed():
    earlier = record(result(), "earlier")
    assert said(earlier, earlier_passes=dict.fromkeys(CHECKS, earlier)) == []
    assert said(earlier, earlier_passes={"tests": earlier}) == ["stale"]
    assert said(record(result("lint")), earlier_passes={"tests": earlier}) == []
    assert said(failed(), earlier_passes=dict.fromkeys(CHECKS, earlier)) == ["failed"]


def test_5_a_results_own_word_that_a_check_is_unaffected_counts_for_nothing():
    skipped = [record(result(entry("tests", "unaffected"), "lint"))]
    assert said(pipeline=skipped, earlier_passes={"tests": record(result(), "earlier")}) == []
    assert said(pipeline=skipped) == ["check_missing"]


@pytest.mark.parametrize("lacking", [passed(scrutiny=None), scrutinized("another base")])
def test_6_a_pass_is_scrutinized_against_this_base(lacking):
    assert said(scrutinized()) == said(scrutinized(examined=[])) == []
    assert said(lacking) == ["not_scrutinized"] * 2
    assert said(lacking, accept_policy_change=True) == [ACCEPTED] * 2
    assert said(lacking, bases={"tests": None, "lint": {"base"}}) == ["not_scrutinized"]
    assert said(scrutinized(), pipeline=[lacking]) == []


def test_6_what_an_earlier_release_could_not_compare_is_no_pass():
    [finding] = findings(scrutinized(unsound=["tests"]))
    assert (finding.id, finding.severity) == ("gate.failed", "fail")
    assert "tests.not_compared: tests could not be compared" in finding.message


def test_6_scrutiny_from_before_a_failure_is_spent():
    records = [scrutinized(), failed(), passed(scrutiny=None)]
    assert said(records[0], records[2]) == []
    assert said(*records) == ["not_scrutinized"]


def test_6_a_quick_look_counts_for_nothing():
    failure, quick = failed(), passed(scrutiny_skipped=True)
    assert said(quick) == said(quick, bases=dict.fromkeys(CHECKS)) == ["not_scrutinized"] * 2
    assert said(scrutinized(), pipeline=[quick]) == []
    assert "failed" in said(failure, quick)
    assert "failed" in said(failure, pipeline=[quick])


def test_6_a_quick_look_that_fails_still_counts():
    good = scrutinized()
    bad = record(result(entry("tests", "failed"), scrutiny_skipped=True))
    assert said(good, bad) == ["failed"]


def test_7_a_waiver_needs_a_maintainer_unless_both_sides_take_the_authors_word():
    waived, authors = scrutinized(waivers=[WAIVER]), replace(PLAIN, waivers="author")
    assert said(waived) == said(waived, base=authors, change=PLAIN) == ["waived"]
    assert said(waived, change=authors) == ["policy_relaxed", "waived"]
    assert said(waived, base=authors) == ["waived warn"]
    assert "--accept-waivers" in findings(waived)[0].message
    assert said(waived, accept_policy_change=True) == [ACCEPTED]
    [let_through] = findings(waived, accept_waivers=True)
    assert (let_through.id, let_through.severity) == ("gate.waiver_accepted", "info")
    assert "test_limit" in let_through.message
    assert WAIVER.reason in let_through.message


def test_7_accepting_waivers_accepts_nothing_else():
    waived, accepting = scrutinized(waivers=[WAIVER]), {"accept_waivers": True}
    assert said(waived, changed=[".env"], **accepting) == ["protected_path", "waiver_accepted info"]
    assert said(scrutinized(concerns=[concern(blocking=True)]), **accepting) == ["failed"] * 2
    theirs = scrutinized(key=THEIRS, waivers=[WAIVER])
    assert said(theirs, pipeline=[scrutinized(key=None, waivers=[WAIVER])], **accepting) == [
        "untrusted_key"
    ]


def test_7_a_waiver_signed_by_an_untrusted_key_counts_for_nothing():
    pipeline = [scrutinized(key=None, waivers=[WAIVER])]
    ours, theirs = scrutinized(waivers=[WAIVER]), scrutinized(key=THEIRS, waivers=[WAIVER])
    assert said(ours, pipeline=pipeline) == said(ours, theirs, pipeline=pipeline) == ["waived"]
    assert said(pipeline=pipeline) == said(theirs, pipeline=[ours]) == ["waived"]
    assert said(theirs, pipeline=pipeline) == ["untrusted_key"]
    assert said(theirs, passed(), pipeline=pipeline) == ["untrusted_key"]
    assert said(theirs, pipeline=pipeline, accept_policy_change=True) == [ACCEPTED]


def test_7_a_later_pass_does_not_hide_a_waiver():
    earlier = record(run(result=result(waivers=[WAIVER])), "earlier")
    assert "waived" in said(earlier, passed(scrutiny=None))
    assert said(scrutinized(waivers=[WAIVER]), passed(scrutiny=None)) == ["waived"]
    assert said(scrutinized(waivers=[WAIVER]), scrutinized("another base")) == ["waived"]


@pytest.mark.parametrize(("waived", "other"), [("tests", "lint"), ("lint", "tests")])
def test_7_a_waiver_is_shown_whichever_shard_has_it(waived, other):
    shard, rest = record(result(waived, waivers=[WAIVER])), record(result(other))
    assert said(pipeline=[shard, rest]) == ["waived"]
    merged = record(result(other), "earlier")
    stands_in = {"inherited": frozenset({merged.id}), "earlier_passes": {other: merged}}
    assert said(merged, pipeline=[shard], **stands_in) == ["waived"]


def test_7_only_the_newest_scrutinized_pass_says_what_is_waived():
    def unscrutinized():
        return record(result(COUNTED, scrutiny=None))

    older = scrutinized(waivers=[WAIVER])
    assert said(pipeline=[older, unscrutinized(), record(result("lint"))]) == ["waived"]
    assert said(pipeline=[older, scrutinized(), unscrutinized()]) == []


def test_7_a_waiver_that_has_merged_or_is_no_longer_needed_is_not_shown():
    earlier = record(run(result=result(waivers=[WAIVER])), "earlier")
    assert said(earlier, scrutinized()) == said(earlier, record(run(supersedes=earlier.id))) == []
    assert said(record(result(waivers=[WAIVER]), "earlier", THEIRS), passed()) == []
    merged = {
        "inherited": frozenset({earlier.id}),
        "earlier_passes": dict.fromkeys(CHECKS, earlier),
    }
    assert said(earlier, **merged) == []


def test_8_a_concern_that_only_the_bases_newer_policy_blocks():
    lenient = replace(PLAIN, scrutiny=ScrutinySettings(advise=["tests.contradicted"]))
    advised = scrutinized(concerns=[concern()])
    assert said(advised, base=lenient) == []
    assert said(advised, pipeline=[passed(scrutiny=None)], fork=lenient) == ["failed"]
    assert said(advised, fork=lenient) == ["failed"]
    assert said(advised, fork=lenient, accept_policy_change=True) == [ACCEPTED]
    assert said(scrutinized(concerns=[concern(waived=True)]), fork=lenient) == []
    assert said(scrutinized(concerns=[concern(id="tests.hollow")]), fork=lenient) == []


def test_10_absent_paths_and_caveats_reach_the_gate():
    partial = passed(absent=["tests/"])
    assert said(partial) == ["partial_tree"]
    assert said(partial, accept_policy_change=True) == [ACCEPTED]
    assert said(partial, passed()) == []
    held = [entry(name, inputs=HeldInputs(patterns=["api/"], digest="d")) for name in CHECKS]
    assert said(record(result(*held, absent=["web/"]))) == []
    assert "tests/" in findings(partial)[0].message
    assert said(passed(caveats=["run.sh is executable only here."])) == ["caveat warn"]


def test_11_a_maintainer_accepts_a_result_that_failed_only_on_concerns():
    asked = scrutinized(concerns=[concern(blocking=True)])
    assert said(pipeline=[asked]) == ["failed"] * 2
    assert "--accept-policy-change" in findings(pipeline=[asked])[0].message
    assert "--accept-policy-change" not in findings(failed())[0].message
    [let_through] = findings(pipeline=[asked], accept_policy_change=True)
    assert let_through.severity == "info"
    assert "Is that meant?" in let_through.message


def test_11_and_nothing_worse():
    asking = [concern(blocking=True)]
    worse = scrutinized(concerns=asking, problems=["Is that meant?", "The tree changed."])
    assert said(worse, accept_policy_change=True) == ["failed"] * 2
    assert said(failed(), record(result("lint")), accept_policy_change=True) == ["failed"]
    assert said(record(result(), key=THEIRS), accept_policy_change=True) == ["untrusted_key"]
    hollow = record(result(entry("tests", check=Check(run="true")), "lint"))
    assert "definition_differs" in said(
        scrutinized(concerns=asking), pipeline=[hollow], accept_policy_change=True
    )
    assert said(passed(), ALTERED, accept_policy_change=True) == ["record_altered"]
    assert said(record(result("lint")), accept_policy_change=True) == ["check_missing"]


@pytest.mark.parametrize("status", ["not-run", "timeout"])
def test_11_a_check_that_did_not_pass_is_not_accepted_with_the_concerns(status):
    asked = scrutinized(concerns=[concern(blocking=True)]).result
    asked = asked.replace(configuration=[COUNTED, entry("lint", status)])
    assert said(record(asked), accept_policy_change=True) == ["failed", ACCEPTED]
