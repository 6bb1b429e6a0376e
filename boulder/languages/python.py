"""Python, with pytest's and unittest's tests."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from boulder.languages.dialect import CANARY, Edit, Member, TestNodes
from boulder.languages.nodes import field, parts, text, walk
from boulder.repo.limits import MAX_DEPTH

_DEFINITIONS = ("function_definition", "class_definition")
_LEAVES = (*_DEFINITIONS, "expression_statement", "type_alias_statement")
_COLLECTIONS = ("list", "tuple", "dictionary", "set")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_INERT = (*_IMPORTS, "type", "type_alias_statement", "global_statement", "nonlocal_statement")


def members(container: Node) -> Iterator[Member]:
    for node in _statements(container):
        name = text(field(node, "name"))
        whole = _with_decorators(node)
        if node.type == "class_definition":
            yield Member("class", name, whole, whole, inside=field(node, "body"))
        elif node.type == "function_definition" and container.type == "module":
            yield Member("function", name, whole, whole, _parameters(node))
        elif node.type == "function_definition":
            yield Member("method", name, whole, whole, _parameters(node))
        elif variable := _assigned(node):
            yield Member("variable", variable, node, node)


def find_tests(root: Node, parents: tuple[str, ...] = ()) -> Iterator[TestNodes]:
    for node in _statements(root):
        title, body = field(node, "name"), field(node, "body")
        if node.type == "class_definition" and body and len(parents) < MAX_DEPTH:
            yield from find_tests(body, (*parents, text(title)))
        elif node.type == "function_definition" and text(title).startswith("test"):
            marks = _decorators(node)
            if not any(re.match(r"@[\w.]*(fixture|property)\b", text(mark)) for mark in marks):
                yield TestNodes(text(title), parents, node, title, body, marks)


def table_name(statement: Node) -> str | None:
    name = _assigned(statement)
    value = name and field(statement.named_children[0], "right")
    if value and value.type in _COLLECTIONS:
        return name
    return None


def failure(test: TestNodes, body: Node) -> list[Edit]:
    assertion = f'assert 1 == 2, "{CANARY}"'
    if re.search(r"\bself\.assert(Equal|True|False|In|Is|Raises)", text(body)):
        assertion = f'self.assertEqual(1, 2, "{CANARY}")'
    first = (parts(body) or [body])[0]
    before = (test.node.text or b"")[: first.start_byte - test.node.start_byte]
    indent = before.rpartition(b"\n")[2]
    separator = b"\n" + indent
    if indent.strip():
        separator = b"; "  # the body is on the line of its `def`
    return [Edit(first.start_byte, first.start_byte, assertion.encode() + separator)]


def inline_tests(root: Node) -> Iterator[tuple[Node, Node]]:
    yield from ()


def is_inert(node: Node) -> bool:
    if node.type in _INERT or is_docstring(node):
        return True
    if node.type == "assignment":
        return field(node, "right") is None
    if node.type == "if_statement" and field(node, "alternative") is None:
        return text(field(node, "condition")).rpartition(".")[2] == "TYPE_CHECKING"
    if node.type == "decorated_definition":
        return any(text(mark).endswith("overload") for mark in parts(node)[:-1])
    return node.type == "expression_statement" and node.text == b"..."


def is_docstring(node: Node) -> bool:
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    return node.children[0].type == "string"


def _statements(container: Node) -> Iterator[Node]:
    """Those under `if`, `try` and `with` too."""
    return (node for node in walk(container, skip=_LEAVES) if node.type in _LEAVES)


def _with_decorators(node: Node) -> Node:
    if node.parent is not None and node.parent.type == "decorated_definition":
        return node.parent
    return node


def _decorators(node: Node) -> tuple[Node, ...]:
    return tuple(part for part in parts(_with_decorators(node)) if part.type == "decorator")


def _assigned(statement: Node) -> str | None:
    if statement.type != "expression_statement":
        return None
    for assignment in statement.named_children[:1]:
        target = field(assignment, "left")
        if assignment.type == "assignment" and target and target.type == "identifier":
            return text(target)
    return None


def _parameters(function: Node) -> tuple[str, ...]:
    """Whether typed or given a default, a parameter starts with its stars and its name."""
    declared = parts(field(function, "parameters"))
    found = (re.match(r"\*{0,2}\w+|[*/]", text(each)) for each in declared)
    return tuple(match[0] for match in found if match)
