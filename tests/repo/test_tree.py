"""The tree id is what a real commit would give, whatever the index says."""

import logging
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boulder.errors import BoulderError
from boulder.repo.git import Git
from boulder.repo.history import tree_ids
from boulder.repo.tree import scanning, snapshot
from tests.support.repo import ADDS, Repo, wait_for

NAMES = st.sampled_from(
    ["a", "b c", "줄\n바꿈", "-x", '"q"', "*", "x.log", "evidence", "records", "\udcff"]
)
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
EDITS = st.tuples(
    st.sampled_from(["write", "write", "run", "link", "delete", "stage"]),
    PATHS,
    st.binary(max_size=4),
)


def edit(repo, kind, path, data):
    target = repo.root / path
    for blocker in target.parents[: path.count("/")]:
        if blocker.is_symlink() or blocker.is_file():
            blocker.unlink()
    shutil.rmtree(target) if target.is_dir() and not target.is_symlink() else target.unlink(
        missing_ok=True
    )
    if kind != "delete":
        repo.write(path, data).chmod(0o755 if kind == "run" else 0o644)
    if kind == "link":
        target.unlink()
        target.symlink_to("a")
    if kind == "stage":
        repo.git("add", "-f", "--", f":(literal){path}")


@pytest.mark.interop
@settings(max_examples=30)
@given(st.lists(EDITS, max_size=6), st.lists(EDITS, max_size=6))
def test_it_equals_a_real_commits(tmp_path_factory, committed, later):
    repo = Repo(tmp_path_factory.mktemp("tree"))
    repo.git("init", "-q")
    repo.write(".gitignore", "*.log\n")
    for edits in (committed, later):
        for each in edits:
            edit(repo, *each)
        predicted = snapshot(repo.root).id
        repo.commit()
        assert predicted == repo.git("rev-parse", "HEAD^{tree}")
    edit(repo, "write", f"evidence/records/{'a' * 64}.json", b"")
    without_record = snapshot(repo.root).id
    assert tree_ids(Git(repo.root), [repo.commit()]) == [without_record] == [snapshot(repo.root).id]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree", "--refresh"])
