"""What a scratch copy costs: `nox -s bench -- copies [FILES ...]`."""

import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.repos import with_files
from tests.support.trials import trials_of


def seconds(sides, variant):
    started = time.perf_counter()
    sides.output(variant, "true")
    return time.perf_counter() - started


def measure(count):
    """The check is `true`. A variant's second run makes no copy, so it is taken off the rest."""
    with tempfile.TemporaryDirectory() as folder:
        repo = with_files(Path(folder) / "work", count)
        repo.append("area_0/module_0.py", "# Changed.\n")
        with trials_of(repo) as sides:
            first, second, no_copy = (
                seconds(sides, variant) for variant in (sides.base, sides.change, sides.change)
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| {count:,} | {first - no_copy:.2f} s | {second - no_copy:.2f} s | {peak:.0f} MiB |")


if __name__ == "__main__":
    print("| Files | First copy | Next copy | Peak memory |\n|---|---|---|---|")
    for files in sorted(map(int, sys.argv[1:] or [100, 10_000, 100_000])):
        measure(files)
