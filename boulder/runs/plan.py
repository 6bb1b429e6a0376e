"""A run's plan.toml: its model, its first draft, and changes that keep a person's edits."""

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
from boulder.repo.patterns import Scope
from boulder.runs.repo import Repo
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


def _step_from_text(step: object) -> object:
    return {"text": step} if isinstance(step, str) else step


class Step(TypedModel):
    """A step of the work. In an ops run it has commands."""

    text: str = ""
    run: Word | None = None
    rollback: Word | None = None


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
        spelled = next((name for name in document if fold(name) == key), key)
        for item in map(_storable, items):
            if item not in document.setdefault(spelled, tomlkit.array()):
                document[spelled].append(item)
    renewed = {}
    if written.steps == old_draft.steps != new_draft.steps:
        renewed["steps"] = [step.text for step in new_draft.steps]
    if written.files == old_draft.files != new_draft.files:
        renewed["files"] = new_draft.files
    for key in renewed.keys() & document.keys():
        array = tomlkit.array()
        array.extend(map(_storable, renewed[key]))
        document[key] = array.multiline(bool(array))
    return tomlkit.dumps(document).encode(errors="replace")


def _storable(text: str) -> str:
    """Replace ESC, which tomlkit writes in a form of TOML 1.1 that tomllib does not read."""
    return text.replace("\x1b", "\ufffd")
