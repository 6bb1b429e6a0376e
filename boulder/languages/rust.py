"""Rust, whose tests are often in the file that they test."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from boulder.languages.dialect import CANARY, Edit, Member, TestNodes, after_brace
from boulder.languages.nodes import field, find, parts, text
from boulder.repo.limits import MAX_DEPTH

_KINDS = {
    "function_item": "function",
    "function_signature_item": "function",
    "struct_item": "struct",
    "union_item": "struct",
    "enum_item": "enum",
    "trait_item": "trait",
    "impl_item": "impl",
    "type_item": "type",
    "mod_item": "module",
    "macro_definition": "macro",
    "const_item": "variable",
    "static_item": "variable",
}
_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_INERT = (
    *("use_declaration", "extern_crate_declaration", "attribute_item", "inner_attribute_item"),
    *("struct_item", "union_item", "enum_item", "type_item", "function_signature_item"),
    *("const_item", "static_item", "associated_type", "where_clause", "macro_definition"),
)
_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b")
_ONLY_IN_TESTS = re.compile(r"#!?\[cfg\((?:test|all\((?:[^()]*,)?test(?:,.*)?\))\)]")


def members(container: Node) -> Iterator[Member]:
    is_in_type = container.parent is not None and container.parent.type != "mod_item"
    for marks, node in items(container):
        kind, name = _KINDS.get(node.type), _name(node)
        if kind is None or not name:
            continue
        if kind == "function" and is_in_type:
            kind = "method"
        inside = None
        if node.type in _CONTAINERS:
            inside = field(node, "body")
        yield Member(kind, name, (*marks, node)[0], node, _parameters(node), inside)


def find_tests(root: Node, parents: tuple[str, ...] = ()) -> Iterator[TestNodes]:
    for marks, node in items(root):
        title, body = field(node, "name"), field(node, "body")
        if node.type == "mod_item" and body and len(parents) < MAX_DEPTH:
            yield from find_tests(body, (*parents, text(title)))
        elif node.type == "function_item" and _is_marked(marks, _TEST):
            yield TestNodes(text(title), parents, node, title, body, marks)


def table_name(statement: Node) -> str | None:
    value = field(statement, "value")
    if statement.type in ("const_item", "static_item") and find(value, {"array_expression"}):
        return text(field(statement, "name"))
    return None


def failure(test: TestNodes, body: Node) -> list[Edit]:
    if any("should_panic" in text(mark) for mark in test.marks):
        return after_brace(body, "if true { return; }")
    if "assert_eq!" in text(body):
        return after_brace(body, f'assert_eq!(1, 2, "{CANARY}");')
    return after_brace(body, f'assert!(1 == 2, "{CANARY}");')


def inline_tests(root: Node, depth: int = 0) -> Iterator[tuple[Node, Node]]:
    """Tests, and items under `#[cfg(test)]`. One with a twin for other builds is code."""
    found = list(items(root))
    twins = {_name(node) for marks, node in found if "#[cfg(not(test))]" in map(compact, marks)}
    for marks, node in found:
        body = field(node, "body")
        if node.type == "inner_attribute_item" and _is_marked((node,), _ONLY_IN_TESTS):
            if root.parent is None:
                yield root, root
                return
        elif _is_marked(marks, _TEST) or _is_marked(marks, _ONLY_IN_TESTS):
            if not _name(node) or _name(node) not in twins:
                yield marks[0], node
        elif node.type in _CONTAINERS and body and depth < MAX_DEPTH:
            yield from inline_tests(body, depth + 1)


def is_inert(node: Node) -> bool:
    return node.type in _INERT or (node.type == "mod_item" and field(node, "body") is None)


def items(container: Node) -> Iterator[tuple[tuple[Node, ...], Node]]:
    """Each item with its attributes, which the grammar has as its siblings."""
    marks: list[Node] = []
    for node in parts(container):
        if node.type == "attribute_item":
            marks.append(node)
        else:
            yield tuple(marks), node
            marks = []


def compact(node: Node) -> str:
    return "".join(text(node).split())


def _is_marked(marks: tuple[Node, ...], pattern: re.Pattern[str]) -> bool:
    return any(pattern.match(compact(mark)) for mark in marks)


def _name(item: Node) -> str:
    if item.type == "impl_item":
        names = find(field(item, "type"), {"type_identifier", "primitive_type"})
        return next(map(text, names), "")
    return text(field(item, "name"))


def _parameters(function: Node) -> tuple[str, ...]:
    patterns = [
        field(each, "pattern") or each
        for each in parts(field(function, "parameters"))
        if each.type in ("parameter", "self_parameter")
    ]
    names = [
        name for pattern in patterns for name in find(pattern, {"identifier", "self"}, {"lifetime"})
    ]
    return tuple(map(text, names))
