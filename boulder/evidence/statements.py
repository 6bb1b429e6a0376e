"""The three things that Boulder signs, as in-toto Statements. docs/evidence.md has the formats."""

from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from boulder.errors import BoulderError
from boulder.schema import OpenModel, dump_json
from boulder.workspace.documents import load_json
from boulder.workspace.tree import Tree

_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class Counts(OpenModel):
    passed: int
    failed: int
    skipped: int


class CheckFacts(OpenModel):
    required: bool
    status: str
    command: str = ""
    reason: str | None = None
    duration_ms: int = 0
    tests: Counts | None = None


class CheckEntry(OpenModel):
    """An in-toto resource descriptor. `digest` is that of the check's definition."""

    name: str
    digest: dict[str, str]
    annotations: CheckFacts

    @property
    def definition(self) -> str:
        return self.digest.get("sha256", "")


class Waiver(OpenModel):
    reason: str
    tests: list[str]


class Result(OpenModel):
    """`required_checks` has every required check's definition, also when only some ran."""

    TYPE: ClassVar[str] = "https://in-toto.io/attestation/test-result/v0.1"

    result: Literal["PASSED", "WARNED", "FAILED"]
    configuration: list[CheckEntry]
    passed_tests: list[str] = []
    warned_tests: list[str] = []
    failed_tests: list[str] = []
    finished_at: str = ""
    required_checks: dict[str, str] = {}
    problems: list[str] = []
    waivers: list[Waiver] = []

    @property
    def passes(self) -> dict[str, str]:
        """The definition of each check that passed. A failed result vouches for none."""
        passed = [c for c in self.configuration if c.annotations.status == "passed"]
        return {} if self.result == "FAILED" else {c.name: c.definition for c in passed}


class Change(OpenModel):
    """The difference from `base`, which spans `commits` commits and any uncommitted work."""

    base: str
    commits: int
    patch_id: str
    digest: str


class SendNote(OpenModel):
    id: str
    adapter: str
    lane: str
    outcome: str


class FailureNote(OpenModel):
    signature: str
    summary: str
    files: list[str]


class RunRecord(OpenModel):
    """`run` is None for a change that was recorded without one."""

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

    @model_validator(mode="after")
    def _verified_means_passed(self) -> Self:
        if self.outcome == "verified" and (not self.result or self.result.result == "FAILED"):
            raise ValueError("a verified run needs a passing result")
        return self

    @property
    def changes(self) -> list[Change]:
        return [*([self.change] if self.change else []), *self.branch_changes]


class SendRecord(OpenModel):
    """Written before the bytes leave. `packet` is those bytes."""

    TYPE: ClassVar[str] = "urn:boulder:send:v1"

    run: str | None
    sent_at: str
    adapter: str
    lane: str
    delivery: Literal["sent", "exported"]
    destination: str
    model: str | None = None
    confinement: str | None = None
    packet_sha256: str
    packet_size: int
    packet: str


Predicate = Result | RunRecord | SendRecord
_PREDICATES: dict[str, type[Predicate]] = {k.TYPE: k for k in (Result, RunRecord, SendRecord)}


class _Subject(OpenModel):
    name: str = ""
    digest: dict[str, str]


class _Statement(OpenModel):
    subject: list[_Subject]
    predicate_type: str
    predicate: dict[str, Any]


def statement(tree: Tree, predicate: Predicate) -> bytes:
    """On one line, so that no change of line endings can alter it."""
    document = {
        "_type": _STATEMENT_TYPE,
        "subject": [
            {"name": "tree", "digest": {"gitTree": tree.id}},
            # For verifiers such as cosign, which can match only a file's SHA-256.
            {"name": "tree.manifest", "digest": {"sha256": tree.digest}},
        ],
        "predicateType": predicate.TYPE,
        "predicate": predicate.to_json(),
    }
    return dump_json(document, compact=True).encode()


def read_statement(payload: bytes, source: str) -> tuple[str, Predicate | None]:
    """The tree id and the predicate, which is None if its type is not one of ours."""
    document = load_json(payload, "evidence.invalid", source)
    parsed = _Statement.parse(document, "evidence.invalid", source)
    trees = [s.digest["gitTree"] for s in parsed.subject if "gitTree" in s.digest]
    if document.get("_type") != _STATEMENT_TYPE or len(trees) != 1:
        raise BoulderError(
            "evidence.invalid", f"{source} is not an in-toto Statement about a tree."
        )
    kind = _PREDICATES.get(parsed.predicate_type)
    return trees[0], kind.parse(parsed.predicate, "evidence.invalid", source) if kind else None
