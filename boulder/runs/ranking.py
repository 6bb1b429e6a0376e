"""Which files a task most likely concerns.

Five things count: a mention of the file, the task's terms in it, its name, its kind, and how
lately it changed. Source is listed first, then tests, then other files, then docs.
"""

import logging
import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path, PurePosixPath

from boulder.errors import BoulderError
from boulder.languages import is_code, is_test
from boulder.repo.files import peek
from boulder.repo.git import Git
from boulder.repo.limits import KIB
from boulder.repo.patterns import Protected

_log = logging.getLogger(__name__)
Scores = Mapping[str, float]

_WEIGHTS = {"mention": 20.0, "terms": 3.0, "name": 3.0, "recency": 1.6, "side code": -1.8}
_LONGEST_TASK = 32_000
_MOST_CANDIDATES = 2_000
_GENERATED = re.compile(r"(?:\.(?:lock|sum|min\.js|min\.css|map|snap|svg)|-lock\.(?:json|yaml))$")


def rank(
    root: Path, task: str, paths: Sequence[str], git: Git | None, protected: Protected
) -> list[str]:
    """Return the likely files among `paths`, in the order to read them. None is protected."""
    task = _shortened(unicodedata.normalize("NFC", task).strip())
    headline = task.partition("\n")[0]
    paths = [path for path in paths if not _GENERATED.search(path)]
    mentions = mentioned(task.lower(), paths)
    # A plain word such as "add" may be all that names the code.
    matches = _search(root, _terms(task), paths) or _search(root, _words(task), paths)
    best = [*mentions, *_best_first(matches)[:_MOST_CANDIDATES]]
    candidates = [path for path in dict.fromkeys(best) if path not in protected]
    stems, recency = _stems(task), _recency(git) if git else {}
    signals = {
        path: {
            "mention": mentions.get(path, 0),
            "terms": matches.get(path, 0),
            "name": _name_match(path, stems),
            "recency": recency.get(path, 0),
            "side code": _is_side_code(path, headline),
        }
        for path in candidates
    }
    scores = {path: _score(path, signals[path], _WEIGHTS) for path in candidates}
    # Only what a file says is compared across kinds.
    fit = {path: _score(path, signals[path], ("terms", "name")) for path in candidates}

    groups = _grouped(scores, fit, mentions)
    if groups[Kind.SOURCE]:
        own_tests = [p for p in _tests_of(groups[Kind.SOURCE][0], paths) if p not in protected]
        groups[Kind.TEST] = list(dict.fromkeys([*own_tests[:1], *groups[Kind.TEST]]))
    listed = _listed(_before_source(headline, groups, fit, mentions), groups, mentions)
    for path in listed:
        _log.debug("likely file %s: %s", path, signals.get(path))
    return listed


def _score(path: str, signals: Scores, counted: Iterable[str]) -> float:
    score = sum(_WEIGHTS[name] * math.log1p(signals[name]) for name in counted)
    if _CHANGELOG.search(path) and not signals["name"]:
        return 0.4 * score  # a changelog has the words of every task
    return score


def _best_first(scores: Scores) -> list[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))


def _shortened(task: str) -> str:
    """Keep both ends of a long paste: the request, and the end of its traceback."""
    if len(task) <= _LONGEST_TASK:
        return task
    return f"{task[: _LONGEST_TASK // 2]}\n{task[-_LONGEST_TASK // 2 :]}"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


# Mentions

# Python prints the innermost frame last. The others print it first, as `path:line`.
_PYTHON_FRAME = re.compile(r'", line \d')
_OTHER_FRAME = re.compile(r":\d")
_PATH_END = re.compile(r"[^\s\"'`(<\[]*$")
_INSTALLED = re.compile(r"(?:site-packages|dist-packages|node_modules|lib/python[\d.]+)/")
_LONGEST_PATH = 300
_INNERMOST_FRAME = 2.5


