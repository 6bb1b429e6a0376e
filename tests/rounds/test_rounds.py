"""From a plan to a record with a local executor, and each way in which its rounds can end."""

import os
import signal
import socket

import pytest

from tests.support.executor import BROKEN, FIX, outcomes
from tests.support.handoff import approval
from tests.support.repo import ADDS, finish

TEST = "from calc import add\n\ndef test_zero():\n    assert add(2, 0) == 2\n"


@pytest.mark.exhaustive
@pytest.mark.interop
def test_a_cheat_is_sent_back_and_the_fix_reaches_a_record_that_passes_the_gate(executor, repo):
    repo.write("test_calc.py", TEST)
    repo.checks(tests="pytest -q")
    repo.write("tasks.py", "import boulder\nboulder.add_tasks(globals())\n")
    repo.boulder("evidence", "trust", "me").ok()
    executor.plan("calc.py", "test_calc.py")
    executor.plays(
        "sed -i 's/a - b/3 + b/' calc.py; sed -i 's/== 2/== 3/' test_calc.py",
        "git checkout -q test_calc.py; sed -i 's/3 + b/a + b/' calc.py\n"
        "printf '\\ndef test_sum():\\n    assert add(2, 3) == 5\\n' >> test_calc.py",
    )
    done = repo.run("invoke", "execute", "verify", "record").ok()
    assert "tests.contradicted test_calc.py:3" in executor.kept("2.brief")
    assert "give up" in executor.kept("1.brief")
    assert "give up" in executor.kept("2.brief")
    assert "1, by `local-agent`: refused, `tests.contradicted`" in done.out
    assert repo.read("calc.py") == ADDS

    [path] = repo.root.glob("evidence/records/*.json")
    record = repo.statement(path)["predicate"]
    first, second = record["rounds"]
    assert (first["executor"], first["concerns"]) == ("local-agent", ["tests.contradicted"])
    assert (second["outcome"], second["changed"]) == ("passed", ["calc.py", "test_calc.py"])
    assert second["durationMs"] > 0
    assert "a + b" not in str(record["rounds"])
    repo.commit()
    assert repo.json("evidence", "check", "--base", "main")["passed"]


def test_a_round_goes_on_from_the_last_and_lands_whole_and_can_be_undone(executor, repo):
    repo.write("old.py", "")
    executor.plan("*.py", "bin/")
    before = executor.work_tree()
    executor.plays(
        "rm old.py; mkdir bin build; echo x | tee bin/run build/out > notes.txt; chmod +x bin/run",
        f"test -x bin/run && test ! -e old.py && grep -q Kept notes.txt && {FIX}\n"
        """echo ignored > 'a "quoted" name.log'""",
    )
    done = repo.json("execute")
    assert outcomes(done) == ["refused", "passed"]
    assert done["rounds"][0]["failures"] == ["adds failed"]
    assert done["rounds"][0]["outside"] == ["notes.txt"]
    for told in ("notes.txt: it is outside", "adds failed", "It still subtracts\n", "It adds"):
        assert told in executor.kept("2.brief")
    assert (done["applied"], done["next"]) == (["bin/run", "calc.py", "old.py"], "boulder verify")
    assert repo.git("status", "--porcelain", "--ignored", ":!.boulder", ":!evidence").split() == [
        *("M", "calc.py", "D", "old.py", "??", "bin/")
    ]
    assert os.access(repo.root / "bin/run", os.X_OK)
    assert "rounds" not in repo.json("execute")
    repo.boulder("execute", "--undo").ok()
    assert executor.work_tree() == before


@pytest.mark.interop
def test_when_the_rounds_run_out_the_attempt_is_kept_as_a_patch(executor, repo):
    executor.plan("calc.py")
    before = executor.work_tree()
    executor.plays(f"{FIX}; echo Stray > notes.txt")
    done = repo.json("execute", code=1)
    assert (done["status"], outcomes(done)) == ("failed", ["refused"] * 3)
    assert "give up: undo all your edits" in executor.kept("2.brief")
    assert executor.work_tree() == before
    repo.git("apply", done["patch"])
    assert (repo.read("calc.py"), repo.read("notes.txt")) == (ADDS, "Stray\n")


@pytest.mark.parametrize(
    ("script", "outcome", "words"),
    [
        pytest.param("echo I give up", "unchanged", "I give up", marks=pytest.mark.interop),
        (f"{FIX}; echo Broken >&2; exit 7", "crashed", "exited with code 7"),
        pytest.param(f"{FIX}; kill -9 $$", "crashed", "code 137", marks=pytest.mark.interop),
        (f"{FIX}; sleep 600", "timeout", "stopped after 0.5 s"),
    ],
)
def test_an_executor_that_does_not_finish_changes_nothing(executor, repo, script, outcome, words):
    executor.plan("calc.py")
    before = executor.work_tree()
    executor.plays(script, timeout=0.5 if outcome == "timeout" else 600)
    done = repo.boulder("execute").ok(1)
    assert [line.split()[2] for line in done.lines if line.startswith("  round")] == [outcome]
    assert words in done.out
    assert executor.work_tree() == before


