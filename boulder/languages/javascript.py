"""JavaScript and TypeScript, with the tests of Jest, Vitest, Mocha and `node --test`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from boulder.languages import javascript_mutants
from boulder.languages.language import (
    CALL_STACK,
    CANARY,
    COMMENT,
    MODULES,
    NAMES_A_RUNNER,
    NAMES_A_TEST,
    PROGRAM,
    Edit,
    Language,
    Member,
    Sign,
    TestNodes,
    after_brace,
    from_root,
)
from boulder.languages.nodes import FUNCTIONS, chain, field, find, is_written, parts, text

if TYPE_CHECKING:
    from tree_sitter import Node

    from boulder.languages.mutants import Mutant, Switches

CALLBACKS = ("arrow_function", "function_expression", "generator_function")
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
_TEST = rf"(?:[xf]?it|x?test|specify|(?:t|Deno)\.test){_MODIFIERS}"
_SUITE = rf"(?:[xf]?describe|suite|context|test\.describe){_MODIFIERS}"
_GLOBALS = r"jest|vi|describe|it|test|expect|beforeEach|afterEach|jasmine|mocha|__vitest\w*"
_GLOBAL = rf"import\.meta\.vitest|\(?(globalThis|global|window)( as any\))?\??\.({_GLOBALS})"
_RUNNERS_GLOBALS = "the runner's globals"


class JavaScript(Language):
    name = "javascript"
    suffixes = {
        "JavaScript": "js jsx mjs cjs",
        "TypeScript": "ts tsx mts cts",
        "Vue": "vue",
        "Svelte": "svelte",
    }
    grammars = {
        "js jsx mjs cjs": "tree_sitter_javascript.language",
        "ts mts cts": "tree_sitter_typescript.language_typescript",
        "tsx": "tree_sitter_typescript.language_tsx",
    }
    test_files = r"((.*[._-])?test(-d)?|.*\.(spec|cy))\.[cm]?[jt]sx?"
    declares_a_test = r"(?:it|test|describe)[.(]"
    steers_the_run = (
        r"\b(?:process\.exit(?:Code)?|expect\.extend)\b"
        r"|\b(?:assert|global|globalThis)\.\w+ *=[^=]"
    )
    suppressions = {
        "lint": rf"{COMMENT}(?:(?:es|ox|ts|style)lint[-:]disable|eslint [\w/@-]+: *.?(?:off|0)"
        r"|biome-ignore|deno-lint-ignore)",
        "type": rf"{COMMENT}(?:@ts-(?:ignore|nocheck|expect-error)|\$FlowFixMe)",
        "coverage": rf"{COMMENT}(?:(?:istanbul|c8|v8) ignore(?! stop)"
        r"|node:coverage (?:ignore|disable))",
    }
    signs_of_testing = (
        Sign(MODULES, r"\brequire\.(cache|main)\b", NAMES_A_RUNNER),
        Sign(
            PROGRAM,
            r"\bprocess\.argv\b(?!\[[2-9]|\.slice\([2-9])|\bprocess\.title\b",
            rf"(?!-){NAMES_A_RUNNER}|\.(test|spec)(\.\w*)?",
        ),
        Sign(PROGRAM, r"\bprocess\.argv\[1]\??\.", r"_?test_?"),
        Sign(PROGRAM, r"\bexecArgv\b", r"--test(-.*)?"),
        Sign(CALL_STACK, r"\bError\([^)]*\)\)?\.stack\b", NAMES_A_TEST),
        Sign(_RUNNERS_GLOBALS, r"^(globalThis|global|window)\[| in global(This)?$", _GLOBALS),
    )
    without_mutants = (
        *("throw_statement", "formal_parameters", "decorator", "literal_type", "enum_declaration"),
    )

    def members(self, container: Node) -> Iterator[Member]:
        first = None
        for node in parts(container):
            first = first or node  # TypeScript has a member's decorators before it, as siblings
            if node.type != "decorator":
                yield from _declared(first, node)
                first = None

    def find_tests(self, root: Node) -> Iterator[TestNodes]:
        stack: list[tuple[Node, tuple[str, ...], tuple[Node, ...]]] = [(root, (), ())]
        while stack:
            node, parents, loops = stack.pop()
            if node.type == "for_in_statement":
                loops = (*loops, *filter(None, [field(node, "right")]))
            elif node.type == "call_expression" and (given := parts(field(node, "arguments"))):
                called = callee(node)
                callbacks = [each for each in given if each.type in CALLBACKS]
                if re.fullmatch(_TEST, called) and _names_a_test(node, given):
                    body = field(next(iter(callbacks), None), "body")
                    yield TestNodes(_title(given[0]), parents, node, given[0], body, loops)
                    parents = (*parents, _title(given[0]))
                elif re.fullmatch(_SUITE, called) and callbacks:
                    parents = (*parents, _title(given[0]))
                elif text(field(node, "function", "property")) == "forEach":
                    loops = (*loops, *filter(None, [field(node, "function", "object")]))
            stack += ((child, parents, loops) for child in reversed(node.named_children))

    def failure(self, test: TestNodes, body: Node) -> list[Edit]:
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

    def is_inert(self, node: Node) -> bool:
        if node.type == "export_statement":
            declared = field(node, "declaration") or field(node, "value")
            return declared is None or declared.type in _INERT
        if node.type in _FIELDS:
            return field(node, "value") is None
        return node.type in _INERT

    def table_name(self, statement: Node) -> str | None:
        if statement.type not in _VARIABLES:
            return None
        declarator = next(iter(parts(statement)), None)
        value = field(declarator, "value")
        if value and value.type in ("as_expression", "satisfies_expression"):
            value = value.named_children[0]
        if value and value.type in ("array", "object"):
            return text(field(declarator, "name"))
        return None

    def inline_tests(self, root: Node) -> Iterator[tuple[Node, Node]]:
        """Yield Vitest's tests in the source."""
        for node in parts(root):
            is_guard = node.type == "if_statement" and field(node, "alternative") is None
            condition = text(field(node, "condition")).strip("( )")
            if is_guard and condition == "import.meta.vitest" and any(self.find_tests(node)):
                yield node, node

    def runner_handles(self, test: Node) -> set[str]:
        lists = (
            field(each, "parameters") or field(each, "parameter") for each in find(test, FUNCTIONS)
        )
        return {"t", "done"} & {text(name) for each in lists for name in find(each, {"identifier"})}

    def imported_names(self, statement: Node) -> Iterator[tuple[str, str]]:
        if statement.type == "import_statement":
            origin = text(field(statement, "source"))
            for each in find(statement, {"import_specifier", "identifier"}, {"import_specifier"}):
                yield text(field(each, "alias") or each), f"{origin} {text(each)}"
        elif statement.type in _VARIABLES and len(parts(statement)) == 1:
            (declarator,) = parts(statement)
            pattern, origin = field(declarator, "name"), text(field(declarator, "value"))
            if pattern and re.fullmatch(r"require\([^()]*\)", origin):
                for each in parts(pattern) or [pattern]:
                    yield text(field(each, "value") or each), f"{origin} {text(each)}"

    def imported_modules(self, path: str, code: str) -> Iterator[str]:
        for name in re.findall(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""", code):
            if name.startswith("."):
                yield from_root(path, re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", name, count=1))
            else:
                yield re.sub(r"^[@~#]/?|(/index)?\.[cm]?[jt]sx?$", "", name)

    def asks_if_tested(self, node: Node, root: Node) -> tuple[str, str] | None:
        if node.type == "member_expression" and re.fullmatch(_GLOBAL, text(node)):
            return None if is_written(node) else (_RUNNERS_GLOBALS, chain(node)[-1])
        if node.type == "unary_expression" and text(field(node, "operator")) == "typeof":
            name = text(field(node, "argument"))
            if re.fullmatch(_GLOBALS, name) and not _is_declared(name, root):
                return _RUNNERS_GLOBALS, name
        return None

    def function_name(self, node: Node) -> str | None:
        return javascript_mutants.function_name(node)

    def mutants(self, function: Node) -> Iterator[Mutant]:
        return javascript_mutants.mutants(self, function)

    def switched(self, files: Mapping[str, tuple[Node, bytes, Switches]]) -> dict[str, bytes]:
        return {
            path: javascript_mutants.switched(path, data, switches)
            for path, (_, data, switches) in files.items()
        }


def callee(call: Node) -> str:
    """Return what is called, as a dotted name: `test.each([1])("a")` calls `test.each`."""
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
    """Tell a test from the `test.each(table)` before it, and from a `test.skip()` inside it."""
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
    """Return the names that are bound, without keys, defaults and types."""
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


def _is_declared(name: str, root: Node) -> bool:
    """Whether the file has a variable of its own by a name such as `it` or `test`."""
    for use in find(root, {"identifier", "shorthand_property_identifier_pattern"}):
        parent = use.parent
        if text(use) != name or parent is None:
            continue
        is_read = parent.type in ("unary_expression", "member_expression", "call_expression")
        if not is_read:
            return True
    return False
