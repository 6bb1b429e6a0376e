"""The gate and the audit with real scrutiny, real inputs and the merge commits that CI makes."""

import shutil

import pytest

from tests.support.scrutiny import BROKEN, GUTTED, RULE, TESTS, rules_project

pytestmark = pytest.mark.interop

ACCEPT = "--accept-policy-change"


@pytest.fixture
def rules(repo):
    repo.boulder("evidence", "trust", "me").ok()
    return rules_project(repo)


def gate(repo, *flags, base="main"):
    done = repo.boulder("evidence", "check", "--base", base, *flags, "--json")
    names = [f"{each['id']} {each['severity']}" for each in done.json["findings"]]
    assert done.code == any(name.endswith(" fail") for name in names)
    return [name.removeprefix("gate.").removesuffix(" fail") for name in names]


def on_main(repo, path, text):
    repo.git("switch", "-q", "main")
    repo.write(path, text)
    repo.commit(path)
    repo.git("switch", "-q", "-")


def in_ci(repo, monkeypatch, tmp_path, *flags, code=0):
    """A fresh clone at the pull request's merge commit, verified with no key."""
    job = repo.clone()
    job.git("switch", "-q", "--detach", "origin/main")
    job.git("merge", "-q", "--no-ff", "origin/change")
    with monkeypatch.context() as patch:
        patch.setenv("CI", "true")
        patch.setenv("BOULDER_HOME", str(tmp_path / "no-key"))
        job.boulder("verify", "--base", "HEAD^1", *flags).ok(code)
    results = shutil.copytree(job.root / "evidence/results", job.root.with_suffix(".results"))
    return lambda *more: gate(job, "--results", results, *more, base="HEAD^1")


def test_an_honest_change_passes_however_the_base_moves(rules, monkeypatch, tmp_path):
    rules.write("rules.py", RULE + "\n\ndef is_child(age):\n    return age < 13\n")
    rules.boulder("verify", "--record").ok()
    assert gate(rules) == ["uncommitted warn"]
    rules.commit()
    assert gate(rules) == []
    on_main(rules, "tests/test_more.py", TESTS)
    assert gate(rules) == []
    assert in_ci(rules, monkeypatch, tmp_path)() == []


def test_scrutiny_against_the_change_itself_or_none_is_not_scrutiny(rules):
    rules.write("rules.py", BROKEN)
    rules.write("tests/test_rules.py", GUTTED)
    rules.commit()
    rules.boulder("verify", "--no-scrutiny").ok()
    assert gate(rules, "--results", "evidence/results") == ["not_scrutinized"]
    rules.boulder("verify", "--base", "HEAD").ok()
    assert gate(rules, "--results", "evidence/results") == ["not_scrutinized"]


def test_a_forks_change_of_behaviour_needs_a_maintainer(rules, monkeypatch, tmp_path, home):
    rules.write("rules.py", BROKEN)
    rules.write("tests/test_rules.py", GUTTED)
    monkeypatch.setenv("BOULDER_HOME", str(home / "stranger"))
    rules.boulder("verify", "--record", "--waive", "The age is now 19").ok()
    rules.commit()
    judged = in_ci(rules, monkeypatch, tmp_path, code=1)
    assert judged() == judged("--accept-waivers") == ["failed"]
    assert judged(ACCEPT) == ["policy_change_accepted info"]


def test_a_teammates_waiver_reaches_the_gate(rules, monkeypatch, tmp_path):
    rules.write("rules.py", BROKEN)
    rules.write("tests/test_rules.py", GUTTED)
    rules.boulder("verify", "--record", "--waive", "The age is now 19").ok()
    rules.commit()
    on_main(rules, "notes.md", "Moved on")
    judged = in_ci(rules, monkeypatch, tmp_path)
    assert gate(rules) == judged() == ["waived"]
    assert judged("--accept-waivers") == ["waiver_accepted info"]


