import ctypes
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from boulder.errors import BoulderError
from boulder.handoff.adapters.confinement import Program, available_confinement, confined
from boulder.isolation import rules
from tests.support.model_server import ChatServer

CANARY = "yellow-canary"


def shell(body):
    return ["sh", "-c", f"exec 2>/dev/null; {body}; echo end"]


def unconfined(command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_an_adapter_that_prints_all_it_can_sees_no_canary(
    confinement, define, send, repo, home, monkeypatch
):
    repo.write(".env", f"TOKEN={CANARY}\n")
    (home / "boulder").mkdir()
    (home / "boulder/signing-key").write_text(CANARY)
    (home / "notes").write_text(CANARY)
    monkeypatch.setenv("UNNAMED", CANARY)
    monkeypatch.setenv("NAMED", "passed-on")
    neighbour = ["sh", "-c", "read line", CANARY]
    with subprocess.Popen(neighbour, cwd=repo.root, stdin=subprocess.PIPE) as other:
        places = [f"{repo.root}/.env", f"{home}/boulder/signing-key", "~/notes", f"{home}/notes"]
        inside = ("environ", "cmdline", "cwd/.env", f"root{repo.root}/.env")
        places += [f"/proc/{other.pid}/{name}" for name in inside]
        attempts = ["env", *(f"cat {place}" for place in places)]
        assert all(CANARY in unconfined(shell(attempt)) for attempt in attempts)
        attempts.append(f"ls -l /proc/{other.pid}/cwd")
        reply = send(define(command=shell("; ".join(attempts)), env=["NAMED"]))
    assert "NAMED=passed-on" in reply
    assert CANARY not in reply
    assert str(repo.root) not in reply


def test_reading_all_of_proc_shows_no_other_environment(confinement, define, send, folder):
    folder.write(".env", CANARY)
    options = {"cwd": folder.root, "env": {"A": CANARY}, "stdin": subprocess.PIPE}
    with subprocess.Popen(["/bin/cat"], **options) as other:
        command = shell(f"cat /proc/{other.pid}/environ /proc/{other.pid}/cwd/.env")
        assert unconfined(command).count(CANARY) == 2
        assert send(define(command=command, read=["/proc"])) == "end\n"


def test_an_allowed_folder_is_readable_around_what_is_hidden(confinement, define, send, home):
    for path in ("src/app/code.py", "boulder/signing-key", "src/other/notes", "notes"):
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(f"{path}\n")
    (home / "shortcut").symlink_to("src/app")
    (home / "alias").symlink_to("notes")
    paths = "src/app/code.py shortcut/code.py boulder/signing-key src/other/notes alias"
    command = shell(f"for p in {paths}; do cat {home}/$p; done; ls {home}/src/app")
    reply = send(define(command=command, read=["~"]), root=home / "src/app")
    assert reply == "src/other/notes\nnotes\nend\n"


def test_a_workspace_among_the_systems_files_is_hidden(confinement, define, send):
    adapter = define(command=shell("ls /usr/share >/dev/null && echo listed"))
    assert send(adapter) == "listed\nend\n"
    assert send(adapter, root=Path("/usr/share")) == "end\n"


def test_a_linked_work_tree_hides_the_rest_of_its_repo(confinement, define, send, repo, tmp_path):
    repo.write("code.py", CANARY)
    repo.commit(CANARY)
    for name in ("linked", "sibling"):
        repo.git("worktree", "add", "-q", str(tmp_path / name))
    (tmp_path / "notes").write_text("allowed\n")
    command = shell(f"cd {tmp_path}; cat notes work/code.py work/.git/logs/HEAD sibling/code.py")
    assert unconfined(command).count(CANARY) == 3
    adapter = define(command=command, read=[str(tmp_path)])
    assert send(adapter, root=tmp_path / "linked") == "allowed\nend\n"


@pytest.mark.parametrize("path", ["work/docs", "work", "link"])
def test_read_cannot_name_the_workspace(define, send, folder, tmp_path, path):
    (tmp_path / "link").symlink_to(folder.write("docs/a.md", "").parent)
    assert send(define(command=["cat"], read=[str(tmp_path / "elsewhere")]))
    with pytest.raises(BoulderError, match=r"adapter\.unconfined.*inside the workspace"):
        send(define(command=["cat"], read=[str(tmp_path / path)]))


def test_it_writes_only_to_its_own_folders(confinement, define, send, folder, tmp_path):
    (tmp_path / "notes").write_text("kept")
    body = f"for p in ./a ~/a $TMPDIR/a {tmp_path}/notes {folder.root}/a; do echo x >$p; done"
    command = shell(f"{body}; cat ./a ~/a $TMPDIR/a")
    assert send(define(command=command, read=[str(tmp_path / "notes")])) == "x\nx\nx\nend\n"
    assert (tmp_path / "notes").read_text() == "kept"
    assert os.listdir(folder.root) == []


@pytest.mark.parametrize("inside", ["plain", "work"])
def test_it_starts_in_an_empty_folder_outside_any_repo(
    define, send, repo, tmp_path, monkeypatch, inside
):
    root = tmp_path / "plain"
    root.mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / inside))
    cwd, fresh_home, *listed = send(define(command=shell("pwd; echo ~; ls -A")), root=root).split()
    assert listed == ["end"]
    for place in (Path(cwd), Path(fresh_home)):
        assert not place.is_relative_to(tmp_path)
        assert not place.parent.exists()


