"""Finding a change's renames, from the definitions and files that vanish and appear.

One that vanishes became one that appears if they are alike, or if both the tests and the code put
the one where the other stood. It is no rename if:

1. The old name is still there, as an alias or as an import that others can use.
2. A function that used it now does without it.
3. There is a second copy, which the code may be using while the tests use the first.
"""

from __future__ import annotations

import logging
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from boulder.languages.names import NAMES
from boulder.languages.names.base import ALL, Name, Names
from boulder.scrutiny.change.renames.product import Kind, Product, Thing
from boulder.scrutiny.change.renames.tokens import Context, Token, contexts

_log = logging.getLogger(__name__)
_REACHES = ((2, 2), (0, 4), (4, 4), (8, 8))
_ALIKE, _ALMOST_THE_SAME, _RELATED = 0.5, 0.8, 0.25
# With fewer words than this, as in a field or a constant, being alike says little.
_TELLING = 3
# Past so many pairs, only those that keep their name are weighed.
_MOST_PAIRS = 40_000
_PUNCTUATION = frozenset("()[]{},;:.=\"'`") | {"->", "=>", "::", ":="}


class Rename(NamedTuple):
    """A name before and after, and both as people read them."""

    old: Name
    new: Name
    shown: tuple[str, str]
    kind: Kind
    holds_data: bool = False

    def reversed(self) -> Rename:
        return self._replace(old=self.new, new=self.old, shown=self.shown[::-1])


