"""Telling a test that was renamed, moved, split or merged from one that is gone."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from boulder.checks.outcomes import Case
from boulder.languages.source import Test
from boulder.scrutiny.cases import is_case_of, source_of
from boulder.scrutiny.change import Change, ChangedFile, TestEdit

_CALL = re.compile(r"(\w+)!?\s*\(")
_LITERAL = re.compile(r"""\d[\w.]*|(?<=["'`])[^"'`\n]*\w[^"'`\n]*(?=["'`])""")
_WORD = re.compile(r"\w+")
# Keywords, and what every test calls. They do not say what a test is about.
_SCAFFOLDING = re.compile(
    r"def|fn|func|function|async|if|for|in|not|and|or|return|len|str|ok|it|test|describe|each"
    r"|assert\w*|expect|to[A-Z]\w*|\w*[Ee]qual\w*|raises|parametrize|Errorf?|Fatalf?|Run"
)


@dataclass(frozen=True)
class Content:
    """What a test calls, and the values that it holds."""

    calls: set[str]
    values: set[str]


def without_successor(
    change: Change, gone: Sequence[Case], before: Sequence[Case], now: Sequence[Case]
) -> list[Case]:
    """Return the tests that no new or edited one, passing now, has taken the place of."""
    if not gone:
        return []
    old_ids = Counter(case.id for case in before)
    passing = [case for case in now if case.status == "passed"]
    fresh = [case for case in passing if case.id not in old_ids]
    old_names = {case.public_id for case in before}
    spare = {case.public_id for case in fresh} - old_names
    edits = _edits_that_run(change, passing)
    written = _written(change, edits)

    pending: dict[str, list[Case]] = {}
    for case in gone:
        if twins := _under_another_id(change, case, fresh):
            spare -= {twin.public_id for twin in twins}
        else:
            pending.setdefault(case.public_id, []).append(case)

    unmatched = []
    for cases in pending.values():
        old = _old_content(change, cases[0])
        is_about_other_code = old and not _is_mostly_in(old.calls, written.calls)
        if is_about_other_code or _is_deselected(change, cases[0], passing):
            unmatched += cases
        elif spare:
            spare.pop()
        elif not (old and edits and _is_mostly_in(old.values, written.values)):
            unmatched += cases
    return unmatched


def has_moved(change: Change, gone: Case) -> bool:
    return any(_moves(edit, gone) and edit.path != gone.file for edit in change.tests)


def heirs_of(change: Change, gone: Case, now: Sequence[Case]) -> list[Case]:
    """Return what the test has become under another id, edited or not."""
    edits = [edit for edit in change.tests if _was(edit, gone)]
    return [case for case in now if any(_is_from(edit, case) for edit in edits)]


def _under_another_id(change: Change, gone: Case, fresh: list[Case]) -> list[Case]:
    """The same test with other parameters, in another group, or moved with its body unchanged."""
    moves = [edit for edit in change.tests if _moves(edit, gone)]
    return [
        case
        for case in fresh
        if case.public_id == gone.public_id
        or (case.name and case.name == gone.name and case.file == gone.file)
        or any(_is_from(edit, case) for edit in moves)
    ]


def _moves(edit: TestEdit, gone: Case) -> bool:
    return edit.kind == "moved" and _was(edit, gone)


def _was(edit: TestEdit, gone: Case) -> bool:
    if edit.kind == "removed" or edit.before is None:
        return False
    path, test = edit.before
    return gone.file in (path, None) and is_case_of(test, gone)


def _is_from(edit: TestEdit, case: Case) -> bool:
    return case.file in (edit.path, None) and is_case_of(edit.test, case)


def _is_deselected(change: Change, gone: Case, passing: list[Case]) -> bool:
    """It is still in the source, so nothing was written to take its place."""
    if any(_was(edit, gone) for edit in change.tests):
        return not heirs_of(change, gone, passing)
    old, new = source_of(change, "base", gone), source_of(change, "new", gone)
    if old is None or new is None:
        return False
    still_runs = any(case.public_id == gone.public_id for case in passing)
    return old.digest == new.digest and old.parents == new.parents and not still_runs


def _old_content(change: Change, gone: Case) -> Content | None:
    test = source_of(change, "base", gone)
    if test is None or gone.file is None:
        return None
    text = _text_of(change.read("base", gone.file), test).replace(test.name, "", 1)
    text = change.renames.plain(text)
    calls = {name for name in _CALL.findall(text) if not _SCAFFOLDING.fullmatch(name)}
    return Content(calls, set(_LITERAL.findall(text)))


def _edits_that_run(change: Change, passing: list[Case]) -> list[TestEdit]:
    files = {case.file for case in passing}
    return [e for e in change.tests if e.kind != "removed" and (e.path in files or None in files)]


def _written(change: Change, edits: list[TestEdit]) -> Content:
    """The new and edited tests, and what was added around them: tables and helpers."""
    after = {file.path: file.after for file in change.files if file.touches_tests}
    texts = [_text_of(after[edit.path], edit.test) for edit in edits]
    for file in change.files:
        if file.touches_tests and not file.is_mixed:
            texts += _added_around_tests(file)
    text = change.renames.plain("\n".join(texts))
    return Content(set(_WORD.findall(text)), set(_LITERAL.findall(text)))


def _added_around_tests(file: ChangedFile) -> list[str]:
    inside = file.new_source.test_lines if file.new_source else set()
    lines = (file.after or b"").decode(errors="replace").split("\n")
    return [lines[number - 1] for number in file.added_lines - inside]


def _text_of(data: bytes | None, test: Test) -> str:
    lines = (data or b"").decode(errors="replace").split("\n")
    return "\n".join(lines[test.line - 1 : test.end_line])


def _is_mostly_in(old: set[str], new: set[str]) -> bool:
    return 2 * len(old & new) >= len(old)
