"""What a task says that may lead to a file: its words, and the names and phrases that it quotes."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from boulder.verbs.ranking.words import stem, stems_in

_STOP_WORD = re.compile(
    "about|add|after|all|also|and|any|are|been|but|can|chore|could|did|does|doesn|don|each|feat|"
    "fix|fixed|fixes|for|from|had|has|have|how|into|its|just|make|more|not|now|only|our|out|"
    "refactor|should|since|some|such|than|that|the|their|them|then|there|these|they|this|those|"
    "use|used|using|was|were|what|when|where|which|while|why|will|with|without|would|you"
)
_SHORT_STOP_WORDS = "an as at be by do if in is it no of on or so to up we"
_STOP_STEMS = {*stems_in(_STOP_WORD.pattern), *stems_in(_SHORT_STOP_WORDS)}
_WORD = re.compile(r"[가-힣]{2,}|[^\W가-힣]{3,}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COMPOUND = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_ASIDE = re.compile(r"https?://\S+|(?m:^[A-Z][\w-]{1,20}-[Bb]y: .*)|\b[0-9a-f]{7,64}\b|\b\d+\b")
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
_LONGEST_READ = 32_000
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
    """`terms` are searched for in files, the weightiest first. `names` are written as code is.
    `words` are all that the task has, as it spells them, and `stems` the same with names split up.
    Each maps to a weight. `pairs` are the stems that stand side by side.
    `scope` is the part that the headline starts with, as in `fix(parser): ...` or `parser: ...`.
    """

    text: str
    terms: dict[str, float]
    names: dict[str, float]
    words: dict[str, float]
    stems: dict[str, float]
    pairs: set[tuple[str, str]]
    commit_ids: tuple[str, ...]
    scope: str
    pages: Pages


def clues_in(task: str, *, every_word: bool = False) -> Clues:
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
    """Without links, trailers, ids and numbers."""
    return _ASIDE.sub(" ", _with_release_spelled_out(message))


def _pages(headline: str) -> Pages:
    if _ABOUT_COMMENTS.search(headline):
        return Pages.NOT_MEANT
    if _FOR_A_PAGE.search(headline):
        return Pages.ASKED_FOR
    return Pages.SPOKEN_OF if _ABOUT_DOCS.search(headline) else Pages.UNSAID


def _both_ends(text: str) -> str:
    """A long paste has its request at the top, and the end of its traceback at the bottom."""
    if len(text) <= _LONGEST_READ:
        return text
    return f"{text[: _LONGEST_READ // 2]}\n{text[-_LONGEST_READ // 2 :]}"


def _with_release_spelled_out(text: str) -> str:
    """A task such as `Release 2.1` changes the version. `Crash in 2.1` does not."""
    return f"version {text}" if _RELEASE.fullmatch(text.partition("\n")[0].strip()) else text


def _weighed(prose: str, headline: str) -> dict[str, float]:
    weights = dict.fromkeys(_WORD.findall(prose), 1.0)
    return weights | dict.fromkeys(_WORD.findall(headline), _IN_HEADLINE)


def _stems(prose: str, headline: str, every_word: bool) -> dict[str, float]:
    weights = dict.fromkeys(stems_in(prose), 1.0) | dict.fromkeys(stems_in(headline), _IN_HEADLINE)
    telling = [
        word for word in weights if len(word) > 1 and (every_word or word not in _STOP_STEMS)
    ]
    return {word: weights[word] for word in telling[:_MOST_STEMS]}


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
        for part in _PART.findall(word):
            if len(part) > 2 and not _STOP_WORD.fullmatch(part.lower()):
                note(stem(part), weight / 2)
    return terms


def _phrases(prose: str) -> list[str]:
    """A quoted message is often in the source word for word."""
    found = ("".join(groups).strip().lower() for groups in _PHRASE.findall(prose))
    return [phrase for phrase in found if " " in phrase][:4]
