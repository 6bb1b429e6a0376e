"""A run, which is one task on its way through the five verbs, and the store of runs on disk."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import Field, model_validator

from boulder.checks.outcomes import Failure
from boulder.errors import BoulderError, wrong_usage
from boulder.evidence.statements import Result, Round, RunRecord, Waiver
from boulder.profiles.models import Profile
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.tree import Tree
from boulder.repo.workspace import RUNS, State
from boulder.runs.conversation import Conversation, Turn
from boulder.runs.history import History, HistoryCache
from boulder.runs.position import Position, is_deleted, migrated_position, present_position
from boulder.schema import Model, Name, is_name

Friction = Literal["low", "medium", "high"]
Stage = Literal["intake", "plan", "execute", "verify", "recorded", "abandoned"]

_TIME_IN_ID = "%Y%m%d-%H%M%S"
_INVALID = "run.invalid"
_SWITCHES = ("true", "false", "yes", "off")
_LAST = f"{RUNS}/current"
_OPEN = f"{RUNS}/open.json"


class Base(Model):
    """Where the change began."""

    commit: str | None  # None outside git, and before the first commit
    tree: str
    reflog_mark: str = ""  # only in a first-release run, which has no position


class Proof(Model):
    """A command that was seen to fail, with its tests as they were then."""

    command: str
    files: dict[str, str]  # the blob of each test file
    inline: dict[str, str] = {}  # for each file that holds code too, a digest of its tests
    tests: list[str] = []  # those that failed
    hollow: int | None = None  # how many of them checked nothing, if that is known

    @property
    def pinned(self) -> list[str]:
        return [*self.files, *self.inline]


class Critique(Model):
    """An outside critic's notes, which hold until the plan changes."""

    plan_digest: str
    notes: list[str]


class FinishedStep(Model):
    """A runbook's step that has run and passed."""

    run: str
    duration_ms: int
    check: str | None = None


class Runbook(Model):
    """How far a runbook has got."""

    shown: str = ""  # a digest of the commands that were last shown
    approved: str = ""  # a digest of those that a person let run
    finished: list[FinishedStep] = []
    unfinished: str | None = None  # the command of the step that failed; empty if it is unknown
    started: str | None = None  # the name of a command that has begun and not passed
    rolling_back: bool = False
    values: dict[str, str] = {}  # the parameters that those steps ran with

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: object) -> object:
        """Add the failed step, which earlier releases left out: where an approved run stopped."""
        if not isinstance(data, dict) or "unfinished" in data:
            return data
        has_run = data.get("approved") or data.get("started")
        return data | {"unfinished": "" if has_run and not data.get("rollingBack") else None}

    @property
    def applied(self) -> list[FinishedStep]:
        """Return the finished steps, without one whose rollback has begun."""
        if self.started == f"rollback-{len(self.finished)}":
            return self.finished[:-1]
        return self.finished


class Awaited(Model):
    """The outside adapter that a lane has left its work to, and since when."""

    lane: str
    adapter: str
    since: str


class EarlierRecord(Model):
    """The record whose work a run goes on with."""

    id: str
    record: RunRecord
    other_files: list[str] = []  # those of the branch's other work
    is_only_source: bool = False  # the run was rebuilt from the record, and has no plan file here