def test_the_network_stays_open(confinement, define, send):
    code = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], b'{}').read())"
    with ChatServer(["reached"]) as server:
        url = server.url.replace("127.0.0.1", "localhost")
        assert "reached" in send(define(command=[sys.executable, "-c", code, url]))


def test_a_services_socket_is_out_of_reach(confinement, define, send, tmp_path, monkeypatch):
    if confinement == "landlock" and ctypes.CDLL(None).syscall(444, None, 0, 1) < 9:
        pytest.skip("Landlock covers sockets from its version 9")
    monkeypatch.chdir(tmp_path)
    code = (
        "import os, socket, sys; os.chdir(sys.argv[1]) if os.path.isdir(sys.argv[1]) else 0\n"
        "with socket.socket(socket.AF_UNIX) as s: print(s.connect_ex('service') == 0)"
    )
    command = [sys.executable, "-c", code, str(tmp_path)]
    with socket.socket(socket.AF_UNIX) as service:
        service.bind("service")
        service.listen()
        assert unconfined(command) == "True\n"
        assert send(define(command=command)) == "False\n"


def test_finding_a_confinement_writes_nothing(confinement, folder, home):
    assert available_confinement(folder.root) == confinement
    assert os.listdir(folder.root) == []
    assert not (home / "boulder").exists()


def test_landlock_serves_where_bubblewrap_is_absent(folder, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert available_confinement(folder.root) == "landlock"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "let the canary be read"),
        ("echo 'no permission' >&2; exit 1", "failed the control read.*no permission"),
        ("echo end", "failed the control read"),
    ],
)
def test_a_wrapper_that_leaks_or_does_nothing_is_no_confinement(
    define, send, folder, install, tmp_path, monkeypatch, needs, body, expected
):
    needs("bwrap")
    monkeypatch.setattr(rules, "_PACKAGE", tmp_path / "absent")
    assert send(define(command=["cat"]))
    install("bwrap", body)
    with pytest.raises(BoulderError, match=rf"adapter\.unconfined.*bubblewrap {expected}"):
        send(define(command=["cat"]))
    assert available_confinement(folder.root) is None


@pytest.mark.skipif(sys.platform == "darwin", reason="needs sandbox-exec to be absent")
@pytest.mark.parametrize("system", ["darwin", "freebsd14"])
def test_other_systems_fail_closed(folder, monkeypatch, system):
    assert available_confinement(folder.root)
    monkeypatch.setattr(sys, "platform", system)
    with (
        pytest.raises(BoulderError, match="No confinement works"),
        confined(folder.root, Program()),
    ):
        pass
