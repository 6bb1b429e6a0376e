"""Base models, and validation errors turned into messages that repeat no input value."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from boulder.errors import BoulderError, did_you_mean

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
NAME_RULE = 'use up to 100 letters, digits, ".", "_" or "-", starting with a letter or digit'
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]

# JSON allows these raw, but a terminal acts on them, or UTF-8 cannot hold them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Model(BaseModel):
    """A strict, closed and immutable model, with fields in snake_case but camelCase in JSON."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, data: object, error_id: str, source: str) -> Self:
        """Validate untrusted data. `source` names the file in the error."""
        try:
            return cls.model_validate(data, by_name=False)
        except ValidationError as error:
            raise BoulderError(error_id, f"{source}: {_explain(cls, error)}") from None

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True)

    def to_bytes(self) -> bytes:
        return (dump_json(self.to_json()) + "\n").encode()

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class OpenModel(Model):
    """A model of evidence, which ignores fields that it does not know, as in-toto requires."""

    model_config = ConfigDict(extra="ignore")


class TypedModel(Model):
    """A model of what people type. Keys and fixed words match in any case or spelling style."""

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        fields = {fold(f.alias or name): f for name, f in cls.model_fields.items()}
        respelled: dict[object, object] = {}
        for key, value in data.items():
            field = fields.get(fold(key))
            if field is None:
                respelled[key] = value
            elif field.alias in respelled:
                raise ValueError(f'"{field.alias}" is given twice')
            else:
                words = {fold(word): word for word in _fixed_words(field.annotation)}
                is_word = isinstance(value, str)
                respelled[field.alias] = words.get(fold(value), value) if is_word else value
        return respelled


def fold(word: str) -> str:
    """Return what `modelPreference`, `model-preference` and `MODEL_PREFERENCE` have in common."""
    return word.strip().lower().replace("-", "").replace("_", "")


def is_name(text: str) -> bool:
    return re.fullmatch(NAME_PATTERN, text) is not None


def dump_json(data: object, *, compact: bool = False) -> str:
    layout: dict[str, Any] = {"separators": (",", ":")} if compact else {"indent": 2}
    text = json.dumps(data, ensure_ascii=False, **layout)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def map_strings(data: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value with each string in it changed. Keys stay."""
    if isinstance(data, dict):
        return {key: map_strings(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [map_strings(value, change) for value in data]
    return change(data) if isinstance(data, str) else data


def strings_in(data: Any) -> list[str]:
    if isinstance(data, dict | list):
        values = data.values() if isinstance(data, dict) else data
        return [text for value in values for text in strings_in(value)]
    return [data] if isinstance(data, str) else []


def timestamp(moment: datetime | None = None) -> str:
    """Return RFC 3339 in UTC, with a fixed width so that the texts sort as the times do."""
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _fixed_words(annotation: object) -> list[str]:
    if get_origin(annotation) is Literal:
        return [word for word in get_args(annotation) if isinstance(word, str)]
    return [word for inner in get_args(annotation) for word in _fixed_words(inner)]


def _known_keys(annotation: object) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        return [key for name, f in fields for key in (f.alias or name, *_known_keys(f.annotation))]
    return [key for inner in get_args(annotation) for key in _known_keys(inner)]


def _shown_key(key: str | int) -> str:
    """Shorten a key that is not like a word, since it may be a pasted secret."""
    text = str(key)
    wordlike = len(text) <= 40 and (len(text) < 16 or not re.search(r"\d", text))
    return text if wordlike else f"{text[:4]}..."


def _explain(model: type[BaseModel], error: ValidationError) -> str:
    problems = error.errors(include_input=False, include_url=False)
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    field = ".".join(_shown_key(key) for key in problem["loc"] if key != "[key]")
    match problem["type"]:
        case "extra_forbidden":
            key = str(problem["loc"][-1])
            hint = did_you_mean(key, [known for known in _known_keys(model) if known != key])
            return f'unknown key "{field}".{hint or " Remove it."}'
        case "missing":
            return f'"{field}" is missing. Add it.'
        case "string_pattern_mismatch" if problem["ctx"]["pattern"] == NAME_PATTERN:
            reason = NAME_RULE
        case "model_type" | "dict_type":
            reason = "should be a table of keys and values"
        case _:
            reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f'"{field}": {reason}.' if field else f"{reason}."
