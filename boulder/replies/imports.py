"""Import statements, taken apart into the names that they bring in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import field, find, parts, text
from boulder.languages.python import is_docstring

_PYTHON = ("import_statement", "import_from_statement", "future_import_statement")
_OTHERS = ("import_declaration", "use_declaration", "extern_crate_declaration")
_PREAMBLE = ("package_clause", "package_declaration", "hash_bang_line", "inner_attribute_item")
_BOUND = ("import_specifier", "namespace_import")


class Import(NamedTuple):
    """`statement` imports this alone. `name` is empty where two imports may share one."""

    name: str
    origin: str
    statement: str


def is_import(node: Node) -> bool:
    if node.type == "export_statement":
        return field(node, "source") is not None
    return node.type in (*_PYTHON, *_OTHERS)


def is_preamble(node: Node) -> bool:
    """What stays above the imports: a package's name, a docstring, `"use strict"`."""
    return node.type in _PREAMBLE or is_docstring(node)


def imports_in(language: str, node: Node) -> list[Import]:
    if language == "python":
        return list(_python(node))
    if language == "go":
        return [_go(spec) for spec in find(node, {"import_spec"})]
    if node.type == "use_declaration" and len(parts(node)) == 1:
        return list(_rust(parts(node)[0], ""))
    if node.type == "import_statement" and find(node, {"import_clause"}):
        return list(_javascript(node))
    return [Import("", re.sub(r"""[\s;"']""", "", text(node)), text(node))]


def _python(node: Node) -> Iterator[Import]:
    head = text(node).partition(" import")[0] + " import"
    if node.type == "import_statement":
        head = "import"
    for name in node.children_by_field_name("name") or find(node, {"wildcard_import"}):
        statement = f"{head} {text(name)}"
        yield Import("", statement, statement)


def _go(spec: Node) -> Import:
    path = text(field(spec, "path")).strip('"`')
    name = text(field(spec, "name")) or path.rpartition("/")[2]
    return Import(name.strip("_."), path, text(spec))


def _rust(tree: Node, prefix: str) -> Iterator[Import]:
    if tree.type == "scoped_use_list":
        for each in parts(field(tree, "list")):
            yield from _rust(each, f"{prefix}{text(field(tree, 'path'))}::")
        return
    path = f"{prefix}{text(tree)}".replace("::self", "")
    yield Import(re.split(r"::| as ", path)[-1].strip("*_"), path, f"use {path};")


def _javascript(node: Node) -> Iterator[Import]:
    source = text(field(node, "source"))
    module = re.sub(r"^node:|\.[mc]?[jt]s$", "", source[1:-1])
    head = "import type" if node.children[1].type == "type" else "import"
    tail = text(node)[text(node).rindex(source) :]
    for part in find(node, {"import_specifier", "namespace_import", "identifier"}, _BOUND):
        written = text(part)
        if part.type == "import_specifier":
            written = f"{{ {written} }}"
        yield Import(text(part).split()[-1], module, f"{head} {written} from {tail}")
