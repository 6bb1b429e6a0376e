"""A run's plan.toml: its model, its first draft, and changes that keep a person's edits."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from operator import not_
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from boulder.config import Pattern, Variable, Word
from boulder.evidence.records import headline
from boulder.evidence.statements import RunRecord
from boulder.languages import is_code, is_test
from boulder.redaction.redactor import Cleaner
from boulder.repo import limits
from boulder.repo.documents import decode, read_toml
from boulder.repo.patterns import Scope
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.schema import Name, TypedModel, fold, map_strings

if TYPE_CHECKING:
    from tomlkit.items import Array

INVALID = "plan.invalid"
_COMMENTS = {
    "profile": "The profile that `plan --task` takes, if the active one has another purpose.",
    "criteria": "How to tell that the work is done.",
    "questions": "Open questions, which stop `execute`. Answer with `boulder plan --answer TEXT`.",
    "files": "Files that the work likely concerns. Only a hint.",
    "allow": "The files that may change, in gitignore syntax. Empty means any unprotected file.",
    "proofs": "Acceptance commands. One counts once `boulder plan --prove` has seen it fail.",
    "research_questions": "What the research answers. If several, each needs its own heading.",
    "deliverable": "The file with the answers. It cites sources: URLs, or path:line in this repo.",
    "parameters": "Variables for the steps. Give each with `boulder plan --set NAME=VALUE`.",
    "steps": "The work, in order.",
    "answers": "Questions that have been answered.",
}
_RUNBOOK_COMMENT = 'Give each step a "run" command, a "rollback" that undoes it, and any "check".'
# A value in one of these would change what every command means.
_STEERS_THE_SHELL = re.compile(r"PATH|HOME|IFS|BASH_ENV|SHELLOPTS|(?:LD|DYLD|BOULDER)_\w*")


def _inside_root(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith("/") or path.split("/")[0] in (".", ".."):
        raise ValueError("should be a file's path, from the root")
    return path


def _parameter(name: str) -> str:
    if _STEERS_THE_SHELL.fullmatch(name):
        raise ValueError("is a variable that the shell or Boulder relies on; choose another name")
    return name


def _step_from_text(step: object) -> object:
    return {"text": step} if isinstance(step, str) else step


class Step(TypedModel):
    """A step of the work. In an ops run it has commands."""

    text: str = ""
    run: Word | None = None
    rollback: Word | None = None
    check: Word | None = Field(default=None, exclude_if=not_)

    @property
    def commands(self) -> dict[str, str]:
        """Return those of its commands that are filled in, by their keys."""
        given = {"run": self.run, "check": self.check, "rollback": self.rollback}
        return {key: line for key, line in given.items() if line and line.strip()}


class Answer(TypedModel):
    question: str
    answer: str


class Plan(TypedModel):
    """What a run is to do, and which files it may change."""

    version: Literal[1] = 1
    steps: list[Annotated[Step, BeforeValidator(_step_from_text)]] = []
    files: list[str] = []
    allow: list[Pattern] = []
    criteria: list[str] = []
    questions: list[str] = []
    proofs: list[str] = []
    research_questions: list[str] = Field(default=[], alias="research_questions")
    deliverable: Annotated[Word, AfterValidator(_inside_root)] | None = None
    # Left out while empty, so that a stored plan keeps its digest, and with it its critique.
    parameters: list[Annotated[Variable, AfterValidator(_parameter)]] = Field(
        default=[], exclude_if=not_
    )
    profile: Name | None = Field(default=None, exclude_if=not_)  # only a workflow has one
    answers: list[Answer] = Field(default=[], exclude_if=not_)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()

    @property
    def purpose(self) -> str | None:
        """Return the purpose that a profile needs for all of this plan to be enforced."""
        if self.runbook:
            return "ops"
        return "research" if self.deliverable else None

    @property
    def only_asks(self) -> bool:
        return bool(self.questions) and self.digest == Plan(questions=self.questions).digest

    @property
    def runbook(self) -> list[Step]:
        """Return the steps with commands. One that a person does may have only a check."""
        steps = []
        for step in self.steps:
            if "run" in step.commands:
                steps.append(step.replace(check=step.commands.get("check")))
            elif "check" in step.commands:
                steps.append(step.replace(run="true", rollback=step.rollback or "true"))
        return steps


def parse_plan(data: bytes, source: str) -> Plan:
    return read_toml(Plan, data, INVALID, source)


def recorded_plan(record: RunRecord) -> Plan | None:
    if record.plan is None:
        return None
    return Plan.parse(record.plan, INVALID, f"The recorded plan of run {record.run}")


def written_plan(repo: Repo, run: Run) -> Plan | None:
    """Return the plan in the run's folder or its record, or None if `plan` was skipped."""
    if run.earlier and run.is_rebuilt:
        return recorded_plan(run.earlier.record)
    data = repo.state.read(run.plan_path, limits.CONFIG)
    return None if data is None else parse_plan(data, run.plan_path)


