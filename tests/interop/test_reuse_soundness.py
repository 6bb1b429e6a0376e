"""Whatever is edited, and whatever a check does, reuse never changes a verdict."""

import os
import random

import pytest

from tests.support.monorepo import GOOD, Monorepo
from tests.support.repo import wait_for

# Only the first keeps to its inputs and to nothing else.
CHECKS = {
    "api": GOOD,
    "web": "! grep -qs bad value.txt ../.env ../node_modules/pad.js a.local && test x$MODE != xbad",
    "reads": "! grep -qs bad ../common/limit.txt",
    "stats": "test ! -s ../common/flag",
    "lists": "! ls ../common | grep -q extra",
}
PLACES = (
    *("api/value.txt", "web/value.txt", "web/a.local", ".env", "node_modules/pad.js", "README"),
    *("common/limit.txt", "common/flag", "common/extra"),
)


@pytest.fixture
def mono(repo):
    return Monorepo(repo)


def random_edit(rng, repo, monkeypatch):
    place = rng.choice([*PLACES, "MODE", "commit"])
    text = rng.choice(["good\n", "good\n", "bad!\n", None])
    if place == "commit":
        repo.commit()
    elif place == "MODE":
        monkeypatch.setenv("MODE", (text or "")[:3])
    elif text is None and not place.endswith("value.txt"):
        (repo.root / place).unlink(missing_ok=True)
    else:
        os.utime(repo.write(place, text or ""), (1e9, 1e9))  # times tell nothing


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
def test_verify_always_gives_the_bare_commands_verdict(mono, monkeypatch, seed):
    rng, repo, reused, failed = random.Random(seed), mono.repo, 0, 0
    for name, command in CHECKS.items():
        repo.write(f"{name}/value.txt", "good\n")
        mono.define(name, command)
    for step in range(24):
        random_edit(rng, repo, monkeypatch)
        bare = {n: repo.run("sh", "-c", f"cd {n}; {c}").code == 0 for n, c in CHECKS.items()}
        for flags in [(), ("--fresh",)][: 1 + (step % 8 == 7)]:
            checks = mono.verify(*flags, code=int(not all(bare.values())))["checks"]
            assert {c["name"]: c["status"] == "passed" for c in checks} == bare, step
            reused += sum(bool(check["reused"]) for check in checks)
        failed += list(bare.values()).count(False)
    assert reused > 10
    assert failed > 10


def test_a_server_on_another_address_of_this_machine_counts(mono, needs):
    needs("unshare")
    mono.define(
        "api", """python -c "import socket; socket.create_connection(('192.0.2.7', 80))" """
    )
    serve_and_verify = """if True:
        import socket, subprocess
        subprocess.check_call("ip link set lo up && ip addr add 192.0.2.7/32 dev lo", shell=True)
        with socket.create_server(("192.0.2.7", 80)):
            subprocess.run(["boulder", "verify", "--json", "--no-scrutiny"], check=True)
    """
    done = mono.repo.run("unshare", "-rn", "python", "-c", serve_and_verify).ok()
    assert "it talks to a server that it did not start, on port 80" in done.json["notes"][0]


def test_beside_the_repo_only_what_a_check_could_find_counts(mono):
    beside = mono.repo.root.parent
    mono.repo.write("__init__.py", "")  # so pytest imports from the folder above
    mono.repo.write("api/__init__.py", "")
    mono.repo.write("api/test_it.py", "def test_it(): pass\n")
    mono.define("api", "pytest -p no:cacheprovider", inputs=["/api/", "/__init__.py"])
    mono.define("web", "ls ../..")
    mono.repo.commit()
    mono.verify()
    (beside / "notes.txt").touch()
    (beside / "another-repo").mkdir()
    assert mono.ran() == ["web"]
    (beside / "colorsys.py").touch()
    assert mono.verify()["notes"][0] == f'"api" was not reused: {beside} changed.'


def test_a_check_that_traces_is_judged_without_the_watch(mono):
    trace_me = "import ctypes; exit(ctypes.CDLL(None).ptrace(0, 0, 0, 0))"
    mono.define("api", f'python -c "{trace_me}"')
    assert "it traces processes itself" in mono.verify()["notes"][0]
    assert mono.ran() == ["api"]


def test_signals_exit_codes_and_daemons_are_as_without_the_watch(mono):
    go, late = (mono.repo.root.parent / name for name in ("go", "late"))
    daemon = f"until test -e {go}; do sleep 0.1; done; touch {late}"
    mono.define("api", f"setsid -f sh -c '{daemon}'; sleep 0.2; trap 'exit 7' USR1; kill -USR1 $$")
    mono.repo.append("boulder.toml", '[checks.none]\nrun = ["no-such"]\ninputs = ["/api/"]\n')
    try:
        done = mono.verify(code=1)["by_name"]
    finally:
        go.touch()
    assert ("7" in done["api"]["reason"], done["none"]["status"]) == (True, "not-run")
    wait_for(late.exists)


def test_affected_leaves_out_what_the_gate_accepts_and_no_more(mono):
    repo = mono.repo
    mono.define("api", f"{GOOD} && test ! -e ../conftest.py")
    repo.boulder("evidence", "trust", "me").ok()
    mono.verify("--record")
    repo.commit()
    repo.git("switch", "-qc", "change")
    repo.append("web/value.txt", "more\n")
    done = mono.verify("--affected", "--junit", "../report.xml")
    assert (done["result"], done["by_name"]["api"]["status"]) == ("PASSED", "unaffected")
    assert "<failure" not in repo.read("../report.xml")
    repo.boulder("evidence", "check", "--base", "main", "--results", "evidence/results").ok()
    repo.write("conftest.py", "")
    assert mono.ran("--affected", code=1) == ["api"]
    repo.boulder("verify", "--affected", "--fresh").refused("usage.invalid", "Give one")
