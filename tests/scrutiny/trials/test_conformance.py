"""What every way of isolation must do: run the variant, and change nothing that outlives it."""

import os
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from boulder.scrutiny.trials import Limits
from boulder.scrutiny.trials.variants import Variant
from tests.support.repo import Repo
from tests.support.trials import assert_tests_the_base, said, state_of, trials_of

pytestmark = pytest.mark.usefixtures("way")

EVERYTHING = "grep -r --exclude-dir=.git --exclude=.gitignore . . | sort"
CONNECT = """\
import socket, sys
for typed in sys.argv[1:]:
    family, address = socket.AF_UNIX, typed.replace("@", "\\0")
    if typed.isdigit():
        family, address = socket.AF_INET, ("localhost", int(typed))
    print("refused" if socket.socket(family).connect_ex(address) else "reached")
"""
OWN_SERVERS = """\
import multiprocessing, os, pty, socket, tempfile
path = tempfile.mkdtemp() + "/s"
for family, address in [
    (socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_INET, ("", 0)),
    (socket.AF_UNIX, path), (socket.AF_UNIX, "\\0" + path),
]:
    server = socket.create_server(address, family=family)
    socket.socket(family).connect(server.getsockname())
multiprocessing.Lock()
pty.openpty()
open("/dev/stdout", "a").write("fine")
"""


@pytest.fixture(autouse=True)
def no_coverage(monkeypatch):
    """A confined Python cannot save its coverage, and would say so in the output."""
    monkeypatch.delenv("COVERAGE_PROCESS_START", raising=False)


@pytest.fixture
def changed(repo):
    for path in ("code", "test", "gone"):
        repo.write(path, "the base\n")
    repo.write(".gitignore", "*.local\n.env\ndata\nbuild/\nnode_modules/\n*.so\n__pycache__/\n")
    repo.commit()
    for path in ("code", "test", "new/한 글"):
        repo.write(path, "the change\n")
    (repo.root / "gone").unlink()
    return repo


@pytest.fixture
def servers(temporary):
    """A TCP, a path and an abstract server, by what a client is told."""
    path = str(temporary / "s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(path, family=socket.AF_UNIX) as named,
        socket.create_server(f"\0{path}", family=socket.AF_UNIX) as abstract,
    ):
        yield {str(tcp.getsockname()[1]): tcp, path: named, f"@{path}": abstract}


def held(sides, variant):
    return dict(line[2:].split(":") for line in sides.output(variant, EVERYTHING).splitlines())


def test_each_variant_holds_its_own_mix_and_nothing_of_the_last_trial(changed):
    changed.write("rates.local", "ignored\n")
    mixed = Variant("mixed", frozenset(["test", "gone", "new/한 글", "nowhere"]))
    edited = mixed.edited("edited", {"code": b"edited\n", "gone": None, "a/b": b"added\n"})
    ignored = {"rates.local": "ignored"}
    with trials_of(changed) as sides:
        assert (
            held(sides, edited) == {"code": "edited", "test": "the base", "a/b": "added"} | ignored
        )
        sides.output(
            sides.change, "for f in litter rates.local test; do echo x > $f; done; rm -rf new .git"
        )
        assert (
            held(sides, sides.base) == dict.fromkeys(["code", "test", "gone"], "the base") | ignored
        )
        now = dict.fromkeys(["code", "test", "new/한 글"], "the change")
        assert held(sides, sides.change) == now | ignored


def test_no_file_changes_by_any_path_or_link(changed, tmp_path, home):
    outside = Repo(tmp_path / "outside")
    kept = [
        outside.write("db", "kept"),
        outside.write("data/file", "kept"),
        Repo(home).write("dev.db", "kept"),
        changed.write("dev.local", "kept"),
        changed.write("node_modules/client/index.js", "kept"),
    ]
    (changed.root / "data").symlink_to(outside.root / "data")
    # Spelled so that no path in it is turned towards a copy.
    targets = [f"/.{path}" for path in kept] + ["data/file", "~/dev.db", "node_modules/*/index.js"]
    truncate = "python -Sc 'import os, sys; os.truncate(sys.argv[1], 1)' $f"
    harm = f"for f; do {truncate}; echo x > $f; rm $f; done"
    changed.write("harm.sh", f"{harm}\nmv /.{outside.root} /.{outside.root}-moved; echo done")
    before = state_of(changed.root, outside.root, home)
    with trials_of(changed) as sides:
        assert "done" in sides.output(sides.change, f"sh harm.sh {' '.join(targets)}")
    assert state_of(changed.root, outside.root, home) == before
    changed.run("sh", "-c", f"sh harm.sh {' '.join(targets)}").ok()
    assert not any(path.exists() for path in kept)


def test_laying_a_file_never_writes_through_a_link(changed, tmp_path):
    outside = Repo(tmp_path / "outside")
    (changed.root / "link").symlink_to(outside.write("file", "kept"))
    (changed.root / "folder").symlink_to(outside.root)
    with trials_of(changed) as sides:
        laid = sides.change.edited("laid", {"link": b"new ", "folder/file": b"new"})
        assert sides.output(laid, "cat link folder/file") == "new new"
        sides.output(sides.change.edited("gone", {"folder/file": None}), "test ! -e folder/file")
    assert outside.read("file") == "kept"


