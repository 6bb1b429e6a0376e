"""Finds source that was pasted into a text, and cuts it out.

Each line of each file is looked for in the text, with all whitespace removed from both. That way
round, indentation, line numbers, diff marks and joined lines make no difference. A cut starts at a
substantial line, and grows both ways for as long as the text and the file agree.
"""

import os
import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import AnyStr

from boulder.redaction.spans import Regex
from boulder.redaction.values import is_generated
from boulder.repo.documents import lenient_text
from boulder.repo.files import peek
from boulder.repo.git import Git, all_files, repository, visible_files
from boulder.repo.limits import KIB, MIB
from boulder.repo.patterns import Protected, is_protected
from boulder.repo.workspace import RECORDS, RESULTS, is_git_root

_ENOUGH_LINES = 3
_SHORTEST_LINE = 20
# A long line, as in a minified file, counts as one line for each piece of this size.
_PIECE = 64
_LONG_LINE = 2 * _PIECE
# Backslashes go too, so that a paste inside a JSON string is the same paste.
_BLANKS = b" \t\v\f\\"
# A range up to U+10FFFF would take 20 ms to compile.
_PATH = Regex(r"(?=.*[./])(?:[\w./*!@+:\[\]-]|[^\0-\x7f])++|https?://\S++")
_start = itemgetter(slice(_SHORTEST_LINE))

_FIRST_READ = 64 * KIB
_LONGEST_READ = 16 * MIB
# Past this, large ignored files, which are mostly logs and data, get only the first read.
_IGNORED_BUDGET = 32 * MIB
_OWN_STATE = (".boulder/", f"{RECORDS}/", f"{RESULTS}/")
_NOT_SOURCE = Regex(
    r"/site-packages/|target/(?:debug|release)/"
    # These are made to be filled in and pasted.
    r"|^(?i:(?:\.git(?:hub|lab|ea)/|\.forgejo/|docs/)?"
    r"(?:issue|pull_request|merge_request|discussion)_templates?(?:/[^/]+)?\.(?:md|ya?ml|txt))$",
    "site-packages target/ _template",
)
_WIDE_BLANKS = Regex(r"[\xa0\u2000-\u200b\u202f\u3000\ufeff]")
_REGULAR_FILE = ":100"

# What diffs, editors and test runners put before a line of source.
_GUTTER = re.compile(r"[\s\d|│:>+\-❱→]*+")
# An escaped line break is a blank too, as in a JSON string.
_SOLID = re.compile(r"\\[nrt]|([^\s\\]++)")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-]++(?:\.\w++)++")
_MOST_MATCHES_TRIED = 20


@dataclass(frozen=True)
class Sources:
    """Every text that a paste could have come from, but for the exempt paths.

    What the work tree has changed or deleted since HEAD or a base counts too, as a diff shows it.
    """

    root: Path
    exempt: Collection[str] = ()
    bases: Sequence[str] = ()

    @cached_property
    def files(self) -> list[str]:
        return all_files(self.root)

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        """Yield each text file as UTF-8. A path comes once for each of its versions."""
        yield from self._present(self.root, self.files, "")
        if git := repository(self.root):
            yield from self._earlier(git)

    def _counts(self, path: str) -> bool:
        return not (path in self.exempt or path.startswith(_OWN_STATE) or _NOT_SOURCE.occurs(path))

    def _present(self, folder: Path, paths: list[str], prefix: str) -> Iterator[tuple[str, bytes]]:
        large = []
        for path in paths:
            if path.startswith(_OWN_STATE) or not self._counts(prefix + path):
                continue
            data = peek(folder, path, _FIRST_READ)
            if not data and is_git_root(inner := folder / path) and not inner.is_symlink():
                yield from self._present(inner, all_files(inner), f"{prefix}{path.rstrip('/')}/")
            elif len(data) == _FIRST_READ and _as_text(data):
                large.append(path)
            elif text := _as_text(data):
                yield prefix + path, text
        for path, data in _large_files(folder, large):
            yield prefix + path, _as_text(data)

    def _earlier(self, git: Git) -> Iterator[tuple[str, bytes]]:
        paths = dict(_replaced_blobs(git, "diff-files"))
        commits = map(git.commit, dict.fromkeys(["HEAD", *self.bases]))
        for commit in dict.fromkeys(filter(None, commits)):
            paths.update(_replaced_blobs(git, "diff-index", "--cached", commit))
        for batch in _batches(git, [blob for blob, path in paths.items() if self._counts(path)]):
            for blob, data in zip(batch, git.objects(batch), strict=True):
                yield paths[blob], _as_text(data or b"")


