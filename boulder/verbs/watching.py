"""Noticing what happens to the tree while the checks run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from boulder.errors import BoulderError, named
from boulder.repo.disk import Disk, disk_of
from boulder.repo.tree import Scanner, Tree


@dataclass
class Watch:
    """`problems` and `notes` are complete when the watch ends."""

    tree: Tree
    disk: Disk
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def look_again(self, scanner: Scanner) -> None:
        """Note the files of the tree that have changed since the watch ended."""
        try:
            differing = scanner.snapshot().differences(self.tree)
        except BoulderError as error:
            self.problems.append(f"Changed while the trials ran. {error.message}")
            return
        if changed := [path for path in differing if self.tree.blob(path)]:
            self.problems.append(f"Changed while the trials ran: {named(changed)}.")


@contextmanager
def watched_tree(scanner: Scanner) -> Iterator[Watch]:
    tree = scanner.snapshot()
    disk = disk_of(scanner, tree)
    watch = Watch(tree, disk, notes=disk.caveats)
    if disk.absent:
        watch.notes.insert(0, f"Not checked out, so not tested: {named(disk.absent)}.")
    with scanner.watching() as seen:
        yield watch
    try:
        differences = scanner.snapshot().differences(watch.tree)
    except BoulderError as error:
        watch.problems.append(f"Changed while the checks ran. {error.message}")
        return
    _describe(watch, set(differences), seen, set(scanner.touched))


def _describe(watch: Watch, differing: set[str], seen: set[str], touched: set[str]) -> None:
    new = differing and differing.difference(watch.tree.paths)
    changed = seen | (differing - new)
    if changed:
        watch.problems.append(f"Changed while the checks ran: {named(sorted(changed))}.")
    if new:
        what = f"New files, not part of this result: {named(sorted(new))}."
        watch.notes.append(f"{what} Ignore them, or verify again.")
    if rewritten := sorted(touched - changed):
        what = "Written while the checks ran, but the same at the end"
        watch.notes.append(f"{what}: {named(rewritten)}.")
