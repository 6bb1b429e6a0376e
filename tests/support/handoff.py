"""Taking a packet through review and send."""

ADAPTER = "model"
PACKET = f".boulder/handoffs/{ADAPTER}.json"


def endpoint(server, more=""):
    return f'[adapters.{ADAPTER}]\nurl = "{server.url}"\n{more}\n'


def route(repo, mode, lanes=("plan", "execute")):
    """Activate a profile whose lanes go to the adapter."""
    tables = "".join(f'[lanes.{lane}]\nadapter = "{ADAPTER}"\nmode = "{mode}"\n' for lane in lanes)
    repo.write(".boulder/profiles/team.toml", f'extends = "programming-default"\n{tables}')
    repo.boulder("profile", "use", "team").ok()


def approval(repo, *which):
    """Review a packet, and return the command that sends it."""
    which = which or ("--adapter", ADAPTER)
    code = repo.json("handoff", "review", *which)["approvalCode"]
    return ["handoff", "send", *which, "--approve-external", "--approval-code", code]
