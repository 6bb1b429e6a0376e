"""Whether an edit to a file of tests can reach the old tests that it does not edit.

It cannot if every old statement is still there, in its place, and each new one only declares a name
that no old test can be using. When in doubt, it can.
"""

import re
import unittest
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.javascript import CALLBACKS, callee
from boulder.languages.nodes import COMMENTS, ancestors, field, find, parts, text, walk
from boulder.languages.python import is_docstring
from boulder.languages.source import Source, Test, digest

_BLOCKS = ("block", "statement_block", "declaration_list")
_WRAPPERS = ("decorated_definition", "export_statement", "expression_statement", "await_expression")
_DECLARATIONS = (
    *("function_definition", "class_definition", "function_declaration", "class_declaration"),
    *("interface_declaration", "type_alias_declaration", "function_item", "struct_item"),
    *("enum_item", "type_item", "const_item", "static_item"),
)
_VARIABLES = ("assignment", "lexical_declaration", "variable_declaration")
_GO_VARIABLES = ("var_declaration", "const_declaration")
_CALLS = ("call", "call_expression", "new_expression", "await_expression", "assignment_expression")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_INERT = re.compile(r"""package \w+$|pass$|if __name__ == ["']__main__["']:""")
_HARMLESS_CALL = re.compile(r"(pytest\.(param|mark\.\w+)|require|Path|Decimal|errors\.New)\(")
_HARMLESS_DECORATOR = re.compile(
    r"@(\w+\.)*(fixture|dataclass|(async)?contextmanager|staticmethod|classmethod|mark\.\w+)\b"
)
_HOOK = re.compile(r"(before|after)(Each|All)?")
# Runners and their plugins look these up by name.
_FOUND_BY_NAME = re.compile(
    r"pytest\w*|(set_?up|tear_?down|asyncSet|asyncTear)\w*|load_tests|collect_ignore\w*|__\w+__"
    r"|TestMain|init|main|mocha\w+|django_\w+|anyio_\w+|event_loop\w*|tmp_?(path|dir)\w*|request"
    r"|monkeypatch|cap(sys|fd|log)|snapshot|base_url|\w+_(config|args|options)",
    re.IGNORECASE,
)
_FOUND_WHEN_IMPORTED = re.compile(r"pytest(mark|_(?!asyncio)\w+)|(set_?[uU]p|tear_?[dD]own)\w*")
# Comments that a compiler or a runner obeys.
_DIRECTIVE = re.compile(rb"(?://go:|// \+build|@(?:jest|vitest)-|@jsx|coding[:=]).*")
_FOCUSES = re.compile(rb"\.only\b|\bonly: *true|\bf(?:it|describe)\(")
_SNAPSHOT_ENTRY = re.compile(rb"(?m)^(?=exports\[|# name: )")


class _Statement(NamedTuple):
    """A statement, one name of an import, or the heading of a group of tests."""

    scope: tuple[str, ...]
    key: str
    node: Node
    imported: str | None = None
    test: Test | None = None
    is_heading: bool = False


def shared_names_added(
    old: Source | None, new: Source, listed: Collection[Test], *, is_inline: bool
) -> set[str] | None:
    """Return the new names that other files could pick up, or None if the edit reaches further.

    The `listed` tests, of either version, may differ.
    """
    before = old.data if old else b""
    if new.is_broken or (old and old.is_broken):
        return None
    if any(rule.findall(before) != rule.findall(new.data) for rule in (_DIRECTIVE, _FOCUSES)):
        return None
    kept = [each for each in _outline(old, is_inline) if each.test not in listed]
    added = _added(kept, [each for each in _outline(new, is_inline) if each.test not in listed])
    if added is None or _repeats_a_test(new):
        return None
    old_scopes = {(), *((*each.scope, each.key) for each in kept if each.is_heading)}
    shared = set()
    for statement in added:
        is_in_old_scope = statement.scope in old_scopes
        names = _declared(statement, is_in_old_scope)
        if names is None:
            return None
        if is_in_old_scope and any(_may_be_in_use(name, statement, old) for name in names):
            return None
        if is_in_old_scope and _is_shared(statement, new):
            shared.update(names)
    return shared


def only_adds_snapshots(before: bytes, after: bytes) -> bool:
    """Whether a file of Jest's, Vitest's, Node's or syrupy's snapshots keeps each as it was."""
    old, new = ([e.strip() for e in _SNAPSHOT_ENTRY.split(data)] for data in (before, after))
    titles = [entry.partition(b"\n")[0].partition(b"] = ")[0] for entry in new]
    return len(new) > 1 and set(old) - {b""} <= set(new) and len(set(titles)) == len(titles)


def _added(old: list[_Statement], new: list[_Statement]) -> list[_Statement] | None:
    """Return the new statements, or None if an old one is gone or out of its order."""
    added, position = [], 0
    for statement in new:
        if position < len(old) and old[position][:2] == statement[:2]:
            position += 1
        else:
            added.append(statement)
    return added if position == len(old) else None


def _repeats_a_test(source: Source) -> bool:
    """Whether a test takes the place of another of its name, as in Python it silently does."""
    names = {(test.parents, test.name) for test in source.tests}
    return source.language == "python" and len(names) < len(source.tests)


