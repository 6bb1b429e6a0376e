"""A line of a page, and how Markdown and HTML show it, so that what people typed stays text.

A line is a string in which each piece of code stands between two NULs. All that comes from
outside goes through `typed`, `code` or `message`, which spell control characters out, so it
cannot hold one.
"""

import html
import re
from collections.abc import Sequence

from boulder.text import escaped

_MARK = "\0"
_LONGEST = 400
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f]")
_QUOTED = re.compile(r"`([^`]+)`")
# A flag, or a word with a slash, `::`, an underscore or a dot inside it.
_NAME = re.compile(r"(?<![^\s(])(--\w[\w-]*|[\w.][\w./:-]*(?:[/_.]|::)[\w./:-]*\w)(?![^\s).,:;?])")
_WORD = re.compile(r"[^\s&<>\\`*|()\[\]\"“”,;]*[^\s&<>\\`*|()\[\]\"“”,;.!?]")
# GitHub acts on these after it has read the Markdown, so no escape stops it. A code span does.
_LIVE = re.compile(r"@|#\d|\bGH-\d|://|www\.|(?:mailto|xmpp):|:[\w+-]+:", re.IGNORECASE)
_MARKDOWN = re.compile(r"[\\`*_\[\]|~$#]")


def typed(text: str, longest: int = _LONGEST) -> str:
    """Return what someone wrote on one line, cut if it is long, with its controls spelled out."""
    text = " ".join(text.split())
    if len(text) > longest:
        # Between words where there are any: half a secret would no longer be known for one.
        text = f"{text[:longest].rpartition(' ')[0] or text[:longest]} …"
    return visible(text)


def visible(text: str) -> str:
    return escaped(_DIRECTION_MARKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def code(text: str) -> str:
    return _marked(typed(text))


def codes(names: Sequence[str], most: int) -> str:
    """List the first few names as code, and say how many more there are."""
    return listed([code(name) for name in names[:most]], ", ", more=len(names) - most)


def listed(lines: Sequence[str], separator: str, *, more: int) -> str:
    text = separator.join(lines)
    return f"{text} and {more} more" if more > 0 else text


def message(text: str, subject: str | None = None) -> str:
    """Return one of Boulder's own sentences, with its subject and its other names set as code."""
    text = typed(text, 2 * _LONGEST)
    if name := typed(subject or ""):
        return _marked(name).join(map(_with_names_marked, text.split(name)))
    return _with_names_marked(text)


def sentence(line: str) -> str:
    return line if line.endswith((".", "?", "!")) else f"{line}."


def code_in(line: str) -> list[str]:
    return line.split(_MARK)[1::2]


def to_html(line: str) -> str:
    pieces = _pieces(html.escape(line))
    pieces[1::2] = [f"<code>{piece}</code>" for piece in pieces[1::2]]
    return "".join(pieces)


def to_markdown(line: str) -> str:
    """Return Markdown that shows the line as it is, with mentions, links and emoji set as code."""
    pieces = _pieces(line)
    pieces[::2] = [_WORD.sub(_marked_if_live, piece) for piece in pieces[::2]]
    pieces = _pieces(_MARK.join(pieces))
    pieces[::2] = [html.escape(_MARKDOWN.sub(r"\\\g<0>", p), quote=False) for p in pieces[::2]]
    pieces[1::2] = map(_code_span, pieces[1::2])
    return "".join(pieces)


def _marked(text: str) -> str:
    return f"{_MARK}{text}{_MARK}"


def _marked_if_live(word: re.Match[str]) -> str:
    return _marked(word[0]) if _LIVE.search(word[0]) else word[0]


def _with_names_marked(text: str) -> str:
    pieces = _QUOTED.split(text)
    pieces[::2] = [_NAME.sub(lambda name: _marked(name[0]), piece) for piece in pieces[::2]]
    return _MARK.join(pieces)


def _pieces(line: str) -> list[str]:
    """Split a line into text and code, in turn."""
    # Two code spans side by side would be read as one with backticks in it, so they are joined.
    return line.replace(2 * _MARK, "").split(_MARK)


def _code_span(text: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    if not longest:
        return f"`{text}`"
    ticks = "`" * (longest + 1)
    return f"{ticks} {text} {ticks}"
