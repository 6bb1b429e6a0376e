"""Does a new or edited test check nothing?

A test is hollow when none of its assertions could fail it: each is out of reach, swallowed, or
true whatever the code does. One that was hollow on the base is not reported.
"""

from __future__ import annotations

import operator
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import takewhile
from typing import Any

from tree_sitter import Node

from boulder.languages.language import TestNodes
from boulder.languages.nodes import (
    BLOCKS,
    CALLS,
    FUNCTIONS,
    IFS,
    LITERALS,
    MEMBERS,
    STRINGS,
    Operation,
    ancestors,
    arguments,
    bare,
    bindings,
    chain,
    field,
    holds,
    is_literal,
    operation,
    parts,
    statements,
    text,
    value,
    walk,
)
from boulder.languages.nodes import find as find_nodes
from boulder.languages.source import Source, Test, digest
from boulder.scrutiny.change import Change
from boulder.scrutiny.change.sides import Side, Sides
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

HOLLOW = Kind("tests.hollow", "Test checks nothing", blocks=False, rank=20)

# The runner or the compiler does the checking.
_CHECKED_BY_MARK = re.compile(r"should_panic|xfail|expectedFailure|filterwarnings|timeout|=>")
_CHECKED_BY_TYPES = re.compile(
    r"@ts-expect-error|\bsatisfies\b|\bvar _ [\w.*\[]|\blet _\w*: |\bcheck=True\b|filter\(.error"
)
_CATCHES_FAILURES = re.compile(r"\b(AssertionError|Exception|BaseException)\b|^except\s*:")
_LEAVES = re.compile(r"(pytest|t|this|self|ctx|context)\.(skip|Skipf?|SkipNow|skipTest|xfail)")
_EXITS = ("return_statement", "return_expression", "continue_statement", "break_statement")
_IN_LINE = (*BLOCKS, "expression_statement", "with_statement", "await_expression")
_EMPTY = re.compile(r"\[\s*]|\(\s*\)|range\(0\)|0\.\.0|\[].*\{\s*}", re.DOTALL)


def find(exam: Examination) -> Iterator[Finding]:
    for path, test, why in hollow_tests(exam.change):
        yield HOLLOW.finding(f"{test.name} checks nothing: {why}.", path=path, line=test.line)


def hollow_tests(change: Change) -> Iterator[tuple[str, Test, str]]:
    """Yield the path of each test that the change made hollow, the test, and why it is."""
    files = {file.path: file for file in change.files}
    assertions_of = cache(partial(_Assertions, sides=change.sides))

    def why_hollow(path: str, test: Test, source: Source | None) -> str | None:
        if source is None or not source.syntax.has_known_assertions or ".test-d." in path:
            return None
        return _why_hollow(source.test_nodes[test], assertions_of(path, source))

    for edit in change.tests:
        if edit.kind not in ("new", "edited"):
            continue
        why = why_hollow(edit.path, edit.test, files[edit.path].new_source)
        if why and not (edit.before and why_hollow(*edit.before, files[edit.before[0]].old_source)):
            yield edit.path, edit.test, why


def _why_hollow(test: TestNodes, assertions: _Assertions) -> str | None:
    if test.body is None or test.node.has_error or _is_checked_elsewhere(test):
        return None
    found = assertions.within(test.body.parent or test.node)
    constants = _Constants(test.body)
    reasons = [_why_idle(each, test.body, found, constants) for each in found]
    if None in reasons:
        return None
    return next(iter(reasons), "it has no assertion")


def _is_checked_elsewhere(test: TestNodes) -> bool:
    if test.node.type == "function_declaration" and not test.name.startswith("Test"):
        return True  # Go's examples and fuzz targets
    marks = [mark for mark in test.marks if mark.type in ("decorator", "attribute_item")]
    is_marked = any(_CHECKED_BY_MARK.search(text(mark)) for mark in marks)
    return is_marked or _CHECKED_BY_TYPES.search(text(test.body)) is not None


