"""After its record, a branch's work keeps its task, and is held to its scope and its proofs."""

import json

import pytest

from tests.support.repo import ADDS
from tests.support.runs import sealed

PROOF = "grep -q subtracts calc.py"


@pytest.fixture
def branch(project):
    """A run that was opened on main and got its work on feat, which is not yet recorded."""
    project.boulder("plan", "--task", "Add sub", "--allow", "calc.py", "--prove", PROOF).ok()
    project.git("switch", "-qc", "feat")
    project.append("calc.py", "# subtracts\n")
    project.commit("Add sub")
    return project


def follow_advice(repo, verb):
    """The verb and `status` name the same command. Returns it."""
    advised = repo.boulder(*verb.split(), "--json").json["next"]
    assert repo.json("status")["next"] == advised
    return advised


def test_a_review_fix_is_held_to_the_scope_and_the_proofs(branch):
    first = sealed(branch, "--decision", "No negatives")
    branch.commit("Record")
    branch.write("calc.py", ADDS + "# adds\n")
    assert branch.json("verify", code=1)["checks"][1]["status"] == "failed"
    branch.append("calc.py", "# subtracts\n")
    branch.write("notes with [odd] name.txt", "")
    assert follow_advice(branch, "verify").startswith("boulder plan --allow")
    branch.boulder("record").refused("execute.out_of_scope", "notes with")
    branch.run("sh", "-c", branch.json("status")["next"]).ok()
    assert follow_advice(branch, "plan") == "boulder record"
    again = sealed(branch, "--decision", "Add notes")
    assert (again["run"], again["supersedes"]) == (first["run"], first["id"])
    assert (again["decisions"], again["failedAttempts"]) == (["No negatives", "Add notes"], 1)
    assert again["scope"]["planned"] == ["calc.py"]
    assert again["scope"]["widenings"][0]["files"] == ["notes with [odd] name.txt"]
    assert [(proof["command"], proof["check"]) for proof in again["proofs"]] == [(PROOF, "proof-1")]
    assert [each["text"] for each in branch.json("lessons")] == ["No negatives", "Add notes"]


def test_a_record_that_comes_along_to_another_branch_is_not_that_branchs(branch):
    sealed(branch)
    branch.git("switch", "-qc", "hotfix", "main")
    branch.append("calc.py", "# hotfix\n")
    branch.commit("A hotfix, which sweeps the record in")
    hotfix = sealed(branch)
    assert (hotfix["task"], hotfix["supersedes"]) == (None, None)
    assert hotfix["changedFiles"] == ["calc.py"]


def test_a_clone_carries_the_branchs_own_work_and_not_that_which_it_is_stacked_on(project):
    project.boulder("intake", "Add sub").ok()
    project.append("calc.py", "# subtracts\n")
    sealed(project)
    project.git("switch", "-qc", "feat")
    project.commit("Add sub")
    assert project.json("status")["recorded"]["task"] == "Add sub"
    project.git("switch", "-qc", "stacked")
    project.write("more.txt", "")
    project.commit("More")
    assert project.json("status")["recorded"] is None
    project.git("switch", "-q", "main")
    clone = project.clone()
    clone.git("switch", "-q", "stacked")
    assert clone.json("status")["recorded"] is None
    clone.git("switch", "-q", "feat")
    assert clone.json("status")["recorded"]["task"] == "Add sub"


def test_a_record_by_a_key_that_the_base_does_not_trust_is_not_carried(branch, monkeypatch, home):
    branch.boulder("evidence", "trust", "newcomer").ok()
    sealed(branch)
    assert branch.json("status")["recorded"]["task"] == "Add sub"
    monkeypatch.setenv("BOULDER_HOME", str(home / "other"))
    assert branch.json("status")["recorded"] is None


def test_a_second_run_on_the_branch_does_not_answer_for_the_firsts_files(branch):
    sealed(branch)
    branch.commit("Record")
    branch.boulder("plan", "--task", "Add notes", "--allow", "notes.md").ok()
    branch.write("notes.md", "One\n")
    second = sealed(branch)
    assert (second["supersedes"], second["changedFiles"]) == (None, ["notes.md"])
    branch.git("reset", "-q", "--soft", "main")
    branch.append("notes.md", "Two\n")
    branch.commit("Both, as one commit")
    again = sealed(branch)
    assert (again["task"], again["earlierFiles"]) == ("Add notes", ["calc.py"])


