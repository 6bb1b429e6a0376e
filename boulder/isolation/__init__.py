"""Keeping a command away from the user's files and servers: for trials and for adapters."""

import os

from boulder.errors import wrong_usage

VARIABLE = "BOULDER_ISOLATION"


def asked_for() -> str | None:
    """Return the way of isolating trials that the user has named, if any."""
    name = os.environ.get(VARIABLE, "").strip().lower()
    if name not in ("", "overlay", "copy", "none"):
        raise wrong_usage(f"{VARIABLE} takes overlay, copy or none.")
    return name or None
