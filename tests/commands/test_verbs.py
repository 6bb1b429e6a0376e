"""A run's way through intake, plan, execute, verify and record."""

import json

import pytest

from tests.support.repo import ADDS

RED = "from calc import *\ndef test_sub():\n    assert sub(3, 1) == 2\n"
SUB = "def sub(a, b):\n    return a - b\n"
PROOF = "pytest -q test_sub.py"


def notes(project, *flags):
    return {note["id"]: note["blocks"] for note in project.json("plan", *flags)["notes"]}


def test_each_verb_names_the_next(project):
    assert project.boulder("plan").ok().lines[-1].startswith("next: boulder intake")
    assert project.boulder("intake", "Comment calc").ok().lines[-1] == "next: boulder plan"
    assert project.boulder("plan").ok().lines[-1] == "next: boulder execute"
    assert project.json("execute")["status"] == "brief"
    project.append("calc.py", "# adds\n")
    assert project.boulder("execute").ok().lines[-1] == "next: boulder verify"
    assert project.boulder("verify").ok().lines[-1] == "next: boulder record"
    assert project.json("status").items() >= {"stage": "verify", "evidence": "fresh"}.items()
    assert project.boulder("record").ok().lines[-1].startswith("next: git add")
    assert project.json("status")["run"] is None


def test_a_typo_fix_costs_one_command_with_or_without_git(project, tmp_path):
    project.append("calc.py", "# adds\n")
    with_git = project.json("verify", "--record")["record"]
    assert project.statement(with_git["path"])["predicate"]["changedFiles"] == ["calc.py"]
    (project.root / ".git").rename(tmp_path / "moved")
    assert project.json("verify", "--record")["record"]["tree"] == with_git["tree"]
    project.boulder("evidence", "audit").refused("git.required")


def test_record_names_caches_and_reports_that_a_commit_would_sweep_in(project):
    assert project.json("verify", "--record")["record"]["strays"] == []
    project.write(".mypy_cache/x", "")
    sealed = project.json("verify", "--junit", "report.xml", "--record")["record"]
    assert sealed["strays"] == [".mypy_cache/x", "report.xml"]
    assert "would change the tree" in project.boulder("record").ok().out


def test_a_finished_plan_is_no_evidence(project):
    project.boulder("plan", "--task", "Comment calc").ok()
    project.write(project.plan_file(), 'steps = ["Done: all of it, and the tests pass"]')
    project.append("calc.py", "# adds\n")
    project.boulder("execute").ok()
    project.boulder("record").refused("evidence.missing")
    assert project.json("evidence", "list") == []
    project.boulder("verify", "--record").ok()


def test_a_shard_or_an_older_pass_is_not_enough_to_record(project, tmp_path):
    project.checks(one="true", flaky=f"test ! -e {tmp_path}/broken")
    project.boulder("verify", "--only", "one").ok()
    project.boulder("record").refused("evidence.missing", "covers every check")
    project.boulder("verify").ok()
    (tmp_path / "broken").touch()
    project.boulder("verify", "--record").ok(1)
    project.boulder("record").refused("evidence.failed", "flaky")


def test_one_run_is_open_and_an_abandoned_one_is_never_verified(project):
    first = project.json("intake", "First")["run"]
    project.boulder("verify").ok()
    project.boulder("intake", "Second").refused("run.open")
    assert project.json("intake", "Second", "--abandon")["abandoned"] == first
    [record] = project.json("evidence", "list")
    shown = project.json("evidence", "show", record["id"][:8])["predicate"]
    assert (shown["outcome"], shown["result"]) == ("abandoned", None)


def test_edits_that_were_already_there_are_part_of_the_change(project):
    project.write("early.txt", "")
    assert project.json("intake", "Comment calc")["edited"] == ["early.txt"]
    project.boulder("plan", "--allow", "calc.py").ok()
    project.boulder("execute").refused("execute.out_of_scope", "early.txt")
    assert (project.root / "early.txt").exists()


