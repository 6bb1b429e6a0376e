"""A pass is reused only while nothing that it rests on has changed."""

import os
import socket
import struct
import threading

import pytest

from boulder.checks.reuse.dependencies import read_uses
from boulder.checks.reuse.tracer import Journal, Servers
from tests.support.monorepo import GOOD, Monorepo


@pytest.fixture
def mono(repo):
    return Monorepo(repo)


def test_only_the_changed_project_runs_and_people_can_see_why(mono):
    first = mono.verify()
    assert (first["ran"], first["by_name"]["api"]["reused"]) == (["api", "web"], None)
    mono.repo.append("web/value.txt", "more\n")
    before = mono.repo.files()
    assert mono.reasons() == {"api": "would be reused", "web": "would run: web/value.txt changed"}
    assert mono.repo.files() == before
    second = mono.verify()
    assert second["ran"] == ["web"]
    assert second["by_name"]["api"]["reused"]["tree"] == first["tree"] != second["tree"]
    signed = mono.repo.statement(second["evidence"])["predicate"]["configuration"][0]
    assert signed["annotations"]["reused"] == second["by_name"]["api"]["reused"]
    assert mono.repo.boulder("verify").ok().out.count("reused") == 2
    assert mono.ran("--fresh") == ["api", "web"]


def test_a_check_that_reads_an_undeclared_file_is_never_reused(mono):
    mono.define("api", "grep -q good ../common/limit.txt")
    assert "common/limit.txt, outside its `inputs`" in mono.verify()["notes"][0]
    assert mono.ran() == ["api"]
    mono.repo.write("common/limit.txt", "bad\n")
    assert mono.ran(code=1) == ["api"]


def test_an_ignored_file_a_variable_and_a_package_all_count(mono, monkeypatch):
    package = "../node_modules/pad/index.js"
    mono.define("api", f'grep -q good ../.env && test "$MODE" != bad && grep -q good {package}')
    mono.repo.write(".env", "MODE=good-hunter2\n")
    mono.repo.write("node_modules/pad/index.js", "good")
    monkeypatch.setenv("MODE", "good-hunter2")
    mono.verify()
    monkeypatch.setenv("OLDPWD", "/elsewhere")
    assert mono.ran() == []
    assert not any(b"hunter2" in data for p, data in mono.repo.files().items() if p != ".env")

    mono.repo.write(".env", "MODE=evil-hunter2\n")
    assert mono.reasons()["api"] == "would run: .env changed"
    mono.repo.write(".env", "MODE=good-hunter2\n")
    monkeypatch.setenv("MODE", "bad")
    assert mono.reasons()["api"] == "would run: the variable MODE changed"
    monkeypatch.setenv("MODE", "good-hunter2")
    assert mono.reasons()["api"] == "would be reused"
    mono.repo.write("node_modules/pad/index.js", "evil")
    assert mono.ran(code=1) == ["api"]


def test_a_file_that_was_looked_for_counts_once_it_is_there(mono):
    mono.define("api", "test ! -e ../conftest.py")
    assert mono.verify()["notes"] == []
    mono.repo.write("README.md", "Unrelated.\n")
    assert mono.ran() == []
    mono.repo.write("conftest.py", "")
    assert mono.ran(code=1) == ["api"]


def test_a_failure_cancels_the_earlier_pass(mono):
    mono.define("api", f"{GOOD} && test $SSH_TTY != unlucky")
    lucky, unlucky = {"SSH_TTY": "lucky"}, {"SSH_TTY": "unlucky"}
    with mono.variables(lucky):
        mono.verify()
    with mono.variables(unlucky):
        assert mono.ran() == []  # the variable is volatile, so it stands in for chance
        mono.verify("--fresh", code=1)
        assert mono.ran(code=1) == ["api"]


def test_a_needed_check_runs_again_when_what_it_built_is_stale(mono):
    mono.define("api", "mkdir -p ../out; cat value.txt > ../out/built")
    mono.define("web", "grep -q good ../out/built", needs=["api"])
    mono.verify()
    assert mono.ran() == []
    mono.repo.write("api/value.txt", "bad\n")
    assert mono.ran(code=1) == ["api", "web"]
    mono.repo.write("api/value.txt", "good\n")
    assert "api" in mono.ran()


def test_an_input_that_was_changed_and_changed_back_meanwhile_is_doubted(mono):
    started, done = (mono.repo.root.parent / name for name in ("started", "done"))
    os.mkfifo(started)
    os.mkfifo(done)
    mono.define("api", f"echo > {started}; cat {done}; {GOOD}")

    def edit_and_undo():
        started.read_text()
        mono.repo.write("api/value.txt", "bad!\n")
        mono.repo.write("api/value.txt", "good\n")
        done.write_text("")

    threading.Thread(target=edit_and_undo, daemon=True).start()
    note = '"api" will not be reused: api/value.txt changed while it ran.'
    assert note in mono.verify()["notes"]
    assert mono.reasons()["api"] == "would run: api/value.txt changed while it last ran"


def test_the_umask_and_the_terminals_width_count_and_verify_says_so(mono, monkeypatch):
    before = os.umask(0o022)
    try:
        mono.verify()
        os.umask(0o077)
        assert mono.ran() == ["api", "web"]
        monkeypatch.setenv("COLUMNS", "20")
        assert mono.verify()["notes"][0] == '"api" was not reused: the variable COLUMNS changed.'
    finally:
        os.umask(before)


@pytest.mark.parametrize(("port", "counts"), [(443, False), (5432, True)])
def test_on_another_machine_a_database_counts_and_a_registry_does_not(tmp_path, port, counts):
    address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B", port, 192, 0, 2, 1)
    Servers(Journal(str(tmp_path / "journal")), set()).note_call(os.getpid(), address)
    assert bool(read_uses((tmp_path / "journal").read_bytes()).missed) == counts
