"""Working out the fence, by the same rules that `execute` and `record` hold a change to."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from boulder.errors import BoulderError
from boulder.repo.root import Workspace
from boulder.runs.base import base_of, policy_at
from boulder.runs.fence import FENCE_FILE, Fence, checksums, keep_fence, kept_fence
from boulder.runs.plan import INVALID, Plan, plan_of
from boulder.runs.project import Repo
from boulder.runs.run import Run
from boulder.runs.scope import implied_files

_log = logging.getLogger(__name__)


def new_fence(root: Path) -> Fence:
    """The checksums come first, so that an edit made meanwhile leaves the file out of date."""
    repo = Repo(Workspace(root, root))
    run_files = _files_of(repo.runs.current())
    sources = checksums(root, run_files)
    run = repo.runs.current()
    fence = _fence(repo, run)
    if _files_of(run) == run_files:
        fence.translate()
        keep_fence(root, fence, run_files, sources)
    _log.debug("a new fence: %d patterns in scope", len(fence.allow))
    return fence


def mend_fence(root: Path) -> None:
    """After a verb, to spare the next hook the work. A repo without hooks has no fence to mend."""
    if os.path.exists(root / FENCE_FILE) and kept_fence(root) is None:
        begin_fence(root)


def begin_fence(root: Path) -> None:
    with suppress(BoulderError, OSError):  # the next hook tries again
        new_fence(root)


def _files_of(run: Run | None) -> list[str]:
    if run is None:
        return []
    return [f"{run.folder}/run.json", run.plan_path]


def _fence(repo: Repo, run: Run | None) -> Fence:
    policy, outputs = policy_at(repo, base_of(repo, run)), repo.outputs
    protected = [policy.base.protected, policy.change.protected]
    fence = Fence(protected, None, [], [], list(outputs.reports), list(outputs.ignored), {})
    if run is None:
        return fence
    plan = _readable_plan(repo, run)
    other_work = run.earlier.other_files if run.earlier else []
    return fence._replace(
        protected=[*protected, run.protected],
        plan_path=run.plan_path,
        allow=plan.allow,
        excused=sorted({*implied_files(run, plan), *run.inputs, *other_work}),
    )


def _readable_plan(repo: Repo, run: Run) -> Plan:
    """A broken plan sets no scope, and leaves the rest of the fence standing."""
    try:
        return plan_of(repo, run)
    except BoulderError as error:
        if error.id != INVALID:
            raise
        return Plan()
