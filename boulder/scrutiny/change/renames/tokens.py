"""A source as a row of words and signs, and what stands around each of them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import COMMENTS
from boulder.languages.python import is_docstring

_TEXT = ("_content", "_fragment", "jsx_text")
_NAMES = ("identifier", "identifier_pattern", "crate", "super", "self")
_WORD_OR_SIGN = re.compile(rb"[\w\x80-\xff]+|\s+|.")


class Token(NamedTuple):
    """A leaf of the syntax tree, or one word or sign of a string."""

    text: str
    start: int
    end: int
    node: Node
    is_name: bool = False
    is_text: bool = False


def tokens_of(top: Node) -> list[Token]:
    """Return the tokens under a node, without comments and docstrings."""
    found, stack = [], [top]
    while stack:
        node = stack.pop()
        kind, start = node.type, node.start_byte
        if kind in COMMENTS or is_docstring(node):
            continue
        if kind.endswith(_TEXT):
            for each in _WORD_OR_SIGN.finditer(node.text or b""):
                word = each[0].decode(errors="replace")
                found.append(
                    Token(word, start + each.start(), start + each.end(), node, False, True)
                )
        elif node.child_count:
            stack += reversed(node.children)
        elif word := (node.text or b"").decode(errors="replace").strip():
            found.append(Token(word, start, node.end_byte, node, kind.endswith(_NAMES)))
    return found


Context = tuple[tuple[str, ...], tuple[str, ...]]


def contexts(
    tokens: Sequence[Token], at: int, reaches: Sequence[tuple[int, int]], hidden: Collection[str]
) -> Iterator[Context]:
    """Yield what stands before and after a token, for each reach. Hidden words are all alike."""

    def words(start: int, end: int) -> tuple[str, ...]:
        return tuple("" if t.text in hidden else t.text for t in tokens[max(start, 0) : end])

    for before, after in reaches:
        yield words(at - before, at), words(at + 1, at + 1 + after)