def test_no_server_that_was_running_is_reached_unless_it_is_named(changed, servers):
    port, path, _ = servers
    connect = ["python", "-c", CONNECT, *servers]
    with trials_of(changed) as sides:
        trial = sides.run(sides.base, {"run": connect})
        assert said(trial).split() == ["refused"] * 3
        assert trial.servers == [f"localhost:{port}", *list(servers)[1:]]
        assert select.select(list(servers.values()), [], [], 0)[0] == []
        for network, expected in [
            ([f"localhost:{port}"], "reached refused refused"),
            ([path], "refused reached refused"),
            (True, "reached reached reached"),
        ]:
            output = sides.output(sides.base, {"run": connect, "network": network})
            assert " ".join(output.split()) == expected


def test_servers_that_the_check_starts_work_and_so_do_terminals_and_locks(changed):
    with trials_of(changed) as sides:
        trial = sides.run(sides.base, {"run": ["python", "-c", OWN_SERVERS]})
    assert (said(trial), trial.servers) == ("fine", [])


def test_trials_at_once_share_neither_a_port_nor_a_folder_nor_a_build(changed):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = f"import socket, time; s = socket.create_server(('', {port})); time.sleep(0.2)"
    check = {"run": f'mkdir ~/fixed $TMPDIR/fixed; python -c "{serve}"; cat built', "needs": ["b"]}
    with trials_of(changed) as sides, ThreadPoolExecutor(2) as threads:
        variants = [sides.base, sides.change]
        outputs = threads.map(lambda v: sides.output(v, check, b="cat code >> built"), variants)
        assert list(outputs) == ["the base\n", "the change\n"]
        outcome = sides.run(sides.base, check, b="false").outcome
    assert (outcome.status, outcome.reason) == ("not-run", "it needs b, which did not pass")


def test_a_path_to_the_work_tree_leads_to_the_variant(repo, monkeypatch):
    code = repo.write("code", "the base\n")
    repo.write(".gitignore", "local.yaml\n")
    repo.write("local.yaml", str(code))
    repo.write("show.sh", f"cat {code}\n")
    (repo.root / "link").symlink_to(code)
    repo.commit()
    repo.write("code", "the change\n")
    monkeypatch.setenv("INHERITED", str(code))
    show = f"cat {code} $OWN $INHERITED $(cat local.yaml) link ../work/code; sh show.sh"
    run = f"({show}) > shown.txt; cat shown.txt; test $(grep -c base shown.txt) = 7"
    assert_tests_the_base(repo, {"run": run, "env": {"OWN": str(code)}})


def test_bytecode_and_leftovers_do_not_stand_in_for_the_variant(repo):
    repo.write("calc.py", "SIDE = 'old'\n")
    repo.write(".gitignore", "build/\n__pycache__/\n")
    repo.commit()
    repo.write("calc.py", "SIDE = 'new'\n")
    for path in ("added/__init__.py", "build/lib/added/__init__.py", "build/bdist.linux/x"):
        repo.write(path, "")
    # Python never compares such bytecode with its source.
    repo.run(sys.executable, "-m", "compileall", "--invalidation-mode=unchecked-hash", ".").ok()
    show = "python -c 'import calc; print(calc.SIDE)'; test ! -e added -a ! -e build/lib"
    with trials_of(repo) as sides:
        assert sides.output(sides.base, show) == "old\n"


def test_laid_files_have_their_mode_and_a_fresh_time(repo):
    repo.write("run.sh", "#!/bin/sh\necho the base\n").chmod(0o755)
    repo.write(".gitignore", "*.local\n")
    repo.commit()
    os.utime(repo.write("run.sh", ""), (1000, 1000))
    os.utime(repo.write("built.local", ""), (2000, 2000))
    with trials_of(repo) as sides:
        assert sides.output(sides.base, "./run.sh && test run.sh -nt built.local") == "the base\n"


def test_a_product_goes_with_the_source_that_it_was_built_from(changed):
    changed.write("fast.so", "compiled\n")
    with trials_of(changed) as sides:
        sides.output(sides.base, "cat fast.so")
    changed.write("fast.c", "int answer;\n")
    with trials_of(changed) as sides:
        sides.output(sides.change, "cat fast.so")
        assert sides.run(sides.base, "cat fast.so").lacks == ["fast.so"]
        assert sides.run(sides.base, "touch fast.so").lacks == []


def test_a_junit_report_is_read_from_inside_the_trial(changed):
    report = '<testsuite><testcase name="$(cat code)"/></testsuite>'
    check = {"run": f"cat > out.xml <<E\n{report}\nE", "junit": "out.xml"}
    with trials_of(changed) as sides:
        assert sides.run(sides.base, check).outcome.tests("passed") == ["the base"]
    assert not (changed.root / "out.xml").exists()


def test_a_trial_is_stopped_past_its_time_or_memory(changed):
    hungry = "python -c 'import time; held = b\"x\" * 150_000_000; time.sleep({})'"
    with trials_of(changed) as sides:
        assert sides.run(sides.base, "sleep 60", Limits(seconds=0.2)).outcome.status == "timeout"
        sides.output(sides.base, hungry.format(0.3), limits=Limits(memory=400_000_000))
        trial = sides.run(sides.base, hungry.format(60), Limits(memory=100_000_000))
    assert "far more memory" in said(trial)
