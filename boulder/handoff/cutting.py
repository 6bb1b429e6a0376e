"""`--cut`: takes pasted source out of a text, and leaves a marker that says where it is.

The text and each file are flattened alike. A match starts at a substantial line, and grows
both ways for as long as the two agree, which takes in the short lines around it.
"""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise

from boulder.handoff.pastes import SHORTEST_LINE, Haystack, are_enough, pieces_of
from boulder.handoff.sources import Sources, normalized
from boulder.repo.patterns import Protected, is_protected

# What diffs, editors and test runners put before a line of source.
_GUTTER = re.compile(r"[\s\d|│:>+\-❱→]*+")
# An escaped line break is a blank too, as in a JSON string.
_SOLID = re.compile(r"\\[nrt]|([^\s\\]++)")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-]++(?:\.\w++)++")
_MOST_PLACES_TRIED = 20


@dataclass(frozen=True, order=True)
class Cut:
    """From `start` to `end` in the text were lines `first` to `last` of a file."""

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
        self.cuts: list[Cut] = []
        self._taken = bytearray(len(self.text))
        self._windows = {self.text[at : at + SHORTEST_LINE] for at in range(len(self.text))}
        self._written_starts = [0, *accumulate(len(line) + 1 for line in self.written)]
        self._places = [
            start + column
            for start, line in zip(self._written_starts, self.written, strict=False)
            for run in _solid_runs(line)
            for column in range(*run.span())
        ]

    def take_passages(self, file: _File) -> None:
        pieces = dict.fromkeys(piece for line in file.lines for piece in pieces_of(line))
        for piece in sorted(pieces, key=len, reverse=True):
            if len(piece) < SHORTEST_LINE or piece[:SHORTEST_LINE] not in self._windows:
                continue
            if sum(map(str.isalnum, piece)) < 10:
                continue
            for at in self.find_all(piece):
                if not all(self._taken[at : at + len(piece)]):
                    self._take_best(at, len(piece), file, file.find_all(piece))

    def take_lone_lines(self, file: _File) -> None:
        """However short, a line goes if it follows a frame of its file, or a cut."""
        places = defaultdict(list)
        for line, start in zip(file.lines, file.starts, strict=False):
            places[line].append(start)
        for number, line in enumerate(self.lines[1:], start=1):
            at = self.starts[number]
            if not line or line not in places or self._taken[at]:
                continue
            if self._taken[at - 1] or os.path.basename(file.path) in self.written[number - 1]:
                self._take_best(at, len(line), file, iter(places[line]))

    def _take_best(self, at: int, length: int, file: _File, places: Iterator[int]) -> None:
        """Of a line's places in the file, the longest match, else the one that the text names."""
        number = self.line_at(at)
        nearby = " ".join(self.written[max(0, number - 1) : number + 1])
        numbers = set(re.findall(r"\d+", nearby[:1000]))
        matches = [
            (*self._grown(at, length, file, place), place)
            for place in islice(places, _MOST_PLACES_TRIED)
        ]
        back, ahead, place = max(
            matches, key=lambda m: (m[0] + m[1], str(file.line_at(m[2]) + 1) in numbers)
        )
        self._taken[at - back : at + ahead] = b"\1" * (back + ahead)
        first, last = file.line_at(place - back) + 1, file.line_at(place + ahead - 1) + 1
        end = self._places[at + ahead - 1] + 1
        self.cuts.append(Cut(self._start_of(at - back), end, file.path, first, last))

    def _grown(self, at: int, length: int, file: _File, place: int) -> tuple[int, int]:
        """How far back and ahead the two agree. Past its own line, only whole lines count."""
        back, ahead = 0, length
        while back < min(at, place) and self._agrees(at - back - 1, file, place - back - 1):
            back += 1
        room = min(len(self.text) - at, len(file.text) - place)
        while ahead < room and self._agrees(at + ahead, file, place + ahead):
            ahead += 1
        first, last = file.line_at(place - back), file.line_at(place + ahead)
        if first < file.line_at(place) and file.starts[first] < place - back:
            back = place - file.starts[first + 1]
        if file.starts[last] >= place + length:
            ahead = file.starts[last] - place
        return back, ahead

    def _agrees(self, at: int, file: _File, place: int) -> bool:
        return self.text[at] == file.text[place] and not self._taken[at]

    def _start_of(self, at: int) -> int:
        """A whole line takes its gutter with it, and leaves its indentation."""
        number = self.line_at(at)
        if at != self.starts[number]:
            return self._places[at]
        line = self.written[number]
        return self._written_starts[number] + len(line) - len(line.lstrip())


def cut_pastes(
    texts: Sequence[str], sources: Sources, protected: Protected
) -> tuple[dict[str, str], list[str]]:
    """Each text without its pastes, and the label of each marker."""
    pasted, named = _files_in(texts, sources)
    shortened: dict[str, str] = {}
    labels: list[str] = []
    for text in texts:
        cutter = _Cutter(normalized(text))
        for file in pasted:
            cutter.take_passages(file)
        for file in (*pasted, *named):
            cutter.take_lone_lines(file)
        cuts = [_unnamed_if_protected(cut, protected) for cut in _joined(cutter)]
        shortened[text] = text
        if cuts:
            shortened[text] = _with_markers(normalized(text), cuts)
        labels += (cut.label for cut in cuts)
    return shortened, labels


def _files_in(texts: Sequence[str], sources: Sources) -> tuple[list[_File], list[_File]]:
    """Those that were pasted, the likeliest first, and the others that the texts name."""
    haystack = Haystack(texts, sources.root)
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
        if are_enough(found[path]):
            pasted.append(_File(path, data))
        elif os.path.basename(path) in names:
            named.append(_File(path, data))
    return pasted, named


def _solid_runs(line: str) -> Iterator[re.Match[str]]:
    gutter = _GUTTER.match(line)
    assert gutter is not None
    return (run for run in _SOLID.finditer(line, gutter.end()) if run[1])


def _joined(cutter: _Cutter) -> list[Cut]:
    """Neighbours from one file become one cut."""
    text = "\n".join(cutter.written)
    joined: list[Cut] = []
    for cut in sorted(cutter.cuts):
        if joined and joined[-1].path == cut.path and _is_blank(text[joined[-1].end : cut.start]):
            last = joined.pop()
            lines = (last.first, last.last, cut.first, cut.last)
            joined.append(Cut(last.start, max(last.end, cut.end), cut.path, min(lines), max(lines)))
        else:
            joined.append(cut)
    return joined


def _is_blank(text: str) -> bool:
    return _GUTTER.fullmatch(text) is not None


def _unnamed_if_protected(cut: Cut, protected: Protected) -> Cut:
    if is_protected(cut.path, protected):
        return replace(cut, path="a protected file")
    return cut


def _with_markers(text: str, cuts: list[Cut]) -> str:
    kept = [text[before.end : after.start] for before, after in pairwise(cuts)]
    kept.append(text[cuts[-1].end :])
    marked = (f"[cut: {cut.label}]{rest}" for cut, rest in zip(cuts, kept, strict=True))
    return text[: cuts[0].start] + "".join(marked)
