"""The switches of Python's mutants, which the code finds as the builtin `__boulder__`."""

from __future__ import annotations

import builtins
import copy
import datetime
import enum
import numbers
import operator
import os
import pathlib
import string
import sys
import types
import zlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

_EVERY = -1
_MOST_EXITS, _MOST_ITEMS, _DEEPEST = 100, 200, 4
_OPERATORS: dict[str, Any] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.is_,
    "is not": operator.is_not,
    "in": lambda a, b: a in b,
    "not in": lambda a, b: a not in b,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_OTHER = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "+": "-", "-": "+", "*": "/", "/": "*"}
_RUNS = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_ALPHABET, _SHIFTED = "".join(_RUNS), "".join(run[1:] + run[0] for run in _RUNS)
_COLLECTIONS = (list, tuple, set, frozenset)
_OPAQUE = (type, types.ModuleType, types.FunctionType, types.MethodType, BaseException)
_open, _write, _close = os.open, os.write, os.close  # tests replace these

log = ""
_on = _exits = _results = 0
_noted: set[tuple[str, int]] = set()


class WrongError(Exception):
    """Raised in place of a function's own error."""


class MadeToFail(BaseException):
    """Raised by every switch in the control that must fail."""


def install(folder: str) -> None:
    builtins.__dict__["__boulder__"] = sys.modules[__name__]
    start({"BOULDER_MUTANT_LOG": os.path.join(folder, f"imports-{os.getpid()}.log"), **os.environ})


def start(variables: Mapping[str, str]) -> None:
    """Begin a test, with the mutant that the variables name."""
    global log, _on, _exits
    log, _on, _exits = variables["BOULDER_MUTANT_LOG"], int(variables.get("BOULDER_MUTANT", 0)), 0
    _noted.clear()


def has_failed_on_purpose() -> bool:
    return _on == _EVERY and bool(_noted)


def is_on(number: int, alters: bool = True) -> bool:
    _note("reached", number)
    if alters:
        _note("altered", number)
    if _on == _EVERY:
        raise MadeToFail
    return alters and _on == number


def flip(number: int, condition: Any) -> Any:
    return not condition if is_on(number) else condition


def compare(left: Any, *chain: Any) -> Any:
    """Take each operator, its mutant's number or 0, and its right side in turn."""
    for at in range(0, len(chain), 3):
        sign, number, right = chain[at : at + 3]
        answer = _OPERATORS[sign](left, right)
        if number:
            other = answer
            with suppress(Exception):
                other = _OPERATORS[_OTHER[sign]](left, right)
            if is_on(number, alters=other is not answer):
                answer = other
        if at + 3 < len(chain) and not answer:
            break
        left = right
    return answer


def calculate(left: Any, sign: str, number: int, right: Any) -> Any:
    are_numbers = isinstance(left, numbers.Number) and isinstance(right, numbers.Number)
    return _OPERATORS[_OTHER[sign] if is_on(number, are_numbers) else sign](left, right)


def value(number: int, given: Any) -> Any:
    other = _wrong(given) if _on == number else given
    # The control must not touch a value, so it takes for granted that a wrong one can be made.
    can_be_wrong = other is not given if _on == number else given is not None
    return other if is_on(number, can_be_wrong) else given


def result(number: int, given: Any) -> Any:
    global _results  # noqa: PLW0603
    _results = number
    given = value(number, given)
    _note_exit(number, _shape(given), given)
    return given


class Call:
    """One call of a function, by the numbers of its `result` mutant and its `error` mutant."""

    def __init__(self, result: int, error: int) -> None:
        self._result, self._error = result, error

    def __enter__(self) -> None:
        global _results  # noqa: PLW0603
        _results = 0
        is_on(self._result, alters=False)

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if kind is None and _results != self._result:
            _note_exit(self._result, "none", None)
        elif isinstance(error, Exception):
            _note_exit(self._result, "error", kind.__name__)
            if self._error and is_on(self._error, alters=kind is not Exception):
                raise WrongError from None


def _note(kind: str, number: int) -> None:
    if (kind, number) not in _noted:
        _noted.add((kind, number))
        _add(f"{kind} {number}")


