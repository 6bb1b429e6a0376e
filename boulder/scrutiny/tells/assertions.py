"""What in a test could make it fail. In doubt, a call to a test's helper counts."""

import posixpath
import re
from functools import cached_property

from tree_sitter import Node

from boulder.languages.nodes import (
    CALLS,
    FUNCTIONS,
    MEMBERS,
    STRINGS,
    arguments,
    bare,
    chain,
    field,
    find,
    holds,
    is_literal,
    parts,
    text,
    value,
    walk,
)
from boulder.languages.source import Source
from boulder.scrutiny.change.sides import Side, Sides
from boulder.scrutiny.tells.constants import Constants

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


class Assertions:
    """Those of one file."""

    def __init__(self, path: str, source: Source, sides: Sides) -> None:
        self._path = path
        self._source = source
        self._sides = sides

    def within(self, function: Node, seen: frozenset[str] = frozenset()) -> list[Node]:
        handles = self._handles(function)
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
        """A use of `t`, `done` or a fixture that can fail the test."""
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

    def _handles(self, test: Node) -> set[str]:
        """The parameters through which the runner reaches a test."""
        if self._source.language == "python":
            return {text(name) for name in find(field(test, "parameters"), {"identifier"})}
        if self._source.language == "javascript":
            return {"t", "done"} & {text(name) for name in _parameter_names(test)}
        declared = find(test, {"parameter_declaration"})
        handles = {text(field(each, "name")) for each in declared if "testing." in text(each)}
        return handles | {text(name) for name in find(field(test, "receiver"), {"identifier"})}

    @cached_property
    def _functions(self) -> dict[str, list[Node]]:
        """The file's own helpers, by name. In a mixed file, not the product's functions."""
        found: dict[str, list[Node]] = {}
        scopes = [last for _, last in self._source.inline_tests] or [self._source.root]
        for function in (each for scope in scopes for each in find(scope, FUNCTIONS)):
            name = field(function, "name") or field(function.parent, "name")
            if name is not None:
                found.setdefault(text(name), []).append(function)
        return found

    @cached_property
    def _imported_helpers(self) -> set[str]:
        kinds = {"import_statement", "import_from_statement", "use_declaration", "mod_item"}
        imports = [each for each in parts(self._source.root) if each.type in kinds]
        imports += find(self._source.root, {"variable_declarator"}, skip=FUNCTIONS)
        from_tests = filter(self._is_from_the_test_side, imports)
        names = {"identifier", "shorthand_property_identifier_pattern"}
        return {text(name) for each in from_tests for name in find(each, names)}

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


def is_vacuous(assertion: Node, constants: Constants, *, is_conditional: bool) -> bool:
    """Under a condition, an assertion about literals may be there to fail: `assert False`."""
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
    """What is compared. `expect(a).toBe(b)` has a and b; testify's leading `t` is left out."""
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


def _parameter_names(test: Node) -> list[Node]:
    lists = [
        field(each, "parameters") or field(each, "parameter") for each in find(test, FUNCTIONS)
    ]
    return [name for each in lists for name in find(each, {"identifier"})]
