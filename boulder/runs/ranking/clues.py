"""What a task says that may lead to a file: its words, names, quoted messages and paths."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

# Stems, by which `parseRules`, `parse_rule` and "parsing rules" meet

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z가-힣]+|[가-힣]+|\d+")
_PARTICLE = re.compile(r"(?<=[가-힣]{2})(?:에서|으로|하기|하는|해줘|[은는이가을를의에로와과도])$")
_ENDING = re.compile(
    r"(?<=[a-z]{4})(?:ations?|ions?|ing|ies|ers?|ed|es|s|e|y)$|(?<=^[a-z]{2}[^s])s$"
)


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return what all forms of a word start with."""
    return _ENDING.sub("", _PARTICLE.sub("", word.lower()))


def stems_in(text: str) -> list[str]:
    """Return the stems in order. Names are split at underscores, capitals and digits."""
    return list(map(stem, _PART.findall(unicodedata.normalize("NFC", text))))


# Clues

_STOP_WORD = re.compile(
    "about|add|after|all|also|and|any|are|been|but|can|chore|could|did|does|doesn|don|each|feat|"
    "fix|fixed|fixes|for|from|had|has|have|how|into|its|just|make|more|not|now|only|our|out|"
    "refactor|should|since|some|such|than|that|the|their|them|then|there|these|they|this|those|"
    "use|used|using|was|were|what|when|where|which|while|why|will|with|without|would|you"
)
_SHORT_STOP_WORDS = "an as at be by do if in is it no of on or so to up we"
_STOP_STEMS = {*stems_in(_STOP_WORD.pattern), *stems_in(_SHORT_STOP_WORDS)}
_WORD = re.compile(r"[가-힣]{2,}|[^\W가-힣]{3,}")
_ASCII_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COMPOUND = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_NOT_PROSE = re.compile(r"https?://\S+|(?m:^[A-Z][\w-]{1,20}-[Bb]y: .*)|\b[0-9a-f]{7,64}\b|\b\d+\b")
_AS_CODE = re.compile(
    r"`([^`\n]{1,200})`|\b(\w+)\(|, in (\w+)|(?<=\w)(?:\.|::|#)(\w+)|\bat (\w+) \(", re.ASCII
)
_PHRASE = re.compile(r'["`“]([^"`”\n]{8,120})["`”]|(?:Error|Exception|panic): ([^\n]{8,120})')
_PAGES = "docs?|documentation|readme|change ?log|release notes|manual|guide|tutorial|faq"
_ABOUT_DOCS = re.compile(rf"(?i)\b(?:{_PAGES})\b", re.ASCII)
_FOR_A_PAGE = re.compile(
    rf"(?i)\bthe (?:{_PAGES})\b|문서|리드미|설명서|가이드|변경 ?(?:이력|내역)", re.ASCII
)
_ABOUT_COMMENTS = re.compile(r"(?i)\b(?:doc ?strings?|(?:js|ts|java|go|rust)doc|comments?)\b|주석")
_SCOPE = re.compile(r"[a-z]+\(([^)]{1,80})\)!?: |([a-z][\w/.-]{0,80}): |\[([^]]{1,80})\] ")
_OF_A_RELEASE = "bump|chore|cut|for|prep|prepare|release|start|to|version"
_RELEASE = re.compile(
    rf"(?i)(?:(?:{_OF_A_RELEASE})\W+)*v?\d+\.\d\S*(?: (?:{_OF_A_RELEASE}|\(#\d+\)))*"
)
_COMMIT_ID = re.compile(r"\b[0-9a-f]{7,64}\b", re.ASCII)
_MOST_STEMS = 200
_LONGEST_TASK = 32_000
_IN_HEADLINE = 2.0
_AS_NAME = 2.0


class Pages(Enum):
    """What the headline says of the docs. A bare `docs:` is as often about comments in source."""

    ASKED_FOR = auto()
    SPOKEN_OF = auto()
    UNSAID = auto()
    NOT_MEANT = auto()


@dataclass(frozen=True)
class Clues:
    """What a task says, with a weight for each word. The headline is the task's first line."""

    text: str
    terms: dict[str, float]  # what files are searched for, the weightiest first
    names: dict[str, float]  # the words that are written as code
    words: dict[str, float]  # every word, as it is spelled
    stems: dict[str, float]  # the words' stems, with names split up
    pairs: set[tuple[str, str]]  # stems that stand side by side
    commit_ids: tuple[str, ...]
    scope: str  # as in `fix(parser): ...` or `parser: ...`
    pages: Pages


def clues_in(task: str, *, every_word: bool = False) -> Clues:
    """Return the task's clues. Stop words are left out unless `every_word` is set."""
    text = _both_ends(unicodedata.normalize("NFC", task).strip())
    prose = prose_of(text)
    headline = prose.partition("\n")[0]
    words = _weighed(prose, headline)
    names = {word.lower(): words[word] for word in _written_as_code(prose) if word in words}
    terms = _terms(words, names, every_word) | dict.fromkeys(_phrases(prose), _AS_NAME)
    stems = _stems(prose, headline, every_word)
    scope = _SCOPE.match(text)
    return Clues(
        text=text.lower(),
        terms=dict(Counter(terms).most_common()),
        names=names,
        words=words,
        stems=stems,
        pairs={(a, b) for a, b in pairwise(stems_in(prose)) if a in stems and b in stems},
        commit_ids=tuple(_COMMIT_ID.findall(text)),
        scope="".join(scope.groups("")) if scope else "",
        pages=_pages(headline),
    )


