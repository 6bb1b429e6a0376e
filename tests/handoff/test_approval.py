"""Each refusal is of a send that would otherwise have gone out."""

import json
import os
import pty
import re
import shutil
import subprocess
from datetime import timedelta
from itertools import product

import pytest

from boulder.handoff import approval as approvals
from tests.support.handoff import PACKET, approval, endpoint, route
from tests.support.model_server import ChatServer
from tests.support.repo import Repo, finish

REQUIRED = "handoff.review_required"


@pytest.fixture
def server(user_config):
    with ChatServer(["A reply"] * 9) as server:
        user_config(endpoint(server))
        yield server


@pytest.fixture
def send(project, server):
    """An approved send, which a dry run has shown to be acceptable."""
    route(project, "approval-gated-send")
    project.boulder("handoff", "packet", "--task", "Plan the retries").ok()
    command = approval(project)
    assert project.json(*command, "--dry-run")["delivery"] == "dry-run"
    assert server.requests == []
    return command


def test_the_approved_bytes_are_sent_and_recorded_once(project, server, send, home):
    sent = project.json(*send)
    assert project.read(sent["reply"]) == "A reply"
    [request] = server.requests
    assert [message["content"] for message in request["messages"]] == [project.read(PACKET)]
    assert project.statement(sent["record"])["predicate"]["packet"] == project.read(PACKET)
    project.boulder(*send).refused(REQUIRED, "spent")
    shutil.rmtree(project.root / ".boulder/handoffs/log")
    project.boulder(*send).refused(REQUIRED, "spent")
    assert len(server.requests) == 1
    for secret in ("review-secret", "signing-key.pem"):
        assert (home / "boulder" / secret).stat().st_mode & 0o777 == 0o600


def test_each_change_after_the_review_is_refused_until_it_is_undone(project, server, send, home):
    profile, config = ".boulder/profiles/team.toml", home / "boulder/config.toml"
    invalid, not_allowed = "handoff.packet_invalid", "external.handoff.not_allowed"
    for file, old, new, error in [
        (f"{PACKET}.reviewed", '"expiresAt": "2', '"expiresAt": "3', REQUIRED),
        (f"{PACKET}.reviewed", "{", "[", REQUIRED),
        (PACKET, "the retries", "the payroll", REQUIRED),
        (PACKET, "\n", "\n ", REQUIRED),
        (PACKET, '"task"', '"extra": 1, "task"', invalid),
        (PACKET, 'Required": true', 'Required": false', invalid),
        (PACKET, '"adapter": "model"', '"adapter": "paste"', invalid),
        (PACKET, "the retries", "@plans/*.md", "external.raw_workspace_forbidden"),
        (profile, "approval-gated-send", "local-only", not_allowed),
        (profile, "approval-gated-send", "packet-only", REQUIRED),
        ("boulder.toml", "[checks", '[handoff]\nallow = ["paste"]\n[checks', not_allowed),
        (config, "/v1", "/v2", REQUIRED),
        (config, "url", 'model = "another"\nurl', REQUIRED),
        (config, "[adapters", "[handoff]\nallow = []\n[adapters", not_allowed),
    ]:
        path = project.root / file
        original = path.read_text()
        assert old in original
        path.write_text(original.replace(old, new, 1))
        project.boulder(*send).refused(error)
        assert server.requests == [], new
        path.write_text(original)
    assert project.json(*send)["delivery"] == "sent"


def test_a_code_that_is_absent_wrong_stale_or_expired(project, server, send, monkeypatch):
    signature = json.loads(project.read(f"{PACKET}.reviewed"))["signature"]
    project.boulder(*send[:-2]).refused(REQUIRED)
    project.boulder(*send[:-1], signature).refused(REQUIRED)
    project.boulder(*(word for word in send if word != "--approve-external")).refused(
        "external.handoff.blocked"
    )
    approval(project)
    project.boulder(*send).refused(REQUIRED, "latest")
    monkeypatch.setattr(approvals, "LIFETIME", timedelta(seconds=-1))
    project.boulder(*approval(project)).refused(REQUIRED, "expired")
    assert server.requests == []


