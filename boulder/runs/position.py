"""Which branch a run belongs to, and which commits are its own.

1. A run belongs to the branch that got its work, under whatever name that branch has now.
2. Until it has a commit there, it follows HEAD to a new branch that is made where it stands.
3. A detached HEAD neither parks a run nor resumes a parked one.
4. On any other branch it is parked, and commits made there are not its own.
"""

import logging
from collections import Counter

from boulder.repo.history import is_ancestor
from boulder.runs.history import IDENTITY, History, Move, SeenBranch
from boulder.schema import Model

_log = logging.getLogger(__name__)
_MOST_MERGES = 100


class Position(Model):
    """Where a run was in git, as of one entry of HEAD's reflog."""

    branch: str | None
    tip: str | None  # the branch's commit at `time`
    head: str | None  # that commit, or one made on it with HEAD detached
    time: int
    is_here: bool = True  # False while the run is parked
    came_from: SeenBranch | None = None
    commits: list[str] = []  # the identity of each commit that was made for the run
    old_branches: list[SeenBranch] = []  # those that it does not follow HEAD to
    seen: int = 0  # how many entries the reflog had
    mark: str = ""  # the last of them

    @property
    def seen_branch(self) -> SeenBranch | None:
        if self.branch is None:
            return None
        return SeenBranch(name=self.branch, commit=self.tip, time=self.time)


def new_position(history: History) -> Position:
    """Return the position of a run that opens now."""
    tips = history.remote_branches_at_head() | history.tips
    old = [SeenBranch(name=name, commit=tip, time=history.time) for name, tip in tips.items()]
    head, time = history.head, history.time
    position = Position(branch=history.branch, tip=head, head=head, time=time, old_branches=old)
    return _up_to_date(position, history)


def reopened_position(base: str, history: History) -> Position:
    """Return the position of a run that opens again, and owns the commits since `base`."""
    log = history.git.paths("log", "-z", "--no-merges", f"--format={IDENTITY}", f"{base}..HEAD")
    return new_position(history).replace(commits=log)


def migrated_position(history: History, base: str | None, mark: str, opened: float) -> Position:
    """Return the position of a first-release run, which stored only a reflog entry."""
    now = new_position(history)
    old = [each for each in now.old_branches if history.named_at(each.name) < opened]
    position = now.replace(tip=base, head=base, old_branches=old, seen=0, mark=mark)
    seen = _moves_seen(position, history)
    if seen is None or not history.moves:
        return now.replace(commits=[move.identity for move in history.moves if move.makes_commit])
    if seen == 0:
        return position.replace(branch=history.moves[0].branch)
    return _at(position, history.moves[seen - 1]).replace(seen=seen)


def present_position(position: Position, base: str | None, history: History) -> Position:
    """Return the position after all that HEAD has done since it was stored."""
    for move in _moves_since(position, history):
        position = _after(position, move, base, history)
    position = _under_its_present_name(position, base, history)
    _log.debug("a run on %s is here: %s", position.branch, position.is_here)
    return _up_to_date(position, history)


def is_deleted(position: Position, history: History) -> bool:
    """Tell whether the run's branch has been deleted."""
    return position.seen_branch is not None and history.present_name(position.seen_branch) is None


def base_now(position: Position, base: str | None, history: History) -> str | None:
    """Return the commit under the run's own commits: `base`, unless it has moved.

    The merge base would not do: a run may be on the default branch, on a stacked one, or the
    second on its branch. And only the reflog tells a pull that fast-forwards from a commit.
    """
    head = history.head
    if head is None or head == base:
        return head
    if not history.moves:
        if base is None or is_ancestor(history.git, base, head):
            return base
        return head
    own = Counter(position.commits)
    line = _first_parents(history, len(position.commits) + _MOST_MERGES)
    for index, (commit, parents, identity) in enumerate(line):
        if commit == base:
            return commit
        if len(parents) > 1:
            below = next((each for each in line[index:] if len(each[1]) < 2), None)
            if below and own[below[2]]:
                return parents[1]
        if not own[identity]:
            return commit
        own[identity] -= 1
    return None


def _after(position: Position, move: Move, base: str | None, history: History) -> Position:
    """Return the position after one move of HEAD."""
    if move.branch is None:
        return _while_detached(position, move)
    arrival = SeenBranch(name=move.branch, commit=move.commit, time=move.time)
    if _is_on_its_branch(position, move, arrival, history):
        return _on_branch(position, move)
    if _follows(position, arrival, base, history):
        left = position.seen_branch
        return _with_old_branch(_on_branch(position, move), left).replace(came_from=left)
    if move.changes_branch:
        position = _with_old_branch(position, arrival)
    return position.replace(is_here=False)


