"""Python, with pytest's and unittest's tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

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
    edited,
    from_root,
)
from boulder.languages.mutants import (
    Mutant,
    Switches,
    common_mutants,
    outermost_first,
    own_nodes,
    replaced,
    wrapped,
)
from boulder.languages.nodes import MEMBERS, ancestors, bare, field, find, parts, text, walk
from boulder.repo.limits import MAX_DEPTH

if TYPE_CHECKING:
    from tree_sitter import Node

_DEFINITIONS = ("function_definition", "class_definition")
_LEAVES = (*_DEFINITIONS, "expression_statement", "type_alias_statement")
_COLLECTIONS = ("list", "tuple", "dictionary", "set")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_INERT = (*_IMPORTS, "type", "type_alias_statement", "global_statement", "nonlocal_statement")
_IMPORT = r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:.*\\\n)*.*)"
_SWITCH = "__boulder__"  # a builtin, from checks/probes/python_switches.py


class Python(Language):
    name = "python"
    suffixes = {"Python": "py pyi"}
    grammars = {"py pyi": "tree_sitter_python.language"}
    test_files = r"test_.*\.py|.*_test\.py|tests\.py"
    declares_a_test = r"(?:async )?def test"
    steers_the_run = (
        r"\b(?:os\._exit|pytest_plugins|load_tests|atexit|_pytest)\b"
        r"|\b(?:TestCase|TestResult)\.\w+ *=[^=]|\bdef (?:run|fail|assert[A-Z]\w*)\(self"
    )
    suppressions = {
        "lint": rf"{COMMENT}(?:(?:ruff: *|flake8: *)?(?i:noqa)|ruff: *(?:disable|ignore)|#?nosec"
        r"|pylint: *(?:disable|skip-file))",
        "type": rf"{COMMENT}(?:(?:type|pyright|ty|pyrefly): *ignore|mypy: *(?:ignore|disable|allow)"
        r"|pyright: *(?:basic|\w+ *= *false)|pyre-(?:ignore|fixme))|@(?:\w+\.)?no_type_check",
        "coverage": rf"{COMMENT}(?i:pragma:? *no *(?:cover|branch))",
    }
    signs_of_testing = (
        Sign(MODULES, r"sys[\"')]*\.modules\b(?!\[)", r"_?pytest(\.config)?|unittest|nose2?"),
        Sign(
            PROGRAM,
            r"\bsys\.(orig_)?argv\b(?!\[[1-9])|\b__main__\.",
            rf"(?!-){NAMES_A_RUNNER}|\.(test|spec)(\.\w*)?",
        ),
        Sign(PROGRAM, r"\bin sys\.argv$|\bsys\.argv\[0]", r"_?test_?"),
        Sign(
            CALL_STACK,
            r"\b(inspect\.(stack|currentframe|getouterframes)|_getframe|(extract|format)_stack)\b",
            NAMES_A_TEST,
        ),
        Sign("a mark left by the tests", r"^(has|get)attr\(sys\b", r"_*(\w+_)?(py)?test(ing|s)?_*"),
    )

    without_mutants = (
        *("raise_statement", "assert_statement", "decorator", "parameters", "lambda_parameters"),
        *("case_pattern", "concatenated_string"),
    )

    def members(self, container: Node) -> Iterator[Member]:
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

    def find_tests(self, root: Node, parents: tuple[str, ...] = ()) -> Iterator[TestNodes]:
        for node in _statements(root):
            title, body = field(node, "name"), field(node, "body")
            if node.type == "class_definition" and body and len(parents) < MAX_DEPTH:
                yield from self.find_tests(body, (*parents, text(title)))
            elif node.type == "function_definition" and text(title).startswith("test"):
                marks = _decorators(node)
                if not any(re.match(r"@[\w.]*(fixture|property)\b", text(mark)) for mark in marks):
                    yield TestNodes(text(title), parents, node, title, body, marks)

    def failure(self, test: TestNodes, body: Node) -> list[Edit]:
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

    def is_inert(self, node: Node) -> bool:
        if node.type in _INERT or is_docstring(node):
            return True
        if node.type == "assignment":
            return field(node, "right") is None
        if node.type == "if_statement" and field(node, "alternative") is None:
            return text(field(node, "condition")).rpartition(".")[2] == "TYPE_CHECKING"
        if node.type == "decorated_definition":
            return any(text(mark).endswith("overload") for mark in parts(node)[:-1])
        return node.type == "expression_statement" and node.text == b"..."

    def table_name(self, statement: Node) -> str | None:
        name = _assigned(statement)
        value = name and field(statement.named_children[0], "right")
        if value and value.type in _COLLECTIONS:
            return name
        return None

    def runner_handles(self, test: Node) -> set[str]:
        return set(_parameters(test))

    def imported_names(self, statement: Node) -> Iterator[tuple[str, str]]:
        if statement.type in ("import_statement", "import_from_statement"):
            origin = text(field(statement, "module_name"))
            names = statement.children_by_field_name("name")
            for each in [*names, *find(statement, {"wildcard_import"})]:
                yield text(field(each, "alias") or each).partition(".")[0], f"{origin} {text(each)}"

    def imported_modules(self, path: str, code: str) -> Iterator[str]:
        """Yield each module and the packages above it, since Python runs those too."""
        for package, listed in re.findall(_IMPORT, code):
            dots = len(package) - len(package.lstrip("."))
            for name in re.findall(r"(?:^|[(,])[\s\\]*([\w.*]+)", re.sub("#.*", "", listed)):
                names = [each for each in f"{package}.{name}".split(".") if each]
                for end in range(1, len(names) + 1):
                    module = "/".join(names[:end])
                    yield from_root(path, "../" * (dots - 1) + module) if dots else module

    def function_name(self, node: Node) -> str | None:
        if node.type != "function_definition":
            return None
        name, outer = text(field(node, "name")), _with_decorators(node).parent
        if name in ("__init__", "__new__", "__post_init__") and outer:
            return text(field(outer.parent, "name")) or name
        return name

    def mutants(self, function: Node) -> Iterator[Mutant]:
        body = [each for each in parts(field(function, "body")) if not self.is_inert(each)]
        if not body or body[0].start_point[0] == function.start_point[0] or not _indent(body[0]):
            return
        yield Mutant("result", function, function)
        if find(function, {"raise_statement"}, skip=_DEFINITIONS):
            yield Mutant("error", function, function)
        for node in own_nodes(self, function):
            yield from common_mutants(function, node, "not ({})")
            if node.type == "raise_statement" and _indent(node):
                is_only_way = node.parent == field(function, "body") or not parts(node)
                yield Mutant("guard", function, node, replaced(node, "pass"), is_only_way)
            elif node.type == "assignment" and _stores_in_an_object(node):
                yield Mutant("value", function, field(node, "right") or node, None, True)
            elif node.type == "expression_statement" and _indent(node) and _is_an_effect(node):
                yield Mutant("effect", function, node, replaced(node, "pass"), True)

    def switched(self, files: Mapping[str, tuple[Node, bytes, Switches]]) -> dict[str, bytes]:
        return {path: edited(data, _switches(data, own)) for path, (_, data, own) in files.items()}


def _switches(data: bytes, switches: Switches) -> Iterator[Edit]:
    errors = {each.function: number for number, each in switches.items() if each.kind == "error"}
    watched = {each.function for each in switches.values()}
    comparisons: dict[Node, dict[int, int]] = {}
    for number, mutant in switches.items():
        if mutant.kind == "boundary" and mutant.edit:
            comparisons.setdefault(mutant.node, {})[mutant.edit.start] = number
    for number, (kind, function, node, *_) in outermost_first(switches):
        if kind == "result":
            depth = len(watched.intersection(ancestors(function)))
            yield from _watched(data, function, number, errors.get(function, 0), depth)
        elif kind in ("guard", "effect"):
            yield from wrapped(node, f"if not {_SWITCH}.is_on({number}): ")
        elif kind in ("negation", "logic"):
            # `a or b` is `not (not a and not b)`, so no operand is written twice.
            for each in [node, *(parts(node) if kind == "logic" else ())]:
                yield from wrapped(each, f"({_SWITCH}.flip({number}, (", ")))")
        elif kind in ("constant", "value"):
            yield from wrapped(node, f"({_SWITCH}.value({number}, (", ")))")
        elif kind == "arithmetic":
            yield from _as_call("calculate", node, {node.children[1].start_byte: number})
        elif kind == "boundary" and node in comparisons:
            yield from _as_call("compare", node, comparisons.pop(node))


def _as_call(name: str, node: Node, numbers: Mapping[int, int]) -> Iterator[Edit]:
    """Turn `a < b` into `compare(a, "<", NUMBER, b)`. The numbers go by each operator's place."""
    yield from wrapped(node, f"({_SWITCH}.{name}((", ")))")
    for sign in (child for child in node.children if not child.is_named):
        yield replaced(sign, f"), {sign.type!r}, {numbers.get(sign.start_byte, 0)}, (")