def mentioned(text: str, paths: Sequence[str]) -> dict[str, float]:
    """Score the files that lower-case text names: 1 each, and more for the innermost frame.

    Files that a mention fits equally well, as all `index.ts` may, share it.
    """
    text = text.replace("\\", "/")
    found: dict[str, float] = {}
    frames: list[tuple[int, list[str]]] = []
    for name, namesakes in _by_name(text, paths).items():
        whole_name = rf"(?<![a-z0-9_.-]){re.escape(name)}(?![a-z0-9_]|\.[a-z])"
        meant_by: dict[str, list[str]] = {}
        for match in re.finditer(whole_name, text):
            before = text[max(0, match.start() - _LONGEST_PATH) : match.start()]
            folders = _PATH_END.findall(before)[0].rpartition("/")[0].lstrip("./")
            if folders not in meant_by:
                meant_by[folders] = _closest(folders, namesakes)
            meant = meant_by[folders]
            found |= {path: max(1 / len(meant), found.get(path, 0)) for path in meant}
            if meant and _PYTHON_FRAME.match(text, match.end()):
                frames.append((-match.start(), meant))
            elif meant and _OTHER_FRAME.match(text, match.end()):
                frames.append((match.start(), meant))
    if frames:
        for path in min(frames)[1]:
            found[path] *= _INNERMOST_FRAME
    return found


def _by_name(text: str, paths: Sequence[str]) -> dict[str, list[str]]:
    namesakes = defaultdict(list)
    # Most files are passed over by their ending alone. A Makefile has no suffix.
    endings = tuple(set(re.findall(r"\.[a-z0-9]+|\Bfile", text)))
    for path in paths:
        if path.lower().endswith(endings):
            name = _folded(path.rpartition("/")[2])
            if name in text and name != "file":
                namesakes[name].append(path)
    return namesakes


def _closest(folders: str, namesakes: list[str]) -> list[str]:
    """Return the files whose folders agree best with these. Another library's path fits none."""
    written = [folder for folder in reversed(folders.split("/")) if folder]
    is_installed = _INSTALLED.search(f"{folders}/") is not None
    fits = {}
    for path in namesakes:
        own = _folded(path).split("/")[-2::-1]
        agreeing = len(os.path.commonprefix([written, own]))  # noqa: RUF071 (lists)
        if agreeing or not written or not (own or is_installed):
            fits[path] = (agreeing, agreeing == len(own))
    best = max(fits.values(), default=None)
    return [path for path, fit in fits.items() if fit == best]


# Terms

_STOP_WORD = re.compile(
    "about|add|after|all|also|and|any|are|been|but|can|chore|could|did|does|doesn|don|each|feat|"
    "fix|fixed|fixes|for|from|had|has|have|how|into|its|just|make|more|not|now|only|our|out|"
    "refactor|should|since|some|such|than|that|the|their|them|then|there|these|they|this|those|"
    "use|used|using|was|were|what|when|where|which|while|why|will|with|without|would|you"
)
_WORD = re.compile(r"[가-힣]{2,}|[^\W가-힣]{3,}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z가-힣]+|[가-힣]+|\d+")
_PARTICLE = re.compile(r"(?<=[가-힣]{2})(?:에서|으로|하기|하는|해줘|[은는이가을를의에로와과도])$")
_ENDING = re.compile(
    r"(?<=[a-z]{4})(?:ations?|ions?|ing|ies|ers?|ed|es|s|e|y)$|(?<=^[a-z]{2}[^s])s$"
)
_COMPOUND = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_NOT_PROSE = re.compile(r"https?://\S+|(?m:^[A-Z][\w-]{1,20}-[Bb]y: .*)|\b[0-9a-f]{7,64}\b|\b\d+\b")
_AS_CODE = re.compile(
    r"`([^`\n]{1,200})`|\b(\w+)\(|, in (\w+)|(?<=\w)(?:\.|::|#)(\w+)|\bat (\w+) \(", re.ASCII
)
_QUOTED = re.compile(r'["`“]([^"`”\n]{8,120})["`”]|(?:Error|Exception|panic): ([^\n]{8,120})')
_OF_A_RELEASE = "bump|chore|cut|for|prep|prepare|release|start|to|version"
_RELEASE = re.compile(
    rf"(?i)(?:(?:{_OF_A_RELEASE})\W+)*v?\d+\.\d\S*(?: (?:{_OF_A_RELEASE}|\(#\d+\)))*"
)
_BYTES_READ = 256 * KIB