def test_an_approval_holds_for_one_user_and_one_root(project, server, send, home):
    twin = Repo(shutil.copytree(project.root, project.root.with_name("twin")))
    twin.boulder(*send).refused(REQUIRED)
    (home / "boulder/review-secret").write_bytes(os.urandom(32))
    project.boulder(*send).refused(REQUIRED)
    assert server.requests == []


@pytest.mark.parametrize("adapter", ["model", "paste"])
def test_a_local_only_lane_refuses_any_adapter(project, server, adapter):
    def attempt(lane):
        project.boulder("handoff", "packet", "--adapter", adapter, "--lane", lane).ok()
        return project.boulder(*approval(project, "--adapter", adapter))

    attempt("critic").refused("external.handoff.not_allowed", "local-only")
    assert server.requests == []
    attempt("plan").ok()


def test_a_linked_packet_receipt_or_folder(project, server, send, tmp_path):
    links = [*product([os.symlink, os.link], [PACKET, f"{PACKET}.reviewed"])]
    for link, path in [*links, (os.symlink, ".boulder/handoffs")]:
        real, moved = project.root / path, tmp_path / "moved"
        link(real.rename(moved), real)
        for command in (send, ["handoff", "review", "--adapter", "model"]):
            project.boulder(*command).refused("handoff.packet_path_invalid")
        real.unlink()
        moved.rename(real)
    assert server.requests == []
    project.boulder(*send).ok()


def test_a_path_outside_the_handoffs_folder(project, server, send):
    for suffix in ("", ".reviewed"):
        project.write(f".boulder/model.json{suffix}", project.read(PACKET + suffix))

    def attempt(path):
        return project.boulder("handoff", "send", "--packet", path, *send[-3:])

    attempt(".boulder/handoffs/../model.json").refused("handoff.packet_path_invalid")
    attempt(".boulder/handoffs/none.json").refused("handoff.packet_missing")
    attempt(PACKET).ok()


@pytest.mark.interop
def test_of_eight_sends_at_once_one_is_delivered(project, server, send):
    ended = [finish(each) for each in [project.start("boulder", *send) for _ in range(8)]]
    assert sorted(done.code for done in ended) == [0] + [1] * 7
    assert all("spent" in done.err for done in ended if done.code)
    assert len(server.requests) == len(project.json("handoff", "log")) == 1


def test_an_unavailable_adapter_leaves_the_approval_unspent(
    project, server, user_config, monkeypatch
):
    user_config(endpoint(server, 'api-key-env = "MODEL_KEY"'))
    project.boulder("handoff", "packet", "--adapter", "model").ok()
    send = approval(project)
    project.boulder(*send).refused("adapter.unavailable", "MODEL_KEY")
    assert project.json("handoff", "log") == []
    monkeypatch.setenv("MODEL_KEY", "open-sesame")
    project.boulder(*send).ok()


@pytest.mark.interop
@pytest.mark.parametrize("agrees", [True, False])
def test_terminal_approval_needs_a_typed_word(project, user_config, agrees):
    user_config('approval = "terminal"')
    project.boulder("handoff", "packet").ok()
    review = ["boulder", "handoff", "review"]
    project.run(*review, stdin=b"yes\n", start_new_session=True).refused(
        "handoff.terminal_required"
    )
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["setsid", "--ctty", *review], cwd=project.root, **streams) as process:
        os.close(theirs)
        screen = b""
        while not (asked := re.search(rb"type (\w+): ", screen)):
            screen += os.read(ours, 65536)
        os.write(ours, (asked[1] if agrees else b"yes") + b"\n")
    os.close(ours)
    assert b"boulder.handoff.v1" in screen
    assert (
        (process.returncode == 0)
        == agrees
        == bool(list(project.root.glob(".boulder/*/*.reviewed")))
    )
