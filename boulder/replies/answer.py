"""The answer in a reply, without the model's reasoning and the drafts in it."""

import re

from boulder.errors import BoulderError
from boulder.replies.blocks import blocks_in

_TAG = r"(?:\w{1,20}:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratchpad|analysis)"
_OPENS = (
    rf"^[ \t]*+(?:<{_TAG}(?: [^<>\n]{{0,80}})?>|\[{_TAG}\]|◁think▷|Thinking\.\.\.$"
    r"|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|?>(?:analysis|commentary|thought))"
)
_CLOSES = (
    rf"</{_TAG}>|\[/{_TAG}\]|◁/think▷|^\.\.\.done thinking\.|<\|end_(?:of_thought|thinking)\|>"
    r"|<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal|<channel\|>"
)
_FOLDED = r"^<details[^\n<>]*+>\s*+<summary>\W*+(?:think|thought|reasoning)"
_MARK = re.compile(
    rf"(?im)(?P<opens>{_OPENS})|(?P<folded>{_FOLDED})|(?<![`\"'])(?:{_CLOSES})(?![\"']|`[^`])"
)
_CLOSE = re.compile(rf"(?im){_CLOSES}")
_FOLD_CLOSE = re.compile("</details>")
_DIFF_LINE = re.compile(r"(?m)^[ +-].*")
_LAST_TOKEN = re.compile(r"\n?<\|\w{1,30}\|>\s{0,9}\Z")
_MOST_THOUGHTS = 50

NO_LAST_NEWLINE = (
    "the reply stops in this line with no newline, so it may be cut off. "
    "Ask again, or if it is whole, end it with a newline."
)


def answer_in(text: str, error_id: str, source: str) -> str:
    """Marks inside a block are a file's content. A closing mark alone ends all that is above."""
    answer = ""
    for _ in range(_MOST_THOUGHTS):
        mark = _first_mark(text)
        if mark is None:
            return answer + _LAST_TOKEN.sub("\n", text)
        end: re.Match[str] | None = mark
        if mark.lastgroup:
            answer += text[: mark.start()]
            end = _end_of(mark)
        elif text[mark.start() - 1 : mark.start()] == text[mark.end() : mark.end() + 1] == " ":
            what = f"it is unclear whether {mark[0]} ends reasoning. Keep only the answer."
            raise BoulderError(error_id, f"{source}: {what}")
        else:
            answer = ""
        if end is None:
            what = "its reasoning never ends, so it was cut off. Ask again."
            raise BoulderError(error_id, f"{source}: {what}")
        text = text[end.end() :]
    raise BoulderError(error_id, f"{source} has too much reasoning in it. Keep only the answer.")


def _end_of(opening: re.Match[str]) -> re.Match[str] | None:
    if opening["folded"]:
        return _FOLD_CLOSE.search(opening.string, opening.end())
    return _CLOSE.search(opening.string, opening.end())


def _first_mark(text: str) -> re.Match[str] | None:
    if not _MARK.search(text):
        return None
    for block in blocks_in(text, bare_diffs=True):
        outside = block.prose
        if not block.fenced:
            outside += _DIFF_LINE.sub(lambda line: " " * len(line[0]), block.body)
        for found in _MARK.finditer(outside):
            if mark := _MARK.match(text, block.start + found.start()):
                return mark
    return None
