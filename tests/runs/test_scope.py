"""The rules of scope, with no repo and no process."""

import pytest

from boulder.repo.patterns import ProtectedFromChange
from boulder.runs.plan import Plan
from boulder.runs.run import EarlierRecord, Proof
from boulder.runs.scope import Breach, breach_in, is_boulders_own, scope_note, work_among
from tests.support.runs import a_run


@pytest.fixture
def run(tmp_path):
    return a_run(tmp_path)


def breach(run, paths, *settings, **plan):
    found = breach_in(paths, run, Plan(**plan), ProtectedFromChange(*settings))
    return found.protected, found.outside


def test_only_what_the_plan_allows_may_change(run):
    paths = ["src/a.py", "src/gen/b.py", "README.md"]
    assert breach(run, paths, allow=["src/", "README.md"]) == ([], [])
    assert breach(run, paths, allow=["src/", "!src/gen/"]) == ([], ["src/gen/b.py", "README.md"])


def test_an_empty_scope_allows_all_but_protected_paths(run):
    assert breach(run, ["a.py", ".env"]) == ([".env"], [])


def test_no_scope_or_proof_opens_a_protected_path(run):
    run = run.replace(proofs=[Proof(command="x", files={"secrets/test_a.py": "0"})])
    paths = ["secrets/test_a.py", ".env"]
    assert breach(run, paths, allow=["**", ".env"]) == (paths, [])


def test_a_template_is_not_protected_and_a_setting_lifts_a_default(run):
    paths = [".env.example", "dist/a.js", ".git/config"]
    assert breach(run, paths)[0] == ["dist/a.js", ".git/config"]
    assert breach(run, paths, ["!/dist/", "!.git"])[0] == [".git/config"]
    assert breach(run, paths, ["!/dist/"], [])[0] == ["dist/a.js", ".git/config"]


def test_the_tests_of_every_proof_are_in_scope_but_not_the_code_around_inline_ones(run):
    first = Proof(command="x", files={"test_a.py": "0"}, inline={"src/lib.rs": "0"})
    run = run.replace(proofs=[first, Proof(command="y", files={"test_b.py": "0"})])
    paths = ["test_a.py", "test_b.py", "test_c.py", "src/lib.rs"]
    assert breach(run, paths, allow=["a.py"]) == ([], ["test_c.py", "src/lib.rs"])


@pytest.mark.parametrize(
    ("profile", "deliverable", "is_allowed"),
    [
        ("research-default", "notes.md", True),
        ("research-default", "notes.py", False),
        ("programming-default", "notes.md", False),
        ("ops-default", "notes.md", False),
    ],
)
def test_a_deliverable_is_in_scope_only_as_the_document_of_research(
    tmp_path, profile, deliverable, is_allowed
):
    run = a_run(tmp_path, profile)
    outside = breach(run, [deliverable, "other.md"], allow=["a.py"], deliverable=deliverable)[1]
    assert outside == (["other.md"] if is_allowed else [deliverable, "other.md"])


def test_research_with_no_deliverable_adds_nothing(tmp_path):
    assert breach(a_run(tmp_path, "research-default"), ["b.md"], allow=["a"]) == ([], ["b.md"])


def test_a_breach_is_an_error_that_names_its_files_and_protection_comes_first():
    assert Breach([], []).error is None
    outside, both = Breach([], ["b.py"]).error, Breach([".env"], ["b.py"]).error
    assert (outside.id, both.id) == ("execute.out_of_scope", "execute.protected_path")
    assert "b.py" in outside.message
    assert ".env" in both.message


@pytest.mark.parametrize(
    "path",
    [
        "boulder.toml",
        "Boulder.YAML",
        ".boulder",
        ".boulder/trusted-keys.toml",
        "evidence/records/a.json",
        "evidence/results",
        ".agents/skills/boulder/SKILL.md",
        ".claude/skills/boulder/SKILL.md",
        ".github/workflows/boulder.yml",
        "docs/BOULDER_EXPORT.md",
    ],
)
def test_boulders_own_files_are_those_and_no_look_alikes(path):
    assert is_boulders_own(path)
    assert not is_boulders_own(f"sub/{path}")


@pytest.mark.parametrize(
    "path",
    [
        "boulder.toml.py",
        "boulder.toml\n",
        "boulderXtoml",
        ".boulder.py",
        "evidence/records.py",
        "evidence/notes.md",
        ".agents/skills/boulder-2/SKILL.md",
        ".github/workflows/boulder.yml.bak",
        ".github/workflows/ci.yml",
        "docs/BOULDER_EXPORT.md.py",
    ],
)
def test_a_longer_name_is_not_boulders_own(path):
    assert not is_boulders_own(path)


def test_inputs_and_the_branchs_other_work_are_no_part_of_the_change(run):
    paths = ["boulder.toml", "task.md", "other.py", "a.py"]
    assert work_among(paths, run) == ["task.md", "other.py", "a.py"]
    earlier = EarlierRecord.model_construct(other_files=["other.py"])
    assert work_among(paths, run.replace(inputs=["task.md"], earlier=earlier)) == ["a.py"]


@pytest.mark.parametrize(
    ("scopes", "widenings"),
    [
        ([["a.py"]], []),
        ([["a.py"], ["a.py", "b.py"]], [(["b.py"], ["b.py"])]),
        ([["a.py"], ["a.py", "unused"]], [(["unused"], [])]),
        ([["*.py", "!b.py"], ["*.py"]], [(["b.py"], ["b.py"])]),
        ([["*.py"], ["*.py", "!b.py"]], []),
        ([["a.py", "b.py"], ["a.py"]], []),
        ([["a.py"], []], [(["**"], ["b.py", "c.md"])]),
        ([["a.py"], [], ["c.md"]], [(["**"], ["b.py", "c.md"])]),
        ([["a.py"], ["*.py"], ["*.py", "*.md"]], [(["*.py"], ["b.py"]), (["*.md"], ["c.md"])]),
        ([["*.py", "!b.py", "b*"], ["*.py", "b*", "!b.py"]], []),
        ([["*.py", "b*", "!b.py"], ["*.py", "!b.py", "b*"]], [([], ["b.py"])]),
    ],
)
def test_each_widening_is_noted_with_the_files_that_it_let_in(scopes, widenings):
    note = scope_note(scopes, ["a.py", "b.py", "c.md"])
    assert note.planned == scopes[0]
    assert [(each.added, each.files) for each in note.widenings] == widenings


def test_a_scope_is_planned_from_the_first_time_that_it_lists_something(run):
    assert scope_note(run.with_scope([]).scopes, ["a.py"]) is None
    later = run.with_scope([]).with_scope(["a"]).with_scope(["a"]).with_scope([])
    assert later.scopes == [["a"], []]