def test_a_stacked_branch_is_rebased_on_more_of_its_parents_work(project):
    project.git("switch", "-qc", "parent")
    project.append("calc.py", "# parent\n")
    project.commit("Parent")
    project.git("switch", "-qc", "child")
    project.boulder("plan", "--task", "Child", "--allow", "calc.py").ok()
    project.append("calc.py", "# child\n")
    sealed(project)
    project.commit("Child")
    project.git("switch", "-q", "parent")
    project.write("more.txt", "")
    project.commit("More")
    project.git("rebase", "-q", "parent", "child")
    again = sealed(project)
    assert (again["task"], again["changedFiles"]) == ("Child", ["calc.py"])


@pytest.mark.parametrize(
    "how", ["--squash", pytest.param("--ff-only", marks=pytest.mark.exhaustive)]
)
def test_work_that_has_merged_is_not_carried_on(branch, how):
    sealed(branch)
    branch.commit("Record")
    branch.git("switch", "-q", "main")
    branch.git("merge", "-q", how, "feat")
    branch.commit("Merged")
    for name in ("main", "feat"):
        branch.git("switch", "-q", name)
        branch.append("calc.py", "# later\n")
        assert branch.json("status")["recorded"] is None
        branch.git("restore", "calc.py")


def test_work_that_was_taken_back_is_not_carried_on(branch):
    sealed(branch)
    branch.git("reset", "-q", "--hard", "main")
    branch.write("other.txt", "")
    assert sealed(branch)["task"] is None


def test_no_verb_touches_a_parked_run(branch):
    folder = branch.root / branch.plan_file().rpartition("/")[0]
    before = {file: file.read_bytes() for file in folder.iterdir()}
    branch.git("switch", "-q", "main")
    branch.append("calc.py", "# hotfix\n")
    for verb in ("execute", "record --abandon", "intake --rebase", "plan --allow x"):
        branch.boulder(*verb.split()).refused("run.missing")
    assert branch.json("intake", "Hotfix", "--abandon")["abandoned"] is None
    assert sealed(branch)["task"] == "Hotfix"
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_run_of_the_first_release_is_parked_by_its_reflog_mark(project):
    project.git("switch", "-qc", "feat")
    layout = "--format=%H %gd\x1f%gs\x1f%ae %at %s"
    mark = project.git("log", "-g", "-1", "--date=raw", layout)
    path = f".boulder/runs/{project.json('intake', 'Add sub')['run']}/run.json"
    run = json.loads(project.read(path))
    del run["place"]
    run["base"]["reflogMark"] = mark
    project.write(path, json.dumps(run))
    (project.root / ".boulder/runs/open.json").unlink()
    project.append("calc.py", "# subtracts\n")
    project.commit("Add sub")
    project.git("switch", "-qc", "hotfix", "main")
    project.boulder("intake", "Hotfix").ok()
    assert project.json("status")["parked"][0]["branch"] == "feat"
    project.git("switch", "-q", "feat")
    assert sealed(project)["changedFiles"] == ["calc.py"]


def test_status_and_the_verbs_agree_on_a_command_that_succeeds(project):
    assert follow_advice(project, "plan").startswith("boulder intake")
    project.append("calc.py", "# one\n")
    assert follow_advice(project, "status") == "boulder verify"
    assert follow_advice(project, "verify") == "boulder record"
    assert follow_advice(project, "record") == "git add -A && git commit"
    project.commit("One")
    assert follow_advice(project, "status").startswith("boulder intake")
    assert follow_advice(project, "intake Two") == "boulder plan"
    assert follow_advice(project, "execute") == "boulder execute"
    project.write(project.plan_file(), 'questions = ["Which way?"]')
    assert follow_advice(project, "plan") == 'boulder plan --answer "TEXT"'
    project.write(project.plan_file(), "questions = [")
    assert follow_advice(project, "status").endswith("plan.toml")
    project.write(project.plan_file(), "")
    project.write(".env", "")
    assert follow_advice(project, "verify") == "git status"
    (project.root / ".env").rename(project.root / ".env.example")
    assert follow_advice(project, "verify") == "boulder record"
    project.run("sh", "-c", follow_advice(project, "record --abandon")).ok()
    assert follow_advice(project, "status") == "boulder record"


def test_a_lifted_protection_counts_once_the_base_has_it(project):
    project.write("boulder.toml", 'protected = ["!/dist/"]\n' + project.read("boulder.toml"))
    project.boulder("intake", "Build").ok()
    project.write("dist/app.js", "")
    project.boulder("execute").refused("execute.protected_path", "dist/app.js")
    project.git("commit", "-qm", "Lift it", "boulder.toml")
    project.boulder("intake", "Build", "--abandon").ok()
    assert project.json("execute")["changed"] == ["dist/app.js"]
