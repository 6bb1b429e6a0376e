"""Making a run of recorded work again, so that a later fix is held to its scope and proofs."""

from collections.abc import Callable
from contextlib import suppress

from boulder.config.project import Check
from boulder.errors import BoulderError
from boulder.evidence.statements import ProofNote, RunRecord
from boulder.profiles.models import Profile
from boulder.repo.history import tree_ids
from boulder.repo.tree import Tree
from boulder.runs import place as places
from boulder.runs.carried import RecordedWork, recorded_work
from boulder.runs.plan_file import recorded_plan, to_toml
from boulder.runs.project import Repo
from boulder.runs.run import Base, FinishedStep, Proof, Run, Runbook
from boulder.schema import is_name


def recorded_run(repo: Repo, snapshot: Callable[[], Tree]) -> Run | None:
    """The run of the branch's recorded work, on its present base. It stays closed."""
    return run_of(repo, recorded_work(repo, snapshot))


def run_of(repo: Repo, work: RecordedWork | None) -> Run | None:
    if work is None or repo.git is None or not is_name(work.earlier.record.run or ""):
        return None
    base = Base(commit=work.base, tree=tree_ids(repo.git, [work.base])[0])
    local = work.local
    # The local run has the text as it was typed. It is out of date once a teammate has sealed.
    if local and local.sealed_as in (None, work.earlier.id):
        return local.replace(base=base, earlier=work.earlier, protected=repo.config.protected)
    earlier = work.earlier.replace(is_only_source=True)
    return _rebuilt(repo, earlier.record, base).replace(earlier=earlier)


def reopen(repo: Repo) -> Run | None:
    """Open the run of the branch's recorded work again, if there is any."""
    with repo.state.lock():
        run = recorded_run(repo, repo.snapshot)
        history = repo.history
        if history is None or run is None or run.earlier is None or run.base.commit is None:
            return None
        if run.earlier.is_only_source and (plan := recorded_plan(run.earlier.record)):
            repo.state.write(run.plan_path, to_toml(plan))
        base = repo.tree_at(run.base.commit)
        run = run.replace(
            stage="plan",
            base=run.base.replace(tree=base.id),
            place=places.above(run.base.commit, history),
            earlier=run.earlier.replace(is_only_source=False),
        )
        repo.runs.open(run, base)
        return run


def proofs_in(record: RunRecord) -> list[ProofNote]:
    """An earlier release's record has its proofs only as checks."""
    if record.proofs or record.result is None:
        return record.proofs
    checks = {check.name: check for check in record.result.configuration}
    names = [f"proof-{number}" for number in range(1, len(checks) + 1)]
    return [
        ProofNote(command=checks[name].annotations.command, check=name)
        for name in names
        if name in checks
    ]


def _rebuilt(repo: Repo, record: RunRecord, base: Base) -> Run:
    plan = recorded_plan(record)
    steps = plan.runbook if plan else []
    scopes = []
    if record.scope:
        scopes = [record.scope.planned, *(each.allow for each in record.scope.widenings)]
    return Run(
        id=record.run or "",
        stage="recorded",
        task=record.task or "",
        criteria=plan.criteria if plan else [],
        friction="medium",
        profile=_profile(repo, record),
        base=base,
        protected=repo.config.protected,
        files=plan.files if plan else [],
        proofs=_runnable_proofs(record),
        runbook=Runbook(finished=[FinishedStep(run=s.run or "", duration_ms=0) for s in steps]),
        waivers=record.waivers,
        failed_attempts=record.failed_attempts,
        scopes=scopes,
    )


def _profile(repo: Repo, record: RunRecord) -> Profile:
    with suppress(BoulderError):  # a later release may have written it
        return Profile.parse(record.profile, "run.invalid", "The record's profile")
    return repo.profile(None)


def _runnable_proofs(record: RunRecord) -> list[Proof]:
    """A command that the redactor changed is not the one that was seen to fail."""
    passed = record.result.passes if record.result else {}
    return [
        Proof(
            command=note.command,
            files={file.path: file.digest for file in note.files if not file.inline},
            inline={file.path: file.digest for file in note.files if file.inline},
        )
        for note in proofs_in(record)
        if note.command.strip() and passed.get(note.check or "") == Check(run=note.command).digest
    ]
