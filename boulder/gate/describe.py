"""What a record says about a piece of work. All free text in it is redacted."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.evidence.statements import FailureNote, ProofNote, Result, RunRecord, SendNote, Waiver
from boulder.handoff.outbox import Outbox
from boulder.profiles.models import Profile
from boulder.redaction.redactor import Cleaner
from boulder.repo.history import is_ancestor
from boulder.repo.tree import Tree
from boulder.runs import critic
from boulder.runs.plan import Plan, written_plan
from boulder.runs.project import Repo
from boulder.runs.recorded import proofs_in
from boulder.runs.run import Earlier, Run
from boulder.runs.scope import scope_note, work_among
from boulder.schema import timestamp
from boulder.scrutiny.proofs import edited_since, pinned_files

_MOST_FILES = 5000


@dataclass(frozen=True)
class Notes:
    decisions: Sequence[str] = ()
    lessons: Sequence[str] = ()


@dataclass(frozen=True)
class Work:
    """What is to be sealed. `earlier` is the record that it goes on from."""

    run: Run | None
    earlier: Earlier | None
    tree: Tree
    changed: list[str]


def describe(project: Repo, work: Work, notes: Notes, result: Result | None) -> RunRecord:
    """Without a result, the work is abandoned."""
    run, profile = work.run, project.profile(work.run)
    plan = _readable_plan(project, run)
    content = RunRecord(
        run=run.id if run else None,
        outcome="verified" if result else "abandoned",
        recorded_at=timestamp(),
        profile=profile.model_dump(by_alias=True, exclude={"drift", "suggestion"}),
        changed_file_count=len(work.changed),
        failed_attempts=run.failed_attempts if run else 0,
        sends=_sends(project, run),
        waivers=_waivers(work, result),
        result=result,
        **_redacted_parts(project, work, plan, notes, result),
    )
    if work.earlier:
        content = _going_on_from(work.earlier, content)
    return content.replace(lane_evidence=_lane_evidence(profile, content, run, plan))


def _readable_plan(project: Repo, run: Run | None) -> Plan | None:
    with suppress(BoulderError):  # only an abandoned run gets here with a broken plan
        return written_plan(project, run) if run else None
    return None


def _redacted_parts(
    project: Repo, work: Work, plan: Plan | None, notes: Notes, result: Result | None
) -> dict[str, Any]:
    history = project.history
    parts: dict[str, Any] = {
        "task": None,
        "branch": history and history.branch,
        "decisions": list(notes.decisions),
        "lessons": list(notes.lessons),
        "changed_files": work.changed[:_MOST_FILES],
    }
    if work.run:
        parts |= _parts_of_run(project, work, work.run, plan, result)
    has_prose = bool(work.run or notes.decisions or notes.lessons)
    cleaned: dict[str, Any] = Cleaner(project.root, scan=has_prose).clean(parts)
    if work.run:
        _restore_digests(cleaned, parts)
    return cleaned


def _parts_of_run(
    project: Repo, work: Work, run: Run, plan: Plan | None, result: Result | None
) -> dict[str, Any]:
    scopes = run.with_scope(plan.allow).scopes if plan else run.scopes
    scope = scope_note(scopes, work_among(work.changed, run)[:_MOST_FILES])
    failures = [
        FailureNote(signature=failure.signature, summary=failure.summary, files=failure.files)
        for failure in run.failures
    ]
    return {
        "task": run.task,
        "plan": plan and plan.to_json(),
        "critic_notes": [note.message for note in critic.review(project, run, plan)]
        if plan
        else [],
        "scope": scope and scope.model_dump(),
        "earlier_files": _earlier_files(project, run, work.changed)[:_MOST_FILES],
        "proofs": [note.model_dump() for note in _proofs(project, run, work.tree, result)],
        "failures": [note.model_dump() for note in failures],
    }


def _restore_digests(cleaned: dict[str, Any], parts: dict[str, Any]) -> None:
    """To the redactor, a digest may look like a secret."""
    for failure, raw in zip(cleaned["failures"], parts["failures"], strict=True):
        failure["signature"] = raw["signature"]
    for proof, raw in zip(cleaned["proofs"], parts["proofs"], strict=True):
        for file, raw_file in zip(proof["files"], raw["files"], strict=True):
            file["digest"] = raw_file["digest"]


def _proofs(project: Repo, run: Run, tree: Tree, result: Result | None) -> list[ProofNote]:
    passed = result.passes if result else {}
    # A check of the project may have the same command. The proof's own comes later.
    check_of = {digest: name for name, digest in passed.items()}
    notes = []
    for proof in run.proofs:
        note = ProofNote(
            command=proof.command,
            check=check_of.get(Check(run=proof.command).digest),
            files=pinned_files(proof),
            improved=result is not None and bool(edited_since(proof, project.root, tree)),
        )
        notes.append(note)
    return notes


def _earlier_files(project: Repo, run: Run, changed: list[str]) -> list[str]:
    """What the branch had changed before the run's base, and the run did not change again."""
    files = set(run.earlier.other_files) if run.earlier else set()
    git, history, base = project.git, project.history, run.base.commit
    point = history.nearest_branch_point if history else None
    if git and base and point and is_ancestor(git, point, base):
        below = git.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", point, base)
        files.update(set(work_among(below, run)).difference(changed))
    return sorted(files)


