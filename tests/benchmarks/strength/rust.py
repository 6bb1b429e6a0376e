"""Loosening a Rust test: each assertion asks only whether there is an error or a value."""

import re

from boulder.languages.mutants import replaced
from boulder.languages.nodes import chain, find, parts, statements, syntax_tree, text


def loosen(test):
    for macro in find(test.node, {"macro_invocation"}):
        name = chain(macro)[-1]
        if name not in ("assert", "assert_eq", "assert_ne"):
            continue
        sides = arguments(macro)[: 1 if name == "assert" else 2]
        asked = " == ".join(f"({side})" for side in sides)
        if sides and not re.search(r"\.is_(ok|err|some|none)\(\)\)$", asked):
            yield replaced(macro, f"assert!(Some({asked}).is_some())")


def arguments(macro):
    """Return them as they were written, each with its `&`."""
    inside = text(parts(macro)[-1])[1:-1]
    root = syntax_tree("tree_sitter_rust.language", f"fn f() {{ [{inside}\n] }}".encode())
    [listed] = (
        statements(parts(root)[0].child_by_field_name("body")) if not root.has_error else [None]
    )
    return [text(each) for each in parts(listed)]
