"""Which files were changed when a commit's message said what the task says."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from boulder.verbs.ranking.clues import Clues, prose_of
from boulder.verbs.ranking.commits import Commit, credit
from boulder.verbs.ranking.search import rarity
from boulder.verbs.ranking.weights import Scores
from boulder.verbs.ranking.words import stems_in

_LONGEST_READ = 2_000
_IN_BODY = 0.4
# Added to what is counted, so that one short message or one commit does not pass for a rule.
_SPARE_WORDS = 3
_SPARE_VOTES = 1.5


class Use(NamedTuple):
    """A word in a message: `among` how many it stands, in the subject or else in the whole."""

    in_subject: bool
    among: int


class Messages:
    """The task beside the commits' messages.

    `weights` are the task's stems and `terms` its terms. One that many messages have, such as
    "update", weighs little. `likeness` is how like the task each commit is, by its id.
    """

    def __init__(self, commits: Sequence[Commit], clues: Clues) -> None:
        self.clues = clues
        self.uses = _uses(commits, clues)
        rare = {word: rarity(len(uses), len(commits)) for word, uses in self.uses.items()}
        telling = {word: amount / rarity(0, len(commits)) for word, amount in rare.items()}
        self.weights = {word: weight * telling[word] for word, weight in clues.stems.items()}
        self.terms = {term: weight * telling.get(term, 1) for term, weight in clues.terms.items()}
        self.likeness: dict[str, float] = defaultdict(float)
        for word, weight in clues.stems.items():
            for commit, use in self.uses[word].items():
                self.likeness[commit] += weight * rare[word] / math.sqrt(use.among + _SPARE_WORDS)


def _uses(commits: Sequence[Commit], clues: Clues) -> dict[str, dict[str, Use]]:
    uses: dict[str, dict[str, Use]] = {word: {} for word in clues.stems}
    for commit in commits:
        subject, _, body = prose_of(commit.message[:_LONGEST_READ]).partition("\n")
        first = set(stems_in(subject))
        whole = first.union(stems_in(body))
        for word in uses.keys() & whole:
            uses[word][commit.id] = Use(word in first, len(first if word in first else whole))
    return uses


def alike(commits: Sequence[Commit], messages: Messages) -> Scores:
    """The files of commits with a similar message. A few close ones outweigh many loose ones."""
    likeness = messages.likeness
    return credit((commit, likeness[commit.id] ** 3) for commit in commits if commit.id in likeness)


def alike_lately(commits: Sequence[Commit], messages: Messages) -> Scores:
    """A task often follows up on one of the last few commits."""
    return credit(
        (commit, messages.likeness[commit.id] ** 2 / age)
        for age, commit in enumerate(commits, start=1)
        if commit.id in messages.likeness
    )


def by_habit(commits: Sequence[Commit], messages: Messages) -> Scores:
    """How much more often than usual each file changed under each of the task's words.

    So the history teaches that "flag" means `cli.rs`, though that file never says so.
    """
    changes = credit((commit, 1) for commit in commits)
    found: dict[str, float] = defaultdict(float)
    for word, weight in messages.clues.stems.items():
        uses = messages.uses[word]
        votes = [(c, 1 if uses[c.id].in_subject else _IN_BODY) for c in commits if c.id in uses]
        total = sum(vote for _, vote in votes) + _SPARE_VOTES
        for path, amount in credit(votes).items():
            chance, usual = amount / total, (changes[path] + 0.5) / (len(commits) + 1)
            if chance > usual:
                found[path] += weight * chance * math.log(chance / usual)
    return dict(found)
