"""Research and ops runs, from intake to record."""

import json
import re
import tomllib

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
    plan = project.json("plan", "--workflow", "ask", "--task", "Is calc fast?")["plan"]
    assert plan["research_questions"] == ["Is calc fast?"]
    assert plan["steps"][-1]["text"] == "Write the answers in docs/research/is-calc-fast.md"
    assert "does not exist" in project.json("verify", code=1)["checks"][1]["reason"]
    edit_plan(project, plan["deliverable"], deliverable)
    project.boulder("record").refused("evidence.missing", "deliverable")
    assert "has not changed in this run" in project.json("verify", code=1)["checks"][1]["reason"]
    project.append(deliverable, " Yes: calc.py:1.")
    project.boulder("verify", "--record").ok()


def test_each_of_several_questions_needs_a_heading_and_a_citation(project):
    task = "Study calc. Does it add?\n- Is `add(1, 2)` fast?"
    project.boulder("intake", task, "--profile", "research-default").ok()
    asked = project.json("plan")["plan"]["research_questions"]
    assert asked == ["Does it add?", "Is `add(1, 2)` fast?"]
    plan = 'deliverable = "a.md"\nresearch_questions = ["How does calc add?"{}]\n'
    project.write(project.plan_file(), plan.format(""))
    project.write("a.md", "With +: calc.py:2.")
    project.boulder("verify").ok()
    project.write(project.plan_file(), plan.format(', "Is calc fast on big lists?"'))
    project.boulder("record").refused("evidence.missing")
    first = "# Calc\nSee calc.py:1\n## 1. How does Calc add\n### Code\ncalc.py:2\n"
    for rest, reason in [
        ("", 'no heading for "Is calc fast'),
        ("## Weather\ncalc.py:1", "no heading"),
        ("```\n# Is calc fast on big lists?\n```\ncalc.py:1", "no heading"),
        ("## Big lists\nYes.\n## Sources\ncalc.py:1", "no source under"),
        ("## Big lists\nhttps://example.com/a", None),
        ("\nIs calc fast on big lists?\r\n---\r\ncalc.py:1", None),
    ]:
        project.write("a.md", first + rest)
        said = project.json("verify", code=int(bool(reason)))["checks"][1]["reason"]
        assert reason in said if reason else said is None


@pytest.fixture
def tenant(project, log):
    """A runbook with a parameter, whose second step's check fails until `ready` exists."""
    project.boulder("intake", "Move Acme's data", "--profile", "ops-default").ok()
    step = """[[steps]]\ntext = "Do {n}"\nrun = 'echo "do{n} $TENANT" >> "$LOG"'\n"""
    step += """rollback = 'echo "undo{n} $TENANT" >> "$LOG"'\n"""
    steps = f"{step.format(n=1)}{step.format(n=2)}check = 'test -e ../ready'\n"
    project.write(project.plan_file(), f'parameters = ["TENANT", "LOG"]\n{steps}')
    project.boulder("plan", "--set", f"LOG={log}").ok()
    return project


def test_a_value_is_needed_stays_text_and_is_shown_when_it_changes(tenant, log, monkeypatch):
    monkeypatch.setenv("TENANT", "inherited")
    tenant.boulder("execute").refused("plan.blocked", "--set TENANT=VALUE")
    for typed in ("TENANT", "TENANT=", "TENNANT=hunter2"):
        assert "hunter2" not in tenant.boulder("plan", "--set", typed).refused("usage.invalid").err
    tenant.boulder("plan", "--set", "TENANT=acme").ok()
    tenant.boulder("execute").ok(3)
    value = "a=b; touch $(echo ran) `c` 'd\""
    tenant.boulder("plan", "--set", f"TENANT={value}").ok()
    assert tenant.json("execute", "--yes", code=3)["parameters"]["TENANT"] == value
    assert log.read_text() == ""
    tenant.boulder("execute", "--yes").ok(1)
    assert log.read_text() == f"do1 {value}\ndo2 {value}\n"


def test_a_step_whose_check_fails_has_failed_and_is_not_repeated_needlessly(tenant, log):
    tenant.boulder("plan", "--set", "TENANT=acme").ok()
    assert "check: test -e ../ready" in tenant.boulder("execute").ok(3).out
    assert tenant.json("execute", "--yes", code=1)["ran"][-1]["name"] == "check-2"
    tenant.boulder("verify").ok(1)
    assert [u["step"] for u in tenant.json("execute", "--rollback", code=3)["rollbacks"]] == [2, 1]
    (log.parent / "ready").touch()
    tenant.boulder("execute", "--yes").ok()
    assert log.read_text() == "do1 acme\ndo2 acme\n"
    tenant.boulder("verify").ok()
    edit_plan(tenant, "../ready", "../other")
    tenant.boulder("record").refused("evidence.missing", "step-2")


@pytest.mark.interop
def test_steps_start_over_with_a_new_value_and_roll_back_with_the_old(tenant, log):
    (log.parent / "ready").touch()
    tenant.boulder("plan", "--set", "TENANT=acme").ok()
    tenant.boulder("execute").ok(3)
    tenant.boulder("execute", "--yes").ok()
    tenant.boulder("plan", "--set", "TENANT=globex").ok()
    tenant.boulder("verify").ok(1)
    assert "start over" in tenant.boulder("execute", "--yes").ok(3).out
    log.write_text("")
    assert tenant.json("execute", "--rollback", "--yes")["next"] == "boulder execute"
    tenant.boulder("execute").ok(3)
    tenant.boulder("execute", "--yes").ok()
    assert log.read_text() == "undo2 acme\nundo1 acme\ndo1 globex\ndo2 globex\n"


def test_a_value_that_is_a_switch_spoils_no_saved_command(tenant):
    edit_plan(tenant, "test -e ../ready", "true")
    tenant.boulder("plan", "--set", "TENANT=true").ok()
    assert tenant.json("workflow", "save", "move")["notes"] == []


def test_a_stored_workflow_opens_whole_and_starts_its_profile(project):
    golden = (FIXTURES / "stored-v3/workflow.toml").read_text()
    project.write(".boulder/workflows/move.toml", golden)
    started = project.json("plan", "--workflow", "move", "--task", "Move", "--set", "TENANT=acme")
    assert_holds(started["plan"] | {"profile": started["profile"]}, tomllib.loads(golden))


@pytest.mark.interop
def test_no_value_leaves_and_the_page_and_the_lessons_follow_the_steps(tenant, log):
    (log.parent / "ready").touch()
    edit_plan(tenant, "Do 1", "Back acme up")
    tenant.write("acme.done", "")
    for value in ("acme", "globex"):
        tenant.boulder("plan", "--set", f"TENANT={value}").ok()
    tenant.boulder("execute").ok(3)
    tenant.boulder("execute", "--yes").ok()
    packet = tenant.boulder("handoff", "packet", "--json", "--note", "For globex").ok().out
    tenant.boulder("verify").ok()
    done = tenant.json("record", "--lesson", "globex is slow")
    saved = tenant.json("workflow", "save", "move")
    for text in (packet, json.dumps(tenant.statement(done["path"])), tenant.read(saved["path"])):
        assert not re.search("(?i)acme|globex", text)
    page = done["pullRequest"]
    assert 'Do 2: `echo "do2 $TENANT" >> "$LOG"` (checked by `test -e ../ready`)' in page
    again = tenant.json("plan", "--workflow", "move", "--task", "Something else")
    assert [lesson["kind"] for lesson in again["lessons"]] == ["lesson"]
    assert again["next"] == "boulder plan --set TENANT=VALUE --set LOG=VALUE"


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
