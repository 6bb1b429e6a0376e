"""Replay a repo's last commits under scrutiny. docs/benchmarks.md has the method and the figures.

nox -s bench -- history REPO --run "pytest -q" --setup "python -m venv .venv && ..."
"""

import argparse
import json
import math
import os
import re
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from boulder.languages import is_code, is_test
from tests.support.repo import Repo

LONG = 10
LENGTHS = {"under 2 s": (0, 2), "2 to 10 s": (2, LONG), "longer": (LONG, math.inf)}


@dataclass(frozen=True)
class Replayed:
    """One commit's result. It has no scrutiny where its build or its own checks fail here."""

    commit: str
    subject: str
    seconds: float = 0
    cpu_seconds: float = 0
    scrutiny: dict | None = None
    failure: str = ""
    bare_seconds: float = 0
    bare_cpu_seconds: float = 0
    trials: list = field(default_factory=list)

    def concerns(self, *, blocking):
        return [each for each in self.scrutiny["concerns"] if each["blocking"] == blocking]


def arguments():
    parser = argparse.ArgumentParser(prog="history", description=__doc__.splitlines()[0])
    parser.add_argument("repo", nargs="?", help="a path or address that git can clone")
    parser.add_argument("--run", help="the test command; without it, checks are detected")
    parser.add_argument("--setup", help="a shell command that installs, run once at the tip")
    parser.add_argument("--build", help="a shell command run at each commit, as a developer would")
    parser.add_argument("--commits", type=int, default=50, help="first-parent commits to replay")
    parser.add_argument("--tip", default="HEAD")
    parser.add_argument("--clone", type=Path, help="keep the clone here, and use it again")
    parser.add_argument("--results", type=Path, help="add to this file, and skip what it has")
    parser.add_argument(
        "--cost",
        action="store_true",
        help="take only commits that change code and tests, forget the base, and time --run too",
    )
    parser.add_argument("--sum", type=Path, nargs="+", help="only sum up these files of results")
    options = parser.parse_args()
    if not options.repo and not options.sum:
        parser.error("name a repo, or files for --sum")
    if options.cost and not options.run:
        parser.error("--cost needs --run")
    return options


def prepared(folder, options):
    repo = Repo(folder)
    if not (repo.root / ".git").exists():
        repo.git("clone", "-q", options.repo, ".")
        # Outside the tree, so that each commit is the remembered base of the next.
        repo.append(".git/info/exclude", "/boulder.toml\n/.venv\n/node_modules\n")
    if not repo.run("git", "config", "history.installed").out:
        repo.git("switch", "-q", "--detach", tip_of(repo, options))
        repo.run("sh", "-ec", options.setup or ":").ok()
        repo.git("config", "history.installed", "true")
    check = f"[checks.tests]\nrun = {json.dumps(options.run)}\n" if options.run else ""
    repo.write("boulder.toml", check)
    return repo


def tip_of(repo, options):
    """Return the last commit to replay. A kept clone's own HEAD has moved."""
    return repo.git("rev-parse", "origin/HEAD" if options.tip == "HEAD" else options.tip)


def check_out(repo, commit, options):
    repo.git("checkout", "-q", "--force", commit)
    return repo.run("sh", "-ec", options.build or ":")


def timed(repo, *argv, **more):
    """Return the wall seconds, the CPU seconds and the result of a command."""
    started, used = time.perf_counter(), cpu_seconds()
    done = repo.run(*argv, **more)
    return time.perf_counter() - started, cpu_seconds() - used, done


def timed_verify(repo, base):
    verify = (sys.executable, "-m", "boulder", "verify", "--fresh", "--json", "--base", base)
    return timed(repo, *verify, env={"BOULDER_LOG": "debug"})


def timed_bare(repo, command):
    """Return the suite's wall and CPU seconds. A short one is run twice, to warm it up."""
    run = partial(timed, repo, "sh", "-c", command)
    env = {"PATH": f"{repo.root}/.venv/bin:{os.environ['PATH']}"}
    seconds, cpu, _ = run(env=env)
    return (seconds, cpu) if cpu > LONG else run(env=env)[:2]


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def replayed(repo, commit, options):
    built = check_out(repo, commit, options)
    subject = repo.git("log", "-1", "--format=%s")
    if built.code:
        return Replayed(commit, subject, failure=f"its build fails: {built.err.strip()[-200:]}")
    bare = (0, 0)
    if options.cost:
        bare = timed_bare(repo, options.run)
        shutil.rmtree(repo.root / "evidence/results/bases", ignore_errors=True)
    seconds, cpu, done = timed_verify(repo, "HEAD^")
    scrutiny = json.loads(done.out or "{}").get("scrutiny")
    if not scrutiny:
        failure = "its checks do not pass here" if done.out else done.err.strip()[-400:]
        return Replayed(commit, subject, seconds, cpu, failure=failure)
    trials = re.findall(r"trials: (.+ in \d+ ms)", done.err)
    return Replayed(commit, subject, seconds, cpu, scrutiny, "", *bare, trials)


