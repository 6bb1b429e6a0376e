"""The boulder command, invoke and nox are one behaviour."""

import re
import shutil

import pytest

from boulder.commands.command import COMMANDS
from tests.support.repo import Repo

SCRIPT = [
    ["profile resolve", "--json"],
    ["profile resolve", "--profile", "missing", "--json"],
    ["plan"],
    ["intake", "calc should subtract", "--accept", "one", "--accept", "two"],
    ["intake", "again"],
    ["plan", "--allow", "calc.py"],
    ["execute"],
    ["record"],
    ["verify", "--jobs", "many"],
    ["verify", "--json"],
    ["handoff send", "--adapter", "gajae-code"],
    ["record", "--decision", "None needed"],
    ["evidence list", "--json"],
]


@pytest.fixture
def wired(project):
    project.boulder("init").ok()
    project.commit()
    return project


def steady(text):
    varying = r"\d{8}-\d{6}-\w+|(?<![0-9a-f])[0-9a-f]{12,}|\d+\.\d s|Ms\": \d+|\d{4}-\d\d-[\d:.T]+Z"
    return re.sub(varying, "*", text)


@pytest.mark.interop
def test_boulder_and_invoke_print_the_same_and_exit_alike(wired):
    twin = Repo(shutil.copytree(wired.root, wired.root.parent / "twin/work"))
    codes = set()
    for words, *flags in SCRIPT:
        ours = wired.run("boulder", *words.split(), *flags)
        theirs = twin.run("invoke", words.replace(" ", "."), *flags)
        assert (theirs.code, steady(theirs.out), steady(theirs.err)) == (
            ours.code,
            steady(ours.out.replace("\nnext: boulder ", "\nnext: invoke ")),
            steady(ours.err),
        )
        codes.add(ours.code)
    assert codes == {0, 1, 2}


@pytest.mark.interop
def test_nox_writes_the_same_result_and_fails_when_it_fails(wired):
    def timeless(done):
        statement = wired.statement(done["evidence"])
        del statement["predicate"]["finishedAt"]
        del statement["predicate"]["configuration"][0]["annotations"]["durationMs"]
        return statement

    by_nox = wired.run("nox", "-s", "verify", "--", "--only", "adds", "--json").ok()
    by_nox.err = ""
    assert timeless(by_nox.json) == timeless(wired.json("verify"))
    wired.write("calc.py", "broken")
    assert "result: FAILED" in wired.run("nox", "-s", "verify").ok(1).lines


@pytest.mark.interop
def test_a_name_that_tasks_py_has_taken_gets_a_prefix(wired):
    own = "@task(aliases=['record'])\ndef plan(c): print('mine')\n@task\ndef profile(c): pass\n"
    wired.append("tasks.py", f"\nfrom invoke import task\n{own}")
    assert wired.run("invoke", "plan").ok().out == "mine\n"
    said = wired.run("invoke", "intake", "A task", "boulder-plan", "boulder-profile.list").ok()
    assert {"next: invoke boulder-plan", "next: invoke execute"} <= set(said.lines)
    assert "ops-default" in said.out
    assert "recorded: verified" in wired.run("invoke", "verify", "boulder-record").ok().lines


def test_every_command_is_an_invoke_task(wired):
    listed = wired.run("invoke", "--list").ok().out
    assert set(re.findall(r"(?m)^  ([\w.]+)", listed)) == {w.replace(" ", ".") for w in COMMANDS}


def test_tasks_of_one_name_in_two_groups_both_run(wired):
    said = wired.run("invoke", "profile.list", "workflow.list").ok().out
    assert "ops-default" in said
    assert "boulder workflow save" in said


def test_a_failed_verify_stops_an_invoke_chain(wired):
    assert "recorded: verified" in wired.run("invoke", "verify", "record").ok().lines
    wired.write("calc.py", "broken")
    assert wired.run("invoke", "verify", "record").ok(1).err == ""


