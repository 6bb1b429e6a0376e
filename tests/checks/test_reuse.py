"""Each numbered rule of boulder/checks/reuse/__init__.py, through the real tracer."""

import os
import socket
import struct
import threading

import pytest

from boulder.checks.reuse import dependencies
from boulder.checks.reuse.dependencies import read_trace
from boulder.checks.reuse.digests import VOLATILE
from boulder.checks.reuse.journal import Journal, Servers
from boulder.repo.cache import Cache
from boulder.repo.workspace import State
from tests.support.monorepo import GOOD, Monorepo
from tests.support.repo import CHECKOUT

REUSED = "would be reused"


class Unscrutinized(Monorepo):
    """Scrutiny is most of a small verify's cost, and no part of these rules."""

    def verify(self, *flags, code=0):
        return super().verify("--no-scrutiny", *flags, code=code)


@pytest.fixture
def mono(repo):
    return Unscrutinized(repo)


def test_1_a_damaged_moved_unsigned_or_foreign_pass_is_a_miss(mono, home):
    mono.verify()
    results, key = mono.repo.root / "evidence/results", home / "boulder/signing-key.pem"
    [kept, other] = sorted(results.glob("reuse/*/*/*"))
    whole, state = kept.read_bytes(), State(mono.repo.root)
    own, others = (Cache(state, str(file.parent.relative_to(results)), 8) for file in (kept, other))
    own.put(kept.name, others.get(other.name))  # with a checksum that fits, so the seal decides
    moved = kept.read_bytes()
    kept.write_bytes(whole)
    [result] = results.glob("*.json")
    assert set(mono.reasons().values()) == {REUSED}
    for file, spoiled in [
        (kept, kept.read_bytes()[:-1]),
        (kept, moved),
        (result, result.read_bytes().replace(b'"sig"', b'"sog"')),
    ]:
        whole = file.read_bytes()
        file.write_bytes(spoiled)
        assert set(mono.reasons().values()) != {REUSED}
        file.write_bytes(whole)
    assert set(mono.reasons().values()) == {REUSED}
    key.unlink()
    assert mono.ran() == ["api", "web"]


def test_2_only_the_changed_project_runs_and_people_can_see_why(repo):
    mono = Monorepo(repo)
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


def test_2_the_definition_the_timeout_and_an_inputs_mode_count(mono):
    mono.verify()
    for changed in ({"junit": "out/a.xml"}, {"timeout": 77}, {"inputs": None}):
        mono.define("api", GOOD, **changed)
        assert [reason == REUSED for reason in mono.reasons().values()] == [False, True]
    mono.define("api", GOOD)
    (mono.repo.root / "web/value.txt").chmod(0o755)
    assert mono.reasons() == {"api": REUSED, "web": "would run: web/value.txt changed"}


def test_3_a_check_that_reads_an_undeclared_file_is_never_reused(mono):
    mono.define("api", "grep -q good ../common/limit.txt")
    assert "common/limit.txt, outside its `inputs`" in mono.verify()["notes"][0]
    assert mono.ran() == ["api"]
    mono.repo.write("common/limit.txt", "bad\n")
    assert mono.ran(code=1) == ["api"]


def test_3_no_route_hides_a_file(mono):
    routes = {
        "api": "cat link",
        "web": "cd ../common; cat /proc/self/cwd/limit.txt",
        "temp": "d=$(mktemp -d); ln -s $PWD/../common $d/in; cat $d/in/limit.txt; rm -r $d",
        "child": "(cat ../common/limit.txt &) | cat",
        "size": "test -s ../common/limit.txt",
    }
    (mono.repo.root / "api/link").symlink_to("../common/limit.txt")
    for name, command in routes.items():
        mono.repo.write(f"{name}/value.txt", "good\n")
        mono.define(name, command)
    notes = mono.verify()["notes"]
    named = [note.split('"')[1] for note in notes if "it uses common/limit.txt, outside" in note]
    assert named == list(routes)


def test_3_a_module_that_python_has_as_bytecode_counts(mono):
    commands = {
        "api": "PYTHONPATH=../common python -c 'import rates'",
        "web": "PYTHONPATH=.. python -c 'import top'",
    }
    for name, module in (("api", "common/rates.py"), ("web", "top.py")):
        mono.repo.write(module, "RATE = 2\n")
        mono.repo.run("sh", "-c", f"cd {name}; PYTHONDONTWRITEBYTECODE= {commands[name]}").ok()
        mono.define(name, commands[name])
    mono.repo.append(".gitignore", "__pycache__/\n")
    assert len(list(mono.repo.root.rglob("*.pyc"))) == 2
    api, web = mono.verify()["notes"][:2]
    assert "it uses common/rates.py, outside" in api
    assert "it uses top.py, outside" in web


def test_3_a_file_read_through_git_counts(mono):
    mono.define("api", "git rev-parse --show-toplevel")
    mono.define("web", "git show HEAD:common/limit.txt")
    assert [note[:52] for note in mono.verify()["notes"]] == [
        '"web" is never reused: it reads git\'s index or histo'
    ]


