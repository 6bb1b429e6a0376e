"""What a change keeps when it is moved to another base: its lines, and where they lie.

Two functions can hold the same lines, so that a patch to one also fits the other. So an edit's
place counts too: the lines that enclose it, by indentation, and how many twins it has there.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from boulder.repo.git import Git
from boulder.repo.tree import Tree
from boulder.repo.workspace import RECORDS

_DIFF = (
    *("diff-tree", "-r", "--patch", "--full-index"),
    *("--no-renames", "--no-ext-diff", "--no-textconv"),
)
_FILE_START = re.compile(rb"(?m)^(?=diff --git )")
_OF_A_RECORD = re.compile(rb"diff --git a/(%b/[0-9a-f]{64}\.json) b/\1\n" % RECORDS.encode())
_COMMIT_LINE = re.compile(rb"(?m)^[0-9a-f]{40,64}\n")
# Line numbers and blob ids move with the base. A binary file has only its ids, which stay.
_MOVES_WITH_THE_BASE = re.compile(rb"(?m)^(?:index [^\n]*\n(?=--- )|@@ [^\n]*)")
_EDITED_TEXT = re.compile(rb"(?m)^index ([0-9a-f]+)\.\.[0-9a-f]+(?: 100\d{3})?\n--- \S*a/.*\n.*\n@")
_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? .*\n((?: .*\n)*)[-+](.*)")
_BATCH = 200
_PARAMETERS = re.compile(rb"""(?<=\w)\((?!\s*["'`]).*""")
_MOST_TWINS = 50


class Fingerprint(NamedTuple):
    """Digests of a change's lines with their context, and of where they lie.

    The patch id is git's. It ignores whitespace, which can change a program, so it is only shown.
    """

    digest: str
    place: str
    patch_id: str = ""

    def matches(self, digest: str, place: str | None) -> bool:
        """Whether a record is of this change. Those of the first release have no `place`."""
        return digest == self.digest and place in (None, self.place)


def fingerprint(git: Git, before: str, after: str) -> Fingerprint | None:
    """Return the fingerprint between two commits or trees, or None if only records changed."""
    files = _files_of(git.run(*_DIFF, before, after))
    [found] = _of_patches(git, [files])
    if found is None:
        return None
    patch_id = git.run("patch-id", "--stable", stdin=b"".join(files)).decode().partition(" ")[0]
    return found._replace(patch_id=patch_id)


def fingerprints(git: Git, pairs: Sequence[tuple[str, str]]) -> Iterator[Fingerprint | None]:
    """Yield the fingerprint of each (before, after), in few processes and with no patch id."""
    for start in range(0, len(pairs), _BATCH):
        request = "".join(f"{after} {before}\n" for before, after in pairs[start : start + _BATCH])
        output = git.run(*_DIFF, "--stdin", "--always", stdin=request.encode())
        yield from _of_patches(git, [_files_of(p) for p in _COMMIT_LINE.split(output)[1:]])


def edits_by_file(git: Git, before: str, after: str) -> dict[str, str]:
    """Return a digest of the edits to each file between two commits or trees."""
    paths = git.paths("diff-tree", "-r", "-z", "--no-renames", "--name-only", before, after)
    parts = filter(None, _FILE_START.split(git.run(*_DIFF, before, after)))
    # A file that becomes a link has two parts, under the same first line.
    patches = [b"".join(same) for _, same in groupby(parts, key=lambda p: p.partition(b"\n")[0])]
    found = _of_patches(git, [_files_of(patch) for patch in patches])
    return {
        path: short_digest(each.digest, each.place)
        for path, each in zip(paths, found, strict=True)
        if each
    }


def file_digests(
    git: Git, bases: Sequence[str], tree: Tree, paths: list[str]
) -> dict[str, set[str]]:
    """Return what each file is known by: its content in the tree, and its edits since each base."""
    if not paths:
        return {}
    edits = [edits_by_file(git, base, tree.id) for base in bases]
    return {
        path: {short_digest(path, tree.blob(path) or ""), *(e[path] for e in edits if path in e)}
        for path in paths
    }


def short_digest(*texts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(texts))).hexdigest()[:32]


def _files_of(patch: bytes) -> list[bytes]:
    return [file for file in _FILE_START.split(patch) if file and not _OF_A_RECORD.match(file)]


def _of_patches(git: Git, patches: list[list[bytes]]) -> Iterator[Fingerprint | None]:
    blobs = list({blob for files in patches for file in files if (blob := _edited_blob(file))})
    contents = dict(zip(blobs, git.objects(blobs), strict=True))
    for files in patches:
        if not files:
            yield None
            continue
        places = [_places(file, contents.get(_edited_blob(file))) for file in files]
        yield Fingerprint(
            digest=hashlib.sha256(_MOVES_WITH_THE_BASE.sub(b"", b"".join(files))).hexdigest(),
            place=hashlib.sha256(b"\0".join(places)).hexdigest(),
        )


def _edited_blob(file: bytes) -> str:
    """Return the blob of an edited text file. In any other file an edit has only one place."""
    found = _EDITED_TEXT.search(file)
    if found is None:
        return ""
    return found[1].decode()


def _places(file: bytes, before: bytes | None) -> bytes:
    if not before:
        return b""
    places = _Places(before)
    return b"\n".join(
        places.of_hunk(int(start) - 1, int(count or 1), context.count(b"\n"), first_changed)
        for start, count, context, first_changed in _HUNK.findall(file)
    )


class _Places:
    """Says where edits lie in one file, without line numbers and in any language."""

    def __init__(self, text: bytes) -> None:
        self._text = b"\n" + text + b"\n"
        lines = text.split(b"\n")
        self._lengths = [0, *accumulate(map(len, lines))]
        self._upwards = b"\n".join(reversed(lines))

    def of_hunk(self, start: int, count: int, context: int, first_changed: bytes) -> bytes:
        """Return the place of `count` lines from `start`, whose first `context` are unchanged."""
        depth = len(first_changed) - len(first_changed.lstrip(b" \t"))
        if not first_changed.strip():
            depth = 1
        enclosing = self._enclosing(start + context, depth)
        twins = [
            line
            for line in self._earlier_copies(start, count)
            if self._enclosing(line + context, depth) == enclosing
        ]
        return b"%b %d" % (b" > ".join(enclosing), len(twins))

    def _enclosing(self, line: int, depth: int) -> list[bytes]:
        """Return the headers above, innermost first. Their parameters may change, and are cut."""
        found = []
        position = len(self._upwards) + 1 - self._offset(line)
        while depth:
            # Not a comment, a preprocessor line, or a bracket that belongs to the line above.
            header = re.compile(rb"(?m)^([ \t]{0,%d})([^\s#/*{})\]].*)" % (depth - 1))
            above = header.search(self._upwards, position)
            if above is None:
                break
            found.append(_PARAMETERS.sub(b"", above[2]).rstrip())
            depth, position = len(above[1]), above.end()
        return found

    def _earlier_copies(self, start: int, count: int) -> list[int]:
        hunk = self._text[self._offset(start) : self._offset(start + count) + 1]
        copies: list[int] = []
        position = self._offset(start)
        while len(copies) < _MOST_TWINS:
            position = self._text.rfind(hunk, 0, position + len(hunk) - 1)
            if position < 0:
                break
            copies.append(self._text.count(b"\n", 0, position))
        return copies

    def _offset(self, line: int) -> int:
        """Return the offset of the line break before that line."""
        return self._lengths[line] + line
