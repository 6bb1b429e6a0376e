"""A run: one task on its way through the five verbs."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import model_validator

from boulder.checks.outcomes import Failure
from boulder.errors import BoulderError, wrong_usage
from boulder.evidence.statements import RunRecord, Waiver
from boulder.profiles.models import Profile
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.tree import Tree
from boulder.repo.workspace import RUNS, State
from boulder.runs import place as places
from boulder.runs.history import History, Lookout
from boulder.runs.place import Place
from boulder.schema import Model, Name, is_name

Friction = Literal["low", "medium", "high"]
Stage = Literal["intake", "plan", "execute", "verify", "recorded", "abandoned"]

_TIME_IN_ID = "%Y%m%d-%H%M%S"


class Base(Model):
    """Where the change began. `commit` is None outside git, and before the first commit.

    Only a run that has no place, from an earlier release, has a `reflog_mark`.
    """

    commit: str | None
    tree: str
    reflog_mark: str = ""


class Proof(Model):
    """A command that was seen to fail, and the `tests` that failed in it.

    `files` has the blob of each test file as it was then. For a file that holds code too, `inline`
    has a digest of its tests. `hollow` is how many of them checked nothing, where that is known.
    """

    command: str
    files: dict[str, str]
    inline: dict[str, str] = {}
    tests: list[str] = []
    hollow: int | None = None

    @property
    def pinned(self) -> list[str]:
        return [*self.files, *self.inline]


class Critique(Model):
    """An outside critic's notes, which hold until the plan changes."""

    plan_digest: str
    notes: list[str]


class FinishedStep(Model):
    run: str
    duration_ms: int


class Runbook(Model):
    """How far a runbook has got.

    The commands that were last shown, and those that a person let run, are kept as digests.
    A command that has begun and not passed is named in `started`. The last step that was tried and
    did not finish has its command in `unfinished`, or an empty one if that is not known.
    """

    shown: str = ""
    approved: str = ""
    finished: list[FinishedStep] = []
    unfinished: str | None = None
    started: str | None = None
    rolling_back: bool = False

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: object) -> object:
        """Earlier releases noted no failed step. It is the one at which an approved run stopped."""
        if not isinstance(data, dict) or "unfinished" in data:
            return data
        has_run = data.get("approved") or data.get("started")
        return data | {"unfinished": "" if has_run and not data.get("rollingBack") else None}

    @property
    def applied(self) -> list[FinishedStep]:
        """The finished steps, without one whose rollback has begun."""
        if self.started == f"rollback-{len(self.finished)}":
            return self.finished[:-1]
        return self.finished


class Awaited(Model):
    """The outside adapter that a lane has left its work to, and since when."""

    lane: str
    adapter: str
    since: str


class Earlier(Model):
    """The record whose work goes on. `other_files` are those of the branch's other work.

    `is_only_source` means that the run was rebuilt from it, and has no plan file here.
    """

    id: str
    record: RunRecord
    other_files: list[str] = []
    is_only_source: bool = False