def changes_code_and_tests(repo, commit):
    paths = repo.git("diff", "--name-only", f"{commit}^", commit).splitlines()
    return {is_test(path) for path in paths if is_code(path)} == {True, False}


def stored(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [Replayed(**json.loads(line)) for line in lines]


def show(each):
    print(f"{each.commit[:8]} {each.seconds:5.1f} s  {each.subject[:70]}", flush=True)
    if each.scrutiny is None:
        print(f"    {each.failure}")
        return
    if each.bare_seconds:
        cpu = f"CPU {each.cpu_seconds:.1f} s beside {each.bare_cpu_seconds:.1f} s"
        print(f"    bare {each.bare_seconds:.1f} s; {cpu}; {'; '.join(each.trials)}")
    for concern in each.scrutiny["concerns"]:
        label = "BLOCKS" if concern["blocking"] else "advice"
        print(f"    {label} {concern['id']} {concern['path']}: {concern['message']}")
    for unknown in each.scrutiny["unknown"]:
        print(f"    unknown {unknown}")


def summarize(commits):
    seen = [each for each in commits if each.scrutiny]
    print(f"\n{len(seen)} commits scrutinized; {len(commits) - len(seen)} do not pass here")
    for label, blocking in (("blocked", True), ("with advice", False)):
        kinds = [{c["id"] for c in each.concerns(blocking=blocking)} for each in seen]
        print(f"{label}: {sum(map(bool, kinds))}")
        for kind, count in Counter(kind for each in kinds for kind in each).most_common():
            print(f"    {kind}: {count}, {count / len(seen):.1%}")
    print(f"with a proved test: {sum(bool(each.scrutiny['proved']) for each in seen)}")
    print(f"with an unknown: {sum(bool(each.scrutiny['unknown']) for each in seen)}")
    print(f"CPU seconds: {sum(each.cpu_seconds for each in commits):.0f}")
    for label, (least, most) in LENGTHS.items():
        # By the lesser time, which neither a busy machine nor parallel workers stretch.
        if group := [e for e in seen if least < min(e.bare_seconds, e.bare_cpu_seconds) <= most]:
            wall = spread([each.seconds / each.bare_seconds for each in group])
            cpu = spread([each.cpu_seconds / each.bare_cpu_seconds for each in group])
            print(f"beside the bare suite, {label} ({len(group)}): wall {wall}; CPU {cpu}")


def spread(ratios):
    ninetieth = sorted(ratios)[math.ceil(0.9 * len(ratios)) - 1]
    return f"median {statistics.median(ratios):.2f}, 90th percentile {ninetieth:.2f}"


def replay(options, scratch):
    repo = prepared(options.clone or scratch / "repo", options)
    results = options.results or scratch / "results"
    done = {each.commit for each in stored(results)}
    line = repo.git("rev-list", "--first-parent", "--min-parents=1", tip_of(repo, options)).split()
    wanted = (each for each in line if not options.cost or changes_code_and_tests(repo, each))
    commits = [each for each in [*islice(wanted, options.commits)][::-1] if each not in done]
    if commits and not options.cost:  # so that the first one's base is remembered too
        check_out(repo, f"{commits[0]}^", options)
        timed_verify(repo, "HEAD")
    for commit in commits:
        result = replayed(repo, commit, options)
        with results.open("a") as file:
            print(json.dumps(asdict(result)), file=file)
        show(result)
    return stored(results)


def main():
    options = arguments()
    if options.sum:
        summarize([each for path in options.sum for each in stored(path)])
        return
    if Path(options.repo).exists():
        options.repo = str(Path(options.repo).resolve())
    with tempfile.TemporaryDirectory(prefix="boulder-history-") as scratch:
        os.environ["BOULDER_HOME"] = f"{scratch}/home"
        os.environ.pop("VIRTUAL_ENV", None)
        summarize(replay(options, Path(scratch)))


if __name__ == "__main__":
    main()
