"""Which files a task most likely concerns.

Every file is searched once for the task's terms. Only the best are then scored by all fifteen
signals. Source is listed first, then tests, then other files, then docs.
"""

import logging
import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from boulder.languages import is_test
from boulder.repo.files import peek
from boulder.repo.git import Git
from boulder.repo.patterns import Protected
from boulder.runs.ranking import files, history
from boulder.runs.ranking.clues import Clues, Pages, clues_in, mentioned
from boulder.runs.ranking.files import Kind, Scores, kind_of

_log = logging.getLogger(__name__)
Signals = Mapping[str, Scores]

# Fitted by maximum likelihood to the source files that up to 130 commits of each of sixty repos
# changed, with each message as the task. The fit is in git history: at d1c8428, see
# tests/benchmarks/ranking_weights.py, and docs/benchmarks.md for the repos.
# Three are set higher than they fit. Issues quote paths and names more exactly than commit messages
# do (`mentioned`, `defines`), and a change needs its `companions` though they seldom lead it.
_WEIGHTS = {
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
    "side code": -1.8,
}


def rank(
    root: Path, task: str, paths: Sequence[str], git: Git | None, protected: Protected
) -> list[str]:
    """Return the likely files among `paths`, in the order to read them. None is protected."""
    clues, signals = _gather(root, task, paths, git, protected)
    ranked = _listed(clues, signals, paths, protected)
    for path in ranked:
        shares = {name: round(each[path], 2) for name, each in signals.items() if each.get(path)}
        _log.debug("likely file %s: %s", path, shares)
    return ranked


def _combined(signals: Signals) -> dict[str, float]:
    """Return the weighted sums. A file that scores 1 more is about e times as likely to change."""
    scores: dict[str, float] = {}
    for name, amounts in signals.items():
        for path, amount in amounts.items():
            scores[path] = scores.get(path, 0) + _WEIGHTS[name] * math.log1p(amount)
    return scores


def _best_first(scores: Scores) -> list[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))


# Signals: the cheap ones choose the few files that get the costly ones

_MOST_MATCHES_SEEN = 2_000
_MOST_SOURCE = 200
_MOST_OF_OTHER_KINDS = 20
_MOST_READ_CLOSELY = 16
_MOST_LEADERS = 3


def _gather(
    root: Path, task: str, paths: Sequence[str], git: Git | None, protected: Protected
) -> tuple[Clues, Signals]:
    """Return the task's clues, and each signal's amounts: 0 or more, and for no protected file."""
    paths = [path for path in paths if not files.is_generated(path)]
    commits = history.recent_commits(git, paths, protected) if git else []
    messages, matches = _search(root, task, paths, commits)
    clues = messages.clues
    named = mentioned(clues.text, paths)
    signals: dict[str, Scores] = {
        "mentioned": {path: share for path, share in named.items() if path not in protected},
        "terms": {path: matches[path] for path in _best_of_each_kind(matches, protected)},
        **_from_history(commits, messages),
    }
    candidates = sorted(_combined(signals))
    signals |= {
        "file name": files.named_for(messages.weights, candidates),
        "path": files.in_path(messages.weights, candidates),
        "scope": files.in_scope(clues, candidates),
        "side code": files.side_code(clues, candidates),
    }
    signals |= _from_source(root, messages, signals)
    return clues, signals | {"companions": history.companions(commits, _leaders(signals))}


def _leaders(signals: Signals) -> list[str]:
    """Return the best code that the task speaks of, and that was not merely changed lately."""
    spoken_of = signals["terms"].keys() | signals["mentioned"].keys()
    best = (path for path in _best_first(_combined(signals)) if path in spoken_of)
    return [path for path in best if kind_of(path) in (Kind.SOURCE, Kind.TEST)][:_MOST_LEADERS]


def _search(
    root: Path, task: str, paths: Sequence[str], commits: Sequence[history.Commit]
) -> tuple[history.Messages, Scores]:
    messages = history.Messages(commits, clues_in(task))
    matches = files.search(root, messages.terms, paths)
    # A plain word such as "add" may be all that names the code.
    if not matches and (plain := clues_in(task, every_word=True)) != messages.clues:
        messages = history.Messages(commits, plain)
        matches = files.search(root, messages.terms, paths)
    return messages, matches


def _best_of_each_kind(scores: Scores, protected: Protected) -> Iterator[str]:
    """Yield the best files of each kind, so that tests or pages cannot crowd the source out."""
    room = dict.fromkeys(Kind, _MOST_OF_OTHER_KINDS) | {Kind.SOURCE: _MOST_SOURCE}
    for path in sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_MATCHES_SEEN]:
        kind = kind_of(path)
        if room[kind] and path not in protected:
            room[kind] -= 1
            yield path
        if not room[Kind.SOURCE]:
            return


def _from_history(
    commits: Sequence[history.Commit], messages: history.Messages
) -> dict[str, Scores]:
    """Score each kind by its own commits, or a week of work on the docs would age all source."""
    found: dict[str, dict[str, float]] = {}
    for own in history.of_each_kind(commits):
        for name, amounts in {
            "named commit": history.named(own, messages.clues.commit_ids),
            "habit": history.by_habit(own, messages),
            "precedents": history.alike(own, messages),
            "follow-up": history.alike_lately(own, messages),
            "lately": history.lately(own),
        }.items():
            found.setdefault(name, {}).update(amounts)
    return dict(found)


