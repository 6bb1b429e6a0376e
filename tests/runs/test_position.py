"""A run follows its branch through what git did while Boulder was not looking."""

import time

import pytest

from tests.support.runs import open_run, project_of, runs_in

WORK = "commit -q --allow-empty -m Work"
OTHER = "commit -q --allow-empty -m Other"
HERE = ("A", {})
UNLISTED = (None, {})


def git(repo, commands):
    repo.run("sh", "-ec", "; ".join(f"git {each}" for each in commands.split("; "))).ok()


def parked(branch):
    return None, {"A": branch}


@pytest.fixture
def started(repo):
    """Run A is open on main, beside an older branch at the same commit."""
    git(repo, "commit -q --allow-empty -m One; commit -q --allow-empty -m Two; branch old")
    open_run(repo, "A")
    return repo


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("switch -c feat", HERE),
        ("branch feat; switch feat; switch -c feat2", HERE),
        ("switch -c feat; switch main", parked("feat")),
        ("switch -c feat; switch main; branch -D feat", HERE),
        ("switch old", parked("main")),
        ("switch old; switch main", HERE),
        ("switch old; switch -c hotfix; switch main; switch hotfix", parked("main")),
        ("switch -c hotfix HEAD~", parked("main")),
        ("branch -m old older; switch older", parked("main")),
        (f"{WORK}; switch -c stacked", parked("main")),
        (f"{WORK}; reset --soft HEAD~; switch -c feat", HERE),
        (f"switch -c feat; {WORK}; switch -c hotfix main", parked("feat")),
        (f"switch -c feat; {WORK}; switch -c hotfix main; {OTHER}; switch feat", HERE),
        (f"switch -c feat; {WORK}; branch -m one; branch -m two", HERE),
        (f"switch -c feat; {WORK}; switch main; branch -m feat one", parked("one")),
        (f"switch -c feat; {WORK}; switch main; branch -m feat one; switch one", HERE),
        (f"switch -c feat; {WORK}; switch main; branch -D feat; switch -c feat", UNLISTED),
        (f"switch -c feat; {WORK}; tag t; switch main; branch -D feat; switch -c feat t", HERE),
        (f"switch -c feat; {WORK}; switch --detach HEAD~2", HERE),
        (f"switch -c feat; {WORK}; switch --detach main; switch -c hotfix", parked("feat")),
        (f"switch -c feat; {WORK}; switch main; switch --detach", parked("feat")),
        (f"switch --detach; {WORK}; switch -c feat; switch main", parked("feat")),
        (f"switch --detach HEAD~; {OTHER}; switch -c hotfix", parked("main")),
        (f"switch -c feat; {WORK}; switch main; {OTHER}; rebase main feat", HERE),
        (f"switch old; {OTHER}; switch main; {WORK}; rebase main old; switch main", HERE),
        (f"switch --orphan pages; {OTHER}", parked("main")),
    ],
)
def test_where_a_run_is(started, commands, expected):
    git(started, commands)
    assert runs_in(started) == expected


def test_a_name_that_is_used_again_is_another_branchs(started, monkeypatch):
    git(started, "switch -c feat; switch main")
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60} +0000")
    git(started, "branch -m feat renamed; switch -c feat")
    assert runs_in(started) == parked("renamed")


def test_each_branch_has_a_run_of_its_own(started):
    git(started, f"switch -c feat; {WORK}; switch -c hotfix main")
    open_run(started, "B")
    assert runs_in(started) == ("B", {"A": "feat"})
    git(started, "switch feat")
    assert runs_in(started) == ("A", {"B": "hotfix"})


def test_a_run_that_opened_on_a_detached_head_goes_to_the_branch_made_for_it(repo):
    git(repo, "commit -q --allow-empty -m One; switch --detach")
    open_run(repo, "A")
    git(repo, f"{WORK}; tag work; switch main")
    assert runs_in(repo) == parked(None)
    git(repo, "switch -c feat work")
    assert runs_in(repo) == HERE


def test_a_run_that_opened_before_the_first_commit(repo):
    open_run(repo, "A")
    git(repo, f"switch -c feat; {WORK}; switch -c other")
    assert runs_in(repo) == parked("feat")


def test_without_a_reflog_the_branches_tell(repo):
    git(repo, "config core.logAllRefUpdates false; commit -q --allow-empty -m One; branch old")
    open_run(repo, "A")
    git(repo, f"{WORK}; switch -c hotfix old")
    assert runs_in(repo) == parked("main")
    git(repo, "switch main")
    assert runs_in(repo) == HERE


@pytest.mark.parametrize(
    ("commands", "base"),
    [
        ("commit -q --allow-empty --amend -m Reworded", "old"),
        (f"switch main; {OTHER}; switch feat", "old"),
        (f"switch main; {OTHER}; switch feat; rebase main", "main"),
        (f"switch main; {OTHER}; switch feat; merge -q --no-edit main; {WORK}", "main"),
    ],
)
def test_what_was_committed_while_it_was_parked_is_not_the_runs_work(started, commands, base):
    git(started, f"switch -c feat; {WORK}; {commands}")
    project = project_of(started)
    assert project.base_now(project.runs.current()) == started.git("rev-parse", base)
