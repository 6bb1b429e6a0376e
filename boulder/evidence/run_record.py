"""The signed record of a piece of work. docs/evidence.md has the format."""

from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from boulder.evidence.result import Result
from boulder.evidence.scrutiny import Waiver
from boulder.schema import OpenModel


class Change(OpenModel):
    """The difference from `base`, which spans `commits` commits and any uncommitted work."""

    base: str
    commits: int
    patch_id: str
    digest: str
    place: str | None = None


class SendNote(OpenModel):
    id: str
    adapter: str
    lane: str
    outcome: str


class FailureNote(OpenModel):
    signature: str
    summary: str
    files: list[str]


class PinnedFile(OpenModel):
    """`digest` is the file's blob, or with `inline` a digest of only the tests in it."""

    path: str
    digest: str
    inline: bool = False


class ProofNote(OpenModel):
    """A command that failed before the work. `check` names the check that saw it pass on this tree.

    `improved` means that its tests were edited later, and then failed again on the base's code.
    """

    command: str
    check: str | None = None
    files: list[PinnedFile] = []
    improved: bool = False


class Widening(OpenModel):
    """`added` made the scope `allow`. `files` are the changed files that this let in."""

    added: list[str]
    allow: list[str]
    files: list[str] = []


class ScopeNote(OpenModel):
    """`planned` is the first scope that the plan set. The last is the plan's own `allow`."""

    planned: list[str]
    widenings: list[Widening] = []


class RunRecord(OpenModel):
    """`run` is None for a change that was recorded without one.

    `earlier_files` belong to the branch's work before the run began. `failed_attempts` counts the
    times that `verify` failed, and `failures` has each kind of failure once. `file_digests` tell
    how the run left the files that `require-run` covered.
    """

    TYPE: ClassVar[str] = "urn:boulder:run:v1"

    run: str | None
    outcome: Literal["verified", "abandoned"]
    task: str | None
    recorded_at: str
    profile: dict[str, Any]
    plan: dict[str, Any] | None = None
    critic_notes: list[str] = []
    changed_files: list[str] = []
    changed_file_count: int = 0
    change: Change | None = None
    branch_changes: list[Change] = []
    sends: list[SendNote] = []
    failures: list[FailureNote] = []
    waivers: list[Waiver] = []
    decisions: list[str] = []
    lessons: list[str] = []
    lane_evidence: dict[str, dict[str, Literal["present", "absent"]]] = {}
    result: Result | None = None
    supersedes: str | None = None
    branch: str | None = None
    scope: ScopeNote | None = None
    earlier_files: list[str] = []
    proofs: list[ProofNote] = []
    failed_attempts: int = 0
    file_digests: list[str] | None = None

    @model_validator(mode="after")
    def _verified_means_passed(self) -> Self:
        if self.outcome == "verified" and (not self.result or self.result.result == "FAILED"):
            raise ValueError("a verified run needs a passing result")
        return self

    @property
    def changes(self) -> list[Change]:
        return [*([self.change] if self.change else []), *self.branch_changes]
