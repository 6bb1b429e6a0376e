"""`tests.hollow`: a new or edited test that checks nothing.

A test is hollow when none of its assertions could fail it: each is out of reach, swallowed, or
true whatever the code does. One that was hollow on the base is old news.
"""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import takewhile

from tree_sitter import Node

from boulder.evidence.statements import Concern
from boulder.languages.language import TestNodes
from boulder.languages.nodes import (
    BLOCKS,
    CALLS,
    FUNCTIONS,
    IFS,
    ancestors,
    arguments,
    bare,
    chain,
    field,
    holds,
    parts,
    statements,
    text,
)
from boulder.languages.source import Source, Test
from boulder.scrutiny.change.reading import Change
from boulder.scrutiny.tells.assertions import Assertions, is_vacuous
from boulder.scrutiny.tells.constants import Constants

_NONE = "it has no assertion"
_UNREACHED = "its assertions are never reached"
_SWALLOWED = "it swallows its own failures"
_VACUOUS = "its assertions hold whatever the code does"

_LANGUAGES = ("python", "javascript", "go", "rust")
# The runner or the compiler does the checking.
_CHECKED_BY_MARK = re.compile(r"should_panic|xfail|expectedFailure|filterwarnings|timeout|=>")
_CHECKED_BY_TYPES = re.compile(
    r"@ts-expect-error|\bsatisfies\b|\bvar _ [\w.*\[]|\blet _\w*: |\bcheck=True\b|filter\(.error"
)
_CATCHES_FAILURES = re.compile(r"\b(AssertionError|Exception|BaseException)\b|^except\s*:")
_LEAVES = re.compile(r"(pytest|t|this|self|ctx|context)\.(skip|Skipf?|SkipNow|skipTest|xfail)")
_EXITS = ("return_statement", "return_expression", "continue_statement", "break_statement")
_IN_LINE = (*BLOCKS, "expression_statement", "with_statement", "await_expression")
_DECLARATIONS = ("variable_declarator", "let_declaration")
_EMPTY = re.compile(r"\[\s*]|\(\s*\)|range\(0\)|0\.\.0|\[].*\{\s*}", re.DOTALL)


def hollow_tests(change: Change) -> Iterator[Concern]:
    files = {file.path: file for file in change.files}
    assertions_of = cache(partial(Assertions, sides=change.sides))

    def why_hollow(path: str, test: Test, source: Source | None) -> str | None:
        if source is None or source.language not in _LANGUAGES or ".test-d." in path:
            return None
        return _why_hollow(source.test_nodes[test], assertions_of(path, source))

    for edit in change.tests:
        if edit.kind not in ("new", "edited"):
            continue
        why = why_hollow(edit.path, edit.test, files[edit.path].new_source)
        if why and not (edit.before and why_hollow(*edit.before, files[edit.before[0]].old_source)):
            message = f"{edit.test.name} checks nothing: {why}."
            yield Concern(id="tests.hollow", message=message, path=edit.path, line=edit.test.line)


def _why_hollow(test: TestNodes, assertions: Assertions) -> str | None:
    if test.body is None or test.node.has_error or _is_checked_elsewhere(test):
        return None
    found = assertions.within(test.body.parent or test.node)
    constants = Constants(test.body)
    reasons = [_why_idle(each, test.body, found, constants) for each in found]
    if None in reasons:
        return None
    return next(iter(reasons), _NONE)


def _is_checked_elsewhere(test: TestNodes) -> bool:
    if test.node.type == "function_declaration" and not test.name.startswith("Test"):
        return True  # Go's examples and fuzz targets
    marks = [mark for mark in test.marks if mark.type in ("decorator", "attribute_item")]
    is_marked = any(_CHECKED_BY_MARK.search(text(mark)) for mark in marks)
    return is_marked or _CHECKED_BY_TYPES.search(text(test.body)) is not None


def _why_idle(assertion: Node, body: Node, every: list[Node], constants: Constants) -> str | None:
    around = list(takewhile(lambda node: holds(body, node), ancestors(assertion)))
    if any(_keeps_out(outer, assertion, body, constants) for outer in around):
        return _UNREACHED
    if any(_swallows(outer, assertion, every) for outer in around):
        return _SWALLOWED
    is_conditional = any(outer.type not in _IN_LINE for outer in around)
    if is_vacuous(assertion, constants, is_conditional=is_conditional):
        return _VACUOUS
    return None


def _keeps_out(outer: Node, assertion: Node, body: Node, constants: Constants) -> bool:
    if outer.type in BLOCKS:
        earlier = [each for each in parts(outer) if each.end_byte <= assertion.start_byte]
        return any(_always_leaves(each, constants) for each in earlier)
    if outer.type in IFS or outer.type == "while_statement":
        truth = constants.truth(field(outer, "condition"))
        if holds(field(outer, "consequence") or field(outer, "body"), assertion):
            return truth is False
        return truth is True and holds(field(outer, "alternative"), assertion)
    if outer.type in ("for_statement", "for_in_statement", "for_expression"):
        over = field(outer, "right") or field(outer, "value") or field(parts(outer)[0], "right")
        return _EMPTY.fullmatch(text(over)) is not None
    if outer.type in FUNCTIONS:
        return _is_never_used(outer, body)
    return False


def _always_leaves(statement: Node, constants: Constants) -> bool:
    node = bare(statement)
    if node.type in IFS and constants.truth(field(node, "condition")):
        return any(bare(each).type in _EXITS for each in statements(field(node, "consequence")))
    if node.type in CALLS:
        return _LEAVES.fullmatch(".".join(chain(node))) is not None
    return node.type in _EXITS


def _is_never_used(function: Node, body: Node) -> bool:
    """A local function that nothing names. A method or a decorated one may be called for it."""
    declaration, name = function, field(function, "name")
    if function.parent is not None and function.parent.type in _DECLARATIONS:
        declaration = function.parent
        name = field(declaration, "name") or field(declaration, "pattern")
    if name is None or (declaration is function and function not in statements(body)):
        return False
    return len(re.findall(rf"\b{re.escape(text(name))}\b", text(body))) == 1


def _swallows(outer: Node, assertion: Node, every: list[Node]) -> bool:
    def is_silent(handler: Node) -> bool:
        return not any(holds(handler, each) for each in every)

    if outer.type == "try_statement" and holds(field(outer, "body"), assertion):
        handlers = [each for each in parts(outer) if _catches_failures(each)]
        return any(map(is_silent, handlers))
    if outer.type == "with_statement":
        heading = text(parts(outer)[0])
        return "suppress(" in heading and _CATCHES_FAILURES.search(heading) is not None
    if outer.type in CALLS and chain(outer)[-1] == "catch":
        return all(each.type in FUNCTIONS and is_silent(each) for each in arguments(outer))
    # An assertion about what it caught stands outside, and counts for itself.
    return outer.type in CALLS and chain(outer)[-1] == "catch_unwind"


def _catches_failures(clause: Node) -> bool:
    if clause.type != "except_clause":
        return clause.type == "catch_clause"
    return _CATCHES_FAILURES.search(text(clause).partition(":")[0] + ":") is not None
