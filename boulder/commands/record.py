"""The `record` verb: seal what was asked, planned, sent, changed and verified."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any

from boulder.commands.command import Call, command
from boulder.commands.report import Report, faint, verdict
from boulder.commands.status import with_next_step
from boulder.errors import BoulderError, named
from boulder.evidence.keys import signing_key, why_no_key
from boulder.evidence.records import sign
from boulder.evidence.statements import Change, RunRecord, statement
from boulder.evidence.store import distrust
from boulder.gate.describe import describe, with_file_digests
from boulder.gate.summary import pull_request_page
from boulder.handoff import applying
from boulder.repo.fingerprints import fingerprint
from boulder.repo.git import Git
from boulder.repo.tree import Tree, scanning
from boulder.repo.workspace import Workspace
from boulder.runs.base import base_of, policy_at
from boulder.runs.plan import plan_of
from boulder.runs.recorded import recorded_work, resumed_run
from boulder.runs.repo import Repo, no_run
from boulder.runs.required import Required
from boulder.runs.results import passing_result
from boulder.runs.run import Run
from boulder.runs.scope import changed_work, check_scope

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sealed:
    """A record that has just been written, and what its author should know of it."""

    id: str
    path: str
    tree: str
    record: RunRecord
    unsigned: str | None  # why it has no signature
    untrusted: str | None = None  # why the repo will not accept its signature
    strays: Sequence[str] = ()  # files that would change the tree if they were committed


@command("record")
def record(
    call: Call,
    *,
    decision: Annotated[Sequence[str], "TEXT", "What was decided, and why."] = (),
    lesson: Annotated[Sequence[str], "TEXT", "What later work on these files should know."] = (),
    abandon: Annotated[bool, "Record the run as given up."] = False,
) -> Report:
    """Seal the verified change in a signed record, and close the run."""
    repo = call.repo
    sealed = seal_abandoned(repo, decision, lesson) if abandon else seal(repo, decision, lesson)
    page = pull_request_page(repo, sealed.record, None)
    report = Report(sealed_json(sealed, page)).field("tree", sealed.tree)
    return with_next_step(with_record(report, repo, sealed, page), repo)


def seal(repo: Repo, decisions: Sequence[str] = (), lessons: Sequence[str] = ()) -> Sealed:
    """Record the open run, else the branch's recorded work again, else the bare change.

    It refuses unless the present tree has a complete, passing result.
    """
    with repo.state.lock(), scanning(repo.root, repo.outputs, keep_content=True) as scanner:
        if run := repo.open_run():
            applying.recover(repo, run)
        tree = scanner.snapshot()
        if run:
            earlier, base = run.earlier, run.base.commit
            changed = tree.differences(repo.base_tree(run))
        else:
            work = recorded_work(repo, lambda: tree)
            run = resumed_run(repo, work)
            earlier, base = (work.earlier, work.base) if work else (None, base_of(repo, None))
            changed = tree.differences(scanner.of_commit(base)) if base else tree.paths

        verified = passing_result(repo, tree, Required(repo, run))
        if run:
            _hold_to_plan(repo, run, tree)
        content = describe(repo, run, tree, changed, verified.result, decisions, lessons, earlier)
        content = _with_fingerprints(repo, scanner.git, content, base, tree)
        if run and (paths := policy_at(repo, base).needing_a_run(changed)):
            content = with_file_digests(repo, scanner, content, tree, paths)

        # Signing over an unsigned result would vouch for a file that anything could have written.
        sealed = _write(repo, run, tree, content, may_sign=verified.status == "trusted")
        return replace(
            sealed,
            strays=scanner.strays() if repo.git else (),
            untrusted=None if sealed.unsigned else distrust(repo.state, repo.git),
        )


def seal_abandoned(
    repo: Repo, decisions: Sequence[str] = (), lessons: Sequence[str] = ()
) -> Sealed:
    """Record the open run as given up, so that what it sent and learned still counts."""
    with repo.state.lock():
        run = repo.runs.current()
        if run is None:
            raise no_run()
        tree = base = repo.base_tree(run)
        with suppress(BoulderError):  # a half-done merge must not trap a run
            tree = repo.snapshot()
        # It supersedes no record: giving up more work does not take back what was verified.
        content = describe(repo, run, tree, tree.differences(base), None, decisions, lessons)
        return _write(repo, run, tree, content, may_sign=True)


def _hold_to_plan(repo: Repo, run: Run, tree: Tree) -> None:
    plan, changed = plan_of(repo, run), changed_work(repo, run, tree)
    check_scope(repo, run, plan, changed)
    if run.profile.purpose == "ops" and not plan.runbook and not changed:
        what = "This ops run has no step and no change, so nothing of it was verified."
        fix = 'Give a step a "run" command, or give it up: boulder record --abandon'
        raise BoulderError("evidence.missing", f"{what} {fix}")


def _with_fingerprints(
    repo: Repo, git: Git, content: RunRecord, base: str | None, tree: Tree
) -> RunRecord:
    """Add the fingerprints by which the audit knows the change after a rebase or a squash."""
    history = repo.history
    if history is None or history.head is None:
        return content

    def change_since(commit: str) -> Change | None:
        found = fingerprint(git, commit, tree.id)
        if found is None:
            return None
        commits = int(git.run("rev-list", "--count", f"{commit}..HEAD"))
        return Change(base=commit, commits=commits, **found._asdict())

    on_branch = [change_since(point) for point in history.branch_points if point != base]
    return content.replace(
        change=change_since(base) if base else None,
        branch_changes=[change for change in on_branch if change],
    )


def _write(
    repo: Repo, run: Run | None, tree: Tree, content: RunRecord, *, may_sign: bool
) -> Sealed:
    """Sign and store the record, and close its run."""
    key = signing_key()
    signed = sign(statement(tree, content), key if may_sign else None)
    path = repo.records.add(signed)
    _log.debug("record %s: run %s, supersedes %s", signed.id, content.run, content.supersedes)
    if run and not run.is_rebuilt:
        # A run that was only resumed keeps its stored base, which its position goes by.
        stored = repo.runs.find(run.id) or run
        stage = "recorded" if content.result else "abandoned"
        repo.runs.close(stored.replace(stage=stage, sealed_as=signed.id, earlier=None))
    unsigned = None
    if key is None:
        unsigned = why_no_key()
    elif not may_sign:
        unsigned = "your key did not sign its result; run `boulder verify --record`"
    return Sealed(signed.id, path, tree.id, content, unsigned)


def sealed_json(sealed: Sealed, page: str) -> dict[str, Any]:
    return {
        "id": sealed.id,
        "path": sealed.path,
        "tree": sealed.tree,
        "outcome": sealed.record.outcome,
        "signed": sealed.unsigned is None,
        "untrusted": sealed.untrusted,
        "supersedes": sealed.record.supersedes,
        "strays": list(sealed.strays),
        "pullRequest": page,
    }


def with_record(report: Report, workspace: Workspace, sealed: Sealed, page: str) -> Report:
    """Add a new record to a report, with its warnings and the reviewer's page in Markdown."""
    report.field("recorded", verdict(sealed.record.outcome))
    report.field("record", workspace.shown(sealed.path))
    if sealed.record.supersedes:
        report.field("supersedes", sealed.record.supersedes[:12])
    if sealed.untrusted:
        report.notes([sealed.untrusted])
    if sealed.unsigned:
        report.notes([f"The record is unsigned: {sealed.unsigned}."])
    if sealed.strays:
        what = f"Committing these would change the tree: {named(list(sealed.strays), 3)}."
        report.notes([f"{what} Put them in .gitignore, then verify and record again."])
    if sealed.record.outcome == "abandoned":
        return report
    report.gap().line(faint("For the pull request:")).gap()
    return report.block(page, indent="")
