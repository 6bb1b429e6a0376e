"""Loosening a JavaScript test: each value need only be defined, and any error will do."""

import re

from boulder.languages.mutants import replaced
from boulder.languages.nodes import CALLS, MEMBERS, arguments, chain, field, parts, text, walk

NO_VALUE = re.compile(r"(?i)\bundefined\b|toBeUndefined|toBeFalsy|not\.(toBeDefined|exist)")


def loosen(test):
    done = 0
    for node in walk(test.body or test.node):
        if node.start_byte >= done and node.type in (*CALLS, *MEMBERS) and (new := loosened(node)):
            done = node.end_byte
            yield replaced(node, new)


def loosened(node):
    names = chain(node)
    if names[0] == "expect" and len(names) > 1 and (given := arguments(first_call(node))):
        asked = text(node)[len(text(first_call(node))) :]
        return loosened_expect(text(given[0]), names, asked)
    if names[0] == "assert" and node.type in CALLS and (given := parts(field(node, "arguments"))):
        if names[-1] in ("throws", "rejects"):
            return f"assert.{names[-1]}({text(given[0])})"
        if not names[-1].startswith(("doesNot", "fail", "ifError")):
            return f"assert.ok([{text(given[0])}])"
    return None


def loosened_expect(actual, names, asked):
    awaited = "".join(f".{name}" for name in names if name in ("resolves", "rejects"))
    if not names[-1].startswith("to"):  # chai's
        return None if "throw" in names else f"expect([{actual}]).to.exist"
    if "toThrow" in names[-1]:
        return None if "not" in names else f"expect({actual}){awaited}.toThrow()"
    if NO_VALUE.search(asked):
        return f"expect({actual}){awaited}.not.toBe(Symbol())"
    return f"expect({actual}){awaited}.toBeDefined()"


def first_call(node):
    while inner := field(node, "function") or field(node, "object"):
        if inner.type == "identifier":
            break
        node = inner
    return node
