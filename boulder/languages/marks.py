"""Making Rust's statements leave a mark as they run, since its toolchain reads no coverage."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from tree_sitter import Node

from boulder.languages.nodes import ancestors, lines, parts, text, walk_lines
from boulder.languages.rust import items
from boulder.languages.source import Source

# One line, so that no line moves. It brings its own `std`, which a `no_std` crate has not.
_LEAVES_A_MARK = (
    "{ extern crate std as boulder_std; "
    "static BOULDER_MARK: boulder_std::sync::Once = boulder_std::sync::Once::new(); "
    'BOULDER_MARK.call_once(|| { let _ = boulder_std::fs::File::create(r###"%s"###); }); }; '
)
_AT_COMPILE_TIME = ("const_block", "const_item", "static_item", "array_type")


def statements_of(source: Source, wanted: Collection[int]) -> dict[int, set[int]]:
    """Map the first byte of each statement to those of the lines that run once it starts.

    A line belongs to the innermost statement that reaches over it, and to the first of several.
    """
    owners: dict[int, int] = {}
    for node in walk_lines(source.root, wanted):
        if node.type == "block" and not _runs_at_compile_time(node):
            for start, reach in _statements(node):
                owners |= dict.fromkeys(reach, start)
    found = defaultdict(set)
    for line in owners.keys() & wanted:
        found[owners[line]].add(line)
    return dict(found)


def with_marks(source: Source, marks: Mapping[int, Path]) -> bytes:
    """Return the source, in which the statement at each of these bytes first creates its file."""
    data = source.data
    for start in sorted(marks, reverse=True):
        data = data[:start] + (_LEAVES_A_MARK % marks[start]).encode() + data[start:]
    return data


def _statements(block: Node) -> Iterator[tuple[int, range]]:
    """Yield each statement's first byte and its lines. A function's first takes in its head."""
    first = lines(block).start + 1
    function = block.parent if block.parent and block.parent.type == "function_item" else None
    for attributes, node in items(block):
        if node.type in ("label", "inner_attribute_item"):
            continue
        reach = range(max(first, lines(node).start), lines(node).stop)
        if function is not None:
            reach, function = range(lines(function).start, reach.stop), None
        yield (*attributes, node)[0].start_byte, reach
        first = max(first, reach.stop)


def _runs_at_compile_time(block: Node) -> bool:
    return any(each.type in _AT_COMPILE_TIME or _is_const(each) for each in ancestors(block))


def _is_const(node: Node) -> bool:
    if node.type != "function_item":
        return False
    modifiers = [text(part) for part in parts(node) if part.type == "function_modifiers"]
    return "const" in " ".join(modifiers).split()
