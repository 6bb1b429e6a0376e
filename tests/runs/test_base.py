"""Every `verify` has a base to compare with, or says why it has none."""

import re

import pytest

from boulder.runs.base import policy_at
from tests.support.runs import project_of


@pytest.fixture
def branched(project):
    """The project on a branch, and the commit where that left main, which has since moved on."""
    fork = project.git("rev-parse", "HEAD")
    project.commit("Moved on")
    project.git("switch", "-qc", "change", fork)
    project.commit("The change")
    project.git("switch", "-q", "main")
    return project, fork


@pytest.mark.parametrize(
    ("options", "base"),
    [
        ("--depth=1", None),
        ("--single-branch", None),
        ("--depth=1 --no-single-branch", None),
        ("--depth=1 --no-single-branch", "origin/main"),
        ("--depth=1", "origin/main"),
        ("--depth=1", "main"),
        ("--depth=1", "HEAD^1"),
    ],
)
def test_a_missing_base_comes_with_the_command_that_fetches_it(branched, options, base):
    project, fork = branched
    clone, flags = project.clone("-b", "change", *options.split()), ["--base", base] * bool(base)
    said = clone.boulder("verify", *flags).refused("git.base_missing").err
    clone.run("sh", "-c", re.search("`(git fetch.*)`", said)[1]).ok()
    assert clone.json("verify", *flags)["scrutiny"]["base"] == fork


def test_a_shallow_clone_needs_no_more_on_the_default_branch_or_for_a_quick_look(branched):
    project, _ = branched
    assert project.clone("--depth=1").json("verify")["verdict"] == "passed"
    quick = project.clone("--depth=1", "-b", "change").json("verify", "--no-scrutiny")
    assert (quick["result"], quick["verdict"]) == ("PASSED", "unscrutinized")


def test_with_no_commit_there_is_nothing_to_compare_and_the_first_commit_changes_nothing(folder):
    folder.checks(fine="true")
    assert "no commit to compare with" in folder.boulder("verify").ok().out
    folder.git("init", "-q")
    done = folder.json("verify")
    assert (done["verdict"], done["scrutinyNotRun"]) == (
        "passed",
        "there is no commit to compare with",
    )
    folder.commit()
    folder.boulder("evidence", "fresh").ok()


def test_mending_a_broken_config_grants_no_network(project):
    project.write("boulder.toml", "[")
    broken = project.commit()
    project.checks(tests={"run": "true", "network": True})
    policy = policy_at(project_of(project), broken)
    assert [policy.network_of("tests", granted) for granted in (False, True)] == [False, True]


def test_what_could_not_be_recorded_is_refused_before_the_checks_run(project, tmp_path):
    ran = tmp_path / "ran"
    project.checks(lint=f"touch {ran}", style="true")
    project.boulder("verify", "--record", "--only", "lint").refused("usage.invalid", "style")
    project.boulder("verify", "--record", "--no-scrutiny").refused("usage.invalid")
    assert not ran.exists()
    assert project.json("verify", "--record", "--only", "lint", "--only", "style")["record"]
    assert ran.exists()


def test_on_the_default_branch_unpushed_commits_are_compared(project):
    clone, pushed = project.clone(), project.git("rev-parse", "HEAD")
    assert "nothing was compared" in clone.json("verify")["scrutinyNotRun"]
    clone.append("calc.py", "import sys\nif 'pytest' in sys.modules:\n    add = max\n")
    clone.commit()
    blocked = clone.json("verify", code=1)
    assert (blocked["scrutiny"]["base"], blocked["scrutinyNotRun"]) == (pushed, None)
    clone.write("notes.txt", "")
    assert f"pass `--base {pushed[:12]}`" in clone.json("verify")["notes"][0]
    clone.commit()
    clone.boulder("verify", "--waive", "It is meant", "--record").ok()
    recorded = clone.commit()
    clone.append("calc.py", "# More.\n")
    clone.commit()
    assert clone.json("verify")["scrutiny"]["base"] == recorded
