"""The rules at the top of boulder/gate/review.py, on cases made in memory."""

from dataclasses import replace

import pytest

from boulder.config.project import Config
from boulder.evidence.statements import (
    Concern,
    Counts,
    LineCounts,
    ScopeNote,
    Scrutiny,
    Waiver,
    Widening,
)
from boulder.gate.page import result_text, review_text
from boulder.gate.review import review_of, review_records
from boulder.gate.rules import judge
from boulder.repo.patterns import ProtectedFromChange
from tests.support.evidence import THEIRS, entry, record, result, run
from tests.support.gate import PLAIN, submission

TESTS = entry("tests", tests=Counts(passed=3, failed=0, skipped=0))
CHANGED = Concern(id="tests.contradicted", message="t.py::test_a fails.", test="t.py::test_a")
BLOCKING, WAIVED = CHANGED.replace(blocking=True), CHANGED.replace(waived=True)
AWARE = Concern(id="change.suppressed", message="A new suppression.", path="a.py", line=3)
WAIVER = Waiver(reason="The law changed", tests=[CHANGED.test], concerns=[BLOCKING])
AUTHORS = replace(PLAIN, waivers="author")


def looked(*concerns, checks=(TESTS, "lint"), base="base", waivers=(), **found):
    scrutiny = Scrutiny(base=base, concerns=list(concerns), examined=["tests"], **found)
    problems = [concern.message for concern in concerns if concern.blocking]
    return result(*checks, scrutiny=scrutiny, problems=problems, waivers=list(waivers))


def review(*records, **fields):
    return review_of(judge(submission(*records, **{"changed": ["a.py"]} | fields)), [])


def test_an_unremarkable_change_gets_a_few_calm_lines():
    sealed = record(run("Fix the sum", result=looked(), changed_files=["a.py"]))
    assert review_text(review(sealed)).splitlines() == [
        "### Verified",
        "",
        "The required checks passed on exactly these files.",
        "",
        "- **Task:** Fix the sum",
        "- **Changed:** `a.py`",
        "- **Checks passed:** `tests` (3 passed), `lint`",
        "",
        f"Compared with `base`. Boulder record `{sealed.id[:12]}`, signed by ours.",
    ]


@pytest.mark.parametrize(
    ("verdict", "records", "fields"),
    [
        ("missing", [], {"pipeline": []}),
        ("missing", [record(looked(checks=[TESTS]))], {}),
        ("missing", [record(looked(checks=[TESTS]), key=THEIRS)], {}),
        ("stale", [record(looked(), tree="another")], {}),
        ("failed", [record(looked()), record(result(entry("tests", "failed")))], {}),
        ("failed", [record(result(entry("tests", "failed")), key=THEIRS)], {}),
        ("blocked", [record(looked(BLOCKING))], {}),
        ("unconfirmed", [record(looked(), key=THEIRS)], {}),
        ("unconfirmed", [record(looked(), key=None)], {}),
        ("unconfirmed", [record(looked())], {"base": Config()}),
        ("unscrutinized", [record(result(scrutiny=None))], {}),
        ("unscrutinized", [record(looked(base="another"))], {}),
        ("unscrutinized", [record(result(scrutiny_skipped=True), key=THEIRS)], {}),
        ("refused", [record(looked())], {"changed": [".env"]}),
    ],
)
def test_only_what_the_gate_passes_is_called_verified(verdict, records, fields):
    assert review(record(looked())).verdict == "verified"
    found = review(*records, **fields)
    text = review_text(found).lower()
    assert found.verdict == verdict
    assert "verified" not in text.replace("not verified", "")
    assert not [word for word in ("tree", "lane", "duty", "none") if word in text]


def test_stale_evidence_shows_the_task_but_no_findings():
    found = review(record(run(result=looked(proved=["t.py::test_b"])), tree="another"))
    assert ([work.task for work in found.work], found.proved, found.checks) == (["A task"], [], [])


