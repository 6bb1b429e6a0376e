"""The research purpose: the run wrote its deliverable, which cites sources that resolve."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from boulder.checks.outcomes import Outcome
from boulder.config.project import Check
from boulder.errors import BoulderError, named
from boulder.evidence.statements import RunRecord
from boulder.languages import language_of
from boulder.repo import limits
from boulder.repo.documents import decode
from boulder.repo.files import peek
from boulder.repo.tree import Tree
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.schema import timestamp
from boulder.verbs.duties.base import Duty, Occasion

_URL = re.compile(r"\b(?:https?://|doi:)[^\s<>)\]]+")
_LINES = r"(?::|#L)(\d{1,12})(?:[-–]L?(\d{1,12}))?(?!\.\d)"
# A path with spaces can be cited in backticks.
_CITATION = re.compile(rf"(?:`([^`\n:]{{1,300}}+)|(?<![\w./@-])([\w./@-]{{1,300}}+)){_LINES}")


@dataclass(frozen=True)
class DeliverableDuty(Duty):
    repo: Repo
    run: Run
    path: str

    @property
    def check(self) -> Check:
        """Boulder does this check itself. The definition only gives it an identity."""
        return Check(run=f"citations of {self.path}")

    @property
    def is_undone(self) -> bool:
        # An earlier run's pass of the same tree answered another question.
        return self._is_old(self.repo.snapshot())

    def settle(self, name: str, occasion: Occasion) -> Outcome:
        try:
            problem = _problem(occasion.repo.root, occasion.tree, self.path)
        except BoulderError as error:
            problem = error.message
        if self._is_old(occasion.tree):
            problem = f"{self.path} has not changed in this run, so it answers nothing new"
        if problem:
            return Outcome(name, self.check, "failed", problem)
        return Outcome(name, self.check, "passed")

    def _is_old(self, tree: Tree) -> bool:
        """Whether it is as the base has it, or as an earlier run left it uncommitted."""
        file = _by_normal_name(tree).get(unicodedata.normalize("NFC", self.path))
        if file is None:
            return False
        if tree.blob(file) == self.repo.base_tree(self.run).blob(file):
            return True
        if not self.run.is_open or self.run.earlier or not (self.repo.root / file).exists():
            return False
        written = datetime.fromtimestamp((self.repo.root / file).stat().st_mtime, UTC)
        return any(timestamp(written) < moment for moment in self._earlier_deliveries())

    def _earlier_deliveries(self) -> Iterator[str]:
        for record in self.repo.records.all({}):
            earlier = record.predicate
            if isinstance(earlier, RunRecord) and earlier.outcome == "verified":
                is_same_file = (earlier.plan or {}).get("deliverable") == self.path
                if is_same_file and earlier.run != self.run.id:
                    yield earlier.recorded_at


def _by_normal_name(tree: Tree) -> dict[str, str]:
    return {unicodedata.normalize("NFC", file): file for file in tree.paths}


def _problem(root: Path, tree: Tree, path: str) -> str | None:
    files = _by_normal_name(tree)
    file = files.get(unicodedata.normalize("NFC", path))
    if file is None:
        return f"{path} does not exist, or git ignores it"
    data = limits.REPLY.check(peek(root, file, limits.REPLY.size + 1), path)
    text = unicodedata.normalize("NFC", decode(data, "input.invalid", path))
    citations = dict(_citations(root, _URL.sub(" ", text), files, file))
    if broken := [cited for cited, resolves in citations.items() if not resolves]:
        return f"{path} cites lines that do not exist: {named(broken)}"
    if not citations and not _URL.search(text):
        return f"{path} cites no source; cite URLs, or path:line in this repo"
    return None


def _citations(
    root: Path, text: str, files: dict[str, str], own: str
) -> Iterator[tuple[str, bool]]:
    line_counts: dict[str, int] = {}
    for quoted, bare, first, last in _CITATION.findall(text):
        cited = quoted if quoted in files else bare or re.split(r"[^\w./@-]", quoted)[-1]
        places = (
            os.path.normpath(os.path.join(base, cited)) for base in ("", os.path.dirname(own))
        )
        file = next((files[place] for place in places if place in files), None)
        # Neither localhost:8080 nor an image such as library/python:3 is a citation.
        if file == own or not (file or language_of(cited) or re.search(r"/[^/]*\.\w+$", cited)):
            continue
        if file and file not in line_counts:
            line_counts[file] = len(peek(root, file, limits.LOCAL_STATE.size).splitlines())
        resolves = 1 <= int(first) <= int(last or first) <= line_counts.get(file or "", 0)
        yield f"{cited}:{first}" + (f"-{last}" if last else ""), resolves
