"""No git error is read as an answer, and no secret is left where git would add it."""

import logging

import pytest

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.git import Git
from boulder.repo.history import branch_points, is_ancestor
from tests.support.repo import ADDS, Repo


def test_a_no_is_an_answer_and_an_error_is_not(project):
    git = Git(project.root)
    assert git.ask("check-ignore", "calc.py") is None
    assert git.commit("nowhere") is None
    assert not is_ancestor(git, "1" * 40, "HEAD")
    with pytest.raises(BoulderError, match="outside repository"):
        git.ask("check-ignore", "../calc.py")
    project.append(".git/config", "[broken\n")
    with pytest.raises(BoulderError, match="bad config"):
        Git(project.root).commit("HEAD")


def test_one_process_answers_for_objects_and_refs_as_they_are_now(project, caplog):
    caplog.set_level(logging.DEBUG, "boulder")
    git = Git(project.root)
    first = git.commit("HEAD")
    assert git.symbolic_ref("HEAD") == "refs/heads/main"
    project.git("switch", "-qc", "topic")
    project.write("new file", "")
    second = project.commit()
    project.git("gc", "-q")
    assert (git.commit("HEAD"), git.commit("main")) == (second, first)
    assert git.symbolic_ref("HEAD") == "refs/heads/topic"
    assert git.objects(["HEAD:new file", "main:new file", "main:calc.py"]) == [
        b"",
        None,
        ADDS.encode(),
    ]
    project.git("switch", "-q", "--detach")
    assert git.symbolic_ref("HEAD") is None
    assert caplog.text.count("starting git") == 1


def test_an_odd_name_or_a_large_object_does_not_spoil_the_next_answer(project):
    project.write("two\nlines\r", "odd")
    project.commit()
    git = Git(project.root)
    assert git.objects(["HEAD:two\nlines\r", "HEAD:no\nsuch"]) == [b"odd", None]
    with pytest.raises(BoulderError, match="too_large"):
        git.file_at("HEAD", "boulder.toml", limits.Limit("a test", 3))
    assert git.file_at("HEAD", "calc.py", limits.CONFIG) == ADDS.encode()


def test_gits_files_are_where_git_says(project, tmp_path):
    project.git("worktree", "add", "-q", str(tmp_path / "linked"))
    apart = project.clone("--separate-git-dir", str(tmp_path / "apart.git"))
    for repo in (project, Repo(tmp_path / "linked"), apart):
        for name in ("HEAD", "index", "objects", "info/exclude", "shallow", "refs/heads/main"):
            said = repo.root / repo.git("rev-parse", "--git-path", name)
            assert Git(repo.root).own_path(name) == said


def test_a_damaged_file_is_not_an_absent_one(project):
    git, blob = Git(project.root), project.git("rev-parse", "HEAD:boulder.toml")
    assert git.file_at("HEAD", "boulder.toml", limits.CONFIG)
    assert git.file_at("HEAD", "absent.toml", limits.CONFIG) is None
    stored = project.root / ".git/objects" / blob[:2] / blob[2:]
    stored.unlink()
    stored.write_text("damaged")
    with pytest.raises(BoulderError, match="git failed"):
        git.file_at("HEAD", "boulder.toml", limits.CONFIG)


def test_each_call_is_logged_without_what_went_in_or_came_out(repo, caplog):
    with caplog.at_level(logging.DEBUG, "boulder"):
        Git(repo.root).run("stripspace", stdin=b"hunter2")
    assert "git stripspace: exit 0" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_stale_copy_of_the_default_branch_is_not_where_a_branch_began(project):
    clone = project.clone()
    newer = project.commit("Someone else's")
    clone.git("fetch", "-q")
    clone.git("switch", "-qc", "topic", "origin/main")
    assert branch_points(Git(clone.root)) == [newer]
    clone.git("remote", "set-head", "origin", "--delete")
    assert branch_points(Git(clone.root)) == [newer]


@pytest.mark.parametrize("place", ["", "deep/[state] 폴더"])
def test_a_key_in_a_checkout_is_never_added(project, monkeypatch, place):
    checkout = project.clone()
    monkeypatch.setenv("BOULDER_HOME", str(checkout.root / place))
    key = project.json("evidence", "key")
    assert (checkout.root / place / "signing-key.pem").exists()
    assert checkout.git("status", "--porcelain") == ""
    # As an earlier release left it.
    (checkout.root / ".git/info/exclude").unlink()
    assert checkout.git("status", "--porcelain") != ""
    assert project.json("evidence", "key") == key
    assert checkout.git("status", "--porcelain") == ""


def test_no_key_is_made_in_a_checkout_that_insists_on_adding_it(project, monkeypatch):
    checkout = project.clone()
    checkout.write(".gitignore", "!*.pem\n")
    monkeypatch.setenv("BOULDER_HOME", str(checkout.root))
    project.boulder("evidence", "key").refused("state.invalid", "BOULDER_HOME")
    assert not (checkout.root / "signing-key.pem").exists()


def test_a_file_that_a_partial_clone_lacks_is_not_an_absent_one(project):
    project.git("config", "uploadpack.allowFilter", "true")
    project.append("calc.py", "# more\n")
    project.commit()
    clone = project.clone("--filter=blob:none")
    git = Git(clone.root)
    assert git.file_at("HEAD", "calc.py", limits.CONFIG)
    assert git.file_at("HEAD^", "absent.py", limits.CONFIG) is None
    with pytest.raises(BoulderError, match=r"partial clone.*git fetch --refetch --no-filter"):
        git.file_at("HEAD^", "calc.py", limits.CONFIG)
    clone.git("-c", "maintenance.auto=false", "fetch", "--refetch", "--no-filter")
    assert git.file_at("HEAD^", "calc.py", limits.CONFIG)


@pytest.mark.parametrize("way", ["overlay"], indirect=True)  # each copy needs two more
def test_a_verify_of_a_source_and_its_test_starts_at_most_30_git_processes(project, way):
    project.checks(test="python -m pytest -q")
    project.write(
        "test_calc.py", "import calc\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
    )
    project.commit()
    project.git("switch", "-qc", "topic")
    project.append("calc.py", "\ndef double(a):\n    return a * 2\n")
    project.append("test_calc.py", "\ndef test_double():\n    assert calc.double(3) == 6\n")
    project.commit()
    done = project.run("boulder", "verify", env={"BOULDER_LOG": "debug"}).ok()
    assert "changed lines run: 2 of 2" in done.lines
    started = done.err.count("starting git ")
    assert 0 < started <= 30, [line for line in done.err.splitlines() if "repo.git" in line]