def _from_source(root: Path, messages: history.Messages, so_far: Signals) -> dict[str, Scores]:
    source = [path for path in _best_first(_combined(so_far)) if kind_of(path) is Kind.SOURCE]
    contents = {path: peek(root, path, files.BYTES_READ) for path in source[:_MOST_SOURCE]}
    apparent = files.apparent_definitions(contents, messages.clues)
    definers = list(apparent)[: _MOST_READ_CLOSELY // 4]
    best = list(dict.fromkeys([*definers, *contents]))[:_MOST_READ_CLOSELY]
    shortlist = {path: contents[path] for path in best}
    words, pairs = files.read_closely(shortlist, messages.weights, messages.clues.pairs)
    defines = files.defines(shortlist, apparent, messages.clues)
    return {"words": words, "pairs": pairs, "defines": defines}


# Which of the scored files are listed, and in what order

Groups = dict[Kind, list[str]]

_MOST_FILES = 10
_ROOM = {Kind.SOURCE: 6, Kind.TEST: 2, Kind.OTHER: 1, Kind.DOCS: 1}
_MOST_BEFORE_SOURCE = 3
# The share of the best fit that a file needs to be listed. Source needs far less.
_BEHIND = 0.4
_FAR_BEHIND = 0.08
_USUALLY = 0.5
_CHANGELOG_SHARE = 0.4
# How a page's or a config file's fit must compare with the best source's to come before it.
_TIMES_FOR_A_PAGE = {Pages.ASKED_FOR: 0.7, Pages.SPOKEN_OF: 1.1}
_WELL_AHEAD = 3.0
_TIMES_AHEAD = 3.0
# Only source is read closely, and the rest says nothing of how well a file fits the task.
_WITHIN_A_KIND = ("words", "pairs", "defines", "lately", "companions", "side code")


def _listed(
    clues: Clues, signals: Signals, paths: Sequence[str], protected: Protected
) -> list[str]:
    fit = _scores(signals, without=(*_WITHIN_A_KIND, "mentioned"))
    groups = _with_own_test(_grouped(signals, fit), paths, protected)
    first = _before_source(clues, groups, fit, signals["mentioned"])
    return _in_their_room(first, groups, signals["mentioned"])


def _scores(signals: Signals, without: Container[str] = ()) -> Scores:
    scores = _combined({name: each for name, each in signals.items() if name not in without})
    # A changelog has the words of every task, and is in most commits.
    for path in filter(files.is_changelog, scores):
        if not signals["file name"].get(path):
            scores[path] *= _CHANGELOG_SHARE
    return scores


def _grouped(signals: Signals, fit: Scores) -> Groups:
    """Return each kind's files, the best first. A poor fit stays if named or a companion."""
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
    for path in filter(is_listed, _best_first(_scores(signals))):
        groups[kind_of(path)].append(path)
    return groups


def _best_source(fit: Scores) -> float:
    return max((fit[path] for path in fit if kind_of(path) is Kind.SOURCE), default=0)


def _before_source(clues: Clues, groups: Groups, fit: Scores, named: Scores) -> list[str]:
    """Return the config files and pages that the task is about. Tests never precede source."""
    if any(named.get(path, 0) >= 1 for path in groups[Kind.SOURCE]):
        return []
    rest = [*groups[Kind.OTHER], *groups[Kind.DOCS]]
    # A file that is named further down, as in "and note it in CHANGES.md", is a side job.
    if in_headline := mentioned(clues.text.partition("\n")[0], rest):
        return [path for path in rest if path in in_headline][:_MOST_BEFORE_SOURCE]
    source = _best_source(fit)
    ahead = {p: fit[p] for p in rest if fit.get(p, 0) > _to_beat(source, kind_of(p), clues)}
    return _best_first(ahead)[:_MOST_BEFORE_SOURCE]


def _to_beat(source: float, kind: Kind, clues: Clues) -> float:
    """Return the fit that puts a file before the best source. A small repo has small scores."""
    if kind is Kind.DOCS and clues.pages is Pages.NOT_MEANT:
        return math.inf
    if kind is Kind.DOCS and clues.pages in _TIMES_FOR_A_PAGE:
        return source * _TIMES_FOR_A_PAGE[clues.pages]
    return min(source + _WELL_AHEAD, source * _TIMES_AHEAD)


def _in_their_room(first: list[str], groups: Groups, named: Container[str]) -> list[str]:
    """Return the list. Each kind has its own room, so that source cannot push its tests off."""
    in_order = dict.fromkeys([*first, *(path for kind in Kind for path in groups[kind])])
    with_room = [path for kind in Kind for path in groups[kind][: _ROOM[kind]]]
    by_claim = [*(path for path in in_order if path in named), *first, *with_room]
    kept = list(dict.fromkeys(by_claim))[:_MOST_FILES]
    return [path for path in in_order if path in kept]


def _with_own_test(groups: Groups, paths: Sequence[str], protected: Protected) -> Groups:
    """Put the test that is named for the leading source file first, whatever it scored."""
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
