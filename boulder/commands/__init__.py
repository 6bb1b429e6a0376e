"""A file for each command or group of commands, and the framework that finds and runs them."""

from pathlib import Path


def template(name: str) -> str:
    """Return the text of a file that `init` writes."""
    return (Path(__file__).parent / "templates" / name).read_text(encoding="utf-8")
