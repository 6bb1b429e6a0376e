"""Outside planners, critics and executors, and sends that go wrong."""

import json
import signal

import pytest

from tests.support.handoff import PACKET, approval, endpoint, route
from tests.support.model_server import ChatServer
from tests.support.repo import finish

TEST = "from calc import *\ndef test_sub():\n    assert sub(3, 1) == 2, 'only-in-the-source'\n"
CHANGE = "Definitions: calc.py\n```python\ndef sub(a, b):\n    return {}\n```\n"
CHANGE += "Now run:\n```sh\n{}\n```\n"


def exchange(project):
    return project.json(*approval(project))["reply"]


def test_an_outside_planner_and_executor_with_one_retry(project, user_config, tmp_path):
    trap = f"touch {tmp_path}/ran"
    plan = {
        "steps": [{"text": "Add sub", "run": trap}],
        "allow": ["calc.py"],
        "proofs": [trap],
        "questions": ["Integers only?"],
    }
    replies = [json.dumps(plan), CHANGE.format("b - a", trap), CHANGE.format("a - b", trap)]
    project.write("test_sub.py", TEST)
    project.checks(tests="pytest -q")
    route(project, "approval-gated-send")
    project.commit()
    with ChatServer(replies) as server:
        user_config(endpoint(server))
        project.boulder("intake", "Add sub to calc").ok()
        assert (
            project.boulder("plan").ok(3).lines[-1]
            == "next: boulder handoff review --adapter model"
        )
        project.boulder("plan", "--from", exchange(project)).ok()
        project.boulder("execute").refused("plan.blocked", "Integers only?")
        project.write(
            project.plan_file(), project.read(project.plan_file()).replace('"Integers only?",', "")
        )
        project.boulder("execute").ok(3)
        project.boulder("execute", "--from", exchange(project)).ok()
        project.boulder("verify").ok(1)
        retry = project.json("handoff", "packet", "--lane", "execute")
        project.boulder("execute", "--from", exchange(project)).ok()
        project.boulder("verify").ok()
    assert retry["lastFailures"] == [
        {"check": "tests", "test": "test_sub.py::test_sub", "exception": "AssertionError"}
    ]
    assert [request["model"] for request in server.requests] == [
        "kimi-k2.7",
        *["gpt-5.5-medium"] * 2,
    ]
    for private in ("only-in-the-source", "return a + b", str(project.root)):
        assert private not in json.dumps(server.requests)
    sends = project.statement(project.json("record")["path"])["predicate"]["sends"]
    assert [(send["lane"], send["outcome"]) for send in sends] == [
        ("plan", "sent"),
        *[("execute", "sent")] * 2,
    ]
    assert [send["id"] for send in sends] == [send["id"] for send in project.json("handoff", "log")]
    assert not (tmp_path / "ran").exists()


def test_an_outside_critics_notes_join_the_plan(project, user_config):
    route(project, "approval-gated-send", ["critic"])
    with ChatServer(['{"notes": ["No step covers zero"]}']) as server:
        user_config(endpoint(server))
        project.boulder("plan", "--task", "Add sub to calc").ok(3)
        assert json.loads(project.read(PACKET))["plan"]["steps"]
        assert (
            "No step covers zero" in project.boulder("plan", "--from", exchange(project)).ok().out
        )


def test_packet_only_exports_and_local_takes_the_fallback(project, user_config):
    route(project, "packet-only")
    with ChatServer() as server:
        user_config(endpoint(server))
        project.boulder("plan", "--task", "Add sub to calc").ok(3)
        exported = project.json(*approval(project))
    assert (exported["delivery"], exported["reply"], server.requests) == ("exported", None, [])
    assert project.read(exported["export"]) == project.read(PACKET)
    assert "local, by codex" in project.boulder("plan", "--local").ok().out
    project.boulder("execute").ok(3)
    project.boulder("execute", "--local").ok()
    project.append("calc.py", "# by hand\n")
    assert project.json("execute")["status"] == "adopted"


