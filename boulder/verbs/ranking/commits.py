"""The recent commits, and what they tell whatever the task: where work goes on, and with what."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from boulder.errors import BoulderError
from boulder.repo.git import Git
from boulder.repo.patterns import Protected
from boulder.verbs.ranking.kinds import Kind, kind_of
from boulder.verbs.ranking.weights import Scores

_log = logging.getLogger(__name__)
_MOST_COMMITS = 1_000
# A sweep over many files says nothing about any of them.
_MOST_FILES = 30


class Commit(NamedTuple):
    id: str
    message: str
    files: list[str]


def recent_commits(git: Git, paths: Sequence[str], protected: Protected) -> list[Commit]:
    """The newest first, with the files that may be listed. A first commit is left out."""
    present = _present_paths(paths, protected)
    commits = []
    for commit in _read(git):
        if len(commit.files) <= _MOST_FILES:
            files = dict.fromkeys(filter(None, map(present, commit.files)))
            commits.append(commit._replace(files=list(files)))
    return commits


def _read(git: Git) -> list[Commit]:
    try:
        ids = git.run("rev-list", f"-{_MOST_COMMITS}", "--no-merges", "HEAD", "--")
        shape = ("-r", "-z", "--name-only", "--no-renames", "--encoding=UTF-8")
        log = git.run("diff-tree", "--stdin", *shape, "--format=%x00/%H %B", stdin=ids)
    except BoulderError as error:
        # Before the first commit there is no history, and a partial clone may lack the old trees.
        _log.debug("ranking without history: %s", error.id)
        return []
    commits = []
    # No path starts with a slash.
    for entry in os.fsdecode(log).split("\0/")[1:]:
        header, _, names = entry.partition("\0")
        commit, _, message = header.partition(" ")
        files = names.removeprefix("\n").split("\0")
        commits.append(Commit(commit, message, list(filter(None, files))))
    return commits


def _present_paths(paths: Sequence[str], protected: Protected) -> Callable[[str], str | None]:
    """A path that is gone has likely moved, if just one file has its name now."""
    known = set(paths)
    by_name: dict[str, str | None] = {}
    for path in paths:
        name = path.rpartition("/")[2]
        by_name[name] = None if name in by_name else path

    @cache
    def present(old: str) -> str | None:
        path = old if old in known else by_name.get(old.rpartition("/")[2])
        return path if path and path not in protected and old not in protected else None

    return present


def of_each_kind(commits: Sequence[Commit]) -> Iterator[list[Commit]]:
    """For each kind of file, the commits that changed one, with those files alone."""
    kinds = {path: kind_of(path) for path in {path for each in commits for path in each.files}}
    for kind in Kind:
        own = (c._replace(files=[p for p in c.files if kinds[p] is kind]) for c in commits)
        yield [commit for commit in own if commit.files]


def credit(amounts: Iterable[tuple[Commit, float]]) -> Scores:
    """Each commit's amount, shared out among its files."""
    found: dict[str, float] = defaultdict(float)
    for commit, amount in amounts:
        for path in commit.files:
            found[path] += amount / len(commit.files)
    return dict(found)


def companions(commits: Sequence[Commit], leaders: Sequence[str]) -> Scores:
    """The largest share of a leader's commits that each other file was in. Once is chance."""
    found: dict[str, float] = {}
    for leader in leaders:
        own = [commit.files for commit in commits if leader in commit.files]
        for path, count in Counter(path for files in own for path in files).items():
            if path != leader and count > 1:
                found[path] = max(count / (len(own) + 1), found.get(path, 0))
    return found


def named(commits: Sequence[Commit], ids: tuple[str, ...]) -> Scores:
    """The files of the commits that a task names, as in "broken since 3f2a1c9"."""
    return credit((commit, 1) for commit in commits if commit.id.startswith(ids))


def lately(commits: Sequence[Commit]) -> Scores:
    """Work tends to go on where it has just been, and where it has often been."""
    return credit(
        (commit, len(commit.files) ** 0.5 / age) for age, commit in enumerate(commits, start=1)
    )
