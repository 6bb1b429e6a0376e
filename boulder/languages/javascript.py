"""JavaScript and TypeScript, with the tests of Jest, Vitest, Mocha and `node --test`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from boulder.languages.dialect import CANARY, Edit, Member, TestNodes, after_brace
from boulder.languages.nodes import field, find, parts, text

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_KINDS = {
    "function_declaration": "function",
    "generator_function_declaration": "function",
    "function_signature": "function",
    "function_expression": "function",
    "arrow_function": "function",
    "class": "class",
    "class_declaration": "class",
    "abstract_class_declaration": "class",
    "interface_declaration": "interface",
    "type_alias_declaration": "type",
    "enum_declaration": "enum",
    "internal_module": "module",
    "module": "module",
    "method_definition": "method",
    "method_signature": "method",
    "abstract_method_signature": "method",
}
_WRAPPERS = ("export_statement", "ambient_declaration", "expression_statement")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_FIELDS = ("field_definition", "public_field_definition", "property_signature")
_NAMES = ("identifier", "type_identifier", "property_identifier", "private_property_identifier")
_INERT = (
    *("import_statement", "interface_declaration", "type_alias_declaration", "type_annotation"),
    *("ambient_declaration", "function_signature", "abstract_method_signature", "type_arguments"),
    *("method_signature", "type_parameters", "hash_bang_line"),
)
_MODIFIERS = (
    r"(?:\.(?:only|skip|todo|each|for|concurrent|sequential|serial|fails|failing|skipIf|runIf"
    r"|shuffle|fixme|prop))*"
)
_TEST = re.compile(rf"(?:[xf]?it|x?test|specify|(?:t|Deno)\.test){_MODIFIERS}")
_SUITE = re.compile(rf"(?:[xf]?describe|suite|context|test\.describe){_MODIFIERS}")


def members(container: Node) -> Iterator[Member]:
    first = None
    for node in parts(container):
        first = first or node  # TypeScript has a member's decorators before it, as siblings
        if node.type != "decorator":
            yield from _declared(first, node)
            first = None


def find_tests(root: Node) -> Iterator[TestNodes]:
    stack: list[tuple[Node, tuple[str, ...], tuple[Node, ...]]] = [(root, (), ())]
    while stack:
        node, parents, loops = stack.pop()
        if node.type == "for_in_statement":
            loops = (*loops, *filter(None, [field(node, "right")]))
        elif node.type == "call_expression" and (given := parts(field(node, "arguments"))):
            called = callee(node)
            callbacks = [each for each in given if each.type in FUNCTIONS]
            if _TEST.fullmatch(called) and _names_a_test(node, given):
                body = field(next(iter(callbacks), None), "body")
                yield TestNodes(_title(given[0]), parents, node, given[0], body, loops)
                parents = (*parents, _title(given[0]))
            elif _SUITE.fullmatch(called) and callbacks:
                parents = (*parents, _title(given[0]))
            elif text(field(node, "function", "property")) == "forEach":
                loops = (*loops, *filter(None, [field(node, "function", "object")]))
        stack += ((child, parents, loops) for child in reversed(node.named_children))


def table_name(statement: Node) -> str | None:
    if statement.type not in _VARIABLES:
        return None
    declarator = next(iter(parts(statement)), None)
    value = field(declarator, "value")
    if value and value.type in ("as_expression", "satisfies_expression"):
        value = value.named_children[0]
    if value and value.type in ("array", "object"):
        return text(field(declarator, "name"))
    return None


def failure(test: TestNodes, body: Node) -> list[Edit]:
    assertion = f'if (Date.now()) throw new Error("{CANARY}");'
    code = text(body)
    if own := re.search(r"\)\s*\.(toBe|toEqual|toStrictEqual)\(", code):
        if re.search(r"(?<![\w.])expect\(", code) and not re.search(r"\bexpect\s*[,}=]", code):
            assertion = f"expect(1).{own[1]}(2);"
    elif own := re.search(r"(?<![\w.])assert\.(strictE|deepE|deepStrictE|e)qual\(", code):
        assertion = f"{own[0]}1, 2);"
    if body.type == "statement_block":
        return after_brace(body, assertion)
    return [
        Edit(body.start_byte, body.start_byte, f"{{ {assertion} return ".encode()),
        Edit(body.end_byte, body.end_byte, b"; }"),
    ]


def inline_tests(root: Node) -> Iterator[tuple[Node, Node]]:
    """Vitest's tests in the source."""
    for node in parts(root):
        is_guard = node.type == "if_statement" and field(node, "alternative") is None
        condition = text(field(node, "condition")).strip("( )")
        if is_guard and condition == "import.meta.vitest" and any(find_tests(node)):
            yield node, node


