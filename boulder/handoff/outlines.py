"""Outlines: the names that files define, as many as a budget holds, the most relevant first."""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from boulder.handoff.packet import Definition, FileFacts, is_identifier, size_in_outline
from boulder.languages import is_test
from boulder.languages import source as syntax
from boulder.repo.files import peek
from boulder.runs.ranking.clues import clues_in, stems_in

_log = logging.getLogger(__name__)
# Very short names must not fill a review with lines.
_LEAST_COST = 56


@dataclass(frozen=True)
class _Entry:
    """A definition, whether the task names it, and how relevant it is."""

    path: str
    definition: Definition
    is_named: bool
    score: float


def with_outlines(
    root: Path, files: Sequence[FileFacts], task: str, budget: int
) -> list[FileFacts]:
    """Add outlines, and put first the files that the task names or whose names it uses."""
    outlines = {file.path: found for file in files if (found := _outline(root, file)) is not None}
    relevance = _Relevance(task, [each for outline in outlines.values() for each in outline])
    entries = [
        relevance.entry(path, position, definition)
        for position, (path, outline) in enumerate(outlines.items())
        for definition in outline
    ]
    shown: dict[str, list[_Entry]] = {path: [] for path in outlines}
    for entry in _within(budget, entries):
        shown[entry.path].append(entry)

    def described(file: FileFacts) -> FileFacts:
        if file.path not in outlines:
            return file
        named_first = sorted(shown[file.path], key=lambda entry: not entry.is_named)
        left_out = len(outlines[file.path]) - len(named_first)
        return file.replace(outline=[e.definition for e in named_first], left_out=left_out or None)

    def weight(file: FileFacts) -> float:
        named = (entry.score for entry in shown.get(file.path, []) if entry.is_named)
        return max(named, default=relevance.names_file(file.path))

    return [described(file) for file in sorted(files, key=weight, reverse=True)]


def _outline(root: Path, file: FileFacts) -> list[Definition] | None:
    """Return None if the file does not parse, as its strings may then have been read as code."""
    if not syntax.can_parse(file.path) or file.size > syntax.SIZE_LIMIT:
        return None
    source = syntax.parse(file.path, peek(root, file.path, syntax.SIZE_LIMIT))
    if source is None or source.is_broken:
        _log.debug("no outline of %s, which does not parse", file.path)
        return None
    # Overloads and a property's setter repeat a name.
    distinct = {(each.name, *(each.parameters or [])): each for each in _definitions(source)}
    return list(distinct.values())


def _definitions(source: syntax.Source) -> Iterator[Definition]:
    for found in source.definitions:
        names = [*found.parents, found.name]
        # A name in quotes or brackets is a literal.
        if found.kind == "impl" or not all(map(is_identifier, names)):
            continue
        # Elsewhere, a top-level variable is often a component or a table that others import.
        if found.kind == "variable" and (found.parents or source.language == "python"):
            continue
        if found.kind in ("function", "method"):
            parameters = list(filter(is_identifier, found.parameters))
            yield Definition(name=".".join(names), parameters=parameters)
        else:
            yield Definition(name=".".join(names))


def _within(budget: int, entries: list[_Entry]) -> list[_Entry]:
    """Return the best entries that fit, in their own order."""
    chosen = []
    for index in sorted(range(len(entries)), key=lambda index: -entries[index].score):
        cost = max(_LEAST_COST, size_in_outline(entries[index].definition))
        if cost <= budget:
            budget -= cost
            chosen.append(index)
    _log.debug("outlines hold %d of %d definitions", len(chosen), len(entries))
    return [entries[index] for index in sorted(chosen)]


class _Relevance:
    """Scores definitions against a task. A word says more when few definitions have it."""

    def __init__(self, task: str, definitions: list[Definition]) -> None:
        self._task = task
        self._names = set(re.findall(r"[A-Za-z_$][\w$]*", task, re.ASCII))
        clues = clues_in(task)
        self._as_code, self._words = clues.names, set(clues.stems)
        counts = Counter(word for each in definitions for word in self._shared(each.name))
        self._rarity = {word: math.log(1 + len(definitions) / n) for word, n in counts.items()}

    def names_file(self, path: str) -> bool:
        return os.path.basename(path) in self._task

    def entry(self, path: str, position: int, definition: Definition) -> _Entry:
        """Score a definition. The position is its file's, in a list with the likeliest first."""
        *parents, name = definition.name.split(".")
        is_named = self._is_named(name) or (bool(parents) and definition.name in self._task)
        signs = [
            (100, is_named),
            (6, any(map(self._is_named, parents))),
            (4, self.names_file(path)),
            (3, name in self._names),
            (1, not parents),
            (1, not name.startswith(("_", "#"))),
        ]
        score: float = sum(weight for weight, holds in signs if holds)
        score += sum(self._rarity[word] for word in self._shared(definition.name))
        score += 2 * len(self._shared(Path(path).stem)) + 3 / (1 + position)
        return _Entry(path, definition, is_named, score / 2 if is_test(path) else score)

    def _is_named(self, name: str) -> bool:
        """Return whether the task names it. A word such as `run` counts only as code."""
        is_code = name.lower() in self._as_code or not name.islower()
        return name in self._names and is_code and not name.startswith("__")

    def _shared(self, name: str) -> set[str]:
        return self._words.intersection(stems_in(name))
