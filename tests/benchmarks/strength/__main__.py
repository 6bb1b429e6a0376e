"""Verify real commits as they were written, and again with their new assertions loosened.

nox -s bench -- strength CLONE --run "pytest -q" --results FILE

The clone must be installed, and is checked out at each commit in turn.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from boulder.languages import is_surely_test, syntax_of
from boulder.languages.language import edited
from boulder.languages.source import parse
from tests.support.repo import Repo

ON_STRENGTH = ("tests.too_loose", "change.unchecked", "tests.hollow")


def arguments():
    parser = argparse.ArgumentParser(prog="strength", description=__doc__.splitlines()[0])
    parser.add_argument("clone", nargs="?", type=Path)
    parser.add_argument("--run", help="the test command")
    parser.add_argument("--build", default=":", help="a shell command run at each commit")
    parser.add_argument("--tip", default="origin/HEAD")
    parser.add_argument("--commits", type=int, default=10, help="how many the results are to hold")
    parser.add_argument("--only", nargs="+", help="these commits, and no others")
    parser.add_argument("--results", type=Path, help="add to this file, and skip what it has")
    parser.add_argument("--sum", type=Path, nargs="+", help="only sum up these files of results")
    options = parser.parse_args()
    if not options.sum and not (options.clone and options.run and options.results):
        parser.error("give a clone, --run and --results, or files for --sum")
    return options


def loosened_files(repo, commit):
    """Return the commit's test files with each new or edited test loosened, if it changes code."""
    listed = repo.git("diff", "--name-only", "--diff-filter=AM", f"{commit}^", commit).splitlines()
    paths = [path for path in listed if syntax_of(path)]
    if all(map(is_surely_test, paths)):
        return {}
    found = {}
    for path in paths:
        texts = [repo.run("git", "show", f"{at}:{path}").out for at in (f"{commit}^", commit)]
        old, new = (parse(path, text.encode()) for text in texts)
        if not (old and new and new.tests):
            continue
        loosen = import_module(f"{__package__}.{new.language}").loosen
        known = {test.digest for test in old.tests}
        written = [nodes for test, nodes in new.test_nodes.items() if test.digest not in known]
        if edits := [edit for nodes in written for edit in loosen(nodes)]:
            found[path] = edited(new.data, edits)
    return found


def verified(repo):
    command = (sys.executable, "-m", "boulder", "verify", "--fresh", "--json", "--base", "HEAD^")
    done = repo.run("env", "BOULDER_LOG=debug", *command)
    answer = json.loads(done.out or "{}")
    if not answer.get("scrutiny"):
        return None
    trials = re.findall(r"with mutants: \S+ in (\d+) ms", done.err)
    times = {"suite_ms": answer["checks"][0]["durationMs"], "mutants_ms": sum(map(int, trials))}
    return answer["scrutiny"] | times


def measured(repo, commit, files, options):
    repo.git("checkout", "-q", "--force", commit)
    repo.run("sh", "-ec", options.build)
    row = {"commit": commit, "subject": repo.git("log", "-1", "--format=%s"), "loosened": None}
    row["written"] = verified(repo)
    if row["written"]:
        for path, data in files.items():
            (repo.root / path).write_bytes(data)
        row["loosened"] = verified(repo)
    return row


def findings(scrutiny, *ids):
    """Return the concerns with these ids. A weakened test counts only if a mutant showed it."""
    return [
        concern
        for concern in scrutiny["concerns"]
        if concern["id"] in ids
        if concern["id"] != "tests.weakened" or "used to notice" in concern["message"]
    ]


def show(row):
    print(f"{row['commit'][:8]} {row['subject'][:80]}", flush=True)
    for form in ("written", "loosened"):
        if (scrutiny := row[form]) is None:
            print(f"  {form}: its checks do not pass here")
            continue
        times = f"{scrutiny['mutants_ms']} ms beside {scrutiny['suite_ms']}"
        print(f"  {form}: {scrutiny['mutants']}, {len(scrutiny['proved'])} proved, {times}")
        for concern in findings(scrutiny, *ON_STRENGTH, "tests.weakened")[:4]:
            print(f"    {concern['id']} {concern['path']}:{concern['line']} {concern['message']}")
            if form == "written":
                print("".join(f"      {line}\n" for line in concern.get("details", [])), end="")
        print("".join(f"    unknown {line}\n" for line in scrutiny["unknown"]), end="")


def summarize(rows):
    def share(label, group, *ids):
        count = sum(bool(findings(each, *ids)) for each in group)
        print(f"{label}: {count} of {len(group)}")

    written, loosened = (
        [row[form] for row in rows if row[form]] for form in ("written", "loosened")
    )
    share("loosened, and a test is named", loosened, "tests.too_loose", "tests.weakened")
    share("loosened, and flagged at all", loosened, *ON_STRENGTH, "tests.weakened")
    share("as written, called loose", written, "tests.too_loose")
    share("as written, shown an unchecked line", written, "change.unchecked")
    share("as written, blocked as weakened", written, "tests.weakened")
    ratios = [each["mutants_ms"] / each["suite_ms"] for each in written if each["mutants_ms"]]
    if len(ratios) > 1:
        median, high = statistics.median(ratios), statistics.quantiles(ratios, n=10)[-1]
        print(f"time in mutants' trials over the suite's: median {median:.2f}, p90 {high:.2f}")


def stored(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def replay(options):
    repo = Repo(options.clone.resolve())
    repo.append(".git/info/exclude", "/boulder.toml\n/.venv\n/node_modules\n")
    repo.write("boulder.toml", f"[checks.tests]\nrun = {json.dumps(options.run)}\n")
    history = repo.git("rev-list", "--first-parent", "--min-parents=1", options.tip).split()
    for commit in options.only or history:
        rows = stored(options.results)
        if sum(bool(row["written"]) for row in rows) >= options.commits:
            break
        if len(rows) >= 3 and not any(row["written"] for row in rows[-3:]):
            print("The last three commits do not pass here. Is the clone installed for them?")
            break
        is_done = any(row["commit"] == commit for row in rows)
        if not is_done and (files := loosened_files(repo, commit)):
            row = measured(repo, commit, files, options)
            with options.results.open("a") as file:
                print(json.dumps(row), file=file)
            show(row)


def main():
    options = arguments()
    if not options.sum:
        with tempfile.TemporaryDirectory(prefix="boulder-strength-") as home:
            os.environ["BOULDER_HOME"] = home
            os.environ.pop("VIRTUAL_ENV", None)
            replay(options)
    summarize([row for path in options.sum or [options.results] for row in stored(path)])


if __name__ == "__main__":
    main()