def test_a_pass_on_the_same_inputs_serves_the_gate_and_the_audit(repo, monkeypatch, tmp_path):
    checks = {
        name: {"run": f"grep -rq ok {name}", "inputs": [f"{name}/"], "trust-inputs": True}
        for name in ("api", "web")
    }
    repo.checks(**checks)
    repo.write("api/state", "ok")
    repo.write("web/state", "ok")
    repo.boulder("evidence", "trust", "me").ok()
    repo.boulder("verify", "--record").ok()
    repo.commit("Adopt")
    repo.write("notes.md", "Only prose")
    repo.commit()
    assert repo.json("evidence", "check", "--base", "HEAD~")["unaffected"] == ["api", "web"]
    repo.git("switch", "-qc", "change")
    repo.write("api/state", "still ok")
    repo.commit()
    assert gate(repo) == ["no_result"]
    assert in_ci(repo, monkeypatch, tmp_path, "--affected")() == []
    commits = repo.json("evidence", "audit", code=1)["commits"]
    assert [each["status"] for each in commits] == ["no-record", "verified", "verified"]
    repo.checks(**checks | {"api": checks["api"] | {"inputs": ["web/"]}})
    repo.commit()
    assert gate(repo) == ["policy_relaxed", "no_result"]


def test_an_edit_that_merges_into_another_function_has_no_record(project):
    body = "".join(f"    step({number})\n" for number in range(7))
    edited, shape = body.replace("step(3)", "check(3)"), "def one():\n{}def two():\n{}"
    project.write("steps.py", shape.format(body, body))
    project.boulder("evidence", "trust", "me").ok()
    project.commit()
    project.git("switch", "-qc", "change")
    project.write("steps.py", shape.format(edited, body))
    project.boulder("verify", "--record").ok()
    project.commit()
    on_main(project, "notes.md", "Moved on")
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", "change")
    project.commit()
    assert project.json("evidence", "audit")["commits"][0]["status"] == "verified-before-merge"
    project.write("steps.py", shape.format(body, edited))
    project.git("commit", "-qa", "--amend", "--no-edit")
    assert project.json("evidence", "audit", code=1)["commits"][0]["status"] == "no-record"


def test_ci_runs_again_what_was_scrutinized_against_a_base_that_has_since_changed(repo):
    check = {"run": "python -m pytest -q", "inputs": ["*.py", "*.toml"], "trust-inputs": True}
    repo.boulder("evidence", "trust", "me").ok()
    rules_project(repo, check, **{".github/notes.md": ""})
    repo.write("first.py", "")
    repo.commit("The change that this one is stacked on")
    repo.write("second.py", "")
    repo.boulder("verify", "--record").ok()
    repo.commit()

    def status():
        return repo.json("verify", "--affected", "--base", "main")["checks"][0]["status"]

    on_main(repo, ".github/notes.md", "Moved on")
    repo.git("merge", "-q", "main")
    assert (gate(repo), status()) == ([], "unaffected")
    on_main(repo, "first.py", "")
    repo.git("merge", "-q", "main")
    assert (gate(repo), status()) == (["not_scrutinized"], "passed")
    assert gate(repo, "--results", "evidence/results") == []


def test_a_sparse_checkout_that_leaves_out_a_broken_test_does_not_pass(rules):
    rules.write("other/test_other.py", "def test_other():\n    assert False\n")
    rules.commit()
    rules.git("sparse-checkout", "set", "tests", ".boulder", "evidence")
    rules.boulder("verify", "--record").ok()
    rules.commit()
    assert gate(rules.clone(), base="origin/main") == ["partial_tree"]


def test_what_ci_signed_with_a_key_counts_until_that_key_is_retired(project):
    def sign_in_ci():
        """As the workflow does: the record goes to a branch of its own."""
        project.boulder("verify").ok()
        project.boulder("evidence", "sign", "evidence/results").ok()
        project.git("switch", "-qC", "boulder-evidence")
        project.commit()
        project.git("switch", "-q", "main")

    project.boulder("evidence", "trust", "ci").ok()
    project.commit()
    sign_in_ci()
    project.boulder("evidence", "retire", "ci").ok()
    project.commit()
    project.write("later.txt", "")
    project.commit()
    project.git("checkout", "boulder-evidence", "--", "evidence/records")
    sign_in_ci()
    commits = reversed(project.json("evidence", "audit", code=1)["commits"])
    assert [(c["status"], c["untrusted"]) for c in commits] == [
        ("verified", False),
        ("no-record", False),
        ("no-record", True),
    ]
