"""Research and ops runs, from intake to record."""

import json

import pytest

from tests.support.repo import FIXTURES
from tests.support.runs import project_of
from tests.test_stored_formats import assert_holds


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.fixture
def ops(folder, log):
    """Three steps, of which the second fails until `ready` exists."""
    folder.boulder("intake", "Roll out", "--profile", "ops-default").ok()
    guards = {1: "", 2: f"test -e {log.parent}/ready && ", 3: ""}
    step = '[[steps]]\nrun = "{guard}echo do{n} >> {log}"\nrollback = "echo undo{n} >> {log}"\n'
    folder.write(
        folder.plan_file(), "".join(step.format(n=n, guard=g, log=log) for n, g in guards.items())
    )
    return folder


def test_research_needs_a_deliverable_whose_citations_resolve(project):
    project.boulder("intake", "How does calc add?", "--profile", "research-default").ok()
    plan = project.json("plan")["plan"]
    assert plan["research_questions"] == ["How does calc add?"]
    project.boulder("execute").ok()
    for text, reason in [
        (None, "does not exist"),
        ("It just does.", "cites no source"),
        ("See `calc.py:2` and calc.py:3.", "calc.py:3"),
        ("See gone.py:1 and https://example.com/a", "gone.py:1"),
    ]:
        if text:
            project.write(plan["deliverable"], text)
        assert reason in project.json("verify", code=1)["checks"][1]["reason"]
    project.write(plan["deliverable"], "With +: calc.py:1-2. Try it on localhost:8080.")
    project.boulder("execute").ok()
    record = project.statement(project.json("verify", "--record")["record"]["path"])["predicate"]
    assert record["result"]["passedTests"] == ["adds", "deliverable"]


@pytest.mark.parametrize("is_committed", [False, pytest.param(True, marks=pytest.mark.interop)])
def test_an_earlier_runs_deliverable_answers_no_new_question(project, is_committed):
    project.boulder("intake", "How does calc add?", "--profile", "research-default").ok()
    deliverable = project.json("plan")["plan"]["deliverable"]
    project.write(deliverable, "With +: calc.py:2.")
    project.boulder("workflow", "save", "ask").ok()
    project.boulder("verify", "--record").ok()
    if is_committed:
        project.commit()
    project.boulder("intake", "Is calc fast?", "--profile", "research-default").ok()
    project.boulder("plan", "--workflow", "ask").ok()
    project.boulder("record").refused("evidence.missing", "deliverable")
    assert "has not changed in this run" in project.json("verify", code=1)["checks"][1]["reason"]
    project.append(deliverable, " Yes: calc.py:1.")
    project.boulder("verify", "--record").ok()


def test_a_runbook_is_shown_stops_at_a_failure_and_resumes(ops, log):
    assert "echo do3" in ops.boulder("execute").ok(3).out
    assert log.read_text() == ""
    ops.boulder("execute", "--yes").ok(1)
    assert log.read_text().split() == ["do1"]
    assert [c["status"] for c in ops.json("verify", code=1)["checks"]] == [
        "passed",
        "not-run",
        "not-run",
    ]
    (log.parent / "ready").touch()
    ops.boulder("execute", "--yes").ok()
    ops.boulder("execute", "--yes").ok()
    assert log.read_text().split() == ["do1", "do2", "do3"]
    ops.boulder("verify", "--record").ok()


def test_rollback_runs_in_reverse_and_takes_the_pass_back(ops, log):
    (log.parent / "ready").touch()
    ops.boulder("execute").ok(3)
    ops.boulder("execute", "--yes").ok()
    ops.boulder("verify").ok()
    assert ops.json("execute", "--rollback", "--yes")["next"] == "boulder record --abandon"
    assert log.read_text().split() == ["do1", "do2", "do3", "undo3", "undo2", "undo1"]
    ops.boulder("record").refused("evidence.missing")
    ops.boulder("verify").ok(1)


def edit_plan(ops, old, new):
    ops.write(ops.plan_file(), ops.read(ops.plan_file()).replace(old, new))


@pytest.fixture
def failed(ops, log):
    """The first step has finished, and the second has failed."""
    ops.boulder("execute").ok(3)
    ops.boulder("execute", "--yes").ok(1)
    log.write_text("")
    return ops


def test_a_rollback_is_shown_and_starts_with_the_failed_step(failed, log):
    shown = failed.boulder("execute", "--rollback").ok(3).out
    assert shown.index("perhaps not applied") < shown.index("undo2") < shown.index("undo1")
    assert "undo3" not in shown
    assert (log.read_text(), failed.json("status")["next"]) == (
        "",
        "boulder execute --rollback --yes",
    )
    failed.boulder("execute", "--rollback", "--yes").ok()
    assert log.read_text().split() == ["undo2", "undo1"]
    failed.boulder("execute", "--rollback").refused("execute.nothing_to_undo")


def test_skip_failed_leaves_that_step_out_and_approves_no_more(failed, log):
    failed.boulder("execute", "--skip-failed").refused("usage.invalid")
    skipping = ("execute", "--rollback", "--skip-failed")
    assert failed.json(*skipping, code=3)["next"].endswith("--skip-failed --yes")
    failed.boulder("execute", "--rollback", "--yes").ok(3)
    assert failed.json(*skipping, "--yes")["next"] == "boulder record --abandon"
    assert log.read_text() == "undo1\n"


