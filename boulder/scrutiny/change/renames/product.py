"""What one version of the changed code defines. Its tokens are read only when they are needed."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from boulder.languages.names import names_in
from boulder.languages.names.base import Files, Import, Name, Names
from boulder.languages.nodes import CALLS, FUNCTIONS, find
from boulder.languages.source import Source
from boulder.scrutiny.change.renames.tokens import Token, tokens_of

Kind = Literal["module", "definition", "member"]
"""A member belongs to a type, and a definition to a module."""


class Code:
    """One file of the product, without its inline tests."""

    def __init__(self, names: Names, source: Source) -> None:
        self.names, self.source = names, source

    def within(self, span: range) -> list[Token]:
        first, last = (
            bisect_left(self._tokens, at, key=lambda token: token.start)
            for at in (span.start, span.stop)
        )
        return self._tokens[first:last]

    def definitions(self) -> Iterator[tuple[Name, range, bool]]:
        """Yield each one's name within the module, its span, and whether it holds data."""
        source = self.source
        declared = [d for d in source.definitions if not source.is_in_inline_test(d.start_byte)]
        for each in declared:
            span = range(each.start_byte, each.end_byte)
            only_names_a_file = each.kind == "module" and source.data[span[-1]] == ord(";")
            if each.kind != "impl" and not only_names_a_file:
                yield (*each.parents, each.name), span, each.kind == "variable"
        holders = [each for each in declared if each.kind != "method"]
        for name, node, owner in self.names.fields(source.root):
            if not source.is_in_inline_test(node.start_byte):
                around = [d for d in holders if d.start_byte <= node.start_byte < d.end_byte]
                above = (*around[-1].parents, around[-1].name) if around else ()
                inner = (owner, name) if owner else (*above, name)
                yield inner, range(*node.byte_range), not find(node, FUNCTIONS)

    @cached_property
    def _tokens(self) -> list[Token]:
        tokens = tokens_of(self.source.root)
        return [each for each in tokens if not self.source.is_in_inline_test(each.start)]


@dataclass(eq=False)
class Thing:
    """A definition or a whole file. Its `inner` name is the one that it has within its module."""

    code: Code
    inner: Name
    kind: Kind
    holds_data: bool = False
    spans: list[range] = field(default_factory=list)

    @property
    def names(self) -> Names:
        return self.code.names

    @cached_property
    def name(self) -> Name:
        return (*self.names.module, *self.inner)

    @cached_property
    def word(self) -> str:
        return "".join(self.name[-1:])

    @cached_property
    def tokens(self) -> list[Token]:
        return [token for span in self.spans for token in self.code.within(span)]

    @cached_property
    def uses(self) -> set[str]:
        """The names in it, but for one mention of its own."""
        counts = Counter(token.text for token in self.tokens if token.is_name)
        return set(counts - Counter([self.word]))

    @property
    def shown(self) -> str:
        return "::".join(filter(None, [self.names.path, ".".join(self.inner)]))


class Product:
    """One version of the changed files: what their code defines, and what their tests say."""

    def __init__(self, files: Files, code: Mapping[str, Source], tests: Sequence[Source]) -> None:
        self.files = files
        self.things: dict[Name, Thing] = {}
        self.modules: dict[str, Thing] = {}
        self.declared: dict[str, str] = {}
        self._tests = tests
        for path, source in code.items():
            if names := names_in(path, files):
                self._read(Code(names, source))

    @cached_property
    def rows(self) -> dict[str, list[list[Token]]]:
        """The tokens of each file, on the side of the tests and on that of the code."""
        code = [each.tokens for each in self.modules.values()]
        in_code = {token.node for row in code for token in row}
        rows = (tokens_of(source.root) for source in self._tests)
        return {"tests": [[t for t in row if t.node not in in_code] for row in rows], "code": code}

    @cached_property
    def words(self) -> dict[str, Counter[str]]:
        rows = self.rows.items()
        return {side: Counter(t.text for row in some for t in row) for side, some in rows}

    @cached_property
    def users(self) -> dict[str, list[Thing]]:
        """What uses each name: the innermost definition, or a file by a call outside any."""
        inside: dict[Name, set[str]] = defaultdict(set)
        for thing in self.things.values():
            inside[thing.name[:-1]] |= thing.uses | {thing.word}
        found = defaultdict(list)
        for thing in self.things.values():
            for word in thing.uses - inside[thing.name]:
                found[word].append(thing)
        for module in self.modules.values():
            calls = find(module.code.source.root, CALLS, skip=(*FUNCTIONS, *CALLS))
            tokens = (t for call in calls for t in module.code.within(range(*call.byte_range)))
            for word in {token.text for token in tokens if token.is_name}:
                found[word].append(module)
        return found

    @cached_property
    def passed_on(self) -> dict[Name, list[Import]]:
        found: dict[Name, list[Import]] = defaultdict(list)
        for module in self.modules.values():
            found[module.name] += module.names.passed_on(module.code.source.root)
        return found

    @cached_property
    def bound(self) -> set[Name]:
        """Each name that these files define or pass on."""
        imports = self.passed_on.items()
        return {*self.things, *((*module, i.local) for module, some in imports for i in some)}

    def _read(self, code: Code) -> None:
        path, source = code.names.path, code.source
        self.modules[path] = Thing(code, (), "module", spans=[range(len(source.data))])
        self.declared[path] = code.names.declared_name(source.root)
        modules = {(), *((*d.parents, d.name) for d in source.definitions if d.kind == "module")}
        for inner, span, holds_data in code.definitions():
            kind: Kind = "definition" if inner[:-1] in modules else "member"
            thing = Thing(code, inner, kind, holds_data)
            self.things.setdefault(thing.name, thing).spans.append(span)
