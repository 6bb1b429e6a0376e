"""What a research run must deliver: new answers to its own questions, with sources."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path

from boulder.config.project import Check
from boulder.errors import BoulderError, named
from boulder.evidence.statements import RunRecord
from boulder.languages import language_of
from boulder.repo import limits
from boulder.repo.documents import decode
from boulder.repo.files import peek
from boulder.repo.tree import Tree
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.schema import timestamp

_URL = re.compile(r"\b(?:https?://|doi:)[^\s<>)\]]+")
_LINES = r"(?::|#L)(\d{1,12})(?:[-–]L?(\d{1,12}))?(?!\.\d)"
# A path with spaces can be cited in backticks.
_CITATION = re.compile(rf"(?:`([^`\n:]{{1,300}}+)|(?<![\w./@-])([\w./@-]{{1,300}}+)){_LINES}")
_FENCED = re.compile(r"(?ms)^ *(`{3,}|~{3,}).*?(?:^ *\1|\Z)")
# Markdown's and AsciiDoc's marks before a title, or a line under it as in reStructuredText.
_HEADING = re.compile(r"(?m)^ {0,3}(?:(#{1,6}|={1,6}) +(.+)|(\w.*)\n(={3,}|-{3,}) *$)")
_UNDERLINES = {"=": "#", "-": "##"}


@dataclass(frozen=True)
class Deliverable:
    """What a research run must write. It is new, and cites sources that resolve."""

    repo: Repo
    run: Run
    path: str
    questions: list[str]

    @property
    def check(self) -> Check:
        """Return its identity. A pass does not hold for questions that were added later."""
        asked = {"QUESTIONS": repr(self.questions)} if len(self.questions) > 1 else {}
        return Check(run=f"citations of {self.path}", env=asked)

    def fault(self, tree: Tree) -> str | None:
        if self.is_old(tree):
            return f"{self.path} has not changed in this run, so it answers nothing new"
        try:
            return _problem(self.repo.root, tree, self.path, self.questions)
        except BoulderError as error:
            return error.message

    def is_old(self, tree: Tree) -> bool:
        """Return whether it is as the base has it, or as an earlier run left it uncommitted."""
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


def _problem(root: Path, tree: Tree, path: str, questions: list[str]) -> str | None:
    files = _by_normal_name(tree)
    file = files.get(unicodedata.normalize("NFC", path))
    if file is None:
        return f"{path} does not exist, or git ignores it"
    data = limits.REPLY.check(peek(root, file, limits.REPLY.size + 1), path)
    text = unicodedata.normalize("NFC", decode(data, "input.invalid", path))
    if broken := [cited for cited, exists in _citations(root, text, files, file) if not exists]:
        return f"{path} cites lines that do not exist: {named(list(dict.fromkeys(broken)))}"

    def cites(part: str) -> bool:
        return bool(_URL.search(part)) or any(_citations(root, part, files, file))

    if len(set(questions)) > 1:
        sections = _sections(text, questions)
        for question in questions:
            if question not in sections:
                return f'{path} has no heading for "{question}"; use the question as one'
            if not cites(sections[question]):
                return f'{path} cites no source under the heading for "{question}"'
    return None if cites(text) else f"{path} cites no source; cite URLs, or path:line in this repo"


def _sections(text: str, questions: list[str]) -> dict[str, str]:
    """Return the text under each question's heading, with the subsections that no other has."""
    prose = _FENCED.sub(lambda block: " " * len(block[0]), text)
    headings = list(_HEADING.finditer(prose))
    sections: dict[str, str] = {}
    question, depth = None, 0
    for heading, following in zip_longest(headings, headings[1:]):
        level = len(heading[1] or _UNDERLINES[heading[4][0]])
        about = _question_of(heading[2] or heading[3], questions)
        if about or level <= depth:
            question, depth = about, level
        if question:
            body = text[heading.end() : following.start() if following else None]
            sections[question] = sections.get(question, "") + body
    return sections


def _question_of(title: str, questions: list[str]) -> str | None:
    """Return the question that a title repeats, or sums up in words that set it apart."""
    from boulder.runs.ranking.clues import clues_in, stems_in  # only research needs them

    def fits(question: str) -> bool:
        if " ".join(["", *stems_in(question), ""]) in " ".join(["", *stems_in(title), ""]):
            return True
        shared = words & set(clues_in(question).stems)
        others = " ".join(each for each in questions if each != question)
        return len(shared) * 2 > len(words) and not shared.issubset(stems_in(others))

    words = set(clues_in(title).stems)
    fitting = filter(fits, questions)
    return max(fitting, key=lambda each: SequenceMatcher(None, each, title).ratio(), default=None)


def _citations(
    root: Path, text: str, files: dict[str, str], own: str
) -> Iterator[tuple[str, bool]]:
    line_counts: dict[str, int] = {}
    for quoted, bare, first, last in _CITATION.findall(_URL.sub(" ", text)):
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
