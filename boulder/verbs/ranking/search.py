"""The one pass over every file: how often each has the task's terms, scored much as BM25 does."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from boulder.repo.limits import KIB
from boulder.repo.listing import peek
from boulder.verbs.ranking.weights import Scores
from boulder.verbs.ranking.words import folded

BYTES_READ = 256 * KIB
# Each term is one more search of every file, so a large repo gets fewer.
_MOST_TERMS = 48
_MOST_TERMS_IF_LARGE = 24
_LARGE = 2_000
_SATURATION = 3.0
_LENGTH_EFFECT = 0.4
_IN_PATH = 5


def search(root: Path, weights: Mapping[str, float], paths: Sequence[str]) -> Scores:
    """The files that have any of the terms in `weights`. The first terms are the ones to keep."""
    most = _MOST_TERMS_IF_LARGE if len(paths) > _LARGE else _MOST_TERMS
    terms = list(islice(weights, most))
    counts, sizes = _count(root, terms, paths)
    if not counts:
        return {}
    spread = [len(column) - column.count(0) for column in zip(*counts.values(), strict=True)]
    worth = [weights[t] * rarity(n, len(paths)) for t, n in zip(terms, spread, strict=True)]
    usual_size = sum(sizes.values()) / len(sizes) or 1
    scores = {}
    for path, found in counts.items():
        half = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * sizes[path] / usual_size)
        score = 0.0
        for position, count in enumerate(found):
            if count:
                score += worth[position] * count / (count + half)
        scores[path] = score
    return scores


def rarity(having: int, among: int) -> float:
    return math.log(1 + (among - having + 0.5) / (having + 0.5))


def _count(
    root: Path, terms: list[str], paths: Sequence[str]
) -> tuple[dict[str, list[int]], dict[str, int]]:
    """The counts and the size of each file that has any term."""
    needles = [term.encode(errors="replace") for term in terms]
    counts, sizes = {}, {}
    for path in paths:
        content = peek(root, path, BYTES_READ)
        if 0 in content:
            content = b""
        name = f"\n{folded(path)}".encode(errors="replace")
        found = list(map((content.lower() + name * _IN_PATH).count, needles))
        if any(found):
            counts[path], sizes[path] = found, len(content)
    return counts, sizes
