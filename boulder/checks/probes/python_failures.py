"""Tells from a test's exception whether an assertion failed, a name was missing, or it crashed."""

from __future__ import annotations

import builtins
import inspect
import os
import re
import traceback
from typing import Any

from .channel import OPTIONS

_ALWAYS_MISSING = {"ImportError", "NameError", "FileNotFoundError", "FixtureLookupError"}
_ASSERTIONS = {"AssertionError", "Failed"}  # the second is pytest's, as for DID NOT RAISE
_WRONG_ARGUMENTS = re.compile(
    r"unexpected keyword argument|missing \d+ required|takes .*arguments?|multiple values for"
)
_ASKS_FOR_A_NAME = re.compile(r"\b(?:hasattr|callable|assertHasAttr)\(")
_TEST_SIDE = re.compile(r"(?:^|[/_])(?:conf)?test(?:s|ing)?[/_.]")


def kind_of(error: BaseException, test_file: str | None) -> str:
    """Return "assertion", "missing" or "error"."""
    grouped = getattr(error, "exceptions", None)
    if isinstance(grouped, tuple) and type(error).__name__.endswith("Group"):
        return strongest_kind(*(kind_of(each, test_file) for each in grouped))
    types = {each.__name__ for each in type(error).__mro__}
    cause = error.__cause__
    if types & _ALWAYS_MISSING or isinstance(cause, (ImportError, FileNotFoundError)):
        return "missing"
    line, called = _location(error, test_file)
    is_in_product = any(_from_root(code.co_filename) for code in called)
    if isinstance(error, AttributeError):
        return "missing" if _lacks_a_name(str(error), is_in_product) else "error"
    if isinstance(error, TypeError) and _WRONG_ARGUMENTS.search(str(error)):
        return "missing" if all(map(_passes_arguments_on, called)) else "error"
    if types & _ASSERTIONS and not is_in_product:
        return "missing" if _ASKS_FOR_A_NAME.search(line) else "assertion"
    return "assertion" if "DocTestFailure" in types else "error"


def strongest_kind(*kinds: str | None) -> str:
    """Return the kind of a test that failed in each of these ways."""
    return next((kind for kind in ("assertion", "error", "missing") if kind in kinds), "error")


def _location(error: BaseException, test_file: str | None) -> tuple[str, list[Any]]:
    """Return the last line of test code that the error went through, and the code below it."""
    line = ""
    called: list[Any] = []
    frames = traceback.walk_tb(error.__traceback__)
    for (frame, _), summary in zip(frames, traceback.extract_tb(error.__traceback__)):  # noqa: B905
        file = frame.f_code.co_filename
        if file == test_file or _TEST_SIDE.search(_from_root(file)):
            line, called = summary.line or "", []
        else:
            called.append(frame.f_code)
    return line, called


def _from_root(file: str) -> str:
    """Return the path of one of the repo's own files, and "" for any other."""
    path, root = os.path.realpath(file), os.path.join(OPTIONS["root"], "")
    is_own = path.startswith(root) and "site-packages" not in path and os.path.isfile(path)
    return path[len(root) :] if is_own else ""


def _lacks_a_name(message: str, is_in_product: bool) -> bool:
    """Return whether a name is missing. A None or a string in an object's place is not that."""
    instance = re.match(r"'(\w+)' object has no attribute", message)
    if not instance:
        return not is_in_product or message.startswith(("module ", "type object "))
    return not (is_in_product or instance[1] == "NoneType" or hasattr(builtins, instance[1]))


def _passes_arguments_on(code: Any) -> bool:
    return bool(code.co_flags & inspect.CO_VARKEYWORDS)
