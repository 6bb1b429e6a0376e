"""YAML as the earlier TypeScript tool read it: a value is the rest of its line."""

import re
from collections.abc import Collection
from typing import Any

import yaml
from yaml import Node

from boulder.errors import BoulderError
from boulder.repo import limits
from boulder.repo.documents import paste_hint

_ENTRY = re.compile(r"(?P<head> *+(?:- ++)?+(?:(?P<key>[\w-]++) *+:[ \t]++)?+)(?P<value>.*)")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""")
_TOP_KEY = re.compile(r"([\w$.][^:#]*+):(?:\s|$)")


def load(text: str, source: str, text_keys: Collection[str]) -> Any:
    """Scalars stay text: `command: true` is a command. So does all that follows `text_keys`."""
    try:
        node = yaml.compose(_with_loose_values_quoted(text, text_keys), Loader=yaml.SafeLoader)
    except RecursionError:
        raise limits.too_deep(source) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise _explained(error, text, source) from None
    if node is None:
        return None
    return _Expansion(source).of(node)


def sections(text: str) -> list[tuple[str | None, str]]:
    """Each line, with the top-level key that it stands under."""
    key, lines = None, []
    for line in text.split("\n"):
        if opened := _TOP_KEY.match(line):
            key = opened[1]
        lines.append((key, line))
    return lines


def _explained(error: Exception, text: str, source: str) -> BoulderError:
    problem = getattr(error, "problem", None) or "a character that YAML does not allow"
    hint = paste_hint(text)
    if "\\t" in problem:
        hint = " Indent with spaces, not tabs."
    if mark := getattr(error, "problem_mark", None):
        source += f", line {mark.line + 1}"
    return BoulderError("config.invalid", f"{source}: {problem}.{hint}")


def _with_loose_values_quoted(text: str, text_keys: Collection[str]) -> str:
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
        elif head.strip() and _is_loose(key, value, anchors, text_keys):
            lines[number] = head + "'" + value.replace("'", "''") + "'"
    return "\n".join(lines)


def _without_comment(value: str) -> str:
    for token in re.finditer(rf"(?<!\w)(?:{_QUOTED.pattern})|(?:^|\s)#", value):
        if token[0].endswith("#"):
            return value[: token.start()].rstrip()
    return value.rstrip()


def _is_loose(key: str | None, value: str, anchors: set[str], text_keys: Collection[str]) -> bool:
    """Whether YAML would refuse or misread it: `@scope/pkg`, `*.pem`, `[ -f x ] && true`."""
    if quoted := _QUOTED.match(value):
        rest = value[quoted.end() :]
        return bool(rest) and not rest.lstrip().startswith((":", ",", "]", "}"))
    if value.startswith(("@", "`", "%", "!", "*")):
        return value[1:] not in anchors
    if value.startswith(("[", "{")):
        is_pattern = key is None and ":" not in value and value != "{"
        return key in text_keys or is_pattern
    if key is None or value.startswith(("&", '"', "'")):
        return False
    return bool(re.search(r":(?:\s|$)|\s#|^(?:[|>,]|[-?] )", value))


class _Expansion:
    """YAML nodes to values, within the limits."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._size = 0

    def of(self, node: Node, depth: int = 0) -> Any:
        is_scalar = isinstance(node.value, str)
        self._size += 1
        if is_scalar:
            self._size += len(node.value)
        if self._size > limits.CONFIG.size:
            raise limits.CONFIG.exceeded(f"{self._source}, with its aliases expanded,")
        if is_scalar and node.tag.endswith(":null"):
            return None
        if is_scalar:
            return node.value
        if depth >= limits.MAX_DEPTH:
            raise limits.too_deep(self._source)
        if node.tag.endswith(":seq") or not all(isinstance(item, tuple) for item in node.value):
            return [self.of(item, depth + 1) for item in node.value]
        return self._table(node, depth)

    def _table(self, node: Node, depth: int) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str) or key.value in table:
                where = f"{self._source}, line {key.start_mark.line + 1}"
                raise BoulderError("config.invalid", f"{where}: the key is repeated or no word.")
            table[self.of(key) or ""] = self.of(value, depth + 1)
        merged = table.pop("<<", [])
        if not isinstance(merged, list):
            merged = [merged]
        for inherited in merged:
            if isinstance(inherited, dict):
                table = inherited | table
        return {key: value for key, value in table.items() if value is not None}