def test_committing_is_fine_but_a_pull_moves_the_base(project):
    clone = project.clone()
    clone.boulder("plan", "--task", "Comment calc", "--allow", "calc.py").ok()
    clone.append("calc.py", "# adds\n")
    clone.commit("Mine")
    assert clone.json("execute")["changed"] == ["calc.py"]
    project.write("theirs.txt", "")
    project.commit("Theirs")
    clone.git("pull", "-q", "--rebase")
    for verb in ("plan", "execute", "verify", "record"):
        clone.boulder(verb).refused("run.base_moved")
    assert clone.json("intake", "--rebase")["edited"] == ["calc.py"]
    clone.boulder("verify", "--record").ok()


def test_a_second_plan_keeps_edits(project):
    plan = project.json("plan", "--task", "calc should add lists")
    assert "calc.py" in plan["plan"]["files"]
    project.write(
        plan["path"], "# my note\n" + project.read(plan["path"]).replace("Make the", "Do the")
    )
    again = project.json("plan", "--allow", "calc.py")["plan"]
    assert again["allow"] == ["calc.py"]
    assert again["steps"][-1]["text"] == "Do the change in calc.py"
    assert project.read(plan["path"]).startswith("# my note\n")


def test_an_adopted_plan_runs_nothing_and_never_widens_the_scope(project, tmp_path):
    proposal = {"steps": ["Do it"], "allow": ["**"], "proofs": [f"touch {tmp_path}/ran; false"]}
    (tmp_path / "reply.md").write_text(json.dumps(proposal))
    project.boulder("plan", "--task", "Comment calc", "--allow", "calc.py").ok()
    adopted = project.json("plan", "--from", tmp_path / "reply.md")
    assert (adopted["plan"]["allow"], adopted["proofs"]) == (["calc.py"], [])
    assert adopted["plan"]["steps"][0]["text"] == "Do it"
    project.boulder("verify").ok()
    assert not (tmp_path / "ran").exists()


def test_a_proof_must_go_from_red_to_green_with_its_test_unchanged(project):
    project.write("test_sub.py", RED)
    project.boulder("plan", "--task", "Add sub", "--prove", PROOF).ok()
    assert project.json("verify", code=1)["checks"][1]["name"] == "proof-1"
    project.write("test_sub.py", "def test_sub():\n    pass\n")
    assert "test_sub.py changed" in project.json("verify", code=1)["checks"][1]["reason"]
    project.write("test_sub.py", RED)
    project.append("calc.py", SUB)
    project.boulder("verify", "--record").ok()


def test_what_did_not_run_and_fail_is_not_red(project):
    project.write("test_sub.py", RED)
    project.boulder("plan", "--task", "Add sub", "--prove", "grep -q sub calc.py").ok()
    for command in ["true", "no-such-tool", "pytest -q test_absent.py", f"{PROOF} -k nothing"]:
        project.boulder("plan", "--prove", command).refused("plan.proof_not_red")


@pytest.mark.parametrize(
    ("friction", "blocking"),
    [
        ("low", set()),
        ("medium", {"open_question", "protected_scope"}),
        ("high", {"open_question", "protected_scope", "no_criteria", "no_test", "no_proof"}),
    ],
)
def test_friction_decides_what_blocks(project, friction, blocking):
    project.boulder("intake", "Change calc", "--friction", friction).ok()
    project.write(project.plan_file(), 'allow = ["calc.py", ".env"]\nquestions = ["Which way?"]')
    found = notes(project)
    assert {name.removeprefix("critic.") for name in found if found[name]} == blocking
    assert "critic.open_question" in found
    if blocking:
        project.boulder("execute").refused("plan.blocked", "Which way?")
    project.write(project.plan_file(), 'allow = ["calc.py"]\ncriteria = ["It subtracts"]')
    assert notes(project, "--prove", "grep -q sub calc.py") == {}
    project.boulder("execute").ok()


