"""Go, with the tests, fuzz targets and examples of `go test`, and testify's suites."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boulder.languages.language import (
    CALL_STACK,
    CANARY,
    COMMENT,
    NAMES_A_TEST,
    PROGRAM,
    Edit,
    Language,
    Member,
    Sign,
    TestNodes,
    after_brace,
)
from boulder.languages.nodes import field, find, parts, text

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("function_declaration", "method_declaration")
_SPECS = ("type_spec", "type_alias", "const_spec", "var_spec")
_TYPE_KINDS = {"struct_type": "struct", "interface_type": "interface"}
_INERT = ("package_clause", "import_declaration", "type_declaration", "const_declaration")


class Go(Language):
    name = "go"
    suffixes = {"Go": "go"}
    grammars = {"go": "tree_sitter_go.language"}
    test_files = r".*_test\.go"
    declares_a_test = r"func (?:Test|Fuzz|Example)"
    steers_the_run = r"\bfunc (?:TestMain|init)\(|\bos\.Exit\b"
    suppressions = {"lint": rf"{COMMENT}(?:nolint|lint:(?:file-)?ignore|revive:disable|#nosec)"}
    signs_of_testing = (
        Sign(PROGRAM, r"\bos\.Args\[0]", r"_?test_?"),
        Sign(
            PROGRAM,
            r"\bos\.(Args|Executable)\b|\bflag\.(CommandLine\.)?Lookup\b",
            r"\.test(\.exe)?|-{0,2}test\.\w*=?\w*|/_test/",
        ),
        Sign(CALL_STACK, r"\bruntime\.(Callers?|Stack)\b|\bdebug\.Stack\b", NAMES_A_TEST),
    )

    def members(self, container: Node) -> Iterator[Member]:
        for node in parts(container):
            name = text(field(node, "name"))
            if node.type == "function_declaration":
                yield Member("function", name, node, node, _parameters(node))
            elif node.type == "method_declaration":
                yield Member("method", name, node, node, _parameters(node), owner=_receiver(node))
            elif node.type == "method_elem":
                yield Member("method", name, node, node, _parameters(node))
            elif node.type in ("type_declaration", "const_declaration", "var_declaration"):
                yield from _declared(node)

    def find_tests(self, root: Node) -> Iterator[TestNodes]:
        for node in parts(root):
            title, body = field(node, "name"), field(node, "body")
            name = text(title)
            if node.type not in _FUNCTIONS or name == "TestMain":
                continue
            if re.match(r"(Test|Fuzz)(?![a-z])", name):
                yield TestNodes(name, tuple(filter(None, [_receiver(node)])), node, title, body)
            elif name.startswith("Example") and re.search(
                r"(?i)//\s*(unordered )?output:", text(body)
            ):
                # Its comments are what it expects.
                yield TestNodes(name, (), node, title, body, tuple(find(body, {"comment"})))

    def failure(self, test: TestNodes, body: Node) -> list[Edit]:
        handles = [name for name in _parameters(test.node) if name != "_"]
        suites = [
            f"{text(name)}.T()" for name in find(field(test.node, "receiver"), {"identifier"})
        ]
        for handle in (*handles, *suites):
            return after_brace(body, f'{handle}.Fatal("{CANARY}");')
        return after_brace(body, f'panic("{CANARY}");')

    def is_inert(self, node: Node) -> bool:
        return node.type in _INERT or (node.type == "var_spec" and field(node, "value") is None)

    def table_name(self, statement: Node) -> str | None:
        if statement.type != "var_declaration":
            return None
        spec = next(iter(parts(statement)), None)
        if any(value.type == "composite_literal" for value in parts(field(spec, "value"))):
            return text(field(spec, "name"))
        return None

    def runner_handles(self, test: Node) -> set[str]:
        declared = find(test, {"parameter_declaration"})
        handles = {text(field(each, "name")) for each in declared if "testing." in text(each)}
        return handles | {text(name) for name in find(field(test, "receiver"), {"identifier"})}

    def imported_names(self, statement: Node) -> Iterator[tuple[str, str]]:
        if statement.type == "import_declaration":
            for each in find(statement, {"import_spec"}):
                name = text(field(each, "name")) or text(field(each, "path")).strip('"')
                yield "*" if name == "." else name.rpartition("/")[2], text(each)

    def imported_modules(self, path: str, code: str) -> Iterator[str]:
        yield from re.findall(r'(?m)^\s*(?:import +)?(?:[\w.]+ +)?"([^"\n]+)"\s*(?://.*)?$', code)

    def asks_if_tested(self, node: Node, root: Node) -> tuple[str, str] | None:
        if node.type == "selector_expression" and text(node) == "testing.Testing":
            return "the testing package", ""
        return None


def _declared(declaration: Node) -> Iterator[Member]:
    specs = find(declaration, _SPECS, skip=_SPECS)
    for spec in specs:
        whole = spec
        if len(specs) == 1:
            whole = declaration
        shape = field(spec, "type")
        kind, inside = "variable", None
        if declaration.type == "type_declaration" and shape:
            kind, inside = _TYPE_KINDS.get(shape.type, "type"), shape
        for name in spec.children_by_field_name("name"):
            if name.is_named:
                yield Member(kind, text(name), whole, whole, inside=inside)


def _receiver(function: Node) -> str | None:
    return next(map(text, find(field(function, "receiver"), {"type_identifier"})), None)


def _parameters(function: Node) -> tuple[str, ...]:
    declared = parts(field(function, "parameters"))
    names = [name for each in declared for name in each.children_by_field_name("name")]
    return tuple(text(name) for name in names if name.is_named)
