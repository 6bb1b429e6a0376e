"""Replay a repo's last commits under scrutiny. docs/benchmarks.md has the method and the figures.

nox -s bench -- history REPO --run "pytest -q" --setup "python -m venv .venv && ..."
"""

import argparse
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from tests.support.repo import Repo


@dataclass(frozen=True)
class Replayed:
    """One commit's result. It has no scrutiny where its build or its own checks fail here."""

    commit: str
    subject: str
    plain_seconds: float | None = None
    seconds: float = 0
    cpu_seconds: float = 0
    ran_again: bool = False
    scrutiny: dict | None = None
    failure: str = ""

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
    parser.add_argument("--no-cost", action="store_true", help="time no verify without scrutiny")
    parser.add_argument("--sum", type=Path, nargs="+", help="only sum up these files of results")
    options = parser.parse_args()
    if not options.repo and not options.sum:
        parser.error("name a repo, or files for --sum")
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


def timed_verify(repo, *flags):
    started = time.perf_counter()
    done = repo.run(sys.executable, "-m", "boulder", "verify", "--fresh", "--json", *flags)
    return time.perf_counter() - started, done


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def log_folders(repo):
    return {path.parent for path in repo.root.glob("evidence/results/logs/*/*")}


def replayed(repo, commit, options):
    started, built = cpu_seconds(), check_out(repo, commit, options)
    subject = repo.git("log", "-1", "--format=%s")
    if built.code:
        return Replayed(commit, subject, failure=f"its build fails: {built.err.strip()[-200:]}")
    plain_seconds = None if options.no_cost else timed_verify(repo, "--no-scrutiny")[0]
    before = log_folders(repo)
    seconds, done = timed_verify(repo, "--base", "HEAD^")
    ran_again = len(log_folders(repo) - before) > 1
    scrutiny = json.loads(done.out or "{}").get("scrutiny")
    failure = "its checks do not pass here" if done.out else done.err.strip()[-400:]
    cost = (plain_seconds, seconds, cpu_seconds() - started)
    return Replayed(commit, subject, *cost, ran_again, scrutiny, "" if scrutiny else failure)


def stored(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [Replayed(**json.loads(line)) for line in lines]


def show(each):
    print(f"{each.commit[:8]} {each.seconds:5.1f} s  {each.subject[:70]}", flush=True)
    if each.scrutiny is None:
        print(f"    {each.failure}")
        return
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
    timed = [each for each in seen if each.plain_seconds]
    rerun = [each for each in timed if each.ran_again]
    for label, group in (("all", timed), ("those that ran tests again", rerun)):
        if group:
            ratio = statistics.median(each.seconds / each.plain_seconds for each in group)
            print(f"median cost beside a plain verify, {label} ({len(group)}): {ratio:.2f}")
    if quiet := [each.seconds - each.plain_seconds for each in timed if not each.ran_again]:
        print(f"median seconds added to the others ({len(quiet)}): {statistics.median(quiet):.2f}")


def replay(options, scratch):
    repo = prepared(options.clone or scratch / "repo", options)
    results = options.results or scratch / "results"
    done = {each.commit for each in stored(results)}
    last = ("--first-parent", f"-{options.commits}", tip_of(repo, options))
    commits = [each for each in reversed(repo.git("rev-list", *last).split()) if each not in done]
    if commits:  # so that the first one's base is remembered, as the others' are
        check_out(repo, f"{commits[0]}^", options)
        timed_verify(repo, "--base", "HEAD")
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
