"""What the hooks cost beside an empty invoke task. Run by `nox -s bench -- hooks [FILES]`.

Each is started as a host starts it: the entry's own command, through a shell.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from boulder.agents import HOSTS
from tests.benchmarks.speed import MODULE, isolate, large_repo, small_repo
from tests.support.hooks import editing, payload_for, running

ROUNDS = 9
NOOP = "an empty invoke task"


def timed(repo, line, payload=None):
    """Wall seconds, CPU seconds, and what it printed."""
    started = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", line], cwd=repo.root, **pipes) as process:
        with process.stdin:
            if payload is not None:
                process.stdin.write(json.dumps(payload_for(repo, **payload)).encode())
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, line
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, said


def one_round(repo, noop):
    """Each case with its target and its times. A hook that let all through would fail here."""

    def hook(event, objects, **payload):
        *times, said = timed(repo, HOSTS["claude"].command(event), payload)
        assert bool(said) == objects, said
        return times

    yield NOOP, None, timed(noop, "invoke noop")[:2]
    yield "`start`", None, hook("start", True)
    yield "`tool`, a shell command", 0.5, hook("tool", False, **running("pytest -q"))
    yield "`tool`, `--waive` denied", 0.5, hook("tool", True, **running("boulder verify --waive x"))
    yield "`tool`, an edit in scope", 0.5, hook("tool", False, **editing(MODULE))
    yield "`tool`, an edit denied", 0.5, hook("tool", True, **editing("other.py"))
    yield "`stop`, nothing changed", 2.5, hook("stop", False)
    repo.append(MODULE, "# edited\n")
    yield "`stop`, sent back", 2.5, hook("stop", True)
    timed(repo, "boulder verify")
    yield "`stop`, verified", 2.5, hook("stop", False)


def main(files="10000"):
    with tempfile.TemporaryDirectory(prefix="boulder-bench-") as scratch:
        top = Path(scratch)
        isolate(top)
        repo = large_repo(top, int(files))
        timed(repo, "boulder init --bare --agent claude")
        repo.commit()
        timed(repo, f"boulder intake 'Round the totals' && boulder plan --allow {MODULE}")
        samples = defaultdict(list)
        for _ in range(ROUNDS + 1):
            for name, target, times in one_round(repo, small_repo(top)):
                samples[name, target].append(times)
    report(
        {
            case: [*map(statistics.median, zip(*runs[1:], strict=True))]
            for case, runs in samples.items()
        }
    )


def report(medians):
    noop_wall, noop_cpu = medians[NOOP, None]
    print("| What | Time | Ratio | Ratio of CPU time | Target |\n|---|---|---|---|---|")
    for (name, target), (wall, cpu) in medians.items():
        missed = " MISSED" * bool(target and wall / noop_wall > target)
        figures = f"{wall:.2f} s | {wall / noop_wall:.2f} | {cpu / noop_cpu:.2f}"
        print(f"| {name} | {figures} | {target or '-'}{missed} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
