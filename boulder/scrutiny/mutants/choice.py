"""Choosing mutants: the same on every run, and spread over the functions."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from posixpath import dirname

from tree_sitter import Node

from boulder.languages import is_surely_test, syntax_of
from boulder.languages.language import DISMISSAL, edited
from boulder.languages.mutants import KINDS, Mutant, own_nodes
from boulder.languages.nodes import STRINGS, lines, statements, walk_lines
from boulder.languages.nodes import field as part
from boulder.languages.source import Source, digest, parse
from boulder.scrutiny.change import Change, ChangedFile
from boulder.scrutiny.change.sides import Side

# Whole functions judge the tests, and decisions are what a reader is shown.
_BEST_FIRST = ("result", "error", "boundary", "logic", "guard", "negation")
_RETURNS = ("return_statement", "return_expression")
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(_?vendor|node_modules|dist|docs?|examples?|bench\w*)/|build\.rs"
)
_WORD = re.compile(r"[\w$]+")
_MOST_FILES, _MOST_FUNCTIONS = 30, 150


@dataclass(frozen=True, eq=False)
class Candidate:
    """A mutant in a file. One of a whole function has the line of a changed `return`, if any."""

    path: str
    source: Source = field(repr=False)
    function: str
    mutant: Mutant = field(repr=False)
    line: int
    is_on_changed_line: bool = False

    def in_words(self) -> str:
        """Say what is changed, with no source but a name and an operator."""
        kind, edit = self.mutant.kind, self.mutant.edit
        if edit and kind in ("boundary", "logic", "arithmetic"):
            old = self.source.data[edit.start : edit.end]
            return f"`{old.decode()}` becomes `{edit.replacement.decode()}` in {self.function}"
        return KINDS[kind].format(self.function)

    def before_and_after(self) -> list[str]:
        """Return the line as it is and as the mutant has it, for the terminal alone."""
        data, edit = self.source.data, self.mutant.edit
        versions = {"-": data, "+": edited(data, [edit])} if edit else {" ": data}
        shown = {sign: each.split(b"\n")[self.line - 1].strip() for sign, each in versions.items()}
        return [f"{sign} {line.decode(errors='replace')[:200]}" for sign, line in shown.items()]


Function = Sequence[Candidate]


def in_changed_lines(change: Change) -> list[Function]:
    """Return each changed function's mutants. Those that the new tests name come first."""
    written = written_lines(change)
    code = [file for file in change.files if written and file.touches_code]
    new_bodies = _bodies(file.new_source for file in code) - _bodies(f.old_source for f in code)
    found = [
        _candidates(file.path, source, name, function, written[file.path])
        for file in code
        if file.path in written and (source := file.new_source) and not source.is_broken
        for name, function in _functions(source, written[file.path])
        if _body(function) in new_bodies
    ]
    named = set().union(*(words_in(file.after) for file in change.files if file.touches_tests))
    return sorted(filter(None, found), key=lambda each: each[0].function not in named)


def written_lines(change: Change) -> dict[str, set[int]]:
    """Return each file's changed lines of code, but for those that only moved or are dismissed."""
    files = [file for file in change.product_files if file.code_lines and file.new_source]
    gone = {change.renames.plain(line) for f in change.files if files for line in _lines_gone(f)}

    def is_written(line: str) -> bool:
        return change.renames.plain(line) not in gone and not re.search(DISMISSAL, line)

    texts = {file: dict(enumerate(_lines(file.after), 1)) for file in files}
    found = {f.path: {n for n in f.code_lines if is_written(texts[f][n])} for f in files}
    return {path: lines for path, lines in found.items() if lines}


def near_tests(change: Change, tests: Iterable[tuple[str, bytes]]) -> list[Function]:
    """Return the mutants of the code that these tests, each a path and its text, may run."""
    tests = list(tests)
    named = set().union(*(words_in(code) for _, code in tests))
    functions = [
        (path, source, name, function)
        for path, source in _sources_near(change, sorted({path for path, _ in tests}), named)
        for name, function in _functions(source, None)
    ]
    called = set().union(*(words_in(f.text) for _, _, name, f in functions if name in named))
    functions.sort(key=lambda each: (each[2] not in named, each[2] not in called))
    return list(filter(None, (_candidates(*each, None) for each in functions[:_MOST_FUNCTIONS])))


