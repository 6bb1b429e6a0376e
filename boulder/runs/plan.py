"""plan.toml: its model, its first draft, and changing it without losing a person's edits."""

import hashlib
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from boulder.config import Pattern, Word
from boulder.evidence.records import headline
from boulder.evidence.statements import RunRecord
from boulder.languages import is_code, is_test
from boulder.redaction.redactor import Cleaner
from boulder.repo import limits
from boulder.repo.documents import decode, read_toml
from boulder.repo.patterns import Patterns
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.schema import TypedModel, fold, map_strings

INVALID = "plan.invalid"
_COMMENTS = {
    "criteria": "How to tell that the work is done.",
    "questions": "Open questions. Remove each once it is answered; until then it stops `execute`.",
    "files": "Files that the work likely concerns. Only a hint.",
    "allow": "The files that may change, in gitignore syntax. Empty means any unprotected file.",
    "proofs": "Acceptance commands. One counts once `boulder plan --prove` has seen it fail.",
    "research_questions": "What the research should answer. These block nothing.",
    "deliverable": "The file with the answers. It cites sources: URLs, or path:line in this repo.",
    "steps": "The work, in order.",
}
_RUNBOOK_COMMENT = 'Give each step a "run" command, and a "rollback" command that undoes it.'


def _inside_root(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/"))
    if path.startswith("/") or path.split("/")[0] in (".", ".."):
        raise ValueError("should be a file's path, from the root")
    return path


class Step(TypedModel):
    text: str = ""
    run: Word | None = None
    rollback: Word | None = None


class Plan(TypedModel):
    version: Literal[1] = 1
    steps: list[
        Annotated[Step, BeforeValidator(lambda s: {"text": s} if isinstance(s, str) else s)]
    ] = []
    files: list[str] = []
    allow: list[Pattern] = []
    criteria: list[str] = []
    questions: list[str] = []
    proofs: list[str] = []
    research_questions: list[str] = Field(default=[], alias="research_questions")
    deliverable: Annotated[Word, AfterValidator(_inside_root)] | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()

    @property
    def runbook(self) -> list[Step]:
        return [step for step in self.steps if step.run and step.run.strip()]


def parse_plan(data: bytes, source: str) -> Plan:
    return read_toml(Plan, data, INVALID, source)


def recorded_plan(record: RunRecord) -> Plan | None:
    if record.plan is None:
        return None
    return Plan.parse(record.plan, INVALID, f"The recorded plan of run {record.run}")


def written_plan(repo: Repo, run: Run) -> Plan | None:
    if run.earlier and run.earlier.is_only_source:
        return recorded_plan(run.earlier.record)
    data = repo.state.read(run.plan_path, limits.CONFIG)
    return None if data is None else parse_plan(data, run.plan_path)


def plan_of(repo: Repo, run: Run) -> Plan:
    """The written plan, or the draft when `plan` was skipped."""
    plan = written_plan(repo, run) or draft(repo, run)
    if run.profile.purpose == "research" and not plan.deliverable:
        return plan.replace(deliverable=draft(repo, run).deliverable)
    return plan


def draft(repo: Repo, run: Run) -> Plan:
    """Filled from the intake."""
    # Redacted before it is cut short or made into a file name, which would disguise a secret.
    task = headline(Cleaner(repo.root, scan=False, keep_paths=True).clean(run.task))
    proofs = [proof.command for proof in run.proofs]
    plan = Plan(files=run.files, allow=run.allow, criteria=run.criteria, proofs=proofs)
    if run.profile.purpose == "ops":
        return plan.replace(steps=[Step(text=task, run="", rollback="")])
    if run.profile.purpose == "research":
        plan = plan.replace(research_questions=[task], deliverable=_deliverable_for(task))
        steps = [*_reading(run.files), "Gather and compare sources"]
        steps.append(f"Write the answers in {plan.deliverable}")
    else:
        plan = plan.replace(files=_likely_files(repo, run))
        steps = coding_steps(task, plan.files, run)
    return plan.replace(steps=[Step(text=text) for text in steps])


def coding_steps(task: str, files: Sequence[str], run: Run) -> list[str]:
    """They name only files that may change, and ask for no test that a proof already is."""
    allowed = Patterns(run.allow or ["**"])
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
    """With a scope, the ranked files that are in it, then those that it names outright."""
    if not run.allow:
        return run.files
    allowed, protected = Patterns(run.allow), repo.protected(run)
    named = [pattern.removeprefix("./").lstrip("/") for pattern in run.allow]
    files = [*run.files, *(path for path in named if os.path.isfile(repo.root / path))]
    return [file for file in dict.fromkeys(files) if file in allowed and file not in protected]


def _reading(files: Sequence[str]) -> list[str]:
    if not files:
        return []
    return [f"Read {', '.join(files[:3])}"]


def _deliverable_for(task: str) -> str:
    words = re.findall(r"(?<!\S)([^\W\d_]{1,15})[,.:?!]?(?!\S)", task.lower())
    slug = "-".join(words[:6])[:60] or "findings"
    return f"docs/research/{slug}.md"


def to_toml(plan: Plan) -> bytes:
    import tomlkit

    document = tomlkit.document().add("version", tomlkit.item(plan.version))
    values = map_strings(plan.model_dump(exclude_none=True), _storable)
    has_commands = any(step.run is not None or step.rollback for step in plan.steps)
    if not has_commands:
        values["steps"] = [step["text"] for step in values["steps"]]
    if not plan.deliverable and not plan.research_questions:
        del values["research_questions"]
    for key, comment in _COMMENTS.items():
        if key in values:
            note = _RUNBOOK_COMMENT if key == "steps" and has_commands else comment
            item = tomlkit.item(values[key])
            if isinstance(item, tomlkit.items.Array):
                item.multiline(bool(item))
            document.add(tomlkit.nl()).add(tomlkit.comment(note)).add(key, item)
    return limits.CONFIG.check(tomlkit.dumps(document).encode(errors="replace"), "The plan")


def with_additions(data: bytes, additions: Mapping[str, Sequence[str]]) -> bytes:
    """The plan's file with more items in its lists, and all else as the person left it."""
    import tomlkit

    document = tomlkit.parse(decode(data, INVALID, "The plan"))
    for key, items in additions.items():
        written = next((name for name in document if fold(name) == key), key)
        for item in map(_storable, items):
            if item not in document.setdefault(written, tomlkit.array()):
                document[written].append(item)
    return tomlkit.dumps(document).encode(errors="replace")


def with_draft_renewed(data: bytes, before: Plan, after: Plan) -> bytes:
    """The plan's file with new steps and likely files, where it still has the drafted ones."""
    import tomlkit

    written = parse_plan(data, "The plan")
    document = tomlkit.parse(decode(data, INVALID, "The plan"))
    renewed = {}
    if written.steps == before.steps != after.steps:
        renewed["steps"] = [step.text for step in after.steps]
    if written.files == before.files != after.files:
        renewed["files"] = after.files
    for key, items in renewed.items():
        if key in document:
            array = tomlkit.array()
            array.extend(map(_storable, items))
            document[key] = array.multiline(bool(items))
    return tomlkit.dumps(document).encode(errors="replace")


def _storable(text: str) -> str:
    """tomlkit writes ESC as TOML 1.1's `\\e`, which tomllib does not read."""
    return text.replace("\x1b", "\ufffd")
