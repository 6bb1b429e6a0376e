"""Conditions whose answer does not depend on the code under test."""

import operator
from collections.abc import Callable
from typing import Any

from tree_sitter import Node

from boulder.languages.nodes import (
    CALLS,
    LITERALS,
    Operation,
    bare,
    bindings,
    chain,
    field,
    is_literal,
    operation,
    parts,
    text,
    value,
    walk,
)
from boulder.languages.source import digest

_MAX_DEPTH = 20
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "is": operator.eq,
    "!=": operator.ne,
    "is not": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DECLARATIONS = (
    *("variable_declarator", "short_var_declaration", "var_spec", "const_spec"),
    *("let_declaration", "const_item"),
)
_NAMES = ("identifier", "this", "self", "shorthand_property_identifier", "token_tree")


class Constants:
    """Within one test. A variable stands for its value only when nothing else can change it."""

    def __init__(self, body: Node) -> None:
        self._bindings = bindings(body)
        self._body = body

    def truth(self, node: Node | None, depth: int = 0) -> bool | None:
        """None when only running it would tell."""
        if node is None or depth > _MAX_DEPTH:
            return None
        node = self.resolved(node)
        if is_literal(node):
            return bool(value(node))
        if node.type == "tuple" and parts(node):
            return True  # `assert (condition, "message")`
        if node.type == "not_operator" or (node.child_count == 2 and node.children[0].type == "!"):
            inner = self.truth(parts(node)[0], depth + 1)
            return None if inner is None else not inner
        found = operation(node)
        if found is None:
            return None
        if found.operator in ("&&", "||"):
            return self._joined(found, depth + 1)
        return self._compared(found)

    def is_fixed(self, node: Node) -> bool:
        """Whether it is made of literals alone."""
        return not any(each.type in _NAMES for each in walk(self.resolved(node)))

    def are_same(self, left: Node, right: Node) -> bool:
        if digest([self.resolved(left)]) == digest([self.resolved(right)]):
            return True
        calls = [self._call_behind(side) for side in (left, right)]
        return calls[0] is not None and calls[0] == calls[1] and self._calls_only(calls[0])

    def resolved(self, node: Node) -> Node:
        """Through `expected = actual` and `ok = True`."""
        node = bare(node)
        for _ in range(_MAX_DEPTH):
            source = self._only_source(node)
            if source is None or source.type not in ("identifier", *LITERALS):
                break
            if source.type == "identifier" and self._only_source(source) is None:
                break  # a copy of something that may have changed since
            node = source
        return node

    def _only_source(self, node: Node) -> Node | None:
        sources = self._bindings.get(text(node), [])
        if node.type != "identifier" or len(sources) != 1 or self._is_shared(text(node)):
            return None
        binding = sources[0].parent
        if binding is not None and binding.type == "expression_list":
            binding = binding.parent
        if binding is None or not self._is_certain(binding):
            return None
        return sources[0]

    def _is_certain(self, binding: Node) -> bool:
        """A declaration is. A bare assignment may not run, or may be to an outer variable."""
        if binding.type != "assignment":
            return binding.type in _DECLARATIONS
        return binding.parent in parts(self._body) and "global " not in text(self._body)

    def _is_shared(self, name: str) -> bool:
        code = text(self._body)
        return any(use in code for use in (f"&{name}", f"mut {name}", f"{name}++", f"{name}--"))

    def _call_behind(self, node: Node) -> str | None:
        node = self.resolved(node)
        node = self._only_source(node) or node
        if node.type in CALLS:
            return text(node)
        return None

    def _calls_only(self, call: str) -> bool:
        """Any other call might be the very thing that should leave this one's answer alone."""
        calls = (each for each in walk(self._body) if each.type in CALLS)
        others = (".".join(chain(each)) for each in calls if text(each) not in call)
        return all(name.startswith(("assert", "expect", "self.assert", "t.")) for name in others)

    def _joined(self, found: Operation, depth: int) -> bool | None:
        decisive = found.operator == "||"
        sides = {self.truth(found.left, depth), self.truth(found.right, depth)}
        if decisive in sides or self._are_opposite(found.left, found.right):
            return decisive
        if None in sides:
            return None
        return not decisive

    def _are_opposite(self, left: Node, right: Node) -> bool:
        one, other = operation(left), operation(right)
        if one and other and {one.operator, other.operator} in ({"==", "!="}, {"is", "is not"}):
            return (text(one.left), text(one.right)) == (text(other.left), text(other.right))
        return text(right) in (f"not {text(left)}", f"!{text(left)}")

    def _compared(self, found: Operation) -> bool | None:
        compare = _COMPARISONS.get(found.operator)
        if compare is None:
            return None
        left, right = self.resolved(found.left), self.resolved(found.right)
        if is_literal(left) and left.type == right.type and is_literal(right):
            if value(left) is None or type(value(left)) is not type(value(right)):
                return None
            return compare(value(left), value(right))
        if _is_length(left) and text(right) == "0" and found.operator in (">=", "<"):
            return found.operator == ">="
        is_identity = found.operator.startswith("is") and text(found.left) != text(found.right)
        if self.are_same(found.left, found.right) and not is_identity:
            return compare(0, 0)
        return None


def _is_length(node: Node) -> bool:
    if node.type in CALLS:
        return chain(node)[-1] == "len"
    return text(field(node, "property")) == "length"
