"""Loosening a Python test: each value need only not be None, and any error will do."""

import re

from boulder.languages.mutants import replaced
from boulder.languages.nodes import CALLS, arguments, bare, chain, find, parts, text, walk

LITERALS = ("integer", "float", "string", "true", "false", "none", "list", "dictionary", "tuple")


def loosen(test):
    for node in walk(test.node, skip=("assert_statement", "call")):
        if node.type == "assert_statement":
            asked = bare(parts(node)[0])
            is_compound = asked.type in ("comparison_operator", "not_operator")
            yield replaced(node, f"assert {something(parts(asked) if is_compound else [asked])}")
        elif node.type == "call" and re.fullmatch(
            r"raises|assertRaises\w*", name := chain(node)[-1]
        ):
            called = [
                each
                for each in arguments(node)[1 + ("Regex" in name) :]
                if "match=" not in text(each)
            ]
            function = ".".join(chain(node)).replace("Regex", "")
            yield replaced(node, f"{function}({', '.join(['Exception', *map(text, called)])})")
        elif node.type == "call" and re.fullmatch(
            r"self\.assert(?!Warns|Logs)\w+", ".".join(chain(node))
        ):
            yield replaced(node, f"self.assertTrue({something(arguments(node)[:2])})")


def something(sides):
    """Ask only that the side which the code gave is there. One that should be None need not be."""
    given = [side for side in sides if side.type not in LITERALS and "expect" not in text(side)]
    actual = next((side for side in given if find(side, CALLS)), (given or sides)[0])
    if len(sides) == 1 or any(side.type == "none" for side in sides):
        return f"[{text(actual)}] is not None"
    return f"({text(actual)}) is not None"
