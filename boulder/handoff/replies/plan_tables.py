"""Reading a proposed plan from JSON or TOML."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from boulder.errors import BoulderError
from boulder.handoff.replies.proposed import (
    INVALID,
    ProposedPlan,
    ProposedStep,
    part_named,
    require_at_most,
    says_nothing,
    squeezed,
    variables,
)

_MOST_ITEMS = 10_000
_TITLES = ("text", "title", "name", "step", "action", "task", "summary", "question", "criterion")
_DETAILS = ("description", "details", "detail", "message", "note")
_COMMANDS = ("run", "command", "cmd")
_ROLLBACKS = ("rollback", "undo", "rollbackcommand")
_CHECKS = ("check", "checkcommand")
_PATHS = ("path", "file", "glob", "pattern")
_ITEM_KEYS = {"files": _PATHS, "allow": _PATHS, "deliverable": _PATHS, "proofs": _COMMANDS}


def plan_in_table(document: Any, source: str) -> ProposedPlan:
    reader = _TableReader(source)
    reader.table({"steps": document} if isinstance(document, list) else document)
    parts: dict[str, Any] = reader.parts
    deliverable, *others = parts.pop("deliverable", None) or [None]
    if others:
        raise reader.invalid("deliverable", "should name one file")
    parts["parameters"] = variables(parts["parameters"])
    return ProposedPlan(**{**parts, "steps": reader.steps, "deliverable": deliverable})


class _TableReader:
    """Gathers the parts of a plan from parsed JSON or TOML."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.steps: list[ProposedStep] = []
        self.parts: dict[str, list[str]] = defaultdict(list)

    def invalid(self, field: str, problem: str) -> BoulderError:
        return BoulderError(INVALID, f"{self.source}: {field} {problem}.")

    def table(self, value: Any) -> None:
        if not isinstance(value, dict):
            raise self.invalid("the plan", "should be a table of steps, criteria and questions")
        table = self._folded(value, "the plan")
        if isinstance(table.get("version"), int) and table["version"] != 1:
            raise self.invalid("version", "should be 1")
        for key, inner in table.items():
            part = part_named(key)
            if isinstance(inner, dict) and key in ("plan", "result", "response", "data"):
                self.table(inner)
            elif key in ("plan", "approach", "implementation") and isinstance(inner, str):
                continue  # a summary
            elif key == "notes" and isinstance(inner, str) and "steps" in table:
                continue  # a planner's remark, not a critique
            elif part == "parameters":
                self.parts[part] += _names_in(inner)
            elif part and inner is not None:
                self._part(part, inner)
            else:
                self._buried_questions(inner)

    def _folded(self, table: dict[str, Any], field: str) -> dict[str, Any]:
        folded = {squeezed(key) or key: value for key, value in table.items()}
        if len(folded) < len(table):
            raise self.invalid(field, "has a duplicate key, spelled in two ways. Keep one")
        return folded

    def _part(self, part: str, value: Any) -> None:
        if part == "deliverable" and not isinstance(value, list):
            value = [value]
        elif isinstance(value, str) and says_nothing(value):
            value = []
        if not isinstance(value, list):
            raise self.invalid(part, "should be a list")
        require_at_most(_MOST_ITEMS, len(value), "items", f"{self.source}: {part}")
        texts = self.parts[part]
        for number, item in enumerate(value, 1):
            field = f"{part}, item {number},"
            if part == "steps":
                self.steps += self._step(item, field)
                continue
            text = self._item(item, _ITEM_KEYS.get(part), field)
            if not says_nothing(text) or (text and part in _ITEM_KEYS):
                texts.append(text)

    def _item(self, item: Any, keys: tuple[str, ...] | None, field: str) -> str:
        if isinstance(item, dict):
            table = self._folded(item, field)
            item = self._first(table, keys, field) if keys else self._wording(table, field)
        return self._text(item, field)

    def _step(self, item: Any, field: str) -> Iterator[ProposedStep]:
        if not isinstance(item, dict):
            if text := self._text(item, field):
                yield ProposedStep(text)
            return
        table = self._folded(item, field)
        run = self._first(table, _COMMANDS, field)
        for key in (*_COMMANDS, *_ROLLBACKS, *(_CHECKS if run else ())):
            if table.get(key) is not None:
                self._text(table[key], f"{field} {key}")
        if not (wording := self._wording(table, field) or run):
            raise self.invalid(field, "has no text")
        self._buried_questions(item)
        if isinstance(table.get("files"), list):
            self._part("files", table["files"])
        rollback, check = (self._first(table, keys, field) for keys in (_ROLLBACKS, _CHECKS))
        yield ProposedStep(wording, run, rollback, check)

    def _buried_questions(self, value: Any) -> None:
        """Gather unanswered questions from wherever they are, since they block execution."""
        if isinstance(value, list):
            for inner in value:
                self._buried_questions(inner)
        elif isinstance(value, dict) and not (value.get("question") and value.get("answer")):
            for key, inner in value.items():
                if isinstance(inner, str | list) and part_named(key) == "questions":
                    self._part("questions", [inner] if isinstance(inner, str) else inner)
                else:
                    self._buried_questions(inner)

    def _wording(self, table: dict[str, Any], field: str) -> str | None:
        halves = (self._first(table, keys, field) for keys in (_TITLES, _DETAILS))
        return ": ".join(half for half in halves if half) or None

    def _first(self, table: dict[str, Any], keys: tuple[str, ...], field: str) -> str | None:
        texts = (self._text(table[key], field) for key in keys if isinstance(table.get(key), str))
        return next((text for text in texts if text), None)

    def _text(self, value: Any, field: str) -> str:
        if not isinstance(value, str):
            raise self.invalid(field, "should be text")
        # JSON can spell both, and neither can be saved or run.
        if "\0" in value or value.encode(errors="ignore").decode() != value:
            raise self.invalid(field, "holds a NUL or half of a surrogate pair")
        return value.strip()


def _names_in(parameters: Any) -> list[str]:
    """Return the names in a text, a list or a table. Their values are a person's to give."""
    if isinstance(parameters, str):
        return [] if says_nothing(parameters) else [parameters]
    if not isinstance(parameters, list | dict):
        return []
    names = (each.get("name") if isinstance(each, dict) else each for each in parameters)
    return [name for name in names if isinstance(name, str)]
