"""One version's test side, fitted to the other's code: where each file goes, and what it holds."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from boulder.languages import is_prose
from boulder.languages.language import Edit, edited
from boulder.languages.names import NAMES, names_in
from boulder.languages.names.base import Files, Name, Names
from boulder.languages.source import Source, parse
from boulder.scrutiny.change.renames.finding import Finder
from boulder.scrutiny.change.renames.following import Follower
from boulder.scrutiny.change.renames.product import Product
from boulder.scrutiny.change.renames.references import References
from boulder.scrutiny.change.renames.rewriting import Rewriter
from boulder.scrutiny.change.renames.tokens import tokens_of
from boulder.scrutiny.diff import Version
from boulder.scrutiny.trials.moves import Move
from boulder.scrutiny.trials.variants import Variant

if TYPE_CHECKING:
    from boulder.scrutiny.change import ChangedFile


def source_in(file: ChangedFile, version: Version) -> Source | None:
    return file.old_source if version == "base" else file.new_source


class Crossing:
    """The tests of the version `here`, fitted to the version `there`, whose code is to run."""

    def __init__(
        self,
        files: Sequence[ChangedFile],
        code: Version,
        here: Product,
        there: Product,
        found: Finder,
    ) -> None:
        self._code: Version = code
        self._tests: Version = "base" if code == "new" else "new"
        self._here, self._there = here.files, there.files
        self._files = [file for file in files if file.touches_tests]
        self._renames, self._paths, refused = found.renames, found.paths, found.refused
        self._moved = found.moved
        if code == "base":
            self._moved = [(new, old) for old, new in found.moved]
            self._renames = [each.reversed() for each in found.renames]
            self._paths, refused = {new: old for old, new in found.paths.items()}, []
        tests = [each for file in self._files for each in self._references(file, code, self._there)]
        fixed = {name: name for name in refused} | dict(self._helpers())
        moves = {(was.names.module, now.names.module): None for was, now in self._moved}
        self._follower = Follower(self._renames, moves, fixed, there.bound, tests)

    def applied(
        self, variant: Variant, files: Sequence[ChangedFile], plain: Callable[[str], str]
    ) -> Variant:
        """Return the variant with the renames applied to these files of its test side."""
        laid, moves, as_it_is = dict(variant.files), [], set()
        donors: dict[str, list[tuple[ChangedFile, bytes]]] = defaultdict(list)
        for file in (file for file in files if file.path in self._here.changed):
            path = self._places.get(file.path, file.path)
            data, ids = self._fitted(file, path, plain)
            if path != file.path:
                laid[file.path] = None
            if path != file.path or ids:
                moves.append(Move(file.path, path, ids))
            if file.is_mixed:
                donors[path].insert(0, (file, data))
                for move, text in self._moved_out_of(file, data):
                    donors[move.path].append((file, text))
                    moves.append(move)
            elif path != file.path and data == self._there.read(path):
                as_it_is.add(path)  # it may be a link
            elif path != file.path or data != self._here.read(path):
                laid[path] = data
        laid |= {path: self._with_tests(path, given) for path, given in donors.items()}
        from_base = variant.from_base - as_it_is
        return replace(variant, from_base=from_base, files=laid, moves=tuple(moves))

    # Tests that are inside the code

    def _moved_out_of(self, file: ChangedFile, fitted: bytes) -> Iterator[tuple[Move, bytes]]:
        """Yield the text of each definition that went to another file. Its examples go with it."""
        moved = {now.inner: (was, now) for was, now in self._moved if was.names.path == file.path}
        source, start = parse(file.path, fitted) if moved else None, 0
        for each in (d for d in (source.definitions if source else []) if not d.parents):
            if (each.name,) in moved:
                was, now = moved[each.name,]
                ids = ((was.names.in_test_id(was.name), now.names.in_test_id(now.name)),)
                move = Move(file.path, now.names.path, ids, is_partial=True)
                yield move, fitted[start : each.end_byte]
            start = each.end_byte

    def _with_tests(self, path: str, donors: list[tuple[ChangedFile, bytes]]) -> bytes | None:
        """Return a file's code with these tests. Tests that stayed behind must reach what moved."""
        code, names = self._there.read(path), names_in(path, self._there)
        has_gained = any(file.path != path for file, _ in donors)
        if code and names and has_gained and (source := parse(path, code)):
            code = edited(code, names.opened(source.root))
        tests = [data for _, data in donors]
        if not any(self._places.get(file.path, file.path) == path for file, _ in donors):
            tests.insert(0, self._here.read(path) or b"")
        return donors[0][0].with_tests_of(code, b"\n".join(tests))

    # Where a file goes

    @cached_property
    def _places(self) -> dict[str, str]:
        """The files that must go along with the code that they test, or with their folder."""
        gone = [f for f in self._files if f.path not in self._there.changed]
        places = {}
        beside = {f.path: folder for f in gone if (folder := self._package_for(f)) is not None}
        data_folders = {posixpath.dirname(path): folder for path, folder in beside.items()}
        for path in (file.path for file in gone if not file.is_mixed):
            if path in beside:
                places[path] = posixpath.join(beside[path], posixpath.basename(path))
            elif moved := _under(path, self._paths):
                places[path] = moved
            elif (with_its_tests := _under(path, data_folders)) in self._there.changed:
                places[path] = with_its_tests
        places = {path: new for path, new in places.items() if self._here.read(new) is None}
        for path in (file.path for file in gone if file.is_mixed):
            went_to = [now.names.path for was, now in self._moved if was.names.path == path]
            places[path] = self._paths.get(path) or max(went_to, key=went_to.count, default=path)
        return places

    def _package_for(self, file: ChangedFile) -> str | None:
        """Return the other folder that its tests went to, where a test must be beside its code."""
        names, source = names_in(file.path, self._here), source_in(file, self._tests)
        if names is None or source is None or not names.is_scoped_by_folder:
            return None
        packages = {each.new[:-1] for each in self._renames if each.old[:-1] == names.module}
        words, shared = _words(source.data), {}
        for other in (each for each in self._files if each.path not in self._here.changed):
            there = names_in(other.path, self._there)
            if there and there.module in (*packages, names.module):
                shared[other.path] = len(words & _words(self._there.read(other.path) or b""))
        folder = posixpath.dirname(max(shared, key=shared.__getitem__, default=file.path))
        return None if folder == posixpath.dirname(file.path) else folder

    def _helpers(self) -> Iterator[tuple[Name, Name]]:
        """Yield where the test side's own modules are, which is where they are laid."""
        for file in self._files:
            here = names_in(file.path, self._here)
            there = names_in(self._places.get(file.path, file.path), self._there)
            is_gone = file.path not in self._there.changed and not file.is_mixed
            if not (here and there and is_gone) or here.is_scoped_by_folder:
                continue
            if posixpath.basename(file.path) != here.folder_file:
                yield here.module, there.module

    # What it holds there

    def _fitted(
        self, file: ChangedFile, path: str, plain: Callable[[str], str]
    ) -> tuple[bytes, tuple[tuple[str, str], ...]]:
        """Return a file's content, and the parts of its tests' ids that then differ."""
        data = self._here.read(file.path) or b""
        if file.is_settings:
            return _with_followed_lines(data, self._there.read(path) or b"", plain), ()
        edits, ids = [], []
        for references in self._references(file, self._tests, self._here):
            here, there = references.names, type(references.names)(path, self._there)
            there.is_example = here.is_example
            own = _own_names(source_in(file, self._tests), references)
            edits += Rewriter(references, there, self._follower, own).edits()
            names = [(here.module, there.module)]
            names += [(each.old, each.new) for each in self._renames if file.is_mixed]
            ids += [(here.in_test_id(old), there.in_test_id(new)) for old, new in names]
        source, language = source_in(file, self._tests), names_in(file.path, self._here)
        if source and language:
            for edit, old in self._names_of_definitions(source, language, file.is_mixed):
                edits.append(edit)
                ids += [] if file.is_mixed else [(f"::{old}", f"::{edit.replacement.decode()}")]
        return edited(data, edits), tuple(pair for pair in dict.fromkeys(ids) if len(set(pair)) > 1)

    def _names_of_definitions(
        self, source: Source, names: Names, is_mixed: bool
    ) -> Iterator[tuple[Edit, str]]:
        """Rename Go's examples, and the code by which inline tests find their places."""
        renamed = self._follower.words
        titles = {test.title for test in source.test_nodes.values()}
        for token in (token for token in tokens_of(source.root) if token.is_name):
            word = token.text
            if token.node in titles:
                word = names.test_name(word, renamed)
            elif is_mixed and not source.is_in_inline_test(token.start):
                word = renamed.get(word, word)
            if word != token.text:
                yield Edit(token.start, token.end, word.encode()), token.text

    def _references(self, file: ChangedFile, version: Version, files: Files) -> list[References]:
        """Return those of a file's tests, and those of the examples in its docs."""
        source, data, found = source_in(file, version), files.read(file.path) or b"", []
        if source and (names := names_in(file.path, files)):
            spans = source.inline_test_spans if file.is_mixed else None
            found.append(References(names, source.root, spans))
        is_text = is_prose(file.path) or file.path.endswith(".txt")
        language = type(found[0].names) if found else NAMES["python"]
        lines = list(language.examples(data)) if found or is_text else []
        if lines and (examples := parse(language.folder_file, _only(lines, data))):
            names = language(file.path, files)
            names.is_example = True
            found.append(References(names, examples.root, [range(len(data))]))
        return found


