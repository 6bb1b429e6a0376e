"""What one run of a test under a mutant says of it."""

import pytest

from boulder.checks.outcomes import Case, Exit
from boulder.languages.source import parse
from boulder.scrutiny.assertions import asks_little
from boulder.scrutiny.mutants.judging import Run, effect_of, fate_of_mutant, misses, notices

CASE = Case("test", "passed")


def exits(text):
    return [Exit(int(each[0]), *each[2:].split(":")) for each in text.split()]


@pytest.mark.parametrize(
    ("expected", "got", "effect"),
    [
        ("1:int:5", "1:int:5", "same"),
        ("1:int:5", "1:int:6", "other value"),
        ("1:int:5", "1:none:0", "failure"),
        ("1:int:5", "1:error:0", "failure"),
        ("1:int:5", "1:str:5", "failure"),
        ("1:error:0", "1:int:5", "recovery"),
        ("1:none:0", "1:error:0", "failure"),
        ("1:none:0", "1:none:0", "unknown"),
        ("1:int:?", "1:int:?", "unknown"),
        ("2:int:1 1:int:5", "2:int:2 1:none:0", "failure"),
        ("1:int:5", "2:error:0 1:int:5", "failure"),
        ("2:str:1 1:int:5", "1:int:5", "same"),
        ("1:error:0 1:int:5", "1:int:6 1:error:0", "other value"),
        ("1:int:4 1:int:5", "1:int:5 1:int:4", "unknown"),
    ],
)
def test_a_mutants_effect_is_read_from_each_functions_exits(expected, got, effect):
    assert effect_of(exits(expected), exits(got)) == effect


def test_only_an_assertion_about_a_wrong_value_counts_as_noticing():
    assert notices("negation", Run(CASE, "assertion", effect="other value"), expects_error=False)
    for run in (
        Run(CASE, "crash", effect="other value"),
        Run(CASE, "assertion", effect="failure"),
        Run(CASE, "assertion", is_altered=False),
        Run(CASE, "passed", effect="other value"),
    ):
        assert not notices("negation", run, expects_error=True)


def test_another_error_is_noticed_only_by_a_test_that_expects_one():
    assert notices("error", Run(CASE, "crash"), expects_error=True)
    assert not notices("error", Run(CASE, "crash"), expects_error=False)


def test_a_test_misses_only_what_is_known_to_be_wrong():
    assert misses("result", Run(CASE, "passed"), expects_error=False)
    assert not misses("result", Run(CASE, "passed", is_altered=False), expects_error=False)
    assert not misses("result", Run(CASE, "crash"), expects_error=False)
    assert not misses("negation", Run(CASE, "passed"), expects_error=False)


def test_a_mutant_that_never_took_effect_has_not_survived():
    assert fate_of_mutant("negation", [Run(CASE, "passed", effect="other value")]) == "witnessed"
    assert fate_of_mutant("negation", [Run(CASE, "passed", effect="same")]) == "harmless"
    assert fate_of_mutant("negation", [Run(CASE, "passed", is_altered=False)]) == "unclear"
    assert fate_of_mutant("boundary", []) == "unseen"


@pytest.mark.parametrize(
    ("assertion", "is_little"),
    [
        ("f(1) is not None", True),
        ("isinstance(f(1), int)", True),
        ("isinstance(f(1), ValidationError)", False),
        ("f(1) is not None and f(1) == 2", False),
    ],
)
def test_an_assertion_asks_little_if_it_compares_no_value(assertion, is_little):
    [node] = parse("test_f.py", f"assert {assertion}".encode()).root.children
    assert asks_little(node) == is_little
