"""Boulder's cost beside other tools. Run by `nox -s bench`; docs/benchmarks.md has the method.

Name some of `PARTS` to run only those: `nox -s bench -- speed reused changed-10000`.
"""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

from tests.benchmarks.repos import WORDS, with_files, with_records
from tests.support.repo import ADDS, Repo

SLEEPS = "".join(
    f"@nox.session(python=False)\ndef {name}(session):\n    session.run('sleep', '2')\n"
    for name in "abcd"
)
TASK = " ".join(f"Make step {n} of the {WORDS[n % 10]} export faster." for n in range(110))[:4096]
MODULE = "area_0/module_0.py"
VERBS = {
    "intake": "boulder intake 'Round the refund totals in the ledger report'",
    "verify": "boulder verify",
    "handoff packet": "boulder handoff packet --from ../task.md",
}


def once(repo, line, edited=None):
    """Wall seconds, and the peak MiB of the largest process. `edited` is changed first."""
    if edited:
        repo.append(edited, "# edited\n")
    shutil.rmtree(repo.root / "evidence/results/bases", ignore_errors=True)
    started = time.perf_counter()
    process = subprocess.Popen(
        shlex.split(line), cwd=repo.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - started
    assert process.returncode == 0, line
    if "intake" in line:  # each is the first, and no other command has a run open
        shutil.rmtree(repo.root / ".boulder/runs")
    return seconds, usage.ru_maxrss / 1024


def side_by_side(commands, rounds):
    """Median seconds and peak MiB by name. The commands take turns, after one round to warm up."""
    samples = defaultdict(list)
    for _ in range(rounds + 1):
        for name, command in commands.items():
            samples[name].append(once(*command))
    seconds = {name: statistics.median(s for s, _ in runs[1:]) for name, runs in samples.items()}
    return seconds, {name: max(mib for _, mib in runs) for name, runs in samples.items()}


def row(what, beside, ours, theirs, most):
    missed = "" if most == "-" or ours / theirs <= most else " MISSED"
    figures = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f}"
    print(f"| {what} | {beside} | {figures} | {most}{missed} |", flush=True)


@cache
def small_repo(top):
    small = Repo(top / "small")
    small.git("init", "-q")
    small.write("tasks.py", "from invoke import task\n@task\ndef noop(c):\n    pass\n")
    small.write("noxfile.py", f"import nox\n{SLEEPS}")
    small.checks(**dict.fromkeys("abcd", "sleep 2"))
    return small


@cache
def large_repo(top, size):
    return settled(with_files(top / str(size), size))


def settled(repo):
    """As in daily use: the files are not brand new, and Boulder has seen them once."""
    time.sleep(2)
    once(repo, "boulder verify --jobs 20")
    return repo


def start_up(top):
    lines = ["boulder --version", "boulder profile resolve --json", "invoke noop"]
    seconds, _ = side_by_side({line: (small_repo(top), line) for line in lines}, 15)
    for line, most in zip(lines, (0.5, 2.0), strict=False):
        row(f"`{line}`", "an empty invoke task", seconds[line], seconds["invoke noop"], most)


def parallel(top):
    lines = {"ours": "boulder verify --jobs 4", "nox": "nox"}
    seconds, _ = side_by_side({name: (small_repo(top), line) for name, line in lines.items()}, 3)
    row("`verify --jobs 4`, four 2 s sleeps", "`nox`, in turn", *seconds.values(), 0.4)


def one_project_of_twenty(top):
    repo = settled(with_files(top / "twenty", 2_000, projects=20, command="sleep 1"))
    seconds, _ = side_by_side({"ours": (repo, "boulder verify", f"p0/{MODULE}")}, 5)
    fresh, _ = once(repo, "boulder verify --fresh")
    row(
        "20 projects with a 1 s check each, one changed",
        "`verify --fresh`",
        seconds["ours"],
        fresh,
        0.15,
    )


def all_reused(top):
    repo = settled(with_files(top / "reused", 10_000, projects=20))
    assert all(check["reused"] for check in repo.run("boulder", "verify", "--json").json["checks"])
    commands = {"ours": (repo, "boulder verify"), "noop": (small_repo(top), "invoke noop")}
    if shutil.which("turbo"):
        commands["turbo"] = (repo, "turbo run test")
    seconds, _ = side_by_side(commands, 7)
    what = "all reused, 10,000 files"
    row(what, "an empty invoke task", seconds["ours"], seconds["noop"], 2)
    if "turbo" in seconds:
        row(what, "`turbo run`", seconds["ours"], seconds["turbo"], "-")


