"""What a file itself says for a task: its kind, its text, its name and what it defines."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from enum import Enum, auto
from itertools import islice, pairwise
from pathlib import Path

from boulder.languages import is_code, is_test
from boulder.languages.source import parse
from boulder.repo.files import peek
from boulder.repo.limits import KIB
from boulder.runs.ranking.clues import Clues, folded, stem, stems_in

Scores = Mapping[str, float]


# Kinds

_DOCS = re.compile(r"(?i)\.(?:mdx?|markdown|rst|adoc)$|(?:^|/)(?:docs?/|readme(?:\.txt)?$)")
_CHANGELOG = re.compile(r"(?i)(?:^|/)(?:change(?:s|log)|history|news)(?:\.(?:md|rst|txt))?$")
_GENERATED = tuple(".lock -lock.json -lock.yaml .sum .min.js .min.css .map .snap .svg".split())  # noqa: SIM905
_SIDE_FOLDER = re.compile(
    r"(?:^|/)(?:examples?|samples?|bench(?:es|marks?)?|docs|vendor|third_party|dist|testdata)/"
)


class Kind(Enum):
    """The groups in which likely files are listed, in their order."""

    SOURCE = auto()
    TEST = auto()
    OTHER = auto()
    DOCS = auto()


def kind_of(path: str) -> Kind:
    if is_test(path):
        return Kind.TEST
    if is_code(path):
        return Kind.SOURCE
    if _DOCS.search(path) or is_changelog(path):
        return Kind.DOCS
    return Kind.OTHER


def is_changelog(path: str) -> bool:
    return _CHANGELOG.search(path) is not None


def is_generated(path: str) -> bool:
    return path.endswith(_GENERATED)


def _is_side_code(path: str) -> bool:
    """Tell whether this code shows, times or serves the product, and is not the product."""
    return _SIDE_FOLDER.search(path) is not None and is_code(path)


# The one search of every file

BYTES_READ = 256 * KIB
# Each term is one more search of every file, so a large repo gets fewer.
_MOST_TERMS = 48
_MOST_TERMS_IF_LARGE = 24
_LARGE = 2_000
_SATURATION = 3.0
_LENGTH_EFFECT = 0.4
_IN_PATH = 5


def search(root: Path, weights: Mapping[str, float], paths: Sequence[str]) -> Scores:
    """Score the files that have any of the terms, much as BM25 does. The first terms are kept."""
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
    """Return BM25's inverse document frequency."""
    return math.log(1 + (among - having + 0.5) / (having + 0.5))


def _count(
    root: Path, terms: list[str], paths: Sequence[str]
) -> tuple[dict[str, list[int]], dict[str, int]]:
    """Return the counts and the size of each file that has any term."""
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


# Names and folders

_NAMED_BY_ITS_FOLDER = {"__init__", "index", "lib", "main", "mod", "src"}
_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
_ABOUT_TYPES = {"type", "typing", "typescript", "ts"}


def named_for(weights: Mapping[str, float], paths: Sequence[str]) -> Scores:
    """Score each file by the share of the words in its name that the task has."""

    def share(name: str) -> float:
        parts = [weights.get(word, 0) for word in stems_in(name)]
        return max(sum(parts) / max(len(parts), 1), weights.get(stem(name), 0)) / 2

    return {path: max(map(share, _names(path))) for path in paths}


def in_path(weights: Mapping[str, float], paths: Sequence[str]) -> Scores:
    """Score the task's words in each path. A folder that all paths are in counts for little."""
    shared = {path: sorted(weights.keys() & stems_in(path.rsplit(".", 1)[0])) for path in paths}
    spread = Counter(word for own in shared.values() for word in own)
    return {
        path: sum(weights[word] * rarity(spread[word], len(paths)) for word in own) / 2
        for path, own in shared.items()
    }


def in_scope(clues: Clues, paths: Sequence[str]) -> Scores:
    """Score each path by the share of the scope's words that it has."""
    wanted = set(stems_in(clues.scope))
    if not wanted:
        return {}
    return {path: len(wanted.intersection(stems_in(path))) / len(wanted) for path in paths}


