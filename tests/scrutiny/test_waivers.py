"""Waivers."""

import pytest

from boulder.config.policy import Policy
from boulder.config.project import Config
from boulder.evidence.statements import Concern, Scrutiny, Waiver, without_discredited
from boulder.redaction.redactor import Cleaner
from boulder.scrutiny.findings import Finding
from boulder.scrutiny.rules.untested import ranges
from boulder.scrutiny.scrutinize import Terms, weigh
from boulder.scrutiny.waivers import waived, waiver_for, with_digest

USUAL = Policy(Config(), Config())


def blocking(concern_id, test=None, path="a.py", digest="seen", message="m"):
    fields = {"test": test, "path": path, "digest": digest, "message": message}
    return Concern(id=concern_id, blocking=True, **fields)


def still_blocking(concerns, waiver):
    return [concern for concern in waived(concerns, [waiver])[0] if concern.blocking]


@pytest.fixture
def found(tmp_path):
    """Return what becomes of an answer with these concerns."""
    cleaner = Cleaner(tmp_path, scan=False)

    def findings(concerns, known=(), proved=()):
        scrutiny = Scrutiny(base="base", proved=without_discredited(proved, concerns))
        return weigh(scrutiny, list(map(Finding, concerns)), Terms("base", USUAL), known, cleaner)

    return findings


def test_a_waiver_covers_the_same_concern_of_the_same_test_as_it_was_seen_and_no_other():
    accepted = blocking("tests.contradicted", "test_a")
    others = [
        blocking("tests.contradicted", "test_b"),
        blocking("tests.weakened", "test_a"),
        blocking("tests.contradicted", "test_a", digest="edited since"),
    ]
    assert still_blocking([accepted, *others], waiver_for([accepted], "Meant")) == others


def test_a_test_that_fails_in_a_second_way_asks_again(found):
    first, second = (blocking("tests.contradicted", "test_a", digest=each) for each in "12")
    waiver = waiver_for(found([first, first]).scrutiny.blockers, "Meant")
    assert len(waiver.concerns) == 1
    assert found([first, second], [waiver]).scrutiny.blockers == [second]


def test_a_waiver_for_a_group_covers_just_those_tests_as_they_were(found):
    many = [blocking("tests.contradicted", f"test_{number}") for number in range(201)]
    [group] = found(many).scrutiny.blockers
    known = [waiver_for([group], "Meant")]
    assert (group.test, found(many, known).scrutiny.blockers) == ("test_0 and 200 more", [])
    assert found([*many[:-1], many[-1].replace(digest="edited since")], known).scrutiny.blockers
    assert found([*many[:-1], many[-1].replace(test="test_other")], known).scrutiny.blockers
    assert found(many, proved=["test_7", "test_new"]).scrutiny.proved == ["test_new"]


@pytest.mark.parametrize("kind", ["contradicted", "weakened", "not_compared"])
def test_a_test_in_question_is_never_proved(found, kind):
    asked = [blocking(f"tests.{kind}", test) for test in ("a.py::test_a", "b.py")]
    proved = ["a.py::test_a", "a.py::test_ab", "b.py::test_b"]
    for known in ([], [waiver_for(asked, "Meant")]):
        assert found(asked, known, proved=proved).scrutiny.proved == ["a.py::test_ab"]


@pytest.mark.parametrize(
    ("path", "message", "asks_again_after"),
    [
        ("a.py", "m", {"a.py"}),
        ("a.py", "With a.py, b.ini, no test fails.", {"a.py", "b.ini"}),
        ("unchanged.py", "m", {"a.py", "b.ini", "c.py"}),
        (None, "Tried on a.py.", {"a.py", "b.ini", "c.py"}),
    ],
)
def test_any_other_concern_is_tied_to_the_edits_that_it_names(path, message, asks_again_after):
    def digest(edits, kind="tests.cannot_fail", own=None):
        concern = blocking(kind, path=path, digest=own, message=message)
        return with_digest(Finding(concern), USUAL, edits).concern.digest

    edits = {"a.py": "1", "b.ini": "2", "c.py": "3"}
    assert {p for p in edits if digest(edits | {p: "later"}) != digest(edits)} == asks_again_after
    assert (digest(edits, own="its own"), digest(edits, "tests.hollow")) == ("its own", None)


def test_a_released_waiver_accepts_only_that_its_tests_were_weakened():
    waiver = Waiver(reason="Flaky", tests=["test_a[1]"])
    contradicted = blocking("tests.contradicted", "test_a")
    found = [blocking("tests.weakened", "test_a"), contradicted]
    assert still_blocking(found, waiver) == [contradicted]
    assert waived(found, [waiver])[1] == [waiver_for(found[:1], "Flaky")]


def test_lines_become_ranges():
    assert ranges({9, 3, 4, 5, 11, 12}) == ["3-5", "9", "11-12"]
