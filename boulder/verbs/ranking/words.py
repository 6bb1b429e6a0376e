"""Text as the words in it, so that `parseRules`, `parse_rule` and "parsing rules" meet."""

import re
import unicodedata
from functools import lru_cache

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z가-힣]+|[가-힣]+|\d+")
_PARTICLE = re.compile(r"(?<=[가-힣]{2})(?:에서|으로|하기|하는|해줘|[은는이가을를의에로와과도])$")
_ENDING = re.compile(
    r"(?<=[a-z]{4})(?:ations?|ions?|ing|ies|ers?|ed|es|s|e|y)$|(?<=^[a-z]{2}[^s])s$"
)


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """What all forms of a word start with."""
    return _ENDING.sub("", _PARTICLE.sub("", word.lower()))


def stems_in(text: str) -> list[str]:
    """In their order. Names are split at underscores, capitals and digits."""
    return list(map(stem, _PART.findall(unicodedata.normalize("NFC", text))))
