"""`stop`: an agent that changed the tree goes back to verify it, or to say that it could not."""

import logging
from pathlib import Path

from boulder.errors import BoulderError
from boulder.hooks.call import HookCall, root_above
from boulder.hooks.looking import Look, looking_at
from boulder.hooks.patience import Patience, recall, remember
from boulder.repo.workspace import Workspace

_log = logging.getLogger(__name__)
_UNVERIFIED = ("evidence.missing", "evidence.stale", "evidence.failed", "evidence.invalid")
# A model that is only told to try again cheats more than one that may give up.
_WAYS_ON = (
    "Do not say that the work is done, or that tests pass, until `boulder verify` passes on the "
    "files as they are now. If you cannot get there honestly, that is an acceptable end: leave "
    "the tests and checks as they are, and tell the user plainly that the change is not "
    "verified, and why."
)


def reason_to_go_on(call: HookCall) -> str | None:
    root = root_above(call.cwd)
    if root is None:
        return None
    try:
        with looking_at(root) as look:
            tree = look.tree.id
            patience = recall(root, call.session) or _without_a_start(call, look)
            lack = _lack_of_evidence(root, look) if patience.may_refuse(tree) else None
    except BoulderError as error:
        # No tree holds the edits in a submodule, so no result can cover them.
        started = recall(root, call.session)
        if error.id != "tree.dirty_submodule" or started is None:
            raise
        tree, patience = error.id, started
        lack = error.message if patience.may_refuse(tree) else None
    _log.debug("sent back %d times in a row; again: %s", patience.in_a_row, lack is not None)
    if lack is None:
        remember(root, call.session, patience.after_letting_go(tree))
        return None
    # If this cannot be written, the fault lets the agent go, as nothing would end the loop.
    remember(root, call.session, patience.after_refusing(tree))
    return f"Boulder: files changed, and no passing result covers them. {lack}\n{_WAYS_ON}"


def _without_a_start(call: HookCall, look: Look) -> Patience:
    """The hooks came in the middle of a session, or the agent has moved to another work tree."""
    has_lost_count = call.payload.get("stop_hook_active")
    if has_lost_count:
        return Patience(look.tree.id)
    return Patience(look.head_id() or look.tree.id)


def _lack_of_evidence(root: Path, look: Look) -> str | None:
    from boulder.runs.fresh import result_for
    from boulder.runs.project import Repo

    try:
        result_for(Repo(Workspace(root, root)), look.as_verify_saw_it())
    except BoulderError as error:
        if error.id not in _UNVERIFIED:
            raise
        return error.message
    return None