def _while_detached(position: Position, move: Move) -> Position:
    if position.branch is None and move.commit == position.head:
        return position.replace(is_here=True)
    if not position.is_here:
        return position
    if position.branch is None or (position.head is not None and not move.is_checkout):
        return position.replace(head=move.commit, commits=_commits_after(position, move))
    # It looks at another commit. A branch that is made there is not made where the run stands.
    if move.commit == position.tip:
        return position.replace(head=position.tip)
    if move.commit == position.head:
        return position
    return position.replace(head=None)


def _is_on_its_branch(
    position: Position, move: Move, arrival: SeenBranch, history: History
) -> bool:
    if position.seen_branch is None:
        return False
    if move.is_rename and position.is_here:
        return True
    if move.branch == position.branch and not move.changes_branch:
        return position.is_here
    return _is_same_branch(position.seen_branch, arrival, history)


def _is_same_branch(first: SeenBranch, second: SeenBranch, history: History) -> bool:
    name, other = history.present_name(first), history.present_name(second)
    if name is None and other is None:
        return (first.name, first.commit) == (second.name, second.commit)
    return name == other


def _follows(position: Position, arrival: SeenBranch, base: str | None, history: History) -> bool:
    """Tell whether the run follows HEAD to this other branch."""
    if position.branch is not None and (not position.is_here or _has_commit(position, base)):
        return False
    is_unborn = position.tip is None
    if not is_unborn and arrival.commit != position.head:
        return False
    return not any(_is_same_branch(old, arrival, history) for old in position.old_branches)


def _has_commit(position: Position, base: str | None) -> bool:
    return bool(position.commits) and position.tip != base


def _at(position: Position, move: Move) -> Position:
    return position.replace(branch=move.branch, tip=move.commit, head=move.commit, time=move.time)


def _on_branch(position: Position, move: Move) -> Position:
    return _at(position, move).replace(is_here=True, commits=_commits_after(position, move))


def _commits_after(position: Position, move: Move) -> list[str]:
    if move.makes_commit or (move.rewrites_commit and move.identity not in position.commits):
        return [*position.commits, move.identity]
    return position.commits


def _with_old_branch(position: Position, seen: SeenBranch | None) -> Position:
    if seen is None:
        return position
    others = [
        old for old in position.old_branches if (old.name, old.commit) != (seen.name, seen.commit)
    ]
    return position.replace(old_branches=[*others, seen])


def _under_its_present_name(position: Position, base: str | None, history: History) -> Position:
    """Follow a rename. A run whose branch was deleted before it got any work goes back."""
    if position.seen_branch is None or (position.is_here and position.branch == history.branch):
        return position
    if name := history.present_name(position.seen_branch):
        if name == position.branch:
            return position
        return position.replace(branch=name, time=history.named_at(name))
    name = history.present_name(position.came_from) if position.came_from else None
    if name is None or name not in history.tips or _has_commit(position, base):
        return position
    back = Move(history.tips[name], name, max(history.time, history.named_at(name)))
    return _at(position, back).replace(came_from=None, is_here=history.branch == name)


def _moves_since(position: Position, history: History) -> list[Move]:
    seen = _moves_seen(position, history)
    if seen is not None and history.moves:
        # A program other than git may have switched branch, and left no entry.
        present = Move(history.head, history.branch, history.time, changes_branch=False)
        return [*history.moves[seen:], present]
    return _moves_without_a_reflog(position, history)


def _moves_without_a_reflog(position: Position, history: History) -> list[Move]:
    """Return the shortest way to the present. Any commit on the run's branch counts as its own."""
    moves = []
    tip = history.tips.get(position.branch or "", position.tip)
    if position.is_here and tip != position.tip:
        moves.append(
            Move(tip, position.branch, history.time, changes_branch=False, action="commit")
        )
    elif position.head and history.head and is_ancestor(history.git, position.head, history.head):
        moves.append(Move(position.head, history.branch, history.time))
    return [*moves, Move(history.head, history.branch, history.time)]


def _moves_seen(position: Position, history: History) -> int | None:
    """Return how many moves the position has seen, or None if the reflog has lost its mark."""
    if not position.mark:
        return 0
    # Entries can be alike, and old ones expire.
    start = min(position.seen or len(history.moves), len(history.moves))
    counts = range(start, 0, -1)
    return next((count for count in counts if history.moves[count - 1].mark == position.mark), None)


def _up_to_date(position: Position, history: History) -> Position:
    if not history.moves:
        return position
    return position.replace(seen=len(history.moves), mark=history.moves[-1].mark)


def _first_parents(history: History, most: int) -> list[tuple[str, list[str], str]]:
    """Return each commit from HEAD back, with its parents and its identity."""
    layout = f"--format=%H%n%P%n{IDENTITY}"
    log = history.git.paths("log", "-z", "--first-parent", f"-{most}", layout, "HEAD", "--")
    fields = (line.split("\n", 2) for line in log)
    return [(commit, parents.split(), identity) for commit, parents, identity in fields]
