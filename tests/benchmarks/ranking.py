"""How often `intake` finds the files of a real change: `nox -s bench -- ranking REPO...`.

Each commit's message is a task. It is ranked on the parent's tree, with only the history before
it. The commits are the newest that are no merges and modify one to three existing source files
(code that is not a test). docs/benchmarks.md has the figures.
"""

import argparse
import math
import re
import tempfile
from collections import Counter
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from boulder.errors import BoulderError
from boulder.languages import is_code, is_test
from boulder.repo.files import peek
from boulder.repo.git import Git
from boulder.repo.patterns import Protected
from boulder.runs.ranking import rank
from boulder.runs.ranking.clues import prose_of

METHODS = ("Boulder", "BM25", "BM25, source only")
SHORT, LONG = "messages of under ten words", "messages of ten words or more"


class Case(NamedTuple):
    commit: str
    task: str
    changed: set[str]


def is_source(path):
    return is_code(path) and not is_test(path)


def cases(git):
    for commit in git.run("rev-list", "--no-merges", "HEAD", "--").decode().split():
        shape = ("-r", "-z", "--name-only", "--no-commit-id", "--no-renames", "--diff-filter=M")
        changed = set(filter(is_source, git.paths("diff-tree", *shape, commit)))
        if 1 <= len(changed) <= 3:
            message = git.run("log", "-1", "--format=%B", commit).decode(errors="replace")
            yield Case(commit, message, changed)


@lru_cache(maxsize=20_000)
def words_in(data):
    """Names are split at underscores and capitals."""
    return Counter(map(bytes.lower, re.findall(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", data)))


def bm25(root, task, paths, k1=1.2, b=0.75):
    """Okapi BM25 over each file's path and text."""
    files = {}
    for path in paths:
        content = peek(root, path, 1 << 20)
        if 0 not in content:
            files[path] = words_in(path.encode(errors="replace") + b"\n" + content)
    lengths = {path: words.total() for path, words in files.items()}
    usual = sum(lengths.values()) / max(len(files), 1)
    scores = Counter()
    for word in words_in(task.encode()):
        having = {path: words[word] for path, words in files.items() if word in words}
        rarity = math.log(1 + (len(files) - len(having) + 0.5) / (len(having) + 0.5))
        for path, n in having.items():
            scores[path] += rarity * n * (k1 + 1) / (n + k1 * (1 - b + b * lengths[path] / usual))
    return [path for path, _ in scores.most_common()]


def replayed(repo, count):
    """Each case, with a clone of the repo that stands on its parent, and the paths there."""
    with tempfile.TemporaryDirectory(prefix="boulder-bench-") as scratch:
        git = Git(Path(scratch))
        git.run("clone", "-q", "--shared", "--no-checkout", "--", str(repo.resolve()), ".")
        for case in list(islice(cases(git), count)):
            git.run("checkout", "-q", "--force", "--detach", f"{case.commit}^")
            yield case, git, git.paths("ls-files", "-z")


def rankings(task, git, paths):
    plain = bm25(git.root, task, paths)
    ours = rank(git.root, task, paths, git, Protected())
    return dict(zip(METHODS, (ours, plain, list(filter(is_source, plain))), strict=True))


def measure(repo, count):
    """Counts of commits, and of hits by method and depth, for short and for long messages."""
    found = {SHORT: Counter(), LONG: Counter()}
    for case, git, paths in replayed(repo, count):
        hits = found[SHORT if len(prose_of(case.task).split()) < 10 else LONG]
        hits["commits"] += 1
        for method, ranked in rankings(case.task, git, paths).items():
            for depth in (1, 5):
                hits[method, depth] += not case.changed.isdisjoint(ranked[:depth])
    return found


def row(name, hits):
    count = hits["commits"]
    cells = [" / ".join(f"{hits[m, d] / max(count, 1):.1%}" for d in (1, 5)) for m in METHODS]
    print(f"| {name} | {count} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="nox -s bench -- ranking", description=__doc__)
    parser.add_argument("repos", metavar="REPO", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=40, help="how many of each repo")
    given = parser.parse_args()
    print("A changed source file is first / in the first five.\n")
    print(f"| Repo | Commits | {' | '.join(METHODS)} |\n|---|---|---|---|---|")
    total = {SHORT: Counter(), LONG: Counter()}
    for repo in given.repos:
        try:
            hits = measure(repo, given.commits)
        except BoulderError as error:
            parser.exit(1, f"{repo}: {error}\n")
        row(repo, hits[SHORT] + hits[LONG])
        for length in total:
            total[length].update(hits[length])
    row("all", total[SHORT] + total[LONG])
    for length, hits in total.items():
        row(length, hits)


if __name__ == "__main__":
    main()
