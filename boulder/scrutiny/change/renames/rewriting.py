"""Applying renames to one file of tests. Only references change, never a value that is expected.

An imported name keeps its local name, so that it can clash with nothing in the test. No line moves.
"""

from collections import defaultdict
from collections.abc import Sequence

from tree_sitter import Node

from boulder.languages.language import Edit
from boulder.languages.names.base import ALL, Import, Name, Names
from boulder.languages.nodes import COLLECTIONS, LITERALS, field, text
from boulder.scrutiny.change.renames.following import Follower
from boulder.scrutiny.change.renames.references import Path, Reading, References
from boulder.scrutiny.change.renames.tokens import Token

_VALUES = (*LITERALS, *COLLECTIONS, "object")


class Rewriter:
    """Finds the edits that fit a file's references to the place `there`, in the other version."""

    def __init__(
        self, references: References, there: Names, follower: Follower, own_names: set[str]
    ) -> None:
        self._references, self._here, self._there = references, references.names, there
        self._follower, self._own_names = follower, own_names
        self._edits: dict[int, Edit] = {}
        self._added: dict[Node, dict[Import, None]] = defaultdict(dict)
        self._left: set[Name] = set()
        self._needed: set[Name] = set()
        self._bare_words = {path.words[0] for path in references.paths}

    def edits(self) -> list[Edit]:
        for path in self._references.paths:
            self._follow_path(path)
        for node, name in self._references.strings:
            was = self._here.as_string(name, text(node))
            now = self._there.as_string(self._follower.follow_mock(name), text(node))
            if now != was:
                self._put(node.start_byte, node.end_byte, now)
        settled = [range(edit.start, edit.end) for edit in self._edits.values()]
        for at, token in self._references.outside_imports():
            if token.text in self._follower.words and not any(token.start in s for s in settled):
                self._follow_member(at, token)
        self._follow_imports()
        return list(self._edits.values())

    def _put(self, start: int, end: int, replacement: str) -> None:
        for inside in [each for each in self._edits if start <= each < end]:
            del self._edits[inside]
        self._edits[start] = Edit(start, end, replacement.encode())

    def _follow_imports(self) -> None:
        statements = defaultdict(list)
        for each in self._references.imports:
            statements[each.statement].append(each)
        for statement, imports in statements.items():
            kept = [each for each in imports if not self._is_abandoned(each)]
            followed = [each._replace(target=self._target_of(each)) for each in kept]
            now = self._there.written(statement, [*followed, *self._added[statement]])
            if now != self._here.written(statement, imports):
                breaks = "" if self._here.is_example else "\n" * text(statement).count("\n")
                self._put(statement.start_byte, statement.end_byte, now + breaks)

    def _is_abandoned(self, each: Import) -> bool:
        """Return whether its uses all lead elsewhere. Its module may be gone, or Go refuse it."""
        is_unused = each.local != ALL and each.target in self._left - self._needed
        may_stay = self._follower.is_written(each.target) and not self._here.is_scoped_by_folder
        return is_unused and not may_stay

    def _target_of(self, each: Import) -> Name:
        if each.statement.type == "package_clause":
            return self._there.module
        return self._follower.follow(each.target)

    def _follow_path(self, path: Path) -> None:
        readings = self._references.readings(path)
        if readings and readings[0].length:
            self._follow_steps(path, readings[0])
            return
        word = path.words[0]
        inherited = [each for each in self._references.inherited if each.local == word]
        if word in self._own_names:
            return
        if len(inherited) == 1 and readings and (wildcard := readings[0].by):
            # The code's own import may be gone, so the tests get one of their own.
            self._add(word, self._follower.follow(inherited[0].target), wildcard)
            self._follow_steps(path, Reading(inherited[0].target, 1, wildcard))
            return
        for reading in readings:
            if self._follow_bare_name(path, reading):
                return

    def _follow_bare_name(self, path: Path, reading: Reading) -> bool:
        """Follow a name that a wildcard may bring in. Return whether it was a renamed one."""
        head, by = path.tokens[0], reading.by
        name = (*reading.start, head.text)
        scope = self._target_of(by) if by else self._there.module
        wanted = self._follower.follow(name)
        if wanted == (*scope, head.text):
            return self._follow_steps(path, Reading(name, 1, by))
        if wanted == name and not self._follower.is_written(name):
            return False  # the test has moved, but this is no name of its old package
        options = {head.text, wanted[-1]}
        if (
            len(options) > 1
            and self._follower.choice(self._references, path.at, options) == head.text
        ):
            return False
        is_in_scope = wanted[:-1] == scope
        may_clash = wanted[-1] in self._bare_words or self._is_in_a_format(head.text)
        if by and not self._here.is_scoped_by_folder and (may_clash or not is_in_scope):
            self._add(head.text, wanted, by)
        elif is_in_scope or by is None:
            self._put(head.start, head.end, wanted[-1])
        else:
            self._put(head.start, head.end, self._qualifier(wanted, by) + wanted[-1])
        self._follow_steps(path, Reading(name, 1, by))
        return True

    def _is_in_a_format(self, word: str) -> bool:
        return f"{{{word}".encode() in (self._references.root.text or b"")

    def _follow_steps(self, path: Path, reading: Reading) -> bool:
        """Follow each further word of a path. Return whether any of them changed."""
        name, count, by = reading
        tokens, edits_before = path.tokens, len(self._edits)
        meant = self._follower.follow(name)
        if by is None and self._here.start_of(path.words, tokens[0].node) == (name, count):
            is_same = self._there.start_of(path.words, tokens[0].node) == (meant, count)
            if not is_same and (spelled := self._there.spelled(meant)):
                self._put(tokens[0].start, tokens[count - 1].end, spelled)
        passed = [name]
        for at, token in enumerate(tokens[count:], count):
            name = (*name, token.text)
            follow = self._follower.follow_mock if token.is_text else self._follower.follow
            wanted = follow(name)
            if wanted[:-1] != meant and self._redirect(tokens[: at + 1], wanted, by):
                self._left.update(passed)
                passed = []
            elif wanted[-1] != token.text:
                self._put(token.start, token.end, wanted[-1])
            meant = wanted
            passed += [name] if passed else []
        self._needed.update(passed)
        return len(self._edits) > edits_before

    def _redirect(self, tokens: Sequence[Token], wanted: Name, by: Import | None) -> bool:
        """Make a path lead to another module. Return whether it could."""
        first, last = tokens[0], tokens[-1]
        if by is None and self._there.spelled(wanted) is None:
            return False
        if len(wanted) == 1:
            self._put(first.start, last.end, self._name_for(wanted, by))
        elif last.is_text:
            self._put(first.start, tokens[-2].end, self._name_for(wanted[:-1], by))
            self._put(last.start, last.end, wanted[-1])
        else:
            self._put(first.start, last.end, self._qualifier(wanted, by) + wanted[-1])
        return True

    def _qualifier(self, name: Name, by: Import | None) -> str:
        is_inside = any(each.local == ALL for each in self._references.imports[:1])
        if self._there.is_scoped_by_folder and is_inside and name[:-1] == self._there.module:
            return ""
        return self._name_for(name[:-1], by) + self._there.separator

    def _name_for(self, owner: Name, by: Import | None) -> str:
        """Return how the test can name a module or a type, and import it if it must."""
        if spelled := self._there.spelled(owner):
            return spelled
        assert by is not None
        words = [word for word in owner if word.isidentifier()]
        local = "_".join(["moved", *words[-2:], str(by.statement.start_byte)])
        self._add(local, owner, by, is_module=not self._follower.is_a_type(owner))
        return local

    def _add(self, local: str, target: Name, beside: Import, *, is_module: bool = False) -> None:
        self._added[beside.statement][Import(local, target, beside.statement, is_module)] = None

    def _follow_member(self, at: int, token: Token) -> None:
        """Follow a name whose owner is not known, as in `cart.total`."""
        references, follower = self._references, self._follower
        if not references.is_member(at) or self._labels_a_value(token):
            return
        members = follower.new_words(token.text, "member")
        # A module may be reached in a way that no import shows. Data is neither called nor mocked.
        is_code = references.is_called(at) or references.is_in_a_mock(token)
        others = (
            follower.new_words(token.text, "definition")
            if is_code or self._here.embeds_types
            else []
        )
        chosen = follower.choice(references, at, {token.text, *members, *others})
        word = chosen or [*members, token.text][0]
        if word != token.text:
            parent = token.node.parent
            is_short = "shorthand" in token.node.type + (parent.type if parent else "")
            self._put(token.start, token.end, f"{word}: {token.text}" if is_short else word)

    def _labels_a_value(self, token: Token) -> bool:
        """Return whether it is a key of plain data, and only happens to be a function's name."""
        pair = token.node.parent
        value = field(pair, "value") if pair and pair.type == "pair" else None
        is_data = value is not None and value.type in _VALUES
        if not is_data or self._references.is_in_a_mock(token):
            return False
        return not self._follower.is_a_field(token.text)
