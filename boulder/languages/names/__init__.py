"""How each language names its modules and definitions, which is what a rename must follow."""

from boulder.languages import syntax_of
from boulder.languages.names.base import Files, Names
from boulder.languages.names.go import GoNames
from boulder.languages.names.javascript import JavaScriptNames
from boulder.languages.names.python import PythonNames
from boulder.languages.names.rust import RustNames
from boulder.languages.source import can_parse

NAMES: dict[str, type[Names]] = {
    "python": PythonNames,
    "javascript": JavaScriptNames,
    "go": GoNames,
    "rust": RustNames,
}


def names_in(path: str, files: Files) -> Names | None:
    """Return the names as this file sees them, if its language is one whose renames are known."""
    syntax = syntax_of(path)
    if syntax is None or syntax.name not in NAMES or not can_parse(path):
        return None
    return NAMES[syntax.name](path, files)
