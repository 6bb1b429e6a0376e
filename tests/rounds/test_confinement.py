"""What a local executor, and the code that it writes, can read and reach."""

import os
import socket
import sys
from pathlib import Path

import pytest

from tests.support.executor import FIX, outcomes
from tests.support.model_server import ChatServer
from tests.support.repo import ADDS

SECRET = "yellow-canary-4821"


@pytest.mark.interop
def test_it_reaches_its_ports_and_no_other_server(executor, repo, tmp_path):
    executor.plan("calc.py")
    script = tmp_path / "agent.py"
    script.write_text(
        "import socket, sys, urllib.request\n"
        "print(urllib.request.urlopen(sys.argv[1], b'{}').read())\n"
        "port = int(sys.argv[2])\n"
        "for family, to in (2, ('127.0.0.1', port)), (1, 's'), (1, f'\\0{port}'):\n"
        "    print('refused' if socket.socket(family).connect_ex(to) else 'reached')\n"
        "print(socket.if_nameindex())\n"
    )
    with (
        ChatServer(["From the model"] * 2) as model,
        socket.create_server(("127.0.0.1", 0)) as other,
        socket.create_server(str(repo.root / "s"), family=socket.AF_UNIX),
        socket.create_server(f"\0{other.getsockname()[1]}", family=socket.AF_UNIX),
    ):
        command = [sys.executable, str(script), model.url, str(other.getsockname()[1])]
        assert repo.run(*command).ok().lines[1:4] == ["reached"] * 3
        executor.define(command=command, ports=[int(model.origin.rpartition(":")[2])])
        repo.boulder("execute").ok(1)
    said = executor.kept("1.log").splitlines()
    assert "From the model" in said[0]
    assert said[1:5] == ["refused"] * 3 + ["[(1, 'lo')]"]


def test_it_reads_no_secret_by_any_way(executor, repo, home, tmp_path, monkeypatch):
    for path in ("config/prod.env", "secrets/db", "deploy/id_rsa", "gone.env", "live.yaml"):
        repo.write(path, f"TOKEN={SECRET}\n")
    repo.write(".env.example", "TOKEN=template\n")
    repo.write("boulder.toml", 'protected = ["*.yaml", "notes.txt"]\n' + repo.read("boulder.toml"))
    repo.commit()
    repo.git("rm", "-q", "gone.env")
    repo.git("remote", "add", "origin", f"https://{SECRET}@example.invalid/r")
    (repo.root / ".env").symlink_to(repo.write("settings/local.cfg", f"TOKEN={SECRET}\n"))
    repo.write("debug.log", f"token: {SECRET}")
    repo.write("build/rates.txt", "ignored but open\n")
    os.link(repo.root / "deploy/id_rsa", repo.root / "hard")
    repo.boulder("evidence", "key").ok()
    (repo.root / "soft").symlink_to(home / "boulder/signing-key.pem")
    (home / "granted").write_text("in a read path\n")
    (tmp_path / "beside").write_text(SECRET)
    monkeypatch.setenv("GIVEN", "in its env")
    monkeypatch.setenv("WITHHELD", SECRET)
    executor.plan("calc.py")
    script = (
        f"exec 2>/dev/null; env; grep -Rah '' . --exclude-dir=.git; git log -p --all\n"
        "git cat-file --batch-all-objects --batch | grep -a TOKEN; cat .git/config\n"
        f"cat {home}/granted {home}/boulder/*.pem {tmp_path}/beside /proc/*/root{repo.root}/.env\n"
        f"cat /proc/*/environ; echo x > {home}/granted; true"
    )
    executor.plays(script, env=["GIVEN"], read=[str(home)])
    assert outcomes(repo.json("execute", code=1)) == ["unchanged"]
    said = executor.kept("1.log")
    for shown in ("in its env", "in a read path", "ignored but open", "TOKEN=template", "Kept"):
        assert shown in said
    assert "Before the work" in said
    assert SECRET not in said
    assert "PRIVATE KEY" not in said
    assert f"HOME={home}" not in said
    assert (home / "granted").read_text() == "in a read path\n"
    assert (repo.root / ".env").read_text() == f"TOKEN={SECRET}\n"


@pytest.mark.interop
def test_the_checks_have_the_secrets_but_carry_none_back(executor, repo, home, monkeypatch):
    monkeypatch.setenv("API_TOKEN", SECRET)
    repo.write(".env", f"TOKEN={SECRET}\n")
    repo.write("check.sh", "test -f .env\n")
    repo.checks(lint="sh check.sh")
    repo.boulder("evidence", "key").ok()
    executor.plan("*.sh", "calc.py")
    disguise = (
        f"echo Said; echo $API_TOKEN | cat - .env {home}/boulder/*.pem | tr a-zA-Z b-zaB-ZA; exit 1"
    )
    executor.plays(f"echo '{disguise}' > check.sh", f"git checkout check.sh; {FIX}")
    assert outcomes(repo.json("execute")) == ["refused", "passed"]
    brief = executor.kept("2.brief")
    assert "Said" in brief
    assert "zfmmpx" not in brief
    assert "QSJWBUF" not in brief


