"""boulder.yaml, as the earlier TypeScript tool wrote it and as people have edited it since."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from boulder.errors import BoulderError
from boulder.schema import Name, TypedModel, fold
from boulder.workspace import limits
from boulder.workspace.documents import decode, paste_hint
from boulder.workspace.patterns import checked_pattern

if TYPE_CHECKING:
    from yaml import Node

LEGACY_FILE = "boulder.yaml"
Mode = Literal["local-only", "detect-and-suggest", "packet-only", "approval-gated-send"]

_ENTRY = re.compile(r"(?P<head> *+(?:- ++)?+(?:[\w-]++ *+:[ \t]++)?+)(?P<value>.*)")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _boolean(value: object) -> object:
    return _BOOLEANS.get(value.lower(), value) if isinstance(value, str) else value


class Executor(TypedModel):
    preferred: Name | None = None
    mode: Mode | None = None


class ExecutorFallback(TypedModel):
    planning: Name | None = None
    execution: Name | None = None


class Executors(TypedModel):
    planning: Executor = Field(default_factory=Executor)
    execution: Executor = Field(default_factory=Executor)
    fallback: ExecutorFallback = Field(default_factory=ExecutorFallback)


class Verification(TypedModel):
    name: str
    command: str
    required: Annotated[bool, BeforeValidator(_boolean)] = False


class Manifest(TypedModel):
    name: str | None = None
    executors: Executors = Field(default_factory=Executors)
    verification: list[Verification] = []
    protected_paths: list[Annotated[str, AfterValidator(checked_pattern)]] = []

    @model_validator(mode="before")
    @classmethod
    def _without_other_sections(cls, data: object) -> object:
        """The earlier tool had more sections. Near misses stay, to be reported as typos."""
        from difflib import get_close_matches

        if not isinstance(data, dict):
            return data
        ours = [fold(name) for name in cls.model_fields]
        return {k: v for k, v in data.items() if get_close_matches(fold(k), ours, cutoff=0.9)}


def parse_manifest(data: bytes) -> Manifest:
    import yaml

    text = _quote_loose_values(decode(data, "config.invalid", LEGACY_FILE))
    try:
        node = yaml.compose(text, Loader=yaml.SafeLoader)
    except RecursionError:
        raise limits.too_deep(LEGACY_FILE) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "a character that YAML does not allow"
        hint = " Indent with spaces, not tabs." if "\\t" in problem else paste_hint(text)
        where = f"{LEGACY_FILE}, line {mark.line + 1}" if mark else LEGACY_FILE
        raise BoulderError("config.invalid", f"{where}: {problem}.{hint}") from None
    document = _Expansion().of(node) if node else None
    return Manifest.parse(document or {}, "config.invalid", LEGACY_FILE)


def _quote_loose_values(text: str) -> str:
    """Quote what the earlier tool read as text and YAML does not: `@scope/pkg`, `*.pem`."""
    anchors = set(re.findall(r"[:-] +&([\w-]+)", text))
    lines = text.split("\n")
    block_indent: int | None = None
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip(" "))
        if block_indent is not None and (indent > block_indent or not line.strip()):
            continue
        entry = _ENTRY.match(line)
        assert entry is not None
        head = entry["head"]
        value = re.split(r"\s#", entry["value"], maxsplit=1)[0].rstrip()
        opens_block = re.fullmatch(r"[|>][+\d-]*", value)
        key_column = len(head) - len(head.lstrip(" -"))
        block_indent = (key_column if ":" in head else indent) if opens_block else None
        loose = value.startswith(("@", "`", "%", "!", "*")) and value[1:] not in anchors
        has_colon = ":" in head and ": " in value and value[0] not in "\"'[{#&"
        if head.strip() and (loose or has_colon):
            lines[number] = head + "'" + value.replace("'", "''") + "'"
    return "\n".join(lines)


class _Expansion:
    """YAML nodes to values, within the limits. Scalars stay text: `command: true` is a command."""

    def __init__(self) -> None:
        self._size = 0

    def of(self, node: "Node", depth: int = 0) -> Any:
        is_scalar = isinstance(node.value, str)
        self._size += len(node.value) + 1 if is_scalar else 1
        if self._size > limits.CONFIG.size:
            raise limits.CONFIG.exceeded(f"{LEGACY_FILE}, with its aliases expanded,")
        if is_scalar:
            return None if node.tag.endswith(":null") else node.value
        if depth >= limits.MAX_DEPTH:
            raise limits.too_deep(LEGACY_FILE)
        if node.tag.endswith(":seq") or not all(isinstance(item, tuple) for item in node.value):
            return [self.of(item, depth + 1) for item in node.value]
        return self._table(node, depth)

    def _table(self, node: "Node", depth: int) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str) or key.value in table:
                where = f"{LEGACY_FILE}, line {key.start_mark.line + 1}"
                raise BoulderError("config.invalid", f"{where}: the key is repeated or no word.")
            table[self.of(key) or ""] = self.of(value, depth + 1)
        merged = table.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            table = {**inherited, **table} if isinstance(inherited, dict) else table
        return {key: value for key, value in table.items() if value is not None}