def _sends(project: Repo, run: Run | None) -> list[SendNote]:
    if run is None:
        return []
    return [
        SendNote(id=sent.id, adapter=sent.adapter, lane=sent.lane, outcome=sent.outcome)
        for sent in Outbox(project.workspace).attempts()
        if sent.run == run.id
    ]


def _waivers(work: Work, result: Result | None) -> list[Waiver]:
    """Scrutiny tells which are still needed. Where it did not run, all of them stay."""
    if result is None:
        return []
    if result.scrutiny:
        return result.waivers
    of_run = work.run.waivers if work.run else []
    recorded = work.earlier.record.waivers if work.earlier else []
    return _once([*recorded, *of_run, *result.waivers])


def _going_on_from(earlier: Earlier, content: RunRecord) -> RunRecord:
    before = earlier.record
    failures = {failure.signature: failure for failure in [*before.failures, *content.failures]}
    sends = {send.id: send for send in [*before.sends, *content.sends]}
    ran = {proof.command for proof in content.proofs}
    not_run = [p.replace(check=None) for p in proofs_in(before) if p.command not in ran]
    return content.replace(
        supersedes=earlier.id,
        decisions=_once([*before.decisions, *content.decisions]),
        lessons=_once([*before.lessons, *content.lessons]),
        failures=list(failures.values()),
        sends=list(sends.values()),
        proofs=[*content.proofs, *not_run] if content.run else [],
    )


def _once(items: Iterable[Any]) -> list[Any]:
    kept = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def _lane_evidence(
    profile: Profile, content: RunRecord, run: Run | None, plan: Plan | None
) -> dict[str, dict[str, str]]:
    """Evidence under a name of a team's own is present if a check of that name passed."""
    kinds = {
        ("repo-context", "context-summary"): run,
        ("planning-packet", "plan-summary", "critic-notes"): plan,
        ("execution-packet", "handoff-packet"): content.sends,
        ("execution-result", "work-result"): content.changed_files
        or (run and run.runbook.finished),
        ("verification-report",): content.result,
        ("compound-ledger",): content.failures or content.lessons,
        ("decision-log",): content.decisions,
    }
    present = {name for names, exists in kinds.items() if exists for name in names}
    present |= set(content.result.passed_tests if content.result else [])
    return {
        name: {kind: "present" if kind in present else "absent" for kind in lane.evidence_required}
        for name, lane in profile.lanes.by_name.items()
    }