def test_the_critic_counts_a_likely_test_that_a_pattern_allows(project):
    project.write("test_calc.py", RED)
    assert "critic.no_test" in notes(project, "--task", "Change calc", "--allow", "calc.py")
    assert "critic.no_test" not in notes(project, "--allow", "*.py")


def test_the_critic_sees_an_empty_or_unbounded_scope(project):
    assert "critic.empty_scope" in notes(project, "--task", "Change calc")
    assert "critic.unbounded_scope" in notes(project, "--allow", "**")


def test_protected_paths_hold_at_execute_and_at_record(project):
    config = project.read("boulder.toml")
    project.write("boulder.toml", 'protected = ["prod/**"]\n' + config)
    project.boulder("intake", "Anything").ok()
    project.write("boulder.toml", config)  # lifting the protection comes too late
    project.write("app/dist/x", "")
    project.boulder("execute").ok()
    paths = ["app/.ENV.local", "a/Secrets/x", "id_rsa", "dist/x", "prod/x"]
    for path in paths:
        project.write(path, "")
    project.boulder("execute").refused("execute.protected_path", *paths)
    project.boulder("verify").ok()
    project.boulder("record").refused("execute.protected_path", *paths)


@pytest.mark.parametrize("lead", ["Try", "Try " + "again and " * 8 + "use"])
def test_a_secret_is_not_disguised_by_a_cut_or_a_file_name(project, monkeypatch, lead):
    monkeypatch.setenv("DEPLOY_TOKEN", "Plum" + "Tundra-Otter-Quilt")
    project.boulder(
        "intake", f"{lead} PlumTundra-Otter-Quilt", "--profile", "research-default"
    ).ok()
    project.boulder("plan").ok()
    packet = project.json("handoff", "packet")
    record = project.statement(project.json("record", "--abandon")["path"])
    assert "plumtun" not in json.dumps([packet, record]).lower()


def test_a_record_holds_the_run_and_nothing_of_the_machine(project, home, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "Vq7" + "x9Lm2Rt8Kp")
    project.checks(adds=f"grep -q 'a + b' {project.root}/calc.py && ls {home}")
    project.commit()
    task = f"Fix {project.root}/calc.py for ops@acme-shop.co with Vq7x9Lm2Rt8Kp"
    project.boulder("plan", "--task", task).ok()
    project.write("calc.py", "broken")
    project.boulder("verify").ok(1)
    project.write("calc.py", ADDS + SUB)
    project.boulder("verify").ok()
    sealed = project.json(
        "record", "--decision", "password=" + "Tr0ub4dor&3x", "--lesson", "Mind signs"
    )
    record = project.statement(sealed["path"])["predicate"]
    patch = project.run("git", "diff", "HEAD").out.encode()
    assert (
        record["change"]["patchId"]
        == project.run("git", "patch-id", "--stable", stdin=patch).out[:40]
    )
    assert (record["changedFiles"], record["lessons"]) == (["calc.py"], ["Mind signs"])
    assert record["failures"][0]["summary"] == "adds failed"
    assert record["laneEvidence"]["plan"] == {"planning-packet": "present"}
    assert record["laneEvidence"]["handoff"] == {"execution-packet": "absent"}
    for private in (str(project.root), str(home), "ops@", "Vq7x9", "Tr0ub"):
        assert private not in json.dumps(record)


def test_a_draft_follows_a_scope_that_is_given_later(project):
    project.write("other.py", "")
    assert "calc.py" in str(
        project.json("plan", "--task", "calc should add lists")["plan"]["steps"]
    )
    steps = project.json("plan", "--allow", "other.py")["plan"]["steps"]
    assert [step["text"] for step in steps] == ["Read other.py", "Make the change in other.py"]


def test_a_damaged_run_is_named_and_can_be_left_behind(project):
    project.write(f".boulder/runs/{project.json('intake', 'First')['run']}/run.json", "{")
    project.boulder("status").refused("run.invalid", "--abandon")
    project.boulder("intake", "Second", "--abandon").ok()
    assert project.json("status")["task"] == "Second"
