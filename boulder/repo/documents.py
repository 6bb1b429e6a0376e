"""Bytes to text, JSON and TOML, however an editor or a shell saved them."""

import json
import re
import tomllib
from typing import TYPE_CHECKING, Any, TypeVar

from boulder.errors import BoulderError
from boulder.repo.limits import MAX_DEPTH, too_deep

if TYPE_CHECKING:
    from boulder.schema import Model

M = TypeVar("M", bound="Model")

# tomllib takes quadratic time over one long dotted key.
_DEEP_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}"""


def lenient_text(data: bytes, errors: str = "replace") -> str:
    """Return the text of a file saved as UTF-8, or as UTF-16 as PowerShell does, without its BOM.

    It is for searching, so by default the file may be cut off or in no valid encoding.
    """
    return data.decode(json.detect_encoding(data), errors)


def decode(data: bytes, error_id: str, source: str) -> str:
    """Return a file's text with plain line ends, or refuse it and say why."""
    try:
        text = lenient_text(data, "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"{source}, line {line}: the text is not {error.encoding.upper()}."
        raise BoulderError(error_id, f"{message} Save it as UTF-8.") from None
    if "\0" in text:
        raise BoulderError(error_id, f"{source} holds NUL bytes. Save it as UTF-8 text.")
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))


def read_json(model: type[M], data: bytes, error_id: str, source: str) -> M:
    return model.parse(load_json(data, error_id, source), error_id, source)


def read_toml(model: type[M], data: bytes, error_id: str, source: str) -> M:
    return model.parse(load_toml(data, error_id, source), error_id, source)


def load_json(data: bytes, error_id: str, source: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                shown = key if key.isalpha() and len(key) < 40 else "..."
                raise BoulderError(error_id, f'{source}: duplicate key "{shown}". Keep one.')
            table[key] = value
        return table

    try:
        document = json.loads(decode(data, error_id, source), object_pairs_hook=unique)
    except RecursionError:
        raise too_deep(source) from None
    except ValueError as error:
        line = getattr(error, "doc", "").split("\n")[getattr(error, "lineno", 1) - 1]
        hint = paste_hint(line) or " JSON has no comments or trailing commas."
        raise BoulderError(error_id, f"{source} is not valid JSON: {error}.{hint}") from None
    return _shallow(document, source)


def load_toml(data: bytes, error_id: str, source: str) -> dict[str, Any]:
    text = decode(data, error_id, source)
    if re.search(_DEEP_KEY, text):
        raise too_deep(source)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise too_deep(source) from None
    except ValueError as error:
        message = f"{source} is not valid TOML: {error}.{_toml_hint(text, str(error))}"
        raise BoulderError(error_id, message) from None
    _shallow(document, source)
    return document


def paste_hint(text: str) -> str:
    """Return a sentence on what copying from a chat or a web page may have put in the text."""
    if text.lstrip().startswith("```"):
        return " Remove the Markdown fence."
    if re.search("[“”‘’]", text):
        return " It has curly quotes; use straight ones."
    if re.search("[\u00a0\u3000\u200b]", text):
        return " It has a non-breaking, wide or invisible space; use plain ones."
    return ""


def _toml_hint(text: str, error: str) -> str:
    position = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(position[1]) - 1 if position else -1]
    if hint := paste_hint(line):
        return hint
    if "\\" in line:
        return " Write paths with /, or put text that has a backslash in 'single quotes'."
    if error.startswith("Invalid value"):
        return " Text needs quotes, and true and false are lower case."
    return ""


def _shallow(document: Any, source: str) -> Any:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return document
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    raise too_deep(source)
