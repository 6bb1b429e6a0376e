"""How much each signal counts."""

import math
from collections.abc import Mapping

Scores = Mapping[str, float]
Signals = Mapping[str, Scores]

# Fitted as `nox -s bench -- ranking_weights` does, on the repos that docs/ranking.md names.
# Three are set higher than they fit. Issues quote paths and names more exactly than commit messages
# do (`mentioned`, `defines`), and a change needs its `companions` though they seldom lead it.
WEIGHTS = {
    "mentioned": 20.0,
    "named commit": 3.7,
    "defines": 2.0,
    "terms": 1.7,
    "words": 1.2,
    "pairs": 1.0,
    "file name": 2.4,
    "path": 0.7,
    "scope": 3.1,
    "habit": 0.8,
    "precedents": 0.25,
    "follow-up": 0.15,
    "companions": 0.3,
    "lately": 1.6,
    "sideline": -1.8,
}


def combined(signals: Signals) -> dict[str, float]:
    """A file that scores 1 more than another is about e times as likely to change."""
    scores: dict[str, float] = {}
    for name, amounts in signals.items():
        for path, amount in amounts.items():
            scores[path] = scores.get(path, 0) + WEIGHTS[name] * math.log1p(amount)
    return scores


def best_first(scores: Scores) -> list[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))
