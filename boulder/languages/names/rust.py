"""Rust's paths, each read from the name of its crate."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

from tree_sitter import Node

from boulder.languages.language import Edit
from boulder.languages.names.base import ALL, Field, Import, Name, Names, parts_of
from boulder.languages.nodes import ancestors, field, find, parts, text

_CAN_BE_PUBLIC = (
    *("function_item", "struct_item", "enum_item", "trait_item", "type_item", "const_item"),
    *("static_item", "field_declaration"),
)
_EXAMPLE = re.compile(rb"(?ms)^[ \t]*//[/!] *```[^\n]*\n(.*?)^[ \t]*//[/!] *```")
_DOC_LINE = re.compile(rb"(?m)^[ \t]*//[/!](?: *# )?(.*)")


class RustNames(Names):
    separator = "::"
    folder_file = "mod.rs"
    manifest = "Cargo.toml"

    @cached_property
    def module(self) -> Name:
        """A file outside `src` is taken for a crate of its own."""
        top, manifest = self.nearest_manifest(self.path)
        inside = "/".join(parts_of(self.path)[len(parts_of(top)) :])
        if not inside.startswith("src/") or inside.startswith("src/bin/"):
            return (self.path,)
        modules = re.sub(r"^src/(lib|main)\.rs$|^src/|(/mod)?\.rs$", "", inside)
        return (*(self.project_name(manifest) or ("crate",)), *parts_of(modules))

    def imports(self, root: Node) -> Iterator[Import]:
        for statement in find(root, {"use_declaration"}):
            siblings = [each for each in parts(statement.parent) if each.type == "mod_item"]
            modules = {text(field(each, "name")) for each in siblings}
            for words, local in _used(field(statement, "argument"), ()):
                if words[0] in modules:
                    words = ("self", *words)  # noqa: PLW2901
                start, count = self.start_of(words, statement) or ((), 0)
                yield Import(local, (*start, *words[count:]), statement)

    def written(self, statement: Node, imports: Sequence[Import]) -> str:
        endings = ["::*" if each.local == ALL else f" as {each.local}" for each in imports]
        paths = [self.spelled(each.target) for each in imports]
        listed = ", ".join(map("".join, zip(paths, endings, strict=True)))
        visibility = text(statement).partition("use")[0]
        return f"#[allow(unused_imports)] {visibility}use {{{listed}}};"

    def fields(self, root: Node) -> Iterator[Field]:
        for each in find(root, {"field_declaration", "enum_variant"}, skip={"function_item"}):
            yield Field(text(field(each, "name")), each)

    def passed_on(self, root: Node) -> Iterator[Import]:
        return (each for each in self.imports(root) if text(each.statement).startswith("pub use"))

    def labels_a_member(self, name: Node) -> bool:
        parent, following = name.parent, name.next_sibling
        if parent is None or parent.parent is None:
            return False
        if parent.type == "token_tree":  # the arguments of a macro are not parsed
            return following is not None and following.type == ":" and text(parent)[0] == "{"
        if parent.type == "function_item":
            holder = parent.parent.parent
            return holder is not None and holder.type == "impl_item"
        return parent.type == "shorthand_field_initializer"

    def start_of(self, words: Sequence[str], place: Node) -> tuple[Name, int] | None:
        if words[0] == "crate":
            return self.module[:1], 1
        if relative := list(takewhile(lambda word: word in ("self", "super"), words)):
            around = [each for each in ancestors(place) if each.type == "mod_item"]
            here = (*self.module, *(text(field(each, "name")) for each in reversed(around)))
            return here[: max(len(here) - relative.count("super"), 1)], len(relative)
        return ((words[0],), 1) if words[0] in self._crates else None

    def spelled(self, name: Name) -> str:
        is_inside = name[0] == self.module[0] and not self.is_example and not self._uses_its_library
        return "::".join(["crate", *name[1:]] if is_inside else name)

    def in_test_id(self, name: Name) -> str:
        return "::".join([".rs", *name[1:], ""])

    def opened(self, root: Node) -> Iterator[Edit]:
        for item in find(root, _CAN_BE_PUBLIC, skip={"function_item", "trait_item", "enum_item"}):
            holder = item.parent and item.parent.parent
            if not field(holder, "trait") and item.children[0].type != "visibility_modifier":
                yield Edit(item.start_byte, item.start_byte, b"pub(crate) ")

    @classmethod
    def project_name(cls, manifest: bytes) -> Name:
        tables = _tables(manifest)
        name = tables.get("lib", {}).get("name") or tables.get("package", {}).get("name")
        return (str(name).replace("-", "_"),) if name else ()

    @classmethod
    def examples(cls, data: bytes) -> Iterator[tuple[int, int]]:
        for example in _EXAMPLE.finditer(data):
            yield from (line.span(1) for line in _DOC_LINE.finditer(data, *example.span(1)))

    @cached_property
    def _crates(self) -> set[str]:
        _, manifest = self.nearest_manifest(self.path)
        tables = _tables(manifest)
        used = [*tables.get("dependencies", {}), *tables.get("dev-dependencies", {})]
        return {*self.project_name(manifest), *(name.replace("-", "_") for name in used)}

    @cached_property
    def _uses_its_library(self) -> bool:
        """Whether it is a program that gets the crate of the same name from beside it."""
        named = f"{self.module[0]}::".encode() in (self.files.read(self.path) or b"")
        return named and self.path.endswith("main.rs")


def _used(tree: Node | None, above: Name) -> Iterator[tuple[Name, str]]:
    """Yield each path in a `use`, with the name that it binds."""
    if tree is None:
        return
    if tree.type == "use_list":
        for each in parts(tree):
            yield from _used(each, above)
    elif tree.type == "scoped_use_list":
        yield from _used(field(tree, "list"), (*above, *_words(field(tree, "path"))))
    else:
        words = (*above, *_words(field(tree, "path") if tree.type == "use_as_clause" else tree))
        if words[1:] and words[-1] == "self":
            words = words[:-1]
        local = ALL if tree.type == "use_wildcard" else text(field(tree, "alias"))
        if words:
            yield words, local or words[-1]


def _words(path: Node | None) -> list[str]:
    return re.findall(r"[\w#$]+", text(path))


def _tables(manifest: bytes) -> dict[str, dict[str, Any]]:
    try:
        document = tomllib.loads(manifest.decode(errors="replace"))
    except tomllib.TOMLDecodeError:
        return {}
    return {name: table for name, table in document.items() if isinstance(table, dict)}
