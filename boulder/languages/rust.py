"""Rust, whose tests are often in the file that they test."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from boulder.languages.language import (
    CALL_STACK,
    CANARY,
    NAMES_A_TEST,
    PROGRAM,
    Edit,
    Language,
    Member,
    Sign,
    TestNodes,
    after_brace,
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
)
from boulder.languages.nodes import COMMENTS, ancestors, field, find, lines, parts, text, walk_lines
from boulder.languages.switches import Wrap, flips, marked, mutated_text, runtime, with_wraps
from boulder.repo.limits import MAX_DEPTH

if TYPE_CHECKING:
    from tree_sitter import Node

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
CONTAINERS = ("mod_item", "impl_item", "trait_item")
_INERT = (
    *("use_declaration", "extern_crate_declaration", "attribute_item", "inner_attribute_item"),
    *("struct_item", "union_item", "enum_item", "type_item", "function_signature_item"),
    *("const_item", "static_item", "associated_type", "where_clause", "macro_definition"),
)
_TEST = r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b"
_ONLY_IN_TESTS = r"#!?\[cfg\((?:test|all\((?:[^()]*,)?test(?:,.*)?\))\)]"
_BEHAVIOUR = ("function_item", "const_item", "static_item", "impl_item", "mod_item")
_ONLY_FAILS = r"^[\w:]*Result<\(\)[,>]|^[\w:]*fmt::Result$"
_EFFECTS = ("call_expression", "compound_assignment_expr", "try_expression")
# Where a number may be an `if` instead. In a pattern, a type or a field's name it may not.
_TAKE_ANY_NUMBER = (
    *("binary_expression", "arguments", "let_declaration", "assignment_expression", "block"),
    *("compound_assignment_expr", "return_expression", "index_expression", "range_expression"),
)


class Rust(Language):
    name = "rust"
    suffixes = {"Rust": "rs"}
    grammars = {"rs": "tree_sitter_rust.language"}
    test_files = r"(.*_)?tests?\.rs"
    declares_a_test = r"#\[(?:\w+::)*(?:rs)?test\b"
    steers_the_run = r"\bprocess::exit\b|macro_rules! *assert"
    suppressions = {
        "lint": r"#!?\[(?:cfg_attr\(.*)?(?:allow|expect)\(",
        "coverage": r"#!?\[.*(?:coverage\(off\)|no_coverage|tarpaulin)",
    }
    signs_of_testing = (
        Sign(PROGRAM, r"\bcurrent_exe\b", r"_?test_?"),
        Sign(PROGRAM, r"\bcurrent_exe\b|\benv::args\b", r"/deps/?|deps/"),
        Sign(CALL_STACK, r"\bBacktrace::|\bthread::current\(\)", NAMES_A_TEST),
    )
    without_mutants = (
        "macro_invocation",
        "function_item",
        "const_block",
        "array_type",
        "type_arguments",
    )

    def members(self, container: Node) -> Iterator[Member]:
        is_in_type = container.parent is not None and container.parent.type != "mod_item"
        for marks, node in items(container):
            kind, name = _KINDS.get(node.type), _name(node)
            if kind is None or not name:
                continue
            if kind == "function" and is_in_type:
                kind = "method"
            inside = None
            if node.type in CONTAINERS:
                inside = field(node, "body")
            yield Member(kind, name, (*marks, node)[0], node, _parameters(node), inside)

    def find_tests(self, root: Node, parents: tuple[str, ...] = ()) -> Iterator[TestNodes]:
        for marks, node in items(root):
            title, body = field(node, "name"), field(node, "body")
            if node.type == "mod_item" and body and len(parents) < MAX_DEPTH:
                yield from self.find_tests(body, (*parents, text(title)))
            elif node.type == "function_item" and _is_marked(marks, _TEST):
                yield TestNodes(text(title), parents, node, title, body, marks)

    def failure(self, test: TestNodes, body: Node) -> list[Edit]:
        if any("should_panic" in text(mark) for mark in test.marks):
            return after_brace(body, "if true { return; }")
        if "assert_eq!" in text(body):
            return after_brace(body, f'assert_eq!(1, 2, "{CANARY}");')
        return after_brace(body, f'assert!(1 == 2, "{CANARY}");')

    def is_inert(self, node: Node) -> bool:
        return node.type in _INERT or (node.type == "mod_item" and field(node, "body") is None)

    def table_name(self, statement: Node) -> str | None:
        value = field(statement, "value")
        if statement.type in ("const_item", "static_item") and find(value, {"array_expression"}):
            return text(field(statement, "name"))
        return None

    def inline_tests(self, root: Node, depth: int = 0) -> Iterator[tuple[Node, Node]]:
        """Yield tests, and items under `#[cfg(test)]` that have no twin for other builds."""
        found = list(items(root))
        twins = {
            _name(node) for marks, node in found if "#[cfg(not(test))]" in map(_compact, marks)
        }
        for marks, node in found:
            body = field(node, "body")
            if node.type == "inner_attribute_item" and _is_marked((node,), _ONLY_IN_TESTS):
                if root.parent is None:
                    yield root, root
                    return
            elif _is_marked(marks, _TEST) or _is_marked(marks, _ONLY_IN_TESTS):
                if not _name(node) or _name(node) not in twins:
                    yield marks[0], node
            elif node.type in CONTAINERS and body and depth < MAX_DEPTH:
                yield from self.inline_tests(body, depth + 1)

    def imported_names(self, statement: Node) -> Iterator[tuple[str, str]]:
        if statement.type == "use_declaration":
            origin, _, listed = text(statement).rstrip(";").rpartition("::")
            if "{" not in origin:
                for name in filter(str.strip, listed.strip("{}").split(",")):
                    yield name.split()[-1], f"{origin} {name.strip()}"

    def imported_modules(self, path: str, code: str) -> Iterator[str]:
        own_folder = posixpath.basename(path).removesuffix(".rs")
        for name in re.findall(r"\bmod +(\w+) *;", code):
            yield from (from_root(path, name), from_root(path, f"{own_folder}/{name}"))

    def asks_if_tested(self, node: Node, root: Node) -> tuple[str, str] | None:
        if node.type in ("macro_invocation", "attribute_item") and _is_built_for_tests(node):
            return "how it was compiled", ""
        return None

    def function_name(self, node: Node) -> str | None:
        if (
            node.type != "function_item"
            or _is_const(node)
            or text(field(node, "return_type")) == "!"
        ):
            return None
        return text(field(node, "name"))

    def mutants(self, function: Node) -> Iterator[Mutant]:
        yield Mutant("result", function, function)
        for node in own_nodes(self, function):
            if node.type != "integer_literal" or (
                node.parent and node.parent.type in _TAKE_ANY_NUMBER
            ):
                yield from common_mutants(function, node)
            if _is_a_guard(node):
                yield Mutant("guard", function, node, replaced(node, ""))
            elif _is_an_effect(node):
                yield Mutant("effect", function, node, replaced(node, ""), True)

    def switched(self, files: Mapping[str, tuple[Node, bytes, Switches]]) -> dict[str, bytes]:
        found = {}
        for path, (root, data, switches) in files.items():
            name = f"boulder{min(switches)}"
            wraps = (w for n, m in outermost_first(switches) for w in _wraps(name, n, m))
            own_types = b"\n".join(marked(0, code) for code in _as_plain_types(root))
            size = f"const SWITCHES: usize = {max(switches) + 1};"
            module = f"\n#[allow(warnings)]\nmod {name} {{ {size}\n{runtime('.rs')}".encode()
            found[path] = with_wraps(data, wraps) + module + own_types + b"\n}\n"
        return found


def _wraps(name: str, number: int, mutant: Mutant) -> list[Wrap]:
    node, depth = mutant.node, sum(each.type == "mod_item" for each in ancestors(mutant.node))
    module = ("super::" * depth or "self::") + name
    is_on = f"{module}::on({number})"
    if mutant.kind == "result":
        return [_watched(module, number, node)]
    if mutant.kind == "boundary":
        sign = field(node, "operator") or node
        between = Wrap(number, sign, f'), "{text(sign)}", &(', replaces=True)
        return [Wrap(number, node, f"{module}::compare({number}, &(", "))"), between]
    if mutant.kind in ("negation", "logic"):
        return flips(number, mutant, "((", f") != {is_on})")
    if mutant.kind in ("guard", "effect"):
        return [Wrap(number, node, f"if !{is_on} {{", "}")]
    return [Wrap(number, node, f"(if {is_on} {{ {mutated_text(node, mutant)} }} else {{", "})")]


def _watched(module: str, number: int, function: Node) -> Wrap:
    """Put the body in a closure, and walk over what comes out. With no value, it is left out."""
    declared = field(function, "return_type")
    kind = "_" if find(declared, {"abstract_type"}) else " ".join(text(declared).split()) or "()"
    skip = ""
    if kind == "()":
        skip = f"if {module}::on({number}) {{ return; }}"
    elif re.search(_ONLY_FAILS, kind) and "mut " in text(field(function, "parameters")):
        skip = f"if {module}::on({number}) {{ return Ok(()); }}"
    start, end = f"{module}::call({number}, move || -> {kind} {{ {skip}", "})"
    if "async" in _modifiers(function):
        gives_the_type = f"if let Some(value) = None::<{kind}> {{ return value; }}"
        start, end = f"async move {{ {gives_the_type} {skip}", "}.await"
    before = f"{{ #[allow(warnings)] {{ let mut boulder_value: {kind} = {start}"
    after = (
        f"{end}; if let Some(mut walk) = {module}::Walk::begin({number}) {{"
        f" use {module}::{{Opaque, Plain, Wrapped}};"
        " (&mut boulder_value).boulder_walk(&mut walk); walk.end(); } boulder_value } }"
    )
    return Wrap(number, field(function, "body") or function, before, after)


def _as_plain_types(root: Node) -> Iterator[str]:
    """Yield the code that lets the switches alter each of a file's own structs and enums."""
    for marks, item in items(root):
        if item.type not in ("struct_item", "enum_item"):
            continue
        name, generics = f"super::{_name(item)}", parts(field(item, "type_parameters"))
        if not all(each.type.startswith("lifetime") for each in generics):
            continue
        if re.search(r"#\[(cfg\(|repr\(.*packed)", "".join(map(text, (*marks, item)))):
            continue
        forms = {f"{name}::{_name(each)}": each for each in find(item, {"enum_variant"})}
        arms = _arms(forms if item.type == "enum_item" else {name: item})
        kind = f"""{name}<{", ".join("'_" for _ in generics)}>"""
        yield f"plain!([] {kind}, |v, walk| match *v {{ {' '.join(arms)} }});"


