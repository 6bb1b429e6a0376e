"""What a repo's refs and reflogs say: where HEAD has been, and what each branch was called.

Boulder does not see a switch or a rename as it happens, and never writes to `.git`, so the
reflogs are its only account of them.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from boulder.evidence.store import committed_records
from boulder.repo.git import COMMIT_ID, Git
from boulder.repo.history import branch_points
from boulder.schema import Model

IDENTITY = "%ae %at %s"  # what a commit keeps through a rebase

_HEADS = "refs/heads/"
_REMOTES = "refs/remotes/"
_RENAME = re.compile(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)")
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")
# These may change the branch without saying which one they left.
_SILENT_SWITCH = re.compile(r"[^:]* \(start\): |rebase: checkout |commit \(initial\)")
_REBASE_RETURN = re.compile(r"(?:[^:]*\): returning to refs/heads/|rebase: checkout )(\S+)")
_NEW_COMMIT = re.compile(r"commit(?! \((?:merge|amend)\))|cherry-pick|revert|am\b")
_REWRITTEN_COMMIT = re.compile(r"commit \(amend\)|rebase[^:]* \((?:reword|squash|fixup)\)")


class Move(NamedTuple):
    """An entry of a reflog: HEAD or a branch came to a commit."""

    commit: str | None
    branch: str | None  # None with HEAD detached
    time: int
    changes_branch: bool = True
    action: str = ""
    identity: str = ""
    mark: str = ""  # the whole entry, by which a run finds it again

    @property
    def is_checkout(self) -> bool:
        return _CHECKOUT.match(self.action) is not None

    @property
    def is_rename(self) -> bool:
        return _RENAME.match(self.action) is not None

    @property
    def makes_commit(self) -> bool:
        return _NEW_COMMIT.match(self.action) is not None

    @property
    def rewrites_commit(self) -> bool:
        return _REWRITTEN_COMMIT.match(self.action) is not None


class SeenBranch(Model):
    """A branch by the name and the commit that it had at one time, in a reflog's whole seconds."""

    name: str
    commit: str | None
    time: int


class _NamePeriod(NamedTuple):
    """A time during which the branch that is now called `branch` had `name`."""

    branch: str
    name: str
    start: float
    end: float
    commits: Sequence[str | None] | None  # all that it has been at; None if its reflog is not whole
    made_at: str | None  # the commit that it was made at, if it was made under this name

    def covers(self, seen: SeenBranch) -> bool:
        if seen.time == self.start and self.commits is not None:
            return seen.commit in self.commits  # another may have had the name in that second
        return self.start <= seen.time <= self.end

    def restores(self, seen: SeenBranch) -> bool:
        """Tell whether the branch was made later, at the very commit that was seen."""
        return self.start > seen.time and self.made_at == seen.commit


