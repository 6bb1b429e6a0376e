"""The packet: all that an outside adapter ever gets. It has no field for a file's content."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, WithJsonSchema

from boulder.config.project import concern_defaults
from boulder.errors import BoulderError
from boulder.handoff.replies.formats import REPLY_FORMATS
from boulder.repo import limits
from boulder.repo.documents import read_json
from boulder.repo.patterns import Protected, is_protected
from boulder.schema import Model, Name, dump_json

INVALID = "handoff.packet_invalid"
GENERAL_REQUEST = "Propose a plan for the next piece of work in this repository."
EXCLUDED = [
    "raw workspace file bodies",
    "raw diffs",
    "secrets",
    "local absolute paths",
    "protected paths",
]
_INDENT = "  "
_DEFINITION_DEPTH = 4


def _always(expected: bool) -> AfterValidator:
    """Return a validator for one truth value. Pydantic's literal type would take 1 for true."""

    def check(value: bool) -> bool:
        if value is not expected:
            raise ValueError(f"should be {str(expected).lower()}")
        return value

    return AfterValidator(check)


AlwaysTrue = Annotated[bool, _always(True), WithJsonSchema({"const": True})]
AlwaysFalse = Annotated[bool, _always(False), WithJsonSchema({"const": False})]


def _excludes_everything(listed: list[str]) -> list[str]:
    if not set(EXCLUDED) <= set(listed):
        raise ValueError(f"should list {', '.join(EXCLUDED)}")
    return listed


class Destination(Model):
    adapter: Name
    external: AlwaysTrue


class Redaction(Model):
    status: Literal["applied"]
    method: Literal["summary-only"]


class DataPolicy(Model):
    classification: Literal["internal"]
    raw_workspace_content_included: AlwaysFalse
    approval_required: AlwaysTrue
    redaction: Redaction


DATA_POLICY = DataPolicy(
    classification="internal",
    raw_workspace_content_included=False,
    approval_required=True,
    redaction=Redaction(status="applied", method="summary-only"),
)


class Task(Model):
    objective: str
    acceptance_criteria: list[str]


class Definition(Model):
    """A type or a variable, or a function with its parameters' names."""

    name: str
    parameters: list[str] | None = None


class FileFacts(Model):
    """A file's metadata, its outline, and the count of definitions that did not fit."""

    path: str
    language: str | None = None
    size: int
    lines: int
    left_out: int | None = None
    outline: list[Definition] | None = None


class ContextSummary(Model):
    repo_name: str
    detected_files: list[str]
    relevant_facts: list[str]
    files: list[FileFacts] | None = None


class PlanSummary(Model):
    steps: list[str]
    may_change: list[str]
    open_questions: list[str]


class FailedCheck(Model):
    check: str
    test: str | None = None
    exception: str | None = None


class Answered(Model):
    question: str
    answer: str


def _known_concern(concern: str) -> str:
    if concern not in concern_defaults():
        raise ValueError("should be the id of one of Boulder's concerns")
    return concern


ConcernId = Annotated[str, Field(pattern=r"^[a-z]+\.[a-z_]+$"), AfterValidator(_known_concern)]


class EarlierRound(Model):
    """How a reply fared, with no free text. One that was never verified has no failures."""

    round: Annotated[int, Field(ge=1)]
    failures: Annotated[int, Field(ge=0)] | None = None
    concerns: list[ConcernId] = []
    undone: AlwaysTrue | None = None


class Packet(Model):
    schema_version: Literal["boulder.handoff.v1"]
    destination: Destination
    data_policy: DataPolicy
    task: Task
    context_summary: ContextSummary
    excluded_content: Annotated[list[str], AfterValidator(_excludes_everything)]
    profile: str | None = None
    lane: Literal["plan", "critic", "execute"] | None = None
    round: Annotated[int, Field(ge=1)] | None = None
    plan: PlanSummary | None = None
    answers: list[Answered] | None = None
    note: str | None = None
    earlier_rounds: list[EarlierRound] | None = None
    last_failures: list[FailedCheck] | None = None
    reply_format: str | None = None

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)

    def to_bytes(self) -> bytes:
        return limits.PACKET.check(laid_out(self.to_json()).encode(), "The packet")