def test_a_rollback_stops_where_it_fails_and_goes_on_later(failed, log):
    edit_plan(failed, "echo undo2", f"test -e {log.parent}/ready && echo undo2")
    failed.boulder("execute", "--rollback", "--yes").ok(3)
    failed.boulder("execute", "--rollback", "--yes").ok(1)
    assert log.read_text() == ""
    (log.parent / "ready").touch()
    failed.boulder("execute", "--rollback", "--yes").ok()
    assert log.read_text().split() == ["undo2", "undo1"]


def test_a_step_whose_rollback_failed_is_no_longer_finished(ops, log):
    (log.parent / "ready").touch()
    edit_plan(ops, "echo undo3", "false")
    ops.boulder("execute").ok(3)
    ops.boulder("execute", "--yes").ok()
    ops.boulder("verify").ok()
    ops.boulder("execute", "--rollback", "--yes").ok(1)
    ops.boulder("verify").ok(1)
    ops.boulder("execute", "--yes").ok(3)
    ops.boulder("execute", "--yes").ok()
    assert log.read_text().split() == ["do1", "do2", "do3", "do3"]


def test_a_killed_first_step_is_rolled_back_once_it_is_shown_again(ops, log):
    edit_plan(ops, "echo do1", "kill -9 $(cat pid); echo do1")
    ops.boulder("execute").ok(3)
    assert ops.run("sh", "-c", "echo $$ > pid; exec boulder execute --yes").code == -9
    [undo] = ops.json("execute", "--rollback", "--yes", code=3)["rollbacks"]
    assert (undo["step"], undo["perhapsNotApplied"]) == (1, True)
    ops.boulder("execute", "--rollback", "--yes").ok()
    assert "undo1" in log.read_text()


def test_the_failed_step_is_found_by_its_command(failed):
    edit_plan(failed, '[[steps]]\nrun = "test', '[[steps]]\nrun = "new"\n[[steps]]\nrun = "test')
    shown = failed.json("execute", "--rollback", code=3)
    assert [undo["step"] for undo in shown["rollbacks"]] == [3, 1]
    edit_plan(failed, "do2", "other")
    failed.boulder("execute", "--rollback").refused("plan.invalid", "do2", "--skip-failed")


def test_a_stored_run_keeps_its_failed_step(failed):
    path = failed.plan_file().replace("plan.toml", "run.json")
    stored = json.loads(failed.read(path))
    del stored["runbook"]["unfinished"]
    stored["runbook"]["started"] = None
    failed.write(path, json.dumps(stored))
    shown = failed.json("execute", "--rollback", code=3)
    assert [undo["step"] for undo in shown["rollbacks"]] == [2, 1]
    golden = json.loads((FIXTURES / "stored-v3/runbook.json").read_bytes())
    failed.write(path, json.dumps(stored | {"runbook": golden}))
    assert_holds(project_of(failed).runs.current().runbook.to_json(), golden)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("do3", "kim@acme-corp.com", "Step 3"),
        ("undo1", "kim@acme-corp.com", "The rollback of step 1"),
        ("echo do3", "cd /tmp; ls {root}/build; echo do3", "Step 3"),
    ],
)
def test_a_command_that_was_redacted_never_runs(ops, log, old, new, name):
    edit_plan(ops, f" {old} " if " " not in old else old, f" {new.format(root=ops.root)} ")
    ops.boulder("execute").ok(3)
    [note] = ops.json("workflow", "save", "roll")["notes"]
    assert note.startswith(f"{name} holds [REDACTED:")
    ops.boulder("plan", "--workflow", "roll").ok()
    for flags in [(), ("--yes",)]:
        ops.boulder("execute", *flags).refused("plan.invalid", name, "[REDACTED:")
    assert log.read_text() == ""


def test_no_proof_or_check_runs_with_a_marker(project, log):
    project.boulder("plan", "--task", "Mail", "--prove", "echo x; false").ok()
    command = f"echo '[REDACTED:email]' >> {log}; false"
    project.boulder("plan", "--prove", command).refused("plan.proof_not_red", "[REDACTED:email]")
    project.checks(mail=command)
    assert project.json("verify", code=1)["checks"][0]["status"] == "not-run"
    assert log.read_text() == ""


def test_an_ops_run_with_no_step_and_no_change_is_not_verified(project):
    project.boulder("intake", "Roll out", "--profile", "ops-default").ok()
    assert project.json("verify")["next"] == "boulder plan"
    project.boulder("record").refused("evidence.missing", "no step and no change")
    project.write("deploy.conf", "")
    project.boulder("verify", "--record").ok()


def test_yes_runs_only_what_was_shown(ops, log):
    ops.boulder("execute", "--yes").ok(3)
    ops.write(ops.plan_file(), ops.read(ops.plan_file()).replace("do1", "swapped"))
    assert "swapped" in ops.boulder("execute", "--yes").ok(3).out
    assert log.read_text() == ""
    ops.boulder("execute", "--yes").ok(1)
    assert log.read_text() == "swapped\n"


def test_the_critic_flags_a_step_with_no_rollback(ops):
    assert "no rollback" not in ops.boulder("plan").ok().out
    ops.append(ops.plan_file(), '[[steps]]\nrun = "true"\n')
    assert "Step 4 has no rollback" in ops.boulder("plan").ok().out


def test_a_programming_run_never_runs_a_steps_command(project, log):
    project.boulder("intake", "Change calc").ok()
    project.write(project.plan_file(), f'[[steps]]\nrun = "echo ran > {log}"\n')
    project.boulder("execute").ok()
    project.boulder("execute", "--yes").refused("usage.invalid")
    assert log.read_text() == ""