def _normalized(text: str) -> str:
    """Remove the differences that copying makes, and that nobody can see."""
    if text.isascii():
        return text
    return _WIDE_BLANKS.compiled.sub(" ", unicodedata.normalize("NFC", text))


def _as_text(data: bytes) -> bytes:
    """Return the text as UTF-8, or nothing for a binary file."""
    if data.isascii() and 0 not in data:
        return data
    text = lenient_text(data)
    if "\0" in text[: 8 * KIB]:
        return b""
    return _normalized(text).encode(errors="replace")


def _large_files(folder: Path, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    visible = set(visible_files(folder) if paths else ())
    budget = _IGNORED_BUDGET
    for path in paths:
        is_read_whole = path in visible or budget > 0
        data = peek(folder, path, _LONGEST_READ if is_read_whole else _FIRST_READ)
        if path not in visible:
            budget -= len(data)
        yield path, data


def _replaced_blobs(git: Git, *command: str) -> Iterator[tuple[str, str]]:
    """Yield the id and path of each file on the old side of a diff."""
    fields = git.paths(*command, "--raw", "-z", "--no-renames", "--ignore-submodules", "--")
    for change, path in zip(fields[::2], fields[1::2], strict=True):
        if change.startswith(_REGULAR_FILE):
            yield change.split()[2], path


def _batches(git: Git, blobs: list[str]) -> Iterator[list[str]]:
    """Yield groups that fit in memory. A partial clone may lack a blob, which then has no size."""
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


def pasted_file(texts: Sequence[str], sources: Sources) -> str | None:
    """Return the path of a file that has three or more substantial lines in the texts."""
    haystack = _Haystack(texts, sources.root)
    if haystack.is_too_short:
        return None
    # A diff has lines of two versions of one file.
    found: dict[str, set[bytes]] = defaultdict(set)
    for path, data in sources:
        if lines := haystack.lines_from(data):
            found[path] |= lines
            if _are_enough(found[path]):
                return path
    return None


class _Haystack:
    """Texts that are ready to be searched for the lines of many files."""

    def __init__(self, texts: Sequence[str], root: Path) -> None:
        prose = (_normalized(text) for text in dict.fromkeys(texts) if not _is_path(text))
        squeezed = (
            text.encode(errors="replace").translate(None, _BLANKS + b"\r\n") for text in prose
        )
        self._text = b"\n".join(squeezed)
        self._root = root
        # The windows rule out nearly every line without a search of the whole text.
        starts = range(len(self._text) - _SHORTEST_LINE + 1)
        self._windows = {self._text[at : at + _SHORTEST_LINE] for at in starts}
        self._searched: dict[bytes, bool] = {}

    @property
    def is_too_short(self) -> bool:
        return len(self._text) < _ENOUGH_LINES * _SHORTEST_LINE

    def lines_from(self, data: bytes) -> set[bytes]:
        """Return the substantial lines of a file that the texts hold, without whitespace."""
        squeezed = data.translate(None, _BLANKS).split()
        has_long_line = max(map(len, squeezed), default=0) > _LONG_LINE
        if not has_long_line and self._windows.isdisjoint(map(_start, squeezed)):
            return set()
        found: set[bytes] = set()
        for line in set(data.splitlines()):
            pieces = set(filter(self._holds, _pieces_of(line.translate(None, _BLANKS))))
            # Judged as the file has it, since `import a.b` without its space looks like a path.
            if pieces and _is_substantial(line.decode(errors="replace").strip(), self._root):
                found |= pieces
        return found

    def _holds(self, piece: bytes) -> bool:
        if _start(piece) not in self._windows or piece[-_SHORTEST_LINE:] not in self._windows:
            return False
        if piece not in self._searched:
            self._searched[piece] = piece in self._text
        return self._searched[piece]


def _are_enough(lines: set[bytes]) -> bool:
    counted: list[bytes] = []
    for line in sorted(lines, key=len, reverse=True):
        # One pasted line also holds every line that is a part of it.
        if not any(line in longer for longer in counted):
            counted.append(line)
        if len(counted) == _ENOUGH_LINES:
            return True
    return False


def _pieces_of(line: AnyStr) -> Iterator[AnyStr]:
    if len(line) <= _LONG_LINE:
        yield line
        return
    for at in range(0, len(line), _PIECE):
        yield line[at : at + _PIECE]


def _is_substantial(line: str, root: Path) -> bool:
    """Return whether it is no ruler and no path, which a packet may list as a manifest does."""
    if sum(map(str.isalnum, line)) < 10:
        return False
    return not (_is_path(line) or os.path.lexists(f"{root}/{line}"))


def _is_path(text: str) -> bool:
    return len(text) < 1000 and _PATH.fits(text) and ("." in text or not is_generated(text))


def cut_pastes(
    texts: Sequence[str], sources: Sources, protected: Protected
) -> tuple[dict[str, str], list[str]]:
    """Return each text without its pastes, and the label of each marker."""
    pasted, named = _files_in(texts, sources)
    shortened: dict[str, str] = {}
    labels: list[str] = []
    for text in texts:
        cutter = _Cutter(_normalized(text))
        for file in pasted:
            cutter.take_passages(file)
        for file in (*pasted, *named):
            cutter.take_lone_lines(file)
        cuts = _joined(cutter, protected)
        shortened[text] = _with_markers(_normalized(text), cuts) if cuts else text
        labels += (cut.label for cut in cuts)
    return shortened, labels


@dataclass(frozen=True, order=True)
class _Cut:
    """A span of the text, and the lines of a file that it held."""

    start: int
    end: int
    path: str
    first: int
    last: int

    @property
    def label(self) -> str:
        if self.first == self.last:
            return f"{self.path}, line {self.first}"
        return f"{self.path}, lines {self.first}-{self.last}"


class _Flat:
    """Text without its blanks and gutters."""

    def __init__(self, text: str) -> None:
        self.written = text.split("\n")
        self.lines = ["".join(run[1] for run in _solid_runs(line)) for line in self.written]
        self.text = "".join(self.lines)
        self.starts = [0, *accumulate(map(len, self.lines))]

    def line_at(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def find_all(self, part: str) -> Iterator[int]:
        position = self.text.find(part)
        while position >= 0:
            yield position
            position = self.text.find(part, position + len(part))


class _File(_Flat):
    def __init__(self, path: str, data: bytes) -> None:
        super().__init__(re.sub(r"\r\n?", "\n", data.decode(errors="replace")))
        self.path = path


class _Cutter(_Flat):
    """One text, and what has been found in it so far."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.cuts: list[_Cut] = []
        self._taken = bytearray(len(self.text))
        self._windows = {self.text[at : at + _SHORTEST_LINE] for at in range(len(self.text))}
        self._written_starts = [0, *accumulate(len(line) + 1 for line in self.written)]
        self._origins = [
            start + column
            for start, line in zip(self._written_starts, self.written, strict=False)
            for run in _solid_runs(line)
            for column in range(*run.span())
        ]

    def take_passages(self, file: _File) -> None:
        """Cut each substantial line of the file, and what agrees with the file around it."""
        pieces = dict.fromkeys(piece for line in file.lines for piece in _pieces_of(line))
        for piece in sorted(pieces, key=len, reverse=True):
            if len(piece) < _SHORTEST_LINE or piece[:_SHORTEST_LINE] not in self._windows:
                continue
            if sum(map(str.isalnum, piece)) < 10:
                continue
            for at in self.find_all(piece):
                if not all(self._taken[at : at + len(piece)]):
                    self._take_best(at, len(piece), file, file.find_all(piece))

    def take_lone_lines(self, file: _File) -> None:
        """Cut a line, however short, that follows a cut or a frame of its file."""
        starts = defaultdict(list)
        for line, start in zip(file.lines, file.starts, strict=False):
            starts[line].append(start)
        for number, line in enumerate(self.lines[1:], start=1):
            at = self.starts[number]
            if not line or line not in starts or self._taken[at]:
                continue
            if self._taken[at - 1] or os.path.basename(file.path) in self.written[number - 1]:
                self._take_best(at, len(line), file, iter(starts[line]))

    def _take_best(self, at: int, length: int, file: _File, starts: Iterator[int]) -> None:
        """Cut the longest of a line's matches in the file, else the one that the text names."""
        number = self.line_at(at)
        nearby = " ".join(self.written[max(0, number - 1) : number + 1])
        numbers = set(re.findall(r"\d+", nearby[:1000]))
        matches = [
            (*self._grown(at, length, file, offset), offset)
            for offset in islice(starts, _MOST_MATCHES_TRIED)
        ]
        back, ahead, offset = max(
            matches, key=lambda m: (m[0] + m[1], str(file.line_at(m[2]) + 1) in numbers)
        )
        self._taken[at - back : at + ahead] = b"\1" * (back + ahead)
        first, last = file.line_at(offset - back) + 1, file.line_at(offset + ahead - 1) + 1
        end = self._origins[at + ahead - 1] + 1
        self.cuts.append(_Cut(self._start_of(at - back), end, file.path, first, last))

    def _grown(self, at: int, length: int, file: _File, offset: int) -> tuple[int, int]:
        """Return how far back and ahead the two agree. Other lines count only whole."""
        back, ahead = 0, length
        while back < min(at, offset) and self._agrees(at - back - 1, file, offset - back - 1):
            back += 1
        room = min(len(self.text) - at, len(file.text) - offset)
        while ahead < room and self._agrees(at + ahead, file, offset + ahead):
            ahead += 1
        first, last = file.line_at(offset - back), file.line_at(offset + ahead)
        if first < file.line_at(offset) and file.starts[first] < offset - back:
            back = offset - file.starts[first + 1]
        if file.starts[last] >= offset + length:
            ahead = file.starts[last] - offset
        return back, ahead

    def _agrees(self, at: int, file: _File, offset: int) -> bool:
        return self.text[at] == file.text[offset] and not self._taken[at]

    def _start_of(self, at: int) -> int:
        """Return where a cut starts. A whole line loses its gutter, and keeps its indentation."""
        number = self.line_at(at)
        if at != self.starts[number]:
            return self._origins[at]
        line = self.written[number]
        return self._written_starts[number] + len(line) - len(line.lstrip())


def _files_in(texts: Sequence[str], sources: Sources) -> tuple[list[_File], list[_File]]:
    """Return the files that were pasted, the likeliest first, and the others that are named."""
    haystack = _Haystack(texts, sources.root)
    everything = "\n".join(texts)
    names = set(_FILE_NAME.findall(everything))
    found: dict[str, set[bytes]] = defaultdict(set)
    versions = []
    for path, data in sources:
        lines = haystack.lines_from(data)
        if lines or os.path.basename(path) in names:
            found[path] |= lines
            versions.append((path, data))

    def likelihood(version: tuple[str, bytes]) -> tuple[bool, bool, int]:
        path = version[0]
        return path in everything, os.path.basename(path) in names, len(found[path])

    pasted, named = [], []
    for path, data in sorted(versions, key=likelihood, reverse=True):
        if _are_enough(found[path]):
            pasted.append(_File(path, data))
        elif os.path.basename(path) in names:
            named.append(_File(path, data))
    return pasted, named


def _solid_runs(line: str) -> Iterator[re.Match[str]]:
    gutter = _GUTTER.match(line)
    assert gutter is not None
    return (run for run in _SOLID.finditer(line, gutter.end()) if run[1])


def _joined(cutter: _Cutter, protected: Protected) -> list[_Cut]:
    """Return the cuts in order, with neighbours from one file as one, and no protected name."""
    text = "\n".join(cutter.written)
    joined: list[_Cut] = []
    for cut in sorted(cutter.cuts):
        last = joined[-1] if joined else None
        if last and last.path == cut.path and _GUTTER.fullmatch(text[last.end : cut.start]):
            lines = min(last.first, cut.first), max(last.last, cut.last)
            joined[-1] = _Cut(last.start, max(last.end, cut.end), cut.path, *lines)
        else:
            joined.append(cut)
    return [
        replace(cut, path="a protected file") if is_protected(cut.path, protected) else cut
        for cut in joined
    ]


def _with_markers(text: str, cuts: list[_Cut]) -> str:
    kept = [text[before.end : after.start] for before, after in pairwise(cuts)]
    kept.append(text[cuts[-1].end :])
    marked = (f"[cut: {cut.label}]{rest}" for cut, rest in zip(cuts, kept, strict=True))
    return text[: cuts[0].start] + "".join(marked)