@pytest.mark.interop
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("boulder intake --help", 0),
        ("boulder intake text -h", 0),
        ("boulder intake --dry", 0),
        ("boulder --dry-run verify --record", 0),
        ("boulder verify --waive --dry-run", 2),
        ("boulder handoff send -a", 2),
        ("invoke intake --help", 0),
        ("invoke verify intake --help", 0),
        ("invoke plan --task --help", 0),
        ("invoke intake --dry", 2),
        ("invoke intake text --dry", 0),
        ("invoke --dry verify", 0),
        ("invoke handoff.send -a", 1),
        ("env INVOKE_RUN_DRY=1 invoke verify --record", 0),
        ("nox -s verify -- --help", 0),
    ],
)
def test_help_a_dry_run_and_a_short_flag_never_act(wired, home, line, code):
    wired.checks(marks="touch ran")
    before = wired.files()
    done = wired.run(*line.split()).ok(code)
    assert "PASSED" not in done.out
    assert wired.files() == before
    assert not (home / "boulder").exists()


@pytest.mark.parametrize("words", COMMANDS)
def test_no_command_writes_in_a_dry_run(project, home, words):
    outputs = {"profile export": ["--out", "out.json"], "evidence audit": ["--html", "out.html"]}
    needed = ["ops-default" for option in COMMANDS[words].options if option.required]
    before = project.files()
    done = project.boulder(*words.split(), *needed, *outputs.get(words, []), "--dry-run")
    assert done.out or re.match(
        "ERROR (external.handoff.blocked|evidence.(not_found|missing)|usage)", done.err
    )
    assert project.files() == before
    assert not (home / "boulder").exists()


@pytest.mark.interop
def test_invoke_takes_a_task_from_stdin_or_a_file_and_rebases(wired):
    wired.run("invoke", "intake", "-", stdin="계산기 고치기".encode()).ok()
    assert wired.json("status")["task"] == "계산기 고치기"
    wired.write("task.md", "From a file")
    wired.run("invoke", "intake", "--from", "task.md", "--abandon", "intake", "--rebase").ok()
    assert wired.json("status")["task"] == "From a file"
    assert (
        '"ops-default"'
        in wired.run("invoke", "profile.show", "--profile", "ops-default", "--json").out
    )


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (["ver"], ["verify"]),
        (["--cwd", "=", "evidence", "handoff", "s"], ["send"]),
        (["intake", "a task", "--a"], ["--accept", "--abandon"]),
        (["completion", ""], ["bash", "zsh", "fish"]),
        (["--cwd", "ver"], []),
        (["profile", "import", ""], []),
    ],
)
def test_completion_offers_words_or_leaves_the_shell_to_offer_files(folder, typed, offered):
    lines = folder.boulder("--complete", *typed).ok().lines
    assert [line.partition(":")[0] for line in lines] == offered


def test_the_boulder_command_loads_no_tasks_file_or_invoke_config(project, home):
    for path in (project.root / "tasks.py", project.root / "invoke.py", home / ".invoke.py"):
        path.write_text("raise SystemExit(9)")
    project.run("boulder", "status").ok()
    assert re.fullmatch(r"boulder \d\S+\n", project.run("python", "-m", "boulder", "--version").out)


@pytest.mark.parametrize(
    ("line", "heavy"),
    [
        ("boulder --version", "invoke pydantic"),
        ("boulder verify --help", "invoke pydantic tree_sitter"),
        ("invoke --list", "pydantic tree_sitter"),
        ("boulder profile resolve", "invoke nox rich tomlkit cryptography httpx jinja2"),
    ],
)
def test_quick_commands_import_nothing_heavy(project, line, heavy):
    project.write("tasks.py", "import boulder\nboulder.add_tasks(globals())\n")
    done = project.run("python", "-X", "importtime", "-m", *line.split()).ok()
    imported = set(re.findall(r"(?m)\| +(\w+)$", done.err))
    assert "boulder" in imported
    assert not imported & set(heavy.split())