def test_the_index_cannot_hide_an_edit(project, flag):
    before, file = snapshot(project.root), project.root / "calc.py"
    project.git("update-index", flag, "calc.py")
    times = file.stat()
    file.write_text(ADDS.replace("+", "-"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert snapshot(project.root).differences(before) == ["calc.py"]


def test_git_is_left_as_it_was_and_a_hooks_variables_are_ignored(project, tmp_path, monkeypatch):
    project.write("new.txt", "never stored")
    project.append("calc.py", "# nor this\n")
    before, tree = project.files(), snapshot(project.root)
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "other"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    assert snapshot(project.root) == tree
    assert project.files() == before


def test_caches_count_only_once_they_are_tracked(repo):
    empty = snapshot(repo.root)
    for path in (
        "a/__pycache__/a.pyc",
        ".venv/x",
        "web/node_modules/x",
        "a.egg-info/x",
        ".coverage",
    ):
        repo.write(path, "")
    assert snapshot(repo.root) == empty
    repo.git("add", ".venv/x")
    assert snapshot(repo.root).paths == [".venv/x"]


def test_a_sparse_checkout_keeps_the_files_that_it_hides(project):
    project.write("far/away.txt", "")
    project.commit()
    project.git("sparse-checkout", "set", "near")
    assert snapshot(project.root).id == project.git("rev-parse", "HEAD^{tree}")


def test_a_dirty_submodule_is_refused_by_name(project):
    project.git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        str(project.clone().root),
        "lib",
    )
    project.commit()
    assert snapshot(project.root).id == project.git("rev-parse", "HEAD^{tree}")
    project.append("lib/calc.py", "# edited\n")
    with pytest.raises(BoulderError, match=r"tree\.dirty_submodule.* lib "):
        snapshot(project.root)


def test_an_unmerged_path_is_refused_by_name(project):
    for name in ("one", "two"):
        project.git("switch", "-qc", name, "main")
        project.append("calc.py", f"# {name}\n")
        project.commit()
    project.boulder("verify").ok()
    project.run("git", "merge", "one").ok(1)
    project.boulder("verify").refused("tree.unmerged", "calc.py")


def test_devices_that_a_sandbox_mounts_are_no_part_of_the_tree(project, needs):
    needs("bwrap")
    before = snapshot(project.root).id
    project.write(".bashrc", "")
    os.mkfifo(project.root / "pipe")
    sandbox = ("bwrap", "--dev-bind", "/", "/", "--dev-bind", "/dev/null", project.root / ".bashrc")
    if project.run(*sandbox, "true").code:
        pytest.skip("bwrap cannot run here")
    assert project.run(*sandbox, "boulder", "verify", "--json").ok().json["tree"] == before


def test_a_tracked_file_that_is_a_pipe_here_is_named(project):
    assert snapshot(project.root)
    (project.root / "calc.py").unlink()
    os.mkfifo(project.root / "calc.py")
    with pytest.raises(BoulderError, match=r"tracks calc\.py, which is a device or a pipe"):
        snapshot(project.root)


def frozen(repo):
    with scanning(repo.root) as scanner, scanner.frozen() as tree:
        return tree


def test_what_is_not_checked_out_is_in_the_result(project):
    for path in ("far/a/test.py", "far/b.py", "near/c.py"):
        project.write(path, "")
    project.commit()
    assert frozen(project).notes == []
    project.git("sparse-checkout", "init", "--cone")  # an old git does not start in cone mode
    project.git("sparse-checkout", "set", "near")
    (project.root / "near/lib").mkdir()
    commit = project.git("rev-parse", "HEAD")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{commit},near/lib")
    done = project.json("verify")
    assert project.statement(done["evidence"])["predicate"]["absent"] == ["far/", "near/lib"]
    assert done["notes"] == ["Not checked out, so not tested: far/, near/lib."]


def test_filters_modes_and_outward_links_are_named(project):
    project.git("config", "filter.tidy.clean", "sed /local/d")
    project.git("config", "core.fileMode", "false")
    project.write(".gitattributes", "*.cfg filter=tidy\n")
    project.write("same.cfg", "kept\n")
    project.write("less.cfg", "kept\nlocal\n")
    project.write("run.sh", "").chmod(0o755)
    (project.root / "out").symlink_to("../elsewhere")
    (project.root / "in").symlink_to("calc.py")
    assert frozen(project).filtered == ["less.cfg"]
    named = [caveat.rpartition(": ")[2] for caveat in project.json("verify")["caveats"]]
    assert named == ["less.cfg.", "run.sh.", "out."]


def test_a_linked_work_tree_and_a_crates_build_are_no_part_of_the_tree(project):
    project.write("crate/Cargo.toml", "")
    before = snapshot(project.root)
    project.git("worktree", "add", "-q", ".claude/worktrees/side")
    project.append(".claude/worktrees/side/calc.py", "# the agent's\n")
    project.write("crate/target/debug/out", "")
    project.write("docs/target/audience.md", "")
    assert snapshot(project.root).differences(before) == ["docs/target/audience.md"]


def test_an_edit_that_is_undone_during_the_checks_is_a_problem(project, caplog):
    def looks():
        return caplog.text.count("ls-files -z --modified")

    caplog.set_level(logging.DEBUG, "boulder")
    with scanning(project.root) as scanner, scanner.frozen() as tree:
        wait_for(looks)
        project.append("calc.py", "# briefly\n")
        wait_for(lambda: looks() >= 3)
        project.write("calc.py", ADDS)
    assert tree.problems == ["Changed while the checks ran: calc.py."]


def test_only_the_trees_own_files_matter_after_the_checks(project):
    with scanning(project.root) as scanner:
        with scanner.frozen() as tree:
            pass
        project.write("new.txt", "")
        tree.look_again()
        assert tree.problems == []
        project.append("calc.py", "# by a trial\n")
        tree.look_again()
    assert tree.problems == ["Changed while the trials ran: calc.py."]
