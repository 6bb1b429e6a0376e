"""Every text that a paste could have come from: the workspace's files, now and as they were."""

import os
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from boulder.redaction.spans import Rule
from boulder.repo.documents import lenient_text
from boulder.repo.git import Git, repository
from boulder.repo.limits import KIB, MIB
from boulder.repo.listing import all_files, peek, visible_files
from boulder.repo.root import is_git_root
from boulder.repo.state import RECORDS, RESULTS

_FIRST_READ = 64 * KIB
_LONGEST_READ = 16 * MIB
# Past this, large ignored files, which are mostly logs and data, get only the first read.
_IGNORED_BUDGET = 32 * MIB
_OWN_STATE = (".boulder/", f"{RECORDS}/", f"{RESULTS}/")
_NOT_SOURCE = Rule(
    r"/site-packages/|target/(?:debug|release)/"
    # These are made to be filled in and pasted.
    r"|^(?i:(?:\.git(?:hub|lab|ea)/|\.forgejo/|docs/)?"
    r"(?:issue|pull_request|merge_request|discussion)_templates?(?:/[^/]+)?\.(?:md|ya?ml|txt))$"
)
_WIDE_BLANKS = Rule(r"[\xa0\u2000-\u200b\u202f\u3000\ufeff]")
_REGULAR_FILE = ":100"


@dataclass(frozen=True)
class Sources:
    """`exempt` holds paths whose lines may appear, such as the task's own file.

    What the work tree has changed or deleted since HEAD, or since one of `bases`, counts too:
    that is what a diff shows.
    """

    root: Path
    exempt: Collection[str] = ()
    bases: Sequence[str] = ()

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        """Each text file as UTF-8, one at a time. A path comes once for each of its versions."""
        yield from self._present(self.root, "")
        if git := repository(self.root):
            yield from self._earlier(git)

    def _counts(self, path: str) -> bool:
        return not (path in self.exempt or path.startswith(_OWN_STATE) or _NOT_SOURCE.occurs(path))

    def _present(self, folder: Path, prefix: str) -> Iterator[tuple[str, bytes]]:
        large = []
        for path in all_files(folder):
            if path.startswith(_OWN_STATE) or not self._counts(prefix + path):
                continue
            data = peek(folder, path, _FIRST_READ)
            if not data and is_git_root(folder / path) and not (folder / path).is_symlink():
                yield from self._present(folder / path, f"{prefix}{path.rstrip('/')}/")
            elif len(data) == _FIRST_READ and _as_text(data):
                large.append(path)
            elif text := _as_text(data):
                yield prefix + path, text
        for path, data in _large_files(folder, large):
            yield prefix + path, _as_text(data)

    def _earlier(self, git: Git) -> Iterator[tuple[str, bytes]]:
        paths = dict(_replaced_blobs(git, "diff-files"))
        for commit in dict.fromkeys(filter(None, [git.commit("HEAD"), *self.bases])):
            paths.update(_replaced_blobs(git, "diff-index", "--cached", commit))
        for batch in _batches(git, [blob for blob, path in paths.items() if self._counts(path)]):
            for blob, data in zip(batch, git.objects(batch), strict=True):
                yield paths[blob], _as_text(data or b"")


def normalized(text: str) -> str:
    """With the differences that copying makes, and that nobody can see, taken out."""
    if text.isascii():
        return text
    return _WIDE_BLANKS.regex.sub(" ", unicodedata.normalize("NFC", text))


def _as_text(data: bytes) -> bytes:
    """Empty for a binary file."""
    if data.isascii() and 0 not in data:
        return data
    text = lenient_text(data)
    if "\0" in text[: 8 * KIB]:
        return b""
    return normalized(text).encode(errors="replace")


def _large_files(folder: Path, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    if not paths:
        return
    visible = set(visible_files(folder))
    budget = _IGNORED_BUDGET
    for path in paths:
        if path not in visible and budget <= 0:
            yield path, peek(folder, path, _FIRST_READ)
            continue
        data = peek(folder, path, _LONGEST_READ)
        if path not in visible:
            budget -= len(data)
        yield path, data


def _replaced_blobs(git: Git, *command: str) -> Iterator[tuple[str, str]]:
    """The id and path of each file on the old side of a diff."""
    fields = git.paths(*command, "--raw", "-z", "--no-renames", "--ignore-submodules", "--")
    for change, path in zip(fields[::2], fields[1::2], strict=True):
        if change.startswith(_REGULAR_FILE):
            yield change.split()[2], path


def _batches(git: Git, blobs: list[str]) -> Iterator[list[str]]:
    """Groups that fit in memory. A partial clone may lack a blob, which then has no size."""
    if not blobs:
        return
    request = os.fsencode("".join(f"{blob}\n" for blob in blobs))
    sizes = git.run("cat-file", "--batch-check=%(objectsize)", stdin=request).splitlines()
    batch: list[str] = []
    total = 0
    for blob, size in zip(blobs, sizes, strict=True):
        if not size.isdigit() or int(size) > _LONGEST_READ:
            continue
        if total > _LONGEST_READ:
            yield batch
            batch, total = [], 0
        batch.append(blob)
        total += int(size)
    yield batch
