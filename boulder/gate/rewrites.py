"""The source that a page shows: a waived test before and after, and a line that tests miss.

It is read from git and redacted, since no record has source. Only changed source files are read,
whatever path a record names.
"""

import re
from collections.abc import Collection
from difflib import SequenceMatcher, unified_diff

from boulder.evidence.statements import Concern
from boulder.gate.review import Rewrite, ShownWaiver
from boulder.languages.source import SIZE_LIMIT, Test, can_parse, parse
from boulder.redaction.redactor import Cleaner
from boulder.repo.tree import scanning
from boulder.runs.conversation import UNSEEN_REWRITE, WHOLE_FILE
from boulder.runs.repo import Repo
from boulder.runs.rewrites import bodies


def quoted_lines(repo: Repo, concerns: list[Concern], changed: Collection[str]) -> dict[str, str]:
    """Return the tree's line at the place of each of these concerns."""
    places = {
        concern.place: (concern.path, concern.line)
        for concern in concerns
        if concern.line and concern.path and concern.path in changed and can_parse(concern.path)
    }
    with scanning(repo.root, repo.outputs, keep_content=True) as scanner:
        tree = scanner.snapshot().id
        files = list(scanner.git.objects(f"{tree}:{path}" for path, _ in places.values()))
    quoted = {}
    for (place, (_, number)), data in zip(places.items(), files, strict=True):
        if line := _lines(data or b"")[number - 1 : number]:
            quoted[place] = line[0].strip()
    cleaned = Cleaner(repo.root, scan=True).clean(list(quoted.values()))
    return dict(zip(quoted, cleaned, strict=True))


def with_rewrites(
    repo: Repo, waivers: list[ShownWaiver], base: str, changed: Collection[str]
) -> list[ShownWaiver]:
    """Add to each waiver how its tests, and code that a model never saw, were rewritten."""
    waivers = [each.replace(diffs=_unseen_diffs(repo, each, base, changed)) for each in waivers]
    paths = {
        concern.test: concern.path
        for waiver in waivers
        for concern in waiver.concerns
        if concern.test and concern.path and concern.path in changed and can_parse(concern.path)
    }
    if not paths:
        return waivers
    found = _rewrites(repo, base, paths)
    return [
        waiver.replace(rewrites={c.test: found[c.test] for c in waiver.concerns if c.test in found})
        for waiver in waivers
    ]


def _unseen_diffs(
    repo: Repo, waiver: ShownWaiver, base: str, changed: Collection[str]
) -> dict[str, list[str]]:
    concerns = [c for c in waiver.concerns if c.id == UNSEEN_REWRITE and c.path in changed]
    if not concerns:
        return {}
    versions = _versions(repo, base, {concern.path or "" for concern in concerns})
    diffs = {}
    for concern in concerns:
        old, new = (bodies(concern.path or "", data) for data in versions[concern.path or ""])
        name = next((n for n, body in new.items() if body.digest == concern.digest), WHOLE_FILE)
        before, after = (each[name].lines if name in each else [] for each in (old, new))
        lines = list(unified_diff(before, after, n=0, lineterm=""))[2:]
        diffs[concern.place] = "\n".join(x for x in lines if x[0] != "@" and x[1:].strip())
    cleaned = Cleaner(repo.root, scan=True).clean(diffs)
    return {place: diff.splitlines() for place, diff in cleaned.items()}


def _versions(repo: Repo, base: str, paths: set[str]) -> dict[str, list[bytes]]:
    """Return each file as the base has it, and as it is now."""
    with scanning(repo.root, repo.outputs, keep_content=True) as scanner:
        trees = base, scanner.snapshot().id
        return {
            path: [data or b"" for data in scanner.git.objects(f"{tree}:{path}" for tree in trees)]
            for path in paths
        }


def _rewrites(repo: Repo, base: str, paths: dict[str, str]) -> dict[str, Rewrite]:
    versions = _versions(repo, base, set(paths.values()))
    edits = [edited_lines(test, path, *versions[path]) for test, path in paths.items()]
    cleaned = Cleaner(repo.root, scan=True).clean([list(map("\n".join, e)) for e in edits])
    return {
        test: Rewrite(before=before.splitlines(), after=after.splitlines())
        for test, (before, after) in zip(paths, cleaned, strict=True)
        if before or after
    }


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
