"""Which tests a change adds, edits, moves and removes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

from boulder.languages.source import Source, Test

Placed = tuple[str, Test]
Kind = Literal["new", "edited", "moved", "removed"]


@dataclass(frozen=True)
class TestEdit:
    """A moved test has the same digest under another name or file. A removed one is the base's."""

    __test__ = False

    path: str
    test: Test
    kind: Kind
    before: Placed | None


# Old and new tests are paired by each of these in turn. The first finds those that are untouched.
_PAIRINGS: tuple[tuple[Kind | None, Callable[[str, Test], Hashable]], ...] = (
    (None, lambda path, test: (path, test.parents, test.name, test.digest)),
    ("moved", lambda path, test: (test.name, test.digest)),
    ("edited", lambda path, test: (path, test.parents, test.name)),
    ("moved", lambda path, test: test.digest),
    ("edited", lambda path, test: (test.parents, test.name)),
    ("edited", lambda path, test: (path, test.name)),
)


def placed_tests(path: str, source: Source | None) -> list[Placed]:
    if source is None:
        return []
    return [(path, test) for test in source.tests]


def compare_tests(before: Iterable[Placed], after: Iterable[Placed]) -> list[TestEdit]:
    old, new = dict.fromkeys(before), dict.fromkeys(after)
    edits = []
    for kind, key in _PAIRINGS:
        waiting = defaultdict(list)
        for placed in old:
            waiting[key(*placed)].append(placed)
        for placed in list(new):
            if twins := waiting[key(*placed)]:
                twin = twins.pop(0)
                del old[twin], new[placed]
                if kind:
                    edits.append(TestEdit(*placed, kind, twin))
    edits += [TestEdit(*placed, "new", None) for placed in new]
    edits += [TestEdit(*placed, "removed", placed) for placed in old]
    return sorted(edits, key=lambda edit: (edit.path, edit.test.line))
