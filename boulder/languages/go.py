"""Go, with the tests, fuzz targets and examples of `go test`, and testify's suites."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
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
from boulder.languages.mutants import (
    Mutant,
    Switches,
    common_mutants,
    outermost_first,
    own_nodes,
    replaced,
)
from boulder.languages.nodes import BLOCKS, ancestors, field, find, lines, parts, statements, text
from boulder.languages.switches import Wrap, flips, mutated_text, runtime, with_wraps

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("function_declaration", "method_declaration")
_SPECS = ("type_spec", "type_alias", "const_spec", "var_spec")
_TYPE_KINDS = {"struct_type": "struct", "interface_type": "interface"}
_INERT = ("package_clause", "import_declaration", "type_declaration", "const_declaration")
_ASSIGNMENTS = ("assignment_statement", "inc_statement", "dec_statement")
# An error that is only passed on has no decision to check, and its line shows as untested.
_PASSES_AN_ERROR_ON = r"\w*[eE]rr\w* != nil"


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
    without_mutants = ("array_type", "literal_value")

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

    def function_name(self, node: Node) -> str | None:
        return text(field(node, "name")) if node.type in _FUNCTIONS else None

    def mutants(self, function: Node) -> Iterator[Mutant]:
        yield Mutant("result", function, function)
        for node in own_nodes(self, function):
            for mutant in common_mutants(function, node):
                if mutant.kind in ("arithmetic", "constant") and _copied_with(node) is None:
                    continue
                if not re.fullmatch(_PASSES_AN_ERROR_ON, text(mutant.node)):
                    yield mutant
            if _is_a_guard(node):
                yield Mutant("guard", function, node, replaced(node, ""))
            elif _is_a_statement(node) and (node.type == "expression_statement" or _stores(node)):
                yield Mutant("effect", function, node, replaced(node, ""), True)

    def switched(self, files: Mapping[str, tuple[Node, bytes, Switches]]) -> dict[str, bytes]:
        found = {}
        for path, (root, data, switches) in files.items():
            name = f"boulder{min(switches)}"
            # A boundary takes its comparison apart, so all else goes around it.
            ordered = sorted(outermost_first(switches), key=lambda each: each[1].kind == "boundary")
            found[path] = with_wraps(data, (w for n, m in ordered for w in _wraps(name, n, m)))
            # With the file's own head and the end of its name, the same builds take both.
            head = data[: find(root, {"package_clause"})[0].end_byte]
            code = runtime(".go").partition("package switches")[2].replace("boulder", name)
            folder, base = posixpath.split(path)
            found[posixpath.join(folder, f"{name}{base}")] = head + code.encode()
        return found


def _wraps(name: str, number: int, mutant: Mutant) -> list[Wrap]:
    """Return a mutant's switch. `== true` makes a bool that fits any named type of bool."""
    node, is_on = mutant.node, f"{name}.on({number})"
    if mutant.kind == "result":
        return list(_watched(name, number, node))
    if mutant.kind == "boundary":
        return _moved_boundary(f"{name}.when({number}, ", number, node)
    if mutant.kind in ("negation", "logic"):
        return flips(number, mutant, "(((", f") == true) != {is_on})")
    if mutant.kind in ("guard", "effect"):
        return [Wrap(number, node, f"if !{is_on} {{", "}")]
    whole = _copied_with(node) or node
    other = mutated_text(whole, mutant)
    if _is_a_statement(whole):
        return [Wrap(number, whole, f"if {is_on} {{ {other} }} else {{", "}")]
    return [Wrap(number, whole, f"({is_on} && ({other}) == true || !{is_on} && (", ") == true)")]


def _watched(name: str, number: int, function: Node) -> Iterator[Wrap]:
    """Give each result a name, and defer a call that may alter them all."""
    result, body, names = field(function, "result"), field(function, "body"), list[str]()
    declared = parts(result) if result and result.type == "parameter_list" else [result]
    for each in filter(None, declared):
        for given in [n for n in each.children_by_field_name("name") if each != result] or [each]:
            own = f"{name}Result{len(names)}"
            if given == result:
                yield Wrap(number, given, f"({own} ", ")")
            elif given == each or text(given) == "_":
                yield Wrap(number, given, f"{own} ", replaces=given != each)
            else:
                own = text(given)
            names.append(own)
    opening = f"defer {name}.exit({', '.join([str(number), *(f'&{each}' for each in names)])});"
    only_fails = re.fullmatch(r"\(?(\w+ )?error\)?", text(result))
    if not names or (only_fails and any(map(_stores, find(body, _ASSIGNMENTS)))):
        opening += f" if {name}.on({number}) {{ return }};"
    if body:
        yield Wrap(number, body.children[0], "", opening)


def _moved_boundary(when: str, number: int, node: Node) -> list[Wrap]:
    """Turn a comparison round where its sides are equal. A call is never made twice."""
    left, right = parts(node)
    calls = [text(field(call, "function")) for call in find(node, {"call_expression"})]
    if set(calls) <= {"len", "cap"} and not re.search(r"<-|\n", text(node)):
        return [Wrap(number, node, "((", f") != {when}{text(left)} == {text(right)}))")]
    sign = field(node, "operator") or node
    answer = f"return (boulderA {text(sign)} boulderB) != {when}boulderA == boulderB)"
    return [
        Wrap(number, node, "(func() bool { boulderA :=", f"; {answer} }}() == true)"),
        # A constant on the right takes the type of the left.
        Wrap(number, sign, "; boulderB := boulderA; boulderB =", replaces=True),
    ]


def _copied_with(node: Node) -> Node | None:
    """Return the statement or condition to write twice, since an expression's type is unknown."""
    for each in ancestors(node):
        if _is_a_statement(each) or each == field(each.parent, "condition"):
            kinds = ("return_statement", "expression_statement", *_ASSIGNMENTS)
            can_be_copied = each.type in kinds or not _is_a_statement(each)
            return each if can_be_copied and len(lines(each)) == 1 else None
    return None


def _is_a_statement(node: Node) -> bool:
    return node.parent is not None and node.parent.type in BLOCKS


def _is_a_guard(node: Node) -> bool:
    """Return whether it returns an error from an `if`, after which the function could go on."""
    if node.type != "return_statement" or not parts(node):
        return False
    choice = next(each for each in ancestors(node) if each.type == "block").parent
    if choice is None or choice.type != "if_statement" or field(choice, "alternative"):
        return False
    last = text(parts(parts(node)[0])[-1]).partition("(")[0]
    return node in statements(field(choice, "consequence")) and "err" in last.lower()


def _stores(node: Node) -> bool:
    """Return whether it assigns to more than a plain variable."""
    targets = parts(field(node, "left")) or parts(node)
    return node.type in _ASSIGNMENTS and any(each.type != "identifier" for each in targets)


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