def prose_of(task: str) -> str:
    """Return the task without its links, trailers, ids and numbers."""
    # "Release 2.1" changes the version. "Crash in 2.1" does not.
    if _RELEASE.fullmatch(task.partition("\n")[0].strip()):
        task = f"version {task}"
    return _NOT_PROSE.sub(" ", task)


def _words(task: str, word: re.Pattern[str] = _WORD) -> dict[str, float]:
    """Return the weight of each word. Those of the first line count double."""
    prose = prose_of(task)
    headline = prose.partition("\n")[0]
    return dict.fromkeys(word.findall(prose), 1.0) | dict.fromkeys(word.findall(headline), 2.0)


def _stems(task: str) -> dict[str, float]:
    """Return the weight of each word's stem, with names split into their parts."""
    words = sorted(_words(task, _PART).items(), key=lambda item: item[1])
    return {_stem(word): weight for word, weight in words if not _STOP_WORD.fullmatch(word.lower())}


def _stem(word: str) -> str:
    """Return what all forms of a word start with, so that "parsing" meets `parse`."""
    return _ENDING.sub("", _PARTICLE.sub("", word.lower()))


def _terms(task: str) -> dict[str, float]:
    """Return what to search files for: stems, names as they are written, and quoted messages."""
    prose = prose_of(task)
    as_code = set(_WORD.findall(" ".join(map("".join, _AS_CODE.findall(prose)))))
    terms: dict[str, float] = {}

    def add(term: str, weight: float) -> None:
        terms[term] = max(weight, terms.get(term, 0))

    for word, weight in _words(task).items():
        is_compound = _COMPOUND.search(word)
        if is_compound or word in as_code:
            add(word, weight * 2)
        elif not _STOP_WORD.fullmatch(word.lower()):
            add(_stem(word), weight)
        for part in _PART.findall(word) if is_compound else []:
            if len(part) > 2 and not _STOP_WORD.fullmatch(part.lower()):
                add(_stem(part), weight / 2)
    quoted = ["".join(groups).strip() for groups in _QUOTED.findall(prose)]
    for message in [text for text in quoted if " " in text][:4]:
        add(message, 2)
    return terms


def _search(root: Path, weights: Scores, paths: Sequence[str]) -> Scores:
    """Score each file that has any of the terms in its text or path, as BM25 does."""
    # Each term is one more search of every file, so a large repo gets fewer.
    most = 24 if len(paths) > 2_000 else 48
    terms = sorted(weights, key=lambda term: -weights[term])[:most]
    needles = [term.lower().encode(errors="replace") for term in terms]
    counts, sizes = {}, {}
    for path in paths if terms else []:
        content = peek(root, path, _BYTES_READ)
        if 0 in content:
            content = b""
        name = f"\n{_folded(path)}".encode(errors="replace")
        # A term in the path counts five times.
        found = list(map((content.lower() + name * 5).count, needles))
        if any(found):
            counts[path], sizes[path] = found, len(content)
    if not counts:
        return {}

    worths = []
    for term, column in zip(terms, zip(*counts.values(), strict=True), strict=True):
        having = len(column) - column.count(0)
        worths.append(weights[term] * math.log(1 + (len(paths) - having + 0.5) / (having + 0.5)))
    usual_size = sum(sizes.values()) / len(sizes) or 1
    scores = {}
    for path, found in counts.items():
        half = 3 * (0.6 + 0.4 * sizes[path] / usual_size)  # the count that gives half the worth
        scores[path] = sum(w * n / (n + half) for w, n in zip(worths, found, strict=True) if n)
    return scores


