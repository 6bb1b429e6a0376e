"""The one answer for a touched old test."""

from itertools import product

import pytest

from boulder.scrutiny.comparison import Evidence, fate

STATUSES = ("passed", "failed", "skipped", "missing")
FAILS = ("failed",) * 3
EVERY_MIX = [
    Evidence(base, tries, own, control, is_skip_left_alone, was_idle)
    for base, own, control in product(STATUSES, repeat=3)
    for count in range(4)
    for tries in product(STATUSES, repeat=count)
    for is_skip_left_alone, was_idle in product([False, True], repeat=2)
]


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (Evidence("passed", FAILS, "passed", "passed"), "contradicted"),
        (Evidence("failed", FAILS, "passed", "passed"), "contradicted"),
        (Evidence("passed", FAILS, "missing", "missing"), "contradicted"),
        (Evidence("passed", FAILS[:2], "passed", "passed"), "not_compared"),
        (Evidence("passed", FAILS, "passed", "skipped"), "not_compared"),
        (Evidence("missing", FAILS, "passed", "passed"), "not_compared"),
        (Evidence("passed", ("failed", "missing", "failed"), "passed", "passed"), "not_compared"),
        (Evidence("passed", ("passed",), "skipped", "missing", True, True), "weakened"),
        (Evidence("failed", ("passed",), "missing", "missing"), "weakened"),
        (Evidence("passed", ("failed", "passed"), "passed", "missing"), "holds"),
        (Evidence("missing", ("passed",), "passed", "missing"), "holds"),
        (Evidence("missing", ("passed",), "missing", "missing"), "not_compared"),
        (Evidence("skipped", ("skipped",), "skipped", "missing", True), "holds"),
        (Evidence("skipped", ("skipped",), "skipped", "missing"), "not_compared"),
        (Evidence("skipped", ("skipped",), "passed", "passed", True), "not_compared"),
        (Evidence("skipped", ("failed",), "skipped", "missing", True, True), "not_compared"),
        (Evidence("skipped", ("skipped",), "passed", "passed", was_idle=True), "holds"),
        (Evidence("skipped", ("skipped",), "missing", "missing", was_idle=True), "holds"),
        (Evidence("skipped", ("skipped",), "passed", "skipped", was_idle=True), "not_compared"),
        (Evidence("passed", ("skipped",), "passed", "passed", was_idle=True), "not_compared"),
    ],
)
def test_the_answer(seen, expected):
    assert fate(seen) == expected


def test_no_mix_of_outcomes_holds_without_the_evidence_for_it():
    holding = [seen for seen in EVERY_MIX if fate(seen) == "holds"]
    for seen in holding:
        still_passes = "passed" in seen.tries and seen.own == "passed"
        never_ran = seen.base in ("skipped", "missing") and "failed" not in seen.tries
        skipped_as_before = seen.own == "skipped" and seen.is_skip_left_alone
        trials_are_true = seen.own != "passed" or seen.control == "passed"
        assert still_passes or (
            never_ran and (skipped_as_before or (seen.was_idle and trials_are_true))
        ), seen
    assert 0 < len(holding) < len(EVERY_MIX) / 2


def test_no_test_is_accused_on_the_word_of_a_trial_that_differs_from_the_users_run():
    for seen in EVERY_MIX:
        if seen.own == "passed" != seen.control:
            assert fate(seen) in ("holds", "not_compared"), seen
