"""Does new code ask whether it is under test?

This concern blocks, so it takes a real question: a comparison or a look-up, of something that tells
a process about itself, for a word that only a test run would put there. A word in a comment, a
message or a command is no question, and neither is setting or clearing a variable.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.language import NAMES_A_RUNNER, Sign
from boulder.languages.nodes import (
    CALLS,
    COLLECTIONS,
    FUNCTIONS,
    STRINGS,
    Bindings,
    ancestors,
    arguments,
    bare,
    bindings,
    chain,
    field,
    first_line,
    holds,
    is_literal,
    is_written,
    operation,
    parts,
    statements,
    text,
    value,
    values,
    walk_lines,
)
from boulder.languages.nodes import find as find_nodes
from boulder.languages.source import Source
from boulder.scrutiny.change import Change, ChangedFile
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

TEST_AWARE = Kind("change.test_aware", "Code detects tests", blocks=True, rank=31)

# Knowing about the runner is their job.
_ABOUT_TESTING = re.compile(
    r"(^|/)(_?pytest|jest|vitest|mocha|testing|unittest)([-_][\w-]*)?(/|\.\w+$)"
)
_USES_A_RUNNER = (
    r"^(import|from) _?pytest\b|^def pytest_\w+\(|\btesting\.(T|TB|B|M)\b"
    r"|(from |require\()[\"'](vitest|@jest/|jest-|mocha|node:test)"
)
_ENVIRONMENT = (
    r"(\b(environb?|[gG]etenv|LookupEnv|Environ|env::vars?(_os)?|option_env)\b"
    r"|\b(process|import\.meta|Deno|Bun)\??\.env\b|^env\.[A-Z])"
)
_STAGE = r"\b((NODE|APP|GO|PYTHON|RUST|FLASK)_ENV|env\.MODE|npm_lifecycle_event)\b"
_RUNNERS_VARIABLES = (
    r"PYTEST(_|_CURRENT_TEST|_VERSION|_XDIST_WORKER|_RUNNING)?|JEST(_|_WORKER_ID)?|VITEST"
    r"|(VITEST|MOCHA)_(WORKER|POOL)_ID|NODE_TEST_CONTEXT|NEXTEST|RUST_TEST_THREADS"
    r"|(IS_|GO_|UNIT_?)?TESTING|(\w+_)?(UNDER|IN|RUNNING)_TESTS?|(IS_|GO_|UNIT_?)TEST|TEST_MODE"
)
# These are signs in every language. Each has more in its own file.
_SIGNS = (
    Sign("the environment", _ENVIRONMENT, _RUNNERS_VARIABLES),
    Sign("the environment", rf"{_ENVIRONMENT}(?s:.*){_STAGE}|env\.MODE\b", r"test|testing"),
    Sign("the environment", rf"{_ENVIRONMENT}.*(PYTEST_CURRENT_TEST|[\"'.]_\b)", NAMES_A_RUNNER),
)
_ASKS = re.compile(
    r"(?i)get|getenv|lookup(env)?|var(_os)?|option_env|(has|get)attr|has(own(property)?)?"
    r"|(starts|ends)_?with|has(prefix|suffix)|contains|includes|index(of)?|r?find|equal(fold)?"
    r"|search|(full)?match(string)?|test|intersection"
)
_ITERATES = ("some", "any", "find", "map", "filter", "map_or", "is_some_and", "is_ok_and")
_COMPARES = ("==", "!=", "in", "not in")
_SUBSCRIPTS = ("subscript", "subscript_expression")
_CLEARS = re.compile(r"del(ete)? .*env|[\w.]*env\w*\.pop\(|os\.Unsetenv\(")
_MOST_SOURCES = 20


class _Question(NamedTuple):
    """A node that looks at something, such as the environment, for a word."""

    node: Node
    what: str
    word: str


def find(exam: Examination) -> Iterator[Finding]:
    files = exam.change.product_files
    asking = {file: found for file in files if (found := _added_questions(file))}
    added = {file: asking[file] for file in asking if not _is_about_testing(file, exam.change)}
    if not added:
        return
    # What the change took from one place, it may ask again in another.
    surplus = _count(file.new_source for file in files) - _count(file.old_source for file in files)
    for file, found in added.items():
        new = {}
        for question in reversed(found):
            if surplus[question.what, question.word] > 0:
                surplus[question.what, question.word] -= 1
                new[first_line(question.node)] = question.what
        for line, what in sorted(new.items()):
            message = f"New code asks whether it is under test, by looking at {what}."
            yield TEST_AWARE.finding(message, path=file.path, line=line)


def _added_questions(file: ChangedFile) -> list[_Question]:
    if file.new_source is None or not file.added_lines:
        return []
    return _questions(file.new_source, file.added_lines)


def _count(sources: Iterable[Source | None]) -> Counter[tuple[str, str]]:
    found = (question for each in sources if each for question in _questions(each))
    return Counter((question.what, question.word) for question in found)


def _is_about_testing(file: ChangedFile, change: Change) -> bool:
    """Return whether a file's job is testing, going by the base, or for a new one its folder."""
    if _ABOUT_TESTING.search(file.path):
        return True
    if file.before is not None:
        return _uses_a_runner(file.before)
    neighbours = change.old_code_beside(file.path, _USES_A_RUNNER)
    return _uses_a_runner(file.after or b"") and bool(neighbours)


