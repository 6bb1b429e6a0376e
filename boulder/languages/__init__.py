"""Source files as tree-sitter reads them: their definitions and their tests.

Each language has a file that fulfils `Dialect`. No grammar is loaded until a file needs it.
"""

from boulder.languages.canary import with_failure
from boulder.languages.source import SIZE_LIMIT, Definition, Source, Test, can_parse, parse

__all__ = ["SIZE_LIMIT", "Definition", "Source", "Test", "can_parse", "parse", "with_failure"]