def is_identifier(text: str) -> bool:
    """Return whether an outline may hold this name. Python's parameters keep their stars."""
    return re.fullmatch(r"\*|(?:\*{1,2}|\.{3}|r?#)?(?!\d)[\w$]{1,200}", text) is not None


def parse_packet(data: bytes, source: str, protected: Protected) -> Packet:
    """Return the packet in a file, refusing one that names a path which may not leave."""
    if b"\0" in data or data.decode(errors="ignore").encode() != data:
        raise BoulderError(INVALID, f"{source} is sent as it is, so it must be UTF-8. Save it so.")
    packet = read_json(Packet, data, INVALID, source)
    summary = packet.context_summary
    for written in [*summary.detected_files, *(facts.path for facts in summary.files or [])]:
        path = written.replace("\\", "/")
        if re.search(r"^[/~]|^\w:|(?:^|/)\.\.(?:/|$)", path) or is_protected(path, protected):
            message = f'{source}: "contextSummary" names an absolute, escaping or protected path.'
            raise BoulderError(INVALID, f"{message} Remove it.")
    return packet


def laid_out(document: dict[str, Any]) -> str:
    """Return JSON for a person to read, with each file and each definition on a line."""
    return _block(document, 0) + "\n"


def differences(old: Packet, new: Packet) -> list[str]:
    """Return a line with - or + for each value, list item or outlined name that differs."""
    before, after = (list(_facts(_said_once(packet), "")) for packet in (old, new))
    lines = list(unified_diff(before, after, n=0, lineterm=""))[2:]
    return [f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@@")]


def _said_once(packet: Packet) -> dict[str, Any]:
    """Return the packet without the paths that it repeats, and with a known format by its name."""
    summary, document = packet.context_summary, packet.to_json()
    described = {file.path for file in summary.files or []}
    others = [path for path in summary.detected_files if path not in described]
    document["contextSummary"]["detectedFiles"] = others
    for name, text in REPLY_FORMATS.items():
        if packet.reply_format == text:
            document["replyFormat"] = {"builtIn": name}
    return document


def _facts(table: dict[str, Any], prefix: str) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _facts(value, f"{prefix}{key}.")
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and "outline" in item:
                rest = {name: each for name, each in item.items() if name != "outline"}
                yield f"{prefix}{key}: {_line(rest)}"
                yield from _facts({"outline": item["outline"]}, f"{item.get('path')} ")
            else:
                yield f"{prefix}{key}: {_line(item)}"


def size_in_outline(definition: Model) -> int:
    """Return the bytes that a definition's line takes."""
    line = _line(definition.model_dump(by_alias=True, exclude_none=True))
    return len(f"{_INDENT * _DEFINITION_DEPTH}{line},\n".encode())


def _block(value: Any, depth: int) -> str:
    if not value or not isinstance(value, dict | list):
        return dump_json(value)
    if isinstance(value, dict):
        members = [f"{dump_json(key)}: {_block(each, depth + 1)}" for key, each in value.items()]
        return _listed("{", members, "}", depth)
    return _listed("[", [_row(each, depth + 1) for each in value], "]", depth)


def _row(value: Any, depth: int) -> str:
    """Return an item of a list on one line, apart from a file's outline."""
    if not isinstance(value, dict) or not value.get("outline"):
        return _line(value)
    facts = _line({key: each for key, each in value.items() if key != "outline"})
    return f'{facts[:-1]}, "outline": {_block(value["outline"], depth)}}}'


def _line(value: Any) -> str:
    """Return a value on one line. JSON escapes the line breaks inside its strings."""
    return re.sub(r"\n *", "", re.sub(r",\n *", ", ", dump_json(value)))


def _listed(opening: str, items: list[str], closing: str, depth: int) -> str:
    lines = ",\n".join(_INDENT * (depth + 1) + item for item in items)
    return f"{opening}\n{lines}\n{_INDENT * depth}{closing}"
