"""Questions about a syntax tree, whatever its language.

Calls, comparisons, literals and bindings look much alike in every grammar.
"""

from __future__ import annotations

import importlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

Value = str | float | bool | None
Bindings = dict[str, list["Node"]]

COMMENTS = frozenset({"comment", "line_comment", "block_comment", "html_comment"})
CALLS = frozenset({"call", "call_expression", "macro_invocation"})
BLOCKS = frozenset({"block", "statement_block", "statement_list"})
IFS = frozenset({"if_statement", "if_expression", "elif_clause"})
FUNCTIONS = frozenset(
    {"function_definition", "function_declaration", "method_definition", "method_declaration"}
    | {"function_item", "arrow_function", "function_expression", "func_literal", "lambda"}
    | {"closure_expression"}
)
STRINGS = frozenset(
    {"string", "template_string", "interpreted_string_literal", "raw_string_literal"}
    | {"string_literal", "char_literal", "rune_literal"}
)
COLLECTIONS = frozenset(
    {"tuple", "list", "set", "array", "array_expression", "tuple_expression", "expression_list"}
    | {"composite_literal", "literal_value", "literal_element"}
)
MEMBERS = frozenset(
    {"attribute", "member_expression", "selector_expression", "field_expression"}
    | {"scoped_identifier"}
)
_NUMBERS = frozenset(
    {"integer", "float", "number", "int_literal", "float_literal", "integer_literal"}
)
_BOOLEANS = frozenset({"true", "false", "boolean_literal"})
_NULLS = frozenset({"none", "null", "nil", "undefined"})
LITERALS = STRINGS | _NUMBERS | _BOOLEANS | _NULLS
_OPERATIONS = frozenset(
    {"binary_expression", "comparison_operator", "boolean_operator", "binary_operator"}
)
_TRANSPARENT = frozenset(
    {"parenthesized_expression", "expression_statement", "expression_list", "await"}
    | {"await_expression", "reference_expression", "non_null_expression"}
)
_SAME_OPERATOR = {"===": "==", "!==": "!=", "and": "&&", "or": "||"}
# Where each kind of binding has its names, and where its value.
_BINDINGS = {
    "assignment": ("left", "right"),
    "named_expression": ("name", "value"),
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "short_var_declaration": ("left", "right"),
    "assignment_statement": ("left", "right"),
    "var_spec": ("name", "value"),
    "const_spec": ("name", "value"),
    "let_declaration": ("pattern", "value"),
    "let_condition": ("pattern", "value"),
    "const_item": ("name", "value"),
    "augmented_assignment": ("left", "left"),
    "augmented_assignment_expression": ("left", "left"),
    "compound_assignment_expr": ("left", "left"),
    "update_expression": ("argument", "argument"),
    "for_statement": ("left", "right"),
    "for_in_clause": ("left", "right"),
    "for_in_statement": ("left", "right"),
    "range_clause": ("left", "right"),
    "for_expression": ("pattern", "value"),
}
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_WRITES = ("assignment", "assignment_expression", "augmented_assignment_expression")


class Operation(NamedTuple):
    left: Node
    operator: str
    right: Node


def syntax_tree(grammar: str, data: bytes) -> Node:
    """Parse with a grammar that is named as "module.function", and return the root."""
    from tree_sitter import Parser

    return Parser(_load(grammar)).parse(data).root_node


@cache
def _load(grammar: str) -> tree_sitter.Language:
    from tree_sitter import Language

    module, function = grammar.split(".")
    return Language(getattr(importlib.import_module(module), function)())


def text(node: Node | None) -> str:
    if node is None:
        return ""
    return (node.text or b"").decode(errors="replace")


def field(node: Node | None, *names: str) -> Node | None:
    """Follow each named field in turn."""
    for name in names:
        if node is None:
            return None
        node = node.child_by_field_name(name)
    return node


def parts(node: Node | None) -> list[Node]:
    """Return a node's children, without punctuation and comments."""
    if node is None:
        return []
    return [child for child in node.named_children if child.type not in COMMENTS]


def walk(node: Node, skip: Collection[str] = ()) -> Iterator[Node]:
    """Yield a node and the named ones under it, in order, without entering the `skip` types."""
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        if current is node or current.type not in skip:
            stack += reversed(current.named_children)


def walk_lines(root: Node, wanted: Collection[int] | None) -> Iterator[Node]:
    """Yield the nodes that reach one of these lines, or all of them if none are given."""
    ordered = sorted(wanted or ())
    stack = [root]
    while stack:
        node = stack.pop()
        if wanted is not None:
            following = bisect_left(ordered, first_line(node))
            if following == len(ordered) or ordered[following] > last_line(node):
                continue
        yield node
        stack += reversed(node.named_children)