# File names

_STOCK_NAMES = {"__init__", "index", "lib", "main", "mod", "src"}


def _name_match(path: str, stems: Scores) -> float:
    """Return how much of the file's name the task has. A `cache/index.ts` goes by `cache` too."""
    *folders, file_name = unicodedata.normalize("NFC", path).split("/")
    names = [file_name.partition(".")[0]]
    while folders and names[-1] in _STOCK_NAMES:
        names.append(folders.pop())
    weights = [stems.get(_stem(name), 0) for name in names]
    for parts in filter(None, map(_PART.findall, names)):
        weights.append(sum(stems.get(_stem(part), 0) for part in parts) / len(parts))
    return max(weights) / 2


# Recency

_MOST_COMMITS = 1_000
_MOST_FILES_IN_COMMIT = 30  # a sweep over more says nothing about any of them


def _recency(git: Git) -> Scores:
    """Score files by how lately and how often they changed."""
    try:
        ids = git.run("rev-list", f"-{_MOST_COMMITS}", "--no-merges", "HEAD", "--")
        shape = ("-r", "-z", "--name-only", "--no-renames", "--format=%x00/")
        log = git.run("diff-tree", "--stdin", *shape, stdin=ids)
    except BoulderError as error:
        # Before the first commit there is no history, and a partial clone may lack the old trees.
        _log.debug("ranking without history: %s", error.id)
        return {}
    scores: dict[str, float] = defaultdict(float)
    # Each kind ages by its own commits, or a week of work on the docs would age all source.
    ages: Counter[Kind] = Counter()
    for commit in os.fsdecode(log).split("\0/\0\n")[1:]:
        files = list(filter(None, commit.split("\0")))
        if len(files) > _MOST_FILES_IN_COMMIT:
            continue
        kinds = list(map(_kind_of, files))
        ages.update(set(kinds))
        for path, kind in zip(files, kinds, strict=True):
            scores[path] += 1 / ages[kind] / math.sqrt(kinds.count(kind))
    return scores


# Kinds, and the order of the list


class Kind(Enum):
    SOURCE = auto()
    TEST = auto()
    OTHER = auto()
    DOCS = auto()


Groups = dict[Kind, list[str]]

_DOCS = re.compile(r"(?i)\.(?:mdx?|markdown|rst|adoc)$|(?:^|/)(?:docs?/|readme(?:\.txt)?$)")
_CHANGELOG = re.compile(r"(?i)(?:^|/)(?:change(?:s|log)|history|news)(?:\.(?:md|rst|txt))?$")
_SIDE_FOLDER = re.compile(
    r"(?:^|/)(?:examples?|samples?|bench(?:es|marks?)?|docs|vendor|third_party|dist|testdata)/"
)
_ABOUT_TYPES = re.compile(r"(?i)\b(?:types?|typings?|typescript|ts)\b")
_PAGES = "docs?|documentation|readme|change ?log|release notes|manual|guide|tutorial|faq"
_ABOUT_DOCS = re.compile(rf"(?i)\b(?:{_PAGES})\b", re.ASCII)
_ASKS_FOR_DOCS = re.compile(
    rf"(?i)\bthe (?:{_PAGES})\b|문서|리드미|설명서|가이드|변경 ?(?:이력|내역)", re.ASCII
)
_ABOUT_COMMENTS = re.compile(r"(?i)\b(?:doc ?strings?|(?:js|ts|java|go|rust)doc|comments?)\b|주석")
_MOST_FILES = 10
_MOST_OF_KIND = {Kind.SOURCE: 6, Kind.TEST: 2, Kind.OTHER: 1, Kind.DOCS: 1}
_MOST_BEFORE_SOURCE = 3


