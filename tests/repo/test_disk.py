"""Where the disk is not the tree, the result says so."""

from boulder.repo.disk import disk_of

from boulder.repo.tree import FrozenTree, scanning, snapshot


def disk(repo):
    with scanning(repo.root) as scanner:
        return disk_of(scanner, scanner.snapshot())


def test_what_is_not_checked_out_is_in_the_result(project):
    for path in ("far/a/test.py", "far/b.py", "near/c.py"):
        project.write(path, "")
    project.commit()
    assert disk(project) == FrozenTree()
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
    assert disk(project) == FrozenTree([], ["less.cfg"], ["run.sh"], ["out"])
    assert len(project.json("verify")["caveats"]) == 3


def test_a_linked_work_tree_and_a_crates_build_are_no_part_of_the_tree(project):
    project.write("crate/Cargo.toml", "")
    before = snapshot(project.root)
    project.git("worktree", "add", "-q", ".claude/worktrees/side")
    project.append(".claude/worktrees/side/calc.py", "# the agent's\n")
    project.write("crate/target/debug/out", "")
    project.write("docs/target/audience.md", "")
    assert snapshot(project.root).differences(before) == ["docs/target/audience.md"]