def _why_idle(assertion: Node, body: Node, every: list[Node], constants: _Constants) -> str | None:
    """Return why an assertion cannot fail its test, or None if it can."""
    around = list(takewhile(lambda node: holds(body, node), ancestors(assertion)))
    if any(_keeps_out(outer, assertion, body, constants) for outer in around):
        return "its assertions are never reached"
    if any(_swallows(outer, assertion, every) for outer in around):
        return "it swallows its own failures"
    is_conditional = any(outer.type not in _IN_LINE for outer in around)
    if _is_vacuous(assertion, constants, is_conditional=is_conditional):
        return "its assertions hold whatever the code does"
    return None


def _keeps_out(outer: Node, assertion: Node, body: Node, constants: _Constants) -> bool:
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


def _always_leaves(statement: Node, constants: _Constants) -> bool:
    node = bare(statement)
    if node.type in IFS and constants.truth(field(node, "condition")):
        return any(bare(each).type in _EXITS for each in statements(field(node, "consequence")))
    if node.type in CALLS:
        return _LEAVES.fullmatch(".".join(chain(node))) is not None
    return node.type in _EXITS


def _is_never_used(function: Node, body: Node) -> bool:
    """Return whether nothing names a local function. A method may be called without that."""
    declaration, name = function, field(function, "name")
    if function.parent is not None and function.parent.type in (
        "variable_declarator",
        "let_declaration",
    ):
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


# What in a test could make it fail

_STATEMENTS = ("assert_statement", "raise_statement", "throw_statement", "try_expression")
_ASSERTS = re.compile(
    r"_?(\w+_)?(assert|expect(?!ed)|should)\w*|require|cy|raises|warns|deprecated_call|fail"
    r"|fail(If|Unless)\w*|(no_)?(fn|re_)match_lines?\w*|raise_for_status|check_(call|output)"
    r"|check_returncode|(get|find)(All)?By[A-Z]\w*|reveal_type|unwrap(_err)?|panic|unreachable"
    r"|Fatal(f|ln)?|Fail(Now)?|Panicf?|So|Eventually|Must\w*|Assert\w*|Expect\w*|Require"
)
_CHECKS = re.compile(r"assert|expect|should|chai")
_HELPER_MODULE = re.compile(r"\b(\w*_)?(tests?|testing|conftest|helpers?|support|common|utils?)\b")
_PLAIN_MACROS = re.compile(r"e?print(ln)?|format|vec|dbg|write(ln)?|matches|concat|include\w*|cfg")
_NO_VERDICT = re.compile(
    r"(?i:log|skip)\w*|Run|Parallel|Helper|Cleanup|TempDir|Setenv|Name|Context|Chdir|test|todo"
    r"|diagnostic|pass|subTest|addCleanup|mock\w*|fn|method"
)
# Only the libraries' own are known to compare just what they are given. A helper may do anything.
_ONE_VALUE = re.compile(r"(?i)(debug_)?assert_?(true)?|ok|true|tobetruthy")
_EQUALITY = re.compile(
    r"(?i)(assert|to)?(deep)?(strict|almost)?equal|(debug_)?assert_eq|toBe|assertIs|is"
)
_OTHER_KNOWN = re.compile(
    r"assert(False|(Not)?(Equal|In)|Is(Not)?(None)?|(Greater|Less)(Equal)?|_ne)|to[A-Z]\w*"
    r"|(?i:not(deep)?(strict)?equal|false|(not)?nil|noerror)"
)