def _watched(data: bytes, function: Node, result: int, error: int, depth: int) -> Iterator[Edit]:
    """Put the body in a `with`. A decorator would add a frame, and hide what kind it is.

    Each line moves in by one blank, and by one for each of the `depth` watched functions around it.
    """
    first = next(each for each in parts(field(function, "body")) if not is_docstring(each))
    start, blank = first.start_byte, _indent(first)[0]
    new_line = "\n" + blank * (depth + 1) + _indent(first)
    exits = find(function, {"return_statement", "yield"}, skip=(*_DEFINITIONS, "lambda"))
    values = [parts(each)[0] for each in exits if parts(each)]
    opening = f"with {_SWITCH}.Call({result}, {error}):{new_line}"
    if not values and not find(function, {"yield"}):
        opening += f"if {_SWITCH}.is_on({result}): return{new_line}"
    yield Edit(start, start, opening.encode())
    strings = [range(each.start_byte, each.end_byte) for each in find(function, {"string"})]
    for line in re.compile(rb"\n(?=[ \t])").finditer(data, start, function.end_byte):
        if not any(line.start() in each for each in strings):
            yield Edit(line.end(), line.end(), blank.encode())
    for value in values:
        yield from wrapped(value, f"({_SWITCH}.result({result}, (", ")))")


def _indent(statement: Node) -> str:
    """Return what stands before a statement on its line, or "" unless that is all blank."""
    function = next(each for each in ancestors(statement) if each.type == "function_definition")
    before = (function.text or b"")[: statement.start_byte - function.start_byte]
    indent = before.rpartition(b"\n")[2]
    return "" if indent.strip() else indent.decode()


def _stores_in_an_object(assignment: Node) -> bool:
    target, value = field(assignment, "left"), field(assignment, "right")
    is_plain = value is not None and value.type != "assignment"
    return is_plain and target is not None and target.type in (*MEMBERS, "subscript")


def _is_an_effect(statement: Node) -> bool:
    return bare(statement).type in ("call", "augmented_assignment")


def is_docstring(node: Node) -> bool:
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    return node.children[0].type == "string"


def _statements(container: Node) -> Iterator[Node]:
    """Yield the definitions and expressions, also those under `if`, `try` and `with`."""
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
    """Return the parameters' names, with their stars."""
    declared = parts(field(function, "parameters"))
    found = (re.match(r"\*{0,2}\w+|[*/]", text(each)) for each in declared)
    return tuple(match[0] for match in found if match)
