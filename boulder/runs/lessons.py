"""What earlier runs taught. It is read from the committed records, so every clone has it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, Literal

from boulder.evidence.records import headline
from boulder.evidence.statements import FailureNote, RunRecord
from boulder.redaction.spans import MARKER
from boulder.runs.plan import Plan
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.schema import Model

_FILE_NAME = re.compile(r"\w\S*\.[a-z]\w{0,7}")


class Lesson(Model):
    """A lesson, a decision or a failure that has recurred."""

    kind: Literal["lesson", "decision", "repeated-failure"]
    text: str
    files: list[str]
    record: str  # the last record that has it
    runs: int = 1  # how many runs a failure was seen in
    task: str | None = None  # the headline of that record's
    workflow: str | None = None

    @property
    def line(self) -> str:
        if self.kind == "repeated-failure":
            return f"failed in {self.runs} runs: {self.text}"
        return f"{self.kind}: {self.text}"


def all_lessons(repo: Repo) -> list[Lesson]:
    """Return the repeated failures, then the lessons and decisions, newest first."""
    return _lessons_in(_recorded(repo))


def lessons_on(repo: Repo, files: Collection[str]) -> list[Lesson]:
    """Return the lessons of runs that changed these files, and those that name one."""
    return [lesson for lesson in all_lessons(repo) if _concerns(lesson, files)]


def lessons_for(repo: Repo, run: Run, workflow: Plan | None = None) -> list[Lesson]:
    """Return the lessons of runs with this workflow or a task like this one, then of its files.

    The run that a workflow was saved from did not know its name, but had its steps.
    """
    from boulder.runs.ranking.clues import clues_in  # `verify` imports this module, and needs none

    def words_of(task: str | None) -> set[str]:
        return set(clues_in(MARKER.sub(" ", headline(task or ""))).stems)

    def is_alike(record: RunRecord) -> bool:
        if run.workflow and record.workflow == run.workflow:
            return True
        if workflow and workflow.steps and _steps(record.plan) == _steps(workflow.to_json()):
            return True
        theirs = words_of(record.task)
        shared, fewest = len(words & theirs), min(len(words), len(theirs))
        return shared >= max(min(2, fewest), fewest / 2, 1)

    words, records = words_of(run.task), _recorded(repo)
    lessons = _lessons_in(records)
    alike = {each for each in {lesson.record for lesson in lessons} if is_alike(records[each])}
    found = [lesson for lesson in lessons if lesson.record in alike or _concerns(lesson, run.files)]
    return sorted(found, key=lambda lesson: lesson.record not in alike)


def _recorded(repo: Repo) -> dict[str, RunRecord]:
    return {record.id: record.work for record in reversed(repo.records.all({})) if record.work}


def _lessons_in(records: dict[str, RunRecord]) -> list[Lesson]:
    lessons = []
    for lesson in [*_repeated_failures(records), *_notes_once(records)]:
        record = records[lesson.record]
        task = record.task and headline(record.task)
        lessons.append(lesson.replace(task=task, workflow=record.workflow))
    return lessons


def _concerns(lesson: Lesson, files: Collection[str]) -> bool:
    return any(file in lesson.files or _names(lesson.text, file) for file in files)


def _steps(plan: dict[str, Any] | None) -> list[object]:
    steps = (plan or {}).get("steps")
    tables = [step for step in steps if isinstance(step, dict)] if isinstance(steps, list) else []
    return [step.get("text") or step.get("run") for step in tables]


def search_lessons(repo: Repo, text: str) -> list[Lesson]:
    """Return the lessons that have every word in their text, task, workflow or files' names."""

    def normal(*texts: str | None) -> str:
        return unicodedata.normalize("NFC", " ".join(filter(None, texts))).casefold()

    def has_every_word(lesson: Lesson) -> bool:
        about = normal(lesson.text, lesson.task, lesson.workflow, *lesson.files)
        return all(_holds(about, word) for word in normal(text).split())

    return list(filter(has_every_word, all_lessons(repo)))


def _holds(text: str, word: str) -> bool:
    """Tell whether the text has a word. A file's name must be there whole, in any folder."""
    if _FILE_NAME.fullmatch(word):
        return _names(text.replace("/", "/ "), word.replace("/", "/ "))  # a slash may lead it
    return word in text


def _names(text: str, path: str) -> bool:
    """Tell whether the text has this path, and not as a part of another."""
    whole = rf"(?<![\w./-])(?:\./)?{re.escape(path)}(?![./-]?[A-Za-z0-9_])"
    return path in text and re.search(whole, text) is not None


def _notes_once(runs: dict[str, RunRecord]) -> Iterator[Lesson]:
    """Yield each lesson and decision once, though a record repeats those that it supersedes."""
    first_record: dict[str, str] = {}
    for record_id, run in reversed(runs.items()):
        earlier = run.supersedes or record_id
        first_record[record_id] = first_record.get(earlier, earlier)
    seen = set()
    for record_id, run in runs.items():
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


def _repeated_failures(runs: dict[str, RunRecord]) -> Iterator[Lesson]:
    seen: dict[str, dict[str, tuple[str, FailureNote]]] = defaultdict(dict)
    for record_id, run in runs.items():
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