def find(node: Node | None, types: Collection[str], skip: Collection[str] = ()) -> list[Node]:
    if node is None:
        return []
    return [each for each in walk(node, skip) if each.type in types]


def ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None:
        yield parent
        node = parent


def holds(outer: Node | None, inner: Node) -> bool:
    if outer is None:
        return False
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    if column == 0 and row > node.start_point[0]:
        return row  # it ends with its line break
    return row + 1


def lines(node: Node) -> range:
    return range(first_line(node), last_line(node) + 1)


def is_written(node: Node) -> bool:
    """Return whether a node is assigned to or deleted, and so not read."""
    parent = node.parent
    if parent is None:
        return False
    is_deleted = parent.type == "delete_statement" or text(field(parent, "operator")) == "delete"
    return is_deleted or (parent.type in _WRITES and field(parent, "left") == node)


def bare(node: Node) -> Node:
    """Return a node without the brackets, `await` and `&` around it."""
    while node.type in _TRANSPARENT and len(inside := parts(node)) == 1:
        node = inside[0]
    return node


def operation(node: Node) -> Operation | None:
    """Return a binary operation, with `===` given as `==`, `and` as `&&`, and so on."""
    operands = parts(node)
    if node.type not in _OPERATIONS or len(operands) != 2:
        return None
    operator = " ".join(child.type for child in node.children if not child.is_named)
    return Operation(bare(operands[0]), _SAME_OPERATOR.get(operator, operator), bare(operands[1]))


def statements(block: Node | None) -> list[Node]:
    """Return a block's statements. Any other node is its own one statement."""
    if block is None:
        return []
    if block.type not in BLOCKS:
        return [block]
    found: list[Node] = []
    for part in parts(block):
        found += parts(part) if part.type == "statement_list" else [part]
    return found


def chain(node: Node) -> list[str]:
    """Return the names along a call or a member: `a.b(1).c()` has a, b and c."""
    names: list[str] = []
    current: Node | None = node
    while current is not None:
        current = bare(current)
        if current.type in CALLS or current.type == "generic_function":
            current = field(current, "function") or field(current, "macro")
        elif current.type in MEMBERS and len(inside := parts(current)) > 1:
            names.append(text(inside[-1]))
            current = inside[0]
        else:
            names.append(text(current) if current.child_count == 0 else "?")
            break
    return names[::-1]


def arguments(call: Node) -> list[Node]:
    """Return a call's arguments. Those of a Rust macro are bare tokens, and are parsed again."""
    if call.type != "macro_invocation":
        given = field(call, "arguments")
        if given is not None and given.type == "generator_expression":
            return [given]
        return [bare(each) for each in parts(given)]
    inside = (call.named_children[-1].text or b"")[1:-1]
    root = syntax_tree("tree_sitter_rust.language", b"fn f() { f(%b\n) }" % inside)
    if root.has_error:
        return [call.named_children[-1]]
    return arguments(statements(field(root.named_children[0], "body"))[0])


def is_literal(node: Node) -> bool:
    if node.type in STRINGS:
        return not any(p.type in ("interpolation", "template_substitution") for p in parts(node))
    return node.type in LITERALS


def value(literal: Node) -> Value:
    written = text(literal)
    if literal.type in STRINGS:
        return re.sub(r"""(?s)^\w*#*("{3}|'{3}|["'`])(.*)\1#*$""", r"\2", written)
    if literal.type in _BOOLEANS:
        return written.lower() == "true"
    if literal.type in _NULLS:
        return None
    try:
        return float(re.sub(r"_|[iuf](\d+|size)$|n$", "", written))
    except ValueError:
        return written


def values(node: Node) -> list[Value]:
    """Return every literal in a node. Numbers have no sign."""
    return [value(each) for each in walk(node, skip=LITERALS) if is_literal(each)]


def bindings(scope: Node) -> Bindings:
    """Return each name that is assigned or looped over, with all that it is taken from."""
    found: Bindings = defaultdict(list)
    for node in walk(scope):
        if node.type in _BINDINGS:
            for name, source in _bound(*(field(node, side) for side in _BINDINGS[node.type])):
                found[name].append(source)
    return dict(found)


def _bound(targets: Node | None, source: Node | None) -> Iterator[tuple[str, Node]]:
    if targets is None or source is None or bare(targets).type in MEMBERS:
        return
    names = [text(each) for each in walk(targets) if each.type in _NAMES]
    if source.type == "expression_list" and len(parts(source)) == len(names):
        yield from zip(names, map(bare, parts(source)), strict=True)
    else:
        yield from ((name, bare(source)) for name in names)
