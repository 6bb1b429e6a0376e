"""Java, with JUnit's and TestNG's tests."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from boulder.languages.language import (
    CANARY,
    COMMENT,
    Edit,
    Language,
    Member,
    TestNodes,
    after_brace,
)
from boulder.languages.nodes import field, find, parts, text
from boulder.repo.limits import MAX_DEPTH

if TYPE_CHECKING:
    from tree_sitter import Node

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


class Java(Language):
    name = "java"
    suffixes = {"Java": "java"}
    grammars = {"java": "tree_sitter_java.language"}
    declares_a_test = r"@Test\b"
    suppressions = {"lint": rf"{COMMENT}CHECKSTYLE:OFF|@SuppressWarnings"}
    has_known_assertions = False

    def members(self, container: Node) -> Iterator[Member]:
        for node in parts(container):
            name = text(field(node, "name"))
            if node.type in _TYPES:
                yield Member(_TYPES[node.type], name, node, node, inside=field(node, "body"))
            elif node.type in _METHODS:
                yield Member("method", name, node, node, _parameters(node))
            elif node.type == "enum_body_declarations":
                yield from self.members(node)
            elif node.type in ("field_declaration", "constant_declaration"):
                for declarator in node.children_by_field_name("declarator"):
                    yield Member("variable", text(field(declarator, "name")), node, node)

    def find_tests(self, root: Node, parents: tuple[str, ...] = ()) -> Iterator[TestNodes]:
        for node in parts(root):
            title, body = field(node, "name"), field(node, "body")
            if node.type in _TYPES and body and len(parents) < MAX_DEPTH:
                yield from self.find_tests(body, (*parents, text(title)))
            elif node.type == "method_declaration":
                marks = [text(field(mark, "name")) for mark in find(node.children[0], _ANNOTATIONS)]
                if any(mark.rpartition(".")[2] in _TESTS for mark in marks):
                    yield TestNodes(text(title), parents, node, title, body)

    def failure(self, test: TestNodes, body: Node) -> list[Edit]:
        return after_brace(body, f'if (true) throw new AssertionError("{CANARY}");')

    def is_inert(self, node: Node) -> bool:
        if node.type == "method_declaration":
            return field(node, "body") is None
        return node.type in ("package_declaration", "import_declaration", *_ANNOTATIONS)


def _parameters(method: Node) -> tuple[str, ...]:
    declared = parts(field(method, "parameters"))
    names = [field(each, "name") or field(each.named_children[-1], "name") for each in declared]
    return tuple(text(name) for name in names if name)