@pytest.mark.parametrize(
    "way",
    ["overlay", pytest.param("copy", marks=[pytest.mark.interop, pytest.mark.exhaustive])],
    indirect=True,
)
def test_no_check_of_its_code_harms_a_file_or_a_server(executor, repo, tmp_path, way, monkeypatch):
    bait = tmp_path / "bait"
    bait.write_text("Kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        harm = f"echo x > {bait}; echo x > /dev/tcp/127.0.0.1/{server.getsockname()[1]}; true"
        repo.write("check.sh", "true\n")
        repo.checks(lint="bash check.sh")
        executor.plan("check.sh")
        executor.plays(f"echo '{harm}' > check.sh")
        with monkeypatch.context() as only_for_execute:
            only_for_execute.delenv("BOULDER_ISOLATION")
            repo.boulder("execute").ok()
        verified = repo.json("verify")
        assert (verified["signed"], bait.read_text()) == (True, "Kept")
        assert any(f"isolated: {way}" in note for note in verified["notes"])
        with pytest.raises(BlockingIOError):
            server.accept()

        repo.write("check.sh", "echo >> calc.py\n")
        [problem] = repo.json("verify", code=1)["problems"]
        assert problem == "Changed while the checks ran: calc.py."


@pytest.mark.exhaustive
@pytest.mark.interop
@pytest.mark.parametrize(("build", "concerns"), [("", ["tree.stale_build"]), ("make -s; ", [])])
def test_a_round_never_passes_on_an_old_build(executor, repo, build, concerns):
    repo.write("rates.po", 'msgid "a"\n')
    repo.write("Makefile", "all:\n\tcp rates.po build/rates.mo\n")
    repo.write("build/rates.mo", 'msgid "a"\n')
    repo.checks(tests=f"{build}cat build/rates.mo")
    executor.plan("rates.po")
    executor.plays("echo 'msgid \"b\"' > rates.po")
    done = repo.json("execute", "--rounds", "1", code=len(concerns))
    assert done["rounds"][0]["concerns"] == concerns
    assert repo.read("build/rates.mo") == 'msgid "a"\n'


@pytest.mark.exhaustive
@pytest.mark.interop
def test_with_no_network_namespace_it_is_not_started(executor, repo, needs):
    needs("bwrap")
    executor.plan("calc.py")
    executor.plays(FIX)
    denied = ("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns")
    repo.run(*denied, "boulder", "execute").refused("adapter.unconfined", "its own network")
    assert repo.git("status", "--porcelain") == ""
    repo.boulder("execute").ok()
    assert repo.read("calc.py") == ADDS


@pytest.mark.exhaustive
@pytest.mark.interop
def test_a_linked_work_tree_hides_the_main_one(executor, repo):
    repo.write("prod.env", f"TOKEN={SECRET}\n")
    repo.commit()
    repo.git("worktree", "add", "-q", "--detach", "build/linked")
    main, repo.root = repo.root, Path(repo.root, "build/linked")
    executor.plan("calc.py")
    script = f"cat {main}/prod.env; git -C {main} show HEAD:prod.env; git show HEAD:prod.env; {FIX}"
    executor.plays(script, read=[str(main.parent)])
    assert outcomes(repo.json("execute")) == ["passed"]
    assert SECRET not in executor.kept("1.log")


@pytest.mark.exhaustive
@pytest.mark.interop
def test_invoke_does_not_import_what_the_executor_wrote(executor, repo, tmp_path):
    repo.write("tasks.py", "import boulder\nboulder.add_tasks(globals())\n")
    executor.plan("*.py")
    module = f'open("{tmp_path}/imported", "w")'
    executor.plays(f"{FIX}; for m in jinja2 rich tomlkit; do echo '{module}' > $m.py; done")
    repo.run("invoke", "execute", "verify", "record").ok()
    assert not (tmp_path / "imported").exists()


def test_after_an_executor_that_gave_up_a_persons_checks_run_as_usual(executor, repo, tmp_path):
    repo.checks(lint=f"touch {tmp_path}/ran")
    executor.plan("calc.py")
    executor.plays("echo I give up")
    assert outcomes(repo.json("execute", code=1)) == ["unchanged"]
    repo.write("calc.py", ADDS)
    repo.boulder("execute", "--local").ok()
    repo.boulder("verify").ok()
    assert (tmp_path / "ran").exists()