class Run(Model):
    """`inputs` are untracked files that a task, plan or reply came from: no part of the work.

    `scopes` are the plan's `allow` lists, in the order in which they held. `place` is None outside
    git. `sealed_as` is the id of its last record.
    """

    version: Literal[1] = 1
    id: Name
    stage: Stage = "intake"
    task: str
    criteria: list[str]
    friction: Friction
    profile: Profile
    base: Base
    protected: list[str]
    files: list[str]
    inputs: list[str] = []
    allow: list[str] = []
    proofs: list[Proof] = []
    critique: Critique | None = None
    runbook: Runbook = Runbook()
    failures: list[Failure] = []
    last_failures: list[Failure] = []
    waivers: list[Waiver] = []
    failed_attempts: int = 0
    scopes: list[list[str]] = []
    awaited: Awaited | None = None
    place: Place | None = None
    earlier: Earlier | None = None
    sealed_as: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _migrate_baseline(cls, data: object) -> object:
        """Drop an earlier release's switch for scrutiny, which every run now gets."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if key != "baseline"}

    @property
    def folder(self) -> str:
        return f"{RUNS}/{self.id}"

    @property
    def plan_path(self) -> str:
        return f"{self.folder}/plan.toml"

    @property
    def is_open(self) -> bool:
        return self.stage not in ("recorded", "abandoned")

    @property
    def is_here(self) -> bool:
        return self.place is None or self.place.is_here

    @property
    def branch(self) -> str | None:
        return self.place.branch if self.place else None

    @property
    def opened(self) -> float:
        """In seconds since the epoch."""
        with suppress(ValueError):
            moment = datetime.strptime(self.id.rpartition("-")[0], _TIME_IN_ID)
            return moment.replace(tzinfo=UTC).timestamp()
        return float("inf")

    def has_begun(self, changed: Collection[str]) -> bool:
        """A proof's test is written before the work, so it is not yet the work."""
        return not set(changed) <= {path for proof in self.proofs for path in proof.files}

    def after_verify(self, failed: bool, found: list[Failure], waivers: list[Waiver]) -> "Run":
        failures = {failure.signature: failure for failure in [*self.failures, *found]}
        return self.replace(
            stage="verify" if self.is_open else self.stage,
            awaited=None,
            failed_attempts=self.failed_attempts + failed,
            failures=list(failures.values()),
            last_failures=found,
            waivers=[*self.waivers, *(waiver for waiver in waivers if waiver not in self.waivers)],
        )

    def with_scope(self, allow: list[str]) -> "Run":
        """A plan sets no scope until it first lists something."""
        if allow == (self.scopes[-1] if self.scopes else []):
            return self
        return self.replace(scopes=[*self.scopes, allow])


def new_run_id() -> str:
    return f"{datetime.now(UTC):{_TIME_IN_ID}}-{os.urandom(3).hex()}"


def friction_level(typed: str | None) -> Friction:
    levels: tuple[Friction, ...] = get_args(Friction)
    for level in levels:
        if (typed or "medium").lower() == level:
            return level
    raise wrong_usage("--friction takes low, medium or high.")


_INVALID = "run.invalid"
_LAST = f"{RUNS}/current"
_OPEN = f"{RUNS}/open.json"


class _OpenRuns(Model):
    version: Literal[1] = 1
    runs: list[Name] = []


