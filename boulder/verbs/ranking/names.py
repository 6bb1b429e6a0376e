"""What a file's name and folders have in common with the task."""

from collections import Counter
from collections.abc import Mapping, Sequence

from boulder.verbs.ranking.clues import Clues
from boulder.verbs.ranking.kinds import is_sideline
from boulder.verbs.ranking.search import rarity
from boulder.verbs.ranking.weights import Scores
from boulder.verbs.ranking.words import stem, stems_in

_NAMED_BY_ITS_FOLDER = {"__init__", "index", "lib", "main", "mod", "src"}
_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
_ABOUT_TYPES = {"type", "typing", "typescript", "ts"}


def named_for(weights: Mapping[str, float], paths: Sequence[str]) -> Scores:
    """The share of the words in each file's name that the task has, in its headline above all."""

    def share(name: str) -> float:
        parts = [weights.get(word, 0) for word in stems_in(name)]
        return max(sum(parts) / max(len(parts), 1), weights.get(stem(name), 0)) / 2

    return {path: max(map(share, _names(path))) for path in paths}


def in_path(weights: Mapping[str, float], paths: Sequence[str]) -> Scores:
    """The task's words in each path. A folder that all paths are in tells nothing."""
    shared = {path: sorted(weights.keys() & stems_in(path.rsplit(".", 1)[0])) for path in paths}
    spread = Counter(word for own in shared.values() for word in own)
    return {
        path: sum(weights[word] * rarity(spread[word], len(paths)) for word in own) / 2
        for path, own in shared.items()
    }


def in_scope(clues: Clues, paths: Sequence[str]) -> Scores:
    """The share of the scope's words that each path has."""
    wanted = set(stems_in(clues.scope))
    if not wanted:
        return {}
    return {path: len(wanted.intersection(stems_in(path))) / len(wanted) for path in paths}


def sidelines(clues: Clues, paths: Sequence[str]) -> Scores:
    """Examples, benchmarks and type declarations, unless the task's first line is about them."""
    headline = set(stems_in(clues.text.partition("\n")[0]))

    def is_aside(path: str) -> bool:
        if path.endswith(_DECLARATIONS) and headline.isdisjoint(_ABOUT_TYPES):
            return True
        return is_sideline(path) and stem(path.partition("/")[0]) not in headline

    return dict.fromkeys(filter(is_aside, paths), 1.0)


def _names(path: str) -> list[str]:
    """`cache/index.ts` goes by `cache` too."""
    *folders, file_name = path.split("/")
    names = [file_name.partition(".")[0]]
    while folders and names[-1] in _NAMED_BY_ITS_FOLDER:
        names.append(folders.pop())
    return names
