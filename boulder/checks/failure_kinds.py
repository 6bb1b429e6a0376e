"""How a test failed, for runners that give only the text of a failure. No I/O here."""

import re
from collections.abc import Iterable

from boulder.checks.outcomes import FailureKind

_MISSING = re.compile(
    "|".join(
        [
            # Files and modules.
            r"\bENOENT\b|[Nn]o such file or directory|kind: NotFound|FileNotFound|NoSuchFile",
            r"Cannot find (?:module|package)|Failed to (?:load url|resolve import)",
            r"\b(?:ModuleNotFound|Import|Load)Error\b|ClassNotFound|NoClassDefFound",
            # Names.
            r"\b(?:Reference|Name)Error\b|NoSuch(?:Method|Field)|undefined method",
            r"is not a (?:function|constructor)|does not provide an export|fixture '.*' not found",
            r"AttributeError: (?:module|type object) ",
            # The target of a mock.
            r"does not exist in the provided object|is not defined on the |non-existent property",
            r"must be a method\. Received undefined|does not have the attribute",
            # An assertion that a name exists.
            r"\.toBeDefined\(\)|expected undefined to be (?:defined|a function|type of)",
            r"""[Ee]xpected.{0,40}:\s+"?function"?\s+(?:Received|got):\s+"?undefined""",
        ]
    )
)
_MOST_TELLING_FIRST: tuple[FailureKind, ...] = ("assertion", "error", "missing")


def kind_of_text(detail: str, *, is_assertion: bool) -> FailureKind:
    """Return the kind of a failure, given its text and whether the runner calls it an assertion."""
    if _MISSING.search(detail):
        return "missing"
    return "assertion" if is_assertion else "error"


def most_telling(kinds: Iterable[FailureKind | None]) -> FailureKind:
    """Return the kind of a test that failed in each of these ways."""
    found = set(kinds)
    return next((kind for kind in _MOST_TELLING_FIRST if kind in found), "error")