def _note_exit(number: int, shape: str, given: Any) -> None:
    global _exits  # noqa: PLW0603
    _exits += 1
    if _exits <= _MOST_EXITS:
        digest = "?"
        with suppress(Exception):
            digest = str(zlib.crc32(ascii(_plain(given)).encode()))
        _add(f"exit {number} {shape} {digest}")


def _add(line: str) -> None:
    descriptor = _open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    _write(descriptor, f"{line}\n".encode())
    _close(descriptor)


def _is(given: Any, kinds: Any) -> bool:
    """Unlike `isinstance`, this does not wake a lazy object."""
    return issubclass(type(given), kinds)


def _shape(given: Any) -> str:
    if given is None:
        return "none"
    plain = (bool, numbers.Number, str, bytes, dict, *_COLLECTIONS)
    return next((kind.__name__ for kind in plain if _is(given, kind)), "object")


def _plain(given: Any, depth: int = 0) -> Any:
    """Return the data in a value, without running any of its own code."""
    if given is None or _is(given, (numbers.Number, str, bytes, datetime.date, datetime.timedelta)):
        return given
    if depth >= _DEEPEST or _is(given, _OPAQUE):
        return type(given).__name__
    if _is(given, dict):
        given = list(islice(dict.items(given), _MOST_ITEMS))
    if _is(given, _COLLECTIONS):
        return [_plain(each, depth + 1) for each in islice(given, _MOST_ITEMS)]
    return type(given).__name__, _plain(_fields(given), depth)


def _fields(given: Any) -> dict[str, Any]:
    slots = [name for kind in type(given).__mro__ for name in vars(kind).get("__slots__", ())]
    found = {}
    for name in (*slots, "__dict__"):
        with suppress(AttributeError):
            found[name] = object.__getattribute__(given, name)
    found.update(found.pop("__dict__", {}))
    return {name: each for name, each in found.items() if not name.startswith("__")}


def _wrong(given: Any, depth: int = 0) -> Any:
    """Return another value of the same type, size and sign, or the very same if none is known."""
    if given is None or depth >= _DEEPEST or _is(given, _OPAQUE):
        return given
    with suppress(Exception):
        other = _wrong_of_its_kind(given, depth + 1)
        return other if type(other) is type(given) else type(given)(other)
    with suppress(Exception):  # a subclass that is built in its own way
        return _with_wrong_members(given, _fields(given), object.__setattr__, depth + 1)
    return given


def _wrong_of_its_kind(given: Any, depth: int) -> Any:
    if _is(given, enum.Enum):
        return next((member for member in type(given) if member is not given), given)
    if _is(given, bool):
        return not given
    if _is(given, numbers.Number):
        step = 1 if _is(given, int) else 1 + int(abs(given)) // 100
        return given - step if given < 0 else given + step
    if _is(given, str):
        shifted = given.translate(str.maketrans(_ALPHABET, _SHIFTED))
        return shifted if shifted != given else given + "x"
    if _is(given, (bytes, bytearray)):
        return bytes(byte ^ 1 for byte in given) or b"x"
    if _is(given, (datetime.date, datetime.timedelta)):
        return given + datetime.timedelta(days=1, hours=1, minutes=1, seconds=1)
    if _is(given, pathlib.PurePath):
        return given.with_name(_wrong(given.name))
    if _is(given, (types.GeneratorType, map, filter)):
        return (_wrong(each, depth) for each in given)
    if _is(given, _COLLECTIONS):
        return _wrong_collection(given, depth)
    if depth == 1 and type(given) is dict and not given:
        return {"x": 1}
    if _is(given, dict):
        return _with_wrong_members(given, dict(given), operator.setitem, depth)
    return _with_wrong_members(given, _fields(given), object.__setattr__, depth)


def _with_wrong_members(given: Any, members: dict[Any, Any], put: Any, depth: int) -> Any:
    others = {name: _wrong(each, depth) for name, each in members.items()}
    if all(others[name] is members[name] for name in members):
        return given
    twin = copy.copy(given)
    for name, other in others.items():
        put(twin, name, other)
    return twin


def _wrong_collection(given: Any, depth: int) -> Any:
    others = [_wrong(each, depth) for each in given]
    if all(map(operator.is_, others, given)):
        if depth > 1 and not others:
            return given
        others = others[:-1] if len(others) > 1 else [*others, *(others or [1])]
    return given._make(others) if hasattr(given, "_make") else others