def is_inert(node: Node) -> bool:
    if node.type == "export_statement":
        declared = field(node, "declaration") or field(node, "value")
        return declared is None or declared.type in _INERT
    if node.type in _FIELDS:
        return field(node, "value") is None
    return node.type in _INERT


def callee(call: Node) -> str:
    """What is called, as a dotted name: `test.each([1])("a")` calls `test.each`."""
    names = []
    node = field(call, "function")
    while node is not None and node.type in ("member_expression", "call_expression"):
        if node.type == "member_expression":
            names.append(text(field(node, "property")))
        node = field(node, "object") or field(node, "function")
    if node is not None and node.type == "identifier":
        names.append(text(node))
    else:
        names.append("?")
    return ".".join(reversed(names))


def _names_a_test(call: Node, given: list[Node]) -> bool:
    """Not the `test.each(table)` in front of one, nor a `test.skip()` inside one."""
    is_called_again = call.parent is not None and field(call.parent, "function") == call
    if is_called_again:
        return False
    return len(given) > 1 or callee(call) in ("it", "it.todo", "test.todo")


def _title(node: Node) -> str:
    if node.type in ("string", "template_string"):
        return re.sub(r"""\\(['"`\\])""", r"\1", text(node)[1:-1])
    return text(node)


def _declared(first: Node, whole: Node) -> Iterator[Member]:
    node = whole
    while node.type in _WRAPPERS and parts(node):
        node = parts(node)[-1]
    if node.type in _VARIABLES:
        bound = [(field(each, "name"), field(each, "value")) for each in parts(node)]
    elif node.type in _FIELDS:
        bound = [(field(node, "name") or field(node, "property"), field(node, "value"))]
    elif node.type == "assignment_expression" and _is_exports(field(node, "left", "object")):
        bound = [(field(node, "left", "property"), field(node, "right"))]
    elif node.type in _KINDS and field(node, "name"):
        bound = [(field(node, "name"), node)]
    elif node.type in _KINDS and whole.type == "export_statement":
        bound = []
        yield _member("default", node, first, whole)
    else:
        bound = []
    for name, value in bound:
        if name is not None and name.type in _NAMES:
            yield _member(text(name), value, first, whole)


def _member(name: str, value: Node | None, first: Node, last: Node) -> Member:
    if value is None or value.type not in _KINDS:
        return Member("variable", name, first, last)
    kind = _KINDS[value.type]
    if kind == "function" and last.type in _FIELDS:
        kind = "method"
    if kind in ("class", "interface", "module"):
        return Member(kind, name, first, last, inside=field(value, "body"))
    return Member(kind, name, first, last, _parameters(value))


def _is_exports(node: Node | None) -> bool:
    return text(node) in ("exports", "module.exports")


def _parameters(function: Node) -> tuple[str, ...]:
    """The names that are bound, without keys, defaults and types."""
    names = []
    stack = [*parts(field(function, "parameters")), *find(field(function, "parameter"), _NAMES)]
    while stack:
        node = stack.pop()
        if node.type in ("identifier", "shorthand_property_identifier_pattern"):
            names.append(text(node))
        elif node.type in ("object_pattern", "array_pattern", "rest_pattern"):
            stack += parts(node)
        elif node.type == "pair_pattern":
            stack += filter(None, [field(node, "value")])
        else:
            stack += filter(None, [field(node, "pattern") or field(node, "left")])
    return tuple(reversed(names))
