"""What recent commits say: where work goes on, what changes together, and under which words."""

import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from boulder.errors import BoulderError
from boulder.repo.git import Git
from boulder.repo.patterns import Protected
from boulder.runs.ranking.clues import Clues, prose_of, stems_in
from boulder.runs.ranking.files import Kind, Scores, kind_of, rarity

_log = logging.getLogger(__name__)
_MOST_COMMITS = 1_000
# A sweep over many files says nothing about any of them.
_MOST_FILES = 30


class Commit(NamedTuple):
    id: str
    message: str
    files: list[str]


def recent_commits(git: Git, paths: Sequence[str], protected: Protected) -> list[Commit]:
    """Return the commits, newest first and without the root, with the files that may be listed."""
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
    """Return a look-up of today's path. A file that is gone has moved if just one has its name."""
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
    """Yield, for each kind of file, the commits that changed one, with those files alone."""
    kinds = {path: kind_of(path) for path in {path for each in commits for path in each.files}}
    for kind in Kind:
        own = (c._replace(files=[p for p in c.files if kinds[p] is kind]) for c in commits)
        yield [commit for commit in own if commit.files]


def _credit(amounts: Iterable[tuple[Commit, float]]) -> Scores:
    """Share out each commit's amount among its files."""
    found: dict[str, float] = defaultdict(float)
    for commit, amount in amounts:
        for path in commit.files:
            found[path] += amount / len(commit.files)
    return dict(found)


def companions(commits: Sequence[Commit], leaders: Sequence[str]) -> Scores:
    """Score other files by the largest share of a leader's commits that they were in, if twice."""
    found: dict[str, float] = {}
    for leader in leaders:
        own = [commit.files for commit in commits if leader in commit.files]
        for path, count in Counter(path for files in own for path in files).items():
            if path != leader and count > 1:
                found[path] = max(count / (len(own) + 1), found.get(path, 0))
    return found


def named(commits: Sequence[Commit], ids: tuple[str, ...]) -> Scores:
    """Score the files of the commits that a task names, as in "broken since 3f2a1c9"."""
    return _credit((commit, 1) for commit in commits if commit.id.startswith(ids))


def lately(commits: Sequence[Commit]) -> Scores:
    """Score files by how lately and how often they changed."""
    return _credit(
        (commit, len(commit.files) ** 0.5 / age) for age, commit in enumerate(commits, start=1)
    )


# Commits whose messages say what the task says

_LONGEST_MESSAGE = 2_000
_IN_BODY = 0.4
# Added to what is counted, so that one short message or one commit does not pass for a rule.
_SPARE_WORDS = 3
_SPARE_VOTES = 1.5


class Use(NamedTuple):
    """A word in a message, with the count of words in its subject, or else in the whole."""

    in_subject: bool
    among: int


class Messages:
    """The task compared with the commits' messages.

    Its stems (`weights`) and its `terms` weigh little if many messages have them, as "update"
    does. The `likeness` says how like the task each commit is, by its id.
    """

    def __init__(self, commits: Sequence[Commit], clues: Clues) -> None:
        self.clues = clues
        self.uses = _uses(commits, clues)
        rare = {word: rarity(len(uses), len(commits)) for word, uses in self.uses.items()}
        share = {word: amount / rarity(0, len(commits)) for word, amount in rare.items()}
        self.weights = {word: weight * share[word] for word, weight in clues.stems.items()}
        self.terms = {term: weight * share.get(term, 1) for term, weight in clues.terms.items()}
        self.likeness: dict[str, float] = defaultdict(float)
        for word, weight in clues.stems.items():
            for commit, use in self.uses[word].items():
                self.likeness[commit] += weight * rare[word] / math.sqrt(use.among + _SPARE_WORDS)


def _uses(commits: Sequence[Commit], clues: Clues) -> dict[str, dict[str, Use]]:
    uses: dict[str, dict[str, Use]] = {word: {} for word in clues.stems}
    for commit in commits:
        subject, _, body = prose_of(commit.message[:_LONGEST_MESSAGE]).partition("\n")
        first = set(stems_in(subject))
        whole = first.union(stems_in(body))
        for word in uses.keys() & whole:
            uses[word][commit.id] = Use(word in first, len(first if word in first else whole))
    return uses


def alike(commits: Sequence[Commit], messages: Messages) -> Scores:
    """Score the files of commits with a similar message. A few close ones outweigh many others."""
    likeness = messages.likeness
    return _credit(
        (commit, likeness[commit.id] ** 3) for commit in commits if commit.id in likeness
    )


def alike_lately(commits: Sequence[Commit], messages: Messages) -> Scores:
    """Score the files of similar commits by age, since a task often follows up on a recent one."""
    return _credit(
        (commit, messages.likeness[commit.id] ** 2 / age)
        for age, commit in enumerate(commits, start=1)
        if commit.id in messages.likeness
    )


def by_habit(commits: Sequence[Commit], messages: Messages) -> Scores:
    """Score files by how much more often than usual they changed under the task's words.

    So the history teaches that "flag" means `cli.rs`, though that file never says so.
    """
    changes = _credit((commit, 1) for commit in commits)
    found: dict[str, float] = defaultdict(float)
    for word, weight in messages.clues.stems.items():
        uses = messages.uses[word]
        votes = [(c, 1 if uses[c.id].in_subject else _IN_BODY) for c in commits if c.id in uses]
        total = sum(vote for _, vote in votes) + _SPARE_VOTES
        for path, amount in _credit(votes).items():
            chance, usual = amount / total, (changes[path] + 0.5) / (len(commits) + 1)
            if chance > usual:
                found[path] += weight * chance * math.log(chance / usual)
    return dict(found)
