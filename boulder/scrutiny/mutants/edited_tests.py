"""The old tests whose edits may have made them looser."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from boulder.checks.outcomes import Case
from boulder.languages.source import Source, Test
from boulder.scrutiny.cases import is_case_of, is_written_in, source_of
from boulder.scrutiny.change import ChangedFile
from boulder.scrutiny.suite import Suite

# An added line that could keep an old assertion from running, or from seeing the real result.
_GETS_IN_THE_WAY = re.compile(
    rb"(?i)\b(return|continue|break|try|if|with|defer|catch\w*)\b|mock|patch|stub|spy|^\s*[\w.]+ = "
)
# A tolerance, say, or a number of rounds.
_SETS_A_NUMBER = re.compile(rb"= *\.?\d[\w.+-]*;?$")


def edited_old_tests(suite: Suite) -> list[Case]:
    """Return the cases of each old test that the change edits, replaces, or gives other helpers."""
    # A test may have come from a file outside the check's inputs.
    files = {file.path: file for file in suite.change.files}
    tests = [
        edit.before
        for edit in suite.edits
        if edit.before and edit.kind in ("edited", "removed")
        if edit.kind == "removed"
        or _may_loosen(
            _lines(files[edit.before[0]].old_source, edit.before[1]),
            _lines(files[edit.path].new_source, edit.test),
        )
    ]
    helpers = [file for file in suite.files if _edited_helpers(file)]
    if not suite.is_per_test or not (tests or helpers):
        return []
    users = {path for file in helpers for path in _users_of(suite, file)}
    return [
        case
        for case in suite.cases(suite.base().outcome)
        if case.status == "passed"
        if case.file in users
        or any(is_written_in(files[path].old_source, path, test, case) for path, test in tests)
        or any(_inherits(suite, case, test) for _, test in tests)
    ]


def _inherits(suite: Suite, case: Case, test: Test) -> bool:
    """Return whether the case's class has a test of this name, which it does not define."""
    if not (test.parents and is_case_of(test, case) and (case.file or "").endswith(".py")):
        return False
    own = source_of(suite.change, "base", case)
    return own is None or not all(f"::{parent}::" in case.id for parent in own.parents)


def _may_loosen(old: Sequence[bytes], new: Sequence[bytes]) -> bool:
    """More rows or assertions loosen nothing."""
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return any(
        kind in ("replace", "delete")
        or (kind == "insert" and at < len(old) and any(map(_GETS_IN_THE_WAY.search, new[low:high])))
        for kind, at, _, low, high in changes
    )


def _lines(source: Source | None, test: Test) -> list[bytes]:
    """Return a test's lines, with those of the tables that it names."""
    if source is None:
        return []
    tables = [table.text or b"" for table in source.tables_of(source.test_nodes[test])]
    own = source.data.split(b"\n")[test.line - 1 : test.end_line]
    # Python's indentation decides what a loop or a `with` holds.
    strip = bytes.rstrip if source.language == "python" else bytes.strip
    return [strip(line, b" \t\r,") for line in b"\n".join([*tables, *own]).split(b"\n")]


def _edited_helpers(file: ChangedFile) -> set[str]:
    """Return the helpers and numbers of the test side that may now make tests check less."""
    old, new = file.old_source, file.new_source
    if not (old and new and file.touches_tests) or file.edits_only_tests or file.is_mixed:
        return set()
    before, after = _helpers(old), _helpers(new)
    both = before.keys() & after.keys()
    return {name[-1] for name in both if _may_loosen(before[name], after[name])}


def _users_of(suite: Suite, file: ChangedFile) -> set[str]:
    """Return a helper's own file and those that import it. A fixture is only named."""
    change = suite.change
    users = {file.path, *change.users_of([file.path])[file.path]}
    if file.path.endswith("conftest.py"):
        names = "|".join(sorted(_edited_helpers(file)))
        below = file.path.removesuffix("conftest.py") + "*.py"
        users.update(change.grep_base(rf"\b({names})\b", [below]))
    return users


def _helpers(source: Source) -> dict[tuple[str, ...], list[bytes]]:
    tests, found = {test.name for test in source.tests}, {}
    for each in source.definitions:
        code = source.data[each.start_byte : each.end_byte]
        is_number = each.kind == "variable" and _SETS_A_NUMBER.search(code)
        if is_number or (each.kind in ("function", "method") and each.name not in tests):
            found[*each.parents, each.name] = code.split(b"\n")
    return found
