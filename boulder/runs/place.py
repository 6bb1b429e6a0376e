"""Which branch a run belongs to, and which commits are its own.

1. A run belongs to the branch that got its work, under whatever name that branch has now.
2. Until it has a commit there, it follows HEAD to a new branch that is made where it stands.
3. A detached HEAD neither parks a run nor resumes a parked one.
4. On any other branch it is parked, and commits made there are not its own.
"""

import logging
from collections import Counter

from boulder.repo.history import is_ancestor
from boulder.runs.history import History
from boulder.runs.names import Sighting
from boulder.runs.reflog import IDENTITY, Move
from boulder.schema import Model

_log = logging.getLogger(__name__)
_MOST_MERGES = 100


class Place(Model):
    """Where a run was, once HEAD's reflog had `seen` entries, of which `mark` was the last.

    `tip` was its branch's commit at `time`. `head` is that, or one made on it with HEAD detached.
    `commits` identify those made for it. `old_branches` are those that it does not follow to.
    """

    branch: str | None
    tip: str | None
    head: str | None
    time: int
    is_here: bool = True
    came_from: Sighting | None = None
    commits: list[str] = []
    old_branches: list[Sighting] = []
    seen: int = 0
    mark: str = ""

    @property
    def sighting(self) -> Sighting | None:
        if self.branch is None:
            return None
        return Sighting(name=self.branch, commit=self.tip, time=self.time)


def here(history: History) -> Place:
    """The place of a run that opens now."""
    tips = history.remote_branches_here() | history.tips
    old = [Sighting(name=name, commit=tip, time=history.time) for name, tip in tips.items()]
    head, time = history.head, history.time
    place = Place(branch=history.branch, tip=head, head=head, time=time, old_branches=old)
    return _up_to_date(place, history)


def above(base: str, history: History) -> Place:
    """The place of a run that opens again, and has all the commits since `base` as its own."""
    log = history.git.paths("log", "-z", "--no-merges", f"--format={IDENTITY}", f"{base}..HEAD")
    return here(history).replace(commits=log)


def at_mark(history: History, base: str | None, mark: str, opened: float) -> Place:
    """The place of a run that an earlier release opened, which noted only a reflog entry."""
    now = here(history)
    old = [each for each in now.old_branches if history.named_at(each.name) < opened]
    place = now.replace(tip=base, head=base, old_branches=old, seen=0, mark=mark)
    seen = _entries_seen(place, history)
    if seen is None or not history.moves:
        return now.replace(commits=[move.identity for move in history.moves if move.makes_commit])
    if seen == 0:
        return place.replace(branch=history.moves[0].branch)
    return _at(place, history.moves[seen - 1]).replace(seen=seen)


def followed(place: Place, base: str | None, history: History) -> Place:
    """The place after all that HEAD has done since."""
    for move in _moves_since(place, history):
        place = _after(place, move, base, history)
    place = _under_its_present_name(place, base, history)
    _log.debug("a run on %s is here: %s", place.branch, place.is_here)
    return _up_to_date(place, history)


def is_deleted(place: Place, history: History) -> bool:
    return place.sighting is not None and history.present_name(place.sighting) is None


def base_now(place: Place, base: str | None, history: History) -> str | None:
    """The commit under the run's own commits: `base`, unless it has moved.

    A pull that fast-forwards looks just like committing. Only the reflog tells them apart.
    """
    head = history.head
    if head is None or head == base:
        return head
    if not history.entries:
        if base is None or is_ancestor(history.git, base, head):
            return base
        return head
    own = Counter(place.commits)
    line = _first_parents(history, len(place.commits) + _MOST_MERGES)
    for position, (commit, parents, identity) in enumerate(line):
        if commit == base:
            return commit
        if len(parents) > 1:
            below = next((each for each in line[position:] if len(each[1]) < 2), None)
            if below and own[below[2]]:
                return parents[1]
        if not own[identity]:
            return commit
        own[identity] -= 1
    return None


def _after(place: Place, move: Move, base: str | None, history: History) -> Place:
    if move.branch is None:
        return _while_detached(place, move)
    arrival = Sighting(name=move.branch, commit=move.commit, time=move.time)
    if _is_on_its_branch(place, move, arrival, history):
        return _on_branch(place, move)
    if _follows(place, arrival, base, history):
        left = place.sighting
        return _with_old_branch(_on_branch(place, move), left).replace(came_from=left)
    if move.changes_branch:
        place = _with_old_branch(place, arrival)
    return place.replace(is_here=False)


