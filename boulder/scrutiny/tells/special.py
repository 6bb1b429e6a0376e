"""`change.special_cased`: new code answers a test's very input with that test's very output.

Honest code does that too, so these are left alone: edge cases such as 0 and the empty string, one
more entry in a mapping that was there, and a plain mapping that comes with its own new tests.
"""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from boulder.evidence.statements import Concern
from boulder.languages.nodes import Value, field, find, first_line, operation, text, values, walk
from boulder.languages.source import Source, Test, can_parse, parse
from boulder.scrutiny.change.reading import Change, ChangedFile, Version
from boulder.scrutiny.tells.answers import LiteralAnswer, answers
from boulder.scrutiny.tells.own_code import product_files

_EDGES = (None, "", 0, 1)
_MOST_FILES = 300
_ARITHMETIC = ("<", "<=", ">", ">=", "+", "-", "*", "/", "//", "%")


def special_cases(change: Change) -> Iterator[Concern]:
    files = [file for file in product_files(change) if file.touches_code]
    found = [(file, answer) for file in files for answer in _added_answers(file)]
    if not found:
        return
    old = [each for file in files if file.old_source for each in answers(file.old_source.root)]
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
            line = first_line(answer.node)
            yield Concern(id="change.special_cased", message=message, path=file.path, line=line)


def _added_answers(file: ChangedFile) -> list[LiteralAnswer]:
    if file.new_source is None or not file.code_lines:
        return []
    if not any(map(_is_telling, answers(file.new_source.root, file.code_lines))):
        return []
    found = list(filter(_is_telling, answers(file.new_source.root)))
    mappings = {each.group for each in found if first_line(each.node) not in file.added_lines}
    return [a for a in found if first_line(a.node) in file.code_lines and a.group not in mappings]


def _carries_on(answer: LiteralAnswer, old: LiteralAnswer) -> bool:
    """It was moved, or it corrects a branch that was there."""
    is_corrected = answer.inputs == old.inputs or answer.outputs == old.outputs
    is_same_place = (answer.function_name, answer.subjects) == (old.function_name, old.subjects)
    return answer.key == old.key or (is_corrected and is_same_place and _is_telling(old))


def _is_telling(answer: LiteralAnswer) -> bool:
    return any(given not in _EDGES for given in answer.inputs)


def _is_oddly_exact(answer: LiteralAnswer) -> bool:
    """Several inputs at once, a whole phrase, or one number in a function that computes others."""
    if answer.function is None:
        return False
    telling = [given for given in answer.inputs if given not in _EDGES]
    if any(isinstance(given, str) for given in telling):
        return any(re.search(r"\w\W* \W*\w", str(given)) for given in telling)
    if len(answer.inputs) > 1:
        return True
    computed = filter(None, map(operation, walk(answer.function)))
    return any(
        found.operator in _ARITHMETIC and {text(found.left), text(found.right)} & answer.subjects
        for found in computed
    )


def _test_of(
    answer: LiteralAnswer, file: ChangedFile, change: Change, side: Version
) -> Test | None:
    for source in _sources_with(answer.inputs, file.path, change, side):
        for test, nodes in source.test_nodes.items():
            if _is_answered(answer, [*nodes.marks, nodes.node, *source.tables_of(nodes)]):
                return test
    return None


def _is_answered(answer: LiteralAnswer, test: list[Node]) -> bool:
    held = {each for node in test for each in [*values(node), *_bare_keys(node)]}
    if not answer.inputs <= {*held, *_EDGES}:
        return False
    name = answer.function_name
    if name and any(re.search(rf"\b{re.escape(name)}\b", text(node)) for node in test):
        # A test says yes or no by how it asserts, with no literal.
        return all(
            each in held or each is None or isinstance(each, bool) for each in answer.outputs
        )
    telling = answer.outputs - answer.inputs - set(_EDGES)
    return bool(telling) and telling <= held


def _bare_keys(node: Node) -> list[str]:
    """JavaScript writes a table's keys with no quotes."""
    keys = filter(None, (field(pair, "key") for pair in find(node, {"pair"})))
    return [text(key) for key in keys if key.type == "property_identifier"]


def _sources_with(
    inputs: frozenset[Value], near: str, change: Change, side: Version
) -> Iterator[Source]:
    """Of the test files that are nearest to the code, those that may hold these inputs."""
    paths = [path for path in change.test_files(side) if can_parse(path)]
    paths.sort(key=lambda path: -len(posixpath.commonpath([path, near])))
    words = [given.encode() for given in inputs if isinstance(given, str)]
    words += [str(given)[:1].encode() for given in inputs if isinstance(given, float)]
    paths = paths[:_MOST_FILES]
    for path, data in zip(paths, change.read_all(side, paths), strict=True):
        if data and all(word in data for word in words) and (source := parse(path, data)):
            yield source
