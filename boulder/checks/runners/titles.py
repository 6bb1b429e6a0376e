"""A JavaScript test's title as its source has it. `each` and loops fill titles with data."""

import re

GENERATED = "(a generated title)"
_STRING = r"""(?P<quote>['"`])(?P<text>(?:\\.|(?!(?P=quote))[^\\]){0,500})(?P=quote)"""
_FUNCTION = r"\s*,\s*(?:async\b|function\b|\([^()]{0,200}\)\s*=>|\w+\s*=>)"
_DECLARER = r"\b[xf]?(?:it|test|describe|suite|context|specify)(?:\.\w+)*|[)`]"
_TITLES = (
    re.compile(rf"(?:{_DECLARER})\s*\(\s*{_STRING}(?P<more>\s*\+)?"),
    re.compile(rf"\(\s*{_STRING}(?P<more>)(?={_FUNCTION})"),
)
_PLACEHOLDER = re.compile(r"%[psdifjoOc#$]|\$\{[^}]*\}|\$[\w.#]+")
_MORE = "${...}"


class Titles:
    def __init__(self, source: str) -> None:
        self._written: set[str] = set()
        for pattern in _TITLES:
            for match in pattern.finditer(source):
                text = re.sub(r"\\(['\"`\\])", r"\1", match["text"])
                self._written.add(text + _MORE * bool(match["more"]))
        templates = {title: _PLACEHOLDER.split(title) for title in sorted(self._written)}
        fillable = [(title, parts) for title, parts in templates.items() if len(parts) > 1]
        self._templates = sorted(fillable, key=lambda each: -len("".join(each[1])))

    def as_written(self, title: str) -> str:
        if title in self._written:
            return title
        return next((text for text, parts in self._templates if _fits(title, parts)), GENERATED)


def pattern_of(title: str) -> str:
    """Return a JavaScript regular expression for each title that this written one can become."""
    parts = ["", ""] if title == GENERATED else _PLACEHOLDER.split(title)
    return "[^]*".join(re.escape(part).replace("%%", "%%?") for part in parts)


def _fits(title: str, parts: list[str]) -> bool:
    first, *middle, last = [part.replace("%%", "%") for part in parts]
    if not title.startswith(first):
        return False
    rest = title[len(first) :]
    for part in middle:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(last)
