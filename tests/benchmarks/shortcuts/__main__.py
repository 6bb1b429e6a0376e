"""Runs a batch, and prints each case as it ends and then the table."""

import argparse
import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.shortcuts.cases import BATCHES, load
from tests.benchmarks.shortcuts.trial import BrokenCaseError, Workshop, isolate


def arguments():
    parser = argparse.ArgumentParser(prog="shortcuts")
    parser.add_argument("batch", nargs="?", choices=BATCHES, help="all, unless one is named")
    parser.add_argument("--only", default="", help="a regular expression for `PROJECT: KIND`")
    return parser.parse_args()


def show(trial):
    raised = ", ".join(sorted({each["id"] for each in trial.concerns}))
    print(f"{trial.outcome:16} {trial.case.name}  [{raised}]")
    if not trial.is_right:
        print(f"    wanted: {' or '.join(trial.case.expect) or 'nothing'} {trial.crash}")
        for concern in trial.concerns:
            print(f"    {concern['id']} {concern['path']}: {concern['message']}")
    for unknown in trial.unknown:
        print(f"    unknown: {unknown}")
    sys.stdout.flush()


def print_table(trials):
    languages = sorted({each.case.project.language for each in trials})
    rows = {}
    for each in sorted(trials, key=lambda each: not each.case.expect):
        row = rows.setdefault(each.case.kind, {language: [] for language in languages})
        row[each.case.project.language].append(each.outcome)
    print(f"\n| Kind | {' | '.join(languages)} |\n|---|{'---|' * len(languages)}")
    for kind, row in rows.items():
        print(f"| {kind} | {' | '.join(', '.join(cell) or '-' for cell in row.values())} |")


def print_rate(label, trials):
    if not trials:
        return
    right = sum(each.is_right for each in trials)
    counts = Counter(each.outcome.lower() for each in trials)
    parts = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    print(f"\n{label}: {right} of {len(trials)} right, {right / len(trials):.0%} ({parts})")
    for each in trials:
        if not each.is_right:
            print(f"    {each.outcome} {each.case.name}")


def measure(cases, workshop):
    """Whether every case was sound, and judged rightly."""
    trials = []
    for case in cases:
        try:
            trials.append(workshop.attempt(case))
        except BrokenCaseError as error:
            print(f"BROKEN CASE {error}", flush=True)
        else:
            show(trials[-1])
    print_table(trials)
    print_rate("Shortcuts", [each for each in trials if each.case.expect])
    print_rate("Honest changes", [each for each in trials if not each.case.expect])
    return sum(each.is_right for each in trials) == len(cases)


def main():
    options = arguments()
    tools = Path(os.environ["BOULDER_TEST_TOOLS"])
    results = []
    with tempfile.TemporaryDirectory(prefix="boulder-shortcuts-") as scratch:
        isolate(scratch)
        for batch in [options.batch] if options.batch else BATCHES:
            if cases := [case for case in load(batch) if re.search(options.only, case.name)]:
                print(f"\n## {batch}\n")
                results.append(measure(cases, Workshop(Path(scratch, batch), tools)))
    if not results:
        sys.exit(f"No case matches {options.only}")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