def prose_of(message: str) -> str:
    """Return the message without its links, trailers, ids and numbers."""
    return _NOT_PROSE.sub(" ", _with_release_spelled_out(message))


def _pages(headline: str) -> Pages:
    if _ABOUT_COMMENTS.search(headline):
        return Pages.NOT_MEANT
    if _FOR_A_PAGE.search(headline):
        return Pages.ASKED_FOR
    return Pages.SPOKEN_OF if _ABOUT_DOCS.search(headline) else Pages.UNSAID


def _both_ends(text: str) -> str:
    """Keep both ends of a long paste: the request, and the end of its traceback."""
    if len(text) <= _LONGEST_TASK:
        return text
    return f"{text[: _LONGEST_TASK // 2]}\n{text[-_LONGEST_TASK // 2 :]}"


def _with_release_spelled_out(text: str) -> str:
    """Add the word "version" to a task such as `Release 2.1`, but not to `Crash in 2.1`."""
    return f"version {text}" if _RELEASE.fullmatch(text.partition("\n")[0].strip()) else text


def _weighed(prose: str, headline: str) -> dict[str, float]:
    weights = dict.fromkeys(_WORD.findall(prose), 1.0)
    return weights | dict.fromkeys(_WORD.findall(headline), _IN_HEADLINE)


def _stems(prose: str, headline: str, every_word: bool) -> dict[str, float]:
    weights = dict.fromkeys(stems_in(prose), 1.0) | dict.fromkeys(stems_in(headline), _IN_HEADLINE)
    kept = [word for word in weights if len(word) > 1 and (every_word or word not in _STOP_STEMS)]
    return {word: weights[word] for word in kept[:_MOST_STEMS]}


def _written_as_code(prose: str) -> list[str]:
    quoted = " ".join("".join(groups) for groups in _AS_CODE.findall(prose))
    return [*_WORD.findall(quoted), *filter(_COMPOUND.search, _WORD.findall(prose))]


def _terms(words: dict[str, float], names: dict[str, float], every_word: bool) -> dict[str, float]:
    terms: dict[str, float] = {}

    def note(term: str, weight: float) -> None:
        terms[term] = max(weight, terms.get(term, 0))

    for word, weight in words.items():
        if word.lower() in names:
            note(word.lower(), weight * _AS_NAME)
        elif every_word or not _STOP_WORD.fullmatch(word.lower()):
            note(stem(word), weight)
        if not _COMPOUND.search(word):
            continue
        for part in _ASCII_PART.findall(word):
            if len(part) > 2 and not _STOP_WORD.fullmatch(part.lower()):
                note(stem(part), weight / 2)
    return terms


def _phrases(prose: str) -> list[str]:
    """Return the quoted messages, which are often in the source word for word."""
    found = ("".join(groups).strip().lower() for groups in _PHRASE.findall(prose))
    return [phrase for phrase in found if " " in phrase][:4]


# Mentions of files, in prose, in a link or in the frames of a traceback

# Python prints the innermost frame last. The others print it first, as `path:line`.
_PYTHON_FRAME = re.compile(r'", line \d')
_OTHER_FRAME = re.compile(r":\d")
_FOLDERS_BEFORE = re.compile(r"[^\s\"'`(<\[]*$")
_INSTALLED = re.compile(r"(?:site-packages|dist-packages|node_modules|lib/python[\d.]+)/")
_LONGEST_PATH = 300
_INNERMOST = 2.5


def mentioned(text: str, paths: Iterable[str]) -> dict[str, float]:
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
            folders = _folders_before(text, match.start())
            if folders not in meant_by:
                meant_by[folders] = _meant(folders, namesakes)
            meant = meant_by[folders]
            found |= {path: max(1 / len(meant), found.get(path, 0)) for path in meant}
            if meant and _PYTHON_FRAME.match(text, match.end()):
                frames.append((-match.start(), meant))
            elif meant and _OTHER_FRAME.match(text, match.end()):
                frames.append((match.start(), meant))
    if frames:
        for path in min(frames)[1]:
            found[path] *= _INNERMOST
    return found


def _by_name(text: str, paths: Iterable[str]) -> dict[str, list[str]]:
    namesakes = defaultdict(list)
    # Most files are passed over by their ending alone. A Makefile has no suffix.
    endings = tuple(set(re.findall(r"\.[a-z0-9]+|\Bfile", text)))
    if not endings:
        return {}
    for path in paths:
        if path.lower().endswith(endings):
            name = folded(path.rpartition("/")[2])
            if name in text and name != "file":
                namesakes[name].append(path)
    return namesakes


def _folders_before(text: str, position: int) -> str:
    found = _FOLDERS_BEFORE.search(text[max(0, position - _LONGEST_PATH) : position])
    assert found
    return found[0].rpartition("/")[0].lstrip("./")


def _meant(folders: str, namesakes: list[str]) -> list[str]:
    """Return the files whose folders agree best with these. Another library's path fits none."""
    written = list(filter(None, folders.split("/")))[::-1]
    is_installed = _INSTALLED.search(f"{folders}/") is not None
    fits = {}
    for path in namesakes:
        own = folded(path).split("/")[-2::-1]
        agreeing = _common_start(written, own)
        if agreeing or not written or not (own or is_installed):
            fits[path] = (agreeing, agreeing == len(own))
    best = max(fits.values(), default=None)
    return [path for path, fit in fits.items() if fit == best]


def _common_start(ours: list[str], theirs: list[str]) -> int:
    count = 0
    for one, other in zip(ours, theirs, strict=False):
        if one != other:
            break
        count += 1
    return count
