"""`boulder-hook HOST start|tool|stop`: Boulder inside an agent. docs/agents.md describes it.

1. It always exits with 0, and any fault of its own lets the action through. That is why it is no
   command of `boulder`, whose exit code 2 means "block" to a host.
2. It runs outside the agent's sandbox, so it never runs the repo's code.
3. It runs before every tool, so each event imports only what it needs.
"""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    gc.disable()  # all that it makes lives until it ends
    try:
        _import_nothing_of_the_repo()
        _serve()
    except BaseException as fault:
        # Only its kind, since its text may hold a part of the input.
        if os.environ.get("BOULDER_LOG"):
            print(f"let through after {getattr(fault, 'id', type(fault))}", file=sys.stderr)
    finally:
        os._exit(0)  # whatever became of the streams, and without the time that tidying up takes


def _serve() -> None:
    from boulder.hooks.dispatch import serve

    if not os.environ.get("BOULDER_LOG"):
        serve(sys.argv[1:])
        return
    from boulder.commands.output import debug_log

    with debug_log():
        serve(sys.argv[1:])


def _import_nothing_of_the_repo() -> None:
    """For an entry that was written by hand, and does not empty PYTHONPATH."""
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    unsafe = {"", *map(os.path.abspath, named)}
    sys.path[:] = [folder for folder in sys.path if folder not in unsafe]