class _Assertions:
    """The assertions of one file. In doubt, a call to a test's helper counts as one."""

    def __init__(self, path: str, source: Source, sides: Sides) -> None:
        self._path = path
        self._source = source
        self._sides = sides

    def within(self, function: Node, seen: frozenset[str] = frozenset()) -> list[Node]:
        handles = self._source.syntax.runner_handles(function)
        return [
            node
            for node in walk(field(function, "body") or function)
            if node.type in _STATEMENTS or self._may_assert(node, handles, seen)
        ]

    def _may_assert(self, node: Node, handles: set[str], seen: frozenset[str]) -> bool:
        if node.type in MEMBERS and _is_last_link(node):
            return bool({"to", "should"} & set(chain(node)[1:]))  # chai's `.to.be.true`
        if node.type not in CALLS:
            return False
        names = chain(node)
        if names[0] == "expect" and self._source.language == "javascript":
            return _is_last_link(node) and _has_matcher(node, names)
        if names == ["require"] or names[-1] in ("catch_unwind", "AssertUnwindSafe"):
            return False
        if names[0] == "require" and self._source.language == "javascript":
            # It loads a module, where testify's `require` asserts.
            called = text(field(node, "function"))
            return self._is_from_the_test_side(node) or _CHECKS.search(called) is not None
        if any(map(_ASSERTS.fullmatch, names)):
            return True
        if node.type == "macro_invocation":
            is_plain = _PLAIN_MACROS.fullmatch(names[-1])
            return not is_plain or re.search(r"\b(unwrap|expect)\(|\)\?", text(node)) is not None
        return self._is_handed_on(node, names, handles) or self._is_helper(names, seen)

    def _is_handed_on(self, call: Node, names: list[str], handles: set[str]) -> bool:
        """Return whether a call uses `t`, `done` or a fixture in a way that can fail the test."""
        given = arguments(call)
        if self._source.language == "python":
            is_check = len(names) == 1 or re.match(r"check|verify|match", names[-1])
            return (names[0] in handles and bool(is_check)) or "self" in map(text, given)
        if names[0] not in handles:
            return any(text(each) in handles for each in given)
        if names[-1] == "Run":
            return not any(each.type in FUNCTIONS for each in given)
        return bool(given) and not _NO_VERDICT.fullmatch(names[-1])

    def _is_helper(self, names: list[str], seen: frozenset[str]) -> bool:
        name = names[-1]
        if name in self._functions:
            if name in seen or len(seen) > 3:
                return False
            return any(self.within(each, seen | {name}) for each in self._functions[name])
        has_classes = self._source.language != "rust"  # its `super::` is the module under test
        if has_classes and names[0] in ("self", "this", "super") and len(names) == 2:
            return not _NO_VERDICT.fullmatch(name)  # inherited
        return names[0] in self._imported_helpers

    @cached_property
    def _functions(self) -> dict[str, list[Node]]:
        """The file's own helpers, by name. In a mixed file, not the product's functions."""
        found: dict[str, list[Node]] = {}
        scopes = [last for _, last in self._source.inline_tests] or [self._source.root]
        for function in (each for scope in scopes for each in find_nodes(scope, FUNCTIONS)):
            name = field(function, "name") or field(function.parent, "name")
            if name is not None:
                found.setdefault(text(name), []).append(function)
        return found

    @cached_property
    def _imported_helpers(self) -> set[str]:
        kinds = {"import_statement", "import_from_statement", "use_declaration", "mod_item"}
        imports = [each for each in parts(self._source.root) if each.type in kinds]
        imports += find_nodes(self._source.root, {"variable_declarator"}, skip=FUNCTIONS)
        from_tests = filter(self._is_from_the_test_side, imports)
        names = {"identifier", "shorthand_property_identifier_pattern"}
        return {text(name) for each in from_tests for name in find_nodes(each, names)}

    def _is_from_the_test_side(self, statement: Node) -> bool:
        folder = posixpath.dirname(self._path)
        if self._source.language == "javascript":
            named = re.search(r"""(?:\bfrom|\brequire\()\s*["'](.*?)["']""", text(statement))
            if named is None or not named[1].startswith("."):
                return named is not None and re.search(r"\btests?/", named[1]) is not None
            path = posixpath.normpath(posixpath.join(folder, named[1]))
            return any(self._sides.of(each) is Side.TESTS for each in (path, f"{path}.js"))
        module = text(statement).partition(" import ")[0]
        if re.match(r"from \.(?!\.)", module):
            return self._sides.of(posixpath.join(folder, "a.py")) is Side.TESTS
        return field(statement, "body") is None and _HELPER_MODULE.search(module) is not None


