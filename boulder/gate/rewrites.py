"""The source that a page shows: waived edits before and after, and the lines that tests miss.

It is read from git and redacted, since no record has source. Only changed files are read, whatever
path a record names.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, unified_diff

from boulder.evidence.statements import Concern
from boulder.gate.review import Review, Rewrite, ShownWaiver
from boulder.languages.source import SIZE_LIMIT, Test, can_parse, parse
from boulder.redaction.redactor import Cleaner
from boulder.repo.tree import scanning
from boulder.runs.conversation import UNSEEN_REWRITE, WHOLE_FILE
from boulder.runs.repo import Repo
from boulder.runs.rewrites import bodies
from boulder.scrutiny.findings import ON_TEST_STRENGTH


def with_source(repo: Repo, review: Review, base: str) -> Review:
    """Add to a review the lines that its waivers and its advice on test strength are about."""
    weak = [concern for concern in review.concerns if concern.id in ON_TEST_STRENGTH]
    waived = [concern for waiver in review.waivers for concern in waiver.concerns]
    shown = {c.path for c in (*weak, *waived) if c.id == UNSEEN_REWRITE or can_parse(c.path or "")}
    paths = [path for path in review.changed if path in shown]
    if not paths:
        return review
    reader = _Reader(repo, base, paths)
    return review.replace(
        quoted=dict(reader.quoted(weak)),
        waivers=[reader.with_edits(waiver) for waiver in review.waivers],
    )


class _Reader:
    """Reads some files as the base has them and as they are now, and redacts what it returns."""

    def __init__(self, repo: Repo, base: str, paths: list[str]) -> None:
        self._cleaner = Cleaner(repo.root, scan=True)
        with scanning(repo.root, repo.outputs, keep_content=True) as scanner:
            git, trees = scanner.git, (base, scanner.snapshot().id)
            self._versions = {
                path: [data or b"" for data in git.objects(f"{tree}:{path}" for tree in trees)]
                for path in paths
            }

    def quoted(self, concerns: list[Concern]) -> Iterator[tuple[str, str]]:
        for concern, _, _, now in self._with_files(concerns):
            if concern.line:
                for line in _lines(now)[concern.line - 1 : concern.line]:
                    yield concern.place, self._cleaner.clean(line.strip())

    def with_edits(self, waiver: ShownWaiver) -> ShownWaiver:
        # Lines are joined while they are redacted, since a secret may span several.
        diffs, tests = {}, {}
        for concern, path, old, new in self._with_files(waiver.concerns):
            if concern.id == UNSEEN_REWRITE:
                diffs[concern.place] = "\n".join(_unseen_diff(concern, path, old, new))
            elif concern.test:
                edit = edited_lines(concern.test, path, old, new)
                tests[concern.test] = ["\n".join(lines) for lines in edit]
        diffs, tests = self._cleaner.clean([diffs, tests])
        return waiver.replace(
            diffs={place: diff.splitlines() for place, diff in diffs.items()},
            rewrites={
                test: Rewrite(before=before.splitlines(), after=after.splitlines())
                for test, (before, after) in tests.items()
                if before or after
            },
        )

    def _with_files(self, concerns: list[Concern]) -> Iterator[tuple[Concern, str, bytes, bytes]]:
        for concern in concerns:
            if concern.path in self._versions:
                old, new = self._versions[concern.path]
                yield concern, concern.path, old, new


def _unseen_diff(concern: Concern, path: str, before: bytes, after: bytes) -> list[str]:
    old, new = bodies(path, before), bodies(path, after)
    name = next((n for n, body in new.items() if body.digest == concern.digest), WHOLE_FILE)
    was, now = (each[name].lines if name in each else [] for each in (old, new))
    lines = list(unified_diff(was, now, n=0, lineterm=""))[2:]
    return [line for line in lines if line[0] != "@" and line[1:].strip()]


def edited_lines(test: str, path: str, before: bytes, after: bytes) -> tuple[list[str], list[str]]:
    """Return the lines taken out of a test and put in. If there are none, those of its file."""
    old, new = _lines(before), _lines(after)
    edits = [
        (set(range(i, i_end)), set(range(j, j_end)))
        for kind, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]
    was, now = _lines_of(test, path, before), _lines_of(test, path, after)
    # A test that was renamed has no lines now, so all that took its place is shown.
    own = [(out & was, put & now if now else put) for out, put in edits if out & was or put & now]
    taken_out = [old[number].strip() for out, _ in own or edits for number in sorted(out)]
    put_in = [new[number].strip() for _, put in own or edits for number in sorted(put)]
    return list(filter(None, taken_out)), list(filter(None, put_in))


def _lines(data: bytes) -> list[str]:
    return data[:SIZE_LIMIT].decode(errors="replace").split("\n")


def _lines_of(test_id: str, path: str, data: bytes) -> set[int]:
    """Return the numbers, from 0, of the lines that the test with this id has."""
    source = parse(path, data)
    named = [test for test in (source.tests if source else []) if _is_named_by(test_id, test)]
    if not named:
        return set()
    best = max(named, key=lambda test: (len(test.name), len(test.parents)))
    return set(range(best.line - 1, best.end_line))


def _is_named_by(test_id: str, test: Test) -> bool:
    # An id ends in its test's name, or in a Go subtest of it.
    has_name = re.search(rf"(?<!\w){re.escape(test.name)}(?:$|/)", test_id) is not None
    return has_name and all(parent in test_id for parent in test.parents)
