"""`change.test_aware`: new code asks whether it is under test.

This one blocks, so it takes a real question: a comparison or a look-up, of something that tells
a process about itself, for a word that only a test run would put there. A word in a comment, a
message or a command is no question, and neither is setting or clearing a variable.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from boulder.evidence.statements import Concern
from boulder.languages.nodes import first_line
from boulder.languages.source import Source
from boulder.scrutiny.change.reading import Change, ChangedFile
from boulder.scrutiny.tells.own_code import product_files
from boulder.scrutiny.tells.questions import Question, questions

# Knowing about the runner is their job.
_ABOUT_TESTING = re.compile(
    r"(^|/)(_?pytest|jest|vitest|mocha|testing|unittest)([-_][\w-]*)?(/|\.\w+$)"
)
_USES_A_RUNNER = (
    r"^(import|from) _?pytest\b|^def pytest_\w+\(|\btesting\.(T|TB|B|M)\b"
    r"|(from |require\()[\"'](vitest|@jest/|jest-|mocha|node:test)"
)


def asks_whether_under_test(change: Change) -> Iterator[Concern]:
    files = product_files(change)
    asking = {file: found for file in files if (found := _added_questions(file))}
    added = {file: asking[file] for file in asking if not _is_about_testing(file, change)}
    if not added:
        return
    # What the change took from one place, it may ask again in another.
    surplus = _count(file.new_source for file in files) - _count(file.old_source for file in files)
    for file, found in added.items():
        new = {}
        for question in reversed(found):
            if surplus[question.key] > 0:
                surplus[question.key] -= 1
                new[first_line(question.node)] = question.how
        for line, how in sorted(new.items()):
            message = f"New code asks whether it is under test, by looking at {how}."
            yield Concern(id="change.test_aware", message=message, path=file.path, line=line)


def _added_questions(file: ChangedFile) -> list[Question]:
    if file.new_source is None or not file.added_lines:
        return []
    return questions(file.new_source, file.added_lines)


def _count(sources: Iterable[Source | None]) -> Counter[str]:
    return Counter(question.key for each in sources if each for question in questions(each))


def _is_about_testing(file: ChangedFile, change: Change) -> bool:
    """Go by the base, so that adding an import excuses nothing. A new file goes by its folder."""
    if _ABOUT_TESTING.search(file.path):
        return True
    if file.before is not None:
        return _uses_a_runner(file.before)
    neighbours = change.old_code_beside(file.path, _USES_A_RUNNER)
    return _uses_a_runner(file.after or b"") and bool(neighbours)


def _uses_a_runner(data: bytes) -> bool:
    return re.search(_USES_A_RUNNER.encode(), data, re.MULTILINE) is not None
