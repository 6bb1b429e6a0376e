"""evidence fresh, for the work tree and for what is staged."""


def test_it_needs_a_complete_pass_on_the_present_tree_and_runs_no_check(project, tmp_path):
    project.checks(one=f"touch {tmp_path}/ran", two="true")
    project.boulder("evidence", "fresh").refused("evidence.missing")
    assert not (tmp_path / "ran").exists()
    project.boulder("verify", "--only", "two").ok()
    project.boulder("evidence", "fresh").refused("evidence.missing", "every check")
    tree = project.json("verify")["tree"]
    assert project.json("evidence", "fresh")["tree"] == tree
    project.write("new.py", "")
    project.boulder("evidence", "fresh").refused("evidence.stale", "new.py")


def test_staged_means_exactly_what_the_commit_would_hold(project):
    def staged():
        return project.boulder("evidence", "fresh", "--staged")

    project.write("new.py", "")
    project.boulder("verify", "--record").ok()
    staged().refused("evidence.stale", "new.py", "Stage")
    project.git("add", "--intent-to-add", "new.py")
    staged().refused("evidence.stale", "new.py")
    project.git("add", "-A")
    project.checks(other="false")
    before = project.files()
    staged().ok()
    assert project.files() == before
