"""Whether one list of gitignore patterns leaves out a path that another matches."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from boulder.repo.patterns import Patterns, as_gitignore

_ANY_NAME = "zq9"
_WILDCARD = re.compile(r"\\(?P<escaped>.)|\[(?P<negated>[!^]?)(?P<choices>[^]]+)]|\*\*/|\*+|\?")
_CHOICES_TRIED = 8


def is_narrower(patterns: Sequence[str], *, than: Sequence[str], ignore_case: bool = False) -> bool:
    """It answers yes only on finding such a path, among examples made from both lists."""
    suspects = _suspects(patterns, than)
    if not suspects:
        return False
    new, old = (Patterns(each, ignore_case=ignore_case) for each in (patterns, than))
    every = {*patterns, *than}
    examples = chain(_examples(suspects, every), _examples(every, suspects))
    return any(path in old and path not in new for path in examples)


def _suspects(new: Sequence[str], old: Sequence[str]) -> set[str]:
    """A path can be lost only to a pattern that is gone, or to a `!` that is new or has moved."""
    exceptions = {pattern for pattern in new if as_gitignore(pattern).startswith("!")}
    if [each for each in new if each in old] == [each for each in old if each in new]:
        exceptions -= set(old)
    return exceptions | (set(old) - set(new))


def _examples(patterns: set[str], others: set[str]) -> Iterator[str]:
    """Paths that each pattern matches, and paths that one of the others matches too."""
    plain = {_filled(_shape(other), _ANY_NAME, 0).strip("/") for other in others}
    fillers = {"", _ANY_NAME, f"{_ANY_NAME}/{_ANY_NAME}", *plain}
    fillers |= {path.rpartition("/")[2] for path in plain}
    for shape in map(_shape, patterns):
        paths = {_filled(shape, filler, 0) for filler in fillers}
        paths |= {_filled(shape, _ANY_NAME, choice) for choice in range(_CHOICES_TRIED)}
        for path in paths:
            yield _tidy(path)
            yield _tidy(f"{path}/{_ANY_NAME}")
            yield _tidy(f"{_ANY_NAME}/{path}")
            yield _tidy(f"{_ANY_NAME}/{path}/{_ANY_NAME}")
        for filler in fillers:
            yield _tidy(f"{_filled(shape, _ANY_NAME, 0)}/{filler}")


def _shape(pattern: str) -> str:
    return as_gitignore(pattern).removeprefix("!")


def _filled(shape: str, filler: str, choice: int) -> str:
    def example(wildcard: re.Match[str]) -> str:
        if wildcard["escaped"]:
            return wildcard["escaped"]
        if wildcard["choices"] and not wildcard["negated"]:
            return wildcard["choices"][choice % len(wildcard["choices"])]
        if wildcard[0] == "**/":
            return f"{filler}/"
        if wildcard[0].startswith("*"):
            return filler
        return "~"

    return _WILDCARD.sub(example, shape)


def _tidy(path: str) -> str:
    return "/".join(filter(None, path.split("/"))) or _ANY_NAME
