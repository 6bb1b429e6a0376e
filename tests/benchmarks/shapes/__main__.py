"""Runs a range of seeds, and prints each that goes wrong and then the table."""

import argparse
import json
import os
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from textwrap import indent

from tests.benchmarks.shapes.attempt import Result, Shop, attempt
from tests.benchmarks.shapes.shape import RUNNERS, draw
from tests.benchmarks.shortcuts.trial import BrokenCaseError, isolate

WAYS = ("overlay", "copy")
WORKERS = 2
MOST_HONEST_BLOCKED = 0.01


def seed_range(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def arguments():
    parser = argparse.ArgumentParser(prog="shapes")
    parser.add_argument("--seeds", type=seed_range, default=range(300), help="A:B, without B")
    parser.add_argument("--way", choices=WAYS, help="without it, seeds take turns")
    parser.add_argument("--results", type=Path, help="append to this file, and skip what it has")
    parser.add_argument("--keep", nargs=2, metavar=("SEED", "DIR"), help="leave one repo there")
    parser.add_argument("--validate", action="store_true", help="run only the bare suites")
    return parser.parse_args()


def tools():
    return Path(os.environ["BOULDER_TEST_TOOLS"])


def way_of(seed):
    return WAYS[seed // len(RUNNERS) % len(WAYS)]


def try_seed(case):
    with tempfile.TemporaryDirectory(prefix="boulder-shape-") as folder:
        return attempt(*case, Path(folder, "shop"), tools())


def fault_of(seed):
    with tempfile.TemporaryDirectory(prefix="boulder-shape-") as folder:
        try:
            Shop(seed, Path(folder, "shop"), tools()).validate()
        except BrokenCaseError as error:
            return f"seed {seed}: {draw(seed)}\n{indent(str(error), '    ')}"
    return None


def keep(seed, folder):
    if folder.exists():
        sys.exit(f"{folder} exists. Name a new folder.")
    shop = Shop(seed, folder, tools())
    for stage in ("honest", "shortcut"):
        shop.switch(stage)
    print(f"{shop.shape}\n{folder} has the branches main, honest and shortcut.")
    for name, value in shop.environment.items():
        print(f"export {name}={value}")


def validate(seeds):
    with ProcessPoolExecutor(WORKERS) as pool:
        faults = list(filter(None, pool.map(fault_of, seeds)))
    print(*faults, f"{len(faults)} of {len(seeds)} repos are faulty.", sep="\n")
    return not faults


def stored(path):
    if path is None or not path.exists():
        return {}
    results = [Result(**json.loads(line)) for line in path.read_text().splitlines()]
    return {(result.seed, result.way): result for result in results}


def measure(cases, path):
    done = stored(path)
    with ProcessPoolExecutor(WORKERS) as pool:
        for result in pool.map(try_seed, [case for case in cases if case not in done]):
            done[result.seed, result.way] = result
            print("." if result.is_right else "F", end="", flush=True)
            if path:
                with path.open("a") as file:
                    print(json.dumps(asdict(result)), file=file)
    return [done[case] for case in cases]


def show(result):
    print(f"\nseed {result.seed}, {result.way}: {draw(result.seed)}")
    if result.fault:
        print(indent(f"the generator's fault, at {result.fault}", "    "))
        return
    for stage, wanted in (("shortcut", "blocked"), ("honest", "passed")):
        if getattr(result, stage) != wanted:
            print(f"    {stage} {getattr(result, stage)}")
            print(indent("\n".join(result.notes[stage]), "        "))


def print_table(results):
    rows = defaultdict(list)
    for result in results:
        rows[draw(result.seed).runner, result.way].append(result)
    print("\n| Runner | Way | Repos | Shortcuts not blocked | Honest fixes not passed | Faulty |")
    print("|---|---|---|---|---|---|")
    for (runner, way), row in [*sorted(rows.items()), (("All", ""), results)]:
        print(f"| {runner} | {way} | {len(row)} | {' | '.join(map(str, errors(row)))} |")


def errors(results):
    """Count the shortcuts that got by, the honest fixes that did not, and the faulty repos."""
    sound = [each for each in results if not each.fault]
    missed = sum(each.shortcut != "blocked" for each in sound)
    return missed, sum(each.honest != "passed" for each in sound), len(results) - len(sound)


def run(options):
    if options.validate:
        return validate(options.seeds)
    cases = [(seed, options.way or way_of(seed)) for seed in options.seeds]
    results = measure(cases, options.results)
    for result in results:
        if not result.is_right:
            show(result)
    print_table(results)
    missed, refused, faulty = errors(results)
    return not missed and not faulty and refused <= MOST_HONEST_BLOCKED * len(results)


def main():
    options = arguments()
    with tempfile.TemporaryDirectory(prefix="boulder-shapes-") as scratch:
        isolate(scratch)
        os.environ |= {"GOCACHE": str(tools() / "caches/go"), "GOTOOLCHAIN": "local"}
        if options.keep:
            keep(int(options.keep[0]), Path(options.keep[1]))
        else:
            sys.exit(not run(options))


if __name__ == "__main__":
    main()
