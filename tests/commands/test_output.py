"""What reaches a terminal or a CI job's log."""

import json
import re
import subprocess

import pytest
from rich.cells import cell_len

from boulder.commands.report import Report

SECRET = "hunter2-a7f3k9q1"


def test_columns_line_up_with_korean_text():
    text = Report({}).table([["단위 시험", "|"], ["lint", "|"], ["형식", "|"]]).text()
    assert len({cell_len(line) for line in text.splitlines()}) == 1


@pytest.mark.interop
def test_a_locale_that_cannot_spell_a_check_is_named_with_its_remedy(project):
    project.checks(greets="echo café")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    project.run("boulder", "verify", env=ascii_only | {"PYTHONUTF8": "1"}).ok()
    project.run("boulder", "verify", env=ascii_only).refused("io.failed", "ascii", "PYTHONUTF8=1")


IMPATIENT = "import boulder.commands.output as output\noutput.QUIET_SECONDS = 0.01\n"


@pytest.mark.parametrize(
    "line",
    [
        "python impatient.py verify --json",
        pytest.param("invoke verify --json", marks=pytest.mark.interop),
        pytest.param("nox -s verify -- --json", marks=pytest.mark.interop),
    ],
)
def test_a_check_that_hangs_is_named_on_stderr_again_and_again(project, tmp_path, line):
    err = tmp_path / "err"
    twice = f"test $(grep -c 'still running after .* s: hangs' {err}) -ge 2"
    project.checks(hangs={"run": f"until {twice}; do sleep 0.01; done", "timeout": 60})
    project.write("impatient.py", f"{IMPATIENT}import boulder.cli\nexit(boulder.cli.main())")
    project.write("tasks.py", f"{IMPATIENT}import boulder\nboulder.add_tasks(globals())")
    project.write("noxfile.py", f"{IMPATIENT}import boulder\nboulder.add_session()")
    project.commit()
    assert project.run("sh", "-c", f"{line} 2> {err}").ok().json["result"] == "PASSED"


def test_any_slow_command_says_that_it_is_alive(project):
    waiting = project.start(
        "python",
        "-c",
        f"{IMPATIENT}import boulder.cli\nboulder.cli.main()",
        "intake",
        "-",
        stdin=subprocess.PIPE,
    )
    assert re.fullmatch(r"boulder: still running after \d+ s\n", waiting.stderr.readline())
    assert "next: boulder plan" in waiting.communicate("A task")[0]


def test_a_log_cannot_give_commands_to_a_ci_runner(project):
    project.write("out.txt", "::error::one\n  ::stop-commands::two\nand ##[error]three\n")
    project.checks(**{'"##[group]"': "cat out.txt; false"})
    text = project.boulder("verify").ok(1).out
    assert all(word in text for word in ("one", "two", "three"))
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in text.splitlines())
    document = project.boulder("verify", "--json").out
    assert "##[" not in document
    assert json.loads(document)["checks"][0]["name"] == "##[group]"


def test_the_debug_log_shows_git_processes_and_decisions_but_no_secret(project, monkeypatch):
    project.checks(adds={"run": f"true --password {SECRET}"})
    assert project.boulder("verify").ok().err == ""
    monkeypatch.setenv("BOULDER_LOG", "debug")
    monkeypatch.setenv("API_TOKEN", SECRET)
    done = project.boulder("verify", "--json").ok()
    assert json.loads(done.out)["result"] == "PASSED"
    for subject in ("repo.git", "repo.process", r"checks\S*"):
        assert re.search(rf"(?m)^debug +\d+ ms {subject}: ", done.err)
    assert SECRET not in done.err
