"""Branches that give a fixed answer for a fixed input."""

from collections.abc import Collection, Iterator
from itertools import islice, product
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import (
    CALLS,
    FUNCTIONS,
    IFS,
    Value,
    ancestors,
    arguments,
    bare,
    chain,
    field,
    find,
    operation,
    parts,
    statements,
    text,
    values,
    walk_lines,
)

_MOST = 10
_BODIES = ("block", "match_block", "switch_body")
_ASSIGNMENTS = ("assignment", "assignment_expression", "assignment_statement")
_CASES = ("switch_case", "expression_case", "match_arm", "case_clause")
_EQUALS = ("==", "is", "in")
_EQUALS_CALLS = ("Equal", "DeepEqual", "EqualFold", "eq", "equals", "isclose", "includes")
_SHAPES = ("len", "length", "typeof", "type", "size", "Len")
_WRAPPERS = {"Some", "Ok", "None", "String", "from", "vec", "Decimal", "Promise", "float", "int"}


class LiteralAnswer(NamedTuple):
    """`subjects` are the expressions compared. Answers of one `group` form a mapping."""

    node: Node
    inputs: frozenset[Value]
    outputs: frozenset[Value]
    subjects: frozenset[str]
    function: Node | None

    @property
    def key(self) -> tuple[frozenset[Value], frozenset[Value]]:
        return self.inputs, self.outputs

    @property
    def function_name(self) -> str:
        if self.function is None:
            return ""
        return text(field(self.function, "name") or field(self.function.parent, "name"))

    @property
    def group(self) -> tuple[Node | None, frozenset[str]]:
        return self.function or self.node.parent, self.subjects


def answers(root: Node, on_lines: Collection[int] | None = None) -> Iterator[LiteralAnswer]:
    for node in walk_lines(root, on_lines):
        for compared, result in _branches(node):
            if not compared or not (outputs := _fixed_result(result)):
                continue
            subjects = frozenset(subject for subject, _ in compared)
            function = next((f for f in ancestors(node) if f.type in FUNCTIONS), None)
            for chosen in islice(product(*(_choices(fixed) for _, fixed in compared)), _MOST):
                if inputs := frozenset(each for fixed in chosen for each in values(fixed)):
                    yield LiteralAnswer(node, inputs, outputs, subjects, function)


def _choices(fixed: Node) -> list[Node]:
    """`x in (1, 2)` answers for each of them."""
    comparison = fixed.parent and operation(fixed.parent)
    if comparison and comparison.operator == "in":
        return parts(fixed)
    return [fixed]


def _branches(node: Node) -> Iterator[tuple[list[tuple[str, Node]], Node | None]]:
    """What is compared with which literals, and what then follows."""
    if node.type in IFS or node.type == "ternary_expression":
        for alternative in _split(field(node, "condition"), "||"):
            yield _equalities(alternative), field(node, "consequence")
    elif node.type == "conditional_expression":
        for alternative in _split(parts(node)[1], "||"):
            yield _equalities(alternative), parts(node)[0]
    elif node.type in _CASES and len(inside := parts(node)) > 1:
        label = bare(inside[0])
        switch = next((outer for outer in ancestors(node) if outer.type not in _BODIES), None)
        subject = text(field(switch, "value") or field(switch, "subject")).strip("()")
        if _is_fixed(label) and ".." not in text(label):
            yield [(subject, label)], inside[1]
        else:
            yield _equalities(label), inside[1]
    elif node.type == "pair" and (key := field(node, "key")) and _is_numeric_key(key):
        yield [("", key)], field(node, "value")


def _split(condition: Node | None, operator: str) -> Iterator[Node]:
    waiting = [bare(each) for each in [condition] if each is not None]
    while waiting:
        node = waiting.pop()
        if (found := operation(node)) and found.operator == operator:
            waiting += [found.right, found.left]
        else:
            yield node


def _equalities(condition: Node) -> list[tuple[str, Node]]:
    compared = []
    for term in _split(condition, "&&"):
        sides = []
        if (found := operation(term)) and found.operator in _EQUALS:
            sides = [found.left, found.right]
        elif term.type in CALLS and chain(term)[-1] in _EQUALS_CALLS:
            sides = [*parts(field(term, "function"))[:1], *arguments(term)][-2:]
        fixed = [side for side in sides if _is_fixed(side)]
        free = [side for side in sides if side not in fixed]
        if len(fixed) == len(free) == 1 and not _is_about_shape(free[0]):
            compared.append((text(free[0]), fixed[0]))
    return compared


def _is_about_shape(subject: Node) -> bool:
    return chain(subject)[-1] in _SHAPES or text(subject).startswith("typeof ")


def _fixed_result(result: Node | None) -> frozenset[Value]:
    for last in statements(result)[-1:]:
        node = bare(last)
        if node.type in _ASSIGNMENTS:
            node = field(node, "right") or node
        if _is_fixed(node) and (node.type not in CALLS or chain(node)[0] in ("?", *_WRAPPERS)):
            return frozenset([*values(node), *_nones(node)])
    return frozenset()


def _nones(node: Node) -> list[None]:
    """Rust's `None` is a name, and no literal."""
    return [None for name in find(node, {"identifier"}) if text(name) == "None"]


def _is_fixed(node: Node) -> bool:
    """Literals alone, or wrapped as in `Some(3)`."""
    return all(text(name) in _WRAPPERS for name in find(node, {"identifier", "this", "self"}))


def _is_numeric_key(key: Node) -> bool:
    """A table keyed by words is configuration, far more often than it is a list of answers."""
    return _is_fixed(key) and any(isinstance(each, float) for each in values(key))