def _arms(forms: Mapping[str, Node]) -> Iterator[str]:
    """Yield a `match` arm for each form's fields. A variant with none turns into another."""
    empty = [path for path, form in forms.items() if field(form, "body") is None]
    for path, form in forms.items():
        body = field(form, "body")
        names = [text(field(each, "name")) for each in find(body, {"field_declaration"})]
        names = names or [
            str(at) for at, _ in enumerate(body.children_by_field_name("type") if body else ())
        ]
        pattern = "".join(f"{name}: ref mut part{at}, " for at, name in enumerate(names))
        steps = "".join(f"(&mut *part{at}).boulder_walk(walk); " for at in range(len(names)))
        if path in empty and len(empty) > 1:
            steps = f"if walk.alters() {{ *v = {empty[empty.index(path) - 1]}; }}"
        shape = "value" if len(empty) == len(forms) else "object"
        yield f'{path} {{ {pattern}}} => {{ walk.see("{shape}", "{path}"); {steps} }}'


def _is_a_guard(node: Node) -> bool:
    """Return whether it returns an error from an `if`, after which the function could go on."""
    if node.type != "expression_statement" or not re.match(
        r"return Err\(|(\w+::)?bail!", text(node)
    ):
        return False
    choice = node.parent and node.parent.parent
    return (
        choice is not None and choice.type == "if_expression" and not field(choice, "alternative")
    )


