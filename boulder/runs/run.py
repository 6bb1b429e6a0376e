"""A run: one task on its way through the five verbs."""

import os
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import model_validator

from boulder.checks.outcomes import Failure
from boulder.errors import wrong_usage
from boulder.evidence.statements import RunRecord, Waiver
from boulder.profiles.models import Profile
from boulder.repo.state import RUNS
from boulder.runs.place import Place
from boulder.schema import Model, Name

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