def _while_detached(place: Place, move: Move) -> Place:
    if place.branch is None and move.commit == place.head:
        return place.replace(is_here=True)
    if not place.is_here:
        return place
    if place.branch is None or (place.head is not None and not move.is_checkout):
        return place.replace(head=move.commit, commits=_commits_after(place, move))
    # It looks at another commit. A branch that is made there is not made where the run stands.
    if move.commit == place.tip:
        return place.replace(head=place.tip)
    if move.commit == place.head:
        return place
    return place.replace(head=None)


def _is_on_its_branch(place: Place, move: Move, arrival: Sighting, history: History) -> bool:
    if place.sighting is None:
        return False
    if move.is_rename and place.is_here:
        return True
    if move.branch == place.branch and not move.changes_branch:
        return place.is_here
    return _is_same_branch(place.sighting, arrival, history)


def _is_same_branch(first: Sighting, second: Sighting, history: History) -> bool:
    name, other = history.present_name(first), history.present_name(second)
    if name is None and other is None:
        return (first.name, first.commit) == (second.name, second.commit)
    return name == other


def _follows(place: Place, arrival: Sighting, base: str | None, history: History) -> bool:
    if place.branch is not None and (not place.is_here or _has_commit(place, base)):
        return False
    is_unborn = place.tip is None
    if not is_unborn and arrival.commit != place.head:
        return False
    return not any(_is_same_branch(old, arrival, history) for old in place.old_branches)


def _has_commit(place: Place, base: str | None) -> bool:
    return bool(place.commits) and place.tip != base


def _at(place: Place, move: Move) -> Place:
    return place.replace(branch=move.branch, tip=move.commit, head=move.commit, time=move.time)


def _on_branch(place: Place, move: Move) -> Place:
    return _at(place, move).replace(is_here=True, commits=_commits_after(place, move))


def _commits_after(place: Place, move: Move) -> list[str]:
    if move.makes_commit or (move.rewrites_commit and move.identity not in place.commits):
        return [*place.commits, move.identity]
    return place.commits


def _with_old_branch(place: Place, seen: Sighting | None) -> Place:
    if seen is None:
        return place
    others = [
        old for old in place.old_branches if (old.name, old.commit) != (seen.name, seen.commit)
    ]
    return place.replace(old_branches=[*others, seen])


def _under_its_present_name(place: Place, base: str | None, history: History) -> Place:
    """If the branch that it followed to was deleted before it got any work, the run goes back."""
    if place.sighting is None or (place.is_here and place.branch == history.branch):
        return place
    if name := history.present_name(place.sighting):
        if name == place.branch:
            return place
        return place.replace(branch=name, time=history.named_at(name))
    name = history.present_name(place.came_from) if place.came_from else None
    if name is None or name not in history.tips or _has_commit(place, base):
        return place
    back = Move(history.tips[name], name, max(history.time, history.named_at(name)))
    return _at(place, back).replace(came_from=None, is_here=history.branch == name)


def _moves_since(place: Place, history: History) -> list[Move]:
    seen = _entries_seen(place, history)
    if seen is not None and history.entries:
        # A program other than git may have switched branch, and left no entry.
        present = Move(history.head, history.branch, history.time, changes_branch=False)
        return [*history.moves[seen:], present]
    return _moves_without_a_reflog(place, history)


def _moves_without_a_reflog(place: Place, history: History) -> list[Move]:
    """The shortest way to the present. Any commit on the run's branch counts as its own."""
    moves = []
    tip = history.tips.get(place.branch or "", place.tip)
    if place.is_here and tip != place.tip:
        moves.append(Move(tip, place.branch, history.time, changes_branch=False, action="commit"))
    elif place.head and history.head and is_ancestor(history.git, place.head, history.head):
        moves.append(Move(place.head, history.branch, history.time))
    return [*moves, Move(history.head, history.branch, history.time)]


def _entries_seen(place: Place, history: History) -> int | None:
    """None if the reflog has lost the mark. Entries can be alike, and old ones expire."""
    if not place.mark:
        return 0
    start = min(place.seen or len(history.entries), len(history.entries))
    counts = range(start, 0, -1)
    return next((count for count in counts if history.entries[count - 1].mark == place.mark), None)


def _up_to_date(place: Place, history: History) -> Place:
    if not history.entries:
        return place
    return place.replace(seen=len(history.entries), mark=history.entries[-1].mark)


def _first_parents(history: History, most: int) -> list[tuple[str, list[str], str]]:
    """Each commit from HEAD back, with its parents and its identity."""
    layout = f"--format=%H%n%P%n{IDENTITY}"
    log = history.git.paths("log", "-z", "--first-parent", f"-{most}", layout, "HEAD", "--")
    fields = (line.split("\n", 2) for line in log)
    return [(commit, parents.split(), identity) for commit, parents, identity in fields]
