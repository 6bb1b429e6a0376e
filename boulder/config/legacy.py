"""boulder.yaml, as the earlier TypeScript tool wrote it and as people have edited it since."""

import re
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from boulder.config import LEGACY_FILE, Mode, Pattern
from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.documents import decode, paste_hint
from boulder.schema import Name, TypedModel, fold

if TYPE_CHECKING:
    from yaml import Node

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TEXT_KEYS = ("name", "description", "command", "preferred")
# One letter makes another word of a shorter key: `model` is no misspelt `mode`.
_SHORTEST_TYPO = 6
_ENTRY = re.compile(r"(?P<head> *+(?:- ++)?+(?:(?P<key>[\w-]++) *+:[ \t]++)?+)(?P<value>.*)")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""")
_TOP_KEY = re.compile(r"([\w$.][^:#]*+):(?:\s|$)")


def _boolean(value: object) -> object:
    if isinstance(value, str):
        return _BOOLEANS.get(value.lower(), value)
    return value


def _adapter_name(value: object) -> object:
    """Make a name of any text that the tool took, such as `Yeachan-Heo/gajae-code`."""
    if not isinstance(value, str):
        return value
    last = value.strip().rstrip("/").removesuffix(".git").rpartition("/")[2]
    return re.sub(r"[^A-Za-z0-9._-]+", "-", last).strip("._-")[:100] or None


AdapterName = Annotated[Name | None, BeforeValidator(_adapter_name)]


class _Section(TypedModel):
    @model_validator(mode="before")
    @classmethod
    def _without_other_keys(cls, data: object) -> object:
        """Drop that tool's other keys. A near miss for an absent one stays, to be named."""
        if not isinstance(data, dict):
            return data
        ours = {fold(name) for name in cls.model_fields}
        absent = [key for key in ours - set(map(fold, data)) if len(key) >= _SHORTEST_TYPO]
        return {
            key: value
            for key, value in data.items()
            if fold(key) in ours or get_close_matches(fold(key), absent, cutoff=0.87)
        }


class LegacyLane(_Section):
    preferred: AdapterName = None
    mode: Mode | None = None


class ExecutorFallback(_Section):
    planning: AdapterName = None
    execution: AdapterName = None


class Executors(_Section):
    planning: LegacyLane = Field(default_factory=LegacyLane.model_construct)
    execution: LegacyLane = Field(default_factory=LegacyLane.model_construct)
    fallback: ExecutorFallback = Field(default_factory=ExecutorFallback.model_construct)


class LegacyCheck(_Section):
    name: str
    command: str | None = None
    required: Annotated[bool, BeforeValidator(_boolean)] = False


class Manifest(_Section):
    name: str | None = None
    executors: Executors = Field(default_factory=Executors.model_construct)
    verification: list[LegacyCheck] = []
    protected_paths: list[Pattern] = []
    # Nothing here is in force, so nothing here can be wrong.
    providers: object = None

    @property
    def forbids_providers(self) -> bool:
        if not isinstance(self.providers, dict):
            return False
        settings = {fold(key): _boolean(value) for key, value in self.providers.items()}
        return settings.get("externalallowed") is False


def parse_manifest(data: bytes) -> Manifest:
    text = decode(data, "config.invalid", LEGACY_FILE)
    try:
        document = _load_yaml(text)
    except BoulderError as error:
        if error.id != "config.invalid":
            raise
        # The fault may lie in a section that Boulder does not use.
        lines = [_if_used(key, line) for key, line in _sections(text)]
        document = _load_yaml("\n".join(lines))
    return Manifest.parse(document or {}, "config.invalid", LEGACY_FILE)


def _if_used(section: str | None, line: str) -> str:
    """Blank a line that Boulder does not use, so that an error's line number stays true."""
    if section == "providers" and not re.match(r"\S| +externalAllowed:", line):
        return ""
    ours = [fold(name) for name in Manifest.model_fields]
    if section is None or get_close_matches(fold(section), ours, cutoff=0.87):
        return line
    return ""