@cache
def _kind_of(path: str) -> Kind:
    if is_test(path):
        return Kind.TEST
    if is_code(path):
        return Kind.SOURCE
    if _DOCS.search(path) or _CHANGELOG.search(path):
        return Kind.DOCS
    return Kind.OTHER


def _is_side_code(path: str, headline: str) -> bool:
    """Tell whether this is an example, benchmark or type declaration that the task is not about."""
    if path.endswith((".d.ts", ".d.mts", ".d.cts")) and not _ABOUT_TYPES.search(headline):
        return True
    if not (_SIDE_FOLDER.search(path) and is_code(path)):
        return False
    return _stem(path.partition("/")[0]) not in map(_stem, _PART.findall(headline))


def _grouped(scores: Scores, fit: Scores, mentions: Scores) -> Groups:
    """Return each kind's files, the best first, without those that hardly fit."""
    best, best_source = max(fit.values(), default=0), _best_source_fit(fit)
    groups: Groups = {kind: [] for kind in Kind}
    for path in _best_first(scores):
        kind = _kind_of(path)
        least = 0.08 * best_source if kind is Kind.SOURCE else 0.4 * best
        if path in mentions or fit[path] > least:
            groups[kind].append(path)
    return groups


def _best_source_fit(fit: Scores) -> float:
    return max((fit[path] for path in fit if _kind_of(path) is Kind.SOURCE), default=0)


def _tests_of(module: str, paths: Sequence[str]) -> list[str]:
    """Return the tests that are named for a module, the nearest first."""
    stem, folders = PurePosixPath(module).stem, set(module.split("/"))
    name = re.compile(rf"(?:^|/)(?:test_)?{re.escape(stem)}(?:[_.](?:test|spec)|Tests?)?\.\w+$")
    tests = [path for path in paths if stem in path and name.search(path) and is_test(path)]
    return sorted(tests, key=lambda path: -len(folders.intersection(path.split("/"))))


def _before_source(headline: str, groups: Groups, fit: Scores, mentions: Scores) -> list[str]:
    """Return the config files and pages that the task is about."""
    if any(mentions.get(path, 0) >= 1 for path in groups[Kind.SOURCE]):
        return []
    rest = [*groups[Kind.OTHER], *groups[Kind.DOCS]]
    # A file that is named further down, as in "and note it in CHANGES.md", is a side job.
    if in_headline := mentioned(headline.lower(), rest):
        return [path for path in rest if path in in_headline][:_MOST_BEFORE_SOURCE]
    source = _best_source_fit(fit)
    ahead = {p: fit[p] for p in rest if fit[p] > _fit_to_lead(_kind_of(p), source, headline)}
    return _best_first(ahead)[:_MOST_BEFORE_SOURCE]


def _fit_to_lead(kind: Kind, source: float, headline: str) -> float:
    """Return the fit that puts a file of this kind before the best source, which fits `source`."""
    if kind is Kind.DOCS and _ABOUT_COMMENTS.search(headline):
        return math.inf
    if kind is Kind.DOCS and _ASKS_FOR_DOCS.search(headline):
        return source * 0.7
    # A bare `docs:` is as often about comments in source.
    if kind is Kind.DOCS and _ABOUT_DOCS.search(headline):
        return source * 1.1
    return min(source + 4, source * 3)  # a small repo has small scores


def _listed(first: list[str], groups: Groups, mentions: Scores) -> list[str]:
    """Return the list. Each kind has places of its own, so source cannot push its tests off."""
    in_order = dict.fromkeys([*first, *(path for kind in Kind for path in groups[kind])])
    placed = [path for kind in Kind for path in groups[kind][: _MOST_OF_KIND[kind]]]
    by_priority = [*(path for path in in_order if path in mentions), *first, *placed]
    kept = list(dict.fromkeys(by_priority))[:_MOST_FILES]
    return [path for path in in_order if path in kept]
