"""When a pass on one tree also speaks for another. No I/O here.

A recorded pass covers a check on another tree when all of these hold:

1. Its record is trusted, its result did not fail, and no later trusted result failed on it.
2. It has the check's definition and the check's `inputs`, and these have the same content.
3. What it found around its inputs, such as no `conftest.py` further up, is still so.
4. It was watched, or the check says `trust-inputs`.
5. The same result covers all that the check `needs`, since it may have read what they built.
"""

import hashlib
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from boulder.config.project import Check
from boulder.evidence.records import Record
from boulder.evidence.statements import CheckEntry, HeldInputs, Result
from boulder.repo.patterns import Patterns
from boulder.repo.tree import SUBMODULE, Tree

ABSENT = "absent"
FOLDER = "folder"
_NAME = r"\.?\w[\w.-]*"
# A slash at its start or in its middle ties a pattern to the root.
_PLAIN_PATH = re.compile(rf"(?:/|(?=.+/.))({_NAME}(?:/{_NAME})*)(/?)", re.ASCII)
_FILE_MODES = ("100644", "100755")


class Contents:
    """Answers questions about one tree. An entry is a file's mode, kind and blob id."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._digests: dict[tuple[str, ...], str] = {}
        self._matched: dict[tuple[str, ...], dict[str, str]] = {}

    @cached_property
    def entries(self) -> dict[str, str]:
        lines = (line.partition("\t") for line in os.fsdecode(self._tree.manifest).split("\0")[:-1])
        return {path: entry for entry, _, path in lines}

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self.entries)

    def matching(self, patterns: Sequence[str]) -> dict[str, str]:
        """Return the entries that the patterns match, by path."""
        key = tuple(patterns)
        if key not in self._matched:
            self._matched[key] = {path: self.entries[path] for path in self._match(patterns)}
        return self._matched[key]

    def digest(self, patterns: Sequence[str]) -> str:
        """Return the SHA-256 of the matching lines of `git ls-tree -r -z`, in its order."""
        key = tuple(patterns)
        if key not in self._digests:
            lines = [f"{entry}\t{path}" for path, entry in self.matching(patterns).items()]
            self._digests[key] = _sha256(lines)
        return self._digests[key]

    def answer(self, question: str) -> str:
        """Say what is at a path, or with a final slash which names it holds. "/" is the root."""
        if question.endswith("/"):
            return _sha256(self._names_in(question.lstrip("/")))
        if question in self.entries:
            return self.entries[question]
        if self.is_folder(question):
            return FOLDER
        return ABSENT

    def is_folder(self, path: str) -> bool:
        return not path or bool(self._span(f"{path}/"))

    def _span(self, folder: str) -> range:
        if not folder:
            return range(len(self._paths))
        # "0" is the character after "/".
        return range(bisect_left(self._paths, folder), bisect_left(self._paths, f"{folder[:-1]}0"))

    def _at(self, path: str, slash: str) -> list[str]:
        entry = self.entries.get(path)
        if entry is None:
            return [self._paths[index] for index in self._span(f"{path}/")]
        if slash and not entry.startswith(SUBMODULE):
            return []
        return [path]

    def _names_in(self, folder: str) -> list[str]:
        """List a folder. A folder's name ends in a slash, a link's or a submodule's in its mode."""
        names = set()
        for path in map(self._paths.__getitem__, self._span(folder)):
            name, slash, _ = path[len(folder) :].partition("/")
            mode = self.entries[path][:6]
            names.add(name + slash if slash or mode in _FILE_MODES else f"{name}/{mode}")
        return sorted(names)

    def _match(self, patterns: Sequence[str]) -> list[str]:
        plain = [_PLAIN_PATH.fullmatch(pattern) for pattern in patterns]
        if all(plain):  # as `init` writes them
            found = {path for each in plain if each for path in self._at(each[1], each[2])}
            return sorted(found, key=os.fsencode)
        # Matching is slow, so plain text rules most paths out, and a folder answers for its files.
        hints = {_literal_part(pattern) for pattern in patterns if not _excludes(pattern)}
        likely = {path for hint in hints for path in self.entries if hint in path}
        spec = Patterns(patterns)
        is_whole = cache(lambda folder: holds_all_of(spec, patterns, folder))

        def matches(path: str) -> bool:
            if is_whole(path.rpartition("/")[0]) or path in spec:
                return True
            return self.entries[path].startswith(SUBMODULE) and f"{path}/" in spec

        return sorted(filter(matches, likely), key=os.fsencode)


def holds_all_of(spec: Patterns, patterns: Sequence[str], folder: str) -> bool:
    """Return whether whatever may come to lie in `folder` is matched too."""
    if any(map(_excludes, patterns)):
        return False
    return os.path.join(folder, "\1") in spec and os.path.join(folder, "\1\2/\1\2\3") in spec


def differences(held: HeldInputs, contents: Contents) -> list[str]:
    """Return what the check found around its inputs that is no longer so."""
    return [path for path, was in held.around.items() if contents.answer(path) != was]


def covering_passes(
    checks: Mapping[str, Check], records: Sequence[Record], tree: Tree
) -> dict[str, Record]:
    """Return the newest record that covers each check on this tree, where there is one."""
    contents = Contents(tree)
    trusted = [(r.result, r) for r in records if r.status == "trusted" and r.result]
    trusted.sort(key=lambda pair: pair[0].finished_at, reverse=True)
    covered = {}
    for name, check in checks.items():
        for result, record in trusted:
            entry = _entry_on_these_inputs(result, name, check, contents)
            if entry and entry.annotations.status != "passed":
                break
            if _covers(result, name, checks, contents):
                covered[name] = record
                break
    return covered


def _covers(result: Result, name: str, checks: Mapping[str, Check], contents: Contents) -> bool:
    check = checks.get(name)
    if check is None or name not in result.passes:
        return False
    entry = _entry_on_these_inputs(result, name, check, contents)
    held = entry and entry.annotations.inputs
    if not held or not (held.watched or check.trust_inputs) or differences(held, contents):
        return False
    return all(_covers(result, need, checks, contents) for need in check.needs)


def _entry_on_these_inputs(
    result: Result, name: str, check: Check, contents: Contents
) -> CheckEntry | None:
    for entry in result.configuration:
        held = entry.annotations.inputs
        if (
            held
            and (entry.name, entry.definition, held.patterns) == (name, check.digest, check.inputs)
            and held.digest == contents.digest(held.patterns)
        ):
            return entry
    return None


def _excludes(pattern: str) -> bool:
    return pattern.lstrip().startswith("!")


def _literal_part(pattern: str) -> str:
    """Return text that every path which the pattern matches contains."""
    before_any_class = pattern.strip().partition("[")[0].removeprefix("./").strip("/")
    parts = re.findall(r"[\w-]+(?:[./][\w-]+)*", before_any_class, re.ASCII)
    return max(parts, key=len, default="") if pattern.isascii() else ""


def _sha256(fields: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join([*fields, ""]))).hexdigest()