def one_file_changed(size, most, rounds, top):
    repo = large_repo(top, size)
    in_toto = f"in-toto-run -n step --signing-key {top}/home/signing-key.pem -m . -p . -- true"
    commands = {"ours": (repo, "boulder verify", MODULE), "theirs": (repo, in_toto)}
    seconds, mib = side_by_side(commands, rounds)
    what = f"signed `verify`, one file changed of {size:,} (peak {mib['ours']:.0f} MiB)"
    row(what, "`in-toto-run`", *seconds.values(), most)
    assert mib["ours"] < 250


def growth(top):
    (top / "task.md").write_text(TASK)
    sizes = (10_000, 100_000)
    commands = {(v, n): (large_repo(top, n), line) for n in sizes for v, line in VERBS.items()}
    seconds, _ = side_by_side(commands | {"noop": (small_repo(top), "invoke noop")}, 3)
    what = "`handoff packet`, 4 KB task, 10,000 files"
    row(what, "an empty invoke task", seconds["handoff packet", 10_000], seconds["noop"], 4)
    for verb in VERBS:
        ours, theirs = seconds[verb, 100_000], seconds[verb, 10_000]
        row(f"`{verb}`, 100,000 files", "itself at 10,000", ours, theirs, 10)


def audits(top):
    commands = {
        n: (with_records(top / f"audit-{n}", n), "boulder evidence audit") for n in (100, 1000)
    }
    seconds, _ = side_by_side(commands, 5)
    row(
        "`evidence audit`, 1,000 commits and records",
        "itself at 100",
        seconds[1000],
        seconds[100],
        15,
    )


def with_a_test(repo):
    repo.write("boulder.toml", '[checks.tests]\nrun = "pytest -q test_calc.py"\n')
    repo.write("calc.py", ADDS)
    repo.write("test_calc.py", "import calc\ndef test_adds():\n    assert calc.add(1, 2) == 3\n")
    repo.write("README.md", "# Calc\n")
    repo.append(".gitignore", "__pycache__/\n")
    repo.commit()
    return settled(repo)


def scrutiny(top):
    lines = ("boulder verify", "boulder verify --no-scrutiny")
    repo = with_a_test(with_files(top / "docs", 1_000))
    seconds, _ = side_by_side({line: (repo, line, "README.md") for line in lines}, 7)
    row("`verify` of a change to docs, 1,000 files", "`--no-scrutiny`", *seconds.values(), "-")

    repo = with_a_test(large_repo(top, 100_000))
    repo.append("calc.py", "ZERO = 0\n")
    repo.append("test_calc.py", "def test_zero():\n    assert calc.ZERO == 0\n")
    seconds, mib = side_by_side({line: (repo, line) for line in lines}, 3)
    what = f"`verify` of code and its test, 100,000 files (peak {mib[lines[0]]:.0f} MiB)"
    row(what, "`--no-scrutiny`", *seconds.values(), 3)
    copy, _ = once(repo, "env BOULDER_ISOLATION=copy boulder verify")
    row("the same, in a copy", "`--no-scrutiny`", copy, seconds[lines[1]], "-")


PARTS = {
    "start-up": start_up,
    "parallel": parallel,
    "twenty": one_project_of_twenty,
    "reused": all_reused,
    "changed-1000": partial(one_file_changed, 1_000, "-", 5),
    "changed-10000": partial(one_file_changed, 10_000, 0.3, 7),
    "changed-100000": partial(one_file_changed, 100_000, 0.1, 3),
    "growth": growth,
    "audit": audits,
    "scrutiny": scrutiny,  # last, since it changes the largest repo's check
}


def isolate(top):
    """Only Boulder's environment, the system's programs, and turbo with what it needs."""
    (top / "bin").mkdir()
    tools = f"{os.environ.get('BOULDER_TEST_TOOLS')}/node_modules/.bin:{os.environ['PATH']}"
    for name in ("turbo", "node", "npm"):
        if found := shutil.which(name, path=tools):
            (top / "bin" / name).symlink_to(found)
    path = f"{os.path.dirname(sys.executable)}:{top}/bin:/usr/bin:/bin"
    os.environ.clear()
    os.environ.update(HOME=str(top), BOULDER_HOME=f"{top}/home", PATH=path, LANG="C.UTF-8")
    os.environ.update(TURBO_TELEMETRY_DISABLED="1", TURBO_NO_UPDATE_NOTIFIER="1")
    os.environ.update(npm_config_update_notifier="false")
    (top / ".gitconfig").write_text("[user]\nname = B\nemail = b@example.invalid\n[gc]\nauto = 0")


def main(names):
    if unknown := set(names) - PARTS.keys():
        sys.exit(f"No part is named {', '.join(unknown)}. Use {', '.join(PARTS)}.")
    with tempfile.TemporaryDirectory(prefix="boulder-bench-") as scratch:
        isolate(Path(scratch))
        print("| What | Beside | Boulder | Other | Ratio | Target |\n|---|---|---|---|---|---|")
        for name in names or PARTS:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
