"""Do switched mutants get the verdicts that each gets as plain text, in a process of its own?

python -m tests.benchmarks.strength.agreement CLONE --source PATH... --tests FILE... --most N

The clone must be installed, and have a check. All of each source counts as changed.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from boulder import cli
from boulder.languages.language import edited
from boulder.scrutiny import scrutinize
from boulder.scrutiny.mutants.batch import try_batch
from boulder.scrutiny.mutants.choice import in_changed_lines, spread
from boulder.scrutiny.suite import NEW
from boulder.scrutiny.trials import Limits
from tests.support.repo import Repo

BATCH = 40


def compare(exam, options):
    [suite] = exam.test_suites
    plain = [[each for each in some if each.mutant.edit] for some in in_changed_lines(exam.change)]
    candidates, tally = spread(plain, options.most)[options.skip :], Counter()
    for start in range(0, len(candidates), BATCH):
        batch = try_batch(suite, candidates[start : start + BATCH], options.tests)
        Limits.after, usual = lambda *_, **__: Limits(options.seconds, 2**31), Limits.after
        for each in batch.candidates:
            if (fate := batch.fate(each)) in ("unclear", "unreached"):
                tally[batch.fault or fate] += 1
                continue
            source = edited(each.source.data, [each.mutant.edit])
            variant = NEW.edited("alone", {each.path: source})
            alone = suite.run(variant, "new", options.tests, stop_at_first_failure=True).outcome
            assert alone.log, alone.reason
            agrees = alone.passed != (fate == "caught")
            tally["agree" if agrees else "differ"] += 1
            if not agrees:
                print(each, fate, *each.before_and_after(), alone.status, sep="\n  ")
        Limits.after = usual
    print(dict(tally))
    return []


def main():
    parser = argparse.ArgumentParser(prog="agreement", description=__doc__.splitlines()[0])
    parser.add_argument("clone")
    parser.add_argument("--source", nargs="+", required=True)
    parser.add_argument("--tests", nargs="+")
    parser.add_argument("--most", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--seconds", type=int, default=15, help="the limit for each process")
    options = parser.parse_args()
    os.chdir(options.clone)
    repo = Repo(Path.cwd())
    tip = repo.git("rev-parse", "HEAD")
    repo.git("rm", "-rq", "--cached", *options.source)
    who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    repo.git(*who, "commit", "-qm", "Go without the source")
    scrutinize.rules = lambda: [SimpleNamespace(find=lambda exam: compare(exam, options))]
    try:
        with tempfile.TemporaryDirectory(prefix="boulder-agreement-") as home:
            os.environ["BOULDER_HOME"] = home
            sys.argv[1:] = ["verify", "--fresh", "--base", "HEAD"]
            cli.main()
    finally:
        repo.git("reset", "-q", tip)


if __name__ == "__main__":
    main()
