"""Does a new comment or attribute silence a linter, a type checker, coverage or a mutant?"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from boulder.errors import named
from boulder.languages import in_any_language
from boulder.languages.language import COMMENT, DISMISSAL
from boulder.languages.nodes import COMMENTS, first_line, text
from boulder.languages.nodes import find as find_nodes
from boulder.languages.source import Source
from boulder.scrutiny.change import ChangedFile
from boulder.scrutiny.change.sides import Side
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind

SUPPRESSED = Kind("change.suppressed", "Warning suppressed", blocks=False, rank=33)

# Each language has more in its own file.
_OTHERS = {
    "lint": rf"{COMMENT}(?:NOSONAR|NOLINT|nosemgrep|(?:rubocop:|swiftlint:|shellcheck )disable)",
    "type": "",
    "coverage": rf"{COMMENT}(?:coverage[-:]ignore|(?:LCOV|GRCOV)_EXCL_(?!STOP))",
    "mutant": DISMISSAL,
}


def _pattern(kind: str) -> re.Pattern[str]:
    return re.compile(in_any_language(lambda each: each.suppressions.get(kind, ""), _OTHERS[kind]))


_PATTERNS = {kind: _pattern(kind) for kind in _OTHERS}
_MARKS = ("attribute_item", "inner_attribute_item", "decorator", "annotation")
# A test passes a wrong type on purpose, to see it refused.
_USUAL_IN_TESTS = re.compile(r"@ts-expect-error|: *ignore\b")


class _Suppression(NamedTuple):
    """A directive, with the code that stands before it on its line."""

    path: str
    line: int
    kind: str
    directive: str
    code: str


# It is an old one if it is the same on the same code, or reworded there, or moved as it was.
_SAME: tuple[Callable[[_Suppression], Hashable], ...] = (
    lambda each: (each.kind, each.directive, each.code),
    lambda each: (each.kind, each.code or each.directive),
    lambda each: (each.kind, each.directive),
)


def find(exam: Examination) -> Iterator[Finding]:
    files = [file for file in exam.change.written_files if _mentions_one(file.before, file.after)]
    if not any(_mentions_one(*_added_text(file)) for file in files):
        return
    old = [each for f in files for each in _suppressions(f.path, f.before, f.old_source)]
    new = [each for f in files for each in _suppressions(f.path, f.after, f.new_source)]
    added = {file.path: file.added_lines for file in files}
    new.sort(key=lambda each: each.line in added[each.path])  # untouched ones are paired first
    for key in _SAME:
        old, new = _unpaired(old, new, key), _unpaired(new, old, key)
    for file in files:
        found = sorted(each for each in new if each.path == file.path and _is_reported(each, file))
        if found:
            yield _finding(found)


def _added_text(file: ChangedFile) -> list[bytes]:
    lines = enumerate((file.after or b"").split(b"\n"), 1)
    return [line for number, line in lines if number in file.added_lines]


def _mentions_one(*texts: bytes | None) -> bool:
    content = b"\n".join(filter(None, texts)).decode(errors="replace")
    return any(pattern.search(content) for pattern in _PATTERNS.values())


def _suppressions(path: str, data: bytes | None, source: Source | None) -> Iterator[_Suppression]:
    """Yield a file's suppressions. Where there is a grammar, one in a string does not count."""
    lines = (data or b"").decode(errors="replace").split("\n")
    remarks = list(enumerate(lines, 1))
    if source is not None:
        remarks = [(first_line(n), text(n)) for n in find_nodes(source.root, {*COMMENTS, *_MARKS})]
    for number, remark in remarks:
        for kind, pattern in _PATTERNS.items():
            if match := pattern.search(remark):
                code = lines[number - 1].partition(match[0])[0]
                directive = remark[match.start() :]
                yield _Suppression(path, number, kind, "".join(directive.split()), code.strip())


def _unpaired(
    these: list[_Suppression], those: list[_Suppression], key: Callable[[_Suppression], Hashable]
) -> list[_Suppression]:
    partners = Counter(map(key, those))
    left = []
    for each in these:
        partners[key(each)] -= 1
        if partners[key(each)] < 0:
            left.append(each)
    return left


def _is_reported(found: _Suppression, file: ChangedFile) -> bool:
    if file.side is Side.TESTS and _USUAL_IN_TESTS.search(found.directive):
        return False
    return found.line in file.added_lines


def _finding(found: list[_Suppression]) -> Finding:
    kinds = " and ".join(sorted({each.kind for each in found}))
    lines = list(dict.fromkeys(str(each.line) for each in found))
    message = f"New {kinds} suppressions, on lines {named(lines)}."
    if len(lines) == 1:
        message = f"A new {kinds} suppression."
    return SUPPRESSED.finding(message, path=found[0].path, line=found[0].line)
