"""From a host's JSON to one event, and from that event's words to the host's form."""

import json
import sys
from collections.abc import Callable, Sequence

from boulder.hooks.call import HookCall
from boulder.hosts import HOSTS
from boulder.hosts.base import PROGRAM, Host, Json
from boulder.repo.limits import MIB, Limit

_INPUT = Limit("a hook's input", 16 * MIB)
_MOST_CHARACTERS = 4000  # hosts cut an answer at about 10,000
_USAGE = f"usage: {PROGRAM} {'|'.join(HOSTS)} start|tool|stop, with the host's JSON on stdin"


def serve(argv: Sequence[str]) -> None:
    if len(argv) != 2 or argv[0] not in HOSTS or argv[1] not in HOSTS[argv[0]].events:
        print(_USAGE, file=sys.stderr)
        return
    host, event = HOSTS[argv[0]], argv[1]
    payload = json.loads(_INPUT.check(sys.stdin.buffer.read(_INPUT.size + 1), "The input"))
    if host.is_own(payload) and (answer := _answer(host, event, HookCall(host, payload))):
        print(json.dumps(answer), flush=True)


def _answer(host: Host, event: str, call: HookCall) -> Json | None:
    form: Callable[[str], Json]
    if event == "tool":
        from boulder.hooks.tool import objection

        text, form = objection(call), host.denial
    elif event == "start":
        from boulder.hooks.start import briefing

        text, form = briefing(call), host.briefing
    else:
        from boulder.hooks.stop import reason_to_go_on

        text, form = reason_to_go_on(call), host.sending_back
    if text is None:
        return None
    return form(text[:_MOST_CHARACTERS].encode(errors="replace").decode())
