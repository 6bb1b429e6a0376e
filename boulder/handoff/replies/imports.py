"""Gives a file the imports that its new definitions need."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from boulder.handoff.replies.code import Code, is_import, is_preamble
from boulder.handoff.replies.draft import refusal
from boulder.languages import nodes

_BOUND = ("import_specifier", "namespace_import")


class Splice(NamedTuple):
    """Lines with no endings, which take the place of a slice of the file's lines."""

    start: int
    end: int
    lines: list[str]


class _Import(NamedTuple):
    """One imported name, and a statement for it alone. The name is empty where it cannot clash."""

    name: str
    origin: str
    statement: str


def import_splices(path: str, file: Code, scope: list[Node], wanted: list[Node]) -> list[Splice]:
    """Add the imports among a block's statements that a file's or a module's lack."""
    missing = _missing(path, file, scope, wanted)
    groups = [each for node in scope for each in nodes.find(node, {"import_spec_list"})]
    if groups and len(nodes.lines(groups[0])) > 1:
        return [_in_group(groups[0], spec) for spec in sorted(missing, reverse=True)]
    if file.source.language == "go":
        missing = [f"import {spec}" for spec in missing]
    first, last = _import_lines(file, scope)
    future = [line for line in missing if line.startswith("from __future__ ")]
    indent = file.indent(scope[0].start_point[0]) if scope else ""
    others = [indent + line for each in missing if each not in future for line in each.splitlines()]
    if others and scope and first == last and is_preamble(scope[0]):
        others = ["", *others]
    elif others and scope and first == last:
        others += ["", ""] if file.is_python else [""]
    return [Splice(at, at, lines) for at, lines in ((last, others), (first, future)) if lines]


def orphaned_imports(before: Code, after: Code) -> list[Splice]:
    """Remove the Go imports that only the replaced code used, or it would not compile."""
    orphans = _packages_used(before) - _packages_used(after)
    splices = []
    for node in filter(is_import, after.statements):
        specs = nodes.find(node, {"import_spec"})
        unused = [spec for spec in specs if _imports_in("go", spec)[0].name in orphans]
        if unused and unused == specs:
            start, end = node.start_point[0], nodes.last_line(node)
            neighbours = "".join([after.lines[start - 1], *after.lines[end : end + 1]])
            splices.append(Splice(start, end if neighbours.strip() else end + 1, []))
        else:
            splices += [Splice(spec.start_point[0], nodes.last_line(spec), []) for spec in unused]
    return splices


def _packages_used(code: Code) -> set[str]:
    uses = nodes.find(code.source.root, {"selector_expression", "qualified_type"})
    return {nodes.text(use.children[0]) for use in uses}


def _missing(path: str, file: Code, scope: list[Node], wanted: list[Node]) -> list[str]:
    language = file.source.language
    tried = [n for node in scope if node.type == "try_statement" for n in nodes.walk(node)]
    known = {each[:2] for n in scope + tried if is_import(n) for each in _imports_in(language, n)}
    statements = []
    for node in filter(is_import, wanted):
        given = _imports_in(language, node)
        new = [each for each in given if each[:2] not in known]
        _refuse_clashes(path, new, {name for name, _ in known})
        known.update(each[:2] for each in new)
        if new == given and language != "go":
            statements.append(nodes.text(node))
        else:
            statements += [each.statement for each in new]
    return statements


def _refuse_clashes(path: str, new: list[_Import], taken: set[str]) -> None:
    for each in new:
        if each.name and each.name in taken:
            problem = f"the file imports {each.name[:80]} from somewhere else."
            raise refusal(path, f"{problem} Leave that import out, or send a diff.")


def _in_group(group: Node, spec: str) -> Splice:
    """Add a Go import to its group in sorted order, as gofmt has it."""
    path = spec.split()[-1]
    specs = nodes.parts(group)
    later = [each for each in specs if nodes.text(nodes.field(each, "path")) > path]
    at = later[0].start_point[0] if later else group.end_point[0]
    return Splice(at, at, [f"\t{spec}"])


def _import_lines(file: Code, scope: list[Node]) -> tuple[int, int]:
    """Return where the imports at the top start and end."""
    if not scope:
        return len(file.lines), len(file.lines)
    row = scope[0].start_point[0]
    # A comment that starts the file is its header, and stays on top.
    first = last = file.comment_above(row) or row
    for node in scope:
        if is_preamble(node) and first == last:
            first = last = nodes.last_line(node)
        elif is_import(node):
            last = nodes.last_line(node)
        elif node.type != "mod_item" or nodes.field(node, "body"):
            break
    return first, last


def _imports_in(language: str, node: Node) -> list[_Import]:
    if language == "python":
        return list(_python_imports(node))
    if language == "go":
        return [_go_import(spec) for spec in nodes.find(node, {"import_spec"})]
    if node.type == "use_declaration" and len(nodes.parts(node)) == 1:
        return list(_rust_imports(nodes.parts(node)[0], ""))
    if node.type == "import_statement" and nodes.find(node, {"import_clause"}):
        return list(_javascript_imports(node))
    return [_Import("", re.sub(r"""[\s;"']""", "", nodes.text(node)), nodes.text(node))]


def _python_imports(node: Node) -> Iterator[_Import]:
    head = nodes.text(node).partition(" import")[0] + " import"
    if node.type == "import_statement":
        head = "import"
    for name in node.children_by_field_name("name") or nodes.find(node, {"wildcard_import"}):
        statement = f"{head} {nodes.text(name)}"
        yield _Import("", statement, statement)


def _go_import(spec: Node) -> _Import:
    path = nodes.text(nodes.field(spec, "path")).strip('"`')
    name = nodes.text(nodes.field(spec, "name")) or path.rpartition("/")[2]
    return _Import(name.strip("_."), path, nodes.text(spec))


def _rust_imports(tree: Node, prefix: str) -> Iterator[_Import]:
    if tree.type == "scoped_use_list":
        for each in nodes.parts(nodes.field(tree, "list")):
            yield from _rust_imports(each, f"{prefix}{nodes.text(nodes.field(tree, 'path'))}::")
        return
    path = f"{prefix}{nodes.text(tree)}".replace("::self", "")
    yield _Import(re.split(r"::| as ", path)[-1].strip("*_"), path, f"use {path};")


def _javascript_imports(node: Node) -> Iterator[_Import]:
    source = nodes.text(nodes.field(node, "source"))
    module = re.sub(r"^node:|\.[mc]?[jt]s$", "", source[1:-1])
    head = "import type" if node.children[1].type == "type" else "import"
    tail = nodes.text(node)[nodes.text(node).rindex(source) :]
    for part in nodes.find(node, {"import_specifier", "namespace_import", "identifier"}, _BOUND):
        written = nodes.text(part)
        if part.type == "import_specifier":
            written = f"{{ {written} }}"
        yield _Import(nodes.text(part).split()[-1], module, f"{head} {written} from {tail}")
