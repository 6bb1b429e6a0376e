"""The rules at the top of boulder/evidence/verdict.py, by their numbers."""

import pytest

from boulder.config.policy import Policy
from boulder.config.project import Config, ScrutinySettings
from boulder.evidence.statements import Concern, Scrutiny
from boulder.evidence.verdict import verdict_of
from tests.support.evidence import entry, result

USUAL = Policy(Config(), Config())
ASKED = Concern(id="tests.contradicted", message="Is that meant?")
BLOCKING = ASKED.replace(blocking=True)


def looked(*concerns, problems=(), checks=(), **found):
    problems = [*problems, *(each.message for each in concerns if each.blocking)]
    scrutiny = Scrutiny(**{"base": "base", "concerns": list(concerns)} | found)
    return result(*checks, scrutiny=scrutiny, problems=problems)


@pytest.mark.parametrize(
    ("judged", "compared", "with_nothing_to_compare"),
    [
        (result(entry("tests", "failed")), "failed", "failed"),
        (result(entry("tests", "failed"), scrutiny_skipped=True), "failed", "failed"),
        (looked(BLOCKING, checks=[entry("tests", "failed")]), "failed", "failed"),
        (looked(BLOCKING, problems=["The tree changed."]), "failed", "failed"),
        (result(result="FAILED"), "failed", "failed"),
        (looked(BLOCKING), "blocked", "blocked"),
        (result(scrutiny_skipped=True), "unscrutinized", "unscrutinized"),
        (result(scrutiny=None), "unscrutinized", "passed"),
        (looked(base="another"), "unscrutinized", "passed"),
        (looked(ASKED), "blocked", "passed"),
        (looked(unsound=["tests"]), "blocked", "passed"),
        (looked(ASKED.replace(waived=True)), "passed", "passed"),
        (looked(ASKED.replace(id="tests.hollow"), unknown=["No coverage."]), "passed", "passed"),
        (result(result="WARNED"), "passed", "passed"),
    ],
)
def test_the_first_rule_that_fits_decides(judged, compared, with_nothing_to_compare):
    verdict = verdict_of(judged, USUAL, ["base"])
    assert (verdict.kind, bool(verdict.blockers)) == (compared, compared == "blocked")
    assert verdict.is_pass == (compared == "passed") == (not verdict.why)
    assert verdict.is_failure == (compared in ("failed", "blocked"))
    assert verdict_of(judged, USUAL, None).kind == with_nothing_to_compare


def test_6_advice_blocks_nothing():
    lenient = Config(scrutiny=ScrutinySettings(advise=["tests.contradicted", "tests.not_compared"]))
    assert verdict_of(looked(ASKED, unsound=["tests"]), Policy(lenient, lenient), ["base"]).is_pass
