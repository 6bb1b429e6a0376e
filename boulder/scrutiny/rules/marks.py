"""Line coverage for Rust: in a trial, each changed statement creates a file when it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from boulder.checks.outcomes import Coverage
from boulder.languages.marks import statements_of, with_marks
from boulder.scrutiny.change.reading import ChangedFile
from boulder.scrutiny.trials import Trials, Variant


@dataclass(frozen=True)
class Marked:
    """`lines` has, for each source file, the lines that each mark stands for."""

    variant: Variant
    lines: dict[str, dict[Path, set[int]]]

    def coverage(self) -> Coverage:
        return Coverage(ran=self._lines(are_marked=True), missed=self._lines(are_marked=False))

    def _lines(self, *, are_marked: bool) -> dict[str, frozenset[int]]:
        return {
            path: frozenset(n for mark in marks if mark.exists() == are_marked for n in marks[mark])
            for path, marks in self.lines.items()
        }


def needs_marks(file: ChangedFile) -> bool:
    source = file.new_source
    return source is not None and source.language == "rust" and not source.is_broken


def marked(changed: Sequence[ChangedFile], trials: Trials) -> Marked:
    files, lines, folder = {}, {}, Path(mkdtemp(dir=trials.shared))
    for number, file in enumerate(changed):
        assert file.new_source is not None
        statements = statements_of(file.new_source, file.code_lines)
        marks = {start: folder / f"{number}-{start}" for start in statements}
        files[file.path] = with_marks(file.new_source, marks)
        lines[file.path] = {marks[start]: statements[start] for start in marks}
    return Marked(Variant("with marks", files=files), lines)
