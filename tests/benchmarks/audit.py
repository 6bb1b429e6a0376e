"""Times the audit of a history of squashed commits, each recorded on an older base.

python -m tests.benchmarks.audit [COMMITS]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

from boulder.evidence.keys import TRUSTED_KEYS, with_key
from boulder.evidence.statements import Change
from boulder.evidence.store import record_path
from boulder.repo.fingerprints import fingerprints
from boulder.repo.git import Git
from tests.support.evidence import KEYS, envelope, run

FILES, FUNCTIONS, ROUNDS = 50, 100, 3


def module(edits):
    functions = (f"def f{n}(x):\n    return x + {int(n < edits)}\n\n\n" for n in range(FUNCTIONS))
    return "".join(functions).encode()


def commit_all(git, branch, commits):
    """Each commit is the files that it writes. Returns their ids."""
    stream = b""
    for files in commits:
        stream += b"commit refs/heads/%b\n" % branch.encode()
        stream += b"committer A <a@example.invalid> %d +0000\ndata 6\nSquash\n" % time.time()
        for path, data in files.items():
            stream += b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data)
    git.run("fast-import", "--quiet", stdin=stream)
    return git.run("rev-list", "--reverse", branch, "--").decode().split()


def make_history(root, count):
    git = Git(root)
    git.run("init", "-q", "--initial-branch=main")
    start = {f"src/m{number}.py": module(0) for number in range(FILES)}
    start[TRUSTED_KEYS] = with_key(None, "ours", KEYS["ours"])
    edits = [{f"src/m{n % FILES}.py": module(n // FILES + 1)} for n in range(count)]
    ids = commit_all(git, "draft", [start, *edits])
    for edit, found in zip(edits, fingerprints(git, list(pairwise(ids))), strict=True):
        change = Change(base=ids[0], commits=2, **found._asdict())
        signed = envelope(run(change=change, changed_files=list(edit)), os.urandom(20).hex())
        edit[record_path(signed.id)] = signed.to_bytes()
    commit_all(git, "main", [start, *edits])
    git.run("gc", "-q", "--aggressive")


def timed(root, *flags):
    """The median seconds, and the statuses."""
    argv = [sys.executable, "-m", "boulder", "evidence", "audit", "--json", "--cwd", root, *flags]
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        printed = subprocess.run(argv, capture_output=True, check=True).stdout
        times.append(time.perf_counter() - started)
    return statistics.median(times), [each["status"] for each in json.loads(printed)["commits"]]


def main(count=1000):
    with tempfile.TemporaryDirectory() as scratch:
        make_history(Path(scratch), count)
        seconds, statuses = timed(scratch)
        assert statuses == ["verified-before-merge"] * count
        print(f"audit of {count} squashed commits: {seconds:.2f} s")
        seconds, _ = timed(scratch, "--html", f"{scratch}/audit.html")
        size = Path(scratch, "audit.html").stat().st_size / 2**20
        print(f"the same, with its page of {size:.1f} MiB: {seconds:.2f} s")
        seconds, statuses = timed(scratch, "--since", str(date.today() + timedelta(days=2)))
        assert statuses == []
        print(f"the same, since a day to come: {seconds:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
