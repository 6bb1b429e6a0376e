"""A line of a page, as pieces that Markdown and HTML each show in their own way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from boulder.text import escaped

_LONGEST = 400
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f]")
_QUOTED = re.compile(r"`([^`]+)`")
# A flag, or a word with a slash, `::`, an underscore or a dot inside it.
_NAME = re.compile(r"(?<![^\s(])(--\w[\w-]*|[\w.][\w./:-]*(?:[/_.]|::)[\w./:-]*\w)(?![^\s).,:;?])")


class Span(NamedTuple):
    text: str
    kind: Literal["text", "code"] = "text"


Line = list[Span]


def line(*parts: str | Span | Iterable[Span]) -> Line:
    """A bare string is the page's own wording."""
    spans = []
    for part in parts:
        if isinstance(part, str):
            spans.append(Span(part))
        elif isinstance(part, Span):
            spans.append(part)
        else:
            spans.extend(part)
    return spans


def typed(text: str) -> Span:
    """What someone wrote: on one line, cut if it is long, and with its controls made visible."""
    return Span(_tidy(text))


def code(text: str) -> Span:
    return Span(_tidy(text), "code")


def codes(names: Sequence[str], most: int) -> Line:
    """The first few, and how many more there are."""
    spans = joined([[code(name)] for name in names[:most]], ", ")
    if len(names) > most:
        spans.append(Span(f" and {len(names) - most} more"))
    return spans


def joined(lines: Iterable[Line], separator: str) -> Line:
    return [span for each in lines for span in (Span(separator), *each)][1:]


def message(text: str, subject: str | None = None) -> Line:
    """One of Boulder's own sentences, with its subject and the other names in it set as code."""
    text = _tidy(text, longest=2 * _LONGEST)
    if subject and (name := _tidy(subject)):
        return _around(text.split(name), Span(name, "code"))
    return list(_with_names(text))


def sentence(spans: Line) -> Line:
    """Closed with a full stop, unless it has its own."""
    if spans and spans[-1].kind == "text" and spans[-1].text.endswith((".", "?", "!")):
        return spans
    return [*spans, Span(".")]


def visible(text: str) -> str:
    marked = _DIRECTION_MARKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return escaped(marked)


def _around(pieces: list[str], subject: Span) -> Line:
    return [span for piece in pieces for span in (subject, *_with_names(piece))][1:]


def _with_names(text: str) -> Iterator[Span]:
    for place, piece in enumerate(_QUOTED.split(text)):
        if place % 2:
            yield Span(piece, "code")
            continue
        for inner, word in enumerate(_NAME.split(piece)):
            if word:
                yield Span(word, "code" if inner % 2 else "text")


def _tidy(text: str, longest: int = _LONGEST) -> str:
    text = " ".join(text.split())
    if len(text) > longest:
        # Between words where there are any: half a secret would no longer be known for one.
        text = f"{text[:longest].rpartition(' ')[0] or text[:longest]} …"
    return visible(text)
