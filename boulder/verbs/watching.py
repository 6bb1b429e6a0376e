"""The frozen tree as `verify` reads it. This goes once `verify` calls `scanner.frozen()` itself."""

from collections.abc import Iterator
from contextlib import contextmanager

from boulder.repo.tree import FrozenTree, Scanner


class Watch:
    def __init__(self, tree: FrozenTree) -> None:
        self.tree = self.disk = tree
        self.problems, self.notes = tree.problems, tree.notes

    def look_again(self, _scanner: Scanner) -> None:
        self.tree.look_again()


@contextmanager
def watched_tree(scanner: Scanner) -> Iterator[Watch]:
    with scanner.frozen() as tree:
        yield Watch(tree)
