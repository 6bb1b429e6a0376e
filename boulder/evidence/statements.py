"""The three things that Boulder signs, as in-toto Statements. docs/concepts.md has the formats."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from boulder.errors import BoulderError
from boulder.repo.documents import load_json
from boulder.repo.tree import Tree
from boulder.schema import OpenModel, dump_json

_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
# A test that was rewritten to match the code fails on the base too, and that is no credit.
_DISCREDITING = ("tests.contradicted", "tests.weakened", "tests.not_compared")


class Concern(OpenModel):
    """One question about a change. A waived one no longer blocks.

    The test is named without its parameters. The digest identifies what a person is shown: the
    test in its new form and the way in which its old form fails, or else the edits in question.
    """

    id: str
    message: str
    path: str | None = None
    line: int | None = None
    blocking: bool = False
    test: str | None = None
    waived: bool = False
    digest: str | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""


class Waiver(OpenModel):
    """A person's acceptance of some concerns.

    An earlier release's concerns have no digest. The first wrote none at all, and its waivers
    accept only that their `tests` were weakened.
    """

    reason: str
    tests: list[str]
    concerns: list[Concern] = []

    @property
    def has_digests(self) -> bool:
        return bool(self.concerns) and all(concern.digest for concern in self.concerns)


class LineCounts(OpenModel):
    changed: int
    run: int


class MutantCounts(OpenModel):
    tried: int = 0
    caught: int = 0
    untried: int = 0

    @property
    def extent(self) -> str:
        """Say how far the search went. The share that was caught would be read as a score."""
        return f"{self.tried} tried" + (f", {self.untried} untried" if self.untried else "")

    def __add__(self, other: Self) -> Self:
        return self.replace(**{name: count + getattr(other, name) for name, count in self})


class Renamed(OpenModel):
    """A definition, file or package before and after a rename or a move."""

    old: str
    new: str


class Scrutiny(OpenModel):
    """What comparing a change with its base found: names and line numbers, never source text."""

    base: str
    concerns: list[Concern] = []
    proved: list[str] = []  # tests that fail on the base's code
    not_loaded: list[str] = []  # tests that could not even start there
    added: list[str] = []
    removed: list[str] = []
    renames: list[Renamed] = []
    lines: LineCounts | None = None
    mutants: MutantCounts | None = None
    unexercised: list[str] = []
    unknown: list[str] = []
    examined: list[str] = []  # the checks that were scrutinized
    unsound: list[str] = []  # only an earlier release wrote this
    isolation: str | None = None

    @property
    def blockers(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.blocking]

    @property
    def unsound_checks(self) -> list[Concern]:
        """Return the checks that an earlier release could not compare, each as a concern."""
        said = "{} could not be compared with the base. Verify again, to see why."
        return [Concern(id="tests.not_compared", message=said.format(c)) for c in self.unsound]


def without_discredited(proved: Iterable[str], concerns: Iterable[Concern]) -> list[str]:
    """Drop each test that is in question, waived or not, or whose file or package is."""
    doubted = {concern.test for concern in concerns if concern.id in _DISCREDITING and concern.test}
    groups = tuple(f"{name}::" for name in doubted)
    return [test for test in proved if test not in doubted and not test.startswith(groups)]


class Counts(OpenModel):
    passed: int
    failed: int
    skipped: int


class Reuse(OpenModel):
    """Where and when a reused pass was seen."""

    tree: str
    time: str


class HeldInputs(OpenModel):
    """The files that a check ran on, as patterns and a digest of their content."""

    patterns: list[str]
    digest: str
    watched: bool = False  # it was seen to use no other file of the tree
    around: dict[str, str] = {}  # what it found on looking for other paths, or listing a folder


class CheckFacts(OpenModel):
    required: bool
    status: str
    command: str = ""
    reason: str | None = None
    duration_ms: int = 0
    tests: Counts | None = None
    reused: Reuse | None = None
    inputs: HeldInputs | None = None


class CheckEntry(OpenModel):
    """A check as an in-toto resource descriptor, with the digest of its definition."""

    name: str
    digest: dict[str, str]
    annotations: CheckFacts

    @property
    def definition(self) -> str:
        return self.digest.get("sha256", "")


class Result(OpenModel):
    """What `verify` found for one tree."""

    TYPE: ClassVar[str] = "https://in-toto.io/attestation/test-result/v0.1"
    VERSION: ClassVar[int] = 2

    version: int = 1  # 1 is from the releases in which scrutiny was optional
    result: Literal["PASSED", "WARNED", "FAILED"]
    configuration: list[CheckEntry]
    passed_tests: list[str] = []
    warned_tests: list[str] = []
    failed_tests: list[str] = []
    finished_at: str = ""
    required_checks: dict[str, str] = {}  # every definition, also when only some checks ran
    problems: list[str] = []  # with the message of each blocking concern
    waivers: list[Waiver] = []
    scrutiny: Scrutiny | None = None
    scrutiny_skipped: bool = False
    absent: list[str] = []  # paths of the tree that were not on disk
    caveats: list[str] = []  # other ways in which the disk differed from the tree

    def entry(self, name: str) -> CheckEntry | None:
        return next((entry for entry in self.configuration if entry.name == name), None)

    @property
    def ran(self) -> list[CheckEntry]:
        """Return the checks that were not left to an earlier pass by --affected."""
        return [entry for entry in self.configuration if entry.annotations.status != "unaffected"]

    @property
    def is_quick_look(self) -> bool:
        """Return whether it passed with --no-scrutiny. A failure counts either way."""
        return self.scrutiny_skipped and self.result != "FAILED"

    @property
    def passes(self) -> dict[str, str]:
        """Return the definition of each check that passed. A failed result vouches for none."""
        if self.result == "FAILED":
            return {}
        return {
            c.name: c.definition for c in self.configuration if c.annotations.status == "passed"
        }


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
    """A file that a proof depends on. Its digest is its blob, or that of its inline tests."""

    path: str
    digest: str
    inline: bool = False


class ProofNote(OpenModel):
    """A command that failed before the work."""

    command: str
    check: str | None = None  # the check that saw it pass on this tree
    files: list[PinnedFile] = []
    improved: bool = False  # its tests were edited later, and failed again on the base's code


class Widening(OpenModel):
    """The patterns that were added to a scope, the scope then, and the files that this let in."""

    added: list[str]
    allow: list[str]
    files: list[str] = []


class ScopeNote(OpenModel):
    """The first scope that a plan set, and each widening of it."""

    planned: list[str]
    widenings: list[Widening] = []


class Round(OpenModel):
    """One turn of a local executor, and what Boulder found in it: names, and never source.

    The outcome is passed, refused, unchanged, crashed, timeout, conflict or interrupted.
    """

    number: int
    executor: str
    model: str | None = None
    outcome: str = "interrupted"
    duration_ms: int = 0
    changed: list[str] = []
    outside: list[str] = []  # edits that were not taken
    failures: list[str] = []
    concerns: list[str] = []  # the ids of those that block


class UnseenRewrite(OpenModel):
    """A definition, or with no name a file, that a reply replaced unseen, and its digest now."""

    path: str
    name: str
    digest: str


class RunRecord(OpenModel):
    """A piece of work, as `record` seals it."""

    TYPE: ClassVar[str] = "urn:boulder:run:v1"

    run: str | None  # None for a change that was recorded without one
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
    failures: list[FailureNote] = []  # each kind of failure once
    waivers: list[Waiver] = []
    decisions: list[str] = []
    lessons: list[str] = []
    lane_evidence: dict[str, dict[str, Literal["present", "absent"]]] = {}
    result: Result | None = None
    supersedes: str | None = None
    branch: str | None = None
    scope: ScopeNote | None = None
    earlier_files: list[str] = []  # the branch's work from before the run began
    proofs: list[ProofNote] = []
    unseen_rewrites: list[UnseenRewrite] = []
    workflow: str | None = None
    failed_attempts: int = 0  # how often `verify` failed
    rounds: list[Round] = []
    file_digests: list[str] | None = None  # how the run left the files under `require-run`

    @model_validator(mode="after")
    def _verified_means_passed(self) -> Self:
        if self.outcome == "verified" and (not self.result or self.result.result == "FAILED"):
            raise ValueError("a verified run needs a passing result")
        return self

    @property
    def changes(self) -> list[Change]:
        return [*([self.change] if self.change else []), *self.branch_changes]


class SendRecord(OpenModel):
    """A packet and its destination, written down before it leaves."""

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
    """Return the payload to sign. It is one line, so that no change of line endings alters it."""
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
    """Return the tree id and the predicate, which is None if its type is not one of ours."""
    document = load_json(payload, "evidence.invalid", source)
    parsed = _Statement.parse(document, "evidence.invalid", source)
    trees = [s.digest["gitTree"] for s in parsed.subject if "gitTree" in s.digest]
    if document.get("_type") != _STATEMENT_TYPE or len(trees) != 1:
        raise BoulderError(
            "evidence.invalid", f"{source} is not an in-toto Statement about a tree."
        )
    kind = _PREDICATES.get(parsed.predicate_type)
    return trees[0], kind.parse(parsed.predicate, "evidence.invalid", source) if kind else None
