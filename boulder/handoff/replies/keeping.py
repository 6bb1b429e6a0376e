"""Gives a replaced definition back what no outline shows, and its author so could not repeat.

That is its docstring, its types, its decorators or annotations, and the comments on its members.
"""

from collections.abc import Collection, Iterator
from itertools import accumulate

from tree_sitter import Node

from boulder.handoff.replies.code import Code, Item
from boulder.handoff.replies.draft import as_bytes, as_text
from boulder.languages import nodes
from boulder.languages.language import Edit, edited
from boulder.languages.python import is_docstring

_MARKS = ("decorator", "attribute_item", "annotation", "marker_annotation")
_VARIABLES = ("assignment", "variable_declarator", "public_field_definition")


def with_kept_parts(before: Code, after: Code, replaced: list[Item], ending: str) -> str:
    """Return the new file's text, with those parts of the replaced items that it lacks."""
    keeper = _Keeper(before, after, ending.encode())
    # Overloads cannot be told apart, and a block that has any gives them all.
    now = {(item.path, item.role): item for item in after.everything if item.role != "overload"}
    edits: list[Edit] = []
    pending = list(replaced)
    while pending:
        old = pending.pop()
        if new := now.pop((old.path, old.role), None):
            edits += keeper.edits(old, new)
            pending += old.members
    return as_text(edited(keeper.new_bytes, [edit for edit in edits if edit.replacement]))


class _Keeper:
    """Copies parts from the old file to the new. A parser's own text has lost any raw bytes."""

    def __init__(self, before: Code, after: Code, ending: bytes) -> None:
        self._before, self._after, self._ending = before, after, ending
        self._old_bytes = as_bytes("".join(before.lines))
        self.new_bytes = as_bytes("".join(after.lines))
        self._starts = [0, *accumulate(len(as_bytes(line)) for line in after.lines)]

    def edits(self, old: Item, new: Item) -> Iterator[Edit]:
        if old.is_alone and new.is_alone:
            yield self._lines_above(old, new)
        if self._before.is_python:
            yield from self._docstring(old.declaration, new.declaration)
        # In the other languages, a definition cannot leave its types out.
        if self._before.source.language in ("python", "javascript"):
            yield from self._types(old, new)

    def _text(self, node: Node) -> bytes:
        return self._old_bytes[node.start_byte : node.end_byte]

    def _lines_above(self, old: Item, new: Item) -> Edit:
        """Keep its comment if it now has none, and likewise its decorators."""
        lines: list[bytes] = []
        if self._after.top(new) == new.start:
            lines += map(as_bytes, self._before.lines[self._before.top(old) : old.start])
        if not _marks(self._after, new):
            indent = self._after.indent(new.start).encode()
            marks = [self._text(mark).rstrip() for mark in _marks(self._before, old)]
            lines += [indent + mark + self._ending for mark in marks]
        at = self._starts[new.start]
        return Edit(at, at, b"".join(lines))

    def _docstring(self, old: Node, new: Node) -> Iterator[Edit]:
        was, now = (nodes.parts(nodes.field(each, "body")) for each in (old, new))
        if not was or not now or not is_docstring(was[0]) or is_docstring(now[0]):
            return
        colon = next(child for child in new.children if child.type == ":")
        row = now[0].start_point[0]
        indent, docstring = self._after.indent(row).encode(), self._text(was[0]) + self._ending
        if row > colon.end_point[0]:
            at = self._starts[colon.end_point[0] + 1]
            yield Edit(at, at, indent + docstring)
        else:  # the body was on the header's line
            indent = f"{self._after.indent(new.start_point[0])}    ".encode()
            yield Edit(
                colon.end_byte, now[0].start_byte, self._ending + indent + docstring + indent
            )

    def _types(self, old: Item, new: Item) -> Iterator[Edit]:
        if old.members or old.kind == "class":
            return
        was, now = (_first(item, {*_VARIABLES, *nodes.FUNCTIONS}) for item in (old, new))
        if was and now and was.type in _VARIABLES and now.type in _VARIABLES:
            yield from self._type(was, now)
        was, now = (_first(item, nodes.FUNCTIONS) for item in (old, new))
        if was and now and old.kind != "variable" and new.kind != "variable":
            yield from self._signature(was, now)

    def _signature(self, old: Node, new: Node) -> Iterator[Edit]:
        given = nodes.field(new, "parameters")
        if given is None or new.type == "lambda":
            return
        if generic := _lost(old, new, "type_parameters"):
            yield Edit(given.start_byte, given.start_byte, self._text(generic))
        known = {nodes.text(_name(p)): p for p in nodes.parts(nodes.field(old, "parameters"))}
        for parameter in nodes.parts(given):
            if namesake := known.get(nodes.text(_name(parameter))):
                yield from self._type(namesake, parameter)
        if returned := _lost(old, new, "return_type"):
            arrow = b" -> " if self._before.is_python else b""
            yield Edit(given.end_byte, given.end_byte, arrow + self._text(returned))

    def _type(self, old: Node, new: Node) -> Iterator[Edit]:
        """Keep the type of a parameter or a variable. In TypeScript, it has its own colon."""
        annotation = _lost(old, new, "type")
        if annotation is None:
            return
        text, value = self._text(annotation), nodes.field(new, "value") or nodes.field(new, "right")
        if self._before.is_python:
            text = b": " + text
        elif old.type == "optional_parameter" and new.type != old.type and not value:
            text = b"?" + text
        if value:
            yield Edit(_name(new).end_byte, value.start_byte, text + b" = ")
        else:
            yield Edit(new.end_byte, new.end_byte, text)


def _lost(old: Node, new: Node, field: str) -> Node | None:
    return None if nodes.field(new, field) else nodes.field(old, field)


def _first(item: Item, types: Collection[str]) -> Node | None:
    return next(iter(nodes.find(item.declaration, types, skip=_MARKS)), None)


def _name(binding: Node) -> Node:
    if binding.type == "typed_parameter":
        return binding.children[0]
    named = (nodes.field(binding, field) for field in ("name", "pattern", "left"))
    return next(filter(None, named), binding)


def _marks(code: Code, item: Item) -> list[Node]:
    """Return the decorators, attributes or annotations that an item starts with."""
    row, column = item.start, len(code.indent(item.start))
    word = code.source.root.descendant_for_point_range((row, column), (row, column + 1))
    around = [word, *nodes.ancestors(word)] if word else []
    node = next((each for each in around if each.type in _MARKS), None)
    marks = []
    while node and (node.type in _MARKS or node.type in nodes.COMMENTS):
        marks.append(node)
        node = node.next_named_sibling
    return [mark for mark in marks if mark.type in _MARKS]