def _outline(source: Source | None, is_inline: bool) -> list[_Statement]:
    if source is None:
        return []
    tests = {found.node: test for test, found in source.test_nodes.items()}
    groups = {above for node in tests for above in ancestors(node)}
    nodes = [last for _, last in source.inline_tests] if is_inline else [source.root]
    if nodes == [source.root]:
        nodes = parts(source.root)
    return list(_statements(source, nodes, (), tests, groups))


def _statements(
    source: Source,
    nodes: list[Node],
    scope: tuple[str, ...],
    tests: dict[Node, Test],
    groups: set[Node],
) -> Iterator[_Statement]:
    for node in nodes:
        if node.type == "attribute_item" or is_docstring(node):
            continue
        inner, whole = _unwrapped(node), [*_attributes(node), node]
        if inner in tests:
            yield _Statement(scope, tests[inner].name + digest(whole), node, test=tests[inner])
        elif imports := list(source.syntax.imported_names(inner)):
            for name, origin in imports:
                yield _Statement(scope, f"{name} {origin} {digest(whole[:-1])}", node, name)
        elif body := _body(inner, groups):
            key = digest(whole, without=body)
            yield _Statement(scope, key, node, is_heading=True)
            yield from _statements(source, parts(body), (*scope, key), tests, groups)
        else:
            yield _Statement(scope, digest(whole), node)


def _unwrapped(node: Node) -> Node:
    while node.type in _WRAPPERS and parts(node):
        node = parts(node)[-1]
    return node


def _attributes(node: Node) -> Iterator[Node]:
    """Yield a Rust item's attributes, which the grammar has as its siblings."""
    above = node.prev_named_sibling
    while above is not None and (above.type == "attribute_item" or above.type in COMMENTS):
        if above.type == "attribute_item":
            yield above
        above = above.prev_named_sibling


def _body(node: Node, groups: set[Node]) -> Node | None:
    """Return the block of a class, a module or any other statement that holds tests."""
    if node.type in ("class_definition", "mod_item"):
        return field(node, "body")
    if node not in groups:
        return None
    return next((each for each in walk(node) if each.type in _BLOCKS and each in groups), None)


def _declared(statement: _Statement, is_in_old_scope: bool) -> list[str] | None:
    """Return the names that a statement declares, or None if it does more than that."""
    node, inner = statement.node, _unwrapped(statement.node)
    if statement.imported:
        is_only_for_its_effect = statement.imported == "_"
        return None if is_only_for_its_effect else [statement.imported]
    if _INERT.match(text(node)):
        return []
    for decorator in (text(each) for each in node.children if each.type == "decorator"):
        acts_alone = is_in_old_scope and re.search(r"\b(autouse|name) *=", decorator)
        if acts_alone or not (statement.is_heading or _HARMLESS_DECORATOR.match(decorator)):
            return None
    if inner.type == "type_declaration":
        return [text(field(each, "name")) for each in parts(inner)]
    if inner.type in _DECLARATIONS or (inner.type == "mod_item" and statement.is_heading):
        return [text(field(inner, "name"))]
    if statement.is_heading:
        return []
    if inner.type == "call_expression" and _HOOK.fullmatch(callee(inner)):
        return None if is_in_old_scope else []
    if inner.type in (*_VARIABLES, *_GO_VARIABLES):
        return _assigned(inner)
    return None


def _assigned(node: Node) -> list[str] | None:
    calls = find(node, _CALLS, skip=(*CALLBACKS, "lambda", "func_literal"))
    if not all(_HARMLESS_CALL.match(text(call)) for call in calls):
        return None
    if node.type == "assignment":
        target = field(node, "left")
        is_chained = any(each.type == "assignment" for each in parts(node))
        return [text(target)] if target and target.type == "identifier" and not is_chained else None
    specs = find(node, {"variable_declarator", "var_spec", "const_spec"}, skip=CALLBACKS)
    targets = [target for spec in specs for target in spec.children_by_field_name("name")]
    return [text(name) for target in targets for name in find(target, _NAMES)]


def _may_be_in_use(name: str, statement: _Statement, old: Source | None) -> bool:
    if statement.imported and _FOUND_WHEN_IMPORTED.fullmatch(name):
        return True
    if not statement.imported and _FOUND_BY_NAME.fullmatch(name):
        return True
    if old is None:
        return False
    if name == "*" or (statement.scope and hasattr(unittest.TestCase, name)):
        return True
    used = (each for each in walk(old.root) if each.type.endswith(("identifier", "_pattern")))
    return any(text(each) == name for each in used) or _is_quoted(name, old)


def _is_quoted(name: str, old: Source) -> bool:
    """Whether pytest could be asked for a fixture of this name."""
    return old.language == "python" and f"'{name}'".encode() in old.data.replace(b'"', b"'")


def _is_shared(statement: _Statement, source: Source) -> bool:
    """Whether another file can get the name with no import: a fixture, a method or Go's own."""
    if statement.imported:
        return False
    if source.language == "python":
        is_fixture = statement.node.type == "decorated_definition" and not statement.is_heading
        return is_fixture or bool(statement.scope)
    return source.language == "go"