@dataclass(frozen=True)
class Runs:
    state: State
    lookout: Lookout | None

    def current(self) -> Run | None:
        """The run that is open on this branch."""
        return _newest_here(self._all_open())

    def parked(self) -> list[Run]:
        """The runs that are open on other branches."""
        runs = self._all_open()
        current = _newest_here(runs)
        return [run for run in runs if run is not current]

    def latest(self) -> Run | None:
        """The open run, or else the last one that was closed."""
        if run := self.current():
            return run
        runs = map(self._readable, [self._last_id(), *reversed(self.state.names(RUNS))])
        return next((run for run in runs if run and not run.is_open), None)

    def last(self) -> Run | None:
        """The one that was written last, on any branch. Its place is as it was then."""
        return self._readable(self._last_id())

    def find(self, run_id: str) -> Run | None:
        """A run of this work tree, open or not, if it can still be read."""
        run = self._readable(run_id)
        return self._located([run])[0] if run else None

    def open(self, run: Run, base: Tree) -> None:
        with self.state.lock():
            self.state.write(f"{run.folder}/{base.id}.manifest", base.manifest)
            self._save(run)

    def update(self, run: Run, change: Callable[[Run], Run]) -> Run:
        """Change the run as it is on disk now, which another command may have written since."""
        with self.state.lock():
            present = self.current()
            if present is None or present.id != run.id:
                message = f"Run {run.id} was closed or parked meanwhile. See `boulder status`."
                raise BoulderError("run.missing", message)
            changed = change(present)
            self._save(changed)
            return changed

    def note(self, run: Run, change: Callable[[Run], Run]) -> None:
        """As `update`, for a run that may be closed. One that is no longer here is left alone."""
        with self.state.lock():
            present = self.find(run.id)
            if present and present.is_here and present.is_open == run.is_open:
                self._save(change(present))

    def set(self, run: Run, **fields: object) -> Run:
        return self.update(run, lambda present: present.replace(**fields))

    def close(self, run: Run) -> None:
        """The plan and the logs stay. The base's listing, which can be megabytes, goes."""
        with self.state.lock():
            self._save(run)
            self.state.remove(f"{run.folder}/{run.base.tree}.manifest")

    def forget_unreadable(self) -> None:
        """Their folders stay, for whoever wants to mend them."""
        with self.state.lock():
            runs = filter(None, map(self._readable, self.state.names(RUNS)))
            listed = self._listed_or_all()
            ids = [run.id for run in runs if run.is_open and run.id in listed]
            self.state.write(_OPEN, _OpenRuns(runs=ids).to_bytes())
            self.state.remove(_LAST)

    def stored_base(self, run: Run) -> Tree | None:
        manifest = self.state.read(f"{run.folder}/{run.base.tree}.manifest", limits.LOCAL_STATE)
        if manifest is None:
            return None
        return Tree(run.base.tree, manifest)

    def _save(self, run: Run) -> None:
        """The one place where a run is written. It is listed last, so it is whole or not there."""
        before = self._open_ids()
        self.state.write(f"{run.folder}/run.json", run.to_bytes())
        ids = {*before, run.id}
        if not run.is_open:
            ids.remove(run.id)
        self.state.write(_OPEN, _OpenRuns(runs=sorted(ids)).to_bytes())
        self.state.write(_LAST, f"{run.id}\n".encode())

    def _all_open(self) -> list[Run]:
        try:
            runs = [self._read(run_id) for run_id in self._open_ids()]
        except BoulderError as error:
            fix = "To start over, run `boulder intake --abandon TEXT`."
            raise BoulderError(error.id, f"{error.message} {fix}") from None
        return self._located([run for run in runs if run.is_open])

    def _open_ids(self) -> list[str]:
        """An earlier release kept no list, and named its one run in `current`."""
        ids = set()
        if (data := self.state.read(_OPEN, limits.CONFIG)) is not None:
            ids = set(read_json(_OpenRuns, data, _INVALID, _OPEN).runs)
        last = self._last_id()
        if last and last not in ids and self._read(last).is_open:
            ids.add(last)
        return sorted(ids)

    def _listed_or_all(self) -> list[str]:
        try:
            return self._open_ids()
        except BoulderError:
            return self.state.names(RUNS)

    def _last_id(self) -> str:
        return (self.state.read(_LAST, limits.CONFIG) or b"").decode(errors="replace").strip()

    def _readable(self, run_id: str) -> Run | None:
        try:
            return self._read(run_id)
        except BoulderError as error:
            if error.id != _INVALID:
                raise
            return None

    def _read(self, run_id: str) -> Run:
        if not is_name(run_id) or not self.state.path(f"{RUNS}/{run_id}").is_dir():
            raise BoulderError(_INVALID, f"{RUNS} has lost the folder of a run.")
        path = f"{RUNS}/{run_id}/run.json"
        data = self.state.read(path, limits.LOCAL_STATE) or b""
        return read_json(Run, data, _INVALID, path)

    def _located(self, runs: list[Run]) -> list[Run]:
        if self.lookout is None or not runs:
            return [run.replace(place=None) for run in runs]
        history = self.lookout.history()
        return [run.replace(place=_place_now(run, history)) for run in runs]


def _place_now(run: Run, history: History) -> places.Place:
    base = run.base
    place = run.place or places.at_mark(history, base.commit, base.reflog_mark, run.opened)
    return places.followed(place, base.commit, history)


def _newest_here(runs: list[Run]) -> Run | None:
    return next((run for run in reversed(runs) if run.is_here), None)