def plan_of(repo: Repo, run: Run) -> Plan:
    """Return the written plan, or the draft if `plan` was skipped."""
    plan = written_plan(repo, run) or draft(repo, run)
    if run.profile.purpose == "research" and not plan.deliverable:
        return plan.replace(deliverable=draft(repo, run).deliverable)
    return plan


def draft(repo: Repo, run: Run) -> Plan:
    """Return a first plan, made from the intake."""
    # Redacted before it is cut short or made into a file name, which would disguise a secret.
    whole_task = Cleaner(repo.root, scan=False, keep_paths=True).clean(run.task)
    task = headline(whole_task)
    proofs = [proof.command for proof in run.proofs]
    plan = Plan(files=run.files, allow=run.allow, criteria=run.criteria, proofs=proofs)
    if run.profile.purpose == "ops":
        return plan.replace(steps=[Step(text=task, run="", rollback="")])
    if run.profile.purpose == "research":
        questions = _questions_in(whole_task)
        asked = questions if len(questions) > 1 else [task]
        plan = plan.replace(research_questions=asked, deliverable=_deliverable_for(task))
        steps = [*_reading(run.files), "Gather and compare sources"]
        steps.append(f"Write the answers in {plan.deliverable}")
    else:
        plan = plan.replace(files=_likely_files(repo, run))
        steps = coding_steps(task, plan.files, run)
    return plan.replace(steps=[Step(text=text) for text in steps])


def coding_steps(task: str, files: Sequence[str], run: Run) -> list[str]:
    """Return steps that name only files in scope, and ask for no test once there is a proof."""
    allowed = Scope(run.allow or ["**"])
    in_scope = [file for file in files if file in allowed]
    pinned = [path for proof in run.proofs for path in proof.files]
    tests = [file for file in in_scope if is_test(file)]
    others = [file for file in in_scope if not is_test(file)]
    target = next(filter(is_code, others), None)
    if target is None and run.allow:
        target = next(iter(others), None)
    steps = _reading(list(dict.fromkeys([*others[:2], *pinned, *tests, *others])))
    is_about_code = target is not None and is_code(target)
    if not run.proofs and tests and (is_about_code or not run.allow):
        steps.append(f"Add a test to {tests[0]} that fails for: {task}")
    elif not run.proofs and (not run.allow or any(map(is_test, run.allow))):
        steps.append(f"Add a test that fails for: {task}")
    steps.append(f"Make the change in {target}" if target else "Make the change")
    return [*steps, *(f"Make proof-{number} pass" for number in range(1, len(run.proofs) + 1))]


def _likely_files(repo: Repo, run: Run) -> list[str]:
    """Return the ranked files that are in scope, then those that the scope names outright."""
    if not run.allow:
        return run.files
    allowed, protected = Scope(run.allow), repo.protected(run)
    named = [pattern.removeprefix("./").lstrip("/") for pattern in run.allow]
    files = [*run.files, *(path for path in named if os.path.isfile(repo.root / path))]
    return [file for file in dict.fromkeys(files) if file in allowed and file not in protected]


def _reading(files: Sequence[str]) -> list[str]:
    if not files:
        return []
    return [f"Read {', '.join(files[:3])}"]


def _questions_in(task: str) -> list[str]:
    sentences = re.split(r"(?<=[?？])\s+|(?<=\w{3}[.!:])\s+|\n", task)
    return [each.lstrip("-*# ") for each in sentences if re.search(r"\w\W?[?？]$", each)]


def _deliverable_for(task: str) -> str:
    words = re.findall(r"(?<!\S)([^\W\d_]{1,15})[,.:?!]?(?!\S)", task.lower())
    slug = "-".join(words[:6])[:60] or "findings"
    return f"docs/research/{slug}.md"


