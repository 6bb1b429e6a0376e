"""Mutants: small wrong versions of a function, and those that look alike in every grammar.

A language compiles all the mutants of a batch into the source at once, each behind a numbered
switch. `checks/probes/mutants.py` says how a switch is turned on, and what it must note.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from boulder.languages.language import Edit, Language
from boulder.languages.nodes import (
    CALLS,
    IFS,
    STRINGS,
    ancestors,
    bare,
    chain,
    field,
    first_line,
    holds,
    operation,
    parts,
    statements,
    text,
)

if TYPE_CHECKING:
    from tree_sitter import Node

# Each kind, with the words for it. Of two on one node, the first goes around the second.
KINDS = {
    "result": "{} gives a wrong result",
    "error": "{} raises another error",
    "guard": "{} lets an error go unreported",
    "effect": "{} leaves out a statement",
    "value": "{} stores a wrong value",
    "negation": "a condition in {} is turned round",
    "logic": "`and` and `or` are swapped in {}",
    "boundary": "a boundary in {} moves",
    "arithmetic": "a sum in {} is wrong",
    "constant": "a number in {} is off by one",
}
Kind = Literal[
    "result", "error", "guard", "effect", "value", "negation", "logic", "boundary", "arithmetic",
    "constant",
]  # fmt: skip

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_JOINS = {"and": "or", "or": "and", "&&": "||", "||": "&&"}
_ARITHMETIC = {"+": "-", "-": "+", "*": "/", "/": "*"}
_COMPARISONS = ("==", "!=", "is", "is not", "in", "not in", "instanceof", *_BOUNDARIES)
_CHOICES = (*IFS, "ternary_expression", "conditional_expression", "if_clause")
_LOOPS = ("while_statement", "while_expression", "for_clause", "do_statement")
_INTEGERS = ("integer", "number", "int_literal", "integer_literal")
_LOGS = re.compile(
    r"(?i)_*(log(ger|ging|f|ln)?|[a-z]log|console|warn(ings?)?|debug|trac(e|ing)|metrics?|sleep"
    r"|e?print(f|ln)?|info|debug_assert\w*|assert\w*|panic|unreachable|Errorf)"
)
_ONLY_GUARDS = re.compile(
    r"\b(None|null|nil|undefined|isinstance|hasattr|typeof|is_some|err)\b"
    r"|^(?P<value>[\w.]+) (and|&&) (?P=value)[.\[]"
)


class Mutant(NamedTuple):
    """One wrong version of a function, made at a node.

    The edit is the same change in plain text, where there is one. A mutant that is often harmless
    is shown only if the function was seen to return something else.
    """

    kind: Kind
    function: Node
    node: Node
    edit: Edit | None = None
    is_often_harmless: bool = False

    @property
    def is_of_whole_function(self) -> bool:
        return self.kind in ("result", "error")

    @property
    def line(self) -> int:
        before = (self.node.text or b"")[
            : self.edit.start - self.node.start_byte if self.edit else 0
        ]
        return first_line(self.node) + before.count(b"\n")


Switches = Mapping[int, Mutant]


def own_nodes(language: Language, function: Node) -> Iterator[Node]:
    """Yield what is worth breaking in a function: no types, logging or named functions within."""
    stack = [field(function, "body")]
    while stack:
        node = stack.pop()
        if node and not (language.function_name(node) or language.is_inert(node) or _logs(node)):
            yield node
            if node.type not in (*STRINGS, *language.without_mutants):
                stack += reversed(node.named_children)


def common_mutants(function: Node, node: Node, negation: str = "!({})") -> Iterator[Mutant]:
    """Yield the mutants of a condition, a comparison, a sum or a number."""
    if node.type in _CHOICES and (condition := condition_of(node)):
        turned = replaced(condition, negation.format(text(condition)))
        yield Mutant("negation", function, condition, turned)
    if node.type in _INTEGERS and re.fullmatch(r"\d{1,9}", text(node)):
        yield Mutant("constant", function, node, replaced(node, str(int(text(node)) + 1)), True)
    if node.type != "comparison_operator" and operation(node) is None:
        return
    for sign in (child for child in node.children if not child.is_named):
        if other := _BOUNDARIES.get(sign.type):
            is_harmless = _only_clamps(node) or _ends_a_loop(node)
            yield Mutant("boundary", function, node, replaced(sign, other), is_harmless)
        elif (other := _JOINS.get(sign.type)) and _is_true_or_false(node) and _keeps_groups(node):
            is_guard = _ONLY_GUARDS.search(text(node)) is not None
            yield Mutant("logic", function, node, replaced(sign, other), is_guard)
        elif (other := _ARITHMETIC.get(sign.type)) and not _joins_text(node):
            yield Mutant("arithmetic", function, node, replaced(sign, other), True)


def condition_of(choice: Node) -> Node | None:
    """Return what an `if` or a loop asks, or None where it matches a pattern."""
    if choice.type in ("conditional_expression", "if_clause"):
        return parts(choice)[choice.type == "conditional_expression"]
    condition = field(choice, "condition")
    if condition is None or condition.type.startswith("let_"):
        return None
    return bare(condition) if condition.type == "parenthesized_expression" else condition


def replaced(node: Node, by: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, by.encode())


def wrapped(node: Node, before: str, after: str = "") -> list[Edit]:
    start, end = node.start_byte, node.end_byte
    return [Edit(start, start, before.encode()), Edit(end, end, after.encode())]


def outermost_first(switches: Switches) -> list[tuple[int, Mutant]]:
    """Return the mutants in the order in which to wrap their nodes, so that they nest."""

    def position(mutant: Mutant) -> tuple[int, int, int]:
        return mutant.node.start_byte, -mutant.node.end_byte, list(KINDS).index(mutant.kind)

    return sorted(switches.items(), key=lambda each: position(each[1]))


def _logs(node: Node) -> bool:
    """Return whether a node only logs or makes a message, or is an `if` that only does that."""
    if node.type in IFS and field(node, "alternative") is None:
        body = statements(field(node, "consequence"))
        return bool(body) and all(
            _logs(each) and not re.match(r"\w*(panic|assert)", text(each)) for each in body
        )
    call = bare(node)
    if call.type not in CALLS:
        return False
    names = chain(call)
    is_statement = node.type == "expression_statement"
    if not is_statement and call.type != "macro_invocation" and names[-1] != "Errorf":
        return False
    return any(map(_LOGS.fullmatch, names))


def _is_true_or_false(join: Node) -> bool:
    """Return whether only the truth of an `and` or an `or` is used, and not one of its values."""
    for outer in ancestors(join):
        if outer.type in (*_CHOICES, *_LOOPS, "for_statement"):
            if holds(condition_of(outer), join):
                return True
            break
        if not (outer.type == "parenthesized_expression" or _is_join(outer)):
            break
    return any(_compares(side) for side in parts(join))


def _keeps_groups(join: Node) -> bool:
    """Return whether the other operator has the same operands. In `a and b and c`, one has not."""
    own = operation(join)
    neighbours = parts(join) if own and own.operator == "||" else [join.parent or join]
    others = filter(None, map(operation, neighbours))
    return own is not None and all(other.operator != own.operator for other in others)


def _is_join(node: Node) -> bool:
    found = operation(node)
    return found is not None and found.operator in _JOINS


def _compares(node: Node) -> bool:
    found = operation(bare(node))
    return found is not None and found.operator in _COMPARISONS


def _only_clamps(comparison: Node) -> bool:
    """Return whether both branches agree at the boundary, as in `if x > most: x = most`."""
    choice = next((each for each in ancestors(comparison) if each.type in _CHOICES), None)
    if choice is None or not holds(condition_of(choice), comparison):
        return False
    sides = {text(side) for side in parts(comparison)}
    if choice.type not in IFS:
        return {text(part) for part in parts(choice)} >= sides
    taken = " ".join(map(text, statements(field(choice, "consequence")))).rstrip(";")
    assigned = re.fullmatch(r"(?:return|(.*?) :?=) (.*)", taken)
    return assigned is not None and set(filter(None, assigned.groups())) <= sides


def _ends_a_loop(comparison: Node) -> bool:
    loops = (each for each in ancestors(comparison) if each.type in (*_LOOPS, "for_statement"))
    return any(holds(field(loop, "condition"), comparison) for loop in loops)


def _joins_text(node: Node) -> bool:
    sides = list(map(bare, parts(node)))
    return any(side.type in STRINGS or (operation(side) and _joins_text(side)) for side in sides)
