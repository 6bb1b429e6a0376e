"""Fit the ranking's weights to real commits: `nox -s bench -- ranking_weights REPO...`.

It finds the weights under which the changed source files are likeliest, among the source files
that were scored. Never give it a repo that docs/ranking.md lists as not tuned on.
"""

import argparse
from pathlib import Path

import numpy
from scipy.optimize import minimize

from boulder.repo.patterns import Protected
from boulder.verbs.ranking.signals import gather
from boulder.verbs.ranking.weights import WEIGHTS, combined
from tests.benchmarks.ranking import is_source, replayed

SHRINKAGE = 2e-5


def example(signals, changed):
    """A row of signals for each source file, and which rows are of changed files."""
    paths = sorted(filter(is_source, combined(signals)))
    rows = [[signals[name].get(path, 0) for name in WEIGHTS] for path in paths]
    return numpy.log1p(rows), numpy.array([path in changed for path in paths])


def loss_and_slope(weights, examples):
    loss, slope = 0.0, numpy.zeros_like(weights)
    for rows, is_changed in examples:
        scores = rows @ weights
        odds = numpy.exp(scores - scores.max())
        right = odds * is_changed
        loss += numpy.log(odds.sum() / right.sum())
        slope += (odds / odds.sum() - right / right.sum()) @ rows
    count = len(examples)
    return loss / count + SHRINKAGE * weights @ weights, slope / count + 2 * SHRINKAGE * weights


def fit(examples):
    usable = [(rows, is_changed) for rows, is_changed in examples if is_changed.any()]
    start = numpy.zeros(len(WEIGHTS))
    best = minimize(loss_and_slope, start, args=(usable,), jac=True, method="L-BFGS-B")
    return dict(zip(WEIGHTS, best.x, strict=True))


def main():
    parser = argparse.ArgumentParser(prog="nox -s bench -- ranking_weights", description=__doc__)
    parser.add_argument("repos", metavar="REPO", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=130, help="how many of each repo")
    given = parser.parse_args()
    examples = []
    for repo in given.repos:
        for case, git, paths in replayed(repo, given.commits):
            _, signals = gather(git.root, case.task, paths, git, Protected())
            examples.append(example(signals, case.changed))
    print("| Signal | Fitted | In use |\n|---|---|---|")
    for name, weight in fit(examples).items():
        print(f"| {name} | {weight:.2f} | {WEIGHTS[name]} |")


if __name__ == "__main__":
    main()
