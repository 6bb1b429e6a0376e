"""The `boulder` command: argv to one invoke task. It loads no tasks.py and no invoke config."""

import sys

from boulder.version import VERSION


def main() -> int:
    argv = sys.argv[1:]
    if argv == ["--version"]:  # answered before invoke is imported
        print(f"boulder {VERSION}")
        return 0
    from boulder.tasks.argv import run_argv

    return run_argv(argv)