class Finder:
    """The renames from one version to the other. `folders_in` says which of some folders exist."""

    def __init__(
        self,
        old: Product,
        new: Product,
        folders_in: Callable[[Product, Collection[str]], set[str]],
    ) -> None:
        self.renames: list[Rename] = []
        self.refused: list[Name] = []
        self.moved: list[tuple[Thing, Thing]] = []  # to another file, also if it is passed on
        self.paths: dict[str, str] = {}  # the files and folders that moved
        self._old, self._new, self._folders_in = old, new, folders_in
        self._gone = [thing for name, thing in old.things.items() if name not in new.things]
        self._fresh = [thing for name, thing in new.things.items() if name not in old.things]
        self._gone += [each for path, each in old.modules.items() if path not in new.modules]
        self._fresh += [each for path, each in new.modules.items() if path not in old.modules]
        self._hidden = {t.word for t in self._gone} ^ {t.word for t in self._fresh}
        self._bags: dict[Thing, Counter[str]] = {}
        self._became: dict[Thing, Thing] = {}
        self._names: dict[Name, Name] = {}
        self._find()

    def _find(self) -> None:
        self._find_projects()
        files = self._pair([t for t in self._gone if not t.inner], lambda thing: not thing.inner)
        self._find_folders(files)
        for old, new in files.items():
            if not old.names.is_scoped_by_folder:
                self.paths[old.names.path] = new.names.path
                self._add(Rename(old.name, new.name, (old.shown, new.shown), "module"))
        # An owner comes before its members, whose pairing goes by it.
        for depth in sorted({len(thing.inner) for thing in self._gone} - {0}):
            gone = [thing for thing in self._gone if len(thing.inner) == depth]
            for old, new in self._pair(gone, lambda thing: bool(thing.inner)).items():
                self._names[old.name] = new.name
        for old, new in self._became.items():
            is_in_doubt, is_kept = self._is_in_doubt(old, new), self._is_kept(old, new)
            if is_in_doubt or is_kept:
                self.refused.append(old.name)
            elif old.inner:
                shown = (old.shown, new.shown)
                self._add(Rename(old.name, new.name, shown, old.kind, old.holds_data))
            has_left = old.kind == "definition" and self._place_of(old) != new.names.path
            if has_left and not is_in_doubt and (old.word == new.word or not is_kept):
                self.moved.append((old, new))
        self.renames = [each for each in self.renames if each.old not in self.refused]

    def _add(self, rename: Rename) -> None:
        """List a rename, unless it only comes with that of the module or type around it."""
        old, new = rename.old, rename.new
        is_implied = old != new and (*self._followed(old[:-1]), old[-1]) == new
        if not is_implied and all(each[:2] != rename[:2] for each in self.renames):
            self.renames.append(rename)
        self._names[old] = new

    def _place_of(self, thing: Thing) -> str:
        return self.paths.get(thing.names.path, thing.names.path)

    def _followed(self, name: Name) -> Name:
        if name in self._names or not name:
            return self._names.get(name, name)
        return (*self._followed(name[:-1]), name[-1])

    def _find_projects(self) -> None:
        """Find what a manifest or a package's clause calls by another name."""
        for path in set(self._old.files.changed) & set(self._new.files.changed):
            for language in (n for n in NAMES.values() if n.manifest == posixpath.basename(path)):
                versions = (each.files.read(path) or b"" for each in (self._old, self._new))
                old, new = map(language.project_name, versions)
                if old and new and old != new:
                    self._add(Rename(old, new, ("/".join(old), "/".join(new)), "module"))
        for path, was in self._old.declared.items():
            if (now := self._new.declared.get(path, was)) != was:
                module = self._old.modules[path].name
                shown = (f"package {was}", f"package {now}")
                self._add(Rename(module, self._followed(module), shown, "module"))

    def _find_folders(self, files: Mapping[Thing, Thing]) -> None:
        """A folder that is gone became the new one that most of its files went to."""
        votes: Counter[tuple[str, str, type[Names]]] = Counter()
        for old, new in files.items():
            was, now = old.names.path, new.names.path
            while (was := posixpath.dirname(was)) and (now := posixpath.dirname(now)):
                votes[was, now, type(old.names)] += 1
            # The folder of a module's own modules.
            was, now = (posixpath.splitext(each.names.path)[0] for each in (old, new))
            if any(path.startswith(f"{was}/") for path in self._old.files.changed):
                votes[was, now, type(old.names)] += 1
        remaining = self._folders_in(self._new, {was for was, _, _ in votes})
        known = self._folders_in(self._old, {now for _, now, _ in votes})
        for was, now, language in sorted(votes, key=lambda v: (v[0].count("/"), -votes[v], v[:2])):
            if was not in remaining and now not in known and was not in self.paths:
                self.paths[was] = now
                old_name = language(f"{was}/{language.folder_file}", self._old.files).module
                new_name = language(f"{now}/{language.folder_file}", self._new.files).module
                self._add(Rename(old_name, new_name, (f"{was}/", f"{now}/"), "module"))

    # Pairing

    def _pair(self, gone: Sequence[Thing], fits: Callable[[Thing], bool]) -> dict[Thing, Thing]:
        """Pair the likeliest first. Of equals, the first that vanished takes the first new one."""
        fresh = list(filter(fits, self._unpaired()))
        by_word = defaultdict(list)
        for thing in fresh:
            by_word[thing.word].append(thing)
        in_place = {thing.name: thing for thing in fresh if thing.inner}
        found = {t: in_place[name] for t in gone if (name := self._followed(t.name)) in in_place}
        taken = set(found.values())
        gone, fresh = [t for t in gone if t not in found], [t for t in fresh if t not in taken]
        is_many = len(gone) * len(fresh) > _MOST_PAIRS
        pairs = [(old, new) for old in gone for new in (by_word[old.word] if is_many else fresh)]
        scores = {pair: score for pair in pairs if (score := self._score(*pair))}
        for old, new in sorted(scores, key=lambda pair: -scores[pair]):
            if old not in found and new not in taken:
                found[old] = new
                taken.add(new)
        self._became |= found
        return found

    def _unpaired(self) -> list[Thing]:
        taken = set(self._became.values())
        return [thing for thing in self._fresh if thing not in taken]

    def _score(self, old: Thing, new: Thing) -> float:
        """Return how likely the one is to have become the other, or 0 if it did not."""
        if type(old.names) is not type(new.names) or old.kind != new.kind:
            return 0
        is_beside = self._followed(old.name[:-1]) == new.name[:-1]
        if old.kind == "member" and not is_beside and not self._has_same_owner(old, new):
            is_telling = self._bag(old).total() >= _TELLING
            is_moved = old.word == new.word and is_telling and self._alike(old, new) > _ALIKE
            return float(is_moved)
        alike, size = self._alike(old, new), self._bag(old).total()
        by_tests, by_code = (self._replacements(side, old, new) for side in ("tests", "code"))
        if not old.inner and not size:
            is_likely = False
        elif old.word == new.word:
            is_likely = alike > _RELATED
        elif by_tests and by_code:
            is_likely = True
        elif old.holds_data != new.holds_data:
            is_likely = False
        elif size >= _TELLING and alike > _ALIKE:
            is_likely = alike >= _ALMOST_THE_SAME or self._takes_over(old, new)
        else:
            is_likely = alike > _ALIKE and bool(by_tests or by_code)
        signs = (old.word == new.word) + 1.5 * bool(by_tests) + bool(by_code) + is_beside / 2
        return 2 * alike + signs + min(by_tests + by_code, 50) / 100 if is_likely else 0

    def _has_same_owner(self, old: Thing, new: Thing) -> bool:
        """Return whether their types have one name, since a method may be far from its type."""
        return self._owners.get(old.name[-2], old.name[-2]) == new.name[-2]

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {old.word: new.word for old, new in self._became.items() if old.inner}

    def _bag(self, thing: Thing) -> Counter[str]:
        """Return its words and operators, without keywords and the names that come and go."""
        if thing not in self._bags:
            words = (t.text for t in thing.tokens if t.node.is_named or not t.text.isalpha())
            bag = Counter(word for word in words if word not in self._hidden and word.strip())
            self._bags[thing] = bag - Counter({w: bag[w] for w in (*_PUNCTUATION, thing.word)})
        return self._bags[thing]

    def _alike(self, old: Thing, new: Thing) -> float:
        one, other = self._bag(old), self._bag(new)
        shared = sum(min(count, other[word]) for word, count in one.items())
        return shared / (one.total() + other.total() - shared) if one or other else 1

    def _takes_over(self, old: Thing, new: Thing) -> bool:
        """Return whether the tests or other code use the one less, and the other more."""
        was, now = self._old.words, self._new.words
        return any(
            was[side][old.word] - own > now[side][old.word]
            and now[side][new.word] - own > was[side][new.word]
            for side, own in (("tests", 0), ("code", int(bool(old.inner))))
        )

    def _replacements(self, side: str, old: Thing, new: Thing) -> int:
        """Return in how many settings the new name now stands where the old one did."""
        was, now = (each[side] for each in self._contexts)
        return len((was[old.word] - now[old.word]) & (now[new.word] - was[new.word]))

    @cached_property
    def _contexts(self) -> list[dict[str, dict[str, set[Context]]]]:
        """For each version and side, what stands around each use of a name that comes or goes."""
        words = {thing.word for thing in (*self._gone, *self._fresh)}
        # A definition's own heading is no use of it.
        headings = {
            next((token.node for token in thing.tokens if token.text == thing.word), None)
            for thing in (*self._gone, *self._fresh)
            if thing.inner
        }

        def around(rows: list[list[Token]]) -> dict[str, set[Context]]:
            found: dict[str, set[Context]] = defaultdict(set)
            for row in rows:
                for at, token in enumerate(row):
                    if token.text in words and token.node not in headings:
                        found[token.text].update(contexts(row, at, _REACHES, self._hidden))
            return found

        versions = (self._old, self._new)
        return [{side: around(rows) for side, rows in each.rows.items()} for each in versions]

    # What keeps a pair from being a rename

    def _is_kept(self, old: Thing, new: Thing) -> bool:
        if not old.inner:
            return False
        if old.kind == "member":
            both = ((*name[:-1], new.word) for name in self._new.things if name[-1] == old.word)
            return old.word != new.word and any(name in self._new.things for name in both)
        wildcards = [i.target for i in self._new.passed_on[old.name[:-1]] if i.local == ALL]
        is_passed_on = old.word == new.word and any(is_name_of(w, new.name[:-1]) for w in wildcards)
        return is_passed_on or old.name in self._new.bound

    def _is_in_doubt(self, old: Thing, new: Thing) -> bool:
        if old.kind == "member" and (*self._followed(old.name[:-1]), old.word) == new.name:
            return False  # its type answers for it
        callers = self._callers_now(old, new)
        if not all({old.word, new.word} & uses for uses in callers):
            _log.debug("%s is not renamed: some code that used it does without it", old.shown)
            return True
        if self._bag(old).total() < _TELLING:
            return False
        helpers = self._reached([new])
        for copy in self._spare:
            if copy.kind != old.kind or self._alike(old, copy) <= _ALIKE:
                continue
            is_namesake = copy.word == old.word or (copy.word == new.word and old.kind != "member")
            is_used = any(copy.word in uses for uses in callers)
            is_untested = not self._new.words["tests"][copy.word]
            if is_namesake or ((is_used or is_untested) and copy.word not in helpers):
                _log.debug("%s is not renamed: %s is a second copy", old.shown, copy.shown)
                return True
        return False

    @cached_property
    def _spare(self) -> list[Thing]:
        return self._unpaired()

    def _callers_now(self, old: Thing, new: Thing) -> list[set[str]]:
        """Return the names that each of its users now uses. Any code may do a lost one's work."""
        found = []
        for user in self._old.users[old.word] if old.inner else ():
            is_around = user.inner and old.name[: len(user.name)] == user.name
            if user.name[: len(old.name)] == old.name or is_around:
                continue
            if heir := user.inner and self._new.things.get(self._followed(user.name)):
                found.append(self._reached([heir]))
            else:
                users = self._new.users
                found.append({w for w in users if any(each is not new for each in users[w])})
        return found

    def _reached(self, things: Iterable[Thing]) -> set[str]:
        """Return the names that these use, also through definitions that are new."""
        found = {word for thing in things for word in thing.uses}
        while (
            more := {w for t in self._fresh if t.inner and t.word in found for w in t.uses} - found
        ):
            found |= more
        return found


def is_name_of(written: Name, name: Name) -> bool:
    """Return whether a name as it is written can mean this one. It may leave out the root."""
    if written[1:] and written[0].startswith(("@", "~", "#", "$")):
        written = written[1:]
    return name[-len(written) :] == written
