"""The three things that Boulder signs, as in-toto Statements. docs/evidence.md has the formats."""

from typing import Any, ClassVar, Literal

from boulder.errors import BoulderError
from boulder.evidence.result import Result
from boulder.evidence.run_record import RunRecord
from boulder.repo.documents import load_json
from boulder.repo.tree import Tree
from boulder.schema import OpenModel, dump_json

_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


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
