"""init sets a repo up, and leaves the user's own things as they were."""

import re
import shlex
import sys
import tomllib

import pytest

from tests.support.repo import ADDS

TASKS = 'from invoke import task\n\n@task(default=True)\ndef plan(c):\n    print("my plan")\n'
NOXFILE = 'import nox\n\n@nox.session(python=False)\ndef {}(session):\n    print("my session")'
WITH_NAMESPACE = TASKS + "from invoke import Collection\nns = Collection(plan)\n"


@pytest.mark.interop
def test_a_new_repo_with_no_commit_and_no_ignore_file_records(repo):
    repo.write("calc.py", ADDS)
    repo.write(
        "tests/test_calc.py", "from calc import add\ndef test_add():\n    assert add(1, 2) == 3\n"
    )
    assert repo.json("init")["written"] == ["boulder.toml", "tasks.py", "noxfile.py", ".gitignore"]
    repo.run("nox", "-s", "verify").ok()
    tree = repo.json("record")["tree"]
    repo.commit()
    assert "__pycache__" not in repo.git("ls-files")
    assert repo.json("verify")["tree"] == tree
    assert repo.json("init")["written"] == []


def test_the_users_files_stay_byte_identical(project):
    project.write("tasks.py", TASKS)
    project.write("noxfile.py", NOXFILE.format("lint"))
    project.append("boulder.toml", "\n\n#   edited by hand\r\n")
    own = project.files()
    for _ in range(2):
        said = project.boulder("init").ok().out
        assert own.items() <= project.files().items()
        assert "add_tasks(globals())" in said
        assert "add_session()" in said
        assert 'its own "plan" task' in said


@pytest.mark.interop
@pytest.mark.parametrize(
    "tasks",
    [
        pytest.param(TASKS, marks=pytest.mark.exhaustive),
        WITH_NAMESPACE,
        TASKS.replace("\n", "\r\n"),
    ],
)
def test_wiring_keeps_the_users_tasks_and_sessions(project, tasks):
    project.write("tasks.py", tasks)
    project.write("noxfile.py", NOXFILE.format("lint"))
    assert project.json("init", "--wire")["written"] == ["tasks.py", "noxfile.py"]
    assert project.json("init", "--wire")["written"] == []
    assert project.files()["tasks.py"].startswith(tasks.encode())
    assert project.run("invoke").ok().out == "my plan\n"
    assert project.run("invoke", "plan", "status").ok().lines[:2] == ["my plan", "run: none"]
    assert project.run("nox").ok().out == "my session\n"


@pytest.mark.interop
def test_a_teammate_without_boulder_keeps_the_rest(project):
    project.write("tasks.py", TASKS)
    project.write("noxfile.py", NOXFILE.format("lint"))
    project.boulder("init", "--wire").ok()
    without = "import sys; sys.modules['boulder'] = None; from {}.__main__ import *"
    assert project.run(sys.executable, "-c", without.format("invoke")).ok().out == "my plan\n"
    assert (
        project.run(sys.executable, "-c", without.format("nox") + "; main()").ok().out
        == "my session\n"
    )


def test_a_task_added_after_the_wiring_is_offered_and_wins(project):
    project.boulder("init").ok()
    project.append("tasks.py", TASKS)
    assert project.run("invoke", "plan").ok().out == "my plan\n"


@pytest.mark.interop
def test_the_users_verify_session_keeps_its_name(project):
    project.write("noxfile.py", NOXFILE.format("verify"))
    assert '"boulder-verify"' in project.json("init", "--wire")["notes"][0]
    assert project.run("nox", "-s", "verify").ok().out == "my session\n"
    assert "result: PASSED" in project.run("nox", "-s", "boulder-verify").ok().lines


def test_a_config_in_pyproject_is_left_as_the_only_one(repo):
    repo.write("pyproject.toml", '[tool.boulder.checks.tests]\nrun = "true"\njunit = "out/j.xml"\n')
    repo.write("sub/.venv/file", "")
    assert "boulder.toml" not in repo.json("init")["written"]
    assert repo.read(".gitignore").splitlines()[1:] == [".venv/", "/out/j.xml"]


@pytest.mark.parametrize(
    ("file", "text"), [("boulder.toml", "jobs = 2 # ours"), ("pyproject.toml", "[tool.boulder]\n")]
)
def test_checks_found_later_are_offered_for_an_existing_config(repo, file, text):
    repo.write(file, text)
    repo.write("go.mod", "")
    assert "checks.vet]" in repo.json("init")["linesToAdd"][file]
    assert repo.read(file) == text
    repo.boulder("init", "--wire").ok()
    assert repo.read(file).startswith(text)
    assert repo.json("verify", "--dry-run")["notes"] == []


def test_init_during_a_run_is_not_out_of_scope(project):
    project.boulder("plan", "--task", "Comment calc", "--allow", "calc.py").ok()
    project.boulder("init", "--agent", "claude", "--ci", "github").ok()
    project.append("calc.py", "# adds\n")
    assert project.json("execute")["changed"] == ["calc.py"]
    project.append("tasks.py", "# mine\n")
    project.boulder("execute").refused("execute.out_of_scope", "tasks.py")


@pytest.mark.parametrize(("agent", "top"), [("codex", ".agents"), ("claude", ".claude")])
def test_every_command_in_the_skill_exists(project, agent, top):
    project.boulder("init", "--agent", agent).ok()
    skill = project.read(f"{top}/skills/boulder/SKILL.md")
    assert "Approval belongs to a person" in skill
    commands = [shlex.split(line) for line in re.findall(r"`boulder ([^`]+)`", skill)]
    assert {"intake", "plan", "execute", "verify", "record"} <= {words[0] for words in commands}
    for words in commands:
        assert project.boulder(*words, "--dry-run").code != 2, words


def test_a_bare_init_writes_each_projects_folder(repo):
    repo.write("api/requirements.txt", "")
    repo.write("api/test_api.py", "")
    repo.write("engine/Cargo.toml", "")
    assert repo.json("init", "--bare")["written"] == ["boulder.toml", ".gitignore"]
    config = tomllib.loads(repo.read("boulder.toml"))
    expected = {"run": "cargo test", "cwd": "engine", "inputs": ["/engine/"]}
    assert config["checks"]["engine-tests"] == expected
    assert "/engine/target/" in repo.read(".gitignore").splitlines()


@pytest.mark.parametrize("module", ["tasks/mail.py", "tasks/__init__.py", "src/tasks/mail.py"])
def test_the_applications_tasks_still_import(project, module):
    project.write(module, "def send():\n    pass\n")
    before = project.files()
    done = project.json("init", "--wire")
    assert "is the application's" in done["notes"][0]
    assert done["written"] == ["noxfile.py"]
    assert project.files()[module] == before[module]


def test_a_dry_run_shows_what_init_then_writes(repo):
    repo.write("test_it.py", "")
    repo.write(".gitignore", "mine\n")
    before, flags = repo.files(), ("--agent", "claude", "--ci", "github")
    assert "  [checks.tests]" in repo.boulder("init", "--dry-run").ok().out
    shown = repo.json("init", *flags, "--dry-run")["files"]
    assert repo.files() == before
    assert repo.json("init", *flags)["written"] == list(shown)
    assert all(repo.read(file).endswith(text) for file, text in shown.items())


def test_a_go_repo_gets_no_line_for_python_and_stays_clean(repo):
    repo.write("go.mod", "")
    assert ".gitignore" not in repo.json("init")["written"]
    repo.commit()
    repo.run("nox", "--list").ok()
    assert (repo.root / "__pycache__").is_dir()
    assert repo.git("status", "--porcelain") == ""
