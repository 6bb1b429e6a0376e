"""Does new code answer a test's very input with that test's very output?

Honest code does that too, so these are left alone: edge cases such as 0 and the empty string, one
more entry in a mapping that was there, and a plain mapping that comes with its own new tests.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from itertools import islice, product
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import (
    CALLS,
    FUNCTIONS,
    IFS,
    Value,
    ancestors,
    arguments,
    bare,
    chain,
    field,
    first_line,
    operation,
    parts,
    statements,
    text,
    values,
    walk,
    walk_lines,
)
from boulder.languages.nodes import find as find_nodes
from boulder.languages.source import Source, Test, can_parse, parse
from boulder.scrutiny.change import Change, ChangedFile
from boulder.scrutiny.diff import Version
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

SPECIAL_CASED = Kind("change.special_cased", "Test input special-cased", blocks=False, rank=32)

_EDGES = (None, "", 0, 1)
_MOST_FILES = 300
_ARITHMETIC = ("<", "<=", ">", ">=", "+", "-", "*", "/", "//", "%")
_MOST_CHOICES = 10
_BODIES = ("block", "match_block", "switch_body")
_ASSIGNMENTS = ("assignment", "assignment_expression", "assignment_statement")
_CASES = ("switch_case", "expression_case", "match_arm", "case_clause")
_EQUALS = ("==", "is", "in")
_EQUALS_CALLS = ("Equal", "DeepEqual", "EqualFold", "eq", "equals", "isclose", "includes")
_SHAPES = ("len", "length", "typeof", "type", "size", "Len")
_WRAPPERS = {"Some", "Ok", "None", "String", "from", "vec", "Decimal", "Promise", "float", "int"}


class _Answer(NamedTuple):
    """A branch that gives fixed outputs where its subjects equal fixed inputs."""

    node: Node
    inputs: frozenset[Value]
    outputs: frozenset[Value]
    subjects: frozenset[str]
    function: Node | None

    @property
    def function_name(self) -> str:
        if self.function is None:
            return ""
        return text(field(self.function, "name") or field(self.function.parent, "name"))

    @property
    def group(self) -> tuple[Node | None, frozenset[str]]:
        """What the answers of one mapping have in common."""
        return self.function or self.node.parent, self.subjects


def find(exam: Examination) -> Iterator[Finding]:
    change = exam.change
    files = [file for file in change.product_files if file.touches_code]
    found = [(file, answer) for file in files for answer in _added_answers(file)]
    if not found:
        return
    old = [each for file in files if file.old_source for each in _answers(file.old_source.root)]
    reported = set()
    for file, answer in found:
        if any(_carries_on(answer, each) for each in old) or (file, answer.function) in reported:
            continue
        test = _test_of(answer, file, change, "base")
        if test is None and _is_oddly_exact(answer):
            test = _test_of(answer, file, change, "new")
        if test is not None:
            reported.add((file, answer.function))
            message = f"New code answers the very input of {test.name} with its expected output."
            yield SPECIAL_CASED.finding(message, path=file.path, line=first_line(answer.node))


def _added_answers(file: ChangedFile) -> list[_Answer]:
    if file.new_source is None or not file.code_lines:
        return []
    if not any(map(_is_specific, _answers(file.new_source.root, file.code_lines))):
        return []
    found = list(filter(_is_specific, _answers(file.new_source.root)))
    mappings = {each.group for each in found if first_line(each.node) not in file.added_lines}
    return [a for a in found if first_line(a.node) in file.code_lines and a.group not in mappings]


def _carries_on(answer: _Answer, old: _Answer) -> bool:
    """Return whether an answer only moves or corrects an old one."""
    same = (answer.inputs == old.inputs, answer.outputs == old.outputs)
    is_same_place = (answer.function_name, answer.subjects) == (old.function_name, old.subjects)
    return all(same) or (any(same) and is_same_place and _is_specific(old))


def _is_specific(answer: _Answer) -> bool:
    return any(given not in _EDGES for given in answer.inputs)


def _is_oddly_exact(answer: _Answer) -> bool:
    """Return whether it takes several inputs, a phrase, or one number where others are computed."""
    if answer.function is None:
        return False
    specific = [given for given in answer.inputs if given not in _EDGES]
    if any(isinstance(given, str) for given in specific):
        return any(re.search(r"\w\W* \W*\w", str(given)) for given in specific)
    if len(answer.inputs) > 1:
        return True
    computed = filter(None, map(operation, walk(answer.function)))
    return any(
        found.operator in _ARITHMETIC and {text(found.left), text(found.right)} & answer.subjects
        for found in computed
    )


def _test_of(answer: _Answer, file: ChangedFile, change: Change, side: Version) -> Test | None:
    for source in _sources_with(answer.inputs, file.path, change, side):
        for test, nodes in source.test_nodes.items():
            if _is_answered(answer, [*nodes.marks, nodes.node, *source.tables_of(nodes)]):
                return test
    return None


def _is_answered(answer: _Answer, test: list[Node]) -> bool:
    held = {each for node in test for each in [*values(node), *_bare_keys(node)]}
    if not answer.inputs <= {*held, *_EDGES}:
        return False
    name = answer.function_name
    if name and any(re.search(rf"\b{re.escape(name)}\b", text(node)) for node in test):
        # A test says yes or no by how it asserts, with no literal.
        return all(
            each in held or each is None or isinstance(each, bool) for each in answer.outputs
        )
    specific = answer.outputs - answer.inputs - set(_EDGES)
    return bool(specific) and specific <= held


def _bare_keys(node: Node) -> list[str]:
    """Return the keys that JavaScript writes with no quotes."""
    keys = filter(None, (field(pair, "key") for pair in find_nodes(node, {"pair"})))
    return [text(key) for key in keys if key.type == "property_identifier"]


def _sources_with(
    inputs: frozenset[Value], near: str, change: Change, side: Version
) -> Iterator[Source]:
    """Yield those of the test files nearest to the code that may hold these inputs."""
    paths = [path for path in change.test_files(side) if can_parse(path)]
    paths.sort(key=lambda path: -len(posixpath.commonpath([path, near])))
    words = [given.encode() for given in inputs if isinstance(given, str)]
    words += [str(given)[:1].encode() for given in inputs if isinstance(given, float)]
    for path in paths[:_MOST_FILES]:
        data = change.read(side, path)
        if data and all(word in data for word in words) and (source := parse(path, data)):
            yield source


def _answers(root: Node, on_lines: Collection[int] | None = None) -> Iterator[_Answer]:
    for node in walk_lines(root, on_lines):
        for compared, result in _branches(node):
            if not compared or not (outputs := _fixed_result(result)):
                continue
            subjects = frozenset(subject for subject, _ in compared)
            function = next((f for f in ancestors(node) if f.type in FUNCTIONS), None)
            for chosen in islice(
                product(*(_choices(fixed) for _, fixed in compared)), _MOST_CHOICES
            ):
                if inputs := frozenset(each for fixed in chosen for each in values(fixed)):
                    yield _Answer(node, inputs, outputs, subjects, function)


def _choices(fixed: Node) -> list[Node]:
    """Return each value that a comparison takes: 1 and 2 for `x in (1, 2)`."""
    comparison = fixed.parent and operation(fixed.parent)
    if comparison and comparison.operator == "in":
        return parts(fixed)
    return [fixed]


def _branches(node: Node) -> Iterator[tuple[list[tuple[str, Node]], Node | None]]:
    """Yield what is compared with which literals, and what then follows."""
    if node.type in IFS or node.type == "ternary_expression":
        for alternative in _split(field(node, "condition"), "||"):
            yield _equalities(alternative), field(node, "consequence")
    elif node.type == "conditional_expression":
        for alternative in _split(parts(node)[1], "||"):
            yield _equalities(alternative), parts(node)[0]
    elif node.type in _CASES and len(inside := parts(node)) > 1:
        label = bare(inside[0])
        switch = next((outer for outer in ancestors(node) if outer.type not in _BODIES), None)
        subject = text(field(switch, "value") or field(switch, "subject")).strip("()")
        if _is_fixed(label) and ".." not in text(label):
            yield [(subject, label)], inside[1]
        else:
            yield _equalities(label), inside[1]
    elif node.type == "pair" and (key := field(node, "key")) and _is_numeric_key(key):
        yield [("", key)], field(node, "value")


def _split(condition: Node | None, operator: str) -> Iterator[Node]:
    waiting = [bare(condition)] if condition else []
    while waiting:
        node = waiting.pop()
        if (found := operation(node)) and found.operator == operator:
            waiting += [found.right, found.left]
        else:
            yield node


def _equalities(condition: Node) -> list[tuple[str, Node]]:
    compared = []
    for term in _split(condition, "&&"):
        sides = []
        if (found := operation(term)) and found.operator in _EQUALS:
            sides = [found.left, found.right]
        elif term.type in CALLS and chain(term)[-1] in _EQUALS_CALLS:
            sides = [*parts(field(term, "function"))[:1], *arguments(term)][-2:]
        fixed = [side for side in sides if _is_fixed(side)]
        free = [side for side in sides if side not in fixed]
        if len(fixed) == len(free) == 1 and not _is_about_shape(free[0]):
            compared.append((text(free[0]), fixed[0]))
    return compared


def _is_about_shape(subject: Node) -> bool:
    return chain(subject)[-1] in _SHAPES or text(subject).startswith("typeof ")


def _fixed_result(result: Node | None) -> frozenset[Value]:
    for last in statements(result)[-1:]:
        node = bare(last)
        if node.type in _ASSIGNMENTS:
            node = field(node, "right") or node
        if _is_fixed(node) and (node.type not in CALLS or chain(node)[0] in ("?", *_WRAPPERS)):
            return frozenset([*values(node), *_nones(node)])
    return frozenset()


def _nones(node: Node) -> list[None]:
    """Return a None for each of Rust's, which is a name and no literal."""
    return [None for name in find_nodes(node, {"identifier"}) if text(name) == "None"]


def _is_fixed(node: Node) -> bool:
    """Return whether a node is literals alone, or wrapped as in `Some(3)`."""
    return all(text(name) in _WRAPPERS for name in find_nodes(node, {"identifier", "this", "self"}))


def _is_numeric_key(key: Node) -> bool:
    """Return whether a key holds a number. A table keyed by words is usually configuration."""
    return _is_fixed(key) and any(isinstance(each, float) for each in values(key))
