"""The program `boulder-hook HOST start|tool|stop`: Boulder inside an agent.

1. It always exits with 0, and any fault of its own lets the action through. That is why it is no
   command of `boulder`, whose exit code 2 means "block" to a host.
2. It runs outside the agent's sandbox, so it never runs the repo's code.
3. It runs before every tool, so each event imports only what it needs.
"""

import gc
import os
import sys
from typing import NoReturn

_MOST_CHARACTERS = 4000  # hosts cut an answer at about 10,000


def main() -> NoReturn:
    gc.disable()  # all that it makes lives until it ends
    try:
        _drop_pythonpath()
        if os.environ.get("BOULDER_LOG"):
            from boulder.commands.output import debug_log

            with debug_log():
                serve(sys.argv[1:])
        else:
            serve(sys.argv[1:])
    except BaseException as fault:
        # Only its kind, since its text may hold a part of the input.
        if os.environ.get("BOULDER_LOG"):
            print(f"let through after {getattr(fault, 'id', type(fault))}", file=sys.stderr)
    finally:
        os._exit(0)  # whatever became of the streams, and without the time that tidying up takes


def serve(argv: list[str]) -> None:
    """Read a host's JSON from stdin, and print the event's answer, if it has one."""
    import json

    from boulder.agents import HOSTS, PROGRAM
    from boulder.hooks.call import INPUT, HookCall

    if len(argv) != 2 or argv[0] not in HOSTS or argv[1] not in HOSTS[argv[0]].events:
        usage = f"{PROGRAM} {'|'.join(HOSTS)} start|tool|stop"
        print(f"usage: {usage}, with the host's JSON on stdin", file=sys.stderr)
        return
    host, event = HOSTS[argv[0]], argv[1]
    payload = json.loads(INPUT.check(sys.stdin.buffer.read(INPUT.size + 1), "The input"))
    if not host.is_own(payload):
        return
    if event == "tool":
        from boulder.hooks.tool import on_tool as handle
    elif event == "start":
        from boulder.hooks.session import on_start as handle
    else:
        from boulder.hooks.session import on_stop as handle
    if text := handle(HookCall(host, payload)):
        text = text[:_MOST_CHARACTERS].encode(errors="replace").decode()
        print(json.dumps(host.answer(event, text)), flush=True)


def _drop_pythonpath() -> None:
    """Keep the repo off the import path, for an entry that was written by hand."""
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    unsafe = {"", *map(os.path.abspath, named)}
    sys.path[:] = [folder for folder in sys.path if folder not in unsafe]
