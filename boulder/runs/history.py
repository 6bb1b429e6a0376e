"""What a repo's refs and reflogs say, asked once for as long as HEAD stays where it is."""

import os
from collections import defaultdict
from functools import cache, cached_property, partial
from pathlib import Path

from boulder.evidence.store import committed_records
from boulder.repo.git import Git
from boulder.repo.history import branch_points
from boulder.runs.names import Sighting, Tenure, present_name, tenures_of
from boulder.runs.reflog import IDENTITY, Move, ReflogLine, moves_of

_HEADS = "refs/heads/"
_REMOTES = "refs/remotes/"


class Lookout:
    """Gives the same history until HEAD moves, as it may while a command waits for its checks."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._last: tuple[object, History] | None = None

    def history(self) -> "History":
        try:
            files = map(os.stat, (self._folder / "HEAD", self._folder / "logs/HEAD"))
            stamp = [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
        except OSError:
            return History(self._git)  # with no reflog file, a commit would go unseen
        if self._last is None or self._last[0] != stamp:
            self._last = (stamp, History(self._git))
        return self._last[1]

    @cached_property
    def _folder(self) -> Path:
        return self._git.own_path("HEAD").parent


class History:
    """One look at a repo. Each part is read when first used."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self.records_at = cache(partial(committed_records, git))

    @cached_property
    def head(self) -> str | None:
        return self.git.commit("HEAD")

    @cached_property
    def branch(self) -> str | None:
        return _current_branch(self.git)

    @cached_property
    def entries(self) -> list[ReflogLine]:
        """HEAD's reflog, oldest first."""
        if self.head is None:
            return []
        return self._reflog("HEAD")

    @cached_property
    def moves(self) -> list[Move]:
        return moves_of(self.entries, self.branch)

    @property
    def time(self) -> int:
        """Of HEAD's last move. It is on the reflog's own clock, which a user can set."""
        return self.entries[-1].time if self.entries else 0

    @cached_property
    def branch_points(self) -> list[str]:
        return branch_points(self.git)

    @cached_property
    def nearest_branch_point(self) -> str | None:
        """Where this branch's own work begins, also when the local default branch is ahead."""
        points = self.branch_points
        if len(points) < 2:
            return next(iter(points), None)
        return self.git.run("rev-list", "-1", "--topo-order", *points, "--").decode().strip()

    @cached_property
    def tips(self) -> dict[str, str]:
        return self._refs("%(refname:lstrip=2)", _HEADS)

    @cached_property
    def default_names(self) -> set[str]:
        default = self.git.ask("symbolic-ref", "-q", f"{_REMOTES}origin/HEAD") or ""
        return {"main", "master", default.removeprefix(f"{_REMOTES}origin/")} - {""}

    @cached_property
    def default_tips(self) -> dict[str, str]:
        """Each copy of the default branch, local or on any remote."""
        folders = (_HEADS, f"{_REMOTES}*/")
        return self._refs("%(refname)", *(f + name for f in folders for name in self.default_names))

    @cached_property
    def present_names(self) -> set[str]:
        """What the present branch is called, and what it was called."""
        tenures = (tenure for each in self._tenures.values() for tenure in each)
        return {tenure.name for tenure in tenures if tenure.branch == self.branch}

    def is_on_a_rival_branch(self, path: str) -> bool:
        """Whether another branch holds this file, and is not just built on the present one."""
        others = {
            ref: tip
            for ref, tip in self._refs("%(refname)", _HEADS, _REMOTES).items()
            if _short_name(ref) not in {"HEAD", *self.present_names}
        }
        ours = self.git.commit(f"{_REMOTES}origin/{self.branch}") or self.head
        ahead = self._refs("%(refname)", f"--contains={ours}", _HEADS, _REMOTES)
        rivals = {tip for ref, tip in others.items() if ref not in ahead or tip == ours}
        return any(self.git.objects(f"{tip}:{path}" for tip in rivals))

    def remote_branches_here(self) -> dict[str, str]:
        if self.head is None:
            return {}
        return self._refs("%(refname:lstrip=3)", f"--points-at={self.head}", _REMOTES)

    def present_name(self, seen: Sighting) -> str | None:
        """None if that branch was deleted, even if another has taken its name since."""
        if seen.commit is None:
            return seen.name  # a branch is no ref until its first commit
        return present_name(seen, self._tenures.get(seen.name, []))

    def named_at(self, name: str) -> int:
        """When the branch that has this name now was made, or was renamed. 0 if that is unknown."""
        starts = [each.start for each in self._tenures.get(name, []) if each.branch == name]
        return int(max([0, *starts]))

    @cached_property
    def _tenures(self) -> dict[str, list[Tenure]]:
        logs, by_name = defaultdict(list), defaultdict(list)
        for entry in self._reflog("--branches") if self.tips else []:
            logs[entry.selector.rpartition("@{")[0].removeprefix(_HEADS)].append(entry)
        for branch in self.tips:
            for tenure in tenures_of(branch, logs[branch]):
                by_name[tenure.name].append(tenure)
        return by_name

    def _reflog(self, refs: str) -> list[ReflogLine]:
        layout = f"--format=%H%n%gD%n%gs%n{IDENTITY}"
        lines = self.git.paths("log", "--walk-reflogs", "-z", "--date=raw", layout, refs, "--")
        return [ReflogLine(*line.split("\n", 3)) for line in reversed(lines)]

    def _refs(self, name: str, *which: str) -> dict[str, str]:
        listed = self.git.run("for-each-ref", f"--format={name} %(objectname)", *which)
        lines = listed.decode(errors="surrogateescape").split("\n")[:-1]
        return {name: commit for name, _, commit in (line.rpartition(" ") for line in lines)}


def _short_name(ref: str) -> str:
    if ref.startswith(_HEADS):
        return ref.removeprefix(_HEADS)
    return ref.removeprefix(_REMOTES).partition("/")[2]


def _current_branch(git: Git) -> str | None:
    """The branch that is checked out, or being rebased. None on any other detached HEAD."""
    if ref := git.ask("symbolic-ref", "-q", "HEAD"):
        return ref.removeprefix(_HEADS)
    for folder in ("rebase-merge", "rebase-apply"):
        file = git.own_path(f"{folder}/head-name")
        ref = file.read_text(errors="surrogateescape").strip() if file.is_file() else ""
        if ref.startswith(_HEADS):
            return ref.removeprefix(_HEADS)
    return None