def test_4_what_was_looked_for_or_listed_counts(mono):
    mono.define("api", "test ! -e ../conftest.py")
    mono.define("web", "echo ../common/* | grep -qv extra")
    assert mono.verify()["notes"] == []
    mono.repo.write("README.md", "Unrelated.\n")
    assert mono.reasons() == {"api": REUSED, "web": REUSED}
    mono.repo.write("conftest.py", "")
    mono.repo.write("common/extra", "")
    assert mono.ran(code=1) == ["api", "web"]


def test_5_an_ignored_file_a_variable_and_a_package_all_count(mono, monkeypatch):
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
    assert mono.reasons()["api"] == REUSED
    mono.repo.write("node_modules/pad/index.js", "evil")
    assert mono.ran(code=1) == ["api"]


def test_5_what_a_check_writes_itself_does_not_count(mono):
    mono.define("api", f"mkdir -p out; echo $$ > out/$$; echo $$ >> runs.local; {GOOD}")
    mono.verify()
    mono.repo.write("api/runs.local", "")
    assert mono.ran() == []


def test_6_the_umask_and_the_terminals_width_count_and_verify_says_so(mono, monkeypatch):
    before = os.umask(0o022)
    try:
        mono.verify()
        os.umask(0o077)
        assert mono.ran() == ["api", "web"]
        monkeypatch.setenv("COLUMNS", "20")
        assert mono.verify()["notes"][0] == '"api" was not reused: the variable COLUMNS changed.'
    finally:
        os.umask(before)


def test_6_the_manual_lists_each_volatile_variable():
    manual = (CHECKOUT / "docs/monorepos.md").read_text()
    assert [name for name in VOLATILE if f"`{name}`" not in manual] == []


def test_7_a_server_counts_unless_the_check_started_it(mono):
    own = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    with socket.create_server(("127.0.0.1", 0)) as server:
        others = f"socket.create_connection({server.getsockname()})"
        mono.define("api", f'python -c "import socket; {own}"')
        mono.define("web", f'python -c "import socket; {others}"')
        [note] = mono.verify()["notes"]
    assert note.startswith('"web" is never reused: it talks to a server that it did not start')


def test_7_a_server_that_was_not_running_counts_once_it_is(mono, tmp_path):
    with socket.socket() as tcp, socket.socket(socket.AF_UNIX) as unix:
        tcp.bind(("127.0.0.1", 0))
        is_up = 'python -c "from socket import *; exit(not socket({}).connect_ex({!r}))"'
        mono.define("api", is_up.format("", tcp.getsockname()))
        mono.define("web", is_up.format("AF_UNIX", str(tmp_path / "s")))
        mono.verify()
        assert mono.reasons() == {"api": REUSED, "web": REUSED}
        unix.bind(str(tmp_path / "s"))
        tcp.listen()
        unix.listen()
        assert REUSED not in mono.reasons().values()


@pytest.mark.parametrize(("port", "counts"), [(443, False), (5432, True)])
def test_7_on_another_machine_a_database_counts_and_a_registry_does_not(tmp_path, port, counts):
    address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B", port, 192, 0, 2, 1)
    Servers(Journal(str(tmp_path / "journal")), set()).note_call(os.getpid(), address)
    assert bool(read_trace((tmp_path / "journal").read_bytes()).missed) == counts


def test_8_a_needed_check_runs_again_when_what_it_built_is_stale(mono):
    mono.define("api", "mkdir -p ../out; cat value.txt > ../out/built")
    mono.define("web", "grep -q good ../out/built", needs=["api"])
    mono.verify()
    assert mono.ran() == []
    mono.repo.write("api/value.txt", "bad\n")
    assert mono.ran(code=1) == ["api", "web"]
    mono.repo.write("api/value.txt", "good\n")
    assert "api" in mono.ran()


def test_9_a_failure_cancels_the_earlier_pass(mono):
    mono.define("api", f"{GOOD} && test $SSH_TTY != unlucky")
    lucky, unlucky = {"SSH_TTY": "lucky"}, {"SSH_TTY": "unlucky"}
    with mono.variables(lucky):
        mono.verify()
    with mono.variables(unlucky):
        assert mono.ran() == []  # the variable is volatile, so it stands in for chance
        mono.verify("--fresh", code=1)
        assert mono.ran(code=1) == ["api"]


def test_10_an_input_that_was_changed_and_changed_back_meanwhile_counts(mono):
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


def test_11_with_no_watch_only_trusted_inputs_are_reused(mono, monkeypatch, tmp_path):
    monkeypatch.setattr(dependencies, "CAN_TRACE", False)
    program = tmp_path / "bin/tool"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho $$ > out.local\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    mono.define("api", "tool", **{"trust-inputs": True})
    mono.repo.write("node_modules/pad/index.js", "good")
    assert "does not let Boulder watch it" in mono.verify()["notes"][0]
    for path in (".env", "api/new.local", "node_modules/pad/index.js", program):
        assert mono.reasons()["api"] == REUSED
        mono.repo.write(path, "#!/bin/sh\n")
        assert mono.ran() == ["api", "web"]