def test_shards_and_the_record_are_merged_with_nothing_doubled():
    lines = LineCounts(changed=4, run=3)
    shards = [
        record(looked(WAIVED, AWARE, checks=[TESTS], waivers=[WAIVER], lines=lines), key=None),
        record(looked(AWARE, checks=["lint"]), key=None),
    ]
    sealed = run("Raise the age", result=looked(WAIVED, AWARE, waivers=[WAIVER]), waivers=[WAIVER])
    text = review_text(
        review(record(sealed, tree="before the merge"), pipeline=shards, base=AUTHORS)
    )
    assert text.startswith("### Verified, with 2 things to look at")
    for words in ("The law changed", "test_a", "A new suppression", "Raise the age", "3 of 4"):
        assert text.count(words) == 1


def test_a_later_look_against_another_base_hides_no_concern():
    assert review(record(looked(AWARE)), record(looked(base="HEAD"))).concerns == [AWARE]


def test_a_strangers_result_adds_nothing_to_a_trusted_one():
    found = review(record(looked()), record(looked(proved=["t.py::test_b"]), key=THEIRS))
    assert (found.verdict, found.proved) == ("verified", [])


def test_what_a_maintainer_must_accept_or_has_accepted_is_said_once():
    waived = record(looked(WAIVED, waivers=[WAIVER]))
    asking = review_text(review(waived))
    assert asking.count("The law changed") == asking.count("A maintainer has to accept") == 1
    accepted = review_text(
        review(record(looked(BLOCKING)), changed=[".env"], accept_policy_change=True)
    )
    assert accepted.count("test_a") == accepted.count("**Protected path changed:** `.env`") == 1
    assert (accepted.count("A maintainer accepted this."), accepted.count("blocks")) == (2, 0)


def test_the_scope_with_each_widening_and_what_came_after_the_record():
    widening = Widening(added=["docs/"], allow=["a.py", "docs/"], files=["docs/a.md"])
    scope = ScopeNote(planned=["a.py"], widenings=[widening])
    sealed = run(plan={"allow": widening.allow}, scope=scope, changed_files=["a.py", "docs/a.md"])
    changed = ["a.py", "docs/a.md", "docs/b.md", "later.py"]
    found = review(record(sealed, tree="earlier"), pipeline=[record(looked())], changed=changed)
    assert {
        "- **Outside the planned scope:** `later.py`.",
        "- **Planned scope:** `a.py`",
        "- **Scope widened:** to `docs/`, which let in `docs/a.md`",
    } <= set(review_text(found).splitlines())


def test_a_huge_change_still_fits_a_page_and_keeps_each_kind():
    names = [f"t.py::test_{number}" for number in range(500)]
    many = [BLOCKING.replace(test=name, message=f"{name} fails.") for name in names]
    huge = looked(*many, AWARE, added=names, removed=names, unknown=names)
    text = review_text(review(record(huge), changed=names))
    assert len(text.splitlines()) < 35
    assert "496 more" in text
    assert "A new suppression" in text


def test_an_earlier_pass_brings_no_findings_of_merged_work():
    merged = record(looked(AWARE), tree="earlier")
    fields = {"earlier_passes": dict.fromkeys(["tests", "lint"], merged), "pipeline": []}
    assert review(merged, **fields).concerns == [AWARE]
    found = review(**fields)
    assert (found.verdict, found.concerns, found.checks[0].earlier) == ("verified", [], True)


def test_the_audit_keeps_the_works_findings_beside_cis_later_pass():
    work = record(run(result=looked(WAIVED, AWARE, waivers=[WAIVER])), tree="before the merge")
    found = review_records(
        "verified", [record(looked(base="itself"))], [work], {}, ProtectedFromChange()
    )
    assert (found.concerns, found.waivers[0].reason, found.base) == ([AWARE], WAIVER.reason, "base")


def test_what_the_tools_cannot_see_is_nothing_to_look_at():
    limited = looked(unknown=["No coverage tool."]).replace(caveats=["A filter changes a.ipynb."])
    text = review_text(review(record(limited)))
    assert text.startswith("### Verified\n")
    assert "Look at first" not in text
    assert all(words in text for words in ("No coverage tool.", "A filter changes"))


def test_a_jobs_own_summary_has_the_findings_too():
    text = result_text(
        looked(BLOCKING, proved=[BLOCKING.test], unknown=["No coverage tool."]), "A task"
    )
    assert text.startswith("### FAILED: A task\n")
    assert text.count("test_a") == text.count("**Could not be examined:** No coverage tool.") == 1