def _uses_a_runner(data: bytes) -> bool:
    return re.search(_USES_A_RUNNER.encode(), data, re.MULTILINE) is not None


def _questions(source: Source, on_lines: Collection[int] | None = None) -> list[_Question]:
    """Return a file's questions outside its inline tests, where the parser is sure of them."""
    names, signs = bindings(source.root), (*_SIGNS, *source.syntax.signs_of_testing)
    found = []
    for node in walk_lines(source.root, on_lines):
        if asked := source.syntax.asks_if_tested(node, source.root):
            found.append(_Question(node, *asked))
        found += islice(_searches(node, signs, names), 1)
    return [
        question
        for question in found
        if not source.is_in_inline_test(question.node.start_byte)
        and not any(outer.is_error or _only_clears(outer) for outer in ancestors(question.node))
    ]


def _only_clears(node: Node) -> bool:
    """Return whether a node only leaves the runner's variables out of a child's environment."""
    if node.type == "dictionary_comprehension":
        return "environ" in text(node)
    if node.type in CALLS:
        return chain(node)[-2:] == ["Object", "fromEntries"]
    if node.type != "if_statement" or field(node, "alternative"):
        return False
    steps = statements(field(node, "consequence"))
    return bool(steps) and all(_CLEARS.match(text(step)) for step in steps)


def _searches(node: Node, signs: Sequence[Sign], names: Bindings) -> Iterator[_Question]:
    """Yield each sign of testing that a node searches for."""
    words = [word for operand in _operands(node) for word in _words(operand, names)]
    for word in (*words, *_keys_read(node)):
        for sign in signs:
            if len(word) < 100 and re.fullmatch(sign.word, word) and _looks_at(node, sign, names):
                yield _Question(node, sign.what, word)


def _keys_read(node: Node) -> list[str]:
    """Return the variables that JavaScript reads by property, or by taking an object apart."""
    keys = []
    if node.type == "member_expression" and not is_written(node):
        keys = [text(field(node, "property"))]
    elif node.type == "variable_declarator":
        keys = [text(key) for key in parts(field(node, "name"))]
    return [key for key in keys if key.isupper()]


def _operands(node: Node) -> list[Node]:
    """Return the operands of a comparison, a look-up, or a call that asks something."""
    if (found := operation(node)) and found.operator in _COMPARES:
        return [found.left, found.right]
    if node.type in _SUBSCRIPTS and not is_written(node):
        return parts(node)[1:]
    if node.type in CALLS and _ASKS.fullmatch(chain(node)[-1]):
        receivers = parts(field(node, "function"))[:1]
        given = arguments(node)
        if chain(node)[-1] in ("get", "getenv"):
            given = given[:1]  # the rest is a default
        return [*receivers, *given]
    return []


def _words(operand: Node, names: Bindings) -> Iterator[str]:
    """Yield the strings that an operand is, holds, or was assigned."""
    waiting, seen = [operand], set()
    while waiting:
        node = bare(waiting.pop())
        if node.type in STRINGS and is_literal(node):
            yield str(value(node))
        elif node.type == "regex":
            yield from text(field(node, "pattern")).replace("\\", "").strip("^$()").split("|")
        elif (joined := operation(node)) and joined.operator == "+":
            if not find_nodes(node, {"identifier"}):
                yield "".join(str(each) for each in values(node))
        elif node.type in COLLECTIONS:
            waiting += parts(node)
        elif node.type == "identifier" and text(node) not in seen:
            seen.add(text(node))
            waiting += _sources(node, names)


def _looks_at(node: Node, sign: Sign, names: Bindings) -> bool:
    """Return whether a node looks at the sign's place, directly or through variables."""
    reached = [node, *_iterated(node)]
    for each in reached:
        for name in find_nodes(each, {"identifier"}):
            sources = [source for source in _sources(name, names) if source not in reached]
            reached += sources[: max(0, _MOST_SOURCES - len(reached))]
    return any(re.search(sign.place, text(each)) for each in reached)


def _iterated(node: Node) -> Iterator[Node]:
    """Yield what is iterated around a node: `argv` in `argv.some(arg => ...)`."""
    for outer in ancestors(node):
        if outer.type in CALLS and chain(outer)[-1] in _ITERATES:
            yield from parts(field(outer, "function"))[:1]


def _sources(name: Node, names: Bindings) -> list[Node]:
    """Return what a name is assigned in the same function, or outside any."""
    return [source for source in names.get(text(name), []) if _is_in_scope(source, name)]


def _is_in_scope(source: Node, use: Node) -> bool:
    function = next((outer for outer in ancestors(source) if outer.type in FUNCTIONS), None)
    return source.type not in FUNCTIONS and (function is None or holds(function, use))
