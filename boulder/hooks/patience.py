"""How often an agent is sent back. No host can be relied on to end a loop, so Boulder counts.

1. A turn that leaves the tree as it was at the start, or at the last stop that was let go, ends.
2. An agent is sent back at most twice for one tree, and at most six times in a row.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from boulder.repo import limits
from boulder.repo.workspace import State
from boulder.runs.edit_rules import HOOK_STATE, write_hook_state

MOST_FOR_ONE_TREE = 2
MOST_IN_A_ROW = 6
_FORMAT = 1
_TREES_KEPT = 100
_SESSIONS_KEPT = 100


@dataclass(frozen=True)
class Patience:
    """`settled` is the tree that the agent need not answer for. `refused` has one id a refusal."""

    settled: str
    refused: list[str] = field(default_factory=list)
    in_a_row: int = 0

    def may_refuse(self, tree: str) -> bool:
        if tree == self.settled:
            return False
        return self.refused.count(tree) < MOST_FOR_ONE_TREE and self.in_a_row < MOST_IN_A_ROW

    def after_refusing(self, tree: str) -> "Patience":
        return Patience(self.settled, [*self.refused, tree][-_TREES_KEPT:], self.in_a_row + 1)

    def after_letting_go(self, tree: str) -> "Patience":
        return replace(self, settled=tree, in_a_row=0)


def recall(root: Path, session: str) -> Patience | None:
    with suppress(ValueError, LookupError, TypeError):
        kept = json.loads(State(root).read(_path(session), limits.CONFIG) or b"")
        if kept["version"] == _FORMAT:
            return Patience(kept["settled"], list(kept["refused"]), int(kept["inARow"]))
    return None


def remember(root: Path, session: str, patience: Patience) -> None:
    kept = {"settled": patience.settled, "refused": patience.refused, "inARow": patience.in_a_row}
    write_hook_state(root, _path(session), {"version": _FORMAT, **kept})


def forget_old_sessions(root: Path) -> None:
    files = State(root).path(HOOK_STATE).glob("session-*.json")
    with suppress(OSError):  # another session may be doing the same
        for old in sorted(files, key=os.path.getmtime)[:-_SESSIONS_KEPT]:
            old.unlink()


def _path(session: str) -> str:
    return f"{HOOK_STATE}/session-{hashlib.sha256(ascii(session).encode()).hexdigest()[:24]}.json"
