"""What the best candidates define. Defining a name counts for more than using it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from boulder import languages as syntax
from boulder.repo.limits import KIB
from boulder.verbs.ranking.clues import Clues
from boulder.verbs.ranking.weights import Scores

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


def glance(contents: Mapping[str, bytes], clues: Clues) -> dict[str, set[str]]:
    """The files that seem to define a name that the task writes as code, in any language."""
    names = [term for term in clues.terms if term in clues.names][:_MOST_NAMES]
    seeming = {path: _seems_to_define(content, names) for path, content in contents.items()}
    return {path: own for path, own in seeming.items() if own}


def defines(contents: Mapping[str, bytes], glanced: Mapping[str, set[str]], clues: Clues) -> Scores:
    """How much of what the task names each file defines. A glance stands for one not parsed."""
    defined = {path: {name: clues.names[name] for name in own} for path, own in glanced.items()}
    for path, names in _parsed(contents):
        defined[path] = {name.lower(): weight for name in names if (weight := _weight(clues, name))}
    definers = Counter(name for own in defined.values() for name in own)
    return {
        path: sum(own[name] / definers[name] for name in sorted(own))
        for path, own in defined.items()
    }


def _weight(clues: Clues, name: str) -> float:
    """A word in prose may be a name only if it is spelled just so, and more likely in capitals."""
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
        if len(content) <= budget and (source := syntax.parse(path, content)):
            budget -= len(content)
            yield path, [definition.name for definition in source.definitions]