def _is_an_effect(node: Node) -> bool:
    if node.type != "expression_statement" or not text(node).endswith(";"):
        return False
    done = parts(node)[0]
    if done.type == "assignment_expression":
        return parts(done)[0].type != "identifier"
    return done.type in _EFFECTS and not re.match(r"[\w:]*\b(drop|exit|abort)\(", text(done))


def items(container: Node) -> Iterator[tuple[tuple[Node, ...], Node]]:
    """Yield each item with its attributes, which the grammar has as its siblings."""
    marks: list[Node] = []
    for node in parts(container):
        if node.type == "attribute_item":
            marks.append(node)
        else:
            yield tuple(marks), node
            marks = []


def _compact(node: Node) -> str:
    return "".join(text(node).split())


def _is_marked(marks: tuple[Node, ...], pattern: str) -> bool:
    return any(re.match(pattern, _compact(mark)) for mark in marks)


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


def _is_built_for_tests(node: Node) -> bool:
    code = re.sub(r'"(\\.|[^"\\])*"', "", _compact(node))
    if node.type == "macro_invocation":
        return re.search(r"\bcfg!\((\w+[(,]|feature=,)*test[,)]", code) is not None
    if not re.match(r"#\[cfg\(.*\btest\b", code):
        return False
    if any(outer.type == "function_item" for outer in ancestors(node)):
        # Not a field that only the tests need.
        return node.parent is not None and node.parent.type in ("block", "match_block", "match_arm")
    subject = node.next_named_sibling
    while subject is not None and subject.type in ("attribute_item", *COMMENTS):
        if re.search("panic_handler|global_allocator|no_mangle", text(subject)):
            return False  # the test harness brings its own
        subject = subject.next_named_sibling
    return "not(test)" in code and subject is not None and subject.type in _BEHAVIOUR


