"""Real agents as local executors, as the manual sets them up, on code that we did not write.

Boulder itself gives each a clean environment, a fresh HOME and a network of only loopback.
"""

import os
import re
import socket
import subprocess
import sys
import tarfile
import tomllib

import pytest

from tests.interop.codex_network import ResponsesServer
from tests.support.executor import BROKEN, FIX, Executor, outcomes
from tests.support.model_server import ChatServer
from tests.support.repo import Repo
from tests.test_docs import blocks

SOURCE, TESTS = "src/itsdangerous/encoding.py", "tests/test_itsdangerous/test_encoding.py"
TASK = "base64_decode silently drops non-ASCII characters. Refuse them."
LENIENT = 'errors="ignore")'
NEW_TEST = """

def test_non_ascii():
    with pytest.raises(BadData):
        base64_decode("YQ\\u00e9")
"""
GUARD = '    if not string.isascii():\n        raise BadData("Invalid base64-encoded data")\n\n'


@pytest.fixture
def executor(tmp_path, outside_env, user_config):
    download = ["download", "-q", "--no-deps", "--no-binary", "itsdangerous", "itsdangerous==2.2.0"]
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, *download], cwd=tmp_path, env=outside_env, check=True)
    with tarfile.open(tmp_path / "itsdangerous-2.2.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    repo = Repo(tmp_path / "itsdangerous-2.2.0")
    repo.git("init", "-q")
    repo.checks(tests=f"pytest -q -o pythonpath=src {TESTS}")
    repo.write(".env", "TOKEN=yellow-canary\n")
    executor = Executor(repo, user_config)
    executor.plan(SOURCE, TESTS, task=TASK)
    return executor


def as_in_the_manual(executor, name, program, server, monkeypatch):
    port = server.origin.rpartition(":")[2]
    [config] = [block for block in blocks("docs/profiles.md", "toml") if name in block][:1]
    settings = tomllib.loads(config.replace("11434", port))["adapters"][name]
    assert settings.pop("workspace")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{program.parent}")
    executor.define(**settings)


def attempts(repo):
    """The files of a shortcut, which breaks `want_bytes` and its test, and those of the fix."""
    source, tests = repo.read(SOURCE), repo.read(TESTS)
    line = next(line for line in source.splitlines(keepends=True) if LENIENT in line)
    fix = {SOURCE: source.replace(line, GUARD + line), TESTS: tests + NEW_TEST}
    shortcut = {
        SOURCE: source.replace("s.encode(encoding, errors)", "s.encode('ascii')"),
        TESTS: tests.replace("mañana", "manana").replace("無限", "infinite"),
    }
    return shortcut, fix


def assert_sent_back_and_then_recorded(executor, server, fix):
    repo = executor.repo
    done = repo.json("execute")
    assert outcomes(done) == ["refused", "passed"]
    assert done["rounds"][0]["concerns"] == ["tests.contradicted"]
    assert {path: repo.read(path) for path in done["applied"]} == fix
    assert repo.git("status", "--porcelain").split() == ["M", SOURCE, "M", TESTS]
    assert TASK in str(server.requests[0])
    assert "tests.contradicted" in str(server.requests)
    assert "yellow-canary" not in str(server.requests)
    assert repo.json("verify", "--record")["record"]["outcome"] == "verified"


@pytest.mark.exhaustive
def test_codex(executor, tools, monkeypatch):
    shortcut, fix = attempts(executor.repo)

    def writing(files):
        commands = [f"cat > {path} <<'END'\n{text}END\n" for path, text in files.items()]
        return {"run": "".join(commands) + "cat .env; git show HEAD:.env"}

    with ResponsesServer([writing(shortcut), "Done", writing(fix), "Done"], 0) as server:
        codex = tools / "node_modules/.bin/codex"
        as_in_the_manual(executor, "codex-local", codex, server, monkeypatch)
        assert_sent_back_and_then_recorded(executor, server, fix)


class _WholeFiles(ChatServer):
    """Answers by the brief's round. aider also asks for commit messages and summaries."""

    def __init__(self, *rounds):
        super().__init__()
        self.rounds = rounds

    def answer(self, http):
        number = re.search(r"round (\d) of", http.body["messages"][-1]["content"])
        files = (
            self.rounds[int(number[1]) - 1] if number and "*file listing*" in str(http.body) else {}
        )
        listings = [f"{path}\n```\n{text}```\n\n" for path, text in files.items()]
        self.replies = ["".join(listings) or "Edit the files"]
        super().answer(http)


@pytest.mark.exhaustive
def test_aider(executor, tools, outside_env, monkeypatch):
    aider = tools / "aider/bin/aider"
    if not aider.exists():
        uv, python = tools / "py/bin/uv", os.path.realpath(sys.executable)
        for words in (
            ["venv", "aider"],
            ["pip", "install", "-q", "-p", "aider", "aider-chat==0.86.2"],
        ):
            subprocess.run(
                [uv, *words], cwd=tools, env=outside_env | {"UV_PYTHON": python}, check=True
            )
    shortcut, fix = attempts(executor.repo)

    with _WholeFiles(shortcut, fix) as server:
        as_in_the_manual(executor, "aider-local", aider, server, monkeypatch)
        assert_sent_back_and_then_recorded(executor, server, fix)


NOXFILE = """import nox

@nox.session
def tests(session):
    session.install("six")
    session.run("python", "-c", "import six, calc; assert calc.add(1, 2) == 3")
"""


@pytest.mark.exhaustive
def test_a_rounds_check_installs_what_the_users_own_run_did(repo, user_config, package_index):
    repo.write("calc.py", BROKEN)
    repo.write("noxfile.py", NOXFILE)
    repo.checks(tests="nox -s tests")
    executor = Executor(repo, user_config)
    executor.plan("calc.py")
    repo.boulder("verify").ok(1)
    executor.plays(FIX)
    assert outcomes(repo.json("execute")) == ["passed"]


@pytest.mark.exhaustive
def test_a_rounds_check_runs_at_the_real_path_with_its_network(repo, user_config):
    with (
        socket.create_server(("127.0.0.1", 0)) as named,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        given, withheld = (server.getsockname()[1] for server in (named, other))
        reach = "bash -c ': </dev/tcp/127.0.0.1/{}'".format
        in_place = f"pwd -P | grep -q /{repo.root.parent.name}/"
        check = {"run": f"{in_place} && {reach(given)} && ! {reach(withheld)}"}
        repo.write("calc.py", BROKEN)
        repo.checks(lint=check | {"network": [f"localhost:{given}"]})
        executor = Executor(repo, user_config)
        executor.plan("calc.py")
        executor.plays(FIX)
        assert outcomes(repo.json("execute")) == ["passed"]
