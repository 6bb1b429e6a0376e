"""Loosening a Go test: each `if` that fails it asks only about an error or nil."""

import re

from boulder.languages.mutants import replaced
from boulder.languages.nodes import bare, field, find, operation, statements, text


def loosen(test):
    for choice in find(test.node, {"if_statement"}):
        branch = statements(field(choice, "consequence"))
        if any(re.match(r"\w+\.(Error|Fatal|Fail)", text(each)) for each in branch):
            for asked in questions(field(choice, "condition")):
                if not re.search(r"[!=]= nil\b|^!?ok$", text(asked)):
                    # It is still worked out, so the code runs and no variable is left unused.
                    yield replaced(asked, f"[]interface{{}}{{{text(asked)}}}[0] == nil")


def questions(condition):
    found = operation(bare(condition))
    if found and found.operator in ("&&", "||"):
        return [*questions(found.left), *questions(found.right)]
    return [condition]