class Run(Model):
    """One task on its way through the five verbs."""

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
    inputs: list[str] = []  # untracked files that a task, plan or reply came from
    allow: list[str] = []
    proofs: list[Proof] = []
    critique: Critique | None = None
    conversation: Conversation = Conversation()
    workflow: str | None = None  # the name of the one that its plan came from
    values: dict[str, str] = {}  # of the plan's parameters
    old_values: list[str] = []
    runbook: Runbook = Runbook()
    failures: list[Failure] = []
    last_failures: list[Failure] = []
    waivers: list[Waiver] = []
    failed_attempts: int = 0
    rounds: list[Round] = []  # a local executor's
    scopes: list[list[str]] = []  # the plan's `allow` lists, in the order in which they held
    awaited: Awaited | None = None
    position: Position | None = Field(  # None outside git
        default=None, validation_alias="place", serialization_alias="place"
    )
    earlier: EarlierRecord | None = None
    sealed_as: str | None = None  # the id of its last record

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
        return self.position is None or self.position.is_here

    @property
    def branch(self) -> str | None:
        return self.position.branch if self.position else None

    @property
    def is_rebuilt(self) -> bool:
        """Tell whether the run is known only from a record, and has no folder here."""
        return self.earlier is not None and self.earlier.is_only_source

    @property
    def has_unread_code(self) -> bool:
        """Tell whether a local executor has written code, or may have. A patch of it counts."""
        return any(r.changed or r.outside or r.outcome == "interrupted" for r in self.rounds)

    def has_begun(self, changed: Collection[str]) -> bool:
        """Tell whether the work has begun. A proof's test is written before it."""
        return not set(changed) <= {path for proof in self.proofs for path in proof.files}

    @property
    def has_new_values(self) -> bool:
        """Tell whether the runbook ran with other values, and so has to start over."""
        return any(self.values.get(name) != value for name, value in self.runbook.values.items())

    @property
    def finished_steps(self) -> list[FinishedStep]:
        return [] if self.has_new_values else self.runbook.applied

    @property
    def private_values(self) -> list[str]:
        """Return each value that a parameter has had, but for those that any text may hold."""
        given = [*self.values.values(), *self.old_values]
        values = [v for v in given if len(v.encode()) > 2 and v.lower() not in _SWITCHES]
        return [*values, *map(str.capitalize, values)]

    def with_turn(self, turn: Turn | None) -> "Run":
        return self.replace(conversation=self.conversation.replace(turn=turn))

    def with_values(self, values: dict[str, str]) -> "Run":
        old = [value for name, value in self.values.items() if values.get(name, value) != value]
        return self.replace(values=self.values | values, old_values=[*self.old_values, *old])

    def after_verify(self, result: Result, found: list[Failure]) -> "Run":
        """Return the run with a verification's failures and waivers added."""
        failures = {failure.signature: failure for failure in [*self.failures, *found]}
        return self.replace(
            stage="verify" if self.is_open else self.stage,
            awaited=None,
            failed_attempts=self.failed_attempts + (result.result == "FAILED"),
            failures=list(failures.values()),
            last_failures=found,
            waivers=[*self.waivers, *(each for each in result.waivers if each not in self.waivers)],
            conversation=self.conversation.after_verify(result),
        )

    def with_scope(self, allow: list[str]) -> "Run":
        """Return the run with this scope noted. A plan sets none until it lists something."""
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


class _OpenRuns(Model):
    version: Literal[1] = 1
    runs: list[Name] = []


@dataclass(frozen=True)
class Runs:
    """The runs of a work tree, on disk. Each branch has at most one that is open."""

    state: State
    histories: HistoryCache | None

    def current(self) -> Run | None:
        """Return the run that is open on this branch."""
        return _newest_here(self._all_open())

    def parked(self) -> list[Run]:
        """Return the runs that are open on other branches, but for branches that were deleted."""
        runs = self._all_open()
        if self.histories is None:
            return []
        current, history = _newest_here(runs), self.histories.history()
        others = [run for run in runs if run is not current]
        return [run for run in others if run.position and not is_deleted(run.position, history)]

    def latest(self) -> Run | None:
        """Return the open run, or else the last one that was closed."""
        if run := self.current():
            return run
        runs = map(self._readable, [self._last_id(), *reversed(self.state.names(RUNS))])
        return next((run for run in runs if run and not run.is_open), None)

    def last(self) -> Run | None:
        """Return the run that was written last, on any branch, with its position as it was then."""
        return self._readable(self._last_id())

    def find(self, run_id: str) -> Run | None:
        """Return a run of this work tree, open or not, if it can still be read."""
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
        """Change a run that may be closed. One that is no longer here is left alone."""
        with self.state.lock():
            present = self.find(run.id)
            if present and present.is_here and present.is_open == run.is_open:
                self._save(change(present))

    def set(self, run: Run, **fields: object) -> Run:
        return self.update(run, lambda present: present.replace(**fields))

    def converse(self, run: Run, change: Callable[[Conversation], Conversation]) -> Run:
        return self.update(run, lambda now: now.replace(conversation=change(now.conversation)))

    def close(self, run: Run) -> None:
        """Store a closed run. Its base's listing, which can be megabytes, is removed."""
        with self.state.lock():
            self._save(run)
            self.state.remove(f"{run.folder}/{run.base.tree}.manifest")

    def forget_unreadable(self) -> None:
        """Stop listing the runs that cannot be read. Their folders stay, to be mended."""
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
        """Write a run, and only then list it, so that it is whole or not there."""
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
        """Return the ids of the open runs. The first release named its one run in `current`."""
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
        if self.histories is None or not runs:
            return [run.replace(position=None) for run in runs]
        history = self.histories.history()
        return [run.replace(position=_position_now(run, history)) for run in runs]


def _position_now(run: Run, history: History) -> Position:
    base = run.base
    stored = run.position or migrated_position(history, base.commit, base.reflog_mark, _opened(run))
    return present_position(stored, base.commit, history)


def _opened(run: Run) -> float:
    """Return when the run was opened, in seconds since the epoch."""
    with suppress(ValueError):
        moment = datetime.strptime(run.id.rpartition("-")[0], _TIME_IN_ID)
        return moment.replace(tzinfo=UTC).timestamp()
    return float("inf")


def _newest_here(runs: list[Run]) -> Run | None:
    return next((run for run in reversed(runs) if run.is_here), None)