def spread(functions: Iterable[Function], most: int) -> list[Candidate]:
    """Take one mutant of each function in turn."""
    return [each for row in zip_longest(*functions) for each in row if each][:most]


def words_in(code: bytes | None) -> set[str]:
    return set(_WORD.findall((code or b"").decode(errors="replace")))


def _functions(source: Source, among: Collection[int] | None) -> Iterator[tuple[str, Node]]:
    for node in walk_lines(source.root, among):
        name = source.syntax.function_name(node)
        if name and not source.is_in_inline_test(node.start_byte):
            yield name, node


def _body(function: Node) -> str:
    return digest(statements(part(function, "body")))


def _bodies(sources: Iterable[Source | None]) -> Counter[str]:
    return Counter(_body(each) for s in filter(None, sources) for _, each in _functions(s, None))


def _lines_gone(file: ChangedFile) -> set[str]:
    """Return the lines of code that left this file. If one turns up again, it has only moved."""
    if not (file.touches_code and file.old_source):
        return set()
    kept = {line for n, line in enumerate(_lines(file.after), 1) if n not in file.added_lines}
    return set(_lines(file.before)) - kept


def _lines(data: bytes | None) -> list[str]:
    return [line.strip() for line in (data or b"").decode(errors="replace").split("\n")]


def _candidates(
    path: str, source: Source, name: str, function: Node, changed: Collection[int] | None
) -> list[Candidate]:
    """Return the mutants of a function's changed lines, or of all its lines, the best first."""
    nodes = list(own_nodes(source.syntax, function))
    ends = [node for node in nodes if node.type in STRINGS or not node.named_children]
    leaves = {line for node in ends for line in lines(node)}
    edited_lines = leaves if changed is None else leaves.intersection(changed)
    if not edited_lines:
        return []
    results = [node for node in nodes if node.type in _RETURNS] or statements(nodes[0])[-1:]
    result_lines = [n for node in results for n in lines(node) if n in edited_lines]
    found = []
    for mutant in source.syntax.mutants(function):
        line = mutant.line
        if mutant.kind == "result" and result_lines:
            line = result_lines[-1]
        is_changed = line in edited_lines and mutant.kind != "error"
        if is_changed or mutant.is_of_whole_function:
            found.append(Candidate(path, source, name, mutant, line, is_changed))
    return sorted(found, key=lambda each: (*_BEST_FIRST, each.mutant.kind).index(each.mutant.kind))


def _sources_near(
    change: Change, tests: Sequence[str], named: set[str]
) -> Iterator[tuple[str, Source]]:
    """Yield the product's files that have the most in common with the tests, by name and folder."""
    languages = set(filter(None, map(syntax_of, tests)))
    patterns = [f"*.{suffix}" for each in languages for suffix in " ".join(each.grammars).split()]
    if not patterns:
        return
    paths = {*change.list_base(patterns), *(file.path for file in change.product_files)}
    words = set().union(*(words_in(change.read("base", test)) for test in tests))
    names = "|".join(sorted(word for word in named if word.isidentifier()))
    definers = set(
        change.grep_base(rf"(def|class|function|const|fn|func|\)) ({names})\b", patterns)
    )

    def distance(path: str) -> tuple[bool, bool, bool, int, str]:
        folder, stem = dirname(path), path.rpartition("/")[2].partition(".")[0]
        is_beside = any(folder in (dirname(test), dirname(dirname(test))) for test in tests)
        is_subject = stem in words or any(stem in test for test in tests)
        return path not in definers, not is_subject, not is_beside, path.count("/"), path

    def is_product(path: str) -> bool:
        if syntax_of(path) not in languages or is_surely_test(path):
            return False
        return change.sides.of(path) is Side.CODE and not _NOT_THE_PRODUCT.search(path)

    nearest = filter(is_product, sorted(paths, key=distance))
    for path, _ in zip(nearest, range(_MOST_FILES), strict=False):
        source = parse(path, change.read("new", path) or b"")
        if source and not source.is_broken:
            yield path, source