def _load_yaml(text: str) -> Any:
    """Read YAML as that tool did: a value is the rest of its line, and stays text."""
    import yaml  # most repos never pay for loading it

    try:
        node = yaml.compose(_with_loose_values_quoted(text), Loader=yaml.SafeLoader)
    except RecursionError:
        raise limits.too_deep(LEGACY_FILE) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise _explained(error, text) from None
    if node is None:
        return None
    return _Expansion().of(node)


def _sections(text: str) -> list[tuple[str | None, str]]:
    """Return each line, with the top-level key that it stands under."""
    key, lines = None, []
    for line in text.split("\n"):
        if opened := _TOP_KEY.match(line):
            key = opened[1]
        lines.append((key, line))
    return lines


def _explained(error: Exception, text: str) -> BoulderError:
    source = LEGACY_FILE
    problem = getattr(error, "problem", None) or "a character that YAML does not allow"
    hint = paste_hint(text)
    if "\\t" in problem:
        hint = " Indent with spaces, not tabs."
    if mark := getattr(error, "problem_mark", None):
        source += f", line {mark.line + 1}"
    return BoulderError("config.invalid", f"{source}: {problem}.{hint}")


def _with_loose_values_quoted(text: str) -> str:
    anchors = set(re.findall(r"[:-] +&([\w-]+)", text))
    lines = text.split("\n")
    block_indent: int | None = None
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip(" "))
        if block_indent is not None and (indent > block_indent or not line.strip()):
            continue
        entry = _ENTRY.match(line)
        assert entry is not None
        head, key, value = entry["head"], entry["key"], _without_comment(entry["value"])
        block_indent = None
        if re.fullmatch(r"[|>][+\d-]*", value):
            block_indent = max(entry.start("key"), indent)
        elif head.strip() and _is_loose(key, value, anchors):
            lines[number] = head + "'" + value.replace("'", "''") + "'"
    return "\n".join(lines)


def _without_comment(value: str) -> str:
    for token in re.finditer(rf"(?<!\w)(?:{_QUOTED.pattern})|(?:^|\s)#", value):
        if token[0].endswith("#"):
            return value[: token.start()].rstrip()
    return value.rstrip()


def _is_loose(key: str | None, value: str, anchors: set[str]) -> bool:
    """Whether YAML would refuse or misread it: `@scope/pkg`, `*.pem`, `[ -f x ] && true`."""
    if quoted := _QUOTED.match(value):
        rest = value[quoted.end() :]
        return bool(rest) and not rest.lstrip().startswith((":", ",", "]", "}"))
    if value.startswith(("@", "`", "%", "!", "*")):
        return value[1:] not in anchors
    if value.startswith(("[", "{")):
        is_pattern = key is None and ":" not in value and value != "{"
        return key in _TEXT_KEYS or is_pattern
    if key is None or value.startswith(("&", '"', "'")):
        return False
    return bool(re.search(r":(?:\s|$)|\s#|^(?:[|>,]|[-?] )", value))


class _Expansion:
    """Turns YAML nodes into values, within the limits on size and depth."""

    def __init__(self) -> None:
        self._size = 0

    def of(self, node: "Node", depth: int = 0) -> Any:
        is_scalar = isinstance(node.value, str)
        self._size += 1
        if is_scalar:
            self._size += len(node.value)
        if self._size > limits.CONFIG.size:
            raise limits.CONFIG.exceeded(f"{LEGACY_FILE}, with its aliases expanded,")
        if is_scalar and node.tag.endswith(":null"):
            return None
        if is_scalar:
            return node.value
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
        if not isinstance(merged, list):
            merged = [merged]
        for inherited in merged:
            if isinstance(inherited, dict):
                table = inherited | table
        return {key: value for key, value in table.items() if value is not None}