def for_new_research(saved: Plan, repo: Repo, run: Run) -> Plan:
    """Return a saved plan with this run's question and files, and a deliverable of its own."""
    ours = draft(repo, run)
    folder = posixpath.dirname(saved.deliverable or ours.deliverable or "")
    stem = posixpath.join(folder, PurePosixPath(ours.deliverable or "").stem)
    suffix = PurePosixPath(saved.deliverable or "").suffix or ".md"
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    path = next(n for n in names if n != saved.deliverable and not os.path.lexists(repo.root / n))
    renewed = dict(zip(_reading(saved.files), _reading(ours.files), strict=False))

    def renew(text: str) -> str:
        return renewed.get(text, text).replace(saved.deliverable or path, path)

    plan = Plan.parse(map_strings(saved.to_json(), renew), INVALID, "The workflow")
    return plan.replace(
        research_questions=ours.research_questions, deliverable=path, files=ours.files
    )


def to_toml(plan: Plan) -> bytes:
    import tomlkit

    document = tomlkit.document().add("version", tomlkit.item(plan.version))
    values = map_strings(plan.model_dump(exclude_none=True), _storable)
    has_commands = any(step.run is not None or step.commands for step in plan.steps)
    if not has_commands:
        values["steps"] = [step["text"] for step in values["steps"]]
    if not plan.deliverable and not plan.research_questions:
        del values["research_questions"]
    if has_commands:
        values.setdefault("parameters", [])
    for key, comment in _COMMENTS.items():
        if key in values:
            note = _RUNBOOK_COMMENT if key == "steps" and has_commands else comment
            item = tomlkit.item(values[key])
            if isinstance(item, tomlkit.items.Array):
                item.multiline(bool(item))
            document.add(tomlkit.nl()).add(tomlkit.comment(note)).add(key, item)
    return limits.CONFIG.check(tomlkit.dumps(document).encode(errors="replace"), "The plan")


def with_additions(
    data: bytes, additions: Mapping[str, Sequence[str]], old_draft: Plan, new_draft: Plan
) -> bytes:
    """Return the plan's file with more items in its lists, and a person's edits as they were.

    Steps and likely files that are still the old draft's become the new draft's.
    """
    import tomlkit

    written = parse_plan(data, "The plan")
    document = tomlkit.parse(decode(data, INVALID, "The plan"))
    for key, items in additions.items():
        spelled = _spelled(document, key)
        for item in map(_storable, items):
            if item not in document.setdefault(spelled, tomlkit.array()):
                document[spelled].append(item)
    renewed = {}
    if written.steps == old_draft.steps != new_draft.steps:
        renewed["steps"] = [step.text for step in new_draft.steps]
    if written.files == old_draft.files != new_draft.files:
        renewed["files"] = new_draft.files
    for key in renewed.keys() & document.keys():
        document[key] = _array(renewed[key])
    return tomlkit.dumps(document).encode(errors="replace")


def write_plan(repo: Repo, run: Run, data: bytes) -> None:
    parse_plan(limits.CONFIG.check(data, "The plan"), "The new plan")
    repo.state.write(run.plan_path, data)


def add_questions(repo: Repo, run: Run, questions: Sequence[str]) -> None:
    """Add open questions to the run's plan."""
    drafted = draft(repo, run)
    data = repo.state.read(run.plan_path, limits.CONFIG) or to_toml(drafted)
    write_plan(repo, run, with_additions(data, {"questions": questions}, drafted, drafted))


def answer_questions(repo: Repo, run: Run, answers: Sequence[str]) -> None:
    """Move the plan's first open questions to its answers, one for each."""
    import tomlkit

    data = repo.state.read(run.plan_path, limits.CONFIG) or b""
    document = tomlkit.parse(decode(data, INVALID, "The plan"))
    questions = document[_spelled(document, "questions")].unwrap()
    settled = document.setdefault(_spelled(document, "answers"), tomlkit.aot())
    for question, text in zip(questions, answers, strict=False):
        settled.append({"question": question, "answer": _storable(text)})
    document[_spelled(document, "questions")] = _array(questions[len(answers) :])
    write_plan(repo, run, tomlkit.dumps(document).encode(errors="replace"))


def _spelled(document: Iterable[str], key: str) -> str:
    return next((name for name in document if fold(name) == key), key)


def _array(texts: Sequence[str]) -> "Array":
    import tomlkit

    array = tomlkit.array()
    array.extend(map(_storable, texts))
    return array.multiline(bool(array))


def _storable(text: str) -> str:
    """Replace ESC, which tomlkit writes in a form of TOML 1.1 that tomllib does not read."""
    return text.replace("\x1b", "\ufffd")
