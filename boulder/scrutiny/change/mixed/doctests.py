"""The examples in Rust's doc comments, which `cargo test` runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from boulder.languages.nodes import field, find
from boulder.languages.source import Source

CONTAINERS = ("mod_item", "impl_item", "trait_item")
EXAMPLE = re.compile(rb"(?ms)^[ \t]*//[/!] *```.*?^[ \t]*//[/!] *```[ \t\r]*\n")


class Docs(NamedTuple):
    """What stands between an item and the one before it, or at the top of the file."""

    item: Node
    start: int
    end: int

    def examples(self, data: bytes) -> list[re.Match[bytes]]:
        return list(EXAMPLE.finditer(data, self.start, self.end))


def documented(source: Source) -> Iterator[Docs]:
    if source.language != "rust":
        return
    containers = find(source.root, CONTAINERS, skip={"function_item"})
    for body in filter(None, [source.root, *(field(each, "body") for each in containers)]):
        start = body.start_byte
        for node in body.named_children:
            if not node.type.endswith(("comment", "attribute_item")):
                line_start = source.data.rfind(b"\n", 0, node.start_byte) + 1
                if start <= line_start:
                    yield Docs(node, start, line_start)
                start = node.end_byte
