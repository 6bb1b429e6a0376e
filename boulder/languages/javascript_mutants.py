"""The mutants of JavaScript and TypeScript, and how they are compiled in.

Their switches are in `checks/probes/node_switches.cjs`. No inserted text starts with a bracket,
which would join it to a line before it that has no semicolon.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boulder.languages.language import Edit, Language, edited
from boulder.languages.mutants import (
    Mutant,
    Switches,
    common_mutants,
    outermost_first,
    own_nodes,
    replaced,
)
from boulder.languages.nodes import ancestors, bare, field, find, operation, parts, text

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)
# Where each kind of node has the name that it gives to a function.
_NAMES = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
_LOOPS = ("while_statement", "do_statement", "for_statement", "for_in_statement")
_EFFECTS = ("call_expression", "augmented_assignment_expression", "update_expression")
_COMPARATORS = r"(?i:compar|cmp|sort)|^by[A-Z]"
_SWITCH, _CALL = " __boulder__", " __boulder_call__"

# The first and last byte of some code, and the text to put before and after it.
Wrap = tuple[int, int, str, str]


def function_name(node: Node) -> str | None:
    """A callback is part of the function around it. If there is none, its place names it."""
    if node.type not in _FUNCTIONS:
        return None
    own, outer = text(field(node, "name")), list(ancestors(node))
    if own == "constructor":
        return text(field(outer[1], "name")) or own
    if outer[0].type not in _NAMES and (own or any(each.type in _FUNCTIONS for each in outer)):
        return own or None
    names = [field(each, _NAMES[each.type]) for each in outer if each.type in _NAMES]
    names += [field(each, "function") for each in outer if each.type == "call_expression"]
    name = next((text(field(each, "property") or each) for each in names if each), "exports")
    if name == "exports":
        return own or "the exported function"
    return name.strip("\"'") if re.fullmatch(r"[\w$#\"'-]+", name) else None


def mutants(language: Language, function: Node) -> Iterator[Mutant]:
    if not _watched_part(function):
        return
    yield Mutant("result", function, function)
    if re.search(r"\bthrow\b|\breject\(", text(function)):
        yield Mutant("error", function, function)
    for node in own_nodes(language, function):
        if node not in (field(node.parent, "key"), field(node.parent, "name")):
            yield from common_mutants(function, node)
        if node.type == "throw_statement":
            is_only_way = node.parent == field(function, "body")
            yield Mutant("guard", function, node, replaced(node, "{}"), is_only_way)
        elif node.type == "assignment_expression" and (stored := _stored_in_an_object(node)):
            yield Mutant("value", function, stored, None, True)
        elif _is_an_effect(node):
            yield Mutant("effect", function, node, replaced(node, "{}"), True)


def switched(path: str, data: bytes, switches: Switches) -> bytes:
    """Return a file with its mutants compiled in, and with its types no longer checked."""
    errors = {each.function: number for number, each in switches.items() if each.kind == "error"}
    wraps, signs = list[Wrap](), list[Edit]()
    for number, mutant in outermost_first(switches):
        kind, function, node, edit, _ = mutant
        if kind == "result":
            is_typed = re.search(r"\.[cm]?tsx?$", path) is not None
            wraps += _watched(function, number, errors.get(function, 0), is_typed=is_typed)
        elif kind in ("guard", "effect"):
            wraps.append(_wrap(node, f"{{ if (!{_SWITCH}.isOn({number})) ", "\n}"))
        elif kind in ("constant", "value"):
            wraps.append(_wrap(node, f"{_SWITCH}.value({number}, (", "))"))
        elif edit and kind in ("negation", "logic"):
            wraps.append(_either(data, number, node, edit))
        elif edit:
            name = "compare" if kind == "boundary" else "calculate"
            wraps.append(_wrap(node, f"{_SWITCH}.{name}((", "))"))
            both = b'), "%b", "%b", %d, (' % (data[edit.start : edit.end], edit.replacement, number)
            signs.append(edit._replace(replacement=both))
    wraps.sort(key=lambda wrap: (wrap[0], -wrap[1]))
    closing = [Edit(end, end, after.encode()) for _, end, _, after in reversed(wraps)]
    opening = [Edit(start, start, before.encode()) for start, _, before, _ in wraps]
    code = edited(data, [*closing, *opening, *signs])
    return re.sub(rb"\A(\xef\xbb\xbf)?(#!.*\n)?", rb"\g<0>// @ts-nocheck\n", code)


def _wrap(node: Node, before: str, after: str) -> Wrap:
    return node.start_byte, node.end_byte, before, after


def _either(data: bytes, number: int, node: Node, edit: Edit) -> Wrap:
    """Choose between the plain mutant and the code. A new `||` regroups the whole chain."""
    while node.parent and (join := operation(node.parent)) and join.operator in ("&&", "||"):
        node = node.parent
    other = data[node.start_byte : edit.start] + edit.replacement + data[edit.end : node.end_byte]
    choice = f"{_SWITCH}.isOn({number}) ? ({other.decode(errors='replace')}) : ("
    return _wrap(node, f"{_SWITCH}.either({choice}", "))")


def _watched(function: Node, result: int, error: int, *, is_typed: bool) -> Iterator[Wrap]:
    """Put the body in a `try`. Another function around it would add a frame, or an `await`.

    Other files still check against a type that is inferred. So the switched body gives `never`, and
    a dead copy of the real one follows it.
    """
    body, watched = field(function, "body"), _watched_part(function)
    assert body is not None
    exits = find(body, {"return_statement", "yield_expression"}, skip=_FUNCTIONS)
    values = [
        parts(each)[0] for each in exits if parts(each) and not re.match(r"yield\s*\*", text(each))
    ]
    before, after, real = "", "", text(body)
    if body.type != "statement_block":
        values, before, after, real = [body], "return (", ")", f"return ({real})"
    elif not values and not any(each.type == "yield_expression" for each in exits):
        before = f"if ({_SWITCH}.isOn({result})) return;"
    is_comparator = int(re.search(_COMPARATORS, function_name(function) or "") is not None)
    call = f"{_SWITCH}.call({result}, {error}, {is_comparator})"
    before = f"const{_CALL} ={call}; try {{ {before}"
    after += f"\n}} catch (error) {{ throw{_CALL}.error(error) }} finally {{{_CALL}.end() }}"
    is_inferred = is_typed and field(function, "return_type") is None
    never = " as never" if is_inferred else ""
    if is_inferred and text(field(function, "name")) != "constructor":
        before = f"if ({_SWITCH}) {{ {before}"
        after += f" return {'undefined as never' if values else ''} }} {real}"
    before, after = (f"; {before}", after) if watched != [body] else (f"{{ {before}", f"{after} }}")
    yield watched[0].start_byte, watched[-1].end_byte, before, after
    for value in values:
        yield _wrap(value, f"{_CALL}.result((", f")){never}")
    for loop in find(body, _LOOPS):
        if (repeated := field(loop, "body")) is not None:
            yield _wrap(repeated, f"{{{_SWITCH}.step(); ", "\n}")


def _watched_part(function: Node) -> list[Node]:
    """Return the body's statements after its directives and its `super()`, which must stay put."""
    body = field(function, "body")
    if body is None or body.type != "statement_block":
        return [body] if body else []
    inside = parts(body)
    fixed = [at for at, each in enumerate(inside) if re.match(r"super\s*\(|[\"']use ", text(each))]
    return inside[max(fixed, default=-1) + 1 :]


def _stored_in_an_object(assignment: Node) -> Node | None:
    target, value = field(assignment, "left"), field(assignment, "right")
    is_member = target is not None and target.type in ("member_expression", "subscript_expression")
    return value if is_member and value and value.type not in _FUNCTIONS else None


def _is_an_effect(node: Node) -> bool:
    if node.type != "expression_statement" or re.match(r"super\s*\(", text(node)):
        return False
    return bare(node).type in _EFFECTS
