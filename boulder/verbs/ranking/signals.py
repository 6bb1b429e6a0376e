"""What speaks for each file. The cheap signals choose the few files that get the costly ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from boulder.repo.git import Git
from boulder.repo.listing import peek
from boulder.repo.patterns import Protected
from boulder.verbs.ranking import commits, names, precedents
from boulder.verbs.ranking.clues import Clues, clues_in
from boulder.verbs.ranking.definitions import defines, glance
from boulder.verbs.ranking.kinds import Kind, is_generated, kind_of
from boulder.verbs.ranking.mentions import mentioned
from boulder.verbs.ranking.reading import read_closely
from boulder.verbs.ranking.search import BYTES_READ, search
from boulder.verbs.ranking.weights import Scores, Signals, best_first, combined

_MOST_MATCHES_SEEN = 2_000
_MOST_SOURCE = 200
_MOST_OF_OTHER_KINDS = 20
_MOST_READ_CLOSELY = 16
_MOST_LEADERS = 3


def gather(
    root: Path, task: str, paths: Sequence[str], git: Git | None, protected: Protected
) -> tuple[Clues, Signals]:
    """Each signal is 0 or more for a file, and none has a protected one."""
    paths = [path for path in paths if not is_generated(path)]
    history = commits.recent_commits(git, paths, protected) if git else []
    messages, matches = _search(root, task, paths, history)
    clues = messages.clues
    named = mentioned(clues.text, paths)
    signals: dict[str, Scores] = {
        "mentioned": {path: share for path, share in named.items() if path not in protected},
        "terms": {path: matches[path] for path in _best_of_each_kind(matches, protected)},
        **_from_history(history, messages),
    }
    candidates = sorted(combined(signals))
    signals |= {
        "file name": names.named_for(messages.weights, candidates),
        "path": names.in_path(messages.weights, candidates),
        "scope": names.in_scope(clues, candidates),
        "sideline": names.sidelines(clues, candidates),
    }
    signals |= _from_source(root, messages, signals)
    return clues, signals | {"companions": commits.companions(history, _leaders(signals))}


def _leaders(signals: Signals) -> list[str]:
    """The best code that the task speaks of, and that was not merely changed lately."""
    spoken_of = signals["terms"].keys() | signals["mentioned"].keys()
    best = (path for path in best_first(combined(signals)) if path in spoken_of)
    return [path for path in best if kind_of(path) in (Kind.SOURCE, Kind.TEST)][:_MOST_LEADERS]


def _search(
    root: Path, task: str, paths: Sequence[str], history: Sequence[commits.Commit]
) -> tuple[precedents.Messages, Scores]:
    messages = precedents.Messages(history, clues_in(task))
    matches = search(root, messages.terms, paths)
    # A plain word such as "add" may be all that names the code.
    if not matches and (plain := clues_in(task, every_word=True)) != messages.clues:
        messages = precedents.Messages(history, plain)
        matches = search(root, messages.terms, paths)
    return messages, matches


def _best_of_each_kind(scores: Scores, protected: Protected) -> Iterator[str]:
    """Each kind has its own room, so that many tests or pages cannot crowd the source out."""
    room = dict.fromkeys(Kind, _MOST_OF_OTHER_KINDS) | {Kind.SOURCE: _MOST_SOURCE}
    for path in sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_MATCHES_SEEN]:
        kind = kind_of(path)
        if room[kind] and path not in protected:
            room[kind] -= 1
            yield path
        if not room[Kind.SOURCE]:
            return


def _from_history(
    history: Sequence[commits.Commit], messages: precedents.Messages
) -> dict[str, Scores]:
    """Each kind has its own history, or a week of work on the docs would age all source."""
    found: dict[str, dict[str, float]] = {}
    for own in commits.of_each_kind(history):
        for name, amounts in {
            "named commit": commits.named(own, messages.clues.commit_ids),
            "habit": precedents.by_habit(own, messages),
            "precedents": precedents.alike(own, messages),
            "follow-up": precedents.alike_lately(own, messages),
            "lately": commits.lately(own),
        }.items():
            found.setdefault(name, {}).update(amounts)
    return dict(found)


def _from_source(root: Path, messages: precedents.Messages, so_far: Signals) -> dict[str, Scores]:
    source = [path for path in best_first(combined(so_far)) if kind_of(path) is Kind.SOURCE]
    contents = {path: peek(root, path, BYTES_READ) for path in source[:_MOST_SOURCE]}
    glanced = glance(contents, messages.clues)
    definers = list(glanced)[: _MOST_READ_CLOSELY // 4]
    best = list(dict.fromkeys([*definers, *contents]))[:_MOST_READ_CLOSELY]
    shortlist = {path: contents[path] for path in best}
    words, pairs = read_closely(shortlist, messages.weights, messages.clues.pairs)
    return {"words": words, "pairs": pairs, "defines": defines(shortlist, glanced, messages.clues)}
