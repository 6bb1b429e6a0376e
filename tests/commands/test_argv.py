"""How the boulder command reads its command line, and what reaches the terminal."""

import os
import pty
import subprocess

import pytest

from tests.support.repo import Repo


@pytest.mark.parametrize(
    "line",
    [
        "--json --cwd sub profile resolve",
        "profile --json resolve --cwd=sub",
        "profile.resolve --json",
    ],
)
def test_common_flags_stand_anywhere(project, line):
    project.write("sub/file", "")
    assert project.boulder(*line.split()).ok().json == project.json("profile", "resolve")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("verfy", 'Did you mean "verify"?'),
        ("profile reslove", 'Did you mean "profile resolve"?'),
        ("handoff", "packet, review, send, log"),
        ("--json", "Name a command"),
        ("verify --onyl adds", 'Did you mean "--only"?'),
        ("verify --only ads", 'Did you mean "adds"?'),
        ("verify record", "takes no more words"),
        ("verify --only", "needs its NAME"),
        ("verify --jobs 0", "--jobs takes a number"),
        ("verify --record=no", "takes no value"),
        ("verify --base a --base b", "given twice"),
        ("verify --waive=", "needs a reason"),
        ("intake fix the bug", "Put quotes"),
        ("intake", "needs a task"),
        ("intake text --friction extreme", "low, medium or high"),
        ("profile use", "needs ID"),
        ("status --cwd nowhere", "not a folder"),
        ("--json status --cwd", "needs its DIR"),
        ("evidence check", "--base"),
        ("init --agent vim", "codex or claude"),
        ("intake caf\udce9", "not UTF-8"),
    ],
)
def test_wrong_usage_is_one_line_and_changes_nothing(project, line, said):
    before = project.files()
    project.boulder(*line.split()).refused("usage.invalid", said)
    assert project.files() == before


def test_a_stray_word_is_not_repeated(project):
    for argv in (
        ["Zx81secret"],
        ["verify", "Zx81secret"],
        ["verify", "--key=Zx81secret"],
        ["verify", "-pZx81secret"],
    ):
        assert "Zx81" not in project.boulder(*argv).refused("usage.invalid").err


@pytest.mark.parametrize(
    ("argv", "task"),
    [
        (["intake", "--", "--help"], "--help"),
        (["intake", "- a list item"], "- a list item"),
        (["plan", "--task=--json"], "--json"),
        (["plan", "--task", "record"], "record"),
    ],
)
def test_text_may_look_like_a_flag_or_a_command(project, argv, task):
    project.boulder(*argv).ok()
    assert project.json("status")["task"] == task


def test_typed_paths_start_where_the_user_stands(project):
    project.write("pkg/task.md", "Split the module")
    inside = Repo(project.root / "pkg")
    inside.boulder("intake", "--from", "task.md").ok()
    assert inside.json("plan", "--allow", "*.py")["plan"]["allow"] == ["pkg/*.py"]
    assert inside.json("status") == project.json("status")


def test_control_characters_never_reach_the_terminal(project):
    hostile = "red\x1b[31m\x9b2J\u202eflip\x07"
    project.checks(loud=r"printf '\033]0;title\007\377\n'; false")
    said = [
        project.boulder(*argv)
        for argv in (["intake", hostile], ["execute"], ["verify"], ["status", "--json"])
    ]
    said.append(project.boulder("plan", "--from", hostile).refused("input.unreadable"))
    for done in said:
        assert (done.out + done.err).replace("\n", "").isprintable()
    assert r"red\x1b[31m" in said[0].out
    assert said[3].json["task"] == hostile


@pytest.mark.interop
@pytest.mark.parametrize(("env", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_progress_and_colour(project, env, has_colour):
    project.checks(slow="sleep 0.3")
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"} | env
    subprocess.run(
        ["boulder", "verify"], cwd=project.root, env=environment, stdout=theirs, check=True
    )
    os.close(theirs)
    screen = b""
    while b"boulder record" not in screen:
        screen += os.read(ours, 65536)
    os.close(ours)
    assert b"slow" in screen.partition(b"passed")[0]
    assert (b"\x1b[32m" in screen) == has_colour


def test_a_bug_is_one_line_that_quotes_nothing(project, monkeypatch):
    monkeypatch.delenv("BOULDER_TRACEBACK")
    monkeypatch.setattr("boulder.commands.status.status", lambda call: {}["hunter2"])
    assert "hunter2" not in project.boulder("status").refused("internal.error", "KeyError").err


@pytest.mark.parametrize(
    ("typed", "named"),
    [("version", "--version"), ("validate", "doctor"), ("onboard", "quickstart")],
)
def test_a_command_of_the_typescript_tool_names_its_successor(project, typed, named):
    project.boulder(typed).refused("usage.invalid", f"`boulder {named}`")