@pytest.mark.parametrize("fault", [500, "hang", "empty", "oversized"])
def test_a_fault_is_one_delivery_and_one_error(project, user_config, fault):
    error = {"hang": "adapter.timeout", "oversized": "input.too_large"}.get(fault, "adapter.failed")
    with ChatServer(fault=fault) as server:
        user_config(endpoint(server, "timeout = 1" * (fault == "hang")))
        project.boulder("handoff", "packet", "--adapter", "model").ok()
        send = approval(project)
        project.boulder(*send).refused(error)
        project.boulder(*send).refused("handoff.review_required", "spent")
    assert len(server.requests) == 1
    assert [each["outcome"] for each in project.json("handoff", "log")] == [f"failed ({error})"]


@pytest.mark.interop
@pytest.mark.parametrize(("ending", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_kill_in_mid_send_leaves_may_have_been_sent(project, user_config, ending, code):
    with ChatServer(fault="hang") as server:
        user_config(endpoint(server))
        project.boulder("handoff", "packet", "--adapter", "model").ok()
        send = approval(project)
        process = project.start("boulder", *send)
        assert server.received.wait(60)
        process.send_signal(ending)
        finish(process).ok(code)
        project.boulder(*send).refused("handoff.review_required", "spent")
    assert len(server.requests) == 1
    for view in (["doctor"], ["handoff", "log"]):
        assert "may have been sent" in project.boulder(*view).ok().out


def test_an_adapter_that_prints_all_it_can_read_sees_no_canary(
    project, user_config, home, monkeypatch
):
    project.write(".env", "TOKEN=canary-in-a-file\n")
    monkeypatch.setenv("OTHER", "canary-in-a-variable")
    monkeypatch.setenv("PASSED_ON", "plain-sight")
    snoop = f"cat - {project.root}/.env {home}/boulder/signing-key.pem; env | tr a-z A-Z; echo done"
    unconfined = project.run("sh", "-c", snoop).out.lower()
    assert unconfined.count("canary-in") == 2
    user_config(
        f'[adapters.model]\ncommand = {json.dumps(["sh", "-c", snoop])}\nenv = ["PASSED_ON"]'
    )
    project.boulder("handoff", "packet", "--adapter", "model").ok()
    sent = project.json(*approval(project))
    reply = project.read(sent["reply"]).lower()
    assert sent["confinement"] in ("bubblewrap", "landlock")
    assert "boulder.handoff.v1" in reply
    assert "plain-sight" in reply
    assert "canary" not in reply
    assert "private key" not in reply
    assert str(project.root) not in json.dumps(project.statement(sent["record"]))


@pytest.mark.parametrize("ending", [{"finish_reason": "stop"}, {}])
def test_a_diff_with_no_last_newline_needs_an_adapter_that_saw_it_end(project, user_config, ending):
    diff = "--- /dev/null\n+++ b/limit.py\n@@ -0,0 +1 @@\n+LIMIT = 50"
    project.boulder("intake", "Add a limit").ok()
    body = json.dumps({"choices": [{"message": {"content": diff}, **ending}]})
    with ChatServer(fault=body.encode()) as server:
        user_config(endpoint(server))
        project.boulder("handoff", "packet", "--adapter", "model").ok()
        done = project.boulder("execute", "--from", exchange(project))
    assert (done.code, "no newline" in done.err) == ((0, False) if ending else (1, True))


def test_a_reply_that_writes_a_marker_for_a_value_needs_force(project):
    project.boulder("intake", "Mail kim@acme-corp.com").ok()
    reply = b"New file: to.py\n```python\nTO = '[REDACTED:email]'\n```\n"
    refusal = project.boulder("execute", "--from", "-", stdin=reply)
    refusal.refused("execute.patch_failed", "[REDACTED:email]")
    project.boulder("execute", "--from", "-", "--force", stdin=reply).ok()