class HistoryCache:
    """Gives the same history until HEAD moves, as it may while a command waits for its checks."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._last: tuple[object, History] | None = None

    def history(self) -> "History":
        head = self._git.own_path("HEAD")
        try:
            files = map(os.stat, (head, head.parent / "logs/HEAD"))
            stamp = [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
        except OSError:
            return History(self._git)  # with no reflog file, a commit would go unseen
        if self._last is None or self._last[0] != stamp:
            self._last = (stamp, History(self._git))
        return self._last[1]


class History:
    """The refs and reflogs at one moment. Each part is read when first used."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self.records_at = cache(partial(committed_records, git))

    @cached_property
    def head(self) -> str | None:
        return self.git.commit("HEAD")

    @cached_property
    def branch(self) -> str | None:
        """Return the branch that is checked out or being rebased, if there is one."""
        if ref := self.git.symbolic_ref("HEAD"):
            return ref.removeprefix(_HEADS)
        for folder in ("rebase-merge", "rebase-apply"):
            file = self.git.own_path(f"{folder}/head-name")
            ref = file.read_text(errors="surrogateescape").strip() if file.is_file() else ""
            if ref.startswith(_HEADS):
                return ref.removeprefix(_HEADS)
        return None

    @cached_property
    def moves(self) -> list[Move]:
        """Return HEAD's reflog, oldest first, with the branch that each entry came to."""
        entries = self._reflog("HEAD") if self.head else []
        # It is read backwards, since only leaving tells a branch from a detached HEAD.
        branch = self.branch
        for index, entry in reversed(list(enumerate(entries))):
            before = _branch_before(entries, index, branch)
            # Until a rebase returns to its branch, HEAD is at commits that are not the branch's.
            changes = before != branch or bool(_REBASE_RETURN.match(entry.action))
            entries[index] = entry._replace(branch=branch, changes_branch=changes)
            branch = before
        return entries

    @property
    def time(self) -> int:
        """Return when HEAD last moved, on the reflog's own clock, which a user can set."""
        return self.moves[-1].time if self.moves else 0

    @cached_property
    def branch_points(self) -> list[str]:
        return branch_points(self.git)

    @cached_property
    def nearest_branch_point(self) -> str | None:
        """Return where this branch's own work begins, also if the local default branch is ahead."""
        points = self.branch_points
        if len(points) < 2:
            return next(iter(points), None)
        return self.git.run("rev-list", "-1", "--topo-order", *points, "--").decode().strip()

    @cached_property
    def tips(self) -> dict[str, str]:
        return self._refs("%(refname:lstrip=2)", _HEADS)

    @cached_property
    def default_names(self) -> set[str]:
        default = self.git.symbolic_ref(f"{_REMOTES}origin/HEAD") or ""
        return {"main", "master", default.removeprefix(f"{_REMOTES}origin/")} - {""}

    @cached_property
    def default_tips(self) -> dict[str, str]:
        """Return the commit of each copy of the default branch, local or on any remote."""
        folders = (_HEADS, f"{_REMOTES}*/")
        return self._refs("%(refname)", *(f + name for f in folders for name in self.default_names))

    def remote_branches_at_head(self) -> dict[str, str]:
        if self.head is None:
            return {}
        return self._refs("%(refname:lstrip=3)", f"--points-at={self.head}", _REMOTES)

    def is_on_another_branch(self, path: str) -> bool:
        """Tell whether a branch holds this file that is not just built on the present one."""
        refs = self._refs("%(refname)", _HEADS, _REMOTES)
        ours = self.git.commit(f"{_REMOTES}origin/{self.branch}") or self.head
        ahead = self._refs("%(refname)", f"--contains={ours}", _HEADS, _REMOTES)
        others = {
            tip
            for ref, tip in refs.items()
            if _short_name(ref) not in {"HEAD", *self.names_of_branch}
            and (ref not in ahead or tip == ours)
        }
        return any(self.git.objects(f"{tip}:{path}" for tip in others))

    @cached_property
    def names_of_branch(self) -> set[str]:
        """Return all the names that the present branch has had."""
        return {period.name for period in self._periods if period.branch == self.branch}

    def present_name(self, seen: SeenBranch) -> str | None:
        """Return the branch's current name, following renames, or None if it was deleted."""
        if seen.commit is None:
            return seen.name  # a branch is no ref until its first commit
        periods = [period for period in self._periods if period.name == seen.name]
        # Within one second the order is unknown, and the branch that kept the name is the likelier.
        periods.sort(key=lambda period: period.end, reverse=True)
        found = [period for period in periods if period.covers(seen)]
        found += [period for period in periods if period.restores(seen)]
        return found[0].branch if found else None

    def named_at(self, name: str) -> int:
        """Return when the branch of this name was made or renamed, or 0 if that is unknown."""
        starts = [each.start for each in self._periods if each.branch == each.name == name]
        return int(max([0, *starts]))

    @cached_property
    def _periods(self) -> list[_NamePeriod]:
        logs = defaultdict(list)
        for entry in self._reflog("--branches") if self.tips else []:
            logs[entry.branch].append(entry)
        return [period for branch in self.tips for period in _periods_of(branch, logs[branch])]

    def _reflog(self, refs: str) -> list[Move]:
        """Return the entries, oldest first, each with the name of its own ref as its branch."""
        layout = f"--format=%H%n%gD%n%gs%n{IDENTITY}"
        lines = self.git.paths("log", "--walk-reflogs", "-z", "--date=raw", layout, refs, "--")
        entries = []
        for line in reversed(lines):
            commit, selector, action, identity = line.split("\n", 3)
            ref, _, date = selector.rpartition("@{")  # such as HEAD@{1767225600 +0000}
            mark = f"{commit} {selector}\x1f{action}\x1f{identity}"
            name, time = ref.removeprefix(_HEADS), int(date.split()[0])
            entries.append(Move(commit, name, time, action=action, identity=identity, mark=mark))
        return entries

    def _refs(self, name: str, *which: str) -> dict[str, str]:
        listed = self.git.run("for-each-ref", f"--format={name} %(objectname)", *which)
        lines = listed.decode(errors="surrogateescape").split("\n")[:-1]
        return {name: commit for name, _, commit in (line.rpartition(" ") for line in lines)}


def _short_name(ref: str) -> str:
    if ref.startswith(_HEADS):
        return ref.removeprefix(_HEADS)
    return ref.removeprefix(_REMOTES).partition("/")[2]


def _branch_before(entries: Sequence[Move], index: int, after: str | None) -> str | None:
    """Return the branch that HEAD was on before an entry that left it on `after`."""
    action = entries[index].action
    if left := _CHECKOUT.match(action) or _RENAME.match(action):
        return None if COMMIT_ID.fullmatch(left[1]) else left[1]
    if after is None or not _SILENT_SWITCH.match(action):
        return after
    for older in reversed(range(index)):
        action = entries[older].action
        if came := _CHECKOUT.match(action) or _RENAME.match(action):
            return came[2]
        if came := _REBASE_RETURN.match(action):
            return came[1]
    return after


def _periods_of(branch: str, log: Sequence[Move]) -> Iterator[_NamePeriod]:
    """Yield each name that a branch has had, from its reflog."""
    start, commits, made_at = -math.inf, None, None
    if log and log[0].action.startswith("branch: Created from "):
        start, commits, made_at = log[0].time, [entry.commit for entry in log], log[0].commit
    for entry in log:
        if rename := _RENAME.match(entry.action):
            yield _NamePeriod(branch, rename[1], start, entry.time, commits, made_at)
            start, made_at = entry.time, None
    yield _NamePeriod(branch, branch, start, math.inf, commits, made_at)