def _own_names(source: Source | None, references: References) -> set[str]:
    """Return what the tests define themselves, which hides what a wildcard would bring in."""
    if source is None or references.names.is_example:
        return set()
    own = [d for d in source.definitions if references.is_a_tests(d.start_byte)]
    modules = {(), *((*d.parents, d.name) for d in source.definitions if d.kind == "module")}
    return {each.name for each in own if each.parents in modules and each.kind != "impl"}


def _only(spans: Sequence[tuple[int, int]], data: bytes) -> bytes:
    """Return the data with blanks for all else, so that each byte keeps its position."""
    kept = bytearray(re.sub(rb"[^\n]", b" ", data))
    for start, end in spans:
        kept[start:end] = data[start:end]
    return bytes(kept)


def _with_followed_lines(data: bytes, other: bytes, plain: Callable[[str], str]) -> bytes:
    """Take each line of a runner's settings that differs in the other version only by a rename."""

    def key(line: bytes) -> str:
        return plain(line.decode(errors="replace"))

    own, others = data.splitlines(keepends=True), other.splitlines(keepends=True)
    followed = {key(line): line for line in others if line not in own}
    return b"".join(line if line in others else followed.get(key(line), line) for line in own)


def _under(path: str, folders: dict[str, str]) -> str:
    """Return a path under the new name of the innermost of these folders that holds it."""
    folder = path
    while folder:
        folder = posixpath.dirname(folder)
        if folder in folders:
            return posixpath.join(folders[folder], posixpath.relpath(path, folder or "."))
    return ""


def _words(data: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", data))
