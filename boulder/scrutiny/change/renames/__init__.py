"""A change's renames and moves, and each version's tests with those applied.

`finding` says what is a rename, `following` what a name becomes, and `rewriting` edits one file.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from boulder.languages.names.base import Files
from boulder.languages.nodes import bindings
from boulder.languages.source import Source, Test
from boulder.scrutiny.change.renames.crossing import Crossing, source_in
from boulder.scrutiny.change.renames.finding import Finder
from boulder.scrutiny.change.renames.product import Product
from boulder.scrutiny.change.renames.tokens import tokens_of
from boulder.scrutiny.diff import Diff, Version
from boulder.scrutiny.trials.variants import Variant

if TYPE_CHECKING:
    from boulder.scrutiny.change import ChangedFile

_JOINS = r"(?:\.|::|/)"
_LAYOUT = frozenset(",;\"'")


class Renames:
    """The renames in a change's product files. It is false if nothing is renamed or moved."""

    def __init__(
        self, diff: Diff, files: Sequence[ChangedFile], product: Sequence[ChangedFile]
    ) -> None:
        self._diff, self._files = diff, files
        self._old, self._new = (self._product(version, product) for version in ("base", "new"))
        self._found = Finder(self._old, self._new, self._folders_in)
        self._crossings: dict[Version, Crossing] = {}

    def __bool__(self) -> bool:
        return bool(self._found.renames or self._found.moved)

    @property
    def shown(self) -> list[tuple[str, str]]:
        """Each one before and after, as people read it. Those that the tests used come first."""
        used = self._old.words["tests"] if self else {}
        renames = sorted(self._found.renames, key=lambda each: each.old[-1] not in used)
        return [each.shown for each in renames]

    def plain(self, text: str) -> str:
        """Return a text in a form that is the same before and after it follows the renames."""
        if not self:
            return text
        text = re.sub(r"[\w$]+", lambda word: self._same.get(word[0], word[0]), text)
        return self._qualifiers.sub("", text)

    def plain_test(self, source: Source, test: Test) -> str:
        found = source.test_nodes[test]
        nodes = [*found.marks, found.node, *source.tables_of(found)]
        title = range(*found.title.byte_range) if found.title else range(0)
        tokens = [t for node in nodes for t in tokens_of(node) if t.start not in title]
        text = self.plain(" ".join(t.text for t in tokens if t.is_text or t.text not in _LAYOUT))
        # A test's own variables and fixtures are often named after what it tests.
        for number, name in enumerate(bindings(found.node)):
            variable = re.escape(self._same.get(name, name))
            text = re.sub(rf"(?<!\. )(?<![\w$]){variable}(?![\w$])", f"<{number}>", text)
        return re.sub(r"\w+", lambda word: self._within(word[0]) or word[0], text)

    def plain_title(self, title: str) -> str:
        return self._within(title) or title

    def applied(self, variant: Variant, files: Sequence[ChangedFile], code: Version) -> Variant:
        """Return a variant that has this version's code, with these test files fitted to it."""
        if code not in self._crossings:
            here, there = (self._old, self._new) if code == "new" else (self._new, self._old)
            self._crossings[code] = Crossing(self._files, code, here, there, self._found)
        return self._crossings[code].applied(variant, files, self.plain)

    @cached_property
    def _same(self) -> dict[str, str]:
        """One word for all that a thing is called."""
        same: dict[str, str] = {}
        for old, new in ((each.old[-1], each.new[-1]) for each in self._found.renames):
            same[old] = same[new] = same.get(old) or same.get(new) or old
        return same

    @cached_property
    def _same_letters(self) -> dict[str, str]:
        longest_first = sorted(self._same, key=len, reverse=True)
        return {_letters(w): _letters(self._same[w]) for w in longest_first if _letters(w)}

    def _within(self, name: str) -> str | None:
        """Return the plain form of a name that has a renamed one within it, in whatever case."""
        same = self._same_letters
        plain, count = re.subn("|".join(same) or "(?!)", lambda w: same[w[0]], _letters(name))
        return plain if count else None

    @cached_property
    def _qualifiers(self) -> re.Pattern[str]:
        """The modules on the way to a moved name, which come and go with the move."""
        pairs = [(each.old, each.new) for each in self._found.renames]
        pairs += [(old.name, new.name) for old, new in self._found.moved]
        moves = [(old, new) for old, new in pairs if old[:-1] != new[:-1]]
        modules = self._any_of(part for old, new in moves for part in (*old[:-1], *new[:-1]))
        moved = self._any_of(old[-1] for old, _ in moves)
        return re.compile(rf"\b(?:\w+ ?{_JOINS} ?)+(?={moved})|{modules} ?(?:{_JOINS} ?)?")

    def _any_of(self, words: Iterable[str]) -> str:
        plain = sorted({re.escape(self._same.get(word, word)) for word in words if word})
        return rf"\b(?:{'|'.join(plain)})\b" if plain else "(?!)"

    def _product(self, version: Version, product: Sequence[ChangedFile]) -> Product:
        entries = self._diff.entries.values()
        there = [each.path for each in entries if (each.after if version == "new" else each.before)]
        code = {file.path: source for file in product if (source := source_in(file, version))}
        tests = [source_in(file, version) for file in self._files if file.touches_tests]
        files = Files(partial(self._diff.read, version), there)
        return Product(files, code, list(filter(None, tests)))

    def _folders_in(self, product: Product, folders: Collection[str]) -> set[str]:
        tree = self._diff.base if product is self._old else self._diff.tree
        listed = self._diff.git.objects(f"{tree}:{folder}" for folder in folders)
        return {folder for folder, each in zip(folders, listed, strict=True) if each is not None}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
