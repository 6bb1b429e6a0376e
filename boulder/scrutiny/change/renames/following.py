"""What each name in one version's tests is called in the other version.

A definition can go by many names, and many things by one. Where that leaves a choice, the other
version's own tests make it: a name that they still use in that place was not the renamed one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from boulder.languages.names.base import Name
from boulder.scrutiny.change.renames.finding import Rename, is_name_of
from boulder.scrutiny.change.renames.references import References
from boulder.scrutiny.change.renames.tokens import Context, contexts

T = TypeVar("T")

_REACHES = ((30, 30), (12, 12), (6, 6), (3, 3), (4, 0), (2, 1), (2, 0), (1, 1), (0, 0))


class Follower:
    """Follows renames into a version that has these tests, and whose code binds these names.

    The `moves` are the modules between which code went. The `fixed` names go where they are said
    to, and nowhere else.
    """

    def __init__(
        self,
        renames: Sequence[Rename],
        moves: Collection[tuple[Name, Name]],
        fixed: dict[Name, Name],
        bound: Collection[Name],
        tests: Sequence[References],
    ) -> None:
        self._renames, self._moves, self._tests = renames, moves, tests
        self._by_word = _by_last_word([(each.old, each) for each in renames])
        self._fixed = _by_last_word([(old, (old, new)) for old, new in fixed.items()])
        self._bound = _by_last_word([(name, name) for name in bound])
        self._written: set[Name] = set()
        self._guessed: set[Name] = set()
        self._mocked: set[Name] = set()
        for references in tests:
            self._note(references)
        self._written_by_word = _by_last_word([(name, name) for name in sorted(self._written)])

    @cached_property
    def words(self) -> dict[str, str]:
        """Each old word for a definition, with a new one."""
        return {each.old[-1]: each.new[-1] for each in self._renames if each.kind != "module"}

    def is_written(self, name: Name) -> bool:
        return name in self._written

    def is_a_type(self, name: Name) -> bool:
        return any(each.kind == "member" and each.new[-2] == name[-1] for each in self._renames)

    def is_a_field(self, word: str) -> bool:
        return any(each.kind == "member" and each.holds_data for each in self._by_word[word])

    def follow(self, name: Name) -> Name:
        """Return a name, as a test writes it, as the other version has it."""
        if not name:
            return name
        for old, new in self._fixed[name[-1]]:
            if is_name_of(name, old):
                return _respelled(name, old, new) or name
        if name in self._written:
            return name
        above = self.follow(name[:-1])
        unchanged, renames = (*above, name[-1]), self._by_word[name[-1]]
        for each in renames:
            if is_name_of(name, each.old):
                renamed = (*above, each.new[-1])
                spelled = _respelled(name, each.old, each.new)
                if spelled == renamed:
                    return renamed
                options = [*filter(None, [spelled]), renamed, *self._names_for(each.new)]
                return next(filter(self.is_written, options), options[0])
        if any(is_name_of(unchanged, each) for each in self._bound[name[-1]]):
            return unchanged
        # It may be passed on by another module, which only the other version's tests can show.
        options = [(*above, each.new[-1]) for each in renames]
        options = [each for each in options if each in self._written or each in self._guessed]
        options += [other for each in renames for other in self._names_for(each.new)]
        return unchanged if unchanged in self._written else [*options, unchanged][0]

    def follow_mock(self, name: Name) -> Name:
        """Follow a mock's target, which goes with the code that looks it up, if that has moved."""
        words = [self.words.get(word, word) for word in name]
        options = [self.follow(name)]
        for end in range(len(name), 0, -1):
            starts = [self.follow(name[:end])]
            starts += [
                _respelled(name[:end], old, new) or ()
                for old, new in self._moves
                if is_name_of(name[:end], old)
            ]
            options += [(*start, *words[end:]) for start in starts]
        return next((each for each in options if each in self._mocked), options[0])

    def new_words(self, word: str, kind: str) -> list[str]:
        renames = [each for each in self._by_word[word] if each.kind == kind]
        is_left = kind != "member" and self._bound[word]
        return [] if is_left else [each.new[-1] for each in renames if each.new[-1] != word]

    def choice(self, references: References, at: int, words: Collection[str]) -> str | None:
        """Return which of these words the other version's tests have in the most similar place."""
        role = references.is_member(at)
        for context in contexts(references.tokens, at, _REACHES, self._hidden):
            found = self._places.get((role, context), set()).intersection(words)
            if len(found) == 1:
                return found.pop()
        return None

    @cached_property
    def _hidden(self) -> set[str]:
        changed = [each for each in self._renames if each.old[-1] != each.new[-1]]
        return {name[-1] for each in changed for name in (each.old, each.new)}

    @cached_property
    def _places(self) -> dict[tuple[bool, Context], set[str]]:
        found = defaultdict(set)
        for references in self._tests:
            for at, token in references.outside_imports():
                if token.text in self._hidden and (token.is_name or references.is_member(at)):
                    for context in contexts(references.tokens, at, _REACHES, self._hidden):
                        found[references.is_member(at), context].add(token.text)
        return found

    def _names_for(self, name: Name) -> list[Name]:
        """Return how the other version's tests write it: in full, or from a package around it."""
        written = self._written_by_word[name[-1]]
        return [w for w in written if is_name_of(w, name) or (w[1:] and w[-2] in name[:-1])]

    def _note(self, references: References) -> None:
        for each in references.imports:
            self._written.update(_beginnings(each.target))
        for _, name in references.strings:
            self._written.update(_beginnings(name))
            self._mocked.add(name)
        for path in references.paths:
            for start, count, _ in references.readings(path):
                name = (*start, *path.words[count:])
                (self._written if count else self._guessed).update(_beginnings(name))
                if path.tokens[-1].is_text:
                    self._mocked.add(name)


def _respelled(written: Name, old: Name, new: Name) -> Name | None:
    """Return the new name from the same root as the old one is written from, if it is under it."""
    alias = written[:1] if old[-len(written) :] != written else ()
    root = old[: len(old) - len(written) + len(alias)]
    return (*alias, *new[len(root) :]) if new[: len(root)] == root and new != root else None


def _beginnings(name: Name) -> Iterator[Name]:
    return (name[: end + 1] for end in range(len(name)))


def _by_last_word(entries: Sequence[tuple[Name, T]]) -> defaultdict[str, list[T]]:
    found = defaultdict(list)
    for name, entry in entries:
        found["".join(name[-1:])].append(entry)
    return found
