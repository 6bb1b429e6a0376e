"""The marker that stands where a value was redacted. It must never be taken for the value."""

import re

MARKER = re.compile(r"\[REDACTED:[a-z]{1,16}(?:-[a-z]{1,16}){0,3}\]")


def marker(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def marker_in(command: str) -> str | None:
    """Return a command's first marker, also one that is escaped for a shell or for Markdown."""
    found = MARKER.search(command.replace("\\", ""))
    return found[0] if found else None
