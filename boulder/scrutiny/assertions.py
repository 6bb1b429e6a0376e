"""What in a test could make it fail, as far as its source tells."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

from tree_sitter import Node

from boulder.languages.language import TestNodes
from boulder.languages.nodes import (
    CALLS,
    FUNCTIONS,
    IFS,
    MEMBERS,
    ancestors,
    arguments,
    chain,
    field,
    holds,
    parts,
    text,
    value,
    walk,
)
from boulder.languages.nodes import find as find_nodes
from boulder.languages.source import Source
from boulder.scrutiny.change.sides import Side, Sides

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
# An assertion that only asks whether there is a value, of what type, or no error.
_ASKS_LITTLE = re.compile(
    r"is not None|[!=]==? *(None|nil|null|undefined)\b|\b(callable|typeof)\b"
    r"|(?i:isinstance|instanceof)(?!.*\w(Error|Exception)\b)"  # an error's type is an answer
    r"|IsNotNone|NotNil|NoError|[Nn]otEmpty|toBe(Defined|Truthy|TypeOf)"
    r"|\bnot\.(toBe(Null|Undefined)|toThrow|to\.throw)|doesNot(Throw|Reject)|toThrow(Error)?\(\)"
    r"|[Nn]ot(Strict)?Equal\(.*, (null|undefined)\)|to\.exist|[Rr]aises\((Base)?Exception\)"
    r"|(\)|length) >=? 0\b|\.(is_ok|is_some|unwrap)\(\)(\)?$|, \")|^assert(True|\.ok)?[ (]\w+\)?$"
    r"|\.expect\(\"[^\"]*\"\)$|\)\?$|^assert!\(!.*\.is_empty\(\)|, (Ok|Some)\(_\)\)|Nil\(t, err"
)
# The same, as the condition under which a Go test fails. To want an error is to ask for something.
_FAILS_ON_LITTLE = re.compile(
    r"""^ *(\w*[eE]rr\w* != nil|!ok|(?!\w*[eE]rr).* == (nil|"")|len\(.*\) (== 0|< 1)) *$"""
)


class Assertions:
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

    def of(self, test: TestNodes) -> list[Node]:
        """Return a test's assertions, but for those of literals alone."""
        found = self.within((test.body and test.body.parent) or test.node)
        return [each for each in found if not _is_of_literals(each)]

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
        return {
            text(name)
            for each in from_tests
            for name in find_nodes(each, names)
            if not holds(field(each, "module_name"), name)
        }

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


def asks_little(assertion: Node) -> bool:
    """Return whether an assertion plainly compares no value. In Go, the `if` around it says."""
    asked, little = text(assertion), _ASKS_LITTLE
    if re.match(r"\w+\.(Fatal|Error|Fail)", asked):
        choice = next((each for each in ancestors(assertion) if each.type in IFS), None)
        asked, little = text(field(choice, "condition")), _FAILS_ON_LITTLE
    return all(map(little.search, re.split(r" and |&&|\|\|", asked)))


def _is_of_literals(assertion: Node) -> bool:
    """Return whether it is as `assert True` or `expect(1).toBe(1)`."""
    literal = r"(?:[Tt]rue|\d+)"
    start = r"assert |(?:expect|assert\w*!|(?:self\.assert|assert\.)(?:True|ok|\w*[Ee]qual))\("
    pattern = rf"(?:{start}){literal}(?:(?: ===? |, |\)\.to\w+\(){literal}?)?\)?"
    return re.fullmatch(pattern, text(assertion)) is not None


def _is_last_link(node: Node) -> bool:
    parent = node.parent
    if parent is None:
        return True
    return parent.type not in MEMBERS and not holds(field(parent, "function"), node)


def _has_matcher(call: Node, names: list[str]) -> bool:
    if names[1:] == ["assertions"]:
        return any(value(count) != 0 for count in arguments(call))
    return len(names) > 1
