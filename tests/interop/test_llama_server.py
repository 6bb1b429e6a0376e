"""A packet goes to a real llama-server. Its tiny model is good for the protocol, and no more."""

import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tests.support.handoff import ADAPTER, approval
from tests.support.repo import wait_for

pytestmark = pytest.mark.exhaustive


@pytest.fixture
def server(tools, program, outside_env, tmp_path):
    """Yield the URL of a server whose answers are one short line."""

    def run(*argv):
        subprocess.run(argv, cwd=tools, env=outside_env, check=True)

    if not (tools / "llama").exists():
        create = ("create", "-y", "-q", "-p", tools / "llama", "-c", "conda-forge")
        run(program("micromamba"), *create, "llama.cpp=*=cpu*")
    if not (model := tools / "smollm2.gguf").exists():
        needs = ("--with", "gguf", "--with", "safetensors", "--with", "huggingface_hub")
        uv = (
            tools / "py/bin/uv",
            "run",
            "-q",
            "--no-project",
            "-p",
            os.path.realpath(sys.executable),
        )
        run(*uv, *needs, "python", "-P", Path(__file__).with_name("smollm_to_gguf.py"), model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [tools / "llama/bin/llama-server", "-m", model, "--port", str(port), "--temp", "0"]
    argv += ["-c", "4096", "-t", "1", "--grammar", 'root ::= "1. " [A-Za-z ]{10,60} "\\n"']

    def is_up():
        assert process.poll() is None, (tmp_path / "log").read_text()
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    with (
        (tmp_path / "log").open("wb") as log,
        subprocess.Popen(argv, stdout=log, stderr=log) as process,
    ):
        try:
            wait_for(is_up)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_an_approved_packet_is_answered_and_the_reply_becomes_the_plan(
    server, project, user_config
):
    user_config(f'[adapters.{ADAPTER}]\nurl = "{server}"\nmodel = "smollm2"')
    project.boulder("intake", "Let add take three numbers").ok()
    project.boulder("handoff", "packet", "--adapter", ADAPTER, "--lane", "plan").ok()
    sent = project.json(*approval(project))
    assert sent["delivery"] == "sent"
    [step] = project.json("plan", "--from", sent["reply"])["plan"]["steps"]
    assert project.read(sent["reply"]).split() == ["1.", *step["text"].split()]
