"""What a record says about a piece of work. All free text in it is redacted."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.evidence.statements import FailureNote, ProofNote, Result, RunRecord, SendNote, Waiver
from boulder.evidence.store import committed_records
from boulder.gate.review import once
from boulder.handoff.outbox import Outbox
from boulder.profiles.models import Profile
from boulder.redaction.known import occurrences
from boulder.repo.fingerprints import edits_by_file, file_digests
from boulder.repo.history import is_ancestor
from boulder.repo.tree import Scanner, Tree
from boulder.runs import critic
from boulder.runs.plan import Plan, written_plan
from boulder.runs.recorded import authors_keys, proofs_in
from boulder.runs.repo import Repo
from boulder.runs.rewrites import recorded_rewrites
from boulder.runs.run import EarlierRecord, Run
from boulder.runs.scope import scope_note, work_among
from boulder.schema import timestamp
from boulder.scrutiny.proofs import edited_since, pinned_files

_MOST_FILES = 5000


def describe(
    repo: Repo,
    run: Run | None,
    tree: Tree,
    changed: list[str],
    result: Result | None = None,
    decisions: Sequence[str] = (),
    lessons: Sequence[str] = (),
    earlier: EarlierRecord | None = None,
) -> RunRecord:
    """Return the record of some work, superseding `earlier`. With no result it is abandoned."""
    profile, history, plan = repo.profile(run), repo.history, None
    with suppress(BoulderError):  # only an abandoned run gets here with a broken plan
        plan = written_plan(repo, run) if run else None
    texts: dict[str, Any] = {
        "task": None,
        "branch": history and history.branch,
        "decisions": list(decisions),
        "lessons": list(lessons),
        "changed_files": changed[:_MOST_FILES],
    }
    if run:
        texts |= _texts_of_run(repo, run, plan, changed)
        texts["proofs"] = [note.model_dump() for note in _proofs(repo, run, tree, result)]
    content = RunRecord(
        run=run.id if run else None,
        outcome="verified" if result else "abandoned",
        recorded_at=timestamp(),
        profile=profile.model_dump(by_alias=True, exclude={"drift", "suggestion"}),
        changed_file_count=len(changed),
        failed_attempts=run.failed_attempts if run else 0,
        sends=_sends(repo, run) if run else [],
        waivers=_waivers(run, earlier, result) if result else [],
        unseen_rewrites=recorded_rewrites(repo, run) if run else [],
        result=result,
        **_redacted(repo, run, texts, scan=bool(run or decisions or lessons)),
    )
    if earlier:
        content = _going_on_from(earlier, content)
    return content.replace(lane_evidence=_lane_evidence(profile, content, run, plan))


def with_file_digests(
    repo: Repo, scanner: Scanner, content: RunRecord, tree: Tree, paths: list[str]
) -> RunRecord:
    """Add the digests by which the gate knows how a run left the files under `require-run`.

    Where the branch had edited a file outside any run, they cover only this run's own edits.
    """
    git, start = scanner.git, content.change.base if content.change else None
    bare = _edited_without_a_run(repo, scanner, start, paths) if start else []
    whole = [path for path in paths if path not in bare]
    found = file_digests(git, [each.base for each in content.changes], tree, whole)
    digests = [digest for each in found.values() for digest in each]
    if start and bare:
        digests += [d for path, d in edits_by_file(git, start, tree.id).items() if path in bare]
    return content.replace(file_digests=sorted(digests))


def _edited_without_a_run(repo: Repo, scanner: Scanner, start: str, paths: list[str]) -> list[str]:
    """Return the paths that the branch had changed by `start`, and not as a run left them."""
    git, point = scanner.git, repo.history.nearest_branch_point if repo.history else None
    if point is None or point == start or not is_ancestor(git, point, start):
        return []
    before = scanner.of_commit(start)
    edited = sorted(set(paths).intersection(before.differences(repo.tree_at(point))))
    unmerged = set(repo.records.ids()).difference(committed_records(git, point))
    records = repo.records.some(unmerged, authors_keys(git, point))
    runs = [r.work for r in records if r.status == "trusted" and r.result and r.work and r.work.run]
    known = file_digests(git, [point], before, edited)
    return [path for path in edited if not any(_has_left(run, path, known[path]) for run in runs)]


def _has_left(run: RunRecord, path: str, digests: set[str]) -> bool:
    if run.file_digests is None:  # an earlier release names only the files
        return path in run.changed_files
    return not digests.isdisjoint(run.file_digests)


def _texts_of_run(repo: Repo, run: Run, plan: Plan | None, changed: list[str]) -> dict[str, Any]:
    scopes = run.with_scope(plan.allow).scopes if plan else run.scopes
    scope = scope_note(scopes, work_among(changed, run)[:_MOST_FILES])
    notes = critic.review(repo, run, plan) if plan else []
    failures = [
        FailureNote(signature=failure.signature, summary=failure.summary, files=failure.files)
        for failure in run.failures
    ]
    return {
        "task": run.task,
        "workflow": run.workflow,
        # A marker would name no file. The count shows that the list is not whole.
        "changed_files": [path for path in changed if not _holds_a_value(path, run)][:_MOST_FILES],
        "plan": plan and plan.to_json(),
        "critic_notes": [note.message for note in notes],
        "scope": scope and scope.model_dump(),
        "earlier_files": _earlier_files(repo, run, changed)[:_MOST_FILES],
        "failures": [note.model_dump() for note in failures],
        "rounds": [each.model_dump() for each in run.rounds],
    }


def _holds_a_value(path: str, run: Run) -> bool:
    return any(any(occurrences(value, path)) for value in run.private_values)


def _redacted(repo: Repo, run: Run | None, texts: dict[str, Any], *, scan: bool) -> dict[str, Any]:
    """Redact all but the digests, which may look like secrets."""
    cleaned: dict[str, Any] = repo.cleaner(run, scan=scan).clean(texts)
    for failure, raw in zip(cleaned.get("failures", []), texts.get("failures", []), strict=True):
        failure["signature"] = raw["signature"]
    for proof, raw in zip(cleaned.get("proofs", []), texts.get("proofs", []), strict=True):
        for file, raw_file in zip(proof["files"], raw["files"], strict=True):
            file["digest"] = raw_file["digest"]
    return cleaned


def _sends(repo: Repo, run: Run) -> list[SendNote]:
    return [
        SendNote(id=sent.id, adapter=sent.adapter, lane=sent.lane, outcome=sent.outcome)
        for sent in Outbox(repo).attempts()
        if sent.run == run.id
    ]


def _waivers(run: Run | None, earlier: EarlierRecord | None, result: Result) -> list[Waiver]:
    """Return the waivers that scrutiny still needed, or all of them if it did not run."""
    if result.scrutiny:
        return result.waivers
    recorded = earlier.record.waivers if earlier else []
    return once([*recorded, *(run.waivers if run else []), *result.waivers], repr)


def _proofs(repo: Repo, run: Run, tree: Tree, result: Result | None) -> list[ProofNote]:
    passed = result.passes if result else {}
    # A check of the project may have the same command. The proof's own comes later.
    check_of = {digest: name for name, digest in passed.items()}
    notes = []
    for proof in run.proofs:
        note = ProofNote(
            command=proof.command,
            check=check_of.get(Check(run=proof.command).digest),
            files=pinned_files(proof),
            improved=result is not None and bool(edited_since(proof, repo.root, tree)),
        )
        notes.append(note)
    return notes


def _earlier_files(repo: Repo, run: Run, changed: list[str]) -> list[str]:
    """Return what the branch had changed before the run's base, and the run left alone."""
    files = set(run.earlier.other_files) if run.earlier else set()
    git, history, base = repo.git, repo.history, run.base.commit
    point = history.nearest_branch_point if history else None
    if git and base and point and is_ancestor(git, point, base):
        below = git.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", point, base)
        files.update(set(work_among(below, run)).difference(changed))
    return sorted(files)


def _going_on_from(earlier: EarlierRecord, content: RunRecord) -> RunRecord:
    """Return the record with the notes, failures, sends and proofs of the one it supersedes."""
    before = earlier.record
    failures = {failure.signature: failure for failure in [*before.failures, *content.failures]}
    sends = {send.id: send for send in [*before.sends, *content.sends]}
    ran = {proof.command for proof in content.proofs}
    not_run = [p.replace(check=None) for p in proofs_in(before) if p.command not in ran]
    return content.replace(
        supersedes=earlier.id,
        decisions=once([*before.decisions, *content.decisions]),
        lessons=once([*before.lessons, *content.lessons]),
        failures=list(failures.values()),
        sends=list(sends.values()),
        rounds=once([*before.rounds, *content.rounds]),
        proofs=[*content.proofs, *not_run] if content.run else [],
    )


def _lane_evidence(
    profile: Profile, content: RunRecord, run: Run | None, plan: Plan | None
) -> dict[str, dict[str, str]]:
    """Return which evidence each lane has. A team's own kind needs a passed check of its name."""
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
