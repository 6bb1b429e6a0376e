"""Calls, comparisons, literals and bindings, which look much alike in every grammar."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import field, parts, text, walk
from boulder.languages.source import parse

Value = str | float | bool | None
Bindings = dict[str, list[Node]]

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


class Operation(NamedTuple):
    left: Node
    operator: str
    right: Node


def bare(node: Node) -> Node:
    """Without the brackets, `await` and `&` around it."""
    while node.type in _TRANSPARENT and len(inside := parts(node)) == 1:
        node = inside[0]
    return node


def operation(node: Node) -> Operation | None:
    """`===` is given as `==`, `and` as `&&`, and so on."""
    operands = parts(node)
    if node.type not in _OPERATIONS or len(operands) != 2:
        return None
    operator = " ".join(child.type for child in node.children if not child.is_named)
    return Operation(bare(operands[0]), _SAME_OPERATOR.get(operator, operator), bare(operands[1]))


def statements(block: Node | None) -> list[Node]:
    """Of a block. Anything else is its own one statement."""
    if block is None:
        return []
    if block.type not in BLOCKS:
        return [block]
    return [each for part in parts(block) for each in _unlisted(part)]


def chain(node: Node) -> list[str]:
    """The names along a call or a member: `a.b(1).c()` has a, b and c."""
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
    """Those of a Rust macro are bare tokens, so they are parsed again, as a call's."""
    if call.type != "macro_invocation":
        given = field(call, "arguments")
        if given is not None and given.type == "generator_expression":
            return [given]
        return [bare(each) for each in parts(given)]
    inside = (call.named_children[-1].text or b"")[1:-1]
    source = parse("macro.rs", b"fn f() { f(%b\n) }" % inside)
    if source is None or source.is_broken:
        return [call.named_children[-1]]
    return arguments(statements(field(source.root.named_children[0], "body"))[0])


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
    """Every literal in it. Numbers have no sign."""
    return [value(each) for each in walk(node, skip=LITERALS) if is_literal(each)]


def bindings(scope: Node) -> Bindings:
    """Each name that is assigned or looped over, with all that it is taken from."""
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


def _unlisted(node: Node) -> list[Node]:
    if node.type == "statement_list":
        return parts(node)
    return [node]