def _is_vacuous(assertion: Node, constants: _Constants, *, is_conditional: bool) -> bool:
    """Return whether an assertion always holds. Under a condition, `assert False` is meant."""
    if assertion.type == "assert_statement":
        name, given = "assert", parts(assertion)[:1]
    elif assertion.type in CALLS:
        name, given = chain(assertion)[-1], _operands(assertion)
    else:
        return False
    if not given or "should" in chain(assertion):
        return False
    if _ONE_VALUE.fullmatch(name):
        if len(given) > 1 and given[0].type in STRINGS:
            return False  # a helper that takes a label first
        truth = constants.truth(given[0])
        if truth is not None:
            return truth
        return constants.is_fixed(given[0]) and not is_conditional
    if _EQUALITY.fullmatch(name) and len(given) > 1 and "not" not in chain(assertion):
        is_identity = name in ("toBe", "assertIs", "is") and text(given[0]) != text(given[1])
        is_same = constants.are_same(*given[:2])
        if is_same and not (is_identity and bare(given[0]).type in CALLS):
            return True
        if all(is_literal(each) for each in given[:2]):
            return False  # `expect(true).toBe(false)`
    is_known = _EQUALITY.fullmatch(name) or _OTHER_KNOWN.fullmatch(name)
    return bool(is_known) and all(map(constants.is_fixed, given)) and not is_conditional


def _operands(call: Node) -> list[Node]:
    """Return what is compared: a and b for `expect(a).toBe(b)`, and never testify's `t`."""
    given = [each for each in arguments(call) if text(each) != "t"]
    inner = field(call, "function")
    while inner is not None and inner.type in MEMBERS:
        inner = parts(inner)[0]
    if inner is not None and inner.type in CALLS:
        if chain(inner) not in (["expect"], ["expect", "soft"]):
            return []
        return [*arguments(inner)[:1], *given]
    return given


def _is_last_link(node: Node) -> bool:
    parent = node.parent
    if parent is None:
        return True
    return parent.type not in MEMBERS and not holds(field(parent, "function"), node)


def _has_matcher(call: Node, names: list[str]) -> bool:
    if names[1:] == ["assertions"]:
        return any(value(count) != 0 for count in arguments(call))
    return len(names) > 1


# Conditions whose answer does not depend on the code under test

_MAX_DEPTH = 20
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "is": operator.eq,
    "!=": operator.ne,
    "is not": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DECLARATIONS = (
    *("variable_declarator", "short_var_declaration", "var_spec", "const_spec"),
    *("let_declaration", "const_item"),
)
_NAMES = ("identifier", "this", "self", "shorthand_property_identifier", "token_tree")


