"""The local critic: what is weak in a plan, and whether that stops the work."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from boulder.errors import BoulderError, named
from boulder.languages import is_code, is_test, language_of
from boulder.repo.patterns import ProtectedFromChange, Scope, is_protected
from boulder.runs.lessons import Lesson, lessons_on
from boulder.runs.plan import Plan
from boulder.runs.repo import Repo
from boulder.runs.run import Run
from boulder.runs.scope import protected_from
from boulder.schema import Model

_BLOCKING_AT_MEDIUM = ("critic.protected_scope", "critic.open_question")
_DOCS = re.compile(r"(?i)(?:^|[/_-])(?:docs?|documentation)(?:/|\**$)")

Found = Iterator[tuple[str, str]]


class Note(Model):
    id: str
    message: str
    blocks: bool


def review(repo: Repo, run: Run, plan: Plan) -> list[Note]:
    """Return the notes on a plan. The run's friction decides which of them block."""
    found = [
        *_on_intent(plan, run),
        *_on_scope(repo.root, plan, protected_from(repo, run)),
        *_on_history(plan, lessons_on(repo, [*run.files, *plan.files])),
    ]
    if run.profile.purpose == "ops":
        found += _on_runbook(plan)
    elif run.profile.purpose != "research":
        found += _on_code(plan, run)
    if run.critique and run.critique.plan_digest == plan.digest:
        found += [("critic.outside", note) for note in run.critique.notes]
    blocking = {"low": (), "medium": _BLOCKING_AT_MEDIUM, "high": [kind for kind, _ in found]}
    return [Note(id=k, message=text, blocks=k in blocking[run.friction]) for k, text in found]


def refuse_if_blocked(repo: Repo, run: Run, plan: Plan) -> None:
    if reasons := [note.message for note in review(repo, run, plan) if note.blocks]:
        more = f" And {len(reasons) - 5} more." if len(reasons) > 5 else ""
        fix = f"Run `boulder plan`, and settle this in {repo.shown(run.plan_path)}."
        if plan.questions:
            fix = f"Answer with `boulder plan --answer TEXT`, or edit {repo.shown(run.plan_path)}."
        raise BoulderError("plan.blocked", f"{' '.join(reasons[:5])}{more} {fix}")


def is_blocked(repo: Repo, run: Run, plan: Plan) -> bool:
    return any(note.blocks for note in review(repo, run, plan))


def _on_intent(plan: Plan, run: Run) -> Found:
    if not plan.criteria:
        yield "critic.no_criteria", "The plan has no acceptance criteria."
    for question in plan.questions:
        yield "critic.open_question", f"Open question: {question}"
    if run.friction == "high" and not run.proofs:
        yield "critic.no_proof", "High friction needs a proof: boulder plan --prove COMMAND."


def _on_scope(root: Path, plan: Plan, protected: ProtectedFromChange) -> Found:
    allowed = Scope(plan.allow)
    if "any-file" in allowed and "any/folder/file.any" in allowed:
        yield "critic.unbounded_scope", "The scope allows every file."
    if risky := [p for p in plan.allow if p[0] != "!" and _names_protected(root, p, protected)]:
        yield "critic.protected_scope", f"The scope names protected paths: {named(risky)}."


def _names_protected(root: Path, pattern: str, protected: ProtectedFromChange) -> bool:
    """Tell whether a pattern names a protected path. A name with a dot may be a mere file's."""
    if "." in pattern.rpartition("/")[2] and not os.path.isdir(f"{root}/{pattern}"):
        return pattern in protected
    return is_protected(pattern, protected)


def _on_history(plan: Plan, lessons: Sequence[Lesson]) -> Found:
    said = " ".join([*plan.criteria, *(step.text for step in plan.steps)])
    for lesson in lessons:
        if lesson.kind == "repeated-failure" and lesson.text not in said:
            what = f'"{lesson.text}" has recurred in {lesson.runs} runs.'
            yield "critic.recurring_failure", f"{what} Quote it in a step that deals with it."


def _on_code(plan: Plan, run: Run) -> Found:
    if not plan.allow:
        yield "critic.empty_scope", "The scope is empty, so any unprotected file may change."
    paths = [pattern for pattern in plan.allow if pattern[0] != "!"] or plan.files
    # A pattern such as src/** has no language, and may hold code.
    has_code = any(is_code(p) or not (language_of(p) or _DOCS.search(p)) for p in paths)
    allowed = Scope(plan.allow)
    may_change = [*paths, *(file for file in plan.files if file in allowed)]
    if has_code and not run.proofs and not any(map(is_test, may_change)):
        yield "critic.no_test", "The plan changes code, but no test."


def _on_runbook(plan: Plan) -> Found:
    if not plan.runbook:
        yield "critic.no_commands", 'No step has a "run" command.'
    for number, step in enumerate(plan.runbook, 1):
        if "rollback" not in step.commands:
            yield "critic.no_rollback", f"Step {number} has no rollback."