# Rust's toolchain reads no coverage, so in a trial each statement leaves a mark as it runs.

# One line, so that no line moves. It brings its own `std`, which a `no_std` crate has not.
_LEAVES_A_MARK = (
    "{ extern crate std as boulder_std; "
    "static BOULDER_MARK: boulder_std::sync::Once = boulder_std::sync::Once::new(); "
    'BOULDER_MARK.call_once(|| { let _ = boulder_std::fs::File::create(r###"%s"###); }); }; '
)
_AT_COMPILE_TIME = ("const_block", "const_item", "static_item", "array_type")


def statements_of(root: Node, wanted: Collection[int]) -> dict[int, set[int]]:
    """Map the first byte of each statement to those of the lines that run once it starts.

    A line belongs to the innermost statement that reaches over it, and to the first of several.
    """
    owners: dict[int, int] = {}
    for node in walk_lines(root, wanted):
        if node.type == "block" and not _runs_at_compile_time(node):
            for start, reach in _statements(node):
                owners |= dict.fromkeys(reach, start)
    found = defaultdict(set)
    for line in owners.keys() & wanted:
        found[owners[line]].add(line)
    return dict(found)


def with_marks(data: bytes, marks: Mapping[int, Path]) -> bytes:
    """Return the source, in which the statement at each of these bytes first creates its file."""
    edits = (Edit(start, start, (_LEAVES_A_MARK % file).encode()) for start, file in marks.items())
    return edited(data, edits)


def _statements(block: Node) -> Iterator[tuple[int, range]]:
    """Yield each statement's first byte and its lines. A function's first takes in its head."""
    first = lines(block).start + 1
    function = block.parent if block.parent and block.parent.type == "function_item" else None
    for attributes, node in items(block):
        if node.type in ("label", "inner_attribute_item"):
            continue
        reach = range(max(first, lines(node).start), lines(node).stop)
        if function is not None:
            reach, function = range(lines(function).start, reach.stop), None
        yield (*attributes, node)[0].start_byte, reach
        first = max(first, reach.stop)


def _runs_at_compile_time(block: Node) -> bool:
    return any(each.type in _AT_COMPILE_TIME or _is_const(each) for each in ancestors(block))


def _is_const(node: Node) -> bool:
    return node.type == "function_item" and "const" in _modifiers(node)


def _modifiers(function: Node) -> list[str]:
    found = (text(part) for part in parts(function) if part.type == "function_modifiers")
    return " ".join(found).split()