def side_code(clues: Clues, paths: Sequence[str]) -> Scores:
    """Mark examples, benchmarks and type declarations, unless the headline is about them."""
    headline = set(stems_in(clues.text.partition("\n")[0]))

    def is_aside(path: str) -> bool:
        if path.endswith(_DECLARATIONS) and headline.isdisjoint(_ABOUT_TYPES):
            return True
        return _is_side_code(path) and stem(path.partition("/")[0]) not in headline

    return dict.fromkeys(filter(is_aside, paths), 1.0)


def _names(path: str) -> list[str]:
    """Return the names that a file goes by: `cache/index.ts` goes by `cache` too."""
    *folders, file_name = path.split("/")
    names = [file_name.partition(".")[0]]
    while folders and names[-1] in _NAMED_BY_ITS_FOLDER:
        names.append(folders.pop())
    return names


# A close reading of the best candidates

# Among files that all have a word, the one that has it far more often is the one about it.
_WORD_SATURATION = 12.0
_WORD_LENGTH_EFFECT = 0.6


def read_closely(
    contents: Mapping[str, bytes], weights: Mapping[str, float], pairs: Set[tuple[str, str]]
) -> tuple[Scores, Scores]:
    """Score each file by the task's whole words, and by its pairs, such as "keep alive"."""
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
        half = _WORD_SATURATION * (
            1 - _WORD_LENGTH_EFFECT + _WORD_LENGTH_EFFECT * own.total() / usual_length
        )
        scores[path] = sum(worth[word] * own[word] / (own[word] + half) for word in worth)
    return scores


def _by_pairs(found: Mapping[str, list[tuple[str, str]]], weights: Mapping[str, float]) -> Scores:
    spread = Counter(pair for own in found.values() for pair in own)
    return {
        path: sum((weights[a] + weights[b]) / spread[a, b] for a, b in own)
        for path, own in found.items()
    }


# Definitions, which count for more than uses

_BEFORE_A_NEW_NAME = re.compile(
    rb"(?:\b(?:def|class|function\*?|func(?: \(.*\))?|fn|fun|struct|interface|enum|trait|type)"
    rb"|^(?:export )?const|^\s*(?:public|private|protected|static|async)\b[^=(]*) $"
)
_MOST_BYTES_PARSED = 512 * KIB
_MOST_NAMES = 12
_MOST_USES_SEEN = 20
_LONGEST_LINE = 200
_CAPITALIZED = 0.5
_PLAIN_WORD = 0.2


def apparent_definitions(contents: Mapping[str, bytes], clues: Clues) -> dict[str, set[str]]:
    """Return which of the task's names each file seems to define, without parsing it."""
    names = [term for term in clues.terms if term in clues.names][:_MOST_NAMES]
    seeming = {path: _seems_to_define(content, names) for path, content in contents.items()}
    return {path: own for path, own in seeming.items() if own}


def defines(
    contents: Mapping[str, bytes], apparent: Mapping[str, set[str]], clues: Clues
) -> Scores:
    """Score each file by the task's names that it defines, or seems to if it is not parsed."""
    defined = {path: {name: clues.names[name] for name in own} for path, own in apparent.items()}
    for path, names in _parsed(contents):
        defined[path] = {name.lower(): weight for name in names if (weight := _weight(clues, name))}
    definers = Counter(name for own in defined.values() for name in own)
    return {
        path: sum(own[name] / definers[name] for name in sorted(own))
        for path, own in defined.items()
    }


def _weight(clues: Clues, name: str) -> float:
    """Return a name's weight. A word in prose must be spelled just so, and capitals count more."""
    in_prose = clues.words.get(name, 0) * (_PLAIN_WORD if name.islower() else _CAPITALIZED)
    return clues.names.get(name.lower(), in_prose)


def _seems_to_define(content: bytes, names: list[str]) -> set[str]:
    content = content.lower()
    found = set()
    for name in names:
        for use in islice(re.finditer(re.escape(name.encode()) + rb"\b", content), _MOST_USES_SEEN):
            before = content[max(0, use.start() - _LONGEST_LINE) : use.start()]
            if _BEFORE_A_NEW_NAME.search(before.rpartition(b"\n")[2]):
                found.add(name)
                break
    return found


def _parsed(contents: Mapping[str, bytes]) -> Iterator[tuple[str, list[str]]]:
    budget = _MOST_BYTES_PARSED
    for path, content in contents.items():
        if len(content) <= budget and (source := parse(path, content)):
            budget -= len(content)
            yield path, [definition.name for definition in source.definitions]
