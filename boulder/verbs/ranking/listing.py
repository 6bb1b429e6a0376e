"""Which of the scored files are listed, and in what order: source, tests, the rest, then docs."""

import math
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import PurePosixPath

from boulder.languages import is_test
from boulder.repo.patterns import Protected
from boulder.verbs.ranking.clues import Clues, Pages
from boulder.verbs.ranking.kinds import Kind, is_changelog, kind_of
from boulder.verbs.ranking.mentions import mentioned
from boulder.verbs.ranking.weights import Scores, Signals, best_first, combined

Groups = dict[Kind, list[str]]

_MOST_FILES = 10
_ROOM = {Kind.SOURCE: 6, Kind.TEST: 2, Kind.OTHER: 1, Kind.DOCS: 1}
_MOST_BEFORE_SOURCE = 3
# The share of the best fit that a file needs to be listed. Source needs far less.
_BEHIND = 0.4
_FAR_BEHIND = 0.08
_USUALLY = 0.5
_CHANGELOG = 0.4
# How a page's or a config file's fit must compare with the best source's to come before it.
_TIMES_FOR_A_PAGE = {Pages.ASKED_FOR: 0.7, Pages.SPOKEN_OF: 1.1}
_WELL_AHEAD = 3.0
_TIMES_AHEAD = 3.0
# Only source is read closely, and the rest says nothing of how well a file fits the task.
_WITHIN_A_KIND = ("words", "pairs", "defines", "lately", "companions", "sideline")


def listed(clues: Clues, signals: Signals, paths: Sequence[str], protected: Protected) -> list[str]:
    fit = _scores(signals, without=(*_WITHIN_A_KIND, "mentioned"))
    groups = _with_own_test(_grouped(signals, fit), paths, protected)
    first = _before_source(clues, groups, fit, signals["mentioned"])
    return _in_their_room(first, groups, signals["mentioned"])


def _scores(signals: Signals, without: Container[str] = ()) -> Scores:
    scores = combined({name: each for name, each in signals.items() if name not in without})
    # A changelog has the words of every task, and is in most commits.
    for path in filter(is_changelog, scores):
        if not signals["file name"].get(path):
            scores[path] *= _CHANGELOG
    return scores


def _grouped(signals: Signals, fit: Scores) -> Groups:
    """Each kind's files, the best first. One that hardly fits stays if named or a companion."""
    best, best_source = max(fit.values(), default=0), _best_source(fit)

    def is_listed(path: str) -> bool:
        if path in signals["mentioned"] or path in signals["named commit"]:
            return True
        if signals["companions"].get(path, 0) >= _USUALLY:
            return True
        if kind_of(path) is Kind.SOURCE:
            return fit.get(path, 0) > _FAR_BEHIND * best_source
        # A `.gitignore` that once rode along with a similar change is not part of this one.
        return path in signals["terms"] and fit[path] > _BEHIND * best

    groups: Groups = {kind: [] for kind in Kind}
    for path in filter(is_listed, best_first(_scores(signals))):
        groups[kind_of(path)].append(path)
    return groups


def _best_source(fit: Scores) -> float:
    return max((fit[path] for path in fit if kind_of(path) is Kind.SOURCE), default=0)


def _before_source(clues: Clues, groups: Groups, fit: Scores, named: Scores) -> list[str]:
    """The config files and pages that the task is about. Tests never come before source."""
    if any(named.get(path, 0) >= 1 for path in groups[Kind.SOURCE]):
        return []
    rest = [*groups[Kind.OTHER], *groups[Kind.DOCS]]
    # A file that is named further down, as in "and note it in CHANGES.md", is a side job.
    if in_headline := mentioned(clues.text.partition("\n")[0], rest):
        return [path for path in rest if path in in_headline][:_MOST_BEFORE_SOURCE]
    source = _best_source(fit)
    ahead = {p: fit[p] for p in rest if fit.get(p, 0) > _to_beat(source, kind_of(p), clues)}
    return best_first(ahead)[:_MOST_BEFORE_SOURCE]


def _to_beat(source: float, kind: Kind, clues: Clues) -> float:
    """The fit with which a file comes before the best source. A small repo has small scores."""
    if kind is Kind.DOCS and clues.pages is Pages.NOT_MEANT:
        return math.inf
    if kind is Kind.DOCS and clues.pages in _TIMES_FOR_A_PAGE:
        return source * _TIMES_FOR_A_PAGE[clues.pages]
    return min(source + _WELL_AHEAD, source * _TIMES_AHEAD)


def _in_their_room(first: list[str], groups: Groups, named: Container[str]) -> list[str]:
    """Each kind has its room, so that the source cannot push its tests off the list."""
    in_order = dict.fromkeys([*first, *(path for kind in Kind for path in groups[kind])])
    with_room = [path for kind in Kind for path in groups[kind][: _ROOM[kind]]]
    by_claim = [*(path for path in in_order if path in named), *first, *with_room]
    kept = list(dict.fromkeys(by_claim))[:_MOST_FILES]
    return [path for path in in_order if path in kept]


def _with_own_test(groups: Groups, paths: Sequence[str], protected: Protected) -> Groups:
    """The test that is named for the leading source file comes first, whatever it scored."""
    if not groups[Kind.SOURCE]:
        return groups
    module = groups[Kind.SOURCE][0]
    own = [path for path in _tests_named_for(module, paths) if path not in protected]
    own.sort(key=lambda path: -len(set(path.split("/")) & set(module.split("/"))))
    return groups | {Kind.TEST: list(dict.fromkeys([*own[:1], *groups[Kind.TEST]]))}


def _tests_named_for(module: str, paths: Iterable[str]) -> list[str]:
    stem = PurePosixPath(module).stem
    name = re.compile(rf"(?:^|/)(?:test_)?{re.escape(stem)}(?:[_.](?:test|spec)|Tests?)?\.\w+$")
    return [path for path in paths if stem in path and name.search(path) and is_test(path)]
