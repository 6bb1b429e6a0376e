"""No failure in a command is lost, and none is made up."""

import subprocess

import pytest

from boulder.checks import shell
from boulder.checks.environment import environment
from boulder.checks.shell import programs_of


def run(command):
    return subprocess.run(shell.argv_of(command), capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "command",
    [
        "STEP\necho done",
        "STEP; echo done",
        "STEP | cat",
        "echo first\nSTEP | cat\necho done\n",
        "STEP && true\necho done",
        "STEP &&\n  true\necho done",
        "STEP \\\n  && true  # it's a comment\necho done",
        "for each in 1 2; do\n  STEP && true\ndone\necho done",
    ],
)
def test_the_first_failure_fails_the_command(command):
    assert run(command.replace("STEP", "true")).returncode == 0
    failed = run(command.replace("STEP", "false"))
    assert failed.returncode == 1
    assert "done" not in failed.stdout


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("false || echo on", "on\n"),
        ("false; echo $?", "1\n"),
        ("[ -f /absent ] && echo never\necho on", "on\n"),
        ("if false && true\nthen echo never\nfi\necho on", "on\n"),
        ("echo 'a && b\nc'\necho on", "a && b\nc\non\n"),
        ("cat <<END\na && b\nEND\necho on", "a && b\non\n"),
        ("case a in\n a) true && echo on;;\nesac", "on\n"),
        ("set +e\nfalse\necho on", "on\n"),
        ("echo 'a\\nb' | cat", "a\nb\n"),
    ],
)
def test_a_failure_that_is_handled_is_none(command, printed):
    done = run(command)
    assert (done.returncode, done.stdout) == (0, printed)


def test_doctor_is_told_whether_a_pipe_hides_a_failure(monkeypatch):
    assert not shell.hides_pipe_failure("false | cat")
    monkeypatch.setattr(shell, "_bash", lambda: None)
    assert shell.hides_pipe_failure("false | cat") == (run("false | cat").returncode == 0)
    assert not shell.hides_pipe_failure("false || true")


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("TZ=UTC uv run --with rich python -W error -m pytest -q | tee log", ["pytest", "tee"]),
        ("cd web && npx --yes vitest run", ["cd", "vitest"]),
        ("pip install pytest\n.venv/bin/coverage run -m unittest", ["pip", "unittest"]),
        ("docker run image python -m pytest", ["docker"]),
        ("python tool.py -m pytest", ["python"]),
        ("if true; then timeout 60 go test; fi", ["true", "go", "fi"]),
    ],
)
def test_the_programs_that_a_command_names(command, names):
    assert [program.name for program in programs_of(command)] == names


def test_what_could_hide_a_failure_is_not_inherited(monkeypatch, tmp_path):
    hiding = ["MAKEFLAGS", "GNUMAKEFLAGS", "PYTHONOPTIMIZE", "SHELLOPTS", "npm_config_script_shell"]
    for name in [*hiding, "MAKE_THIS"]:
        monkeypatch.setenv(name, "i")
    monkeypatch.setenv("GOFLAGS", "-run=None -mod=vendor -short -cover")
    monkeypatch.setenv("MAVEN_ARGS", "-B -Dmaven.test.failure.ignore=true -DskipTests")
    env = environment(tmp_path)
    assert not env.keys() & set(hiding)
    assert env["MAKE_THIS"] == "i"
    assert env["GOFLAGS"].split() == ["-mod=vendor", "-cover"]
    assert env["MAVEN_ARGS"].split() == ["-B"]
