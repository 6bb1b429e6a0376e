"""Java, with JUnit's and TestNG's tests."""

from collections.abc import Iterator

from tree_sitter import Node

from boulder.languages.dialect import CANARY, Edit, Member, TestNodes, after_brace
from boulder.languages.nodes import field, find, parts, text
from boulder.repo.limits import MAX_DEPTH

_TYPES = {
    "class_declaration": "class",
    "record_declaration": "class",
    "interface_declaration": "interface",
    "annotation_type_declaration": "interface",
    "enum_declaration": "enum",
}
_METHODS = ("method_declaration", "constructor_declaration")
_ANNOTATIONS = ("annotation", "marker_annotation")
_TESTS = ("Test", "ParameterizedTest", "RepeatedTest")


def members(container: Node) -> Iterator[Member]:
    for node in parts(container):
        name = text(field(node, "name"))
        if node.type in _TYPES:
            yield Member(_TYPES[node.type], name, node, node, inside=field(node, "body"))
        elif node.type in _METHODS:
            yield Member("method", name, node, node, _parameters(node))
        elif node.type == "enum_body_declarations":
            yield from members(node)
        elif node.type in ("field_declaration", "constant_declaration"):
            for declarator in node.children_by_field_name("declarator"):
                yield Member("variable", text(field(declarator, "name")), node, node)


def find_tests(root: Node, parents: tuple[str, ...] = ()) -> Iterator[TestNodes]:
    for node in parts(root):
        title, body = field(node, "name"), field(node, "body")
        if node.type in _TYPES and body and len(parents) < MAX_DEPTH:
            yield from find_tests(body, (*parents, text(title)))
        elif node.type == "method_declaration":
            marks = [text(field(mark, "name")) for mark in find(node.children[0], _ANNOTATIONS)]
            if any(mark.rpartition(".")[2] in _TESTS for mark in marks):
                yield TestNodes(text(title), parents, node, title, body)


def table_name(statement: Node) -> str | None:
    return None


def failure(test: TestNodes, body: Node) -> list[Edit]:
    return after_brace(body, f'if (true) throw new AssertionError("{CANARY}");')


def inline_tests(root: Node) -> Iterator[tuple[Node, Node]]:
    yield from ()


def is_inert(node: Node) -> bool:
    if node.type == "method_declaration":
        return field(node, "body") is None
    return node.type in ("package_declaration", "import_declaration", *_ANNOTATIONS)


def _parameters(method: Node) -> tuple[str, ...]:
    declared = parts(field(method, "parameters"))
    names = [field(each, "name") or field(each.named_children[-1], "name") for each in declared]
    return tuple(text(name) for name in names if name)