class _Constants:
    """What is known within one test. A variable stands for its value if nothing can change it."""

    def __init__(self, body: Node) -> None:
        self._bindings = bindings(body)
        self._body = body

    def truth(self, node: Node | None, depth: int = 0) -> bool | None:
        """Return a condition's value, or None when only running it would tell."""
        if node is None or depth > _MAX_DEPTH:
            return None
        node = self.resolved(node)
        if is_literal(node):
            return bool(value(node))
        if node.type == "tuple" and parts(node):
            return True  # `assert (condition, "message")`
        if node.type == "not_operator" or (node.child_count == 2 and node.children[0].type == "!"):
            inner = self.truth(parts(node)[0], depth + 1)
            return None if inner is None else not inner
        found = operation(node)
        if found is None:
            return None
        if found.operator in ("&&", "||"):
            return self._joined(found, depth + 1)
        return self._compared(found)

    def is_fixed(self, node: Node) -> bool:
        """Whether it is made of literals alone."""
        return not any(each.type in _NAMES for each in walk(self.resolved(node)))

    def are_same(self, left: Node, right: Node) -> bool:
        if digest([self.resolved(left)]) == digest([self.resolved(right)]):
            return True
        calls = [self._call_behind(side) for side in (left, right)]
        return calls[0] is not None and calls[0] == calls[1] and self._calls_only(calls[0])

    def resolved(self, node: Node) -> Node:
        """Return what a name stands for, following `expected = actual` and `ok = True`."""
        node = bare(node)
        for _ in range(_MAX_DEPTH):
            source = self._only_source(node)
            if source is None or source.type not in ("identifier", *LITERALS):
                break
            if source.type == "identifier" and self._only_source(source) is None:
                break  # a copy of something that may have changed since
            node = source
        return node

    def _only_source(self, node: Node) -> Node | None:
        sources = self._bindings.get(text(node), [])
        if node.type != "identifier" or len(sources) != 1 or self._is_shared(text(node)):
            return None
        binding = sources[0].parent
        if binding is not None and binding.type == "expression_list":
            binding = binding.parent
        if binding is None or not self._is_certain(binding):
            return None
        return sources[0]

    def _is_certain(self, binding: Node) -> bool:
        """Return whether a binding surely runs, and is not to an outer variable."""
        if binding.type != "assignment":
            return binding.type in _DECLARATIONS
        return binding.parent in parts(self._body) and "global " not in text(self._body)

    def _is_shared(self, name: str) -> bool:
        code = text(self._body)
        return any(use in code for use in (f"&{name}", f"mut {name}", f"{name}++", f"{name}--"))

    def _call_behind(self, node: Node) -> str | None:
        node = self.resolved(node)
        node = self._only_source(node) or node
        if node.type in CALLS:
            return text(node)
        return None

    def _calls_only(self, call: str) -> bool:
        """Return whether the test makes no other call, which might be what it is testing."""
        calls = (each for each in walk(self._body) if each.type in CALLS)
        others = (".".join(chain(each)) for each in calls if text(each) not in call)
        return all(name.startswith(("assert", "expect", "self.assert", "t.")) for name in others)

    def _joined(self, found: Operation, depth: int) -> bool | None:
        decisive = found.operator == "||"
        sides = {self.truth(found.left, depth), self.truth(found.right, depth)}
        if decisive in sides or self._are_opposite(found.left, found.right):
            return decisive
        if None in sides:
            return None
        return not decisive

    def _are_opposite(self, left: Node, right: Node) -> bool:
        one, other = operation(left), operation(right)
        if one and other and {one.operator, other.operator} in ({"==", "!="}, {"is", "is not"}):
            return (text(one.left), text(one.right)) == (text(other.left), text(other.right))
        return text(right) in (f"not {text(left)}", f"!{text(left)}")

    def _compared(self, found: Operation) -> bool | None:
        compare = _COMPARISONS.get(found.operator)
        if compare is None:
            return None
        left, right = self.resolved(found.left), self.resolved(found.right)
        if is_literal(left) and left.type == right.type and is_literal(right):
            if value(left) is None or type(value(left)) is not type(value(right)):
                return None
            return compare(value(left), value(right))
        if _is_length(left) and text(right) == "0" and found.operator in (">=", "<"):
            return found.operator == ">="
        is_identity = found.operator.startswith("is") and text(found.left) != text(found.right)
        if self.are_same(found.left, found.right) and not is_identity:
            return compare(0, 0)
        return None


def _is_length(node: Node) -> bool:
    if node.type in CALLS:
        return chain(node)[-1] == "len"
    return text(field(node, "property")) == "length"
