"""What earlier runs taught. It is read from the committed records, so every clone has it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal

from boulder.evidence.statements import FailureNote, RunRecord
from boulder.runs.repo import Repo
from boulder.schema import Model

_FILE_NAME = re.compile(r"\w\S*\.[a-z]\w{0,7}")


class Lesson(Model):
    """A lesson, a decision or a failure that has recurred."""

    kind: Literal["lesson", "decision", "repeated-failure"]
    text: str
    files: list[str]
    record: str  # the last record that has it
    runs: int = 1  # how many runs a failure was seen in

    @property
    def line(self) -> str:
        if self.kind == "repeated-failure":
            return f"failed in {self.runs} runs: {self.text}"
        return f"{self.kind}: {self.text}"


def all_lessons(repo: Repo) -> list[Lesson]:
    """Return the repeated failures, then the lessons and decisions, newest first."""
    records = reversed(repo.records.all({}))
    runs = [(r.id, r.predicate) for r in records if isinstance(r.predicate, RunRecord)]
    return [*_repeated_failures(runs), *_notes_once(runs)]


def lessons_on(repo: Repo, files: Collection[str]) -> list[Lesson]:
    """Return the lessons of runs that changed these files, and those that name one."""

    def concerns(lesson: Lesson) -> bool:
        return any(file in lesson.files or _names(lesson.text, file) for file in files)

    return [lesson for lesson in all_lessons(repo) if concerns(lesson)]


def search_lessons(repo: Repo, text: str) -> list[Lesson]:
    """Return the lessons that hold every word of `text`, in their text or their files' names."""

    def normal(words: str) -> str:
        return unicodedata.normalize("NFC", words).casefold()

    wanted = normal(text).split()
    return [
        lesson
        for lesson in all_lessons(repo)
        if all(_holds(normal(" ".join([lesson.text, *lesson.files])), word) for word in wanted)
    ]


def _holds(text: str, word: str) -> bool:
    """Tell whether the text has a word. A file's name must be there whole, in any folder."""
    if _FILE_NAME.fullmatch(word):
        return _names(text.replace("/", "/ "), word.replace("/", "/ "))  # a slash may lead it
    return word in text


def _names(text: str, path: str) -> bool:
    """Tell whether the text has this path, and not as a part of another."""
    whole = rf"(?<![\w./-])(?:\./)?{re.escape(path)}(?![./-]?[A-Za-z0-9_])"
    return path in text and re.search(whole, text) is not None


def _notes_once(runs: list[tuple[str, RunRecord]]) -> Iterator[Lesson]:
    """Yield each lesson and decision once, though a record repeats those that it supersedes."""
    first_record: dict[str, str] = {}
    for record_id, run in reversed(runs):
        earlier = run.supersedes or record_id
        first_record[record_id] = first_record.get(earlier, earlier)
    seen = set()
    for record_id, run in runs:
        for note in _notes(record_id, run):
            key = (run.run or first_record[record_id], note.kind, note.text)
            if key not in seen:
                seen.add(key)
                yield note


def _notes(record_id: str, run: RunRecord) -> Iterator[Lesson]:
    files = run.changed_files or (run.plan or {}).get("files")
    files = [file for file in files if isinstance(file, str)] if isinstance(files, list) else []
    for text in run.lessons:
        yield Lesson(kind="lesson", text=text, files=files, record=record_id)
    for text in run.decisions:
        yield Lesson(kind="decision", text=text, files=files, record=record_id)


def _repeated_failures(runs: list[tuple[str, RunRecord]]) -> Iterator[Lesson]:
    seen: dict[str, dict[str, tuple[str, FailureNote]]] = defaultdict(dict)
    for record_id, run in runs:
        for failure in run.failures:
            seen[failure.signature].setdefault(run.run or record_id, (record_id, failure))
    for by_run in seen.values():
        if len(by_run) > 1:
            record_id, latest = next(iter(by_run.values()))
            yield Lesson(
                kind="repeated-failure",
                text=latest.summary,
                files=sorted({file for _, failure in by_run.values() for file in failure.files}),
                record=record_id,
                runs=len(by_run),
            )
