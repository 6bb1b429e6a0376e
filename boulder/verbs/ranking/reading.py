"""A close reading of the best candidates: whole words, and words that stand side by side."""

from collections import Counter
from collections.abc import Mapping, Set
from itertools import pairwise

from boulder.verbs.ranking.search import rarity
from boulder.verbs.ranking.weights import Scores
from boulder.verbs.ranking.words import stems_in

# Among files that all have a word, the one that has it far more often is the one about it.
_SATURATION = 12.0
_LENGTH_EFFECT = 0.6


def read_closely(
    contents: Mapping[str, bytes], weights: Mapping[str, float], pairs: Set[tuple[str, str]]
) -> tuple[Scores, Scores]:
    """How well each file has the task's words, and its pairs, such as "keep alive"."""
    counts, own_pairs = {}, {}
    for path, content in contents.items():
        stems = stems_in(content.decode(errors="replace"))
        counts[path], own_pairs[path] = Counter(stems), sorted(pairs & set(pairwise(stems)))
    return _by_words(counts, weights), _by_pairs(own_pairs, weights)


def _by_words(counts: Mapping[str, Counter[str]], weights: Mapping[str, float]) -> Scores:
    worth = {
        word: weight * rarity(sum(word in own for own in counts.values()), len(counts))
        for word, weight in weights.items()
    }
    usual_length = sum(own.total() for own in counts.values()) / max(len(counts), 1) or 1
    scores = {}
    for path, own in counts.items():
        half = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * own.total() / usual_length)
        scores[path] = sum(worth[word] * own[word] / (own[word] + half) for word in worth)
    return scores


def _by_pairs(found: Mapping[str, list[tuple[str, str]]], weights: Mapping[str, float]) -> Scores:
    spread = Counter(pair for own in found.values() for pair in own)
    return {
        path: sum((weights[a] + weights[b]) / spread[a, b] for a, b in own)
        for path, own in found.items()
    }
