"""The page as `evidence summary`, `record`, `verify` and the gate give it, in a real repo."""

import pytest

from tests.support.repo import ADDS


@pytest.fixture
def branch(project):
    project.boulder("evidence", "trust", "ana").ok()
    project.commit("Trust")
    project.git("switch", "-qc", "change")
    return project


def verdict(repo, *flags):
    return repo.json("evidence", "summary", *flags)["verdict"]


def test_from_the_first_edit_to_the_gate(branch, tmp_path, monkeypatch):
    branch.boulder("intake", "Explain the sum to @team").ok()
    branch.boulder("plan", "--allow", "calc.py").ok()
    branch.write("calc.py", "")
    branch.write("notes.txt", "")
    before = branch.json("evidence", "summary")
    assert (before["verdict"], before["outsideScope"]) == ("missing", ["notes.txt"])
    branch.boulder("verify").ok(1)
    assert verdict(branch) == "failed"
    branch.write("calc.py", f"# Sums.\n{ADDS}")
    branch.boulder("plan", "--allow", "notes.txt").ok()
    page = branch.json("verify", "--record")["record"]["pullRequest"]
    assert page.startswith("### Verified")
    for words in ("to `@team`", "**Scope widened:** to `notes.txt`", "**Failed attempts:** 1"):
        assert words in page

    branch.commit()
    clone, summary = branch.clone(), tmp_path / "summary.md"
    assert clone.boulder("evidence", "summary", "--base", "origin/main").ok().out == f"{page}\n"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    clone.boulder("evidence", "check", "--base", "origin/main", "--dry-run").ok()
    clone.boulder("evidence", "check", "--base", "origin/main").ok()
    assert summary.read_text() == f"{page}\n\n"
    clone.append("calc.py", "# Later.\n")
    assert verdict(clone, "--base", "origin/main") == "stale"


def test_a_failure_after_the_record_takes_the_verdict_back(branch, tmp_path):
    branch.checks(flag=f"ls {tmp_path}/flag")
    branch.git("switch", "-q", "main")
    branch.commit()
    (tmp_path / "flag").touch()
    branch.boulder("verify", "--record").ok()
    assert verdict(branch) == "verified"
    (tmp_path / "flag").unlink()
    branch.boulder("verify").ok(1)
    assert verdict(branch) == "failed"


def test_without_git_the_folders_own_keys_decide(folder):
    folder.checks(fine="true")
    folder.boulder("verify", "--record").ok()
    assert verdict(folder) == "unconfirmed"
    folder.boulder("evidence", "trust", "ana").ok()
    assert folder.json("verify", "--record")["record"]["pullRequest"].startswith("### Verified")


def test_a_base_that_is_not_there_is_refused(branch):
    assert verdict(branch, "--base", "main") == "missing"
    branch.boulder("evidence", "summary", "--base", "nowhere").refused("git.base_missing")


def test_giving_up_needs_no_readable_config(branch):
    branch.boulder("intake", "Try it").ok()
    branch.write("boulder.toml", "[")
    page = branch.json("record", "--abandon")["pullRequest"]
    assert page == "### Not verified: the work was given up\n\n- **Task:** Try it"
