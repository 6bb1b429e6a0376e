"""Puts switches into a compiled language's source, marked so that a probe can take one out again.

Without types, a switch may not compile. checks/probes/binaries.py then drops it by its marks.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boulder.languages.language import Edit, edited
from boulder.languages.mutants import Mutant

if TYPE_CHECKING:
    from tree_sitter import Node


class Wrap(NamedTuple):
    """Code around a node, or in its place. Of two on one node, the first goes outside."""

    number: int
    node: Node
    before: str
    after: str = ""
    replaces: bool = False


def with_wraps(data: bytes, wraps: Iterable[Wrap]) -> bytes:
    ordered = sorted(wraps, key=lambda wrap: (wrap.node.start_byte, -wrap.node.end_byte))
    edits = [
        Edit(node.end_byte, node.end_byte, marked(number, after))
        for number, node, _, after, _ in reversed(ordered)
        if after
    ]
    for number, node, before, _, replaces in ordered:
        start, end = node.start_byte, node.end_byte if replaces else node.start_byte
        if before:
            edits.append(Edit(start, end, marked(number, before, data[start:end])))
    return edited(data, edits)


def marked(number: int, code: str, replaced: bytes = b"") -> bytes:
    return f" /*<{number}*/{code} /*{replaced.hex()}>*/".encode()


def flips(number: int, mutant: Mutant, before: str, after: str) -> list[Wrap]:
    """Turn a condition round. `a || b` is `!(!a && !b)`, so no operand is written twice."""
    sides = ("left", "right") if mutant.kind == "logic" else ()
    nodes = [mutant.node, *filter(None, map(mutant.node.child_by_field_name, sides))]
    return [Wrap(number, node, before, after) for node in nodes]


def mutated_text(node: Node, mutant: Mutant) -> str:
    """Return a node that holds a mutant, as that has it."""
    assert mutant.edit is not None
    start, end, replacement = mutant.edit
    edit = Edit(start - node.start_byte, end - node.start_byte, replacement)
    return edited(node.text or b"", [edit]).decode(errors="replace")


def runtime(suffix: str) -> str:
    return Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")
