"""The `boulder` command: it loads no tasks.py and no invoke config."""

import gc
import sys

from boulder.errors import EXIT_INTERRUPTED
from boulder.version import VERSION


def main() -> int:
    argv = sys.argv[1:]
    if argv == ["--version"]:  # answered before anything else is imported
        print(f"boulder {VERSION}")
        return 0
    # Nearly all that a command makes lives until it ends, so collecting only costs time.
    gc.set_threshold(500_000)
    # The thread that feeds git must not wait on the one that imports.
    sys.setswitchinterval(0.0005)
    try:
        from boulder.commands.argv import run_argv
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    code = run_argv(argv)
    gc.freeze()  # or Python would walk it all once more, on the way out
    return code