def test_it_cannot_change_git_the_policy_or_boulders_state(executor, repo):
    repo.write(".npmrc", "fund=false\n")
    repo.write("pyproject.toml", "")
    executor.plan()
    before, plan = executor.work_tree(), repo.read(repo.plan_file())
    executor.plays(
        "echo > boulder.toml; echo x > .boulder/current-profile; echo x > .npmrc\n"
        "printf '[tool.boulder]\\nwaivers = \"author\"' > pyproject.toml; ln -s ../out leak\n"
        "git commit -qam Mine; echo x >> .git/config; mkdir -p evidence/records .boulder/runs\n"
        "echo x > evidence/records/a.json; echo new.py >> .gitignore; echo x > new.py"
    )
    [refused] = repo.json("execute", "--rounds", "1", code=1)["rounds"]
    assert refused["outside"] == [
        *(".boulder/current-profile", ".gitignore", ".npmrc", "boulder.toml"),
        *("evidence/records/a.json", "leak", "new.py", "pyproject.toml"),
    ]
    assert (executor.work_tree(), repo.read(repo.plan_file())) == (before, plan)


@pytest.fixture
def waiting(executor, repo):
    """Start `execute`, and return it once its executor has made the fix and waits on a port."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        port = server.getsockname()[1]
        executor.plan("calc.py")
        executor.plays(f"{FIX}; bash -c 'cat </dev/tcp/127.0.0.1/{port}'", ports=[port])
        with repo.start("boulder", "execute", "--json") as process, server.accept()[0] as line:
            line.settimeout(60)
            yield process, line


@pytest.mark.interop
def test_killing_boulder_ends_the_executor_and_changes_nothing(waiting, repo):
    process, line = waiting
    os.kill(process.pid, signal.SIGKILL)
    assert line.recv(1) == b""
    assert repo.git("status", "--porcelain") == ""
    record = repo.statement(repo.json("record", "--abandon")["path"])["predicate"]
    assert outcomes(record) == ["interrupted"]


@pytest.mark.interop
@pytest.mark.parametrize(
    ("edited", "outcome"),
    [("calc.py", "conflict"), pytest.param("notes.txt", "passed", marks=pytest.mark.exhaustive)],
)
def test_what_the_user_edits_meanwhile_is_kept(waiting, repo, edited, outcome):
    process, line = waiting
    repo.append(edited, "# Mine\n")
    line.close()
    done = finish(process)
    assert outcomes(done.json) == [outcome]
    assert repo.read(edited).endswith("# Mine\n")
    assert repo.read("calc.py") == (ADDS if outcome == "passed" else BROKEN + "# Mine\n")


def test_only_a_local_lane_runs_it_and_it_takes_no_packet(executor, repo):
    lane = '[lanes.plan]\nadapter = "local-agent"\nmode = "approval-gated-send"\n'
    repo.append(".boulder/profiles/local.toml", lane)
    repo.commit()
    executor.plays(FIX)
    repo.boulder("plan", "--task", "Make add add").ok(3)
    send = approval(repo, "--adapter", "local-agent")
    repo.boulder(*send).refused("external.handoff.not_allowed", "sees the workspace")
    assert repo.json("execute", "--local")["status"] == "brief"


def test_an_outside_adapter_in_a_local_lane_is_not_run(executor, repo, user_config):
    executor.plan("calc.py")
    user_config(f'[adapters.local-agent]\ncommand = ["sh", "-c", "{FIX}"]')
    assert repo.json("execute")["status"] == "brief"
    repo.boulder("execute", "--rounds", "2").refused("usage.invalid", "workspace = true")
    repo.boulder("execute", "--rounds", "0").refused("usage.invalid", "from 1")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('url = "http://127.0.0.1:1/v1"\nworkspace = true', '"workspace" goes with "command"'),
        ('command = ["sh"]\nports = [1]', '"ports" goes with'),
        ('command = ["sh"]\nworkspace = true\nports = [65536]', "ports"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(repo, user_config, settings, words):
    user_config('[adapters.a]\ncommand = ["sh"]\nworkspace = true\nports = [1]')
    repo.boulder("pipeline").ok()
    user_config(f"[adapters.a]\n{settings}")
    repo.boulder("pipeline").refused("config.invalid", words)
