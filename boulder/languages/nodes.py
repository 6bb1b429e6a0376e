"""Small questions about a syntax tree, whatever its language. Nothing here recurses."""

from bisect import bisect_left
from collections.abc import Collection, Iterator

from tree_sitter import Node

COMMENTS = frozenset({"comment", "line_comment", "block_comment", "html_comment"})


def text(node: Node | None) -> str:
    if node is None:
        return ""
    return (node.text or b"").decode(errors="replace")


def field(node: Node | None, *names: str) -> Node | None:
    """Follows each named field in turn."""
    for name in names:
        if node is None:
            return None
        node = node.child_by_field_name(name)
    return node


def parts(node: Node | None) -> list[Node]:
    """A node's children, without punctuation and comments."""
    if node is None:
        return []
    return [child for child in node.named_children if child.type not in COMMENTS]


def walk(node: Node, skip: Collection[str] = ()) -> Iterator[Node]:
    """The node and the named ones under it, in order. Those of a `skip` type are not entered."""
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        if current is node or current.type not in skip:
            stack += reversed(current.named_children)


def walk_lines(root: Node, wanted: Collection[int] | None) -> Iterator[Node]:
    """As `walk`, but only the nodes that reach one of these lines, when some are given."""
    ordered = sorted(wanted or ())
    stack = [root]
    while stack:
        node = stack.pop()
        if wanted is not None:
            following = bisect_left(ordered, first_line(node))
            if following == len(ordered) or ordered[following] > last_line(node):
                continue
        yield node
        stack += reversed(node.named_children)


def find(node: Node | None, types: Collection[str], skip: Collection[str] = ()) -> list[Node]:
    if node is None:
        return []
    return [each for each in walk(node, skip) if each.type in types]


def ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None:
        yield parent
        node = parent


def holds(outer: Node | None, inner: Node) -> bool:
    if outer is None:
        return False
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    if column == 0 and row > node.start_point[0]:
        return row  # it ends with its line break
    return row + 1


def lines(node: Node) -> range:
    return range(first_line(node), last_line(node) + 1)
